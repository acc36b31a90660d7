#include "engine/compile/session.h"

#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "formats/tensor_conversion.h"
#include "ir/evaluate.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using ir::Data;
using ir::IsCloseTo;
using ir::TensorOf;

constexpr char kLayer[] = R"(
    x: f32[n,m,24]; mask: f32[n,m,1]
    p = MatMul(x, f32[24,24] {...}); s = Add(p, x); a = Attention(s, s, s, heads=2)
    y = Mul(a, mask))";

TEST(SessionTest, OneModelServesManyShapesAndThreads) {
  const ir::Graph graph = WithRandomWeights(kLayer);
  const auto model = CompileText(kLayer, {.threads = 2});
  const auto serve = [&] {
    Session session(model);
    // More shapes than the cache of plans holds, and then the same again.
    for (int64_t run = 0; run < 80; ++run) {
      const Data inputs =
          RandomInputs(graph, {{"n", run % 2 + 1}, {"m", run % 40}});
      ASSERT_OK_AND_ASSIGN(const Data outputs, session.Run(inputs));
      ASSERT_THAT(outputs, IsCloseTo(EvaluateGraph(graph, inputs).value()));
    }
  };
  const std::jthread other(serve);
  serve();
}

TEST(SessionTest, SaysWhatIsWrongWithAnInputAndStaysUsable) {
  Session session(CompileText(kLayer));
  const GeTensor x = TensorOf("f32[1,2,24] {1}");
  const GeTensor mask = TensorOf("f32[1,2,1] {1}");
  EXPECT_THAT(session.Run(Data{x}), FailsWith("takes 2 inputs, got 1"));
  EXPECT_THAT(session.Run(Data{x, {}}), FailsWith("input \"mask\" is missing"));
  EXPECT_THAT(session.Run(Data{TensorOf("f64[1,2,24] {1}"), mask}),
              FailsWith("must be float32 [n,m,24], got float64 [1,2,24]"));
  EXPECT_THAT(session.Run(Data{TensorOf("f32[2,24] {1}"), mask}),
              FailsWith("got float32 [2,24]"));
  EXPECT_THAT(session.Run(Data{x, TensorOf("f32[1,3,1] {1}")}),
              FailsWith("axis 1 of input \"x\" makes m 2"));
  EXPECT_THAT(session.Run(Data{x, GeTensor(mask.GetTensorDesc())}),
              FailsWith("needs 8 bytes, got 0"));
  EXPECT_OK(session.Run(Data{x, mask}));
}

TEST(SessionTest, AFaultThatOnlyExactShapesShowNamesTheNode) {
  Session session(CompileText("a: f32[n]; b: f32[m]; y = Add(a, b) @sum"));
  EXPECT_THAT(session.Run(Data{TensorOf("f32[2] {1}"), TensorOf("f32[3] {1}")}),
              FailsWith("node \"sum\" = Add(f32[2], f32[3])"));
}

TEST(SessionTest, AnIndexOutOfRangeIsAStatus) {
  Session session(CompileText("i: i64[1]; y = Gather(f32[3,2] {...}, i)"));
  EXPECT_THAT(session.Run(Data{TensorOf("[3]")}),
              FailsWith("index 3 is out of range"));
}

