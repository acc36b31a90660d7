// Files that an earlier release saved must keep their answers. Never rewrite
// them: a new format version gets a folder of its own.
#include <algorithm>
#include <string>

#include "adapters/model_file.h"
#include "engine/compile/session.h"
#include "ir/evaluate.h"
#include "ir/ops/custom.h"
#include "ir/ops/tensor_attribute.h"
#include "unittest/ir/graph_testing.h"
#include "unittest/status_matchers.h"

namespace ge::ir {
namespace {

class FormatVersion1Test : public testing::TestWithParam<std::string> {};

TEST_P(FormatVersion1Test, GivesTheAnswersThatNumPyGave) {
  ASSERT_OK_AND_ASSIGN(
      const Graph graph,
      LoadModel("unittest/ir/format_version_1/model." + GetParam()));
  EXPECT_EQ(graph.name, "format version 1");
  EXPECT_EQ(graph.inputs()[0].value->type.format, FORMAT_NCHW);
  EXPECT_EQ(graph.inputs()[1].value->name, "scale 1");
  EXPECT_EQ(graph.outputs()[1].name, "picked");
  EXPECT_THAT(graph.nodes().front().sources,
              testing::ElementsAre("conv1", "/bn 1"));

  const Data inputs = {
      TensorOf("f32[1,2,3,3] {-2,-1,0,1,2,-2,-1,0,1,2,-2,-1,0,1,2,-2,-1,0}"),
      Datum()};
  const Data answers = {
      TensorOf("f32[1,8] {-2.224102, -1.126631, -1.548735, -1.970839,"
               "          0.8150473, -1.548735, -0.6201064, 0.2241017}"),
      TensorOf("f32[1,8] {2.125, 0.25, -0.375, -0.75, 0.125, -0.5, 1, -2.5}"),
      TensorOf("f16[3] {0.1, -0, nan}")};
  ASSERT_OK_AND_ASSIGN(const Data evaluated, EvaluateGraph(graph, inputs));
  EXPECT_THAT(evaluated, IsCloseTo(answers));
  ASSERT_OK_AND_ASSIGN(const auto model, engine::Model::Compile(graph, {}));
  ASSERT_OK_AND_ASSIGN(const Data computed, engine::Session(model).Run(inputs));
  EXPECT_THAT(computed, IsCloseTo(answers));
}

INSTANTIATE_TEST_SUITE_P(Files, FormatVersion1Test,
                         testing::Values("ge", "getxt", "compiled"));

class FormatVersion2Test : public testing::TestWithParam<std::string> {};

TEST_P(FormatVersion2Test, KeepsMetadataAndTheNamesOfWeights) {
  ASSERT_OK_AND_ASSIGN(
      const Graph graph,
      LoadModel("unittest/ir/format_version_2/model." + GetParam()));
  EXPECT_THAT(graph.metadata,
              testing::ElementsAre(testing::Pair("bytes", "\xFF\x01"),
                                   testing::Pair("labels", "cat\ndog")));
  EXPECT_EQ(graph.constants()[0]->constant()->desc().GetName(), "layer/w");
  ASSERT_OK_AND_ASSIGN(const auto model, engine::Model::Compile(graph, {}));
  EXPECT_EQ(model->graph().metadata, graph.metadata);
  ASSERT_OK_AND_ASSIGN(
      const Data computed,
      engine::Session(model).Run(Data{TensorOf("f32[1,2] {1, 2}")}));
  EXPECT_THAT(computed, IsCloseTo({TensorOf("f32[1,2] {7, 10}")}));
}

INSTANTIATE_TEST_SUITE_P(Files, FormatVersion2Test,
                         testing::Values("ge", "getxt", "compiled"));

// The files hold, from ONNX, the rows of Clip(Table<value={1, 2, 3, 4}>(x), _,
// 3) picked by a Loop and added to x.
TEST(FormatVersion2OpaqueTest, RunsOnceItsOpIsRegistered) {
  const auto table = [](const Op& op) {
    return ReadTensorAttribute(op.attributes().at(0).value);
  };
  ASSERT_OK(RegisterCustomOp(
      {.name = "example.Table",
       .infer = [=](const Op& op,
                    const Operands&) { return Types{table(op)->Type()}; },
       .reference =
           [=](const Op& op, Arguments, Results results) {
             std::ranges::copy(ElementsOf<uint8_t>(*table(op)->tensor()),
                               results[0].mutable_bytes());
             return absl::OkStatus();
           }}));
  for (const std::string extension : {"ge", "getxt"}) {
    ASSERT_OK_AND_ASSIGN(
        const Graph graph,
        LoadModel("unittest/ir/format_version_2/opaque." + extension));
    ASSERT_OK_AND_ASSIGN(
        const Data computed,
        EvaluateGraph(graph, Data{TensorOf("f32[2] {10, 20}")}));
    EXPECT_THAT(computed, IsCloseTo({TensorOf("f32[2,1,2] {11, 22, 13, 23}")}));
  }
}

}  // namespace
}  // namespace ge::ir
