#include "ir/ops/indexing.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/ops/elementwise.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

// The runs of elements of x that indices pick, in order.
struct Picks {
  std::vector<int64_t> starts;
  int64_t length = 1;
};

// The indices are broadcast to `dims`.
absl::StatusOr<Picks> PickElements(Arguments in, int64_t any_axis,
                                   const Extents& dims) {
  if (CountOf(dims) == 0) return Picks();
  const int64_t axis = FromStart(any_axis, in[0].rank());
  GE_ASSIGN_OR_RETURN(std::vector<int64_t> starts,
                      ReadIndices(in[1], in[0].dims()[axis]));
  if (in[1].dims() != dims) {
    starts = Strided(starts, dims, BroadcastStrides(in[1].dims(), dims));
  }
  Extents strides = StridesOf(in[0].dims());
  const int64_t stride = std::exchange(strides[axis], 0);
  for (Walker at(dims, {strides}); !at.done(); at.Next()) {
    starts[at.position()] = at.offset() + starts[at.position()] * stride;
  }
  return Picks{std::move(starts)};
}

absl::StatusOr<Picks> PickSlices(Arguments in, int64_t batch_dims) {
  const std::span<const int64_t> dims = in[0].dims();
  const std::span<const int64_t> rows =
      std::span(in[1].dims()).first(in[1].rank() - 1);
  const int64_t depth = in[1].dims().back();
  const int64_t rows_per_batch = CountOf(rows.subspan(batch_dims));
  const std::vector<int64_t> indices = ReadAs<int64_t>(in[1]);
  Picks picks = {std::vector<int64_t>(CountOf(rows)),
                 CountOf(dims.subspan(batch_dims + depth))};
  for (int64_t row = 0; row < std::ssize(picks.starts); ++row) {
    int64_t slice = row / rows_per_batch;
    for (int64_t i = 0; i < depth; ++i) {
      const int64_t extent = dims[batch_dims + i];
      const int64_t index = indices[row * depth + i];
      if (index < -extent || index >= extent) {
        return InvalidArgument("index ", index, " is out of range for axis ",
                               batch_dims + i, " of extent ", extent);
      }
      slice = slice * extent + FromStart(index, extent);
    }
    picks.starts[row] = slice * picks.length;
  }
  return picks;
}

absl::Status GatherPicks(const absl::StatusOr<Picks>& picks, const Datum& x,
                         Datum& result) {
  GE_RETURN_IF_ERROR(picks.status());
  const int64_t size = ElementSize(x.dtype());
  uint8_t* target = result.mutable_bytes();
  for (const int64_t start : picks->starts) {
    target =
        std::copy_n(x.bytes() + start * size, picks->length * size, target);
  }
  return absl::OkStatus();
}

template <Number T>
T Combine(Update update, T old, T value) {
  if (update == Update::kAdd) return Add()(old, value);
  if (update == Update::kMul) return Mul()(old, value);
  return update == Update::kMax ? Max()(old, value) : Min()(old, value);
}

absl::Status ScatterPicks(const absl::StatusOr<Picks>& picks, Update update,
                          Arguments in, Datum& result) {
  GE_RETURN_IF_ERROR(picks.status());
  if (update == Update::kReplace) {
    const int64_t size = ElementSize(result.dtype());
    std::copy_n(in[0].bytes(), result.count() * size, result.mutable_bytes());
    const uint8_t* source = in[2].bytes();
    for (const int64_t start : picks->starts) {
      std::copy_n(source, picks->length * size,
                  result.mutable_bytes() + start * size);
      source += picks->length * size;
    }
    return absl::OkStatus();
  }
  WithWideType(result.dtype(), [&]<typename T>(T) {
    std::vector<T> values = ReadAs<T>(in[0]);
    const std::vector<T> updates = ReadAs<T>(in[2]);
    auto next = updates.begin();
    for (const int64_t start : picks->starts) {
      for (int64_t i = start; i < start + picks->length; ++i) {
        values[i] = Combine(update, values[i], *next++);
      }
    }
    WriteTo(result, values);
  });
  return absl::OkStatus();
}

