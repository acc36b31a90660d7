#ifndef GEARSHIFT_IR_OPS_MOVEMENT_H_
#define GEARSHIFT_IR_OPS_MOVEMENT_H_

#include <cstdint>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that move elements of any type without changing them.
namespace ge::ir {

struct Transpose {
  static constexpr OpTraits kTraits = {
      .name = "Transpose",
      .operands = "x",
      .meaning =
          "Reorders the axes of `x`. Axis i of the result is axis `perm[i]` of "
          "`x`.",
      .kind = OpKind::kInjective,
  };
  std::vector<int64_t> perm;
  void Fields(AttributeVisitor& visit) {
    visit("perm", perm, "The new order. It must name each axis once.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct Concat {
  static constexpr OpTraits kTraits = {
      .name = "Concat",
      .operands = "x, more...",
      .meaning =
          "Joins `x` and `more` along one axis. Their other extents must be "
          "equal.",
      .kind = OpKind::kInjective,
      .keeps_axes = true,
  };
  int64_t axis = 0;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis, "The axis along which they are joined.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct Split {
  static constexpr OpTraits kTraits = {
      .name = "Split",
      .operands = "x, sizes?",
      .meaning =
          "Cuts `x` along one axis, and gives one result for each part. The "
          "integer vector `sizes` holds the extent of each part, and must add "
          "up to the whole. Without it the parts are equal, and their number "
          "must divide the extent.",
      .kind = OpKind::kInjective,
      .shape_operands = 0b10,
      .keeps_axes = true,
  };
  int64_t axis = 0;
  int64_t parts = 1;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis, "The axis that is cut.");
    visit("parts", parts,
          "The number of results. It is needed with `sizes` too.");
  }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct Slice {
  static constexpr OpTraits kTraits = {
      .name = "Slice",
      .operands = "x, starts, ends, steps?",
      .meaning =
          "Takes `start:end:step` of `x` along each of `axes`, as Python does: "
          "negative bounds count from the end, and all bounds are clamped. The "
          "integer vectors `starts`, `ends` and `steps` have one entry for "
          "each of those axes. A step is 1 by default, and may be negative but "
          "not 0.",
      .kind = OpKind::kInjective,
      .shape_operands = 0b1110,
      .keeps_axes = true,
  };
  std::vector<int64_t> axes;
  void Fields(AttributeVisitor& visit) {
    visit("axes", axes, "The axes that are sliced. The others are kept whole.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct Pad {
  static constexpr OpTraits kTraits = {
      .name = "Pad",
      .operands = "x, pads, value?",
      .meaning =
          "Extends `x` along its axes. The integer vector `pads` holds the "
          "amount before each axis, then the amount after each, and a negative "
          "amount crops before anything is added. The scalar `value` is 0 by "
          "default.",
      .kind = OpKind::kInjective,
      .shape_operands = 0b10,
      .keeps_axes = true,
  };
  enum class Mode { kConstant, kEdge, kReflect, kWrap };
  Mode mode = Mode::kConstant;
  void Fields(AttributeVisitor& visit) {
    visit("mode", mode, {"constant", "edge", "reflect", "wrap"},
          "What the new elements hold: `value`, the nearest element, `x` "
          "mirrored without repeating its edge, or `x` repeated from its other "
          "end.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct Gather {
  static constexpr OpTraits kTraits = {
      .name = "Gather",
      .operands = "x, indices",
      .meaning =
          "Picks the slices of `x` at `indices` along one axis, as NumPy's "
          "`take` does. In the result, the shape of the indices takes the "
          "place of that axis.",
      .kind = OpKind::kInjective,
  };
  int64_t axis = 0;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis, "The axis of `x` that is indexed.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct TransData {
  static constexpr OpTraits kTraits = {
      .name = "TransData",
      .operands = "x",
      .meaning =
          "Changes the layout in which `x` is stored, and keeps its logical "
          "shape and its values. If `to` equals `origin`, the result is a "
          "plain tensor.",
      .folding = Folding::kNever,
      .keeps_axes = true,
  };
  Format origin = FORMAT_NCHW;
  Format to = FORMAT_NCHW;
  void Fields(AttributeVisitor& visit) {
    visit("origin", origin, "The format that names the logical axes of `x`.");
    visit("to", to,
          "The format in which the result is stored, such as `NHWC` or "
          "`NC1HWC0`.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  double Flops(const Operands& in, const ValueType& result) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_MOVEMENT_H_
