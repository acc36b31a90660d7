#ifndef GEARSHIFT_IR_PASSES_EXPRESSION_H_
#define GEARSHIFT_IR_PASSES_EXPRESSION_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "graph/attribute.h"

namespace ge::ir {

// The pattern or the replacement of a user's pass, as docs/editing.md describes
// them:
//
//   Mul(x, gate: Sigmoid(Mul(x, 1.702)))
//   Relu(Conv(x, w, ...))
struct Expression {
  enum class Kind { kName, kNumber, kOp, kAbsent };

  Kind kind = Kind::kName;
  std::string name;  // For an op, that of its result, which may be empty.
  double number = 0;
  std::string op;
  std::vector<Expression> operands;
  Attributes attributes;
  bool is_open = false;  // The op may have further operands and attributes.
};

// Errors give the column.
absl::StatusOr<Expression> ParseExpression(std::string_view text);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_PASSES_EXPRESSION_H_
