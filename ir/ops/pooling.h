#ifndef GEARSHIFT_IR_OPS_POOLING_H_
#define GEARSHIFT_IR_OPS_POOLING_H_

#include <cstdint>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"
#include "ir/ops/window.h"

// Windowed reductions of [N, C, spatial...]. Global pooling is a plain
// reduction.
namespace ge::ir {

// Padding takes no part.
struct MaxPool {
  static constexpr OpTraits kTraits = {.name = "MaxPool"};
  std::vector<int64_t> size;
  Window window;
  void Fields(AttributeVisitor& visit) {
    visit("size", size);
    window.Fields(visit);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Where MaxPool finds each result, the first of equals: an int64 offset in
// row-major order among the spatial axes. -1 if the window holds only padding.
struct MaxPoolIndices {
  static constexpr OpTraits kTraits = {.name = "MaxPoolIndices"};
  std::vector<int64_t> size;
  Window window;
  void Fields(AttributeVisitor& visit) {
    visit("size", size);
    window.Fields(visit);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// With `count_padding`, padding counts in the divisor; ceil_mode's overhang
// never does.
struct AveragePool {
  static constexpr OpTraits kTraits = {.name = "AveragePool"};
  std::vector<int64_t> size;
  Window window;
  bool count_padding = false;
  void Fields(AttributeVisitor& visit) {
    visit("size", size);
    window.Fields(visit);
    visit("count_padding", count_padding);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_POOLING_H_
