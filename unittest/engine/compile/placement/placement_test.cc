#include "engine/compile/placement/placement.h"

#include <algorithm>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "api/core/labels.h"
#include "engine/compile/devices.h"
#include "engine/compile/placement/min_cut.h"
#include "engine/compile/session.h"
#include "engine/inspect/profile.h"
#include "engine/inspect/steps.h"
#include "engine/inspect/verify.h"
#include "formats/tensor_conversion.h"
#include "ir/evaluate.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/engine/random_graph.h"
#include "unittest/engine/test_executor.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using ir::Data;
using ir::Node;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

auto AllBut(std::string op) {
  return [op](const Node& node) { return node.op().name() != op; };
}

CompileOptions ByCost(const TestExecutor* device) {
  return {.device = device->name, .threads = 1};
}

CompileOptions Pinned(const TestExecutor* device) {
  CompileOptions options = ByCost(device);
  options.pins = {{.op = "*", .device = device->name}};
  return options;
}

// The top-level steps: "in" and "out" for copies, "[Exp Neg]" for a partition.
std::string Outline(const Model& model) {
  return StrJoin(model.graph().nodes(), " ", [&](const Node& node) {
    const StepInfo info = DescribeStep(model, node);
    if (info.is_copy)
      return std::string(info.device.starts_with("cpu") ? "in" : "out");
    if (info.ops != "Offload") return info.ops;
    const auto body = std::get<ir::GraphPtr>(node.op().attributes()[1].value);
    const auto op = [](const Node& inner) { return inner.op().name(); };
    return "[" + StrJoin(body->nodes(), " ", op) + "]";
  });
}

const Decision& DecisionOf(const Model& model, std::string_view node) {
  const std::vector<Decision>& decisions = model.placement().decisions();
  return decisions.at(std::ranges::find(decisions, node, &Decision::node) -
                      decisions.begin());
}

void ExpectRuns(const ir::Graph& graph, Session& session,
                const ir::SymbolValues& symbols = {}, double tolerance = 1e-5) {
  const Data inputs = RandomInputs(graph, symbols);
  ASSERT_OK_AND_ASSIGN(const Data expected, EvaluateGraph(graph, inputs));
  ASSERT_OK_AND_ASSIGN(const Data outputs, session.Run(inputs));
  EXPECT_THAT(outputs, IsCloseTo(expected, tolerance));
}

// Compiles, checks the answer, and gives the outline.
std::string Place(std::string_view text, const CompileOptions& options,
                  double tolerance = 1e-5) {
  const auto model = CompileText(text, options);
  if (!model) return "";
  Session session(model);
  ExpectRuns(WithRandomWeights(text), session, {}, tolerance);
  return Outline(*model);
}

constexpr std::string_view kHeavy = R"(
  x: f32[256,512]
  a = MatMul(x, f32[512,512] {...})
  b = Tanh(a)
  c = MatMul(b, f32[512,512] {...}))";

TEST(PlacementTest, SendsHeavyWorkAcrossWithTheCheapNodesBetween) {
  const auto model = CompileText(kHeavy, ByCost(TestExecutor::Install({})));
  EXPECT_EQ(Outline(*model), "in [MatMul Tanh MatMul] out");
  EXPECT_THAT(DecisionOf(*model, "b").reason, HasSubstr("faster"));
}

TEST(PlacementTest, KeepsALoneCheapNodeOnTheHost) {
  const auto model = CompileText("x: f32[1000]; y = Relu(x)",
                                 ByCost(TestExecutor::Install({})));
  EXPECT_EQ(Outline(*model), "Relu");
  EXPECT_THAT(DecisionOf(*model, "y").reason, HasSubstr("too little work"));

  const auto between = CompileText(
      R"(x: f32[256,512]; a = MatMul(x, f32[512,512] {...})
         b = Softmax(a); c = Relu(b); d = Softmax(c, axis=0))",
      ByCost(TestExecutor::Install({.supports = AllBut("Softmax")})));
  EXPECT_THAT(Outline(*between), testing::StartsWith("in [MatMul] out"));
  EXPECT_EQ(DecisionOf(*between, "c").device, "cpu");
  EXPECT_THAT(DecisionOf(*between, "b").reason, HasSubstr("it lacks Softmax"));
}

