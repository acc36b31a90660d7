#include "engine/cpu/search/fourier_simd.h"

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/search/fourier_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/vectors-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

using WideTag = hn::Repartition<double, Tag>;
constexpr int64_t kWideLanes = kLanes / 2;

// A complex number in each lane.
struct Numbers {
  hn::Vec<WideTag> real;
  hn::Vec<WideTag> imaginary;
};

HWY_INLINE Numbers Plus(Numbers a, Numbers b) {
  return {a.real + b.real, a.imaginary + b.imaginary};
}
HWY_INLINE Numbers Minus(Numbers a, Numbers b) {
  return {a.real - b.real, a.imaginary - b.imaginary};
}
// a + i b and a - i b.
HWY_INLINE Numbers PlusI(Numbers a, Numbers b) {
  return {a.real - b.imaginary, a.imaginary + b.real};
}
HWY_INLINE Numbers MinusI(Numbers a, Numbers b) {
  return {a.real + b.imaginary, a.imaginary - b.real};
}
HWY_INLINE Numbers AddScaled(Numbers sum, Numbers x, double factor) {
  const auto scale = hn::Set(WideTag(), factor);
  return {hn::MulAdd(x.real, scale, sum.real),
          hn::MulAdd(x.imaginary, scale, sum.imaginary)};
}
HWY_INLINE Numbers Times(Numbers x, const std::complex<double>& factor) {
  const auto real = hn::Set(WideTag(), factor.real());
  const auto imaginary = hn::Set(WideTag(), factor.imag());
  return {hn::NegMulAdd(x.imaginary, imaginary, x.real * real),
          hn::MulAdd(x.real, imaginary, x.imaginary * real)};
}

// Transforms an odd number of elements in place. Elements k and radix - k meet
// conjugate roots, so their sum needs only cosines, and their difference sines.
template <size_t kRoom>
HWY_INLINE void OddButterfly(const FourierPass& pass, int64_t radix,
                             std::array<Numbers, kRoom>& x) {
  const int64_t half = radix / 2;
  const Numbers first = x[0];
  std::array<Numbers, kRoom / 2 + 1> sums;
  std::array<Numbers, kRoom / 2 + 1> differences;
#pragma GCC unroll 2
  for (int64_t k = 1; k <= half; ++k) {
    sums[k] = Plus(x[k], x[radix - k]);
    differences[k] = Minus(x[k], x[radix - k]);
    x[0] = Plus(x[0], sums[k]);
  }
#pragma GCC unroll 2
  for (int64_t j = 1; j <= half; ++j) {
    Numbers even = first;
    Numbers odd = {hn::Zero(WideTag()), hn::Zero(WideTag())};
    int64_t power = 0;
#pragma GCC unroll 2
    for (int64_t k = 1; k <= half; ++k) {
      power += power + j < radix ? j : j - radix;
      const std::complex<double>& root =
          pass.roots[power * pass.before * pass.after];
      even = AddScaled(even, sums[k], root.real());
      odd = AddScaled(odd, differences[k], root.imag());
    }
    x[j] = PlusI(even, odd);
    x[radix - j] = MinusI(even, odd);
  }
}

template <size_t kRoom>
HWY_INLINE void Butterfly(const FourierPass& pass, int64_t radix,
                          std::array<Numbers, kRoom>& x) {
  if constexpr (kRoom == 2) {
    x = {Plus(x[0], x[1]), Minus(x[0], x[1])};
  } else if constexpr (kRoom == 4) {
    const Numbers even_sum = Plus(x[0], x[2]);
    const Numbers even_difference = Minus(x[0], x[2]);
    const Numbers odd_sum = Plus(x[1], x[3]);
    const Numbers odd_difference = Minus(x[1], x[3]);
    x = {Plus(even_sum, odd_sum), MinusI(even_difference, odd_difference),
         Minus(even_sum, odd_sum), PlusI(even_difference, odd_difference)};
  } else {
    OddButterfly(pass, radix, x);
  }
}

// The radix is kRoom, unless that is kMaxRadix, which stands for any prime.
//
// The numbers of a run share their roots. The last vector of a run overlaps the
// one before. A run that is shorter than a vector spills into the next, which
// is written later.
template <size_t kRoom>
void RunPassOf(const FourierPass pass, int64_t batch, Planes from, Planes to) {
  const int64_t radix = kRoom == kMaxRadix ? pass.radix : kRoom;
  const int64_t run = pass.before * batch;
  const int64_t last = std::max<int64_t>(run - kWideLanes, 0);
  for (int64_t p = 0; p < pass.after; ++p) {
    for (int64_t next = 0; next < run; next += kWideLanes) {
      const int64_t q = std::min(next, last);
      std::array<Numbers, kRoom> x;
#pragma GCC unroll 5
      for (int64_t k = 0; k < radix; ++k) {
        const int64_t at = (p + k * pass.after) * run + q;
        x[k] = {hn::LoadU(WideTag(), from.real + at),
                hn::LoadU(WideTag(), from.imaginary + at)};
      }
      Butterfly(pass, radix, x);
#pragma GCC unroll 5
      for (int64_t j = 0; j < radix; ++j) {
        const Numbers y =
            j == 0 ? x[0] : Times(x[j], pass.roots[p * j * pass.before]);
        const int64_t at = (p * radix + j) * run + q;
        hn::StoreU(y.real, WideTag(), to.real + at);
        hn::StoreU(y.imaginary, WideTag(), to.imaginary + at);
      }
    }
  }
}

void RunPass(const FourierPass& pass, int64_t batch, Planes from, Planes to) {
  constexpr std::array kByRadix = {RunPassOf<2>, RunPassOf<3>, RunPassOf<4>,
                                   RunPassOf<5>, RunPassOf<kMaxRadix>};
  kByRadix[std::min<int64_t>(pass.radix, 6) - 2](pass, batch, from, to);
}

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

FourierRoutine FourierRoutineFor(Isa isa) {
  return GE_SIMD_SELECT(isa, RunPass);
}

}  // namespace ge::cpu
#endif
