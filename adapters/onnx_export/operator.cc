#include "adapters/onnx_export/operator.h"

#include <utility>

#include "adapters/onnx_export/context.h"
#include "adapters/onnx_export/lower.h"
#include "adapters/tensor/onnx_tensor.h"
#include "proto/gearshift_onnx.pb.h"

namespace ge::onnx_export {
namespace {

using Kind = wire::AttributeProto;

// Such a node is only ever written.
class OperatorOp final : public ir::Op {
 public:
  explicit OperatorOp(Operator op) : op_(std::move(op)) {}

  const ir::OpTraits& traits() const override { return Operator::kTraits; }
  ir::Attributes attributes() const override { return {}; }
  absl::StatusOr<ir::Types> Infer(
      const ir::Operands& /*operands*/) const override {
    return Internal("an ONNX operator has no shape rule");
  }
  absl::Status Reference(ir::Arguments /*arguments*/,
                         ir::Results /*results*/) const override {
    return Internal("an ONNX operator has no reference");
  }
  Values Decompose(ir::Builder& /*builder*/,
                   const Values& /*operands*/) const override {
    return {};
  }

 private:
  const void* state() const override { return &op_; }

  Operator op_;
};

bool NamesItem(std::string_view name) { return name.ends_with(']'); }

}  // namespace

OperatorBuilder::OperatorBuilder(Context& context, std::string_view type,
                                 Values inputs)
    : context_(context), operands_(std::move(inputs)) {
  while (!operands_.empty() && !operands_.back()) operands_.pop_back();
  op_.inputs = operands_.size();
  op_.proto = std::make_shared<wire::NodeProto>();
  if (const size_t dot = type.rfind('.'); dot != std::string_view::npos) {
    op_.proto->set_domain(std::string(type.substr(0, dot)));
    type.remove_prefix(dot + 1);
  }
  op_.proto->set_op_type(std::string(type));
  Since(1);
}

OperatorBuilder::OperatorBuilder(OperatorBuilder&&) noexcept = default;
OperatorBuilder::~OperatorBuilder() = default;

OperatorBuilder& OperatorBuilder::Since(int64_t opset) {
  context_.NeedOpset(opset, op_.proto->domain());
  return *this;
}

OperatorBuilder& OperatorBuilder::Foreign() {
  op_.is_foreign = true;
  return *this;
}

OperatorBuilder& OperatorBuilder::Overload(const std::string& name) {
  op_.proto->set_overload(name);
  return *this;
}

wire::AttributeProto& OperatorBuilder::Add(std::string_view name, int kind) {
  auto& all = *op_.proto->mutable_attribute();
  if (NamesItem(name)) {
    name = name.substr(0, name.rfind('['));
    if (!all.empty() && all.rbegin()->name() == name) return *all.rbegin();
  }
  wire::AttributeProto& added = *all.Add();
  added.set_name(std::string(name));
  added.set_type(kind);
  return added;
}

OperatorBuilder& OperatorBuilder::Int(std::string_view name, int64_t value) {
  Add(name, Kind::INT).set_i(value);
  return *this;
}

OperatorBuilder& OperatorBuilder::Float(std::string_view name, double value) {
  Add(name, Kind::FLOAT).set_f(static_cast<float>(value));
  return *this;
}

OperatorBuilder& OperatorBuilder::String(std::string_view name,
                                         std::string_view value) {
  Add(name, Kind::STRING).set_s(std::string(value));
  return *this;
}

OperatorBuilder& OperatorBuilder::Ints(std::string_view name,
                                       std::span<const int64_t> values) {
  wire::AttributeProto& list = Add(name, Kind::INTS);
  for (const int64_t value : values) list.add_ints(value);
  return *this;
}

OperatorBuilder& OperatorBuilder::Floats(std::string_view name,
                                         std::span<const double> values) {
  wire::AttributeProto& list = Add(name, Kind::FLOATS);
  for (const double value : values) list.add_floats(static_cast<float>(value));
  return *this;
}

OperatorBuilder& OperatorBuilder::Strings(std::string_view name,
                                          std::span<const std::string> values) {
  wire::AttributeProto& list = Add(name, Kind::STRINGS);
  for (const std::string& value : values) list.add_strings(value);
  return *this;
}

OperatorBuilder& OperatorBuilder::IntsIfAny(std::string_view name,
                                            std::span<const int64_t> values) {
  return values.empty() ? *this : Ints(name, values);
}

OperatorBuilder& OperatorBuilder::Dtype(std::string_view name, DataType dtype) {
  const absl::StatusOr<int32_t> number = DataTypeToOnnx(dtype);
  context_.Check(number.status());
  return Int(name, number.value_or(0));
}

OperatorBuilder& OperatorBuilder::Tensor(
    std::string_view name, const absl::StatusOr<GeTensor>& tensor) {
  wire::TensorProto& proto = NamesItem(name)
                                 ? *Add(name, Kind::TENSORS).add_tensors()
                                 : *Add(name, Kind::TENSOR).mutable_t();
  context_.Check(tensor.ok() ? TensorToOnnx(*tensor, proto) : tensor.status());
  return *this;
}

OperatorBuilder& OperatorBuilder::Type(std::string_view name,
                                       const ir::ValueType& type) {
  context_.Check(WriteType(
      type, NamesItem(name) ? *Add(name, Kind::TYPE_PROTOS).add_type_protos()
                            : *Add(name, Kind::TYPE_PROTO).mutable_tp()));
  return *this;
}

OperatorBuilder& OperatorBuilder::Body(std::string_view name, ir::Graph graph,
                                       const Values& captures) {
  context_.Check(WithContext(LowerBody(graph, context_.state()), name));
  Add(name, NamesItem(name) ? Kind::GRAPHS : Kind::GRAPH);
  op_.bodies.push_back({op_.proto->attribute_size() - 1,
                        std::make_shared<const ir::Graph>(std::move(graph)),
                        captures.size()});
  operands_.insert(operands_.end(), captures.begin(), captures.end());
  return *this;
}

Value* OperatorBuilder::Emit() { return Emit(context_.result_type()); }

Value* OperatorBuilder::Emit(const ir::ValueType& type) {
  return EmitAll({type})[0];
}

Values OperatorBuilder::EmitAll() {
  ir::Types types;
  for (const Value* result : context_.node().results()) {
    types.push_back(result->type);
  }
  return EmitAll(std::move(types));
}

Values OperatorBuilder::EmitAll(ir::Types types) {
  return context_
      .AddNode(std::make_shared<const OperatorOp>(std::move(op_)), operands_,
               std::move(types))
      .results();
}

}  // namespace ge::onnx_export
