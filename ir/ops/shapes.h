#ifndef GEARSHIFT_IR_OPS_SHAPES_H_
#define GEARSHIFT_IR_OPS_SHAPES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that read or change shapes.
namespace ge::ir {

struct ShapeOf {
  static constexpr OpTraits kTraits = {
      .name = "Shape",
      .operands = "x",
      .meaning = "Gives the extents of `x`, as an int64 vector.",
      .kind = OpKind::kShapeQuery,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct Dimensions {
  static constexpr OpTraits kTraits = {
      .name = "Dimensions",
      .operands = "tensors...",
      .meaning =
          "Gives a tensor whose elements are expressions over extents of the "
          "`tensors`, whose data it does not read. Passes replace chains of "
          "shape arithmetic with it.",
      .kind = OpKind::kShapeQuery,
  };
  Dims values;
  std::vector<int64_t> shape;
  DataType dtype = DT_INT64;
  std::vector<std::string> symbols;
  std::vector<int64_t> axes;
  void Fields(AttributeVisitor& visit) {
    visit("values", values,
          "The elements in row-major order, such as `dims[2*n,3]`.");
    visit("shape", shape, "The shape of the result.");
    visit("dtype", dtype,
          "The data type of the result, which is an integer type or bool.");
    visit("symbols", symbols,
          "One name for each operand. In `values`, `symbols[i]` stands for the "
          "extent of axis `axes[i]` of operand i.");
    visit("axes", axes, "One axis for each operand.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct Reshape {
  static constexpr OpTraits kTraits = {
      .name = "Reshape",
      .operands = "x, shape",
      .meaning =
          "Gives the elements of `x`, in the same order, with the extents in "
          "the integer vector `shape`. One entry may be -1, which stands for "
          "the extent that remains. Unlike in ONNX, an entry of 0 always means "
          "an extent of 0.",
      .kind = OpKind::kView,
      .shape_operands = 0b10,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct Squeeze {
  static constexpr OpTraits kTraits = {
      .name = "Squeeze",
      .operands = "x",
      .meaning = "Removes axes of extent 1 from `x`.",
      .kind = OpKind::kView,
  };
  std::vector<int64_t> axes;
  void Fields(AttributeVisitor& visit) {
    visit("axes", axes, "The axes to remove. An empty list removes none.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct Unsqueeze {
  static constexpr OpTraits kTraits = {
      .name = "Unsqueeze",
      .operands = "x",
      .meaning = "Inserts axes of extent 1 into `x`.",
      .kind = OpKind::kView,
  };
  std::vector<int64_t> axes;
  void Fields(AttributeVisitor& visit) {
    visit("axes", axes, "The positions of the new axes in the result.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct Expand {
  static constexpr OpTraits kTraits = {
      .name = "Expand",
      .operands = "x, shape",
      .meaning =
          "Broadcasts `x` against the extents in the integer vector `shape`. "
          "An entry of 1 keeps the extent of `x`.",
      .kind = OpKind::kInjective,
      .shape_operands = 0b10,
      .keeps_axes = true,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct Iota {
  static constexpr OpTraits kTraits = {
      .name = "Iota",
      .operands = "count",
      .meaning =
          "Gives the int64 vector of 0, 1 and so on up to `count - 1`, for an "
          "integer scalar `count`. A negative count gives an empty vector.",
      .shape_operands = 0b1,
      .folding = Folding::kLinear,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_SHAPES_H_
