// float16 and bfloat16 are float32 between nodes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "engine/compile/session.h"
#include "engine/inspect/verify.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

// With the passes on and off, and by `verify` too.
void ExpectGives(std::string_view text, std::string_view x,
                 std::string_view expected) {
  SCOPED_TRACE(std::string(text));
  const ir::Graph graph = ir::ParseOrDie(text);
  const ir::Data inputs = {ir::TensorOf(x)};
  for (const CompileOptions& options :
       {CompileOptions(), CompileOptions{.disabled_passes = {"all"}}}) {
    ASSERT_OK_AND_ASSIGN(const auto model, Model::Compile(graph, options));
    ASSERT_OK_AND_ASSIGN(const ir::Data y, Session(model).Run(inputs));
    EXPECT_THAT(y, ir::IsCloseTo({ir::TensorOf(expected)}, 0));
    ASSERT_OK_AND_ASSIGN(const auto report,
                         VerifyModel(graph, options, inputs));
    EXPECT_FALSE(report.fault) << report.fault->first.detail;
  }
}

// 300 * 300 is past the largest float16.
constexpr std::string_view kSquare = "x: f16[2]; p = Mul(x, x); ";
constexpr std::string_view kX = "f16[2] {300, 3}";

TEST(HalfTest, ValuesBetweenNodesDoNotOverflow) {
  for (const char* between :
       {"t = Neg(p); q = Abs(t)",
        "t = Reshape(p, [2,1]); q = Squeeze(t, axes=[1])",
        "t = Concat(p, x); q = Gather(t, [0,1])",
        "t = Cast(p, to=f32); q = Cast(t, to=f16, relaxed=true)"}) {
    ExpectGives(StrCat(kSquare, between, "; y = Sqrt(q)"), kX, kX);
  }
  ExpectGives(StrCat(kSquare, "y = Cast(p, to=i32)"), kX, "i32[2] {90000, 9}");
}

TEST(HalfTest, ConstantsAreFoldedInFloat32) {
  ExpectGives(
      "x: f16[2]; c = f16[] {1024}; p = Mul(c, c); t = Mul(x, p); "
      "y = Div(t, p)",
      kX, kX);
}

TEST(HalfTest, CastsAndOutputsRound) {
  ExpectGives(StrCat(kSquare, "y = Neg(p)"), kX, "f16[2] {-inf, -9}");
  ExpectGives("x: f32[2]; h = Cast(x, to=f16); y = Cast(h, to=f32)",
              "f32[2] {2049, 1e5}", "f32[2] {2048, inf}");
  ExpectGives("x: bf16[1]; s = Add(x, bf16[] {1}); y = Sub(s, x)",
              "bf16[1] {512}", "bf16[1] {1}");
}

TEST(HalfTest, BranchesAndLoopsKeepFloat32) {
  ExpectGives(StrCat(kSquare, R"(
      top = ReduceMax(x, axes=[0]); c = Less(f16[] {0}, top)
      q = If(c, p, then_body={a: f16[2]; b = Abs(a); return b},
             else_body={a: f16[2]; b = Neg(a); return b})
      y = Sqrt(q))"),
              kX, kX);
  // In float16, 2048 + 1 is 2048.
  ExpectGives(R"(
      x: f16[1]
      y = Loop(10, bool[] {true}, x, states=1, body={
        i: i64[]; a: f16[1]; b = Add(a, f16[] {1}); c = bool[] {true}
        return c, b}))",
              "f16[1] {2048}", "f16[1] {2058}");
}

TEST(HalfTest, SequencesAndOptionalsKeepFloat32) {
  for (const char* between :
       {"e = SequenceEmpty(dtype=f16); s = SequenceInsert(e, 0, p); "
        "q = SequenceAt(s, 0)",
        "s = SequenceOf(p); q = SequenceConcat(s)",
        "o = OptionalOf(p); q = ValueOf(o)"}) {
    ExpectGives(StrCat(kSquare, between, "; y = Sqrt(q)"), kX, kX);
  }
}

TEST(HalfTest, ATableThatIsOnlyReadStaysNarrow) {
  const auto model = CompileText(
      "i: i64[3]; rows = Gather(f16[100,8] {...}, i); y = Relu(rows)");
  EXPECT_EQ(model->graph().nodes().front().result()->type.dtype, DT_FLOAT16);
}

}  // namespace
}  // namespace ge::engine
