#ifndef GEARSHIFT_BASE_ISA_H_
#define GEARSHIFT_BASE_ISA_H_

#include <string_view>
#include <vector>

namespace ge {

// The instruction sets that SIMD code is compiled for.
enum class Isa { kPortable, kNeon, kAvx2, kAvx512 };

// "portable", "neon", "avx2" or "avx512", as GEARSHIFT_MAX_ISA spells them.
std::string_view ToString(Isa isa);

// Those that this processor has, best last, without any above `cap` (a name
// in any letter case; an empty or unknown one caps nothing).
std::vector<Isa> SupportedIsas(std::string_view cap = "");

// The best one that GEARSHIFT_MAX_ISA allows. The variable is read once.
Isa DefaultIsa();

}  // namespace ge

#endif  // GEARSHIFT_BASE_ISA_H_
