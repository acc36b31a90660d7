// Attention, a head at a time. Only a few rows of scores exist at once, and the
// heads are read from and written to their places in the projections.
#include "ir/ops/attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "base/floating_point.h"
#include "engine/cpu/attention/heads.h"
#include "engine/cpu/attention/kernels.h"
#include "engine/cpu/gemm/microkernel.h"
#include "engine/cpu/gemm/panels.h"
#include "engine/cpu/kernel_support.h"
#include "engine/cpu/rows/rows_simd.h"
#include "formats/strided_copy.h"

namespace ge::cpu {
namespace {

// Queries are taken this many tiles at a time, which share each panel of keys
// while it is in the L1 cache.
constexpr int64_t kQueryTiles = 4;
// So many rows of the widest panel of values fill 32 KiB, the smallest L1
// cache.
constexpr int64_t kValueRows = 128;
constexpr float kHidden = -std::numeric_limits<float>::infinity();

struct Query {
  int64_t image;
  int64_t head;
  int64_t row;
};

// The mask or `keep`, which broadcast to [batch, heads, queries, keys].
template <typename T>
class ScoreOperand {
 public:
  ScoreOperand(const ir::Operands& operands, size_t index) : index_(index) {
    if (operands.has(index)) {
      strides_ = BroadcastStrides(StoredDims(operands[index]), 4);
    }
  }

  bool exists() const { return !strides_.empty(); }

  // Follows Heads::Stack().
  void Stack(int64_t group) {
    if (exists()) strides_[2] = std::exchange(strides_[1], strides_[1] * group);
  }

  // Null without the operand. One element for all keys is spread over `buffer`.
  const T* Row(const Frame& frame, const Query& query,
               std::span<T> buffer) const {
    if (!exists()) return nullptr;
    const T* row = frame.operand<T>(index_) + query.image * strides_[0] +
                   query.head * strides_[1] + query.row * strides_[2];
    if (strides_[3] != 0 || buffer.empty()) return row;
    std::ranges::fill(buffer, *row);
    return buffer.data();
  }

 private:
  size_t index_;
  Extents strides_;
};

class BoundAttention {
 public:
  BoundAttention(const ir::Attention& op, Isa isa,
                 const Microkernel& microkernel, int threads,
                 const ir::Operands& operands, const ir::ValueType& result)
      : op_(op),
        microkernel_(microkernel),
        rows_(RowRoutinesFor(isa)),
        q_(operands[0], op.heads),
        k_(operands[1],
           operands[1].dim(-1).value() / std::max<int64_t>(q_.width, 1)),
        v_(operands[2], k_.heads),
        out_(result, op.heads),
        mask_(operands, 3),
        keep_(operands, 4),
        // The odd cache line keeps rows out of each other's cache sets.
        key_stride_(RoundUp(k_.rows, kMaxLanes) | kMaxLanes),
        value_stride_(RoundUp(v_.width, kMaxLanes)) {
    // The queries of one token that share their keys can share the packing too.
    if (q_.rows == 1 && k_.heads > 0 && q_.heads > k_.heads) {
      const int64_t group = q_.heads / k_.heads;
      q_.Stack(group);
      out_.Stack(group);
      mask_.Stack(group);
      keep_.Stack(group);
    }
    const CopyOptions options = {.isa = isa, .stores = Stores::kCached};
    const int64_t row = packs() ? words_ : k_.row_stride;
    const int64_t panels = k_.rows / panel_width_;
    const CopyAxis along = {words_, 1, panel_width_};
    pack_keys_ = StridedCopy(
        CopyAxes{{panels, panel_width_ * row, panel_width_ * words_},
                 {panel_width_, row, 1},
                 along},
        kFloatBytes, options);
    pack_last_keys_ =
        StridedCopy(CopyAxes{{k_.rows % panel_width_, row, 1}, along},
                    kFloatBytes, options);
    copy_values_ = StridedCopy(
        CopyAxes{{v_.rows, v_.row_stride, value_stride_}, {v_.width, 1, 1}},
        kFloatBytes, options);
    if (q_.batch * q_.heads < threads) {
      row_blocks_ = std::min<int64_t>(threads, CeilDiv(q_.rows, query_rows_));
    }
  }

