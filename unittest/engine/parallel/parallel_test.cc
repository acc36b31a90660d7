#include "engine/parallel/model.h"
#include "ir/evaluate.h"
#include "ir/text.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/engine/parallel/ranks.h"
#include "unittest/engine/random_graph.h"
#include "unittest/status_matchers.h"

namespace ge::parallel {
namespace {

using engine::WithRandomWeights;
using ir::Data;
using ir::Graph;
using ir::Policy;
using ir::SymbolValues;

constexpr uint64_t kRandomGraphs = 60;

absl::StatusOr<Data> RunOnce(const Graph& graph, Policy policy, Group& group,
                             const Data& inputs) {
  GE_ASSIGN_OR_RETURN(const auto model,
                      Model::Compile(graph, policy, {.threads = 1}, group));
  engine::Session session(model->part());
  return model->Run(session, inputs);
}

// On 2, 3 and 4 ranks, under both policies, at each size in turn.
void ExpectMatchesWhole(const Graph& graph, const std::vector<Data>& inputs) {
  ASSERT_OK_AND_ASSIGN(const auto whole,
                       engine::Model::Compile(graph, {.threads = 1}));
  std::vector<Data> expected;
  for (const Data& each : inputs) {
    ASSERT_OK_AND_ASSIGN(expected.emplace_back(),
                         engine::Session(whole).Run(each));
  }
  const std::string text = PrintText(graph, {.elide_weights = true});
  for (const int ranks : {2, 3, 4}) {
    OnRanks(ranks, [&](Group& group) {
      for (const Policy policy : {Policy::kData, Policy::kModel}) {
        SCOPED_TRACE(StrCat(policy, " on ", ranks, " ranks:\n", text));
        ASSERT_OK_AND_ASSIGN(
            const auto model,
            Model::Compile(graph, policy, {.threads = 1}, group));
        engine::Session session(model->part());
        for (size_t i = 0; i < inputs.size(); ++i) {
          ASSERT_OK_AND_ASSIGN(
              const Data outputs,
              model->Run(session, group.rank().index ? Data() : inputs[i]));
          EXPECT_THAT(outputs, ir::IsCloseTo(expected[i], 1e-4));
        }
      }
    });
  }
}

void ExpectTextMatchesWhole(std::string_view text) {
  const Graph graph = WithRandomWeights(text);
  std::vector<Data> inputs;
  for (const int64_t batch : {5, 1, 12, 2}) {
    inputs.push_back(RandomInputs(graph, {{"batch", batch}, {"tokens", 7}}));
  }
  ExpectMatchesWhole(graph, inputs);
}

TEST(ParallelTest, RandomGraphsMatchTheWholeRun) {
  for (uint64_t seed = 0; seed < kRandomGraphs && !HasFailure(); ++seed) {
    const Graph graph = engine::RandomGraph(seed);
    std::vector<Data> inputs;
    for (const SymbolValues& sizes : engine::RandomGraphSizes()) {
      inputs.push_back(RandomInputs(graph, sizes));
    }
    ExpectMatchesWhole(graph, inputs);
  }
}

TEST(ParallelTest, TransformersMatchTheWholeRun) {
  ExpectTextMatchesWhole(kTransformerLayer);
  // Four query heads on two heads of keys, with a mask for each head.
  ExpectTextMatchesWhole(R"(
    ids: i64[batch,4]
    x = Gather(f32[3,16] {...}, ids)
    q = MatMul(x, f32[16,16] {...})
    k = MatMul(x, f32[16,8] {...})
    v = MatMul(x, f32[8,16] {...}, transpose_b=1)
    a = Attention(q, k, v, f32[4,4,4] {...}, heads=4)
    y = MatMul(a, f32[16,3] {...})
    return y)");
}

TEST(ParallelTest, AShardedLayerTakesNoStepsButItsOwnAndTheSums) {
  const Graph graph = WithRandomWeights(kTransformerLayer);
  ASSERT_OK_AND_ASSIGN(const auto whole, engine::Model::Compile(graph, {}));
  std::vector<std::string> expected = KernelsOf(*whole);
  expected.insert(expected.end(), 2, "AllReduce/mpi");
  OnRanks(2, [&](Group& group) {
    ASSERT_OK_AND_ASSIGN(const auto model,
                         Model::Compile(graph, Policy::kModel, {}, group));
    EXPECT_THAT(KernelsOf(*model->part()),
                testing::UnorderedElementsAreArray(expected));
  });
}

TEST(ParallelTest, ConvolutionsMatchWithFewerChannelsThanRanks) {
  ExpectTextMatchesWhole(R"(
    x: f32[batch,3,9,9]
    a = Conv(x, f32[10,3,3,3] {...}, f32[10] {...}); b = Relu(a)
    c = Conv(b, f32[10,1,3,3] {...}, groups=10, pads=[1,1,1,1])
    d = Conv(c, f32[6,5,1,1] {...}, f32[6] {...}, groups=2)
    e = MaxPool(d, size=[2,2])
    f = Conv(e, f32[2,6,1,1] {...})
    y = Conv(f, f32[1,2,1,1] {...})
    g = ReduceMean(f, axes=[2,3])
    z = MatMul(g, f32[2,3] {...})
    return y, z, c)");
}

TEST(ParallelTest, OpsThatMixTheBatchAreStillRight) {
  for (const char* batch : {"batch", "3", "10"}) {
    for (const char* body : {
             "y = Softmax(x, axis=0)",
             "m = ReduceMean(x, axes=[0]); y = Sub(x, m)",
             "s = ReduceSum(x, axes=[0], keep_dims=1); y = Add(x, s)",
             "y = MatMul(x, x, transpose_b=1)",
             "y = MatMul(x, x, transpose_a=1)",
             "e = Exp(x); y = Concat(x, e, axis=0)",
             "y = Slice(x, [-1], [-100], [-1], axes=[0])",
             "y = Cumulative(x, 0)",
             "r = Reshape(x, [2,-1]); y = Softmax(r)",
             "r = Reshape(x, [-1,2]); y = Softmax(r)",
             "t = Transpose(x, perm=[1,0]); y = LayerNorm(t)",
             "p = Less(x, f32[] {0}); y = NonZero(p)",
             "y, i = TopK(x, [1], axis=0)",
             "y = ArgMax(x, axis=1)",
             "m = ReduceMin(x, axes=[1,0]); y = Sub(x, m)",
             "y = Pad(x, [1,0,0,0])",
             "y = Pad(x, [0,1,0,2], mode=edge)",
             "d = Cast(x, to=f64); y = ReduceSum(d, axes=[0,1])",
             // Each row must see its place in the whole batch, and its size.
             R"(s = Shape(x); n = Gather(s, 0); m = Cast(n, to=f32)
                i = Iota(n); f = Cast(i, to=f32); u = Unsqueeze(f, axes=[1])
                a = Add(x, u); y = Div(a, m))",
             R"(s = Shape(x); e = Expand(f32[6] {...}, s)
                y = Concat(e, x, axis=1))",
         }) {
      ExpectTextMatchesWhole(
          StrCat("x: f32[", batch, ",6]; ", body, "; return y, x"));
    }
  }
}

