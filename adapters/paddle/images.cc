#include <algorithm>
#include <utility>

#include "adapters/paddle/operators.h"
#include "ir/ops/contractions.h"
#include "ir/ops/conv_transpose.h"
#include "ir/ops/movement.h"
#include "ir/ops/pooling.h"
#include "ir/ops/reductions.h"

// Operators over the height and width of images. Each is written for NCHW.
namespace ge::paddle {
namespace {

using Padding = ir::Window::Padding;
using Ints = std::vector<int64_t>;

template <Value* kLower(NodeContext&, Value*)>
Value* InAnyLayout(NodeContext& n) {
  const bool channels_last = IsChannelsLast(n);
  Value* y = kLower(n, ToChannelsFirst(n, n.input(0), channels_last));
  return FromChannelsFirst(n, y, channels_last);
}

// `values` for height and width, each from `least` up. Gives `least` twice for
// none, and after an error.
Ints Pair(NodeContext& n, std::string_view name, const Ints& values,
          int64_t least) {
  const auto in_range = [&](int64_t x) { return x >= least && x <= INT32_MAX; };
  if (values.size() == 2 && std::ranges::all_of(values, in_range))
    return values;
  if (!values.empty()) {
    n.Invalid("expected two numbers from ", least, " up as ", Quoted(name),
              ", got ", FormatList(values));
  }
  return {least, least};
}

Ints GetPair(NodeContext& n, std::string_view name, int64_t least) {
  return Pair(n, name, n.GetInts(name), least);
}

// All its lists are filled.
ir::Window GetWindow(NodeContext& n) {
  enum Algorithm { kExplicit, kValid, kSame };
  ir::Window window = {.strides = GetPair(n, "strides", 1),
                       .dilations = GetPair(n, "dilations", 1)};
  const int algorithm =
      n.GetChoice("padding_algorithm", {"EXPLICIT", "VALID", "SAME"});
  const Ints given = n.GetInts("paddings");
  Ints before = algorithm == kExplicit ? given : Ints();
  Ints after = before;
  if (before.size() == 4) {  // Top, bottom, left, right.
    before = {given[0], given[2]};
    after = {given[1], given[3]};
  }
  before = Pair(n, "paddings", before, 0);
  after = Pair(n, "paddings", after, 0);
  window.pads = {before[0], before[1], after[0], after[1]};
  if (algorithm == kSame) {
    window.padding = Padding::kSameUpper;
    window.dilations = {1, 1};
  }
  return window;
}

Value* Conv(NodeContext& n, Value* x) {
  return n.Emit(
      ir::Conv{.window = GetWindow(n), .groups = n.GetInt("groups", 1)},
      {x, n.input(1)});
}

// How much to cut from a transposed convolution before each axis, then after
// each, where that depends on the input.
Value* CutsFor(NodeContext& n, Value* x, const ir::Window& window,
               const Ints& output_padding, Value* output_size) {
  emit::IntList cuts(4, 0);
  for (int64_t i = 0; i < 2; ++i) {
    const int64_t stride = window.strides[i];
    Value* last_cell = emit::Sub(n, emit::Extent(n, x, 2 + i), 1);
    Value* last_tap = emit::Sub(n, emit::Extent(n, n.input(1), 2 + i), 1);
    Value* before = n.Int(window.pads[i]);
    Value* after = n.Int(window.pads[2 + i]);
    if (window.padding != Padding::kExplicit) {
      // That of a plain convolution over the same input.
      Value* unused = stride == 1 ? n.Int(0) : emit::Mod(n, last_cell, stride);
      Value* total = emit::Max(n, emit::Sub(n, last_tap, unused), 0);
      before = emit::Div(n, total, 2);
      after = emit::Sub(n, total, before);
    }
    after = emit::Sub(n, after, output_padding[i]);
    if (output_size != nullptr) {
      Value* last = emit::Add(n, emit::Mul(n, last_cell, stride),
                              emit::Mul(n, last_tap, window.dilations[i]));
      after = emit::Sub(n, emit::Sub(n, emit::Add(n, last, 1), before),
                        emit::Gather(n, output_size, i));
    }
    cuts[i] = before;
    cuts[2 + i] = after;
  }
  return emit::Ints(n, cuts);
}

Value* ConvTranspose(NodeContext& n, Value* x) {
  const ir::Window window = GetWindow(n);
  Value* output_size = IntsOf(n, 2, "output_size");
  if (output_size->type.ElementCount() == 0) output_size = nullptr;
  Value* cuts =
      CutsFor(n, x, window, GetPair(n, "output_padding", 0), output_size);
  const auto known = KnownInts(cuts);
  Value* y = n.Emit(ir::ConvTranspose{.strides = window.strides,
                                      .dilations = window.dilations,
                                      .pads = known.value_or(Ints()),
                                      .groups = n.GetInt("groups", 1)},
                    {x, n.input(1)});
  if (known) return y;
  const Values sides = emit::Split(n, emit::Sub(n, 0, cuts), 0, 2);
  return n.Emit(ir::Pad{},
                {y, emit::Ints(n, {0, 0, sides[0], 0, 0, sides[1]})});
}

struct Pooling {
  bool average = false;
  Ints size;
  ir::Window window;
  bool count_padding = false;

