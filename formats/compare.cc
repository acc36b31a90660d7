#include "formats/compare.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "formats/cast.h"
#include "graph/data_type.h"
#include "graph/host_tensor.h"
#include "graph/string_tensor.h"

namespace ge {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr int64_t kChunk = 1024;

// Holds every int64, and the square of every double.
using Wide = long double;

// A tensor's values as real numbers, a chunk at a time.
class Values {
 public:
  explicit Values(const GeTensor& tensor)
      : data_(tensor.GetData().data()), type_(TypeOf(tensor)) {
    if (IsComplex(type_)) type_ = type_ == DT_COMPLEX64 ? DT_FLOAT : DT_DOUBLE;
    count_ = static_cast<int64_t>(tensor.GetData().size()) / ElementSize(type_);
  }

  int64_t count() const { return count_; }

  template <typename T>
  T At(int64_t position) const {
    T value;
    Read(position, 1, &value);
    return value;
  }

  // Valid until the next call.
  std::span<const Wide> Chunk(int64_t first) {
    if (type_ == DT_INT64) return ChunkThrough<int64_t>(first);
    if (type_ == DT_UINT64) return ChunkThrough<uint64_t>(first);
    return ChunkThrough<double>(first);
  }

 private:
  template <typename T>
  void Read(int64_t first, int64_t count, T* out) const {
    CastElements(type_, data_ + (first * ElementSize(type_)), kDataTypeOf<T>,
                 out, count);
  }

  template <typename T>
  std::span<const Wide> ChunkThrough(int64_t first) {
    std::array<T, kChunk> values;
    const int64_t length = std::min(kChunk, count_ - first);
    Read(first, length, values.data());
    chunk_.assign(values.begin(), values.begin() + length);
    return chunk_;
  }

  const uint8_t* data_;
  DataType type_;
  int64_t count_;
  std::vector<Wide> chunk_;
};

// The sums behind the relative L2 error and the cosine similarity.
class Products {
 public:
  void Add(Wide actual, Wide expected) {
    actual_ += actual * actual;
    expected_ += expected * expected;
    mixed_ += actual * expected;
    error_ += (actual - expected) * (actual - expected);
  }

  double RelativeError() const {
    if (error_ == 0) return 0;
    return expected_ > 0 ? static_cast<double>(std::sqrt(error_ / expected_))
                         : kInfinity;
  }

  double Cosine() const {
    if (actual_ == 0 || expected_ == 0) return actual_ == expected_ ? 1 : 0;
    return static_cast<double>(mixed_ / std::sqrt(actual_ * expected_));
  }

 private:
  Wide actual_ = 0;
  Wide expected_ = 0;
  Wide mixed_ = 0;
  Wide error_ = 0;
};

absl::Status CheckComparable(const GeTensor& actual, const GeTensor& expected) {
  GE_RETURN_IF_ERROR(CheckReadable(actual));
  GE_RETURN_IF_ERROR(CheckReadable(expected));
  if (DimsOf(actual) != DimsOf(expected)) {
    return InvalidArgument("the shapes differ: ", FormatList(DimsOf(actual)),
                           " and ", FormatList(DimsOf(expected)));
  }
  if (IsComplex(TypeOf(actual)) != IsComplex(TypeOf(expected)) ||
      (TypeOf(actual) == DT_STRING) != (TypeOf(expected) == DT_STRING)) {
    return InvalidArgument("cannot compare ", TypeOf(actual), " with ",
                           TypeOf(expected));
  }
  return absl::OkStatus();
}

Comparison CompareStrings(const GeTensor& actual, const GeTensor& expected) {
  Comparison result = {.count = CountElements(DimsOf(actual)).value_or(0)};
  for (int64_t i = result.count; i-- > 0;) {
    if (StringAt(actual, i) == StringAt(expected, i)) continue;
    ++result.mismatches;
    result.max_error = kInfinity;
    result.max_error_position = i;
  }
  return result;
}

}  // namespace