// `picked` is what the matching gather would give.
absl::StatusOr<ValueType> InferScatter(const absl::StatusOr<ValueType>& picked,
                                       Update update, const Operands& in) {
  GE_RETURN_IF_ERROR(picked.status());
  GE_RETURN_IF_ERROR(RequireDataType(in[2], in[0].dtype, "updates"));
  if (update != Update::kReplace && in[0].dtype != DT_BOOL) {
    GE_RETURN_IF_ERROR(RequireNumber(in[0], "x"));
  }
  if (picked->shape) {
    GE_RETURN_IF_ERROR(RequireShape(in[2], *picked->shape, "updates"));
  }
  return TensorLike(in[0]);
}

}  // namespace

absl::StatusOr<ValueType> GatherElements::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireIndexType(in[1], "indices"));
  if (!in[0].shape) return ValueType::Tensor(in[0].dtype, in[1].shape);
  const int64_t rank = in[0].rank();
  GE_RETURN_IF_ERROR(RequireRank(in[1], rank, "indices"));
  GE_ASSIGN_OR_RETURN(const int64_t at, NormalizeAxis(axis, rank));
  for (int64_t i = 0; i < rank; ++i) {
    if (i != at && IsNonNegative(in[1].dim(i) - in[0].dim(i) - 1)) {
      return InvalidArgument("the indices must not be larger than x on axis ",
                             i, ", got ", in[1].dim(i), " and ", in[0].dim(i));
    }
  }
  return ValueType::Tensor(in[0].dtype, ShapeOrUnknown(in[1], rank));
}

absl::Status GatherElements::Reference(Arguments in, Results out) const {
  return GatherPicks(PickElements(in, axis, in[1].dims()), in[0], out[0]);
}

absl::StatusOr<ValueType> GatherND::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireIndexType(in[1], "indices"));
  GE_RETURN_IF_ERROR(RequireMinRank(in[1], 1, "indices"));
  const Dim depth = in[1].dim(-1);
  if (!in[0].shape || !depth.is_constant()) {
    return ValueType::Tensor(in[0].dtype, std::nullopt);
  }
  GE_RETURN_IF_ERROR(RequireInRange(
      batch_dims, 0, std::min(in[0].rank(), in[1].rank() - 1), "batch_dims"));
  GE_RETURN_IF_ERROR(RequireInRange(depth.value(), 0, in[0].rank() - batch_dims,
                                    "the last extent of the indices"));
  for (int64_t i = 0; i < batch_dims; ++i) {
    GE_RETURN_IF_ERROR(RequireExtent(in[1].dim(i), in[0].dim(i),
                                     "a batch extent of the indices"));
  }
  Dims shape(in[1].shape->begin(), in[1].shape->end() - 1);
  shape.insert(shape.end(), in[0].shape->begin() + batch_dims + depth.value(),
               in[0].shape->end());
  return ValueType::Tensor(in[0].dtype, std::move(shape));
}

absl::Status GatherND::Reference(Arguments in, Results out) const {
  return GatherPicks(PickSlices(in, batch_dims), in[0], out[0]);
}

absl::StatusOr<ValueType> ScatterElements::Infer(const Operands& in) const {
  if (!broadcast) {
    return InferScatter(GatherElements{axis}.Infer(in), update, in);
  }
  GE_RETURN_IF_ERROR(RequireBroadcastsTo(in[1], in[2].shape, "indices"));
  const ValueType indices = ValueType::Tensor(in[1].dtype, in[2].shape);
  const std::array operands = {&in[0], &indices};
  return InferScatter(GatherElements{axis}.Infer(Operands(operands)), update,
                      in);
}

absl::Status ScatterElements::Reference(Arguments in, Results out) const {
  return ScatterPicks(PickElements(in, axis, in[2].dims()), update, in, out[0]);
}

absl::StatusOr<ValueType> ScatterND::Infer(const Operands& in) const {
  return InferScatter(GatherND().Infer(in), update, in);
}

absl::Status ScatterND::Reference(Arguments in, Results out) const {
  return ScatterPicks(PickSlices(in, 0), update, in, out[0]);
}

void AddIndexingOps(OpDefinitions& ops) {
  AddOps<GatherElements, GatherND, ScatterElements, ScatterND>(ops);
}

}  // namespace ge::ir
