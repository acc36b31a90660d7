// Views, editors and passes in C++. The Python tests cover what they do to
// graphs in more detail.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "gearshift/bridges.h"
#include "gearshift/extension.h"
#include "unittest/api/api_testing.h"

namespace ge {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr char kScaledText[] =
    "x: f32[n,2]; w = f32[2] {2, -3}; m = Mul(x, w) @scale;"
    "y = LeakyRelu(m, slope=0.5) @act";

std::vector<float> Answer(const Graph& graph) {
  return ValuesOf(
      Get(Start(graph).Run({{"x", Floats({1, 2}, {1, 2})}})).at("y"));
}

TEST(ViewTest, LeadsFromNodeToNodeAfterTheGraphHasGone) {
  const NodeView act = Get(Get(Parse(kScaledText).View()).FindNode("act"));
  const std::optional<NodeView> scale = act.operands()[0].producer();
  ASSERT_TRUE(scale.has_value());
  EXPECT_EQ(scale->id(), 0);
  EXPECT_EQ(scale->results()[0].users()[0].id(), act.id());
  EXPECT_EQ(scale->results()[0].dimensions()[0].symbol, "n");
  const ValueView& weight = scale->operands()[1];
  EXPECT_THAT(ValuesOf(Get(weight.Data())), ElementsAre(2, -3));
  EXPECT_EQ(Get(weight.Data()).GetData(), Get(weight.Data()).GetData());
  EXPECT_EQ(std::get<double>(Get(act.Attributes()).at(0).value), 0.5);
}

TEST(DimensionTest, ComputesWithSymbolsAndExtents) {
  EXPECT_EQ(((Dimension(7) + 1) / 2).extent, 4);
  EXPECT_EQ((Dimension("a b") * 2 / 2).symbol, "a b");
  EXPECT_EQ((Dimension("n") + "n" - 1).symbol, "2*n-1");
  EXPECT_EQ((Dimension(1) - 2 + 5).extent, 4);
  EXPECT_EQ((Dimension(UNKNOWN_DIM) + 1).extent, UNKNOWN_DIM);
}

TEST(EditorTest, StaysUsableAfterAFailure) {
  const Graph graph = Parse(kScaledText);
  const GraphView view = Get(graph.View());
  const NodeView& act = view.nodes()[1];
  Editor editor(graph);
  EXPECT_THAT(editor.SetAttribute(act, {"slop", 2.0}).message(),
              HasSubstr("expected slope"));
  EXPECT_THAT(editor.SetOperand(view.nodes()[0], 0, act.results()[0]).message(),
              HasSubstr("depends on it"));
  EXPECT_THAT(
      editor.Remove(Get(Parse(kScaledText).View()).nodes()[1]).message(),
      HasSubstr("being edited"));
  EXPECT_TRUE(editor.SetAttribute(act, {"slope", 2.0}).ok());
  EXPECT_THAT(Answer(Get(editor.Build())), ElementsAre(2, -12));
  EXPECT_THAT(Answer(graph), ElementsAre(2, -3));
}

TEST(EditorTest, BuildsFromNothingByCallingGraphs) {
  Editor editor;
  const Graph layer = Parse(kScaledText);
  Value value = Get(editor.Input("x", DT_FLOAT, {1, 2}));
  for (int i = 0; i < 2; ++i) value = Get(editor.Call(layer, {value}))[0];
  EXPECT_THAT(Get(editor.View(value)).shape(), ElementsAre(1, 2));
  EXPECT_TRUE(editor.Output("y", value).ok());
  EXPECT_THAT(Answer(Get(editor.Build())), ElementsAre(4, 9));
}

TEST(PassTest, AFunctionReadsTheMatchAndBuildsItsReplacement) {
  ext::Pass pass;
  pass.name = "SteepToAbs";
  pass.pattern = "y: LeakyRelu(x, ...)";
  pass.replace = [](Editor& editor, const ext::Match& match) -> Result<Value> {
    if (match.at("y").producer()->GetFloat("slope") != 0.5) return Value{};
    return editor.Op("Abs", {match.at("x")});
  };
  ASSERT_TRUE(ext::RegisterPass(pass).ok());
  EXPECT_THAT(Get(ListPasses()), testing::Contains("SteepToAbs"));
  EXPECT_THAT(Answer(Get(Parse(kScaledText).Optimize({"SteepToAbs"}))),
              ElementsAre(2, 6));
  EXPECT_THAT(Answer(Parse(kScaledText)), ElementsAre(2, -3));
}

TEST(CustomOpTest, CannotMakeUpASymbol) {
  ext::Op op;
  op.name = "MadeUpSymbol";
  op.infer_symbolic =
      [](const NodeView&) -> Result<std::vector<ext::TensorType>> {
    return std::vector<ext::TensorType>{{DT_FLOAT, {"other"}}};
  };
  op.compute = [](const NodeView&, const ext::Frame&) { return Status(); };
  op.attributes = {{"a", AttributeKind::kFloat, std::string("text")}};
  EXPECT_THAT(ext::RegisterOp(op).message(), HasSubstr("another kind"));
  op.attributes.emplace();
  ASSERT_TRUE(ext::RegisterOp(op).ok());
  Editor editor;
  const Value x = Get(editor.Input("x", DT_FLOAT, {"n"}));
  EXPECT_THAT(editor.Op(op.name, {x}).status().message(),
              HasSubstr("no operand has the symbol \"other\""));
  EXPECT_THAT(editor.Op(op.name, {x}, {{"a", 1}}).status().message(),
              HasSubstr("expected none"));
}

TEST(BridgeRegistryTest, TranslatesOnlyWhatItsBridgesRead) {
  const auto emit = [](const NodeView& node, std::string& text) {
    text += node.op();
  };
  const GraphView view = Get(Parse(kScaledText).View());
  ext::BridgeRegistry<std::string> bridges;
  std::string program;
  bridges.Add("Mul", {{}, nullptr, emit});
  bridges.Add("LeakyRelu", {{}, nullptr, emit});
  EXPECT_THAT(bridges.Check(view.nodes()[1]).message(),
              HasSubstr("lacks slope"));
  bridges.Add("LeakyRelu", {{"slope"}, nullptr, emit});
  EXPECT_TRUE(bridges.Translate(view, program).ok());
  EXPECT_EQ(program, "MulLeakyRelu");
}

}  // namespace
}  // namespace ge
