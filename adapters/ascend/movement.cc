// Operators that reshape, rearrange or reduce.
#include "ir/ops/movement.h"

#include <algorithm>

#include "adapters/ascend/operators.h"
#include "adapters/reshape_target.h"
#include "adapters/shared_lowerings.h"
#include "base/limits.h"
#include "ir/ops/indexing.h"
#include "ir/ops/reductions.h"
#include "ir/ops/searching.h"
#include "ir/ops/shapes.h"

namespace ge::ascend {
namespace {

using Ints = std::vector<int64_t>;

// As the index of an operand that is an attribute.
constexpr size_t kNoPort = SIZE_MAX;

// The length of a vector with at most an entry for each axis.
int64_t LengthOf(NodeContext& n, const Value* vector) {
  const int64_t length = vector->type.dim(0).value();
  if (length >= 0 && length <= kMaxRank) return length;
  n.Refuse("expected a vector of a fixed length up to ", kMaxRank, ", got ",
           vector->type);
  return 0;
}

emit::Term EntryOf(NodeContext& n, Value* vector, int64_t i) {
  const auto known = emit::ConstantInts(vector);
  if (known && i < std::ssize(*known)) return (*known)[i];
  return emit::Gather(n, vector, i);
}

// As in Caffe, the shape replaces a run of axes, and a 0 in it copies one.
Value* Reshape(NodeContext& n) {
  Value* x = n.input(0);
  Value* shape = VectorOperand(n, 1, "shape");
  int64_t begin = n.GetInt("axis", 0);
  const int64_t count = n.GetInt("num_axes", -1);
  if (begin != 0 || count != -1) {
    const int64_t rank = n.RankOf(x);
    begin = n.ResolveAxis(begin, rank + 1);
    if (count < -1 || count > rank - begin) {
      return n.Invalid("num_axes ", count, " is out of range for rank ", rank);
    }
  }
  emit::IntList entries;
  if (begin > 0) entries.emplace_back(emit::Extents(n, x, 0, begin));
  entries.emplace_back(shape);
  if (count >= 0) entries.emplace_back(emit::Extents(n, x, begin + count));
  Value* target = emit::Ints(n, entries);
  if (!n.GetBool("allowzero", false)) {
    target = CopyExtents(n, x, target, ZeroCopies::kUnlessEmpty);
  }
  return n.Emit(ir::Reshape{}, {x, target});
}

Value* Flatten(NodeContext& n) {
  Value* x = n.input(0);
  int64_t axis = n.GetInt("axis", 1);
  if (n.type() == "Flatten") return FoldToMatrix(n, x, axis);
  const int64_t rank = n.RankOf(x);
  axis = n.ResolveAxis(axis, rank);
  const int64_t end = n.ResolveAxis(n.GetInt("end_axis", -1), rank) + 1;
  if (end <= axis) return n.Invalid("end_axis comes before axis");
  return emit::Reshape(
      n, x,
      {emit::Extents(n, x, 0, axis), emit::Count(n, x, axis, end),
       emit::Extents(n, x, end)});
}

Value* Squeeze(NodeContext& n) {
  Value* x = n.input(0);
  Ints axes = n.GetInts("axis");
  if (!axes.empty()) return emit::Squeeze(n, x, axes);
  const auto shape = x->type.StaticShape();
  if (!shape) return n.Refuse("without axes, the input's shape must be fixed");
  for (int64_t axis = 0; axis < std::ssize(*shape); ++axis) {
    if ((*shape)[axis] == 1) axes.push_back(axis);
  }
  return emit::Squeeze(n, x, axes);
}

Value* Unsqueeze(NodeContext& n) {
  return emit::Unsqueeze(n, n.input(0), IntsOperand(n, 1, "axes"));
}

Value* ExpandDims(NodeContext& n) {
  return emit::Unsqueeze(n, n.input(0), {IntOperand(n, 1, "axis")});
}

// Permute may leave out axes, which then follow in their order.
Value* Transpose(NodeContext& n) {
  const bool is_partial = n.type() == "Permute";
  Ints perm = IntsOperand(n, 1, is_partial ? "order" : "perm");
  const int64_t rank = n.RankOf(n.input(0));
  for (int64_t& axis : perm) axis = n.ResolveAxis(axis, rank);
  for (int64_t axis = 0; is_partial && axis < rank; ++axis) {
    if (std::ranges::count(perm, axis) == 0) perm.push_back(axis);
  }
  return n.Emit(ir::Transpose{perm}, {n.input(0)});
}

// The axis comes first, and in the second version last.
Value* Concat(NodeContext& n) {
  const size_t count = n.input_count();
  const auto stated =
      static_cast<size_t>(n.GetInt("N", static_cast<int64_t>(count)));
  size_t axis_port = n.type().starts_with("ConcatV2") ? count - 1 : 0;
  if (TakesNoPort(n, "concat_dim", stated + 1)) axis_port = kNoPort;
  Values parts;
  for (size_t i = 0; i < count; ++i) {
    if (i != axis_port) parts.push_back(n.input(i));
  }
  return n.Emit(ir::Concat{IntOperand(n, axis_port, "concat_dim")}, parts);
}

int64_t GetPartCount(NodeContext& n, std::string_view name) {
  const int64_t count = n.GetInt(name, static_cast<int64_t>(n.output_count()));
  if (count >= 1 && count <= kMaxResults) return count;
  n.Invalid("expected ", name, " from 1 to ", kMaxResults, ", got ", count);
  return 1;
}

Values Split(NodeContext& n) {
  const bool moved = TakesNoPort(n, "split_dim", 2);
  const int64_t axis = IntOperand(n, moved ? kNoPort : 0, "split_dim");
  return emit::Split(n, n.input(moved ? 0 : 1), axis,
                     GetPartCount(n, "num_split"));
}

// One size may be -1, for the rest.
Values SplitV(NodeContext& n) {
  Value* x = n.input(0);
  const ir::Split op = {IntOperand(n, 2, "split_dim"),
                        GetPartCount(n, "num_split")};
  Value* sizes = VectorOperand(n, 1, "size_splits");
  if (const auto known = emit::ConstantInts(sizes)) {
    emit::IntList entries;
    ir::Dim others = 1;
    for (const int64_t size : *known) others = others + size;
    for (const int64_t size : *known) {
      entries.push_back(size != -1 ? emit::Term(size)
                                   : emit::Sub(n, emit::Extent(n, x, op.axis),
                                               others.value()));
    }
    sizes = emit::Ints(n, entries);
  } else {
    Value* rest = emit::Sub(n, emit::Extent(n, x, op.axis),
                            emit::Sum(n, emit::Max(n, sizes, 0), {0}));
    sizes = emit::Where(n, emit::Equal(n, sizes, -1), rest, sizes);
  }
  return n.EmitAll(MakeOp(op), {x, sizes});
}

Value* Pack(NodeContext& n) {
  n.Ignore("N");
  const int64_t axis = n.GetInt("axis", 0);
  Values parts = n.inputs();
  for (Value*& part : parts) part = emit::Unsqueeze(n, part, {axis});
  return n.Emit(ir::Concat{axis}, parts);
}

Values Unpack(NodeContext& n) {
  const int64_t axis = n.GetInt("axis", 0);
  Values parts = emit::Split(n, n.input(0), axis, GetPartCount(n, "num"));
  for (Value*& part : parts) part = emit::Squeeze(n, part, {axis});
  return parts;
}

// A size of -1 takes the rest.
Value* Slice(NodeContext& n) {
  Value* starts = VectorOperand(n, 1, "offsets");
  Value* sizes = VectorOperand(n, 2, "size");
  const auto known = emit::ConstantInts(sizes);
  const ir::Slice op = {emit::AxisRange(0, LengthOf(n, sizes))};
  emit::IntList ends;
  for (const int64_t axis : op.axes) {
    const emit::Term size = EntryOf(n, sizes, axis);
    if (known && (*known)[axis] == -1) {
      ends.emplace_back(INT64_MAX);
      continue;
    }
    Value* end = emit::Add(n, EntryOf(n, starts, axis), size);
    const auto& tracked = sizes->type.elements;
    const bool is_stated = tracked && ir::IsNonNegative((*tracked)[axis]);
    ends.emplace_back(
        is_stated ? end
                  : emit::Where(n, emit::Less(n, size, 0), INT64_MAX, end));
  }
  return n.Emit(op, {n.input(0), starts, emit::Ints(n, ends)});
}

// TensorFlow's. The second version may name the axes.
Value* StridedSlice(NodeContext& n) {
  const bool is_v2 = n.type() == "StridedSliceV2";
  Value* x = n.input(0);
  Value* begin = VectorOperand(n, 1, "begin");
  Value* end = VectorOperand(n, 2, "end");
  const int64_t count = LengthOf(n, begin);
  const Ints axes = is_v2 ? IntsOperand(n, 3, "axes") : Ints();
  Ints strides = IntsOperand(n, is_v2 ? 4 : 3, "strides");
  if (strides.empty()) strides.assign(count, 1);
  if (std::ssize(strides) != count ||
      (!axes.empty() && std::ssize(axes) != count)) {
    return n.Invalid("expected ", count, " strides and axes, as begin has");
  }
  const int64_t open_begins = n.GetInt("begin_mask", 0);
  const int64_t open_ends = n.GetInt("end_mask", 0);
  const int64_t ellipses = n.GetInt("ellipsis_mask", 0);
  const int64_t new_axes = n.GetInt("new_axis_mask", 0) & ~ellipses;
  const int64_t shrunk = n.GetInt("shrink_axis_mask", 0);
  if (!axes.empty() && (ellipses | new_axes | shrunk) != 0) {
    return n.Refuse("with axes, only begin_mask and end_mask are supported");
  }
  // `axis` is where entry i applies in x as it is so far.
  for (int64_t i = 0, axis = 0; i < count; ++i) {
    const auto has = [i](int64_t mask) { return (mask >> i & 1) != 0; };
    if (!axes.empty()) axis = axes[i];
    if (has(ellipses)) {
      axis = n.RankOf(x);
      for (int64_t later = i + 1; later < count; ++later)
        axis -= 1 - (new_axes >> later & 1);
    } else if (has(new_axes)) {
      x = emit::Unsqueeze(n, x, {axis++});
    } else if (has(shrunk)) {
      x = emit::Gather(n, x, EntryOf(n, begin, i), axis);
    } else if (has(open_begins) && has(open_ends) && strides[i] == 1) {
      ++axis;
    } else {
      const bool forwards = strides[i] > 0;
      x = emit::Slice(n, x, axis++,
                      has(open_begins) ? emit::Term(forwards ? 0 : -1)
                                       : EntryOf(n, begin, i),
                      has(open_ends)
                          ? emit::Term(forwards ? INT64_MAX : INT64_MIN)
                          : EntryOf(n, end, i),
                      strides[i]);
    }
  }
  return x;
}

Value* Gather(NodeContext& n) {
  n.Ignore("validate_indices");
  Value* x = n.input(0);
  Value* indices = n.input(1);
  int64_t batch = n.GetInt("batch_dims", 0);
  if (batch != 0)
    batch = n.ResolveAxis(batch < 0 ? batch - 1 : batch, n.RankOf(indices) + 1);
  int64_t axis = n.type() == "Gather" ? batch : IntOperand(n, 2, "axis");
  if (batch == 0) return emit::Gather(n, x, indices, axis);
  axis = n.ResolveAxis(axis, n.RankOf(x));
  if (axis < batch || !n.ok()) return n.Invalid("axis comes before batch_dims");
  // GatherND takes from the axis that follows the batch.
  emit::Axes perm = emit::AxisRange(0, x->type.rank());
  std::rotate(perm.begin() + batch, perm.begin() + axis,
              perm.begin() + axis + 1);
  x = n.Emit(ir::GatherND{batch},
             {emit::Transpose(n, x, perm),
              emit::Unsqueeze(n, emit::Cast(n, indices, DT_INT64), {-1})});
  if (!n.ok()) return x;
  perm = emit::AxisRange(0, x->type.rank());
  const auto skipped = perm.begin() + indices->type.rank();
  std::rotate(perm.begin() + batch, skipped, skipped + (axis - batch));
  return emit::Transpose(n, x, perm);
}

Value* Pad(NodeContext& n) {
  const int mode = n.GetChoice("mode", {"constant", "edge", "reflect"});
  Value* pads = VectorOperand(n, 1, "paddings");
  if (n.GetBool("paddings_contiguous", true)) {
    emit::IntList entries;
    for (int64_t side = 0; side < 2; ++side) {
      for (int64_t axis = 0; axis < n.RankOf(n.input(0)); ++axis) {
        entries.push_back(EntryOf(n, pads, 2 * axis + side));
      }
    }
    if (ir::Differ(pads->type.dim(0), std::ssize(entries))) {
      return n.Refuse("expected two paddings for each axis, got ", pads->type);
    }
    pads = emit::Ints(n, entries);
  }
  Value* fill = n.optional_input(2);
  return n.Emit(
      ir::Pad{static_cast<ir::Pad::Mode>(mode)},
      {n.input(0), pads, fill ? emit::Reshape(n, fill, {}) : nullptr});
}

// The shorter of the shape and the multiples gets ones before it.
Value* Tile(NodeContext& n) {
  Value* x = n.input(0);
  Value* multiples = VectorOperand(n, 1, "multiples");
  const int64_t count = LengthOf(n, multiples);
  const int64_t rank = std::max(count, n.RankOf(x));
  x = emit::Unsqueeze(n, x, emit::AxisRange(0, rank - n.RankOf(x)));
  return TileOf(n, x, emit::Ints(n, {n.Ints(Ints(rank - count, 1)), multiples}),
                rank);
}

Value* BroadcastTo(NodeContext& n) {
  return emit::Expand(n, n.input(0), {VectorOperand(n, 1, "shape")});
}

Value* Fill(NodeContext& n) {
  const bool moved = TakesNoPort(n, "dims", 2);
  return emit::Expand(n, emit::Reshape(n, n.input(moved ? 0 : 1), {}),
                      {VectorOperand(n, moved ? kNoPort : 0, "dims")});
}

Value* OneHot(NodeContext& n) {
  const size_t on = TakesNoPort(n, "depth", 4) ? 1 : 2;
  const int64_t rank = n.RankOf(n.input(0)) + 1;
  const int64_t axis = n.ResolveAxis(n.GetInt("axis", -1), rank);
  Value* depth = on == 1 ? n.Int(n.GetInt("depth"))
                         : emit::Reshape(n, VectorOperand(n, 1, "depth"), {});
  Value* is_hot = emit::Equal(
      n, emit::Unsqueeze(n, emit::Cast(n, n.input(0), DT_INT64), {axis}),
      emit::AlongAxis(n, emit::Iota(n, depth), axis, rank));
  return emit::Where(n, is_hot, n.input(on), n.input(on + 1));
}

Value* Shape(NodeContext& n) {
  return emit::Cast(n, emit::Shape(n, n.input(0)),
                    GetDataType(n, "dtype", DT_INT32));
}

template <typename Op>
Value* Reduce(NodeContext& n) {
  Value* x = n.input(0);
  Op op = {IntsOperand(n, 1, "axes"), n.GetBool("keep_dims", false)};
  const bool none_is_none =
      n.GetBool("noop_with_empty_axes", !n.type().ends_with('D'));
  if (op.axes.empty() && !none_is_none)
    op.axes = emit::AxisRange(0, n.RankOf(x));
  return n.Emit(op, {x});
}

// Compiling may narrow the result, and then only its descriptor says so.
Value* ArgMax(NodeContext& n) {
  const DataType stated = GetDataType(n, "dtype", DT_INT64);
  const DataType declared = n.GetType(kResultType).dtype;
  const int64_t axis = IntOperand(n, 1, "dimension");
  Value* index = n.Emit(ir::ArgMax{.axis = axis}, {n.input(0)});
  return emit::Cast(n, index, IsInteger(declared) ? declared : stated);
}

}  // namespace

void AddMovement(Bridge& bridge) {
  Add<ArgMax>(bridge, {"ArgMaxD", "ArgMaxV2"});
  Add<BroadcastTo>(bridge, {"BroadcastTo", "BroadcastToD"});
  Add<Concat>(bridge, {"Concat", "ConcatD", "ConcatV2", "ConcatV2D"});
  Add<ExpandDims>(bridge, {"ExpandDims"});
  Add<Fill>(bridge, {"Fill", "FillD"});
  Add<Flatten>(bridge, {"Flatten", "FlattenV2"});
  Add<Gather>(bridge, {"Gather", "GatherV2", "GatherV2D"});
  Add<OneHot>(bridge, {"OneHot", "OneHotD"});
  Add<Pack>(bridge, {"Pack"});
  Add<Pad>(bridge, {"Pad", "PadD", "PadV3"});
  Add<Reduce<ir::ReduceMax>>(bridge, {"ReduceMax", "ReduceMaxD"});
  Add<Reduce<ir::ReduceMean>>(bridge, {"ReduceMean", "ReduceMeanD"});
  Add<Reduce<ir::ReduceSum>>(bridge, {"ReduceSum", "ReduceSumD"});
  Add<Reshape>(bridge, {"Reshape"});
  Add<Shape>(bridge, {"Shape"});
  Add<Slice>(bridge, {"Slice", "SliceD"});
  Add<Split>(bridge, {"Split", "SplitD"});
  Add<SplitV>(bridge, {"SplitV", "SplitVD"});
  Add<Squeeze>(bridge, {"Squeeze"});
  Add<StridedSlice>(bridge,
                    {"StridedSlice", "StridedSliceD", "StridedSliceV2"});
  Add<Tile>(bridge, {"Tile", "TileD"});
  Add<Transpose>(bridge, {"Permute", "Transpose", "TransposeD"});
  Add<Unpack>(bridge, {"Unpack"});
  Add<Unsqueeze>(bridge, {"Unsqueeze"});
}

}  // namespace ge::ascend
