#ifndef GEARSHIFT_ENGINE_CPU_QUANTIZED_KERNELS_H_
#define GEARSHIFT_ENGINE_CPU_QUANTIZED_KERNELS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "engine/cpu/kernel_support.h"
#include "engine/cpu/quantized/bytes_simd.h"
#include "ir/ops/window.h"

// What the kernels on 8-bit integers share.
namespace ge::cpu {

void AddByteArithmeticKernels(KernelRegistry& registry);
void AddBytePoolKernels(KernelRegistry& registry);
void AddByteTableKernels(KernelRegistry& registry);
void AddIntegerConvKernels(KernelRegistry& registry);
void AddIntegerDepthwiseKernels(KernelRegistry& registry);
void AddIntegerMatMulKernels(KernelRegistry& registry);
void AddExtremesKernel(KernelRegistry& registry);
void AddPerAxisKernels(KernelRegistry& registry);

// OK if `step` convolves an image of bytes with constant weights.
absl::Status CheckIntegerConv(const ir::Node& step,
                              const KernelContext& context);

// OK unless the window is so large that its padded rows may not fit in memory.
absl::Status NeedsWindowThatFits(const ir::Window& window, const Extents& size);

inline WindowRun RunOf(const ir::WindowAxis& axis, Range outputs) {
  return {axis.input,
          axis.size,
          axis.stride,
          axis.dilation,
          outputs.begin * axis.stride - axis.pad_before,
          outputs.size()};
}

// The operands of a group got their layouts before it was made.
inline bool IsBlockedOperand(const ir::Node& step, size_t index) {
  return step.operand(index)->type.storage.has_value();
}

// Whether `mean` is a ReduceMean of each plane of a blocked image that one
// scale and zero point dequantise. A kernel takes those two nodes as one step.
bool IsMeanOfBytes(const ir::Node& mean);

// The planes of a blocked image, each of `rows` by `width` pixels.
struct BytePlanes {
  int64_t images;
  int64_t blocks;
  int64_t rows;
  int64_t width;
};

// Shares out parts of the planes, and calls visit(plane, rows, worker) for
// each. `work` is as in ForTasks().
void ForPlaneParts(ThreadPool& pool, const BytePlanes& planes, int64_t work,
                   absl::FunctionRef<void(int64_t, Range, int)> visit);

// Gives out parts of a step's scratch memory, each aligned to a cache line.
class ScratchLayout {
 public:
  // Returns the offset of `count` more elements.
  template <typename T>
  int64_t Add(int64_t count) {
    const int64_t offset = bytes_;
    bytes_ += RoundUp(count * int64_t{sizeof(T)}, int64_t{64});
    return offset;
  }
  int64_t bytes() const { return bytes_; }

 private:
  int64_t bytes_ = 0;
};

inline int32_t* IntegersAt(uint8_t* scratch, int64_t offset) {
  return reinterpret_cast<int32_t*>(scratch + offset);
}

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_QUANTIZED_KERNELS_H_
