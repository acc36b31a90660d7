#ifndef GEARSHIFT_API_PYTHON_VIEWS_H_
#define GEARSHIFT_API_PYTHON_VIEWS_H_

#include <vector>

#include "api/python/border.h"

namespace ge::python {

// ValueInfos that hold their views, and so lead to their data and neighbours.
nb::object ToPython(const ValueView& value);
nb::list ToPython(const std::vector<ValueView>& values);

}  // namespace ge::python

#endif  // GEARSHIFT_API_PYTHON_VIEWS_H_
