#include "engine/compile/program.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "base/interruption.h"
#include "engine/compile/compiled_file.h"
#include "engine/compile/pipeline.h"
#include "engine/compile/placement/device_ops.h"
#include "engine/compile/placement/device_state.h"
#include "engine/compile/placement/placement.h"
#include "engine/compile/stored_weights.h"
#include "engine/compile/unplaced_graph.h"
#include "ir/evaluate.h"
#include "ir/ops/assertion.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/registry.h"
#include "ir/ops/structural.h"
#include "ir/string_codes.h"

namespace ge::engine {
namespace {

using ir::Datum;
using ir::Graph;
using ir::Node;
using ir::Value;

absl::StatusOr<Datum> Read(const Value* value, const ir::Data& data) {
  if (value == nullptr) return Datum();
  if (!value->constant()) return data[value->id()];
  return ReadWeight(*value);
}

void Release(const Segment& segment, ir::Data& data) {
  for (const Value* value : segment.released) data[value->id()] = {};
}

// Runs an unplanned node by its kernel or, if that is null, by its reference.
absl::Status Evaluate(const Node& node, const Kernel* kernel,
                      ir::OwnedArguments operands, ir::Data& results,
                      ThreadPool& pool) {
  if (kernel) return kernel->Evaluate(node.op(), operands, results, pool);
  GE_ASSIGN_OR_RETURN(results, EvaluateOp(node.op(), operands));
  return absl::OkStatus();
}

absl::Status EvaluateObserved(const Node& node, const Kernel* kernel,
                              ir::OwnedArguments operands, ir::Data& results,
                              const RunContext& context) {
  // The observer must see the operands as they were.
  const ir::Data shown(operands.begin(), operands.end());
  const auto start = std::chrono::steady_clock::now();
  GE_RETURN_IF_ERROR(Evaluate(node, kernel, operands, results, context.pool));
  const std::chrono::duration<double> elapsed =
      std::chrono::steady_clock::now() - start;
  context.observer({node, elapsed.count(), shown, results});
  return absl::OkStatus();
}

// Releases the data of the weights of `anchor`, which are `count` operands from
// its second on. Only their descriptors stay.
void ForgetWeights(Graph& graph, Node& anchor, size_t count) {
  for (size_t i = 1; i <= count; ++i) {
    Value* weight = anchor.operand(i);
    if (weight == nullptr) continue;
    Value* placeholder =
        graph.AddConstant(std::make_shared<const ir::Constant>(
                              weight->constant()->desc(), nullptr),
                          weight->name);
    graph.SetOperand(anchor, i, placeholder);
    if (!weight->is_used()) graph.RemoveConstant(*weight);
  }
}

void ForgetPackedWeights(Graph& graph, Node& node, size_t count) {
  if (!AnchorOf(node).operand(1)->constant()) return;
  const auto* fused = node.As<ir::Fused>();
  if (fused == nullptr) return ForgetWeights(graph, node, count);
  auto body = std::make_shared<Graph>(fused->body->Clone());
  ForgetWeights(*body,
                *std::ranges::find(body->nodes(), ir::OpKind::kContraction,
                                   [](const Node& member) {
                                     return member.op().traits().kind;
                                   }),
                count);
  graph.SetOp(node, ir::MakeOp(ir::Fused{.body = std::move(body)}));
}

// Reads a node's weights while compiling, so that no run can find a weight
// missing or damaged, or its file changed.
absl::Status CheckWeights(const Node& node, const WeightCache& weights) {
  for (const Value* operand : node.operands()) {
    if (operand && operand->constant() && !weights.HasStoredForm(*operand)) {
      GE_RETURN_IF_ERROR(ReadWeight(*operand).status());
    }
  }
  if (const auto* fused = node.As<ir::Fused>()) {
    for (const Node& part : fused->body->nodes()) {
      GE_RETURN_IF_ERROR(CheckWeights(part, weights));
    }
  }
  return absl::OkStatus();
}

// Reads the default values of inputs, and the outputs that are constants, for
// the same reason.
absl::Status CheckBorderWeights(const Graph& graph) {
  for (const auto& [input, fallback] : graph.inputs()) {
    if (!fallback || !fallback->has_data()) continue;
    GE_RETURN_IF_ERROR(WithContext(fallback->tensor().status(),
                                   StrCat("weight ", Quoted(input->name))));
  }
  for (const ir::Output& output : graph.outputs()) {
    if (!output.value->constant()) continue;
    GE_RETURN_IF_ERROR(ReadWeight(*output.value).status());
  }
  return absl::OkStatus();
}

// Views, ops on containers and control flow may pass on what they were given.
bool AllocatesResults(const Node& node) {
  if (!IsUnplannable(node) || node.Is<Copy>()) return true;
  const ir::OpTraits& traits = node.op().traits();
  return traits.kind != ir::OpKind::kView && !traits.takes_containers &&
         !IsDeviceStep(node) && node.result()->type.is_tensor() &&
         ir::FindOp(node.op().name());
}

std::vector<bool> FindFreshOutputs(const Graph& graph) {
  std::vector<bool> fresh;
  std::vector<bool> seen(graph.id_limit());
  for (const ir::Output& output : graph.outputs()) {
    const Node* producer = output.value->producer();
    fresh.push_back(producer != nullptr && AllocatesResults(*producer) &&
                    !seen[output.value->id()]);
    seen[output.value->id()] = true;
  }
  return fresh;
}

}  // namespace

absl::StatusOr<std::unique_ptr<const Program>> Program::Compile(
    const Graph& source, KernelContext& context, Placement& placement) {
  std::optional<Graph> stored;
  if (!placement.uses_accelerators()) {
    stored = UseStoredCompilation(source, context);
  }
  if (stored) return OfLowered(*std::move(stored), context, placement);
  const InternalOptions& internal = context.options.internal;
  Graph graph = source.Clone();
  if (!internal.keep_weights) context.weights.Reopen(graph);
  std::optional<Graph> unplaced;
  const bool may_keep =
      DeviceKeepsState(placement) && internal.can_compile_later();
  GE_RETURN_IF_ERROR(
      RunPipeline(graph, context, placement, may_keep ? &unplaced : nullptr));
  if (unplaced) UseStandIns(*unplaced, placement);
  GE_ASSIGN_OR_RETURN(std::unique_ptr<Program> program,
                      OfLowered(std::move(graph), context, placement));
  const auto is_kept = [](const auto& entry) {
    return entry.second->unplaced();
  };
  if (unplaced && (LooksLikeDecoder(*unplaced) ||
                   std::ranges::any_of(program->subprograms_, is_kept))) {
    GE_RETURN_IF_ERROR(ReadKeptWeights(*unplaced));
    program->unplaced_ = std::move(unplaced);
  }
  return program;
}

absl::StatusOr<std::unique_ptr<const Program>> Program::Place(
    Graph graph, KernelContext& context, Placement& placement) {
  GE_RETURN_IF_ERROR(PlaceAndLower(graph, context, placement));
  return OfLowered(std::move(graph), context, placement);
}

absl::StatusOr<std::unique_ptr<Program>> Program::OfLowered(
    Graph graph, KernelContext& context, Placement& placement) {
  // Cloning again closes the gaps that the passes left in the ids.
  std::unique_ptr<Program> program(new Program(graph.Clone()));
  graph = {};
  GE_RETURN_IF_ERROR(program->CreateKernels({}, context, [&](const Node& node) {
    return program->CompileBodies(node, context, placement);
  }));
  return program;
}

absl::StatusOr<std::unique_ptr<const Program>> Program::Derive(
    const Program& base, Graph graph, KernelsByNode kernels,
    KernelContext& context) {
  std::unique_ptr<Program> program(new Program(std::move(graph)));
  program->ShareBodies(base);
  GE_RETURN_IF_ERROR(
      program->CreateKernels(std::move(kernels), context,
                             [](const Node&) { return absl::OkStatus(); }));
  return program;
}

absl::Status Program::CompileBodies(const Node& node, KernelContext& context,
                                    Placement& placement) {
  for (const ir::Attribute& attribute : node.op().attributes()) {
    const auto* body = std::get_if<ir::GraphPtr>(&attribute.value);
    if (body == nullptr) continue;
    auto program = Compile(**body, context, placement);
    // A branch that cannot be typed fails only if it is taken.
    if (node.Is<ir::If>() && absl::IsInvalidArgument(program.status())) {
      program = Compile(FailingLike(**body, StrCat(program.status().message())),
                        context, placement);
    }
    GE_ASSIGN_OR_RETURN(subprograms_[body->get()], std::move(program));
  }
  return absl::OkStatus();
}

void Program::ShareBodies(const Program& other) {
  for (const auto& [body, program] : other.subprograms_) {
    subprograms_.emplace(body, program);
    ShareBodies(*program);
  }
}

absl::Status Program::CreateKernels(
    KernelsByNode known, KernelContext& context,
    absl::FunctionRef<absl::Status(const Node&)> prepare) {
  GE_RETURN_IF_ERROR(CheckBorderWeights(graph_));
  kernels_.resize(graph_.id_limit());
  nodes_.resize(graph_.id_limit());
  std::vector<bool> evaluated(graph_.id_limit());
  for (const Segment& segment : SplitIntoSegments(graph_)) {
    for (const Stage::Step& step : segment.stage.steps) {
      evaluated[step.node->id()] = step.while_planning;
    }
  }
  for (Node& node : graph_.nodes()) {
    nodes_[node.id()] = &node;
    if (const auto found = known.find(&node); found != known.end()) {
      kernels_[node.id()] = std::move(found->second);
      continue;
    }
    GE_RETURN_IF_ERROR(CheckWeights(node, context.weights));
    if (evaluated[node.id()] || IsDeviceStep(node)) continue;
    if (IsUnplannable(node)) {
      GE_RETURN_IF_ERROR(prepare(node));
      if (NeedsCodes(node.op(), ir::Operands(TypesOf(node.operands()))))
        continue;
      const KernelDefinition* tuned =
          SelectTunedKernel(node, FORMAT_ND, context);
      if (tuned == nullptr || !tuned->create_evaluator) continue;
    }
    const KernelDefinition* definition =
        SelectKernel(node, LayoutOf(node), context);
    if (definition == nullptr) {
      return Unimplemented(Describe(node), ": there is no kernel for it");
    }
    GE_ASSIGN_OR_RETURN(kernels_[node.id()],
                        CreateKernel(*definition, node, context));
    if (definition->packs_weights && !context.options.internal.keep_weights) {
      ForgetPackedWeights(graph_, node, definition->weight_operands);
    }
  }
  segments_ = SplitIntoSegments(graph_);
  fresh_outputs_ = FindFreshOutputs(graph_);
  return ReadKeptWeights(graph_);
}

const Program* Program::Subprogram(const Graph& body) const {
  const auto found = subprograms_.find(&body);
  return found == subprograms_.end() ? nullptr : found->second.get();
}

const Kernel* Program::KernelOf(const Node& node) const {
  if (node.id() < nodes_.size() && nodes_[node.id()] == &node) {
    return kernels_[node.id()] ? &*kernels_[node.id()] : nullptr;
  }
  for (const auto& [body, program] : subprograms_) {
    if (const Kernel* kernel = program->KernelOf(node)) return kernel;
  }
  return nullptr;
}

void Program::BindInputs(ir::OwnedArguments inputs, ProgramState& state) const {
  state.data.resize(graph_.id_limit());
  state.plans.resize(segments_.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    state.data[graph_.inputs()[i].value->id()] = std::move(inputs[i]);
  }
}

absl::Status Program::Run(ir::OwnedArguments inputs, const RunContext& context,
                          ProgramState& state, ir::Data& outputs) const {
  const absl::Cleanup release = [&] { state.data.clear(); };
  BindInputs(inputs, state);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!fresh_outputs_[i]) continue;
    state.data[graph_.outputs()[i].value->id()] = std::move(outputs[i]);
  }
  outputs.clear();
  for (size_t i = 0; i < segments_.size(); ++i) {
    GE_RETURN_IF_ERROR(Interruption::Check());
    const Segment& segment = segments_[i];
    if (segment.unplanned != nullptr) {
      const absl::Status status = RunUnplanned(segment, context, state);
      if (!status.ok())
        return WithContext(status, Describe(*segment.unplanned));
    } else {
      GE_ASSIGN_OR_RETURN(
          Plan* const plan,
          state.plans[i].Get(segment.stage, kernels_, state.data));
      GE_RETURN_IF_ERROR(plan->Run(context, state.data));
    }
    Release(segment, state.data);
  }
  outputs.reserve(graph_.outputs().size());
  for (const ir::Output& output : graph_.outputs()) {
    GE_ASSIGN_OR_RETURN(outputs.emplace_back(), Read(output.value, state.data));
  }
  return absl::OkStatus();
}

