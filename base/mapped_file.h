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

  bool is_mapping() const { return copy_ == nullptr; }
  // Fails if the file has been written to since it was opened, as far as its
  // size and time tell. bytes() may then be another's, or raise SIGBUS.
  absl::Status CheckUnchanged() const;

 private:
  struct Origin;

  MappedFile(std::string_view bytes, std::unique_ptr<const Origin> origin);
  MappedFile(std::string_view bytes, std::shared_ptr<void> copy);

  std::string_view bytes_;
  // One of these is null.
  std::unique_ptr<const Origin> origin_;
  std::shared_ptr<void> copy_;
};

}  // namespace ge

#endif  // GEARSHIFT_BASE_MAPPED_FILE_H_
