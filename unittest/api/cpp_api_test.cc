#include <dlpack/dlpack.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "gearshift/gearshift.h"
#include "unittest/api/api_testing.h"
#include "unittest/temporary_folder.h"

namespace ge {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::string_view kModel = R"(
  x: f32[batch,2]
  k: f32[] default f32[] {10}
  scaled = Mul(x, k) @scale
  y = Relu(scaled)
  return y)";

TEST(GraphTest, DescribesItsValuesAndNodes) {
  const Graph graph = Parse(kModel);
  ASSERT_EQ(graph.inputs().size(), 2);
  EXPECT_THAT(graph.inputs()[0].desc.dims(), ElementsAre(UNKNOWN_DIM, 2));
  EXPECT_THAT(graph.inputs()[0].dim_names, ElementsAre("batch", ""));
  EXPECT_TRUE(graph.inputs()[1].has_default);
  EXPECT_EQ(graph.outputs()[0].name, "y");
  const std::vector<NodeInfo> nodes = Get(graph.ListNodes());
  ASSERT_EQ(nodes.size(), 2);
  EXPECT_EQ(nodes[0].name, "scale");
  EXPECT_EQ(nodes[0].op, "Mul");
  EXPECT_EQ(nodes[1].inputs[0].name, "scaled");
}

TEST(GraphTest, ListsWhatCannotRunAndRefusesToCompileIt) {
  const Graph graph =
      Parse(R"(x: f32[1]; y = Opaque(x, type="Foo", reason="unknown"))");
  ASSERT_EQ(graph.unsupported().size(), 1);
  EXPECT_EQ(graph.unsupported()[0].op, "Foo");
  EXPECT_THAT(graph.Compile().status().message(), HasSubstr("Foo"));
}

TEST(GraphTest, ComesBackFromAFile) {
  const TemporaryFolder folder;
  ASSERT_TRUE(Parse(kModel).Save(folder / "m.ge").ok());
  Session session = Start(Get(Graph::Load(folder / "m.ge")));
  EXPECT_THAT(ValuesOf(Get(session.Run({{"x", Floats({1, 2}, {1, -1})}}))["y"]),
              ElementsAre(10, 0));
  EXPECT_EQ(Graph::Load(folder / "none").status().code(),
            StatusCode::kNotFound);
  EXPECT_THAT(Parse(kModel).Save(folder / "m.txt").message(),
              HasSubstr(".getxt"));
}

TEST(GraphTest, OptimizesACopy) {
  const Graph graph = Parse("x: f32[2]; unused = Exp(x); y = Relu(x)");
  EXPECT_EQ(Get(Get(graph.Optimize()).ListNodes()).size(), 1);
  EXPECT_EQ(Get(graph.ListNodes()).size(), 2);
  EXPECT_THAT(graph.Optimize({"ReduceSplat"}).status().message(),
              HasSubstr("ReduceSplit"));
}

TEST(SessionTest, FeedsAndFetchesByName) {
  Session session = Start(Parse(kModel), {.fetch = {"scaled"}});
  NamedTensors outputs = Get(
      session.Run({{"x", Floats({1, 2}, {1, -1})}, {"k", Floats({}, {3})}}));
  EXPECT_THAT(ValuesOf(outputs["y"]), ElementsAre(3, 0));
  EXPECT_THAT(ValuesOf(outputs["scaled"]), ElementsAre(3, -3));
}

