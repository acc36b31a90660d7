#include <map>

#include "engine/parallel/model.h"
#include "ir/sharding/shares.h"
#include "unittest/engine/parallel/ranks.h"
#include "unittest/ir/graph_testing.h"
#include "unittest/status_matchers.h"

namespace ge::ir {
namespace {

using testing::ElementsAre;
using Strings = std::vector<std::string>;

constexpr std::string_view kConvolution = R"(
  x: f32[100,64,256,256]
  y = Conv(x, f32[16,64,20,20] {...}, f32[16] {...}, pads=[4,4,4,4], strides=[3,3])
  return y)";

Strings Spell(const Blobs& blobs) {
  Strings lines;
  for (const auto& [name, type] : blobs) {
    lines.push_back(StrCat(name, " ", type));
  }
  return lines;
}

// The collectives of a plan for 4 ranks, other than for the inputs.
Strings CollectivesOf(std::string_view text, Policy policy) {
  const Graph graph = *parallel::Simplified(ParseOrDie(text), policy, {});
  Strings lines;
  for (const Transfer& each :
       ListTransfers(graph, PlanSharding(graph, policy, 4), {1, 4})) {
    if (!each.collective.starts_with("All")) continue;
    lines.push_back(StrCat(each.collective, " ", each.value->name));
  }
  return lines;
}

TEST(SharesTest, TheFirstRanksTakeTheRemainder) {
  std::vector<std::pair<int64_t, int64_t>> ranges;
  for (int64_t rank = 0; rank < 4; ++rank) {
    const Range range = OwnedRange(10, {rank, 4});
    ranges.emplace_back(range.first, range.size);
  }
  using testing::Pair;
  EXPECT_THAT(ranges,
              ElementsAre(Pair(0, 3), Pair(3, 3), Pair(6, 2), Pair(8, 2)));
}

TEST(SharesTest, AConvolutionHasTheBlobsOfIm2col) {
  const Graph graph = ParseOrDie(kConvolution);
  const Node& conv = graph.nodes().front();
  const Strings whole = {"out f32[100,16,82,82]", "col_buf f32[100,6724,25600]",
                         "weight f32[16,25600]", "bias f32[16]",
                         "bias_multiplier f32[6724]"};
  EXPECT_EQ(Spell(BlobsOf(conv, Policy::kData, {0, 1})), whole);
  EXPECT_EQ(Spell(BlobsOf(conv, Policy::kData, {2, 3})), whole);
  EXPECT_THAT(Spell(BlobsOf(conv, Policy::kModel, {3, 8})),
              ElementsAre("out f32[100,2,82,82]", "col_buf f32[100,6724,25600]",
                          "weight f32[2,25600]", "bias f32[2]",
                          "bias_multiplier f32[6724]"));
  EXPECT_EQ(Spell(BlobsOf(conv, Policy::kModel, {16, 17}))[0],
            "out f32[100,0,82,82]");
}

TEST(SharesTest, BytesAreCountedForOneRank) {
  const Graph graph = ParseOrDie(kConvolution);
  const ShardingPlan plan = PlanSharding(graph, Policy::kModel, 8);
  const WeightBytes weights = CountWeights(graph, plan, {3, 8});
  EXPECT_EQ(weights.own.value(), 2 * 25601 * 4);
  EXPECT_EQ(weights.whole.value(), 16 * 25601 * 4);
  const std::vector<Transfer> transfers = ListTransfers(graph, plan, {3, 8});
  ASSERT_EQ(transfers.size(), 2);
  EXPECT_EQ(transfers[0].bytes_received.value(), 100LL * 64 * 256 * 256 * 4);
  EXPECT_EQ(transfers[1].bytes_received.value(), 100 * 14 * 6724 * 4);
}

TEST(PlanTest, ATransformerLayerHasTwoAllReduces) {
  EXPECT_THAT(CollectivesOf(parallel::kTransformerLayer, Policy::kModel),
              ElementsAre("AllReduce r", "AllReduce y"));

  const Graph graph = ParseOrDie(parallel::kTransformerLayer);
  const ShardingPlan plan = PlanSharding(graph, Policy::kModel, 4);
  std::map<std::string, std::string> held;
  for (const Node& node : graph.nodes()) {
    const ShardingPlan::Holding& holding = plan.holdings[node.result()->id()];
    held[node.result()->name] = StrCat(holding.sharding, "/", holding.units);
  }
  EXPECT_EQ(held["q0"], "split(2)/6");
  EXPECT_EQ(held["a"], "split(2)/6");
  EXPECT_EQ(held["o0"], "partial/6");
  EXPECT_EQ(held["g"], "split(2)/96");
}

TEST(PlanTest, DataParallelismGathersOnlyWhereTheBatchIsMixed) {
  EXPECT_THAT(CollectivesOf(parallel::kTransformerLayer, Policy::kData),
              ElementsAre("AllGather y"));
  EXPECT_THAT(CollectivesOf("x: f32[n,4]; a = Exp(x); b = Softmax(a, axis=0);"
                            "y = MatMul(b, f32[4,4] {...}); return y",
                            Policy::kData),
              ElementsAre("AllGather a", "AllGather y"));
  EXPECT_THAT(CollectivesOf("x: f32[n,4]; y = ReduceSum(x, axes=[0]); return y",
                            Policy::kData),
              ElementsAre("AllReduce y"));
}

TEST(PlanTest, AMaximumOverTheBatchGathersANumberForEachRow) {
  const Graph graph = *parallel::Simplified(
      ParseOrDie("x: f32[8,100]; y = ReduceMax(x, axes=[0,1]); return y"),
      Policy::kData, {});
  const Transfer last =
      ListTransfers(graph, PlanSharding(graph, Policy::kData, 4), {1, 4})
          .back();
  EXPECT_EQ(last.collective, "AllGather");
  EXPECT_EQ(last.bytes_received.value(), 6 * 4);
}

TEST(PlanTest, TermsOfOneSumShareAnAllReduce) {
  EXPECT_THAT(CollectivesOf(R"(
    x: f32[n,8]
    a = MatMul(x, f32[8,64] {...}); b = Relu(a); c = MatMul(b, f32[64,8] {...})
    d = MatMul(x, f32[8,32] {...}); e = Tanh(d); f = MatMul(e, f32[32,8] {...})
    y = Add(c, f)
    return y)",
                            Policy::kModel),
              ElementsAre("AllReduce y"));
}

TEST(PlanTest, AnOpWithoutARuleIsReplicated) {
  EXPECT_THAT(CollectivesOf("x: f32[n,3,3]; a = Exp(x); y = Determinant(a);"
                            "return y",
                            Policy::kData),
              ElementsAre("AllGather a"));
}

TEST(PlanTest, NarrowFloatsAreNeverSummedAcrossRanks) {
  EXPECT_THAT(CollectivesOf("x: f16[n,4]; y = ReduceSum(x, axes=[0]); return y",
                            Policy::kData),
              ElementsAre("AllGather x"));
}

}  // namespace
}  // namespace ge::ir
