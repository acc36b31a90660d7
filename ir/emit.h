#ifndef GEARSHIFT_IR_EMIT_H_
#define GEARSHIFT_IR_EMIT_H_

#include <concepts>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "ir/builder.h"  // IWYU pragma: export

// Shorthands over Builder for bridges, passes and decompositions:
//
//   Value* half = emit::Mul(b, x, 0.5);
//   Value* heads = emit::Reshape(b, half, {emit::Extents(b, x, 0, 2), 12, 64});
//
// Like Builder's methods, they record a failure in it and never give null.
namespace ge::ir::emit {

// A value, or a number that takes the data type of the value it meets.
class Term {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Term(Value* value) : held_(value) {}
  Term(double number) : held_(number) {}
  template <std::integral T>
  Term(T number) : held_(static_cast<int64_t>(number)) {}
  // NOLINTEND(google-explicit-constructor)

  // Null for a number.
  Value* value() const;
  // The value, or the number as a scalar of `dtype`.
  Value* ToValue(Builder& b, DataType dtype) const;

 private:
  std::variant<Value*, double, int64_t> held_;
};

// The entries of an int64 vector: numbers, and integer scalars and vectors.
using IntList = std::vector<Term>;
using Axes = std::vector<int64_t>;

// Two numbers are taken as int64.
Value* Binary(Builder& b, const OpPtr& op, Term x, Term y);
Value* Add(Builder& b, Term x, Term y);
Value* Sub(Builder& b, Term x, Term y);
Value* Mul(Builder& b, Term x, Term y);
Value* Div(Builder& b, Term x, Term y);
Value* Mod(Builder& b, Term x, Term y);
Value* Pow(Builder& b, Term x, Term y);
Value* Min(Builder& b, Term x, Term y);
Value* Max(Builder& b, Term x, Term y);
Value* Equal(Builder& b, Term x, Term y);
Value* Less(Builder& b, Term x, Term y);
Value* LessOrEqual(Builder& b, Term x, Term y);
Value* And(Builder& b, Term x, Term y);
Value* Or(Builder& b, Term x, Term y);
Value* Where(Builder& b, Value* condition, Term x, Term y);
// These two emit nothing if x has that type already. The first is relaxed (see
// ir::Cast). The second always rounds, as a model's own cast must.
Value* Cast(Builder& b, Value* x, DataType to);
Value* StrictCast(Builder& b, Value* x, DataType to);
// Casts floats narrower than float32 to that, and leaves other types alone.
Value* Widen(Builder& b, Value* x);

// These are constants where the extents are, unless the builder reads extents.
// Negative axes count from the end.
Value* Shape(Builder& b, Value* x);
// The extents of axes [begin, end), clamped as in Python.
Value* Extents(Builder& b, Value* x, int64_t begin, int64_t end = INT64_MAX);
// An int64 scalar.
Value* Extent(Builder& b, Value* x, int64_t axis);
// The product of Extents(), as an int64 scalar.
Value* Count(Builder& b, Value* x, int64_t begin = 0, int64_t end = INT64_MAX);
// One int64 vector: a constant if all the entries are.
Value* Ints(Builder& b, const IntList& entries);
// 0, 1, ... count - 1 in int64.
Value* Iota(Builder& b, Term count);
// A tensor of that shape, with `value` everywhere.
Value* Full(Builder& b, DataType dtype, const IntList& shape, double value);

Value* Reshape(Builder& b, Value* x, const IntList& shape);
Value* Expand(Builder& b, Value* x, const IntList& shape);
// These three emit nothing where they would change nothing.
Value* Squeeze(Builder& b, Value* x, const Axes& axes);
Value* Unsqueeze(Builder& b, Value* x, const Axes& axes);
Value* Transpose(Builder& b, Value* x, const Axes& perm);
// Gives [C] the shape [C, 1, ...], to broadcast along `axis` of a tensor of
// `rank`.
Value* AlongAxis(Builder& b, Value* vector, int64_t axis, int64_t rank);
Value* Concat(Builder& b, const Values& parts, int64_t axis);
// `parts` equal ones, even after a failure.
Values Split(Builder& b, Value* x, int64_t axis, int64_t parts);
// x[start:end:step] along one axis.
Value* Slice(Builder& b, Value* x, int64_t axis, Term start,
             Term end = INT64_MAX, int64_t step = 1);
// A number as the index removes the axis.
Value* Gather(Builder& b, Value* x, Term indices, int64_t axis = 0);

Value* Sum(Builder& b, Value* x, const Axes& axes, bool keep_dims = false);
Value* Mean(Builder& b, Value* x, const Axes& axes, bool keep_dims = false);
// begin, begin + 1, ... end - 1.
Axes AxisRange(int64_t begin, int64_t end);

// The numbers of a constant that has its data. Nothing for null.
std::optional<std::vector<double>> ConstantNumbers(const Value* value);
// The number of such a constant with one element, of any rank.
std::optional<double> ConstantScalar(const Value* value);
// The elements of an integer value that is a constant, or tracked as one.
std::optional<std::vector<int64_t>> ConstantInts(const Value* value);

}  // namespace ge::ir::emit

#endif  // GEARSHIFT_IR_EMIT_H_
