#ifndef GEARSHIFT_BASE_FILE_BYTES_H_
#define GEARSHIFT_BASE_FILE_BYTES_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"

namespace ge {

// Read-only bytes in memory, and what keeps them there.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const void> owner;  // Null if they are only borrowed.
};

// A run of bytes in a file, which stay there until they are read. A read gives
// what the file held when it was opened, or fails. Copies are cheap and share
// the file, and any number of threads may read.
class FileBytes {
 public:
  // All of a file. Anything but a regular one, such as a pipe, is read to its
  // end at once.
  static absl::StatusOr<FileBytes> Open(const std::string& path);
  // The same for one of a model's many files of weights.
  static absl::StatusOr<FileBytes> OpenWeights(const std::string& path);
  // The same, in pages that other processes share. A write to the file then
  // changes the bytes, and cutting it short raises SIGBUS.
  static absl::StatusOr<FileBytes> Map(const std::string& path);

  // For files in memory. A copy is aligned to kAlignment.
  static absl::StatusOr<FileBytes> CopyOf(std::string_view bytes);
  static FileBytes Of(SharedBytes bytes);

  FileBytes() = default;

  uint64_t size() const { return size_; }

  // Fails, as a cut file, unless the part is all there.
  absl::StatusOr<FileBytes> Part(uint64_t offset, uint64_t size) const;
  // At most `size` bytes from `offset` on.
  FileBytes Slice(uint64_t offset, uint64_t size = UINT64_MAX) const;

  // `target` has room for size() bytes.
  absl::Status ReadInto(void* target) const;
  absl::StatusOr<std::string> ReadString() const;
  // Part(), and then ReadString().
  absl::StatusOr<std::string> ReadString(uint64_t offset, uint64_t size) const;
  // Shares bytes that are in memory or mapped. Reads others into new memory,
  // aligned to kAlignment.
  absl::StatusOr<SharedBytes> Read() const;
  // The start of what Read() would share; null if it would copy or borrow.
  const char* shared_data() const;

  // Fails if the file has been written to since it was opened.
  absl::Status CheckUnchanged() const;
  // See InputFile::RelyOnChecksums().
  void RelyOnChecksums() const;

  // Where the bytes lie. All parts of a file have the same identity.
  const void* file_identity() const { return file_.get(); }
  uint64_t file_size() const;
  uint64_t offset() const { return offset_; }

 private:
  struct File;
  enum class Access : uint8_t { kRead, kReadWeights, kMap };

  static absl::StatusOr<FileBytes> Open(const std::string& path, Access access);
  explicit FileBytes(File file);

  std::shared_ptr<const File> file_;
  uint64_t offset_ = 0;
  uint64_t size_ = 0;
};

}  // namespace ge

#endif  // GEARSHIFT_BASE_FILE_BYTES_H_
