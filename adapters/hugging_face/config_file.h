#ifndef GEARSHIFT_ADAPTERS_HUGGING_FACE_CONFIG_FILE_H_
#define GEARSHIFT_ADAPTERS_HUGGING_FACE_CONFIG_FILE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace ge::hugging_face {

// A JSON object in a file of settings. A setting that is null counts as absent.
// One of the wrong type does too, and the first such is kept in status().
class ConfigFile {
 public:
  static absl::StatusOr<ConfigFile> Read(const std::string& path);

  // The object at `key`, which is empty if absent. It shares status().
  ConfigFile Section(std::string_view key) const;

  bool Has(std::string_view key) const;
  bool IsNull(std::string_view key) const;
  // Of the settings that are not null, sorted.
  std::vector<std::string> Keys() const;

  std::optional<bool> Bool(std::string_view key) const;
  std::optional<int64_t> Int(std::string_view key) const;
  std::optional<double> Number(std::string_view key) const;
  std::optional<std::string> String(std::string_view key) const;
  // These two take a single item too.
  std::vector<int64_t> Ints(std::string_view key) const;
  std::vector<std::string> Strings(std::string_view key) const;

  // Records `error`, unless there already is one.
  void Fail(const absl::Status& error) const;
  // An error names the file.
  absl::Status status() const;

 private:
  struct Document;
  struct Object;

  explicit ConfigFile(std::shared_ptr<const Object> object);

  std::shared_ptr<const Object> object_;
};

}  // namespace ge::hugging_face

#endif  // GEARSHIFT_ADAPTERS_HUGGING_FACE_CONFIG_FILE_H_
