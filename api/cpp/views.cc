#include "api/cpp/views.h"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "adapters/tensor/tensor_adapter.h"
#include "api/core/describe.h"
#include "api/core/dimensions.h"
#include "api/core/snapshot.h"
#include "api/cpp/attributes.h"
#include "engine/kernel/cost.h"
#include "ir/edit/names.h"

namespace ge {

// A view is a snapshot, plus whatever its methods return by reference.
struct ValueView::Impl {
  api::ValueSnapshot value;
  Value handle = {};
  // Both are null unless the view knows its neighbours.
  ViewAccess::Index index;
  const ir::Value* source = nullptr;
  std::vector<int64_t> shape;
  TensorDesc desc;
};

struct NodeView::Impl {
  api::NodeSnapshot node;
  ViewAccess::Index index;
  const ir::Node* source = nullptr;
  std::vector<ValueView> operands;
  std::vector<ValueView> results;
  std::vector<std::string> attribute_names;
};

struct GraphView::Impl {
  std::vector<ValueView> inputs;
  std::vector<ValueView> outputs;
  std::vector<NodeView> nodes;
  size_t value_count = 0;
  ViewAccess::Index index;
  // Made by the first search.
  mutable std::mutex mutex;
  mutable std::optional<ir::ValueNames> names;
};

bool ValueView::is_present() const { return impl_->value.is_present; }
size_t ValueView::id() const { return impl_->value.id; }
const std::string& ValueView::name() const { return impl_->value.name; }
DataType ValueView::dtype() const { return impl_->value.type.dtype; }
const std::vector<int64_t>& ValueView::shape() const { return impl_->shape; }
ValueView::operator Value() const { return impl_->handle; }
ValueInfo ValueView::info() const { return api::DescribeValue(impl_->value); }
const TensorDesc& ValueView::desc() const { return impl_->desc; }
bool ValueView::is_constant() const { return impl_->value.constant != nullptr; }

Result<Tensor> ValueView::Data() const {
  return api::AtBorder([&]() -> absl::StatusOr<Tensor> {
    GE_ASSIGN_OR_RETURN(const GeTensor data, impl_->value.Data());
    return TensorAdapter::AsTensor(data);
  });
}

std::vector<Dimension> ValueView::dimensions() const {
  if (!impl_->value.type.shape) return {shape().begin(), shape().end()};
  std::vector<Dimension> dimensions;
  for (const ir::Dim& dim : *impl_->value.type.shape) {
    dimensions.push_back(api::ToDimension(dim));
  }
  return dimensions;
}

std::optional<NodeView> ValueView::producer() const {
  if (!impl_->source || !impl_->source->producer()) return std::nullopt;
  return ViewAccess::Of(impl_->index, *impl_->source->producer());
}

std::vector<NodeView> ValueView::users() const {
  if (impl_->source == nullptr) return {};
  std::map<size_t, const ir::Node*> by_position;
  for (const ir::Use& use : impl_->source->uses()) {
    by_position[impl_->index->NumberOf(*use.node)] = use.node;
  }
  std::vector<NodeView> users;
  for (const auto& [position, node] : by_position) {
    users.push_back(ViewAccess::Of(impl_->index, *node));
  }
  return users;
}

Result<std::vector<Attribute>> NodeView::Attributes() const {
  return api::AtBorder(
      [&] { return api::AllAttributes(op(), impl_->node.attributes); });
}

size_t NodeView::id() const { return impl_->node.id; }
const std::string& NodeView::name() const { return impl_->node.name; }
const std::string& NodeView::op() const { return impl_->node.op; }
const std::vector<ValueView>& NodeView::operands() const {
  return impl_->operands;
}
const std::vector<ValueView>& NodeView::results() const {
  return impl_->results;
}
const std::vector<std::string>& NodeView::attribute_names() const {
  return impl_->attribute_names;
}

int64_t NodeView::GetInt(const std::string& name, int64_t fallback) const {
  return impl_->node.Int(name).value_or(fallback);
}

double NodeView::GetFloat(const std::string& name, double fallback) const {
  return impl_->node.Float(name).value_or(fallback);
}

std::string NodeView::GetString(const std::string& name,
                                const std::string& fallback) const {
  return impl_->node.String(name).value_or(fallback);
}

std::vector<int64_t> NodeView::GetInts(
    const std::string& name, const std::vector<int64_t>& fallback) const {
  return impl_->node.Ints(name).value_or(fallback);
}

std::vector<double> NodeView::GetFloats(
    const std::string& name, const std::vector<double>& fallback) const {
  return impl_->node.Floats(name).value_or(fallback);
}

std::vector<std::string> NodeView::GetStrings(
    const std::string& name, const std::vector<std::string>& fallback) const {
  return impl_->node.Strings(name).value_or(fallback);
}

Result<Tensor> NodeView::GetTensor(const std::string& name) const {
  return api::AtBorder([&]() -> absl::StatusOr<Tensor> {
    GE_ASSIGN_OR_RETURN(const GeTensor data, impl_->node.TensorAttribute(name));
    return TensorAdapter::AsTensor(data);
  });
}

const std::vector<ValueView>& GraphView::inputs() const {
  return impl_->inputs;
}
const std::vector<ValueView>& GraphView::outputs() const {
  return impl_->outputs;
}
const std::vector<NodeView>& GraphView::nodes() const { return impl_->nodes; }
size_t GraphView::value_count() const { return impl_->value_count; }

Result<ValueView> GraphView::FindValue(const std::string& name) const {
  return api::AtBorder([&]() -> absl::StatusOr<ValueView> {
    if (!impl_->index) return Unimplemented("a partition cannot be searched");
    const std::lock_guard lock(impl_->mutex);
    if (!impl_->names) impl_->names.emplace(impl_->index->graph());
    GE_ASSIGN_OR_RETURN(const ir::Value* value, impl_->names->Find(name));
    return ViewAccess::Of(impl_->index, value);
  });
}

Result<NodeView> GraphView::FindNode(const std::string& name) const {
  return api::AtBorder([&]() -> absl::StatusOr<NodeView> {
    if (!impl_->index) return Unimplemented("a partition cannot be searched");
    const std::lock_guard lock(impl_->mutex);
    if (!impl_->names) impl_->names.emplace(impl_->index->graph());
    GE_ASSIGN_OR_RETURN(const ir::Node* node, impl_->names->FindNode(name));
    return nodes()[impl_->index->NumberOf(*node)];
  });
}

ValueView ViewAccess::Wrap(ValueView::Impl impl) {
  impl.desc = TensorDesc::From(impl.value.StoredDesc());
  if (impl.value.is_present) impl.shape = ToDesc(impl.value.PlainType()).dims();
  ValueView view;
  view.impl_ = std::make_shared<const ValueView::Impl>(std::move(impl));
  return view;
}

// No editor takes its handle, unless it is absent.
ValueView ViewAccess::Wrap(const api::ValueSnapshot& value) {
  return Of(value, Value{value.is_present ? 1U : 0U});
}

NodeView ViewAccess::Wrap(NodeView::Impl impl) {
  for (const ir::Attribute& attribute : impl.node.attributes) {
    impl.attribute_names.push_back(attribute.name);
  }
  NodeView view;
  view.impl_ = std::make_shared<const NodeView::Impl>(std::move(impl));
  return view;
}

NodeView ViewAccess::Wrap(api::NodeSnapshot node) {
  NodeView::Impl impl = {.node = std::move(node)};
  for (const api::ValueSnapshot& operand : impl.node.operands) {
    impl.operands.push_back(Wrap(operand));
  }
  for (const api::ValueSnapshot& result : impl.node.results) {
    impl.results.push_back(Wrap(result));
  }
  return Wrap(std::move(impl));
}

ValueView ViewAccess::Of(api::ValueSnapshot value, Value handle) {
  return Wrap(ValueView::Impl{.value = std::move(value), .handle = handle});
}

ValueView ViewAccess::Of(const Index& index, const ir::Value* value) {
  api::ValueSnapshot snapshot = api::ValueSnapshot::Of(value);
  if (value == nullptr) return Wrap(snapshot);
  snapshot.id = index->NumberOf(*value);
  snapshot.default_value = index->DefaultOf(*value);
  return Wrap(ValueView::Impl{std::move(snapshot), index->HandleOf(*value),
                              index, value});
}

ValueView ViewAccess::Of(const Index& index, const ir::Output& output) {
  ValueView::Impl impl = *Of(index, output.value).impl_;
  impl.value.name = output.name;  // One value can be an output under two names.
  impl.value.default_value = nullptr;
  return Wrap(std::move(impl));
}

template <typename ViewOf>
NodeView ViewAccess::InGraph(const Index& index, const ir::Node& node,
                             const ViewOf& view_of) {
  NodeView::Impl impl = {.node = {.id = index->NumberOf(node),
                                  .name = node.name,
                                  .op = std::string(node.op().name()),
                                  .attributes = node.op().attributes()},
                         .index = index,
                         .source = &node};
  for (const ir::Value* x : node.operands())
    impl.operands.push_back(view_of(x));
  for (const ir::Value* y : node.results()) impl.results.push_back(view_of(y));
  return Wrap(std::move(impl));
}

NodeView ViewAccess::Of(const Index& index, const ir::Node& node) {
  return InGraph(index, node, [&](const ir::Value* x) { return Of(index, x); });
}

GraphView ViewAccess::Of(const Index& index) {
  std::vector<std::optional<ValueView>> made(index->value_count());
  const auto view_of = [&](const ir::Value* value) {
    if (value == nullptr) return Of(index, value);
    std::optional<ValueView>& view = made[index->NumberOf(*value)];
    if (!view) view = Of(index, value);
    return *view;
  };
  const auto impl = std::make_shared<GraphView::Impl>();
  impl->index = index;
  impl->value_count = index->value_count();
  for (const ir::Input& input : index->graph().inputs()) {
    impl->inputs.push_back(view_of(input.value));
  }
  for (const ir::Node& node : index->graph().nodes()) {
    impl->nodes.push_back(InGraph(index, node, view_of));
  }
  for (const ir::Output& output : index->graph().outputs()) {
    impl->outputs.push_back(Of(index, output));
  }
  GraphView view;
  view.impl_ = impl;
  return view;
}

const ir::Node* ViewAccess::NodeIn(const api::GraphIndex& index,
                                   const NodeView& view) {
  return view.impl_ && view.impl_->index.get() == &index ? view.impl_->source
                                                         : nullptr;
}

NodeView ViewAccess::Of(const ir::Node& node) {
  return Wrap(api::NodeSnapshot::Of(node));
}

NodeView ViewAccess::Of(const ir::Op& op, const ir::Operands& operands,
                        const ir::Types& results, const NodeView* compiled) {
  api::NodeSnapshot node = api::NodeSnapshot::Of(op, operands, results);
  if (compiled != nullptr) {
    const api::NodeSnapshot& known = compiled->impl_->node;
    node.name = known.name;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      if (known.operands[i].constant) node.operands[i] = known.operands[i];
    }
  }
  return Wrap(std::move(node));
}

