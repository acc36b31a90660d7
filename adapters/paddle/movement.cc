#include "ir/ops/movement.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "adapters/paddle/operators.h"
#include "adapters/reshape_target.h"
#include "base/limits.h"
#include "ir/ops/shapes.h"

// Operators that make, reshape, cut and join tensors.
namespace ge::paddle {
namespace {

// `list` with `replacement`, a scalar, for each -1. Entry by entry where it
// can be, so that shape rules keep what is known.
Value* ReplaceMinusOne(NodeContext& n, Value* list, emit::Term replacement) {
  const std::optional<ir::Dims> known = list->type.elements;
  if (!known || std::ranges::any_of(*known, &ir::Dim::is_unknown)) {
    return emit::Where(n, emit::Equal(n, list, -1), replacement, list);
  }
  emit::IntList entries;
  for (size_t i = 0; i < known->size(); ++i) {
    entries.push_back((*known)[i] == -1 ? replacement
                                        : emit::Gather(n, list, i));
  }
  return emit::Ints(n, entries);
}

Value* Assign(NodeContext& n) { return n.input(0); }

// `str_value` keeps the digits that the float `value` has lost.
Value* FillValue(NodeContext& n, DataType dtype) {
  const std::string text = n.GetString("str_value", "");
  if (n.has_input(0) || text.empty()) return NumberOf(n, 0, "value", dtype, 0);
  n.Ignore("value");
  int64_t integer = 0;
  double real = 0;
  if (absl::SimpleAtoi(text, &integer)) {
    return emit::Term(integer).ToValue(n, dtype);
  }
  if (absl::SimpleAtod(text, &real)) return n.Scalar(dtype, real);
  return n.Invalid("expected a number as \"str_value\", got ", Quoted(text));
}

Value* Full(NodeContext& n) {
  Value* value = FillValue(n, GetDataType(n, "dtype", DT_FLOAT));
  return Folded(n, emit::Expand(n, value, {IntsOf(n, 1, "shape")}));
}

Value* FullLike(NodeContext& n) {
  Value* x = n.input(0);
  const DataType dtype = GetDataType(n, "dtype", x->type.dtype);
  return emit::Expand(n, NumberOf(n, 1, "value", dtype, 0),
                      {emit::Shape(n, x)});
}

Value* FullIntArray(NodeContext& n) {
  return Folded(n, emit::Cast(n, n.Ints(n.GetInts("value")),
                              GetDataType(n, "dtype", DT_INT64)));
}

// The elements are in the attribute for their type.
Value* AssignValue(NodeContext& n) {
  Value* flat = n.Ints({});
  n.optional_input(0);  // The tensor that the in-place form overwrites.
  for (const auto* name : {"bool_values", "int32_values", "int64_values"}) {
    if (n.Has(name)) flat = n.Ints(n.GetInts(name));
  }
  for (const auto* name : {"fp32_values", "fp64_values", "values"}) {
    const std::vector<double> values = n.GetFloats(name);
    if (values.empty()) continue;
    flat = n.Constant(MakeTensor({std::ssize(values)}, values));
  }
  flat = emit::Cast(n, flat, GetDataType(n, "dtype"));
  return Folded(n, emit::Reshape(n, flat, {n.Ints(n.GetInts("shape"))}));
}

template <DataType kType>
Value* Shape(NodeContext& n) {
  return emit::Cast(n, emit::Shape(n, n.input(0)), kType);
}

Value* Reshape(NodeContext& n) {
  Value* x = n.input(0);
  Value* shape = IntsOf(n, 1, "shape");
  return n.Emit(ir::Reshape{},
                {x, CopyExtents(n, x, shape, ZeroCopies::kUnlessEmpty)});
}

Value* Transpose(NodeContext& n) {
  IsChannelsLast(n);  // Old programs state a layout, to no effect.
  emit::Axes perm = n.GetInts(Either(n, "axis", "perm"));
  for (int64_t& axis : perm) axis = n.ResolveAxis(axis, std::ssize(perm));
  return emit::Transpose(n, n.input(0), perm);
}

Value* Flatten(NodeContext& n) {
  Value* x = n.input(0);
  const int64_t rank = std::max<int64_t>(n.RankOf(x), 1);
  const int64_t start = n.ResolveAxis(n.GetInt("start_axis", 1), rank);
  const int64_t end = n.ResolveAxis(n.GetInt("stop_axis", 1), rank) + 1;
  if (end <= start) return n.Invalid("stop_axis comes before start_axis");
  return emit::Reshape(
      n, x,
      {emit::Extents(n, x, 0, start), emit::Count(n, x, start, end),
       emit::Extents(n, x, end)});
}

Value* FlattenToMatrix(NodeContext& n) {
  return FoldToMatrix(n, n.input(0), n.GetInt("axis", 1));
}

// An axis whose extent is not 1 stays, so the rank may depend on the input.
Value* Squeeze(NodeContext& n) {
  Value* x = n.input(0);
  const emit::Axes listed = FixedIntsOf(n, 1, "axes");
  const int64_t rank = n.RankOf(x);
  if (rank == 0) return x;
  std::vector<int64_t> is_listed(rank, listed.empty() ? 1 : 0);
  for (const int64_t axis : listed) is_listed[n.ResolveAxis(axis, rank)] = 1;
  emit::Axes ones;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (is_listed[axis] == 0 || ir::Differ(x->type.dim(axis), 1)) continue;
    if (x->type.dim(axis) != 1) {
      return SqueezeOnesAtRunTime(n, x, n.Ints(is_listed));
    }
    ones.push_back(axis);
  }
  return emit::Squeeze(n, x, ones);
}

// Each axis counts in the tensor that the ones before it have given.
Value* Unsqueeze(NodeContext& n) {
  Value* x = n.input(0);
  for (const int64_t axis : FixedIntsOf(n, 1, "axes")) {
    x = emit::Unsqueeze(n, x, {axis});
  }
  return x;
}

Value* Concat(NodeContext& n) {
  return n.Emit(ir::Concat{AxisOf(n, 0, 0)}, n.inputs(1));
}

Value* Stack(NodeContext& n) {
  const int64_t axis = n.GetInt("axis", 0);
  Values parts;
  for (Value* x : n.inputs()) parts.push_back(emit::Unsqueeze(n, x, {axis}));
  return n.Emit(ir::Concat{axis}, parts);
}

// `sections`, with what the others leave of the axis in place of a -1.
Value* ResolveSections(NodeContext& n, Value* x, int64_t axis,
                       Value* sections) {
  const ir::Dims known = sections->type.elements.value_or(ir::Dims());
  const int64_t open = std::ranges::count(known, ir::Dim(-1));
  if (open > 1) {
    return n.Invalid("at most one section may be -1, got ", FormatList(known));
  }
  Value* rest = emit::Sub(n, emit::Sub(n, emit::Extent(n, x, axis), 1),
                          emit::Sum(n, sections, {0}));
  if (open == 1 && KnownInt(rest).value_or(1) < 1) {
    return n.Invalid("the sections ", FormatList(known), " leave nothing of ",
                     x->type.dim(axis), " for the -1");
  }
  return ReplaceMinusOne(n, sections, rest);
}

// Without `sections`, or with a positive `num`, into equal parts.
Values SplitAlong(NodeContext& n, int64_t axis, Value* sections) {
  Value* x = n.input(0);
  const auto parts = static_cast<int64_t>(n.output_count());
  const int64_t num = n.GetInt("num", 0);
  if (num > 0 && num != parts) {
    return {
        n.Invalid("cannot split into ", num, " parts for ", parts, " outputs")};
  }
  Value* sizes = num > 0 || sections == nullptr
                     ? nullptr
                     : ResolveSections(n, x, axis, sections);
  return n.EmitAll(MakeOp(ir::Split{.axis = axis, .parts = parts}), {x, sizes});
}

Values Split(NodeContext& n) {
  return SplitAlong(n, AxisOf(n, 2, 0), IntsOf(n, 1, "sections"));
}

Values SplitWithNum(NodeContext& n) {
  return SplitAlong(n, AxisOf(n, 1, 0), nullptr);
}

template <bool kStrided>
Value* Slice(NodeContext& n) {
  n.Ignore("infer_flags");
  Value* y = n.Emit(ir::Slice{n.GetInts("axes")},
                    {n.input(0), IntsOf(n, 1, "starts"), IntsOf(n, 2, "ends"),
                     kStrided ? IntsOf(n, 3, "strides") : nullptr});
  return emit::Squeeze(n, y, n.GetInts("decrease_axis"));
}

// Our op broadcasts both ways, so 1 keeps an extent as Paddle's -1 does.
Value* Expand(NodeContext& n) {
  return emit::Expand(n, n.input(0),
                      {ReplaceMinusOne(n, IntsOf(n, 1, "shape"), 1)});
}

// The shorter of the shape and the counts gets ones in front.
Value* Tile(NodeContext& n) {
  Value* x = n.input(0);
  Value* repeats = IntsOf(n, 1, "repeat_times");
  const int64_t count = repeats->type.dim(0).value();
  if (count < 0 || count > kMaxRank) {
    return n.Refuse("the number of repeats must be fixed");
  }
  const int64_t rank = std::max(n.RankOf(x), count);
  x = emit::Unsqueeze(n, x, emit::AxisRange(0, rank - n.RankOf(x)));
  emit::IntList all(rank - count, 1);
  all.emplace_back(repeats);
  return TileOf(n, x, emit::Ints(n, all), rank);
}

Value* Gather(NodeContext& n) {
  n.Ignore("overwrite");
  Value* indices = n.input(1);
  if (indices->type.rank() == 2 && !ir::Differ(indices->type.dim(1), 1)) {
    indices = emit::Squeeze(n, indices, {1});
  }
  return emit::Gather(n, n.input(0), indices, AxisOf(n, 2, 0));
}

Value* Embedding(NodeContext& n) {
  n.Ignore("sparse");
  Value* ids = n.input(0);
  Value* rows = emit::Gather(n, n.input(1), ids);
  const int64_t padding = n.GetInt("padding_idx", -1);
  if (padding == -1) return rows;
  Value* is_padding = emit::Unsqueeze(n, emit::Equal(n, ids, padding), {-1});
  return emit::Where(n, is_padding, 0, rows);
}

// The amounts are [left, right, top, bottom, front, back].
Value* Pad3d(NodeContext& n) {
  Value* x = n.input(0);
  const auto mode = static_cast<ir::Pad::Mode>(
      n.GetChoice("mode", {"constant", "replicate", "reflect", "circular"}));
  Value* amounts = emit::Reshape(n, IntsOf(n, 1, "paddings"), {6});
  const int64_t width_axis = IsChannelsLast(n) ? 3 : 4;
  emit::IntList pads(10, 0);
  for (int64_t i = 0; i < 3; ++i) {
    pads[width_axis - i] = emit::Gather(n, amounts, 2 * i);
    pads[5 + width_axis - i] = emit::Gather(n, amounts, 2 * i + 1);
  }
  const double value = n.GetFloat(Either(n, "value", "pad_value"), 0);
  return n.Emit(ir::Pad{mode}, {x, emit::Ints(n, pads),
                                mode == ir::Pad::Mode::kConstant
                                    ? n.Scalar(x->type.dtype, value)
                                    : nullptr});
}

// The amounts are before and after each axis in turn.
Value* Pad(NodeContext& n) {
  Value* x = n.input(0);
  const std::vector<int64_t> amounts = n.GetInts("paddings");
  std::vector<int64_t> pads;
  for (const size_t side : {0, 1}) {
    for (size_t i = side; i < amounts.size(); i += 2)
      pads.push_back(amounts[i]);
  }
  return n.Emit(ir::Pad{}, {x, n.Ints(pads),
                            NumberOf(n, 1, "pad_value", x->type.dtype, 0)});
}

}  // namespace