TEST(PlacementTest, ASlowBusKeepsEverythingOnTheHost) {
  TestExecutor::Settings settings;
  settings.speed.bus_bytes = 1e6;
  const auto model =
      CompileText(kHeavy, ByCost(TestExecutor::Install(settings)));
  EXPECT_THAT(Outline(*model), Not(HasSubstr("[")));
}

TEST(PlacementTest, SplitsWhereOnePartitionWouldMakeACycle) {
  const TestExecutor* device =
      TestExecutor::Install({.supports = AllBut("Sin")});
  // `a` stays on the device for the second partition.
  EXPECT_EQ(Place("x: f32[n,9]; a = Exp(x); b = Sin(a); c = Add(a, b)",
                  Pinned(device)),
            "in [Exp] out Sin in [Add] out");
}

TEST(PlacementTest, CopiesAndConvertsOnceForAllReaders) {
  const TestExecutor* device = TestExecutor::Install(
      {.supports = AllBut("Sin"),
       .form = [](const Node&) { return Form{DT_FLOAT16, FORMAT_NC1HWC0}; }});
  EXPECT_EQ(Place(R"(x: f32[n,5,2,2]; a = Exp(x); b = Sin(a); c = Add(x, b)
                     d = Mul(c, a); return a, d)",
                  Pinned(device), 2e-3),
            "Cast TransData in [Exp] out TransData Cast Sin "
            "Cast TransData in [Add Mul] out TransData Cast");
  EXPECT_EQ(device->copies_in, 2);
  EXPECT_EQ(device->copies_out, 2);
}

TEST(PlacementTest, ConvertsOnTheHostBetweenNodesThatDisagreeOnAForm) {
  const TestExecutor* device =
      TestExecutor::Install({.form = [](const Node& node) {
        return Form{DT_FLOAT16,
                    node.op().name() == "Exp" ? FORMAT_NC1HWC0 : FORMAT_ND};
      }});
  EXPECT_EQ(Place("x: f32[n,5,2,2]; a = Exp(x); b = Cos(x); c = Add(a, b)",
                  Pinned(device), 2e-3),
            "Cast TransData in in [Exp Cos] out TransData in [Add] out Cast");
}

TEST(PlacementTest, WeightsDoNotCrossInARun) {
  const TestExecutor* device = TestExecutor::Install({});
  EXPECT_EQ(
      Place("x: f32[n,9]; y = MatMul(x, f32[9,20] {...})", Pinned(device)),
      "in [MatMul] out");
  EXPECT_EQ(device->copies_in, 1);
}

TEST(PlacementTest, ShapeArithmeticStaysOnTheHostAndSplitsNothing) {
  constexpr std::string_view kText = R"(
    x: f32[n,m,4]; e = Exp(x); s = Shape(e); rows = Gather(s, [1,0,2])
    r = Reshape(e, rows); y = Cumulative(r, 0))";
  const TestExecutor* device = TestExecutor::Install({});
  const auto model = CompileText(kText, Pinned(device));
  EXPECT_EQ(Outline(*model), "Dimensions in [Exp Reshape Cumulative] out");
  Session session(model);
  for (const int64_t m : {2, 5, 0, 2}) {
    ExpectRuns(WithRandomWeights(kText), session, {{"m", m}});
  }
  EXPECT_EQ(device->bindings, 2);  // None for the empty run.
}

TEST(PlacementTest, AShapeQueryReadsADeviceValueWithoutACopy) {
  CompileOptions options = Pinned(TestExecutor::Install({}));
  options.disabled_passes = {"all"};
  EXPECT_EQ(Place("x: f32[n,4]; e = Exp(x); s = Shape(e); y = Reshape(e, s)",
                  options),
            "in [Exp] Shape [Reshape] out");
}

