// Kernels that rescale rows: norms, softmax and attention.

#include "engine/cuda/kernels.h"
#include "engine/cuda/sweep.h"
#include "ir/ops/attention.h"
#include "ir/ops/normalization.h"

namespace ge::cuda {
namespace {

// Writes a kernel in which G threads share a row. The code in `passes` walks
// the row with the macro ROW, which loads the elements at `column` into
// `lanes`. Each pass reads the row again, from the cache.
void WriteRows(BoundNode& step, KernelWriter& out, std::string_view kind,
               int64_t axis, std::string_view passes) {
  const Array& x = step.operands[0];
  const int64_t length = x.Count(x.Axis(axis), x.rank());
  const int64_t rows = x.count() / length;
  const int width = VectorWidth(x.dtype, length);
  // One warp takes a row that needs at most 8 loads from each thread, and a
  // block then has four warps. A longer row gets a whole block. These are
  // estimates that were not timed on a GPU, and any choice computes the row.
  const int group = length / width <= 256 ? kWarpThreads : kBlockThreads;
  const int threads = group == kWarpThreads ? 4 * kWarpThreads : group;
  out.Input("x", x);
  out.Output("y", step.results[0]);
  out.Type("T", ComputedType(x.dtype));
  out.Constant("V", width);
  out.Constant("G", group);
  out.Constant("R", threads / group);
  out.Number("rows", rows);
  out.Number("length", length);
  out.Code(R"cuda(
  const I row = I(blockIdx.x) * R + threadIdx.x / G;
  const I end = row < rows ? length : 0;
  T lanes[V];
#define ROW for (I column = threadIdx.x % G * V; \
    column < end && (Load(lanes, x + (row * length + column)), true); \
    column += G * V)
)cuda");
  out.Code(passes);
  out.Code("#undef ROW\n");
  out.Launch(kind, CeilDiv(rows, threads / group), threads);
}

constexpr std::string_view kNormPasses = R"cuda(
  T mean = 0, factors[V];
  LongSum<T> squares;
  if (CENTRE) {
    LongSum<T> sum;
    ROW { EACH(k, V) sum.Add(lanes[k]); }
    mean = SumOver<G>(sum.Total()) / T(length);
  }
  ROW { EACH(k, V) squares.Add((lanes[k] - mean) * (lanes[k] - mean)); }
  const T inverse = 1 / sqrt(SumOver<G>(squares.Total()) / T(length) + epsilon);
  ROW {
    EACH(k, V) lanes[k] = (lanes[k] - mean) * inverse;
    if (has_scale) {
      Load(factors, scale + column);
      EACH(k, V) lanes[k] *= factors[k];
    }
    if (has_bias) {
      Load(factors, bias + column);
      EACH(k, V) lanes[k] += factors[k];
    }
    Store(y + (row * length + column), lanes);
  }
)cuda";

constexpr std::string_view kSoftmaxPasses = R"cuda(
  T top = Lowest<T>();
  LongSum<T> sum;
  ROW { EACH(k, V) top = Max(top, lanes[k]); }
  top = MaxOver<G>(top);
  ROW { EACH(k, V) sum.Add(exp(lanes[k] - top)); }
  const T total = SumOver<G>(sum.Total());
  const T last = LOG ? log(total) : 1 / total;
  ROW {
    EACH(k, V) {
      lanes[k] = LOG ? lanes[k] - top - last : exp(lanes[k] - top) * last;
    }
    Store(y + (row * length + column), lanes);
  }
)cuda";

