// Compiled random graphs must agree with the reference.
// GEARSHIFT_RANDOM_GRAPHS sets how many, and GEARSHIFT_RANDOM_SEED the first.
#include "unittest/engine/random_graph.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <memory>
#include <random>
#include <ranges>
#include <string>
#include <vector>

#include "engine/compile/model.h"
#include "engine/compile/session.h"
#include "engine/inspect/verify.h"
#include "formats/compare.h"
#include "ir/evaluate.h"
#include "ir/ops/activations.h"
#include "ir/passes/rewriter.h"
#include "ir/text.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using ir::Data;
using ir::Datum;
using ir::Graph;
using ir::Node;
using ir::Value;

constexpr uint64_t kDefaultGraphs = 300;

// The tolerance follows each graph's conditioning. The reference runs again
// with noise of a few units in the last place added to all that each node reads
// and writes, which is how a sound float32 kernel errs. An output may be off by
// a multiple of what that noise did to it.
constexpr double kNoise = 0x1p-21;
constexpr int kNoisyRuns = 3;
constexpr double kMargin = 16;

double LargestMagnitude(const GeTensor& tensor) {
  const Statistics range = *ComputeStatistics(tensor);
  return std::max(-range.min, range.max);
}

Datum WithNoise(const Datum& datum, std::mt19937& random, double least = 0) {
  if (!datum.is_tensor() || datum.dtype() != DT_FLOAT) return datum;
  GeTensor noisy = datum.tensor().Clone();
  const double amplitude = std::max(kNoise * LargestMagnitude(noisy), least);
  for (float& element : MutableElementsOf<float>(noisy)) {
    element += static_cast<float>(amplitude * (random() * 0x1p-31 - 1));
  }
  return noisy;
}

Data EvaluateWithNoise(const Graph& graph, const Data& inputs,
                       std::mt19937& random) {
  Data values(graph.id_limit());
  for (size_t i = 0; i < inputs.size(); ++i) {
    values[graph.inputs()[i].value->id()] = inputs[i];
  }
  for (const Value* value : graph.constants()) {
    values[value->id()] = *value->constant()->tensor();
  }
  for (const Node& node : graph.nodes()) {
    Data operands;
    for (const Value* operand : node.operands()) {
      const Datum exact = operand != nullptr ? values[operand->id()] : Datum();
      const bool exponent = node.op().name() == "Pow" && !operands.empty();
      operands.push_back(exponent ? exact : WithNoise(exact, random));
    }
    const Data results = EvaluateOp(node.op(), operands).value();
    // Far below 0, the bound on Gelu's error is absolute: see docs/cpu.md.
    const double least = node.Is<ir::Gelu>() ? 3e-7 / kMargin : 0;
    for (const Value* result : node.results()) {
      values[result->id()] =
          WithNoise(results[result->result_index()], random, least);
    }
  }
  Data outputs;
  for (const ir::Output& output : graph.outputs()) {
    outputs.push_back(values[output.value->id()]);
  }
  return outputs;
}

struct Case {
  Data inputs;
  Data expected;
  std::vector<double> tolerances;  // By output.
};

Case MakeCase(const Graph& graph, const ir::SymbolValues& sizes) {
  Case made = {.inputs = RandomInputs(graph, sizes)};
  made.expected = EvaluateGraph(graph, made.inputs).value();
  made.tolerances.resize(made.expected.size());
  std::mt19937 random(1);
  for (int run = 0; run < kNoisyRuns; ++run) {
    const Data noisy = EvaluateWithNoise(graph, made.inputs, random);
    for (size_t i = 0; i < noisy.size(); ++i) {
      const double moved =
          CompareTensors(noisy[i].tensor(), made.expected[i].tensor())
              ->max_error;
      made.tolerances[i] = std::max(made.tolerances[i], kMargin * moved);
    }
  }
  return made;
}

std::vector<Case> MakeCases(const Graph& graph) {
  return {MakeCase(graph, RandomGraphSizes()[0]),
          MakeCase(graph, RandomGraphSizes()[1])};
}

absl::Status CheckOutputs(const Data& actual, const Case& wanted) {
  for (size_t i = 0; i < actual.size(); ++i) {
    GE_ASSIGN_OR_RETURN(
        const Comparison comparison,
        CompareTensors(actual[i].tensor(), wanted.expected[i].tensor(),
                       {.absolute = wanted.tolerances[i]}));
    if (comparison.mismatches == 0) continue;
    return Internal("output ", i, " of type ", ExactType(actual[i]),
                    " is off by ", comparison.max_error, "; the tolerance is ",
                    wanted.tolerances[i]);
  }
  return absl::OkStatus();
}

// One session runs all the cases, and then the first again on its cached plan.
absl::Status Check(const Graph& graph, const CompileOptions& options,
                   const std::vector<Case>& cases) {
  GE_ASSIGN_OR_RETURN(const auto model, Model::Compile(graph, options));
  Session session(model);
  for (size_t run = 0; run <= cases.size(); ++run) {
    const Case& wanted = cases[run % cases.size()];
    GE_ASSIGN_OR_RETURN(const Data actual, session.Run(wanted.inputs));
    absl::Status status = CheckOutputs(actual, wanted);
    if (status.ok()) continue;
    const auto report = VerifyModel(graph, options, wanted.inputs);
    if (!report.ok() || !report->fault) return status;
    return WithContext(status, report->fault->culprit);
  }
  return absl::OkStatus();
}

