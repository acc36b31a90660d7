#include <string>
#include <vector>

#include "api/core/graph_builder.h"
#include "api/cpp/attributes.h"
#include "api/python/arrays.h"
#include "api/python/attributes.h"
#include "api/python/border.h"

namespace ge::python {
namespace {

using api::GraphBuilder;

uint64_t ToNumber(absl::StatusOr<Value> value) {
  return static_cast<uint64_t>(Unwrap(std::move(value)));
}

uint64_t AddInput(GraphBuilder& self, nb::handle name, nb::handle dtype,
                  const nb::list& shape) {
  return ToNumber(self.AddInput(ReadString(name),
                                Unwrap(ParseDataType(ReadString(dtype))),
                                ReadShape(shape)));
}

uint64_t AddConstant(GraphBuilder& self, nb::handle array) {
  return ToNumber(self.AddConstant(Unwrap(ReadArray(array))));
}

uint64_t AddOp(GraphBuilder& self, nb::handle op, const nb::list& operands,
               const nb::dict& attributes) {
  const std::string name = ReadString(op);
  return ToNumber(
      self.AddOp(name, ReadValues(operands),
                 Unwrap(api::ToIr(name, ReadAttributes(attributes)))));
}

uint64_t ResultOf(GraphBuilder& self, uint64_t value, nb::handle index) {
  return ToNumber(self.ResultOf(Value{value}, ReadIndex(index)));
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
        return GraphHandle(Unwrap(GraphAccess::Wrap(self.Build())));
      });
}

}  // namespace ge::python
