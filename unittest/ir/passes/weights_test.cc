// Keeping weights narrow, and quantising them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "formats/compare.h"
#include "graph/stored_constant.h"
#include "ir/evaluate.h"
#include "ir/passes/constant_folding.h"
#include "ir/weights/keep_narrow.h"
#include "ir/weights/quantize.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/ir/passes/pass_testing.h"

namespace ge::ir {
namespace {

// The ops after the pass, which must keep the results.
std::string NarrowedOps(const std::string& text) {
  SCOPED_TRACE(text);
  const Graph before = engine::WithRandomWeights(text);
  Graph after = before.Clone();
  EXPECT_OK(RunPasses(after, Passes{KeepWeightsNarrowPass()}));
  const Data inputs = RandomInputs(before);
  EXPECT_THAT(EvaluateGraph(after, inputs).value(),
              IsCloseTo(EvaluateGraph(before, inputs).value(), 1e-4));
  return OpsOf(after);
}

const std::string kNarrowProduct = "BlockQuantizedMatMul";

TEST(KeepWeightsNarrowTest, TakesLargeHalves) {
  for (const char* rest :
       {"c = Cast(w, to=f32); y = MatMul(x, c)",
        "c = Cast(w, to=f32); y = MatMul(x, c, transpose_b=true)",
        "t = Transpose(w, perm=[1,0]); c = Cast(t, to=f32); y = MatMul(x, "
        "c)"}) {
    EXPECT_EQ(
        NarrowedOps(StrCat("x: f32[2,256]; w = bf16[256,256] {...}; ", rest)),
        kNarrowProduct);
  }
}

TEST(KeepWeightsNarrowTest, LeavesOtherFloats) {
  EXPECT_EQ(NarrowedOps("x: f32[2,64]; w = f16[64,64] {...}; "
                        "c = Cast(w, to=f32); y = MatMul(x, c)"),
            "Cast MatMul");
  EXPECT_EQ(NarrowedOps("x: f32[256,2]; w = f16[256,256] {...}; "
                        "c = Cast(w, to=f32); y = MatMul(c, x)"),
            "Cast MatMul");
  EXPECT_EQ(NarrowedOps("x: f32[2,256]; w = f16[256,256] {...}; "
                        "r = Cast(w, to=bf16); c = Cast(r, to=f32); "
                        "y = MatMul(x, c)"),
            "Cast Cast MatMul");
}

TEST(KeepWeightsNarrowTest, TakesATableOnlyIfAProductReadsIt) {
  const std::string rows =
      "b: bool[3]; i = Cast(b, to=i64); w = f16[256,256] {...}; "
      "g = Gather(w, i); x = Cast(g, to=f32)";
  EXPECT_EQ(NarrowedOps(rows), "Cast Gather Cast");
  EXPECT_EQ(NarrowedOps(rows + "; c = Cast(w, to=f32); "
                               "y = MatMul(x, c, transpose_b=true)"),
            "Cast BlockQuantizedGather " + kNarrowProduct);
}

std::string DequantizedProduct(std::string_view scale, std::string_view how) {
  return NarrowedOps(StrCat("x: f32[2,64]; q = i8[64,8] {...}; s = f32", scale,
                            " {...}; w = Dequantize(q, s, ", how,
                            "); y = MatMul(x, w)"));
}

TEST(KeepWeightsNarrowTest, TakesScalesByRowOrInBlocksAlongIt) {
  EXPECT_EQ(DequantizedProduct("[]", "axis=0"), kNarrowProduct);
  EXPECT_EQ(DequantizedProduct("[8]", "axis=-1"), kNarrowProduct);
  EXPECT_EQ(DequantizedProduct("[4,8]", "axis=0, block=16"), kNarrowProduct);
}

TEST(KeepWeightsNarrowTest, LeavesOtherScales) {
  const std::string kept = "Dequantize MatMul";
  EXPECT_EQ(DequantizedProduct("[64]", "axis=0"), kept);
  EXPECT_EQ(DequantizedProduct("[64,2]", "axis=1, block=4"), kept);
  EXPECT_EQ(DequantizedProduct("[32,8]", "axis=0, block=2"), kept);
}

TEST(KeepWeightsNarrowTest, LeavesAProductOfTwoDequantizedOperands) {
  EXPECT_EQ(NarrowedOps("a: u8[2,64]; q = i8[64,8] {...}; s = f32[] {0.5}; "
                        "x = Dequantize(a, s); w = Dequantize(q, s); "
                        "y = MatMul(x, w)"),
            "Dequantize Dequantize MatMul");
}

TEST(KeepingWeightsQuantizedTest, FoldsAllButDequantize) {
  const auto ops_after = [](const Passes& passes) {
    Graph graph = engine::WithRandomWeights(
        "a: u8[2,64]; f = f32[64,8] {...}; s = f32[] {0.5}; z = i8[] {0}; "
        "q = Quantize(f, s, z, to=i8); x = Dequantize(a, s); "
        "w = Dequantize(q, s); y = MatMul(x, w)");
    EXPECT_OK(RunPasses(graph, passes));
    return OpsOf(graph);
  };
  EXPECT_EQ(ops_after(SimplificationPasses()), "Dequantize MatMul");
  EXPECT_EQ(ops_after(KeepingWeightsQuantized(SimplificationPasses())),
            "Dequantize Dequantize MatMul");
}

// A product whose weights count how often they are read.
Graph CountingProduct(DataType dtype, int& reads) {
  Graph graph = ParseOrDie(StrCat("x: f32[2,256]; w = ", ShortName(dtype),
                                  "[256,256] {...}; c = Cast(w, to=f32); "
                                  "y = MatMul(x, c)"));
  const GeTensor w = RandomTensor(dtype, {256, 256}, 1);
  const auto load = [w, &reads]() -> absl::StatusOr<Buffer> {
    ++reads;
    return w.GetData();
  };
  graph.ReplaceUses(*graph.constants()[0],
                    *graph.AddConstant(OpenConstant(w.GetTensorDesc(), load)));
  graph.RemoveUnusedConstants();
  return graph;
}

TEST(KeepWeightsNarrowTest, ReadsNoWeight) {
  int reads = 0;
  Graph graph = CountingProduct(DT_FLOAT16, reads);
  ASSERT_OK(RunPasses(graph, Passes{KeepWeightsNarrowPass()}));
  EXPECT_EQ(OpsOf(graph), kNarrowProduct);
  EXPECT_EQ(reads, 0);
}

TEST(QuantizeWeightsTest, AConstantThatIsReadAgainIsMadeAgain) {
  int reads = 0;
  Graph graph = CountingProduct(DT_BF16, reads);
  ThreadPool pool(2);
  ASSERT_OK(QuantizeWeights(graph, {.bits = 4, .reads_once = true}, pool));
  const ConstantPtr weights = graph.constants()[0]->constant();
  ASSERT_OK_AND_ASSIGN(const Buffer first, PeekAt(weights));
  EXPECT_EQ(reads, 1);
  ASSERT_OK_AND_ASSIGN(const Buffer second, PeekAt(weights));
  EXPECT_EQ(reads, 2);
  EXPECT_TRUE(std::equal(first.data(), first.data() + first.size(),
                         second.data(), second.data() + second.size()));
}

TEST(QuantizeWeightsTest, EveryInstructionSetComesClose) {
  const Graph exact = engine::WithRandomWeights(
      "x: f32[3,100]; w = f32[100,50] {...}; y = MatMul(x, w)");
  const Data inputs = RandomInputs(exact);
  const GeTensor want = EvaluateGraph(exact, inputs).value()[0].tensor();
  ThreadPool pool(1);
  for (const Isa isa : ThisProcessor().Isas()) {
    for (const int bits : {4, 8}) {
      Graph graph = exact.Clone();
      ASSERT_OK(QuantizeWeights(graph, {.bits = bits, .isa = isa}, pool));
      ASSERT_EQ(OpsOf(graph), kNarrowProduct);
      EXPECT_EQ(graph.constants()[1]->type.dtype, DT_FLOAT16);
      ASSERT_OK_AND_ASSIGN(const Data got, EvaluateGraph(graph, inputs));
      EXPECT_LT(CompareTensors(got[0].tensor(), want).value().relative_l2_error,
                bits == 4 ? 0.09 : 0.008);
    }
  }
}

}  // namespace
}  // namespace ge::ir
