#include "ir/weights/quantize_matrix.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>

#include "formats/cast.h"
#include "graph/host_tensor.h"
#include "ir/weights/block_search.h"
#include "ir/weights/derived_constant.h"

namespace ge::ir {
namespace {

constexpr int64_t kBlockLength = BlockBatch::kLength;
constexpr int64_t kBatchRows = BlockBatch::kCount;
// Below this, a subnormal float16 has fewer than five significant bits.
constexpr float kLeastHalfScale = 0x1p-20F;
// It leaves room for the search, which may stretch a scale.
constexpr float kLargestHalfScale = 0x1p15F;

// One attempt at a matrix, with scales of one type.
class MatrixQuantizer {
 public:
  MatrixQuantizer(const MatrixRecipe& recipe, const Buffer& data)
      : recipe_(recipe),
        data_(data.data()),
        dtype_(recipe.source->desc().GetDataType()),
        rows_(recipe.rows()),
        depth_(recipe.depth()),
        blocks_(CeilDiv(depth_, kBlockLength)) {}

  absl::StatusOr<QuantizedMatrix> Run(DataType scale_type, ThreadPool& pool) {
    GE_ASSIGN_OR_RETURN(
        GeTensor weights,
        AllocateTensor(DT_UINT8, {rows_, blocks_ * recipe_.bits * 4}));
    GE_ASSIGN_OR_RETURN(GeTensor scales,
                        AllocateTensor(DT_FLOAT, {rows_, blocks_}));
    words_ = weights.MutableData().data();
    scales_ = MutableElementsOf<float>(scales).data();
    half_scales_ = scale_type == DT_FLOAT16;
    pool.For(CeilDiv(rows_, kBatchRows), [&](int64_t band, int /*worker*/) {
      QuantizeRows(band * kBatchRows);
    });
    GE_ASSIGN_OR_RETURN(scales, CastTensor(scales, scale_type));
    return QuantizedMatrix{weights, scales};
  }

  bool is_finite() const { return is_finite_; }
  bool suits_half_scales() const { return suits_half_scales_; }

 private:
  void QuantizeRows(int64_t first) {
    const int64_t count = std::min(kBatchRows, rows_ - first);
    BlockBatch batch;
    for (int64_t block = 0; block < blocks_; ++block) {
      Read(first, count, block * kBlockLength, batch);
      SearchBlocks(batch, recipe_.bits, half_scales_, recipe_.isa);
      for (int64_t lane = 0; lane < count; ++lane) {
        Write(batch, lane, (first + lane) * blocks_ + block);
      }
    }
  }

  // Fills `batch` from position `k` of `count` rows, and pads it with zeros.
  void Read(int64_t first, int64_t count, int64_t k, BlockBatch& batch) const {
    const int64_t length = std::min(kBlockLength, depth_ - k);
    if (count < kBatchRows || length < kBlockLength) batch.weights = {};
    if (recipe_.transposed) {
      for (int64_t i = 0; i < length; ++i) {
        Widen((k + i) * rows_ + first, count, batch.weights[i].data());
      }
      return;
    }
    std::array<float, kBlockLength> row;
    for (int64_t lane = 0; lane < count; ++lane) {
      Widen((first + lane) * depth_ + k, length, row.data());
      for (int64_t i = 0; i < length; ++i) batch.weights[i][lane] = row[i];
    }
  }

  void Widen(int64_t position, int64_t count, float* out) const {
    if (dtype_ == DT_FLOAT) {
      std::memcpy(out, data_ + position * 4, count * 4);
    } else {
      CastElements(dtype_, data_ + position * 2, DT_FLOAT, out, count,
                   recipe_.isa);
    }
  }

  void Write(const BlockBatch& batch, int64_t lane, int64_t block) {
    const int bits = recipe_.bits;
    for (int word = 0; word < bits; ++word) {
      std::memcpy(words_ + (block * bits + word) * 4, &batch.words[word][lane],
                  4);
    }
    scales_[block] = batch.scales[lane];
    const float step =
        batch.largest[lane] / static_cast<float>(1 << (bits - 1));
    if (!std::isfinite(step)) is_finite_ = false;
    if (step > kLargestHalfScale || (step > 0 && step < kLeastHalfScale)) {
      suits_half_scales_ = false;
    }
  }

  const MatrixRecipe& recipe_;
  const uint8_t* data_;
  DataType dtype_;
  int64_t rows_;
  int64_t depth_;
  int64_t blocks_;
  uint8_t* words_ = nullptr;
  float* scales_ = nullptr;
  bool half_scales_ = true;
  std::atomic<bool> is_finite_ = true;
  std::atomic<bool> suits_half_scales_ = true;
};

}  // namespace

BlockQuantization MatrixRecipe::format() const {
  return {.depth = depth(), .bits = bits, .block = kBlockLength};
}

absl::StatusOr<std::optional<QuantizedMatrix>> QuantizeMatrix(
    const MatrixRecipe& recipe, ThreadPool& pool) {
  GE_ASSIGN_OR_RETURN(const Buffer data, PeekAtAll(recipe.source));
  MatrixQuantizer quantizer(recipe, data);
  GE_ASSIGN_OR_RETURN(QuantizedMatrix matrix, quantizer.Run(DT_FLOAT16, pool));
  if (!quantizer.is_finite()) return std::optional<QuantizedMatrix>();
  if (!quantizer.suits_half_scales()) {
    GE_ASSIGN_OR_RETURN(matrix, quantizer.Run(DT_FLOAT, pool));
  }
  return std::optional(std::move(matrix));
}

}  // namespace ge::ir
