#ifndef GEARSHIFT_IR_OPS_BLOCK_QUANTIZED_H_
#define GEARSHIFT_IR_OPS_BLOCK_QUANTIZED_H_

#include <cstdint>
#include <span>
#include <vector>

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

// How a matrix of [N, K] is stored in the operands `weights`, `scales` and
// `zeros`.
struct BlockQuantization {
  int64_t depth = 0;
  int64_t bits = 4;
  int64_t block = 32;
  std::vector<double> levels;
  void Fields(AttributeVisitor& visit) {
    visit("depth", depth, "K, the length of a row. It is required.");
    visit("bits", bits,
          "The width of each q, which is 2, 4 or 8. Without `zeros`, the zero "
          "point is 2^(bits - 1). With 16, `weights` is the matrix itself in "
          "float16 or bfloat16, and there are no scales.");
    visit("block", block,
          "How many neighbours in a row share a scale and zero point. The last "
          "block may be shorter.");
    visit("levels", levels,
          "If given, these are 16 numbers, and a 4-bit q stands for "
          "`levels[q] * scale`. There are then no zero points.");
  }

  bool holds_floats() const { return bits == 16; }
  int64_t blocks() const { return CeilDiv(depth, block); }
  // Checks the three operands from `first` on, and gives N.
  absl::StatusOr<Dim> InferRows(const Operands& in, size_t first) const;
  // The matrix in `dtype`, or with `rows` only those rows of it.
  Value* Expand(Builder& b, std::span<Value* const> stored, DataType dtype,
                Value* rows = nullptr) const;
};

struct BlockQuantizedMatMul {
  static constexpr OpTraits kTraits = {
      .name = "BlockQuantizedMatMul",
      .operands = "a, weights, scales?, zeros?",
      .meaning =
          "Multiplies the floats `a` of [..., K] by the transpose of a matrix "
          "of [N, K] whose elements are `(q - zero) * scale`, and gives [..., "
          "N]. Each of the N rows of the uint8 `weights`, of [N, ...], holds K "
          "unsigned numbers q, packed from the low end of each byte, and may "
          "end in padding. The floats `scales` have one entry for each block "
          "of each row, in any shape, and `zeros` is either as many floats or "
          "uint8 whose rows are packed like those of `weights`.",
      .kind = OpKind::kContraction,
      .folding = Folding::kNever,
      .narrow_operands = 0b0110,
  };
  // So many neighbours in a row of `a` share a scale when it is quantised.
  static constexpr int64_t kInputBlock = 32;

  BlockQuantization matrix;
  bool quantize_input = false;
  void Fields(AttributeVisitor& visit) {
    matrix.Fields(visit);
    visit("quantize_input", quantize_input,
          "Rounds each 32 neighbours in a row of `a` to multiples of 1/127 of "
          "their largest magnitude, so that the product is one of integers. A "
          "block must then be a multiple of 32 or a whole row, and there must "
          "be no `levels`.");
  }
  // Whether `quantize_input` may be set.
  bool CanQuantizeInput() const {
    return !matrix.holds_floats() && matrix.levels.empty() &&
           (matrix.block % kInputBlock == 0 || matrix.block >= matrix.depth);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
  double Flops(const Operands& in, const ValueType& result) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct BlockQuantizedGather {
  static constexpr OpTraits kTraits = {
      .name = "BlockQuantizedGather",
      .operands = "indices, weights, scales?, zeros?",
      .meaning =
          "Picks the rows `indices` of a matrix of [N, K] that `weights`, "
          "`scales` and `zeros` hold as "
          "for BlockQuantizedMatMul, and gives float32 of [indices..., K]. A "
          "negative index counts from the end, and one that is out of range is "
          "an error.",
      .folding = Folding::kNever,
      .narrow_operands = 0b0110,
  };
  BlockQuantization matrix;
  void Fields(AttributeVisitor& visit) { matrix.Fields(visit); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
  Cuts ShardingCuts(const Node& node) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_BLOCK_QUANTIZED_H_
