#include "adapters/foreign_files.h"

#include <dirent.h>

#include <algorithm>
#include <memory>
#include <set>

#include "base/strings.h"

namespace ge {
namespace {

using std::string_view_literals::operator""sv;

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view kind;
};

constexpr std::string_view kWebPage =
    "a web page; download the file itself, not the page that shows it";
constexpr std::string_view kPickle =
    "a Python pickle, such as a checkpoint; export the model to ONNX first";

constexpr Signature kSignatures[] = {
    {0, "PK\x03\x04",
     "a zip archive, such as a PyTorch or Keras checkpoint or an .npz file; "
     "export the model to ONNX first"},
    {0, "\x80\x02", kPickle},
    {0, "\x80\x03", kPickle},
    {0, "\x80\x04", kPickle},
    {0, "\x80\x05", kPickle},
    {5, "\0\0\0{\""sv,
     "a safetensors file, which holds weights but no graph; export the model "
     "to ONNX first, or name its folder if it is of the Llama family"},
    {0, "\x93NUMPY", "a NumPy array (.npy)"},
    {0, "version https://git-lfs",
     "a Git LFS pointer; fetch the file itself with \"git lfs pull\""},
    {0, "<!DOCTYPE", kWebPage},
    {0, "<!doctype", kWebPage},
    {0, "<html", kWebPage},
    {0, "<?xml", "an XML file, such as an OpenVINO model"},
    {4, "TFL3", "a TensorFlow Lite model; convert it to ONNX first"},
    {4, "ORTM", "an ONNX Runtime .ort file; use the .onnx file it came from"},
    {0, "ir_version:",
     "ONNX as text; for a GraphEngine dump, name the ge_proto file of the same "
     "stage instead of the ge_onnx one"},
    {0, "PICO", "an .om file of the PICO kind, which holds no graph"},
    {0, "GGUF", "a GGUF file; export the model to ONNX first"},
    {0, "\x89HDF",
     "an HDF5 file, such as a Keras model; export it to ONNX first"},
    {0, "\x1f\x8b", "a gzip archive; unpack it first"},
    {0, "\x89PNG", "a PNG image"},
    {0, "\xff\xd8\xff", "a JPEG image"},
    {0,
     "\x7f"
     "ELF",
     "a program or shared library"},
};

bool IsText(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](unsigned char c) {
    return c >= ' ' || c == '\n' || c == '\r' || c == '\t';
  });
}

}  // namespace

std::optional<std::string_view> IdentifyForeignFile(std::string_view bytes) {
  if (bytes.empty()) return "an empty file";
  const std::string_view trimmed =
      bytes.substr(std::min(bytes.find_first_not_of(" \r\n"), bytes.size()));
  if (trimmed.starts_with('<')) bytes = trimmed;
  for (const auto& [offset, magic, kind] : kSignatures) {
    if (bytes.size() > offset && bytes.substr(offset).starts_with(magic)) {
      return kind;
    }
  }
  return std::nullopt;
}

std::string DescribeUnknownFile(std::string_view bytes, uint64_t size) {
  constexpr size_t kSample = 256;
  if (!IsText(bytes.substr(0, kSample))) {
    return StrCat(size, " bytes in an unknown format");
  }
  if (bytes.starts_with('{')) return "a JSON file";
  const std::string_view start = bytes.substr(0, 40);
  const auto end = std::ranges::find_if(
      start, [](unsigned char c) { return c < ' ' || c > '~'; });
  return StrCat("text that starts with ",
                Quoted(start.substr(0, end - start.begin())));
}

std::optional<std::string> DescribeFolder(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()),
                                                   closedir);
  if (!folder) return std::nullopt;
  std::set<std::string> models;
  while (const dirent* entry = readdir(folder.get())) {
    const std::string_view name = entry->d_name;
    if (name.ends_with(".onnx") || name.ends_with(".ge") ||
        name.ends_with(".getxt") || name.ends_with(".air") ||
        name.ends_with(".om")) {
      models.emplace(name);
    }
  }
  if (models.empty()) return "a folder";
  return StrCat("a folder; name one of its models: ", StrJoin(models, ", "));
}

}  // namespace ge
