// 3x3 convolutions by Winograd's F(2x2, 3x3) or F(4x4, 3x3), which need 4 or
// 2.25 multiplications for each output where the direct form needs 9.
#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <memory>
#include <utility>

#include "base/floating_point.h"
#include "engine/cpu/conv/convolution.h"
#include "engine/cpu/conv/winograd_guard.h"
#include "engine/cpu/conv/winograd_simd.h"
#include "engine/cpu/gemm/microkernel.h"
#include "engine/cpu/gemm/panels.h"

namespace ge::cpu {
namespace {

using ir::Node;

constexpr int64_t PointsOf(int64_t m) { return (m + 2) * (m + 2); }

// Tiles of m by m outputs; m = 1 stands for the direct form.
struct Method {
  int64_t m;
  const Microkernel* microkernel;
};

// Estimated cycles for each pair of an input and an output channel. The
// transformed filter is up to four times larger, which decides the matter on
// small images.
double Cost(Method method, const Node& conv, int64_t lanes) {
  const int64_t m = method.m;
  // What an open height or width counts as: that of ResNet's first stage.
  constexpr int64_t kAssumedExtent = 56;
  // The rest are estimates, and only rank the methods. Weights come from the L3
  // cache or memory, at 8 bytes a cycle.
  constexpr double kCyclesPerWeight = kFloatBytes / 8.0;
  // A transform makes two passes over a vector of points, and stores it.
  constexpr double kCyclesPerPoint = 3;
  // Arithmetic and traffic overlap, except for this share of the shorter one.
  // Values from 0 to 0.6 choose the same float32 method for ResNet's layers.
  constexpr double kNotOverlapped = 0.3;
  const ir::ValueType& result = conv.result()->type;
  const auto tiles_along = [&](int64_t axis) {
    const ir::Dim extent = result.dim(axis);
    return static_cast<double>(
        CeilDiv(extent.is_constant() ? extent.value() : kAssumedExtent, m));
  };
  const auto weights = static_cast<double>(m == 1 ? 9 : PointsOf(m));
  const double vectors =
      weights * tiles_along(2) * tiles_along(3) / static_cast<double>(lanes);
  const auto word = static_cast<double>(method.microkernel->elements_per_word);
  const double arithmetic = vectors / 2 / word;
  const double traffic = weights * kCyclesPerWeight / word;
  const FilterShape shape = MergedShape(conv, lanes);
  const double transforms = m == 1
                                ? 0
                                : vectors * kCyclesPerPoint *
                                      (1 / static_cast<double>(shape.outputs) +
                                       1 / static_cast<double>(shape.inputs));
  return std::max(arithmetic, traffic) +
         kNotOverlapped * std::min(arithmetic, traffic) + transforms;
}

// F(4x4, 3x3) magnifies rounding too much for bfloat16.
Method CheapestMethod(const Node& conv, const KernelContext& context) {
  const Microkernel* asked = &FloatMicrokernelFor(context);
  const Microkernel* exact = &MicrokernelFor(context, Arithmetic::kFloat32);
  return std::ranges::min(
      {Method{1, asked}, Method{2, asked}, Method{4, exact}}, {},
      [&](Method method) {
        return Cost(method, conv, LanesOf(context.isa()));
      });
}

struct WinogradConv {
  // The filter is [group][panel][point][word of inputs][column].
  Convolution conv;
  FilterShape shape;
  int64_t m;
  const Microkernel* microkernel;
  GuardWeights guard_weights;

