#ifndef GEARSHIFT_ENGINE_CPU_SIMD_BYTE_GEMM_H_
#define GEARSHIFT_ENGINE_CPU_SIMD_BYTE_GEMM_H_

#include "engine/cpu/simd/gemm.h"

namespace ge::cpu {

// The part of GemmFunctionFor() that multiplies bytes.
GemmFunction ByteGemmFunctionFor(Isa isa, Dot dot);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SIMD_BYTE_GEMM_H_
