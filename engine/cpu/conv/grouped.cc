// Convolutions with several groups in each channel block, without a wasted
// lane.
#include "engine/cpu/conv/grouped.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "engine/cpu/conv/convolution.h"
#include "engine/cpu/conv/grouped_simd.h"

namespace ge::cpu {
namespace {

// A block's outputs read only the same block of the input.
struct GroupedConv {
  int64_t group_size() const { return conv.filter_dims[1]; }
  int64_t blocks() const { return CeilDiv(conv.output_channels(), conv.lanes); }
  int64_t taps() const { return conv.filter_dims[2] * conv.filter_dims[3]; }
  int64_t block_weights() const { return group_size() * taps() * conv.lanes; }

  Convolution conv;
};

// Writes the weights of a block in the order that GroupedPass describes.
void PackBlock(const GroupedConv& kernel, int64_t block, const float* filter,
               float* out) {
  const int64_t size = kernel.group_size();
  const int64_t lanes = kernel.conv.lanes;
  for (int64_t turn = 0; turn < size / 2; ++turn) {
    for (int64_t tap = 0; tap < kernel.taps(); ++tap) {
      for (const int64_t distance : {size / 2 - 1 - turn, size - 1 - turn}) {
        for (int64_t lane = 0; lane < lanes; ++lane) {
          const int64_t input = lane % size;
          const int64_t output =
              block * lanes + lane - input + (input + size - distance) % size;
          *out++ = output < kernel.conv.output_channels()
                       ? filter[(output * size + input) * kernel.taps() + tap]
                       : 0;
        }
      }
    }
  }
}

// A task copies a band of a block's rows, with their padding, and computes the
// block's outputs from the copy.
class BoundGroupedConv {
 public:
  BoundGroupedConv(const GroupedConv& kernel, const WindowGeometry& window)
      : kernel_(kernel),
        conv_(kernel.conv),
        window_(window),
        width_(Span(window.x, window.x.output)) {
    const ir::WindowAxis& y = window.y;
    // Each pixel of a band is read many times, so it should stay in the L1
    // cache.
    const int64_t fitting = conv_.blocking.l1_floats() / (width_ * conv_.lanes);
    bands_ = CeilDiv(y.output, std::max((fitting - Span(y, 1)) / y.stride + 1,
                                        CeilDiv(Span(y, 1), y.stride)));
    if (SplitsIntoSlabs(window.output_pixels(), conv_.threads)) {
      bands_ = std::min(RoundUp(bands_, conv_.threads), y.output);
    }
    const int64_t rows = CeilDiv(y.output, bands_);
    band_rows_ = Span(y, rows);
    pixels_ = Grid(rows, y.stride, window.x.output, window.x.stride);
    taps_ = Grid(y.size, y.dilation, window.x.size, window.x.dilation);
  }

  absl::StatusOr<int64_t> ScratchBytes() const {
    return CountBytes(DT_FLOAT,
                      Extents{conv_.threads, band_rows_, width_, conv_.lanes});
  }

  absl::Status operator()(const Frame& frame) const {
    const int64_t blocks = kernel_.blocks();
    const int64_t work = window_.batch * window_.output_pixels() *
                         kernel_.blocks() * kernel_.block_weights() /
                         conv_.lanes;
    ForTasks(frame.pool, window_.batch * bands_ * blocks, work,
             [&](int64_t task, int worker) {
               const int64_t band = task / blocks;
               RunBand(frame, band / bands_, task % blocks,
                       PartOf(window_.y.output, bands_, band % bands_),
                       reinterpret_cast<float*>(frame.scratch) +
                           worker * padded_plane());
             });
    return absl::OkStatus();
  }

 private:
  int64_t padded_plane() const { return band_rows_ * width_ * conv_.lanes; }

  // The offsets of evenly spaced pixels in a padded plane.
  Extents Grid(int64_t rows, int64_t row_step, int64_t columns,
               int64_t column_step) const {
    Extents offsets;
    for (int64_t y = 0; y < rows; ++y) {
      for (int64_t x = 0; x < columns; ++x) {
        offsets.push_back((y * row_step * width_ + x * column_step) *
                          conv_.lanes);
      }
    }
    return offsets;
  }

