#include "ir/ops/numerics.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <random>

#include "ir/ops/fft.h"
#include "ir/ops/lines.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/threefry.h"

namespace ge::ir {
namespace {

absl::StatusOr<Dim> ReadScalar(const ValueType& type, std::string_view what) {
  GE_RETURN_IF_ERROR(RequireIndexType(type, what));
  GE_RETURN_IF_ERROR(RequireScalar(type, what));
  return type.elements ? type.elements->front() : Dim();
}

// Gaussian elimination with partial pivoting, in place.
double Eliminate(std::span<double> matrix, int64_t n) {
  const auto row = [&](int64_t i) { return matrix.subspan(i * n, n); };
  double determinant = 1;
  for (int64_t k = 0; k < n && determinant != 0; ++k) {
    int64_t pivot = k;
    for (int64_t i = k + 1; i < n; ++i) {
      if (std::abs(row(i)[k]) > std::abs(row(pivot)[k])) pivot = i;
    }
    if (pivot != k) std::ranges::swap_ranges(row(k), row(pivot));
    determinant *= pivot != k ? -row(k)[k] : row(k)[k];
    for (int64_t i = k + 1; i < n; ++i) {
      const double factor = row(i)[k] / row(k)[k];
      for (int64_t j = k; j < n; ++j) row(i)[j] -= factor * row(k)[j];
    }
  }
  return determinant;
}

// Fills the upper half of the spectrum of a real signal from the lower.
void MirrorSpectrum(std::span<Complex> spectrum) {
  const size_t n = spectrum.size();
  for (size_t i = n / 2 + 1; i < n; ++i) {
    spectrum[i] = std::conj(spectrum[n - i]);
  }
}

Dim DefaultLength(const Fourier& op, const Dim& extent) {
  return op.inverse && op.onesided ? (extent - 1) * 2 : extent;
}

// Element `i` of the stream of `key`, in [0, 1). A counter gives two floats, or
// one double.
double Uniform(DataType dtype, uint64_t key, uint64_t i) {
  if (dtype == DT_DOUBLE) return (Threefry(key, i) >> 11) * 0x1p-53;
  const auto word = static_cast<uint32_t>(Threefry(key, i / 2) >> (i % 2 * 32));
  return (word >> 8) * 0x1p-24;
}

// Box and Muller's transform makes each pair of uniform elements normal.
double Normal(DataType dtype, uint64_t key, uint64_t i) {
  const uint64_t pair = i - i % 2;
  const double radius = std::sqrt(-2 * std::log(1 - Uniform(dtype, key, pair)));
  const double angle =
      2 * std::numbers::pi * (Uniform(dtype, key, pair + 1) - 0.5);
  return radius * (i == pair ? std::cos(angle) : std::sin(angle));
}

}  // namespace

absl::StatusOr<ValueType> BitCast::Infer(const Operands& in) const {
  if (ElementSize(to) == 0 || BitWidth(to) != BitWidth(in[0].dtype)) {
    return InvalidArgument("expected a type as wide as ", in[0].dtype, ", got ",
                           to);
  }
  return ValueType::Tensor(to, in[0].shape);
}

absl::Status BitCast::Reference(Arguments in, Results out) const {
  const int64_t size = in[0].count() * ElementSize(to);
  if (to == DT_BOOL) {  // Kernels count on exactly 0 or 1.
    CastElements(DT_UINT8, in[0].bytes(), to, out[0].mutable_bytes(), size);
  } else {
    std::memcpy(out[0].mutable_bytes(), in[0].bytes(), size);
  }
  return absl::OkStatus();
}

absl::StatusOr<ValueType> Cumulative::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireNumber(in[0], "x"));
  GE_ASSIGN_OR_RETURN(const Dim axis, ReadScalar(in[1], "axis"));
  if (axis.is_constant() && in[0].shape) {
    GE_RETURN_IF_ERROR(NormalizeAxis(axis.value(), in[0].rank()).status());
  }
  return TensorLike(in[0]);
}

absl::Status Cumulative::Reference(Arguments in, Results out) const {
  const AroundAxis shape(in[0].dims(),
                         FromStart(ReadAs<int64_t>(in[1])[0], in[0].rank()));
  WithAccumulatorType(in[0].dtype(), [&]<typename T>(T) {
    std::vector<T> values = ReadAs<T>(in[0]);
    for (int64_t line = 0; line < shape.outer * shape.inner; ++line) {
      T total = product ? 1 : 0;
      for (int64_t i = 0; i < shape.extent; ++i) {
        T& value =
            values[LineOffset(shape, line, reverse ? shape.extent - 1 - i : i)];
        const T next = product ? total * value : total + value;
        value = exclusive ? total : next;
        total = next;
      }
    }
    WriteTo(out[0], values);
  });
  return absl::OkStatus();
}

absl::StatusOr<ValueType> Determinant::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireFloat(in[0], "x"));
  GE_RETURN_IF_ERROR(RequireMinRank(in[0], 2, "x"));
  GE_RETURN_IF_ERROR(
      RequireExtent(in[0].dim(-1), in[0].dim(-2), "the number of columns"));
  ValueType result = TensorLike(in[0]);
  if (result.shape) result.shape->resize(result.rank() - 2);
  return result;
}

