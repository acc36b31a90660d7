#include <string>
#include <utility>
#include <vector>

#include "unittest/ir/passes/pass_testing.h"

namespace ge::ir {
namespace {

// `text` with the first `from` changed to `to`: a near miss.
std::string With(std::string text, const std::string& from,
                 const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

bool HasOpAfterSimplifying(const std::string& text, const std::string& op) {
  return OpsOf(Rewritten("simplify", text)).find(op) != std::string::npos;
}

constexpr char kLayerNorm[] = R"(x: f32[n,4,4]; g: f32[4]; b: f32[4]
    m = ReduceMean(x, axes=[-1], keep_dims=true); d = Sub(x, m)
    p = Pow(d, f32[] {2}); v = ReduceMean(p, axes=[2], keep_dims=true)
    e = Add(v, f32[] {0.25}); s = Sqrt(e); q = Div(d, s)
    w = Mul(q, g); y = Add(b, w))";

TEST(RecognizeNormsTest, FindsLayerNorm) {
  EXPECT_THAT(kLayerNorm,
              RewritesTo("simplify", R"(x: f32[n,4,4]; g: f32[4]; b: f32[4]
      y = LayerNorm(x, g, b, epsilon=0.25))"));
  EXPECT_THAT(With(kLayerNorm, "g: f32[4]", "g: f32[1,1,4]"),
              RewritesToOps("simplify", "Reshape LayerNorm"));
}

TEST(RecognizeNormsTest, LeavesOutPartsThatDoNotFit) {
  EXPECT_THAT(With(kLayerNorm, "axes=[-1]", "axes=[1]"),
              RewritesToOps("simplify", "ReduceMean Sub RmsNorm Add"));
  EXPECT_THAT(With(kLayerNorm, "g: f32[4]", "g: f32[4,1]"),
              RewritesToOps("simplify", "LayerNorm Mul Add"));
  EXPECT_THAT(kLayerNorm + std::string("; return y, q"),
              RewritesToOps("simplify", "LayerNorm Mul Add"));
}

TEST(RecognizeNormsTest, KeepsNearMisses) {
  for (const std::string& text :
       {With(kLayerNorm, "axes=[2]", "axes=[1]"),
        With(kLayerNorm, "{2}", "{4}"),
        With(kLayerNorm, "Div(d, s)", "Div(x, s)"),
        With(With(kLayerNorm, "[2], keep_dims=true", "[2]"), "[n,", "[4,"),
        kLayerNorm + std::string("; return y, v")}) {
    EXPECT_THAT(text, IsKeptBy("RecognizeNorms"));
  }
}

TEST(RecognizeNormsTest, FindsRmsNormWithAReciprocal) {
  EXPECT_THAT(R"(x: f32[n,4]; g: f32[4]; p = Pow(x, f32[] {2})
      v = ReduceMean(p, [-1], keep_dims=true); e = Add(v, f32[] {0.5}); s = Sqrt(e)
      r = Div(f32[] {1}, s); q = Mul(x, r); y = Mul(g, q))",
              RewritesTo("simplify",
                         "x: f32[n,4]; g: f32[4];"
                         "y = RmsNorm(x, g, epsilon=0.5)"));
}

constexpr char kErf[] = R"(x: f32[9]; z: f32[9]; d = Div(x, f32[] {1.4142135})
    g = Erf(d); s = Add(g, f32[] {1});)";

TEST(RecognizeActivationsTest, FindsGeluInAnyOrderOfFactors) {
  for (const std::string product : {"p = Mul(x, s); y = Mul(p, f32[] {0.5})",
                                    "p = Mul(f32[] {0.5}, x); y = Mul(p, s)",
                                    "p = Mul(s, f32[] {0.5}); y = Mul(x, p)"}) {
    EXPECT_THAT(kErf + product, RewritesToOps("RecognizeActivations", "Gelu"));
  }
}

TEST(RecognizeActivationsTest, FindsTheTanhFormsOfGelu) {
  for (const std::string inner :
       {"c = Pow(x, f32[] {3}); k = Mul(c, f32[] {0.044715}); a = Add(x, k);"
        "i = Mul(a, f32[] {0.7978846});",
        "k = Mul(x, f32[] {0.044715}); c = Mul(k, x); a = Add(c, f32[] {1});"
        "f = Mul(x, f32[] {0.7978846}); i = Mul(f, a);"}) {
    EXPECT_THAT(
        "x: f32[9];" + inner +
            "t = Tanh(i); s = Add(t, f32[] {1});"
            "h = Mul(x, f32[] {0.5}); y = Mul(h, s)",
        RewritesTo("simplify", "x: f32[9]; y = Gelu(x, approximate=true)"));
  }
}

TEST(RecognizeActivationsTest, KeepsNearMisses) {
  const std::string gelu =
      kErf + std::string("p = Mul(x, s); y = Mul(p, f32[] {0.5})");
  for (const std::string& text : std::vector<std::string>{
           With(gelu, "1.4142135", "1.414"),
           With(gelu, "Mul(x, s)", "Mul(z, s)"),
           With(gelu, "f32[] {0.5}", "f32[1,1] {0.5}"),
           With(gelu, "Erf", "Tanh"), gelu + "; return y, g",
           "x: f32[9]; z: f32[9]; s = Sigmoid(z); y = Mul(x, s)",
           "x: f32[9]; s = HardSigmoid(x, slope=0.2); y = Mul(x, s)",
           R"(x: f32[9]; a = Add(x, f32[] {3}); c = Clip(a, min=0, max=5)
              y = Div(c, f32[] {6}))"}) {
    EXPECT_THAT(text, IsKeptBy("RecognizeActivations"));
  }
}

TEST(RecognizeActivationsTest, FindsHardSwish) {
  const std::string gate =
      "x: f32[9]; a = Add(x, f32[] {3}); c = Clip(a, min=0, max=6);";
  for (const std::string rest :
       {"p = Mul(x, c); y = Div(p, f32[] {6})",
        "p = Mul(c, f32[] {0.16666667}); y = Mul(p, x)"}) {
    EXPECT_THAT(gate + rest,
                RewritesToOps("RecognizeActivations", "HardSwish"));
  }
}

constexpr char kSoftmax[] =
    R"(x: f32[3,3]; m = ReduceMax(x, axes=[0], keep_dims=true)
    d = Sub(x, m); e = Exp(d); s = ReduceSum(e, axes=[-2], keep_dims=true)
    y = Div(e, s))";

