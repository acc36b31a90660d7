#include "adapters/hugging_face/folder.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "adapters/hugging_face/decoder_graph.h"

namespace ge::hugging_face {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kConfigFile = "config.json";
constexpr std::string_view kGenAiFile = "genai_config.json";

bool HasFile(const fs::path& folder, std::string_view name) {
  std::error_code error;
  return fs::is_regular_file(folder / name, error);
}

void AddMetadataFrom(const ConfigFile& config, ir::Graph& graph) {
  const std::vector<int64_t> stops = config.Ints("eos_token_id");
  if (!stops.empty() && std::ranges::min(stops) >= 0) {
    graph.metadata.emplace("stop_tokens", StrJoin(stops, ","));
  }
  for (const char* key : {"context_length", "max_position_embeddings",
                          "n_positions", "max_target_positions"}) {
    const int64_t length = config.Int(key).value_or(0);
    if (length > 0) graph.metadata.emplace("context_length", StrCat(length));
  }
}

// The first file that has a setting decides.
void AddMetadataIn(const fs::path& folder, ir::Graph& graph) {
  if (const auto genai = ConfigFile::Read(folder / kGenAiFile); genai.ok()) {
    AddMetadataFrom(genai->Section("model"), graph);
  }
  for (const char* name : {"generation_config.json", "config.json"}) {
    const absl::StatusOr<ConfigFile> config = ConfigFile::Read(folder / name);
    if (config.ok()) AddMetadataFrom(*config, graph);
  }
}

}  // namespace

bool HoldsCheckpoint(const std::string& folder) {
  return HasFile(folder, kConfigFile) &&
         (HasFile(folder, kWeightsFile) || HasFile(folder, kIndexFile) ||
          HasFile(folder, "pytorch_model.bin") ||
          HasFile(folder, "pytorch_model.bin.index.json"));
}

absl::StatusOr<ir::Graph> Import(const std::string& folder) {
  GE_ASSIGN_OR_RETURN(const ConfigFile config,
                      ConfigFile::Read(fs::path(folder) / kConfigFile));
  GE_ASSIGN_OR_RETURN(const auto settings, ReadDecoderSettings(config));
  GE_ASSIGN_OR_RETURN(Checkpoint checkpoint, Checkpoint::Open(folder));
  GE_ASSIGN_OR_RETURN(ir::Graph graph,
                      BuildDecoder(settings, std::move(checkpoint)));
  AddMetadataIn(folder, graph);
  return graph;
}

bool HoldsGenAiModel(const std::string& folder) {
  return HasFile(folder, kGenAiFile);
}

absl::StatusOr<std::string> FindGenAiModel(const std::string& folder) {
  GE_ASSIGN_OR_RETURN(const ConfigFile config,
                      ConfigFile::Read(fs::path(folder) / kGenAiFile));
  const std::string name = config.Section("model")
                               .Section("decoder")
                               .String("filename")
                               .value_or("");
  GE_RETURN_IF_ERROR(config.status());
  const fs::path relative = name;
  if (relative.is_absolute() || std::ranges::count(relative, "..") > 0 ||
      !HasFile(folder, name)) {
    return InvalidArgument(kGenAiFile,
                           ": model.decoder.filename must name a file inside "
                           "the folder, got ",
                           Quoted(name));
  }
  return (folder / relative).string();
}

void AddGenerationMetadata(const std::string& model_path, ir::Graph& graph) {
  const auto is_cache = [](const ir::Input& input) {
    return input.value->name.starts_with("past_key_values");
  };
  if (model_path.empty() || std::ranges::none_of(graph.inputs(), is_cache)) {
    return;
  }
  // Links are not followed, because in the hub's cache they lead to blobs.
  std::error_code error;
  const fs::path folder =
      fs::absolute(model_path, error).lexically_normal().parent_path();
  AddMetadataIn(folder, graph);
  if (folder.filename() == "onnx") AddMetadataIn(folder.parent_path(), graph);
}

}  // namespace ge::hugging_face
