#ifndef GEARSHIFT_ENGINE_CPU_GEMM_EPILOGUE_H_
#define GEARSHIFT_ENGINE_CPU_GEMM_EPILOGUE_H_

#include <optional>

#include "engine/cpu/gemm/finish.h"
#include "engine/cpu/gemm/requantize_simd.h"
#include "engine/cpu/kernel_support.h"
#include "engine/cpu/sweep/code.h"

namespace ge::cpu {

// The CPU's epilogue (engine/kernel/epilogue.h), and whatever else follows the
// convolution or product of a step. Each op is done where it is cheapest:
//   1. bias, a residual and a clamp while the sums are in registers, and for a
//      product of bytes its scales, its quantisation and a table for what
//      depends on that byte alone;
//   2. one activation while the kernel's tile is in the cache;
//   3. whatever is left as a sweep over the result, in place.
class Epilogue {
 public:
  // Covers the members of `step` between `anchor` and the next convolution,
  // and the bias of a Conv, which must be constant.
  static absl::StatusOr<Epilogue> Create(const ir::Node& step,
                                         const ir::Node& anchor,
                                         const KernelContext& context);

  // Whether it has only parts 1 and 2, and reads nothing but the sums.
  bool is_local() const { return !residual_ && !rest_; }

  // Part 1 for the columns from `column` on, whose results start at `offset`.
  Finish FinishAt(const Frame& frame, int64_t column, int64_t offset) const;
  // The same for a product of bytes.
  Requantization RequantizationAt(const Frame& frame, int64_t column,
                                  int64_t offset) const;

  // Part 2 on `runs` runs of `length` results.
  void Activate(float* results, int64_t length, int64_t runs = 1,
                int64_t stride = 0) const;

  // Adds part 3 to the kernel's launch, and lets it overwrite the residual.
  // The result refers to this object.
  absl::StatusOr<Launch> Complete(Launch launch, const ir::Operands& operands,
                                  const ir::Types& results) const;

 private:
  class Chain;

  // Each of these takes from the chain what it can.
  absl::Status TakeScales(Chain& chain);
  absl::Status TakeBias(Chain& chain, const KernelContext& context);
  void TakeFakeQuantize(Chain& chain);
  absl::Status TakeResidual(Chain& chain);
  void TakeClamp(Chain& chain);
  absl::Status TakeQuantize(Chain& chain);
  void TakeActivation(Chain& chain, Isa isa);

  bool of_bytes_ = false;
  DataType stored_type_ = DT_FLOAT;  // Of what parts 1 and 2 give.
  std::optional<Source> scales_;
  std::optional<GeTensor> bias_;
  std::optional<Source> residual_;
  bool residual_is_bytes_ = false;
  bool overwrites_residual_ = false;
  // Without its pointers. Sums of floats use only its Finish.
  Requantization requantization_;
  std::optional<ByteTable> table_;
  std::optional<VectorOp> activation_;
  std::optional<SweepCode> rest_;
  int threads_ = 1;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_GEMM_EPILOGUE_H_
