// Every kernel against the reference, emulated and on a GPU if there is one.

#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "formats/compare.h"
#include "ir/evaluate.h"
#include "ir/text.h"
#include "unittest/engine/conformance/suite.h"
#include "unittest/engine/cuda/cuda_testing.h"
#include "unittest/engine/cuda/packed_decoder.h"
#include "unittest/engine/random_graph.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using cuda::OptionsFor;
using Cases = std::vector<ConformanceCase>;

Cases Named(std::string_view name, std::initializer_list<const char*> texts) {
  Cases cases;
  for (const char* text : texts) {
    cases.push_back({StrCat(name, "_", cases.size()), "", text});
  }
  return cases;
}

// What the shared cases are too small to reach: tiles, vectors and blocks.
const Cases& SweepCases() {
  static const Cases kCases = Named(
      "Sweep",
      {"x: f32[2,37,3,45]; y = Transpose(x, perm=[0,3,2,1])",
       // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): long texts wrap.
       "x: i64[3,40,33]; z: i64[33,40]; t = Transpose(x, perm=[0,2,1]); "
       "y = Sub(t, z)",
       "x: f16[6,16]; b: f16[16]; y = Mul(x, b); z = Exp(x); "
       "return y, z",
       "x: f32[5,24]; s = Slice(x, [2], [18], axes=[1]); y = Neg(s)",
       "x: f32[5,16]; y = Slice(x, [-1], [-99], [-2], axes=[1])",
       "a: f32[3,4]; b: f32[3,1]; c: f32[3,0]; y = Concat(a, b, c, a, axis=1)",
       "x: f32[9,1300]; e = Exp(x); y = ReduceMean(e, axes=[1])",
       "x: f32[2,600,20]; y = ReduceMax(x, axes=[1])",
       "x: f32[3,11,5,70]; y = ReduceSum(x, axes=[1,3], keep_dims=true)",
       "x: f32[9001]; y = ReduceMean(x, axes=[0])",
       "x: i8[40,50]; y = ReduceMean(x, axes=[0])",
       "x: f32[4,0]; y = ReduceMin(x, axes=[1])",
       "x: f32[5,2052]; g: f32[2052]; y = LayerNorm(x, g, g)",
       "x: bf16[5,4,16]; y = RmsNorm(x, axis=1)",
       "x: f32[3,301]; y = Softmax(x, log=true)",
       "x: f32[3,7,5]; y = Softmax(x, axis=1)",
       "x: f32[9]; m = Mul(x, f32[] {1e10}); a = Cast(m, to=i32); "
       "b = Cast(m, to=u8); return a, b",
       "i: i32[2,5]; y = Gather(f32[3,8] {...}, i)",
       "x: f32[2,3,4]; y = Pad(x, [0,-1,9,1,4,-1], mode=reflect)",
       "q: f32[n,2,5,130]; y = Attention(q, q, q, scale=0.1)",
       "x: f32[2,32]; w: f16[8,32]; n = Add(w, w); "
       "y = BlockQuantizedMatMul(x, n, bits=16, depth=32)",
       "q: f32[1,1,2,8]; v = Add(q, f32[2,8] {0,0,0,0,0,0,0,0, "
       "0,nan,0,0,inf,0,0,0}); "
       "y = Attention(q, q, v, f32[2,2] {-inf,-inf,nan,0}, literal=true, "
       "nan_guard=true)",
       // Two joined products have one bias, in different columns.
       "x: f32[1,5,8]; b = f32[8] {...}; q = MatMul(x, f32[8,16] {...}); "
       "a = MatMul(x, f32[8,8] {...}); k = Add(a, b); v = MatMul(x, f32[8,8] "
       "{...}); "
       "y = Attention(q, k, v, heads=2); r = MatMul(x, f32[8,8] {...}); "
       "c = MatMul(x, f32[8,8] {...}); l = Add(c, b); w = MatMul(x, f32[8,16] "
       "{...}); "
       "z = Attention(r, l, w, heads=1); return y, z",
       // Views that are read in place, and ones that must be copied.
       "x: f32[3,5,48]; a, b, c = Split(x, [16,4,28], axis=2, parts=3); "
       "r = Reshape(a, [3,5,2,8]); t = Transpose(r, perm=[0,2,1,3]); "
       "y = Rotary(t, f32[1,1,5,3] {...}, f32[1,1,5,3] {...}); "
       "f = Reshape(b, [60]); z = Softmax(f); w = Softmax(c); return y, z, w",
       "x: f32[4,4]; e = Softmax(x); s = Slice(e, [0], [3], axes=[0]); "
       "y = Reshape(s, [12])",
       "x: f16[2,3,2,8]; y = Rotary(x, f16[2,3,1,4] {...}, f16[2,3,1,4] {...}, "
       "interleaved=true)",
       "c: f32[3,2,6,8]; f: f32[3,2,2,8]; a = AppendCache(c, [0,6,9], 10, f, "
       "window=4); y = TrimCache(a, [2,8,10], 6, window=4); return a, y",
       // Few queries split their keys, which lengths may cut short.
       "q: f32[3,4,1,16]; k: f16[3,2,200,16]; v: f16[3,2,200,16]; "
       "y = Attention(q, k, v, _, _, [1,77,200], causal=true, scale=0.3)",
       "q: f32[2,2,3,7]; k: f32[2,1,90,7]; v: f32[2,1,90,40]; m: "
       "f32[2,1,3,50]; "
       "y = Attention(q, k, v, m, _, [50,0], [40,2], f32[2] {...}, window=35, "
       "softcap=0.5, causal=true)",
       "q: f32[1,1,2,8]; k0: f32[1,1,3,8]; k = Add(k0, f32[3,1] {0,nan,inf}); "
       "y = Attention(q, k, k, f32[2,3] {0,-inf,0, -inf,-inf,0}, _, [2], "
       "nan_guard=true)",
       "q: f32[1,1,6,160]; y = Attention(q, q, q, _, _, [5], causal=true, "
       "scale=0.1)"});
  return kCases;
}

