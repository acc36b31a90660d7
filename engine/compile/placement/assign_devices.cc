#include "engine/compile/placement/assign_devices.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <set>
#include <utility>
#include <variant>

#include "engine/compile/placement/device_ops.h"
#include "engine/compile/placement/min_cut.h"
#include "engine/kernel/cost.h"
#include "engine/runtime/stage.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/movement.h"

namespace ge::engine {
namespace {

using ir::Graph;
using ir::Node;
using ir::Value;
using ir::ValueType;
using Vertex = MinCut::Vertex;

// The constants below are estimates, not measurements. They need not be exact:
// they decide only where a node runs, and an error matters only where two
// devices come out nearly equal.

// The operations and the bytes of memory traffic that one core does per second.
constexpr double kCoreFlops = 60e9;
constexpr double kCoreMemoryBytes = 10e9;
// More cores than this add no memory bandwidth.
constexpr int kCoresThatFillMemory = 4;
// How many times slower a reference kernel is than a tuned one.
constexpr double kReferenceSlowdown = 30;
// The value assumed for an extent that is not fixed, unless it is a batch size.
constexpr int64_t kTypicalExtent = 128;
// The cap on any one cost. Tens of millions of such costs, in nanoseconds,
// still add up to less than MinCut::kNever.
constexpr double kMaxSeconds = 100;

Form Simplified(Form form, const Value& value) {
  if (form.dtype == value.type.dtype) form.dtype = DT_UNDEFINED;
  if (form.format == FORMAT_NCHW) form.format = FORMAT_ND;
  return form;
}

bool IsSmall(const Value* value) {
  if (value == nullptr || value->constant()) return true;
  const int64_t count = value->type.ElementCount().value();
  return count >= 0 && count <= ir::kMaxTrackedElements;
}

// Marks, by node id, the nodes that compute shapes. These are the shape
// queries, the small nodes that depend only on them, and the small nodes that
// lead to a shape operand.
std::vector<bool> FindShapeArithmetic(const Graph& graph) {
  std::vector<bool> found(graph.id_limit());
  const auto is_known = [&](const Value* value) {
    return value == nullptr || value->constant() ||
           (value->producer() != nullptr && found[value->producer()->id()]);
  };
  for (const Node& node : graph.nodes()) {
    found[node.id()] =
        IsShapeQuery(node) ||
        (std::ranges::all_of(node.operands(), is_known) &&
         std::ranges::any_of(
             node.operands(),
             [](const Value* v) { return v != nullptr && !v->constant(); }) &&
         std::ranges::all_of(node.results(), IsSmall));
  }
  const auto shapes = [&](const ir::Use& use) {
    return IsShapeOperand(*use.node, use.index) ||
           (found[use.node->id()] && !IsShapeQuery(*use.node));
  };
  for (const Node& node : std::views::reverse(graph.nodes())) {
    if (!std::ranges::all_of(node.operands(), IsSmall)) continue;
    for (const Value* result : node.results()) {
      if (std::ranges::any_of(result->uses(), shapes)) found[node.id()] = true;
    }
  }
  return found;
}

// Marks, by node id, the light nodes that lead to an If, or that pick rows from
// the table that an If gives, as with LongRoPE. On a device they would cost a
// wait and a copy of that table.
std::vector<bool> FindBranchHelpers(const Graph& graph) {
  std::vector<bool> light(graph.id_limit());
  const auto is_light = [&](const Value* value) {
    if (value == nullptr || value->is_input()) return true;
    return value->constant()
               ? value->constant()->has_data()
               : static_cast<bool>(light[value->producer()->id()]);
  };
  for (const Node& node : graph.nodes()) {
    light[node.id()] = node.op().traits().kind != ir::OpKind::kContraction &&
                       std::ranges::all_of(node.operands(), is_light);
  }
  std::vector<bool> found(graph.id_limit());
  const auto helps = [&](const ir::Use& use) {
    return found[use.node->id()] && !IsShapeQuery(*use.node);
  };
  for (const Node& node : std::views::reverse(graph.nodes())) {
    const Node* table =
        node.Is<ir::Gather>() ? node.operand(0)->producer() : nullptr;
    found[node.id()] = light[node.id()] &&
                       (node.Is<ir::If>() || (table && table->Is<ir::If>()) ||
                        std::ranges::any_of(node.result()->uses(), helps));
  }
  return found;
}

// Returns the reason why the node must stay on the host, or null if it need
// not.
const char* HostOnlyReason(const Node& node) {
  const auto is_graph = [](const ir::Attribute& attribute) {
    return std::holds_alternative<ir::GraphPtr>(attribute.value);
  };
  const auto is_packed = [](const Value* value) {
    return value != nullptr && value->type.storage;
  };
  if (std::ranges::any_of(node.op().attributes(), is_graph)) {
    return "the host runs subgraphs";
  }
  if (IsUnplannable(node)) return "its results are known only in a run";
  if (std::ranges::any_of(node.operands(), is_packed) ||
      std::ranges::any_of(node.results(), is_packed)) {
    return "the model chose its layout";
  }
  if (std::ranges::none_of(node.results(), &Value::is_used)) {
    return "nothing reads it";
  }
  return nullptr;
}

absl::Status CheckRunsOn(const Executor& executor, const Node& node) {
  GE_RETURN_IF_ERROR(executor.CheckSupported(node));
  for (size_t i = 0; i < node.operands().size(); ++i) {
    if (node.operand(i) == nullptr) continue;
    const Form form = OperandFormOf(executor, node, i);
    GE_RETURN_IF_ERROR(InForm(node.operand(i)->type, form).status());
  }
  for (size_t i = 0; i < node.results().size(); ++i) {
    const Form form = ResultFormOf(executor, node, i);
    GE_RETURN_IF_ERROR(InForm(node.result(i)->type, form).status());
  }
  return absl::OkStatus();
}

// Estimates times in nanoseconds, for a run at batch 1 on inputs of a typical
// size.
class CostModel {
 public:
  CostModel(const Graph& graph, const KernelContext& context,
            const Executor& executor)
      : context_(context), device_(executor.speed()) {
    const int cores = context.pool.threads();
    host_ = {.flops = kCoreFlops * cores,
             .memory_bytes =
                 kCoreMemoryBytes * std::min(cores, kCoresThatFillMemory)};
    for (const ir::Input& input : graph.inputs()) {
      const ValueType& type = input.value->type;
      if (type.rank() < 2) continue;
      if (const auto symbol = type.dim(0).symbol()) batches_.emplace(*symbol);
    }
  }

