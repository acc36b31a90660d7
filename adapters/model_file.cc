#include "adapters/model_file.h"

#include <array>

#include "adapters/ascend/importer.h"
#include "adapters/foreign_files.h"
#include "adapters/hugging_face/folder.h"
#include "adapters/onnx/importer.h"
#include "adapters/paddle/importer.h"
#include "adapters/resume_import.h"
#include "adapters/text_file.h"
#include "base/file_bytes.h"
#include "ir/ge_file.h"
#include "ir/text.h"

namespace ge {
namespace {

struct ModelFormat {
  bool (*matches)(std::string_view bytes);
  // `path` is empty for a file in memory.
  absl::StatusOr<ir::Graph> (*load)(const FileBytes& file,
                                    const std::string& path);
};

absl::StatusOr<ir::Graph> LoadBinary(const FileBytes& file,
                                     const std::string& /*path*/) {
  GE_ASSIGN_OR_RETURN(ir::Graph saved, ir::LoadGeFile(file));
  return ResumeImport(std::move(saved));
}

absl::StatusOr<ir::Graph> LoadText(const FileBytes& file,
                                   const std::string& path) {
  GE_ASSIGN_OR_RETURN(const SharedBytes text, file.Read());
  GE_ASSIGN_OR_RETURN(ir::Graph saved, ParseTextFile(text.view, path));
  return ResumeImport(std::move(saved));
}

absl::StatusOr<ir::Graph> LoadOnnx(const FileBytes& file,
                                   const std::string& path) {
  GE_ASSIGN_OR_RETURN(ir::Graph graph, onnx::Import(file, path));
  hugging_face::AddGenerationMetadata(path, graph);
  return graph;
}

// The most distinctive come first.
constexpr std::array kFormats = {
    ModelFormat{ir::LooksLikeGeFile, LoadBinary},
    ModelFormat{paddle::LooksLikeProgram, paddle::Import},
    ModelFormat{ir::LooksLikeText, LoadText},
    ModelFormat{ascend::LooksLikeModel, ascend::Import},
    ModelFormat{onnx::LooksLikeModel, LoadOnnx},
};

absl::Status NotAModel(std::string_view what) {
  return InvalidArgument(
      "expected an ONNX, Paddle, Ascend, .ge or .getxt model, got ", what);
}

// As much of a file as tells its format. Only JSON may tell it anywhere.
absl::StatusOr<std::string> ReadStart(const FileBytes& file) {
  constexpr uint64_t kTellingBytes = 1 << 20;
  GE_ASSIGN_OR_RETURN(std::string start,
                      file.Slice(0, kTellingBytes).ReadString());
  if (start.starts_with('{')) return file.ReadString();
  return start;
}

absl::StatusOr<ir::Graph> Load(const FileBytes& file, const std::string& path) {
  GE_ASSIGN_OR_RETURN(const std::string bytes, ReadStart(file));
  if (const auto kind = paddle::IdentifyOtherFile(bytes, path))
    return NotAModel(*kind);
  if (const auto kind = IdentifyForeignFile(bytes)) return NotAModel(*kind);
  for (const ModelFormat& format : kFormats) {
    if (format.matches(bytes)) return format.load(file, path);
  }
  return NotAModel(DescribeUnknownFile(bytes, file.size()));
}

// Other tools save by writing over the old file, so theirs are never mapped.
absl::StatusOr<FileBytes> Open(const std::string& path,
                               const ModelFileOptions& options) {
  GE_ASSIGN_OR_RETURN(FileBytes file, FileBytes::Open(path));
  const bool was_stream = file.shared_data() != nullptr;
  if (!options.mmap || was_stream) return file;
  GE_ASSIGN_OR_RETURN(const std::string start, ReadStart(file));
  return ir::LooksLikeGeFile(start) ? FileBytes::Map(path) : file;
}

absl::StatusOr<ir::Graph> LoadFolder(const std::string& path,
                                     const std::string& description,
                                     const ModelFileOptions& options) {
  if (hugging_face::HoldsGenAiModel(path)) {
    const auto file = hugging_face::FindGenAiModel(path);
    if (!file.ok()) return WithContext(file.status(), path);
    return LoadModel(*file, options);
  }
  if (hugging_face::HoldsCheckpoint(path)) {
    absl::StatusOr<ir::Graph> graph = hugging_face::Import(path);
    if (!graph.ok()) return WithContext(graph.status(), path);
    return graph;
  }
  const std::vector<std::string> programs = paddle::FindPrograms(path);
  if (programs.size() == 1) return LoadModel(programs[0], options);
  const std::string several = StrCat(
      "a folder; name one of its Paddle programs: ", StrJoin(programs, ", "));
  return WithContext(NotAModel(programs.empty() ? description : several), path);
}

}  // namespace

absl::StatusOr<ir::Graph> LoadModel(const std::string& path,
                                    const ModelFileOptions& options) {
  if (const auto folder = DescribeFolder(path)) {
    return LoadFolder(path, *folder, options);
  }
  GE_ASSIGN_OR_RETURN(const FileBytes file, Open(path, options));
  absl::StatusOr<ir::Graph> graph = Load(file, path);
  if (!graph.ok()) return WithContext(graph.status(), path);
  return graph;
}

absl::StatusOr<ir::Graph> LoadModelFromMemory(std::string_view bytes) {
  GE_ASSIGN_OR_RETURN(const FileBytes file, FileBytes::CopyOf(bytes));
  return Load(file, "");
}

}  // namespace ge
