#include <algorithm>
#include <array>

#include "adapters/paddle/operators.h"
#include "ir/ops/resize.h"

// The operators that resize signals, images and volumes.
namespace ge::paddle {
namespace {

struct Method {
  std::string_view name;
  ir::Interpolation mode;
  int64_t axes;
};

constexpr auto kMethods = std::to_array<Method>({
    {"nearest", ir::Interpolation::kNearest, 2},
    {"bilinear", ir::Interpolation::kLinear, 2},
    {"trilinear", ir::Interpolation::kLinear, 3},
    {"linear", ir::Interpolation::kLinear, 1},
    {"bicubic", ir::Interpolation::kCubic, 2},
});

// A factor for each of `axes` axes, or null. The first version of the
// operators has one float where the second has a list.
Value* GetScales(NodeContext& n, bool first_version, int64_t axes) {
  std::vector<double> given = first_version
                                  ? std::vector{n.GetFloat("scale", 0)}
                                  : n.GetFloats("scale");
  Value* scales = n.optional_input(3);
  if (scales == nullptr) {
    if (given.empty() || !(given[0] > 0)) return nullptr;
    scales = n.Constant(MakeTensor({std::ssize(given)}, given));
  }
  return Folded(n, emit::Expand(n, emit::Cast(n, scales, DT_FLOAT), {axes}));
}

ir::Resize GetResize(NodeContext& n, const Method& method) {
  using enum ir::Resize::Coordinates;
  const bool nearest = method.mode == ir::Interpolation::kNearest;
  const bool align_corners = n.GetBool("align_corners", true);
  const bool half_pixel = n.GetInt("align_mode", 1) == 0 && !nearest;
  return {.axes = emit::AxisRange(2, 2 + method.axes),
          .mode = method.mode,
          .coordinates = align_corners ? kAlignCorners
                         : method.mode == ir::Interpolation::kCubic ? kHalfPixel
                         : half_pixel ? kHalfPixelOrFirst
                                      : kAsymmetric,
          .rounding = align_corners ? ir::Resize::Rounding::kHalfUp
                                    : ir::Resize::Rounding::kDown,
          .stepped = nearest};
}

template <bool kFirstVersion>
Value* Interpolate(NodeContext& n) {
  const Method& method =
      *std::ranges::find_if(kMethods, [&](const Method& each) {
        return n.type().find(each.name) != std::string::npos;
      });
  n.GetChoice("interp_method", {method.name});
  const ir::Resize op = GetResize(n, method);
  const bool channels_last = IsChannelsLast(n);
  Value* x = ToChannelsFirst(n, n.input(0), channels_last, 2 + method.axes);

  const std::array stated = {n.GetInt("out_d", 0), n.GetInt("out_h", 0),
                             n.GetInt("out_w", 0)};
  Value* sizes = n.Ints({stated.end() - method.axes, stated.end()});
  Value* scales = GetScales(n, kFirstVersion, method.axes);
  if (scales != nullptr) sizes = ScaledExtents(n, x, op.axes, scales);
  for (const size_t input : {1, 2}) {
    if (n.has_input(input)) sizes = emit::Ints(n, {n.input(input)});
  }
  if (op.coordinates == ir::Resize::Coordinates::kAlignCorners ||
      n.has_input(2))
    scales = nullptr;
  return FromChannelsFirst(n, n.Emit(op, {x, sizes, scales}), channels_last,
                           2 + method.axes);
}

}  // namespace

void AddInterpolation(Operators& operators) {
  constexpr std::string_view kSizes = "X OutSize SizeTensor Scale";
  constexpr std::string_view kNames =
      "bicubic_interp bilinear_interp linear_interp nearest_interp "
      "trilinear_interp";
  operators.Add({kNames, "", kSizes}, Interpolate<true>);
  operators.Add({"bicubic_interp_v2 bilinear_interp_v2 linear_interp_v2 "
                 "nearest_interp_v2 trilinear_interp_v2",
                 kNames, kSizes},
                Interpolate<false>);
}

}  // namespace ge::paddle
