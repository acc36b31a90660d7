#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "engine/compile/devices.h"
#include "engine/inspect/profile.h"
#include "engine/inspect/steps.h"
#include "engine/inspect/verify.h"
#include "engine/kernel/registry.h"
#include "ir/evaluate.h"
#include "ir/ops/normalization.h"
#include "ir/passes/rewriter.h"
#include "unittest/ir/graph_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using ir::Graph;
using ir::ParseOrDie;
using ir::RandomInputs;
using testing::ElementsAre;
using testing::HasSubstr;

// The value "soft" comes between steps in a packed layout and a product.
constexpr std::string_view kModel = R"(
  x: f32[n,16,4,4]
  conv = Conv(x, f32[16,16,1,1] {0.25}) @first
  relu = Relu(conv) @second
  soft = Softmax(relu, axis=-1) @third
  y = MatMul(soft, f32[4,2] {1, 2, 3, 4, 5, 6, 7, 8}) @last
)";

// Softmax along the wrong axis.
absl::Status PlantedPass(ir::Rewriter& rewriter) {
  return rewriter.Apply({[](ir::Node& node, ir::Rewriter& rule) {
    const auto* softmax = node.As<ir::Softmax>();
    if (softmax == nullptr || softmax->axis == 2) return;
    rule.Replace(ir::Softmax{.axis = 2}, {node.operand(0)});
  }});
}

// The right kernels, and a Softmax that adds `error` to its last element.
KernelRegistry WithPlantedKernel(float error) {
  const auto bind = [error](const ir::Operands& in, const ir::Types&) {
    const std::vector<int64_t> dims = *in[0].StaticShape();
    return Launch{.run = [=](const Frame& frame) {
      GeTensor x = *AllocateTensor(DT_FLOAT, dims);
      const auto elements = MutableElementsOf<float>(x);
      std::copy_n(frame.operand<float>(0), elements.size(), elements.begin());
      const ir::Data y = *EvaluateOp(*ir::MakeOp(ir::Softmax{}), ir::Data{x});
      std::ranges::copy(ElementsOf<float>(y[0].tensor()),
                        frame.result<float>());
      frame.result<float>()[elements.size() - 1] += error;
      return absl::OkStatus();
    }};
  };
  KernelRegistry kernels = BuiltinKernels();
  kernels.Add({.key = {.op = "Softmax", .variant = "planted"},
               .check = [](auto&&...) { return absl::OkStatus(); },
               .create = [bind](auto&&...) { return Binder(bind); }});
  return kernels;
}

absl::StatusOr<Verification> Verified(const CompileOptions& options) {
  const Graph graph = ParseOrDie(kModel);
  return VerifyModel(graph, options, RandomInputs(graph));
}

TEST(VerifyModelTest, PassesASoundModel) {
  ASSERT_OK_AND_ASSIGN(const Verification result, Verified({}));
  EXPECT_FALSE(result.fault);
  ASSERT_EQ(result.outputs.size(), 1);
  EXPECT_EQ(result.outputs[0].name, "y");
  EXPECT_LT(result.outputs[0].error, 1e-5);
}

TEST(VerifyModelTest, NamesAWrongPassAndTheFirstValueThatItChanged) {
  ASSERT_OK_AND_ASSIGN(
      const Verification result,
      Verified({.internal = {.extra_passes = {{"Planted", PlantedPass}}}}));
  ASSERT_TRUE(result.fault);
  EXPECT_EQ(result.fault->kind, Fault::Kind::kPass);
  EXPECT_EQ(result.fault->culprit, "Planted");
  EXPECT_EQ(result.fault->first.name, "soft");
}

TEST(VerifyModelTest, NamesAWrongKernelAndItsElement) {
  for (const float error : {0.01f, NAN}) {
    const KernelRegistry kernels = WithPlantedKernel(error);
    ASSERT_OK_AND_ASSIGN(const Verification result,
                         Verified({.internal = {.kernels = &kernels}}));
    ASSERT_TRUE(result.fault);
    EXPECT_EQ(result.fault->kind, Fault::Kind::kKernel);
    EXPECT_EQ(result.fault->culprit, "Softmax/planted");
    EXPECT_THAT(result.fault->step, HasSubstr("\"third\""));
    EXPECT_EQ(result.fault->first.name, "soft");
    EXPECT_THAT(result.fault->first.detail, HasSubstr("element [2,15,3,3]"));
  }
}

