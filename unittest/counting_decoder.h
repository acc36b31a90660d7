#ifndef GEARSHIFT_UNITTEST_COUNTING_DECODER_H_
#define GEARSHIFT_UNITTEST_COUNTING_DECODER_H_

// Models with state whose answers can be worked out by hand.
namespace ge {

// Its cache holds the ids. Of its 11 tokens, the likeliest is their sum modulo
// 11, and a token's logit is minus its distance from that one.
inline constexpr char kCountingDecoder[] = R"(
    input_ids: i64[batch,n]
    past_key_values.0.key: f32[batch,1,past,1]
    ids = Cast(input_ids, to=f32); fresh = Unsqueeze(ids, axes=[1,3])
    present.0.key = Concat(past_key_values.0.key, fresh, axis=2)
    sum = ReduceSum(present.0.key, axes=[2]); best = Mod(sum, f32[] {11})
    apart = Sub(best, f32[11] {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10})
    distance = Abs(apart); logits = Neg(distance)
    return logits, present.0.key)";

// The same, with the sum of the encoder's output added to that of the ids.
inline constexpr char kCountingCrossDecoder[] = R"(
    input_ids: i64[batch,n]
    encoder_hidden_states: f32[batch,m,1]
    past_key_values.0.key: f32[batch,1,past,1]
    ids = Cast(input_ids, to=f32); fresh = Unsqueeze(ids, axes=[1,3])
    present.0.key = Concat(past_key_values.0.key, fresh, axis=2)
    own = ReduceSum(present.0.key, axes=[2])
    other = ReduceSum(encoder_hidden_states, axes=[1], keep_dims=1)
    sum = Add(own, other); best = Mod(sum, f32[] {11})
    apart = Sub(best, f32[11] {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10})
    distance = Abs(apart); logits = Neg(distance)
    return logits, present.0.key)";
inline constexpr char kCountingEncoder[] =
    "x: f32[batch,m]; hidden = Unsqueeze(x, axes=[2])";

// `y` is minus the sum of every `x` so far, once `after` is paired with
// `before`.
inline constexpr char kRunningSum[] = R"(
    x: f32[1]; before: f32[1]
    after = Add(before, x); y = Neg(after)
    return y, after)";

}  // namespace ge

#endif  // GEARSHIFT_UNITTEST_COUNTING_DECODER_H_