  // How much faster the device runs the node; negative if it is slower.
  int64_t Saving(const Node& node) const {
    if (node.op().traits().kind == ir::OpKind::kView) return 0;
    const StepCost cost = TypicalCost(node);
    const bool tuned = SelectTunedKernel(node, FORMAT_ND, context_) ||
                       SelectTunedKernel(node, FORMAT_NC1HWC0, context_);
    return Nanoseconds(Seconds(cost, host_) *
                       (tuned ? 1 : kReferenceSlowdown)) -
           Nanoseconds(Seconds(cost, device_));
  }

  // The time that `value` takes to cross the bus once, in either direction. The
  // host touches each byte too, so a lone node that only streams memory never
  // pays for its copies.
  int64_t Transfer(const Value& value, Form form) const {
    const ValueType declared = Typical(value.type);
    const double bytes = Bytes(InForm(declared, form).value_or(declared));
    const double touched = bytes + (form == Form() ? 0 : Bytes(declared));
    return Nanoseconds(device_.transfer_seconds + bytes / device_.bus_bytes +
                       touched / host_.memory_bytes);
  }

  // Whether the bytes of `value` take less time than starting their copy does.
  bool IsQuickToCopy(const Value& value) const {
    return Bytes(Typical(value.type)) <=
           device_.transfer_seconds * device_.bus_bytes;
  }

 private:
  static int64_t Nanoseconds(double seconds) {
    // An executor's figures may be anything, and NaN fails the comparison.
    return seconds < kMaxSeconds
               ? static_cast<int64_t>(std::max(seconds, 0.0) * 1e9)
               : static_cast<int64_t>(kMaxSeconds * 1e9);
  }

  static double Bytes(const ValueType& type) {
    auto bytes = static_cast<double>(ElementSize(type.dtype));
    for (const ir::Dim& extent :
         type.storage ? type.storage->shape : *type.shape) {
      bytes *= static_cast<double>(extent.value());
    }
    return bytes;
  }

