#ifndef GEARSHIFT_IR_OPS_SHAPE_RULES_H_
#define GEARSHIFT_IR_OPS_SHAPE_RULES_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/op.h"

// What shape rules are made of. The checks refuse only what is wrong for
// certain, and `what` names the operand in their messages.
namespace ge::ir {

// In [0, rank), for an axis in [-rank, rank).
absl::StatusOr<int64_t> NormalizeAxis(int64_t axis, int64_t rank);
// Keeps their order, and refuses a repeat.
absl::StatusOr<std::vector<int64_t>> NormalizeAxes(
    std::span<const int64_t> axes, int64_t rank);
// NormalizeAxis() for an axis, or an index, that is known to be in range.
constexpr int64_t FromStart(int64_t axis, int64_t rank) {
  return axis < 0 ? axis + rank : axis;
}

absl::Status RequireRank(const ValueType& type, int64_t rank,
                         std::string_view what);
absl::Status RequireMinRank(const ValueType& type, int64_t rank,
                            std::string_view what);
// One element, of any rank.
absl::Status RequireScalar(const ValueType& type, std::string_view what);
absl::Status RequireExtent(const Dim& extent, const Dim& expected,
                           std::string_view what);
absl::Status RequireMultiple(const Dim& extent, const Dim& factor,
                             std::string_view what);
// The operand has just these extents.
absl::Status RequireShape(const ValueType& type, const Dims& shape,
                          std::string_view what);
// The operand can be broadcast to `shape` without enlarging that.
absl::Status RequireBroadcastsTo(const ValueType& type,
                                 const std::optional<Dims>& shape,
                                 std::string_view what);
// An attribute in [low, high].
absl::Status RequireInRange(int64_t value, int64_t low, int64_t high,
                            std::string_view what);

absl::Status RequireDataType(const ValueType& type, DataType dtype,
                             std::string_view what);
absl::Status RequireFloat(const ValueType& type, std::string_view what);
// A float or an integer.
absl::Status RequireNumber(const ValueType& type, std::string_view what);
// int32 or int64.
absl::Status RequireIndexType(const ValueType& type, std::string_view what);
// Of the operands from `first` on that are present.
absl::Status RequireSameDataType(const Operands& in, size_t first = 0);

// NumPy's rule. An unknown rank gives an unknown rank.
absl::StatusOr<std::optional<Dims>> BroadcastShapes(
    const std::optional<Dims>& a, const std::optional<Dims>& b);
// The more telling of two descriptions of one extent.
Dim MergeExtents(const Dim& a, const Dim& b);
// The shape, or `rank` unknown extents if there is none.
Dims ShapeOrUnknown(const ValueType& type, int64_t rank);
// A tensor of the same data type and shape, with nothing else known.
ValueType TensorLike(const ValueType& type);

// The entries of an int32 or int64 vector, unknown where they are not tracked.
// Nothing if even its length is unknown.
absl::StatusOr<std::optional<Dims>> ReadInts(const ValueType& type,
                                             std::string_view what);
// The same for one that must have `count` entries.
absl::StatusOr<Dims> ReadInts(const ValueType& type, int64_t count,
                              std::string_view what);

// Whether a result of this type can have its elements tracked.
bool TracksElements(const ValueType& type);
// The elements, unknown where they are not tracked, broadcast to `dims`, which
// must be few. The type must broadcast to those.
Dims BroadcastElements(const ValueType& type, std::span<const int64_t> dims);
// `value` if an element of type `dtype` holds it, and otherwise unknown.
// Symbolic values are taken to fit 32 bits.
Dim IfRepresentable(const Dim& value, DataType dtype);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_SHAPE_RULES_H_
