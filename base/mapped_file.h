#ifndef GEARSHIFT_BASE_MAPPED_FILE_H_
#define GEARSHIFT_BASE_MAPPED_FILE_H_

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"

namespace ge {

// The read-only contents of a file. Whatever points into them holds the
// shared pointer.
class MappedFile {
 public:
  // Maps a regular file; reads anything else, such as a pipe, to its end.
  static absl::StatusOr<std::shared_ptr<const MappedFile>> Open(
      const std::string& path);

  // A copy of `bytes`, for files that callers hand over in memory.
  static absl::StatusOr<std::shared_ptr<const MappedFile>> CopyOf(
      std::string_view bytes);

  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  // Aligned to kAlignment.
  std::string_view bytes() const { return bytes_; }

  // Takes the whole pages of `part` out of the resident set. They stay
  // readable, and come back from the file when touched.
  void Evict(std::string_view part) const;

 private:
  MappedFile(std::string_view bytes, std::shared_ptr<void> copy);

  std::string_view bytes_;
  std::shared_ptr<void> copy_;  // Null when `bytes_` is a mapping.
};

}  // namespace ge

#endif  // GEARSHIFT_BASE_MAPPED_FILE_H_