// These have float32 products, whose precision and library can vary.
const Cases& LayerCases() {
  static const Cases kCases = Named(
      "Layer",
      {"x: f32[n,5,24]; r: f32[n,5,40]; p = MatMul(x, f32[24,40] {...}); "
       "b = Add(p, f32[40] {...}); s = Add(b, r); y = Relu(s)",
       "x: f32[19,8]; p = MatMul(x, f32[7,8] {...}, transpose_b=true); "
       "b = Add(p, f32[7] {...}); y = Gelu(b, approximate=true)",
       "x: f32[4,8]; p = MatMul(x, f32[8,16] {...}); y = Gelu(p); "
       "z = MatMul(y, f32[16,2] {...}); return y, z",
       "a: f32[3,9,5]; b: f32[3,9,6]; y = MatMul(a, b, transpose_a=true)",
       "a: f32[5,9]; b: f32[3,9,6]; y = MatMul(a, b)",
       "a: f32[2,1,5,9]; b: f32[3,9,6]; y = MatMul(a, b)",
       "a: f32[2,5,9]; b: f32[9]; p = MatMul(a, b); y = Add(p, f32[5] {...})",
       "x: f32[n,8,9,7]; c = Conv(x, f32[8,8,3,3] {...}, f32[8] {...}, "
       "pads=[1,1,1,1]); s = Add(c, x); r = Relu(s); "
       "y = MaxPool(r, size=[3,3], strides=[2,2], pads=[1,1,1,1])",
       "x: f32[1,6,8,8]; c = Conv(x, f32[4,3,3,2] {...}, groups=2, "
       "strides=[2,3], dilations=[1,2], padding=same_upper); y = Silu(c)",
       "x: f32[2,16,6,5]; c = Conv(x, f32[16,1,3,3] {...}, f32[16] {...}, "
       "groups=16, pads=[1,1,1,1]); h = Clip(c, min=0, max=6); "
       "m = ReduceMean(h, axes=[2,3], keep_dims=true); "
       "g = Conv(m, f32[16,16,1,1] {...}); s = Sigmoid(g); y = Mul(h, s)",
       "x: f32[1,2,4,5,3]; c = Conv(x, f32[3,2,2,2,2] {...}); "
       "y = AveragePool(c, size=[2,3,2], pads=[1,1,0,0,1,1], strides=[2,2,2], "
       "ceil_mode=true, count_padding=true)",
       "x: f32[1,4,5,5]; a = Conv(x, f32[6,4,1,1] {...}); "
       "l, r = Split(a, axis=1, parts=2); j = Concat(r, x, l, axis=1); "
       "y = ReduceMax(j, axes=[2,3])",
       "q: f32[2,70,128]; k: f32[2,67,64]; v: f32[2,67,40]; m: f32[2,1,1,67]; "
       "y = Attention(q, k, v, m, heads=2, scale=0.3)",
       "q: f32[1,2,5,7]; k: f32[1,2,9,7]; v: f32[1,2,9,3]; "
       "y = Attention(q, k, v)",
       "q: f32[1,1,33,128]; y = Attention(q, q, q, scale=0.05)",
       "q: f32[1,1,2,8]; y = Attention(q, q, q, "
       "f32[2,2] {-inf,-inf,-inf,0}, nan_guard=true)",
       // NaN must survive a ReLU that a library has fused.
       "x: f32[2,8]; n = Add(x, f32[2,1] {0,nan}); "
       "p = MatMul(n, f32[8,8] {...}); y = Relu(p)",
       "x: f32[2,8,3,3]; n = Add(x, f32[2,1,1,1] {0,nan}); "
       "c = Conv(n, f32[8,8,3,3] {...}, f32[8] {...}); y = Relu(c)",
       // A hidden key and value of NaN, and a visible infinity.
       "q: f32[1,1,3,8]; k = Add(q, f32[3,1] {0,nan,0}); "
       "v = Add(q, f32[3,1] {0,nan,inf}); y = Attention(q, k, v, "
       "f32[3,3] {0,-inf,-inf, 0,-inf,0, -inf,-inf,-inf}, nan_guard=true)",
       "q: f32[1,1,2,8]; k = Add(q, f32[2,1] {0,nan}); "
       "y = Attention(q, k, q, f32[2,2] {0,0,0,-inf}, nan_guard=true)",
       "q: f32[1,1,2,8]; k = Add(q, f32[2,1] {0,nan}); y = Attention(q, k, q, "
       "f32[2] {0,-inf}, bool[2,2] {true,false,true,true}, literal=true)",
       "x: f32[1,2,3,3]; n = Add(x, f32[3,3] {0,0,0,0,nan,0,0,0,0}); "
       "y = ConvTranspose(n, f32[2,2,3,3] {...}, strides=[2,2])",
       "q: f32[1,1,2,8]; y = Attention(q, q, q, f32[2,2] "
       "{-inf,-inf,0,-3e38})",
       // Tiles with lengths, a window and sinks, over a cache of float16.
       "q: f32[2,2,70,8]; k: f16[2,1,150,8]; y = Attention(q, k, k, _, _, "
       "[140,60], _, f32[2] {...}, causal=true, window=20, softcap=2)",
       "q: f32[1,1,6,8]; v = Add(q, f32[6,1] {0,0,0,0,nan,0}); "
       "y = Attention(q, q, v, causal=true)",
       // Every key has the lowest number as its mask, as in an empty sentence.
       "q: f32[2,1,5,8]; y = Attention(q, q, q, "
       "f32[2,1,1,5] {0,0,0,-3e38,-3e38, -3e38,-3e38,-3e38,-3e38,-3e38}, "
       "literal=true)",
       "x: f32[2,9,16]; q = MatMul(x, f32[16,16] {...}, transpose_b=true); "
       "k = MatMul(x, f32[16,16] {...}, transpose_b=true); "
       "v = MatMul(x, f32[16,16] {...}, transpose_b=true); "
       "y = Attention(q, k, v, heads=2, scale=0.1)",
       "x: f32[2,8,5,5]; c = Conv(x, f32[8,8,3,3] {...}); y = Relu(c)"});
  return kCases;
}

