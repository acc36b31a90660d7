#include "engine/cpu/gemm/panels.h"

#include <algorithm>

namespace ge::cpu {

absl::Status NeedsBfloat16(const KernelContext& context) {
  return Needs(context.precision == DT_BF16, "the precision bf16");
}

absl::StatusOr<GeTensor> PackFilter(const GeTensor& filter,
                                    const FilterShape& shape,
                                    const Microkernel& microkernel,
                                    const KernelContext& context) {
  const Extents dims = {shape.groups, shape.outputs, shape.inputs, shape.taps};
  const int64_t block = shape.block;
  const int64_t width = microkernel.panel_width;
  GE_ASSIGN_OR_RETURN(
      const GeTensor panels,
      Pack(filter, dims,
           {BlocksOf(1, width), BlocksOf(2, block), WholeAxis(3),
            WithinBlock(2, block), WithinBlock(1, width)},
           context));
  return ConvertPanels(panels, RoundUp(shape.inputs, block) * shape.taps,
                       microkernel, context);
}

int64_t PackedBytes(const FilterShape& shape, const Microkernel& microkernel) {
  const int64_t rows = RoundUp(shape.inputs, shape.block) * shape.taps;
  return shape.groups * RoundUp(shape.outputs, microkernel.panel_width) *
         microkernel.Words(rows) * kFloatBytes;
}

absl::StatusOr<GeTensor> ConvertPanels(const GeTensor& panels, int64_t rows,
                                       const Microkernel& microkernel,
                                       const KernelContext& context) {
  if (!microkernel.packs()) return panels;
  const int64_t width = microkernel.panel_width;
  const int64_t count =
      Product(DimsOf(panels)) / std::max<int64_t>(rows * width, 1);
  const int64_t depth = microkernel.Words(rows);
  GE_ASSIGN_OR_RETURN(GeTensor converted,
                      AllocateTensor(DT_UINT32, {count, depth, width}));
  float* const words = MutableElementsOf<float>(converted).data();
  context.pool.For(count, [&](int64_t panel, int /*worker*/) {
    microkernel.pack_b({Floats(panels) + panel * rows * width, width, rows,
                        width, words + panel * depth * width, width});
  });
  return converted;
}

}  // namespace ge::cpu