  // Keys, values, scores, one row of the mask, and packed queries or keys.
  int64_t scratch_floats() const {
    return key_floats() + (query_rows_ + 1) * key_stride_ +
           v_.rows * value_stride_ +
           RoundUp(packs() ? std::max(k_.rows, query_rows_) * words_ : 0,
                   kMaxLanes);
  }

  absl::Status operator()(const Frame& frame) const {
    const int64_t heads = q_.batch * q_.heads;
    ForTasks(frame.pool, heads * row_blocks_, heads * q_.rows * k_.rows * 4,
             [&](int64_t task, int worker) {
               RunTask(task, frame,
                       reinterpret_cast<float*>(frame.scratch) +
                           worker * scratch_floats());
             });
    return absl::OkStatus();
  }

 private:
  bool packs() const { return microkernel_.packs(); }

  int64_t key_floats() const {
    return RoundUp(RoundUp(k_.rows, panel_width_) * words_, kMaxLanes);
  }

  void PackHead(const float* k, const float* v, float* keys, float* values,
                float* spare) const {
    if (packs()) {
      microkernel_.pack_a({k, k_.row_stride, k_.rows, k_.width, spare, words_});
      k = spare;
      microkernel_.pack_b(
          {v, v_.row_stride, v_.rows, v_.width, values, value_stride_});
    } else {
      if (v_.width < value_stride_) {
        std::fill_n(values, v_.rows * value_stride_, 0.0F);
      }
      copy_values_.Run(v, values);
    }
    const int64_t whole = k_.rows / panel_width_ * panel_width_;
    // Whole vectors are multiplied, so their spare lanes must not be stale.
    std::fill(keys + whole * words_, keys + key_floats(), 0.0F);
    pack_keys_.Run(k, keys);
    pack_last_keys_.Run(k + whole * (packs() ? words_ : k_.row_stride),
                        keys + whole * words_);
  }

  void RunTask(int64_t task, const Frame& frame, float* keys) const {
    // The weights of distant keys are often subnormal.
    const FlushSubnormals flush;
    const int64_t image = task / row_blocks_ / q_.heads;
    const int64_t head = task / row_blocks_ % q_.heads;
    const int64_t shared_head = head / (q_.heads / k_.heads);
    float* values = keys + key_floats();
    float* scores = values + v_.rows * value_stride_;
    float* mask_row = scores + query_rows_ * key_stride_;
    float* spare = mask_row + key_stride_;
    const float* v = frame.operand<float>(2) + v_.Offset(image, shared_head);
    PackHead(frame.operand<float>(1) + k_.Offset(image, shared_head), v, keys,
             values, spare);
    // A weight of 0 hides only a finite value.
    const bool skips_hidden =
        mask_.exists() && !op_.literal &&
        !rows_.all_finite(v, v_.rows, v_.row_stride, v_.width);

    const Range share = PartOf(q_.rows, row_blocks_, task % row_blocks_);
    for (int64_t row = share.begin; row < share.end; row += query_rows_) {
      const int64_t rows = std::min(query_rows_, share.end - row);
      const float* q = frame.operand<float>(0) + q_.Offset(image, head, row);
      if (packs())
        microkernel_.pack_a({q, q_.row_stride, rows, q_.width, spare, words_});
      Score(packs() ? spare : q, rows, keys, scores);
      float* out = frame.result<float>() + out_.Offset(image, head, row);
      std::array<float, kQueryTiles * kMaxTileRows> factors;
      for (int64_t r = 0; r < rows; ++r) {
        const Query query = {image, head, row + r};
        float* weights = scores + r * key_stride_;
        DropScores(frame, query, mask_row, weights);
        const float* mask =
            mask_.Row(frame, query, std::span(mask_row, k_.rows));
        factors[r] = Exponentiate(weights, mask);
        if (skips_hidden) {
          WeighVisible(weights, mask, v, values, out + r * out_.row_stride);
        }
      }
      if (!skips_hidden) Weigh(scores, rows, values, out);
      for (int64_t r = 0; r < rows; ++r) {
        rows_.scale(factors[r], v_.width, out + r * out_.row_stride);
      }
    }
  }