  absl::StatusOr<GeTensor> TransformFilter(const GeTensor& plain,
                                           const KernelContext& context) const;
  absl::StatusOr<Launch> Bind(const ir::Operands& operands,
                              const ir::Types& results) const;
};

absl::StatusOr<GeTensor> WinogradConv::TransformFilter(
    const GeTensor& plain, const KernelContext& context) const {
  const int64_t width = microkernel->panel_width;
  const int64_t inputs = shape.inputs;
  const int64_t panels = shape.groups * CeilDiv(shape.outputs, width);
  GE_ASSIGN_OR_RETURN(const GeTensor merged,
                      MergeGroups(plain, conv.op.groups, shape));
  GE_ASSIGN_OR_RETURN(
      const GeTensor taps,
      Pack(merged, {shape.groups, shape.outputs, inputs * 9},
           {BlocksOf(1, width), WholeAxis(2), WithinBlock(1, width)}, context));
  GE_ASSIGN_OR_RETURN(
      GeTensor points,
      AllocateTensor(DT_FLOAT, {panels, PointsOf(m), inputs, width}));
  const auto transform = WinogradRoutinesFor(conv.isa, m).filter;
  context.pool.For(panels, [&](int64_t panel, int /*worker*/) {
    const float* in = Floats(taps) + panel * inputs * 9 * width;
    float* out =
        &MutableElementsOf<float>(points)[panel * PointsOf(m) * inputs * width];
    for (int64_t channel = 0; channel < inputs; ++channel) {
      for (int64_t column = 0; column < width; column += conv.lanes) {
        transform(in + channel * 9 * width + column, width,
                  out + channel * width + column, inputs * width);
      }
    }
  });
  return ConvertPanels(points, inputs, *microkernel, context);
}

// A task takes one block of tiles through some of the panels. Each group of an
// image counts as an image.
class BoundWinograd {
 public:
  BoundWinograd(const WinogradConv& kernel, const WindowGeometry& window)
      : conv_(kernel.conv),
        shape_(kernel.shape),
        images_(window.batch * shape_.groups),
        routines_(WinogradRoutinesFor(conv_.isa, kernel.m)),
        microkernel_(*kernel.microkernel),
        word_(microkernel_.elements_per_word),
        window_(window),
        tiling_{kernel.m, CeilDiv(window.x.output, kernel.m)},
        guard_(conv_, shape_, kernel.guard_weights, window, tiling_),
        points_(PointsOf(kernel.m)),
        panel_width_(microkernel_.panel_width),
        inputs_(RoundUp(shape_.inputs, conv_.lanes)),
        outputs_(RoundUp(shape_.outputs, conv_.lanes)),
        panels_(CeilDiv(outputs_, panel_width_)),
        tiles_(tiling_.tiles_per_row * CeilDiv(window.y.output, kernel.m)),
        blocks_(
            CeilDiv(tiles_, Tiling::kMaxBlockTiles / microkernel_.tile_rows *
                                microkernel_.tile_rows)) {
    // Threads share few tiles by panels, so that each reads its own weights.
    if (images_ * blocks_ < conv_.threads) {
      panel_groups_ = std::min<int64_t>(panels_, conv_.threads);
    }
    while (task_count() % conv_.threads != 0 &&
           task_count() < kAmpleTasks * conv_.threads &&
           tiles_ >= (blocks_ + 1) * microkernel_.tile_rows) {
      ++blocks_;
    }
    // The odd cache line keeps the points of a tile out of each other's sets.
    const int64_t block_tiles = CeilDiv(tiles_, blocks_);
    input_stride_ = (block_tiles * inputs_) | kMaxLanes;
    output_stride_ = (block_tiles * panel_width_) | kMaxLanes;
  }

  int64_t scratch_floats() const {
    return points_ * (input_stride_ + output_stride_);
  }

  absl::Status operator()(const Frame& frame) const {
    const int64_t work =
        images_ * tiles_ * points_ * inputs_ * outputs_ / conv_.lanes;
    ForTasks(frame.pool, task_count(), work, [&](int64_t task, int worker) {
      RunTask(
          task, frame,
          reinterpret_cast<float*>(frame.scratch) + worker * scratch_floats());
    });
    return absl::OkStatus();
  }

 private:
  int64_t task_count() const { return images_ * blocks_ * panel_groups_; }

