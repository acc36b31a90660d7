#include "api/python/border.h"

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"

namespace ge::python {
namespace {

// Lives as long as the process.
PyObject* error_type = nullptr;

nb::str Decode(std::string_view text, const char* errors) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), errors);
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

}  // namespace

void DefineError(nb::module_& module) {
  error_type = PyErr_NewExceptionWithDoc(
      "gearshift.Error",
      "A failure. `code` names its kind, such as 'invalid_argument'.",
      PyExc_RuntimeError, nullptr);
  if (error_type == nullptr) throw nb::python_error();
  nb::handle(error_type).attr("code") = "invalid_argument";
  module.attr("Error") = nb::handle(error_type);
}

void Raise(const absl::Status& error) {
  // A callback was interrupted, which is what the caller should hear of.
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  const nb::object exception = nb::handle(error_type)(
      Decode(StrCat(error.message()), "backslashreplace"));
  exception.attr("code") =
      ToPython(absl::AsciiStrToLower(absl::StatusCodeToString(error.code())));
  PyErr_SetObject(error_type, exception.ptr());
  throw nb::python_error();
}

absl::Status TakePythonError() {
  if (!PyErr_ExceptionMatches(PyExc_Exception)) throw nb::python_error();
  const nb::python_error error;
  const std::string message = ReadString(nb::str(error.value()));
  return error.matches(PyExc_MemoryError) ? ResourceExhausted(message)
                                          : InvalidArgument(message);
}

nb::str ToPython(std::string_view text) {
  return Decode(text, "surrogateescape");
}

std::string ReadString(nb::handle text) {
  if (!PyUnicode_Check(text.ptr())) {
    Raise(InvalidArgument("expected a str, got ", nb::inst_name(text).c_str()));
  }
  const auto bytes = nb::steal<nb::bytes>(
      PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
  if (!bytes.is_valid()) Raise(TakePythonError());
  return {bytes.c_str(), bytes.size()};
}

std::vector<std::string> ReadStrings(nb::handle texts) {
  if (PyUnicode_Check(texts.ptr())) return {ReadString(texts)};
  std::vector<std::string> strings;
  for (const nb::handle text : texts) strings.push_back(ReadString(text));
  return strings;
}

std::string ReadPath(const nb::bytes& bytes) {
  std::string path(bytes.c_str(), bytes.size());
  if (path.find('\0') != std::string::npos) {
    Raise(InvalidArgument("a path cannot hold a null character"));
  }
  return path;
}

double ReadNumber(nb::handle number) {
  const double value = PyFloat_AsDouble(number.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) Raise(TakePythonError());
  return value;
}

int64_t ReadInteger(nb::handle number) {
  const int64_t value = PyLong_AsLongLong(number.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) Raise(TakePythonError());
  return value;
}

std::vector<int64_t> ReadIntegers(nb::handle numbers) {
  std::vector<int64_t> values;
  for (const nb::handle number : numbers) values.push_back(ReadInteger(number));
  return values;
}

}  // namespace ge::python