// A block takes ROWS queries of one head through the keys, KEYS at a time. It
// keeps a running maximum and sum, so no score reaches memory. Each warp has 16
// queries. Its results are in tiles of 8 columns, spread over the threads as
// tensor cores spread them: lane 4 * g + t holds rows g and g + 8 of columns 2
// * t and 2 * t + 1.
constexpr std::string_view kAttentionStart = R"cuda(
  __shared__ Pack<S, 8> q_tile[ROWS * QK_PITCH / 8];
  __shared__ Pack<S, 8> k_tile[KEYS * QK_PITCH / 8];
  __shared__ Pack<S, 8> v_tile[KEYS * V_PITCH / 8];
  S* const qs = reinterpret_cast<S*>(q_tile);
  S* const ks = reinterpret_cast<S*>(k_tile);
  S* const vs = reinterpret_cast<S*>(v_tile);
  I batch = blockIdx.x;
  const I first_query = Peel(batch, (queries + ROWS - 1) / ROWS) * ROWS;
  const I head = Peel(batch, heads), group = head / heads_per_group;
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const int row = threadIdx.x / 32 * 16 + g;

  const auto at_score = [&](const I* strides, I query, I key) {
    return batch * strides[0] + head * strides[1] + query * strides[2] +
           key * strides[3];
  };
  const auto is_hidden = [&](I query, I key) {
    return HIDES && query < queries && key < keys &&
           Widen(mask[at_score(mask_strides, query, key)]) == -INFINITE;
  };

  bool unbounded = false;  // This thread has put NaN or an infinity in `vs`.
  // Fills `rows` of a tile, with zeros beyond the data.
  const auto fill = [&](S* tile, int rows, int pitch, const S* from,
                        const I* strides, I which, I first, I end, int width) {
    from += batch * strides[0] + which * strides[1];
    for (int j = threadIdx.x * V; j < rows * pitch; j += 2 * ROWS * V) {
      const int line = j / pitch, column = j % pitch;
      Pack<S, V> pack = {};
      if (first + line < end && column < width) {
        pack = *reinterpret_cast<const Pack<S, V>*>(
            from + ((first + line) * strides[2] + column));
      }
      *reinterpret_cast<Pack<S, V>*>(tile + j) = pack;
      if (HIDES && tile == vs) EACH(n, V) {
        if (!(fabs(Widen(pack.at[n])) < INFINITE)) unbounded = true;
      }
    }
  };
  fill(qs, ROWS, QK_PITCH, q, q_strides, head, first_query, queries, D);

  float top[2] = {-INFINITE, -INFINITE}, total[2] = {}, sums[E_TILES][4] = {};
  int sees[2] = {};  // Whether a key is visible.
  for (I first_key = 0; first_key < keys; first_key += KEYS) {
    __syncthreads();
    unbounded = false;
    fill(ks, KEYS, QK_PITCH, k, k_strides, group, first_key, keys, D);
    fill(vs, KEYS, V_PITCH, v, v_strides, group, first_key, keys, E);
    __syncthreads();
    // A weight of 0 hides only a finite value.
    const bool skips_hidden = HIDES && MaxOver<2 * ROWS>(int(unbounded));
    float scores[KEYS / 8][4] = {};
)cuda";

constexpr std::string_view kScoresByTensorCores = R"cuda(
    const auto pair = [](const S* at) {
      const Pack<S, 2> two = *reinterpret_cast<const Pack<S, 2>*>(at);
      return two.at[0].bits | u32(two.at[1].bits) << 16;
    };
    EACH(d, (D + 15) / 16) {
      const S* at = qs + row * QK_PITCH + 16 * d + 2 * t;
      const u32 a[4] = {pair(at), pair(at + 8 * QK_PITCH), pair(at + 8),
                        pair(at + 8 * QK_PITCH + 8)};
      EACH(j, KEYS / 8) {
        at = ks + (8 * j + g) * QK_PITCH + 16 * d + 2 * t;
        const u32 b[2] = {pair(at), pair(at + 8)};
        MultiplyTiles<kSame<S, bf16>>(scores[j], a, b);
      }
    }
)cuda";

constexpr std::string_view kScoresInFloat32 = R"cuda(
    for (int d = 0; d < D; ++d) {
      EACH(j, KEYS / 8) EACH(c, 4) {
        scores[j][c] += qs[(row + c / 2 * 8) * QK_PITCH + d] *
                        ks[(8 * j + 2 * t + c % 2) * QK_PITCH + d];
      }
    }
)cuda";

