#include "ir/ops/fft.h"

#include <bit>
#include <numbers>
#include <utility>

namespace ge::ir {

Complex Turn(uint64_t step, uint64_t steps) {
  const double rest =
      static_cast<double>(step * 4 % steps) / static_cast<double>(steps);
  Complex root = std::polar(1.0, -rest * std::numbers::pi / 2);
  for (uint64_t quarter = step * 4 / steps; quarter > 0; --quarter) {
    root = {root.imag(), -root.real()};
  }
  return root;
}

Fft::Fft(int64_t length) {
  const auto n = static_cast<uint64_t>(length);
  const uint64_t size = std::has_single_bit(n) ? n : std::bit_ceil(2 * n - 1);
  for (uint64_t k = 0; k < size / 2; ++k) roots_.push_back(Turn(k, size));
  if (size == n) return;
  chirp_spectrum_.resize(size);
  for (uint64_t k = 0; k < n; ++k) {
    chirp_.push_back(Turn(k * k % (2 * n), 2 * n));
    chirp_spectrum_[k] = chirp_spectrum_[(size - k) % size] =
        std::conj(chirp_[k]);
  }
  Radix2(chirp_spectrum_);
}

void Fft::Forward(std::span<Complex> values) const {
  if (chirp_.empty()) return Radix2(values);
  std::vector<Complex> work(chirp_spectrum_.size());
  for (size_t k = 0; k < values.size(); ++k) work[k] = values[k] * chirp_[k];
  Radix2(work);
  // Conjugating before and after a transform inverts it.
  for (size_t k = 0; k < work.size(); ++k) {
    work[k] = std::conj(work[k] * chirp_spectrum_[k]);
  }
  Radix2(work);
  for (size_t k = 0; k < values.size(); ++k) {
    values[k] =
        std::conj(work[k]) * chirp_[k] / static_cast<double>(work.size());
  }
}

void Fft::Inverse(std::span<Complex> values) const {
  for (Complex& value : values) value = std::conj(value);
  Forward(values);
  for (Complex& value : values) {
    value = std::conj(value) / static_cast<double>(values.size());
  }
}

void Fft::Radix2(std::span<Complex> values) const {
  const size_t n = values.size();
  for (size_t i = 1, reversed = 0; i < n; ++i) {
    size_t bit = n / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed ^= bit;
    if (i < reversed) std::swap(values[i], values[reversed]);
  }
  for (size_t half = 1; half < n; half *= 2) {
    const size_t stride = n / (2 * half);
    for (size_t start = 0; start < n; start += 2 * half) {
      for (size_t k = 0; k < half; ++k) {
        const Complex odd = values[start + half + k] * roots_[k * stride];
        values[start + half + k] = values[start + k] - odd;
        values[start + k] += odd;
      }
    }
  }
}

}  // namespace ge::ir