TEST(SessionTest, OutputsShareMemoryWithNothing) {
  Session session(CompileText(R"(
      x: f32[20000]; c = f32[1] {5}; y = Neg(x); v = Reshape(y, [2,-1]); s = Shape(x)
      return x, c, y, again = y, v, s)"));
  const Data inputs = {TensorOf("f32[20000] {1}")};
  const Data expected = {
      inputs[0].tensor().Clone(),    TensorOf("f32[1] {5}"),
      TensorOf("f32[20000] {-1}"),   TensorOf("f32[20000] {-1}"),
      TensorOf("f32[2,10000] {-1}"), TensorOf("[20000]")};
  const Data kept = session.Run(inputs).value();
  for (size_t i = 0; i < expected.size(); ++i) {
    Data outputs = session.Run(inputs).value();
    std::memset(outputs[i].mutable_bytes(), 0,
                outputs[i].tensor().GetData().size());
    outputs[i] = expected[i];
    EXPECT_THAT(outputs, IsCloseTo(expected, 0));
  }
  EXPECT_THAT(kept, IsCloseTo(expected, 0));
}

TEST(SessionTest, AnInputWithADefaultMayBeFed) {
  Session session(CompileText(
      "x: f32[1]; w: f32[1] default f32[1] {2}; s = Mul(w, w); y = Add(x, s)"));
  const GeTensor x = TensorOf("f32[1] {1}");
  EXPECT_THAT(session.Run(Data{x, {}}).value(),
              IsCloseTo({TensorOf("f32[1] {5}")}));
  EXPECT_THAT(session.Run(Data{x, TensorOf("f32[1] {3}")}).value(),
              IsCloseTo({TensorOf("f32[1] {10}")}));
}

TEST(SessionTest, ACancelStopsAKernelBetweenItsTasks) {
  constexpr char kProduct[] =
      "x: f32[2048,512]; y = MatMul(x, f32[512,512] {1})";
  const Data inputs = {TensorOf("f32[2048,512] {1}")};
  for (const int threads : {1, 2}) {
    Session session(CompileText(kProduct, {.threads = threads}));
    // The first two questions come before the only step starts.
    int asked = 0;
    EXPECT_THAT(session.Run(inputs, {.cancelled = [&] { return ++asked > 2; }}),
                FailsWith("the run was cancelled"));
    EXPECT_THAT(session.Run(inputs).value(),
                IsCloseTo({TensorOf("f32[2048,512] {512}")}));
  }
}

TEST(SessionTest, PlansAgainWhenAnInputThatIsAShapeChanges) {
  Session session(CompileText("x: f32[6]; s: i64[2]; y = Reshape(x, s)"));
  const GeTensor x = TensorOf("f32[6] {1}");
  EXPECT_THAT(session.Run(Data{x, TensorOf("[2,3]")}).value(),
              IsCloseTo({TensorOf("f32[2,3] {1}")}));
  EXPECT_THAT(session.Run(Data{x, TensorOf("[6,1]")}).value(),
              IsCloseTo({TensorOf("f32[6,1] {1}")}));
}

TEST(SessionTest, AShapeComputedFromDataStartsANewStage) {
  Session session(CompileText(R"(
      x: f32[100]; total = ReduceSum(x, axes=[0]); n = Cast(total, to=i64)
      steps = Iota(n); f = Cast(steps, to=f32); y = Add(f, total))"));
  EXPECT_THAT(session.Run(Data{TensorOf("f32[100] {0.03125}")}).value(),
              IsCloseTo({TensorOf("f32[3] {3.125, 4.125, 5.125}")}));
  EXPECT_THAT(session.Run(Data{TensorOf("f32[100] {0}")}).value(),
              IsCloseTo({TensorOf("f32[0] {}")}));
  EXPECT_THAT(
      session.ArenaBytes({ir::ValueType::Tensor(DT_FLOAT, ir::Dims{100})}),
      FailsWith("depend on data"));
}

TEST(SessionTest, TakesAPackedTensorForAPlainInput) {
  Session session(CompileText("x: f32[1,3,2,2]; y = Neg(x)"));
  GeTensor x = TensorOf("f32[1,3,2,2] {2}").Clone();
  x.MutableTensorDesc().SetFormat(FORMAT_NCHW);
  ASSERT_OK_AND_ASSIGN(const GeTensor packed, ConvertTensor(x, FORMAT_NC1HWC0));
  EXPECT_THAT(session.Run(Data{packed}).value(),
              IsCloseTo({TensorOf("f32[1,3,2,2] {-2}")}));
}

TEST(ModelTest, CompilesWhatAnotherProcessorCompiled) {
  constexpr char kText[] = R"(
      x: f32[1,9,6,6]; c = Conv(x, f32[9,9,3,3] {...}); r = Relu(c)
      y = Mul(r, f32[9,1,1] {...}))";
  const auto first = CompileText(
      kText,
      {.internal = {.processor = ThisProcessor().LimitedTo(Isa::kPortable),
                    .keep_weights = true}});
  ASSERT_OK_AND_ASSIGN(const auto second, Model::Compile(first->graph(), {}));
  const Data inputs = RandomInputs(first->graph());
  EXPECT_THAT(
      Session(second).Run(inputs).value(),
      IsCloseTo(EvaluateGraph(WithRandomWeights(kText), inputs).value()));
}

TEST(ModelTest, RefusesWhatItCannotDo) {
  const ir::Graph graph =
      ir::ParseOrDie("x: f32[2]; w = f32[2] {...}; y = Add(x, w)");
  EXPECT_THAT(Model::Compile(graph, {}),
              FailsWith("weight \"w\": the model was saved without"));
  EXPECT_THAT(Model::Compile(graph, {.device = "tpu"}),
              FailsWith("unknown device \"tpu\""));
  EXPECT_THAT(Model::Compile(graph, {.precision = "fp8"}),
              FailsWith("unknown precision"));
  EXPECT_THAT(Model::Compile(graph, {.threads = -1}),
              FailsWith("thread count"));
  EXPECT_THAT(Model::Compile(graph, {.disabled_passes = {"ConstantFold"}}),
              FailsWith("ConstantFolding"));
}

}  // namespace
}  // namespace ge::engine
