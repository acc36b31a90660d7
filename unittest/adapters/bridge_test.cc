#include "adapters/bridge.h"

#include <gmock/gmock.h>

#include "adapters/bridge_registry.h"
#include "ir/ops/activations.h"
#include "ir/unsupported.h"
#include "unittest/ir/graph_testing.h"
#include "unittest/status_matchers.h"

namespace ge {
namespace {

using testing::Contains;
using testing::ElementsAre;

class BridgeTest : public testing::Test {
 protected:
  BridgeTest() {
    bridge_.Add("leak", [](NodeContext& n) {
      return n.Emit(ir::LeakyRelu{n.GetFloat("slope", 0.5)}, {n.input(0)});
    });
  }

  absl::StatusOr<ir::Values> Lower(ForeignNode node) {
    if (node.inputs.empty()) node.inputs = {x_};
    if (node.outputs.empty()) node.outputs = {{"y"}};
    return bridge_.Lower(node, graph_, has_gaps_);
  }

  std::vector<std::string> Gaps() const {
    std::vector<std::string> gaps;
    for (const ir::Gap& gap : FindGaps(graph_)) gaps.push_back(ToString(gap));
    return gaps;
  }

  Bridge bridge_{"toy"};
  ir::Graph graph_;
  ir::Value* x_ = graph_.AddInput("x", ir::ValueType::Tensor(DT_FLOAT, {{2}}));
  bool has_gaps_ = false;
};

TEST_F(BridgeTest, EmitsOpsUnderTheNamesOfTheModel) {
  ASSERT_OK_AND_ASSIGN(
      const ir::Values y,
      Lower({.name = "n1", .type = "leak", .attributes = {{"slope", 0.25}}}));
  EXPECT_EQ(y[0]->name, "y");
  EXPECT_EQ(y[0]->producer()->name, "n1");
  EXPECT_EQ(y[0]->producer()->As<ir::LeakyRelu>()->slope, 0.25);
  EXPECT_OK(CheckSupported(graph_));
}

TEST_F(BridgeTest, RefusesWhatTheFunctionLeftOutAndUndoesItsNodes) {
  ASSERT_OK(Lower({.type = "leak", .attributes = {{"tilt", 1.0}}}));
  ASSERT_OK(Lower({.type = "leak", .inputs = {x_, x_}}));
  ASSERT_OK(Lower({.type = "leak", .outputs = {{"y"}, {"z"}}}));
  EXPECT_THAT(
      Gaps(),
      ElementsAre(R"(leak (1 node, "y"): attribute "tilt" is not supported)",
                  R"(leak (1 node, "y"): input 1 is not supported)",
                  R"(leak (1 node, "y"): output 1 is not supported)"));
  EXPECT_EQ(graph_.nodes().size(), 3);
}

TEST_F(BridgeTest, BlamesTheGapAndNotTheNodesAfterIt) {
  ASSERT_OK_AND_ASSIGN(const ir::Values y, Lower({.name = "a", .type = "odd"}));
  ASSERT_OK(Lower({.type = "leak", .inputs = y}));
  ASSERT_OK(Lower({.name = "b", .type = "odd"}));
  EXPECT_THAT(Gaps(),
              ElementsAre(R"(odd (2 nodes, first "a"): unknown operator)"));
  EXPECT_THAT(CheckSupported(graph_), FailsWith(Gaps()[0]));
}

TEST_F(BridgeTest, GoesOnAfterAGapWhoseTypeIsDeclared) {
  ASSERT_OK_AND_ASSIGN(const ir::Values y,
                       Lower({.type = "odd", .outputs = {{"t", x_->type}}}));
  ASSERT_OK_AND_ASSIGN(const ir::Values z,
                       Lower({.type = "leak", .inputs = y}));
  EXPECT_TRUE(z[0]->producer()->Is<ir::LeakyRelu>());
}

TEST_F(BridgeTest, KeepsAMalformedNodeWithItsReason) {
  ASSERT_OK(Lower({.type = "leak", .attributes = {{"slope", "steep"}}}));
  ASSERT_OK(Lower({.type = "leak", .inputs = {nullptr}}));
  EXPECT_THAT(CheckSupported(graph_),
              FailsWith(R"(node "y" (leak): attribute "slope" must be a )"
                        "float, got a string"));
  EXPECT_THAT(Gaps(), ElementsAre(testing::_,
                                  testing::HasSubstr("input 0 is required")));
}

TEST(KnownTensorTest, FoldsOnlyWhatFollowsFromConstants) {
  const ir::Graph graph = ir::ParseOrDie(R"(
      x: f32[2]
      half = Div(f32[2] {1, 3}, f32[] {2})
      shape = Shape(x)
      sum = Add(x, half)
      noise = Random([2])
      return half, shape, sum, noise)");
  const auto known = [&](int i) {
    return KnownFloats(graph.outputs()[i].value);
  };
  EXPECT_THAT(known(0), testing::Optional(ElementsAre(0.5, 1.5)));
  EXPECT_THAT(known(1), testing::Optional(ElementsAre(2)));
  EXPECT_EQ(known(2), std::nullopt);
  EXPECT_EQ(known(3), std::nullopt);
}

TEST(BridgeRegistryTest, TellsWhatItHas) {
  ASSERT_NE(FindBridge("ONNX"), nullptr);
  EXPECT_THAT(FindBridge("ONNX")->OperatorTypes(), Contains("Split"));
  EXPECT_FALSE(FindBridge("ONNX")->Has("split"));
  EXPECT_EQ(FindBridge("Abacus"), nullptr);
}

}  // namespace
}  // namespace ge
