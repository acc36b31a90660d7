#include <algorithm>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "ir/emit.h"
#include "ir/evaluate.h"
#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/normalization.h"
#include "ir/ops/reductions.h"
#include "ir/text.h"
#include "unittest/ir/passes/pass_testing.h"

namespace ge::ir {
namespace {

// Graphs of the ops that the passes rewrite, with symbols, broadcasts, shared
// values and several outputs. No op magnifies a rounding error much.
class RandomGraph {
 public:
  explicit RandomGraph(uint64_t seed) : random_(seed) {}

  Graph Make() {
    const Dim batch = Below(2) == 0 ? Dim::Symbol("n") : Dim(1 + Below(2));
    Dims shape = {batch};
    for (int64_t rank = 1 + Below(3); rank > 0; --rank)
      shape.emplace_back(1 + Below(4));
    for (const char* name : {"a", "b"}) {
      values_.push_back(
          graph_.AddInput(name, ValueType::Tensor(DT_FLOAT, shape)));
    }
    for (int64_t steps = 2 + Below(20); steps > 0; --steps) {
      Value* value = Step(Below(4) == 0 ? Any() : values_.back());
      if (b_.TakeStatus().ok() && value->type.rank() > 0 &&
          value->type.rank() < 6) {
        values_.push_back(value);
      }
    }
    graph_.AddOutput("y", values_.back());
    for (int64_t i = Below(3); i > 0; --i)
      graph_.AddOutput(StrCat("y", i), Any());
    return std::move(graph_);
  }

 private:
  int64_t Below(int64_t limit) {
    return static_cast<int64_t>(random_() % limit);
  }
  Value* Any() { return values_[Below(std::ssize(values_))]; }
  Value* Constant(const std::vector<int64_t>& dims) {
    return b_.Constant(RandomTensor(DT_FLOAT, dims, random_()));
  }
  Value* Named(const std::vector<std::string>& ops, const Values& operands) {
    return b_.EmitAll(*MakeOp(ops[Below(std::ssize(ops))], {}), operands)[0];
  }

  // A constant that broadcasts against x, or a value that surely does.
  Value* Partner(const Value* x) {
    for (int64_t tries = 4 * Below(2); tries > 0; --tries) {
      if (Value* other = Any(); other->type.shape == x->type.shape)
        return other;
    }
    std::vector<int64_t> dims;
    for (int64_t axis = Below(x->type.rank() + 1); axis < x->type.rank();
         ++axis) {
      dims.push_back(
          Below(2) == 0 ? std::max<int64_t>(1, x->type.dim(axis).value()) : 1);
    }
    return Below(6) == 0 ? b_.Scalar(DT_FLOAT, Below(2)) : Constant(dims);
  }

  Value* Reshaped(Value* x, int64_t axis) {
    const int64_t choice = Below(3);
    if (choice == 0) return emit::Unsqueeze(b_, x, {axis});
    if (choice == 1 && x->type.dim(axis).value() % 2 == 0) {
      return emit::Reshape(b_, x,
                           {emit::Extents(b_, x, 0, axis), 2, -1,
                            emit::Extents(b_, x, axis + 1)});
    }
    return emit::Reshape(
        b_, x,
        {emit::Extents(b_, x, 0, axis), -1, emit::Extents(b_, x, axis + 2)});
  }

  Value* Layer(Value* x) {
    const bool convolves = Below(3) == 0;
    const int64_t in = x->type.dim(convolves ? 1 : -1).value();
    const int64_t out = 1 + Below(6);
    if (in <= 0) return x;
    if (convolves) {
      std::vector<int64_t> dims(x->type.rank(), 1);
      dims[0] = out;
      dims[1] = in;
      return b_.Emit(Conv{}, {x, Constant(dims),
                              Below(2) == 0 ? Constant({out}) : nullptr});
    }
    Value* product = Below(2) == 0 ? b_.Emit(MatMul{}, {x, Constant({in, out})})
                                   : b_.Emit(MatMul{.transpose_b = true},
                                             {x, Constant({out, in})});
    return Below(2) == 0 ? emit::Add(b_, product, Constant({out})) : product;
  }

  Value* Pick(Value* x, int64_t axis) {
    const int64_t extent = x->type.dim(axis).value();
    if (extent < 2) return emit::Slice(b_, x, axis, 0);
    if (Below(3) == 0) return emit::Slice(b_, x, axis, 1);
    if (Below(2) == 0) return emit::Gather(b_, x, Below(extent), axis);
    return emit::Split(b_, x, axis, extent % 2 == 0 ? 2 : extent)[Below(2)];
  }

