#include "engine/cpu/sampling/sampling.h"

#include <algorithm>

namespace ge::cpu {

void AddSamplingKernels(KernelRegistry& registry) {
  AddDepthwiseTransposedKernels(registry);
  AddGridSampleKernels(registry);
  AddRegionKernels(registry);
  AddRowConvKernels(registry);
  AddRowPoolKernels(registry);
}

Reach ReachWithin(const ir::WindowAxis& axis, int64_t output, Range inputs) {
  const int64_t start = output * axis.stride - axis.pad_before;
  const int64_t step = axis.dilation;
  if (start >= inputs.begin && start + (axis.size - 1) * step < inputs.end) {
    return {start, axis.size};
  }
  const int64_t begin =
      std::max<int64_t>(CeilDiv(inputs.begin - start, step), 0);
  const int64_t end = std::min(CeilDiv(inputs.end - start, step), axis.size);
  return {start + begin * step, std::max<int64_t>(end - begin, 0)};
}

int64_t CutsOfWork(int64_t count, int64_t others, int64_t work, int threads) {
  // Under a millisecond, even if each tap takes a cycle of its own.
  constexpr int64_t kTaskTaps = 1 << 20;
  // Shorter tasks would spend their time on getting started.
  constexpr int64_t kLeastTaps = 1 << 13;
  const int64_t shared =
      threads > 1 ? std::min(kAmpleTasks * threads, work / kLeastTaps) : 1;
  const int64_t tasks = std::max(CeilDiv(work, kTaskTaps), shared);
  return std::clamp<int64_t>(CeilDiv(tasks, others), 1, count);
}

absl::Status CheckPlaneSize(int64_t elements) {
  constexpr int64_t kMaxPlane = INT32_MAX - (1 << 24);
  if (elements <= kMaxPlane) return absl::OkStatus();
  return Unimplemented("one channel may have ", kMaxPlane,
                       " elements at most, got ", elements);
}

bool HasSmallSteps(const ir::Window& window) {
  const auto are_small = [](const Extents& list) {
    return std::ranges::all_of(list, [](int64_t n) { return n <= 1 << 16; });
  };
  return are_small(window.strides) && are_small(window.dilations) &&
         are_small(window.pads);
}

bool IsWorthBlocking(const ir::ValueType& x, const ir::Dim& taps, Isa isa) {
  if (!IsImage(x) || 2 * x.dim(1).value() < LanesOf(isa)) return false;
  // Converting a pixel costs about half as much as gathering it.
  const ir::Dim pixels = x.dim(0) * x.dim(2) * x.dim(3);
  return !taps.is_constant() || !pixels.is_constant() ||
         taps.value() >= pixels.value() / 2;
}

}  // namespace ge::cpu
