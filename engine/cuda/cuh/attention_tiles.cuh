// A block takes its queries through the keys, KEYS at a time. It keeps a
// running maximum and sum, so no score reaches memory. Each warp has 16
// queries. Its results are in tiles of 8 columns, spread over the threads as
// tensor cores spread them: lane 4 * g + t holds rows g and g + 8 of columns 2
// * t and 2 * t + 1. Tensor cores are used unless the tiles' type S is float.
// Needs: attention_tile_place.cuh, attention_scores.cuh, S, V, D, E, KEYS,
// QK_PITCH, V_PITCH, HIDES, heads_per_group, and q, k, v and y with strides.

constexpr int E_TILES = (E + 7) / 8;
constexpr bool TENSOR_CORES = !kSame<S, float>;
__shared__ Pack<S, 8> q_tile[ROWS * QK_PITCH / 8];
__shared__ Pack<S, 8> k_tile[KEYS * QK_PITCH / 8];
__shared__ Pack<S, 8> v_tile[KEYS * V_PITCH / 8];
S* const qs = reinterpret_cast<S*>(q_tile);
S* const ks = reinterpret_cast<S*>(k_tile);
S* const vs = reinterpret_cast<S*>(v_tile);
const I group = head / heads_per_group;
const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
const int row = threadIdx.x / 32 * 16 + g;

// Fills `rows` of a tile, with zeros beyond the data. Returns whether this
// thread has put NaN or an infinity there.
const auto fill = [&](S* tile, int rows, int pitch, const auto* from,
                      const I* strides, I which, I first, I end, int width) {
  bool unbounded = false;
  from += batch * strides[0] + which * strides[1];
  for (int j = threadIdx.x * V; j < rows * pitch; j += 2 * ROWS * V) {
    const int line = j / pitch, column = j % pitch;
    Pack<S, V> pack = {};
    if (first + line < end && column < width) {
      pack =
          Convert<S>(PackAt<V>(from + ((first + line) * strides[2] + column)));
    }
    *reinterpret_cast<Pack<S, V>*>(tile + j) = pack;
    EACH(n, V) unbounded |= !(fabs(Widen(pack.at[n])) < INFINITE);
  }
  return unbounded;
};
fill(qs, ROWS, QK_PITCH, q, q_strides, head, first_query, queries, D);

float top[2] = {sink, sink}, total[2] = {}, sums[E_TILES][4] = {};
if (has_sinks && t == 0) total[0] = total[1] = 1;
int sees[2] = {};
const I end = end_key(Min(first_query + ROWS, queries) - 1);
for (I start = first_key(first_query); start < end; start += KEYS) {
  __syncthreads();
  fill(ks, KEYS, QK_PITCH, k, k_strides, group, start, end, D);
  const bool unbounded =
      fill(vs, KEYS, V_PITCH, v, v_strides, group, start, end, E);
  __syncthreads();
  // A weight of 0 hides only a finite value.
  const bool skips_hidden = HIDES && MaxOver<2 * ROWS>(int(unbounded));

  float scores[KEYS / 8][4] = {};
  if (TENSOR_CORES) {
    const auto pair = [](const S* at) {
      const Pack<S, 2> two = PackAt<2>(at);
      return Join(two.at[0], two.at[1]);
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
  } else {
    for (int d = 0; d < D; ++d) {
      EACH(j, KEYS / 8)
        EACH(c, 4) {
          scores[j][c] = MultiplyAdd(
              Widen(qs[(row + c / 2 * 8) * QK_PITCH + d]),
              Widen(ks[(8 * j + 2 * t + c % 2) * QK_PITCH + d]), scores[j][c]);
        }
    }
  }

  // The scores become weights.
  EACH(half, 2) {
    const I query = first_query + row + 8 * half;
    float highest = top[half];
    EACH(j, KEYS / 8)
      EACH(c, 2) {
        const I key = start + 8 * j + 2 * t + c;
        float& score = scores[j][2 * half + c];
        const bool hidden = is_hidden(query, key);
        score = hidden ? -INFINITE : score_of(query, key, score);
        sees[half] |= !hidden;
        highest = Max(highest, score);
      }
    highest = MaxOver<4>(highest);
    const float base = base_for(highest), decay = exp(top[half] - base);
    top[half] = highest;
    total[half] *= decay;
    EACH(e, E_TILES)
      EACH(c, 2) sums[e][2 * half + c] *= decay;
    EACH(j, KEYS / 8)
      EACH(c, 2) {
        float& score = scores[j][2 * half + c];
        score = exp(score - base);
        total[half] += score;
      }
  }

  if (TENSOR_CORES && !skips_hidden) {
    EACH(j, KEYS / 16) {
      u32 a[4];
      EACH(c, 4) {
        const float* two = &scores[2 * j + c / 2][c % 2 * 2];
        a[c] = Join(To<S>(two[0]), To<S>(two[1]));
      }
      EACH(e, E_TILES) {
        const S* at = vs + (16 * j + 2 * t) * V_PITCH + 8 * e + g;
        const u32 b[2] = {Join(at[0], at[V_PITCH]),
                          Join(at[8 * V_PITCH], at[9 * V_PITCH])};
        MultiplyTiles<kSame<S, bf16>>(sums[e], a, b);
      }
    }
    continue;
  }
  EACH(j, KEYS / 8) {
#pragma unroll 1
    for (int other = 0; other < 4; ++other) {
      EACH(c, 4) {
        const float weight = __shfl_xor_sync(0xffffffffu, scores[j][c], other);
        const int key = 8 * j + 2 * (t ^ other) + c % 2;
        if (skips_hidden &&
            is_hidden(first_query + row + c / 2 * 8, start + key))
          continue;
        const S* at = vs + key * V_PITCH + 2 * t;
        EACH(e, E_TILES)
          EACH(n, 2) {
            float& sum = sums[e][c / 2 * 2 + n];
            sum = MultiplyAdd(weight, Widen(at[8 * e + n]), sum);
          }
      }
    }
  }
}

EACH(half, 2) {
  const float all = SumOver<4>(total[half]);
  const bool any = MaxOver<4>(sees[half]) != 0;
  const I query = first_query + row + 8 * half;
  const I at =
      batch * y_strides[0] + head * y_strides[1] + query * y_strides[2];
  EACH(e, E_TILES)
    EACH(c, 2) {
      const int column = 8 * e + 2 * t + c;
      if (query < queries && column < E) {
        Put(y[at + column], average(column, sums[e][2 * half + c], all, any));
      }
    }
}
