#include "adapters/hugging_face/config_file.h"

#include <filesystem>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "adapters/tensor/json_document.h"
#include "base/file_bytes.h"

namespace ge::hugging_face {

using nlohmann::json;

struct ConfigFile::Document {
  Document(std::string file, json root)
      : name(std::move(file)), parsed(std::move(root)) {}

  std::string name;
  JsonDocument parsed;
  absl::Status status;
};

struct ConfigFile::Object {
  using Test = bool (json::*)() const noexcept;

  const json* Find(std::string_view key) const {
    if (members == nullptr) return nullptr;
    const auto found = members->find(std::string(key));
    return found != members->end() ? &*found : nullptr;
  }

  bool Check(const json* value, std::string_view key, Test test,
             std::string_view expected) const {
    if (value == nullptr || value->is_null()) return false;
    if ((value->*test)()) return true;
    document->status.Update(InvalidArgument(
        Quoted(key), " must be ", expected, ", got ",
        value->is_number() ? value->dump() : value->type_name()));
    return false;
  }

  template <typename T>
  std::optional<T> Get(std::string_view key, Test test,
                       std::string_view expected) const {
    const json* value = Find(key);
    if (!Check(value, key, test, expected)) return std::nullopt;
    return value->get<T>();
  }

  template <typename T>
  std::vector<T> GetAll(std::string_view key, Test test,
                        std::string_view expected) const {
    std::vector<T> items;
    const auto add = [&](const json* item) {
      if (Check(item, key, test, expected)) items.push_back(item->get<T>());
    };
    const json* value = Find(key);
    if (value != nullptr && value->is_array()) {
      for (const json& item : *value) add(&item);
    } else {
      add(value);
    }
    return items;
  }

  std::shared_ptr<Document> document;
  const json* members;  // May be null.
};

ConfigFile::ConfigFile(std::shared_ptr<const Object> object)
    : object_(std::move(object)) {}

absl::StatusOr<ConfigFile> ConfigFile::Read(const std::string& path) {
  // The largest real ones, which list a model's tensors, have a few megabytes.
  constexpr uint64_t kMaxBytes = 32 << 20;
  const std::string name = std::filesystem::path(path).filename();
  // Opening a pipe would wait for a writer.
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
    return NotFound(name, " is missing, or is not a regular file");
  }
  GE_ASSIGN_OR_RETURN(const FileBytes file, FileBytes::Open(path));
  if (file.size() > kMaxBytes) {
    return ResourceExhausted(name, " has ", file.size(),
                             " bytes; the limit is ", kMaxBytes);
  }
  GE_ASSIGN_OR_RETURN(const std::string text, file.ReadString());
  const auto document = std::make_shared<Document>(
      name, json::parse(text, nullptr, /*allow_exceptions=*/false));
  const json& root = document->parsed.root();
  if (!root.is_object()) return InvalidArgument(name, " is not a JSON object");
  return ConfigFile(std::make_shared<const Object>(Object{document, &root}));
}

ConfigFile ConfigFile::Section(std::string_view key) const {
  const json* value = object_->Find(key);
  const bool found = object_->Check(value, key, &json::is_object, "an object");
  return ConfigFile(std::make_shared<const Object>(
      Object{object_->document, found ? value : nullptr}));
}

bool ConfigFile::Has(std::string_view key) const {
  return object_->Find(key) != nullptr && !IsNull(key);
}

bool ConfigFile::IsNull(std::string_view key) const {
  const json* value = object_->Find(key);
  return value != nullptr && value->is_null();
}

std::vector<std::string> ConfigFile::Keys() const {
  std::vector<std::string> keys;
  if (object_->members == nullptr) return keys;
  for (const auto& [key, value] :
       object_->members->get_ref<const json::object_t&>()) {
    if (!value.is_null()) keys.push_back(key);
  }
  return keys;
}

std::optional<bool> ConfigFile::Bool(std::string_view key) const {
  return object_->Get<bool>(key, &json::is_boolean, "true or false");
}

std::optional<int64_t> ConfigFile::Int(std::string_view key) const {
  return object_->Get<int64_t>(key, &json::is_number_integer, "an integer");
}

std::optional<double> ConfigFile::Number(std::string_view key) const {
  return object_->Get<double>(key, &json::is_number, "a number");
}

std::optional<std::string> ConfigFile::String(std::string_view key) const {
  return object_->Get<std::string>(key, &json::is_string, "a string");
}

std::vector<int64_t> ConfigFile::Ints(std::string_view key) const {
  return object_->GetAll<int64_t>(key, &json::is_number_integer, "integers");
}

std::vector<std::string> ConfigFile::Strings(std::string_view key) const {
  return object_->GetAll<std::string>(key, &json::is_string, "strings");
}

void ConfigFile::Fail(const absl::Status& error) const {
  object_->document->status.Update(error);
}

absl::Status ConfigFile::status() const {
  return WithContext(object_->document->status, object_->document->name);
}

}  // namespace ge::hugging_face
