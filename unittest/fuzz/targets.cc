#include "unittest/fuzz/targets.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>

#include "adapters/ascend/importer.h"
#include "adapters/onnx/importer.h"
#include "adapters/paddle/importer.h"
#include "adapters/resume_import.h"
#include "adapters/tensor/tensor_file.h"
#include "api/core/sample_inputs.h"
#include "base/memory_limit.h"
#include "engine/compile/compiled_file.h"
#include "engine/compile/session.h"
#include "formats/cast.h"
#include "ir/ge_file.h"
#include "ir/ge_file/model_message.h"
#include "ir/text.h"
#include "ir/verifier.h"
#include "proto/gearshift_ir.pb.h"

namespace ge::fuzz {
namespace {

namespace fs = std::filesystem;
namespace wire = gearshift::ir;

constexpr int64_t kRunBytes = 4 << 20;
constexpr double kRunSeconds = 0.1;

// For readers that take a path. It goes away at exit.
class ScratchFolder {
 public:
  static std::string Put(const char* name, std::string_view bytes) {
    static const ScratchFolder kFolder;
    const fs::path path = kFolder.path_ / name;
    // The old file may still be mapped.
    fs::remove(path);
    if (!bytes.empty()) std::ofstream(path, std::ios::binary) << bytes;
    return path;
  }

 private:
  ScratchFolder() { fs::create_directories(path_); }
  ~ScratchFolder() { fs::remove_all(path_); }

  fs::path path_ =
      fs::temp_directory_path() / StrCat("gearshift-fuzz-", getpid());
};

absl::StatusOr<ir::Data> SmallInputs(const ir::Graph& graph) {
  const MemoryLimit limit(kRunBytes, "the inputs");
  ir::Data inputs(graph.inputs().size());
  GE_RETURN_IF_ERROR(api::GenerateInputs(graph, {}, inputs).status());
  return inputs;
}

absl::Status CompileAndRun(const absl::StatusOr<ir::Graph>& graph) {
  GE_RETURN_IF_ERROR(graph.status());
  GE_RETURN_IF_ERROR(ir::Verify(*graph));
  PrintText(*graph, {.elide_weights = true});
  GE_ASSIGN_OR_RETURN(const auto model,
                      engine::Model::Compile(*graph, {.threads = 1}));
  GE_ASSIGN_OR_RETURN(const ir::Data inputs, SmallInputs(*graph));
  return engine::Session(model)
      .Run(inputs, {.timeout_seconds = kRunSeconds, .memory_limit = kRunBytes})
      .status();
}

void MendChecksums(wire::Model& model, std::string_view data) {
  for (wire::Weight& weight : *model.mutable_weights()) {
    if (!weight.has_data() || weight.data().offset() > data.size()) continue;
    weight.mutable_data()->set_checksum(ir::Checksum(
        data.substr(weight.data().offset(), weight.data().length())));
  }
}

// A mutation would never get past the checksums, but the maker of a file can.
absl::Status GeFile(std::string_view bytes) {
  GE_ASSIGN_OR_RETURN(const auto whole, FileBytes::CopyOf(bytes));
  ir::LoadGeFile(whole).IgnoreError();
  wire::File file;
  if (!file.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return DataLoss("not a File message");
  }
  wire::Model& model = *file.mutable_model();
  MendChecksums(model, file.data());
  if (model.has_compilation()) {
    model.mutable_compilation()->set_target(engine::TargetOf({}));
    MendChecksums(*model.mutable_compilation()->mutable_model(), file.data());
  }
  GE_ASSIGN_OR_RETURN(const auto data, FileBytes::CopyOf(file.data()));
  return CompileAndRun(ir::DecodeModel(model.SerializeAsString(), data));
}

absl::Status Text(std::string_view bytes) {
  GE_ASSIGN_OR_RETURN(ir::Graph graph, ir::ParseText(bytes));
  return CompileAndRun(ResumeImport(std::move(graph)));
}

absl::Status Onnx(std::string_view bytes) {
  GE_ASSIGN_OR_RETURN(const auto file, FileBytes::CopyOf(bytes));
  return CompileAndRun(onnx::Import(file, ""));
}

absl::Status Paddle(std::string_view bytes) {
  const std::string_view program =
      bytes.substr(0, bytes.find(kParametersFollow));
  bytes.remove_prefix(
      std::min(bytes.size(), program.size() + kParametersFollow.size()));
  ScratchFolder::Put("model.pdiparams", bytes);
  GE_ASSIGN_OR_RETURN(const auto file, FileBytes::CopyOf(program));
  return CompileAndRun(
      paddle::Import(file, ScratchFolder::Put("model.pdmodel", "")));
}

absl::Status Ascend(std::string_view bytes) {
  GE_ASSIGN_OR_RETURN(const auto file, FileBytes::CopyOf(bytes));
  return CompileAndRun(ascend::Import(file, ""));
}

absl::Status Tensors(std::string_view bytes) {
  GE_ASSIGN_OR_RETURN(const auto tensors,
                      ReadTensorFile(ScratchFolder::Put("tensors", bytes)));
  for (const GeTensor& tensor : tensors) {
    GE_RETURN_IF_ERROR(CheckReadable(tensor));
    GE_RETURN_IF_ERROR(CastTensor(tensor, DT_FLOAT).status());
  }
  return absl::OkStatus();
}

}  // namespace

std::span<const Target> Targets() {
  static constexpr auto kTargets =
      std::to_array<Target>({{"ge", GeFile},
                             {"text", Text},
                             {"onnx", Onnx},
                             {"paddle", Paddle},
                             {"ascend", Ascend},
                             {"tensors", Tensors}});
  return kTargets;
}

}  // namespace ge::fuzz
