#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "engine/compile/session.h"
#include "engine/runtime/memory_plan.h"
#include "ir/evaluate.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

TEST(MemoryPlanTest, BlocksThatAreAliveTogetherNeverOverlap) {
  std::mt19937 random(1);
  for (const int count : {0, 1, 300, 4200}) {
    std::vector<Lifetime> blocks;
    for (int64_t i = 0; i < count; ++i) {
      blocks.push_back({static_cast<int64_t>(random() % 5000 + 1), i,
                        i + static_cast<int64_t>(random() % 20)});
    }
    const MemoryPlan plan = PlanMemory(blocks);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t end = plan.offsets[i] + blocks[i].bytes;
      ASSERT_LE(end, plan.bytes);
      ASSERT_EQ(plan.offsets[i] % 64, 0);
      for (int64_t j = i + 1; j < count && j <= blocks[i].last; ++j) {
        ASSERT_TRUE(end <= plan.offsets[j] ||
                    plan.offsets[j] + blocks[j].bytes <= plan.offsets[i]);
      }
    }
  }
}

TEST(MemoryPlanTest, AChainNeedsOnlyItsTwoLargestNeighbours) {
  const std::vector<Lifetime> chain = {
      {128, 0, 1}, {640, 1, 2}, {256, 2, 3}, {64, 3, 4}};
  const MemoryPlan plan = PlanMemory(chain);
  EXPECT_EQ(plan.peak_live_bytes, 896);
  EXPECT_EQ(plan.bytes, 896);
}

// The arena of a graph whose steps are just its nodes, none of which has
// scratch memory. Also checks the answer.
int64_t ArenaOf(const char* text) {
  const auto model = CompileText(text, {.disabled_passes = {"all"}});
  const ir::Graph graph = WithRandomWeights(text);
  const ir::Data inputs = RandomInputs(graph);
  Session session(model);
  EXPECT_THAT(session.Run(inputs).value(),
              IsCloseTo(EvaluateGraph(graph, inputs).value()));
  EXPECT_THAT(inputs, IsCloseTo(RandomInputs(graph), 0))
      << "an input was written to";
  return session.ArenaBytes({ExactType(inputs[0])}).value();
}

TEST(ArenaTest, StepsWorkInPlaceAndStraightIntoTheOutput) {
  EXPECT_EQ(ArenaOf("x: f32[4,64]; a = Softmax(x); b = Softmax(a); "
                    "c = Reshape(b, [2,128]); y = LayerNorm(c)"),
            0);
}

TEST(ArenaTest, SplitAndConcatAreViewsAlongTheFirstAxis) {
  EXPECT_EQ(ArenaOf("x: f32[4,64]; a, b = Split(x, parts=2); c = Softmax(a); "
                    "d = LayerNorm(b); y = Concat(d, c)"),
            0);
}

TEST(ArenaTest, AValueThatIsReadLaterIsNotOverwritten) {
  EXPECT_EQ(ArenaOf("x: f32[4,64]; a = Softmax(x); v = Reshape(a, [4,64]); "
                    "b = LayerNorm(v); y = Concat(b, a, axis=1)"),
            2048);
}

TEST(ArenaTest, APartOfAConcatIsNotOverwritten) {
  EXPECT_GT(ArenaOf("x: f32[4,64]; a = Softmax(x); c = Concat(a, a); "
                    "b = LayerNorm(a); y = Concat(c, b, axis=0); z = Neg(y)"),
            0);
}

}  // namespace
}  // namespace ge::engine
