#ifndef GEARSHIFT_IR_OPS_REFERENCE_UTILS_H_
#define GEARSHIFT_IR_OPS_REFERENCE_UTILS_H_

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "base/interruption.h"
#include "formats/cast.h"
#include "graph/op.h"

// What references are made of. They compute in wide types: double, int64_t and
// uint64_t. Data may have any alignment, so it is read only by these functions
// and as bytes.
namespace ge::ir {

using Extents = std::vector<int64_t>;

// The elements, cast to the wide type T. Empty for an absent operand.
template <typename T>
std::vector<T> ReadAs(const Datum& datum) {
  if (!datum.has_value()) return {};
  std::vector<T> values(datum.count());
  CastElements(datum.dtype(), datum.bytes(), kDataTypeOf<T>, values.data(),
               datum.count());
  return values;
}

// Casts `values` into an allocated result, which has as many elements.
template <typename T>
void WriteTo(Datum& result, const std::vector<T>& values) {
  CastElements(kDataTypeOf<T>, values.data(), result.dtype(),
               result.mutable_bytes(), result.count());
}

// Allocates a result and writes it, as data-dependent ops must.
template <typename T>
absl::Status AssignTo(Datum& result, DataType dtype, const Extents& dims,
                      const std::vector<T>& values) {
  GE_ASSIGN_OR_RETURN(result, AllocateTensor(dtype, dims));
  WriteTo(result, values);
  return absl::OkStatus();
}

// Calls `function` with a zero of the wide type of `dtype`: uint64_t for bool.
auto WithWideType(DataType dtype, auto function) {
  if (IsFloat(dtype)) return function(double{});
  if (IsUnsigned(dtype) || dtype == DT_BOOL) return function(uint64_t{});
  return function(int64_t{});
}

// The same for sums and products, in which all integers wrap alike.
auto WithAccumulatorType(DataType dtype, auto function) {
  return IsFloat(dtype) ? function(double{}) : function(uint64_t{});
}

// The ends of the range of `dtype` in its wide type: infinite for floats.
template <typename T>
T HighestOf(DataType dtype) {
  using Limits = std::numeric_limits<T>;
  if constexpr (Limits::has_infinity) {
    return Limits::infinity();
  } else {
    return dtype == DT_BOOL ? 1 : Limits::max() >> (64 - BitWidth(dtype));
  }
}
template <typename T>
T LowestOf(DataType dtype) {
  return std::numeric_limits<T>::is_signed ? -HighestOf<T>(dtype) - 1 : 0;
}

// The product of the extents of a tensor, or of some of them.
int64_t CountOf(std::span<const int64_t> dims);
// Row-major, in elements.
Extents StridesOf(std::span<const int64_t> dims);
// The strides that read a tensor of `dims` as if it were broadcast to `target`.
Extents BroadcastStrides(std::span<const int64_t> dims,
                         std::span<const int64_t> target);

// A shape seen as three axes: one of its own, and all before and after it.
struct AroundAxis {
  AroundAxis(std::span<const int64_t> dims, int64_t axis);
  int64_t outer;
  int64_t extent;
  int64_t inner;
};

// Visits the indices of a shape in row-major order, and keeps an offset for
// each list of strides:
//
//   for (Walker at(dims, {strides}); !at.done(); at.Next()) Use(at.offset());
class Walker {
 public:
  explicit Walker(std::span<const int64_t> dims,
                  const std::vector<Extents>& strides = {});

  bool done() const { return position_ == count_; }
  // How many indices came before this one.
  int64_t position() const { return position_; }
  const Extents& index() const { return index_; }
  int64_t offset(size_t which = 0) const { return offsets_[which]; }

  void Next() {
    if (++position_ == count_) return;
    size_t axis = dims_.size() - 1;
    while (++index_[axis] == dims_[axis]) index_[axis--] = 0;
    const int64_t* jumps = jumps_.data() + axis * offsets_.size();
    for (int64_t& offset : offsets_) offset += *jumps++;
  }

  // Starts again, without allocating.
  void Reset();

 private:
  Extents dims_;
  Extents index_;
  Extents offsets_;
  // What each offset gains when an axis steps and the later ones return to 0.
  Extents jumps_;
  int64_t position_ = 0;
  int64_t count_;
};

// The tensor of shape `dims` that `strides` pick from `values`.
template <typename T>
std::vector<T> Strided(const std::vector<T>& values,
                       std::span<const int64_t> dims, const Extents& strides,
                       int64_t start = 0) {
  std::vector<T> picked(CountOf(dims));
  for (Walker at(dims, {strides}); !at.done(); at.Next()) {
    picked[at.position()] = values[start + at.offset()];
  }
  return picked;
}

// The same for the elements, of any type, of `source`, into `result`, which has
// the shape `dims` or as many elements.
void CopyStrided(const Datum& source, std::span<const int64_t> dims,
                 const Extents& strides, int64_t start, Datum& result);

// ReadAs(), broadcast to `dims`.
template <typename T>
std::vector<T> ReadBroadcast(const Datum& datum, const Extents& dims) {
  if (datum.count() == CountOf(dims)) return ReadAs<T>(datum);
  return Strided(ReadAs<T>(datum), dims, BroadcastStrides(datum.dims(), dims));
}

// Indices into an axis of `extent`, the negative ones counted from its end.
// Fails on one that is out of range.
absl::StatusOr<std::vector<int64_t>> ReadIndices(const Datum& indices,
                                                 int64_t extent);

// c += a b, for row-major matrices of [m, n], [m, k] and [k, n]. An
// Interruption leaves it unfinished.
template <typename T>
void AddProduct(const T* a, const T* b, T* c, int64_t m, int64_t k, int64_t n) {
  for (int64_t row = 0; row < m && !Interruption::IsDue(k * n); ++row, c += n) {
    for (int64_t inner = 0; inner < k; ++inner) {
      const T factor = *a++;
      const T* b_row = b + inner * n;
      for (int64_t i = 0; i < n; ++i) c[i] += factor * b_row[i];
    }
  }
}

// The exact types of a reference's arguments, for it to reuse its shape rule.
class ExactOperands {
 public:
  explicit ExactOperands(Arguments arguments);
  ExactOperands(const ExactOperands&) = delete;
  ExactOperands& operator=(const ExactOperands&) = delete;

  Operands operands() const { return Operands(present_); }

 private:
  Types types_;
  std::vector<const ValueType*> present_;
};

// The types that the shape rule of `op` gives for these arguments.
auto InferExact(const auto& op, Arguments arguments) {
  return op.Infer(ExactOperands(arguments).operands());
}

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_REFERENCE_UTILS_H_
