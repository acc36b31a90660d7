#include "api/python/infos.h"

#include <string>
#include <vector>

#include "graph/data_type.h"
#include "graph/declarations.h"
#include "graph/format_names.h"

namespace ge::python {
namespace {

nb::object ShapeToPython(const std::vector<int64_t>& dims,
                         const std::vector<std::string>& names) {
  if (dims == std::vector{UNKNOWN_DIM_NUM}) return nb::none();
  nb::list shape;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] >= 0) {
      shape.append(dims[i]);
    } else if (i < names.size() && !names[i].empty()) {
      shape.append(ToPython(names[i]));
    } else {
      shape.append(nb::none());
    }
  }
  return nb::tuple(shape);
}

nb::object ExtentToPython(const ir::Declarations::Extent& extent) {
  if (const auto* name = std::get_if<std::string>(&extent))
    return ToPython(*name);
  const auto* size = std::get_if<int64_t>(&extent);
  return size != nullptr ? nb::object(nb::int_(*size)) : nb::none();
}

nb::list ValuesToPython(const std::vector<ir::Declarations::Value>& values) {
  const nb::object make = InfoClass("DeclaredValue");
  nb::list list;
  for (const auto& [name, type, extents] : values) {
    nb::object shape = nb::none();
    if (extents) {
      nb::list known;
      for (const auto& extent : *extents) known.append(ExtentToPython(extent));
      shape = known;
    }
    list.append(make(ToPython(name), ToPython(type), shape));
  }
  return list;
}

}  // namespace

nb::object InfoClass(const char* name) {
  return nb::module_::import_("gearshift._info").attr(name);
}

nb::object DeclarationsToPython(const ir::Graph& graph) {
  if (!graph.declarations) return nb::none();
  const ir::Declarations& all = *graph.declarations;
  return InfoClass("Declarations")(
      ValuesToPython(all.inputs), ValuesToPython(all.outputs),
      ToPython(all.producer), ToPython(graph.name), ToPython(all.domain),
      all.version, ToPython(all.description), ToPython(all.graph_description),
      ToPython(all.properties));
}

nb::object ToPython(const ValueInfo& value, nb::handle make) {
  const TensorDesc& desc = value.desc;
  const bool packed = desc.IsOriginShapeInitialized();
  return CallPython(
      make, ToPython(value.name), ToPython(ToString(desc.GetDataType())),
      ShapeToPython(packed ? desc.GetOriginShape().dims() : desc.dims(),
                    value.dim_names),
      ToPython(ToString(packed ? desc.GetOriginFormat() : desc.GetFormat())),
      ToPython(ToString(desc.GetFormat())), value.is_sequence,
      value.is_optional, value.has_default);
}

nb::list ToPython(const std::vector<ValueInfo>& values) {
  const nb::object make = InfoClass("ValueInfo");
  nb::list list;
  for (const ValueInfo& value : values) list.append(ToPython(value, make));
  return list;
}

nb::list ToPython(const std::vector<UnsupportedOp>& ops) {
  const nb::object make = InfoClass("UnsupportedOp");
  nb::list list;
  for (const UnsupportedOp& op : ops) {
    list.append(make(ToPython(op.op), ToPython(op.reason), op.count));
  }
  return list;
}

nb::list ToPython(const std::vector<NodePlacement>& nodes) {
  const nb::object make = InfoClass("NodePlacement");
  nb::list list;
  for (const NodePlacement& node : nodes) {
    list.append(make(ToPython(node.node), ToPython(node.op),
                     ToPython(node.device), ToPython(node.reason),
                     ToPython(node.sources)));
  }
  return list;
}

nb::list ToPython(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(ToPython(text));
  return list;
}

nb::dict ToPython(const Metadata& metadata) {
  nb::dict entries;
  for (const auto& [key, value] : metadata) {
    entries[ToPython(key)] = ToPython(value);
  }
  return entries;
}

}  // namespace ge::python