TEST(PlacementTest, AShapeComputedFromDataComesBackToTheHost) {
  EXPECT_EQ(Place(R"(x: f32[4,9]; lengths: i64[100]
                     k = ReduceMax(lengths, axes=[0], keep_dims=true)
                     y = Slice(x, [0], k, axes=[1]))",
                  Pinned(TestExecutor::Install({}))),
            "in [ReduceMax] out in [Slice] out");
}

TEST(PlacementTest, OnlyThePartitionThatFailsToCompileFallsBack) {
  const TestExecutor* device = TestExecutor::Install(
      {.supports = AllBut("Sin"),
       .fails_to_compile = [](const ir::Graph& graph) {
         return graph.nodes().front().op().name() == "Cos";
       }});
  constexpr std::string_view kText =
      "x: f32[n,9]; a = Exp(x); b = Sin(a); c = Cos(b)";
  CompileOptions options = Pinned(device);
  EXPECT_THAT(Place(kText, options),
              testing::MatchesRegex(R"(in \[Exp\] out Sin.Cos)"));
  EXPECT_EQ(device->compilations, 2);

  const auto model = CompileText(kText, options);
  EXPECT_THAT(DecisionOf(*model, "c").reason, HasSubstr("assembler gave up"));
  EXPECT_THAT(model->notes(), ElementsAre(HasSubstr("falling back")));
  options.internal.fall_back = false;
  EXPECT_THAT(Model::Compile(WithRandomWeights(kText), options),
              FailsWith("assembler gave up"));
}

TEST(PinTest, ANameOutranksAnOpWhichOutranksAll) {
  const TestExecutor* device = TestExecutor::Install({});
  CompileOptions options = {.pins = {{.node = "second", .device = device->name},
                                     {.op = "Exp", .device = "cpu"},
                                     {.op = "*", .device = device->name}}};
  EXPECT_EQ(
      Place("x: f32[9]; a = Exp(x); b = Exp(a) @second; c = Sin(b)", options),
      "Exp in [Exp Sin] out");
}

TEST(PinTest, FollowsANodeThatWasFoldedIntoAnother) {
  const TestExecutor* device = TestExecutor::Install({});
  EXPECT_EQ(Place("x: f32[9]; s = Sigmoid(x) @gate; y = Mul(x, s) @product",
                  {.pins = {{.node = "gate", .device = device->name}}}),
            "in [Silu] out");
}

TEST(PinTest, ValuesPassBetweenTwoAcceleratorsThroughTheHost) {
  const TestExecutor* first = TestExecutor::Install({});
  const TestExecutor* second = TestExecutor::Install({});
  EXPECT_EQ(Place("x: f32[9]; a = Exp(x); b = Sin(a)",
                  {.pins = {{.node = "a", .device = first->name},
                            {.node = "b", .device = second->name}}}),
            "in [Exp] out in [Sin] out");
  EXPECT_EQ(first->copies_out, 1);
  EXPECT_EQ(second->copies_in, 1);
}

TEST(PinTest, RefusesWhatCannotBeHonoured) {
  const TestExecutor* device =
      TestExecutor::Install({.supports = AllBut("Sin")});
  const ir::Graph graph = ir::ParseOrDie("x: f32[9]; y = Sin(x) @wave");
  const auto compile = [&](const Pin& pin) {
    return Model::Compile(graph, {.pins = {pin}});
  };
  EXPECT_THAT(compile({.node = "wave", .device = device->name}),
              FailsWith("cannot be pinned to " + device->name));
  EXPECT_THAT(compile({.node = "weave", .device = "cpu"}),
              FailsWith("no node"));
  EXPECT_THAT(compile({.op = "Gemm", .device = "cpu"}),
              FailsWith("ops are Sin"));
  EXPECT_THAT(compile({.device = "cpu"}), FailsWith("either"));
  EXPECT_THAT(compile({.op = "Sin", .device = "tpu"}),
              FailsWith("unknown device"));
  EXPECT_THAT(compile({.op = "Sin", .device = "cuda:x"}), FailsWith("number"));
  EXPECT_THAT(compile({.op = "Sin", .device = "auto"}), FailsWith("name"));
}

