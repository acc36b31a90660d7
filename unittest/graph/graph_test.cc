#include "graph/graph.h"

#include <gtest/gtest.h>

#include <iterator>
#include <string>

#include "ir/verifier.h"
#include "unittest/ir/graph_testing.h"
#include "unittest/status_matchers.h"

namespace ge::ir {
namespace {

class GraphTest : public testing::Test {
 protected:
  Node& NodeAt(int index) { return *std::next(graph_.nodes().begin(), index); }
  Value& Input() { return *graph_.inputs()[0].value; }
  std::string Order() {
    return StrJoin(graph_.nodes(), " ",
                   [](const Node& node) { return node.result()->name; });
  }

  Graph graph_ = ParseOrDie(R"(
      x: f32[2]
      a = Neg(x)
      b = Mul(a, a)
      c = Add(b, f32[] {1}) @last
      return c, a)");
};

TEST_F(GraphTest, AnOutputOrASecondOperandIsAFurtherUse) {
  EXPECT_EQ(Input().sole_consumer(), &NodeAt(0));
  EXPECT_EQ(NodeAt(0).result()->uses().size(), 2);
  EXPECT_EQ(NodeAt(0).result()->sole_consumer(), nullptr);
  EXPECT_TRUE(NodeAt(2).result()->is_used());
}

TEST_F(GraphTest, ReplacingUsesReachesNodesAndOutputs) {
  graph_.ReplaceUses(*NodeAt(0).result(), Input());
  EXPECT_FALSE(NodeAt(0).result()->is_used());
  graph_.RemoveNode(NodeAt(0));
  EXPECT_EQ(graph_.outputs()[1].value, &Input());
  EXPECT_EQ(graph_.outputs()[1].name, "a");
  EXPECT_EQ(Input().uses().size(), 2);
  EXPECT_OK(Verify(graph_));
}

TEST_F(GraphTest, AConstantThatLosesItsReaderIsNotListed) {
  ASSERT_EQ(graph_.constants().size(), 1);
  graph_.SetOperand(NodeAt(2), 1, &Input());
  graph_.RemoveUnusedConstants();
  EXPECT_TRUE(graph_.constants().empty());
  EXPECT_OK(Verify(graph_));
}

TEST_F(GraphTest, ACloneIsEditedAlone) {
  const Graph clone = graph_.Clone();
  graph_.SetOperand(NodeAt(1), 0, &Input());
  EXPECT_EQ(clone.inputs()[0].value->uses().size(), 1);
  EXPECT_EQ(clone.constants()[0]->constant(),
            graph_.constants()[0]->constant());
  EXPECT_OK(Verify(clone));
}

TEST_F(GraphTest, SortingRestoresARunnableOrder) {
  graph_.MoveBefore(NodeAt(0), nullptr);
  ASSERT_EQ(Order(), "b c a");
  ASSERT_OK(graph_.SortNodes());
  EXPECT_EQ(Order(), "a b c");
}

TEST_F(GraphTest, SortingRefusesACycle) {
  graph_.SetOperand(NodeAt(0), 0, NodeAt(2).result());
  EXPECT_THAT(graph_.SortNodes(), FailsWith("cycle"));
}

TEST_F(GraphTest, DescribesANodeByNameOpAndOperands) {
  EXPECT_EQ(Describe(NodeAt(2)), "node \"last\" = Add(f32[2], f32[])");
}

}  // namespace
}  // namespace ge::ir
