#ifndef GEARSHIFT_BASE_OUTPUT_FILE_H_
#define GEARSHIFT_BASE_OUTPUT_FILE_H_

#include <sys/stat.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"

namespace ge {

// A file that appears whole or not at all: bytes go to a temporary file beside
// it, which Commit() renames. Without Commit(), whatever was at the path stays.
//
// The file keeps its owner and permissions, and a read-only one is refused. A
// symbolic link is written through. A device, a pipe, or an open descriptor
// such as /dev/stdout, is written directly.
class OutputFile {
 public:
  static absl::StatusOr<OutputFile> Create(const std::string& path);

  OutputFile(OutputFile&& other) noexcept;
  OutputFile& operator=(OutputFile&&) = delete;
  ~OutputFile();

  absl::Status Write(std::string_view bytes);
  // Ends the writing and gives up the descriptor. From then on, a process that
  // is killed before Commit() leaves the temporary file behind.
  absl::Status Close();
  absl::Status Commit();
  // No file appears unless all could be written.
  static absl::Status CommitAll(std::span<OutputFile> files);

  // Bytes written so far.
  int64_t size() const { return size_; }

 private:
  // How the bytes get to the path.
  enum class Route : uint8_t {
    kDirect,
    kRename,
    kCopy,  // Into the old file, whose owner a new one cannot be given.
  };

  OutputFile(std::string path, Route route);
  void OpenTemporary();
  void TakeOverFrom(const struct stat& old);
  absl::Status Publish();
  absl::Status CopyIntoPlace() const;
  absl::Status WriteError() const;

  int descriptor_ = -1;
  std::string path_;
  Route route_;
  std::string temporary_;  // Empty while the file has no name.
  int64_t size_ = 0;
};

absl::Status WriteFile(const std::string& path, std::string_view contents);

}  // namespace ge

#endif  // GEARSHIFT_BASE_OUTPUT_FILE_H_
