// PlacePass, which engine/compile/placement/passes.h declares.

#include <algorithm>
#include <map>
#include <memory>
#include <ranges>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "engine/compile/placement/assign_devices.h"
#include "engine/compile/placement/device_ops.h"
#include "engine/compile/placement/passes.h"
#include "engine/kernel/write_cache.h"
#include "engine/runtime/stage.h"
#include "ir/passes/rewriter.h"

namespace ge::engine {
namespace {

using ir::Graph;
using ir::Node;
using ir::Value;
using Nodes = std::vector<Node*>;

// Nodes of one device that can run one after another.
struct Group {
  const Accelerator* accelerator = nullptr;
  Nodes nodes;
};

// Whether operand `index` of `node` can come straight from its producer, within
// one partition.
bool StaysInside(const Node& node, size_t index, const Choices& choices) {
  const Value& value = *node.operand(index);
  const Accelerator* accelerator = choices[node.id()].accelerator;
  if (accelerator != choices[value.producer()->id()].accelerator) return false;
  const Executor& executor = *accelerator->executor;
  return !IsShapeOperand(node, index) &&
         OperandFormOf(executor, node, index) ==
             ResultFormOf(executor, *value.producer(), value.result_index());
}

// Nodes run in rounds. In each round the host's nodes come first, then one
// partition on each accelerator. A node joins the earliest round that its
// operands allow. A value that leaves a partition is ready only in the next
// round, so no cycle can form.
std::vector<Group> GroupInOrder(Graph& graph, const Choices& choices) {
  std::vector<size_t> rounds(graph.id_limit());
  std::map<std::pair<size_t, size_t>, Group> groups;
  for (Node& node : graph.nodes()) {
    size_t& round = rounds[node.id()];
    for (size_t i = 0; i < node.operands().size(); ++i) {
      const Node* producer =
          node.operand(i) ? node.operand(i)->producer() : nullptr;
      if (producer == nullptr) continue;
      const bool leaves = choices[producer->id()].accelerator != nullptr &&
                          !StaysInside(node, i, choices);
      round = std::max(round, rounds[producer->id()] + (leaves ? 1 : 0));
    }
  }
  for (Node& node : graph.nodes()) {
    size_t round = rounds[node.id()];
    // A cache is written where it is first read, since it cannot be handed on.
    if (node.Is<WriteCache>() && !node.result()->uses().empty()) {
      round = SIZE_MAX;
      for (const ir::Use& use : node.result()->uses())
        round = std::min(round, rounds[use.node->id()]);
    }
    const Accelerator* accelerator = choices[node.id()].accelerator;
    Group& group = groups[{round, accelerator ? accelerator->position + 1 : 0}];
    group.accelerator = accelerator;
    group.nodes.push_back(&node);
  }
  std::vector<Group> ordered;
  for (auto& [key, group] : groups) ordered.push_back(std::move(group));
  return ordered;
}

// A group copied into a graph of its own. `inputs` and `outputs` are the values
// of the original graph that match the new graph's inputs and outputs.
struct Outline {
  Partition partition;
  ir::Values inputs;
  ir::Values outputs;
};

class Outliner {
 public:
  // Without `with_weights`, large constants keep only their descriptors.
  Outliner(const Group& group, bool with_weights)
      : group_(group), with_weights_(with_weights) {}

  Outline Run() && {
    for (const Node* node : group_.nodes) Add(*node);
    for (const Node* node : group_.nodes) {
      for (Value* result : node->results()) {
        if (!IsReadOutside(*result)) continue;
        body().AddOutput(result->name, CopyOf(*result));
        outline_.outputs.push_back(result);
      }
    }
    outline_.partition.forms.resize(body().id_limit());
    return std::move(outline_);
  }

 private:
  Graph& body() { return outline_.partition.graph; }
  const Executor& executor() const { return *group_.accelerator->executor; }

  Value* CopyOf(const Value& result) const {
    const auto found = copies_.find(result.producer());
    if (found == copies_.end()) return nullptr;
    return found->second->result(result.result_index());
  }

  bool IsReadOutside(const Value& value) const {
    return value.is_output() ||
           std::ranges::any_of(value.uses(), [&](const ir::Use& use) {
             return !copies_.contains(use.node);
           });
  }

  void SetForm(const Value& value, Form form) {
    outline_.partition.forms.resize(body().id_limit());
    outline_.partition.forms[value.id()] = form;
  }

  // Makes an outside value available in the body. It is imported once for each
  // form in which it is read, and once more if it is read as a shape.
  Value* Import(Value& value, Form form, bool as_shape) {
    Value*& imported = imports_[{&value, form.dtype, form.format, as_shape}];
    if (imported != nullptr) return imported;
    if (ir::ConstantPtr constant = value.constant()) {
      if (!with_weights_ &&
          value.type.ElementCount().value() > ir::kMaxTrackedElements) {
        constant =
            std::make_shared<const ir::Constant>(constant->desc(), nullptr);
      }
      imported = body().AddConstant(std::move(constant), value.name);
    } else {
      imported = body().AddInput(value.name, value.type);
      outline_.inputs.push_back(&value);
      outline_.partition.on_host.push_back(as_shape);
    }
    SetForm(*imported, form);
    return imported;
  }

