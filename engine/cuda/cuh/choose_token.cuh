// A block chooses one sequence's token, exactly as engine/generate/sampler.cc
// does. Its weights are integers, so the order of summation does not matter.
// Needs: PENALISED, SUPPRESSED, logits, rules, marks?, decay, tokens, size,
// pitch, id_bits.

struct Rule {  // TokenRule, in engine/kernel/choose_token.h.
  u64 draw;
  double steps_per_logit;
  i64 top_k;
  double top_p, penalty;
};
const I sequence = blockIdx.x;
const Rule rule = reinterpret_cast<const Rule*>(rules)[sequence];

const auto score_of = [&](I id) {
  const float logit = Widen(logits[(sequence + 1) * pitch - size + id]);
  const int mark = has_marks ? int(marks[sequence * size + id]) : 0;
  if (mark & SUPPRESSED) return -INFINITE;
  if (!(mark & PENALISED)) return logit;
  return logit < 0 ? logit * float(rule.penalty) : logit / float(rule.penalty);
};
// These two grow with the score. Of equal scores, the lower id ranks higher.
const auto order_of = [](float score) {
  const u32 bits = __float_as_uint(score == 0 ? 0.0f : score);
  return u64(score < 0 ? ~bits : bits | 0x80000000u);
};
const u64 last_id = (u64(1) << id_bits) - 1;
const auto rank_of = [&](I id, float score) {
  return order_of(score) << id_bits | (last_id - id);
};

u64 top = 0;
for (I id = threadIdx.x; id < size; id += THREADS) {
  const float score = score_of(id);
  top = Max(top, score == score ? rank_of(id, score) : ~u64(0));
}
top = MaxOver<THREADS>(top);
const I best_id = I(last_id - (top & last_id));
const float best = score_of(best_id);
if (top == ~u64(0) || best == -INFINITE || rule.steps_per_logit == 0) {
  const bool is_chosen = top != ~u64(0) && best != -INFINITE;
  if (threadIdx.x == 0) tokens[sequence] = is_chosen ? i64(best_id) : -1;
  return;
}

// The highest key of `bits` bits at which the amounts of all tokens with that
// key or a higher one reach `needed`. It finds 4 bits in each pass. `needed`
// becomes the sum of those amounts.
const auto select = [&](int bits, u64& needed, auto key_of, auto amount_of) {
  u64 prefix = 0, above = 0, equal = 0;
  for (int shift = bits - 4; shift >= 0; shift -= 4) {
    u64 sums[16] = {};
    for (I id = threadIdx.x; id < size; id += THREADS) {
      const float score = score_of(id);
      const u64 key = key_of(id, score) >> shift;
      if (key >> 4 != prefix) continue;
      const u64 amount = amount_of(id, score);
      EACH(d, 16) sums[d] += (key & 15) == d ? amount : 0;
    }
    int digit = -1;
    EACH(d, 16) {
      if (digit >= 0) continue;
      equal = SumOver<THREADS>(sums[15 - d]);
      if (above + equal >= needed)
        digit = 15 - d;
      else
        above += equal;
    }
    prefix = prefix << 4 | digit;
  }
  needed = above + equal;
  return prefix;
};

u64 least = 0;  // The lowest rank that may be chosen.
if (rule.top_k > 0 && rule.top_k < i64(size)) {
  u64 count = rule.top_k;
  least = select(
              32, count, [&](I, float score) { return order_of(score); },
              [](I, float) { return u64(1); })
          << id_bits;
}
const auto weight_of = [&](I id, float score) {
  const double steps =
      score == best ? 0 : (double(best) - score) * rule.steps_per_logit;
  if (rank_of(id, score) < least || !(steps < 32 * 65536)) return u64(0);
  const u32 count = u32(steps);
  return u64(decay[count >> 8 & 255] * decay[256 + (count & 255)]) >>
         (30 + count / 65536);
};
u64 total = 0;
for (I id = threadIdx.x; id < size; id += THREADS)
  total += weight_of(id, score_of(id));
total = SumOver<THREADS>(total);
if (rule.top_p < 1) {
  total = Min(Max(u64(ceil(rule.top_p * double(total))), u64(1)), total);
  least = select(32 + id_bits, total, rank_of, weight_of);
}
u64 reach = __umul64hi(rule.draw, total) + 1;
const u64 key = select(
    id_bits, reach, [&](I id, float) { return last_id - id; }, weight_of);
if (threadIdx.x == 0) tokens[sequence] = i64(last_id - key);
