#include "ir/builder.h"

#include <memory>
#include <utility>
#include <vector>

#include "formats/cast.h"
#include "ir/evaluate.h"

namespace ge::ir {

Values Builder::EmitAll(const OpPtr& op, Values operands) {
  if (!status_.ok()) return {Fail(status_)};
  while (!operands.empty() && operands.back() == nullptr) operands.pop_back();
  const std::vector<const ValueType*> types = TypesOf(operands);
  absl::StatusOr<Types> results = InferOp(*op, Operands(types));
  if (!results.ok()) {
    return {Fail(WithContext(results.status(),
                             Describe(node_name_, *op, Operands(types))))};
  }
  Node* node = graph_.AddNode(op, operands, *std::move(results), before_);
  node->name = node_name_;
  return node->results();
}

Value* Builder::Constant(const GeTensor& tensor) {
  if (const absl::Status status = CheckReadable(tensor); !status.ok()) {
    return Fail(status);
  }
  return graph_.AddConstant(std::make_shared<const ir::Constant>(tensor));
}

Value* Builder::Scalar(DataType dtype, double value) {
  const auto tensor = CastTensor(MakeTensor<double>({}, {value}), dtype);
  return tensor.ok() ? Constant(*tensor) : Fail(tensor.status());
}

Value* Builder::Int(int64_t value) {
  return Constant(MakeTensor<int64_t>({}, {value}));
}

Value* Builder::Ints(const std::vector<int64_t>& values) {
  return Constant(MakeTensor({std::ssize(values)}, values));
}

Values Builder::Inline(const Graph& body, const Values& inputs) {
  if (inputs.size() != body.inputs().size()) {
    Fail(InvalidArgument("the subgraph takes ", body.inputs().size(),
                         " inputs, got ", inputs.size()));
  }
  Values twins(body.id_limit());
  const auto twin = [&](const Value* value) -> Value* {
    if (value == nullptr) return nullptr;
    if (!status_.ok()) return Fail(status_);
    Value*& found = twins[value->id()];
    if (found == nullptr && value->constant()) {
      found = graph_.AddConstant(value->constant(), value->name);
    }
    return found;
  };
  for (size_t i = 0; status_.ok() && i < inputs.size(); ++i) {
    twins[body.inputs()[i].value->id()] = inputs[i];
  }
  const std::string outer_name = node_name_;
  for (const Node& node : body.nodes()) {
    Values operands;
    for (const Value* value : node.operands()) operands.push_back(twin(value));
    node_name_ = node.name.empty() ? outer_name : node.name;
    const Values results = EmitAll(node.shared_op(), operands);
    if (!status_.ok()) break;
    for (size_t i = 0; i < results.size(); ++i) {
      results[i]->producer()->sources = node.sources;
      results[i]->name = node.result(i)->name;
      twins[node.result(i)->id()] = results[i];
    }
  }
  node_name_ = outer_name;
  Values outputs;
  for (const Output& out : body.outputs()) outputs.push_back(twin(out.value));
  return outputs;
}

Value* Builder::Fail(const absl::Status& error) {
  status_.Update(error);
  const GeTensorDesc unknown({UNKNOWN_DIM_NUM}, FORMAT_ND, DT_UNDEFINED);
  return graph_.AddConstant(
      std::make_shared<const ir::Constant>(unknown, nullptr));
}

}  // namespace ge::ir
