#ifndef GEARSHIFT_UNITTEST_ENGINE_STATE_DECODER_TESTING_H_
#define GEARSHIFT_UNITTEST_ENGINE_STATE_DECODER_TESTING_H_

#include <string>
#include <vector>

#include "base/strings.h"
#include "graph/datum.h"

// A decoder of one layer in the text IR, spelt as exporters spell them.
namespace ge::engine {

// Each of these computes `mask` from `key`, `query` and `attention_mask`.
inline const std::string kCausalMask = R"(
  seen = LessOrEqual(key, query)
  flags = Cast(attention_mask, to=bool); real = Unsqueeze(flags, axes=[1,2])
  shown = And(seen, real); mask = Where(shown, f32[] {0}, f32[] {-3e38}))";
inline const std::string kWindowMask = R"(
  seen = LessOrEqual(key, query); old = Sub(query, 3); near = Less(old, key)
  shown = And(seen, near); mask = Where(shown, f32[] {0}, f32[] {-inf}))";
// As in T5, a table gives a bias for each distance.
inline const std::string kDistanceBias = R"(
  gap = Sub(query, key); size = Abs(gap); bucket = Min(size, 7)
  bias = Gather(f32[8] {...}, bucket); seen = LessOrEqual(key, query)
  mask = Where(seen, bias, f32[] {-3e38}))";

// `more` computes `last` from `hidden`, in place of a negation.
inline std::string Decoder(const std::string& mask,
                           const std::string& more = "") {
  return StrCat(R"(
  input_ids: i64[b,m]; attention_mask: i64[b,t]
  past_key: f32[b,1,p,16]; past_value: f32[b,1,p,16]
  count = Dimensions(input_ids, values=dims[m], symbols=["m"], axes=[1])
  past = Dimensions(past_key, values=dims[p], symbols=["p"], axes=[2])
  total = Add(past, count); key = Iota(total)
  steps = Iota(count); places = Add(steps, past)
  query = Unsqueeze(places, axes=[1])
  sizes = Shape(input_ids); positions = Expand(places, sizes)
  words = Gather(f32[20,16] {...}, input_ids)
  place = Gather(f32[300,16] {...}, positions)
  sum = Add(words, place); x = Unsqueeze(sum, axes=[1])
  k = MatMul(x, f32[16,16] {...})
  present_key = Concat(past_key, k, axis=2)
  present_value = Concat(past_value, x, axis=2))",
                mask, R"(
  y = Attention(x, present_key, present_value, mask, scale=0.1)
  hidden = Squeeze(y, axes=[1]))",
                more.empty() ? "; last = Neg(hidden)" : more, R"(
  logits = MatMul(last, f32[16,20] {...})
  return logits, present_key, present_value)");
}

using TokenRows = std::vector<std::vector<int64_t>>;

inline GeTensor MatrixOf(const TokenRows& rows) {
  std::vector<int64_t> all;
  for (const auto& row : rows) all.insert(all.end(), row.begin(), row.end());
  return MakeTensor({std::ssize(rows), std::ssize(rows[0])}, all);
}

// The inputs of such a decoder, with nothing but the tokens.
inline ir::Data TokenInputs(const TokenRows& rows) {
  return {MatrixOf(rows), {}, {}, {}};
}

}  // namespace ge::engine

#endif  // GEARSHIFT_UNITTEST_ENGINE_STATE_DECODER_TESTING_H_
