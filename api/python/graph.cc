#include <string>
#include <string_view>
#include <vector>

#include "adapters/model_file.h"
#include "api/core/describe.h"
#include "api/core/graphs.h"
#include "api/python/border.h"
#include "api/python/infos.h"
#include "api/python/options.h"
#include "ir/text.h"

namespace ge::python {
namespace {

std::string ReadPath(const nb::bytes& bytes) {
  std::string path(bytes.c_str(), bytes.size());
  if (path.find('\0') != std::string::npos) {
    Raise(InvalidArgument("a path cannot hold a null character"));
  }
  return path;
}

GraphHandle LoadFile(const nb::bytes& path, bool mmap) {
  const std::string name = ReadPath(path);
  return MakeHandle(
      Unwrap(WithoutGil([&] { return LoadModel(name, {.mmap = mmap}); })));
}

GraphHandle LoadBytes(const nb::bytes& content) {
  const std::string_view bytes(content.c_str(), content.size());
  return MakeHandle(
      Unwrap(WithoutGil([&] { return LoadModelFromMemory(bytes); })));
}

void Save(const GraphHandle& self, const nb::bytes& path) {
  const std::string name = ReadPath(path);
  Unwrap(WithoutGil([&] { return api::Save(*self.graph, name); }));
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
  return MakeHandle(
      Unwrap(WithoutGil([&] { return api::ApplyPasses(*self.graph, names); })));
}

nb::str Text(const GraphHandle& self) {
  return ToPython(ir::PrintText(*self.graph, {.elide_weights = true}));
}

template <auto kDescribe>
nb::list Describe(const GraphHandle& self) {
  return ToPython(kDescribe(*self.graph));
}

}  // namespace

void DefineGraph(nb::module_& module) {
  nb::class_<GraphHandle>(module, "Graph")
      .def("inputs", Describe<api::DescribeInputs>)
      .def("outputs", Describe<api::DescribeOutputs>)
      .def("nodes", Describe<api::DescribeNodes>)
      .def("unsupported", Describe<api::DescribeUnsupported>)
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
      .def("optimize", Optimize);
  module.def("load_file", LoadFile);
  module.def("load_bytes", LoadBytes);
}

}  // namespace ge::python
