// With stride s, output i * s + p of a transposed convolution takes only the
// taps p, p + s, ... So it is a convolution with s times the channels, one set
// for each phase p, whose results are then interleaved. Where s does not divide
// the filter, the later phases have a tap fewer. They get a convolution of
// their own, since a tap of zeros would carry NaN to outputs that do not read
// it.
#include "ir/passes/lower_conv_transpose.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "base/checked_math.h"
#include "ir/emit.h"
#include "ir/ops/contractions.h"
#include "ir/ops/conv_transpose.h"
#include "ir/ops/movement.h"
#include "ir/ops/positional.h"
#include "ir/ops/window_cells.h"
#include "ir/passes/passes.h"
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

// The one or two runs of a filter that is no shorter than its stride.
std::vector<PhaseRun> RunsOf(int64_t size, int64_t stride) {
  const int64_t longer = size % stride;
  if (longer == 0) return {{0, stride, size / stride}};
  return {{0, longer, size / stride + 1},
          {longer, stride - longer, size / stride}};
}

// The filter's indices of [taps, phases], with the taps reversed.
Ints IndicesOf(const PhaseRun& run, int64_t stride) {
  Ints indices;
  for (int64_t tap = run.taps - 1; tap >= 0; --tap) {
    for (int64_t phase = run.first; phase < run.first + run.count; ++phase) {
      indices.push_back(tap * stride + phase);
    }
  }
  return indices;
}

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
    Values parts;
    for (const PhaseRun run : RunsOf(filter_[2 + axis], strides_[axis])) {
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
      const Ints indices = IndicesOf(runs[i], strides_[i]);
      if (indices != emit::AxisRange(0, filter_[2 + i])) {
        filter = emit::Gather(b_, filter, b_.Ints(indices), 2 + i);
      }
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

Value* CropAndAddBias(Builder& b, Value* y, const Ints& pads, Value* bias) {
  if (std::ranges::count(pads, 0) < std::ssize(pads)) {
    y = b.Emit(Pad{}, {y, b.Ints(pads)});
  }
  if (bias == nullptr) return y;
  return emit::Add(b, y, emit::AlongAxis(b, bias, 1, std::ssize(pads) / 2));
}

// One product gives the window of each input position, and these are added up.
// This serves for dilation, and where some phases have no tap.
Value* AddUpWindows(Builder& b, const Node& node, const Ints& filter) {
  const auto& op = *node.As<ConvTranspose>();
  const int64_t axes = std::ssize(filter) - 2;
  Value* x = node.operand(0);
  Col2Im col2im = {{op.strides, op.dilations, Ints(2 * axes)}};
  emit::IntList image;
  Ints crop(2 * (2 + axes));
  for (int64_t i = 0; i < axes; ++i) {
    const int64_t before = EntryOr(op.pads, i, 0);
    const int64_t after = EntryOr(op.pads, axes + i, 0);
    const int64_t stride = EntryOr(op.strides, i, 1);
    int64_t margin =
        (filter[2 + i] - 1) * EntryOr(op.dilations, i, 1) + 1 - stride;
    if (before >= 0 && after >= 0) {
      col2im.window.pads[i] = before;
      col2im.window.pads[axes + i] = after;
      margin -= before + after;
    } else {
      crop[2 + i] = -before;
      crop[axes + 4 + i] = -after;
    }
    image.emplace_back(
        emit::Add(b, emit::Mul(b, emit::Extent(b, x, 2 + i), stride), margin));
  }
  const Ints size(filter.begin() + 2, filter.end());
  const int64_t inputs = filter[0] / op.groups;
  const int64_t cells = filter[1] * CountOf(size);
  Value* batch = emit::Extent(b, x, 0);
  Value* positions = emit::Count(b, x, 2);
  Value* weights = emit::Transpose(
      b, emit::Reshape(b, node.operand(1), {op.groups, inputs, cells}),
      {0, 2, 1});
  Value* windows = b.Emit(
      MatMul{},
      {weights, emit::Reshape(b, x, {batch, op.groups, inputs, positions})});
  windows = emit::Reshape(b, windows, {batch, op.groups * cells, positions});
  Value* y = b.Emit(col2im, {windows, emit::Ints(b, image), b.Ints(size)});
  return CropAndAddBias(b, y, crop, node.operand(2));
}

// [N, C, D, H, W] => [N * slices, C * taps, H, W], where slice i has the inputs
// i - taps + 1 to i.
Value* StackSlices(Builder& b, Value* x, Value* slices, int64_t taps) {
  const emit::IntList shape = {emit::Mul(b, emit::Extent(b, x, 0), slices),
                               emit::Mul(b, emit::Extent(b, x, 1), taps),
                               emit::Extents(b, x, 3)};
  Value* after = emit::Sub(b, slices, emit::Extent(b, x, 2));
  if (emit::ConstantInts(after) == Ints{0} && taps == 1) {
    return emit::Reshape(b, emit::Transpose(b, x, {0, 2, 1, 3, 4}), shape);
  }
  x = b.Emit(Pad{},
             {x, emit::Ints(b, {0, 0, taps - 1, 0, 0, 0, 0, after, 0, 0})});
  Value* windows = emit::Add(b, emit::Unsqueeze(b, emit::Iota(b, slices), {1}),
                             emit::Iota(b, taps));
  x = emit::Gather(b, x, windows, 2);
  return emit::Reshape(b, emit::Transpose(b, x, {0, 2, 1, 3, 4, 5}), shape);
}

// Rewrites a 3-D transposed convolution as 2-D ones. Along the depth, its taps
// become input channels and its phases output channels.
void LowerVolume(Node& root, Rewriter& rewriter) {
  const auto* op = root.As<ConvTranspose>();
  if (op == nullptr || root.operand(0)->type.rank() != 5 ||
      root.result()->type.dtype == DT_DOUBLE) {
    return;
  }
  const auto filter = root.operand(1)->type.StaticShape();
  if (!filter || std::ranges::count(*filter, 0) > 0) return;
  const int64_t size = (*filter)[2];
  const int64_t stride = EntryOr(op->strides, 0, 1);
  if (size < stride || size > kMaxSize || EntryOr(op->dilations, 0, 1) != 1)
    return;
  const auto after_depth = [](const Ints& list, size_t first, int64_t absent) {
    return Ints{EntryOr(list, first + 1, absent),
                EntryOr(list, first + 2, absent)};
  };
  ConvTranspose flat = {after_depth(op->strides, 0, 1),
                        after_depth(op->dilations, 0, 1),
                        after_depth(op->pads, 0, 0), op->groups};
  std::ranges::copy(after_depth(op->pads, 3, 0), std::back_inserter(flat.pads));

  Builder& b = rewriter.builder();
  const int64_t taps = CeilDiv(size, stride);
  const int64_t outputs = (*filter)[1] * op->groups;
  Value* batch = emit::Extent(b, root.operand(0), 0);
  Value* slices = emit::Add(b, emit::Extent(b, root.operand(0), 2), taps - 1);
  Values parts;
  for (const PhaseRun& run : RunsOf(size, stride)) {
    Value* weights = emit::Reshape(
        b, emit::Gather(b, root.operand(1), b.Ints(IndicesOf(run, stride)), 2),
        {(*filter)[0], (*filter)[1], run.taps, -1});
    weights = emit::Reshape(
        b, emit::Transpose(b, weights, {0, 2, 1, 3}),
        {-1, (*filter)[1] * run.count, (*filter)[3], (*filter)[4]});
    Value* y = b.Emit(
        flat, {StackSlices(b, root.operand(0), slices, run.taps), weights});
    parts.push_back(emit::Reshape(
        b, y, {batch, slices, outputs, run.count, emit::Extents(b, y, 2)}));
  }
  Value* y = parts.size() == 1 ? parts[0] : emit::Concat(b, parts, 3);
  y = emit::Reshape(
      b, emit::Transpose(b, y, {0, 2, 1, 3, 4, 5}),
      {batch, outputs, emit::Mul(b, slices, stride), emit::Extents(b, y, 4)});
  Ints crop(10);
  crop[2] = -EntryOr(op->pads, 0, 0);
  crop[7] = size - taps * stride - EntryOr(op->pads, 3, 0);
  rewriter.Replace(CropAndAddBias(b, y, crop, root.operand(2)));
}

void Lower(Node& root, Rewriter& rewriter) {
  const auto* op = root.As<ConvTranspose>();
  const auto filter = root.operand(1)->type.StaticShape();
  const int64_t axes = root.operand(0)->type.rank() - 2;
  if (!filter || axes < 1 || axes > 3 || std::ranges::count(*filter, 0) > 0) {
    return;
  }
  Ints strides = op->strides;
  strides.resize(axes, 1);
  Builder& b = rewriter.builder();
  const Lowering lowering(b, root, *filter, strides);
  Ints crop(2 * (axes + 2));
  bool has_phases = true;
  for (int64_t i = 0; i < axes; ++i) {
    const int64_t size = (*filter)[2 + i];
    const int64_t dilation = EntryOr(op->dilations, i, 1);
    // The indices of the taps would have no room.
    if (size > kMaxSize) return;
    has_phases &= size >= strides[i] && dilation == 1;
    crop[2 + i] = -EntryOr(op->pads, i, 0);
    crop[axes + 4 + i] =
        -EntryOr(op->pads, axes + i, 0) - lowering.shortfall(i);
  }
  if (has_phases) {
    rewriter.Replace(
        CropAndAddBias(b, lowering.Interleave(), crop, root.operand(2)));
  } else {
    rewriter.Replace(AddUpWindows(b, root, *filter));
  }
}

}  // namespace

Pass LowerConvTransposePass(std::function<bool(const Node&)> keeps) {
  const auto lower = [keeps](Node& root, Rewriter& rewriter) {
    if (root.Is<ConvTranspose>() && !(keeps && keeps(root))) {
      Lower(root, rewriter);
    }
  };
  return {"LowerConvTranspose", [lower](Rewriter& rewriter) -> absl::Status {
            GE_RETURN_IF_ERROR(rewriter.Apply({LowerVolume}));
            // `keeps` may ask whether the new filters are constants.
            if (rewriter.changed()) {
              GE_RETURN_IF_ERROR(passes::ConstantFolding(rewriter));
            }
            return rewriter.Apply({lower});
          }};
}

}  // namespace ge::ir