// Each way to pack weights, in a gather and in products of few and many rows.
const Cases& PackedCases() {
  static const Cases kCases = [] {
    // The weights w and zero points z, the operands after w, and the format.
    const std::array<std::string, 4> kinds[] = {
        {"37,528", "1", "f32[37,33] {...}", "depth=1056"},
        {"37,64", "37,1", "f16[37,1] {...}, z", "depth=64, bits=8, block=64"},
        {"37,23", "37,2", "f32[37,3] {...}, z", "depth=45, block=16"},
        {"37,16", "1", "f32[37,2] {...}, f32[37,2] {...}", "depth=64, bits=2"},
        {"37,20", "1", "f32[37,2] {...}",
         "depth=40, "
         "levels=[-1,-0.7,-0.5,-0.4,-0.3,-0.2,-0.1,0,0.1,0.2,0.25,0.3,0.4,0.6,"
         "0.7,1]"},
        {"", "1", "", "depth=64, bits=16"}};
    Cases cases;
    for (const auto& [weights, zeros, more, format] : kinds) {
      const int depth = std::stoi(format.substr(format.find('=') + 1));
      const std::string operands =
          StrCat(more.empty() ? "w" : "w, ", more, ", ", format);
      const char* rounding = cases.size() < 2 ? ", quantize_input=true" : "";
      cases.push_back(
          {StrCat("Packed_", cases.size()), "",
           StrCat("x: f32[3,", depth, "]; many: f32[2,9,", depth,
                  "]; i: i64[5]",
                  weights.empty() ? "; w = bf16[37,64] {...}"
                                  : cuda::RandomBytes("w", weights),
                  cuda::RandomBytes("z", zeros), "g = BlockQuantizedGather(i, ",
                  operands, ")\n", "p = BlockQuantizedMatMul(x, ", operands,
                  rounding, ")\n", "q = BlockQuantizedMatMul(many, ", operands,
                  rounding, ")\n",
                  "a = Add(p, f32[37] {...}); b = Relu(q); return g, a, b")});
    }
    return cases;
  }();
  return kCases;
}

