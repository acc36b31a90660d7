#include "adapters/model_file.h"

#include <array>
#include <memory>
#include <utility>

#include "adapters/ascend/importer.h"
#include "adapters/foreign_files.h"
#include "adapters/onnx/importer.h"
#include "adapters/paddle/importer.h"
#include "adapters/resume_import.h"
#include "base/mapped_file.h"
#include "ir/ge_file.h"
#include "ir/text.h"

namespace ge {
namespace {

using File = std::shared_ptr<const MappedFile>;

struct ModelFormat {
  bool (*matches)(std::string_view bytes);
  // `path` is empty for a file in memory.
  absl::StatusOr<ir::Graph> (*load)(File file, const std::string& path);
};

absl::StatusOr<ir::Graph> Resumed(absl::StatusOr<ir::Graph> saved) {
  if (!saved.ok()) return saved;
  return ResumeImport(*std::move(saved));
}

// The most distinctive come first.
constexpr std::array kFormats = {
    ModelFormat{ir::LooksLikeGeFile,
                [](File file, const std::string&) {
                  return Resumed(ir::LoadGeFile(std::move(file)));
                }},
    ModelFormat{paddle::LooksLikeProgram, paddle::Import},
    ModelFormat{ir::LooksLikeText,
                [](File file, const std::string&) {
                  return Resumed(ir::ParseText(file->bytes()));
                }},
    ModelFormat{ascend::LooksLikeModel, ascend::Import},
    ModelFormat{onnx::LooksLikeModel, onnx::Import},
};

absl::Status NotAModel(std::string_view what) {
  return InvalidArgument(
      "expected an ONNX, Paddle, Ascend, .ge or .getxt model, got ", what);
}

absl::StatusOr<ir::Graph> Load(File file, const std::string& path) {
  const std::string_view bytes = file->bytes();
  if (const auto kind = paddle::IdentifyOtherFile(bytes, path))
    return NotAModel(*kind);
  if (const auto kind = IdentifyForeignFile(bytes)) return NotAModel(*kind);
  for (const ModelFormat& format : kFormats) {
    if (format.matches(bytes)) return format.load(std::move(file), path);
  }
  return NotAModel(DescribeUnknownFile(bytes));
}

}  // namespace

absl::StatusOr<ir::Graph> LoadModel(const std::string& path) {
  if (const auto folder = DescribeFolder(path)) {
    const std::vector<std::string> programs = paddle::FindPrograms(path);
    if (programs.size() == 1) return LoadModel(programs[0]);
    const std::string several = StrCat(
        "a folder; name one of its Paddle programs: ", StrJoin(programs, ", "));
    return WithContext(NotAModel(programs.empty() ? *folder : several), path);
  }
  GE_ASSIGN_OR_RETURN(File file, MappedFile::Open(path));
  absl::StatusOr<ir::Graph> graph = Load(std::move(file), path);
  if (!graph.ok()) return WithContext(graph.status(), path);
  return graph;
}

absl::StatusOr<ir::Graph> LoadModelFromMemory(std::string_view bytes) {
  GE_ASSIGN_OR_RETURN(File file, MappedFile::CopyOf(bytes));
  return Load(std::move(file), "");
}

}  // namespace ge
