#include "api/cpp/extension/views.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "adapters/tensor/tensor_adapter.h"
#include "engine/compile/placement/device_ops.h"
#include "engine/kernel/cost.h"
#include "engine/kernel/kernel.h"
#include "formats/cast.h"
#include "ir/ops/tensor_attribute.h"

namespace ge::inline v1::ext {

struct ValueView::Impl {
  bool is_present = false;
  size_t id = 0;
  std::string name;
  ir::ValueType type;
  std::vector<int64_t> shape;
  TensorDesc desc;
  engine::Form form;
  ir::ConstantPtr constant;
};

struct NodeView::Impl {
  template <typename T>
  const T* Find(const std::string& key) const {
    const auto found = std::ranges::find(attributes, key, &ir::Attribute::name);
    return found == attributes.end() ? nullptr : std::get_if<T>(&found->value);
  }
  template <typename T>
  T Get(const std::string& key, const T& fallback) const {
    const T* value = Find<T>(key);
    return value != nullptr ? *value : fallback;
  }

  std::string name;
  std::string op;
  std::vector<ValueView> operands;
  std::vector<ValueView> results;
  ir::Attributes attributes;
  std::vector<std::string> attribute_names;
};

struct PartitionView::Impl {
  std::vector<ValueView> inputs;
  std::vector<ValueView> outputs;
  std::vector<NodeView> nodes;
  size_t value_count = 0;
};

bool ValueView::is_present() const { return impl_->is_present; }
size_t ValueView::id() const { return impl_->id; }
const std::string& ValueView::name() const { return impl_->name; }
DataType ValueView::dtype() const { return impl_->type.dtype; }
const std::vector<int64_t>& ValueView::shape() const { return impl_->shape; }
const TensorDesc& ValueView::desc() const { return impl_->desc; }
bool ValueView::is_constant() const { return impl_->constant != nullptr; }

Result<Tensor> ValueView::Data() const {
  return api::AtBorder([&]() -> absl::StatusOr<Tensor> {
    const ir::ValueType& type = impl_->type;
    absl::StatusOr<GeTensor> data =
        absl::FailedPreconditionError("it is known only in a run");
    if (is_constant()) {
      data = impl_->constant->tensor();
    } else if (const auto elements = type.StaticElements()) {
      data = CastTensor(MakeTensor(shape(), *elements), type.dtype);
    }
    if (data.ok()) data = InForm(*data, impl_->form);
    if (!data.ok())
      return WithContext(data.status(), "value " + Quoted(name()));
    // A descriptor of its own, which the caller is free to change.
    return TensorAdapter::AsTensor(
        GeTensor::FromBuffer(GeTensorDesc::From(desc()), data->GetData()));
  });
}

const std::string& NodeView::name() const { return impl_->name; }
const std::string& NodeView::op() const { return impl_->op; }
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
  return impl_->Get(name, fallback);
}

double NodeView::GetFloat(const std::string& name, double fallback) const {
  const auto* whole = impl_->Find<int64_t>(name);
  return whole ? static_cast<double>(*whole) : impl_->Get(name, fallback);
}

std::string NodeView::GetString(const std::string& name,
                                const std::string& fallback) const {
  return impl_->Get(name, fallback);
}

std::vector<int64_t> NodeView::GetInts(
    const std::string& name, const std::vector<int64_t>& fallback) const {
  return impl_->Get(name, fallback);
}

std::vector<double> NodeView::GetFloats(
    const std::string& name, const std::vector<double>& fallback) const {
  const auto* whole = impl_->Find<std::vector<int64_t>>(name);
  return whole ? std::vector<double>(whole->begin(), whole->end())
               : impl_->Get(name, fallback);
}

std::vector<std::string> NodeView::GetStrings(
    const std::string& name, const std::vector<std::string>& fallback) const {
  const auto* integers = impl_->Find<std::vector<int64_t>>(name);
  // The text form reads every empty list as one of integers.
  if (integers != nullptr && integers->empty()) return {};
  return impl_->Get(name, fallback);
}

