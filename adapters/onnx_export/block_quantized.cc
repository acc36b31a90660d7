// Products with weights that are packed in bytes and scaled in blocks.

#include "ir/ops/block_quantized.h"

#include <bit>
#include <string>
#include <vector>

#include "adapters/onnx_export/rules.h"
#include "base/checked_math.h"
#include "graph/data_type.h"
#include "ir/ops/contractions.h"
#include "ir/ops/quantization.h"
#include "ir/weights/derived_constant.h"

namespace ge::onnx_export {
namespace {

// The stored operands of a BlockQuantizedMatMul, in the forms that ONNX wants.
// Each form is computed when it is written, and once for all its readers.
class PackedMatrix {
 public:
  explicit PackedMatrix(Context& n)
      : n_(n),
        format_(n.op<ir::BlockQuantizedMatMul>().matrix),
        rows_(n.operand(1)->type.dim(0).value()),
        zeros_(n.operand(3)) {}

  // Whether it is constant integers, with zero points that are so too.
  bool is_plain() const {
    return rows_ > 0 && format_.levels.empty() &&
           ir::IsPlainData(n_.operand(1)->constant()) &&
           (!zeros_ || (zeros_->type.dtype == DT_UINT8 &&
                        ir::IsPlainData(zeros_->constant())));
  }

  // Whether MatMulNBits takes blocks of this length.
  bool has_usual_blocks() const {
    return std::has_single_bit<uint64_t>(format_.block) &&
           format_.block >= 16 && format_.block <= 256;
  }

  // The floats of [K, N], in the form in which runtimes look for such weights.
  Value* Dequantized() const {
    const int64_t blocks = format_.blocks();
    Values in = {Columns(*n_.operand(1), format_.depth),
                 emit::Transpose(n_, Scales(), {1, 0}),
                 zeros_ ? Columns(*zeros_, blocks) : nullptr};
    in[1] = n_.As(n_.dtype(), in[1]);
    if (blocks > 1) {
      return n_.Emit(ir::Dequantize{.axis = 0, .block = format_.block}, in);
    }
    for (Value*& parameter : std::span(in).subspan(1)) {
      if (parameter) parameter = emit::Reshape(n_, parameter, {rows_});
    }
    return n_.Emit(ir::Dequantize{.axis = 1}, in);
  }

  // The product as ONNX Runtime's operator, which can also round the input.
  Value* MultiplyPacked(bool quantize_input) const {
    constexpr int64_t kInt8Accuracy = 4;
    const bool keeps_blocks = has_usual_blocks();
    const int64_t block =
        keeps_blocks ? format_.block : ir::BlockQuantizedMatMul::kInputBlock;
    const int64_t blocks = CeilDiv(format_.depth, block);
    Value* scales = Scales();
    if (!keeps_blocks) {
      Value* starts = emit::Mul(n_, emit::Iota(n_, blocks), block);
      scales =
          emit::Gather(n_, scales, emit::Div(n_, starts, format_.block), 1);
    }
    Value* weights = emit::Reshape(
        n_, Repacked(*n_.operand(1), blocks * block, 1, 1, format_.depth),
        {rows_, blocks, block * format_.bits / 8});
    Value* zeros = zeros_ ? Repacked(*zeros_, blocks, block, format_.block,
                                     format_.blocks())
                          : nullptr;
    return n_
        .Onnx("com.microsoft.MatMulNBits",
              {n_.operand(0), weights, n_.As(n_.dtype(), scales), zeros})
        .Int("K", format_.depth)
        .Int("N", rows_)
        .Int("bits", format_.bits)
        .Int("block_size", block)
        .Int("accuracy_level", quantize_input ? kInt8Accuracy : 0)
        .Emit();
  }

 private:
  Value* Scales() const {
    return emit::Reshape(n_, n_.operand(2), {rows_, format_.blocks()});
  }

