#include "ir/ops/shape_rules.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/limits.h"
#include "ir/ops/reference_utils.h"

namespace ge::ir {
namespace {

absl::Status Expect(bool holds, std::string_view what,
                    std::string_view expected, const ValueType& type) {
  if (holds) return absl::OkStatus();
  return InvalidArgument(what, " must be ", expected, ", got ", type);
}

bool CannotStretchTo(const Dim& extent, const Dim& target) {
  return extent != target && Differ(extent, 1) && Differ(extent, target);
}

}  // namespace

absl::StatusOr<int64_t> NormalizeAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) {
    return InvalidArgument("axis ", axis, " is out of range for rank ", rank);
  }
  return FromStart(axis, rank);
}

absl::StatusOr<std::vector<int64_t>> NormalizeAxes(
    std::span<const int64_t> axes, int64_t rank) {
  std::vector<int64_t> normalized;
  for (const int64_t given : axes) {
    GE_ASSIGN_OR_RETURN(const int64_t axis, NormalizeAxis(given, rank));
    if (std::ranges::count(normalized, axis) > 0) {
      return InvalidArgument("axis ", axis, " is repeated in ",
                             FormatList(axes));
    }
    normalized.push_back(axis);
  }
  return normalized;
}

absl::Status RequireRank(const ValueType& type, int64_t rank,
                         std::string_view what) {
  if (!type.shape || type.rank() == rank) return absl::OkStatus();
  return InvalidArgument(what, " must have rank ", rank, ", got ", type);
}

absl::Status RequireMinRank(const ValueType& type, int64_t rank,
                            std::string_view what) {
  if (!type.shape || type.rank() >= rank) return absl::OkStatus();
  return InvalidArgument(what, " must have rank ", rank, " or more, got ",
                         type);
}

absl::Status RequireScalar(const ValueType& type, std::string_view what) {
  return Expect(!Differ(type.ElementCount(), 1), what, "one element", type);
}

absl::Status RequireExtent(const Dim& extent, const Dim& expected,
                           std::string_view what) {
  if (!Differ(extent, expected)) return absl::OkStatus();
  return InvalidArgument(what, " must be ", expected, ", got ", extent);
}

absl::Status RequireMultiple(const Dim& extent, const Dim& factor,
                             std::string_view what) {
  if (!Differ(DivideDown(extent, factor) * factor, extent)) {
    return absl::OkStatus();
  }
  return InvalidArgument(what, " must be a multiple of ", factor, ", got ",
                         extent);
}

absl::Status RequireShape(const ValueType& type, const Dims& shape,
                          std::string_view what) {
  const auto agree = [](const Dim& a, const Dim& b) { return !Differ(a, b); };
  if (!type.shape || std::ranges::equal(*type.shape, shape, agree)) {
    return absl::OkStatus();
  }
  return InvalidArgument(what, " must have shape ", FormatList(shape), ", got ",
                         type);
}

absl::Status RequireBroadcastsTo(const ValueType& type,
                                 const std::optional<Dims>& shape,
                                 std::string_view what) {
  if (!type.shape || !shape) return absl::OkStatus();
  const int64_t skipped = std::ssize(*shape) - type.rank();
  bool fits = skipped >= 0;
  for (int64_t i = 0; fits && i < type.rank(); ++i) {
    fits = !CannotStretchTo((*type.shape)[i], (*shape)[skipped + i]);
  }
  if (fits) return absl::OkStatus();
  return InvalidArgument(what, " must broadcast to ", FormatList(*shape),
                         ", got ", type);
}

absl::Status RequireInRange(int64_t value, int64_t low, int64_t high,
                            std::string_view what) {
  if (value >= low && value <= high) return absl::OkStatus();
  return InvalidArgument(what, " must be from ", low, " to ", high, ", got ",
                         value);
}

absl::Status RequireDataType(const ValueType& type, DataType dtype,
                             std::string_view what) {
  if (type.dtype == dtype) return absl::OkStatus();
  return InvalidArgument(what, " must be ", dtype, ", got ", type);
}

