#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_OPERATOR_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_OPERATOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/onnx_export/types.h"
#include "graph/graph.h"

namespace ge::onnx_export {

using ir::Value;
using ir::Values;

class Context;

// An operator of ONNX as the op of a node. A lowered graph has no other ops.
struct Operator {
  static constexpr ir::OpTraits kTraits = {
      .name = "Operator", .operands = "inputs...", .random = true};

  struct Body {
    int attribute;  // The position of the attribute that is to hold it.
    ir::GraphPtr graph;
    size_t captures;  // So many of its last inputs are operands of the node.
  };

  // The type, the domain and the attributes, but without the subgraphs.
  std::shared_ptr<wire::NodeProto> proto;
  std::vector<Body> bodies;
  // The operands after these are the captures of each body in turn.
  size_t inputs = 0;
  // Nothing is known about what it computes.
  bool is_foreign = false;
};

// Puts together one node, for Context::Onnx():
//
//   n.Onnx("Trilu", {x, k}).Since(14).Int("upper", op.upper).Emit();
//
// The name of an attribute that ends in "[i]" adds an item to a list of
// tensors, types or graphs.
class OperatorBuilder {
 public:
  // A `type` outside the default domain starts with its own: "ai.onnx.ml.X".
  // Absent inputs are null.
  OperatorBuilder(Context& context, std::string_view type, Values inputs);
  OperatorBuilder(OperatorBuilder&&) noexcept;
  ~OperatorBuilder();

  // The oldest version of its domain that has the operator in this form.
  OperatorBuilder& Since(int64_t opset);
  OperatorBuilder& Foreign();
  OperatorBuilder& Overload(const std::string& name);

  OperatorBuilder& Int(std::string_view name, int64_t value);
  OperatorBuilder& Float(std::string_view name, double value);
  OperatorBuilder& String(std::string_view name, std::string_view value);
  OperatorBuilder& Ints(std::string_view name, std::span<const int64_t> values);
  OperatorBuilder& Floats(std::string_view name,
                          std::span<const double> values);
  OperatorBuilder& Strings(std::string_view name,
                           std::span<const std::string> values);
  // Leaves an empty list out.
  OperatorBuilder& IntsIfAny(std::string_view name,
                             std::span<const int64_t> values);
  // ONNX's number for the data type.
  OperatorBuilder& Dtype(std::string_view name, DataType dtype);
  OperatorBuilder& Tensor(std::string_view name,
                          const absl::StatusOr<GeTensor>& tensor);
  OperatorBuilder& Type(std::string_view name, const ir::ValueType& type);
  // Lowers `graph`. Its last inputs stand for the values `captures`.
  OperatorBuilder& Body(std::string_view name, ir::Graph graph,
                        const Values& captures);

  // Without an argument, the results have the types of those of the node that
  // is being lowered.
  Value* Emit();
  Value* Emit(const ir::ValueType& type);
  Values EmitAll();
  Values EmitAll(ir::Types types);

 private:
  wire::AttributeProto& Add(std::string_view name, int kind);

  Context& context_;
  Operator op_;
  Values operands_;
};

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_OPERATOR_H_
