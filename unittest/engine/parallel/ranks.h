#ifndef GEARSHIFT_UNITTEST_ENGINE_PARALLEL_RANKS_H_
#define GEARSHIFT_UNITTEST_ENGINE_PARALLEL_RANKS_H_

#include <functional>
#include <string_view>

#include "engine/parallel/group.h"

namespace ge::parallel {

// Calls `body` on each of `count` ranks, which are threads. Under mpirun they
// are the job's processes instead, and any other count than theirs does
// nothing.
void OnRanks(int count, const std::function<void(Group&)>& body);

// One pre-norm layer with 6 heads, as exporters write it. Its weights have no
// data.
inline constexpr std::string_view kTransformerLayer = R"(
  x: f32[batch,tokens,24]
  mask: f32[batch,1,1,tokens]
  n = LayerNorm(x, f32[24] {...}, f32[24] {...})
  q0 = MatMul(n, f32[24,24] {...}); q = Add(q0, f32[24] {...})
  k = MatMul(n, f32[24,24] {...})
  v = MatMul(n, f32[24,24] {...})
  a = Attention(q, k, v, mask, heads=6, scale=0.1)
  o0 = MatMul(a, f32[24,24] {...}); o = Add(o0, f32[24] {...})
  r = Add(o, x)
  m = LayerNorm(r, f32[24] {...}, f32[24] {...})
  u0 = MatMul(m, f32[24,96] {...}); u = Add(u0, f32[96] {...})
  g = Gelu(u)
  d0 = MatMul(g, f32[96,24] {...}); d = Add(d0, f32[24] {...})
  y = Add(d, r)
  return y)";

}  // namespace ge::parallel

#endif  // GEARSHIFT_UNITTEST_ENGINE_PARALLEL_RANKS_H_
