// Attention, in one of three ways: few queries split their keys among warps,
// cuDNN takes what it can of the rest, and a tiled kernel takes all that is
// left.

#include "ir/ops/attention.h"

#include <algorithm>
#include <array>

#include "engine/cuda/kernels.h"
#include "engine/cuda/sweep.h"

namespace ge::cuda {
namespace {

using enum ir::Attention::Operand;

// One of attention's tensors, as [batch, heads, length, width].
struct Heads {
  Heads(const Array& stored, int64_t side_by_side) : array(stored) {
    const Extents& dims = stored.dims;
    const Extents paces = stored.strides();
    count = side_by_side > 0 ? side_by_side : dims[1];
    length = dims[stored.rank() - 2];
    width = side_by_side > 0 ? dims[2] / count : dims[3];
    strides = side_by_side > 0 ? Extents{paces[0], width, paces[1]}
                               : Extents{paces[0], paces[1], paces[2]};
  }

  // cuDNN wants no stride of 0.
  FusedAttention::Tensor ForLibrary() const {
    FusedAttention::Tensor tensor = {
        array.dtype, {array.dims[0], count, length, width}, {0, 0, 0, 1}};
    int64_t span = width;
    for (const size_t axis : {2, 1, 0}) {
      tensor.strides[axis] = strides[axis] > 0 ? strides[axis] : span;
      span = std::max(span, tensor.strides[axis] * tensor.dims[axis]);
    }
    return tensor;
  }

  const Array& array;
  int64_t count;
  int64_t length;
  int64_t width;
  Extents strides;  // The strides of batch, heads and length.
};

class AttentionWriter {
 public:
  explicit AttentionWriter(BoundNode& step)
      : step_(step),
        tuning_(step.tuning()),
        op_(*step.node.As<ir::Attention>()),
        q_(step.operands[0], op_.heads),
        k_(step.operands[1], Groups()),
        v_(step.operands[2], Groups()),
        y_(step.results[0], op_.heads) {}

  absl::Status Write() {
    const bool has_few_queries =
        q_.length <= tuning_.max_queries_for_split_keys &&
        (step_.operand(kLengths) || k_.length > tuning_.attention_keys);
    if (has_few_queries || std::max(q_.width, v_.width) > kMaxTiledHeadWidth) {
      WriteSplitKeys();
      return absl::OkStatus();
    }
    GE_ASSIGN_OR_RETURN(const bool is_computed, TryCudnn());
    WriteTiles(/*only_where_suspect=*/is_computed);
    return absl::OkStatus();
  }

 private:
  int64_t Groups() const {
    return op_.heads > 0 ? step_.operands[1].dims[2] / q_.width : 0;
  }
  int64_t samples() const { return q_.array.dims[0]; }
  int vector_width() const {
    return VectorWidth(q_.array.dtype, q_.width | v_.width);
  }

  absl::StatusOr<bool> TryCudnn() {
    Array mask = step_.operand(kMask);
    mask.dims.insert(mask.dims.begin(), 4 - mask.rank(), 1);
    const DataType dtype = q_.array.dtype;
    if (!ir::Attention::IsPlain(step_.node) || step_.operand(kKeep) ||
        dtype == DT_FLOAT || k_.array.dtype != dtype ||
        v_.array.dtype != dtype || y_.array.dtype != dtype || k_.length == 0 ||
        (mask && mask.dims[3] != k_.length)) {
      return false;
    }
    const FusedAttention problem = {.q = q_.ForLibrary(),
                                    .k = k_.ForLibrary(),
                                    .v = v_.ForLibrary(),
                                    .mask = Heads(mask, 0).ForLibrary(),
                                    .result = y_.ForLibrary(),
                                    .scale = static_cast<float>(op_.scale)};
    return step_.TryLibrary(
        problem, {q_.array.place, k_.array.place, v_.array.place, mask.place},
        y_.array.place);
  }

  void DeclareOperands(KernelWriter& out) const {
    for (const auto& [name, heads] :
         {std::pair{"q", &q_}, {"k", &k_}, {"v", &v_}}) {
      out.Input(name, heads->array);
      out.Numbers(StrCat(name, "_strides"), heads->strides);
    }
    out.Constant("V", vector_width());
    out.Constant("D", q_.width);
    out.Number("heads_per_group", q_.count / k_.count);
  }

  void DeclareResult(KernelWriter& out) const {
    out.Output("y", y_.array);
    out.Numbers("y_strides", y_.strides);
  }

