#ifndef GEARSHIFT_IR_OPS_QUANTIZATION_H_
#define GEARSHIFT_IR_OPS_QUANTIZATION_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"
#include "ir/ops/contractions.h"

// Composite ops on quantised numbers, which stand for (q - zero) * scale.
namespace ge::ir {

struct Quantize {
  static constexpr OpTraits kTraits = {
      .name = "Quantize",
      .operands = "x, scale, zero?",
      .meaning =
          "Computes `x / scale + zero` in the data type `to`, for a float `x`, "
          "a `scale` of the same type, and a zero point `zero` of the type "
          "`to` that is 0 by default. The quotient is rounded to float32, and "
          "for an integer type then to a whole number, with ties to even. An "
          "integer result saturates, and NaN gives the least integer.",
      .folding = Folding::kLinear,
      .keeps_axes = true,
  };
  DataType to = DT_UINT8;
  int64_t axis = 1;
  int64_t block = 0;
  bool saturate = true;
  void Fields(AttributeVisitor& visit) {
    visit("to", to,
          "The data type of the result, which may be an integer or a float "
          "type.");
    visit("axis", axis,
          "A scale or zero point with more than one element is a vector along "
          "this axis.");
    visit("block", block,
          "If this is not 0, that many neighbours along `axis` share a scale "
          "and zero point. Those then have the shape of the tensor, but with "
          "one entry for each block along `axis`.");
    visit("saturate", saturate,
          "Limits the result in `f16` or an 8-bit float type to the finite "
          "range. Without it, the result overflows as in Cast.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct Dequantize {
  static constexpr OpTraits kTraits = {
      .name = "Dequantize",
      .operands = "q, scale, zero?",
      .meaning =
          "Computes `(q - zero) * scale` in the data type of the float "
          "`scale`. The zero point `zero` has the data type of `q`, and is 0 "
          "by default.",
      .folding = Folding::kLinear,
      .keeps_axes = true,
  };
  int64_t axis = 1;
  int64_t block = 0;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis,
          "A scale or zero point with more than one element is a vector along "
          "this axis.");
    visit("block", block,
          "If this is not 0, that many neighbours along `axis` share a scale "
          "and zero point. Those then have the shape of the tensor, but with "
          "one entry for each block along `axis`.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
  Cuts ShardingCuts(const Node& node) const;
};

// Whether `node` is a Quantize or Dequantize with a single scale and zero
// point, which makes it elementwise.
bool IsPerTensorQuantization(const Node& node);

struct IntegerMatMul {
  static constexpr OpTraits kTraits = {
      .name = "IntegerMatMul",
      .operands = "a, b, a_zero?, b_zero?",
      .meaning =
          "Computes the exact int32 MatMul of `a - a_zero` and `b - b_zero`. "
          "`a` and `b` are integers of at most 8 bits, and each may be signed "
          "or unsigned. A zero point has the data type of its operand, "
          "broadcasts to it, and is 0 by default.",
      .kind = OpKind::kContraction,
      .folding = Folding::kNever,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
  double Flops(const Operands& in, const ValueType& result) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct IntegerConv {
  static constexpr OpTraits kTraits = {
      .name = "IntegerConv",
      .operands = "x, filter, x_zero?, filter_zero?",
      .meaning =
          "Computes the exact int32 Conv of `x - x_zero` and `filter - "
          "filter_zero`, so padding counts as the zero point. `x` and `filter` "
          "are integers of at most 8 bits, and each may be signed or unsigned. "
          "A zero point has the data type of its operand, broadcasts to it, "
          "and is 0 by default.",
      .kind = OpKind::kContraction,
      .folding = Folding::kNever,
      .channels_first_operands = 2,
  };
  Conv conv;
  void Fields(AttributeVisitor& visit) { conv.Fields(visit); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
  double Flops(const Operands& in, const ValueType& result) const;
  Cuts ShardingCuts(const Node& node) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_QUANTIZATION_H_