  // Whole vectors of scores are computed; those past the keys are not read.
  void Score(const float* q, int64_t rows, const float* keys,
             float* scores) const {
    const std::array<GemmSegment, 1> depth = {{{.length = words_}}};
    const int64_t columns = RoundUp(k_.rows, microkernel_.lanes);
    const size_t size = words_ * panel_width_;
    for (int64_t at = 0; at < columns; at += panel_width_, keys += size) {
      microkernel_.multiply({.rows = rows,
                             .columns = std::min(columns - at, panel_width_),
                             .segments = depth,
                             .a = q,
                             .a_stride = packs() ? words_ : q_.row_stride,
                             .b = keys,
                             .b_stride = panel_width_,
                             .c = scores + at,
                             .c_row_stride = key_stride_,
                             .c_vector_stride = microkernel_.lanes,
                             .upcoming = {keys + size, size}});
    }
  }

  // Multiplies the scores by the values. It takes the values in parts that stay
  // in the L1 cache while all the rows pass.
  void Weigh(float* scores, int64_t rows, const float* values,
             float* out) const {
    if (packs()) {
      microkernel_.pack_a(
          {scores, key_stride_, rows, k_.rows, scores, key_stride_});
    }
    const int64_t words = microkernel_.Words(k_.rows);
    const int64_t parts = std::max<int64_t>(CeilDiv(words, kValueRows), 1);
    for (int64_t at = 0; at < v_.width; at += panel_width_) {
      for (int64_t i = 0; i < parts; ++i) {
        const Range part = PartOf(words, parts, i);
        const std::array<GemmSegment, 1> depth = {
            {{part.begin, part.begin, part.size()}}};
        microkernel_.multiply(
            {.rows = rows,
             .columns = std::min(v_.width - at, panel_width_),
             .segments = depth,
             .a = scores,
             .a_stride = key_stride_,
             .b = values + at,
             .b_stride = value_stride_,
             .c = out + at,
             .c_row_stride = out_.row_stride,
             .c_vector_stride = microkernel_.lanes,
             .finish = {.addend = i > 0 ? out + at : nullptr},
             .upcoming = {values + part.end * value_stride_,
                          static_cast<size_t>(part.size() * value_stride_)}});
      }
    }
  }

  // Weigh() for one query, which does not read the values of hidden keys.
  // `part` has room for a row.
  void WeighVisible(const float* weights, const float* mask, const float* v,
                    float* part, float* out) const {
    std::fill_n(out, v_.width, 0.0F);
    for (int64_t first = 0; first < k_.rows; first += kValueRows) {
      const int64_t end = std::min(first + kValueRows, k_.rows);
      std::fill_n(part, v_.width, 0.0F);
      for (int64_t key = first; key < end; ++key) {
        if (mask[key] == kHidden) continue;
        rows_.add_scaled(weights[key], v + key * v_.row_stride, v_.width, part);
      }
      rows_.add_scaled(1, part, v_.width, out);
    }
  }

  // Zeroes the scores that the operand `keep` drops.
  void DropScores(const Frame& frame, const Query& query, float* buffer,
                  float* scores) const {
    const std::span bytes(reinterpret_cast<uint8_t*>(buffer), k_.rows);
    if (const uint8_t* keep = keep_.Row(frame, query, bytes)) {
      rows_.select(keep, k_.rows, scores);
    }
  }

