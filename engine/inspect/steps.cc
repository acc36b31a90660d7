#include "engine/inspect/steps.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/compile/placement/device_ops.h"
#include "engine/compile/placement/placement.h"
#include "engine/kernel/kernel.h"
#include "engine/kernel/registry.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/structural.h"

namespace ge::engine {
namespace {

using ir::Graph;
using ir::Node;
using ir::Operands;
using ir::Types;

// The node itself, or those in its body.
std::vector<const Node*> PartsOf(const Node& node) {
  const auto* fused = node.As<ir::Fused>();
  if (fused == nullptr) return {&node};
  std::vector<const Node*> parts;
  for (const Node& part : fused->body->nodes()) parts.push_back(&part);
  return parts;
}

std::vector<std::string> SourcesOf(const Node& node) {
  std::vector<std::string> sources;
  std::set<std::string_view> seen = {""};
  std::vector<const Node*> parts = PartsOf(node);
  parts.push_back(&node);
  const auto add = [&](const std::string& name) {
    if (seen.insert(name).second) sources.push_back(name);
  };
  for (const Node* part : parts) {
    add(part->name);
    std::ranges::for_each(part->sources, add);
  }
  return sources;
}

// The placer's reason for the first part that it knew. Later passes rename ops,
// so a part that it knew under another op is the second choice.
std::string ReasonFor(const Placement& placement, const Node& node,
                      const StepInfo& info) {
  for (const Node* part : PartsOf(node)) {
    const Decision* decision =
        placement.FindDecision(info.device, part->name, part->op().name());
    if (decision != nullptr) return decision->reason;
  }
  for (const std::string& source : info.sources) {
    const Decision* decision = placement.FindDecision(info.device, source);
    if (decision != nullptr) return decision->reason;
  }
  return "converts a value for its readers";
}

void DescribeCopy(const Node& node, const Copy& copy, StepInfo& info) {
  const std::string& device = copy.accelerator->name;
  info.device = copy.to_host ? device + "->cpu" : "cpu->" + device;
  info.is_copy = true;
  const std::string& name = node.result()->name;
  info.reason = StrCat(name.empty() ? "a value" : Quoted(name),
                       " is needed on ", copy.to_host ? "cpu" : device);
}

void DescribeHostStep(const Model& model, const Node& node, StepInfo& info) {
  info.device = "cpu";
  // The steps of their subgraphs have kernels of their own.
  const bool control = node.Is<ir::If>() || node.Is<ir::Loop>();
  info.kernel = control ? info.ops + "/subgraph" : model.KernelName(node);
  info.on_reference = info.kernel.ends_with(KernelRegistry::kReferenceVariant);
}

void DescribeDeviceStep(const CompiledPartition& partition, const Node& node,
                        StepInfo& info) {
  info.device = partition.accelerator->name;
  const Graph* steps = partition.executable->steps();
  const bool is_step =
      steps != nullptr &&
      std::ranges::any_of(steps->nodes(),
                          [&](const Node& step) { return &step == &node; });
  const std::string variant =
      is_step ? partition.executable->KernelName(node) : "";
  info.kernel = StrCat(AnchorOf(node).op().name(), "/",
                       variant.empty() ? info.device : variant);
}

// Gives `step` the types in which `executable` holds its values, and their
// sizes.
void ShowAsHeld(const Executable& executable, const Node& node,
                const Operands& declared, ExplainedStep& step) {
  Types operands(declared.size());
  std::vector<const ir::ValueType*> present(declared.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!declared.has(i)) continue;
    operands[i] = declared[i];
    operands[i].dtype = executable.StoredType(*node.operand(i));
    present[i] = &operands[i];
  }
  for (size_t i = 0; i < step.results.size(); ++i) {
    step.results[i].dtype = executable.StoredType(*node.result(i));
  }
  const StepCost held = CostOf(node, Operands(present), step.results);
  step.cost.read_bytes = held.read_bytes;
  step.cost.written_bytes = held.written_bytes;
}

class Explainer {
 public:
  explicit Explainer(const Model& model) : model_(model) {}

  absl::StatusOr<std::vector<ExplainedStep>> Run(const Types& inputs) && {
    Walk(model_.graph(), inputs, nullptr);
    GE_RETURN_IF_ERROR(status_);
    return std::move(steps_);
  }

 private:
  void Walk(const Graph& graph, const Types& inputs,
            const CompiledPartition* within) {
    status_.Update(WalkWithTypes(
        graph, Operands(AddressesOf(inputs)),
        [&](const Node& node, const Operands& operands, const Types& results) {
          if (const auto* offload = node.As<Offload>()) {
            const CompiledPartition& partition = *offload->partition;
            Walk(partition.steps(), partition.DeclaredInputs(operands),
                 &partition);
            ++partitions_;
          } else {
            Add(node, operands, results, within);
          }
        }));
  }

  void Add(const Node& node, const Operands& operands, const Types& results,
           const CompiledPartition* within) {
    ExplainedStep& step = steps_.emplace_back(ExplainedStep{
        DescribeStep(model_, node), results, CostOf(node, operands, results)});
    if (node.Is<Copy>()) step.cost.flops = 0;
    if (within == nullptr) return;
    step.partition = partitions_;
    if (within->executable->steps() != nullptr) {
      return ShowAsHeld(*within->executable, node, operands, step);
    }
    // An executor that shows no steps of its own holds values in their forms.
    for (size_t i = 0; i < results.size(); ++i) {
      const Form form = within->forms[node.result(i)->id()];
      step.results[i] = InForm(results[i], form).value_or(results[i]);
      if (i == 0) step.info.layout = form.format;
    }
  }

  const Model& model_;
  std::vector<ExplainedStep> steps_;
  int64_t partitions_ = 0;
  absl::Status status_;
};

}  // namespace

StepInfo DescribeStep(const Model& model, const Node& node) {
  StepInfo info = {
      .ops = StrJoin(PartsOf(node), "+",
                     [](const Node* part) { return part->op().name(); }),
      .sources = SourcesOf(node),
      .layout = node.result()->type.storage
                    ? node.result()->type.storage->format
                    : FORMAT_ND};
  if (const auto* copy = node.As<Copy>()) {
    DescribeCopy(node, *copy, info);
    info.kernel = model.KernelName(node);
    return info;
  }
  if (const auto* offload = node.As<Offload>()) {
    info.device = offload->partition->accelerator->name;
    info.kernel = model.KernelName(node);
    return info;
  }
  const Placement& placement = model.placement();
  if (const CompiledPartition* partition = placement.PartitionOf(node)) {
    DescribeDeviceStep(*partition, node, info);
  } else {
    DescribeHostStep(model, node, info);
  }
  if (placement.uses_accelerators()) {
    info.reason = ReasonFor(placement, node, info);
  }
  return info;
}

absl::StatusOr<std::vector<ExplainedStep>> ExplainSteps(const Model& model,
                                                        const Types& inputs) {
  return Explainer(model).Run(inputs);
}

}  // namespace ge::engine
