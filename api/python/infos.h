#ifndef GEARSHIFT_API_PYTHON_INFOS_H_
#define GEARSHIFT_API_PYTHON_INFOS_H_

#include <string>
#include <vector>

#include "api/python/border.h"
#include "gearshift/gearshift.h"

// Lists of the classes in gearshift/_info.py.
namespace ge::python {

nb::object InfoClass(const char* name);

// `make` is the class ValueInfo.
nb::object ToPython(const ValueInfo& value, nb::handle make);
nb::list ToPython(const std::vector<ValueInfo>& values);
nb::list ToPython(const std::vector<UnsupportedOp>& ops);
nb::list ToPython(const std::vector<NodePlacement>& nodes);
nb::list ToPython(const std::vector<std::string>& texts);
nb::dict ToPython(const Metadata& metadata);

// None unless `graph` has declarations.
nb::object DeclarationsToPython(const ir::Graph& graph);

}  // namespace ge::python

#endif  // GEARSHIFT_API_PYTHON_INFOS_H_
