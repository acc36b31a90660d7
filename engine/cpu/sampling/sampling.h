#ifndef GEARSHIFT_ENGINE_CPU_SAMPLING_SAMPLING_H_
#define GEARSHIFT_ENGINE_CPU_SAMPLING_SAMPLING_H_

#include <cstdint>

#include "engine/cpu/kernel_support.h"
#include "ir/ops/window.h"

// What the kernels share whose outputs are made of a few taps of their input.
namespace ge::cpu {

void AddDepthwiseTransposedKernels(KernelRegistry& registry);
void AddGridSampleKernels(KernelRegistry& registry);
void AddRegionKernels(KernelRegistry& registry);
void AddRowConvKernels(KernelRegistry& registry);
void AddRowPoolKernels(KernelRegistry& registry);

// The inputs that one output reads along an axis: `count`, from `first` on.
struct Reach {
  int64_t first;
  int64_t count;
};

// Those of the window at `output` that lie within `inputs`.
Reach ReachWithin(const ir::WindowAxis& axis, int64_t output, Range inputs);

// Work is counted in taps. About this many take the time of one of the scalar
// operations that ForTasks counts.
inline constexpr int64_t kTapsPerOperation = 4;

// Into how many tasks to cut `count` items, in each of `others` independent
// pieces, so that tasks are short and every thread has several. All the pieces
// together have `work` taps.
int64_t CutsOfWork(int64_t count, int64_t others, int64_t work, int threads);

// Offsets within a plane are computed in 32-bit lanes.
absl::Status CheckPlaneSize(int64_t elements);

// Whether a window's numbers leave room for the same.
bool HasSmallSteps(const ir::Window& window);

// Whether it pays to convert the plain image `x` to channel blocks before
// reading `taps` scattered pixels of it. A number that is not known is large.
bool IsWorthBlocking(const ir::ValueType& x, const ir::Dim& taps, Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SAMPLING_SAMPLING_H_
