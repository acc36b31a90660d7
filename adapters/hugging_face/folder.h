#ifndef GEARSHIFT_ADAPTERS_HUGGING_FACE_FOLDER_H_
#define GEARSHIFT_ADAPTERS_HUGGING_FACE_FOLDER_H_

#include <string>

#include "base/status.h"
#include "graph/graph.h"

// The folders in which language models are published.
namespace ge::hugging_face {

// Whether `folder` has a config.json, and weights in a format of transformers.
bool HoldsCheckpoint(const std::string& folder);
// The decoder in such a folder.
absl::StatusOr<ir::Graph> Import(const std::string& folder);

// Whether `folder` has the genai_config.json of ONNX Runtime GenAI's builder.
bool HoldsGenAiModel(const std::string& folder);
// The path of the decoder that it names, which is a regular file.
absl::StatusOr<std::string> FindGenAiModel(const std::string& folder);

// Gives a decoder with a cache the metadata "stop_tokens" and "context_length"
// from the settings beside its file, unless it has them. Settings that cannot
// be read are passed over.
void AddGenerationMetadata(const std::string& model_path, ir::Graph& graph);

}  // namespace ge::hugging_face

#endif  // GEARSHIFT_ADAPTERS_HUGGING_FACE_FOLDER_H_
