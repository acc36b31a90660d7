#ifndef GEARSHIFT_BASE_OUTPUT_FILE_H_
#define GEARSHIFT_BASE_OUTPUT_FILE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"

namespace ge {

// A file that appears whole or not at all: bytes go to a temporary file beside
// it, which Commit() renames. Without Commit(), whatever was at the path stays.
// A symbolic link is written through; a device or pipe is written directly.
class OutputFile {
 public:
  static absl::StatusOr<OutputFile> Create(const std::string& path);

  OutputFile(OutputFile&& other) noexcept;
  OutputFile& operator=(OutputFile&&) = delete;
  ~OutputFile();

  absl::Status Write(std::string_view bytes);
  absl::Status Commit();

  // Bytes written so far.
  int64_t size() const { return size_; }

 private:
  OutputFile(std::string path, bool is_direct);
  void OpenTemporary();
  absl::Status WriteError() const;

  int descriptor_ = -1;
  std::string path_;
  bool is_direct_;
  std::string temporary_;  // Empty while the file has no name.
  int64_t size_ = 0;
};

absl::Status WriteFile(const std::string& path, std::string_view contents);

}  // namespace ge

#endif  // GEARSHIFT_BASE_OUTPUT_FILE_H_
