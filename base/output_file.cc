#include "base/output_file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <set>
#include <string>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/numbers.h"

namespace ge {
namespace {

namespace fs = std::filesystem;

std::string FolderOf(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

// The links there, to which /dev/stdout leads, stand for open descriptors.
bool IsInProc(const std::string& path) {
  struct statfs system = {};
  return statfs(FolderOf(path).c_str(), &system) == 0 &&
         system.f_type == PROC_SUPER_MAGIC;
}

// Where a chain of links ends, whether or not a file is there.
std::string FollowLinks(std::string path) {
  constexpr int kMaxLinks = 40;  // As in Linux.
  for (int links = 0; links < kMaxLinks && !IsInProc(path); ++links) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = fs::path(path).parent_path() / target;
  }
  return path;
}

// One of our own descriptors is duplicated, so that the bytes land between
// what was written to it before and what will be.
int OpenDirectly(const std::string& path) {
  std::error_code ignored;
  int number = 0;
  if (fs::equivalent(FolderOf(path), "/proc/self/fd", ignored) &&
      absl::SimpleAtoi(fs::path(path).filename().string(), &number)) {
    return fcntl(number, F_DUPFD_CLOEXEC, 0);
  }
  return open(path.c_str(),
              O_WRONLY | O_CLOEXEC | (IsInProc(path) ? O_APPEND : 0));
}

// A rename asks only the folder. The mode counts even for root.
bool IsReadOnly(const std::string& path, const struct stat& info) {
  return (info.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0 ||
         (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0 &&
          errno == EACCES);
}

void CopyAccessList(const std::string& from, int to) {
  constexpr char kName[] = "system.posix_acl_access";
  std::string list(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(from.c_str(), kName, list.data(), list.size());
  if (size > 0) {
    fsetxattr(to, kName, list.data(), size, 0);
  } else {
    fremovexattr(to, kName);  // The folder may have handed one down.
  }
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

// Makes its new names outlast a power cut, where the folder can be synced.
absl::Status SyncFolder(const std::string& folder) {
  const int descriptor =
      open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return absl::OkStatus();
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  if (fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP) {
    return absl::OkStatus();
  }
  return ErrnoStatus(StrCat("cannot sync the folder ", Quoted(folder)));
}

}  // namespace

absl::StatusOr<OutputFile> OutputFile::Create(const std::string& path) {
  const std::string failure = StrCat("cannot write ", Quoted(path));
  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  // That covers a loop of links, and a link that the system will not follow.
  if (!exists && errno != ENOENT) return ErrnoStatus(failure);
  const std::string target = FollowLinks(path);
  if (IsInProc(target) || (exists && !S_ISREG(old.st_mode))) {
    OutputFile file(path, Route::kDirect);
    file.descriptor_ = OpenDirectly(target);
    if (file.descriptor_ < 0) return ErrnoStatus(failure);
    return file;
  }
  if (exists && IsReadOnly(target, old)) {
    return absl::PermissionDeniedError(failure + ": the file is read-only");
  }
  OutputFile file(target, Route::kRename);
  file.OpenTemporary();
  if (file.descriptor_ < 0) return ErrnoStatus(failure);
  if (exists) file.TakeOverFrom(old);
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

void OutputFile::TakeOverFrom(const struct stat& old) {
  struct stat own = {};
  const bool same_owner = fstat(descriptor_, &own) == 0 &&
                          own.st_uid == old.st_uid && own.st_gid == old.st_gid;
  if (same_owner || fchown(descriptor_, old.st_uid, old.st_gid) == 0) {
    CopyAccessList(path_, descriptor_);
    fchmod(descriptor_, old.st_mode & 0777);
  } else {
    route_ = Route::kCopy;
    fchmod(descriptor_, 0600);
  }
}

OutputFile::OutputFile(std::string path, Route route)
    : path_(std::move(path)), route_(route) {}

OutputFile::OutputFile(OutputFile&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      path_(std::move(other.path_)),
      route_(other.route_),
      temporary_(std::exchange(other.temporary_, {})),
      size_(other.size_) {}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status OutputFile::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
      size_ += count;
    } else if (errno == EAGAIN) {  // An inherited pipe may be non-blocking.
      pollfd room = {.fd = descriptor_, .events = POLLOUT};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return WriteError();
    }
  }
  return absl::OkStatus();
}

absl::Status OutputFile::Close() {
  if (descriptor_ < 0) return absl::OkStatus();
  // Without the sync, a power cut could leave the new name on an empty file.
  if (route_ == Route::kRename && fsync(descriptor_) != 0) return WriteError();
  if (route_ != Route::kDirect && temporary_.empty()) {
    const std::string nameless = StrCat("/proc/self/fd/", descriptor_);
    temporary_ = ClaimTemporary(path_, [&](const char* name) {
      return linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name,
                    AT_SYMLINK_FOLLOW) == 0;
    });
    if (temporary_.empty()) return WriteError();
  }
  if (close(std::exchange(descriptor_, -1)) != 0) return WriteError();
  return absl::OkStatus();
}

absl::Status OutputFile::Commit() { return CommitAll({this, 1}); }

absl::Status OutputFile::CommitAll(std::span<OutputFile> files) {
  for (OutputFile& file : files) GE_RETURN_IF_ERROR(file.Close());
  std::set<std::string> folders;
  for (OutputFile& file : files) {
    GE_RETURN_IF_ERROR(file.Publish());
    if (file.route_ == Route::kRename) folders.insert(FolderOf(file.path_));
  }
  for (const std::string& folder : folders) {
    GE_RETURN_IF_ERROR(SyncFolder(folder));
  }
  return absl::OkStatus();
}

absl::Status OutputFile::Publish() {
  if (route_ == Route::kDirect) return absl::OkStatus();
  if (route_ == Route::kCopy) return CopyIntoPlace();
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) return WriteError();
  temporary_.clear();
  return absl::OkStatus();
}

absl::Status OutputFile::CopyIntoPlace() const {
  const int from = open(temporary_.c_str(), O_RDONLY | O_CLOEXEC);
  if (from < 0) return WriteError();
  const absl::Cleanup close_from = [from] { close(from); };
  const int to = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  if (to < 0) return WriteError();
  const absl::Cleanup close_to = [to] { close(to); };
  // A full disk must show before the first old byte is gone.
  if (size_ > 0 && fallocate(to, FALLOC_FL_KEEP_SIZE, 0, size_) != 0 &&
      errno != ENOTSUP) {
    return WriteError();
  }
  for (off_t done = 0; done < size_;) {
    const ssize_t count = sendfile(to, from, &done, size_ - done);
    if (count == 0 || (count < 0 && errno != EINTR)) return WriteError();
  }
  if (ftruncate(to, size_) != 0 || fsync(to) != 0) return WriteError();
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