TEST(RecognizeSoftmaxTest, FindsSoftmaxAndItsLogarithm) {
  EXPECT_THAT(kSoftmax,
              RewritesTo("simplify", "x: f32[3,3]; y = Softmax(x, axis=-2)"));
  EXPECT_THAT(
      With(kSoftmax, "y = Div(e, s)", "l = Log(s); y = Sub(d, l)"),
      RewritesTo("simplify", "x: f32[3,3]; y = Softmax(x, axis=-2, log=true)"));
}

TEST(RecognizeSoftmaxTest, KeepsNearMisses) {
  for (const std::string& text :
       {With(kSoftmax, "axes=[0]", "axes=[1]"),
        With(kSoftmax, "Exp(d)", "Exp(x)"),
        With(kSoftmax, "[-2], keep_dims=true", "[-2]")}) {
    EXPECT_THAT(text, IsKeptBy("RecognizeSoftmax"));
  }
}

constexpr char kOperands[] =
    R"(q: f32[n,2,3,4]; k: f32[n,2,5,4]; v: f32[n,2,5,6]
    m: f32[n,1,1,5]; c: bool[3,5];)";

std::string AttentionWith(const std::string& scores) {
  return StrCat(kOperands,
                "t = Transpose(k, perm=[0,1,3,2]); p = MatMul(q, t);", scores,
                "; w = Softmax(s, axis=3); y = MatMul(w, v)");
}

TEST(RecognizeAttentionTest, TakesAScaleOnTheScores) {
  EXPECT_THAT(
      AttentionWith("d = Div(p, f32[] {2}); s = Add(m, d)"),
      RewritesTo("simplify",
                 StrCat(kOperands,
                        "y = Attention(q, k, v, m, scale=0.5, literal=true)")));
}

