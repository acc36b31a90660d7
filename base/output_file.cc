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

#include "absl/functional/function_ref.h"

namespace ge {
namespace {

std::string FollowLinks(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> target(
      realpath(path.c_str(), nullptr), std::free);
  return target ? target.get() : path;
}

std::string FolderOf(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

// The first hidden name beside `path` that `claim` could take; empty, with
// errno set, if it fails for another reason than that the name is in use.
std::string ClaimTemporary(const std::string& path,
                           absl::FunctionRef<bool(const char*)> claim) {
  static std::atomic<int64_t> serial = 0;
  while (true) {
    std::string name =
        StrCat(FolderOf(path), ".gearshift-", getpid(), "-", serial++, ".tmp");
    if (claim(name.c_str())) return name;
    if (errno != EEXIST) return "";
  }
}

}  // namespace

absl::StatusOr<OutputFile> OutputFile::Create(const std::string& path) {
  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  const bool is_direct = exists && !S_ISREG(old.st_mode);
  OutputFile file(is_direct ? path : FollowLinks(path), is_direct);
  if (is_direct) {
    file.descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    file.OpenTemporary();
  }
  if (file.descriptor_ < 0)
    return ErrnoStatus(StrCat("cannot write ", Quoted(path)));
  if (exists && !is_direct) fchmod(file.descriptor_, old.st_mode & 0777);
  return file;
}

void OutputFile::OpenTemporary() {
  constexpr int kFlags = O_WRONLY | O_CLOEXEC;
  // A file without a name leaves nothing behind if the process is killed.
  if (access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = open(FolderOf(path_).c_str(), kFlags | O_TMPFILE, 0666);
    if (descriptor_ >= 0) return;
  }
  temporary_ = ClaimTemporary(path_, [this](const char* name) {
    descriptor_ = open(name, kFlags | O_CREAT | O_EXCL, 0666);
    return descriptor_ >= 0;
  });
}

OutputFile::OutputFile(std::string path, bool is_direct)
    : path_(std::move(path)), is_direct_(is_direct) {}

OutputFile::OutputFile(OutputFile&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      path_(std::move(other.path_)),
      is_direct_(other.is_direct_),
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
  if (!is_direct_ && fdatasync(descriptor_) != 0) return WriteError();
  if (!is_direct_ && temporary_.empty()) {
    const std::string nameless = StrCat("/proc/self/fd/", descriptor_);
    temporary_ = ClaimTemporary(path_, [&](const char* name) {
      return linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name,
                    AT_SYMLINK_FOLLOW) == 0;
    });
    if (temporary_.empty()) return WriteError();
  }
  if (close(std::exchange(descriptor_, -1)) != 0) return WriteError();
  if (is_direct_) return absl::OkStatus();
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
