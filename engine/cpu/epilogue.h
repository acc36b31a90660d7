#ifndef GEARSHIFT_ENGINE_CPU_EPILOGUE_H_
#define GEARSHIFT_ENGINE_CPU_EPILOGUE_H_

#include <optional>

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/simd/finish.h"
#include "engine/cpu/sweep_program.h"

namespace ge::cpu {

// The ops that follow the convolution or product of a step, each done at the
// cheapest point that it can be:
//   1. bias, a residual and a clamp while the sums are in registers;
//   2. one activation while the kernel's tile is in the cache;
//   3. whatever is left as a sweep over the result, in place.
class Epilogue {
 public:
  // Includes the bias of a Conv, which must be constant.
  static absl::StatusOr<Epilogue> Create(const ir::Node& step,
                                         const KernelContext& context);

  // Part 1 for the columns from `column` on, whose results start at `offset`.
  Finish FinishAt(const Frame& frame, int64_t column, int64_t offset) const;

  // Part 2 on `runs` runs of `length` results.
  void Activate(float* results, int64_t length, int64_t runs = 1,
                int64_t stride = 0) const;

  // Adds part 3 to the kernel's launch, and lets it overwrite the residual.
  // The result refers to this object.
  absl::StatusOr<Launch> Complete(Launch launch, const ir::Operands& operands,
                                  const ir::Types& results) const;

 private:
  absl::Status SetBias(const ir::Value& bias, const KernelContext& context);
  bool TakeClamp(const ir::Node& node);

  std::optional<GeTensor> bias_;
  std::optional<Source> residual_;
  bool overwrites_residual_ = false;
  Finish bounds_;
  std::optional<VectorOp> activation_;
  std::optional<SweepProgram> rest_;
  int threads_ = 1;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_EPILOGUE_H_