TEST(RecognizeAttentionTest, TakesScalesOnBothOperandsAndANanGuard) {
  EXPECT_THAT(StrCat(kOperands, R"(t = Transpose(k, perm=[0,1,3,2])
      a = Mul(q, f32[] {0.5}); b = Mul(t, f32[] {0.5}); p = MatMul(a, b)
      s = Add(p, f32[3,1] {0, -inf, 0}); w = Softmax(s); i = IsNaN(w)
      g = Where(i, f32[1] {0}, w); y = MatMul(g, v))"),
              RewritesTo("simplify", StrCat(kOperands, R"(y = Attention(q, k, v,
                  f32[3,1] {0, -inf, 0}, scale=0.25, nan_guard=true, literal=true))")));
}

TEST(RecognizeAttentionTest, TurnsMasksIntoOneTerm) {
  EXPECT_THAT(AttentionWith("s = Where(c, f32[] {-10000}, p)"),
              RewritesToOps("simplify", "Where Not Attention"));
  EXPECT_THAT(AttentionWith("a = Add(p, m); s = Where(c, a, f32[] {-inf})"),
              RewritesToOps("simplify", "Where Attention"));
  EXPECT_THAT(
      AttentionWith("s = Add(p, f32[3,1] {0})"),
      RewritesTo("simplify",
                 StrCat(kOperands, "y = Attention(q, k, v, literal=true)")));
}

TEST(RecognizeAttentionTest, KeepsNearMisses) {
  const std::string masked = AttentionWith("s = Add(p, m)");
  for (const std::string& text :
       {AttentionWith("s = Where(c, m, p)"),
        AttentionWith("a = Add(p, m); s = Mul(a, f32[] {2})"),
        AttentionWith("s = Sub(m, p)"), With(masked, "axis=3", "axis=2"),
        With(masked, "axis=3", "log=true"),
        With(masked, "k: f32[n", "k: f32[1"),
        With(masked, "m: f32[n", "m: f32[2,n"), masked + "; return y, w",
        masked + "; return y, p"}) {
    EXPECT_FALSE(HasOpAfterSimplifying(text, "Attention")) << text;
  }
}

// Scores of `batch` matrices, which meet a mask while grouped as `masked`.
std::string RegroupedAttention(const std::string& batch,
                               const std::string& masked,
                               const std::string& mask) {
  return StrCat("x: f32[", batch, ",5,4]; m: f32[", mask, "];",
                "p = MatMul(x, x, transpose_b=true); r = Reshape(p, [", masked,
                ",5,5]); a = Add(r, m); s = Reshape(a, [", batch,
                ",5,5]); w = Softmax(s); y = MatMul(w, x)");
}

TEST(RecognizeAttentionTest, TakesAnyGroupingOfTheBatch) {
  for (const std::string batch : {"12", "4,3", "3,4", "12,1", "2,2,3"}) {
    for (const auto& [masked, mask] : {std::pair{"12", "12,5,5"},
                                       {"12", "1,1,5"},
                                       {"4,3", "4,1,1,5"},
                                       {"4,3", "3,5,5"},
                                       {"3,4", "3,1,5,1"},
                                       {"2,2,3", "2,1,5,5"},
                                       {"2,2,3", "1,1,3,5,5"},
                                       {"2,2,3", "5"}}) {
      const std::string text = RegroupedAttention(batch, masked, mask);
      EXPECT_TRUE(HasOpAfterSimplifying(text, "Attention")) << text;
      EXPECT_THAT(text, KeepsResultsThrough("simplify"));
    }
  }
  EXPECT_THAT(RegroupedAttention("12", "4,3", "4,1,1,5"),
              RewritesToOps("simplify", "Reshape Attention Reshape"));
}

TEST(RecognizeAttentionTest, MovesAScaleForEachHeadToTheQueries) {
  EXPECT_THAT(AttentionWith("s = Mul(p, f32[2,1,1] {2, 3})"),
              RewritesToOps("simplify", "Mul Attention"));
  EXPECT_FALSE(
      HasOpAfterSimplifying(AttentionWith("s = Mul(p, m)"), "Attention"));
}

TEST(RecognizeAttentionTest, SharesRepeatedKeys) {
  EXPECT_THAT(
      R"(q: f32[1,6,3,4]; k: f32[1,2,3,4]; u = Unsqueeze(k, axes=[2])
      e = Expand(u, [1,2,3,3,4]); r = Reshape(e, [1,6,3,4]); y = Attention(q, r, r))",
      RewritesTo("simplify",
                 "q: f32[1,6,3,4]; k: f32[1,2,3,4]; y = Attention(q, k, k)"));
}

