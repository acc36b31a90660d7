#include "base/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

namespace ge {
namespace {

std::string FollowLinks(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> target(
      realpath(path.c_str(), nullptr), std::free);
  return target ? target.get() : path;
}

std::string TemporaryBeside(const std::string& path) {
  static std::atomic<int64_t> serial = 0;
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  return StrCat(folder, ".gearshift-", getpid(), "-", serial++, ".tmp");
}

}  // namespace

absl::StatusOr<OutputFile> OutputFile::Create(const std::string& path) {
  const std::string context = StrCat("cannot write ", Quoted(path));
  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor < 0) return ErrnoStatus(context);
    return OutputFile(descriptor, path, "");
  }

  const std::string target = FollowLinks(path);
  while (true) {
    std::string temporary = TemporaryBeside(target);
    const int descriptor =
        open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0) {
      if (exists) fchmod(descriptor, old.st_mode & 0777);
      return OutputFile(descriptor, target, std::move(temporary));
    }
    if (errno != EEXIST) return ErrnoStatus(context);
  }
}

OutputFile::OutputFile(int descriptor, std::string path, std::string temporary)
    : descriptor_(descriptor),
      path_(std::move(path)),
      temporary_(std::move(temporary)) {}

OutputFile::OutputFile(OutputFile&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      path_(std::move(other.path_)),
      temporary_(std::exchange(other.temporary_, {})),
      size_(other.size_) {}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status OutputFile::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return WriteError();
    bytes.remove_prefix(count);
    size_ += count;
  }
  return absl::OkStatus();
}

absl::Status OutputFile::Commit() {
  // Without the sync, a power cut could leave the new name on an empty file.
  if (!temporary_.empty() && fdatasync(descriptor_) != 0) return WriteError();
  if (close(std::exchange(descriptor_, -1)) != 0) return WriteError();
  if (temporary_.empty()) return absl::OkStatus();
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) return WriteError();
  temporary_.clear();
  return absl::OkStatus();
}

absl::Status OutputFile::WriteError() const {
  return ErrnoStatus(StrCat("cannot write ", Quoted(path_)));
}

absl::Status WriteFile(const std::string& path, std::string_view contents) {
  GE_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(path));
  GE_RETURN_IF_ERROR(file.Write(contents));
  return file.Commit();
}

}  // namespace ge
