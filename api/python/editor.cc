#include <string>
#include <vector>

#include "adapters/tensor/tensor_adapter.h"
#include "api/python/arrays.h"
#include "api/python/attributes.h"
#include "api/python/border.h"
#include "api/python/views.h"

namespace ge::python {
namespace {

uint64_t NumberOf(Result<Value> value) {
  return static_cast<uint64_t>(Unwrap(std::move(value)));
}

Tensor ReadTensor(nb::handle array) {
  return TensorAdapter::AsTensor(Unwrap(ReadArray(array)));
}

// The methods that gearshift.Builder calls too.
void DefineAdditions(nb::class_<Editor>& editor) {
  editor
      .def("input",
           [](Editor& self, nb::handle name, nb::handle dtype,
              const nb::list& shape) {
             return NumberOf(self.Input(
                 ReadString(name), Unwrap(ParseDataType(ReadString(dtype))),
                 ReadShape(shape)));
           })
      .def("constant",
           [](Editor& self, nb::handle array) {
             return NumberOf(self.Constant(ReadTensor(array)));
           })
      .def("op",
           [](Editor& self, nb::handle op, const nb::list& operands,
              const nb::dict& attributes) {
             return NumberOf(self.Op(ReadString(op), ReadValues(operands),
                                     ReadAttributes(attributes)));
           })
      .def("result_of",
           [](Editor& self, uint64_t value, nb::handle index) {
             return NumberOf(self.ResultOf(Value{value}, ReadIndex(index)));
           })
      .def("output",
           [](Editor& self, nb::handle name, uint64_t value) {
             Unwrap(self.Output(ReadString(name), Value{value}));
           })
      .def("build",
           [](Editor& self) { return GraphHandle(Unwrap(self.Build())); });
}

nb::list CallGraph(Editor& self, const GraphHandle& graph,
                   const nb::list& inputs) {
  nb::list outputs;
  for (const Value output : Unwrap(self.Call(graph.api, ReadValues(inputs)))) {
    outputs.append(static_cast<uint64_t>(output));
  }
  return outputs;
}

void DefineNodeEdits(nb::class_<Editor>& editor) {
  editor
      .def("replace_node",
           [](Editor& self, const NodeView& node, uint64_t heir) {
             Unwrap(self.Replace(node, Value{heir}));
           })
      .def("remove", [](Editor& self,
                        const NodeView& node) { Unwrap(self.Remove(node)); })
      .def("set_operand",
           [](Editor& self, const NodeView& node, nb::handle index,
              uint64_t value) {
             Unwrap(self.SetOperand(node, ReadIndex(index), Value{value}));
           })
      .def("set_attribute",
           [](Editor& self, const NodeView& node, nb::handle name,
              nb::handle value) {
             Unwrap(self.SetAttribute(
                 node, {ReadString(name), ReadAttribute(value)}));
           })
      .def("remove_attribute",
           [](Editor& self, const NodeView& node, nb::handle name) {
             Unwrap(self.RemoveAttribute(node, ReadString(name)));
           })
      .def("rename_node",
           [](Editor& self, const NodeView& node, nb::handle name) {
             Unwrap(self.Rename(node, ReadString(name)));
           });
}

void DefineValueEdits(nb::class_<Editor>& editor) {
  editor.def("call", CallGraph)
      .def("replace",
           [](Editor& self, uint64_t old, uint64_t heir) {
             Unwrap(self.Replace(Value{old}, Value{heir}));
           })
      .def("set_data",
           [](Editor& self, uint64_t value, nb::handle array) {
             Unwrap(self.SetData(Value{value}, ReadTensor(array)));
           })
      .def("rename_value",
           [](Editor& self, uint64_t value, nb::handle name) {
             Unwrap(self.Rename(Value{value}, ReadString(name)));
           })
      .def("info", [](Editor& self, uint64_t value) {
        return ToPython(Unwrap(self.View(Value{value})));
      });
}

void DefineGraphEdits(nb::class_<Editor>& editor) {
  editor
      .def("remove_input",
           [](Editor& self, nb::handle name) {
             Unwrap(self.RemoveInput(ReadString(name)));
           })
      .def("remove_output",
           [](Editor& self, nb::handle name) {
             Unwrap(self.RemoveOutput(ReadString(name)));
           })
      .def("set_metadata",
           [](Editor& self, nb::handle key, nb::handle value) {
             Unwrap(self.SetMetadata(ReadString(key), ReadString(value)));
           })
      .def("remove_metadata", [](Editor& self, nb::handle key) {
        Unwrap(self.RemoveMetadata(ReadString(key)));
      });
}

}  // namespace

void DefineEditor(nb::module_& module) {
  nb::class_<Editor> editor(module, "Editor");
  editor.def(nb::init<>());
  editor.def("__init__", [](Editor* self, const GraphHandle& graph) {
    new (self) Editor(graph.api);
  });
  DefineAdditions(editor);
  DefineNodeEdits(editor);
  DefineValueEdits(editor);
  DefineGraphEdits(editor);
}

}  // namespace ge::python