  void Add(const Node& node) {
    ir::Values operands = node.operands();
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i] == nullptr) continue;
      Value* inner = CopyOf(*operands[i]);
      operands[i] =
          inner ? inner
                : Import(*operands[i], OperandFormOf(executor(), node, i),
                         IsShapeOperand(node, i) ||
                             IsFixedExtent(executor(), *operands[i]));
    }
    ir::Types types;
    for (const Value* result : node.results()) types.push_back(result->type);
    Node* copy = body().AddNode(node.shared_op(), operands, std::move(types));
    copy->name = node.name;
    copy->sources = node.sources;
    for (size_t i = 0; i < node.results().size(); ++i) {
      copy->result(i)->name = node.result(i)->name;
      SetForm(*copy->result(i), ResultFormOf(executor(), node, i));
    }
    copies_[&node] = copy;
  }

  const Group& group_;
  bool with_weights_;
  Outline outline_;
  std::map<const Node*, Node*> copies_;
  std::map<std::tuple<const Value*, DataType, Format, bool>, Value*> imports_;
};

class Placer {
 public:
  Placer(Graph& graph, Placement& placement, const CompileOptions& options,
         const KernelContext& context)
      : graph_(graph),
        placement_(placement),
        options_(options),
        context_(context) {}

  absl::Status Run() {
    NameNodes();
    // Nodes that fall back to the CPU change the cost of their neighbours, so
    // the devices are chosen again after each failure. The loop ends because
    // every failure bars more nodes.
    Choices choices;
    std::vector<Group> groups;
    for (size_t barred = SIZE_MAX; barred != barred_.size();) {
      barred = barred_.size();
      GE_ASSIGN_OR_RETURN(choices,
                          AssignDevices(graph_, placement_, context_, barred_));
      groups = GroupInOrder(graph_, choices);
      for (const Group& group : groups) GE_RETURN_IF_ERROR(Compile(group));
    }
    for (const Node& node : graph_.nodes()) {
      const auto& [accelerator, reason] = choices[node.id()];
      placement_.AddDecision({node.name, std::string(node.op().name()),
                              node.sources,
                              accelerator ? accelerator->name : "cpu", reason});
    }
    Rewrite(groups);
    return absl::OkStatus();
  }

 private:
  struct Compiled {
    std::shared_ptr<const CompiledPartition> partition;
    ir::Values inputs;
    ir::Values outputs;
  };

  // Pins and reports know a node by its name.
  void NameNodes() {
    for (Node& node : graph_.nodes()) {
      if (node.name.empty()) node.name = node.result()->name;
      if (node.name.empty())
        node.name = StrCat(node.op().name(), "%", node.id());
    }
  }

  absl::Status Compile(const Group& group) {
    if (group.accelerator == nullptr || compiled_.contains(group.nodes)) {
      return absl::OkStatus();
    }
    absl::StatusOr<std::unique_ptr<const Executable>> executable =
        group.accelerator->executor->Compile(
            Outliner(group, /*with_weights=*/true).Run().partition);
    if (!executable.ok()) return FallBack(group, executable.status());
    Outline kept = Outliner(group, options_.internal.keep_weights).Run();
    compiled_[group.nodes] = {
        std::make_shared<const CompiledPartition>(CompiledPartition{
            group.accelerator,
            std::make_shared<const Graph>(std::move(kept.partition.graph)),
            std::move(kept.partition.on_host), std::move(kept.partition.forms),
            *std::move(executable)}),
        std::move(kept.inputs), std::move(kept.outputs)};
    return absl::OkStatus();
  }

  absl::Status FallBack(const Group& group, const absl::Status& failure) {
    absl::Status located = WithContext(
        failure, StrCat(group.accelerator->name,
                        " failed to compile the partition that starts at ",
                        Quoted(group.nodes.front()->name)));
    if (!options_.internal.fall_back) return located;
    for (const Node* node : group.nodes)
      barred_[node] = StrCat(located.message());
    placement_.AddNote(StrCat("falling back to the CPU: ", located.message()));
    return absl::OkStatus();
  }

  void Rewrite(const std::vector<Group>& groups) {
    std::vector<std::pair<Value*, Value*>> replacements;
    Nodes offloaded;
    for (const Group& group : groups) {
      if (group.accelerator == nullptr) {
        for (Node* node : group.nodes) graph_.MoveBefore(*node, nullptr);
        continue;
      }
      const auto& [partition, inputs, outputs] = compiled_.at(group.nodes);
      placement_.AddPartition(partition);
      ir::Types types;
      for (const Value* output : outputs) types.push_back(output->type);
      const Node* offload = graph_.AddNode(MakeDeviceOp(Offload{partition}),
                                           inputs, std::move(types));
      for (size_t i = 0; i < outputs.size(); ++i) {
        offload->result(i)->name = outputs[i]->name;
        replacements.emplace_back(outputs[i], offload->result(i));
      }
      offloaded.insert(offloaded.end(), group.nodes.begin(), group.nodes.end());
    }
    for (const auto& [old, heir] : replacements)
      graph_.ReplaceUses(*old, *heir);
    for (Node* node : std::views::reverse(offloaded)) graph_.RemoveNode(*node);
    graph_.RemoveUnusedConstants();
  }

  Graph& graph_;
  Placement& placement_;
  const CompileOptions& options_;
  const KernelContext& context_;
  std::map<const Node*, std::string> barred_;
  std::map<Nodes, Compiled> compiled_;
};

}  // namespace

ir::Pass PlacePass(Placement& placement, const CompileOptions& options,
                   const KernelContext& context) {
  return {"Place",
          [&](ir::Rewriter& rewriter) {
            return Placer(rewriter.Edit(), placement, options, context).Run();
          },
          /*optional=*/false};
}

}  // namespace ge::engine