TEST(VerifyModelTest, BlamesNobodyForASmallErrorThatTheModelMagnifies) {
  const Graph graph = ParseOrDie(
      "x: f32[1,2]; soft = Softmax(x); y = Sub(soft, f32[] {0.4999})");
  const KernelRegistry kernels = WithPlantedKernel(1e-6f);
  ASSERT_OK_AND_ASSIGN(const Verification result,
                       VerifyModel(graph, {.internal = {.kernels = &kernels}},
                                   ir::Data{ir::TensorOf("f32[1,2] {0}")}));
  ASSERT_TRUE(result.fault);
  EXPECT_EQ(result.fault->kind, Fault::Kind::kAccumulated);
  EXPECT_EQ(result.fault->first.name, "y");
}

template <typename Step>
const Step& StepOf(const std::vector<Step>& steps, const std::string& source) {
  return steps.at(std::ranges::find_if(steps,
                                       [&](const Step& step) {
                                         return std::ranges::count(
                                                    step.info.sources, source) >
                                                0;
                                       }) -
                  steps.begin());
}

TEST(ExplainStepsTest, CountsBytesAndOperationsForTheGivenShapes) {
  ASSERT_OK_AND_ASSIGN(const auto model,
                       Model::Compile(ParseOrDie(kModel), {}));
  ASSERT_OK_AND_ASSIGN(
      const std::vector<ExplainedStep> steps,
      ExplainSteps(*model,
                   {ir::ValueType::Tensor(DT_FLOAT, ir::Dims{5, 16, 4, 4})}));
  const ExplainedStep& conv = StepOf(steps, "first");
  EXPECT_EQ(conv.info.ops, "Conv+Relu");
  EXPECT_THAT(conv.info.sources, ElementsAre("first", "second"));
  EXPECT_FALSE(conv.info.on_reference);
  EXPECT_EQ(conv.cost.flops, 1280 * (2 * 16 + 1));
  EXPECT_EQ(conv.cost.read_bytes, 4 * (1280 + 256));
  EXPECT_EQ(conv.cost.written_bytes, 4 * 1280);
  EXPECT_EQ(StepOf(steps, "last").cost.flops, 2 * 1280 * 2);
}

TEST(ExplainStepsTest, LeavesOpenWhatDependsOnData) {
  ASSERT_OK_AND_ASSIGN(
      const auto model,
      Model::Compile(ParseOrDie("x: f32[4]; a = NonZero(x) @a; y = Neg(a) @b"),
                     {}));
  ASSERT_OK_AND_ASSIGN(
      const std::vector<ExplainedStep> steps,
      ExplainSteps(*model, {model->graph().inputs()[0].value->type}));
  EXPECT_EQ(StepOf(steps, "a").info.kernel, "NonZero/bits");
  EXPECT_EQ(StepOf(steps, "a").cost.read_bytes, 16);
  EXPECT_EQ(StepOf(steps, "b").cost.written_bytes, std::nullopt);
}

TEST(ProfileTest, HasEachStepOnceAndTheEventsOfOneRun) {
  const Graph graph = ParseOrDie(kModel);
  ASSERT_OK_AND_ASSIGN(const auto model, Model::Compile(graph, {}));
  Session session(model);
  ASSERT_OK_AND_ASSIGN(const Profile profile,
                       ProfileRuns(session, RandomInputs(graph), 3));
  EXPECT_EQ(profile.steps.size(), model->graph().nodes().size());
  EXPECT_EQ(profile.events.size(), profile.steps.size());
  const Profile::Entry& last = StepOf(profile.steps, "last");
  EXPECT_EQ(last.calls, 1);
  EXPECT_EQ(last.flops, 2 * 768 * 2);
  EXPECT_EQ(last.bytes, 4 * (768 + 8 + 384));
  EXPECT_GT(last.seconds, 0);
}

}  // namespace
}  // namespace ge::engine