  // Gives number k of a row of `packed`, in its low bits.
  auto ReaderOf(const Value& packed) const {
    return [row_bytes = packed.type.ElementCount().value() / rows_,
            bits = format_.bits](const uint8_t* from, int64_t row, int64_t k) {
      return from[row * row_bytes + k * bits / 8] >> k * bits % 8;
    };
  }

  Value* Shared(const Value& source, const std::string& form,
                const ir::ConstantPtr& constant) const {
    const auto entry = n_.state().derived.try_emplace(
        {ir::IdentityOf(source.constant()),
         StrCat(form, " of ", format_.bits, " bits")},
        constant);
    return n_.graph().AddConstant(entry.first->second, source.name);
  }

  // The first `count` numbers of each row, as a column. Without zero points
  // they are signed, for which it is enough to flip their top bit.
  Value* Columns(const Value& packed, int64_t count) const {
    const int64_t bits = format_.bits;
    const DataType dtype = bits == 2   ? (zeros_ ? DT_UINT2 : DT_INT2)
                           : bits == 4 ? (zeros_ ? DT_UINT4 : DT_INT4)
                                       : (zeros_ ? DT_UINT8 : DT_INT8);
    const auto unpack = [read = ReaderOf(packed), rows = rows_, count,
                         mask = (1 << bits) - 1,
                         flip = zeros_ ? 0 : 1 << (bits - 1)](
                            const uint8_t* from, uint8_t* to) {
      for (int64_t row = 0; row < rows; ++row) {
        for (int64_t k = 0; k < count; ++k) {
          *to++ = static_cast<uint8_t>((read(from, row, k) & mask) ^ flip);
        }
      }
    };
    return Shared(packed, StrCat(count, " columns in ", dtype),
                  ir::DeriveTransposed(ir::DeriveConstant(
                      packed.constant(), dtype, {rows_, count}, unpack)));
  }

  // Packed rows of `count` numbers. Number k is the old `k * times / over`, or
  // 0 from `end` on.
  Value* Repacked(const Value& packed, int64_t count, int64_t times,
                  int64_t over, int64_t end) const {
    const auto number = [read = ReaderOf(packed), times, over, end](
                            const uint8_t* from, int64_t row, int64_t k) {
      if (times != over) k = k * times / over;
      return k < end ? read(from, row, k) : 0;
    };
    return Shared(
        packed, StrCat(count, " in a row, by ", times, "/", over, " to ", end),
        ir::DerivePacked(packed.constant(), rows_, count, format_.bits,
                         number));
  }

  Context& n_;
  const ir::BlockQuantization& format_;
  int64_t rows_;
  Value* zeros_;
};

Value* LowerBlockQuantizedMatMul(Context& n) {
  const auto& op = n.op<ir::BlockQuantizedMatMul>();
  Value* a = n.operand(0);
  if (op.matrix.holds_floats()) {
    Value* weights = emit::Transpose(n, n.operand(1), {1, 0});
    return n.Emit(ir::MatMul{}, {a, n.As(n.dtype(), weights)});
  }
  const PackedMatrix matrix(n);
  if (!matrix.is_plain()) return Decomposed(n);
  // No standard operator rounds the input. Weights with an axis for the blocks
  // came from MatMulNBits, and go back there too: in the standard form, ONNX
  // Runtime would round their input although the model does not.
  const bool was_packed =
      n.operand(1)->type.rank() == 3 && matrix.has_usual_blocks();
  if ((op.quantize_input || was_packed) &&
      (n.dtype() == DT_FLOAT || n.dtype() == DT_FLOAT16)) {
    return matrix.MultiplyPacked(op.quantize_input);
  }
  return op.quantize_input ? Decomposed(n)
                           : n.Emit(ir::MatMul{}, {a, matrix.Dequantized()});
}

}  // namespace

void AddBlockQuantizedRules(Rules& rules) {
  // The decomposition unpacks only the rows that it has picked.
  rules.Add({"BlockQuantizedGather"}, Decomposed);
  rules.Add({"BlockQuantizedMatMul"}, LowerBlockQuantizedMatMul);
}

}  // namespace ge::onnx_export
