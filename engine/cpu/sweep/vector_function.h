#ifndef GEARSHIFT_ENGINE_CPU_SWEEP_VECTOR_FUNCTION_H_
#define GEARSHIFT_ENGINE_CPU_SWEEP_VECTOR_FUNCTION_H_

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "base/isa.h"
#include "graph/types.h"

namespace ge::cpu {

using VectorOperands = std::array<const void*, 3>;
using VectorParameters = std::array<double, 2>;

// Applies an elementwise op to `count` elements, which have the op's own types.
// `out` may be an operand whose elements have the same size.
using VectorFunction = void (*)(const VectorOperands& in,
                                const VectorParameters& parameters,
                                int64_t count, void* out);

// Each of these finds a function by its op's name, or returns null. A
// function's parameters are the op's attributes in order. An attribute that
// chooses another formula has a name instead, such as "GeluTanh", "ShiftLeft"
// and "Remainder", which is a Mod that truncates.

// From float32 to float32.
VectorFunction FindVectorFunction(Isa isa, std::string_view name);
// From float64 to float64, and Pow and Mod of float32.
VectorFunction FindWideFunction(Isa isa, std::string_view name, DataType type);
// Ops on integers and bool, and Where and comparisons of any `type`.
VectorFunction FindExactFunction(Isa isa, std::string_view name, DataType type);
// "Quantize" and "Dequantize" between float32 and bytes of `type`. They read
// one scale, and one zero point if their first parameter is not 0.
VectorFunction FindQuantizer(Isa isa, std::string_view name, DataType type);

// For the tables behind those.
struct NamedFunction {
  std::string_view name;
  VectorFunction function;
};
inline VectorFunction FindNamed(std::string_view name,
                                std::initializer_list<NamedFunction> table) {
  for (const NamedFunction& entry : table) {
    if (entry.name == name) return entry.function;
  }
  return nullptr;
}

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SWEEP_VECTOR_FUNCTION_H_