Result<Tensor> NodeView::GetTensor(const std::string& name) const {
  return api::AtBorder([&]() -> absl::StatusOr<Tensor> {
    const auto* held = impl_->Find<ir::GraphPtr>(name);
    const ir::ConstantPtr constant =
        held ? ir::ReadTensorAttribute(*held) : nullptr;
    if (!constant) return NotFound("the node has no tensor ", Quoted(name));
    GE_ASSIGN_OR_RETURN(const GeTensor data, constant->tensor());
    return TensorAdapter::AsTensor(
        GeTensor::FromBuffer(constant->desc(), data.GetData()));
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

// Either may be null: `value` for one without a name, `type` for an absent one.
ValueView ViewAccess::OfValue(const ir::Value* value, const ir::ValueType* type,
                              engine::Form form, std::optional<size_t> id) {
  ValueView::Impl impl = {.is_present = type != nullptr, .form = form};
  if (value != nullptr) {
    impl.id = id.value_or(value->id());
    impl.name = value->name;
    impl.constant = value->constant();
  }
  if (type != nullptr) {
    // The layouts that the CPU's own kernels chose are none of the viewer's.
    impl.type = ir::ValueType::Tensor(type->dtype, type->shape);
    impl.type.elements = type->elements;
    impl.shape = ToDesc(impl.type).dims();
  }
  ir::ValueType held = InForm(impl.type, form).value_or(impl.type);
  if (held.StaticShape()) held.size = engine::StoredBytes(held);
  impl.desc = TensorDesc::From(ToDesc(held));
  ValueView view;
  view.impl_ = std::make_shared<const ValueView::Impl>(std::move(impl));
  return view;
}

NodeView ViewAccess::OfOp(const ir::Op& op, std::string name,
                          std::vector<ValueView> operands,
                          std::vector<ValueView> results) {
  NodeView::Impl impl = {std::move(name), std::string(op.name()),
                         std::move(operands), std::move(results),
                         op.attributes()};
  for (const ir::Attribute& attribute : impl.attributes) {
    impl.attribute_names.push_back(attribute.name);
  }
  NodeView view;
  view.impl_ = std::make_shared<const NodeView::Impl>(std::move(impl));
  return view;
}

NodeView ViewAccess::Of(const ir::Node& node) {
  const auto views = [](const ir::Values& values) {
    std::vector<ValueView> list;
    for (const ir::Value* value : values) {
      list.push_back(OfValue(value, value ? &value->type : nullptr));
    }
    return list;
  };
  return OfOp(node.op(), node.name, views(node.operands()),
              views(node.results()));
}

NodeView ViewAccess::Of(const ir::Op& op, const ir::Operands& operands,
                        const ir::Types& results, const NodeView* node) {
  std::vector<ValueView> in;
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool constant = node != nullptr && node->operands()[i].is_constant();
    in.push_back(
        constant ? node->operands()[i]
                 : OfValue(nullptr, operands.has(i) ? &operands[i] : nullptr));
  }
  std::vector<ValueView> out;
  for (const ir::ValueType& type : results)
    out.push_back(OfValue(nullptr, &type));
  return OfOp(op, node ? node->name() : "", std::move(in), std::move(out));
}

absl::StatusOr<PartitionView> ViewAccess::Of(const engine::Partition& partition,
                                             const ir::Types* inputs) {
  const ir::Graph& graph = partition.graph;
  PartitionView::Impl impl;
  std::vector<std::optional<ValueView>> views(graph.id_limit());
  const auto view_of = [&](const ir::Value* value, const ir::ValueType& type) {
    std::optional<ValueView>& view = views[value->id()];
    if (!view)
      view = OfValue(value, &type, partition.forms[value->id()],
                     impl.value_count++);
    return *view;
  };
  const auto add = [&](const ir::Node& node, const ir::Types& results) {
    std::vector<ValueView> in;
    for (const ir::Value* operand : node.operands()) {
      in.push_back(operand ? view_of(operand, operand->type)
                           : OfValue(nullptr, nullptr));
    }
    std::vector<ValueView> out;
    for (size_t i = 0; i < node.results().size(); ++i) {
      const ir::Value* result = node.result(i);
      out.push_back(view_of(result, inputs ? results[i] : result->type));
    }
    impl.nodes.push_back(
        OfOp(node.op(), node.name, std::move(in), std::move(out)));
  };

  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const ir::Value* input = graph.inputs()[i].value;
    impl.inputs.push_back(view_of(input, inputs ? (*inputs)[i] : input->type));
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
    impl.outputs.push_back(*views[output.value->id()]);
  }
  PartitionView view;
  view.impl_ = std::make_shared<const PartitionView::Impl>(std::move(impl));
  return view;
}

}  // namespace ge::inline v1::ext
