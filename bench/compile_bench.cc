// How compile time grows with the graph. Each case runs at 10,000 and at
// 100,000 nodes; the second should take at most 15 times as long as the first.
#include <benchmark/benchmark.h>

#include <cstdint>
#include <string>
#include <vector>

#include "engine/compile/model.h"
#include "ir/emit.h"
#include "ir/ops/activations.h"
#include "ir/ops/contractions.h"
#include "ir/ops/normalization.h"

namespace ge::ir {
namespace {

constexpr int64_t kWidth = 8;

Value* AddInput(Graph& graph) {
  return graph.AddInput(
      "x", ValueType::Tensor(DT_FLOAT, Dims{Dim::Symbol("batch"), kWidth}));
}

// Residual blocks in a row, with work for most passes.
Graph Chain(int64_t nodes) {
  Graph graph;
  Builder b(graph);
  Value* x = AddInput(graph);
  const std::vector<float> weights(kWidth * kWidth, 0.125F);
  while (std::ssize(graph.nodes()) < nodes) {
    b.set_node_name(StrCat("block", graph.nodes().size()));
    Value* weight = b.Constant(MakeTensor({kWidth, kWidth}, weights));
    Value* y = emit::Mul(b, b.Emit(MatMul{}, {x, weight}), 0.5);
    y = emit::Mul(b, y, b.Emit(Sigmoid{}, {y}));
    y = emit::Transpose(b, emit::Transpose(b, y, {1, 0}), {1, 0});
    y = emit::Reshape(b, y, {emit::Shape(b, x)});
    x = b.Emit(LayerNorm{}, {emit::Add(b, x, y)});
  }
  graph.AddOutput("y", x);
  return graph;
}

// Short branches that all read the input, each with an output of its own.
Graph Wide(int64_t nodes) {
  Graph graph;
  Builder b(graph);
  Value* x = AddInput(graph);
  for (int64_t i = 0; i < nodes / 2; ++i) {
    graph.AddOutput(StrCat("y", i), b.Emit(Relu{}, {emit::Sub(b, x, i + 1)}));
  }
  return graph;
}

void Compile(benchmark::State& state, Graph (*make)(int64_t)) {
  const Graph graph = make(state.range(0));
  while (state.KeepRunning()) {
    const auto model = engine::Model::Compile(graph, {.threads = 1});
    if (!model.ok()) state.SkipWithError(model.status().ToString().c_str());
  }
}

void AtBothSizes(benchmark::internal::Benchmark* cases) {
  cases->Arg(10'000)->Arg(100'000)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(Compile, chain, Chain)->Apply(AtBothSizes);
BENCHMARK_CAPTURE(Compile, wide, Wide)->Apply(AtBothSizes);

}  // namespace
}  // namespace ge::ir

BENCHMARK_MAIN();
