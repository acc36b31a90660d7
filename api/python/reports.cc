#include "api/core/reports.h"

#include <string>

#include "api/python/arrays.h"
#include "api/python/border.h"
#include "api/python/options.h"

namespace ge::python {
namespace {

ir::Data ReadFeeds(const ir::Graph& graph, const nb::dict& feeds) {
  ir::Data inputs(graph.inputs().size());
  for (const auto [key, object] : feeds) {
    const std::string name = ReadString(key);
    const size_t index = Unwrap(api::FindInput(graph, name));
    const absl::StatusOr<ir::Datum> datum =
        ReadDatum(object, graph.inputs()[index].value->type, /*stream=*/0);
    Unwrap(WithContext(datum.status(), "input " + Quoted(name)));
    inputs[index] = *datum;
  }
  return inputs;
}

template <auto kReport, typename... More>
nb::str Report(const GraphHandle& self, const nb::dict& feeds,
               const nb::dict& keywords, More... more) {
  const engine::CompileOptions options = ReadCompileOptions(keywords);
  const ir::Data inputs = ReadFeeds(*self.graph, feeds);
  return ToPython(Unwrap(WithoutGil(
      [&] { return kReport(*self.graph, options, inputs, more...); })));
}

nb::str Shard(const GraphHandle& self, nb::handle parallel, int64_t ranks,
              int64_t rank, const nb::dict& shapes) {
  const std::string policy = ReadString(parallel);
  api::InputShapes dims;
  for (const auto [name, shape] : shapes)
    dims[ReadString(name)] = ReadIntegers(shape);
  return ToPython(Unwrap(WithoutGil([&] {
    return api::ShardAsJson(*self.graph, policy, ranks, rank, dims);
  })));
}

}  // namespace

void DefineReports(nb::module_& module) {
  module.def("explain", Report<api::ExplainAsJson>);
  module.def("verify", Report<api::VerifyAsJson, double>);
  module.def("profile", Report<api::ProfileAsJson, int64_t>);
  module.def("shard", Shard);
}

}  // namespace ge::python
