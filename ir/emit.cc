#include "ir/emit.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "formats/cast.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/reductions.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/shapes.h"

namespace ge::ir::emit {
namespace {

DataType CommonType(Term x, Term y) {
  const Value* typed = x.value() != nullptr ? x.value() : y.value();
  return typed != nullptr ? typed->type.dtype : DT_INT64;
}

// Null unless `value` is a constant with readable data.
const GeTensor* DataOf(const Value* value) {
  if (value == nullptr || !value->constant()) return nullptr;
  if (value->type.dtype == DT_STRING) return nullptr;
  const absl::StatusOr<GeTensor>& tensor = value->constant()->tensor();
  return tensor.ok() ? &*tensor : nullptr;
}

// Whether what is known of `x` now may be written down as a constant.
bool IsSettled(const Builder& b, const Value* x) {
  return !b.reads_extents() || x->constant() != nullptr;
}

}  // namespace

Value* Term::value() const {
  return held_.index() == 0 ? std::get<Value*>(held_) : nullptr;
}

Value* Term::ToValue(Builder& b, DataType dtype) const {
  if (const auto* real = std::get_if<double>(&held_)) {
    Value* scalar = b.Scalar(dtype, *real);
    const bool is_rounded = IsHalf(dtype) && ConstantScalar(scalar) != *real;
    return is_rounded ? Cast(b, b.Scalar(DT_FLOAT, *real), dtype) : scalar;
  }
  if (const auto* integer = std::get_if<int64_t>(&held_)) {
    const auto tensor = CastTensor(MakeTensor<int64_t>({}, {*integer}), dtype);
    return tensor.ok() ? b.Constant(*tensor) : b.Fail(tensor.status());
  }
  return value() != nullptr ? value()
                            : b.Fail(InvalidArgument("an operand is missing"));
}

Value* Binary(Builder& b, const OpPtr& op, Term x, Term y) {
  const DataType dtype = CommonType(x, y);
  return b.EmitAll(op, {x.ToValue(b, dtype), y.ToValue(b, dtype)})[0];
}

#define GE_DEFINE_BINARY(Name)                  \
  Value* Name(Builder& b, Term x, Term y) {     \
    return Binary(b, MakeOp(ir::Name{}), x, y); \
  }
GE_DEFINE_BINARY(Add)
GE_DEFINE_BINARY(Sub)
GE_DEFINE_BINARY(Mul)
GE_DEFINE_BINARY(Div)
GE_DEFINE_BINARY(Mod)
GE_DEFINE_BINARY(Pow)
GE_DEFINE_BINARY(Min)
GE_DEFINE_BINARY(Max)
GE_DEFINE_BINARY(Equal)
GE_DEFINE_BINARY(Less)
GE_DEFINE_BINARY(LessOrEqual)
GE_DEFINE_BINARY(And)
GE_DEFINE_BINARY(Or)
#undef GE_DEFINE_BINARY

Value* Where(Builder& b, Value* condition, Term x, Term y) {
  const DataType dtype = CommonType(x, y);
  return b.Emit(ir::Where{},
                {condition, x.ToValue(b, dtype), y.ToValue(b, dtype)});
}

Value* Cast(Builder& b, Value* x, DataType to) {
  if (x->type.dtype == to) return x;
  return b.Emit(ir::Cast{.to = to, .relaxed = IsHalf(to)}, {x});
}

Value* StrictCast(Builder& b, Value* x, DataType to) {
  return x->type.dtype == to ? x : b.Emit(ir::Cast{.to = to}, {x});
}

Value* Widen(Builder& b, Value* x) {
  const DataType dtype = x->type.dtype;
  return IsFloat(dtype) && BitWidth(dtype) < 32 ? Cast(b, x, DT_FLOAT) : x;
}

Value* Shape(Builder& b, Value* x) {
  const auto dims = x->type.StaticShape();
  return dims && IsSettled(b, x) ? b.Ints(*dims) : b.Emit(ShapeOf{}, {x});
}

Value* Extents(Builder& b, Value* x, int64_t begin, int64_t end) {
  if (x->type.shape) {
    const int64_t rank = x->type.rank();
    begin = std::clamp<int64_t>(FromStart(begin, rank), 0, rank);
    end = std::clamp(FromStart(end, rank), begin, rank);
    const auto dims =
        ToConstants(std::span(*x->type.shape).subspan(begin, end - begin));
    if (dims && (dims->empty() || IsSettled(b, x))) return b.Ints(*dims);
  }
  return Slice(b, Shape(b, x), 0, begin, end);
}

Value* Extent(Builder& b, Value* x, int64_t axis) {
  const Dim extent = x->type.dim(axis);
  return extent.is_constant() && IsSettled(b, x) ? b.Int(extent.value())
                                                 : Gather(b, Shape(b, x), axis);
}

Value* Count(Builder& b, Value* x, int64_t begin, int64_t end) {
  Value* extents = Extents(b, x, begin, end);
  const auto dims = ConstantInts(extents);
  if (dims && IsSettled(b, extents)) return b.Int(CountOf(*dims));
  return b.Emit(ReduceProd{.axes = {0}}, {extents});
}

Value* Ints(Builder& b, const IntList& entries) {
  Values parts;
  std::vector<int64_t> numbers;  // Those after the last of `parts`.
  const auto flush = [&] {
    if (!numbers.empty()) parts.push_back(b.Ints(std::exchange(numbers, {})));
  };
  for (const Term& entry : entries) {
    Value* value = entry.ToValue(b, DT_INT64);
    if (const auto known = ConstantInts(value); known && IsSettled(b, value)) {
      numbers.insert(numbers.end(), known->begin(), known->end());
      continue;
    }
    flush();
    value = Cast(b, value, DT_INT64);
    parts.push_back(value->type.rank() == 1
                        ? value
                        : b.Emit(ir::Reshape{}, {value, b.Ints({-1})}));
  }
  flush();
  return parts.empty() ? b.Ints({}) : Concat(b, parts, 0);
}

Value* Iota(Builder& b, Term count) {
  return b.Emit(ir::Iota{}, {count.ToValue(b, DT_INT64)});
}

Value* Full(Builder& b, DataType dtype, const IntList& shape, double value) {
  return Expand(b, b.Scalar(dtype, value), shape);
}

Value* Reshape(Builder& b, Value* x, const IntList& shape) {
  return b.Emit(ir::Reshape{}, {x, Ints(b, shape)});
}

Value* Expand(Builder& b, Value* x, const IntList& shape) {
  return b.Emit(ir::Expand{}, {x, Ints(b, shape)});
}

Value* Squeeze(Builder& b, Value* x, const Axes& axes) {
  return axes.empty() ? x : b.Emit(ir::Squeeze{.axes = axes}, {x});
}

Value* Unsqueeze(Builder& b, Value* x, const Axes& axes) {
  return axes.empty() ? x : b.Emit(ir::Unsqueeze{.axes = axes}, {x});
}

Value* Transpose(Builder& b, Value* x, const Axes& perm) {
  if (x->type.shape && perm == AxisRange(0, x->type.rank())) return x;
  return b.Emit(ir::Transpose{.perm = perm}, {x});
}

Value* AlongAxis(Builder& b, Value* vector, int64_t axis, int64_t rank) {
  const absl::StatusOr<int64_t> normalized = NormalizeAxis(axis, rank);
  if (!normalized.ok()) return b.Fail(normalized.status());
  return Unsqueeze(b, vector, AxisRange(1, rank - *normalized));
}

Value* Concat(Builder& b, const Values& parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : b.Emit(ir::Concat{.axis = axis}, parts);
}

Values Split(Builder& b, Value* x, int64_t axis, int64_t parts) {
  Values results =
      b.EmitAll(MakeOp(ir::Split{.axis = axis, .parts = parts}), {x});
  return b.status().ok() ? results : Values(parts, results[0]);
}

Value* Slice(Builder& b, Value* x, int64_t axis, Term start, Term end,
             int64_t step) {
  return b.Emit(ir::Slice{.axes = {axis}},
                {x, Ints(b, {start}), Ints(b, {end}),
                 step == 1 ? nullptr : b.Ints({step})});
}

Value* Gather(Builder& b, Value* x, Term indices, int64_t axis) {
  return b.Emit(ir::Gather{.axis = axis}, {x, indices.ToValue(b, DT_INT64)});
}

Value* Sum(Builder& b, Value* x, const Axes& axes, bool keep_dims) {
  return b.Emit(ReduceSum{.axes = axes, .keep_dims = keep_dims}, {x});
}

Value* Mean(Builder& b, Value* x, const Axes& axes, bool keep_dims) {
  return b.Emit(ReduceMean{.axes = axes, .keep_dims = keep_dims}, {x});
}

Axes AxisRange(int64_t begin, int64_t end) {
  Axes axes;
  for (int64_t axis = begin; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

std::optional<std::vector<double>> ConstantNumbers(const Value* value) {
  const GeTensor* tensor = DataOf(value);
  if (tensor == nullptr) return std::nullopt;
  return ReadAs<double>(*tensor);
}

std::optional<double> ConstantScalar(const Value* value) {
  if (value == nullptr || value->type.ElementCount() != 1) return std::nullopt;
  const auto numbers = ConstantNumbers(value);
  return numbers ? std::optional(numbers->front()) : std::nullopt;
}

std::optional<std::vector<int64_t>> ConstantInts(const Value* value) {
  if (value == nullptr || !IsInteger(value->type.dtype)) return std::nullopt;
  if (value->type.elements) return value->type.StaticElements();
  const GeTensor* tensor = DataOf(value);
  if (tensor == nullptr) return std::nullopt;
  return ReadAs<int64_t>(*tensor);
}

}  // namespace ge::ir::emit
