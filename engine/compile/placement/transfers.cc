// InsertTransfersPass, which engine/compile/placement/passes.h declares.

#include <algorithm>
#include <iterator>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>
#include <vector>

#include "engine/compile/placement/device_ops.h"
#include "engine/compile/placement/passes.h"
#include "engine/runtime/stage.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/passes/rewriter.h"

namespace ge::engine {
namespace {

using ir::Node;
using ir::Value;
using ir::ValueType;

// Every result of a partition is first brought to the host, in its declared
// type. A later partition reuses the value if it is already on its device in
// the right form. At the end, the transfers that nothing reads are removed.
class TransferInserter {
 public:
  explicit TransferInserter(ir::Graph& graph) : graph_(graph) {}

  absl::Status Run() {
    std::list<Node>& nodes = graph_.nodes();
    for (auto next = nodes.begin(); next != nodes.end();) {
      Node& node = *next++;
      if (!node.Is<Offload>()) continue;
      const auto partition = node.As<Offload>()->partition;
      GE_RETURN_IF_ERROR(SendOperands(node, *partition));
      graph_.SetOp(node, MakeDeviceOp(Offload{partition, /*in_forms=*/true}));
      before_ = next == nodes.end() ? nullptr : &*next;
      for (Value* result : node.results()) {
        GE_RETURN_IF_ERROR(Fetch(*result, *partition));
      }
    }
    for (Node* node : std::views::reverse(added_)) {
      if (!node->result()->is_used()) graph_.RemoveNode(*node);
    }
    return absl::OkStatus();
  }

 private:
  Value* Add(const ir::OpPtr& op, Value& operand, ValueType type) {
    added_.push_back(
        graph_.AddNode(op, {&operand}, {std::move(type)}, before_));
    added_.back()->result()->name = operand.name;
    return added_.back()->result();
  }

  // The entry for the copy of `declared` that is in `form` on `accelerator`, or
  // on the host if that is null. The entry is null until the copy is made.
  Value*& Held(Value& declared, Form form, const Accelerator* accelerator) {
    return held_[{&declared, form.dtype, form.format, accelerator}];
  }

  absl::StatusOr<Value*> Provide(Value& declared, Form form,
                                 const Accelerator* accelerator) {
    if (accelerator == nullptr && form == Form()) return &declared;
    Value*& held = Held(declared, form, accelerator);
    if (held != nullptr) return held;
    GE_ASSIGN_OR_RETURN(const ValueType type, InForm(declared.type, form));
    Value* source = &declared;
    ir::OpPtr op;
    if (accelerator != nullptr) {
      GE_ASSIGN_OR_RETURN(source, Provide(declared, form, nullptr));
      op = MakeDeviceOp(Copy{accelerator});
    } else if (form.format != FORMAT_ND) {
      GE_ASSIGN_OR_RETURN(source, Provide(declared, {form.dtype}, nullptr));
      op = MakeOp(ir::TransData{FORMAT_NCHW, form.format});
    } else {
      op = MakeOp(ir::Cast{form.dtype});
    }
    return held = Add(op, *source, type);
  }

  absl::Status SendOperands(Node& node, const CompiledPartition& partition) {
    before_ = &node;
    for (size_t i = 0; i < node.operands().size(); ++i) {
      if (partition.on_host[i]) continue;
      GE_ASSIGN_OR_RETURN(Value * sent,
                          Provide(*node.operand(i), partition.InputForm(i),
                                  partition.accelerator));
      graph_.SetOperand(node, i, sent);
    }
    return absl::OkStatus();
  }

  absl::Status Fetch(Value& result, const CompiledPartition& partition) {
    const Form form = partition.OutputForm(result.result_index());
    const ValueType declared = result.type;
    GE_ASSIGN_OR_RETURN(result.type, InForm(declared, form));
    GE_ASSIGN_OR_RETURN(const ValueType plain, InForm(declared, {form.dtype}));
    // Shape queries read no data, so they go on reading the device's value.
    std::vector<ir::Use> staying;
    std::ranges::copy_if(
        result.uses(), std::back_inserter(staying),
        [](const ir::Use& use) { return IsShapeQuery(*use.node); });

    Value* copied =
        Add(MakeDeviceOp(Copy{partition.accelerator, /*to_host=*/true}), result,
            result.type);
    Value* unpacked = copied;
    if (form.format != FORMAT_ND) {
      unpacked =
          Add(MakeOp(ir::TransData{FORMAT_NCHW, FORMAT_NCHW}), *copied, plain);
    }
    Value* fetched = unpacked;
    if (form.dtype != DT_UNDEFINED) {
      fetched = Add(MakeOp(ir::Cast{declared.dtype}), *unpacked, declared);
    }
    graph_.ReplaceUses(result, *fetched);
    staying.push_back({copied->producer(), 0});
    for (const auto [node, index] : staying) {
      graph_.SetOperand(*node, index, &result);
    }
    Held(*fetched, form, partition.accelerator) = &result;
    Held(*fetched, form, nullptr) = copied;
    Held(*fetched, {form.dtype}, nullptr) = unpacked;
    return absl::OkStatus();
  }

  ir::Graph& graph_;
  Node* before_ = nullptr;
  std::vector<Node*> added_;
  std::map<std::tuple<const Value*, DataType, Format, const Accelerator*>,
           Value*>
      held_;
};

}  // namespace

ir::Pass InsertTransfersPass() {
  return {"InsertTransfers",
          [](ir::Rewriter& rewriter) {
            return TransferInserter(rewriter.Edit()).Run();
          },
          /*optional=*/false};
}

}  // namespace ge::engine
