#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_BUILDER_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_BUILDER_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "gearshift/graph.h"  // IWYU pragma: export

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// A setting of an op: {"axes", {0, 1}}, {"epsilon", 1e-5}, {"to", "float16"}.
struct Attribute {
  using Content = std::variant<int64_t, double, std::string,
                               std::vector<int64_t>, std::vector<double>,
                               std::vector<std::string>, Graph, Tensor>;

  Attribute(std::string key, Content content)
      : name(std::move(key)), value(std::move(content)) {}
  template <typename T, typename = std::enable_if_t<std::is_integral_v<T>>>
  Attribute(std::string key, T number)
      : Attribute(std::move(key), Content(static_cast<int64_t>(number))) {}
  template <
      typename T,
      typename Item = std::conditional_t<
          std::is_integral_v<T>, int64_t,
          std::conditional_t<std::is_arithmetic_v<T>, double, std::string>>>
  Attribute(std::string key, std::initializer_list<T> list)
      : Attribute(std::move(key), std::vector<Item>(list.begin(), list.end())) {
  }

  std::string name;
  Content value;
};

// Stands for a value in the Builder or Editor that made it, or in any Editor of
// the graph that has it. Value{} is an absent operand.
enum class Value : uint64_t {};

// Makes a graph, for one thread at a time:
//
//   ge::Builder b;
//   ge::Value x = b.Input("x", ge::DT_FLOAT, {"batch", 256});
//   b.Output("sum", b.Op("ReduceSum", {x}, {{"axes", {0}}}));
//   ge::Result<ge::Graph> graph = b.Build();
//
// After a call fails, the others do nothing, and Build() returns the failure.
class GE_EXPORT Builder {
 public:
  Builder();
  Builder(Builder&& other) noexcept;
  Builder& operator=(Builder&& other) noexcept;
  ~Builder();

  Value Input(const std::string& name, DataType dtype,
              const std::vector<Dimension>& shape);
  // Copies the data. A tensor with a format, such as an HWCN filter, is
  // converted where it reaches an op that reads another one.
  Value Constant(const Tensor& tensor);
  // Gives the first result.
  Value Op(const std::string& op, const std::vector<Value>& operands,
           const std::vector<Attribute>& attributes = {});
  // Another result of the op that gave `value`.
  Value ResultOf(Value value, size_t index);
  void Output(const std::string& name, Value value);

  const Status& status() const { return status_; }
  // The graph so far; building may go on.
  Result<Graph> Build() const;

 private:
  struct Impl;
  template <typename Step>
  Value Add(const Step& step);

  std::unique_ptr<Impl> impl_;  // Made by the first step.
  Status status_;
};

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_BUILDER_H_