  static double Seconds(const StepCost& cost, const Speed& speed) {
    const double bytes = static_cast<double>(cost.read_bytes.value_or(0)) +
                         static_cast<double>(cost.written_bytes.value_or(0));
    return speed.step_seconds +
           std::max(cost.flops / speed.flops, bytes / speed.memory_bytes);
  }

  ValueType Typical(const ValueType& type) const {
    ir::Dims shape = type.shape.value_or(ir::Dims{kTypicalExtent});
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = shape[axis].Substitute([&](std::string_view symbol) {
        return ir::Dim(batches_.contains(symbol) ? 1 : kTypicalExtent);
      });
      if (shape[axis].value() >= 0) continue;
      shape[axis] = axis == 0 && shape.size() > 1 ? 1 : kTypicalExtent;
    }
    return ValueType::Tensor(type.dtype, std::move(shape));
  }

  StepCost TypicalCost(const Node& node) const {
    ir::Types operands(node.operands().size());
    std::vector<const ValueType*> present(operands.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      if (node.operand(i) == nullptr) continue;
      present[i] = &(operands[i] = Typical(node.operand(i)->type));
    }
    ir::Types results;
    for (const Value* result : node.results()) {
      results.push_back(Typical(result->type));
    }
    return CostOf(node, ir::Operands(present), results);
  }

  const KernelContext& context_;
  Speed host_;
  Speed device_;
  std::set<std::string, std::less<>> batches_;
};

// Chooses between the CPU and one accelerator by a minimum cut, with the
// accelerator on the source's side. Any other device counts as the host,
// because its values travel through the host.
class DeviceChooser {
 public:
  DeviceChooser(const Graph& graph, const KernelContext& context,
                const Accelerator& accelerator, Choices& choices)
      : graph_(graph),
        accelerator_(accelerator),
        costs_(graph, context, *accelerator.executor),
        choices_(choices),
        vertices_(graph.id_limit(), MinCut::kSink) {}

  void Decide(const std::vector<const Node*>& undecided) && {
    for (const Node& node : graph_.nodes()) {
      if (choices_[node.id()].accelerator == &accelerator_) {
        vertices_[node.id()] = MinCut::kSource;
      }
    }
    for (const Node* node : undecided) {
      const Vertex vertex = vertices_[node->id()] = cut_.AddVertex();
      const int64_t saving = costs_.Saving(*node);
      cut_.AddEdge(MinCut::kSource, vertex, std::max<int64_t>(saving, 0));
      cut_.AddEdge(vertex, MinCut::kSink, std::max<int64_t>(-saving, 0));
    }
    for (const ir::Input& input : graph_.inputs()) AddTransfers(*input.value);
    for (const Node& node : graph_.nodes()) {
      for (const Value* result : node.results()) AddTransfers(*result);
    }
    const std::vector<bool> offloaded = std::move(cut_).Solve();
    for (const Node* node : undecided) {
      choices_[node->id()] =
          offloaded[vertices_[node->id()]]
              ? Choice{&accelerator_, "faster there, copies included"}
              : Choice{nullptr, StrCat("too little work to pay for ",
                                       accelerator_.name, " and its copies")};
    }
    for (const Node* node : std::views::reverse(undecided)) {
      if (!offloaded[vertices_[node->id()]] && OnlyPreparesOperands(*node)) {
        choices_[node->id()] = {&accelerator_,
                                "only that device reads its result"};
      }
    }
  }

 private:
  // Whether a node, such as one that makes a mask, works for the device alone
  // and on little data. The estimates cannot tell where it is faster. On the
  // device it joins a recording, and needs no wait if its input is there
  // already.
  bool OnlyPreparesOperands(const Node& node) const {
    const auto is_on_device = [&](const ir::Use& use) {
      return choices_[use.node->id()].accelerator == &accelerator_ &&
             !IsShapeOperand(*use.node, use.index);
    };
    const auto is_for_device = [&](const Value* result) {
      return !result->is_output() &&
             std::ranges::all_of(result->uses(), is_on_device);
    };
    const auto is_small = [&](const Value* operand) {
      return operand == nullptr || costs_.IsQuickToCopy(*operand);
    };
    return std::ranges::all_of(node.results(), is_for_device) &&
           std::ranges::all_of(node.operands(), is_small);
  }

