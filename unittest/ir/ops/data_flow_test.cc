// Control flow, containers, indexing, searching and numerics: literal results
// of the references, and the faults that they and the shape rules catch.

#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <vector>

#include "ir/evaluate.h"
#include "ir/text.h"
#include "unittest/ir/graph_testing.h"
#include "unittest/status_matchers.h"

namespace ge::ir {
namespace {

absl::StatusOr<Data> Evaluate(std::string_view text) {
  GE_ASSIGN_OR_RETURN(const Graph graph, ParseText(text));
  return EvaluateGraph(graph, {});
}

testing::Matcher<const Data&> Are(
    const std::vector<std::string_view>& literals) {
  Data expected;
  for (const std::string_view literal : literals) {
    expected.emplace_back(TensorOf(literal));
  }
  return IsCloseTo(expected);
}

#define EXPECT_GIVES(text, ...)                               \
  do {                                                        \
    ASSERT_OK_AND_ASSIGN(const Data results, Evaluate(text)); \
    EXPECT_THAT(results, Are({__VA_ARGS__}));                 \
  } while (false)

std::string Doubling(std::string_view limit, std::string_view condition) {
  return StrCat("last, seen = Loop(", limit, ", bool[] {", condition,
                "}, i64[] {1}, i64[] {9}, states=1, body={"
                "i: i64[]; x: i64[]; bound: i64[]; y = Add(x, x);"
                "more = Less(y, bound); return more, y, i})");
}

TEST(LoopTest, EndsAtTheLimitOrWhenTheConditionFails) {
  EXPECT_GIVES(Doubling("2", "true"), "i64[] {4}", "i64[2] {0, 1}");
  EXPECT_GIVES(Doubling("99", "true"), "i64[] {16}", "i64[4] {0, 1, 2, 3}");
  EXPECT_GIVES(Doubling("99", "false"), "i64[] {1}", "i64[0] {}");
}

TEST(LoopTest, KnowsItsLengthOnlyWhereTheConditionCannotEndIt) {
  const Graph counted = ParseOrDie(R"(
      x: f32[n]
      limit = Shape(x)
      y = Loop(limit, bool[] {true}, body={
        i: i64[]; more = bool[] {true}; return more, i}))");
  EXPECT_EQ(ToString(counted.outputs()[0].value->type), "i64[n]");
  const Graph open = ParseOrDie(Doubling("2", "true"));
  EXPECT_EQ(ToString(open.outputs()[1].value->type), "i64[?]");
}

TEST(LoopTest, RefusesABodyThatDoesNotFit) {
  EXPECT_THAT(Evaluate("y = Loop(1, bool[] {true})"),
              FailsWith("\"body\" is required"));
  EXPECT_THAT(
      Evaluate("y = Loop(1, bool[] {true}, 5, body={i: i64[]; return i})"),
      FailsWith("body must take 2 inputs, got 1"));
  EXPECT_THAT(Evaluate("y = Loop(1, bool[] {true}, body={i: i64[]; j = Neg(i);"
                       "return i, j})"),
              FailsWith("the body's condition"));
}

TEST(IfTest, RunsOneBodyAndKeepsWhatBothShapesShare) {
  constexpr std::string_view kText = R"(
      y = If(bool[] {false}, f32[1,2] {1, 2},
        then_body={x: f32[1,2]; y = Concat(x, x)},
        else_body={x: f32[1,2]; y = Neg(x)}))";
  EXPECT_EQ(ToString(ParseOrDie(kText).outputs()[0].value->type), "f32[?,2]");
  EXPECT_GIVES(kText, "f32[1,2] {-1, -2}");
}

TEST(IfTest, RefusesBodiesOfDifferentTypes) {
  EXPECT_THAT(
      Evaluate("y = If(bool[] {true}, then_body={y = f32[] {1}; return y},"
               "else_body={y = i64[] {1}; return y})"),
      FailsWith("expected one type, got f32[] and i64[]"));
}

TEST(SequenceTest, InsertsErasesAndJoins) {
  EXPECT_GIVES(
      "a = SequenceOf([1], [2, 3]); b = SequenceInsert(a, 2, [4]);"
      "c = SequenceErase(b, -3); n = SequenceLength(c);"
      "last = SequenceAt(c, -1); all = SequenceConcat(c); return n, last, all",
      "i64[] {2}", "i64[1] {4}", "i64[3] {2, 3, 4}");
  EXPECT_THAT(Evaluate("a = SequenceOf([1]); y = SequenceAt(a, 1)"),
              FailsWith("position 1 is out of range for a sequence of 1"));
  EXPECT_THAT(Evaluate("a = SequenceEmpty(); y = SequenceConcat(a)"),
              FailsWith("the sequence is empty"));
}

TEST(IndexingTest, GathersAndScattersWithNegativeIndices) {
  EXPECT_GIVES("y = GatherElements(i8[2,2] {1,2,3,4}, i32[1,2] {-1,0})",
               "i8[1,2] {3, 2}");
  EXPECT_GIVES("y = GatherND(i8[2,2] {1,2,3,4}, i64[2,1] {-1,0}, batch_dims=1)",
               "i8[2] {2, 3}");
  EXPECT_GIVES("y = ScatterElements([1,2], [-1,1], [10,20], update=add)",
               "i64[2] {1, 32}");
  EXPECT_GIVES("y = ScatterND(i8[2,2] {1,2,3,4}, [0], i8[2] {8,9})",
               "i8[2,2] {8, 9, 3, 4}");
}

TEST(IndexingTest, NeverReachesOutsideATensor) {
  EXPECT_THAT(Evaluate("y = GatherElements(i8[1,1] {1}, i64[1,2] {0,0})"),
              FailsWith("must not be larger than x on axis 1"));
  EXPECT_THAT(Evaluate("y = GatherND([1,2], [0,0])"),
              FailsWith("the last extent of the indices"));
  EXPECT_THAT(Evaluate("y = ScatterND([1,2], [2], 5)"),
              FailsWith("index 2 is out of range"));
  EXPECT_THAT(Evaluate("y = ScatterElements([1,2], [0,1], [5])"),
              FailsWith("updates"));
}

TEST(SearchingTest, OrdersNanAndSignedZeros) {
  EXPECT_GIVES("y = ArgMax(f32[3] {1, nan, -inf}, smallest=true)", "i64[] {1}");
  EXPECT_GIVES("y, at = TopK(f32[4] {-0.0, -1, nan, 0}, 3)",
               "f32[3] {nan, 0, 0}", "i64[3] {2, 0, 3}");
  EXPECT_GIVES("a, b, c = Unique(f32[4] {nan, 0, -0.0, nan})", "i64[2] {1, 0}",
               "i64[4] {1, 0, 0, 1}", "i64[2] {2, 2}");
}

TEST(SearchingTest, TellsLargeIntegersApart) {
  EXPECT_GIVES("y = ArgMax([-1, 9007199254740992, 9007199254740993])",
               "i64[] {2}");
  EXPECT_GIVES("y = ArgMax(u64[2] {18446744073709551615, 1}, smallest=true)",
               "i64[] {1}");
}

TEST(SearchingTest, FindsNothingInEmptyTensors) {
  EXPECT_GIVES("y = NonZero(f32[0,2] {})", "i64[2,0] {}");
  EXPECT_GIVES("a, b, c = Unique(f32[0] {})", "i64[0] {}", "i64[0] {}",
               "i64[0] {}");
  EXPECT_THAT(Evaluate("y = ArgMax(f32[0] {})"), FailsWith("axis 0 is empty"));
}

TEST(AssertTest, PassesItsOperandOnOrFailsWithItsMessage) {
  EXPECT_GIVES("y = Assert(f32[2] {1,2}, bool[2] {1,1})", "f32[2] {1,2}");
  for (const char* condition : {"bool[2] {1,0}", "bool[99] {0}"}) {
    EXPECT_THAT(Evaluate(StrCat("y = Assert([1], ", condition,
                                R"(, message="too long"))")),
                FailsWith("too long"));
  }
}

TEST(NumericsTest, DeterminantsPivotAndMayBeZero) {
  EXPECT_GIVES("y = Determinant(f32[2,2,2] {0,2,3,1, 0,1,0,2})",
               "f32[2] {-6, 0}");
}

TEST(NumericsTest, FourierPadsTheSignalToItsLength) {
  EXPECT_GIVES("y = Fourier(f32[2,1] {1, 1}, 0, 4, onesided=true)",
               "f32[3,2] {2, 0, 1, -1, 0, 0}");
  EXPECT_THAT(Evaluate("y = Fourier(f32[2,1] {1, 1}, 0, 0)"),
              FailsWith("the length"));
}

}  // namespace
}  // namespace ge::ir
