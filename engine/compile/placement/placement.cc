#include "engine/compile/placement/placement.h"

#include <algorithm>
#include <set>
#include <utility>
#include <variant>

#include "engine/compile/devices.h"
#include "engine/compile/placement/device_ops.h"
#include "ir/ops/custom.h"
#include "ir/ops/registry.h"

namespace ge::engine {
namespace {

using Names = std::set<std::string, std::less<>>;

void CollectNames(const ir::Graph& graph, Names& nodes, Names& ops) {
  for (const ir::Node& node : graph.nodes()) {
    nodes.insert(node.name.empty() ? node.result()->name : node.name);
    nodes.insert(node.sources.begin(), node.sources.end());
    ops.emplace(node.op().name());
    for (const ir::Attribute& attribute : node.op().attributes()) {
      const auto* body = std::get_if<ir::GraphPtr>(&attribute.value);
      if (body != nullptr && *body) CollectNames(**body, nodes, ops);
    }
  }
}

// Refuses a pin that can match no node, since that mistake would otherwise go
// unnoticed.
absl::Status CheckPins(const ir::Graph& graph, const std::vector<Pin>& pins) {
  if (pins.empty()) return absl::OkStatus();
  Names nodes;
  Names ops;
  CollectNames(graph, nodes, ops);
  for (const Pin& pin : pins) {
    if (pin.node.empty() == pin.op.empty()) {
      return InvalidArgument("a pin needs either a node's name or an op");
    }
    if (!pin.node.empty() && !nodes.contains(pin.node)) {
      return NotFound("cannot pin ", Quoted(pin.node),
                      ": the model has no node of that name");
    }
    if (!pin.op.empty() && pin.op != "*" && !ops.contains(pin.op) &&
        ir::FindOp(pin.op) == nullptr && !ir::IsCustomOp(pin.op)) {
      return NotFound("cannot pin the unknown op ", Quoted(pin.op),
                      "; this model's ops are ", StrJoin(ops, ", "));
    }
  }
  return absl::OkStatus();
}

// Ranks a pin for `node`: a name outranks an op, which outranks "*". Returns 0
// if the pin does not apply.
int Strength(const Pin& pin, const ir::Node& node) {
  if (pin.op.empty()) {
    const bool named =
        pin.node == node.name || std::ranges::count(node.sources, pin.node) > 0;
    return named ? 3 : 0;
  }
  if (pin.op == "*") return 1;
  return pin.op == node.op().name() ? 2 : 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Placement>> Placement::Open(
    const ir::Graph& graph, const CompileOptions& options) {
  GE_RETURN_IF_ERROR(CheckPins(graph, options.pins));
  auto placement = std::make_unique<Placement>();
  for (const std::string& note : options.internal.notes)
    placement->AddNote(note);
  if (options.device == "auto") {
    placement->OpenAutomatically(options);
  } else {
    GE_ASSIGN_OR_RETURN(placement->preferred_,
                        placement->OpenDevice(options.device, options));
  }
  for (const Pin& pin : options.pins) {
    if (pin.device == "auto") {
      return InvalidArgument("a pin needs a device's name, got \"auto\"");
    }
    GE_ASSIGN_OR_RETURN(const Accelerator* accelerator,
                        placement->OpenDevice(pin.device, options));
    placement->pins_.push_back({pin, accelerator});
  }
  return placement;
}

std::unique_ptr<Placement> Placement::AllOnFirstAccelerator() const {
  auto placement = std::make_unique<Placement>();
  placement->accelerators_ = accelerators_;
  const auto twin = [&](const Accelerator* own) {
    return own ? &placement->accelerators_[own->position] : nullptr;
  };
  if (!uses_accelerators()) return placement;
  placement->preferred_ = twin(&accelerators_.front());
  placement->pins_.push_back(
      {{.op = "*"}, placement->preferred_, /*is_implied=*/true});
  for (const ResolvedPin& own : pins_) {
    placement->pins_.push_back({own.pin, twin(own.accelerator)});
  }
  return placement;
}

absl::StatusOr<const Accelerator*> Placement::OpenDevice(
    std::string_view spelled, const CompileOptions& options) {
  GE_ASSIGN_OR_RETURN(const DeviceName name, ParseDeviceName(spelled));
  if (name.executor == "cpu") return nullptr;
  const auto open =
      std::ranges::find(accelerators_, ToString(name), &Accelerator::name);
  if (open != accelerators_.end()) return &*open;

  ExecutorOptions asked = {.compile = options};
  absl::StatusOr<const Accelerator*> real = OpenAccelerator(name, asked);
  if (real.ok() || !options.internal.plan_only) return real;
  asked.plan_only = true;
  GE_RETURN_IF_ERROR(OpenAccelerator(name, asked).status());
  accelerators_.back().absence = StrCat(real.status().message());
  AddNote(StrCat("this is only a plan: ", real.status().message()));
  return &accelerators_.back();
}

absl::StatusOr<const Accelerator*> Placement::OpenAccelerator(
    const DeviceName& name, ExecutorOptions options) {
  options.index = name.index;
  absl::StatusOr<std::shared_ptr<Executor>> executor =
      OpenExecutor(name.executor, options);
  if (!executor.ok()) {
    return WithContext(
        executor.status(),
        StrCat("device ", Quoted(ToString(name)), " is not available"));
  }
  accelerators_.push_back(
      {ToString(name), *std::move(executor), accelerators_.size()});
  return &accelerators_.back();
}

void Placement::OpenAutomatically(const CompileOptions& options) {
  std::vector<std::string> failures;
  for (const std::string& executor : AutomaticExecutors()) {
    const absl::StatusOr<const Accelerator*> opened =
        OpenAccelerator({executor}, {.compile = options});
    if (opened.ok()) {
      preferred_ = *opened;
      return;
    }
    failures.push_back(StrCat(opened.status().message()));
  }
  AddNote(StrCat("running on the CPU: ", StrJoin(failures, "; ")));
}

const Placement::ResolvedPin* Placement::PinOf(const ir::Node& node) const {
  const ResolvedPin* strongest = nullptr;
  int needed = 1;
  for (const ResolvedPin& candidate : pins_) {
    const int strength = Strength(candidate.pin, node);
    if (strength < needed) continue;
    needed = strength;
    strongest = &candidate;
  }
  return strongest;
}

void Placement::AddNote(std::string note) { notes_.push_back(std::move(note)); }

void Placement::AddDecision(Decision decision) {
  decisions_by_node_.emplace(decision.node, decisions_.size());
  decisions_.push_back(std::move(decision));
}

void Placement::AddPartition(
    const std::shared_ptr<const CompiledPartition>& partition) {
  for (const ir::Graph* graph : {partition->body.get(), &partition->steps()}) {
    for (const ir::Node& node : graph->nodes()) owners_[&node] = partition;
  }
}

const Decision* Placement::FindDecision(std::string_view device,
                                        const std::string& node,
                                        std::string_view op) const {
  const auto [first, last] = decisions_by_node_.equal_range(node);
  for (auto entry = first; entry != last; ++entry) {
    const Decision& decision = decisions_[entry->second];
    if (decision.device == device && (op.empty() || decision.op == op)) {
      return &decision;
    }
  }
  return nullptr;
}

const CompiledPartition* Placement::PartitionOf(const ir::Node& node) const {
  const auto found = owners_.find(&node);
  return found == owners_.end() ? nullptr : found->second.get();
}

}  // namespace ge::engine
