// Which keys each query of one head sees, and what it scores them.
// Needs: LITERAL, NAN_GUARD, CAUSAL, mask?, keep?, lengths?, offsets?, sinks?,
// batch, head, queries, keys, window, scale, softcap, mask_strides,
// keep_strides, last_keys, sample_paces, v, v_strides, heads_per_group.

// Far beyond any length, and far from overflowing.
const auto bounded = [](i64 x) { return Min(Max(x, -(1LL << 48)), 1LL << 48); };
const i64 length =
    has_lengths ? bounded(lengths[batch * sample_paces[0]]) : i64(keys);
const i64 first_place = has_offsets ? bounded(offsets[batch * sample_paces[1]])
                                    : length - i64(queries);
const auto within_keys = [&](i64 key) {
  return I(Max(Min(key, Min(length, i64(keys))), 0LL));
};
// A query sees no key outside these two.
const auto first_key = [&](I query) {
  return window > 0 ? within_keys(first_place + i64(query) + 1 - i64(window))
                    : I(0);
};
const auto end_key = [&](I query) {
  return within_keys(CAUSAL ? first_place + i64(query) + 1 : length);
};

// A mask that is shorter than the keys repeats its last entry.
const auto at_score = [&](const I* strides, I last, I query, I key) {
  return batch * strides[0] + head * strides[1] + query * strides[2] +
         Min(key, last) * strides[3];
};
const auto mask_of = [&](I query, I key) {
  return float(Widen(mask[at_score(mask_strides, last_keys[0], query, key)]));
};
const auto is_hidden = [&](I query, I key) {
  return query >= queries || key < first_key(query) || key >= end_key(query) ||
         (has_mask && !LITERAL && mask_of(query, key) == -INFINITE);
};
// The score of a key that is not hidden.
const auto score_of = [&](I query, I key, float product) {
  float score = product * scale;
  if (has_keep && !keep[at_score(keep_strides, last_keys[1], query, key)])
    score = 0;
  if (softcap != 0) score = tanh(score / softcap) * softcap;
  return has_mask ? score + mask_of(query, key) : score;
};
const float sink = has_sinks ? float(Widen(sinks[head])) : -INFINITE;

// Weights are exp(score - base), for the highest score so far.
const auto base_for = [](float top) { return top == -INFINITE ? 0.0f : top; };
// An element of the result. `sees` tells whether any key was visible.
const auto average = [&](I column, float sum, float total, bool sees) {
  if (keys == 0 || (NAN_GUARD && !LITERAL && !sees)) return 0.0f;
  if (!NAN_GUARD || !LITERAL || total > 0) return sum / total;
  // The bare formula's guard makes the weights 0, which hides only finite
  // values.
  const I at = batch * v_strides[0] + head / heads_per_group * v_strides[1];
  float zero = 0;
  for (I key = 0; key < keys; ++key)
    zero += 0 * Widen(v[at + key * v_strides[2] + column]);
  return zero;
};
