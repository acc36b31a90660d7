#include "engine/cpu/gemm/microkernel.h"

#include <algorithm>
#include <array>

// The table of microkernels. Where several have the same arithmetic, the
// fastest comes first. A row names a function in microkernels/, which gives
// null for an instruction set that it is not written for.
#define GE_MICROKERNELS(ROW)      \
  ROW(Float32Microkernel)         \
  ROW(SparseFloat32Microkernel)   \
  ROW(Bfloat16DotMicrokernel)     \
  ROW(Bfloat16LaneDotMicrokernel) \
  ROW(Int8MatrixMicrokernel)      \
  ROW(Int8LaneDotMicrokernel)     \
  ROW(Int8LongMicrokernel)        \
  ROW(Int8DotMicrokernel)         \
  ROW(Int8PairsMicrokernel)       \
  ROW(Int8WidenedMicrokernel)

namespace ge::cpu {

#define GE_DECLARE(name) const Microkernel* name(Isa isa);
GE_MICROKERNELS(GE_DECLARE)
#undef GE_DECLARE

namespace {

bool CanRun(const Processor& processor, const Microkernel* microkernel) {
  return microkernel && processor.features.Contain(microkernel->needs);
}

}  // namespace

std::vector<const Microkernel*> MicrokernelsFor(const Processor& processor) {
#define GE_CALL(name) name(processor.isa),
  std::vector<const Microkernel*> found = {GE_MICROKERNELS(GE_CALL)};
#undef GE_CALL
  std::erase_if(found, [&](const Microkernel* microkernel) {
    return !CanRun(processor, microkernel);
  });
  return found;
}

const Microkernel* FindMicrokernel(const Processor& processor,
                                   Arithmetic arithmetic) {
  for (const Microkernel* microkernel : MicrokernelsFor(processor)) {
    if (microkernel->arithmetic == arithmetic) return microkernel;
  }
  return nullptr;
}

bool HasByteDots(const Processor& processor) {
  return std::ranges::any_of(
      std::array{Int8DotMicrokernel(processor.isa),
                 Int8LaneDotMicrokernel(processor.isa)},
      [&](const Microkernel* dots) { return CanRun(processor, dots); });
}

}  // namespace ge::cpu
