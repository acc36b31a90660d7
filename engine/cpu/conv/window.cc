// Depthwise convolutions and pooling: windows that stay inside a channel.
#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "engine/cpu/conv/convolution.h"
#include "engine/cpu/conv/window_simd.h"
#include "ir/ops/pooling.h"

namespace ge::cpu {
namespace {

using ir::Node;

// A band has its padding written out and a list of its taps. A window that no
// image needs is left to kernels that do neither.
absl::Status NeedsModestWindow(const ir::Window& window,
                               const Extents& size = {}) {
  constexpr int64_t kMaxExtent = 1 << 16;
  constexpr int64_t kMaxTaps = 1 << 22;
  bool modest = true;
  for (const Extents* list :
       {&size, &window.strides, &window.dilations, &window.pads}) {
    modest &=
        std::ranges::all_of(*list, [](int64_t n) { return n <= kMaxExtent; });
  }
  return Needs(modest && size.size() <= 2 && Product(size) <= kMaxTaps,
               "a window of a modest size");
}

// Takes each channel block in bands of rows. Unless the window is a common one,
// it copies a band with its padding, and slides over that with no test for
// edges.
class BandSchedule {
 public:
  // What differs from band to band, given the band's channel block, and its
  // offset in the plane and in the result.
  using Adjust = absl::FunctionRef<void(WindowPass&, int64_t block,
                                        int64_t pixel, int64_t offset)>;

  BandSchedule(const WindowGeometry& window, int64_t channels, Isa isa,
               const Blocking& blocking, int threads, WindowMode mode)
      : window_(window),
        copy_(WindowRoutinesFor(isa).copy),
        slide_(WindowRoutinesFor(isa).slide[static_cast<size_t>(mode)]),
        lanes_(LanesOf(isa)),
        blocks_(CeilDiv(channels, lanes_)),
        width_(Span(window.x, window.x.output)),
        fill_(mode == WindowMode::kMax ? -std::numeric_limits<float>::infinity()
                                       : 0) {
    if (window.y.dilation == 1 && window.x.dilation == 1) {
      slide_in_place_ = WindowRoutinesFor(isa).find_in_place(
          mode, window.x.size, window.x.stride, window.x.output);
    }
    // A band of padded input should stay in the L1 cache.
    const int64_t fitting =
        blocking.l1_floats() / lanes_ / width_ - Span(window.y, 1);
    // Shorter bands would spend their time on the rows that they share.
    const int64_t least = CeilDiv(Span(window.y, 1), window.y.stride);
    bands_ = CeilDiv(window.y.output,
                     std::max(fitting / window.y.stride + 1, least));
    if (window.batch == 1 && window.y.output >= bands_ + threads &&
        SplitsIntoSlabs(window.output_pixels(), threads)) {
      slabs_ = threads;
      bands_ = RoundUp(bands_, slabs_);
    }
    for (int64_t y = 0; y < window.y.size; ++y) {
      for (int64_t x = 0; x < window.x.size; ++x) {
        taps_.push_back(
            (y * window.y.dilation * width_ + x * window.x.dilation) * lanes_);
      }
    }
  }

  absl::StatusOr<int64_t> ScratchBytes(int threads) const {
    if (slide_in_place_ != nullptr) return 0;
    return CountBytes(DT_FLOAT, Extents{threads, band_rows(), width_, lanes_});
  }

