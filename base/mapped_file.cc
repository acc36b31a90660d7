#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/checked_math.h"
#include "base/eviction.h"
#include "base/fork.h"
#include "base/memory.h"

namespace ge {
namespace {

// Keeps an endless device such as /dev/zero from taking all memory.
constexpr size_t kMaxStreamBytes = size_t{2} << 30;

absl::StatusOr<std::string> ReadStream(int descriptor,
                                       const std::string& path) {
  std::string contents;
  std::array<char, 16384> chunk;
  while (contents.size() <= kMaxStreamBytes) {
    const ssize_t count = read(descriptor, chunk.data(), chunk.size());
    if (count == 0) return contents;
    if (count > 0) {
      contents.append(chunk.data(), count);
    } else if (errno != EINTR) {
      return ErrnoStatus(StrCat("cannot read ", Quoted(path)));
    }
  }
  return ResourceExhausted(Quoted(path), " is a stream of more than 2 GiB");
}

// The files that are mapped now, by where their bytes start.
struct Mappings {
  ProcessMutex mutex;
  std::map<const char*, const MappedFile*> files;
};

Mappings& AllMappings() {
  static auto* const kMappings = new Mappings;
  return *kMappings;
}

}  // namespace

// A path and not a descriptor, since a model may have a file for each weight.
struct MappedFile::Origin {
  std::string path;
  struct stat opened;
};

absl::StatusOr<std::shared_ptr<const MappedFile>> MappedFile::Open(
    const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return ErrnoStatus(StrCat("cannot open ", Quoted(path)));
  const absl::Cleanup closer = [descriptor] { close(descriptor); };

  struct stat info = {};
  if (fstat(descriptor, &info) == 0 && S_ISREG(info.st_mode) &&
      info.st_size > 0) {
    std::error_code ignored;
    auto origin = std::make_unique<const Origin>(
        Origin{std::filesystem::absolute(path, ignored).string(), info});
    const auto size = static_cast<size_t>(info.st_size);
    void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (start == MAP_FAILED) {
      return ErrnoStatus(StrCat("cannot map ", Quoted(path)));
    }
    return std::shared_ptr<const MappedFile>(new MappedFile(
        {static_cast<const char*>(start), size}, std::move(origin)));
  }
  GE_ASSIGN_OR_RETURN(const std::string contents, ReadStream(descriptor, path));
  return CopyOf(contents);
}

absl::StatusOr<std::shared_ptr<const MappedFile>> MappedFile::CopyOf(
    std::string_view bytes) {
  GE_ASSIGN_OR_RETURN(auto copy, AllocateAligned(bytes.size()));
  auto* start = reinterpret_cast<char*>(copy.get());
  std::ranges::copy(bytes, start);
  return std::shared_ptr<const MappedFile>(
      new MappedFile({start, bytes.size()}, std::move(copy)));
}

MappedFile::MappedFile(std::string_view bytes, std::shared_ptr<void> copy)
    : bytes_(bytes), copy_(std::move(copy)) {}

MappedFile::MappedFile(std::string_view bytes,
                       std::unique_ptr<const Origin> origin)
    : bytes_(bytes), origin_(std::move(origin)) {
  const std::scoped_lock lock(AllMappings().mutex);
  AllMappings().files[bytes_.data()] = this;
}

MappedFile::~MappedFile() {
  if (!is_mapping()) return;
  const std::scoped_lock lock(AllMappings().mutex);
  AllMappings().files.erase(bytes_.data());
  munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::Evict(std::string_view part) const {
  if (!is_mapping()) return;
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t offset = part.data() - bytes_.data();
  const int64_t begin = RoundUp(offset, page);
  const int64_t end = (offset + std::ssize(part)) / page * page;
  if (begin >= end) return;
  madvise(const_cast<char*>(bytes_.data()) + begin, end - begin, MADV_DONTNEED);
}

absl::Status MappedFile::CheckUnchanged() const {
  if (!is_mapping()) return absl::OkStatus();
  const auto& [path, opened] = *origin_;
  struct stat now = {};
  // A file that was removed or replaced lives on in the mapping.
  if (stat(path.c_str(), &now) != 0 || now.st_dev != opened.st_dev ||
      now.st_ino != opened.st_ino) {
    return absl::OkStatus();
  }
  if (now.st_size == opened.st_size &&
      now.st_mtim.tv_sec == opened.st_mtim.tv_sec &&
      now.st_mtim.tv_nsec == opened.st_mtim.tv_nsec) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(StrCat(
      Quoted(path), " has been written to since it was loaded; load it again"));
}

void EvictIfMapped(const void* data, size_t size) {
  const std::string_view part(static_cast<const char*>(data), size);
  const std::scoped_lock lock(AllMappings().mutex);
  const auto after = AllMappings().files.upper_bound(part.data());
  if (after == AllMappings().files.begin()) return;
  const MappedFile& file = *std::prev(after)->second;
  if (std::less_equal()(part.end(), file.bytes().end())) file.Evict(part);
}

}  // namespace ge
