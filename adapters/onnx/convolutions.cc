#include <vector>

#include "adapters/onnx/layers.h"
#include "adapters/shared_lowerings.h"
#include "base/limits.h"
#include "ir/ops/activations.h"
#include "ir/ops/conv_transpose.h"
#include "ir/ops/grid_sample.h"
#include "ir/ops/movement.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/window_cells.h"

namespace ge::onnx {
namespace {

using Padding = ir::Window::Padding;

Value* Conv(NodeContext& n) {
  return n.Emit(GetConv(n, n.input(1)),
                {n.input(0), n.input(1), n.optional_input(2)});
}

// How much a transposed convolution cuts before each axis, then after each,
// for results of `extents`. They are given, or else follow from "same" padding.
Value* PadsToReach(NodeContext& n, const ir::Window& window,
                   const std::vector<int64_t>& extents,
                   const std::vector<int64_t>& output_padding) {
  const int64_t rank = std::ssize(output_padding);
  emit::IntList pads(2 * rank, 0);
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t stride = ir::EntryOr(window.strides, i, 1);
    Value* last_tap = emit::Sub(n, emit::Extent(n, n.input(1), i + 2), 1);
    Value* reach = emit::Mul(n, last_tap, ir::EntryOr(window.dilations, i, 1));
    Value* excess = emit::Add(n, reach, 1 + output_padding[i] - stride);
    if (extents.empty()) {
      excess = emit::Max(n, excess, 0);
    } else {
      Value* same = emit::Mul(n, emit::Extent(n, n.input(0), i + 2), stride);
      excess = emit::Add(n, excess, emit::Sub(n, same, extents[i]));
    }
    const int odd_cell = window.padding == Padding::kSameUpper ? 0 : 1;
    Value* before =
        emit::Div(n, emit::Add(n, emit::Max(n, excess, 0), odd_cell), 2);
    pads[i] = before;
    pads[rank + i] =
        emit::Sub(n, emit::Sub(n, excess, before), output_padding[i]);
  }
  return emit::Ints(n, pads);
}

// For pads that depend on the input's shape.
Value* CropAfterwards(NodeContext& n, const ir::ConvTranspose& op, Value* pads,
                      int64_t rank) {
  Value* whole = n.Emit(op, {n.input(0), n.input(1)});
  const Values sides = emit::Split(n, emit::Sub(n, 0, pads), 0, 2);
  Value* y = n.Emit(ir::Pad{},
                    {whole, emit::Ints(n, {0, 0, sides[0], 0, 0, sides[1]})});
  Value* bias = n.optional_input(2);
  return bias ? emit::Add(n, y, emit::AlongAxis(n, bias, 1, rank + 2)) : y;
}

Value* ConvTranspose(NodeContext& n) {
  const auto [window, groups] = GetConv(n, n.input(1));
  const int64_t rank = n.RankOf(n.input(1)) - 2;
  std::vector<int64_t> output_padding = n.GetInts("output_padding");
  std::vector<int64_t> extents = n.GetInts("output_shape");
  if (!CheckWindow(n, window, rank)) return n.Fail(n.status());
  if (std::ssize(extents) == rank + 2)
    extents.erase(extents.begin(), extents.begin() + 2);
  Require(n, ir::CheckWindowList(extents, rank, 0, "output_shape"));
  Require(n, ir::CheckWindowList(output_padding, rank, 0, "output_padding"));
  if (!n.ok()) return n.Fail(n.status());
  output_padding.resize(rank);

  ir::ConvTranspose op = {.strides = window.strides,
                          .dilations = window.dilations,
                          .groups = groups};
  if (extents.empty() && window.padding == Padding::kExplicit) {
    op.pads = window.pads;
    op.pads.resize(2 * rank);
    for (int64_t i = 0; i < rank; ++i) op.pads[rank + i] -= output_padding[i];
  } else {
    Value* pads = PadsToReach(n, window, extents, output_padding);
    const auto known = KnownInts(pads);
    if (!known) return CropAfterwards(n, op, pads, rank);
    op.pads = *known;
  }
  return n.Emit(op, {n.input(0), n.input(1), n.optional_input(2)});
}

// The points that DeformConv reads: [N * offset groups, taps, positions, rank].
Value* DeformedGrid(NodeContext& n, const ir::Window& window, Value* planes,
                    int64_t rank) {
  Value* size = emit::Extents(n, n.input(1), 2);
  Value* output = emit::Extents(n, n.input(2), 2);
  Value* offsets = emit::Reshape(n, emit::Widen(n, n.input(2)),
                                 {planes, emit::Count(n, n.input(1), 2), rank,
                                  emit::Count(n, n.input(2), 2)});
  Values coordinates;
  for (int64_t axis = rank - 1; axis >= 0; --axis) {
    Value* regular = WindowCoordinates(n, window, size, output, rank, axis);
    Value* moved = emit::Add(n, emit::Gather(n, offsets, axis, 2),
                             emit::Cast(n, regular, offsets->type.dtype));
    coordinates.push_back(emit::Unsqueeze(n, moved, {3}));
  }
  return emit::Concat(n, coordinates, 3);
}

// Samples the moved taps into an image with a row for each tap and a column for
// each position, and convolves that with a filter as tall as the image.
Value* DeformConv(NodeContext& n) {
  Value* x = n.input(0);
  Value* filter = n.input(1);
  const auto [window, groups] = GetConv(n, filter);
  const int64_t rank = n.RankOf(filter) - 2;
  if (!CheckWindow(n, window, rank)) return n.Fail(n.status());
  const int64_t offset_groups = n.GetInt("offset_group", 1);
  Value* batch = emit::Extent(n, x, 0);
  Value* planes = emit::Mul(n, batch, offset_groups);
  Value* channels = emit::Div(n, emit::Extent(n, x, 1), offset_groups);
  Value* positions = emit::Count(n, n.input(2), 2);
  Value* columns =
      n.Emit(ir::GridSample{.range = ir::GridSample::Range::kIndices},
             {emit::Reshape(n, x, {planes, channels, emit::Extents(n, x, 2)}),
              DeformedGrid(n, window, planes, rank)});
  if (Value* mask = n.optional_input(4)) {
    columns = emit::Mul(
        n, columns,
        emit::Reshape(n, mask,
                      {planes, 1, emit::Count(n, filter, 2), positions}));
  }
  Value* taps = emit::Count(n, filter, 2);
  Value* y = n.Emit(
      ir::Conv{.groups = groups},
      {emit::Reshape(n, columns, {emit::Extents(n, x, 0, 2), taps, positions}),
       emit::Reshape(n, filter, {emit::Extents(n, filter, 0, 2), taps, 1}),
       n.optional_input(3)});
  return emit::Reshape(
      n, y,
      {batch, emit::Extent(n, filter, 0), emit::Extents(n, n.input(2), 2)});
}

Values CausalConv(NodeContext& n, int64_t dilation) {
  Value* x = n.input(0);
  Value* filter = n.input(1);
  const ir::Dim channels = filter->type.dim(0);
  if (!channels.is_constant())
    return {n.Refuse("the number of channels must be fixed")};
  Value* carried =
      emit::Mul(n, emit::Sub(n, emit::Extent(n, filter, 2), 1), dilation);
  Value* past = n.optional_input(3);
  if (past == nullptr) {
    past =
        emit::Full(n, x->type.dtype, {emit::Extents(n, x, 0, 2), carried}, 0);
  }
  past = Checked(n, past, emit::Equal(n, emit::Extent(n, past, 2), carried),
                 "past_state must be one shorter than the filter");
  Value* whole = emit::Concat(n, {past, x}, 2);
  ir::Conv conv = {.groups = channels.value()};
  if (dilation != 1) conv.window.dilations = {dilation};
  Value* y = n.Emit(conv, {whole, filter, n.optional_input(2)});
  if (n.GetChoice("activation", {"none", "silu", "swish"}) != 0)
    y = n.Emit(ir::Silu{}, {y});
  return {y, emit::Slice(n, whole, 2, emit::Extent(n, x, 2))};
}

Values CausalConvWithState(NodeContext& n) { return CausalConv(n, 1); }

Values MicrosoftCausalConvWithState(NodeContext& n) {
  for (const auto& [name, usual] :
       {std::pair("ndim", 1), std::pair("channels_last", 0),
        std::pair("state_window", 0)}) {
    if (const int64_t value = n.GetInt(name, usual); value != usual) {
      return {n.Refuse("attribute ", Quoted(name), " must be ", usual, ", got ",
                       value)};
    }
  }
  const int64_t dilation = n.GetInt("dilation", 1);
  if (dilation < 1) {
    return {
        n.Invalid("attribute \"dilation\" must be positive, got ", dilation)};
  }
  return CausalConv(n, dilation);
}

// The index along `axis` of each element of a tensor with these extents.
Value* IndexAlong(NodeContext& n, Value* extents, int64_t rank, int64_t axis) {
  Value* indices = emit::Iota(n, emit::Gather(n, extents, axis));
  return emit::Reshape(
      n, emit::Expand(n, emit::AlongAxis(n, indices, axis, rank), {extents}),
      {-1});
}

}  // namespace