  Value* Attend(Value* x) {
    Value* scores = b_.Emit(MatMul{.transpose_b = true}, {x, x});
    if (!b_.status().ok()) return scores;
    Value* masked =
        emit::Add(b_, emit::Mul(b_, scores, 0.125), Partner(scores));
    return b_.Emit(MatMul{}, {b_.Emit(Softmax{}, {masked}), x});
  }

  Value* Step(Value* x) {
    const int64_t axis = Below(x->type.rank());
    emit::Axes perm = emit::AxisRange(0, x->type.rank());
    std::ranges::shuffle(perm, random_);
    switch (Below(14)) {
      case 0:
      case 1:
        return Named({"Neg", "Relu", "Tanh", "Sigmoid", "Abs"}, {x});
      case 2:
      case 3:
        return Named({"Add", "Sub", "Mul", "Max", "Min"}, {x, Partner(x)});
      case 4:
        return Named({"Add", "Sub", "Mul"}, {Partner(x), x});
      case 5:
      case 6:
        return b_.Emit(Transpose{.perm = perm}, {x});
      case 7:
      case 8:
        return Reshaped(x, axis);
      case 9:
        return Layer(x);
      case 10:
        return Pick(x, axis);
      case 11:
        return b_.EmitAll(
            MakeOp(Reduction{
                static_cast<Combiner>(Below(4)), {axis}, Below(2) == 0}),
            {x})[0];
      case 12:
        return emit::Expand(b_, Partner(x), {emit::Shape(b_, x)});
      default:
        return Attend(b_.Emit(Tanh{}, {x}));
    }
  }

  std::mt19937_64 random_;
  Graph graph_;
  Builder b_{graph_};
  Values values_;
};

// Each output gains an element of 1, so that errors count against that too: a
// small sum of large terms has a large relative error.
Data Anchored(const Data& outputs) {
  Data anchored;
  for (const Datum& output : outputs) {
    std::vector<float> values = {1};
    for (const float value : ElementsOf<float>(output.tensor()))
      values.push_back(value);
    anchored.emplace_back(MakeTensor({std::ssize(values)}, values));
    anchored.emplace_back(MakeTensor({output.rank()}, output.dims()));
  }
  return anchored;
}

// GEARSHIFT_RANDOM_GRAPHS asks for a longer run.
TEST(PipelineTest, KeepsTheResultsOfRandomGraphs) {
  const char* wanted = std::getenv("GEARSHIFT_RANDOM_GRAPHS");
  const int count = wanted ? std::atoi(wanted) : 500;
  for (int seed = 0; seed < count; ++seed) {
    const Graph original = RandomGraph(seed).Make();
    Graph graph = original.Clone();
    ASSERT_OK(RunPasses(graph, DefaultPasses())) << PrintText(original);
    const Data inputs = RandomInputs(original, {{"n", 1 + seed % 3}}, seed);
    ASSERT_OK_AND_ASSIGN(const Data expected, EvaluateGraph(original, inputs));
    ASSERT_OK_AND_ASSIGN(const Data actual, EvaluateGraph(graph, inputs));
    ASSERT_THAT(Anchored(actual), IsCloseTo(Anchored(expected), 1e-4))
        << PrintText(original) << "became\n"
        << PrintText(graph);
  }
}

constexpr int kManyNodes = 30'000;

TEST(PipelineTest, TakesAVeryLongChain) {
  Graph graph;
  Builder b(graph);
  Value* x = graph.AddInput("x", ValueType::Tensor(DT_FLOAT, Dims{2, 3}));
  for (int i = 0; i < kManyNodes / 3; ++i) {
    b.set_node_name(StrCat("step", i));
    x = emit::Transpose(b, emit::Mul(b, b.Emit(Tanh{}, {x}), 1.0), {1, 0});
  }
  graph.AddOutput("y", x);
  ASSERT_OK(RunPasses(graph, DefaultPasses()));
  EXPECT_EQ(graph.nodes().size(), kManyNodes / 3 / 32 + 1);
}

TEST(PipelineTest, TakesAVeryWideGraph) {
  Graph graph;
  Builder b(graph);
  Value* x = graph.AddInput("x", ValueType::Tensor(DT_FLOAT, Dims{4}));
  for (int i = 0; i < kManyNodes; ++i) {
    graph.AddOutput(StrCat("y", i), emit::Add(b, x, 1 + i / 2));
  }
  ASSERT_OK(RunPasses(graph, DefaultPasses()));
  EXPECT_EQ(graph.nodes().size(), kManyNodes / 2 / 32 + 1);
}

}  // namespace
}  // namespace ge::ir