absl::Status Determinant::Reference(Arguments in, Results out) const {
  const int64_t n = in[0].dims().back();
  std::vector<double> matrices = ReadAs<double>(in[0]);
  std::vector<double> results(out[0].count());
  for (int64_t i = 0; i < out[0].count(); ++i) {
    results[i] = Eliminate(std::span(matrices).subspan(i * n * n, n * n), n);
  }
  WriteTo(out[0], results);
  return absl::OkStatus();
}

absl::StatusOr<ValueType> Fourier::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireFloat(in[0], "x"));
  GE_RETURN_IF_ERROR(RequireMinRank(in[0], 2, "x"));
  GE_ASSIGN_OR_RETURN(const Dim any_axis, ReadScalar(in[1], "axis"));
  if (!in[0].shape) return TensorLike(in[0]);
  if (Differ(in[0].dim(-1), 1) && Differ(in[0].dim(-1), 2)) {
    return InvalidArgument("the last extent must be 1 or 2, got ", in[0]);
  }
  Dims shape = any_axis.is_constant() ? *in[0].shape : Dims(in[0].rank());
  shape.back() = inverse && onesided ? 1 : 2;
  if (any_axis.is_constant()) {
    GE_ASSIGN_OR_RETURN(const int64_t axis,
                        NormalizeAxis(any_axis.value(), in[0].rank()));
    if (axis == in[0].rank() - 1) {
      return InvalidArgument("the axis must not be the last one");
    }
    Dim length = DefaultLength(*this, shape[axis]);
    if (in.has(2)) {
      GE_ASSIGN_OR_RETURN(length, ReadScalar(in[2], "length"));
    }
    if (length.is_constant()) {
      GE_RETURN_IF_ERROR(
          RequireInRange(length.value(), 1, Fft::kMaxLength, "the length"));
    }
    shape[axis] = onesided && !inverse ? DivideDown(length, 2) + 1 : length;
  }
  return ValueType::Tensor(in[0].dtype, std::move(shape));
}

absl::Status Fourier::Reference(Arguments in, Results out) const {
  const int64_t axis = FromStart(ReadAs<int64_t>(in[1])[0], in[0].rank());
  const AroundAxis from(std::span(in[0].dims()).first(in[0].rank() - 1), axis);
  const AroundAxis to(std::span(out[0].dims()).first(in[0].rank() - 1), axis);
  const int64_t parts_in = in[0].dims().back();
  const int64_t parts_out = out[0].dims().back();
  const int64_t length = in[2].has_value()
                             ? ReadAs<int64_t>(in[2])[0]
                             : DefaultLength(*this, from.extent).value();
  const std::vector<double> x = ReadAs<double>(in[0]);
  std::vector<double> y(out[0].count());
  const Fft fft(length);
  std::vector<Complex> signal(length);
  for (int64_t line = 0; line < from.outer * from.inner; ++line) {
    std::ranges::fill(signal, 0);
    for (int64_t i = 0; i < std::min(length, from.extent); ++i) {
      const double* parts = &x[LineOffset(from, line, i) * parts_in];
      signal[i] = {parts[0], parts_in == 2 ? parts[1] : 0};
    }
    if (inverse && onesided) MirrorSpectrum(signal);
    inverse ? fft.Inverse(signal) : fft.Forward(signal);
    for (int64_t i = 0; i < to.extent; ++i) {
      double* parts = &y[LineOffset(to, line, i) * parts_out];
      parts[0] = signal[i].real();
      // These bins of a real signal have no imaginary part, not even noise.
      const bool is_real = parts_in == 1 && (i == 0 || 2 * i == length);
      if (parts_out == 2) parts[1] = is_real ? 0 : signal[i].imag();
    }
  }
  WriteTo(out[0], y);
  return absl::OkStatus();
}

absl::StatusOr<ValueType> Random::Infer(const Operands& in) const {
  if (dtype != DT_FLOAT && dtype != DT_DOUBLE) {
    return InvalidArgument("dtype must be float32 or float64, got ", dtype);
  }
  GE_ASSIGN_OR_RETURN(std::optional<Dims> shape, ReadInts(in[0], "shape"));
  return ValueType::Tensor(dtype, std::move(shape));
}

uint64_t Random::NextKey() const {
  if (seed != 0) return Threefry(seed, (*runs)++);
  // Opening the device costs more than a small tensor.
  thread_local std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

absl::Status Random::Reference(Arguments /*in*/, Results out) const {
  const uint64_t key = NextKey();
  std::vector<double> values(out[0].count());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = normal ? Normal(dtype, key, i) : Uniform(dtype, key, i);
  }
  WriteTo(out[0], values);
  return absl::OkStatus();
}

void AddNumericOps(OpDefinitions& ops) {
  AddOps<BitCast, Cumulative, Determinant, Fourier, Random>(ops);
}

}  // namespace ge::ir
