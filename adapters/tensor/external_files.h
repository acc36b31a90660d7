#ifndef GEARSHIFT_ADAPTERS_TENSOR_EXTERNAL_FILES_H_
#define GEARSHIFT_ADAPTERS_TENSOR_EXTERNAL_FILES_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "base/mapped_file.h"
#include "base/status.h"

namespace ge {

// The files that a model names for its weights. A model may come from anyone,
// so it reaches only regular files in or under its own folder. Where the model
// is a symbolic link, as in a model hub's cache, the folder of its target
// counts too.
class ExternalFiles {
 public:
  // An empty path stands for a model in memory, which reaches no file.
  explicit ExternalFiles(std::string model_path)
      : model_path_(std::move(model_path)) {}

  // `location` is relative to the model's folder. Each file is mapped once,
  // under however many names.
  absl::StatusOr<std::shared_ptr<const MappedFile>> Open(
      const std::string& location);

 private:
  absl::StatusOr<std::string> Resolve(const std::string& location) const;

  std::string model_path_;
  std::map<std::string, std::shared_ptr<const MappedFile>> by_location_;
  std::map<std::pair<uint64_t, uint64_t>, std::shared_ptr<const MappedFile>>
      by_device_and_inode_;
};

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_EXTERNAL_FILES_H_
