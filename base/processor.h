#ifndef GEARSHIFT_BASE_PROCESSOR_H_
#define GEARSHIFT_BASE_PROCESSOR_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/isa.h"  // IWYU pragma: export

namespace ge {

// An extension of the base instructions. processor.cc has a row for each.
enum class Feature {
  kSse2,
  kSsse3,
  kSse41,
  kSse42,
  kAvx,
  kAvx2,
  kBmi,
  kBmi2,
  kFma,
  kF16c,
  kAvx512F,
  kAvx512Vl,
  kAvx512Dq,
  kAvx512Bw,
  kAvx512Bf16,
  kAvx512Vnni,
  kAvxVnni,
  kNeon,
  kDotProd,
  kI8mm,
  kBf16,
  // No instruction: vector additions have units of their own, as many as
  // multiply-adds have, and running both at once has been measured to pay.
  kSeparateAdders,
};

class Features {
 public:
  constexpr Features() = default;
  constexpr Features(std::initializer_list<Feature> list) {
    for (const Feature feature : list) {
      bits_ |= uint64_t{1} << static_cast<int>(feature);
    }
  }

  constexpr bool Contain(Features other) const {
    return (other.bits_ & ~bits_) == 0;
  }
  constexpr Features operator+(Features other) const {
    other.bits_ |= bits_;
    return other;
  }
  constexpr Features operator-(Features other) const {
    other.bits_ = bits_ & ~other.bits_;
    return other;
  }

 private:
  uint64_t bits_ = 0;
};

// As compilers spell them: "avx2,fma".
std::string ToString(Features features);

// Every feature that code compiled for `isa` may use.
Features FeaturesOf(Isa isa);

// All that the library knows about the processor. Tests may describe another,
// as long as it has no feature that the real one lacks.
struct Processor {
  // Asks the processor for its features, and reads the rest from the sys/
  // folder in `root`. What that does not tell keeps its default.
  static Processor Detect(const std::string& root = "");

  // The instruction sets for which it has every feature, the best last.
  std::vector<Isa> Isas() const;
  // A copy that uses the best instruction set up to `limit`.
  Processor LimitedTo(Isa limit) const;

  Isa isa = Isa::kPortable;  // The one to use.
  Features features;
  int64_t l1_bytes = 32 << 10;  // For data, in one core.
  int64_t l2_bytes = 1 << 20;
  int64_t l3_bytes = 32 << 20;
  // For each logical processor, the lowest-numbered one on the same physical
  // core. Those past the end have a core to themselves.
  std::vector<int> first_sibling;
};

// The real one, limited by GEARSHIFT_MAX_ISA. It is detected once.
const Processor& ThisProcessor();

inline Isa DefaultIsa() { return ThisProcessor().isa; }

// The physical cores that this thread may use, within its affinity mask and the
// quota of its cgroup. A second thread on a core would only compete for the
// same vector units.
int AvailableCores(const Processor& processor = ThisProcessor());

}  // namespace ge

#endif  // GEARSHIFT_BASE_PROCESSOR_H_
