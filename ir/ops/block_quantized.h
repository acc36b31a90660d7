#ifndef GEARSHIFT_IR_OPS_BLOCK_QUANTIZED_H_
#define GEARSHIFT_IR_OPS_BLOCK_QUANTIZED_H_

#include <cstdint>

#include "base/checked_math.h"
#include "graph/op.h"
#include "ir/emit.h"
#include "ir/ops/attribute_visitor.h"

// Composite ops on weights that are packed in bytes and scaled in blocks.
namespace ge::ir {

// Unsigned numbers of 2, 4 or 8 bits, packed into bytes from the low end.
class PackedBits {
 public:
  PackedBits(Builder& b, int64_t bits) : b_(b), bits_(bits) {}

  static bool Allows(int64_t bits) {
    return bits == 2 || bits == 4 || bits == 8;
  }

  // The first `count` numbers along the last axis of `bytes`.
  Value* Unpack(Value* bytes, emit::Term count) const;
  // The zero point of a tensor that states none.
  Value* Midpoint() const { return b_.Scalar(dtype(), 1 << (bits_ - 1)); }

 private:
  DataType dtype() const {
    return bits_ == 2 ? DT_UINT2 : bits_ == 4 ? DT_UINT4 : DT_UINT8;
  }

  Builder& b_;
  int64_t bits_;
};

struct BlockQuantizedMatMul {
  static constexpr OpTraits kTraits = {
      .name = "BlockQuantizedMatMul",
      .operands = "a, weights, scales, zeros?",
      .meaning =
          "Multiplies the floats `a` of [..., K] by the transpose of a matrix "
          "of [N, K] whose elements are `(q - zero) * scale`, and gives [..., "
          "N]. Each of the N rows of the uint8 `weights` holds K unsigned "
          "numbers q, packed from the low end of each byte, and may end in "
          "padding. `scales` has the data type of `a` and one entry for each "
          "block of a row, and `zeros` is either floats of that shape or uint8 "
          "that is packed like `weights`.",
      .folding = Folding::kNever,
  };
  int64_t depth = 0;
  int64_t bits = 4;
  int64_t block = 32;
  void Fields(AttributeVisitor& visit) {
    visit("depth", depth, "K, the length of the sums. It is required.");
    visit("bits", bits,
          "The width of each q, which is 2, 4 or 8. Without `zeros`, the zero "
          "point is 2^(bits - 1).");
    visit("block", block,
          "How many neighbours in a row share a scale and zero point. The last "
          "block may be shorter.");
  }
  int64_t blocks() const { return CeilDiv(depth, block); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
  double Flops(const Operands& in, const ValueType& result) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_BLOCK_QUANTIZED_H_