  void RunBand(const Frame& frame, int64_t image, int64_t block, Range rows,
               float* padded) const {
    const int64_t lanes = conv_.lanes;
    const int64_t plane = image * kernel_.blocks() + block;
    WindowRoutinesFor(conv_.isa).copy(
        {.plane =
             conv_.input.floats(frame) + plane * window_.input_pixels() * lanes,
         .plane_height = window_.y.input,
         .plane_width = window_.x.input,
         .top = rows.begin * window_.y.stride - window_.y.pad_before,
         .left = -window_.x.pad_before,
         .rows = Span(window_.y, rows.size()),
         .width = width_,
         .pixel_size = lanes,
         .out = padded});
    const int64_t pixels = rows.size() * window_.x.output;
    const int64_t offset =
        (plane * window_.output_pixels() + rows.begin * window_.x.output) *
        lanes;
    float* const out = frame.result<float>() + offset;
    GroupedFunctionFor(conv_.isa)(
        {.in = padded,
         .pixels = std::span(pixels_).first(pixels),
         .taps = taps_,
         .group_size = kernel_.group_size(),
         .weights = Floats(conv_.filter) + block * kernel_.block_weights(),
         .finish = conv_.epilogue.FinishAt(frame, block * lanes, offset),
         .out = out});
    conv_.epilogue.Activate(out, pixels * lanes);
  }

  const GroupedConv& kernel_;
  const Convolution& conv_;
  WindowGeometry window_;
  int64_t width_;  // The pixels in a padded row.
  int64_t bands_;
  int64_t band_rows_;
  Extents pixels_;
  Extents taps_;
};

absl::StatusOr<Launch> BindGrouped(const std::shared_ptr<GroupedConv>& kernel,
                                   const ir::Operands& operands,
                                   const ir::Types& results) {
  BoundGroupedConv bound(*kernel, kernel->conv.Geometry(operands, results));
  GE_ASSIGN_OR_RETURN(const int64_t scratch, bound.ScratchBytes());
  return kernel->conv.epilogue.Complete(
      {.run = std::move(bound), .scratch_bytes = scratch}, operands, results);
}

absl::Status CheckGrouped(const ir::Node& node, const KernelContext& context) {
  GE_RETURN_IF_ERROR(Convolution::Check(node));
  return Needs(HasNarrowGroups(AnchorOf(node), LanesOf(context.isa())),
               "equal groups that divide a block");
}

absl::StatusOr<Binder> CreateGrouped(const ir::Node& node,
                                     KernelContext& context) {
  const ir::Node& anchor = AnchorOf(node);
  auto kernel = std::make_shared<GroupedConv>();
  GE_ASSIGN_OR_RETURN(kernel->conv, Convolution::Create(node, anchor, context));
  const int64_t count = kernel->blocks() * kernel->block_weights();
  const auto pack = [&](const GeTensor& plain) -> absl::StatusOr<GeTensor> {
    GE_ASSIGN_OR_RETURN(GeTensor packed, AllocateTensor(DT_FLOAT, {count}));
    float* const out = MutableElementsOf<float>(packed).data();
    for (int64_t block = 0; block < kernel->blocks(); ++block) {
      PackBlock(*kernel, block, Floats(plain),
                out + block * kernel->block_weights());
    }
    return packed;
  };
  GE_ASSIGN_OR_RETURN(kernel->conv.filter,
                      context.weights.Get(*anchor.operand(1), "grouped",
                                          count * kFloatBytes, pack));
  return std::bind_front(BindGrouped, std::move(kernel));
}

}  // namespace

bool HasNarrowGroups(const ir::Node& node, int64_t lanes) {
  const auto* conv = node.As<ir::Conv>();
  if (conv == nullptr || !node.operand(1)->constant()) return false;
  const ir::ValueType& filter = node.operand(1)->type;
  const int64_t size = filter.dim(1).value();
  return conv->groups > 1 && size > 1 && filter.dim(0) == conv->groups * size &&
         size < lanes && lanes % size == 0;
}

void AddGroupedConvKernels(KernelRegistry& registry) {
  registry.Add({.key = Float32Key("Conv", FORMAT_NC1HWC0, "grouped"),
                .check = CheckGrouped,
                .create = CreateGrouped,
                .packs_operand = IsFirstOperand,
                .packs_weights = true});
}

}  // namespace ge::cpu
