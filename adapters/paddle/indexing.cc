#include "ir/ops/indexing.h"

#include <algorithm>

#include "adapters/paddle/operators.h"
#include "ir/ops/movement.h"
#include "ir/ops/positional.h"

// Operators that choose, reorder or replace elements by their positions.
namespace ge::paddle {
namespace {

Value* Arange(NodeContext& n) {
  Values bounds = n.inputs();
  const DataType dtype = GetDataType(n, "dtype", n.input(0)->type.dtype);
  for (Value*& bound : bounds) bound = Folded(n, emit::Cast(n, bound, dtype));
  return EmitOnnx(n, "Range", bounds);
}

Value* GatherNd(NodeContext& n) { return n.Emit(ir::GatherND{}, n.inputs()); }

Value* ExpandAs(NodeContext& n) {
  const std::vector<int64_t> stated = n.GetInts("target_shape");
  return emit::Expand(
      n, n.input(0),
      {n.has_input(1) ? emit::Shape(n, n.input(1)) : n.Ints(stated)});
}

Value* MaskedFill(NodeContext& n) {
  Value* x = n.input(0);
  return emit::Where(n, n.input(1), emit::Cast(n, n.input(2), x->type.dtype),
                     x);
}

// Without axes, it rolls all the elements as one vector.
Value* Roll(NodeContext& n) {
  Value* shifts = IntsOf(n, 1, "shifts");
  const std::vector<int64_t> axes = n.GetInts("axis");
  const auto roll = [&](Value* x, int64_t axis, int64_t index) {
    Value* extent = emit::Max(n, emit::Extent(n, x, axis), 1);
    Value* cut = emit::Sub(
        n, extent, emit::Mod(n, emit::Gather(n, shifts, index), extent));
    Value* rolled = emit::Concat(
        n, {emit::Slice(n, x, axis, cut), emit::Slice(n, x, axis, 0, cut)},
        axis);
    return emit::Reshape(n, rolled, {emit::Shape(n, x)});
  };
  Value* y = n.input(0);
  if (axes.empty()) {
    return emit::Reshape(n,
                         roll(emit::Reshape(n, y, {emit::Count(n, y)}), 0, 0),
                         {emit::Shape(n, y)});
  }
  for (int64_t i = 0; i < std::ssize(axes); ++i) y = roll(y, axes[i], i);
  return y;
}

Value* Flip(NodeContext& n) {
  Value* y = n.input(0);
  for (const int64_t axis : n.GetInts("axis"))
    y = emit::Slice(n, y, axis, -1, INT64_MIN, -1);
  return y;
}

Value* Triangle(NodeContext& n) {
  const bool lower = n.GetBool("lower", n.type().ends_with("tril"));
  return n.Emit(ir::Trilu{.upper = !lower},
                {n.input(0), n.Int(n.GetInt("diagonal", 0))});
}

Value* Numel(NodeContext& n) { return emit::Count(n, n.input(0)); }

// What set_value writes, where that is not an input.
Value* ListedValues(NodeContext& n, DataType dtype) {
  n.Ignore("dtype");
  std::vector<double> values;
  for (const std::string_view name :
       {"values", "fp16_values", "fp32_values", "fp64_values"}) {
    std::ranges::copy(n.GetFloats(name), std::back_inserter(values));
  }
  for (const std::string_view name :
       {"bool_values", "int32_values", "int64_values"}) {
    std::ranges::copy(n.GetInts(name), std::back_inserter(values));
  }
  Value* list = emit::Cast(
      n, n.Constant(MakeTensor({std::ssize(values)}, values)), dtype);
  return Folded(n, emit::Reshape(n, list, {n.Ints(n.GetInts("shape"))}));
}

// x[starts:ends:steps] = values. The bounds are the inputs from `first` on.
Value* Assigned(NodeContext& n, Value* values, size_t first) {
  Value* x = n.input(0);
  const std::vector<int64_t> axes = n.GetInts("axes");
  Value* count = emit::Count(n, x);
  // The row-major position of each element that is written.
  Value* places = emit::Reshape(n, emit::Iota(n, count), {emit::Shape(n, x)});
  if (!axes.empty()) {
    places = n.Emit(ir::Slice{axes}, {places, IntsOf(n, first, "starts"),
                                      IntsOf(n, first + 1, "ends"),
                                      IntsOf(n, first + 2, "steps")});
  }
  places = emit::Squeeze(n, places, n.GetInts("decrease_axes"));
  places = emit::Unsqueeze(n, places, n.GetInts("none_axes"));
  // The values may have further leading axes of 1.
  values = emit::Squeeze(
      n, values, emit::AxisRange(0, n.RankOf(values) - n.RankOf(places)));
  values = emit::Expand(n, emit::Cast(n, values, x->type.dtype),
                        {emit::Shape(n, places)});
  const auto flat = [&](Value* tensor) {
    return emit::Reshape(n, tensor, {emit::Count(n, tensor)});
  };
  return emit::Reshape(
      n, n.Emit(ir::ScatterElements{}, {flat(x), flat(places), flat(values)}),
      {emit::Shape(n, x)});
}

// A legacy program may give the values as a last input.
Value* SetValue(NodeContext& n) {
  if (!n.has_input(4))
    return Assigned(n, ListedValues(n, n.input(0)->type.dtype), 1);
  n.Ignore("dtype");
  n.Ignore("shape");
  return Assigned(n, n.input(4), 1);
}

Value* SetValueWithTensor(NodeContext& n) { return Assigned(n, n.input(1), 2); }

}  // namespace

void AddIndexing(Operators& operators) {
  operators.Add({"expand_as_v2", "expand_as", "X Y"}, ExpandAs);
  operators.Add({"flip", "flip"}, Flip);
  operators.Add({"gather_nd", "gather_nd", "X Index"}, GatherNd);
  operators.Add({"masked_fill", "masked_fill masked_fill_", "x mask value"},
                MaskedFill);
  operators.Add({"range", "arange", "Start End Step"}, Arange);
  operators.Add({"roll", "roll", "X ShiftsTensor"}, Roll);
  operators.Add(
      {"set_value", "set_value set_value_",
       "Input StartsTensorList EndsTensorList StepsTensorList ValueTensor"},
      SetValue);
  operators.Add({"", "set_value_with_tensor set_value_with_tensor_",
                 "x values starts ends steps"},
                SetValueWithTensor);
  operators.Add({"size", "numel", "Input"}, Numel);
  operators.Add({"tril_triu", "tril triu"}, Triangle);
}

}  // namespace ge::paddle
