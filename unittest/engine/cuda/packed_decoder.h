#ifndef GEARSHIFT_UNITTEST_ENGINE_CUDA_PACKED_DECODER_H_
#define GEARSHIFT_UNITTEST_ENGINE_CUDA_PACKED_DECODER_H_

#include <string>

#include "absl/strings/str_replace.h"
#include "base/strings.h"

namespace ge::cuda {

// Defines NAME, seeded bytes of `shape` that use all their bits.
inline std::string RandomBytes(const std::string& name,
                               const std::string& shape) {
  return absl::StrReplaceAll(
      "\n$_wide = Mul(f32[#] {...}, f32[] {127}); $_up = Add($_wide, f32[] "
      "{128}); "
      "$ = Cast($_up, to=u8)\n",
      {{"$", name}, {"#", shape}});
}

// Defines NAME, the product of `x` by a seeded matrix in 4 bits.
inline std::string PackedProduct(const std::string& name, const std::string& x,
                                 int depth, int columns) {
  return StrCat(RandomBytes(name + "_w", StrCat(columns, ",", depth / 2)), name,
                "_s = Mul(f32[", columns, ",", depth / 32,
                "] {...}, f32[] {0.06}); ", name, " = BlockQuantizedMatMul(", x,
                ", ", name, "_w, ", name, "_s, depth=", depth, ")\n");
}

// A Llama of one layer and 96 tokens, in 4 bits. It has 4 heads of 16, which
// share 2 in the cache.
inline std::string PackedDecoder() {
  return StrCat(
      R"(
  input_ids: i64[b,m]; position_ids: i64[b,m]
  past_key: f32[b,2,p,16]; past_value: f32[b,2,p,16])",
      RandomBytes("words", "96,32"), R"(
  row = BlockQuantizedGather(input_ids, words, f32[96,2] {...}, depth=64)
  x = Mul(row, f32[] {0.1})
  places = Cast(position_ids, to=f32); column = Unsqueeze(places, axes=[1,3])
  angles = Mul(column, f32[8] {...}); cos = Cos(angles); sin = Sin(angles)
  n = RmsNorm(x, f32[64] {...}))",
      PackedProduct("q", "n", 64, 64), PackedProduct("k", "n", 64, 32),
      PackedProduct("v", "n", 64, 32), R"(
  heads = Dimensions(input_ids, input_ids, values=dims[b,m,4,16], shape=[4], symbols=["b","m"], axes=[0,1])
  groups = Dimensions(input_ids, input_ids, values=dims[b,m,2,16], shape=[4], symbols=["b","m"], axes=[0,1])
  q4 = Reshape(q, heads); qt = Transpose(q4, perm=[0,2,1,3]); qr = Rotary(qt, cos, sin)
  k4 = Reshape(k, groups); kt = Transpose(k4, perm=[0,2,1,3]); kr = Rotary(kt, cos, sin)
  v4 = Reshape(v, groups); vt = Transpose(v4, perm=[0,2,1,3])
  present_key = Concat(past_key, kr, axis=2); present_value = Concat(past_value, vt, axis=2)
  a = Attention(qr, present_key, present_value, scale=0.25, causal=true)
  at = Transpose(a, perm=[0,2,1,3]); sizes = Shape(x); merged = Reshape(at, sizes))",
      PackedProduct("o", "merged", 64, 64), "r = Add(o, x); h = RmsNorm(r)",
      PackedProduct("up", "h", 64, 32), "g = Silu(up)",
      PackedProduct("down", "g", 32, 64),
      "last = Add(down, r); normed = RmsNorm(last)",
      PackedProduct("logits", "normed", 64, 96),
      "return logits, present_key, present_value");
}

}  // namespace ge::cuda

#endif  // GEARSHIFT_UNITTEST_ENGINE_CUDA_PACKED_DECODER_H_
