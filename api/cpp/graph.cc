#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "adapters/model_file.h"
#include "api/core/describe.h"
#include "api/core/dimensions.h"
#include "api/core/graphs.h"
#include "api/cpp/border.h"
#include "api/cpp/views.h"
#include "gearshift/gearshift.h"
#include "ir/dot.h"
#include "ir/edit/extract.h"
#include "ir/edit/join.h"
#include "ir/edit/names.h"
#include "ir/edit/with_shapes.h"

namespace ge {

using api::AtBorder;

Graph GraphAccess::Wrap(ir::GraphPtr graph) {
  return Graph(std::make_shared<const Graph::Impl>(Graph::Impl{
      graph, api::DescribeInputs(*graph), api::DescribeOutputs(*graph),
      api::DescribeUnsupported(*graph),
      std::make_shared<const api::GraphIndex>(graph)}));
}

absl::StatusOr<Graph> GraphAccess::Wrap(absl::StatusOr<ir::Graph> graph) {
  GE_RETURN_IF_ERROR(graph.status());
  return Wrap(std::make_shared<const ir::Graph>(*std::move(graph)));
}

Result<Graph> Graph::Load(const std::string& path, const LoadOptions& options) {
  return AtBorder([&] {
    return GraphAccess::Wrap(LoadModel(path, {.mmap = options.mmap}));
  });
}

Result<Graph> Graph::LoadFromMemory(const void* data, size_t size) {
  return AtBorder([&]() -> absl::StatusOr<Graph> {
    if (data == nullptr && size > 0) {
      return InvalidArgument("expected ", size, " bytes, got a null pointer");
    }
    return GraphAccess::Wrap(
        LoadModelFromMemory({static_cast<const char*>(data), size}));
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

Result<GraphView> Graph::View() const {
  return AtBorder([&]() -> absl::StatusOr<GraphView> {
    return ViewAccess::Of(impl_->index);
  });
}

Result<std::string> Graph::ToDot(const DrawOptions& options) const {
  return AtBorder([&] {
    return ir::ToDot(*impl_->graph,
                     {.around = options.around,
                      .nodes = options.nodes,
                      .shape_arithmetic = options.shape_arithmetic});
  });
}

Result<Graph> Graph::Extract(const std::vector<std::string>& inputs,
                             const std::vector<std::string>& outputs) const {
  return AtBorder([&] {
    return GraphAccess::Wrap(ir::Extract(*impl_->graph, inputs, outputs));
  });
}

Result<Graph> Graph::Rename(const NameMap& names) const {
  return AtBorder(
      [&] { return GraphAccess::Wrap(ir::Rename(*impl_->graph, names)); });
}

Result<Graph> Graph::WithShapes(
    const std::map<std::string, std::vector<Dimension>>& shapes) const {
  return AtBorder([&]() -> absl::StatusOr<Graph> {
    ir::NamedShapes dims;
    for (const auto& [name, shape] : shapes) {
      GE_ASSIGN_OR_RETURN(dims[name], api::ToDims(shape));
    }
    return GraphAccess::Wrap(ir::WithShapes(*impl_->graph, dims));
  });
}

Result<Graph> Graph::Join(const Graph& next, const NameMap& links) const {
  return AtBorder([&] {
    return GraphAccess::Wrap(
        ir::Join(*impl_->graph, *next.impl_->graph, links));
  });
}

Status Graph::Save(const std::string& path, const SaveOptions& options) const {
  return AtBorder([&] { return api::Save(*impl_->graph, path, options); });
}

Result<Graph> Graph::Optimize(const std::vector<std::string>& passes) const {
  return AtBorder([&] {
    return GraphAccess::Wrap(api::ApplyPasses(*impl_->graph, passes));
  });
}

}  // namespace ge
