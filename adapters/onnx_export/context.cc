#include "adapters/onnx_export/context.h"

#include <algorithm>

#include "graph/host_tensor.h"

namespace ge::onnx_export {

Context::Context(ir::Graph& graph, ir::Node* node, ModelState& state)
    : Builder(graph, node),
      node_(node),
      state_(state),
      first_new_id_(graph.id_limit()) {
  if (node != nullptr) set_node_name(node->name);
}

int64_t Context::opset(std::string_view domain) const {
  const auto found = state_.opsets.find(domain);
  return found == state_.opsets.end() ? 0 : found->second;
}

void Context::NeedOpset(int64_t version, std::string_view domain) {
  if (version > opset(domain)) state_.opsets[std::string(domain)] = version;
}

OperatorBuilder Context::Onnx(std::string_view type) {
  return {*this, type, node_->operands()};
}

OperatorBuilder Context::Onnx(std::string_view type, Values inputs) {
  return {*this, type, std::move(inputs)};
}

ir::Node& Context::AddNode(ir::OpPtr op, const Values& operands,
                           ir::Types results) {
  ir::Node& added =
      *graph().AddNode(std::move(op), operands, std::move(results), node_);
  added.name = node_name();
  return added;
}

void Context::Replace(Value& old, Value& heir) {
  if (heir.id() >= first_new_id_) {
    if (!old.name.empty()) heir.name = old.name;
    if (old.type.shape && !heir.constant()) heir.type.shape = old.type.shape;
  }
  graph().ReplaceUses(old, heir);
}

void Context::Check(const absl::Status& status) {
  if (!status.ok()) Fail(status);
}

int64_t Context::RankOf(const Value* x) {
  if (!x->type.shape) Refuse("the rank of the operand must be known");
  return std::max<int64_t>(x->type.rank(), 0);
}

Value* Context::Int64s(Value* x) {
  if (x == nullptr || (x->constant() && x->type.dtype == DT_INT64)) return x;
  if (const auto known = x->type.StaticElements()) {
    return Constant(MakeTensor(*x->type.StaticShape(), *known));
  }
  return emit::Cast(*this, x, DT_INT64);
}

Value* Context::AsScalar(Value* x) {
  return x == nullptr || x->type.rank() == 0 ? x : emit::Reshape(*this, x, {});
}

Value* Context::As(DataType dtype, Value* x) {
  return x == nullptr ? x : emit::Cast(*this, x, dtype);
}

Value* Decomposed(Context& n) {
  return n.node().op().Decompose(n, n.node().operands())[0];
}

Value* SameOperator(Context& n) { return n.Onnx(n.node().op().name()).Emit(); }

}  // namespace ge::onnx_export
