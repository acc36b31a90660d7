#ifndef GEARSHIFT_ENGINE_CPU_PANELS_H_
#define GEARSHIFT_ENGINE_CPU_PANELS_H_

#include <cstdint>
#include <optional>

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/simd/gemm.h"

// Weights in the forms that products read.
namespace ge::cpu {

// The fastest way to multiply bytes that the processor has.
Dot ByteDotFor(Isa isa);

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

// In panels of `width` columns, whose rows go by channel block, tap and word.
// The filter is of floats, or for a product of bytes of int8.
absl::StatusOr<GeTensor> PackFilter(const GeTensor& filter,
                                    const FilterShape& shape, int64_t width,
                                    Dot dot, const KernelContext& context);

// The size of what that gives.
int64_t PackedBytes(const FilterShape& shape, int64_t width, Dot dot);

// Float panels of `rows` rows each, in bfloat16.
absl::StatusOr<GeTensor> NarrowPanels(const GeTensor& panels, int64_t rows,
                                      const KernelContext& context);

// Weights of uint8 less 128, as int8. Others as they are.
absl::StatusOr<GeTensor> SignedIfBytes(const GeTensor& weights);

// What takes the zero points out of the sums of an IntegerMatMul or
// IntegerConv whose weights went through SignedIfBytes().
class ZeroPoints {
 public:
  // Whether the types and the zero points are ones that this can serve.
  static absl::Status Check(const ir::Node& anchor);
  // Whether all the weights' zero points are 0 once they are signed.
  static bool IsSymmetric(const ir::Node& anchor);

  static absl::StatusOr<ZeroPoints> Create(const ir::Node& step,
                                           const FilterShape& shape,
                                           KernelContext& context);

  // That of the first operand.
  uint8_t Zero(const Frame& frame) const {
    return zero_ ? *zero_->bytes(frame) : 0;
  }
  // For the columns from `column` on.
  void Fill(const Frame& frame, int64_t column, Requantization& how) const;

 private:
  std::optional<Source> zero_;
  GeTensor column_sums_;
  // Empty if the weights are symmetric.
  std::vector<int32_t> column_zeros_;
  GeTensor ones_;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_PANELS_H_
