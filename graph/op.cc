#include "graph/op.h"

#include <algorithm>
#include <cstdint>
#include <limits>

namespace ge::ir {

double Op::Flops(const Operands& operands, const ValueType& result) const {
  const OpKind kind = traits().kind;
  if (kind == OpKind::kView || kind == OpKind::kInjective ||
      kind == OpKind::kShapeQuery) {
    return 0;
  }
  const double read =
      operands.has(0) ? CountOrZero(operands[0].ElementCount()) : 0;
  return std::max(read, CountOrZero(result.ElementCount()));
}

double Op::FoldingWork(const Operands& /*operands*/,
                       const ValueType& /*result*/) const {
  return std::numeric_limits<double>::infinity();
}

double CountOrZero(const Dim& count) {
  return static_cast<double>(std::max<int64_t>(count.value(), 0));
}

}  // namespace ge::ir
