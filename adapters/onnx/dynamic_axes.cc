#include "adapters/onnx/dynamic_axes.h"

#include "base/limits.h"

namespace ge::onnx {

int64_t LengthOf(NodeContext& n, const Value* vector) {
  const int64_t length = vector->type.ElementCount().value();
  if (length < 0) {
    n.Refuse("the number of axes must be known before the model runs");
  } else if (length > kMaxRank) {
    n.Invalid("expected at most ", kMaxRank, " axes, got ", length);
  }
  return n.ok() ? length : 0;
}

Value* SpreadOverAxes(NodeContext& n, emit::Term values, Value* axes,
                      int64_t rank, int64_t fill) {
  Value* all = emit::Iota(n, rank);
  Value* chosen = emit::Gather(n, all, emit::Ints(n, {axes}));
  Value* matches = emit::Equal(n, emit::Unsqueeze(n, all, {1}), chosen);
  // The fill stays out of the sum. Once the graph is saved as ONNX, a runtime
  // may add in float64, which would lose a small value beside INT64_MAX.
  Value* given =
      emit::Sum(n, emit::Where(n, matches, emit::Ints(n, {values}), 0), {1});
  Value* counts = emit::Sum(n, emit::Cast(n, matches, DT_INT64), {1});
  return emit::Where(n, emit::Equal(n, counts, 0), fill, given);
}

}  // namespace ge::onnx