TEST(ParallelTest, QuantisedOpsMatchTheWholeRun) {
  ExpectTextMatchesWhole(R"(
    x: f32[batch,4,5,5]
    q = Quantize(x, f32[4] {0.01,0.02,0.03,0.04}, u8[4] {100,110,120,130})
    c = IntegerConv(q, i8[6,2,3,3] {...}, u8[] {3}, i8[6,1,1,1] {...}, groups=2)
    m = IntegerMatMul(q, i8[5,7] {...}, u8[] {1}, i8[7] {...})
    y = Dequantize(m, f32[] {0.5})
    return c, y)");
}

TEST(ParallelTest, EveryKindOfInputReachesTheRanks) {
  const Graph graph = WithRandomWeights(R"(
    x: f32[batch,2]
    gain: f32[2] default f32[2] {2,3}
    list: sequence<f32[*]>
    maybe: optional<f32[3]>
    y = Mul(x, gain)
    return y, list, maybe)");
  const GeTensor three = ir::TensorOf("f32[3] {1,2,3}");
  const GeTensor two = ir::TensorOf("f32[2] {4,5}");
  const auto rows = [](int64_t count) {
    return ir::RandomTensor(DT_FLOAT, {count, 2}, count);
  };
  ExpectMatchesWhole(graph,
                     {{rows(5), {}, ir::Sequence{DT_FLOAT, {three, two}}, {}},
                      {rows(0), two, ir::Sequence{DT_FLOAT}, three}});
}

TEST(ParallelTest, AllRanksSeeTheSameRandomNumbers) {
  // Each column of y is the sum of the same eight numbers, whoever computes it.
  const std::string_view text = R"(
    r = Random([1,8]); w = Expand(f32[] {1}, [8,4]); y = MatMul(r, w)
    return y)";
  OnRanks(4, [&](Group& group) {
    ASSERT_OK_AND_ASSIGN(
        const Data outputs,
        RunOnce(ir::ParseOrDie(text), Policy::kModel, group, {}));
    const auto sums = ElementsOf<float>(outputs[0].tensor());
    for (const float sum : sums) EXPECT_NEAR(sum, sums[0], 1e-5);
  });
}

