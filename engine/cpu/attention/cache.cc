// Makes a new cache of keys or values, for a run whose caller holds the old
// one.
#include "ir/ops/cache.h"

#include "engine/cpu/attention/kernels.h"

namespace ge::cpu {
namespace {

template <typename Op>
absl::StatusOr<Launch> BindCache(const Op& op, const ir::Operands& operands,
                                 const ir::ValueType& result) {
  const Extents dims = StoredDims(result);
  const ir::CacheExtents of = {operands[0].dim(2).value(),
                               operands.has(3) ? operands[3].dim(2).value() : 0,
                               dims[2]};
  const int64_t row = dims[3] * ElementSize(result.dtype);
  const int64_t count_stride = operands[1].dim(0) == 1 ? 0 : 1;
  return Launch{[=](const Frame& frame) -> absl::Status {
    const auto rows_of = [&](int64_t sample) {
      return op.Rows(frame.operand<int64_t>(1)[sample * count_stride], of);
    };
    for (int64_t sample = 0; sample < dims[0]; ++sample) {
      GE_RETURN_IF_ERROR(rows_of(sample).status());
    }
    ForTasks(frame.pool, dims[0] * dims[1], Product(dims),
             [&](int64_t head, int /*worker*/) {
               ir::WriteCacheRows(
                   *rows_of(head / dims[1]), row, of.result,
                   frame.operands[0] + head * of.old * row,
                   frame.operand<uint8_t>(3) + head * of.fresh * row,
                   frame.results[0] + head * of.result * row);
             });
    return absl::OkStatus();
  }};
}

template <typename Op>
void AddCacheKernel(KernelRegistry& registry) {
  registry.Add({KeyOf(Op::kTraits.name, DT_UNDEFINED, FORMAT_ND, "rows"),
                [](const ir::Node& /*node*/, const KernelContext& /*context*/) {
                  return absl::OkStatus();
                },
                [](const ir::Node& node,
                   KernelContext& /*context*/) -> absl::StatusOr<Binder> {
                  return [op = *node.As<Op>()](const ir::Operands& operands,
                                               const ir::Types& results) {
                    return BindCache(op, operands, results[0]);
                  };
                }});
}

}  // namespace

void AddCacheKernels(KernelRegistry& registry) {
  AddCacheKernel<ir::AppendCache>(registry);
  AddCacheKernel<ir::TrimCache>(registry);
}

}  // namespace ge::cpu
