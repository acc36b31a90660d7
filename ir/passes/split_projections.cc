#include <algorithm>
#include <optional>
#include <vector>

#include "ir/emit.h"
#include "ir/ops/movement.h"
#include "ir/passes/passes.h"
#include "ir/passes/projection.h"
#include "ir/passes/rearrangement.h"

// Many models compute queries, keys and values in one product, and then take
// its result apart. A product for each needs no such copies, and hands
// attention its operands in the form that it absorbs.
namespace ge::ir::passes {
namespace {

constexpr int kMaxStepsToProjection = 4;
constexpr int64_t kMaxParts = 4;

// A projection whose result is rearranged, and then taken apart along an axis.
struct Packed {
  Projection projection;
  Rearrangement chain;
  int64_t axis;
  int64_t parts;
};

std::optional<Packed> AsPacked(Value* whole, int64_t axis) {
  const int64_t parts = whole->type.dim(axis).value();
  if (parts < 2 || parts > kMaxParts || whole->is_output()) return std::nullopt;
  int length = 0;
  for (const Value* value = whole;
       length < kMaxStepsToProjection && IsRearranging(value->producer());
       ++length) {
    value = value->producer()->operand(0);
    if (!value->sole_consumer()) return std::nullopt;
  }
  const auto chain = Rearrangement::OfChain(whole, length);
  if (!chain || length == 0) return std::nullopt;
  const auto projection = Projection::Of(chain->source());
  axis = FromFront({axis}, whole->type.rank())[0];
  if (!projection || !chain->SlicesLastAxis(axis)) return std::nullopt;
  return Packed{*projection, *chain, axis, parts};
}

// One of `parts` equal slices of the projection's result.
Value* EmitSlice(Projection projection, int64_t index, int64_t parts,
                 Rewriter& rewriter) {
  Builder& b = rewriter.builder();
  const int64_t axis = projection.product.transpose_b ? 0 : 1;
  const int64_t width = projection.weight->type.dim(axis).value() / parts;
  const int64_t start = index * width;
  projection.weight =
      emit::Slice(b, projection.weight, axis, start, start + width);
  if (projection.bias != nullptr) {
    projection.bias = emit::Slice(b, projection.bias, 0, start, start + width);
  }
  return projection.Emit(rewriter);
}

Value* EmitPart(const Packed& packed, int64_t index, Rewriter& rewriter) {
  Value* slice = EmitSlice(packed.projection, index, packed.parts, rewriter);
  if (!rewriter.builder().status().ok()) return slice;
  return packed.chain.OfSlice(packed.axis, slice).Emit(rewriter);
}

// Split(rearranged Project(x, W)) => rearranged Project(x, W[:, part]), ...
void SplitAtSplit(Node& root, Rewriter& rewriter) {
  const Split* split = root.As<Split>();
  if (split == nullptr || root.operand(1) || split->parts > kMaxParts ||
      !root.operand(0)->sole_consumer()) {
    return;
  }
  Value* whole = root.operand(0);
  const auto packed = AsPacked(whole, split->axis);
  const auto projection = Projection::Of(whole);
  const bool is_direct = projection && (split->axis == -1 ||
                                        split->axis == whole->type.rank() - 1);
  if (!is_direct && !(packed && packed->parts == split->parts)) return;
  Values results;
  for (int64_t i = 0; i < split->parts; ++i) {
    results.push_back(is_direct
                          ? EmitSlice(*projection, i, split->parts, rewriter)
                          : EmitPart(*packed, i, rewriter));
  }
  rewriter.Replace(results);
}

// The index that `node` gathers along `axis`, if it is one constant in range.
std::optional<int64_t> GatheredIndex(const Node& node, int64_t axis) {
  const Gather* gather = node.As<Gather>();
  if (gather == nullptr || gather->axis != axis) return std::nullopt;
  const auto index = node.operand(1)->type.StaticElements();
  const int64_t extent = node.operand(0)->type.dim(axis).value();
  if (!index || node.operand(1)->type.rank() != 0 || (*index)[0] < -extent ||
      (*index)[0] >= extent) {
    return std::nullopt;
  }
  return FromFront(*index, extent)[0];
}

// Gather(rearranged Project(x, W), i) => rearranged Project(x, W[:, part i]),
// if only such nodes read the whole.
void SplitAtGather(Node& root, Rewriter& rewriter) {
  const Gather* gather = root.As<Gather>();
  if (gather == nullptr) return;
  Value* whole = root.operand(0);
  const auto picks = [&](const Use& use) {
    return GatheredIndex(*use.node, gather->axis).has_value();
  };
  if (std::ssize(whole->uses()) > kMaxParts ||
      !std::ranges::all_of(whole->uses(), picks)) {
    return;
  }
  const auto packed = AsPacked(whole, gather->axis);
  if (!packed) return;
  Value* part = EmitPart(*packed, *GatheredIndex(root, gather->axis), rewriter);
  rewriter.Replace(emit::Squeeze(rewriter.builder(), part, {packed->axis}));
}

}  // namespace

absl::Status SplitProjections(Rewriter& rewriter) {
  return rewriter.Apply({SplitAtSplit, SplitAtGather, MergeRearrangements});
}

}  // namespace ge::ir::passes
