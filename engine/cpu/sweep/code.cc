#include "engine/cpu/sweep/code.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "engine/kernel/epilogue.h"
#include "engine/kernel/strided_view.h"
#include "ir/emit.h"
#include "ir/ops/activations.h"
#include "ir/ops/movement.h"
#include "ir/ops/reductions.h"
#include "ir/ops/structural.h"

namespace ge::cpu {
namespace {

using ir::Node;
using ir::Value;

int64_t SizeOf(const Value* value) { return ElementSize(value->type.dtype); }

bool FitsRegister(const Value* value) {
  return value->type.shape && SizeOf(value) > 0 &&
         !IsComplex(value->type.dtype);
}

bool IsRegisterCast(const Node& node) {
  return node.Is<ir::Cast>() && FitsRegister(node.operand(0)) &&
         FitsRegister(node.result());
}

// A transpose that moves the last axis is left to the tiled copy.
bool IsCheapView(const Node& node) {
  if (!engine::HasStridedView(node.op()) || !FitsRegister(node.operand(0)))
    return false;
  const auto* transpose = node.As<ir::Transpose>();
  if (transpose != nullptr && !transpose->perm.empty()) {
    return transpose->perm.back() == std::ssize(transpose->perm) - 1;
  }
  return std::all_of(node.operands().begin() + 1, node.operands().end(),
                     [](const Value* v) { return v && v->constant(); });
}

// Builds the chain op for `node`, whose operand `carried` is the result of the
// previous op. The register of its other operand is assigned later.
std::optional<ChainOp> ToChainOp(const Node& node, size_t carried) {
  if (node.result()->type.dtype != DT_FLOAT) return std::nullopt;
  if (const auto clamp = engine::AsClamp(node.op())) {
    return ChainOp{.kind = ChainOp::Kind::kAtLeast,
                   .constant = static_cast<float>(clamp->min)};
  }
  if (node.Is<ir::Add>()) return ChainOp{ChainOp::Kind::kAdd};
  if (node.Is<ir::Mul>()) return ChainOp{ChainOp::Kind::kMultiply};
  if (node.Is<ir::Sub>()) {
    return ChainOp{carried == 0 ? ChainOp::Kind::kSubtract
                                : ChainOp::Kind::kSubtractFrom};
  }
  if (node.Is<ir::Min>()) return ChainOp{ChainOp::Kind::kMin};
  if (node.Is<ir::Max>()) return ChainOp{ChainOp::Kind::kMax};
  return std::nullopt;
}

// The value of an operand, if it is a scalar that a chain op can hold. Such an
// operand needs no load.
std::optional<double> ChainConstant(const Node& node, size_t index) {
  if (node.operands().size() != 2 || !ToChainOp(node, 0)) return std::nullopt;
  const Value* other = node.operand(1 - index);
  if (other->constant() ||
      node.operand(index)->type.rank() > other->type.rank()) {
    return std::nullopt;
  }
  return ir::emit::ConstantScalar(node.operand(index));
}

class Compiler {
 public:
  Compiler(const Node& step, std::span<const Node* const> nodes, Isa isa)
      : step_(step), nodes_(nodes) {
    code_.isa = isa;
    const auto* fused = step.As<ir::Fused>();
    if (fused == nullptr) {
      outputs_ = step.results();
      return;
    }
    for (const ir::Output& output : fused->body->outputs()) {
      outputs_.push_back(output.value);
    }
  }

  absl::StatusOr<SweepCode> Compile() && {
    for (const Node* node : nodes_) GE_RETURN_IF_ERROR(AddLoads(*node));
    code_.registers = static_cast<int>(code_.loads.size());
    for (const Node* node : nodes_) GE_RETURN_IF_ERROR(AddMember(*node));
    if (!code_.reduction) CopyRemainingOutputs();
    GE_RETURN_IF_ERROR(
        Needs(std::cmp_less_equal(code_.registers, SweepCode::kMaxRegisters),
              "a smaller group"));
    return std::move(code_);
  }

 private:
  bool IsComputed(const Value* value) const {
    return std::ranges::count(nodes_, value->producer()) > 0;
  }

  absl::Status AddLoad(const Value& value, const Node* view) {
    const Value* loaded = view != nullptr ? view->result() : &value;
    if (registers_.contains(loaded)) return absl::OkStatus();
    GE_ASSIGN_OR_RETURN(Source source, Source::Of(value, step_));
    SweepCode::Load load = {.source = std::move(source),
                            .size = SizeOf(&value)};
    code_.widest = std::max(code_.widest, load.size);
    if (view != nullptr) {
      load.view = view->shared_op();
      for (size_t i = 1; i < view->operands().size(); ++i) {
        load.view_operands.push_back(view->operand(i)->type);
      }
    }
    registers_[loaded] = static_cast<int>(code_.loads.size());
    code_.loads.push_back(std::move(load));
    return absl::OkStatus();
  }

  absl::Status AddLoads(const Node& node) {
    GE_RETURN_IF_ERROR(Needs(CanSweep(node, code_.isa), "vectorised ops"));
    if (engine::HasStridedView(node.op())) {
      GE_RETURN_IF_ERROR(
          Needs(!IsComputed(node.operand(0)), "views of inputs"));
      return AddLoad(*node.operand(0), &node);
    }
    for (size_t i = 0; i < node.operands().size(); ++i) {
      const Value* operand = node.operand(i);
      if (!operand || IsComputed(operand) || ChainConstant(node, i)) continue;
      GE_RETURN_IF_ERROR(AddLoad(*operand, nullptr));
    }
    return absl::OkStatus();
  }

