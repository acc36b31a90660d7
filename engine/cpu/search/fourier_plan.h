#ifndef GEARSHIFT_ENGINE_CPU_SEARCH_FOURIER_PLAN_H_
#define GEARSHIFT_ENGINE_CPU_SEARCH_FOURIER_PLAN_H_

#include <complex>
#include <cstdint>
#include <vector>

#include "base/isa.h"
#include "engine/cpu/search/fourier_simd.h"

namespace ge::cpu {

// The forward transform of one length, for batches of signals. A length with
// only small factors takes a pass for each. Any other becomes a convolution of
// a length that has, by Bluestein's algorithm.
class FourierPlan {
 public:
  FourierPlan(int64_t length, Isa isa);

  // The elements that each signal needs room for, in the planes.
  int64_t room() const { return std::ssize(roots_); }

  // Transforms `signals`. It may exchange them with `spare`, which is as large.
  void Run(int64_t batch, Planes& signals, Planes& spare) const;

 private:
  using Numbers = std::vector<std::complex<double>>;

  void RunPasses(int64_t batch, Planes& signals, Planes& spare) const;
  void MakeChirp(int64_t length);

  FourierRoutine routine_;
  std::vector<int64_t> radices_;
  Numbers roots_;
  // Both are empty unless there is a convolution.
  Numbers chirp_;
  Numbers filter_;  // Its spectrum, divided by its length.
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SEARCH_FOURIER_PLAN_H_
