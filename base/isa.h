#ifndef GEARSHIFT_BASE_ISA_H_
#define GEARSHIFT_BASE_ISA_H_

#include <array>
#include <string_view>

namespace ge {

// The instruction sets that SIMD code is compiled for.
enum class Isa { kPortable, kNeon, kAvx2, kAvx512 };

// The best comes last.
inline constexpr std::array kAllIsas = {Isa::kPortable, Isa::kNeon, Isa::kAvx2,
                                        Isa::kAvx512};

// As GEARSHIFT_MAX_ISA spells it.
constexpr std::string_view ToString(Isa isa) {
  constexpr std::array<std::string_view, kAllIsas.size()> kNames = {
      "portable", "neon", "avx2", "avx512"};
  return kNames[static_cast<size_t>(isa)];
}

}  // namespace ge

#endif  // GEARSHIFT_BASE_ISA_H_