TEST(FailureTest, AllRanksHearOfOneThatFailsAndCanRunAgain) {
  const Graph graph = WithRandomWeights(
      "ids: i64[batch]; y = Gather(f32[3,2] {...}, ids); return y");
  OnRanks(3, [&](Group& group) {
    ASSERT_OK_AND_ASSIGN(const auto model,
                         Model::Compile(graph, Policy::kData, {}, group));
    engine::Session session(model->part());
    const auto run = [&](std::string_view ids) {
      return model->Run(session, Data{ir::TensorOf(ids)});
    };
    EXPECT_THAT(run("i64[3] {0,1,7}"), FailsWith("rank 2: "));
    EXPECT_THAT(run("f32[1] {0}"), FailsWith("rank 0: input \"ids\" must be"));
    EXPECT_OK(run("i64[3] {0,1,2}"));
  });
}

TEST(FailureTest, AllRanksHearOfOneThatIsCancelledAtAnyStep) {
  const Graph graph = WithRandomWeights(R"(
      x: f32[4,256]; a = MatMul(x, f32[256,512] {...}); b = Relu(a)
      c = MatMul(b, f32[512,256] {...}); y = Softmax(c))");
  const Data inputs = ir::RandomInputs(graph);
  OnRanks(2, [&](Group& group) {
    ASSERT_OK_AND_ASSIGN(
        const auto model,
        Model::Compile(graph, Policy::kModel, {.threads = 1}, group));
    engine::Session session(model->part());
    int stops = 0;
    for (absl::Status status = absl::CancelledError(); !status.ok(); ++stops) {
      ASSERT_THAT(status, testing::Truly(absl::IsCancelled));
      int asked = 0;
      const auto cancelled = [&] {
        return group.rank().index == 1 && asked++ == stops;
      };
      status = model->Run(session, inputs, {.cancelled = cancelled}).status();
    }
    EXPECT_GT(stops, 5);
  });
}

TEST(FailureTest, RanksMustHoldTheSameModel) {
  const auto scaled = [](int64_t last) {
    std::vector<float> weights(4096);
    weights.back() = static_cast<float>(last);
    Graph graph =
        ir::ParseOrDie("x: f32[4096]; y = Mul(x, f32[4096] {...}); return y");
    graph.ReplaceUses(*graph.constants()[0],
                      *graph.AddConstant(std::make_shared<const ir::Constant>(
                          MakeTensor({4096}, weights))));
    return graph;
  };
  OnRanks(2, [&](Group& group) {
    const int64_t rank = group.rank().index;
    EXPECT_THAT(Model::Compile(scaled(rank), Policy::kData, {}, group),
                FailsWith("rank 1 holds another model than rank 0"));
    const Policy own = rank == 0 ? Policy::kData : Policy::kModel;
    EXPECT_THAT(Model::Compile(scaled(0), own, {}, group),
                FailsWith("or has other options"));
    EXPECT_THAT(Model::Compile(scaled(0), Policy::kData,
                               {.winograd = rank == 0}, group),
                FailsWith("or has other options"));
    EXPECT_THAT(Model::Compile(scaled(0), Policy::kData,
                               {.precision = rank ? "fp7" : "fp32"}, group),
                FailsWith("rank 1: unknown precision"));
  });
}

TEST(FailureTest, RanksMustDoTheSameThing) {
  const Graph graph = ir::ParseOrDie("x: f32[n]; y = Exp(x); return y");
  OnRanks(2, [&](Group& group) {
    ASSERT_OK_AND_ASSIGN(const auto model,
                         Model::Compile(graph, Policy::kData, {}, group));
    engine::Session session(model->part());
    EXPECT_THAT(group.rank().index == 0
                    ? model->Run(session, RandomInputs(graph)).status()
                    : Model::Compile(graph, Policy::kData, {}, group).status(),
                FailsWith("rank 1 compiles a model while rank 0 starts a run"));
  });
}

TEST(FailureTest, RandomNumbersInABodyAreRefused) {
  const Graph graph = ir::ParseOrDie(R"(
    c: bool[]
    y = If(c, then_body={ r = Random([2]); return r },
              else_body={ r = Random([2]); return r })
    return y)");
  OnRanks(2, [&](Group& group) {
    EXPECT_THAT(Model::Compile(graph, Policy::kData, {}, group),
                FailsWith("draws random numbers"));
  });
}

}  // namespace
}  // namespace ge::parallel