absl::StatusOr<Statistics> ComputeStatistics(const GeTensor& tensor) {
  GE_RETURN_IF_ERROR(CheckReadable(tensor));
  Statistics result = {
      .min = kNan, .max = kNan, .mean = kNan, .deviation = kNan};
  if (TypeOf(tensor) == DT_STRING) return result;
  // Sums are taken from the first value, so that a large mean loses no digits.
  Wide base = 0;
  Wide sum = 0;
  Wide squares = 0;
  int64_t finite = 0;
  Values values(tensor);
  for (int64_t first = 0; first < values.count(); first += kChunk) {
    for (const Wide value : values.Chunk(first)) {
      if (!std::isfinite(value)) {
        ++(std::isnan(value) ? result.nans : result.infinities);
        continue;
      }
      if (finite++ == 0) base = value;
      if (value == 0) ++result.zeros;
      result.min = std::min(static_cast<double>(value), result.min);
      result.max = std::max(static_cast<double>(value), result.max);
      sum += value - base;
      squares += (value - base) * (value - base);
    }
  }
  if (finite == 0) return result;
  const Wide mean = sum / finite;
  result.mean = static_cast<double>(base + mean);
  result.deviation = static_cast<double>(
      std::sqrt(std::max<Wide>((squares / finite) - (mean * mean), 0)));
  return result;
}

absl::StatusOr<Comparison> CompareTensors(const GeTensor& actual,
                                          const GeTensor& expected,
                                          Tolerance tolerance) {
  GE_RETURN_IF_ERROR(CheckComparable(actual, expected));
  if (TypeOf(actual) == DT_STRING) return CompareStrings(actual, expected);
  Values left(actual);
  Values right(expected);
  Comparison result = {.count = left.count()};
  Products products;
  for (int64_t first = 0; first < result.count; first += kChunk) {
    const std::span<const Wide> a = left.Chunk(first);
    const std::span<const Wide> b = right.Chunk(first);
    for (int64_t i = 0; i < std::ssize(a); ++i) {
      double error = 0;
      if (std::isfinite(a[i]) && std::isfinite(b[i])) {
        products.Add(a[i], b[i]);
        error = static_cast<double>(std::abs(a[i] - b[i]));
        if (error >
            tolerance.absolute + (tolerance.relative * std::abs(b[i]))) {
          ++result.mismatches;
        }
      } else if (a[i] != b[i] && !(std::isnan(a[i]) && std::isnan(b[i]))) {
        error = kInfinity;
        ++result.mismatches;
      }
      if (error > result.max_error) {
        result.max_error = error;
        result.max_error_position = first + i;
      }
    }
  }
  if (IsComplex(TypeOf(actual))) result.max_error_position /= 2;
  result.relative_l2_error = products.RelativeError();
  result.cosine_similarity = products.Cosine();
  return result;
}

std::vector<int64_t> IndexOfPosition(int64_t position,
                                     std::span<const int64_t> dims) {
  std::vector<int64_t> index(dims.size());
  for (size_t axis = dims.size(); axis-- > 0 && position > 0;
       position /= dims[axis]) {
    index[axis] = position % dims[axis];
  }
  return index;
}

std::string FormatElement(const GeTensor& tensor, int64_t position) {
  const DataType type = TypeOf(tensor);
  if (type == DT_STRING) return Quoted(StringAt(tensor, position));
  const Values values(tensor);
  if (type == DT_BOOL)
    return values.At<int64_t>(position) != 0 ? "true" : "false";
  if (IsUnsigned(type)) return StrCat(values.At<uint64_t>(position));
  if (IsInteger(type)) return StrCat(values.At<int64_t>(position));
  const auto real = [&](int64_t at) {
    return type == DT_DOUBLE || type == DT_COMPLEX128
               ? StrCat(values.At<double>(at))
               : StrCat(values.At<float>(at));
  };
  if (!IsComplex(type)) return real(position);
  const std::string imaginary = real((2 * position) + 1);
  return StrCat(real(2 * position), imaginary.starts_with('-') ? "" : "+",
                imaginary, "j");
}

}  // namespace ge