  absl::Status AddMember(const Node& node) {
    if (engine::HasStridedView(node.op())) return absl::OkStatus();
    if (const std::optional<Reducer> reducer = ToReducer(node, code_.isa)) {
      code_.reduction = {.reducer = *reducer,
                         .axes = AsReduction(node.op())->axes,
                         .in = registers_.at(node.operand(0)),
                         .size = SizeOf(node.result())};
      return Needs(&node == nodes_.back() && outputs_ == node.results(),
                   "a reduction to be the one result");
    }
    SweepCode::Instruction instruction =
        ToChainOp(node, 0) ? Chain(node) : Single(node);
    const auto output = std::ranges::find(outputs_, node.result());
    if (output != outputs_.end()) {
      instruction.result = output - outputs_.begin();
    }
    instruction.size = SizeOf(node.result());
    code_.widest = std::max(code_.widest, instruction.size);
    // The result may take the register of an operand only if each element takes
    // the place of its own.
    const auto is_alike = [&](const Value* operand) {
      return !operand || SizeOf(operand) == instruction.size;
    };
    if (!instruction.cast && std::ranges::all_of(node.operands(), is_alike)) {
      FreeRead();
    }
    instruction.out = registers_[node.result()] = NewRegister();
    FreeRead();
    code_.instructions.push_back(std::move(instruction));
    last_result_ = node.result();
    return absl::OkStatus();
  }

  // Returns the register of `operand`. At its last read, a temporary is set
  // aside for FreeRead().
  int Read(const Value* operand) {
    const int index = registers_.at(operand);
    if (index >= std::ssize(code_.loads) &&
        ++reads_[operand] == operand->uses().size() && !operand->is_output()) {
      read_.push_back(index);
    }
    return index;
  }

  void FreeRead() {
    free_.insert(free_.end(), read_.begin(), read_.end());
    read_.clear();
  }

  SweepCode::Instruction Single(const Node& node) {
    SweepCode::Instruction instruction;
    if (node.Is<ir::Cast>()) {
      instruction.cast = {node.operand(0)->type.dtype,
                          node.result()->type.dtype};
    } else {
      instruction.op = *ToVectorOp(node, code_.isa);
    }
    for (size_t i = 0; i < node.operands().size(); ++i) {
      if (node.operand(i) != nullptr) instruction.in[i] = Read(node.operand(i));
    }
    return instruction;
  }

  // Builds a chain that ends in `node`. It extends the last instruction if that
  // is a chain whose result only `node` reads.
  SweepCode::Instruction Chain(const Node& node) {
    const bool extends = last_result_ &&
                         last_result_->sole_consumer() == &node &&
                         !code_.instructions.back().chain.empty();
    const bool swaps = extends ? node.operand(0) != last_result_
                               : ChainConstant(node, 0).has_value();
    const size_t carried = swaps ? 1 : 0;
    SweepCode::Instruction instruction = {.in = {Read(node.operand(carried))}};
    if (extends) {
      instruction = std::move(code_.instructions.back());
      code_.instructions.pop_back();
    }
    ChainOp& chain_op =
        instruction.chain.emplace_back(*ToChainOp(node, carried));
    if (const auto constant = ChainConstant(node, 1 - carried)) {
      chain_op.constant = static_cast<float>(*constant);
    } else if (const Value* other = node.operand(1 - carried)) {
      chain_op.operand = Read(other);
    }
    if (const auto* clip = node.As<ir::Clip>(); clip && clip->max != INFINITY) {
      if (clip->min == -INFINITY) instruction.chain.pop_back();
      instruction.chain.push_back({.kind = ChainOp::Kind::kAtMost,
                                   .constant = static_cast<float>(clip->max)});
    }
    return instruction;
  }

  // Adds a copy for each output that no instruction writes yet. Such an output
  // is a view, or repeats another output.
  void CopyRemainingOutputs() {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (std::ranges::count(code_.instructions, std::optional(i),
                             &SweepCode::Instruction::result) == 0) {
        const DataType type = outputs_[i]->type.dtype;
        code_.instructions.push_back({.cast = SweepCode::Cast{type, type},
                                      .in = {registers_.at(outputs_[i])},
                                      .out = NewRegister(),
                                      .size = ElementSize(type),
                                      .result = i});
      }
    }
  }

  int NewRegister() {
    if (free_.empty()) return code_.registers++;
    const int reused = free_.back();
    free_.pop_back();
    return reused;
  }

  const Node& step_;
  std::span<const Node* const> nodes_;
  ir::Values outputs_;
  SweepCode code_;
  std::map<const Value*, int> registers_;
  std::map<const Value*, size_t> reads_;
  std::vector<int> read_;
  std::vector<int> free_;
  const Value* last_result_ = nullptr;  // What the last instruction computes.
};

}  // namespace

bool CanSweep(const Node& node, Isa isa) {
  return IsCheapView(node) || IsRegisterCast(node) || ToReducer(node, isa) ||
         ToVectorOp(node, isa);
}

absl::StatusOr<SweepCode> SweepCode::Compile(const Node& step,
                                             std::span<const Node* const> nodes,
                                             Isa isa) {
  return Compiler(step, nodes, isa).Compile();
}

std::vector<const Node*> MembersOf(const Node& step) {
  const auto* fused = step.As<ir::Fused>();
  if (fused == nullptr) return {&step};
  std::vector<const Node*> members;
  for (const Node& node : fused->body->nodes()) members.push_back(&node);
  return members;
}

}  // namespace ge::cpu
