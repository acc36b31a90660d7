#include "base/isa.h"

#include <array>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "base/logging.h"
#include "base/strings.h"

namespace ge {
namespace {

constexpr std::array kAllIsas = {Isa::kPortable, Isa::kNeon, Isa::kAvx2,
                                 Isa::kAvx512};

bool ProcessorHas(Isa isa) {
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") &&
                    __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  if (isa == Isa::kAvx2) return avx2;
  if (isa == Isa::kAvx512) {
    return avx2 && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw");
  }
#elif defined(__aarch64__)
  if (isa == Isa::kNeon) return true;
#endif
  return isa == Isa::kPortable;
}

}  // namespace

std::string_view ToString(Isa isa) {
  constexpr std::array<std::string_view, kAllIsas.size()> kNames = {
      "portable", "neon", "avx2", "avx512"};
  return kNames[static_cast<size_t>(isa)];
}

std::vector<Isa> SupportedIsas(std::string_view cap) {
  std::vector<Isa> supported;
  for (const Isa isa : kAllIsas) {
    if (ProcessorHas(isa)) supported.push_back(isa);
    if (absl::EqualsIgnoreCase(ToAbsl(cap), ToAbsl(ToString(isa)))) {
      return supported;
    }
  }
  if (!cap.empty()) {
    Log(Severity::kWarning,
        StrCat("GEARSHIFT_MAX_ISA=", Quoted(cap),
               " is ignored; expected one of ", StrJoin(kAllIsas, ", ")));
  }
  return supported;
}

Isa DefaultIsa() {
  static const Isa kDefault = [] {
    const char* cap = std::getenv("GEARSHIFT_MAX_ISA");
    return SupportedIsas(cap ? cap : "").back();
  }();
  return kDefault;
}

}  // namespace ge
