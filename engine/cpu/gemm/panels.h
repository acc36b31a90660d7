#ifndef GEARSHIFT_ENGINE_CPU_GEMM_PANELS_H_
#define GEARSHIFT_ENGINE_CPU_GEMM_PANELS_H_

#include <cstdint>

#include "engine/cpu/gemm/microkernel.h"
#include "engine/cpu/kernel_support.h"

// Weights in the forms that products read.
namespace ge::cpu {

// The preferred one. Ask for kBfloat16 only once NeedsBfloat16() has passed.
inline const Microkernel& MicrokernelFor(const KernelContext& context,
                                         Arithmetic arithmetic) {
  return *FindMicrokernel(context.processor(), arithmetic);
}

// The one for products of float32 operands, at the precision that was asked
// for.
inline const Microkernel& FloatMicrokernelFor(const KernelContext& context) {
  return MicrokernelFor(context, context.precision == DT_BF16
                                     ? Arithmetic::kBfloat16
                                     : Arithmetic::kFloat32);
}

// OK if the caller asked for bfloat16.
absl::Status NeedsBfloat16(const KernelContext& context);

// A filter as [groups, outputs, inputs, taps], and how its input is stored.
struct FilterShape {
  int64_t groups = 1;
  int64_t outputs;
  int64_t inputs;
  int64_t taps = 1;
  int64_t block;  // Channels in a pixel of the input.
};

// Packs a filter of floats in the panels that `microkernel` reads.
// Their rows go by channel block, tap and word.
absl::StatusOr<GeTensor> PackFilter(const GeTensor& filter,
                                    const FilterShape& shape,
                                    const Microkernel& microkernel,
                                    const KernelContext& context);
// The size of what that gives.
int64_t PackedBytes(const FilterShape& shape, const Microkernel& microkernel);

// Passes panels of `rows` rows of floats through the microkernel's packer. If
// it has none, they stay as they are.
absl::StatusOr<GeTensor> ConvertPanels(const GeTensor& panels, int64_t rows,
                                       const Microkernel& microkernel,
                                       const KernelContext& context);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_GEMM_PANELS_H_
