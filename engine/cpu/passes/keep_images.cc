// Rewrites that let a network's values stay images, [N, C, H, W], which can be
// stored in channel blocks.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

#include "engine/cpu/conv/grouped.h"
#include "engine/cpu/passes/passes.h"
#include "engine/cpu/simd/lanes.h"
#include "ir/emit.h"
#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/resize.h"
#include "ir/passes/rewriter.h"
#include "ir/passes/shape_utils.h"

namespace ge::cpu {
namespace {

namespace emit = ir::emit;
using ir::Builder;
using ir::Node;
using ir::Rewriter;
using ir::Value;
using ir::passes::IsKind;
using Ints = std::vector<int64_t>;

// The axis of extent 1 that the pass LiftWindows gives a sequence.
constexpr int64_t kNewAxis = 2;

// If `value` is a view [N, C, W] of an image [N, C, 1, W], returns that image.
// Otherwise returns null.
Value* LiftedFrom(const Value* value) {
  const Node* view = value->producer();
  if (!IsKind(view, ir::OpKind::kView) || value->type.rank() != 3) {
    return nullptr;
  }
  const ir::ValueType& image = view->operand(0)->type;
  const bool squeezes = image.rank() == 4 && image.dim(kNewAxis) == 1 &&
                        image.dim(0) == value->type.dim(0) &&
                        image.dim(1) == value->type.dim(1);
  return squeezes ? view->operand(0) : nullptr;
}

// Unsqueeze(Squeeze(image)) => image
void CancelLift(Node& root, Rewriter& rewriter) {
  if (!IsKind(&root, ir::OpKind::kView)) return;
  Value* image = LiftedFrom(root.operand(0));
  if (image && ir::passes::SameShape(image->type, root.result()->type)) {
    rewriter.Replace(image);
  }
}

// f(Squeeze(image), y) => Squeeze(f(image, Unsqueeze(y)))
void SpreadLift(Node& root, Rewriter& rewriter) {
  const auto is_lifted = [](const Value* v) { return v && LiftedFrom(v); };
  if (!IsKind(&root, ir::OpKind::kElementwise) ||
      root.result()->type.rank() != 3 ||
      std::ranges::none_of(root.operands(), is_lifted)) {
    return;
  }
  Builder& b = rewriter.builder();
  ir::Values operands = root.operands();
  for (Value*& operand : operands) {
    if (is_lifted(operand)) {
      operand = LiftedFrom(operand);
    } else if (operand != nullptr && operand->type.rank() >= 2) {
      operand = emit::Unsqueeze(b, operand, {operand->type.rank() - 1});
    }
  }
  rewriter.Replace(
      emit::Squeeze(b, b.EmitAll(root.shared_op(), operands)[0], {kNewAxis}));
}

// Pad(Squeeze(image), pads) => Squeeze(Pad(image, pads with zeros added))
void LiftPad(Node& root, Rewriter& rewriter) {
  Value* image = root.Is<ir::Pad>() ? LiftedFrom(root.operand(0)) : nullptr;
  if (image == nullptr) return;
  Builder& b = rewriter.builder();
  const auto pads = [&](int64_t begin, int64_t end) {
    return emit::Slice(b, root.operand(1), 0, begin, end);
  };
  Value* lifted = emit::Ints(b, {pads(0, 2), 0, pads(2, 5), 0, pads(5, 6)});
  rewriter.Replace(emit::Squeeze(
      b, b.Emit(*root.As<ir::Pad>(), {image, lifted, root.operand(2)}),
      {kNewAxis}));
}

// Removes the depth axis's entry from a window's strides, dilations or pads,
// and returns it. An empty list gives `fallback`.
int64_t TakeDepth(Ints& list, int64_t fallback, size_t index = 0) {
  if (list.empty()) return fallback;
  const int64_t entry = list[index];
  list.erase(list.begin() + static_cast<int64_t>(index));
  return entry;
}

// Rewrites a 3-D convolution as a 2-D one. For each output slice, the input
// slices that its window covers are stacked along the channels of one image.
void FlattenVolumes(Node& root, Rewriter& rewriter) {
  if (!root.Is<ir::Conv>() || root.operand(0)->type.rank() != 5) return;
  ir::Conv conv = *root.As<ir::Conv>();
  const auto filter = root.operand(1)->type.StaticShape();
  if (!filter || root.result()->type.dtype != DT_FLOAT ||
      conv.window.padding != ir::Window::Padding::kExplicit ||
      conv.window.ceil_mode) {
    return;
  }
  const int64_t taps = (*filter)[2];
  const int64_t stride = TakeDepth(conv.window.strides, 1);
  const int64_t dilation = TakeDepth(conv.window.dilations, 1);
  Ints pads(10);
  pads[7] = TakeDepth(conv.window.pads, 0, 3);
  pads[2] = TakeDepth(conv.window.pads, 0);

  Builder& b = rewriter.builder();
  Value* x = b.Emit(ir::Pad{}, {root.operand(0), b.Ints(pads)});
  Value* batch = emit::Extent(b, x, 0);
  Value* slack = emit::Sub(b, emit::Extent(b, x, 2), (taps - 1) * dilation + 1);
  Value* slices = emit::Add(b, emit::Div(b, slack, stride), 1);
  Value* starts = emit::Mul(b, emit::Iota(b, slices), stride);
  Value* windows = emit::Add(b, emit::Unsqueeze(b, starts, {1}),
                             emit::Mul(b, emit::Iota(b, taps), dilation));
  Value* images = emit::Reshape(
      b, emit::Transpose(b, emit::Gather(b, x, windows, 2), {0, 2, 1, 3, 4, 5}),
      {emit::Mul(b, batch, slices), (*filter)[1] * conv.groups * taps,
       emit::Extents(b, x, 3)});
  Value* flat = emit::Reshape(
      b, root.operand(1),
      {(*filter)[0], (*filter)[1] * taps, (*filter)[3], (*filter)[4]});
  Value* y = b.Emit(conv, {images, flat, root.operand(2)});
  y = emit::Reshape(b, y, {batch, slices, emit::Extents(b, y, 1)});
  rewriter.Replace(emit::Transpose(b, y, {0, 2, 1, 3, 4}));
}

// Convolution kernels merge groups until they fill whole channel blocks. If
// some groups would be left over, this moves them to a separate convolution.
void SplitOffOddGroups(int64_t lanes, Node& root, Rewriter& rewriter) {
  const auto* conv = root.As<ir::Conv>();
  if (conv == nullptr || root.operand(0)->type.rank() != 4) return;
  const auto filter = root.operand(1)->type.StaticShape();
  if (!filter || (*filter)[1] < 2 || (*filter)[0] == 0) return;
  const int64_t inputs = (*filter)[1];
  const int64_t outputs = (*filter)[0] / conv->groups;
  const int64_t merged = lanes / std::gcd(lanes, std::gcd(inputs, outputs));
  const int64_t odd = conv->groups % merged;
  if (odd == 0 || odd == conv->groups || HasNarrowGroups(root, lanes)) return;

  Builder& b = rewriter.builder();
  const int64_t even = conv->groups - odd;
  const auto split = [&](Value* value, int64_t axis, int64_t group_size) {
    ir::Values halves(2);
    if (value == nullptr) return halves;
    halves = b.EmitAll(MakeOp(ir::Split{.axis = axis, .parts = 2}),
                       {value, b.Ints({even * group_size, odd * group_size})});
    halves.resize(2, halves[0]);  // A failed Split gives one value.
    return halves;
  };
  const ir::Values x = split(root.operand(0), 1, inputs);
  const ir::Values weights = split(root.operand(1), 0, outputs);
  const ir::Values bias = split(root.operand(2), 0, outputs);
  rewriter.Replace(emit::Concat(
      b,
      {b.Emit(ir::Conv{conv->window, even}, {x[0], weights[0], bias[0]}),
       b.Emit(ir::Conv{conv->window, odd}, {x[1], weights[1], bias[1]})},
      1));
}

// A depthwise convolution with several filters for each channel becomes one
// with a filter for each copy of a channel. Merged groups would waste all lanes
// but one.
void RepeatChannels(Node& root, Rewriter& rewriter) {
  // An image with no more channels than this is convolved as it is.
  constexpr int64_t kFewChannels = 4;
  const auto* conv = root.As<ir::Conv>();
  if (conv == nullptr || conv->groups <= kFewChannels ||
      !IsImage(root.operand(0)->type) || !IsAllFloat32(root) ||
      !root.operand(1)->constant()) {
    return;
  }
  const Ints filter = *root.operand(1)->type.StaticShape();
  if (filter[1] != 1 || filter[0] <= conv->groups) return;
  Ints channels(filter[0]);
  for (int64_t i = 0; i < filter[0]; ++i) {
    channels[i] = i / (filter[0] / conv->groups);
  }
  Builder& b = rewriter.builder();
  rewriter.Replace(
      b.Emit(ir::Conv{conv->window, filter[0]},
             {emit::Gather(b, root.operand(0), b.Ints(channels), 1),
              root.operand(1), root.operand(2)}));
}

// View(Transpose(View(image))) => Gather, if it only shuffles the channels.
void RecognizeShuffle(Node& root, Rewriter& rewriter) {
  if (!IsKind(&root, ir::OpKind::kView)) return;
  const Node* transpose = root.operand(0)->producer();
  const auto perm = ir::passes::PermutationOf(transpose);
  if (!perm || !IsKind(transpose->operand(0)->producer(), ir::OpKind::kView)) {
    return;
  }
  const ir::ValueType& grouped = transpose->operand(0)->type;
  if (!grouped.shape) return;
  Value* image = transpose->operand(0)->producer()->operand(0);
  Ints swapped = emit::AxisRange(0, std::ssize(*perm));
  const int64_t axis =
      std::ranges::mismatch(*perm, swapped).in1 - perm->begin();
  if (axis + 1 >= std::ssize(swapped)) return;
  std::swap(swapped[axis], swapped[axis + 1]);
  const int64_t groups = grouped.dim(axis).value();
  const int64_t size = grouped.dim(axis + 1).value();
  // The limit of 2^16 channels below keeps the table of indices within 512 KiB.
  const ir::Dims outer(grouped.shape->begin(), grouped.shape->begin() + axis);
  if (*perm != swapped || image->type.rank() != 4 || groups <= 0 || size <= 0 ||
      !ir::passes::SameShape(image->type, root.result()->type) ||
      image->type.dim(1) != groups * size ||
      image->type.dim(0) != Product(outer) || groups * size > (1 << 16)) {
    return;
  }
  Ints channels(groups * size);
  for (int64_t i = 0; i < groups * size; ++i) {
    channels[i] = i % groups * size + i / groups;
  }
  Builder& b = rewriter.builder();
  rewriter.Replace(emit::Gather(b, image, b.Ints(channels), 1));
}

// Cast(Resize(Cast(bytes, float32)), their type) => Resize(bytes), where a
// Round comes before the last Cast if the Resize is antialiased.
void ResizeInBytes(Node& root, Rewriter& rewriter) {
  if (!root.Is<ir::Cast>()) return;
  const DataType dtype = root.result()->type.dtype;
  if (dtype != DT_INT8 && dtype != DT_UINT8) return;
  const auto source_of = [](const Node& node) {
    const Value* operand = node.operand(0);
    return operand->sole_consumer() ? operand->producer() : nullptr;
  };
  const Node* resize = source_of(root);
  const bool rounds = resize != nullptr && resize->Is<ir::Round>();
  if (rounds) resize = source_of(*resize);
  const auto* op = resize ? resize->As<ir::Resize>() : nullptr;
  if (op == nullptr || op->antialias != rounds ||
      (rounds && op->fill != std::floor(op->fill))) {
    return;
  }
  ir::Values operands = resize->operands();
  const Node* widen = operands[0]->producer();
  if (widen == nullptr || !widen->Is<ir::Cast>() ||
      operands[0]->type.dtype != DT_FLOAT ||
      widen->operand(0)->type.dtype != dtype) {
    return;
  }
  operands[0] = widen->operand(0);
  rewriter.Replace(*op, operands);
}

// The position of the only operand of an elementwise node that is not a
// constant, if that operand has the shape of the result.
std::optional<size_t> VaryingOperand(const Node* node) {
  if (!IsKind(node, ir::OpKind::kElementwise)) return std::nullopt;
  const auto varies = [](const Value* v) { return v && !v->constant(); };
  const ir::Values& operands = node->operands();
  if (std::ranges::count_if(operands, varies) != 1) return std::nullopt;
  const auto found = std::ranges::find_if(operands, varies);
  if (!ir::passes::SameShape((*found)->type, node->result()->type)) {
    return std::nullopt;
  }
  return found - operands.begin();
}

// Whether elementwise nodes, which nothing else reads, compute `value` from
// bytes and constants.
bool IsWidenedFromBytes(const Value* value) {
  while (ElementSize(value->type.dtype) != 1) {
    const auto index = VaryingOperand(value->producer());
    if (!index || !value->sole_consumer()) return false;
    value = value->producer()->operand(*index);
  }
  return true;
}

// Transpose(f(x, constant)) => f(Transpose(x), Transpose(constant)), until the
// image is transposed as bytes. A camera's frame is then widened last, in one
// sweep with whatever the model does to it next.
void TransposeInBytes(Node& root, Rewriter& rewriter) {
  const auto perm = ir::passes::PermutationOf(&root);
  if (!perm || perm->size() != 4 ||
      ElementSize(root.result()->type.dtype) <= 1 ||
      !IsWidenedFromBytes(root.operand(0))) {
    return;
  }
  const Node& last = *root.operand(0)->producer();
  Builder& b = rewriter.builder();
  ir::Values operands = last.operands();
  for (Value*& operand : operands) {
    if (!operand || (operand->constant() && operand->type.rank() == 0))
      continue;
    const Ints missing = emit::AxisRange(0, 4 - operand->type.rank());
    if (!missing.empty()) operand = emit::Unsqueeze(b, operand, missing);
    operand = emit::Transpose(b, operand, *perm);
  }
  rewriter.Replace(b.EmitAll(last.shared_op(), operands));
}

}  // namespace

ir::Pass KeepImagesPass(Isa isa) {
  const auto split = std::bind_front(SplitOffOddGroups, LanesOf(isa));
  return {
      "KeepImages", [split](Rewriter& rewriter) {
        return rewriter.Apply({CancelLift, SpreadLift, LiftPad, FlattenVolumes,
                               split, RepeatChannels, RecognizeShuffle,
                               ResizeInBytes, TransposeInBytes});
      }};
}

}  // namespace ge::cpu
