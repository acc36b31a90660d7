#include "unittest/engine/engine_testing.h"

#include <memory>
#include <random>
#include <string>
#include <vector>

#include "engine/compile/placement/placement.h"
#include "engine/compile/session.h"
#include "ir/evaluate.h"
#include "unittest/status_matchers.h"

namespace ge::engine {

namespace {

// Gives 8-bit integers their whole range.
void SpreadBytes(GeTensor& tensor) {
  if (TypeOf(tensor) != DT_INT8 && TypeOf(tensor) != DT_UINT8) return;
  std::mt19937 random(tensor.GetData().size());
  for (uint8_t& byte : MutableElementsOf<uint8_t>(tensor)) byte = random();
}

}  // namespace

ir::Graph WithRandomWeights(std::string_view text) {
  ir::Graph graph = ir::ParseOrDie(text);
  for (ir::Value* outline : graph.constants()) {
    if (outline->constant()->has_data()) continue;
    GeTensor data = ir::RandomTensor(
        outline->type.dtype, *outline->type.StaticShape(), outline->id() + 100);
    SpreadBytes(data);
    graph.ReplaceUses(
        *outline,
        *graph.AddConstant(std::make_shared<const ir::Constant>(data)));
  }
  return graph;
}

std::shared_ptr<const Model> CompileText(std::string_view text,
                                         const CompileOptions& options) {
  const auto model = Model::Compile(WithRandomWeights(text), options);
  EXPECT_OK(model) << text;
  return model.value_or(nullptr);
}

std::vector<std::string> KernelsOf(const Model& model) {
  std::vector<std::string> kernels;
  for (const ir::Node& node : model.graph().nodes()) {
    std::string name = model.KernelName(node);
    if (!name.ends_with("/planner")) kernels.push_back(std::move(name));
  }
  return kernels;
}

std::vector<std::string> WorkOnCpu(const Model& model) {
  std::vector<std::string> work;
  for (const Decision& decision : model.placement().decisions()) {
    if (decision.device == "cpu" &&
        !decision.reason.starts_with("shape arithmetic")) {
      work.push_back(StrCat(decision.op, ": ", decision.reason));
    }
  }
  return work;
}

void ExpectMatchesReference(std::string_view text, std::string_view kernel,
                            const ir::SymbolValues& symbols, double tolerance) {
  SCOPED_TRACE(std::string(text));
  const ir::Graph graph = WithRandomWeights(text);
  ir::Data inputs = RandomInputs(graph, symbols);
  for (ir::Datum& input : inputs) {
    GeTensor tensor = input.tensor();
    SpreadBytes(tensor);
    input = tensor;
  }
  ASSERT_OK_AND_ASSIGN(const ir::Data expected, EvaluateGraph(graph, inputs));
  for (const Isa isa : ThisProcessor().Isas()) {
    for (const auto& [threads, has_small_caches] :
         {std::pair(1, false), {3, false}, {2, true}}) {
      SCOPED_TRACE(StrCat(isa, " on ", threads, " threads"));
      Processor processor = ThisProcessor().LimitedTo(isa);
      // Small caches cut even these small tensors into several blocks.
      if (has_small_caches) processor.l1_bytes = processor.l2_bytes = 0;
      // This feature is no instruction, so any processor can pretend.
      const Features adders = {Feature::kSeparateAdders};
      processor.features = threads > 1 ? processor.features + adders
                                       : processor.features - adders;
      ASSERT_OK_AND_ASSIGN(
          const auto model,
          Model::Compile(
              graph, {.pool = std::make_shared<ThreadPool>(threads, threads),
                      .internal = {.processor = processor}}));
      // The portable target has no such kernel.
      if (!kernel.empty() &&
          (kernel != "Conv/separable" || isa != Isa::kPortable)) {
        ASSERT_THAT(KernelsOf(*model), testing::Contains(kernel));
      }
      ASSERT_OK_AND_ASSIGN(const ir::Data outputs, Session(model).Run(inputs));
      ASSERT_THAT(outputs, IsCloseTo(expected, tolerance));
    }
  }
}

}  // namespace ge::engine
