#include "engine/cpu/block_quantized/matrix.h"

#include <algorithm>
#include <numeric>

#include "formats/cast.h"

namespace ge::cpu {
namespace {

Digit DigitOf(const ir::BlockQuantization& format, DataType stored) {
  if (format.holds_floats()) {
    return stored == DT_FLOAT16 ? Digit::kFloat16 : Digit::kBfloat16;
  }
  if (!format.levels.empty()) return Digit::kLevel;
  return format.bits == 2   ? Digit::kBits2
         : format.bits == 4 ? Digit::kBits4
                            : Digit::kBits8;
}

// The bytes of `tensor` as `rows` rows of `length` elements of `dtype`. Rows
// that have another length are cut, or padded with zeros.
absl::StatusOr<GeTensor> AsRows(const GeTensor& tensor, DataType dtype,
                                int64_t rows, int64_t length) {
  const Buffer& given = tensor.GetData();
  const int64_t from = static_cast<int64_t>(given.size()) / rows;
  const int64_t to = length * ElementSize(dtype);
  if (from == to) {
    return GeTensor::FromBuffer(
        GeTensorDesc(GeShape({rows, length}), FORMAT_ND, dtype), given);
  }
  GE_ASSIGN_OR_RETURN(GeTensor padded, AllocateTensor(dtype, {rows, length}));
  for (int64_t row = 0; row < rows; ++row) {
    uint8_t* const out = padded.MutableData().data() + row * to;
    std::fill(std::copy_n(given.data() + row * from, std::min(from, to), out),
              out + to, 0);
  }
  return padded;
}

absl::StatusOr<GeTensor> RealZeros(const GeTensor& zeros, int64_t rows,
                                   const ir::BlockQuantization& format) {
  if (IsFloat(TypeOf(zeros))) return CastTensor(zeros, DT_FLOAT);
  GE_ASSIGN_OR_RETURN(GeTensor real,
                      AllocateTensor(DT_FLOAT, {rows, format.blocks()}));
  const auto packed = ElementsOf<uint8_t>(zeros);
  const int mask = (1 << format.bits) - 1;
  float* out = MutableElementsOf<float>(real).data();
  for (int64_t row = 0; row < rows; ++row) {
    const uint8_t* bytes = &packed[row * (packed.size() / rows)];
    for (int64_t bit = 0; bit < format.blocks() * format.bits;
         bit += format.bits) {
      *out++ = static_cast<float>(bytes[bit / 8] >> bit % 8 & mask);
    }
  }
  return real;
}

}  // namespace

absl::Status NarrowMatrix::Check(const ir::Node& node,
                                 const ir::BlockQuantization& format) {
  const auto is_constant = [](const ir::Value* v) {
    return v == nullptr || v->constant();
  };
  GE_RETURN_IF_ERROR(
      Needs(node.result()->type.dtype == DT_FLOAT && node.result()->type.shape,
            "float32"));
  GE_RETURN_IF_ERROR(Needs(std::all_of(node.operands().begin() + 1,
                                       node.operands().end(), is_constant) &&
                               node.operand(1)->type.dim(0) != 0,
                           "constant weights, scales and zero points"));
  return Needs(format.holds_floats() || format.block >= format.depth ||
                   format.block * format.bits % 32 == 0,
               "blocks of whole 32-bit words");
}

absl::StatusOr<NarrowMatrix> NarrowMatrix::Create(
    const ir::Node& node, const ir::BlockQuantization& format,
    KernelContext& context) {
  NarrowMatrix matrix;
  const int64_t rows = node.operand(1)->type.dim(0).value();
  const int64_t width = kNarrowVectors * LanesOf(context.isa());
  matrix.digit_ = DigitOf(format, node.operand(1)->type.dtype);
  matrix.bits_ = format.bits;
  matrix.columns_ = rows;
  matrix.depth_ = format.depth;
  matrix.width_ = width;
  matrix.blocks_ = format.holds_floats() ? 1 : format.blocks();
  matrix.block_ = matrix.blocks_ == 1 ? matrix.padded_depth() : format.block;
  std::iota(matrix.levels_.begin(), matrix.levels_.end(), 0.0F);
  std::ranges::copy(format.levels, matrix.levels_.begin());
  // The padding of the inner dimension may reach into a further block.
  matrix.blocks_ = CeilDiv(matrix.padded_depth(), matrix.block_);

  const auto in_panels = [&](size_t operand, DataType dtype, int64_t length,
                             engine::WeightCache::Packer convert) {
    const int64_t streams = operand == 1 ? StreamsFor(format.bits) : 1;
    const int64_t run = format.holds_floats() ? kHalfRunLength : 1;
    return context.weights.Get(
        *node.operand(operand),
        StrCat("narrow panels ", operand, " ", format.bits, " ", rows, " ",
               format.blocks(), " ", length),
        RoundUp(rows, width) * length * ElementSize(dtype),
        [&](const GeTensor& given) -> absl::StatusOr<GeTensor> {
          GE_ASSIGN_OR_RETURN(const GeTensor converted, convert(given));
          GE_ASSIGN_OR_RETURN(const GeTensor plain,
                              AsRows(converted, dtype, rows, length));
          return Pack(plain, {rows, length / (streams * run), streams, run},
                      {WholeAxis(2), BlocksOf(0, width), WholeAxis(1),
                       WholeAxis(3), WithinBlock(0, width)},
                      context);
        });
  };
  const auto as_is = [](const GeTensor& given) -> absl::StatusOr<GeTensor> {
    return given;
  };
  const DataType word = format.holds_floats() ? DT_UINT16 : DT_UINT32;
  GE_ASSIGN_OR_RETURN(
      matrix.digits_,
      in_panels(1, word, matrix.padded_depth() * format.bits / BitWidth(word),
                as_is));
  matrix.first_digit_ = matrix.digits_.GetData().data();
  if (const ir::Value* scales = node.operand(2)) {
    const DataType dtype =
        scales->type.dtype == DT_FLOAT16 ? DT_FLOAT16 : DT_FLOAT;
    GE_ASSIGN_OR_RETURN(
        matrix.scales_,
        in_panels(2, dtype, matrix.blocks_, [&](const GeTensor& given) {
          return TypeOf(given) == dtype ? given : CastTensor(given, dtype);
        }));
    matrix.scale_bytes_ = ElementSize(dtype);
    matrix.first_scale_ = matrix.scales_.GetData().data();
  }
  if (node.operand(3) != nullptr) {
    GE_ASSIGN_OR_RETURN(
        matrix.zeros_,
        in_panels(3, DT_FLOAT, matrix.blocks_, [&](const GeTensor& given) {
          return RealZeros(given, rows, format);
        }));
    matrix.first_zero_ = Floats(matrix.zeros_);
  }
  return matrix;
}

NarrowPanel NarrowMatrix::Panel(int64_t index) const {
  const int64_t first_block = index * blocks_ * width_;
  return {.digits = first_digit_ + index * panel_stride(),
          .stream_stride = panels() * panel_stride(),
          .scales = first_scale_ + first_block * scale_bytes_,
          .zeros = first_zero_ ? first_zero_ + first_block : nullptr,
          .levels = levels_.data(),
          .has_half_scales = scale_bytes_ == 2,
          .depth = padded_depth(),
          .block = block_};
}

}  // namespace ge::cpu
