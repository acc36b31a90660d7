#include "unittest/engine/conformance/cases.h"

#include <initializer_list>
#include <map>
#include <string_view>

#include "unittest/engine/engine_testing.h"

namespace ge::engine {
namespace {

using Names = std::initializer_list<std::string_view>;
using Texts = std::initializer_list<std::string_view>;

class CaseList {
 public:
  // A text is a graph whose last statement lacks its left side, unless it has a
  // `return`. In it, "$" stands for the op, and the symbols are 3.
  void Add(Names ops, Texts texts) {
    for (const std::string_view op : ops) {
      for (const std::string_view text : texts) AddOne(std::string(op), text);
    }
  }
  std::vector<ConformanceCase> Take() { return std::move(cases_); }

 private:
  void AddOne(const std::string& op, std::string_view pattern) {
    std::string text;
    for (const char c : pattern) text += c == '$' ? op : std::string(1, c);
    if (text.find("return") == std::string::npos) {
      text.insert(text.rfind(';') + 1, " result =");
    }
    cases_.push_back({StrCat(op, "_", counts_[op]++), op, std::move(text)});
  }

  std::vector<ConformanceCase> cases_;
  std::map<std::string, int> counts_;
};

void AddElementwise(CaseList& list) {
  list.Add({"Abs",     "Acos", "Asin",     "Asinh",       "Atan",      "Atanh",
            "Ceil",    "Cos",  "Cosh",     "Erf",         "Exp",       "Floor",
            "Gelu",    "Neg",  "Relu",     "HardSigmoid", "HardSwish", "Round",
            "Sigmoid", "Sign", "Softplus", "LeakyRelu",   "Silu",      "Sin",
            "Sinh",    "Tan",  "Tanh"},
           {"x: f32[n,5,4,7]; $(x)"});
  list.Add({"Acosh", "Log", "Sqrt"},
           {"x: f32[n,37]; p = Add(x, f32[] {2.5}); $(p)"});
  list.Add({"Log", "Sqrt"}, {"x: f32[41]; $(x)"});  // Half are NaN.
  list.Add({"Abs", "Neg", "Relu", "Sign"},
           {"x: i32[n,9]; s = Sub(x, i32[] {1}); $(s)"});
  list.Add({"Relu"}, {"x: f16[2,20,3,3]; $(x)", "x: f64[9]; $(x)",
                      "x: f32[]; $(x)", "x: f32[2,3,0,4]; $(x)"});
  list.Add({"Gelu"}, {"x: f32[n,33]; $(x, approximate=true)"});
  list.Add({"Clip"}, {"x: f32[n,33]; $(x, min=-0.25, max=0.5)"});
  list.Add({"IsNaN"}, {"x: f32[n,9]; r = Sqrt(x); $(r)"});
  list.Add({"Add", "Sub", "Mul", "Min", "Max", "Equal", "Less", "LessOrEqual"},
           {"a: f32[n,18,3,5]; b: f32[n,18,3,5]; $(a, b)",
            "a: f32[n,1,7]; b: f32[5,1]; $(a, b)",
            "a: i64[n,7]; b: i64[7]; $(a, b)"});
  list.Add({"Add"}, {"a: f32[2,5,3,3]; $(a, f32[2,5,3,3] {...})",
                     "a: f32[2,5,3,3]; $(a, f32[5,1,1] {...})",
                     "a: u8[19]; $(a, u8[] {254})"});
  list.Add({"Div", "Mod"},
           {"a: f32[n,7]; b: f32[7]; d = Add(b, f32[] {2}); $(a, d)",
            "a: i32[n,7]; b: i32[7]; s = Sub(a, i32[] {7}); $(s, b)"});
  list.Add({"Pow"},
           {"a: f32[n,7]; b: f32[7]; p = Add(a, f32[] {2}); $(p, b)",
            "a: f32[n,7]; $(a, f32[] {3})", "a: i64[9]; b: i64[9]; $(a, b)"});
  list.Add({"And", "Or", "Xor"}, {"a: bool[n,7]; b: bool[7]; $(a, b)",
                                  "a: i32[n,7]; b: i32[7]; $(a, b)"});
  list.Add({"Not"}, {"a: bool[n,7]; $(a)", "a: u8[9]; $(a)"});
  list.Add({"Shift"}, {"a: u32[n,7]; b: u32[7]; $(a, b, left=true)",
                       "a: u8[9]; b: u8[9]; $(a, b)"});
  list.Add({"Where"}, {"c: bool[n,1]; a: f32[n,7]; b: f32[7]; $(c, a, b)"});
  list.Add({"Cast"}, {"x: f32[n,7]; $(x, to=f16)", "x: f32[n,7]; $(x, to=bf16)",
                      "x: f32[n,7]; s = Mul(x, f32[] {64}); $(s, to=i32)",
                      "x: i64[n,7]; $(x, to=f32)", "x: i32[9]; $(x, to=bool)"});
  list.Add({"BitCast"}, {"x: f32[n,7]; $(x, to=i32)"});
}

void AddShapesAndMovement(CaseList& list) {
  list.Add({"Shape"}, {"x: f32[n,7]; r = Relu(x); s = $(r); return r, s"});
  list.Add({"Dimensions"},
           {"x: f32[n,7]; $(x, values=dims[2*n,7], shape=[2], symbols=[\"n\"], "
            "axes=[0])"});
  list.Add({"Reshape"},
           {"x: f32[n,4,6]; $(x, [-1,8])",
            "x: f32[n,m,2]; like: f32[m,n,2]; s = Shape(like); r = $(x, s); "
            "Add(r, like)"});
  list.Add({"Squeeze"}, {"x: f32[n,1,6]; $(x, axes=[1])"});
  list.Add({"Unsqueeze"}, {"x: f32[n,6]; $(x, axes=[0,2])"});
  list.Add({"Expand"},
           {"x: f32[n,1]; $(x, [2,1,5])",
            "x: f32[1,4]; like: f32[n,4]; s = Shape(like); $(x, s)"});
  list.Add({"Iota"}, {"k: i64[]; c = Add(k, 70); $(c)"});
  list.Add({"Transpose"}, {"x: f32[n,35,34]; $(x, perm=[0,2,1])",
                           "x: f32[2,3,4,5]; $(x, perm=[2,0,3,1])",
                           "x: i64[n,5]; $(x, perm=[1,0])"});
  list.Add({"Concat"}, {"a: f32[n,5,2,3]; b: f32[n,14,2,3]; $(a, b, a, axis=1)",
                        "a: f32[2,3,2,3]; b: f32[2,3,2,1]; $(a, b, axis=-1)",
                        "a: i32[n,2]; b: i32[0,2]; $(a, b)"});
  list.Add({"Split"},
           {"x: f32[n,20,2,3]; a, b = $(x, axis=1, parts=2); return a, b",
            "x: f32[2,3,6,2]; a, b = $(x, [1,5], axis=2, parts=2); return a, b",
            "x: i64[6,n]; a, _, c = $(x, parts=3); return a, c"});
  list.Add({"Slice"},
           {"x: f32[n,9,8]; $(x, [1,-6], [7,100], axes=[1,2])",
            "x: f32[n,9]; $(x, [7], [0], [-2], axes=[1])",
            "x: f32[n,9]; start: i64[1]; $(x, start, [8], axes=[1])"});
  list.Add({"Pad"}, {"x: f32[n,5]; $(x, [1,2,0,-1], f32[] {0.5})",
                     "x: f32[n,5]; $(x, [0,2,1,3], mode=reflect)",
                     "x: f32[n,5]; $(x, [0,2,1,3], mode=edge)",
                     "x: f32[n,5]; $(x, [0,2,1,3], mode=wrap)"});
  list.Add({"Gather"},
           {"i: i64[n,4]; $(f32[5,33] {...}, i)",
            "x: f32[2,4,3]; i: i32[5]; k = Neg(i); $(x, k, axis=1)"});
  list.Add({"GatherElements"}, {"x: f32[4,5]; i: i64[4,3]; $(x, i, axis=1)"});
  list.Add({"GatherND"},
           {"x: f32[3,4,5]; i: i64[6,2]; $(x, i)",
            "x: f32[2,4,5]; i: i64[2,3,1]; $(x, i, batch_dims=1)"});
  list.Add({"ScatterElements"},
           {"x: f32[4,5]; i: i64[4,3]; u: f32[4,3]; $(x, i, u, axis=1)",
            "x: f32[4,5]; i: i64[6,5]; u: f32[6,5]; $(x, i, u, update=add)"});
  list.Add({"ScatterND"},
           {"x: f32[4,5]; u: f32[2,5]; $(x, i64[2,1] {3, 0}, u)",
            "x: f32[4,5]; i: i64[6,1]; u: f32[6,5]; $(x, i, u, update=max)"});
  list.Add({"Trilu"},
           {"x: f32[2,4,5]; $(x, 1)", "x: i32[n,3]; $(x, -1, upper=false)"});
  list.Add({"Range"}, {"x: f32[]; s: f32[]; $(70, x, s)"});
  list.Add({"Col2Im"}, {"x: f32[n,8,9]; $(x, [4,4], [2,2])"});
  list.Add({"TransData"}, {"x: f32[n,5,2,3]; p = $(x, to=NC1HWC0); $(p)"});
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long cases take two lines.
void AddLayers(CaseList& list) {
  list.Add({"MatMul"}, {"x: f32[n,7,40]; $(x, f32[40,33] {...})",
                        "a: f32[2,1,5,8]; b: f32[3,8,6]; $(a, b)",
                        "a: f32[8,5]; b: f32[6,8]; $(a, b, transpose_a=true, "
                        "transpose_b=true)",
                        "a: f32[9]; b: f32[n,9,4]; $(a, b)",
                        "x: f32[n,16]; p = $(x, f32[16,24] {...}); "
                        "s = Add(p, f32[24] {...}); Gelu(s)",
                        "a: i32[n,4]; b: i32[4,5]; $(a, b)"});
  list.Add(
      {"Conv"},
      {"x: f32[n,5,9,8]; $(x, f32[18,5,3,3] {...}, f32[18] {...}, "
       "pads=[1,1,1,1])",
       "x: f32[1,20,5,5]; $(x, f32[8,20,1,1] {...})",
       "x: f32[2,3,11,9]; $(x, f32[4,3,3,2] {...}, strides=[2,1], "
       "dilations=[1,2], pads=[2,0,1,1])",
       "x: f32[1,4,8,7]; $(x, f32[4,4,2,2] {...}, strides=[2,2], "
       "padding=same_upper)",
       "x: f32[n,8,6,6]; $(x, f32[8,1,3,3] {...}, groups=8, pads=[1,1,1,1])",
       "x: f32[1,6,5,5]; $(x, f32[4,3,3,3] {...}, groups=2)",
       "x: f32[1,3,6,6]; w: f32[4,3,3,3]; $(x, w)",
       "x: f32[n,8,5,5]; c = $(x, f32[8,8,3,3] {...}, f32[8] {...}, "
       "pads=[1,1,1,1]); s = Add(c, x); Relu(s)",
       "x: f32[n,4,11]; $(x, f32[5,4,3] {...})",
       "x: f32[1,2,4,5,5]; $(x, f32[3,2,2,3,3] {...})"});
  list.Add({"ConvTranspose"},
           {"x: f32[n,4,5,4]; $(x, f32[4,3,3,3] {...}, f32[3] {...}, "
            "strides=[2,2], pads=[1,1,0,0])"});
  list.Add({"MaxPool", "AveragePool", "MaxPoolIndices"},
           {"x: f32[n,18,9,8]; $(x, size=[3,3], strides=[2,2], pads=[1,1,1,1])",
            "x: f32[1,3,7,7]; $(x, size=[2,2], strides=[2,2], ceil_mode=true)",
            "x: f32[2,3,9]; $(x, size=[3], dilations=[2])"});
  list.Add({"AveragePool"}, {"x: f32[n,3,6,6]; $(x, size=[3,3], "
                             "pads=[1,1,1,1], count_padding=true)"});
  list.Add({"BatchNorm"},
           {"x: f32[n,4,3,3]; $(x, f32[4] {...}, f32[4] {...}, f32[4] {...}, "
            "f32[4] {0.5, 1, 2, 3})"});
  list.Add({"LayerNorm"}, {"x: f32[n,4,70]; $(x, f32[70] {...}, f32[70] {...})",
                           "x: f32[n,4,5]; $(x, axis=1)"});
  list.Add({"RmsNorm"}, {"x: f32[n,4,70]; $(x, f32[70] {...})"});
  list.Add({"Softmax"}, {"x: f32[n,4,70]; $(x)", "x: f32[n,5,6]; $(x, axis=1)",
                         "x: f32[n,9]; $(x, log=true)"});
  list.Add({"Attention"},
           {"q: f32[2,4,5,8]; k: f32[2,2,7,8]; v: f32[2,2,7,6]; "
            "$(q, k, v, scale=0.35)",
            "q: f32[n,9,32]; k: f32[n,9,32]; v: f32[n,9,32]; "
            "mask: f32[n,1,1,9]; $(q, k, v, mask, heads=2, scale=0.25)",
            "q: f32[n,4,5,8]; k: f32[n,2,7,8]; v: f32[n,2,7,8]; "
            "$(q, k, v, scale=0.35, causal=true, window=4, softcap=2)"});
  list.Add({"Rotary"},
           {"x: f32[n,2,3,8]; c: f32[1,1,3,4]; s: f32[1,1,3,4]; $(x, c, s)"});
  list.Add({"AppendCache"},
           {"c: f32[2,3,6,4]; f: f32[2,3,2,4]; $(c, [6,1], 9, f)"});
  list.Add({"TrimCache"}, {"c: f32[2,3,9,4]; $(c, [9,2], 4, window=3)"});
  list.Add({"Resize"}, {"x: f32[n,3,4,5]; $(x, [8,10], axes=[2,3])",
                        "x: f32[n,3,4,5]; $(x, [7,3], axes=[2,3], mode=linear)",
                        "x: f32[n,3,4,5]; $(x, [4,5], f32[2] {1.1,1.1}, "
                        "axes=[2,3], mode=linear)",
                        "x: f32[n,3,4,5]; $(x, [4,9], axes=[2,3], mode=linear, "
                        "coordinates=asymmetric_midpoint)",
                        "x: f32[1,2,4,5]; $(x, [6,9], axes=[2,3], mode=cubic, "
                        "coordinates=align_corners)"});
  list.Add({"GridSample"}, {"x: f32[2,3,4,5]; g: f32[2,3,3,2]; $(x, g)"});
  list.Add({"RoiAlign", "RoiPool"},
           {"x: f32[2,3,8,8]; $(x, f32[2,4] {0, 1, 5, 6, 2, 2, 7, 5}, [1,0], "
            "height=2, width=3)"});
  list.Add({"Recurrent"},
           {"x: f32[4,n,20]; h: f32[n,5]; c: f32[n,5]; "
            "all, last, cell = $(x, f32[20,5] {...}, h, _, c, cell=lstm); "
            "return all, last, cell",
            "x: f32[4,n,15]; h: f32[n,5]; "
            "all, last = $(x, f32[15,5] {...}, h, cell=gru, reverse=true); "
            "return all, last"});
  list.Add({"LinearAttention"},
           {"q: f32[2,3,2,4]; k: f32[2,3,2,4]; v: f32[2,3,2,5]; "
            "s: f32[2,2,4,5]; y, last = $(q, k, v, s); return y, last"});
}
// NOLINTEND(bugprone-suspicious-missing-comma)

void AddNumerics(CaseList& list) {
  list.Add({"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"},
           {"x: f32[n,4,9]; $(x, axes=[-1])",
            "x: f32[n,18,4,3]; $(x, axes=[2,3], keep_dims=true)",
            "x: f32[5,n,4]; $(x, axes=[0,2])", "x: i32[n,9]; $(x, axes=[1])"});
  list.Add({"ReduceSum", "ReduceMax"},
           {"x: f32[2,20000]; a = Abs(x); $(a, axes=[1])",
            "x: f32[3,0]; $(x, axes=[1])"});
  list.Add({"ArgMax"}, {"x: f32[n,70]; $(x, axis=1)",
                        "x: i32[9,n]; $(x, smallest=true, last=true)"});
  list.Add({"TopK"}, {"x: f32[n,20]; v, i = $(x, 4); return v, i"});
  list.Add({"Cumulative"},
           {"x: f32[n,9]; $(x, 1)",
            "x: i64[5,n]; $(x, 0, exclusive=true, reverse=true)"});
  list.Add({"Assert"}, {"x: f32[n,9]; ok = Equal(x, x); $(x, ok)"});
  list.Add({"Determinant", "Inverse"}, {"x: f32[n,3,3]; $(x)"});
  list.Add({"CoupleProbabilities"}, {"x: f32[n,4,4]; p = Sigmoid(x); $(p)"});
  list.Add({"Fourier"}, {"x: f32[n,12,2]; $(x, 1)"});
  list.Add({"Random"},
           {"x: f32[n,5]; s = Shape(x); r = $(s, seed=7); Add(x, r)"});
  list.Add({"Quantize"}, {"x: f32[n,9]; $(x, f32[] {0.015625}, u8[] {128})"});
  list.Add({"Dequantize"},
           {"q: i8[n,4]; $(q, f32[4] {0.5, 1, 2, 3}, i8[4] {0, 1, 2, -1})"});
  list.Add({"BlockQuantizedMatMul"},
           {"a: f32[n,32]; "
            "$(a, u8[5,16] {...}, f32[5,2] {...}, depth=32, block=16)"});
  list.Add({"BlockQuantizedGather"},
           {"i: i64[n,4]; "
            "$(i, u8[5,16] {...}, f32[5,2] {...}, depth=32, block=16)"});
  list.Add({"IntegerMatMul"}, {"a: u8[n,9]; b: i8[9,5]; $(a, b, u8[] {1})"});
  list.Add(
      {"IntegerConv"},
      {"x: u8[1,3,5,5]; w: i8[2,3,3,3]; $(x, w, u8[] {1}, pads=[1,1,1,1])"});
}

void AddClassical(CaseList& list) {
  list.Add({"IndexOf"}, {"x: i64[n,9]; $(x, i64[3] {2, 0, 2})"});
  list.Add({"CountNgrams"},
           {"x: i64[n,19]; $(x, [1,0,2], [1,2], [1,0], width=2, skips=1)"});
  list.Add({"TreeEnsemble"}, {R"(x: f32[19,n]; y = $(x, i32[2] {1, -2},
      i32[2,4] {0, 0, -1, -2, 2, 3, 0, -3}, f32[2] {0, -0.25},
      i32[4] {0, 1, 2, 3}, i32[3] {0, 1, 0}, f32[3] {1, 2, 4}, targets=2)
      return y)"});
  list.Add({"MurmurHash"}, {"x: i32[n,9]; $(x, seed=3)"});
}

// Strings stay on the host too.
void AddText(CaseList& list) {
  list.Add({"FormatNumbers", "JoinStrings", "ChangeCase", "ParseNumbers"},
           {R"(x: i64[n,2]; t = FormatNumbers(x)
      j = JoinStrings(t, string[] {"E1"}); l = ChangeCase(j)
      y = ParseNumbers(l); return y, l)"});
  list.Add({"MatchRegex", "SplitStrings", "Tokenize"},
           {R"(x: f32[n]; t = FormatNumbers(x); m = MatchRegex(t, pattern="-.*")
      p, k = SplitStrings(t, delimiter="."); w = Tokenize(t, pattern="[1-5]+")
      return m, p, k, w)"});
}

// These run on the host, between nodes that any executor may take.
void AddDataFlow(CaseList& list) {
  list.Add({"NonZero"}, {"x: f32[n,9]; r = Relu(x); i = $(r); Add(i, i)"});
  list.Add({"Unique"}, {"x: i64[9]; a, b, c = $(x); return a, b, c"});
  list.Add({"WarpingPath"}, {"x: f32[n,9]; r = Abs(x); $(r)"});
  list.Add({"NonMaxSuppression"},
           {"b: f32[1,9,4]; s: f32[1,2,9]; $(b, s, 5, f32[] {0.2})"});
  list.Add({"If"}, {R"(c: bool[]; x: f32[n,2,3,3]; r = Relu(x)
      y = $(c, r, then_body={ a: f32[n,2,3,3]; b = Add(a, a); return b },
            else_body={ a: f32[n,2,3,3]; b = Neg(a); return b })
      return y)"});
  list.Add({"Loop"}, {R"(x: f32[n,2,3,3]
      y, all = $(3, bool[] {true}, x, states=1, body={
        i: i64[]; s: f32[n,2,3,3]; go = bool[] {true}
        t = Add(s, s); r = Relu(t); return go, t, r })
      return y, all)"});
  list.Add({"Fused"}, {R"(x: f32[n,7]
      y = $(x, body={ a: f32[n,7]; b = Exp(a); c = Mul(a, b); return c })
      return y)"});
  list.Add({"SequenceOf", "SequenceAt", "SequenceLength"},
           {"a: f32[n,2]; r = Relu(a); s = SequenceOf(a, r); "
            "t = SequenceAt(s, -1); y = Neg(t); k = SequenceLength(s); "
            "return y, k"});
  list.Add(
      {"SequenceEmpty", "SequenceInsert", "SequenceErase", "SequenceConcat"},
      {"a: f32[n,2]; r = Relu(a); e = SequenceEmpty(); "
       "s = SequenceInsert(e, 0, a); t = SequenceInsert(s, 1, r); "
       "u = SequenceErase(t, 0); SequenceConcat(u, stack=true)"});
  list.Add({"CastEach"}, {"a: f32[n,2]; s = SequenceOf(a, a); $(s, to=f16)",
                          "a: f32[n,2]; o = OptionalOf(a); $(o, to=f16)"});
  list.Add({"OptionalOf", "HasValue", "ValueOf"},
           {"a: f32[n,2]; r = Relu(a); o = OptionalOf(r); h = HasValue(o); "
            "v = ValueOf(o); return h, v"});
}

}  // namespace

ir::Graph ConformanceCase::MakeGraph() const { return WithRandomWeights(text); }

ir::Data ConformanceCase::MakeInputs(const ir::Graph& graph, uint64_t seed) {
  return RandomInputs(graph, {}, seed);
}

const std::vector<ConformanceCase>& ConformanceCases() {
  static const auto* const kCases = [] {
    CaseList list;
    AddElementwise(list);
    AddShapesAndMovement(list);
    AddLayers(list);
    AddNumerics(list);
    AddClassical(list);
    AddText(list);
    AddDataFlow(list);
    return new std::vector(list.Take());
  }();
  return *kCases;
}

}  // namespace ge::engine
