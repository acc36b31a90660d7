#include "api/cpp/extension/views.h"

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "adapters/tensor/tensor_adapter.h"
#include "api/core/snapshot.h"
#include "engine/kernel/cost.h"

namespace ge::inline v1::ext {

// A view is a snapshot, plus whatever its methods return by reference.
struct ValueView::Impl {
  api::ValueSnapshot value;
  std::vector<int64_t> shape;
  TensorDesc desc;
};

struct NodeView::Impl {
  api::NodeSnapshot node;
  std::vector<ValueView> operands;
  std::vector<ValueView> results;
  std::vector<std::string> attribute_names;
};

struct PartitionView::Impl {
  std::vector<ValueView> inputs;
  std::vector<ValueView> outputs;
  std::vector<NodeView> nodes;
  size_t value_count = 0;
};

bool ValueView::is_present() const { return impl_->value.is_present; }
size_t ValueView::id() const { return impl_->value.id; }
const std::string& ValueView::name() const { return impl_->value.name; }
DataType ValueView::dtype() const { return impl_->value.type.dtype; }
const std::vector<int64_t>& ValueView::shape() const { return impl_->shape; }
const TensorDesc& ValueView::desc() const { return impl_->desc; }
bool ValueView::is_constant() const { return impl_->value.constant != nullptr; }

Result<Tensor> ValueView::Data() const {
  return api::AtBorder([&]() -> absl::StatusOr<Tensor> {
    GE_ASSIGN_OR_RETURN(const GeTensor data, impl_->value.Data());
    return TensorAdapter::AsTensor(data);
  });
}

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

const std::vector<ValueView>& PartitionView::inputs() const {
  return impl_->inputs;
}
const std::vector<ValueView>& PartitionView::outputs() const {
  return impl_->outputs;
}
const std::vector<NodeView>& PartitionView::nodes() const {
  return impl_->nodes;
}
size_t PartitionView::value_count() const { return impl_->value_count; }

ValueView ViewAccess::Wrap(const api::ValueSnapshot& value) {
  ValueView::Impl impl = {.value = value,
                          .desc = TensorDesc::From(value.StoredDesc())};
  if (value.is_present) impl.shape = ToDesc(value.PlainType()).dims();
  ValueView view;
  view.impl_ = std::make_shared<const ValueView::Impl>(std::move(impl));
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
  for (const ir::Attribute& attribute : impl.node.attributes) {
    impl.attribute_names.push_back(attribute.name);
  }
  NodeView view;
  view.impl_ = std::make_shared<const NodeView::Impl>(std::move(impl));
  return view;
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

absl::StatusOr<PartitionView> ViewAccess::Of(const engine::Partition& partition,
                                             const ir::Types* inputs) {
  const ir::Graph& graph = partition.graph;
  PartitionView::Impl impl;
  // A value gets its number and its type when it is first met.
  std::vector<std::optional<api::ValueSnapshot>> met(graph.id_limit());
  const auto meet = [&](const ir::Value* value, const ir::ValueType& type) {
    std::optional<api::ValueSnapshot>& snapshot = met[value->id()];
    if (!snapshot) {
      snapshot = api::ValueSnapshot::Of(value);
      snapshot->id = impl.value_count++;
      snapshot->type = type;
      snapshot->form = partition.forms[value->id()];
    }
    return *snapshot;
  };
  const auto add = [&](const ir::Node& node, const ir::Types& results) {
    api::NodeSnapshot snapshot = api::NodeSnapshot::Of(node);
    for (size_t i = 0; i < node.operands().size(); ++i) {
      const ir::Value* operand = node.operands()[i];
      if (operand) snapshot.operands[i] = meet(operand, operand->type);
    }
    for (size_t i = 0; i < node.results().size(); ++i) {
      const ir::Value* result = node.result(i);
      snapshot.results[i] = meet(result, inputs ? results[i] : result->type);
    }
    impl.nodes.push_back(Wrap(std::move(snapshot)));
  };

  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const ir::Value* input = graph.inputs()[i].value;
    impl.inputs.push_back(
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
    impl.outputs.push_back(Wrap(*met[output.value->id()]));
  }
  PartitionView view;
  view.impl_ = std::make_shared<const PartitionView::Impl>(std::move(impl));
  return view;
}

}  // namespace ge::inline v1::ext
