#include "ir/ops/elementwise_rules.h"

#include <string_view>
#include <vector>

#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

// Calls `use` with the loop for `dtype`, which may be null.
auto WithLoop(const ScalarFunction& function, DataType dtype, auto use) {
  if (IsFloat(dtype)) return use(function.on_floats);
  if (dtype == DT_BOOL) return use(function.on_bools);
  if (IsUnsigned(dtype)) return use(function.on_unsigned);
  return use(IsInteger(dtype) ? function.on_signed : nullptr);
}

absl::Status CheckTakes(const ScalarFunction& function, DataType dtype) {
  if (WithLoop(function, dtype, [](auto loop) { return loop != nullptr; })) {
    return absl::OkStatus();
  }
  std::vector<std::string_view> kinds;
  if (function.on_floats != nullptr) kinds.emplace_back("floats");
  if (function.on_signed != nullptr) kinds.emplace_back("integers");
  if (function.on_bools != nullptr) kinds.emplace_back("bool");
  return InvalidArgument("expected ", StrJoin(kinds, " or "), ", got ", dtype);
}

template <typename Wide>
int64_t ApplyToNumbers(ScalarFunction::Loop<Wide> loop, const void* op,
                       int64_t x, int64_t y) {
  auto result = static_cast<Wide>(x);
  const auto other = static_cast<Wide>(y);
  loop(op, {&result, 1}, &other);
  return static_cast<int64_t>(result);
}

Dim ApplyToDims(const ScalarFunction& function, DataType dtype, const Dim& x,
                const Dim& y) {
  if (x.is_constant() && y.is_constant()) {
    return WithLoop(function, dtype, [&](auto loop) {
      return ApplyToNumbers(loop, function.op, x.value(), y.value());
    });
  }
  return function.on_dims != nullptr ? function.on_dims(function.op, x, y)
                                     : Dim();
}

template <typename Wide>
void ApplyToData(ScalarFunction::Loop<Wide> loop, const void* op, Arguments in,
                 Datum& result) {
  std::vector<Wide> x = ReadBroadcast<Wide>(in[0], result.dims());
  std::vector<Wide> y;
  if (in.size() > 1) y = ReadBroadcast<Wide>(in[1], result.dims());
  loop(op, x, y.data());
  WriteTo(result, x);
}

}  // namespace

absl::StatusOr<ValueType> ScalarFunction::Infer(const Operands& in) const {
  const ValueType& x = in[0];
  const ValueType& y = in[in.size() - 1];
  GE_RETURN_IF_ERROR(RequireSameDataType(in));
  GE_RETURN_IF_ERROR(CheckTakes(*this, x.dtype));
  ValueType result = {.dtype = gives_bool ? DT_BOOL : x.dtype};
  GE_ASSIGN_OR_RETURN(result.shape, BroadcastShapes(x.shape, y.shape));

  if ((x.elements || y.elements) && TracksElements(result)) {
    const Extents dims = *result.StaticShape();
    Dims& elements = result.elements.emplace(BroadcastElements(x, dims));
    const Dims others = BroadcastElements(y, dims);
    for (size_t i = 0; i < elements.size(); ++i) {
      elements[i] = IfRepresentable(
          ApplyToDims(*this, x.dtype, elements[i], others[i]), result.dtype);
    }
  }
  return result;
}

absl::Status ScalarFunction::Reference(Arguments in, Results out) const {
  WithLoop(*this, in[0].dtype(),
           [&](auto loop) { ApplyToData(loop, op, in, out[0]); });
  return absl::OkStatus();
}

}  // namespace ge::ir