constexpr std::string_view kAttentionWeights = R"cuda(
    EACH(half, 2) {
      const I query = first_query + row + 8 * half;
      float highest = top[half];
      EACH(j, KEYS / 8) EACH(c, 2) {
        const I key = first_key + 8 * j + 2 * t + c;
        float& score = scores[j][2 * half + c];
        score = key < keys ? score * scale : -INFINITE;
        if (key < keys && query < queries) {
          if (has_keep && !keep[at_score(keep_strides, query, key)]) score = 0;
          if (has_mask) score += Widen(mask[at_score(mask_strides, query, key)]);
          if (is_hidden(query, key)) score = -INFINITE; else sees[half] = 1;
        }
        highest = Max(highest, score);
      }
      highest = MaxOver<4>(highest);
      const float base = highest == -INFINITE ? 0 : highest;
      const float decay = exp(top[half] - base);
      top[half] = highest;
      total[half] *= decay;
      EACH(e, E_TILES) EACH(c, 2) sums[e][2 * half + c] *= decay;
      EACH(j, KEYS / 8) EACH(c, 2) {
        float& score = scores[j][2 * half + c];
        score = exp(score - base);
        total[half] += score;
      }
    }
)cuda";

constexpr std::string_view kSumsByTensorCores = R"cuda(
    const auto join = [](S low, S high) {
      return low.bits | u32(high.bits) << 16;
    };
    if (!skips_hidden) EACH(j, KEYS / 16) {
      u32 a[4];
      EACH(c, 4) {
        const float* two = &scores[2 * j + c / 2][c % 2 * 2];
        a[c] = join(To<S>(two[0]), To<S>(two[1]));
      }
      EACH(e, E_TILES) {
        const S* at = vs + (16 * j + 2 * t) * V_PITCH + 8 * e + g;
        const u32 b[2] = {join(at[0], at[V_PITCH]),
                          join(at[8 * V_PITCH], at[9 * V_PITCH])};
        MultiplyTiles<kSame<S, bf16>>(sums[e], a, b);
      }
    }
)cuda";

constexpr std::string_view kSumsInFloat32 = R"cuda(
    if (kSame<S, float> || skips_hidden) EACH(j, KEYS / 8) {
      _Pragma("unroll 1") for (int other = 0; other < 4; ++other) EACH(c, 4) {
        const float weight = __shfl_xor_sync(0xffffffffu, scores[j][c], other);
        const int key = 8 * j + 2 * (t ^ other) + c % 2;
        const S* at = vs + key * V_PITCH + 2 * t;
        if (skips_hidden &&
            is_hidden(first_query + row + c / 2 * 8, first_key + key)) continue;
        EACH(e, E_TILES) EACH(n, 2) {
          sums[e][c / 2 * 2 + n] += weight * Widen(at[8 * e + n]);
        }
      }
    }
)cuda";

constexpr std::string_view kAttentionEnd = R"cuda(
  }
  EACH(half, 2) {
    const float all = SumOver<4>(total[half]);
    const bool blind = MaxOver<4>(sees[half]) == 0;
    const bool zero =
        keys == 0 || (NAN_GUARD && (LITERAL ? !(all > 0) : blind));
    const I query = first_query + row + 8 * half;
    const I at =
        batch * y_strides[0] + head * y_strides[1] + query * y_strides[2];
    EACH(e, E_TILES) EACH(c, 2) {
      const int column = 8 * e + 2 * t + c;
      if (query < queries && column < E) {
        Put(y[at + column], zero ? 0.0f : sums[e][2 * half + c] / all);
      }
    }
  }
)cuda";

// One of attention's tensors, as [batch, heads, length, width].
struct Heads {
  Heads(const Array& array, int64_t side_by_side) {
    const Extents& dims = array.dims;
    count = side_by_side > 0 ? side_by_side : dims[1];
    length = dims[array.rank() - 2];
    width = side_by_side > 0 ? dims[2] / count : dims[3];
    strides = {count * length * width, length * width, width};
    if (side_by_side > 0) strides = {strides[0], width, count * width};
  }

  int64_t count;
  int64_t length;
  int64_t width;
  Extents strides;  // The strides of batch, heads and length.
};

}  // namespace

