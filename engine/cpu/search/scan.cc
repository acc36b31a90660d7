// Cumulative sums and products. Each line is scanned by one thread.
#include <algorithm>

#include "engine/cpu/search/kernels.h"
#include "engine/cpu/search/scan_simd.h"
#include "formats/cast.h"
#include "ir/ops/numerics.h"
#include "ir/ops/reference_utils.h"

namespace ge::cpu {
namespace {

constexpr int64_t kScanTask = 1 << 16;

struct BoundScan {
  ScanRoutine routine;
  bool exclusive;
  bool reverse;
  Extents dims;
  int64_t element_size;
  DataType axis_type;

  absl::Status operator()(const Frame& frame) const {
    // No shape depends on the axis, so only the run is sure to know it.
    int64_t axis = 0;
    CastElements(axis_type, frame.operands[1], DT_INT64, &axis, 1);
    GE_ASSIGN_OR_RETURN(axis, ir::NormalizeAxis(axis, std::ssize(dims)));
    const ir::AroundAxis shape(dims, axis);
    const int64_t count = Product(dims);

    // Bands of columns are narrower where that gives an idle thread some work.
    const int64_t share =
        CeilDiv(shape.outer * shape.inner, frame.pool.threads());
    const int64_t width =
        std::min(kMaxScanWidth, RoundUp(share, 4 * kMaxLanes));
    const int64_t bands = CeilDiv(shape.inner, width);
    const int64_t groups =
        std::min(shape.outer, CeilDiv(count / bands, kScanTask));
    ForTasks(frame.pool, groups * bands, count, [&](int64_t task, int) {
      const Range slabs = PartOf(shape.outer, groups, task / bands);
      const int64_t column = task % bands * width;
      const int64_t offset =
          (slabs.begin * shape.extent * shape.inner + column) * element_size;
      routine({.in = frame.operands[0] + offset,
               .out = frame.results[0] + offset,
               .slabs = slabs.size(),
               .extent = shape.extent,
               .inner = shape.inner,
               .width = std::min(width, shape.inner - column),
               .exclusive = exclusive,
               .reverse = reverse});
    });
    return absl::OkStatus();
  }
};

ScanRoutine ScanRoutineOf(const ir::Node& node, const KernelContext& context) {
  return ScanRoutineFor(node.operand(0)->type.dtype,
                        node.As<ir::Cumulative>()->product, context.isa());
}

absl::Status CheckScan(const ir::Node& node, const KernelContext& context) {
  return Needs(ScanRoutineOf(node, context) != nullptr,
               "float32, float64, or integers of 8, 32 or 64 bits");
}

absl::StatusOr<Binder> CreateScan(const ir::Node& node,
                                  KernelContext& context) {
  return
      [op = *node.As<ir::Cumulative>(), routine = ScanRoutineOf(node, context)](
          const ir::Operands& operands, const ir::Types& /*results*/) {
        return Launch{BoundScan{
            routine, op.exclusive, op.reverse, StoredDims(operands[0]),
            ElementSize(operands[0].dtype), operands[1].dtype}};
      };
}

}  // namespace

void AddScanKernel(KernelRegistry& registry) {
  registry.Add({KeyOf("Cumulative", DT_UNDEFINED, FORMAT_ND, "scan"), CheckScan,
                CreateScan});
}

}  // namespace ge::cpu
