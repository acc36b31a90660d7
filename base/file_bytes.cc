#include "base/file_bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/checked_math.h"
#include "base/input_file.h"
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

absl::StatusOr<SharedBytes> MapWhole(int descriptor, size_t size,
                                     const std::string& path) {
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) {
    return ErrnoStatus(StrCat("cannot map ", Quoted(path)));
  }
  return SharedBytes{
      {static_cast<const char*>(start), size},
      std::shared_ptr<void>(start, [size](void* at) { munmap(at, size); })};
}

// Takes the whole pages of `part` out of the resident set. They stay readable,
// and come back from the file when touched.
void Evict(std::string_view mapping, std::string_view part) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t offset = part.data() - mapping.data();
  const int64_t begin = RoundUp(offset, page);
  const int64_t end = (offset + std::ssize(part)) / page * page;
  if (begin >= end) return;
  madvise(const_cast<char*>(mapping.data()) + begin, end - begin,
          MADV_DONTNEED);
}

}  // namespace

// A mapped file has both members.
struct FileBytes::File {
  std::shared_ptr<const InputFile> on_disk;
  std::optional<SharedBytes> in_memory;
};

FileBytes::FileBytes(File file)
    : file_(std::make_shared<const File>(std::move(file))),
      size_(file_size()) {}

absl::StatusOr<FileBytes> FileBytes::Open(const std::string& path) {
  return Open(path, Access::kRead);
}

absl::StatusOr<FileBytes> FileBytes::OpenWeights(const std::string& path) {
  return Open(path, Access::kReadWeights);
}

absl::StatusOr<FileBytes> FileBytes::Map(const std::string& path) {
  return Open(path, Access::kMap);
}

absl::StatusOr<FileBytes> FileBytes::Open(const std::string& path,
                                          Access access) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return ErrnoStatus(StrCat("cannot open ", Quoted(path)));
  const absl::Cleanup closer = [descriptor] { close(descriptor); };

  struct stat info = {};
  if (fstat(descriptor, &info) != 0 || !S_ISREG(info.st_mode)) {
    GE_ASSIGN_OR_RETURN(const std::string stream, ReadStream(descriptor, path));
    return CopyOf(stream);
  }
  File file;
  GE_ASSIGN_OR_RETURN(file.on_disk,
                      InputFile::Create(descriptor, path,
                                        access == Access::kReadWeights
                                            ? InputFile::Role::kWeights
                                            : InputFile::Role::kMain));
  if (access == Access::kMap && file.on_disk->size() > 0) {
    GE_ASSIGN_OR_RETURN(file.in_memory,
                        MapWhole(descriptor, file.on_disk->size(), path));
  }
  return FileBytes(std::move(file));
}

absl::StatusOr<FileBytes> FileBytes::CopyOf(std::string_view bytes) {
  GE_ASSIGN_OR_RETURN(auto copy, AllocateAligned(bytes.size()));
  auto* start = reinterpret_cast<char*>(copy.get());
  std::ranges::copy(bytes, start);
  return Of({{start, bytes.size()}, std::move(copy)});
}

FileBytes FileBytes::Of(SharedBytes bytes) {
  return FileBytes(File{.in_memory = std::move(bytes)});
}

absl::StatusOr<FileBytes> FileBytes::Part(uint64_t offset,
                                          uint64_t size) const {
  if (offset > size_ || size > size_ - offset) {
    return DataLoss("the file is cut short or damaged: expected ", size,
                    " bytes at offset ", offset, ", but it has ", size_);
  }
  return Slice(offset, size);
}

FileBytes FileBytes::Slice(uint64_t offset, uint64_t size) const {
  offset = std::min(offset, size_);
  FileBytes slice = *this;
  slice.offset_ += offset;
  slice.size_ = std::min(size, size_ - offset);
  return slice;
}

absl::Status FileBytes::ReadInto(void* target) const {
  if (size_ == 0) return absl::OkStatus();
  auto* start = static_cast<char*>(target);
  if (file_->on_disk) return file_->on_disk->Read(offset_, {start, size_});
  file_->in_memory->view.copy(start, size_, offset_);
  return absl::OkStatus();
}

absl::StatusOr<std::string> FileBytes::ReadString() const {
  std::string text(size_, '\0');
  GE_RETURN_IF_ERROR(ReadInto(text.data()));
  return text;
}

absl::StatusOr<std::string> FileBytes::ReadString(uint64_t offset,
                                                  uint64_t size) const {
  GE_ASSIGN_OR_RETURN(const FileBytes part, Part(offset, size));
  return part.ReadString();
}

absl::StatusOr<SharedBytes> FileBytes::Read() const {
  if (!file_ || !file_->in_memory) {
    GE_ASSIGN_OR_RETURN(auto copy, AllocateAligned(size_));
    GE_RETURN_IF_ERROR(ReadInto(copy.get()));
    const std::string_view view(reinterpret_cast<char*>(copy.get()), size_);
    return SharedBytes{view, std::move(copy)};
  }
  const std::string_view view = file_->in_memory->view.substr(offset_, size_);
  if (!file_->on_disk) return SharedBytes{view, file_->in_memory->owner};
  GE_RETURN_IF_ERROR(CheckUnchanged());
  // Other parts keep the file mapped once this one is no longer needed.
  const auto release = [file = file_, view](const void*) {
    Evict(file->in_memory->view, view);
  };
  return SharedBytes{view, std::shared_ptr<const void>(view.data(), release)};
}

const char* FileBytes::shared_data() const {
  const bool is_shared = file_ && file_->in_memory && file_->in_memory->owner;
  return is_shared ? file_->in_memory->view.data() + offset_ : nullptr;
}

void FileBytes::RelyOnChecksums() const {
  if (file_ && file_->on_disk) file_->on_disk->RelyOnChecksums();
}

absl::Status FileBytes::CheckUnchanged() const {
  return file_ && file_->on_disk ? file_->on_disk->CheckUnchanged()
                                 : absl::OkStatus();
}

uint64_t FileBytes::file_size() const {
  if (!file_) return 0;
  return file_->on_disk ? file_->on_disk->size()
                        : file_->in_memory->view.size();
}

}  // namespace ge
