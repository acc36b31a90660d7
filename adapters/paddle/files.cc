#include <algorithm>
#include <filesystem>

#include "adapters/paddle/importer.h"
#include "adapters/paddle/program.h"

// Tells Paddle's files apart.
namespace ge::paddle {
namespace {

namespace fs = std::filesystem;

bool IsPickle(std::string_view bytes) {
  return bytes.size() > 1 && bytes[0] == '\x80' && bytes[1] >= 2 &&
         bytes[1] <= 5;
}

// A 16-bit version of the format, then that of the converter in 16 characters.
bool IsLiteModel(std::string_view bytes) {
  constexpr size_t kHeaderSize = 18;
  if (bytes.size() <= kHeaderSize || (bytes[0] != 1 && bytes[0] != 2) ||
      bytes[1] != 0) {
    return false;
  }
  const std::string_view field = bytes.substr(2, kHeaderSize - 2);
  const std::string_view version = field.substr(0, field.find('\0'));
  return version.size() >= 3 && std::ranges::all_of(version, [](char c) {
           return c > ' ' && c <= '~';
         });
}

// A tensor record: 16 zeros, the size of its header, and that header's first
// field.
bool IsParameterFile(std::string_view bytes) {
  return bytes.size() > 20 && bytes.find_first_not_of('\0') == 16 &&
         bytes[20] == '\x08';
}

bool HoldsPirProgram(const fs::path& path) {
  const absl::StatusOr<FileBytes> file = FileBytes::Open(path.string());
  return file.ok() && LooksLikePirProgram(file->ReadString().value_or(""));
}

}  // namespace

bool LooksLikeProgram(std::string_view bytes) {
  return LooksLikeLegacyProgram(bytes) || LooksLikePirProgram(bytes);
}

std::vector<std::string> FindPrograms(const std::string& folder) {
  // By name without the extension: a model saved in both formats counts once.
  std::map<fs::path, fs::path> programs;
  std::vector<std::string> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& path = entry->path();
    const fs::path extension = path.extension();
    if (std::error_code ignored; !entry->is_regular_file(ignored)) continue;
    if (extension == ".pdmodel" || path.filename() == "__model__" ||
        path.filename() == "model") {
      programs.emplace(path.stem(), path);
    } else if (extension == ".json" && HoldsPirProgram(path)) {
      programs[path.stem()] = path;
    } else if (extension == ".pdparams" || extension == ".pdiparams" ||
               extension == ".nb") {
      found.push_back(path.string());
    }
  }
  if (!programs.empty()) found.clear();
  for (const auto& [stem, path] : programs) found.push_back(path.string());
  std::ranges::sort(found);
  if (programs.empty() && !found.empty()) found.resize(1);
  return found;
}

std::optional<std::string_view> IdentifyOtherFile(std::string_view bytes,
                                                  std::string_view path) {
  if (IsPickle(bytes) &&
      (path.ends_with(".pdparams") || path.ends_with(".pdopt"))) {
    return kCheckpoint;
  }
  if (IsLiteModel(bytes) ||
      (path.ends_with(".nb") && bytes.size() > 1 && bytes[1] == 0)) {
    return "a Paddle Lite model (.nb); use the inference model that it was "
           "converted from";
  }
  if (IsParameterFile(bytes) || path.ends_with(".pdiparams.info")) {
    return "the parameters of a Paddle model; name its program (.pdmodel, "
           ".json or __model__) or its folder";
  }
  return std::nullopt;
}

}  // namespace ge::paddle
