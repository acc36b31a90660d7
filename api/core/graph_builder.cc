#include "api/core/graph_builder.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api/core/dimensions.h"
#include "api/core/graph_formats.h"
#include "api/core/graph_index.h"
#include "api/core/inputs.h"
#include "api/core/labels.h"
#include "graph/host_tensor.h"
#include "ir/ops/registry.h"
#include "ir/verifier.h"

namespace ge::api {

absl::StatusOr<ir::ConstantPtr> CopyAsConstant(const GeTensor& tensor) {
  const absl::StatusOr<GeTensor> plain = ToPlain(tensor);
  if (!plain.ok()) return WithContext(plain.status(), "constant");
  GeTensor copy = plain->Clone();
  copy.MutableTensorDesc().SetFormat(ChosenFormat(tensor.GetTensorDesc()));
  return std::make_shared<const ir::Constant>(copy);
}

absl::StatusOr<ir::Value*> SiblingOf(const ir::Value& value, size_t index) {
  const ir::Node* node = value.producer();
  if (node == nullptr) {
    return InvalidArgument("expected a result, got an input or a constant");
  }
  if (index >= node->results().size()) {
    return InvalidArgument(ir::Describe(*node), " has ", node->results().size(),
                           " results, got the index ", index);
  }
  return node->result(index);
}

GraphBuilder::GraphBuilder() : first_handle_(NewHandleRange()) {}

absl::StatusOr<Value> GraphBuilder::AddInput(
    const std::string& name, DataType dtype,
    const std::vector<Dimension>& shape) {
  if (name.empty() || FindInput(graph_, name).ok()) {
    return InvalidArgument("an input needs a name of its own, got ",
                           Quoted(name));
  }
  absl::StatusOr<ir::ValueType> type = InputType(dtype, shape);
  if (!type.ok()) {
    return WithContext(type.status(), StrCat("input ", Quoted(name)));
  }
  return Handle(graph_.AddInput(name, *std::move(type)));
}

absl::StatusOr<Value> GraphBuilder::AddConstant(const GeTensor& tensor) {
  GE_ASSIGN_OR_RETURN(const ir::ConstantPtr constant, CopyAsConstant(tensor));
  ir::Value* value = graph_.AddConstant(constant);
  labels_.Set(value, constant->desc().GetFormat());
  return Handle(value);
}

absl::StatusOr<Value> GraphBuilder::AddOp(const std::string& op,
                                          const std::vector<Value>& operands,
                                          const ir::Attributes& attributes) {
  GE_ASSIGN_OR_RETURN(const ir::OpPtr made, ir::MakeOp(op, attributes));
  ir::Values values;
  for (const Value operand : operands) {
    const auto value = operand == Value{} ? nullptr : Find(operand);
    if (!value.ok()) {
      return WithContext(value.status(),
                         StrCat("operand ", values.size(), " of ", op));
    }
    values.push_back(*value);
  }
  GE_ASSIGN_OR_RETURN(const ir::Values results,
                      labels_.Emit(graph_, made, values));
  return results.empty() ? Value{} : Handle(results[0]);
}

absl::StatusOr<Value> GraphBuilder::ResultOf(Value value, size_t index) {
  GE_ASSIGN_OR_RETURN(const ir::Value* found, Find(value));
  GE_ASSIGN_OR_RETURN(ir::Value* const result, SiblingOf(*found, index));
  return Handle(result);
}

absl::Status GraphBuilder::AddOutput(const std::string& name, Value value) {
  if (name.empty() ||
      std::ranges::count(graph_.outputs(), name, &ir::Output::name) > 0) {
    return InvalidArgument("an output needs a name of its own, got ",
                           Quoted(name));
  }
  const absl::StatusOr<ir::Value*> found = Find(value);
  if (!found.ok()) {
    return WithContext(found.status(), StrCat("output ", Quoted(name)));
  }
  if ((*found)->name.empty()) (*found)->name = name;
  graph_.AddOutput(name, *found);
  return absl::OkStatus();
}

absl::StatusOr<ir::Graph> GraphBuilder::Build() const {
  if (graph_.outputs().empty()) {
    return InvalidArgument("a graph needs an output, got none");
  }
  ir::Graph graph = graph_.Clone();
  GE_RETURN_IF_ERROR(ir::Verify(graph));
  GE_RETURN_IF_ERROR(labels_.CheckGuesses());
  GE_RETURN_IF_ERROR(CheckFormats(graph));
  return graph;
}

Value GraphBuilder::Handle(ir::Value* value) {
  values_.push_back(value);
  return Value{first_handle_ + values_.size() - 1};
}

absl::StatusOr<ir::Value*> GraphBuilder::Find(Value handle) const {
  const uint64_t index = static_cast<uint64_t>(handle) - first_handle_;
  if (index < values_.size()) return values_[index];
  return InvalidArgument("expected a value that this builder made");
}

}  // namespace ge::api
