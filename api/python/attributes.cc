#include "api/python/attributes.h"

#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "adapters/tensor/tensor_adapter.h"
#include "api/python/arrays.h"
#include "api/python/infos.h"

namespace ge::python {
namespace {

template <typename T>
bool AllAre(nb::handle items) {
  for (const nb::handle item : items) {
    if (!nb::isinstance<T>(item)) return false;
  }
  return true;
}

}  // namespace

Attribute::Content ReadAttribute(nb::handle value) {
  if (nb::isinstance<nb::int_>(value)) return ReadInteger(value);
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (nb::isinstance<nb::str>(value)) return ReadString(value);
  if (nb::isinstance<GraphHandle>(value))
    return nb::cast<GraphHandle&>(value).api;
  if (!nb::isinstance<nb::list>(value)) {
    return TensorAdapter::AsTensor(Unwrap(ReadArray(value)));
  }
  if (AllAre<nb::int_>(value)) return ReadIntegers(value);
  if (AllAre<nb::str>(value)) return ReadStrings(value);
  std::vector<double> numbers;
  for (const nb::handle item : value) numbers.push_back(nb::cast<double>(item));
  return numbers;
}

std::vector<Attribute> ReadAttributes(const nb::dict& attributes) {
  std::vector<Attribute> read;
  for (const auto [name, value] : attributes) {
    read.emplace_back(ReadString(name), ReadAttribute(value));
  }
  return read;
}

nb::object AttributeToPython(const Attribute::Content& content) {
  const auto convert = []<typename T>(const T& value) -> nb::object {
    if constexpr (std::is_arithmetic_v<T>) {
      return nb::cast(value);
    } else if constexpr (std::is_same_v<T, Graph>) {
      return nb::module_::import_("gearshift._graph")
          .attr("Graph")(GraphHandle(value));
    } else if constexpr (std::is_same_v<T, Tensor>) {
      return ToReadOnlyArray(value);
    } else if constexpr (std::is_same_v<T, std::string> ||
                         std::is_same_v<T, std::vector<std::string>>) {
      return ToPython(value);
    } else {
      nb::list numbers;
      for (const auto number : value) numbers.append(number);
      return numbers;
    }
  };
  return std::visit(convert, content);
}

nb::object ToReadOnlyArray(const Tensor& tensor) {
  nb::object array = ToPython(ir::Datum(TensorAdapter::AsGeTensor(tensor)));
  array.attr("setflags")(nb::arg("write") = false);
  return array;
}

std::vector<Dimension> ReadShape(nb::handle shape) {
  std::vector<Dimension> dims;
  for (const nb::handle dim : shape) {
    if (nb::isinstance<nb::str>(dim)) {
      dims.emplace_back(ReadString(dim));
    } else {
      dims.emplace_back(dim.is_none() ? UNKNOWN_DIM : ReadInteger(dim));
    }
  }
  return dims;
}

std::vector<Value> ReadValues(const nb::list& handles) {
  std::vector<Value> values;
  for (const nb::handle handle : handles) {
    values.push_back(Value{nb::cast<uint64_t>(handle)});
  }
  return values;
}

size_t ReadIndex(nb::handle index) {
  const int64_t position = ReadInteger(index);
  if (position >= 0) return position;
  Raise(InvalidArgument("the index ", position, " is negative"));
}

}  // namespace ge::python
