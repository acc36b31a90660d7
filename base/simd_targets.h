#ifndef GEARSHIFT_BASE_SIMD_TARGETS_H_
#define GEARSHIFT_BASE_SIMD_TARGETS_H_

// Chooses Highway's targets, one for each Isa. A SIMD source file includes
// this first, defines HWY_TARGET_INCLUDE as its own path, includes
// hwy/foreach_target.h, and ends with a plain function that dispatches:
//
//   const Kernels& KernelsFor(Isa isa) { return *GE_SIMD_SELECT(isa, kTable); }
//
// Highway's own dispatch is not used, because capping it would also cap the
// host program's.

// The portable target has 128-bit vectors, so that kernels may count on them.
// The GCC fault for which Highway avoids it concerns only 16-bit MulHigh.
#define HWY_BROKEN_EMU128 0

// No kernel uses these instructions, so a processor need not have them.
#define HWY_DISABLE_PCLMUL_AES

#if defined(__clang_analyzer__)
#define HWY_COMPILE_ONLY_EMU128  // Linting one target is enough.
#elif defined(__x86_64__)
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_EMU128))
#elif defined(__aarch64__)
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLED_TARGETS (~(HWY_NEON | HWY_EMU128))
// Every such processor has NEON. Expecting to dispatch, Highway would compile
// it with the cryptography extension, which a Raspberry Pi 4 lacks.
#include <hwy/detect_targets.h>
#undef HWY_HAVE_RUNTIME_DISPATCH
#define HWY_HAVE_RUNTIME_DISPATCH 0
#else
#define HWY_COMPILE_ONLY_EMU128
#endif

#include "base/isa.h"

// The address of the function or object `name` as compiled for `isa`.
#if defined(HWY_COMPILE_ONLY_EMU128)
#define GE_SIMD_SELECT(isa, name) (static_cast<void>(isa), &N_EMU128::name)
#elif defined(__x86_64__)
#define GE_SIMD_SELECT(isa, name)              \
  ((isa) == ::ge::Isa::kAvx512 ? &N_AVX3::name \
   : (isa) == ::ge::Isa::kAvx2 ? &N_AVX2::name \
                               : &N_EMU128::name)
#else
#define GE_SIMD_SELECT(isa, name) \
  ((isa) == ::ge::Isa::kNeon ? &N_NEON::name : &N_EMU128::name)
#endif

#endif  // GEARSHIFT_BASE_SIMD_TARGETS_H_
