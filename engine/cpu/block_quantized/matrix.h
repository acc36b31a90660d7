#ifndef GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_MATRIX_H_
#define GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_MATRIX_H_

#include <array>
#include <cstdint>

#include "engine/cpu/block_quantized/loops.h"
#include "engine/cpu/kernel_support.h"
#include "ir/ops/block_quantized.h"

namespace ge::cpu {

// The matrix in operands 1 to 3 of a block-quantised op, in panels that are as
// narrow as the operands. A product and a gather of one matrix share them.
class NarrowMatrix {
 public:
  // How many operands, after the first, it takes the place of.
  static constexpr size_t kOperands = 3;

  static absl::Status Check(const ir::Node& node,
                            const ir::BlockQuantization& format);
  static absl::StatusOr<NarrowMatrix> Create(
      const ir::Node& node, const ir::BlockQuantization& format,
      KernelContext& context);

  Digit digit() const { return digit_; }
  int64_t columns() const { return columns_; }  // N.
  int64_t depth() const { return depth_; }      // K.
  int64_t padded_depth() const { return RoundUp(depth_, kGroupLength); }
  int64_t width() const { return width_; }  // The columns of a panel.
  int64_t panels() const { return CeilDiv(columns_, width_); }
  int64_t panel_bytes() const { return width_ * padded_depth() * bits_ / 8; }
  // From one panel to the next, in each stream.
  int64_t panel_stride() const { return panel_bytes() / StreamsFor(bits_); }

  NarrowPanel Panel(int64_t index) const;

 private:
  Digit digit_ = Digit::kBits4;
  int64_t bits_ = 0;
  int64_t columns_ = 0;
  int64_t depth_ = 0;
  int64_t block_ = 0;
  int64_t blocks_ = 0;
  int64_t width_ = 0;
  int64_t scale_bytes_ = 0;
  std::array<float, 16> levels_ = {};
  GeTensor digits_;
  GeTensor scales_;
  GeTensor zeros_;
  // The data of those three, or null.
  const uint8_t* first_digit_ = nullptr;
  const uint8_t* first_scale_ = nullptr;
  const float* first_zero_ = nullptr;
};

void AddBlockQuantizedGatherKernel(KernelRegistry& registry);
void AddBlockQuantizedMatMulKernels(KernelRegistry& registry);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_MATRIX_H_
