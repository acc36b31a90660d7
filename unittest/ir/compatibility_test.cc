// Files that an earlier release saved must keep their answers. Never rewrite
// them: a new format version gets a folder of its own.
#include <string>

#include "adapters/model_file.h"
#include "engine/session.h"
#include "ir/evaluate.h"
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

}  // namespace
}  // namespace ge::ir
