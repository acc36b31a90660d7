#ifndef GEARSHIFT_BASE_INPUT_FILE_H_
#define GEARSHIFT_BASE_INPUT_FILE_H_

#include <sys/stat.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/status.h"

namespace ge {

// A regular file as it was when it was opened: a read gives the bytes of that
// moment, or fails. Any number of threads may read.
//
// It outlives the file's name by holding a descriptor, or a small file's
// contents. All input files together take at most a quarter of the descriptors
// that the process may have. Further ones are opened again for each read.
class InputFile {
 public:
  // A model may have thousands of weight files, so those leave half of the
  // descriptors to other files.
  enum class Role : uint8_t { kMain, kWeights };

  // `descriptor` is open on the regular file at `path`, and stays the caller's.
  static absl::StatusOr<std::shared_ptr<const InputFile>> Create(
      int descriptor, const std::string& path, Role role);

  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  uint64_t size() const { return opened_.st_size; }

  // The range must lie within size().
  absl::Status Read(uint64_t offset, std::span<char> target) const;

  // Fails if the file has been written to, or may have been. Being removed or
  // replaced is fine.
  absl::Status CheckUnchanged() const;

  // Tells that the reader compares all that it reads with checksums, and so
  // notices a write that left the file's size and time as they were.
  void RelyOnChecksums() const { has_checksums_ = true; }

 private:
  explicit InputFile(std::string path);

  absl::Status ReadFrom(int descriptor, uint64_t offset,
                        std::span<char> target) const;
  absl::Status CheckUnchanged(int descriptor) const;
  absl::Status CheckUnchanged(const struct stat& now) const;
  // Nothing once the path is gone or leads to another file.
  std::optional<struct stat> StatusByPath() const;
  absl::Status Stale(std::string_view event) const;

  std::string path_;  // Absolute.
  struct stat opened_ = {};
  int descriptor_ = -1;
  std::shared_ptr<void> pin_;  // For a file without a descriptor.
  std::optional<std::string> contents_;
  mutable std::atomic<bool> has_checksums_ = false;
};

}  // namespace ge

#endif  // GEARSHIFT_BASE_INPUT_FILE_H_
