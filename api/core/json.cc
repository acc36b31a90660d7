#include "api/core/json.h"

#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/core/graphs.h"

namespace ge::api {

struct Json::Value {
  template <typename T>
  explicit Value(T value) : json(std::move(value)) {}
  nlohmann::ordered_json json;
};

Json::Json() : value_(std::make_shared<Value>(nullptr)) {}
Json::Json(bool value) : value_(std::make_shared<Value>(value)) {}
Json::Json(int64_t value) : value_(std::make_shared<Value>(value)) {}
Json::Json(double value) : value_(std::make_shared<Value>(value)) {}
Json::Json(std::string_view text) : value_(std::make_shared<Value>(text)) {}

Json Json::Object(const Members& members) {
  auto object = nlohmann::ordered_json::object();
  for (const auto& [key, member] : members) object[key] = member.value_->json;
  Json result;
  result.value_ = std::make_shared<Value>(std::move(object));
  return result;
}

Json Json::Array(const std::vector<Json>& items) {
  auto array = nlohmann::ordered_json::array();
  for (const Json& item : items) array.push_back(item.value_->json);
  Json result;
  result.value_ = std::make_shared<Value>(std::move(array));
  return result;
}

std::string Json::Dump() const {
  return value_->json.dump(2, ' ', /*ensure_ascii=*/false,
                           nlohmann::ordered_json::error_handler_t::replace) +
         "\n";
}

Json ShapeToJson(const ir::ValueType& type) {
  if (!type.shape) return {};
  std::vector<Json> dims;
  for (const ir::Dim& dim : *type.shape) {
    if (dim.is_constant()) {
      dims.emplace_back(dim.value());
    } else if (dim.is_unknown()) {
      dims.emplace_back();
    } else {
      dims.emplace_back(DimName(dim));
    }
  }
  return Json::Array(dims);
}

}  // namespace ge::api
