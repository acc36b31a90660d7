#include "adapters/tensor/external_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <system_error>

#include "absl/strings/ascii.h"

namespace ge {
namespace {

namespace fs = std::filesystem;

bool IsInside(const fs::path& path, const fs::path& folder) {
  return !folder.empty() &&
         std::ranges::mismatch(folder, path).in1 == folder.end();
}

bool IsHex(const fs::path& name) {
  return std::ranges::all_of(name.native(), absl::ascii_isxdigit);
}

// Hugging Face's cache shows a model as links in
//   CACHE/models--OWNER--NAME/snapshots/REVISION/
// They lead to the repository's blobs/HASH, and from there perhaps to
// CACHE/blobs/XX/HASH, which all repositories share.
bool IsBlobOfSameCache(const fs::path& path, fs::path model_folder) {
  const fs::path store = path.parent_path();
  const bool looks_shared = store.filename().native().size() == 2 &&
                            IsHex(store.filename()) && IsHex(path.filename());
  for (; model_folder.has_relative_path();
       model_folder = model_folder.parent_path()) {
    const fs::path repository = model_folder.parent_path();
    if (model_folder.filename() != "snapshots" ||
        repository.filename().native().find("--") == std::string::npos) {
      continue;
    }
    const fs::path shared = repository.parent_path() / "blobs";
    if (store == repository / "blobs") return true;
    if (looks_shared && store.parent_path() == shared) return true;
  }
  return false;
}

}  // namespace

absl::StatusOr<FileBytes> ExternalFiles::Open(const std::string& location) {
  const auto found = by_location_.find(location);
  if (found != by_location_.end()) return found->second;
  GE_ASSIGN_OR_RETURN(const std::string path, Resolve(location));
  struct stat info = {};
  if (stat(path.c_str(), &info) != 0) {
    return ErrnoStatus(StrCat("cannot open ", Quoted(path)));
  }
  FileBytes& known = by_device_and_inode_[{info.st_dev, info.st_ino}];
  if (known.file_identity() == nullptr) {
    GE_ASSIGN_OR_RETURN(known, FileBytes::OpenWeights(path));
  }
  return by_location_[location] = known;
}

absl::StatusOr<std::string> ExternalFiles::Resolve(
    const std::string& location) const {
  const std::string subject = StrCat("external data ", Quoted(location));
  const fs::path relative = location;
  if (location.empty() || location.find('\0') != std::string::npos ||
      relative.is_absolute() || std::ranges::count(relative, "..") > 0) {
    return InvalidArgument(subject,
                           " must be a relative path inside the model's "
                           "folder, without \"..\"");
  }
  if (model_path_.empty()) {
    return InvalidArgument(subject,
                           " is out of reach of a model in memory; load the "
                           "model from its path");
  }
  std::error_code error;
  const fs::path folder =
      fs::canonical(fs::absolute(model_path_, error).parent_path(), error);
  const fs::path target_folder =
      fs::canonical(model_path_, error).parent_path();
  for (const fs::path& base : {folder, target_folder}) {
    if (base.empty()) continue;
    const fs::path path = fs::canonical(base / relative, error);
    if (error) continue;
    if (!IsInside(path, folder) && !IsInside(path, target_folder) &&
        !IsBlobOfSameCache(path, folder)) {
      return InvalidArgument(subject, " is a link to ", Quoted(path.string()),
                             ", which is outside the model's folder");
    }
    if (!fs::is_regular_file(path, error)) {
      return InvalidArgument(subject, " is not a regular file");
    }
    return path.string();
  }
  return NotFound(subject, " is missing: expected it in ",
                  Quoted(folder.string()));
}

}  // namespace ge
