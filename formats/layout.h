#ifndef GEARSHIFT_FORMATS_LAYOUT_H_
#define GEARSHIFT_FORMATS_LAYOUT_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "base/status.h"
#include "graph/types.h"

namespace ge {

// An axis of the stored array. Its index is `i / step % extent`, where `i` is
// the index on a logical axis.
struct StorageAxis {
  static constexpr int64_t kAsNeeded = -1;

  int axis = 0;  // The logical one. Negative counts from the end.
  int64_t step = 1;
  int64_t extent = kAsNeeded;
  // The storage shape shows it multiplied into the axis before.
  bool joined = false;
};

constexpr StorageAxis WholeAxis(int axis) { return {axis}; }
constexpr StorageAxis BlocksOf(int axis, int64_t size) { return {axis, size}; }
constexpr StorageAxis WithinBlock(int axis, int64_t size) {
  return {axis, 1, size};
}

// Shifts the index on `axis`, before it is stored, by `shift` times
// `i / step % count`, where `i` is the index on `by_axis`. This lays groups
// along a diagonal, or flattens two axes into one.
struct Shear {
  int axis;
  int64_t shift;
  int by_axis;
  int64_t step;
  int64_t count;
};

// Where each element of a logical array is stored. The stored array is
// row-major, and zero wherever no element goes. For example, [..., K, N] in
// panels of 64 columns, as [..., ceil(N / 64), K, 64]:
//
//   Layout::Create(dims, {BlocksOf(-1, 64), WholeAxis(-2), WithinBlock(-1,
//   64)})
class Layout {
 public:
  using Index = absl::InlinedVector<int64_t, 6>;

  // A storage axis with its stride, in elements.
  struct Digit {
    int axis;
    bool joined;
    int64_t step;
    int64_t extent;
    int64_t stride;
  };
  using Digits = absl::InlinedVector<Digit, 8>;

  // Logical axes that `axes` does not name come first, whole and in order.
  static absl::StatusOr<Layout> Create(std::span<const int64_t> dims,
                                       std::span<const StorageAxis> axes,
                                       std::optional<Shear> shear = {});
  static absl::StatusOr<Layout> Create(
      std::span<const int64_t> dims, std::initializer_list<StorageAxis> axes) {
    return Create(dims, std::span(axes.begin(), axes.size()));
  }
  static absl::StatusOr<Layout> RowMajor(std::span<const int64_t> dims) {
    return Create(dims, {});
  }

  // The layout that `format` names, for a tensor whose logical shape is `dims`
  // in the plain format `origin`. Groups and C0 come from the bits of `format`;
  // where C0 is not there, `type` decides.
  static absl::StatusOr<Layout> OfFormat(std::span<const int64_t> dims,
                                         Format origin, Format format,
                                         DataType type);

  // The logical shape. OfFormat appends a 1 for each axis that it fills in.
  std::span<const int64_t> dims() const { return dims_; }
  std::vector<int64_t> StorageDims() const;
  // Stored elements, padding included.
  int64_t size() const { return size_; }

  // The position of a logical element in the stored array.
  int64_t Offset(std::span<const int64_t> index) const;
  // The part of that which one axis adds, leaving any shear aside.
  int64_t AxisOffset(int axis, int64_t index) const;
  // How many elements from `index` on are evenly spaced along `axis`, at most.
  int64_t RunLength(std::span<const int64_t> index, int axis) const;

  // In storage order.
  const Digits& digits() const { return digits_; }
  // The fewest digits that give the same offsets, by axis and falling step.
  const Digits& terms() const { return terms_; }
  const std::optional<Shear>& shear() const { return shear_; }
  // Whether there are zeros elsewhere than past the ends of the axes.
  bool has_holes() const { return has_holes_; }

 private:
  Layout() = default;

  absl::Status AddDigits(std::span<const StorageAxis> axes);
  absl::Status AddTerms(int axis);
  int64_t ShearedDim(int axis) const;
  int64_t ShearedIndex(std::span<const int64_t> index, int axis) const;

  Index dims_;
  Digits digits_;
  Digits terms_;
  std::optional<Shear> shear_;
  int64_t size_ = 0;
  bool has_holes_ = false;
};

// Facts about formats, whatever groups and C0 they carry. A plain format is ND
// or an order of named axes; a packed one has a layout with blocks.
bool IsPlainFormat(Format format);
bool IsPackedFormat(Format format);
bool TakesGroups(Format format);
// Fails, by name, for a format that is only a label.
absl::Status CheckHasLayout(Format format);
// The plain format that goes with a packed one when none is named.
Format DefaultOrigin(Format packed, int64_t rank);
int64_t DefaultC0(DataType type);

// The shape and the bytes of Layout::OfFormat's stored array.
absl::StatusOr<std::vector<int64_t>> StorageShape(std::span<const int64_t> dims,
                                                  Format origin, Format format,
                                                  DataType type);
absl::StatusOr<int64_t> StorageBytes(std::span<const int64_t> dims,
                                     Format origin, Format format,
                                     DataType type);

}  // namespace ge

#endif  // GEARSHIFT_FORMATS_LAYOUT_H_
