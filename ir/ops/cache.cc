#include "ir/ops/cache.h"

#include <algorithm>
#include <vector>

#include "base/checked_math.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

// How many of `count` rows a sliding cache of `capacity` has dropped.
absl::StatusOr<int64_t> DroppedRows(int64_t count, int64_t capacity,
                                    int64_t window) {
  if (count <= capacity) return 0;
  if (capacity < window) {
    return InvalidArgument("a sliding cache must have room for its window of ",
                           window, " rows, got ", capacity);
  }
  return RoundUp(count - capacity, capacity - window + 1);
}

absl::Status RequireRowCount(int64_t count, int64_t most) {
  if (count >= 0 && count <= most) return absl::OkStatus();
  return InvalidArgument("expected a count of 0 to ", most,
                         " cached rows, got ", count);
}

absl::StatusOr<ValueType> InferCache(const Operands& in, Dims shape) {
  GE_RETURN_IF_ERROR(
      RequireShape(in[0], {shape[0], shape[1], Dim(), shape[3]}, "the cache"));
  GE_RETURN_IF_ERROR(RequireDataType(in[1], DT_INT64, "the counts"));
  GE_RETURN_IF_ERROR(RequireRank(in[1], 1, "the counts"));
  GE_RETURN_IF_ERROR(RequireBroadcastsTo(in[1], Dims{shape[0]}, "the counts"));
  GE_RETURN_IF_ERROR(RequireIndexType(in[2], "the capacity"));
  GE_RETURN_IF_ERROR(RequireScalar(in[2], "the capacity"));
  shape[2] = in[2].elements ? in[2].elements->front() : Dim();
  if (shape[2].is_constant() && shape[2].value() < 0) {
    return InvalidArgument("the capacity must not be negative, got ", shape[2]);
  }
  return ValueType::Tensor(in[0].dtype, shape);
}

absl::Status MoveCacheRows(const auto& op, Arguments in, const Datum& fresh,
                           Datum& result) {
  const Extents& dims = result.dims();
  const CacheExtents of = {in[0].dims()[2],
                           fresh.has_value() ? fresh.dims()[2] : 0, dims[2]};
  const int64_t row = dims[3] * ElementSize(result.dtype());
  const auto counts = ReadBroadcast<int64_t>(in[1], {dims[0]});
  for (int64_t head = 0; head < dims[0] * dims[1]; ++head) {
    GE_ASSIGN_OR_RETURN(const CacheRows rows,
                        op.Rows(counts[head / dims[1]], of));
    WriteCacheRows(
        rows, row, of.result, in[0].bytes() + head * of.old * row,
        fresh.has_value() ? fresh.bytes() + head * of.fresh * row : nullptr,
        result.mutable_bytes() + head * of.result * row);
  }
  return absl::OkStatus();
}

}  // namespace

void WriteCacheRows(const CacheRows& rows, int64_t row_bytes, int64_t capacity,
                    const uint8_t* old, const uint8_t* fresh, uint8_t* result) {
  uint8_t* next = std::fill_n(result, rows.zeros * row_bytes, 0);
  next = std::copy_n(old + rows.first * row_bytes, rows.kept * row_bytes, next);
  next = std::copy_n(fresh, rows.fresh * row_bytes, next);
  std::fill(next, result + capacity * row_bytes, 0);
}

absl::StatusOr<CacheRows> AppendCache::Rows(int64_t count,
                                            const CacheExtents& of) const {
  GE_RETURN_IF_ERROR(RequireRowCount(
      count, window > 0 ? of.result : std::min(of.old, of.result)));
  GE_ASSIGN_OR_RETURN(const int64_t dropped,
                      DroppedRows(count, of.old, window));
  return CacheRows{.zeros = dropped,
                   .kept = count - dropped,
                   .fresh = std::min(of.fresh, of.result - count)};
}

absl::StatusOr<ValueType> AppendCache::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireInRange(window, 0, INT32_MAX, "window"));
  GE_RETURN_IF_ERROR(RequireRank(in[3], 4, "the new rows"));
  GE_RETURN_IF_ERROR(RequireDataType(in[3], in[0].dtype, "the new rows"));
  return InferCache(in, ShapeOrUnknown(in[3], 4));
}

absl::Status AppendCache::Reference(Arguments in, Results out) const {
  return MoveCacheRows(*this, in, in[3], out[0]);
}

absl::StatusOr<CacheRows> TrimCache::Rows(int64_t count,
                                          const CacheExtents& of) const {
  GE_RETURN_IF_ERROR(RequireRowCount(count, of.old));
  GE_ASSIGN_OR_RETURN(const int64_t dropped,
                      DroppedRows(count, of.result, window));
  return CacheRows{.first = dropped, .kept = count - dropped};
}

absl::StatusOr<ValueType> TrimCache::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireInRange(window, 1, INT32_MAX, "window"));
  GE_RETURN_IF_ERROR(RequireRank(in[0], 4, "the cache"));
  return InferCache(in, ShapeOrUnknown(in[0], 4));
}

absl::Status TrimCache::Reference(Arguments in, Results out) const {
  return MoveCacheRows(*this, in, Datum(), out[0]);
}

void AddCacheOps(OpDefinitions& ops) { AddOps<AppendCache, TrimCache>(ops); }

}  // namespace ge::ir
