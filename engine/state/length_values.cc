#include "engine/state/length_values.h"

#include <algorithm>

#include "engine/state/padding.h"
#include "ir/emit.h"
#include "ir/ops/shapes.h"

namespace ge::engine {

namespace emit = ir::emit;
using ir::Dim;
using ir::Value;
using ir::ValueType;

LengthValues::LengthValues(ir::Builder& b, Lengths lengths)
    : b_(b), lengths_(std::move(lengths)) {
  const auto add = [&](std::string name, ir::Dims shape) {
    return b.graph().AddInput(std::move(name),
                              ValueType::Tensor(DT_INT64, std::move(shape)));
  };
  starts_ = add("starts", {lengths_.batch});
  start_ = add("start", {});
  ruler_ = add("ruler", {lengths_.past, 0});
  for (const auto& [input, fallback] : b.graph().inputs()) {
    for (int64_t axis = 0; axis < input->type.rank(); ++axis) {
      const auto symbol = (*input->type.shape)[axis].symbol();
      if (symbol) symbols_.emplace(*symbol, std::pair(input, axis));
    }
  }
  ends_ = emit::Add(b_, starts_, Extents({lengths_.tokens}, {}));
}

Value* LengthValues::Extents(const ir::Dims& values,
                             const std::vector<int64_t>& shape,
                             DataType dtype) {
  ir::Dimensions op = {.values = values, .shape = shape, .dtype = dtype};
  ir::Values inputs;
  for (const Dim& value : values) {
    if (value.is_unknown()) return b_.Fail(Unimplemented("a shape is unknown"));
    for (const std::string& symbol : value.Symbols()) {
      if (std::ranges::count(op.symbols, symbol) > 0) continue;
      const auto& [input, axis] = symbols_.at(symbol);
      op.symbols.push_back(symbol);
      op.axes.push_back(axis);
      inputs.push_back(input);
    }
  }
  return b_.Emit(op, inputs);
}

Value* LengthValues::AsExtents(const ValueType& type) {
  if (!type.elements || std::ranges::any_of(*type.elements, &Dim::is_unknown)) {
    return nullptr;
  }
  return Extents(*type.elements, *type.StaticShape(), type.dtype);
}

Value* LengthValues::FromStarts(const Affine& form, const ValueType& type) {
  if (Mentions(type, lengths_.past) || !type.shape ||
      std::ranges::any_of(*type.shape, &Dim::is_unknown)) {
    return nullptr;
  }
  const auto with_past = [&](int64_t past) {
    return form.offset.Substitute([&](std::string_view symbol) {
      const Dim same = Dim::Symbol(std::string(symbol));
      return same == lengths_.past ? Dim(past) : same;
    });
  };
  const Dim factor = with_past(1) - with_past(0);
  if (form.offset != with_past(0) + factor * lengths_.past) return nullptr;
  Value* sum = Extents({with_past(0)}, {});
  if (factor != 0) {
    Value* past =
        type.dim(0) == lengths_.batch
            ? emit::Unsqueeze(b_, starts_, emit::AxisRange(1, type.rank()))
            : start_;
    if (factor != 1) past = emit::Mul(b_, past, Extents({factor}, {}));
    sum = emit::Add(b_, past, sum);
  }
  for (const auto& [axis, slope] : form.slopes) {
    Value* steps = emit::Iota(b_, Extents({type.dim(axis)}, {}));
    if (slope != 1) steps = emit::Mul(b_, steps, slope);
    sum = emit::Add(b_, sum,
                    emit::Unsqueeze(b_, steps, emit::AxisRange(1, -axis)));
  }
  if (sum->type.shape != type.shape) {
    sum = b_.Emit(ir::Expand{}, {sum, Extents(*type.shape, {type.rank()})});
  }
  return emit::Cast(b_, sum, type.dtype);
}

}  // namespace ge::engine
