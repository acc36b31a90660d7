#ifndef GEARSHIFT_IR_OPS_SHAPES_H_
#define GEARSHIFT_IR_OPS_SHAPES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that read or change shapes. Shapes are int64 vectors. Here and in every
// other family, a negative axis counts from the end.
namespace ge::ir {

// The extents of x.
struct ShapeOf {
  static constexpr OpTraits kTraits = {.name = "Shape",
                                       .kind = OpKind::kShapeQuery};
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Shape arithmetic in closed form: a tensor of `shape` whose elements are
// `values`, in which symbols[i] stands for the extent of axes[i] of operand i.
struct Dimensions {
  static constexpr OpTraits kTraits = {.name = "Dimensions",
                                       .kind = OpKind::kShapeQuery,
                                       .min_operands = 0,
                                       .max_operands = kVariadic};
  Dims values;
  std::vector<int64_t> shape;
  DataType dtype = DT_INT64;
  std::vector<std::string> symbols;
  std::vector<int64_t> axes;
  void Fields(AttributeVisitor& visit) {
    visit("values", values);
    visit("shape", shape);
    visit("dtype", dtype);
    visit("symbols", symbols);
    visit("axes", axes);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Reshape(x, shape). One entry may be -1, for the rest; 0 means 0.
struct Reshape {
  static constexpr OpTraits kTraits = {.name = "Reshape",
                                       .kind = OpKind::kView,
                                       .min_operands = 2,
                                       .shape_operands = 0b10};
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Removes `axes`, whose extents must be 1.
struct Squeeze {
  static constexpr OpTraits kTraits = {.name = "Squeeze",
                                       .kind = OpKind::kView};
  std::vector<int64_t> axes;
  void Fields(AttributeVisitor& visit) { visit("axes", axes); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Inserts extents of 1 so that they are at `axes` of the result.
struct Unsqueeze {
  static constexpr OpTraits kTraits = {.name = "Unsqueeze",
                                       .kind = OpKind::kView};
  std::vector<int64_t> axes;
  void Fields(AttributeVisitor& visit) { visit("axes", axes); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Expand(x, shape): x broadcast against `shape`, both ways.
struct Expand {
  static constexpr OpTraits kTraits = {.name = "Expand",
                                       .kind = OpKind::kInjective,
                                       .min_operands = 2,
                                       .shape_operands = 0b10};
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Iota(count): 0, 1, ... count - 1 in int64, for a scalar count. Empty if that
// is negative.
struct Iota {
  static constexpr OpTraits kTraits = {.name = "Iota", .shape_operands = 0b1};
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_SHAPES_H_