  void RunTask(int64_t task, const Frame& frame, float* scratch) const {
    const int64_t image = task / panel_groups_ / blocks_;
    const Range tiles = PartOf(tiles_, blocks_, task / panel_groups_ % blocks_);
    const Range panels = PartOf(panels_, panel_groups_, task % panel_groups_);
    const int64_t group = image % shape_.groups;
    float* sums = scratch + points_ * input_stride_;

    const uint32_t uneven = guard_.FindUneven(frame, image, tiles);
    for (uint32_t rest = uneven; rest != 0; rest &= rest - 1) {
      guard_.Convolve(frame, image, tiles.begin + std::countr_zero(rest),
                      panels, scratch);
    }
    if (std::popcount(uneven) == tiles.size()) {
      const int64_t end = std::min(panels.end * panel_width_, outputs_);
      for (int64_t channel = panels.begin * panel_width_; channel < end;
           channel += conv_.lanes) {
        Activate(tiles, frame.result<float>() + (image * outputs_ + channel) *
                                                    window_.output_pixels());
      }
      return;
    }
    TransformInput(frame, image, tiles, scratch);
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      const int64_t first = panel * panel_width_;
      const int64_t columns = std::min(panel_width_, outputs_ - first);
      Multiply(scratch, tiles.size(), group * panels_ + panel, columns, sums);
      for (int64_t column = 0; column < columns; column += conv_.lanes) {
        const int64_t at =
            (image * outputs_ + first + column) * window_.output_pixels();
        routines_.output({window_.y.output, window_.x.output,
                          tiling_.tiles_per_row, tiles.begin, tiles.size(),
                          sums + column, output_stride_, panel_width_, uneven},
                         conv_.epilogue.FinishAt(
                             frame, group * outputs_ + first + column, at),
                         frame.result<float>() + at);
        Activate(tiles, frame.result<float>() + at);
      }
    }
  }

  void TransformInput(const Frame& frame, int64_t image, Range tiles,
                      float* points) const {
    const FlushSubnormals flush;
    for (int64_t channel = 0; channel < inputs_; channel += conv_.lanes) {
      routines_.input(
          conv_.input.floats(frame) +
              (image * inputs_ + channel) * window_.input_pixels(),
          window_.y.pad_before, window_.x.pad_before,
          {window_.y.input, window_.x.input, tiling_.tiles_per_row, tiles.begin,
           tiles.size(), points + channel, input_stride_, inputs_});
    }
    for (int64_t point = 0; microkernel_.packs() && point < points_; ++point) {
      float* rows = points + point * input_stride_;
      microkernel_.pack_a(
          {rows, inputs_, tiles.size(), shape_.inputs, rows, inputs_ / word_});
    }
  }

  void Multiply(const float* inputs, int64_t tiles, int64_t panel,
                int64_t columns, float* sums) const {
    const FlushSubnormals flush;  // Once for all the points.
    const std::span weights = ElementsOf<float>(conv_.filter);
    const std::array<GemmSegment, 1> depth = {
        {{.length = CeilDiv(shape_.inputs, word_)}}};
    const size_t size = depth[0].length * panel_width_;
    for (int64_t point = 0; point < points_; ++point) {
      const size_t at = (panel * points_ + point) * size;
      microkernel_.multiply(
          {.rows = tiles,
           .columns = columns,
           .segments = depth,
           .a = inputs + point * input_stride_,
           .a_stride = inputs_ / word_,
           .b = &weights[at],
           .b_stride = panel_width_,
           .c = sums + point * output_stride_,
           .c_row_stride = panel_width_,
           .c_vector_stride = conv_.lanes,
           .upcoming = weights.subspan((at + size) % weights.size(), size)});
    }
  }

  // Activates the pixels of `tiles`, one row of tiles at a time.
  void Activate(Range tiles, float* plane) const {
    const int64_t width = window_.x.output;
    const int64_t m = tiling_.m;
    tiling_.ForEachRun(tiles, [&](int64_t top, int64_t left, int64_t count) {
      conv_.epilogue.Activate(plane + (top * width + left) * conv_.lanes,
                              std::min(count * m, width - left) * conv_.lanes,
                              std::min(m, window_.y.output - top),
                              width * conv_.lanes);
    });
  }

