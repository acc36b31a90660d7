// The ops on attention's caches. Each gathers the rows of its result from
// those that it was given and one row of zeros.

#include "adapters/onnx_export/rules.h"
#include "ir/ops/cache.h"
#include "ir/ops/indexing.h"

namespace ge::onnx_export {
namespace {

// How many of `counts` rows a sliding cache of `capacity` has dropped.
Value* CountDropped(Context& n, Value* counts, Value* capacity,
                    int64_t window) {
  Value* step = emit::Max(n, emit::Sub(n, capacity, window - 1), 1);
  Value* excess = emit::Max(n, emit::Sub(n, counts, capacity), 0);
  Value* steps =
      emit::Div(n, emit::Add(n, excess, emit::Sub(n, step, 1)), step);
  return emit::Mul(n, steps, step);
}

// Joins `parts` of [B, G, any, D], and picks the `rows` of [B or 1, capacity].
// A row past the last holds zeros.
Value* PickRows(Context& n, Values parts, Value* rows) {
  Value* samples = emit::Extents(n, parts.back(), 0, 2);
  Value* width = emit::Extent(n, parts.back(), 3);
  // Where the cache does not declare its width, an empty one may have any.
  if (parts[0]->type.dim(3) != parts.back()->type.dim(3)) {
    parts[0] = emit::Reshape(n, parts[0],
                             {samples, emit::Extent(n, parts[0], 2), width});
  }
  parts.push_back(emit::Full(n, n.dtype(), {samples, 1, width}, 0));
  Value* source = emit::Concat(n, parts, 2);
  rows = emit::Min(n, rows, emit::Sub(n, emit::Extent(n, source, 2), 1));
  return n.Emit(ir::GatherND{.batch_dims = 2},
                {source, emit::Expand(n, emit::Unsqueeze(n, rows, {1, 3}),
                                      {samples, 1, 1})});
}

Value* LowerAppendCache(Context& n) {
  Value* counts = emit::Unsqueeze(n, n.operand(1), {1});
  Value* old = emit::Extent(n, n.operand(0), 2);
  Value* rows = emit::Iota(n, n.operand(2));
  Value* kept = rows;
  if (const int64_t window = n.op<ir::AppendCache>().window; window > 0) {
    kept = emit::Sub(n, rows, CountDropped(n, counts, old, window));
    kept = emit::Where(n, emit::Less(n, kept, 0), INT64_MAX, kept);
  }
  Value* fresh = emit::Add(n, emit::Sub(n, rows, counts), old);
  return PickRows(n, {n.operand(0), n.operand(3)},
                  emit::Where(n, emit::Less(n, rows, counts), kept, fresh));
}

Value* LowerTrimCache(Context& n) {
  Value* counts = emit::Unsqueeze(n, n.operand(1), {1});
  Value* capacity = n.AsScalar(n.Int64s(n.operand(2)));
  Value* rows = emit::Add(
      n, emit::Iota(n, capacity),
      CountDropped(n, counts, capacity, n.op<ir::TrimCache>().window));
  return PickRows(n, {n.operand(0)},
                  emit::Where(n, emit::Less(n, rows, counts), rows, INT64_MAX));
}

}  // namespace

void AddCacheRules(Rules& rules) {
  rules.Add({"AppendCache"}, LowerAppendCache);
  rules.Add({"TrimCache"}, LowerTrimCache);
}

}  // namespace ge::onnx_export