  void Run(const Frame& frame, const float* input, Adjust adjust,
           const Epilogue* epilogue = nullptr) const {
    const int64_t planes = window_.batch * blocks_;
    const int64_t work = planes * window_.output_pixels() * lanes_;
    // Several bands make a task, since one may take well under a microsecond.
    // A huge image gets more tasks, between which a timeout is noticed.
    constexpr int64_t kMaxOutputsOfTasks = 1 << 23;
    const int64_t tasks =
        std::min(planes * bands_, kAmpleTasks * frame.pool.threads() *
                                      CeilDiv(work, kMaxOutputsOfTasks));
    ForTasks(frame.pool, tasks, work, [&](int64_t task, int worker) {
      float* padded = reinterpret_cast<float*>(frame.scratch) +
                      worker * band_rows() * width_ * lanes_;
      const Range bands = PartOf(planes * bands_, tasks, task);
      for (int64_t band = bands.begin; band < bands.end; ++band) {
        const auto [plane, rows] = BandAt(band);
        const PaddedCopy region = RegionOf(
            input + plane * window_.input_pixels() * lanes_, rows, padded);
        const int64_t pixel = rows.begin * window_.x.output;
        const int64_t offset =
            (plane * window_.output_pixels() + pixel) * lanes_;
        WindowPass pass = {.in = padded,
                           .row_step = window_.y.stride * width_ * lanes_,
                           .pixel_step = window_.x.stride * lanes_,
                           .taps = taps_,
                           .rows = rows.size(),
                           .width = window_.x.output,
                           .out = frame.result<float>() + offset};
        adjust(pass, plane % blocks_, pixel, offset);
        if (slide_in_place_ != nullptr) {
          slide_in_place_(region, window_.y.stride, pass);
        } else {
          copy_(region);
          slide_(pass);
        }
        if (epilogue != nullptr) {
          epilogue->Activate(pass.out, pass.rows * pass.width * lanes_);
        }
      }
    });
  }

 private:
  // Bands go by image, slab of rows, channel block, and place in the slab.
  std::pair<int64_t, Range> BandAt(int64_t index) const {
    const int64_t in_slab = bands_ / slabs_;
    const int64_t slab = index / in_slab / blocks_;
    return {slab / slabs_ * blocks_ + index / in_slab % blocks_,
            PartOf(window_.y.output, bands_,
                   slab % slabs_ * in_slab + index % in_slab)};
  }

  int64_t band_rows() const {
    return Span(window_.y, CeilDiv(window_.y.output, bands_));
  }

  PaddedCopy RegionOf(const float* plane, Range rows, float* padded) const {
    return {.plane = plane,
            .plane_height = window_.y.input,
            .plane_width = window_.x.input,
            .top = rows.begin * window_.y.stride - window_.y.pad_before,
            .left = -window_.x.pad_before,
            .rows = Span(window_.y, rows.size()),
            .width = width_,
            .pixel_size = lanes_,
            .fill = fill_,
            .out = padded};
  }

  WindowGeometry window_;
  void (*copy_)(const PaddedCopy&);
  WindowFunction slide_;
  InPlaceWindowFunction slide_in_place_ = nullptr;
  int64_t lanes_;
  int64_t blocks_;
  int64_t width_;  // The pixels in a padded row.
  float fill_;
  int64_t bands_ = 1;
  int64_t slabs_ = 1;
  Extents taps_;
};

absl::StatusOr<Launch> BindDepthwise(const std::shared_ptr<Convolution>& kernel,
                                     const ir::Operands& operands,
                                     const ir::Types& results) {
  const Convolution& conv = *kernel;
  BandSchedule bands(conv.Geometry(operands, results), conv.output_channels(),
                     conv.isa, conv.blocking, conv.threads,
                     WindowMode::kDepthwise);
  GE_ASSIGN_OR_RETURN(const int64_t scratch, bands.ScratchBytes(conv.threads));
  auto run = [&conv, bands = std::move(bands)](const Frame& frame) {
    const int64_t taps = conv.filter_dims[2] * conv.filter_dims[3];
    bands.Run(
        frame, conv.input.floats(frame),
        [&](WindowPass& pass, int64_t block, int64_t /*pixel*/,
            int64_t offset) {
          pass.weights = Floats(conv.filter) + block * taps * conv.lanes;
          pass.finish =
              conv.epilogue.FinishAt(frame, block * conv.lanes, offset);
        },
        &conv.epilogue);
    return absl::OkStatus();
  };
  return conv.epilogue.Complete(
      {.run = std::move(run), .scratch_bytes = scratch}, operands, results);
}

absl::Status CheckDepthwise(const Node& node,
                            const KernelContext& /*context*/) {
  GE_RETURN_IF_ERROR(Convolution::Check(node));
  const Node& anchor = AnchorOf(node);
  GE_RETURN_IF_ERROR(NeedsModestWindow(anchor.As<ir::Conv>()->window));
  const ir::ValueType& filter = anchor.operand(1)->type;
  return Needs(
      filter.dim(1) == 1 && filter.dim(0) == anchor.As<ir::Conv>()->groups,
      "one filter for each channel");
}

absl::StatusOr<Binder> CreateDepthwise(const Node& node,
                                       KernelContext& context) {
  const Node& anchor = AnchorOf(node);
  GE_ASSIGN_OR_RETURN(Convolution conv,
                      Convolution::Create(node, anchor, context));
  GE_ASSIGN_OR_RETURN(conv.filter, PackDepthwise(*anchor.operand(1), context));
  return std::bind_front(BindDepthwise,
                         std::make_shared<Convolution>(std::move(conv)));
}

// How many taps of the window at `output` count in an average.
int64_t CountedTaps(const ir::WindowAxis& axis, int64_t output,
                    bool count_padding) {
  const int64_t begin = count_padding ? -axis.pad_before : 0;
  const int64_t end = axis.input + (count_padding ? axis.pad_after : 0);
  int64_t count = 0;
  for (int64_t tap = 0; tap < axis.size; ++tap) {
    const int64_t at =
        output * axis.stride - axis.pad_before + tap * axis.dilation;
    count += at >= begin && at < end ? 1 : 0;
  }
  return count;
}

std::vector<float> AverageFactors(const WindowGeometry& window,
                                  bool count_padding) {
  std::vector<float> factors;
  for (int64_t y = 0; y < window.y.output; ++y) {
    const int64_t rows = CountedTaps(window.y, y, count_padding);
    for (int64_t x = 0; x < window.x.output; ++x) {
      const int64_t taps = rows * CountedTaps(window.x, x, count_padding);
      factors.push_back(1 / static_cast<float>(taps));
    }
  }
  return factors;
}

struct PoolKernel {
  ir::AveragePool op;  // Also holds a MaxPool's window.
  bool is_max;
  Isa isa;
  Blocking blocking;
  int threads;