void Prepare(CompileOptions& /*options*/) { cuda::RehearseCases(); }

// Nothing may fall back to the CPU.
ExecutorUnderTest Whole(const char* device, const char* precision = "fp32",
                        double tolerance = 1e-5) {
  const bool real = std::string_view(device) == "cuda";
  return {.device = device,
          .precision = precision,
          .tolerance = tolerance,
          .may_be_absent = real,
          .prepare = real ? nullptr : Prepare};
}

std::vector<ExecutorUnderTest> LayerExecutors() {
  return {Whole("emulator"),
          Whole("emulator-bare"),
          Whole("emulator-generated"),
          Whole("emulator", "fp16", 4e-3),
          Whole("emulator-generated", "fp16", 4e-3),
          Whole("emulator", "bf16", 3e-2),
          Whole("cuda"),
          Whole("cuda", "tf32", 4e-3),
          Whole("cuda", "fp16", 4e-3),
          Whole("cuda", "bf16", 3e-2)};
}

// Some results are 16-bit floats, which may be one step off.
std::vector<ExecutorUnderTest> SweepExecutors() {
  return {Whole("emulator"), Whole("emulator-generated"),
          Whole("cuda", "fp32", 1e-4)};
}

std::vector<ExecutorUnderTest> PackedExecutors() {
  return {Whole("emulator"), Whole("emulator-generated"),
          Whole("emulator", "fp16", 4e-3), Whole("cuda"),
          Whole("cuda", "fp16", 4e-3)};
}

std::string NameWithExecutor(
    const testing::TestParamInfo<ConformanceTest::ParamType>& info) {
  const auto& [executor, test] = info.param;
  std::string name =
      StrCat(executor.device, "_", executor.precision, "_", test.name);
  std::ranges::replace(name, '-', '_');
  return name;
}

TEST(RehearsalTest, AnErrorFailsTheTest) {
  const ir::Graph graph = SweepCases()[0].MakeGraph();
  EXPECT_NONFATAL_FAILURE(
      cuda::RehearseRun(graph, OptionsFor("emulator"), /*inputs=*/{}), "input");
}

TEST(CudaWithoutPassesTest, LayersAgreeWithTheReference) {
  CompileOptions options = OptionsFor("emulator");
  options.disabled_passes = {"all"};
  for (const ConformanceCase& test : LayerCases()) {
    const ir::Graph graph = test.MakeGraph();
    cuda::RehearseRun(graph, options, ConformanceCase::MakeInputs(graph));
  }
  for (const ConformanceCase& test : LayerCases()) {
    SCOPED_TRACE(test.name);
    const ir::Graph graph = test.MakeGraph();
    const ir::Data inputs = ConformanceCase::MakeInputs(graph);
    ASSERT_OK_AND_ASSIGN(const auto model, Model::Compile(graph, options));
    ASSERT_OK_AND_ASSIGN(const ir::Data outputs, Session(model).Run(inputs));
    EXPECT_THAT(outputs, IsCloseTo(*EvaluateGraph(graph, inputs), 1e-5));
  }
}

