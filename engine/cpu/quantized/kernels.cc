#include "engine/cpu/quantized/kernels.h"

#include <algorithm>

namespace ge::cpu {

absl::Status NeedsWindowThatFits(const ir::Window& window,
                                 const Extents& size) {
  const auto fits = [](const Extents& extents) {
    return std::ranges::all_of(extents, [](int64_t n) { return n <= 1 << 12; });
  };
  return Needs(fits(size) && fits(window.strides) && fits(window.dilations) &&
                   fits(window.pads),
               "a window of a modest size");
}

void ForPlaneParts(ThreadPool& pool, const BytePlanes& planes, int64_t work,
                   absl::FunctionRef<void(int64_t, Range, int)> visit) {
  // It keeps a task well under a millisecond.
  constexpr int64_t kMaxTaskWork = 1 << 20;
  const int threads = pool.threads();
  const int64_t count = planes.images * planes.blocks;
  const bool in_slabs = planes.images == 1 &&
                        SplitsIntoSlabs(planes.rows * planes.width, threads);
  const int64_t slabs = std::min(
      planes.rows, RoundUp(std::max<int64_t>(work / count / kMaxTaskWork, 1),
                           int64_t{in_slabs ? threads : 1}));
  const int64_t tasks = std::min(
      count * slabs, std::max(kAmpleTasks * threads, work / kMaxTaskWork));
  ForTasks(pool, tasks, work, [&](int64_t task, int worker) {
    // Parts go by slab, and then by plane.
    const Range parts = PartOf(count * slabs, tasks, task);
    for (int64_t part = parts.begin; part < parts.end; ++part) {
      visit(part % count, PartOf(planes.rows, slabs, part / count), worker);
    }
  });
}

void AddQuantizedKernels(KernelRegistry& registry) {
  AddExtremesKernel(registry);
  AddPerAxisKernels(registry);
  AddByteArithmeticKernels(registry);
  AddBytePoolKernels(registry);
  AddByteTableKernels(registry);
  AddIntegerMatMulKernels(registry);
  // The general convolution first: the depthwise one is preferred to it.
  AddIntegerConvKernels(registry);
  AddIntegerDepthwiseKernels(registry);
}

}  // namespace ge::cpu