TEST(DeviceTest, AnAbsentDeviceIsNamedButCanBePlannedFor) {
  const TestExecutor* device = TestExecutor::Install({.absent = true});
  const ir::Graph graph = WithRandomWeights(kHeavy);
  CompileOptions options = ByCost(device);
  EXPECT_THAT(Model::Compile(graph, options), FailsWith("driver is missing"));
  options.internal.plan_only = true;
  ASSERT_OK_AND_ASSIGN(const auto model, Model::Compile(graph, options));
  EXPECT_EQ(Outline(*model), "in [MatMul Tanh MatMul] out");
  EXPECT_THAT(Session(model).Run(RandomInputs(graph)),
              FailsWith("only a plan"));
}

TEST(DeviceTest, AutoSaysWhenItFallsBack) {
  const auto model = CompileText(kHeavy, {.device = "auto"});
  if (model->placement().uses_accelerators()) GTEST_SKIP() << "there is a GPU";
  EXPECT_THAT(model->notes(), ElementsAre(testing::AllOf(
                                  HasSubstr("on the CPU"), HasSubstr("cuda"))));
  EXPECT_THAT(CompileText(kHeavy)->notes(), IsEmpty());
}

TEST(DeviceTest, NamesAreCheckedOnRegistering) {
  EXPECT_THAT(RegisterExecutor("cuda", nullptr), FailsWith("taken"));
  EXPECT_THAT(RegisterExecutor("cpu", nullptr), FailsWith("taken"));
  EXPECT_THAT(RegisterExecutor("a:b", nullptr), FailsWith("letters"));
}

class DeviceRunTest : public testing::Test {
 protected:
  void Open(std::string_view text) {
    graph_ = WithRandomWeights(text);
    inputs_ = RandomInputs(graph_);
    expected_ = *EvaluateGraph(graph_, inputs_);
    session_.emplace(CompileText(text, Pinned(device_)));
  }
  Data ToHost(Data outputs) const {
    for (ir::Datum& output : outputs) {
      EXPECT_TRUE(IsOnDevice(output));
      output = TestExecutor::ToHost(output.tensor());
    }
    return outputs;
  }

  TestExecutor* device_ = TestExecutor::Install({.supports = AllBut("Sin")});
  ir::Graph graph_;
  Data inputs_;
  Data expected_;
  std::optional<Session> session_;
};

TEST_F(DeviceRunTest, TensorsGoInAndOutWithoutACopyOnTheCallersStream) {
  Open("x: f32[n,9]; y = Exp(x)");
  const Data resident = {device_->ToDevice(inputs_[0].tensor())};
  int stream = 0;
  ASSERT_OK_AND_ASSIGN(
      const Data outputs,
      session_->Run(resident, {.stream = &stream, .outputs_on_device = true}));
  EXPECT_THAT(ToHost(outputs), IsCloseTo(expected_));
  EXPECT_EQ(device_->copies_in + device_->copies_out + device_->waits, 0);
  EXPECT_EQ(device_->last_stream, &stream);
}

TEST_F(DeviceRunTest, WhatTheHostComputesIsCopiedBothWays) {
  Open("x: f32[n,9]; s = Sin(x); e = Exp(x); return s, e, again = e, x");
  const Data resident = {device_->ToDevice(inputs_[0].tensor())};
  ASSERT_OK_AND_ASSIGN(const Data outputs,
                       session_->Run(resident, {.outputs_on_device = true}));
  EXPECT_THAT(ToHost(outputs), IsCloseTo(expected_));
  EXPECT_NE(outputs[1].bytes(), outputs[2].bytes());
  EXPECT_NE(outputs[3].bytes(), resident[0].bytes());
}