absl::StatusOr<GraphView> ViewAccess::Of(const engine::Partition& partition,
                                         const ir::Types* inputs) {
  const ir::Graph& graph = partition.graph;
  const auto impl = std::make_shared<GraphView::Impl>();
  // A value gets its number and its type when it is first met.
  std::vector<std::optional<api::ValueSnapshot>> met(graph.id_limit());
  const auto meet = [&](const ir::Value* value, const ir::ValueType& type) {
    std::optional<api::ValueSnapshot>& snapshot = met[value->id()];
    if (!snapshot) {
      snapshot = api::ValueSnapshot::Of(value);
      snapshot->id = impl->value_count++;
      snapshot->type = type;
      snapshot->form = partition.forms[value->id()];
    }
    return *snapshot;
  };
  const auto add = [&](const ir::Node& node, const ir::Types& results) {
    api::NodeSnapshot snapshot = api::NodeSnapshot::Of(node);
    snapshot.id = impl->nodes.size();
    for (size_t i = 0; i < node.operands().size(); ++i) {
      const ir::Value* operand = node.operands()[i];
      if (operand) snapshot.operands[i] = meet(operand, operand->type);
    }
    for (size_t i = 0; i < node.results().size(); ++i) {
      const ir::Value* result = node.result(i);
      snapshot.results[i] = meet(result, inputs ? results[i] : result->type);
    }
    impl->nodes.push_back(Wrap(std::move(snapshot)));
  };

  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const ir::Value* input = graph.inputs()[i].value;
    impl->inputs.push_back(
        Wrap(meet(input, inputs ? (*inputs)[i] : input->type)));
  }
  if (inputs == nullptr) {
    for (const ir::Node& node : graph.nodes()) add(node, {});
  } else {
    GE_RETURN_IF_ERROR(engine::WalkWithTypes(
        graph, ir::Operands(engine::AddressesOf(*inputs)),
        [&](const ir::Node& node, const ir::Operands&,
            const ir::Types& results) { add(node, results); }));
  }
  for (const ir::Output& output : graph.outputs()) {
    impl->outputs.push_back(Wrap(*met[output.value->id()]));
  }
  GraphView view;
  view.impl_ = impl;
  return view;
}

}  // namespace ge