TEST(SessionTest, RefusesWrongInputsAndStaysUsable) {
  Session session = Start(Parse(kModel));
  const auto failure = [&](const NamedTensors& inputs) {
    return session.Run(inputs).status().message();
  };
  EXPECT_THAT(failure({}), HasSubstr("\"x\""));
  EXPECT_THAT(failure({{"z", Floats({1, 2}, {1, 2})}}),
              HasSubstr("expected \"x\""));
  EXPECT_THAT(failure({{"x", Floats({1, 3}, {1, 2, 3})}}),
              HasSubstr("[batch,2]"));
  EXPECT_THAT(failure({{"x", Floats({4, 2}, {1})}}),
              HasSubstr("32 bytes, got 4"));
  EXPECT_THAT(failure({{"x", Tensor()}}), HasSubstr("got 0"));
  EXPECT_EQ(failure({{"x", Floats({1, 2}, {1, 2})}}), "");

  const Session taken = std::move(session);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_EQ(session.Trim().code(), StatusCode::kFailedPrecondition);
}

TEST(ResultDeathTest, AFailureStopsWithItsMessage) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  Result<Graph> graph = Graph::Load("no/such.onnx");
  EXPECT_DEATH(graph->inputs(), "no/such.onnx");
  EXPECT_DEATH((*std::as_const(graph)).inputs(), "no/such.onnx");
  EXPECT_DEATH(Graph::Load("no/such.onnx").value(), "no/such.onnx");
}

TEST(SessionTest, TakesTensorsThatWereConverted) {
  Session session = Start(Parse("x: f32[1,2,1,2]; y = Neg(x)"));
  const Tensor pixels = Floats({1, 1, 2, 2}, {1, 2, 3, 4}, FORMAT_NHWC);
  const Tensor planar = Get(Convert(pixels, FORMAT_NCHW, DT_FLOAT));
  const Tensor packed =
      Get(Convert(Floats({1, 2, 1, 2}, {1, 3, 2, 4}, FORMAT_NCHW),
                  FORMAT_NC1HWC0, DT_FLOAT));
  for (const Tensor& x : {planar, packed}) {
    EXPECT_THAT(ValuesOf(Get(session.Run({{"x", x}}))["y"]),
                ElementsAre(-1, -3, -2, -4));
  }
}

TEST(SessionTest, TellsTheArenaSizeBeforeARun) {
  Session session = Start(Parse(
      "x: f32[n,n]; a = MatMul(x, x); b = MatMul(a, a); y = MatMul(b, a)"));
  EXPECT_GE(Get(session.ArenaBytes({{"x", {64, 64}}})), 2 * 64 * 64 * 4);
  EXPECT_THAT(session.ArenaBytes().status().message(), HasSubstr("a shape"));
  EXPECT_FALSE(session.ArenaBytes({{"x", {64}}}).ok());
  EXPECT_FALSE(session.ArenaBytes({{"x", {-1, -1}}}).ok());
}

TEST(ModelTest, ServesManyThreads) {
  const Model model = Get(Parse(kModel).Compile({.threads = 2}));
  std::vector<std::jthread> threads;
  for (int t = 1; t <= 4; ++t) {
    threads.emplace_back([&model, t] {
      Session session = Get(model.CreateSession());
      for (int64_t rows = 1; rows < 30; ++rows) {
        const Tensor x = Floats({rows, 2}, std::vector<float>(rows * 2, t));
        EXPECT_THAT(ValuesOf(Get(session.Run({{"x", x}}))["y"]), Each(10 * t));
      }
    });
  }
}

TEST(ModelTest, RefusesWrongOptionsByName) {
  const auto failure = [](const CompileOptions& options) {
    return Parse(kModel).Compile(options).status().message();
  };
  EXPECT_THAT(failure({.device = "abacus"}), HasSubstr("abacus"));
  EXPECT_THAT(failure({.precision = "fp7"}), HasSubstr("fp7"));
  EXPECT_THAT(failure({.threads = -1}), HasSubstr("got -1"));
  EXPECT_THAT(failure({.disabled_passes = {"Nope"}}), HasSubstr("Nope"));
  EXPECT_THAT(failure({.fetch = {"scale"}}), HasSubstr("are \"scaled\""));
}

