#include <filesystem>
#include <string>

#include "adapters/model_file.h"
#include "adapters/onnx_export/export.h"
#include "adapters/onnx_export/rules.h"
#include "gmock/gmock.h"
#include "graph/stored_constant.h"
#include "gtest/gtest.h"
#include "ir/evaluate.h"
#include "ir/ops/custom.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/registry.h"
#include "ir/ops/shape_rules.h"
#include "ir/passes/pass.h"
#include "unittest/engine/conformance/cases.h"
#include "unittest/ir/graph_testing.h"
#include "unittest/status_matchers.h"
#include "unittest/temporary_folder.h"

namespace ge {
namespace {

using engine::ConformanceCase;

absl::StatusOr<ir::Data> RunFile(const std::string& path,
                                 const ir::Data& inputs) {
  GE_ASSIGN_OR_RETURN(const ir::Graph graph, LoadModel(path));
  return ir::EvaluateGraph(graph, inputs);
}

TEST(OnnxExportTest, EveryOpIsLoweredOrRefusedWithAReason) {
  std::vector<std::string_view> refused;
  for (const ir::OpDefinition& op : ir::BuiltinOps()) {
    const auto* rule = onnx_export::Rules::Get().Find(op.traits->name);
    ASSERT_NE(rule, nullptr) << op.traits->name;
    if (rule->one_result || rule->many_results) continue;
    EXPECT_FALSE(rule->refusal.empty()) << op.traits->name;
    refused.push_back(op.traits->name);
  }
  EXPECT_THAT(refused, testing::ElementsAre("CastEach"));
}

class OnnxRoundTripTest : public testing::TestWithParam<ConformanceCase> {};

TEST_P(OnnxRoundTripTest, KeepsTheAnswerBeforeAndAfterThePasses) {
  const TemporaryFolder folder;
  const std::string path = folder / "m.onnx";
  ir::Graph graph = GetParam().MakeGraph();
  if (GetParam().op == "CastEach" ||
      GetParam().text.find("asymmetric_midpoint") != std::string::npos) {
    EXPECT_THAT(SaveOnnx(graph, path), FailsWith(" = " + GetParam().op + "("));
    EXPECT_EQ(folder.CountFiles(), 0);
    return;
  }
  const ir::Data inputs = ConformanceCase::MakeInputs(graph);
  ASSERT_OK_AND_ASSIGN(const ir::Data expected, EvaluateGraph(graph, inputs));
  const bool is_half = ir::IsHalf(graph.outputs()[0].value->type.dtype);
  for (const bool passes : {false, true}) {
    ASSERT_OK(
        ir::RunPasses(graph, passes ? ir::DefaultPasses() : ir::Passes()));
    ASSERT_OK(SaveOnnx(graph, path));
    ASSERT_OK_AND_ASSIGN(const ir::Data actual, RunFile(path, inputs));
    if (GetParam().op == "Random") {
      EXPECT_EQ(actual[0].dims(), expected[0].dims());
    } else {
      EXPECT_THAT(actual, ir::IsCloseTo(expected, is_half ? 1e-2 : 1e-5))
          << GetParam().text << (passes ? " after the passes" : "");
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cases, OnnxRoundTripTest,
                         testing::ValuesIn(engine::ConformanceCases()),
                         [](const auto& info) { return info.param.name; });

constexpr int64_t kSmallFile = 4000;
constexpr std::string_view kTwoWeights = R"(
    x: f32[1000]
    y = Mul(x, f32[1000] {3})
    z = Add(y, f32[1000] {2}))";

TEST(OnnxExportTest, WeightsGoBesideAFileThatWouldBeTooLarge) {
  const TemporaryFolder folder;
  const ir::Graph graph = ir::ParseOrDie(kTwoWeights);
  ASSERT_OK(SaveOnnx(graph, folder / "whole.onnx"));
  EXPECT_EQ(folder.CountFiles(), 1);

  ASSERT_OK(SaveOnnx(graph, folder / "m.onnx", kSmallFile));
  EXPECT_LT(std::filesystem::file_size(folder / "m.onnx"), 1000);
  // The second weight starts on a new page.
  EXPECT_EQ(std::filesystem::file_size(folder / "m.onnx.data"), 4096 + 4000);
  const ir::Data inputs = ir::RandomInputs(graph);
  ASSERT_OK_AND_ASSIGN(const ir::Data actual,
                       RunFile(folder / "m.onnx", inputs));
  EXPECT_THAT(actual, ir::IsCloseTo(*EvaluateGraph(graph, inputs)));
}

TEST(OnnxExportTest, SavesOverTheFilesThatTheGraphReads) {
  const TemporaryFolder folder;
  const std::string path = folder / "m.onnx";
  const ir::Graph graph = ir::ParseOrDie(kTwoWeights);
  const ir::Data inputs = ir::RandomInputs(graph);
  ASSERT_OK(SaveOnnx(graph, path, kSmallFile));
  ASSERT_OK_AND_ASSIGN(const ir::Graph loaded, LoadModel(path));
  for (const int64_t limit : {kSmallFile, kSmallFile, kMaxOnnxFileBytes}) {
    ASSERT_OK(SaveOnnx(loaded, path, limit));
    ASSERT_OK_AND_ASSIGN(const ir::Data actual, RunFile(path, inputs));
    EXPECT_THAT(actual, ir::IsCloseTo(*EvaluateGraph(graph, inputs)));
  }
  EXPECT_EQ(folder.CountFiles(), 2);
}

TEST(OnnxExportTest, AWeightThatCannotBeReadLeavesTheOldFiles) {
  const TemporaryFolder folder;
  const std::string path = folder / "m.onnx";
  const ir::Graph graph = ir::ParseOrDie(kTwoWeights);
  const ir::Graph broken = ir::ParseOrDie(R"(
      x: f32[1000]
      lost = f32[1000] {...}
      y = Mul(x, f32[1000] {7})
      z = Add(y, lost))");
  ASSERT_OK(SaveOnnx(graph, path, kSmallFile));
  for (const int64_t limit : {kSmallFile, kMaxOnnxFileBytes}) {
    EXPECT_THAT(SaveOnnx(broken, path, limit), FailsWith("weight \"lost\""));
  }
  EXPECT_EQ(folder.CountFiles(), 2);
  const ir::Data inputs = ir::RandomInputs(graph);
  ASSERT_OK_AND_ASSIGN(const ir::Data actual, RunFile(path, inputs));
  EXPECT_THAT(actual, ir::IsCloseTo(*EvaluateGraph(graph, inputs)));
}

TEST(OnnxExportTest, HoldsOneWeightAtATime) {
  constexpr int64_t kSide = 256;
  constexpr size_t kBytes = kSide * kSide * sizeof(float);
  int held = 0;
  int most_held = 0;
  const auto load = [&]() -> absl::StatusOr<Buffer> {
    most_held = std::max(most_held, ++held);
    return Buffer::Adopt(new uint8_t[kBytes](), kBytes, [&](uint8_t* data) {
      --held;
      delete[] data;
    });
  };
  ir::Graph graph = ir::ParseOrDie("x: f32[1,2,256]; return x");
  ir::Builder b(graph);
  ir::Value* y = graph.inputs()[0].value;
  for (const int transposed : {0, 1, 1, 0}) {
    const GeTensorDesc desc(GeShape({kSide, kSide}), FORMAT_ND, DT_FLOAT);
    y = b.EmitAll(*ir::MakeOp("MatMul", {{"transpose_b", int64_t{transposed}}}),
                  {y, graph.AddConstant(ir::OpenConstant(desc, load))})[0];
  }
  graph.AddOutput("y", y);
  const TemporaryFolder folder;
  ASSERT_OK(SaveOnnx(graph, folder / "m.onnx"));
  EXPECT_EQ(most_held, 1);
  EXPECT_EQ(held, 0);
}

void RegisterCopy(const std::string& name) {
  ASSERT_OK(ir::RegisterCustomOp(
      {.name = name, .infer = [](const ir::Op& /*op*/, const ir::Operands& in) {
         return absl::StatusOr<ir::Types>({ir::TensorLike(in[0])});
       }}));
}

TEST(OnnxExportTest, ACustomOpIsWrittenWithItsDomainAndAttributes) {
  RegisterCopy("com.example.Copy");
  const ir::Graph graph = ir::ParseOrDie(R"(
      x: f32[2]
      y = com.example.Copy(x, count=3, gain=0.5, mode="fast", taps=[1,2]))");
  const TemporaryFolder folder;
  ASSERT_OK(SaveOnnx(graph, folder / "m.onnx"));
  ASSERT_OK_AND_ASSIGN(const ir::Graph loaded, LoadModel(folder / "m.onnx"));
  ASSERT_EQ(loaded.nodes().size(), 1);
  EXPECT_TRUE(
      Identical(loaded.nodes().front().op(), graph.nodes().front().op()));
}

TEST(OnnxExportTest, ACustomOpWithoutADomainIsRefused) {
  RegisterCopy("PlainCopy");
  const TemporaryFolder folder;
  EXPECT_THAT(SaveOnnx(ir::ParseOrDie("x: f32[2]; y = PlainCopy(x)"),
                       folder / "m.onnx"),
              FailsWith("needs a domain in its name, as in \"my.PlainCopy\""));
}

}  // namespace
}  // namespace ge
