// Groups of elementwise ops that map bytes to bytes, such as an activation
// between a Dequantize and a Quantize.
#include <algorithm>
#include <vector>

#include "engine/cpu/gemm/byte_grid.h"
#include "engine/cpu/gemm/byte_table.h"
#include "engine/cpu/quantized/kernels.h"
#include "engine/cpu/sweep/code.h"
#include "ir/ops/structural.h"
#include "ir/passes/fusion_group.h"

namespace ge::cpu {
namespace {

struct TableKernel {
  ByteTable table;
  Isa isa;

  absl::StatusOr<Launch> operator()(const ir::Operands& /*operands*/,
                                    const ir::Types& results) const {
    auto run = [this, count = StoredBytes(results[0])](const Frame& frame) {
      constexpr int64_t kTaskBytes = 32 << 10;
      ForTasks(frame.pool, CeilDiv(count, kTaskBytes), count / 4,
               [&](int64_t task, int) {
                 const int64_t first = task * kTaskBytes;
                 RequantizeRoutinesFor(isa).look_up(
                     table, frame.operands[0] + first,
                     std::min(kTaskBytes, count - first),
                     frame.results[0] + first);
               });
      return absl::OkStatus();
    };
    return Launch{.run = run, .aliases = {{Alias::Kind::kOverwrite}}};
  }
};

const ir::Value& InputOf(const ir::Node& step) {
  return *step.As<ir::Fused>()->body->inputs()[0].value;
}

absl::Status CheckTable(const ir::Node& step,
                        const KernelContext& /*context*/) {
  const std::vector<const ir::Node*> members = MembersOf(step);
  return Needs(
      step.operands().size() == 1 && step.results().size() == 1 &&
          IsByte(step.operand(0)->type.dtype) &&
          ir::passes::SameDomain(step.operand(0)->type, step.result()->type) &&
          FunctionOfByte(InputOf(step), members) == members,
      "a function from one byte to another");
}

absl::StatusOr<Binder> CreateTable(const ir::Node& step,
                                   KernelContext& context) {
  GE_ASSIGN_OR_RETURN(const ByteTable table,
                      Tabulate(InputOf(step), MembersOf(step)));
  return TableKernel{table, context.isa()};
}

}  // namespace

void AddByteTableKernels(KernelRegistry& registry) {
  for (const Format layout : {FORMAT_ND, FORMAT_NC1HWC0}) {
    registry.Add({KeyOf("Fused", DT_INT8, layout, "table"), CheckTable,
                  CreateTable, IsBlockedOperand});
  }
}

}  // namespace ge::cpu
