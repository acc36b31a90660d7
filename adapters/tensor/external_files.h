#ifndef GEARSHIFT_ADAPTERS_TENSOR_EXTERNAL_FILES_H_
#define GEARSHIFT_ADAPTERS_TENSOR_EXTERNAL_FILES_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "base/file_bytes.h"
#include "base/status.h"

namespace ge {

// The files that a model names for its weights. A model may come from anyone,
// so it reaches only regular files in or under its own folder. Where the model
// is a symbolic link, the folder of its target counts too. A model in Hugging
// Face's cache also reaches that cache's blobs.
class ExternalFiles {
 public:
  // An empty path stands for a model in memory, which reaches no file.
  explicit ExternalFiles(std::string model_path)
      : model_path_(std::move(model_path)) {}

  // `location` is relative to the model's folder. Each file is opened once,
  // under however many names.
  absl::StatusOr<FileBytes> Open(const std::string& location);

 private:
  absl::StatusOr<std::string> Resolve(const std::string& location) const;

  std::string model_path_;
  std::map<std::string, FileBytes> by_location_;
  std::map<std::pair<uint64_t, uint64_t>, FileBytes> by_device_and_inode_;
};

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_EXTERNAL_FILES_H_