void AddMovement(Operators& operators) {
  operators.Add({"assign", "assign"}, Assign);
  operators.Add({"assign_value", "assign_value", ""}, AssignValue);
  operators.Add({"concat", "concat", "X* AxisTensor"}, Concat);
  operators.Add({"expand_v2", "expand", "X Shape|expand_shapes_tensor"},
                Expand);
  operators.Add({"fill_any_like", "full_like", "X value"}, FullLike);
  operators.Add({"fill_constant", "full full_with_tensor",
                 "ValueTensor ShapeTensor|ShapeTensorList"},
                Full);
  operators.Add({"", "full_int_array", ""}, FullIntArray);
  operators.Add({"flatten flatten2", ""}, FlattenToMatrix);
  operators.Add({"flatten_contiguous_range", "flatten"}, Flatten);
  operators.Add({"gather", "gather", "X Index Axis"}, Gather);
  operators.Add({"lookup_table_v2", "embedding", "Ids W"}, Embedding);
  operators.Add({"pad", "pad", "X pad_value"}, Pad);
  operators.Add({"pad3d", "pad3d", "X Paddings"}, Pad3d);
  operators.Add({"reshape reshape2", "reshape", "X ShapeTensor|Shape"},
                Reshape);
  operators.Add({"shape", "shape", "Input"}, Shape<DT_INT32>);
  operators.Add({"", "shape64"}, Shape<DT_INT64>);
  operators.Add(
      {"slice", "slice",
       "Input StartsTensor|StartsTensorList EndsTensor|EndsTensorList"},
      Slice<false>);
  operators.Add({"split", "split", "X SectionsTensorList AxisTensor"}, Split);
  operators.Add({"", "split_with_num", "X AxisTensor"}, SplitWithNum);
  operators.Add({"squeeze squeeze2", "squeeze", "X axes"}, Squeeze);
  operators.Add({"stack", "stack", "X*"}, Stack);
  operators.Add({"strided_slice", "strided_slice",
                 "Input StartsTensor|StartsTensorList "
                 "EndsTensor|EndsTensorList StridesTensor|StridesTensorList"},
                Slice<true>);
  operators.Add({"tile", "tile", "X RepeatTimes|repeat_times_tensor"}, Tile);
  operators.Add({"transpose transpose2", "transpose"}, Transpose);
  operators.Add(
      {"unsqueeze unsqueeze2", "unsqueeze", "X AxesTensorList|AxesTensor"},
      Unsqueeze);
}

}  // namespace ge::paddle
