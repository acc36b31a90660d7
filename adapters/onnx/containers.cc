#include "ir/ops/containers.h"

#include "adapters/onnx/empty_parts.h"
#include "adapters/onnx/operators.h"
#include "adapters/shared_lowerings.h"
#include "adapters/subgraph.h"
#include "ir/ops/movement.h"
#include "ir/ops/numerics.h"

// Sequences and optionals. Exporters write Python's lists as sequences; where
// their members are known, the operators work on those and leave plain tensors.
namespace ge::onnx {
namespace {

constexpr int64_t kMaxKnownMembers = 1024;

std::optional<Values> KnownMembers(const Value* sequence) {
  const ir::Node* node = sequence->producer();
  if (node && node->Is<ir::SequenceEmpty>()) return Values();
  if (node && node->Is<ir::SequenceOf>() &&
      std::ssize(node->operands()) <= kMaxKnownMembers) {
    return node->operands();
  }
  return std::nullopt;
}

Value* SequenceEmpty(NodeContext& n) {
  return n.Emit(ir::SequenceEmpty{GetDataType(n, "dtype", DT_FLOAT)}, {});
}

Value* SequenceLength(NodeContext& n) {
  const auto members = KnownMembers(n.input(0));
  return members ? n.Int(std::ssize(*members))
                 : n.Emit(ir::SequenceLength{}, {n.input(0)});
}

Value* SequenceAt(NodeContext& n) {
  const Values members = KnownMembers(n.input(0)).value_or(Values());
  const int64_t length = std::ssize(members);
  const int64_t at = KnownInt(n.input(1)).value_or(length);
  if (at >= -length && at < length) return members[at < 0 ? at + length : at];
  return Direct<ir::SequenceAt>(n);
}

Value* SequenceInsert(NodeContext& n) {
  Value* sequence = n.input(0);
  Value* tensor = n.input(1);
  Value* position = n.optional_input(2);
  auto members = KnownMembers(sequence);
  if (members && !position && sequence->type.dtype == tensor->type.dtype) {
    members->push_back(tensor);
    return n.Emit(ir::SequenceOf{}, *members);
  }
  return n.Emit(ir::SequenceInsert{},
                {sequence, position ? position : SequenceLength(n), tensor});
}

Value* SequenceErase(NodeContext& n) {
  return n.Emit(ir::SequenceErase{},
                {n.input(0), n.has_input(1) ? n.input(1) : n.Int(-1)});
}

Value* ConcatFromSequence(NodeContext& n) {
  const ir::SequenceConcat op = {.axis = n.GetInt("axis"),
                                 .stack = n.GetBool("new_axis", false)};
  Values members = KnownMembers(n.input(0)).value_or(Values());
  if (members.empty()) return n.Emit(op, {n.input(0)});
  for (Value*& member : members) {
    if (op.stack) member = emit::Unsqueeze(n, member, {op.axis});
  }
  return n.Emit(ir::Concat{op.axis}, FitEmptyParts(n, members, op.axis));
}

// The sizes of the parts, where `split` is a list of them or the size of all
// but the last.
Value* PartSizes(NodeContext& n, Value* extent, Value* split) {
  split = emit::Cast(n, split, DT_INT64);
  if (n.RankOf(split) != 0) return split;
  const std::optional<int64_t> size = KnownInt(split);
  if (size && *size < 1)
    return n.Invalid("expected a positive size, got ", *size);
  Value* count =
      emit::Div(n, emit::Add(n, extent, emit::Sub(n, split, 1)), split);
  Value* starts = emit::Mul(n, emit::Iota(n, count), split);
  return emit::Min(n, emit::Sub(n, extent, starts), split);
}

// All iterations have the same shapes, so they share one plan.
Value* SlicesOf(NodeContext& n, Value* x, int64_t axis, bool keep_axis) {
  const LoopHeader header = {.limit = emit::Extent(n, x, axis),
                             .as_sequences = true};
  return EmitLoop(n, header, [&](BodyBuilder& body, const Values& in) {
    Value* at = keep_axis ? emit::Unsqueeze(body, in[0], {0}) : in[0];
    return Values{body.Scalar(DT_BOOL, 1),
                  emit::Gather(body, body.Capture(x), at, axis)};
  })[0];
}

Value* SplitToSequence(NodeContext& n) {
  Value* x = n.input(0);
  const int64_t axis = n.GetInt("axis", 0);
  const bool keep_axis = n.GetBool("keepdims", true) || n.has_input(1);
  const emit::Axes dropped = keep_axis ? emit::Axes() : emit::Axes{axis};
  Value* extent = emit::Extent(n, x, axis);
  Value* sizes = PartSizes(n, extent, n.has_input(1) ? n.input(1) : n.Int(1));
  const int64_t count = sizes->type.dim(0).value();
  if (count >= 1 && count <= ir::kMaxTrackedElements) {
    Values parts =
        n.EmitAll(MakeOp(ir::Split{.axis = axis, .parts = count}), {x, sizes});
    for (Value*& part : parts) part = emit::Squeeze(n, part, dropped);
    return n.Emit(ir::SequenceOf{}, parts);
  }
  if (!n.has_input(1)) return SlicesOf(n, x, axis, keep_axis);
  sizes = Checked(n, sizes, emit::Equal(n, emit::Sum(n, sizes, {0}), extent),
                  "the sizes must add up to the extent of the axis");
  Value* ends = n.Emit(ir::Cumulative{}, {sizes, n.Int(0)});
  const LoopHeader header = {.limit = emit::Extent(n, sizes, 0),
                             .as_sequences = true};
  return EmitLoop(n, header, [&](BodyBuilder& body, const Values& in) {
    Value* end = emit::Gather(body, body.Capture(ends), in[0]);
    Value* size = emit::Gather(body, body.Capture(sizes), in[0]);
    Value* part = emit::Slice(body, body.Capture(x), axis,
                              emit::Sub(body, end, size), end);
    return Values{body.Scalar(DT_BOOL, 1), part};
  })[0];
}

Value* Optional(NodeContext& n) {
  if (n.has_input(0)) {
    n.Ignore("type");
    return Direct<ir::OptionalOf>(n);
  }
  const ir::ValueType type = n.GetType("type");
  return n.Emit(ir::OptionalOf{type.dtype, type.is_sequence}, {});
}

Value* OptionalHasElement(NodeContext& n) {
  const Value* x = n.optional_input(0);
  if (x && x->type.is_optional) return Direct<ir::HasValue>(n);
  return n.Scalar(DT_BOOL, x ? 1 : 0);
}

Value* OptionalGetElement(NodeContext& n) {
  return n.input(0)->type.is_optional ? Direct<ir::ValueOf>(n) : n.input(0);
}

}  // namespace

void AddContainers(Bridge& bridge) {
  bridge.Add("ConcatFromSequence", ConcatFromSequence);
  bridge.Add("Optional", Optional);
  bridge.Add("OptionalGetElement", OptionalGetElement);
  bridge.Add("OptionalHasElement", OptionalHasElement);
  bridge.Add("SequenceAt", SequenceAt);
  bridge.Add("SequenceConstruct", Direct<ir::SequenceOf>);
  bridge.Add("SequenceEmpty", SequenceEmpty);
  bridge.Add("SequenceErase", SequenceErase);
  bridge.Add("SequenceInsert", SequenceInsert);
  bridge.Add("SequenceLength", SequenceLength);
  bridge.Add("SplitToSequence", SplitToSequence);
}

}  // namespace ge::onnx
