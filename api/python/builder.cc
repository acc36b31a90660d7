#include <string>
#include <vector>

#include "api/core/graph_builder.h"
#include "api/python/arrays.h"
#include "api/python/border.h"

namespace ge::python {
namespace {

using api::GraphBuilder;

uint64_t ToNumber(absl::StatusOr<Value> value) {
  return static_cast<uint64_t>(Unwrap(std::move(value)));
}

template <typename T>
bool AllAre(nb::handle items) {
  for (const nb::handle item : items) {
    if (!nb::isinstance<T>(item)) return false;
  }
  return true;
}

// gearshift.Builder has made each value one of these types, and lists uniform.
ir::AttributeValue ReadAttribute(nb::handle value) {
  if (nb::isinstance<nb::int_>(value)) return ReadInteger(value);
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (nb::isinstance<nb::str>(value)) return ReadString(value);
  if (nb::isinstance<GraphHandle>(value))
    return nb::cast<GraphHandle>(value).graph;
  if (AllAre<nb::int_>(value)) return ReadIntegers(value);
  if (AllAre<nb::str>(value)) return ReadStrings(value);
  std::vector<double> numbers;
  for (const nb::handle item : value) numbers.push_back(nb::cast<double>(item));
  return numbers;
}

uint64_t AddInput(GraphBuilder& self, nb::handle name, nb::handle dtype,
                  const nb::list& shape) {
  std::vector<Dimension> dims;
  for (const nb::handle dim : shape) {
    if (nb::isinstance<nb::str>(dim)) {
      dims.emplace_back(ReadString(dim));
    } else {
      dims.emplace_back(dim.is_none() ? UNKNOWN_DIM : ReadInteger(dim));
    }
  }
  return ToNumber(self.AddInput(
      ReadString(name), Unwrap(ParseDataType(ReadString(dtype))), dims));
}

uint64_t AddConstant(GraphBuilder& self, nb::handle array) {
  return ToNumber(self.AddConstant(Unwrap(ReadArray(array))));
}

uint64_t AddOp(GraphBuilder& self, nb::handle op, const nb::list& operands,
               const nb::dict& attributes) {
  std::vector<Value> values;
  for (const nb::handle operand : operands) {
    values.push_back(Value{nb::cast<uint64_t>(operand)});
  }
  ir::Attributes read;
  for (const auto [name, value] : attributes) {
    read.push_back({ReadString(name), ReadAttribute(value)});
  }
  return ToNumber(self.AddOp(ReadString(op), values, read));
}

uint64_t ResultOf(GraphBuilder& self, uint64_t value, nb::handle index) {
  const int64_t position = ReadInteger(index);
  if (position < 0)
    Raise(InvalidArgument("the index ", position, " is negative"));
  return ToNumber(self.ResultOf(Value{value}, position));
}

void AddOutput(GraphBuilder& self, nb::handle name, uint64_t value) {
  Unwrap(self.AddOutput(ReadString(name), Value{value}));
}

}  // namespace

void DefineBuilder(nb::module_& module) {
  nb::class_<GraphBuilder>(module, "Builder")
      .def(nb::init<>())
      .def("input", AddInput)
      .def("constant", AddConstant)
      .def("op", AddOp)
      .def("result_of", ResultOf)
      .def("output", AddOutput)
      .def("build", [](const GraphBuilder& self) {
        return MakeHandle(Unwrap(self.Build()));
      });
}

}  // namespace ge::python