absl::Status WriteNorm(BoundNode& step) {
  const auto* layer = step.node.As<ir::LayerNorm>();
  const auto* rms = step.node.As<ir::RmsNorm>();
  KernelWriter out(step);
  out.OptionalInput("scale", step.operand(1));
  out.OptionalInput("bias", step.operand(2));
  out.Constant("CENTRE", layer ? 1 : 0);
  out.Line("const T epsilon = T(",
           Literal(layer ? layer->epsilon : rms->epsilon), ");");
  WriteRows(step, out, "norm", layer ? layer->axis : rms->axis, kNormPasses);
  return absl::OkStatus();
}

absl::Status WriteSoftmax(BoundNode& step) {
  KernelWriter out(step);
  out.Constant("LOG", step.node.As<ir::Softmax>()->log ? 1 : 0);
  WriteRows(step, out, "softmax", -1, kSoftmaxPasses);
  return absl::OkStatus();
}

absl::Status WriteAttention(BoundNode& step) {
  // The most shared memory that CUDA lets a block declare statically.
  constexpr int64_t kSharedBytes = 48 << 10;
  const ir::Attention& op = *step.node.As<ir::Attention>();
  const DataType dtype = step.operands[0].dtype;
  const bool tensor_cores = dtype != DT_FLOAT;
  const Heads q(step.operands[0], op.heads);
  const int64_t groups = op.heads > 0 ? step.operands[1].dims[2] / q.width : 0;
  const Heads k(step.operands[1], groups);
  const Heads v(step.operands[2], groups);
  const Heads y(step.results[0], op.heads);

  // The padding spreads the rows of a tile over the banks of shared memory.
  const int64_t padding = kOperandAlignment / ElementSize(dtype);
  const int64_t qk_pitch = RoundUp(q.width, 16) + padding;
  const int64_t v_pitch = RoundUp(v.width, 16) + padding;
  // The starting sizes are estimates. They are halved until the tiles fit.
  int rows = 64;
  int keys = tensor_cores ? 64 : 32;
  while (((rows + keys) * qk_pitch + keys * v_pitch) * ElementSize(dtype) >
         kSharedBytes) {
    (keys > 16 ? keys : rows) /= 2;
  }

  KernelWriter out(step);
  out.Input("q", step.operands[0]);
  out.Input("k", step.operands[1]);
  out.Input("v", step.operands[2]);
  out.OptionalInput("mask", step.operand(3));
  out.OptionalInput("keep", step.operand(4));
  out.Output("y", step.results[0]);
  out.Type("S", StoredType(dtype));
  out.Constant("V", VectorWidth(dtype, q.width | v.width));
  out.Constant("D", q.width);
  out.Constant("E", v.width);
  out.Constant("E_TILES", CeilDiv(v.width, 8));
  out.Constant("QK_PITCH", qk_pitch);
  out.Constant("V_PITCH", v_pitch);
  out.Constant("ROWS", rows);
  out.Constant("KEYS", keys);
  out.Constant("NAN_GUARD", op.nan_guard ? 1 : 0);
  out.Constant("LITERAL", op.literal ? 1 : 0);
  out.Constant("HIDES", step.operand(3) && !op.literal ? 1 : 0);
  out.Number("queries", q.length);
  out.Number("keys", k.length);
  out.Number("heads", q.count);
  out.Number("heads_per_group", q.count / k.count);
  out.Numbers("q_strides", q.strides);
  out.Numbers("k_strides", k.strides);
  out.Numbers("v_strides", v.strides);
  out.Numbers("y_strides", y.strides);
  out.Numbers("mask_strides", Broadcast(step.operand(3), 4).strides);
  out.Numbers("keep_strides", Broadcast(step.operand(4), 4).strides);
  out.Line("const float scale = float(", Literal(op.scale), ");");
  out.Code(kAttentionStart);
  out.Code(tensor_cores ? kScoresByTensorCores : kScoresInFloat32);
  out.Code(kAttentionWeights);
  if (tensor_cores) out.Code(kSumsByTensorCores);
  out.Code(kSumsInFloat32);
  out.Code(kAttentionEnd);
  out.Launch("attention",
             step.operands[0].dims[0] * q.count * CeilDiv(q.length, rows),
             2 * rows);
  return absl::OkStatus();
}

}  // namespace ge::cuda
