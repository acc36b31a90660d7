#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "adapters/model_file.h"
#include "api/core/describe.h"
#include "api/core/graphs.h"
#include "api/cpp/border.h"
#include "gearshift/gearshift.h"

namespace ge {

using api::AtBorder;

Graph Graph::Impl::Wrap(ir::Graph source) {
  const auto graph = std::make_shared<const ir::Graph>(std::move(source));
  return Graph(std::make_shared<const Impl>(
      Impl{graph, api::DescribeInputs(*graph), api::DescribeOutputs(*graph),
           api::DescribeUnsupported(*graph)}));
}

Result<Graph> Graph::Load(const std::string& path, const LoadOptions& options) {
  return AtBorder([&]() -> absl::StatusOr<Graph> {
    GE_ASSIGN_OR_RETURN(ir::Graph graph,
                        LoadModel(path, {.mmap = options.mmap}));
    return Impl::Wrap(std::move(graph));
  });
}

Result<Graph> Graph::LoadFromMemory(const void* data, size_t size) {
  return AtBorder([&]() -> absl::StatusOr<Graph> {
    if (data == nullptr && size > 0) {
      return InvalidArgument("expected ", size, " bytes, got a null pointer");
    }
    GE_ASSIGN_OR_RETURN(
        ir::Graph graph,
        LoadModelFromMemory({static_cast<const char*>(data), size}));
    return Impl::Wrap(std::move(graph));
  });
}

const std::vector<ValueInfo>& Graph::inputs() const { return impl_->inputs; }

const std::vector<ValueInfo>& Graph::outputs() const { return impl_->outputs; }

const Metadata& Graph::metadata() const { return impl_->graph->metadata; }

const std::vector<UnsupportedOp>& Graph::unsupported() const {
  return impl_->unsupported;
}

Result<std::vector<NodeInfo>> Graph::ListNodes() const {
  return AtBorder([&]() -> absl::StatusOr<std::vector<NodeInfo>> {
    return api::DescribeNodes(*impl_->graph);
  });
}

Status Graph::Save(const std::string& path) const {
  return AtBorder([&] { return api::Save(*impl_->graph, path); });
}

Result<Graph> Graph::Optimize(const std::vector<std::string>& passes) const {
  return AtBorder([&]() -> absl::StatusOr<Graph> {
    GE_ASSIGN_OR_RETURN(ir::Graph graph,
                        api::ApplyPasses(*impl_->graph, passes));
    return Impl::Wrap(std::move(graph));
  });
}

}  // namespace ge
