#include "ir/ops/indexing.h"

#include <utility>

#include "adapters/onnx/operators.h"
#include "ir/ops/movement.h"
#include "ir/ops/searching.h"

// Operators that find, read or write elements by their indices.
namespace ge::onnx {
namespace {

Value* Gather(NodeContext& n) {
  return n.Emit(ir::Gather{n.GetInt("axis", 0)}, n.inputs());
}

Value* GatherElements(NodeContext& n) {
  return n.Emit(ir::GatherElements{n.GetInt("axis", 0)}, n.inputs());
}

Value* GatherND(NodeContext& n) {
  return n.Emit(ir::GatherND{n.GetInt("batch_dims", 0)}, n.inputs());
}

ir::Update GetUpdate(NodeContext& n) {
  return static_cast<ir::Update>(
      n.GetChoice("reduction", {"none", "add", "mul", "max", "min"}));
}

Value* ScatterElements(NodeContext& n) {
  return n.Emit(ir::ScatterElements{n.GetInt("axis", 0), GetUpdate(n)},
                n.inputs());
}

Value* ScatterND(NodeContext& n) {
  return n.Emit(ir::ScatterND{GetUpdate(n)}, n.inputs());
}

// Writes the update of each batch entry into its cache, from its own index on.
Value* TensorScatter(NodeContext& n) {
  Value* cache = n.input(0);
  Value* update = n.input(1);
  const int64_t rank = n.RankOf(cache);
  const int64_t axis = n.ResolveAxis(n.GetInt("axis", -2), rank);
  if (axis == 0) return n.Invalid("the axis must not be the batch axis");
  Value* at = emit::AlongAxis(n, emit::Iota(n, emit::Extent(n, update, axis)),
                              axis, rank);
  if (n.has_input(2)) {
    at = emit::Add(n, at, emit::AlongAxis(n, n.input(2), 0, rank));
  }
  if (n.GetChoice("mode", {"linear", "circular"}) == 1) {
    at = emit::Mod(n, at, emit::Extent(n, cache, axis));
  }
  return n.Emit(ir::ScatterElements{.axis = axis, .broadcast = true},
                {cache, at, update});
}

Value* ReverseSequence(NodeContext& n) {
  Value* x = n.input(0);
  const int64_t time = n.GetInt("time_axis", 0);
  const int64_t batch = n.GetInt("batch_axis", 1);
  if ((time != 0 && time != 1) || batch != 1 - time) {
    return n.Invalid("time_axis and batch_axis must be 0 and 1, got ", time,
                     " and ", batch);
  }
  // The first two axes are enough to say where each slice comes from.
  Value* steps =
      emit::AlongAxis(n, emit::Iota(n, emit::Extent(n, x, time)), time, 2);
  Value* lengths = emit::AlongAxis(n, n.input(1), batch, 2);
  Value* mirrored = emit::Sub(n, emit::Sub(n, lengths, 1), steps);
  Value* at = emit::Where(n, emit::Less(n, steps, lengths), mirrored, steps);
  at = emit::Unsqueeze(n, at, {2});
  if (time == 1) return n.Emit(ir::GatherND{.batch_dims = 1}, {x, at});
  Value* entries = emit::Iota(n, emit::Extent(n, x, batch));
  entries =
      emit::Expand(n, emit::Unsqueeze(n, entries, {1}), {emit::Shape(n, at)});
  return n.Emit(ir::GatherND{}, {x, emit::Concat(n, {at, entries}, 2)});
}

// A scalar counts as a vector of one element, as in ONNX Runtime.
Value* NonZero(NodeContext& n) {
  Value* x = n.input(0);
  if (x->type.rank() == 0) x = emit::Unsqueeze(n, x, {0});
  return n.Emit(ir::NonZero{}, {x});
}

// The input and its axis; without the attribute, the input flattened.
std::pair<Value*, int64_t> InputAndAxis(NodeContext& n) {
  if (n.Has("axis")) return {n.input(0), n.GetInt("axis")};
  return {emit::Reshape(n, n.input(0), {emit::Count(n, n.input(0))}), 0};
}

Value* Compress(NodeContext& n) {
  const auto [x, axis] = InputAndAxis(n);
  // A condition may be longer than the axis, as in ONNX Runtime.
  Value* condition = emit::Slice(n, n.input(1), 0, 0, emit::Extent(n, x, axis));
  Value* kept = emit::Squeeze(n, n.Emit(ir::NonZero{}, {condition}), {0});
  return emit::Gather(n, x, kept, axis);
}

Values Unique(NodeContext& n) {
  const auto [x, axis] = InputAndAxis(n);
  Value* slices = x;
  if (axis != 0) {
    emit::Axes perm = emit::AxisRange(0, n.RankOf(x));
    const int64_t at = n.ResolveAxis(axis, std::ssize(perm));
    std::erase(perm, at);
    perm.insert(perm.begin(), at);
    slices = emit::Transpose(n, x, perm);
  }
  Values results =
      n.EmitAll(MakeOp(ir::Unique{n.GetBool("sorted", true)}), {slices});
  results.insert(results.begin(), emit::Gather(n, x, results[0], axis));
  return results;
}

Values TopK(NodeContext& n) {
  n.GetBool("sorted", true);  // Sorted results serve either way.
  Value* k = n.version() < 10 ? n.Int(n.GetInt("k")) : n.input(1);
  return n.EmitAll(MakeOp(ir::TopK{.axis = n.GetInt("axis", -1),
                                   .smallest = !n.GetBool("largest", true)}),
                   {n.input(0), k});
}

template <bool kSmallest>
Value* ArgMax(NodeContext& n) {
  const ir::ArgMax op = {.axis = n.GetInt("axis", 0),
                         .smallest = kSmallest,
                         .last = n.GetBool("select_last_index", false)};
  Value* y = n.Emit(op, {n.input(0)});
  return n.GetBool("keepdims", true) ? emit::Unsqueeze(n, y, {op.axis}) : y;
}

}  // namespace

void AddIndexing(Bridge& bridge) {
  bridge.Add("ArgMax", ArgMax<false>);
  bridge.Add("ArgMin", ArgMax<true>);
  bridge.Add("Compress", Compress);
  bridge.Add("Gather", Gather);
  bridge.Add("GatherElements", GatherElements);
  bridge.Add("GatherND", GatherND);
  bridge.Add("NonZero", NonZero);
  bridge.Add("ReverseSequence", ReverseSequence);
  bridge.Add("Scatter", ScatterElements);
  bridge.Add("ScatterElements", ScatterElements);
  bridge.Add("ScatterND", ScatterND);
  bridge.Add("TensorScatter", TensorScatter);
  bridge.Add("TopK", TopK);
  bridge.Add("Unique", Unique);
}

}  // namespace ge::onnx