class RandomGraphOnCudaTest : public testing::TestWithParam<std::string> {};

TEST_P(RandomGraphOnCudaTest, AgreesWithTheReference) {
  GE_REQUIRE_DEVICE(GetParam());
  const char* given = std::getenv("GEARSHIFT_RANDOM_GRAPHS");
  const uint64_t count = given ? std::strtoull(given, nullptr, 10) : 40;
  const CompileOptions options = OptionsFor(GetParam());
  for (uint64_t seed = 0; seed < count && GetParam() != "cuda"; ++seed) {
    const ir::Graph graph = RandomGraph(seed);
    for (const ir::SymbolValues& sizes : RandomGraphSizes()) {
      cuda::RehearseRun(graph, options, RandomInputs(graph, sizes));
    }
  }
  for (uint64_t seed = 0; seed < count; ++seed) {
    const ir::Graph graph = RandomGraph(seed);
    SCOPED_TRACE(
        StrCat("seed ", seed, "\n",
               PrintText(graph, {.types = true, .elide_weights = true})));
    ASSERT_OK_AND_ASSIGN(const auto model, Model::Compile(graph, options));
    Session session(model);
    uint64_t run = 0;
    for (const size_t size : {0, 1, 0}) {
      const ir::Data inputs =
          RandomInputs(graph, RandomGraphSizes()[size], run++);
      ASSERT_OK_AND_ASSIGN(const ir::Data outputs, session.Run(inputs));
      EXPECT_THAT(outputs, IsCloseTo(*EvaluateGraph(graph, inputs), 2e-4));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, RandomGraphOnCudaTest,
                         testing::Values("emulator", "cuda"),
                         [](const auto& test) { return test.param; });

}  // namespace

GE_CONFORMANCE_SUITE(Emulator, {.device = "emulator",
                                .fallbacks = CudaFallbacks(),
                                .prepare = Prepare});
GE_CONFORMANCE_SUITE(Cuda, {.device = "cuda",
                            .tolerance = 1e-4,
                            .may_be_absent = true,
                            .fallbacks = CudaFallbacks()});
INSTANTIATE_TEST_SUITE_P(Sweeps, ConformanceTest,
                         testing::Combine(testing::ValuesIn(SweepExecutors()),
                                          testing::ValuesIn(SweepCases())),
                         NameWithExecutor);
INSTANTIATE_TEST_SUITE_P(Layers, ConformanceTest,
                         testing::Combine(testing::ValuesIn(LayerExecutors()),
                                          testing::ValuesIn(LayerCases())),
                         NameWithExecutor);
INSTANTIATE_TEST_SUITE_P(Packed, ConformanceTest,
                         testing::Combine(testing::ValuesIn(PackedExecutors()),
                                          testing::ValuesIn(PackedCases())),
                         NameWithExecutor);

}  // namespace ge::engine

void ge::cuda::RehearseCases() {
  static bool done = false;
  if (std::exchange(done, true)) return;
  const auto rehearse = [](const auto& executors, const auto& cases) {
    for (const engine::ExecutorUnderTest& executor : executors) {
      if (executor.may_be_absent) continue;
      for (const engine::ConformanceCase& test : cases) {
        SCOPED_TRACE(StrCat(test.name, " on ", executor.device));
        const ir::Graph graph = test.MakeGraph();
        RehearseRun(graph, OptionsFor(executor.device, executor.precision),
                    engine::ConformanceCase::MakeInputs(graph));
      }
    }
  };
  rehearse(std::array{engine::Whole("emulator")}, engine::ConformanceCases());
  rehearse(engine::SweepExecutors(), engine::SweepCases());
  rehearse(engine::LayerExecutors(), engine::LayerCases());
  rehearse(engine::PackedExecutors(), engine::PackedCases());
}
