// Plug-ins, passes that are written in Python, and what is known of ops.
#include <array>
#include <memory>
#include <string>
#include <utility>

#include "api/python/attributes.h"
#include "api/python/border.h"
#include "api/python/infos.h"
#include "api/python/views.h"
#include "gearshift/extension.h"
#include "graph/format_names.h"

namespace ge::python {
namespace {

// Calls `function(editor, values)`, which gives a handle, from any thread.
class PythonReplacer {
 public:
  explicit PythonReplacer(nb::object function)
      : function_(function.release().ptr(), [](PyObject* held) {
          const nb::gil_scoped_acquire gil;
          Py_DECREF(held);
        }) {}

  Result<Value> operator()(Editor& editor, const ext::Match& match) const {
    const PyGILState_STATE state = ParkAtExit(PyGILState_Ensure);
    const absl::StatusOr<Value> result =
        api::Guarded([&] { return Call(editor, match); });
    PyGILState_Release(state);
    return api::ToPublic(result);
  }

 private:
  absl::StatusOr<Value> Call(Editor& editor, const ext::Match& match) const {
    if (PyErr_Occurred() != nullptr) return absl::CancelledError("interrupted");
    // Python may keep the editor, so it gets one of its own for the call.
    const nb::object lent = nb::cast(std::move(editor));
    try {
      nb::dict values;
      for (const auto& [name, value] : match)
        values[ToPython(name)] = ToPython(value);
      const nb::object result = CallPython(function_.get(), lent, values);
      editor = std::move(nb::cast<Editor&>(lent));
      return Value{nb::cast<uint64_t>(result)};
    } catch (nb::python_error& error) {
      if (error.matches(PyExc_Exception)) return InvalidArgument(error.what());
      error.restore();
      return absl::CancelledError("interrupted");
    }
  }

  std::shared_ptr<PyObject> function_;
};

void RegisterPass(nb::handle name, nb::handle pattern, nb::object replacement,
                  nb::handle after) {
  ext::Pass pass = {.name = ReadString(name),
                    .pattern = ReadString(pattern),
                    .after = ReadString(after)};
  if (nb::isinstance<nb::str>(replacement)) {
    pass.replacement = ReadString(replacement);
  } else {
    pass.replace = PythonReplacer(std::move(replacement));
  }
  Unwrap(ext::RegisterPass(std::move(pass)));
}

nb::object Schema(nb::handle name) {
  constexpr std::array kKinds = {"int",    "float",   "string", "ints",
                                 "floats", "strings", "graph",  "tensor"};
  const OpSchema op = Unwrap(GetOpSchema(ReadString(name)));
  const nb::module_ classes = nb::module_::import_("gearshift._schema");
  nb::list operands;
  for (const OperandSchema& x : op.operands) {
    operands.append(classes.attr("OperandSchema")(
        ToPython(x.name), x.is_optional, x.is_variadic));
  }
  nb::list attributes;
  for (const auto& [key, kind, fallback, meaning, choices] : op.attributes) {
    attributes.append(classes.attr("AttributeSchema")(
        ToPython(key), kKinds[static_cast<size_t>(kind)],
        fallback ? AttributeToPython(*fallback) : nb::none(), ToPython(meaning),
        ToPython(choices)));
  }
  nb::list kernels;
  for (const auto& [kernel, target, precision, layout] : op.kernels) {
    kernels.append(classes.attr("KernelInfo")(
        ToPython(kernel), ToPython(target),
        precision == DT_UNDEFINED ? nb::none()
                                  : nb::object(ToPython(ToString(precision))),
        layout == FORMAT_ALL ? nb::none()
                             : nb::object(ToPython(ToString(layout)))));
  }
  return classes.attr("OpSchema")(ToPython(op.name), ToPython(op.meaning),
                                  operands, attributes, kernels);
}

}  // namespace

void DefineExtensions(nb::module_& module) {
  module.def("load_plugin", [](const nb::bytes& path) {
    const std::string name = ReadPath(path);
    CallWithoutGil([&] { return LoadPlugin(name); });
  });
  module.def("register_pass", RegisterPass);
  module.def("op_schema", Schema);
  module.def("list_ops", [] { return ToPython(Unwrap(ListOps())); });
  module.def("list_passes", [] { return ToPython(Unwrap(ListPasses())); });
}

}  // namespace ge::python
