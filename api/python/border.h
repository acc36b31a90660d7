#ifndef GEARSHIFT_API_PYTHON_BORDER_H_
#define GEARSHIFT_API_PYTHON_BORDER_H_

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/core/guard.h"
#include "api/cpp/border.h"
#include "base/status.h"
#include "graph/graph.h"

// What the files of the extension module share. Unless stated, functions here
// and there need the GIL.
namespace ge::python {

namespace nb = nanobind;

// The native half of gearshift.Graph.
struct GraphHandle {
  explicit GraphHandle(const Graph& source)
      : api(source), graph(GraphAccess::Unwrap(source)) {}

  Graph api;
  ir::GraphPtr graph;
};

void DefineError(nb::module_& module);
void DefineGraph(nb::module_& module);
void DefineModel(nb::module_& module);
void DefineSession(nb::module_& module);
void DefineGenerator(nb::module_& module);
void DefineBuilder(nb::module_& module);
void DefineEditor(nb::module_& module);
void DefineViews(nb::module_& module);
void DefineReports(nb::module_& module);
void DefineExtensions(nb::module_& module);
void DefineLayouts(nb::module_& module);
void DefineLogging(nb::module_& module);

// Raises gearshift.Error.
[[noreturn]] void Raise(const absl::Status& error);

inline void Unwrap(const absl::Status& status) {
  if (!status.ok()) Raise(status);
}
template <typename T>
T Unwrap(absl::StatusOr<T> result) {
  Unwrap(result.status());
  return *std::move(result);
}

inline void Unwrap(const Status& status) { Unwrap(api::FromPublic(status)); }
template <typename T>
T Unwrap(Result<T> result) {
  return Unwrap(api::FromPublic(std::move(result)));
}

// Makes `call`, which may wait for the GIL and throws nothing of its own, safe
// in a daemon thread that outlives Python.
template <typename Call>
auto ParkAtExit(const Call& call) {
  try {
    return call();
  } catch (...) {
    // Before 3.14, a Python that is exiting ends the thread by unwinding it,
    // which would run our destructors without the GIL. Later ones do this.
    while (true) pause();
  }
}

// `function(arguments...)`, which is safe in such a thread too.
template <typename... Arguments>
nb::object CallPython(nb::handle function, const Arguments&... arguments) {
  const nb::tuple packed = nb::make_tuple(arguments...);
  PyObject* result = ParkAtExit(
      [&] { return PyObject_CallObject(function.ptr(), packed.ptr()); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

inline void RetakeGil(PyThreadState* state) {
  ParkAtExit([state] { PyEval_RestoreThread(state); });
}

// Runs `work`, which returns a Status or StatusOr, while other threads may run
// Python.
template <typename Work>
auto WithoutGil(const Work& work) {
  PyThreadState* state = PyEval_SaveThread();
  auto result = api::Guarded(work);
  RetakeGil(state);
  return result;
}

// The same for a call of the C++ API, whose failure it raises.
template <typename Work>
auto CallWithoutGil(const Work& work) {
  return Unwrap(WithoutGil([&] { return api::FromPublic(work()); }));
}

// Turns the pending Python exception into a status. One that is not an error,
// such as KeyboardInterrupt, is thrown on.
absl::Status TakePythonError();

// Names may hold any bytes. Those that are not UTF-8 make the round trip as
// they do in file names.
nb::str ToPython(std::string_view text);
std::string ReadString(nb::handle text);
std::vector<std::string> ReadStrings(nb::handle texts);

std::string ReadPath(const nb::bytes& bytes);
double ReadNumber(nb::handle number);
int64_t ReadInteger(nb::handle number);
std::vector<int64_t> ReadIntegers(nb::handle numbers);

}  // namespace ge::python

#endif  // GEARSHIFT_API_PYTHON_BORDER_H_
