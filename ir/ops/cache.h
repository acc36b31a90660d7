#ifndef GEARSHIFT_IR_OPS_CACHE_H_
#define GEARSHIFT_IR_OPS_CACHE_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that keep the keys or values of attention from one run to the next.
namespace ge::ir {

// Where one sample's rows go: `zeros` rows of zeros, then `kept` rows of the
// old cache from `first` on, then `fresh` new rows, and zeros for the rest.
struct CacheRows {
  int64_t zeros = 0;
  int64_t first = 0;
  int64_t kept = 0;
  int64_t fresh = 0;
};

// The numbers of rows in the old cache, the new rows, and the result.
struct CacheExtents {
  int64_t old = 0;
  int64_t fresh = 0;
  int64_t result = 0;
};

struct AppendCache {
  static constexpr OpTraits kTraits = {
      .name = "AppendCache",
      .operands = "cache, counts, capacity, fresh",
      .meaning =
          "Gives a cache of [B, G, capacity, D], in which each sample has its "
          "first `counts` rows of `cache`, of [B, G, P, D], then as many rows "
          "of `fresh`, of [B, G, M, D], as fit, and then zeros. `counts` is "
          "int64 of [B] or [1], and `capacity` is an integer scalar.",
      .shape_operands = 0b100,
      .folding = Folding::kNever,
  };
  int64_t window = 0;
  void Fields(AttributeVisitor& visit) {
    visit("window", window,
          "If this is not 0, `cache` is what TrimCache left with that window. "
          "The rows that it dropped come back as zeros.");
  }
  absl::StatusOr<CacheRows> Rows(int64_t count, const CacheExtents& of) const;
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct TrimCache {
  static constexpr OpTraits kTraits = {
      .name = "TrimCache",
      .operands = "cache, counts, capacity",
      .meaning =
          "Gives the latest of each sample's first `counts` rows of `cache`, "
          "of [B, G, P, D], at the start of [B, G, capacity, D], and then "
          "zeros. It drops the oldest rows, `capacity - window + 1` at a time, "
          "until the rest fit.",
      .shape_operands = 0b100,
      .folding = Folding::kNever,
  };
  int64_t window = 1;
  void Fields(AttributeVisitor& visit) {
    visit("window", window, "So many of the latest rows always stay.");
  }
  absl::StatusOr<CacheRows> Rows(int64_t count, const CacheExtents& of) const;
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Writes one head of a new cache of `capacity` rows.
void WriteCacheRows(const CacheRows& rows, int64_t row_bytes, int64_t capacity,
                    const uint8_t* old, const uint8_t* fresh, uint8_t* result);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_CACHE_H_
