#ifndef GEARSHIFT_ADAPTERS_MODEL_FILE_H_
#define GEARSHIFT_ADAPTERS_MODEL_FILE_H_

#include <string>
#include <string_view>

#include "base/status.h"
#include "graph/graph.h"

namespace ge {

struct ModelFileOptions {
  // Leaves the weights of a .ge file in mapped pages, which processes share.
  // Nothing may then write to the file while the graph or a model of it lives.
  bool mmap = false;
};

// Reads a model in any format that Gearshift knows, told by its content,
// or the Paddle, Hugging Face or ONNX Runtime GenAI model in a folder.
// Operators that cannot be lowered become Opaque nodes (see ir/unsupported.h),
// and those of a saved graph are lowered if they have become known since. A
// malformed or foreign file is an error that says what the file is. Weights are
// read on first use, which fails if their file has been written to.
absl::StatusOr<ir::Graph> LoadModel(const std::string& path,
                                    const ModelFileOptions& options = {});

// The same for a copy of `bytes`. Such a model reaches no external weights.
absl::StatusOr<ir::Graph> LoadModelFromMemory(std::string_view bytes);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_MODEL_FILE_H_