ir::Window GetWindow(NodeContext& n) {
  ir::Window window = {.strides = n.GetInts("strides"),
                       .dilations = n.GetInts("dilations"),
                       .pads = n.GetInts("pads")};
  // Some exporters write an empty string for NOTSET.
  const int rule = n.GetChoice(
      "auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (rule >= 2) window.pads.clear();
  if (rule >= 3)
    window.padding = rule == 3 ? Padding::kSameUpper : Padding::kSameLower;
  return window;
}

bool CheckWindow(NodeContext& n, const ir::Window& window, int64_t rank) {
  Require(n, ir::RequireInRange(rank, 1, kMaxRank, "the spatial rank"));
  if (n.ok())
    Require(n, window.OutputExtents(ir::Dims(rank), ir::Dims(rank)).status());
  return n.ok();
}

ir::Conv GetConv(NodeContext& n, const Value* filter) {
  const std::vector<int64_t> size = n.GetInts("kernel_shape");
  if (!size.empty()) {
    ir::Dims shape = ir::ToDims(size);
    shape.insert(shape.begin(), {filter->type.dim(0), filter->type.dim(1)});
    Require(n, ir::RequireShape(filter->type, shape,
                                "by kernel_shape, the filter"));
  }
  return {.window = GetWindow(n), .groups = n.GetInt("group", 1)};
}

Value* WindowCoordinates(NodeContext& n, const ir::Window& window, Value* size,
                         Value* output, int64_t rank, int64_t axis) {
  if (window.padding != Padding::kExplicit) {
    n.Refuse("attribute \"auto_pad\" is not supported");
  }
  if (!CheckWindow(n, window, rank)) return n.Fail(n.status());
  Value* taps = emit::Mul(n, IndexAlong(n, size, rank, axis),
                          ir::EntryOr(window.dilations, axis, 1));
  Value* starts = emit::Mul(n, IndexAlong(n, output, rank, axis),
                            ir::EntryOr(window.strides, axis, 1));
  return emit::Add(n, emit::Unsqueeze(n, taps, {1}),
                   emit::Sub(n, starts, ir::EntryOr(window.pads, axis, 0)));
}

void AddConvolutions(Bridge& bridge) {
  bridge.Add("CausalConvWithState", CausalConvWithState);
  bridge.Add("Conv", Conv);
  bridge.Add("ConvTranspose", ConvTranspose);
  bridge.Add("DeformConv", DeformConv);
  bridge.Add("com.microsoft.CausalConvWithState", MicrosoftCausalConvWithState);
}

}  // namespace ge::onnx
