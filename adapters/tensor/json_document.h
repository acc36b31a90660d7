#ifndef GEARSHIFT_ADAPTERS_TENSOR_JSON_DOCUMENT_H_
#define GEARSHIFT_ADAPTERS_TENSOR_JSON_DOCUMENT_H_

#include <nlohmann/json.hpp>
#include <utility>

namespace ge {

// Holds parsed JSON. The library allocates while it destroys a list or object
// that has members, and ends the process if that fails; this empties them
// first.
class JsonDocument {
 public:
  explicit JsonDocument(nlohmann::json root) : root_(std::move(root)) {}
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;
  ~JsonDocument() { Empty(root_, kMaxDepth); }

  const nlohmann::json& root() const { return root_; }

 private:
  // Deeper than any real file, and shallow enough for the stack.
  static constexpr int kMaxDepth = 512;

  static void Empty(nlohmann::json& json, int depth) noexcept {
    if (depth == 0) return;
    if (auto* list = json.get_ptr<nlohmann::json::array_t*>()) {
      for (nlohmann::json& item : *list) Empty(item, depth - 1);
    } else if (auto* object = json.get_ptr<nlohmann::json::object_t*>()) {
      for (auto& member : *object) Empty(member.second, depth - 1);
    }
    json.clear();
  }

  nlohmann::json root_;
};

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_JSON_DOCUMENT_H_
