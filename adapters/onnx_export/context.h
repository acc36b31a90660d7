#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_CONTEXT_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_CONTEXT_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "adapters/onnx_export/constants.h"
#include "adapters/onnx_export/operator.h"  // IWYU pragma: export
#include "adapters/onnx_export/types.h"     // IWYU pragma: export
#include "ir/emit.h"                        // IWYU pragma: export

namespace ge::onnx_export {

namespace emit = ir::emit;

inline constexpr std::string_view kMlDomain = "ai.onnx.ml";

// The version of each operator set, by domain. The default domain is "".
using Opsets = std::map<std::string, int64_t, std::less<>>;

// What the lowerings of all the graphs of one model share.
struct ModelState {
  Opsets opsets;
  // The inputs and outputs that are maps, by name, and the inputs that held
  // their keys.
  std::map<std::string, MapType> maps;
  std::set<std::string> unused_keys;
  HelperFolder folder;
  // What was made of a weight, by its identity and a text that says how.
  std::map<std::pair<const void*, std::string>, ir::ConstantPtr> derived;
};

// What a lowering works with: one node, and a builder that adds nodes before
// it. Those may be ONNX's operators, or our own ops, which are lowered in turn.
//
//   Value* LowerLeakyRelu(Context& n) {
//     const double slope = n.op<ir::LeakyRelu>().slope;
//     return n.Onnx("LeakyRelu").Float("alpha", slope).Emit();
//   }
//
// Nodes are lowered from last to first, so our own ops still compute the
// operands, and patterns can match them. Errors are sticky, as in any builder.
class Context : public ir::Builder {
 public:
  // With a null `node`, nodes go last, and there is none to ask about.
  Context(ir::Graph& graph, ir::Node* node, ModelState& state);

  bool ok() const { return status().ok(); }
  ModelState& state() { return state_; }

  ir::Node& node() const { return *node_; }
  template <typename T>
  const T& op() const {
    return *node_->As<T>();
  }
  // Null if absent.
  Value* operand(size_t i) const { return node_->operand(i); }
  // Of the first operand.
  DataType dtype() const { return operand(0)->type.dtype; }
  const ir::ValueType& result_type() const { return node_->result()->type; }

  // The version that the model imports so far. When a lowering needs a newer
  // one, the whole model is lowered again.
  int64_t opset(std::string_view domain = "") const;
  void NeedOpset(int64_t version, std::string_view domain = "");

  // Starts an operator, by default on the operands of the node.
  OperatorBuilder Onnx(std::string_view type);
  OperatorBuilder Onnx(std::string_view type, Values inputs);
  ir::Node& AddNode(ir::OpPtr op, const Values& operands, ir::Types results);

  // What read `old` reads `heir` instead. A new value inherits the name.
  void Replace(Value& old, Value& heir);

  // Says why ONNX cannot express the node.
  template <typename... Pieces>
  Value* Refuse(const Pieces&... pieces) {
    return Fail(Unimplemented(pieces...));
  }
  void Check(const absl::Status& status);
  // Refuses the node, and gives 0, if the rank is unknown.
  int64_t RankOf(const Value* x);

  // Our operands come in more forms than ONNX's. These three keep null.
  // Integers as int64, in a constant if they are known.
  Value* Int64s(Value* x);
  // One element, with rank 0.
  Value* AsScalar(Value* x);
  Value* As(DataType dtype, Value* x);

 private:
  ir::Node* node_;
  ModelState& state_;
  size_t first_new_id_;
};

// The lowering of a composite op that ONNX lacks.
Value* Decomposed(Context& n);

// The lowering of an op that means just what ONNX's operator of its name does.
Value* SameOperator(Context& n);

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_CONTEXT_H_
