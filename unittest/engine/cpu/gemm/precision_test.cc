// Kernels for floats other than float32.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>
#include <vector>

#include "base/strings.h"
#include "engine/compile/session.h"
#include "engine/cpu/gemm/microkernel.h"
#include "engine/cpu/simd/lanes.h"
#include "ir/evaluate.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;

TEST(NarrowFloatTest, RunsOnFloat32Kernels) {
  for (const char* type : {"f16", "bf16"}) {
    ExpectMatchesReference(StrCat("x: ", type, "[1,9,6,6]; c = Conv(x, ", type,
                                  "[5,9,2,2] {...}); y = Tanh(c)"),
                           "Conv/direct", {}, 1e-2);
    ExpectMatchesReference(
        StrCat("x: ", type, "[999]; y = Add(x, ", type, "[] {100})"),
        "Fused/sweep", {}, 0);
  }
}

TEST(EpilogueTest, MayEndInAnotherType) {
  ExpectMatchesReference(
      "x: f32[9,5]; p = MatMul(x, f32[5,70] {...}); y = Less(p, f32[] {0.1})",
      "MatMul/gemm");
}

class Bfloat16Test : public testing::Test {
 protected:
  void SetUp() override {
    if (!cpu::FindMicrokernel(ThisProcessor(), cpu::Arithmetic::kBfloat16)) {
      GTEST_SKIP() << "this processor has no bfloat16 products";
    }
  }

  // Close to the reference, and yet not as close as float32 would be.
  static void ExpectRounded(const std::string& text, const char* kernel) {
    SCOPED_TRACE(text);
    const ir::Graph graph = WithRandomWeights(text);
    const ir::Data inputs = RandomInputs(graph);
    ASSERT_OK_AND_ASSIGN(const ir::Data expected, EvaluateGraph(graph, inputs));
    for (const int threads : {1, 3}) {
      ASSERT_OK_AND_ASSIGN(
          const auto model,
          Model::Compile(
              graph, {.precision = "bf16",
                      .pool = std::make_shared<ThreadPool>(threads, threads)}));
      ASSERT_THAT(KernelsOf(*model), Contains(kernel));
      ASSERT_OK_AND_ASSIGN(const ir::Data outputs, Session(model).Run(inputs));
      EXPECT_THAT(outputs, IsCloseTo(expected, 8e-3));
      EXPECT_THAT(outputs, Not(IsCloseTo(expected, 1e-5)));
    }
  }
};

TEST_F(Bfloat16Test, MultipliesMatrices) {
  for (const char* product :
       {"x: f32[2,7,33]; y = MatMul(x, f32[33,70] {...})",
        "x: f32[2,7,1600]; y = MatMul(x, f32[2,20,1600] {...}, transpose_b=1)",
        "x: f32[50,9]; y = MatMul(x, f32[50,16] {...}, transpose_a=1)"}) {
    ExpectRounded(product, "MatMul/gemm_bf16");
  }
}

TEST_F(Bfloat16Test, Convolves) {
  for (const char* filter :
       {"[41,38,1,1] {...}", "[41,38,1,1] {...}, strides=[2,2]",
        "[18,38,2,3] {...}, pads=[1,2,0,1], strides=[2,3]"}) {
    for (const char* image : {"2,38,8,9", "1,38,15,12"}) {
      ExpectRounded(StrCat("x: f32[", image, "]; y = Conv(x, f32", filter, ")"),
                    "Conv/direct_bf16");
    }
  }
  ExpectRounded("x: f32[2,32,8,9]; y = Conv(x, f32[32,16,2,3] {...}, groups=2)",
                "Conv/direct_bf16");
  ExpectRounded("x: f32[1,131,14,13]; y = Conv(x, f32[200,131,3,3] {...})",
                "Conv/winograd_bf16");
}

// Their filter has fillers, which only a float32 microkernel can pass over.
TEST_F(Bfloat16Test, KeepsMergedGroupsInFloat32) {
  const auto model = CompileText(
      "x: f32[2,38,8,9]; y = Conv(x, f32[18,19,2,3] {...}, groups=2)",
      {.precision = "bf16"});
  EXPECT_THAT(KernelsOf(*model), Contains("Conv/direct"));
}

TEST_F(Bfloat16Test, JoinsSeparableLayers) {
  ExpectRounded(R"(
      x: f32[1,6,30,9]; e = Conv(x, f32[38,6,1,1] {...})
      d = Conv(e, f32[38,1,3,3] {...}, groups=38); y = Conv(d, f32[5,38,1,1] {...}))",
                "Conv/separable");
}

TEST_F(Bfloat16Test, Attends) {
  ExpectRounded(R"(
      q: f32[2,30,64]; k: f32[2,37,64]; v: f32[2,37,32]; mask: f32[37]
      y = Attention(q, k, v, mask, heads=2, scale=0.2))",
                "Attention/tiled_bf16");
}

TEST(PrecisionTest, FallsBackToFloat32) {
  const auto model = CompileText(
      "x: f32[4,8]; y = MatMul(x, f32[8,8] {...})",
      {.precision = "bf16",
       .internal = {.processor = ThisProcessor().LimitedTo(Isa::kPortable)}});
  EXPECT_THAT(KernelsOf(*model), ElementsAre("MatMul/gemm"));
  EXPECT_THAT(model->notes(), ElementsAre(testing::HasSubstr("using fp32")));
}

}  // namespace
}  // namespace ge::engine
