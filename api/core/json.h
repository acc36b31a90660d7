#ifndef GEARSHIFT_API_CORE_JSON_H_
#define GEARSHIFT_API_CORE_JSON_H_

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/value_type.h"

namespace ge::api {

// An immutable JSON value. It keeps the JSON library, which is slow to compile,
// in one file:
//
//   Json::Object({{"name", name}, {"shape", Json::Array(dims)}}).Dump()
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json();  // null
  // NOLINTBEGIN(google-explicit-constructor)
  Json(bool value);
  Json(int64_t value);
  template <std::integral T>
  Json(T value) : Json(static_cast<int64_t>(value)) {}
  // NaN and the infinities, which JSON lacks, become null.
  Json(double value);
  // Bytes that are not UTF-8 become U+FFFD.
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  // NOLINTEND(google-explicit-constructor)

  static Json Object(const Members& members);
  static Json Array(const std::vector<Json>& items);
  template <typename T>
  static Json Array(const std::vector<T>& items) {
    return Array(std::vector<Json>(items.begin(), items.end()));
  }

  // Indented, with a final line break.
  std::string Dump() const;

 private:
  struct Value;
  std::shared_ptr<const Value> value_;
};

// Numbers, symbolic dimensions as strings, and null for what is unknown.
Json ShapeToJson(const ir::ValueType& type);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_JSON_H_
