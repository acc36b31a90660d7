#ifndef GEARSHIFT_UNITTEST_IR_SAMPLE_TEXT_H_
#define GEARSHIFT_UNITTEST_IR_SAMPLE_TEXT_H_

#include <string_view>

namespace ge::ir {

// Uses every part of the text form, as the printer writes it.
inline constexpr std::string_view kSampleText = R"(graph "all \"of\" it"
metadata "" = "\377\000"
metadata "labels" = "{0: \"猫\"}\r\n# 1"
x: f32[batch,3,4]<format=NCL, size=48>
k: f32[n] default f32[1] {2} @k
s: optional<sequence<i8[*]>>
"a b": bool[?,"seq len",2*n+1,-m*n+div(h+1,2),broadcast(a,min(512,b))]
t = Transpose(x, perm=[1,0,2]) @"return"[first, "se cond"]
t%1, %0 = Split(t, axis=2, parts=2)
w = f32[2] {1, -0} @"layer/w"
%1 = Add(t%1, w)
r = Reshape(%1, [3,-1] @target) @""[a]
c = Clip(r, min=-0.0, max=0x7ff8000000000001)
p = Pad(c, [0,1,0,1], mode=reflect)
n = LayerNorm(p, _, f32[] {0.1})
o: f16[7]<storage=FRACTAL_Z:2/16[1,16]> = Opaque(s, f32[9,9] {...} @lost, 3, type="nan")
f, g, h = Fused(k, body={
  a: f32[n]
  b = Mul(a, a)
  return b, "" = a, b
})
return n, again = n, w, o
)";

}  // namespace ge::ir

#endif  // GEARSHIFT_UNITTEST_IR_SAMPLE_TEXT_H_
