#ifndef GEARSHIFT_ENGINE_CPU_SIMD_ELEMENTWISE_H_
#define GEARSHIFT_ENGINE_CPU_SIMD_ELEMENTWISE_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "base/isa.h"

namespace ge::cpu {

using VectorOperands = std::array<const float*, 3>;
using VectorParameters = std::array<float, 2>;

// Applies an elementwise op to `count` floats. A bool is 0 or 1. `out` may be
// one of the operands.
using VectorFunction = void (*)(const VectorOperands& in,
                                const VectorParameters& parameters,
                                int64_t count, float* out);

// By the op's name, or "GeluTanh", "QuantizeAroundZero", "Copy", or for a cast
// "ToBool", "ToFloat16" or "ToBfloat16".
// Null if there is none. Parameters are the op's attributes, in order, or the
// range of a quantised type.
VectorFunction FindVectorFunction(Isa isa, std::string_view name);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SIMD_ELEMENTWISE_H_
