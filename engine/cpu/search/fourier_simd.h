#ifndef GEARSHIFT_ENGINE_CPU_SEARCH_FOURIER_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_SEARCH_FOURIER_SIMD_H_

#include <complex>
#include <cstdint>

#include "base/isa.h"

namespace ge::cpu {

// The largest prime that a pass takes as its radix.
inline constexpr int64_t kMaxRadix = 61;
// Each plane needs this many finite numbers after its end. A pass may read and
// overwrite them.
inline constexpr int64_t kPlanePadding = 8;

// A batch of signals. Element i of signal b is at i * batch + b in both planes.
struct Planes {
  double* real;
  double* imaginary;
};

// One pass of Stockham's transform, which needs no reordering afterwards.
struct FourierPass {
  int64_t radix;   // 4, or a prime.
  int64_t before;  // The product of the radices of the earlier passes.
  int64_t after;   // The same for the later ones.
  // The powers of exp(-2 pi i / length), where length is the three's product.
  const std::complex<double>* roots;
};

using FourierRoutine = void (*)(const FourierPass& pass, int64_t batch,
                                Planes from, Planes to);

FourierRoutine FourierRoutineFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SEARCH_FOURIER_SIMD_H_
