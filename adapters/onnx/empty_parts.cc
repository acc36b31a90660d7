#include "adapters/onnx/empty_parts.h"

#include <algorithm>
#include <ranges>

#include "ir/ops/shape_rules.h"

namespace ge::onnx {
namespace {

// The axes other than `axis` at which `part` may differ from one of `others`.
emit::Axes DoubtfulAxes(const Value* part, const Values& others, int64_t axis) {
  emit::Axes axes = emit::AxisRange(0, part->type.rank());
  std::erase_if(axes, [&](int64_t at) {
    const ir::Dim own = part->type.dim(at);
    return at == axis || std::ranges::all_of(others, [&](const Value* other) {
             return other == part ||
                    (!own.is_unknown() && own == other->type.dim(at));
           });
  });
  return axes;
}

// A part whose other extents count, or null if only the run can tell which.
Value* FindAnchor(const Values& parts, int64_t axis) {
  for (Value* part : parts) {
    if (part->type.dim(axis).value() > 0) return part;
  }
  // What is appended to a cache of keys or values is never the placeholder.
  const bool appends = parts.size() == 2 && parts[0]->type.rank() == 4 &&
                       axis == 2 && parts[0]->is_input() &&
                       parts[1]->producer();
  return appends ? parts[1] : nullptr;
}

Value* IsEmptyAlong(ir::Builder& b, Value* part, int64_t axis) {
  return emit::Equal(b, emit::Extent(b, part, axis), 0);
}

// The shape of the first part that is not empty, or else of the first.
Value* CommonShape(ir::Builder& b, const Values& parts, int64_t axis) {
  Value* shape = emit::Shape(b, parts[0]);
  for (Value* part : std::views::reverse(parts)) {
    shape = emit::Where(b, IsEmptyAlong(b, part, axis), shape,
                        emit::Shape(b, part));
  }
  return shape;
}

}  // namespace

Values FitEmptyParts(ir::Builder& b, Values parts, int64_t axis) {
  // PyTorch also takes an empty vector beside tensors of any rank.
  const auto is_matrix = [](const Value* part) {
    return part->type.rank() > 1;
  };
  if (std::ranges::none_of(parts, is_matrix)) return parts;
  std::erase_if(
      parts, [](const Value* part) { return part->type.shape == ir::Dims{0}; });
  const int64_t rank = parts[0]->type.rank();
  const auto has_rank = [&](const Value* part) {
    return part->type.rank() == rank;
  };
  if (!std::ranges::all_of(parts, has_rank) || axis < -rank || axis >= rank)
    return parts;
  axis = ir::FromStart(axis, rank);
  const emit::Axes among_all = DoubtfulAxes(parts[0], parts, axis);
  if (among_all.empty()) return parts;

  Value* anchor = FindAnchor(parts, axis);
  Value* common = anchor ? nullptr : CommonShape(b, parts, axis);
  for (Value*& part : parts) {
    if (part == anchor || part->type.dim(axis).value() > 0) continue;
    const emit::Axes doubtful =
        anchor ? DoubtfulAxes(part, {anchor}, axis) : among_all;
    if (doubtful.empty()) continue;
    emit::IntList shape;
    for (int64_t at = 0; at < rank; ++at)
      shape.emplace_back(emit::Extent(b, part, at));
    for (const int64_t at : doubtful) {
      Value* wanted =
          anchor ? emit::Extent(b, anchor, at) : emit::Gather(b, common, at);
      // With one such axis, the reshape itself refuses a part that is not
      // empty.
      shape[at] =
          doubtful.size() == 1
              ? wanted
              : emit::Where(b, IsEmptyAlong(b, part, axis), wanted, shape[at]);
    }
    part = emit::Reshape(b, part, shape);
  }
  return parts;
}

}  // namespace ge::onnx