absl::Status Program::RunUnplanned(const Segment& segment,
                                   const RunContext& context,
                                   ProgramState& state) const {
  const Node& node = *segment.unplanned;
  ir::Data& operands = state.operands;
  ir::Data& results = state.results;
  const absl::Cleanup release = [&] {
    operands.clear();
    results.clear();
  };
  for (const Value* operand : node.operands()) {
    GE_ASSIGN_OR_RETURN(operands.emplace_back(), Read(operand, state.data));
  }
  // The node then has the only hold on what it is the last to read.
  Release(segment, state.data);
  const auto run_body =
      [&](const Graph& body,
          ir::OwnedArguments inputs) -> absl::StatusOr<ir::Data> {
    const Program& program = *Subprogram(body);
    ir::Data outputs;
    GE_RETURN_IF_ERROR(
        program.Run(inputs, context, state.subprograms[&program], outputs));
    return outputs;
  };

  results.resize(node.results().size());
  if (const auto* branch = node.As<ir::If>()) {
    GE_RETURN_IF_ERROR(branch->Run(operands, results, run_body));
  } else if (const auto* loop = node.As<ir::Loop>()) {
    GE_RETURN_IF_ERROR(loop->Run(operands, results, run_body));
  } else if (IsDeviceStep(node)) {
    GE_RETURN_IF_ERROR(
        context.devices->Run(node, operands, results, context.observer));
  } else if (context.observer) {
    GE_RETURN_IF_ERROR(
        EvaluateObserved(node, KernelOf(node), operands, results, context));
  } else {
    GE_RETURN_IF_ERROR(
        Evaluate(node, KernelOf(node), operands, results, context.pool));
  }
  for (size_t i = 0; i < results.size(); ++i) {
    state.data[node.result(i)->id()] = std::move(results[i]);
  }
  return absl::OkStatus();
}

absl::StatusOr<const Plan*> Program::PlanFor(ir::OwnedArguments inputs,
                                             ProgramState& state) const {
  if (segments_.empty()) return nullptr;
  if (std::ranges::any_of(graph_.nodes(), IsDeviceStep)) {
    return absl::FailedPreconditionError(
        "this model runs on an accelerator, which plans its own memory");
  }
  const Stage& stage = segments_[0].stage;
  if (segments_.size() > 1 || segments_[0].unplanned != nullptr ||
      !stage.shaping_inputs.empty()) {
    return absl::FailedPreconditionError(
        "shapes in this model depend on data, so they are known only in a run");
  }
  const absl::Cleanup release = [&] { state.data.clear(); };
  BindInputs(inputs, state);
  return state.plans[0].Get(stage, kernels_, state.data);
}

}  // namespace ge::engine
