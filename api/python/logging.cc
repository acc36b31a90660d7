#include "base/logging.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "api/python/border.h"

namespace ge::python {
namespace {

constexpr std::array<std::string_view, 5> kLevels = {"debug", "info", "warning",
                                                     "error", "off"};

// The GIL guards it, so that the sink holds no Python object.
PyObject* log_callback = nullptr;

void SetLevel(nb::handle level) {
  const std::string name = ReadString(level);
  const auto* found = std::ranges::find(kLevels, name);
  if (found == kLevels.end()) {
    Raise(InvalidArgument("expected one of the log levels ",
                          StrJoin(kLevels, ", "), ", got ", Quoted(name)));
  }
  SetLogLevel(static_cast<Severity>(found - kLevels.begin()));
}

// On any thread, with or without the GIL.
void Forward(Severity level, std::string_view message) {
  ParkAtExit([&] {
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject* const callback = Py_NewRef(log_callback);
    PyObject* const result = PyObject_CallFunction(
        callback, "sN", kLevels[static_cast<size_t>(level)].data(),
        PyUnicode_DecodeUTF8(message.data(), std::ssize(message),
                             "backslashreplace"));
    if (result == nullptr) PyErr_WriteUnraisable(callback);
    Py_XDECREF(result);
    Py_DECREF(callback);
    PyGILState_Release(gil);
  });
}

void SetCallback(nb::handle callback) {
  const bool given = !callback.is_none();
  if (given && PyCallable_Check(callback.ptr()) == 0) {
    Raise(InvalidArgument("expected a function or None, got ",
                          nb::inst_name(callback).c_str()));
  }
  if (given) Py_XDECREF(std::exchange(log_callback, Py_NewRef(callback.ptr())));
  // A thread that is logging may be waiting for the GIL.
  Unwrap(WithoutGil([&] {
    SetLogSink(given ? LogSink(Forward) : nullptr);
    return absl::OkStatus();
  }));
}

}  // namespace

void DefineLogging(nb::module_& module) {
  module.def("set_log_level", SetLevel);
  module.def("set_log_callback", SetCallback, nb::arg().none());
}

}  // namespace ge::python
