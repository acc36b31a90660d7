#include "ir/verifier.h"

#include <memory>
#include <string>
#include <vector>

#include "ir/ops/elementwise.h"
#include "ir/ops/opaque.h"
#include "ir/ops/registry.h"
#include "ir/ops/structural.h"
#include "ir/text.h"
#include "unittest/ir/graph_testing.h"
#include "unittest/status_matchers.h"

namespace ge::ir {
namespace {

class VerifierTest : public testing::Test {
 protected:
  Node& first() { return graph_.nodes().front(); }
  Node& last() { return graph_.nodes().back(); }

  static constexpr std::string_view kText =
      "x: f32[n,2]; a = Neg(x); y = Add(a, f32[2] {1, 2})";
  Graph graph_ = ParseOrDie(kText);
};

TEST_F(VerifierTest, AcceptsTypesThatAreMoreOrLessPrecise) {
  first().result()->type.shape.reset();
  last().result()->type.shape = Dims{7, Dim::Symbol("m")};
  last().result()->type.storage =
      Storage{FORMAT_FRACTAL_NZ, {Dim(), 1, 16, 16}};
  EXPECT_OK(Verify(graph_));
}

TEST_F(VerifierTest, RefusesTypesThatContradictInference) {
  const Dim n = Dim::Symbol("n");
  for (const ValueType& wrong :
       {ValueType::Tensor(DT_INT32, Dims{n, 2}),
        ValueType::Tensor(DT_FLOAT, Dims{n}),
        ValueType::Tensor(DT_FLOAT, Dims{n + 1, 2}),
        ValueType{.dtype = DT_FLOAT, .is_sequence = true}}) {
    last().result()->type = wrong;
    EXPECT_THAT(
        Verify(graph_),
        FailsWith(StrCat("the type is f32[n,2], but is stored as ", wrong)));
  }
}

TEST_F(VerifierTest, RefusesStaleElements) {
  graph_ = ParseOrDie("y = Add([1,2], 1)");
  last().result()->type.elements = Dims{2, 4};
  EXPECT_THAT(Verify(graph_),
              FailsWith("[2,3], but is stored as i64[2] [2,4]"));
}

TEST_F(VerifierTest, RefusesAConstantOfAnotherType) {
  last().operand(1)->type.shape = Dims{1};
  EXPECT_THAT(Verify(graph_), FailsWith("constant \"\": the type is f32[2]"));
}

TEST_F(VerifierTest, RefusesStorageThatKernelsWouldReadPast) {
  const std::string lie = "f32[1,3,4,4]<format=NCHW, storage=NC1HWC0/16[48]>";
  for (const std::string& text : std::vector<std::string>{
           "x: " + lie + " return x", "return c = " + lie + " {1}",
           "x: f32[1,3,4,4]<format=NCHW, storage=NC1HWC0[48]> y = "
           "TransData(x)"}) {
    EXPECT_THAT(ParseText(text), FailsWith("got [48]"));
  }
  EXPECT_THAT(ParseText("x: f32[n,3,4,4]<storage=NC1HWC0/16[48]> return x"),
              FailsWith("needs a fixed shape"));
  EXPECT_THAT(ParseText("c: " + lie + " = f32[1,3,4,4] {1} return c"),
              FailsWith("different storage forms"));
}

TEST_F(VerifierTest, RefusesAUseBeforeTheDefinition) {
  graph_.MoveBefore(first(), nullptr);
  EXPECT_THAT(Verify(graph_), FailsWith("\"a\" is defined later"));
}

TEST_F(VerifierTest, RefusesEdgesBetweenGraphs) {
  Graph other = ParseOrDie(kText);
  graph_.SetOperand(first(), 0, other.inputs()[0].value);
  EXPECT_THAT(Verify(graph_), FailsWith("in another graph"));
  EXPECT_THAT(Verify(other), FailsWith("lists 2 uses, but has 1"));
}

TEST_F(VerifierTest, RefusesWrongCounts) {
  graph_.SetOp(first(), MakeOp(Mul{}));
  EXPECT_THAT(Verify(graph_),
              FailsWith("node \"a\" = Mul(f32[n,2]): needs at least 2"));
  graph_.SetOp(first(), MakeOp(Opaque{.results = 2}));
  EXPECT_THAT(Verify(graph_), FailsWith("has 2 results, but the node 1"));
}

TEST_F(VerifierTest, RefusesNamesThatCallersCouldNotUse) {
  graph_.AddOutput("", first().result());
  EXPECT_THAT(Verify(graph_), FailsWith("output 1 has no name"));
  graph_.AddInput("x", {});
  EXPECT_THAT(Verify(graph_), FailsWith("two inputs are named \"x\""));
}

TEST_F(VerifierTest, LooksIntoSubgraphs) {
  Graph body = ParseOrDie("x: f32[n,2]; a = Neg(x); b = Neg(a)");
  body.MoveBefore(body.nodes().front(), nullptr);
  graph_.SetOp(first(),
               MakeOp(Fused{std::make_shared<Graph>(std::move(body))}));
  EXPECT_THAT(Verify(graph_), FailsWith("body: node \"b\""));
}

}  // namespace
}  // namespace ge::ir
