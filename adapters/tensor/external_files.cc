#include "adapters/tensor/external_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

namespace ge {
namespace {

namespace fs = std::filesystem;

bool IsInside(const fs::path& path, const fs::path& folder) {
  return !folder.empty() &&
         std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const MappedFile>> ExternalFiles::Open(
    const std::string& location) {
  std::shared_ptr<const MappedFile>& file = by_location_[location];
  if (file) return file;
  GE_ASSIGN_OR_RETURN(const std::string path, Resolve(location));
  struct stat info = {};
  if (stat(path.c_str(), &info) != 0) {
    return ErrnoStatus(StrCat("cannot open ", Quoted(path)));
  }
  auto& known = by_device_and_inode_[{info.st_dev, info.st_ino}];
  if (!known) {
    GE_ASSIGN_OR_RETURN(known, MappedFile::Open(path));
  }
  file = known;
  return file;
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
    if (!IsInside(path, folder) && !IsInside(path, target_folder)) {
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
