#ifndef GEARSHIFT_API_PYTHON_ATTRIBUTES_H_
#define GEARSHIFT_API_PYTHON_ATTRIBUTES_H_

#include <cstddef>
#include <vector>

#include "api/python/border.h"

// The arguments that builders and editors share.
namespace ge::python {

// gearshift.Builder has given each value one of the types that an attribute can
// have, and made lists uniform.
Attribute::Content ReadAttribute(nb::handle value);
std::vector<Attribute> ReadAttributes(const nb::dict& attributes);
// A tensor becomes an array that cannot be written to.
nb::object AttributeToPython(const Attribute::Content& content);
nb::object ToReadOnlyArray(const Tensor& tensor);

// A str is symbolic, and None is unknown.
std::vector<Dimension> ReadShape(nb::handle shape);
std::vector<Value> ReadValues(const nb::list& handles);
size_t ReadIndex(nb::handle index);

}  // namespace ge::python

#endif  // GEARSHIFT_API_PYTHON_ATTRIBUTES_H_
