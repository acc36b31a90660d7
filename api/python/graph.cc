#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "api/core/graphs.h"
#include "api/cpp/views.h"
#include "api/python/attributes.h"
#include "api/python/border.h"
#include "api/python/infos.h"
#include "api/python/options.h"
#include "api/python/views.h"
#include "ir/text.h"

namespace ge::python {
namespace {

NameMap ReadNameMap(const nb::dict& pairs) {
  NameMap map;
  for (const auto [key, value] : pairs)
    map[ReadString(key)] = ReadString(value);
  return map;
}

GraphHandle LoadFile(const nb::bytes& path, bool mmap) {
  const std::string name = ReadPath(path);
  return GraphHandle(
      CallWithoutGil([&] { return Graph::Load(name, {.mmap = mmap}); }));
}

GraphHandle LoadBytes(const nb::bytes& content) {
  const std::string_view bytes(content.c_str(), content.size());
  return GraphHandle(CallWithoutGil(
      [&] { return Graph::LoadFromMemory(bytes.data(), bytes.size()); }));
}

void Save(const GraphHandle& self, const nb::bytes& path, bool side_weights,
          bool types) {
  const std::string name = ReadPath(path);
  CallWithoutGil([&] { return self.api.Save(name, {side_weights, types}); });
}

void SaveCompiled(const GraphHandle& self, const nb::bytes& path,
                  const nb::dict& keywords) {
  const std::string name = ReadPath(path);
  const engine::CompileOptions options = ReadCompileOptions(keywords);
  Unwrap(WithoutGil(
      [&] { return api::SaveCompiled(*self.graph, options, name); }));
}

GraphHandle Optimize(const GraphHandle& self, nb::handle passes) {
  const std::vector<std::string> names = ReadStrings(passes);
  return GraphHandle(CallWithoutGil([&] { return self.api.Optimize(names); }));
}

GraphHandle Extract(const GraphHandle& self, nb::handle inputs,
                    nb::handle outputs) {
  const std::vector<std::string> starts = ReadStrings(inputs);
  const std::vector<std::string> ends = ReadStrings(outputs);
  return GraphHandle(
      CallWithoutGil([&] { return self.api.Extract(starts, ends); }));
}

GraphHandle Rename(const GraphHandle& self, const nb::dict& names) {
  const NameMap map = ReadNameMap(names);
  return GraphHandle(CallWithoutGil([&] { return self.api.Rename(map); }));
}

GraphHandle WithShapes(const GraphHandle& self, const nb::dict& shapes) {
  std::map<std::string, std::vector<Dimension>> named;
  for (const auto [name, shape] : shapes)
    named[ReadString(name)] = ReadShape(shape);
  return GraphHandle(
      CallWithoutGil([&] { return self.api.WithShapes(named); }));
}

GraphHandle Join(const GraphHandle& self, const GraphHandle& next,
                 const nb::dict& links) {
  const NameMap map = ReadNameMap(links);
  return GraphHandle(
      CallWithoutGil([&] { return self.api.Join(next.api, map); }));
}

nb::str ToDot(const GraphHandle& self, nb::handle around, nb::handle nodes,
              bool shape_arithmetic) {
  const DrawOptions options = {ReadString(around), ReadInteger(nodes),
                               shape_arithmetic};
  return ToPython(CallWithoutGil([&] { return self.api.ToDot(options); }));
}

nb::str Text(const GraphHandle& self) {
  return ToPython(ir::PrintText(*self.graph, {.elide_weights = true}));
}

// These two do without a view of the whole graph.
nb::list Inputs(const GraphHandle& self) {
  std::vector<ValueView> views;
  for (const ir::Input& input : self.graph->inputs()) {
    views.push_back(
        ViewAccess::Of(GraphAccess::IndexOf(self.api), input.value));
  }
  return ToPython(views);
}

nb::list Outputs(const GraphHandle& self) {
  std::vector<ValueView> views;
  for (const ir::Output& output : self.graph->outputs()) {
    views.push_back(ViewAccess::Of(GraphAccess::IndexOf(self.api), output));
  }
  return ToPython(views);
}

}  // namespace

void DefineGraph(nb::module_& module) {
  nb::class_<GraphHandle>(module, "Graph")
      .def("inputs", Inputs)
      .def("outputs", Outputs)
      .def("view",
           [](const GraphHandle& self) { return Unwrap(self.api.View()); })
      .def("unsupported",
           [](const GraphHandle& self) {
             return ToPython(self.api.unsupported());
           })
      .def("metadata",
           [](const GraphHandle& self) {
             return ToPython(self.graph->metadata);
           })
      .def("declarations",
           [](const GraphHandle& self) {
             return DeclarationsToPython(*self.graph);
           })
      .def("text", Text)
      .def("save", Save)
      .def("save_compiled", SaveCompiled)
      .def("optimize", Optimize)
      .def("extract", Extract)
      .def("rename", Rename)
      .def("with_shapes", WithShapes)
      .def("join", Join)
      .def("to_dot", ToDot);
  module.def("load_file", LoadFile);
  module.def("load_bytes", LoadBytes);
}

}  // namespace ge::python
