// The rules of Pad, which ir/ops/movement.h declares.

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/checked_math.h"
#include "base/limits.h"
#include "ir/ops/movement.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/sharding_rules.h"

namespace ge::ir {
namespace {

constexpr int64_t kOutside = -1;

absl::StatusOr<Dim> PaddedExtent(Pad::Mode mode, const Dim& extent,
                                 const Dim& before, const Dim& after) {
  for (const Dim& amount : {before, after}) {
    GE_RETURN_IF_ERROR(
        RequireInRange(amount.value(), -kMaxElements, kMaxElements, "a pad"));
  }
  Dim padded = extent + before + after;
  if (!padded.is_constant()) return padded;
  if (padded.value() < 0) {
    return InvalidArgument("pads of ", before, " and ", after,
                           " crop more than the extent ", extent);
  }
  const Dim kept = extent + Smaller(before, 0) + Smaller(after, 0);
  if (mode != Pad::Mode::kConstant && padded != 0 && IsNonNegative(0 - kept)) {
    return InvalidArgument("only a constant can pad an empty axis");
  }
  return padded;
}

// The element that stands at `index` when `extent` of them are continued.
int64_t Continue(Pad::Mode mode, int64_t index, int64_t extent) {
  if (index >= 0 && index < extent) return index;
  if (mode == Pad::Mode::kConstant) return kOutside;
  if (mode == Pad::Mode::kEdge || extent == 1)
    return index < 0 ? 0 : extent - 1;
  const int64_t period = mode == Pad::Mode::kWrap ? extent : 2 * extent - 2;
  const int64_t phase = index - FloorDiv(index, period) * period;
  return phase < extent ? phase : period - phase;
}

// For each position of a padded axis, its source. Cropping comes first.
Extents SourceIndices(Pad::Mode mode, int64_t extent, int64_t before,
                      int64_t after) {
  const int64_t cropped = std::max<int64_t>(-before, 0);
  const int64_t kept = extent - cropped + std::min<int64_t>(after, 0);
  Extents sources(extent + before + after);
  for (int64_t i = 0; i < std::ssize(sources); ++i) {
    const int64_t index = Continue(mode, i - before - cropped, kept);
    sources[i] = index == kOutside ? kOutside : cropped + index;
  }
  return sources;
}

}  // namespace

absl::StatusOr<ValueType> Pad::Infer(const Operands& in) const {
  ValueType result = TensorLike(in[0]);
  if (in.has(2)) {
    GE_RETURN_IF_ERROR(RequireDataType(in[2], result.dtype, "the value"));
    GE_RETURN_IF_ERROR(RequireScalar(in[2], "the value"));
  }
  if (!result.shape) return result;
  const int64_t rank = result.rank();
  GE_ASSIGN_OR_RETURN(const Dims pads, ReadInts(in[1], 2 * rank, "pads"));
  for (int64_t i = 0; i < rank; ++i) {
    Dim& extent = (*result.shape)[i];
    GE_ASSIGN_OR_RETURN(extent,
                        PaddedExtent(mode, extent, pads[i], pads[rank + i]));
  }
  return result;
}

absl::Status Pad::Reference(Arguments in, Results out) const {
  const int64_t rank = in[0].rank();
  const int64_t size = ElementSize(in[0].dtype());
  const Extents pads = ReadAs<int64_t>(in[1]);
  const Extents strides = StridesOf(in[0].dims());
  std::vector<Extents> sources;
  for (int64_t i = 0; i < rank; ++i) {
    sources.push_back(
        SourceIndices(mode, in[0].dims()[i], pads[i], pads[rank + i]));
  }
  const std::vector<uint8_t> zero(size);
  const uint8_t* fill = in[2].has_value() ? in[2].bytes() : zero.data();
  const uint8_t* data = in[0].bytes();
  uint8_t* target = out[0].mutable_bytes();
  for (Walker at(out[0].dims()); !at.done(); at.Next(), target += size) {
    int64_t offset = 0;
    for (int64_t i = 0; i < rank && offset != kOutside; ++i) {
      const int64_t source = sources[i][at.index()[i]];
      offset = source == kOutside ? kOutside : offset + source * strides[i];
    }
    std::memcpy(target, offset == kOutside ? fill : data + offset * size, size);
  }
  return absl::OkStatus();
}

Cuts Pad::ShardingCuts(const Node& node) const {
  const auto pads = node.operand(1)->type.StaticElements();
  if (!pads) return {};
  const auto is_unpadded = [&](int64_t axis) {
    return (*pads)[axis] == 0 && (*pads)[axis + pads->size() / 2] == 0;
  };
  return CutFreeAxes(node, is_unpadded, 1);
}

}  // namespace ge::ir