  absl::StatusOr<Launch> operator()(const ir::Operands& operands,
                                    const ir::Types& /*results*/) const {
    const WindowGeometry window(op.window, operands[0], op.size);
    BandSchedule bands(window, operands[0].dim(1).value(), isa, blocking,
                       threads,
                       is_max ? WindowMode::kMax : WindowMode::kAverage);
    GE_ASSIGN_OR_RETURN(const int64_t scratch, bands.ScratchBytes(threads));
    auto run = [bands = std::move(bands),
                factors = is_max ? std::vector<float>()
                                 : AverageFactors(window, op.count_padding)](
                   const Frame& frame) {
      bands.Run(frame, frame.operand<float>(0),
                [&](WindowPass& pass, int64_t, int64_t pixel, int64_t) {
                  if (!factors.empty()) pass.weights = &factors[pixel];
                });
      return absl::OkStatus();
    };
    return Launch{.run = std::move(run), .scratch_bytes = scratch};
  }
};

ir::AveragePool PoolOf(const Node& node) {
  const auto* max = node.As<ir::MaxPool>();
  return max ? ir::AveragePool{max->size, max->window}
             : *node.As<ir::AveragePool>();
}

absl::Status CheckPool(const Node& node, const KernelContext& /*context*/) {
  const ir::AveragePool pool = PoolOf(node);
  GE_RETURN_IF_ERROR(NeedsModestWindow(pool.window, pool.size));
  return Needs(IsAllFloat32(node) && IsImage(node.operand(0)->type),
               "a float32 image");
}

absl::StatusOr<Binder> CreatePool(const Node& node, KernelContext& context) {
  return PoolKernel{PoolOf(node), node.Is<ir::MaxPool>(), context.isa(),
                    Blocking(context.processor()), context.pool.threads()};
}

}  // namespace

void AddWindowKernels(KernelRegistry& registry) {
  registry.Add({.key = Float32Key("Conv", FORMAT_NC1HWC0, "depthwise"),
                .check = CheckDepthwise,
                .create = CreateDepthwise,
                .packs_operand = IsFirstOperand,
                .packs_weights = true});
  for (const char* op : {"AveragePool", "MaxPool"}) {
    registry.Add({Float32Key(op, FORMAT_NC1HWC0, "window"), CheckPool,
                  CreatePool, IsFirstOperand});
  }
}

}  // namespace ge::cpu
