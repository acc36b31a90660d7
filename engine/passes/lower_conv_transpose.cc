// With stride s, output i * s + p of a transposed convolution takes only the
// taps p, p + s, ... So it is a convolution with s times the channels, one set
// for each phase p, whose results are then interleaved.
#include <algorithm>
#include <vector>

#include "base/checked_math.h"
#include "engine/passes/passes.h"
#include "ir/emit.h"
#include "ir/ops/contractions.h"
#include "ir/ops/conv_transpose.h"
#include "ir/ops/movement.h"
#include "ir/passes/rewriter.h"

namespace ge::engine {
namespace {

namespace emit = ir::emit;
using ir::Value;
using Ints = std::vector<int64_t>;

struct Phases {
  int64_t groups;
  Ints filter;   // [C, O / groups, size...]
  Ints strides;  // For each spatial axis, as are the taps of one phase.
  Ints taps;

  int64_t axes() const { return std::ssize(strides); }
  int64_t outputs() const { return groups * filter[1]; }
  // The zero taps that make the filter whole along `axis`.
  int64_t filler(int64_t axis) const {
    return taps[axis] * strides[axis] - filter[2 + axis];
  }
};

// [C, O / groups, size...] => [O * strides..., C / groups, taps...], reversed.
Value* SplitFilter(ir::Builder& b, Value* filter, const Phases& phases) {
  const int64_t axes = phases.axes();
  const int64_t inputs = phases.filter[0] / phases.groups;
  Ints pads(2 * (axes + 2));
  emit::IntList split = {phases.groups, inputs, phases.filter[1]};
  emit::IntList joined = {-1, inputs};
  emit::Axes order = {0, 2};
  for (int64_t i = 0; i < axes; ++i) {
    pads[axes + 4 + i] = phases.filler(i);
    split.insert(split.end(), {phases.taps[i], phases.strides[i]});
    joined.emplace_back(phases.taps[i]);
    order.push_back(4 + 2 * i);
  }
  filter = emit::Reshape(b, b.Emit(ir::Pad{}, {filter, b.Ints(pads)}), split);
  order.push_back(1);
  for (int64_t i = 0; i < axes; ++i) {
    filter = emit::Slice(b, filter, 3 + 2 * i, -1, INT64_MIN, -1);
    order.push_back(3 + 2 * i);
  }
  return emit::Reshape(b, emit::Transpose(b, filter, order), joined);
}

// [N, O * strides..., extents...] => [N, O, extents * strides...]
Value* Interleave(ir::Builder& b, Value* sums, const Phases& phases) {
  Value* batch = emit::Extent(b, sums, 0);
  emit::IntList split = {batch, phases.outputs()};
  emit::IntList joined = split;
  split.insert(split.end(), phases.strides.begin(), phases.strides.end());
  emit::Axes order = {0, 1};
  for (int64_t i = 0; i < phases.axes(); ++i) {
    Value* extent = emit::Extent(b, sums, 2 + i);
    split.emplace_back(extent);
    joined.emplace_back(emit::Mul(b, extent, phases.strides[i]));
    order.insert(order.end(), {2 + phases.axes() + i, 2 + i});
  }
  return emit::Reshape(
      b, emit::Transpose(b, emit::Reshape(b, sums, split), order), joined);
}

void Lower(ir::Node& root, ir::Rewriter& rewriter) {
  const auto* op = root.As<ir::ConvTranspose>();
  if (root.result()->type.dtype == DT_DOUBLE) return;
  const auto filter = root.operand(1)->type.StaticShape();
  const int64_t axes = root.operand(0)->type.rank() - 2;
  if (!filter || axes < 1 || axes > 2 || std::ranges::count(*filter, 0) > 0 ||
      std::ranges::any_of(op->dilations, [](int64_t d) { return d != 1; })) {
    return;
  }
  Phases phases = {op->groups, *filter, op->strides};
  phases.strides.resize(axes, 1);
  ir::Conv conv = {.window = {.pads = Ints(2 * axes)}, .groups = op->groups};
  Ints crop(2 * (axes + 2));
  for (int64_t i = 0; i < axes; ++i) {
    // A filter shorter than its stride would be mostly zeros.
    if ((*filter)[2 + i] < phases.strides[i]) return;
    phases.taps.push_back(CeilDiv((*filter)[2 + i], phases.strides[i]));
    conv.window.pads[i] = conv.window.pads[axes + i] = phases.taps[i] - 1;
    crop[2 + i] = op->pads.empty() ? 0 : -op->pads[i];
    crop[axes + 4 + i] =
        (op->pads.empty() ? 0 : -op->pads[axes + i]) - phases.filler(i);
  }

  ir::Builder& b = rewriter.builder();
  Value* sums =
      b.Emit(conv, {root.operand(0), SplitFilter(b, root.operand(1), phases)});
  Value* y = b.Emit(ir::Pad{}, {Interleave(b, sums, phases), b.Ints(crop)});
  if (Value* bias = root.operand(2)) {
    y = emit::Add(b, y, emit::AlongAxis(b, bias, 1, axes + 2));
  }
  rewriter.Replace(y);
}

}  // namespace

ir::Pass LowerConvTransposePass(const KernelContext* context) {
  const auto lower = [context](ir::Node& root, ir::Rewriter& rewriter) {
    if (root.Is<ir::ConvTranspose>() &&
        !(context && SelectTunedKernel(root, FORMAT_NC1HWC0, *context))) {
      Lower(root, rewriter);
    }
  };
  return {"LowerConvTranspose",
          [lower](ir::Rewriter& rewriter) { return rewriter.Apply({lower}); }};
}

}  // namespace ge::engine