  const Convolution& conv_;
  const FilterShape& shape_;
  int64_t images_;
  const WinogradRoutines& routines_;
  const Microkernel& microkernel_;
  int64_t word_;  // In elements.
  WindowGeometry window_;
  Tiling tiling_;
  WinogradGuard guard_;
  int64_t points_;
  int64_t panel_width_;
  int64_t inputs_;  // Channels, in whole blocks.
  int64_t outputs_;
  int64_t panels_;
  int64_t tiles_;  // In one image.
  int64_t blocks_;
  int64_t panel_groups_ = 1;
  int64_t input_stride_ = 0;  // From one point to the next in scratch memory.
  int64_t output_stride_ = 0;
};

absl::StatusOr<Launch> WinogradConv::Bind(const ir::Operands& operands,
                                          const ir::Types& results) const {
  const BoundWinograd bound(*this, conv.Geometry(operands, results));
  return conv.epilogue.Complete(
      {.run = bound,
       .scratch_bytes = conv.threads * bound.scratch_floats() * kFloatBytes},
      operands, results);
}

absl::Status CheckWinograd(Arithmetic arithmetic, const Node& node,
                           const KernelContext& context) {
  GE_RETURN_IF_ERROR(Needs(context.options.winograd, "to be switched on"));
  GE_RETURN_IF_ERROR(Convolution::Check(node));
  const Node& anchor = AnchorOf(node);
  const ir::Conv& op = *anchor.As<ir::Conv>();
  const ir::ValueType& filter = anchor.operand(1)->type;
  const auto is_one = [](int64_t n) { return n == 1; };
  GE_RETURN_IF_ERROR(
      Needs(filter.dim(1) != 1 && filter.dim(2) == 3 && filter.dim(3) == 3 &&
                std::ranges::all_of(op.window.strides, is_one) &&
                std::ranges::all_of(op.window.dilations, is_one),
            "a 3x3 filter over several channels, with stride 1"));
  const int64_t inputs = filter.dim(1).value();
  GE_RETURN_IF_ERROR(Needs(inputs >= kMaxLanes, "enough channels to pay"));
  GE_RETURN_IF_ERROR(Needs(MergedShape(anchor, LanesOf(context.isa())).inputs <=
                               GuardWeights::kSets * inputs,
                           "few enough merged groups to guard each"));
  const Method method = CheapestMethod(anchor, context);
  // The guard computes whole panels of the same columns, in float32.
  GE_RETURN_IF_ERROR(
      Needs(method.microkernel->panel_width ==
                MicrokernelFor(context, Arithmetic::kFloat32).panel_width,
            "panels as wide as those of float32"));
  return Needs(method.m > 1 && method.microkernel->arithmetic == arithmetic,
               "enough pixels to pay");
}

absl::StatusOr<Binder> CreateWinograd(const Node& node,
                                      KernelContext& context) {
  const Node& anchor = AnchorOf(node);
  auto kernel = std::make_shared<WinogradConv>();
  GE_ASSIGN_OR_RETURN(kernel->conv, Convolution::Create(node, anchor, context));
  const Method method = CheapestMethod(anchor, context);
  kernel->shape = MergedShape(anchor, kernel->conv.lanes);
  kernel->m = method.m;
  kernel->microkernel = method.microkernel;
  const FilterShape points = {kernel->shape.groups * PointsOf(method.m),
                              kernel->shape.outputs, kernel->shape.inputs, 1,
                              1};
  GE_ASSIGN_OR_RETURN(
      kernel->conv.filter,
      context.weights.Get(*anchor.operand(1),
                          StrCat("winograd ", kernel->conv.op.groups, " ",
                                 method.m, " ", method.microkernel->name),
                          PackedBytes(points, *method.microkernel),
                          [&](const GeTensor& plain) {
                            return kernel->TransformFilter(plain, context);
                          }));
  GE_ASSIGN_OR_RETURN(kernel->guard_weights,
                      GuardWeights::Create(anchor, kernel->shape, context));
  return std::bind_front(&WinogradConv::Bind, std::move(kernel));
}

}  // namespace

void AddWinogradKernels(KernelRegistry& registry) {
  const auto add = [&](DataType precision, const char* variant,
                       Arithmetic arithmetic) {
    registry.Add({.key = KeyOf("Conv", precision, FORMAT_NC1HWC0, variant),
                  .check = std::bind_front(CheckWinograd, arithmetic),
                  .create = CreateWinograd,
                  .packs_operand = IsFirstOperand,
                  .packs_weights = true});
  };
  add(DT_FLOAT, "winograd", Arithmetic::kFloat32);
  add(DT_BF16, "winograd_bf16", Arithmetic::kBfloat16);
}

}  // namespace ge::cpu