TEST(BuilderTest, TakesAttributesOfEveryKind) {
  Builder b;
  const Value x = b.Input("x", DT_FLOAT, {"batch", 2});
  const Value sum =
      b.Op("ReduceSum", {x}, {{"axes", {0}}, {"keep_dims", true}});
  const Value left = b.Op("Split", {sum}, {{"axis", 1}, {"parts", 2}});
  const Value right =
      b.Op("Add", {b.ResultOf(left, 1), b.Constant(Floats({}, {1}))});
  b.Output("right", b.Op("Fused", {right},
                         {{"body", Parse("a: f32[1,1]; b = Neg(a)")}}));
  b.Output("half", b.Op("Cast", {left}, {{"to", "float16"}}));
  NamedTensors outputs =
      Get(Start(Get(b.Build())).Run({{"x", Floats({2, 2}, {1, 2, 3, 4})}}));
  EXPECT_THAT(ValuesOf(outputs["right"]), ElementsAre(-7));
  EXPECT_EQ(outputs["half"].GetTensorDesc().GetDataType(), DT_FLOAT16);
}

TEST(BuilderTest, ReportsItsFirstFailure) {
  Builder b;
  EXPECT_THAT(b.Build().status().message(), HasSubstr("needs an output"));
  const Value x = b.Input("x", DT_FLOAT, {2});
  b.Output("y", b.Op("Nope", {b.Op("Relu", {x}, {{"slope", 0.5}})}));
  EXPECT_THAT(b.Build().status().message(), HasSubstr("slope"));

  Builder other;
  other.Input("x", DT_FLOAT, {2});
  other.Output("y", x);
  EXPECT_THAT(other.status().message(), HasSubstr("this builder"));
}

TEST(ConvertTest, PacksCastsAndComesBack) {
  const Tensor plain = Floats({1, 3, 1, 1}, {1, 2, 3}, FORMAT_NCHW);
  const Format format = Get(FormatWith(FORMAT_NC1HWC0, 0, 4));
  const TensorDesc desc =
      Get(ConvertedDesc(plain.GetTensorDesc(), format, DT_INT8));
  EXPECT_THAT(desc.dims(), ElementsAre(1, 1, 1, 1, 4));
  EXPECT_EQ(desc.GetSize(), 4);
  const Tensor packed = Get(Convert(plain, format, DT_INT8));
  EXPECT_THAT(
      std::vector(packed.GetData(), packed.GetData() + packed.GetSize()),
      ElementsAre(1, 2, 3, 0));
  EXPECT_THAT(ValuesOf(Get(Convert(packed, FORMAT_NCHW, DT_FLOAT))),
              ElementsAre(1, 2, 3));
  EXPECT_THAT(Convert(plain, FORMAT_NC1C0HWPAD, DT_FLOAT).status().message(),
              HasSubstr("NC1C0HWPAD"));
}

TEST(DLPackTest, SharesMemoryBothWays) {
  const Tensor tensor = Floats({2}, {1, 2});
  DLManagedTensor* exported = Get(TensorToDLPack(tensor));
  EXPECT_EQ(exported->dl_tensor.shape[0], 2);
  EXPECT_EQ(Get(TensorFromDLPack(exported)).GetData(), tensor.GetData());
  EXPECT_FALSE(TensorFromDLPack(nullptr).ok());
}

TEST(CompiledFileTest, LabelsItsOutputsAsTheSourceDoes) {
  const Graph graph = Parse("x: f32[1,3,4,4]; y = Conv(x, f32[2,3,3,3] {1})");
  const std::string path = testing::TempDir() + "output_labels.ge";
  ASSERT_EQ(graph.SaveCompiled(path).message(), "");
  for (const Graph& each : {graph, Get(Graph::Load(path))}) {
    const auto y = Get(
        Start(each).Run({{"x", Floats({1, 3, 4, 4}, std::vector<float>(48))}}));
    EXPECT_EQ(y.at("y").GetTensorDesc().GetFormat(), FORMAT_ND);
  }
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace ge