  Value* Slide(NodeContext& n, Value* x) const {
    return average ? n.Emit(ir::AveragePool{size, window, count_padding}, {x})
                   : n.Emit(ir::MaxPool{size, window}, {x});
  }
  Value* Reduce(NodeContext& n, Value* x, const emit::Axes& axes) const {
    return average
               ? emit::Mean(n, x, axes, /*keep_dims=*/true)
               : n.Emit(ir::ReduceMax{.axes = axes, .keep_dims = true}, {x});
  }
};

// Here `size` is that of the result. Cell i covers the input from
// floor(i * in / out) to ceil((i + 1) * in / out).
Value* AdaptivePool(NodeContext& n, Pooling pool, Value* x) {
  constexpr int64_t kMaxCells = 1024;
  const Ints cells = pool.size;
  if (cells == Ints{1, 1}) return pool.Reduce(n, x, {2, 3});
  const int64_t height = x->type.dim(2).value();
  const int64_t width = x->type.dim(3).value();
  if (height > 0 && width > 0 && height % cells[0] == 0 &&
      width % cells[1] == 0) {
    pool.size = {height / cells[0], width / cells[1]};
    pool.window = {.strides = pool.size};
    return pool.Slide(n, x);
  }
  for (const int64_t axis : {2, 3}) {
    const int64_t count = cells[axis - 2];
    if (count > kMaxCells) {
      return n.Refuse("more than ", kMaxCells, " uneven cells along an axis");
    }
    Value* extent = emit::Extent(n, x, axis);
    Values parts;
    for (int64_t i = 0; i < count; ++i) {
      Value* start = emit::Div(n, emit::Mul(n, extent, i), count);
      Value* end = emit::Div(
          n, emit::Add(n, emit::Mul(n, extent, i + 1), count - 1), count);
      parts.push_back(
          pool.Reduce(n, emit::Slice(n, x, axis, start, end), {axis}));
    }
    x = emit::Concat(n, parts, axis);
  }
  return x;
}

// Puts zeros around x for the padding that counts in an average, and leaves the
// rest to `pool`. After the input, only as much counts as there is before it.
Value* MakePaddingReal(NodeContext& n, Pooling& pool, Value* x) {
  Ints zeros(8, 0);
  for (int64_t i = 0; i < 2; ++i) {
    int64_t& after = pool.window.pads[2 + i];
    const int64_t before = std::exchange(pool.window.pads[i], 0);
    if (after < before && pool.window.ceil_mode) {
      n.Refuse("ceil_mode with less padding after the input than before it");
    }
    zeros[2 + i] = before;
    zeros[6 + i] = std::min(before, after);
    after -= zeros[6 + i];
  }
  pool.count_padding = false;
  return n.Emit(ir::Pad{}, {x, n.Ints(zeros)});
}

// States the pads of a "same" window.
void MakePaddingExplicit(NodeContext& n, Pooling& pool, const Value* x) {
  Ints extents;
  for (int64_t i = 0; i < 2; ++i) {
    // With a stride of 1, every extent gets the same.
    extents.push_back(pool.window.strides[i] == 1 ? 1
                                                  : x->type.dim(2 + i).value());
    if (extents[i] > 0) continue;
    n.Refuse("counting SAME padding needs a fixed height and width");
    return;
  }
  const auto axes = pool.window.Resolve(extents, pool.size);
  pool.window = {.strides = pool.window.strides,
                 .pads = {axes[0].pad_before, axes[1].pad_before,
                          axes[0].pad_after, axes[1].pad_after}};
}

// Paddle rounds up even where the last window then starts after the input. Our
// pools do so only through padding.
Value* PoolRoundingUp(NodeContext& n, Pooling pool, Value* x) {
  ir::Window& window = pool.window;
  bool may_start_after = false;
  for (int64_t i = 0; i < 2; ++i) {
    const int64_t stride = window.strides[i];
    const ir::Dim input_end = x->type.dim(2 + i) + window.pads[i];
    const ir::Dim last_start =
        DivideUp(input_end + (window.pads[2 + i] - pool.size[i]), stride) *
        stride;
    may_start_after |= window.pads[2 + i] + stride > pool.size[i] &&
                       !IsNonNegative(input_end - 1 - last_start);
  }
  if (!may_start_after) return pool.Slide(n, x);
  if (pool.count_padding) x = MakePaddingReal(n, pool, x);
  window.ceil_mode = false;
  for (int64_t i = 0; i < 2; ++i) window.pads[2 + i] += window.strides[i] - 1;
  return pool.Slide(n, x);
}

// Paddle's division truncates, so an input that falls short of the window by
// less than a stride still gives one cell. Padding makes room for that; where
// the input may be long enough, the cell that it can add is cut off again.
Value* PoolRoundingDown(NodeContext& n, Pooling pool, Value* x) {
  if (pool.count_padding) return pool.Slide(n, x);
  emit::Axes doubtful;
  emit::IntList counts;
  for (int64_t i = 0; i < 2; ++i) {
    const int64_t stride = pool.window.strides[i];
    int64_t& after = pool.window.pads[2 + i];
    const int64_t needed = pool.size[i] - pool.window.pads[i] - after;
    const ir::Dim extent = x->type.dim(2 + i);
    const int64_t shortest = extent.is_constant() ? extent.value() : 1;
    const int64_t room = std::min(needed - shortest, stride - 1);
    if (room <= 0 || IsNonNegative(extent - needed)) continue;
    after += room;
    if (extent.is_constant()) continue;
    Value* spare = emit::Sub(n, emit::Extent(n, x, 2 + i), needed);
    doubtful.push_back(2 + i);
    counts.emplace_back(
        emit::Add(n, emit::Div(n, emit::Max(n, spare, 0), stride), 1));
  }
  Value* y = pool.Slide(n, x);
  if (doubtful.empty()) return y;
  return n.Emit(ir::Slice{doubtful},
                {y, n.Ints(Ints(doubtful.size(), 0)), emit::Ints(n, counts)});
}

Value* Pool(NodeContext& n, Value* x) {
  Pooling pool = {.average = n.GetChoice("pooling_type", {"max", "avg"}) == 1,
                  .size = FixedIntsOf(n, 1, Either(n, "ksize", "kernel_size")),
                  .window = GetWindow(n)};
  const bool is_padded = pool.window.padding != Padding::kExplicit ||
                         pool.window.pads != Ints(4, 0);
  pool.count_padding =
      !n.GetBool("exclusive", true) && pool.average && is_padded;
  pool.window.ceil_mode = n.GetBool("ceil_mode", false);
  const bool adaptive = n.GetBool("adaptive", false);
  if (n.GetBool("global_pooling", false)) return pool.Reduce(n, x, {2, 3});
  if (pool.size.empty()) return n.Invalid("attribute \"ksize\" is required");
  pool.size = Pair(n, "ksize", pool.size, 1);
  if (adaptive) return AdaptivePool(n, pool, x);
  if (pool.window.padding != Padding::kExplicit) {
    if (!pool.count_padding) return pool.Slide(n, x);
    MakePaddingExplicit(n, pool, x);
  }
  const Ints& pads = pool.window.pads;
  if (pool.count_padding && (pads[0] != pads[2] || pads[1] != pads[3])) {
    x = MakePaddingReal(n, pool, x);
  }
  return pool.window.ceil_mode ? PoolRoundingUp(n, pool, x)
                               : PoolRoundingDown(n, pool, x);
}

Value* PixelShuffle(NodeContext& n, Value* x) {
  const int64_t factor = n.GetInt("upscale_factor", 1);
  if (factor < 1 || factor > INT16_MAX) {
    return n.Invalid("upscale_factor ", factor, " is out of range");
  }
  return DepthToSpaceOf(n, x, factor, /*channels_slowest=*/true);
}

}  // namespace

void AddImageOperators(Operators& operators) {
  operators.Add(
      {"conv2d depthwise_conv2d", "conv2d depthwise_conv2d", "Input Filter"},
      InAnyLayout<Conv>);
  operators.Add({"conv2d_transpose depthwise_conv2d_transpose",
                 "conv2d_transpose depthwise_conv2d_transpose",
                 "Input Filter output_size"},
                InAnyLayout<ConvTranspose>);
  operators.Add({"pool2d max_pool2d_with_index", "pool2d max_pool2d_with_index",
                 "X ksize"},
                InAnyLayout<Pool>);
  operators.Add({"pixel_shuffle", "pixel_shuffle"}, InAnyLayout<PixelShuffle>);
}

}  // namespace ge::paddle