std::string Linear(const std::string& y, const std::string& x,
                   int64_t outputs = 8) {
  return StrCat(y, "0 = MatMul(", x, ", ", Weights({8, outputs}), ");", y,
                " = Add(", Weights({outputs}), ", ", y, "0);");
}

TEST(AbsorbHeadsTest, LeavesProjectionsAndOneAttention) {
  std::string text = "x: f32[n,3,8];";
  for (const std::string name : {"q", "k", "v"}) {
    text += Linear(name, "x") +
            StrCat(name, "1 = Reshape(", name, ", [-1,3,2,4]);", name,
                   "2 = Transpose(", name,
                   "1, perm=", name == "k" ? "[0,2,3,1]" : "[0,2,1,3]", ");");
  }
  text +=
      "p = MatMul(q2, k2); w = Softmax(p); a = MatMul(w, v2);"
      "t = Transpose(a, perm=[0,2,1,3]); r = Reshape(t, [-1,3,8]);" +
      Linear("o", "r") + "y = Add(o, x)";
  EXPECT_THAT(text, RewritesToOps("all",
                                  "MatMul+Add MatMul+Add MatMul+Add Attention "
                                  "MatMul+Add+Add"));
}

TEST(AbsorbHeadsTest, AddsNoTransposes) {
  EXPECT_THAT(StrCat(kOperands, "y = Attention(q, k, v)"),
              IsKeptBy("AbsorbHeads"));
}

std::string PackedAttention(const std::string& shape, const std::string& perm,
                            const std::string& parts) {
  return StrCat("x: f32[n,3,8];", Linear("all", "x", 24), "r = Reshape(all, ",
                shape, "); t = Transpose(r, perm=", perm, ");", parts,
                "a = Attention(q, k, v); u = Transpose(a, perm=[0,2,1,3]);"
                "y = Reshape(u, [-1,3,8])");
}
constexpr char kGathers[] =
    "q = Gather(t, 0); k = Gather(t, 1); v = Gather(t, -1);";

TEST(SplitProjectionsTest, GivesQueriesKeysAndValuesAProductEach) {
  for (const std::string parts :
       {kGathers,
        "q0, k0, v0 = Split(t, parts=3); q = Squeeze(q0, axes=[0]);"
        "k = Squeeze(k0, axes=[0]); v = Squeeze(v0, axes=[0]);"}) {
    EXPECT_THAT(
        PackedAttention("[-1,3,3,2,4]", "[2,0,3,1,4]", parts),
        RewritesToOps("all", "MatMul+Add MatMul+Add MatMul+Add Attention"));
  }
  EXPECT_THAT("x: f32[n,8];" + Linear("all", "x") +
                  "a, b = Split(all, axis=1, parts=2)",
              RewritesToOps("all", "MatMul+Add MatMul+Add"));
}

// As torch.nn.MultiheadAttention is exported: with the sequence axis first.
TEST(SplitProjectionsTest, LeavesNoTransposeOfTheSequenceAxis) {
  const std::string text = StrCat(
      "x: f32[n,3,8]; s = Transpose(x, perm=[1,0,2]);", Linear("all", "s", 24),
      "r = Reshape(all, [3,-1,3,2,4]); t = Transpose(r, perm=[2,1,3,0,4]);",
      kGathers,
      "a = Attention(q, k, v); u = Transpose(a, perm=[2,0,1,3]);"
      "f = Reshape(u, [-1,8]);",
      Linear("o", "f"),
      "g = Reshape(o, [3,-1,8]); y = Transpose(g, perm=[1,0,2])");
  EXPECT_THAT(text, RewritesToOps("all",
                                  "MatMul+Add MatMul+Add MatMul+Add Attention "
                                  "MatMul+Add"));
}

TEST(SplitProjectionsTest, KeepsPartsThatAreNoSlicesOfTheWeight) {
  EXPECT_THAT(PackedAttention("[-1,3,2,3,4]", "[3,0,2,1,4]", kGathers),
              IsKeptBy("SplitProjections"));
  EXPECT_THAT(PackedAttention("[-1,3,3,2,4]", "[1,0,3,2,4]", kGathers),
              IsKeptBy("SplitProjections"));
}

}  // namespace
}  // namespace ge::ir
