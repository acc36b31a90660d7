#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "adapters/model_file.h"
#include "adapters/tensor/npy.h"
#include "api/cli/command.h"
#include "api/cli/compile_flags.h"
#include "api/cli/flags.h"
#include "api/cli/output.h"
#include "api/cli/progress.h"
#include "api/core/compiled.h"
#include "base/output_file.h"
#include "engine/compile/session.h"
#include "ir/unsupported.h"

namespace ge::cli {
namespace {

namespace fs = std::filesystem;

struct ResultFile {
  std::string path;
  std::string name;
  GeTensor tensor;
};

// A sequence gets a file for each of its tensors, and an empty optional none.
std::vector<ResultFile> ListFiles(const ir::Graph& graph,
                                  const ir::Data& outputs,
                                  const fs::path& folder) {
  std::vector<ResultFile> files;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string stem = folder / StrCat("output_", i);
    const std::string& name = graph.outputs()[i].name;
    if (outputs[i].is_tensor()) {
      files.push_back({stem + ".npy", name, outputs[i].tensor()});
    }
    if (!outputs[i].is_sequence()) continue;
    int64_t item = 0;
    for (const GeTensor& tensor : outputs[i].sequence().tensors) {
      files.push_back({StrCat(stem, "_", item++, ".npy"), name, tensor});
    }
  }
  return files;
}

// No file appears until all are written.
absl::Status WriteFiles(const std::vector<ResultFile>& results) {
  // Descriptors are scarce, but only an open file leaves no trace if the
  // process is killed.
  constexpr size_t kMaxOpenFiles = 8;
  std::vector<OutputFile> files;
  for (const ResultFile& result : results) {
    GE_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(result.path));
    GE_ASSIGN_OR_RETURN(const NpyFile npy, ToNpy(result.tensor));
    GE_RETURN_IF_ERROR(file.Write(npy.header));
    GE_RETURN_IF_ERROR(file.Write(BytesOf(npy.data)));
    if (files.size() >= kMaxOpenFiles) GE_RETURN_IF_ERROR(file.Close());
    files.push_back(std::move(file));
  }
  return OutputFile::CommitAll(files);
}

// After a failure, removes the folders that it made.
absl::Status WriteFolder(const fs::path& folder,
                         const std::vector<ResultFile>& results) {
  std::error_code error;
  std::vector<fs::path> missing;
  for (fs::path path = folder;
       path.has_relative_path() && !fs::exists(fs::symlink_status(path, error));
       path = path.parent_path()) {
    missing.push_back(path);
  }
  fs::create_directories(folder, error);
  absl::Status status =
      error ? absl::ErrnoToStatus(error.value(), "cannot make the folder " +
                                                     Quoted(folder.string()))
            : WriteFiles(results);
  if (!status.ok()) {
    for (const fs::path& path : missing) fs::remove(path, error);
  }
  return status;
}

std::string ToText(const std::vector<ResultFile>& files) {
  Table table("lll");
  for (const auto& [path, name, tensor] : files) {
    table.AddRow({path, name, FormatType(ir::ExactType(tensor))});
  }
  return table.Render();
}

Json ToJson(const std::vector<ResultFile>& files) {
  std::vector<Json> items;
  for (const auto& [path, name, tensor] : files) {
    items.push_back(Json::Object({{"file", path},
                                  {"name", name},
                                  {"dtype", ToString(TypeOf(tensor))},
                                  {"shape", Json::Array(DimsOf(tensor))}}));
  }
  return Json::Object({{"outputs", Json::Array(items)}});
}

class RunCommand : public Command {
 public:
  void Declare(Options& options) override {
    options = {ModelArgument(model_)};
    inputs_.DeclareFiles(options);
    options.push_back({"-o,--output", &folder_, "DIR",
                       "Gets output_0.npy, output_1.npy, ... in graph order",
                       /*required=*/true});
    options.push_back(MmapFlag(file_options_.mmap));
    compile_.Declare(options, CompileFlags::Use::kRun);
    options.push_back({"--timeout", &limits_.timeout_seconds, "S",
                       "Stop the run, between two steps, after this long"});
    options.push_back({"--memory-limit", &limits_.memory_limit, "BYTES",
                       "Fail before the run's tensors take more than this"});
    options.push_back(JsonFlag(json_));
  }

  absl::Status Run() override {
    GE_ASSIGN_OR_RETURN(const auto options, compile_.ToOptions());
    GE_ASSIGN_OR_RETURN(const bool leads, JoinRanks(options.parallel));
    GE_ASSIGN_OR_RETURN(const ir::Graph graph,
                        LoadModel(model_, file_options_));
    GE_RETURN_IF_ERROR(ir::CheckSupported(graph));
    GE_ASSIGN_OR_RETURN(const ir::Data inputs,
                        leads ? inputs_.Read(graph) : ir::Data());
    ShowProgress("compiling");
    GE_ASSIGN_OR_RETURN(const auto compiled,
                        api::Compiled::Create(graph, options));
    engine::Session session(compiled.model());
    ShowProgress("running");
    GE_ASSIGN_OR_RETURN(const ir::Data outputs,
                        compiled.Run(session, inputs, limits_));
    if (!leads) return absl::OkStatus();
    const auto files = ListFiles(compiled.graph(), outputs, folder_);
    GE_RETURN_IF_ERROR(WriteFolder(folder_, files));
    Print(json_ ? ToJson(files).Dump() : ToText(files));
    return absl::OkStatus();
  }

 private:
  // Whether this process reads the inputs and writes the outputs. It joins
  // before anything can fail, so that the other ranks hear of its exit.
  static absl::StatusOr<bool> JoinRanks(const std::string& policy) {
    if (policy.empty()) return true;
    GE_RETURN_IF_ERROR(ParseParallel(policy).status());
    GE_ASSIGN_OR_RETURN(const parallel::Group* world, parallel::Group::World());
    return world->rank().index == 0;
  }

  std::string model_;
  ModelFileOptions file_options_;
  InputFlags inputs_;
  std::string folder_;
  CompileFlags compile_;
  engine::RunOptions limits_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeRunCommand() {
  return std::make_unique<RunCommand>();
}

}  // namespace ge::cli
