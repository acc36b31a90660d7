#include "base/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <ctime>
#include <filesystem>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace ge {
namespace {

// Keeping this much costs less than keeping a descriptor.
constexpr uint64_t kMaxKeptBytes = 64 << 10;

std::atomic<uint64_t> held_descriptors = 0;

// A duplicate of `descriptor`, or -1 if input files have had their share.
int HoldDescriptor(int descriptor, InputFile::Role role) {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  const uint64_t share =
      limit.rlim_cur / (role == InputFile::Role::kMain ? 4 : 8);
  const int held =
      held_descriptors++ < share ? fcntl(descriptor, F_DUPFD_CLOEXEC, 3) : -1;
  if (held < 0) --held_descriptors;
  return held;
}

// A mapping that nobody reads. It keeps a later file from getting the number of
// this one, and costs no descriptor.
std::shared_ptr<void> Pin(int descriptor) {
  void* page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, descriptor, 0);
  if (page == MAP_FAILED) return nullptr;
  return {page, [](void* start) { munmap(start, 1); }};
}

std::pair<int64_t, int64_t> Moment(const timespec& time) {
  return {time.tv_sec, time.tv_nsec};
}

bool IsSameFile(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

// Files are stamped by a clock that ticks every few milliseconds, so a second
// write within one tick would leave no trace.
void WaitForTickAfter(const timespec& stamp) {
  constexpr int kLongestTickMs = 10;
  for (int waited = 0; waited < kLongestTickMs; ++waited) {
    timespec now = {};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (Moment(now) != Moment(stamp)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

absl::StatusOr<std::shared_ptr<const InputFile>> InputFile::Create(
    int descriptor, const std::string& path, Role role) {
  std::error_code ignored;
  std::shared_ptr<InputFile> file(
      new InputFile(std::filesystem::absolute(path, ignored).string()));
  if (fstat(descriptor, &file->opened_) != 0) {
    return ErrnoStatus(StrCat("cannot read ", Quoted(path)));
  }
  const bool is_small = file->size() <= kMaxKeptBytes;
  if (!is_small) WaitForTickAfter(file->opened_.st_ctim);
  // A write stamps the file before it copies. This waits for one under way.
  lseek(descriptor, 0, SEEK_DATA);
  if (is_small) {
    std::string& contents = file->contents_.emplace(file->size(), '\0');
    GE_RETURN_IF_ERROR(file->ReadFrom(descriptor, 0, contents));
  } else {
    file->descriptor_ = HoldDescriptor(descriptor, role);
  }
  if (file->descriptor_ < 0) file->pin_ = Pin(descriptor);
  return file;
}

InputFile::InputFile(std::string path) : path_(std::move(path)) {}

InputFile::~InputFile() {
  if (descriptor_ < 0) return;
  close(descriptor_);
  --held_descriptors;
}

absl::Status InputFile::Read(uint64_t offset, std::span<char> target) const {
  if (descriptor_ >= 0) return ReadFrom(descriptor_, offset, target);
  if (contents_) {
    contents_->copy(target.data(), target.size(), offset);
    return CheckUnchanged();
  }
  if (!StatusByPath()) return Stale("removed or replaced");
  const int descriptor = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return ErrnoStatus(StrCat("cannot open ", Quoted(path_)));
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  return ReadFrom(descriptor, offset, target);
}

absl::Status InputFile::ReadFrom(int descriptor, uint64_t offset,
                                 std::span<char> target) const {
  while (!target.empty()) {
    const ssize_t count = pread(descriptor, target.data(), target.size(),
                                static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return ErrnoStatus(StrCat("cannot read ", Quoted(path_)));
    if (count == 0) return Stale("written to");
    offset += count;
    target = target.subspan(count);
  }
  return CheckUnchanged(descriptor);
}

absl::Status InputFile::CheckUnchanged() const {
  if (descriptor_ >= 0) return CheckUnchanged(descriptor_);
  const std::optional<struct stat> now = StatusByPath();
  return now ? CheckUnchanged(*now) : absl::OkStatus();
}

absl::Status InputFile::CheckUnchanged(int descriptor) const {
  struct stat now = {};
  if (fstat(descriptor, &now) != 0) {
    return ErrnoStatus(StrCat("cannot read ", Quoted(path_)));
  }
  if (!IsSameFile(now, opened_)) return Stale("removed or replaced");
  return CheckUnchanged(now);
}

absl::Status InputFile::CheckUnchanged(const struct stat& now) const {
  if (now.st_size != opened_.st_size ||
      Moment(now.st_mtim) != Moment(opened_.st_mtim)) {
    return Stale("written to");
  }
  if (contents_ || has_checksums_ ||
      Moment(now.st_ctim) == Moment(opened_.st_ctim)) {
    return absl::OkStatus();
  }
  // `cp -p` sets the time of the last write back, but cannot set this one. It
  // also moves when the file gets other names, permissions or owners.
  const bool is_explained = now.st_nlink != opened_.st_nlink ||
                            now.st_mode != opened_.st_mode ||
                            now.st_uid != opened_.st_uid ||
                            now.st_gid != opened_.st_gid || !StatusByPath();
  return is_explained ? absl::OkStatus()
                      : Stale(
                            "given new attributes, or rewritten with its old "
                            "size and time,");
}

std::optional<struct stat> InputFile::StatusByPath() const {
  struct stat now = {};
  if (stat(path_.c_str(), &now) == 0 && IsSameFile(now, opened_)) return now;
  return std::nullopt;
}

absl::Status InputFile::Stale(std::string_view event) const {
  return absl::FailedPreconditionError(
      StrCat(Quoted(path_), " has been ", event,
             " since it was loaded; load it again"));
}

}  // namespace ge
