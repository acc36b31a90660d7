#include "api/python/views.h"

#include <optional>
#include <unordered_map>
#include <vector>

#include "api/python/attributes.h"
#include "api/python/infos.h"

namespace ge::python {
namespace {

// Makes one ValueInfo for each value of a graph, however often it is read.
class InfoMaker {
 public:
  nb::object Of(const ValueView& value) const {
    return Attach(ToPython(value.info(), value_class_), value);
  }

  nb::object Of(const NodeView& node) {
    return Attach(
        CallPython(node_class_, ToPython(node.name()), ToPython(node.op()),
                   Of(node.operands()), Of(node.results())),
        node);
  }

  nb::list Of(const std::vector<NodeView>& nodes) {
    nb::list list;
    for (const NodeView& node : nodes) list.append(Of(node));
    return list;
  }

 private:
  nb::list Of(const std::vector<ValueView>& values) {
    nb::list list;
    for (const ValueView& value : values) {
      nb::object& info = made_[value];
      if (!info.is_valid()) info = Of(value);
      list.append(info);
    }
    return list;
  }

  // The classes are frozen, and the view is none of their fields.
  template <typename View>
  static nb::object Attach(nb::object info, const View& view) {
    info.attr("__dict__")["_view"] = nb::cast(view, nb::rv_policy::copy);
    return info;
  }

  nb::object value_class_ = InfoClass("ValueInfo");
  nb::object node_class_ = InfoClass("NodeInfo");
  std::unordered_map<Value, nb::object> made_;
};

nb::object Producer(const ValueView& self) {
  const std::optional<NodeView> node = self.producer();
  return node ? InfoMaker().Of(*node) : nb::none();
}

nb::dict AttributesOf(const NodeView& self) {
  nb::dict attributes;
  for (const auto& [name, value] : Unwrap(self.Attributes())) {
    attributes[ToPython(name)] = AttributeToPython(value);
  }
  return attributes;
}

}  // namespace

nb::object ToPython(const ValueView& value) { return InfoMaker().Of(value); }

nb::list ToPython(const std::vector<ValueView>& values) {
  const InfoMaker maker;
  nb::list list;
  for (const ValueView& value : values) list.append(maker.Of(value));
  return list;
}

void DefineViews(nb::module_& module) {
  nb::class_<ValueView>(module, "ValueView")
      .def_prop_ro("id", &ValueView::id)
      .def_prop_ro("handle",
                   [](const ValueView& self) {
                     return static_cast<uint64_t>(static_cast<Value>(self));
                   })
      .def_prop_ro("is_constant", &ValueView::is_constant)
      .def(
          "data",
          [](const ValueView& self) {
            return ToReadOnlyArray(CallWithoutGil([&] { return self.Data(); }));
          })
      .def("producer", Producer)
      .def("users",
           [](const ValueView& self) { return InfoMaker().Of(self.users()); });
  nb::class_<NodeView>(module, "NodeView")
      .def_prop_ro("id", &NodeView::id)
      .def("attributes", AttributesOf);
  nb::class_<GraphView>(module, "GraphView")
      .def("nodes",
           [](const GraphView& self) { return InfoMaker().Of(self.nodes()); })
      .def("find_value",
           [](const GraphView& self, nb::handle name) {
             return ToPython(Unwrap(self.FindValue(ReadString(name))));
           })
      .def("find_node", [](const GraphView& self, nb::handle name) {
        return InfoMaker().Of(Unwrap(self.FindNode(ReadString(name))));
      });
}

}  // namespace ge::python
