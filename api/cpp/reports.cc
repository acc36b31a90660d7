// What a Graph reports about its compilation.
#include "api/core/reports.h"

#include <map>
#include <string>
#include <vector>

#include "adapters/tensor/tensor_adapter.h"
#include "api/core/graph_formats.h"
#include "api/cpp/border.h"

namespace ge {
namespace {

absl::StatusOr<ir::Data> InGraphOrder(const ir::Graph& graph,
                                      const NamedTensors& named) {
  const std::vector<api::InputFormat> formats = api::FindInputFormats(graph);
  ir::Data inputs(graph.inputs().size());
  for (const auto& [name, tensor] : named) {
    GE_ASSIGN_OR_RETURN(const size_t index, api::FindInput(graph, name));
    GE_RETURN_IF_ERROR(api::SetInput(graph, name,
                                     TensorAdapter::AsGeTensor(tensor), inputs,
                                     formats[index]));
  }
  return inputs;
}

}  // namespace

Result<std::string> Graph::Explain(const NamedTensors& inputs,
                                   const CompileOptions& options) const {
  return api::AtBorder([&]() -> absl::StatusOr<std::string> {
    GE_ASSIGN_OR_RETURN(const ir::Data data,
                        InGraphOrder(*impl_->graph, inputs));
    return api::ExplainAsJson(*impl_->graph, Impl::ToEngine(options), data);
  });
}

Result<std::string> Graph::Verify(const NamedTensors& inputs,
                                  const CompileOptions& options,
                                  double tolerance) const {
  return api::AtBorder([&]() -> absl::StatusOr<std::string> {
    GE_ASSIGN_OR_RETURN(const ir::Data data,
                        InGraphOrder(*impl_->graph, inputs));
    return api::VerifyAsJson(*impl_->graph, Impl::ToEngine(options), data,
                             tolerance);
  });
}

Result<std::string> Graph::Profile(const NamedTensors& inputs,
                                   const CompileOptions& options,
                                   int64_t runs) const {
  return api::AtBorder([&]() -> absl::StatusOr<std::string> {
    GE_ASSIGN_OR_RETURN(const ir::Data data,
                        InGraphOrder(*impl_->graph, inputs));
    return api::ProfileAsJson(*impl_->graph, Impl::ToEngine(options), data,
                              runs);
  });
}

Result<std::string> Graph::Shard(
    const std::string& parallel, int64_t ranks, int64_t rank,
    const std::map<std::string, Shape>& shapes) const {
  return api::AtBorder([&] {
    api::InputShapes dims;
    for (const auto& [name, shape] : shapes) dims[name] = shape.dims();
    return api::ShardAsJson(*impl_->graph, parallel, ranks, rank, dims);
  });
}

}  // namespace ge