TEST_F(DeviceRunTest, ATensorOnTheDeviceIsConvertedFromItsFormat) {
  Open("x: f32[1,3,3,3]; y = Exp(x)");
  GeTensor image = inputs_[0].tensor().Clone();
  image.MutableTensorDesc().SetFormat(FORMAT_NCHW);
  ASSERT_OK_AND_ASSIGN(const GeTensor nhwc, ConvertTensor(image, FORMAT_NHWC));
  GeTensor resident = device_->ToDevice(nhwc);
  resident.SetTensorDesc(GeTensorDesc({1, 3, 3, 3}, FORMAT_NHWC));
  ASSERT_OK_AND_ASSIGN(
      const GeTensor labelled,
      api::LabelForInput(resident, graph_.inputs()[0].value->type,
                         {FORMAT_NCHW}));
  ASSERT_OK_AND_ASSIGN(const Data outputs, session_->Run(Data{labelled}));
  EXPECT_THAT(outputs, IsCloseTo(expected_));
}

TEST_F(DeviceRunTest, AnOutputThatIsHeldIsNotOverwritten) {
  Open("x: f32[n,9]; y = Exp(x)");
  ASSERT_OK_AND_ASSIGN(const Data first,
                       session_->Run(inputs_, {.outputs_on_device = true}));
  ASSERT_OK(session_->Run(RandomInputs(graph_, {}, /*seed=*/1)));
  session_.reset();
  EXPECT_THAT(ToHost(first), IsCloseTo(expected_));
}

TEST_F(DeviceRunTest, RefusesTensorsThatItCannotUse) {
  Open("x: f32[n,9]; y = Exp(x)");
  const Data foreign = {
      TestExecutor::Install({})->ToDevice(inputs_[0].tensor())};
  EXPECT_THAT(session_->Run(foreign), FailsWith("another device"));
  const Data narrow = {device_->ToDevice(ir::TensorOf("f32[1,2] {1, 2}"))};
  EXPECT_THAT(session_->Run(narrow), FailsWith("must be"));
  const Data cut = {Reshaped(narrow[0].tensor(), {1, 9})};
  EXPECT_THAT(session_->Run(cut), FailsWith("needs 36 bytes"));

  Session on_cpu(CompileText("x: f32[n,9]; y = Exp(x)"));
  EXPECT_THAT(on_cpu.Run(foreign), FailsWith("host memory"));
  EXPECT_THAT(on_cpu.Run(inputs_, {.outputs_on_device = true}),
              FailsWith("compiled for the CPU"));
}

TEST_F(DeviceRunTest, KnownShapesNeedNoNewMemoryOrBinding) {
  Open("x: f32[n,9]; a = Exp(x); b = Sin(a); y = MatMul(b, f32[9,40] {...})");
  for (int run = 0; run < 3; ++run) ExpectRuns(graph_, *session_);
  const int allocations = device_->allocations;
  for (int run = 0; run < 3; ++run) ExpectRuns(graph_, *session_);
  EXPECT_EQ(device_->allocations, allocations);
  EXPECT_EQ(device_->bindings, 2);
  for (int64_t n = 1; n < 40; ++n) ExpectRuns(graph_, *session_, {{"n", n}});
}

TEST_F(DeviceRunTest, SurvivesRunningOutOfDeviceMemory) {
  Open("x: f32[n,9]; y = Exp(x)");
  device_->out_of_memory = true;
  EXPECT_TRUE(absl::IsResourceExhausted(session_->Run(inputs_).status()));
  device_->out_of_memory = false;
  ExpectRuns(graph_, *session_);
}

TEST_F(DeviceRunTest, ThreadsShareOneModel) {
  constexpr std::string_view kText = "x: f32[n,9]; a = Exp(x); y = Sin(a)";
  Open(kText);
  const auto model = CompileText(kText, Pinned(device_));
  std::vector<std::jthread> threads;
  for (int64_t n = 1; n <= 3; ++n) {
    threads.emplace_back([&, n] {
      Session session(model);
      for (int run = 0; run < 20; ++run)
        ExpectRuns(graph_, session, {{"n", n}});
    });
  }
}