void RemoveDeadNodes(Graph& graph) {
  std::vector<Node*> nodes;
  for (Node& node : graph.nodes()) nodes.push_back(&node);
  for (Node* node : std::views::reverse(nodes)) {
    if (std::ranges::none_of(node->results(), &Value::is_used)) {
      graph.RemoveNode(*node);
    }
  }
}

// A copy in which the float result of one node is the only output, or an input.
Graph CutAt(const Graph& graph, int64_t position, bool as_output) {
  Graph cut = graph.Clone();
  Value* value = std::next(cut.nodes().begin(), position)->result();
  if (value->type.dtype != DT_FLOAT) return cut;
  if (as_output) {
    cut.ClearOutputs();
    cut.AddOutput("y", value);
  } else {
    cut.ReplaceUses(
        *value, *cut.AddInput(StrCat("x", cut.inputs().size()), value->type));
  }
  RemoveDeadNodes(cut);
  return cut;
}

// Cuts away nodes for as long as the graph keeps failing.
Graph Shrink(Graph graph, const CompileOptions& options) {
  for (int64_t i = 0; i < 2 * std::ssize(graph.nodes()); ++i) {
    Graph cut = CutAt(graph, i / 2, /*as_output=*/i % 2 == 0);
    if (cut.nodes().size() < graph.nodes().size() &&
        !Check(cut, options, MakeCases(cut)).ok()) {
      return Shrink(std::move(cut), options);
    }
  }
  return graph;
}

uint64_t FromEnvironment(const char* name, uint64_t fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : fallback;
}

std::vector<CompileOptions> AllConfigurations() {
  std::vector<CompileOptions> all;
  for (const int threads : {1, 2}) {
    const auto pool = std::make_shared<ThreadPool>(threads, threads);
    for (const Isa isa : ThisProcessor().Isas())
      all.push_back(
          {.pool = pool,
           .internal = {.processor = ThisProcessor().LimitedTo(isa)}});
  }
  return all;
}

TEST(RandomGraphTest, CompiledGraphsAgreeWithTheReference) {
  const uint64_t first = FromEnvironment("GEARSHIFT_RANDOM_SEED", 0);
  const uint64_t count =
      FromEnvironment("GEARSHIFT_RANDOM_GRAPHS", kDefaultGraphs);
  const std::vector<CompileOptions> configurations = AllConfigurations();
  for (uint64_t seed = first; seed < first + count; ++seed) {
    const Graph graph = RandomGraph(seed);
    const std::vector<Case> cases = MakeCases(graph);
    for (const CompileOptions& options : configurations) {
      if (Check(graph, options, cases).ok()) continue;
      const Graph small = Shrink(graph.Clone(), options);
      ADD_FAILURE() << "seed " << seed << ", "
                    << ToString(options.internal.processor.isa) << ", "
                    << options.pool->threads() << " threads: "
                    << Check(small, options, MakeCases(small)).message() << "\n"
                    << PrintText(small, {.types = true});
      break;
    }
  }
}

TEST(RandomGraphTest, DefaultGraphsReachTheMainKernels) {
  std::map<std::string, int> steps;
  for (uint64_t seed = 0; seed < kDefaultGraphs; ++seed) {
    const auto model =
        Model::Compile(RandomGraph(seed), {.threads = 1}).value();
    for (const Node& node : model->graph().nodes())
      ++steps[model->KernelName(node)];
  }
  for (const char* kernel :
       {"Attention/tiled", "Conv/depthwise", "Conv/direct", "Conv/winograd",
        "Fused/sweep", "MatMul/gemm", "TransData/converter"}) {
    EXPECT_GE(steps[kernel], 5) << kernel;
  }
}

TEST(RandomGraphTest, FindsAndShrinksASmallError) {
  const auto skew = [](Node& node, ir::Rewriter& rewriter) {
    const auto* leaky = node.As<ir::LeakyRelu>();
    if (leaky == nullptr || leaky->slope > 0.01) return;
    rewriter.Replace(ir::LeakyRelu{.slope = 0.0101}, {node.operand(0)});
  };
  const auto pass = [&](ir::Rewriter& r) { return r.Apply({skew}); };
  const CompileOptions planted = {
      .threads = 1, .internal = {.extra_passes = {{"Planted", pass}}}};
  for (uint64_t seed = 0; seed < kDefaultGraphs; ++seed) {
    Graph graph = RandomGraph(seed);
    if (graph.nodes().size() < 5 ||
        Check(graph, planted, MakeCases(graph)).ok())
      continue;
    const Graph small = Shrink(std::move(graph), planted);
    ASSERT_EQ(small.nodes().size(), 1) << PrintText(small);
    EXPECT_TRUE(small.nodes().front().Is<ir::LeakyRelu>());
    return;
  }
  FAIL() << "no graph showed the error";
}

TEST(RandomGraphTest, ToleranceIsTight) {
  std::vector<double> relative;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    const Case made = MakeCase(RandomGraph(seed), RandomGraphSizes()[0]);
    for (size_t i = 0; i < made.expected.size(); ++i) {
      const double scale = LargestMagnitude(made.expected[i].tensor());
      if (scale > 0) relative.push_back(made.tolerances[i] / scale);
    }
  }
  std::ranges::sort(relative);
  EXPECT_LT(relative[relative.size() / 2], 5e-5);
  EXPECT_LT(relative[relative.size() * 9 / 10], 5e-4);
}

TEST(RandomGraphTest, TextKeepsRandomGraphs) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const std::string text = PrintText(RandomGraph(seed), {.types = true});
    EXPECT_EQ(PrintText(ir::ParseOrDie(text), {.types = true}), text);
  }
}

}  // namespace
}  // namespace ge::engine
