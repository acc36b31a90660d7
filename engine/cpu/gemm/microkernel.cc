#include "engine/cpu/gemm/microkernel.h"

// The table of microkernels. Where several have the same arithmetic, the
// fastest comes first. A row names a function in microkernels/, which gives
// null for an instruction set that it is not written for.
#define GE_MICROKERNELS(ROW)    \
  ROW(Float32Microkernel)       \
  ROW(SparseFloat32Microkernel) \
  ROW(Bfloat16DotMicrokernel)   \
  ROW(Int8DotMicrokernel)       \
  ROW(Int8PairsMicrokernel)     \
  ROW(Int8WidenedMicrokernel)

namespace ge::cpu {

#define GE_DECLARE(name) const Microkernel* name(Isa isa);
GE_MICROKERNELS(GE_DECLARE)
#undef GE_DECLARE

std::vector<const Microkernel*> MicrokernelsFor(const Processor& processor) {
#define GE_CALL(name) name(processor.isa),
  std::vector<const Microkernel*> found = {GE_MICROKERNELS(GE_CALL)};
#undef GE_CALL
  std::erase_if(found, [&](const Microkernel* microkernel) {
    return !microkernel || !processor.features.Contain(microkernel->needs);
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

}  // namespace ge::cpu
