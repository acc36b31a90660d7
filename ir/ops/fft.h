#ifndef GEARSHIFT_IR_OPS_FFT_H_
#define GEARSHIFT_IR_OPS_FFT_H_

#include <complex>
#include <cstdint>
#include <span>
#include <vector>

namespace ge::ir {

using Complex = std::complex<double>;

// exp(-2 pi i * step / steps), exact at the quarter turns.
Complex Turn(uint64_t step, uint64_t steps);

// The discrete Fourier transform of one length, in O(n log n): radix 2 for a
// power of two, and otherwise Bluestein's convolution on top of that.
class Fft {
 public:
  static constexpr int64_t kMaxLength = int64_t{1} << 26;

  // `length` is from 1 to kMaxLength.
  explicit Fft(int64_t length);

  // In place, on `length` values. The inverse divides by the length.
  void Forward(std::span<Complex> values) const;
  void Inverse(std::span<Complex> values) const;

 private:
  void Radix2(std::span<Complex> values) const;

  std::vector<Complex> roots_;  // The first half of the roots of unity.
  // Both are empty for a power of two.
  std::vector<Complex> chirp_;
  std::vector<Complex> chirp_spectrum_;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_FFT_H_