absl::Status RequireFloat(const ValueType& type, std::string_view what) {
  return Expect(IsFloat(type.dtype), what, "of a float type", type);
}

absl::Status RequireNumber(const ValueType& type, std::string_view what) {
  return Expect(IsFloat(type.dtype) || IsInteger(type.dtype), what,
                "of a float or integer type", type);
}

absl::Status RequireIndexType(const ValueType& type, std::string_view what) {
  return Expect(type.dtype == DT_INT32 || type.dtype == DT_INT64, what,
                "int32 or int64", type);
}

absl::Status RequireSameDataType(const Operands& in, size_t first) {
  for (size_t i = first + 1; i < in.size(); ++i) {
    if (in.has(i) && in[i].dtype != in[first].dtype) {
      return InvalidArgument("operands must have one data type, got ",
                             in[first].dtype, " and ", in[i].dtype);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Dims>> BroadcastShapes(
    const std::optional<Dims>& a, const std::optional<Dims>& b) {
  if (!a || !b) return std::optional<Dims>();
  const Dims& shorter = a->size() < b->size() ? *a : *b;
  std::optional<Dims> result = a->size() < b->size() ? b : a;
  auto extent = result->end() - std::ssize(shorter);
  for (const Dim& other : shorter) {
    if (CannotStretchTo(other, *extent) && Differ(*extent, 1)) {
      return InvalidArgument("shapes ", FormatList(*a), " and ", FormatList(*b),
                             " do not broadcast");
    }
    *extent = BroadcastExtent(*extent, other);
    ++extent;
  }
  return result;
}

Dim MergeExtents(const Dim& a, const Dim& b) {
  return a.is_unknown() || b.is_constant() ? b : a;
}

Dims ShapeOrUnknown(const ValueType& type, int64_t rank) {
  return type.shape ? *type.shape : Dims(rank);
}

ValueType TensorLike(const ValueType& type) {
  return ValueType::Tensor(type.dtype, type.shape);
}

absl::StatusOr<std::optional<Dims>> ReadInts(const ValueType& type,
                                             std::string_view what) {
  GE_RETURN_IF_ERROR(RequireIndexType(type, what));
  GE_RETURN_IF_ERROR(RequireRank(type, 1, what));
  if (type.elements || !type.dim(0).is_constant()) return type.elements;
  if (type.dim(0).value() > kMaxResults) {
    return InvalidArgument(what, " has too many entries: ", type);
  }
  return std::optional(Dims(type.dim(0).value()));
}

absl::StatusOr<Dims> ReadInts(const ValueType& type, int64_t count,
                              std::string_view what) {
  GE_ASSIGN_OR_RETURN(std::optional<Dims> entries, ReadInts(type, what));
  if (!entries) return Dims(count);
  if (std::ssize(*entries) != count) {
    return InvalidArgument(what, " must have ", count, " entries, got ",
                           entries->size());
  }
  return *std::move(entries);
}

bool TracksElements(const ValueType& type) {
  if (!type.shape || !(IsInteger(type.dtype) || type.dtype == DT_BOOL)) {
    return false;
  }
  const auto is_small = [](const Dim& extent) {
    return extent.value() >= 0 && extent.value() <= kMaxTrackedElements;
  };
  return std::ranges::all_of(*type.shape, is_small) &&
         is_small(type.ElementCount());
}

Dims BroadcastElements(const ValueType& type, std::span<const int64_t> dims) {
  const auto own_dims = type.StaticShape();
  if (!type.elements || !own_dims) return Dims(CountOf(dims));
  if (std::ranges::equal(*own_dims, dims)) return *type.elements;
  return Strided(*type.elements, dims, BroadcastStrides(*own_dims, dims));
}

Dim IfRepresentable(const Dim& value, DataType dtype) {
  const int bits = BitWidth(dtype);
  if (IsUnsigned(dtype) && !IsNonNegative(value)) return {};
  if (!value.is_constant()) return bits >= 32 ? value : Dim();
  if (bits == 64) return value;
  const int64_t high = value.value() >> (IsUnsigned(dtype) ? bits : bits - 1);
  return high == 0 || high == -1 ? value : Dim();
}

}  // namespace ge::ir
