// With stride s, output i * s + p of a transposed convolution takes only the
// taps p, p + s, ... So it is a convolution with s times the channels, one set
// for each phase p, whose results are then interleaved. Where s does not divide
// the filter, the later phases have a tap fewer. They get a convolution of
// their own, since a tap of zeros would carry NaN to outputs that do not read
// it.
#include "ir/passes/lower_conv_transpose.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/checked_math.h"
#include "ir/emit.h"
#include "ir/ops/contractions.h"
#include "ir/ops/conv_transpose.h"
#include "ir/ops/movement.h"
#include "ir/passes/rewriter.h"

namespace ge::ir {
namespace {

using Ints = std::vector<int64_t>;

constexpr int64_t kMaxSize = 1 << 16;  // Of a filter, along one axis.

// The phases from `first` on along one axis, which have equally many taps.
struct PhaseRun {
  int64_t first;
  int64_t count;
  int64_t taps;
};
using PhaseRuns = std::vector<PhaseRun>;  // One for each spatial axis.

class Lowering {
 public:
  Lowering(Builder& b, const Node& node, Ints filter, Ints strides)
      : b_(b),
        node_(node),
        groups_(node.As<ConvTranspose>()->groups),
        filter_(std::move(filter)),
        strides_(std::move(strides)) {}

  // The most that a phase has.
  int64_t taps(int64_t axis) const {
    return CeilDiv(filter_[2 + axis], strides_[axis]);
  }
  // By how much the filter falls short of that many taps for every phase.
  int64_t shortfall(int64_t axis) const {
    return taps(axis) * strides_[axis] - filter_[2 + axis];
  }

  // [N, O, extents * strides...]: the result before it is cropped.
  Value* Interleave() const {
    Value* sums = JoinPhases({});
    emit::IntList joined = {emit::Extent(b_, sums, 0), outputs()};
    emit::Axes order = {0, 1};
    for (int64_t i = 0; i < axes(); ++i) {
      Value* extent = emit::Extent(b_, sums, 2 + axes() + i);
      joined.emplace_back(emit::Mul(b_, extent, strides_[i]));
      order.insert(order.end(), {2 + axes() + i, 2 + i});
    }
    return emit::Reshape(b_, emit::Transpose(b_, sums, order), joined);
  }

 private:
  int64_t axes() const { return std::ssize(strides_); }
  int64_t outputs() const { return groups_ * filter_[1]; }

  // [N, O, phases..., extents...] with the phases `chosen` along the first
  // axes, and all along the others.
  Value* JoinPhases(const PhaseRuns& chosen) const {
    const int64_t axis = std::ssize(chosen);
    if (axis == axes()) return Convolve(chosen);
    const int64_t longer = strides_[axis] - shortfall(axis);
    Values parts;
    for (const PhaseRun run : {PhaseRun{0, longer, taps(axis)},
                               {longer, shortfall(axis), taps(axis) - 1}}) {
      if (run.count == 0) continue;
      PhaseRuns runs = chosen;
      runs.push_back(run);
      parts.push_back(JoinPhases(runs));
    }
    return parts.size() == 1 ? parts[0] : emit::Concat(b_, parts, 2 + axis);
  }

  Value* Convolve(const PhaseRuns& runs) const {
    Conv conv = {.window = {.pads = Ints(2 * axes())}, .groups = groups_};
    for (int64_t i = 0; i < axes(); ++i) {
      conv.window.pads[i] = runs[i].taps - 1;
      conv.window.pads[axes() + i] = taps(i) - 1;
    }
    Value* sums = b_.Emit(conv, {node_.operand(0), FilterOf(runs)});
    emit::IntList split = {emit::Extent(b_, sums, 0), outputs()};
    for (const PhaseRun& run : runs) split.emplace_back(run.count);
    split.emplace_back(emit::Extents(b_, sums, 2));
    return emit::Reshape(b_, sums, split);
  }

  // [C, O / groups, size...] => [O * phases..., C / groups, taps...], reversed.
  Value* FilterOf(const PhaseRuns& runs) const {
    const int64_t inputs = filter_[0] / groups_;
    Value* filter = node_.operand(1);
    emit::IntList split = {groups_, inputs, filter_[1]};
    emit::IntList joined = {-1, inputs};
    emit::Axes order = {0, 2};
    for (int64_t i = 0; i < axes(); ++i) {
      const auto [first, count, run_taps] = runs[i];
      Ints indices;
      for (int64_t tap = run_taps - 1; tap >= 0; --tap) {
        for (int64_t phase = first; phase < first + count; ++phase) {
          indices.push_back(tap * strides_[i] + phase);
        }
      }
      filter = emit::Gather(b_, filter, b_.Ints(indices), 2 + i);
      split.insert(split.end(), {run_taps, count});
      joined.emplace_back(run_taps);
      order.push_back(4 + 2 * i);
    }
    order.push_back(1);
    for (int64_t i = 0; i < axes(); ++i) order.push_back(3 + 2 * i);
    filter = emit::Transpose(b_, emit::Reshape(b_, filter, split), order);
    return emit::Reshape(b_, filter, joined);
  }

  Builder& b_;
  const Node& node_;
  int64_t groups_;
  Ints filter_;  // [C, O / groups, size...]
  Ints strides_;
};

void Lower(Node& root, Rewriter& rewriter) {
  const auto* op = root.As<ConvTranspose>();
  if (root.result()->type.dtype == DT_DOUBLE) return;
  const auto filter = root.operand(1)->type.StaticShape();
  const int64_t axes = root.operand(0)->type.rank() - 2;
  if (!filter || axes < 1 || axes > 2 || std::ranges::count(*filter, 0) > 0 ||
      std::ranges::any_of(op->dilations, [](int64_t d) { return d != 1; })) {
    return;
  }
  Ints strides = op->strides;
  strides.resize(axes, 1);
  Builder& b = rewriter.builder();
  const Lowering lowering(b, root, *filter, strides);
  Ints crop(2 * (axes + 2));
  for (int64_t i = 0; i < axes; ++i) {
    // Some phases would have no tap, or the indices of the taps no room.
    if ((*filter)[2 + i] < strides[i] || (*filter)[2 + i] > kMaxSize) return;
    crop[2 + i] = op->pads.empty() ? 0 : -op->pads[i];
    crop[axes + 4 + i] =
        (op->pads.empty() ? 0 : -op->pads[axes + i]) - lowering.shortfall(i);
  }
  Value* y = b.Emit(Pad{}, {lowering.Interleave(), b.Ints(crop)});
  if (Value* bias = root.operand(2)) {
    y = emit::Add(b, y, emit::AlongAxis(b, bias, 1, axes + 2));
  }
  rewriter.Replace(y);
}

}  // namespace

Pass LowerConvTransposePass(std::function<bool(const Node&)> keeps) {
  const auto lower = [keeps](Node& root, Rewriter& rewriter) {
    if (root.Is<ConvTranspose>() && !(keeps && keeps(root))) {
      Lower(root, rewriter);
    }
  };
  return {"LowerConvTranspose",
          [lower](Rewriter& rewriter) { return rewriter.Apply({lower}); }};
}

}  // namespace ge::ir
