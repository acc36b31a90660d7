// A warp takes one query through its share of the keys, which is every
// `shares`-th run of 32. So the work is even whatever the length is. Each lane
// scores one key of a run, and then sums some columns of the values.
// Needs: attention_share_place.cuh, attention_scores.cuh, V, D, E, shares,
// heads_per_group, partials, and q, k and v with strides.

constexpr int COLUMNS = (E + 31) / 32;
const int lane = threadIdx.x % 32;
const I group = head / heads_per_group, end = end_key(query);
const I q_at =
    batch * q_strides[0] + head * q_strides[1] + query * q_strides[2];
const I k_at = batch * k_strides[0] + group * k_strides[1];
const I v_at = batch * v_strides[0] + group * v_strides[1];

float top = -INFINITE, total = 0, sums[COLUMNS] = {};
int sees = 0;
for (I start = first_key(query) + 32 * within; start < end;
     start += 32 * shares) {
  const I key = start + lane;
  const bool hidden = is_hidden(query, key);
  float score = -INFINITE;
  if (!hidden) {
    float product = 0, a[V], b[V];
    for (int d = 0; d < D; d += V) {
      Load(a, q + (q_at + d));
      Load(b, k + (k_at + key * k_strides[2] + d));
      EACH(n, V) product = MultiplyAdd(a[n], b[n], product);
    }
    score = score_of(query, key, product);
    sees = 1;
  }
  const float highest = Max(top, MaxOver<32>(score)), base = base_for(highest);
  const float decay = exp(top - base), own = exp(score - base);
  top = highest;
  total = total * decay + own;
  EACH(c, COLUMNS) sums[c] *= decay;
  for (int j = 0; j < 32 && start + j < end; ++j) {
    // A weight of 0 would hide only a finite value.
    const float weight = __shfl_sync(0xffffffffu, hidden ? -1.0f : own, j);
    if (weight < 0) continue;
    const I at = v_at + (start + j) * v_strides[2] + lane;
    EACH(c, COLUMNS) {
      if (32 * c + lane < E) {
        sums[c] = MultiplyAdd(weight, Widen(v[at + 32 * c]), sums[c]);
      }
    }
  }
}

total = SumOver<32>(total);
sees = MaxOver<32>(sees);
float* const partial = partials + item * PARTIAL;
EACH(c, COLUMNS) {
  if (32 * c + lane < E) partial[32 * c + lane] = sums[c];
}
if (lane == 0) partial[TOP] = top, partial[TOTAL] = total, partial[SEES] = sees;