  // A value crosses the bus at most once in each direction, however many nodes
  // read it. So its readers meet in one vertex, and only the edge between that
  // vertex and the producer has a cost.
  void AddTransfers(const Value& value) {
    const Executor& executor = *accelerator_.executor;
    if (IsFixedExtent(executor, value)) return;
    const Node* producer = value.producer();
    const Vertex home = producer ? vertices_[producer->id()] : MinCut::kSink;
    const Vertex upload = cut_.AddVertex();
    const Vertex download = cut_.AddVertex();
    std::optional<Form> wanted;
    for (const auto [node, index] : value.uses()) {
      if (IsShapeQuery(*node)) continue;
      const Vertex reader =
          IsShapeOperand(*node, index) ? MinCut::kSink : vertices_[node->id()];
      cut_.AddEdge(reader, upload, MinCut::kNever);
      cut_.AddEdge(download, reader, MinCut::kNever);
      if (!wanted && reader != MinCut::kSink) {
        wanted = OperandFormOf(executor, *node, index);
      }
    }
    if (value.is_output())
      cut_.AddEdge(download, MinCut::kSink, MinCut::kNever);
    if (wanted) cut_.AddEdge(upload, home, costs_.Transfer(value, *wanted));
    if (home == MinCut::kSink) return;
    const Form given = ResultFormOf(executor, *producer, value.result_index());
    cut_.AddEdge(home, download, costs_.Transfer(value, given));
  }

  const Graph& graph_;
  const Accelerator& accelerator_;
  const CostModel costs_;
  Choices& choices_;
  MinCut cut_;
  std::vector<Vertex> vertices_;  // Indexed by node id.
};

}  // namespace

Form OperandFormOf(const Executor& executor, const Node& node, size_t index) {
  if (IsShapeOperand(node, index)) return {};
  return Simplified(executor.OperandForm(node, index), *node.operand(index));
}

Form ResultFormOf(const Executor& executor, const Node& node, size_t index) {
  return Simplified(executor.ResultForm(node, index), *node.result(index));
}

bool IsFixedExtent(const Executor& executor, const Value& value) {
  return executor.FixesExtents() && value.producer() != nullptr &&
         IsShapeQuery(*value.producer()) && value.type.elements.has_value() &&
         (value.type.dtype == DT_INT64 || value.type.dtype == DT_INT32);
}

absl::StatusOr<Choices> AssignDevices(
    const Graph& graph, const Placement& placement,
    const KernelContext& context,
    const std::map<const Node*, std::string>& barred) {
  const std::vector<bool> shape_arithmetic = FindShapeArithmetic(graph);
  const std::vector<bool> branch_helpers = FindBranchHelpers(graph);
  Choices choices(graph.id_limit());
  std::vector<const Node*> undecided;
  for (const Node& node : graph.nodes()) {
    const Placement::ResolvedPin* pin = placement.PinOf(node);
    const Accelerator* target = pin ? pin->accelerator : placement.preferred();
    std::string& reason = choices[node.id()].reason;
    if (target == nullptr) {
      reason = pin ? "pinned" : "the model's device";
      continue;
    }
    // An imported node may become several nodes, some of which only compute
    // shapes. Those stay on the host even if the node is pinned by name.
    if (shape_arithmetic[node.id()]) {
      reason = "shape arithmetic stays on the host";
      continue;
    }
    if (const auto found = barred.find(&node); found != barred.end()) {
      reason = found->second;
    } else if (const char* host_only = HostOnlyReason(node)) {
      reason = host_only;
    } else if (pin != nullptr && pin->is_implied && branch_helpers[node.id()]) {
      reason = "it works for a subgraph, which the host runs";
    } else if (const absl::Status status = CheckRunsOn(*target->executor, node);
               !status.ok()) {
      reason = StrCat(target->name, ": ", status.message());
    } else if (pin != nullptr) {
      choices[node.id()] = {target, "pinned"};
      continue;
    } else {
      undecided.push_back(&node);
    }
    if (pin != nullptr && !pin->pin.node.empty()) {
      return absl::FailedPreconditionError(StrCat(
          Describe(node), " cannot be pinned to ", target->name, ": ", reason));
    }
  }
  if (!undecided.empty()) {
    DeviceChooser(graph, context, *placement.preferred(), choices)
        .Decide(undecided);
  }
  return choices;
}

}  // namespace ge::engine