  // It follows the file that finds a thread's sample and head.
  void IncludeScores(KernelWriter& out) const {
    const Array mask = step_.operand(kMask);
    const Array keep = step_.operand(kKeep);
    const auto last_key = [](const Array& array) {
      return array.rank() > 0 ? std::max<int64_t>(array.dims.back() - 1, 0) : 0;
    };
    const auto pace = [&](size_t operand) {
      return Broadcast(step_.operand(operand), 1).strides[0];
    };
    out.OptionalInput("mask", mask);
    out.OptionalInput("keep", keep);
    out.OptionalInput("lengths", step_.operand(kLengths));
    out.OptionalInput("offsets", step_.operand(kOffsets));
    out.OptionalInput("sinks", step_.operand(kSinks));
    out.Constant("E", v_.width);
    out.Constant("window", op_.window);
    out.Flag("NAN_GUARD", op_.nan_guard);
    out.Flag("LITERAL", op_.literal);
    out.Flag("CAUSAL", op_.causal);
    out.Float("scale", op_.scale);
    out.Float("softcap", op_.softcap);
    out.Number("queries", q_.length);
    out.Number("keys", k_.length);
    out.Number("heads", q_.count);
    out.Numbers("mask_strides", Broadcast(mask, 4).strides);
    out.Numbers("keep_strides", Broadcast(keep, 4).strides);
    out.Numbers("last_keys", std::array{last_key(mask), last_key(keep)});
    out.Numbers("sample_paces", std::array{pace(kLengths), pace(kOffsets)});
    out.Include("attention_scores.cuh");
  }

  void WriteTiles(bool only_where_suspect) {
    // The most shared memory that CUDA lets a block declare statically, less
    // what a block needs to combine its threads' flags.
    constexpr int64_t kSharedBytes = (48 << 10) - 128;
    const DataType dtype = q_.array.dtype;
    // The padding spreads the rows of a tile over the banks of shared memory.
    const int64_t padding = kOperandAlignment / ElementSize(dtype);
    const int64_t qk_pitch = RoundUp(q_.width, 16) + padding;
    const int64_t v_pitch = RoundUp(v_.width, 16) + padding;
    int rows = tuning_.attention_rows;
    int keys = dtype == DT_FLOAT ? tuning_.attention_keys_in_float32
                                 : tuning_.attention_keys;
    while (((rows + keys) * qk_pitch + keys * v_pitch) * ElementSize(dtype) >
           kSharedBytes) {
      (keys > 16 ? keys : rows) /= 2;
    }

    KernelWriter out(step_);
    DeclareOperands(out);
    DeclareResult(out);
    out.Type("S", StoredType(dtype));
    out.Constant("QK_PITCH", qk_pitch);
    out.Constant("V_PITCH", v_pitch);
    out.Constant("ROWS", rows);
    out.Constant("KEYS", keys);
    out.Flag("HIDES", op_.causal || op_.window > 0 ||
                          (step_.operand(kMask) && !op_.literal));
    out.Include("attention_tile_place.cuh");
    if (only_where_suspect) out.Include("attention_guard.cuh");
    IncludeScores(out);
    out.Include("attention_tiles.cuh");
    out.Launch("attention", samples() * q_.count * CeilDiv(q_.length, rows),
               2 * rows);
  }

  // The launches depend on the cache's capacity and not on its length, so one
  // recording serves every token.
  void WriteSplitKeys() {
    const int64_t lines = samples() * q_.count * q_.length;
    const int64_t shares = std::max<int64_t>(
        std::min({tuning_.warps_that_fill_the_gpu / lines,
                  CeilDiv(k_.length, kWarpThreads), tuning_.max_key_shares}),
        1);
    const Array partials =
        step_.Scratch(DT_FLOAT, {lines, shares, v_.width + 3});

    KernelWriter split(step_);
    DeclareOperands(split);
    split.Output("partials", partials);
    split.Number("shares", shares);
    split.Number("items_per_query", shares);
    split.Line("const I item = (I(blockIdx.x) * THREADS + threadIdx.x) / 32;");
    split.Line("if (item >= ", split.Number(lines * shares), ") return;");
    split.Include("attention_share_place.cuh");
    IncludeScores(split);
    split.Include("attention_share.cuh");
    const int threads = tuning_.split_key_threads;
    split.Launch("attention_share",
                 CeilDiv(lines * shares * kWarpThreads, threads), threads);

    KernelWriter merge(step_);
    DeclareOperands(merge);
    DeclareResult(merge);
    merge.Input("partials", partials);
    merge.Number("shares", shares);
    merge.Line("const I item = i, items_per_query = E;");
    merge.Include("attention_share_place.cuh");
    IncludeScores(merge);
    merge.Include("attention_merge.cuh");
    merge.LaunchForEach("attention_merge", lines * v_.width);
  }

  BoundNode& step_;
  const Tuning& tuning_;
  const ir::Attention& op_;
  const Heads q_;
  const Heads k_;
  const Heads v_;
  const Heads y_;
};

}  // namespace

absl::Status WriteAttention(BoundNode& step) {
  return AttentionWriter(step).Write();
}

}  // namespace ge::cuda