TEST_F(DeviceRunTest, IsExplainedProfiledAndVerified) {
  Open("x: f32[2,9]; a = Exp(x); b = Sin(a)");
  const std::string& name = device_->name;
  ASSERT_OK_AND_ASSIGN(const auto steps, ExplainSteps(session_->model(),
                                                      {ExactType(inputs_[0])}));
  std::vector<std::string> lines;
  for (const ExplainedStep& step : steps) {
    lines.push_back(StrCat(step.info.ops, " ", step.info.device, " ",
                           *step.cost.written_bytes, " ", step.info.reason));
  }
  EXPECT_THAT(
      lines,
      ElementsAre(StrCat("Copy cpu->", name, " 72 \"x\" is needed on ", name),
                  StrCat("Exp ", name, " 72 pinned"),
                  StrCat("Copy ", name, "->cpu 72 \"a\" is needed on cpu"),
                  StrCat("Sin cpu 72 ", name, ": it lacks Sin")));

  ASSERT_OK_AND_ASSIGN(const Profile profile,
                       ProfileRuns(*session_, inputs_, 1));
  EXPECT_EQ(profile.steps.size(), 4);
  ASSERT_OK_AND_ASSIGN(const Verification verification,
                       VerifyModel(graph_, Pinned(device_), inputs_, 1e-5));
  EXPECT_FALSE(verification.fault.has_value());
}

TEST(PlacementTest, RandomGraphsSurviveAnySplit) {
  int partitions = 0;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const auto lot = [seed](const Node& node) {
      return std::mt19937_64(seed * 1000 + node.id())() % 4;
    };
    TestExecutor::Settings settings = {
        .supports = [=](const Node& node) { return lot(node) != 0; },
        .form =
            [=](const Node& node) {
              const bool packed =
                  lot(node) == 1 && node.result()->type.rank() == 4;
              return Form{.format = packed ? FORMAT_NC1HWC0 : FORMAT_ND};
            },
        .fails_to_compile =
            [](const ir::Graph& graph) {
              return graph.nodes().size() % 5 == 0;
            }};
    settings.speed.step_seconds = 0;
    settings.speed.transfer_seconds = 1e-8;
    const TestExecutor* device = TestExecutor::Install(settings);
    const ir::Graph graph = RandomGraph(seed);
    ASSERT_OK_AND_ASSIGN(
        const auto model,
        Model::Compile(graph, seed % 2 == 0 ? Pinned(device) : ByCost(device)));
    partitions += std::ranges::count(Outline(*model), '[');
    Session session(model);
    for (const ir::SymbolValues& sizes : RandomGraphSizes()) {
      ExpectRuns(graph, session, sizes, 1e-3);
    }
  }
  EXPECT_GT(partitions, 60);
}

TEST(PlacementTest, PlacesAVeryDeepGraph) {
  std::string text = "v0: f32[64,1024]";
  for (int i = 0; i < 4000; ++i) {
    text += StrCat("; v", i + 1, i % 2 == 0 ? " = Sin(v" : " = Cos(v", i, ")");
  }
  const auto model = CompileText(text, ByCost(TestExecutor::Install({})));
  EXPECT_EQ(model->graph().nodes().size(), 3);
}

TEST(MinCutTest, IsAsCheapAsTheBestOfAllCuts) {
  constexpr size_t kVertices = 9;
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    MinCut cut;
    while (cut.AddVertex() + 1 < kVertices) continue;
    std::vector<std::array<size_t, 3>> edges(24);
    for (auto& edge : edges) {
      edge = {random() % kVertices, random() % kVertices, random() % 10};
      cut.AddEdge(edge[0], edge[1], edge[2]);
    }
    const auto cost = [&](size_t side) {
      size_t sum = 0;
      for (const auto [from, to, price] : edges) {
        if ((side >> from & 1) != 0 && (side >> to & 1) == 0) sum += price;
      }
      return sum;
    };
    size_t best = SIZE_MAX;
    for (size_t side = 1; side < size_t{1} << kVertices; side += 4) {
      best = std::min(best, cost(side));
    }
    const std::vector<bool> with_source = std::move(cut).Solve();
    size_t found = 0;
    for (size_t i = 0; i < kVertices; ++i) found |= size_t{with_source[i]} << i;
    EXPECT_EQ(found % 4, 1);
    EXPECT_EQ(cost(found), best);
  }
}

}  // namespace
}  // namespace ge::engine
