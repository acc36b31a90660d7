// The operators of com.microsoft on images, most of which have their channels
// last.

#include "absl/functional/function_ref.h"
#include "adapters/onnx/layers.h"
#include "ir/ops/activations.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace ge::onnx {
namespace {

ForeignAttributes WindowAttributes(NodeContext& n) {
  return PassOn(n, {"auto_pad", "ceil_mode", "dilations", "group",
                    "kernel_shape", "output_padding", "pads", "strides"});
}

// The standard operator `type`, on a first input that may have its channels
// last.
Value* InLayout(NodeContext& n, std::string_view type, Values in,
                bool channels_last) {
  if (channels_last) in[0] = WithChannelsFirst(n, in[0]);
  Value* y = EmitOperator(n, type, in, WindowAttributes(n));
  return channels_last ? WithChannelsLast(n, y) : y;
}

// Its filter has its channels last too.
Value* NhwcConv(NodeContext& n) {
  return InLayout(
      n, "Conv",
      {n.input(0), WithChannelsFirst(n, n.input(1)), n.optional_input(2)},
      true);
}

Value* NhwcMaxPool(NodeContext& n) {
  return InLayout(n, "MaxPool", {n.input(0)}, true);
}

Value* QLinearConvInLayout(NodeContext& n) {
  constexpr size_t kBias = 8;
  Values in;
  while (in.size() < kBias) in.push_back(n.input(in.size()));
  in.push_back(n.optional_input(kBias));
  return InLayout(n, "QLinearConv", in, n.GetBool("channels_last", false));
}

Value* ConvTransposeWithDynamicPads(NodeContext& n) {
  Value* y = InLayout(n, "ConvTranspose",
                      {n.input(0), n.input(1), n.optional_input(3)}, false);
  if (!n.has_input(2)) return y;
  const Values sides = emit::Split(n, emit::Sub(n, 0, n.input(2)), 0, 2);
  return n.Emit(ir::Pad{},
                {y, emit::Ints(n, {0, 0, sides[0], 0, 0, sides[1]})});
}

Value* GroupNormOf(NodeContext& n, Value* x) {
  const bool channels_last = n.GetBool("channels_last", true);
  ForeignAttributes attributes = PassOn(n, {"epsilon"});
  attributes.emplace_back("num_groups", n.GetInt("groups"));
  Value* y = emit::Widen(n, channels_last ? WithChannelsFirst(n, x) : x);
  y = EmitOperator(n, "GroupNormalization",
                   {y, emit::Cast(n, n.input(1), y->type.dtype),
                    emit::Cast(n, n.input(2), y->type.dtype)},
                   attributes);
  if (n.GetBool("activation", false)) y = n.Emit(ir::Silu{}, {y});
  return emit::Cast(n, channels_last ? WithChannelsLast(n, y) : y,
                    x->type.dtype);
}

Value* GroupNorm(NodeContext& n) { return GroupNormOf(n, n.input(0)); }

// A skip of [N, C], and the bias, hold for every pixel.
Values SkipGroupNorm(NodeContext& n) {
  const bool channels_last = n.GetBool("channels_last", true);
  Value* skip = n.input(3);
  if (n.RankOf(skip) == 2) {
    skip = emit::Unsqueeze(n, skip,
                           channels_last ? emit::Axes{1, 2} : emit::Axes{2, 3});
  }
  Value* sum = emit::Add(n, n.input(0), skip);
  if (n.has_input(4))
    sum = emit::Add(n, sum,
                    emit::AlongAxis(n, n.input(4), channels_last ? 3 : 1, 4));
  return {GroupNormOf(n, sum), sum};
}

// Where the crops sample axis `axis` of the images, as [boxes, size].
Value* CropCoordinates(NodeContext& n, int64_t axis) {
  Value* last = emit::Cast(
      n, emit::Sub(n, emit::Extent(n, n.input(0), 2 + axis), 1), DT_FLOAT);
  Value* start = emit::Slice(n, n.input(1), 1, axis, axis + 1);
  Value* end = emit::Slice(n, n.input(1), 1, axis + 2, axis + 3);
  Value* size = emit::Cast(n, emit::Gather(n, n.input(3), axis), DT_INT64);
  Value* gaps = emit::Cast(n, emit::Sub(n, size, 1), DT_FLOAT);
  Value* steps = emit::Cast(n, emit::Iota(n, size), DT_FLOAT);
  Value* step =
      emit::Div(n, emit::Mul(n, emit::Sub(n, end, start), last), gaps);
  Value* spread =
      emit::Add(n, emit::Mul(n, start, last), emit::Mul(n, steps, step));
  // The ends are exact, so that rounding does not put one outside the image.
  spread = emit::Where(n, emit::Equal(n, steps, gaps), emit::Mul(n, end, last),
                       spread);
  Value* middle =
      emit::Mul(n, emit::Mul(n, emit::Add(n, start, end), last), 0.5);
  return emit::Where(n, emit::Equal(n, gaps, 0), middle, spread);
}

Value* CropAndResize(NodeContext& n) {
  const bool nearest = n.GetChoice("mode", {"bilinear", "nearest"}) == 1;
  Value* x = n.input(0);
  Value* height = emit::Extent(n, x, 2);
  Value* width = emit::Extent(n, x, 3);
  // These broadcast to [boxes, rows, columns, channels].
  Value* row = emit::Unsqueeze(n, CropCoordinates(n, 0), {2, 3});
  Value* column = emit::Unsqueeze(n, CropCoordinates(n, 1), {1, 3});
  Value* image =
      emit::Unsqueeze(n, emit::Cast(n, n.input(2), DT_INT64), {1, 2, 3});
  Value* pixels =
      emit::Reshape(n, WithChannelsLast(n, x), {-1, emit::Extent(n, x, 1)});
  const auto inside = [&](Value* at, Value* extent) {
    return emit::Min(n, emit::Max(n, at, 0),
                     emit::Cast(n, emit::Sub(n, extent, 1), DT_FLOAT));
  };
  const auto read = [&](Value* down, Value* across) {
    Value* line = emit::Add(n, emit::Mul(n, image, height),
                            emit::Cast(n, inside(down, height), DT_INT64));
    Value* at = emit::Add(n, emit::Mul(n, line, width),
                          emit::Cast(n, inside(across, width), DT_INT64));
    return emit::Gather(n, pixels, emit::Squeeze(n, at, {3}));
  };
  const auto blend = [&](Value* at, absl::FunctionRef<Value*(Value*)> sample) {
    if (nearest) return sample(emit::Add(n, at, 0.5));
    Value* low = n.Emit(ir::Floor{}, {at});
    Value* first = sample(low);
    Value* rise = emit::Sub(n, sample(n.Emit(ir::Ceil{}, {at})), first);
    return emit::Add(n, first, emit::Mul(n, rise, emit::Sub(n, at, low)));
  };
  Value* y = blend(row, [&](Value* down) {
    return blend(column, [&](Value* across) { return read(down, across); });
  });
  Value* is_inside = emit::And(n, emit::Equal(n, row, inside(row, height)),
                               emit::Equal(n, column, inside(column, width)));
  return WithChannelsFirst(
      n, emit::Where(n, is_inside, y, n.GetFloat("extrapolation_value", 0)));
}

}  // namespace

void AddMicrosoftImages(Bridge& bridge) {
  bridge.Add("com.microsoft.ConvTransposeWithDynamicPads",
             ConvTransposeWithDynamicPads);
  bridge.Add("com.microsoft.CropAndResize", CropAndResize);
  bridge.Add("com.microsoft.GroupNorm", GroupNorm);
  bridge.Add("com.microsoft.NhwcConv", NhwcConv);
  bridge.Add("com.microsoft.NhwcMaxPool", NhwcMaxPool);
  bridge.Add("com.microsoft.QLinearConv", QLinearConvInLayout);
  bridge.Add("com.microsoft.SkipGroupNorm", SkipGroupNorm);
}

}  // namespace ge::onnx
