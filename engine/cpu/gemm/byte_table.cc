#include "engine/cpu/gemm/byte_table.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

#include "engine/cpu/gemm/byte_grid.h"
#include "engine/kernel/weight_cache.h"
#include "graph/host_tensor.h"
#include "ir/emit.h"
#include "ir/evaluate.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/quantization.h"

namespace ge::cpu {
namespace {

// Whether `node` is elementwise and has an answer for every input, which
// arithmetic on integers may lack.
bool IsTotalAndElementwise(const ir::Node& node) {
  return IsPerTensorQuantization(node) || node.Is<ir::Cast>() ||
         (node.op().traits().kind == ir::OpKind::kElementwise &&
          std::ranges::none_of(node.operands(), [](const ir::Value* operand) {
            return operand != nullptr && IsInteger(operand->type.dtype);
          }));
}

}  // namespace

std::vector<const ir::Node*> FunctionOfByte(
    const ir::Value& byte, std::span<const ir::Node* const> nodes) {
  std::vector<const ir::Node*> function;
  const auto is_variable = [&](const ir::Value* value) {
    return value != nullptr &&
           (value == &byte ||
            std::ranges::count(function, value->producer()) > 0);
  };
  const auto is_known = [&](const ir::Value* value) {
    return value == nullptr || is_variable(value) ||
           (!value->type.storage && ir::emit::ConstantScalar(value));
  };
  // An output counts as a use that no node can take.
  const auto uses_of = [](const ir::Value& value) {
    return std::ssize(value.uses()) + (value.is_output() ? 1 : 0);
  };
  int64_t open_uses = uses_of(byte);
  size_t closed = 0;
  for (const ir::Node* node : nodes) {
    const int64_t reads = std::ranges::count_if(node->operands(), is_variable);
    if (reads == 0 || !IsTotalAndElementwise(*node) ||
        !std::ranges::all_of(node->operands(), is_known)) {
      continue;
    }
    function.push_back(node);
    open_uses -= reads;
    if (open_uses == 0 && IsByte(node->result()->type.dtype)) {
      closed = function.size();
    }
    open_uses += uses_of(*node->result());
  }
  function.resize(closed);
  return function;
}

absl::StatusOr<ByteTable> Tabulate(const ir::Value& byte,
                                   std::span<const ir::Node* const> function) {
  ByteTable table;
  GE_ASSIGN_OR_RETURN(GeTensor all,
                      AllocateTensor(byte.type.dtype, {std::ssize(table)}));
  const std::span entries = MutableElementsOf<uint8_t>(all);
  std::iota(entries.begin(), entries.end(), 0);
  std::map<const ir::Value*, ir::Datum> known = {{&byte, all}};
  for (const ir::Node* node : function) {
    ir::Data operands;
    for (const ir::Value* operand : node->operands()) {
      if (operand != nullptr && !known.contains(operand)) {
        GE_ASSIGN_OR_RETURN(const GeTensor scalar,
                            engine::ReadWeight(*operand));
        known[operand] = Reshaped(scalar, {});
      }
      operands.push_back(known[operand]);
    }
    GE_ASSIGN_OR_RETURN(const ir::Data results,
                        EvaluateOp(node->op(), operands));
    known[node->result()] = results[0];
  }
  std::copy_n(known[function.back()->result()].bytes(), table.size(),
              table.begin());
  return table;
}

}  // namespace ge::cpu