  // Gives the factor that normalises the row, which is cheaper to apply to the
  // result.
  float Exponentiate(float* scores, const float* mask) const {
    if (k_.rows == 0) return 1;
    const float factor = rows_.weigh_scores(static_cast<float>(op_.scale), mask,
                                            !op_.literal, k_.rows, scores);
    // A factor that is not finite makes the whole row NaN.
    if (std::isfinite(factor) || !op_.nan_guard) return factor;
    const bool sees_a_key =
        mask == nullptr || std::count(mask, mask + k_.rows, kHidden) < k_.rows;
    if (!op_.literal && sees_a_key) return factor;
    std::fill_n(scores, k_.rows, 0.0F);
    return 1;
  }

  ir::Attention op_;
  const Microkernel& microkernel_;
  int64_t panel_width_ = microkernel_.panel_width;
  int64_t query_rows_ = kQueryTiles * microkernel_.tile_rows;
  const RowRoutines& rows_;
  Heads q_;
  Heads k_;
  Heads v_;
  Heads out_;
  ScoreOperand<float> mask_;
  ScoreOperand<uint8_t> keep_;
  int64_t words_ = microkernel_.Words(q_.width);  // In a query.
  int64_t key_stride_;
  int64_t value_stride_;
  StridedCopy pack_keys_;  // Packs the keys that fill whole panels.
  StridedCopy pack_last_keys_;
  StridedCopy copy_values_;
  int64_t row_blocks_ = 1;
};

absl::Status CheckAttention(const ir::Node& node,
                            const KernelContext& /*context*/) {
  GE_RETURN_IF_ERROR(NeedsFloatQueries(node));
  return Needs(ir::Attention::IsPlain(node), "scores that only a mask changes");
}

absl::Status CheckAttentionBfloat16(const ir::Node& node,
                                    const KernelContext& context) {
  GE_RETURN_IF_ERROR(NeedsBfloat16(context));
  return CheckAttention(node, context);
}

absl::StatusOr<Binder> CreateAttention(Arithmetic arithmetic,
                                       const ir::Node& node,
                                       KernelContext& context) {
  return [asked = &MicrokernelFor(context, arithmetic),
          plain = &MicrokernelFor(context, Arithmetic::kFloat32),
          op = *node.As<ir::Attention>(), isa = context.isa(),
          threads = context.pool.threads()](
             const ir::Operands& operands,
             const ir::Types& results) -> absl::StatusOr<Launch> {
    GE_RETURN_IF_ERROR(
        Needs(operands[0].dim(-1) != 0, "queries that are not empty"));
    // Values are packed in whole vectors.
    const bool ragged = Heads(results[0], op.heads).width % kMaxLanes != 0;
    BoundAttention bound(op, isa, ragged ? *plain : *asked, threads, operands,
                         results[0]);
    const int64_t scratch = threads * bound.scratch_floats() * kFloatBytes;
    return Launch{.run = std::move(bound), .scratch_bytes = scratch};
  };
}

}  // namespace

absl::Status NeedsFloatQueries(const ir::Node& node) {
  const auto has_rank = [](const ir::Value* v) { return !v || v->type.shape; };
  const ir::ValueType& q = node.operand(0)->type;
  return Needs(q.dtype == DT_FLOAT && q.dim(-1) != 0 &&
                   std::ranges::all_of(node.operands(), has_rank),
               "float32 queries that are not empty");
}

void AddAttentionKernels(KernelRegistry& registry) {
  AddCacheKernels(registry);
  AddRotaryKernel(registry);
  AddStreamedAttentionKernel(registry);
  registry.Add({Float32Key("Attention", FORMAT_ND, "tiled"), CheckAttention,
                std::bind_front(CreateAttention, Arithmetic::kFloat32)});
  registry.Add({KeyOf("Attention", DT_BF16, FORMAT_ND, "tiled_bf16"),
                CheckAttentionBfloat16,
                std::bind_front(CreateAttention, Arithmetic::kBfloat16)});
}

}  // namespace ge::cpu
