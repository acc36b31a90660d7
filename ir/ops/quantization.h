#ifndef GEARSHIFT_IR_OPS_QUANTIZATION_H_
#define GEARSHIFT_IR_OPS_QUANTIZATION_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"
#include "ir/ops/contractions.h"

// Composite ops on quantised numbers, which stand for (q - zero) * scale.
//
// A scale or zero point is one element for the whole tensor, or a vector along
// `axis`. With a `block` size it has the tensor's shape instead, except that
// along `axis` it has one entry for each block. An absent zero point is 0.
namespace ge::ir {

// Quantize(x, scale, zero?) rounds x / scale to float32, and for an integer
// type on to a whole number, with ties to even. It then adds the zero point and
// saturates; NaN gives the least integer. Without `saturate`, a float type
// overflows as in Cast.
struct Quantize {
  static constexpr OpTraits kTraits = {
      .name = "Quantize", .min_operands = 2, .max_operands = 3};
  DataType to = DT_UINT8;
  int64_t axis = 1;
  int64_t block = 0;
  bool saturate = true;
  void Fields(AttributeVisitor& visit) {
    visit("to", to);
    visit("axis", axis);
    visit("block", block);
    visit("saturate", saturate);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
};

// Dequantize(q, scale, zero?) has the type of the scale.
struct Dequantize {
  static constexpr OpTraits kTraits = {
      .name = "Dequantize", .min_operands = 2, .max_operands = 3};
  int64_t axis = 1;
  int64_t block = 0;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis);
    visit("block", block);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
};

class Node;
// Whether `node` is one of those two with a single scale and zero point, which
// makes it elementwise.
bool IsPerTensorQuantization(const Node& node);

// These two take (a, b, a_zero?, b_zero?): integers of at most 8 bits, signed
// or not, and zero points of the same types that broadcast to them. They give
// the exact int32 product of a - a_zero and b - b_zero.
struct IntegerMatMul {
  static constexpr OpTraits kTraits = {.name = "IntegerMatMul",
                                       .kind = OpKind::kContraction,
                                       .min_operands = 2,
                                       .max_operands = 4};
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
};

// Padding stands for 0, so it holds the zero point.
struct IntegerConv {
  static constexpr OpTraits kTraits = {.name = "IntegerConv",
                                       .kind = OpKind::kContraction,
                                       .min_operands = 2,
                                       .max_operands = 4};
  Conv conv;
  void Fields(AttributeVisitor& visit) { conv.Fields(visit); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_QUANTIZATION_H_
