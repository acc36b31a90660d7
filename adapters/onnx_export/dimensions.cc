// Ops that compute shapes.

#include <string>
#include <string_view>

#include "adapters/onnx_export/rules.h"
#include "ir/ops/shapes.h"
#include "ir/text/scanner.h"

namespace ge::onnx_export {
namespace {

// Computes an expression of a Dimensions node, as a vector of one int64. A Dim
// shows its parts only as text, which is a sum of products.
class ExpressionEmitter {
 public:
  ExpressionEmitter(Context& n, std::string_view text) : n_(n), in_(text) {}

  Value* Emit() {
    Value* value = Sum();
    n_.Check(in_.status());
    return value;
  }

 private:
  Value* Sum() {
    Value* sum = in_.Accept("-") ? emit::Sub(n_, 0, Product()) : Product();
    while (true) {
      if (in_.Accept("+")) {
        sum = emit::Add(n_, sum, Product());
      } else if (in_.Accept("-")) {
        sum = emit::Sub(n_, sum, Product());
      } else {
        return sum;
      }
    }
  }

  Value* Product() {
    Value* product = Factor();
    while (in_.Accept("*")) product = emit::Mul(n_, product, Factor());
    return product;
  }

  Value* Factor() {
    if (in_.Peek() == '"') return Extent(in_.String());
    const std::string_view name = in_.Identifier();
    if (name.empty()) return n_.Ints({in_.Integer()});
    if (!in_.Accept("(")) return Extent(name);
    Value* a = Sum();
    in_.Expect(",");
    Value* b = Sum();
    in_.Expect(")");
    return Call(name, a, b);
  }

  Value* Call(std::string_view function, Value* a, Value* b) {
    if (function == "min") return emit::Min(n_, a, b);
    if (function == "max") return emit::Max(n_, a, b);
    if (function == "broadcast") {
      return emit::Where(n_, emit::Equal(n_, a, 1), b, a);
    }
    // "div" rounds down, and Div toward zero.
    const std::optional<ir::Dims>& known = a->type.elements;
    if (!known || !IsNonNegative(known->front())) {
      a = emit::Sub(n_, a, emit::Mod(n_, a, b));
    }
    return emit::Div(n_, a, b);
  }

  Value* Extent(std::string_view symbol) {
    const auto& op = n_.op<ir::Dimensions>();
    for (size_t i = 0; i < op.symbols.size(); ++i) {
      if (op.symbols[i] != symbol) continue;
      return emit::Gather(n_, emit::Shape(n_, n_.operand(i)),
                          n_.Ints({op.axes[i]}));
    }
    return n_.Refuse("no operand has the extent ", Quoted(symbol));
  }

  Context& n_;
  ir::text::Scanner in_;
};

Value* LowerDimensions(Context& n) {
  const auto& op = n.op<ir::Dimensions>();
  emit::IntList entries;
  for (const ir::Dim& value : op.values) {
    if (value.is_constant()) {
      entries.emplace_back(value.value());
    } else {
      entries.emplace_back(ExpressionEmitter(n, ToString(value)).Emit());
    }
  }
  Value* y = emit::Ints(n, entries);
  if (op.shape.size() != 1) y = emit::Reshape(n, y, {n.Ints(op.shape)});
  return n.As(op.dtype, y);
}

Value* LowerIota(Context& n) {
  return n
      .Onnx("Range", {n.Int(0), n.AsScalar(n.Int64s(n.operand(0))), n.Int(1)})
      .Emit();
}

}  // namespace

void AddDimensionRules(Rules& rules) {
  rules.Add({"Dimensions"}, LowerDimensions);
  rules.Add({"Iota"}, LowerIota);
  rules.Add({"Range"}, Decomposed);
  rules.Add({"Shape"}, SameOperator);
}

}  // namespace ge::onnx_export
