#include "engine/cpu/search/fourier_plan.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <span>
#include <utility>

#include "ir/ops/fft.h"

namespace ge::cpu {
namespace {

// The factors of `length` that can be radices.
std::vector<int64_t> SmallFactors(int64_t length) {
  std::vector<int64_t> factors;
  const auto divide_by = [&](int64_t radix) {
    for (; length % radix == 0; length /= radix) factors.push_back(radix);
  };
  divide_by(4);
  divide_by(2);
  for (int64_t radix = 3; radix <= kMaxRadix; radix += 2) divide_by(radix);
  return factors;
}

// The first length of 4, 5, 6 or 7 times a power of two that is at least
// `least`.
int64_t QuickLength(int64_t least) {
  const auto unit = static_cast<int64_t>(std::bit_floor<uint64_t>(least) / 4);
  return (least + unit - 1) / unit * unit;
}

void MultiplySignals(std::span<const ir::Complex> factors, int64_t batch,
                     Planes signals) {
  for (const ir::Complex factor : factors) {
    for (int64_t b = 0; b < batch; ++b) {
      const double real = *signals.real;
      const double imaginary = *signals.imaginary;
      *signals.real++ = real * factor.real() - imaginary * factor.imag();
      *signals.imaginary++ = real * factor.imag() + imaginary * factor.real();
    }
  }
}

}  // namespace

FourierPlan::FourierPlan(int64_t length, Isa isa)
    : routine_(FourierRoutineFor(isa)), radices_(SmallFactors(length)) {
  const bool is_direct = std::reduce(radices_.begin(), radices_.end(),
                                     int64_t{1}, std::multiplies()) == length;
  const int64_t size = is_direct ? length : QuickLength(2 * length - 1);
  radices_ = SmallFactors(size);
  roots_.resize(size, 1);
  for (int64_t i = 1; 2 * i <= size; ++i) {
    roots_[i] = ir::Turn(i, size);
    roots_[size - i] = std::conj(roots_[i]);
  }
  if (!is_direct) MakeChirp(length);
}

void FourierPlan::MakeChirp(int64_t length) {
  const int64_t size = room();
  const int64_t plane = size + kPlanePadding;
  std::vector<double> memory(4 * plane);
  Planes filter = {memory.data(), memory.data() + plane};
  Planes spare = {memory.data() + 2 * plane, memory.data() + 3 * plane};
  for (int64_t i = 0; i < length; ++i) {
    const ir::Complex turn =
        chirp_.emplace_back(ir::Turn(i * i % (2 * length), 2 * length));
    for (const int64_t at : {i, (size - i) % size}) {
      filter.real[at] = turn.real() / static_cast<double>(size);
      filter.imaginary[at] = -turn.imag() / static_cast<double>(size);
    }
  }
  RunPasses(1, filter, spare);
  for (int64_t i = 0; i < size; ++i)
    filter_.emplace_back(filter.real[i], filter.imaginary[i]);
}

void FourierPlan::RunPasses(int64_t batch, Planes& signals,
                            Planes& spare) const {
  FourierPass pass = {.before = 1, .after = room(), .roots = roots_.data()};
  for (const int64_t radix : radices_) {
    pass.radix = radix;
    pass.after /= radix;
    routine_(pass, batch, signals, spare);
    pass.before *= radix;
    std::swap(signals, spare);
  }
}

void FourierPlan::Run(int64_t batch, Planes& signals, Planes& spare) const {
  if (chirp_.empty()) return RunPasses(batch, signals, spare);
  MultiplySignals(chirp_, batch, signals);
  for (double* plane : {signals.real, signals.imaginary}) {
    std::fill(plane + chirp_.size() * batch, plane + room() * batch, 0);
  }
  RunPasses(batch, signals, spare);
  MultiplySignals(filter_, batch, signals);
  // Exchanging the two parts before and after a transform inverts it.
  std::swap(signals.real, signals.imaginary);
  RunPasses(batch, signals, spare);
  std::swap(signals.real, signals.imaginary);
  MultiplySignals(chirp_, batch, signals);
}

}  // namespace ge::cpu
