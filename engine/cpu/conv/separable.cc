// Each thread takes a slab of the image through all the layers, a band of rows
// at a time.
#include "engine/cpu/conv/separable.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "engine/cpu/conv/convolution.h"

namespace ge::cpu {
namespace {

using ir::Node;

// A slab computes the rows at its edges again: up to 2 in 7 for a 3x3 filter.
constexpr int64_t kMinSlabHeight = 7;

// Some pixels of each plane of an image.
struct Planes {
  float* start;
  int64_t stride;
};

// A 1x1 convolution of up to `capacity` pixels at a time.
class BoundPointwise {
 public:
  BoundPointwise(const Convolution& conv, const Microkernel& microkernel,
                 int64_t plane_pixels, int64_t capacity)
      : conv_(conv),
        microkernel_(microkernel),
        pixel_(conv.lanes / microkernel.elements_per_word),
        blocks_(CeilDiv(conv.input_channels(), conv.lanes)),
        packed_plane_(microkernel.packs() ? capacity * pixel_ : 0) {
    const int64_t width = packed_plane_ > 0 ? capacity : plane_pixels;
    const PaddedCopy plane = {
        .plane_height = 1, .plane_width = width, .pixel_size = pixel_};
    segments_ = PaddedInput(plane, 1, blocks_, microkernel, conv.isa)
                    .Segments(conv.input_channels(), {1, 1});
  }

  int64_t scratch_floats() const { return blocks_ * packed_plane_; }

  // `offset` is that of `out` in the step's result, if it is there.
  void Run(const Frame& frame, Planes in, int64_t pixels, Planes out,
           int64_t offset, float* scratch) const {
    const int64_t lanes = conv_.lanes;
    if (packed_plane_ > 0) {
      microkernel_.pack_a({in.start, in.stride, blocks_, pixels * lanes,
                           scratch, packed_plane_});
    }
    const int64_t width = microkernel_.panel_width;
    const int64_t columns = RoundUp(conv_.output_channels(), lanes);
    const size_t panel_size = blocks_ * pixel_ * width;
    const float* weights = Floats(conv_.filter);
    for (int64_t first = 0; first < columns; first += width) {
      const int64_t at = first / lanes * out.stride;
      const GemmPanel panel = {
          .rows = pixels,
          .columns = std::min(width, columns - first),
          .segments = segments_,
          .a = packed_plane_ > 0 ? scratch : in.start,
          .a_stride = pixel_,
          .b = weights,
          .b_stride = width,
          .c = out.start + at,
          .c_row_stride = lanes,
          .c_vector_stride = out.stride,
          .finish = conv_.epilogue.FinishAt(frame, first, offset + at),
          .upcoming = {weights + panel_size, panel_size}};
      microkernel_.multiply(panel);
      conv_.epilogue.Activate(panel.c, pixels * lanes, panel.columns / lanes,
                              out.stride);
      weights += panel_size;
    }
  }

 private:
  const Convolution& conv_;
  const Microkernel& microkernel_;
  int64_t pixel_;  // In words.
  int64_t blocks_;
  int64_t packed_plane_;
  std::vector<GemmSegment> segments_;
};

struct Separable {
  std::optional<Convolution> expand;
  Convolution depthwise;
  std::optional<Convolution> project;
  const Microkernel* microkernel;

  const Convolution& first() const { return expand ? *expand : depthwise; }
  const Convolution& last() const { return project ? *project : depthwise; }
};

class BoundSeparable {
 public:
  BoundSeparable(const Separable& kernel, const WindowGeometry& window)
      : kernel_(kernel),
        conv_(kernel.depthwise),
        window_(window),
        lanes_(conv_.lanes),
        blocks_(CeilDiv(conv_.output_channels(), lanes_)),
        slide_(WindowRoutinesFor(conv_.isa).find_in_place(
            WindowMode::kDepthwise, window.x.size, window.x.stride,
            window.x.output)),
        taps_(window.y.size * window.x.size) {
    const int64_t threads = conv_.threads;
    slabs_ =
        std::min(threads / std::gcd(threads, window.batch), window.y.output);
    const int64_t row = blocks_ * std::max<int64_t>(window.x.input, 1) * lanes_;
    // A band shares the L2 cache with the next one.
    const int64_t band_floats = conv_.blocking.l2_floats() / 2;
    band_height_ = std::clamp<int64_t>(
        (band_floats / row - window.y.size) / window.y.stride + 1, 1,
        CeilDiv(window.y.output, slabs_));
    const int64_t wide_pixels =
        std::min(Span(window.y, band_height_), window.y.input) * window.x.input;
    const int64_t band_pixels = band_height_ * window.x.output;
    if (kernel.expand) {
      expand_.emplace(*kernel.expand, *kernel.microkernel,
                      window.input_pixels(), wide_pixels);
      wide_plane_ = wide_pixels * lanes_;
    }
    if (kernel.project) {
      project_.emplace(*kernel.project, *kernel.microkernel, band_pixels,
                       band_pixels);
      band_plane_ = band_pixels * lanes_;
    }
  }

  int64_t scratch_floats() const {
    return RoundUp(blocks_ * (wide_plane_ + band_plane_) +
                       std::max(expand_ ? expand_->scratch_floats() : 0,
                                project_ ? project_->scratch_floats() : 0),
                   kMaxLanes);
  }

  absl::Status operator()(const Frame& frame) const {
    frame.pool.For(window_.batch * slabs_, [&](int64_t task, int worker) {
      RunSlab(
          frame, task / slabs_, PartOf(window_.y.output, slabs_, task % slabs_),
          reinterpret_cast<float*>(frame.scratch) + worker * scratch_floats());
    });
    return absl::OkStatus();
  }

 private:
  void RunSlab(const Frame& frame, int64_t image, Range slab,
               float* wide) const {
    float* const band = wide + blocks_ * wide_plane_;
    float* const spare = band + blocks_ * band_plane_;
    const Convolution& first = kernel_.first();
    const Planes input = {const_cast<float*>(first.input.floats(frame)) +
                              image * RoundUp(first.input_channels(), lanes_) *
                                  window_.input_pixels(),
                          window_.input_pixels() * lanes_};
    const int64_t bands = CeilDiv(slab.size(), band_height_);
    Range held = {};
    for (int64_t i = 0; i < bands; ++i) {
      const Range part = PartOf(slab.size(), bands, i);
      const Range rows = {slab.begin + part.begin, slab.begin + part.end};
      const int64_t offset =
          image * RoundUp(kernel_.last().output_channels(), lanes_) *
              window_.output_pixels() +
          rows.begin * window_.x.output * lanes_;
      const Planes result = {frame.result<float>() + offset,
                             window_.output_pixels() * lanes_};
      const Planes filtered = project_ ? Planes{band, band_plane_} : result;
      if (expand_) held = Expand(frame, input, rows, held, wide, spare);
      Filter(frame, expand_ ? Planes{wide, wide_plane_} : input,
             expand_ ? held : Range{0, window_.y.input}, rows, filtered,
             offset);
      if (!project_) continue;
      project_->Run(frame, filtered, rows.size() * window_.x.output, result,
                    offset, spare);
    }
  }

  // Makes `wide`, which has the input rows `held`, have those that the output
  // `rows` read, and gives their range.
  Range Expand(const Frame& frame, Planes input, Range rows, Range held,
               float* wide, float* spare) const {
    const ir::WindowAxis& y = window_.y;
    const int64_t top = rows.begin * y.stride - y.pad_before;
    const Range needed = {
        std::clamp<int64_t>(top, 0, y.input),
        std::clamp<int64_t>(top + Span(y, rows.size()), 0, y.input)};
    const int64_t row = window_.x.input * lanes_;
    const int64_t kept = std::max<int64_t>(held.end - needed.begin, 0);
    for (int64_t block = 0; kept > 0 && block < blocks_; ++block) {
      float* plane = wide + block * wide_plane_;
      std::memmove(plane, plane + (needed.begin - held.begin) * row,
                   kept * row * kFloatBytes);
    }
    const int64_t pixels = (needed.size() - kept) * window_.x.input;
    if (pixels > 0) {
      input.start += (needed.begin + kept) * row;
      expand_->Run(frame, input, pixels, {wide + kept * row, wide_plane_}, 0,
                   spare);
    }
    return needed;
  }

  // `in` has the input rows `held`.
  void Filter(const Frame& frame, Planes in, Range held, Range rows, Planes out,
              int64_t offset) const {
    PaddedCopy region = {.plane_height = held.size(),
                         .plane_width = window_.x.input,
                         .top = rows.begin * window_.y.stride -
                                window_.y.pad_before - held.begin,
                         .left = -window_.x.pad_before};
    WindowPass pass = {
        .taps = taps_, .rows = rows.size(), .width = window_.x.output};
    for (int64_t block = 0; block < blocks_; ++block) {
      region.plane = in.start + block * in.stride;
      pass.weights = Floats(conv_.filter) + block * std::ssize(taps_) * lanes_;
      pass.finish = conv_.epilogue.FinishAt(frame, block * lanes_,
                                            offset + block * out.stride);
      pass.out = out.start + block * out.stride;
      slide_(region, window_.y.stride, pass);
      conv_.epilogue.Activate(pass.out, pass.rows * pass.width * lanes_);
    }
  }

  const Separable& kernel_;
  const Convolution& conv_;
  WindowGeometry window_;
  int64_t lanes_;
  int64_t blocks_;
  InPlaceWindowFunction slide_;
  Extents taps_;  // Only their number matters.
  int64_t slabs_ = 1;
  int64_t band_height_ = 1;  // In output rows.
  std::optional<BoundPointwise> expand_;
  std::optional<BoundPointwise> project_;
  // The size of a plane in scratch memory, before and after the depthwise
  // filter.
  int64_t wide_plane_ = 0;
  int64_t band_plane_ = 0;
};

absl::StatusOr<Launch> BindSeparable(const std::shared_ptr<Separable>& kernel,
                                     const ir::Operands& operands,
                                     const ir::Types& results) {
  const Convolution& conv = kernel->depthwise;
  BoundSeparable bound(
      *kernel, {conv.op.window, kernel->first().input.type(operands, results),
                std::span(conv.filter_dims).subspan(2)});
  const int64_t scratch = conv.threads * bound.scratch_floats() * kFloatBytes;
  return kernel->last().epilogue.Complete(
      {.run = std::move(bound), .scratch_bytes = scratch}, operands, results);
}

std::vector<const Node*> ConvolutionsOf(const Node& step) {
  std::vector<const Node*> members = MembersOf(step);
  std::erase_if(members,
                [](const Node* node) { return !node->Is<ir::Conv>(); });
  return members;
}

absl::Status CheckSeparable(const Node& node,
                            const KernelContext& /*context*/) {
  return Needs(ConvolutionsOf(node).size() > 1, "several convolutions");
}

absl::StatusOr<Binder> CreateSeparable(const Node& node,
                                       KernelContext& context) {
  auto kernel = std::make_shared<Separable>();
  kernel->microkernel = &FloatMicrokernelFor(context);
  bool filtered = false;
  for (const Node* anchor : ConvolutionsOf(node)) {
    GE_ASSIGN_OR_RETURN(Convolution conv,
                        Convolution::Create(node, *anchor, context));
    const ir::Value& weights = *anchor->operand(1);
    if (conv.op.groups > 1) {
      GE_ASSIGN_OR_RETURN(conv.filter, PackDepthwise(weights, context));
      kernel->depthwise = std::move(conv);
      filtered = true;
      continue;
    }
    GE_ASSIGN_OR_RETURN(conv.filter,
                        PackDirect(*anchor, MergedShape(*anchor, conv.lanes),
                                   *kernel->microkernel, context));
    (filtered ? kernel->project : kernel->expand) = std::move(conv);
  }
  return std::bind_front(BindSeparable, std::move(kernel));
}

bool AreAll(const Extents& list, int64_t value) {
  return std::ranges::count(list, value) == std::ssize(list);
}

bool IsBlockedConv(const Node& step) {
  const Node& conv = AnchorOf(step);
  return conv.Is<ir::Conv>() && Convolution::Check(step).ok() &&
         conv.operand(0)->type.storage && ConvolutionsOf(step).size() == 1;
}

}  // namespace

bool CanLeadSeparable(const Node& depthwise, const KernelContext& context) {
  if (!IsBlockedConv(depthwise)) return false;
  const Node& conv = AnchorOf(depthwise);
  const ir::ValueType& filter = conv.operand(1)->type;
  const ir::Dim height = conv.result()->type.dim(2);
  const Extents& strides = ConvOf(conv).window.strides;
  // In a smaller image, the weights are what must stay in the cache.
  const int64_t least = kMinSlabHeight * std::max(context.pool.threads(), 2);
  return ConvOf(conv).groups > 1 && filter.dim(1) == 1 &&
         filter.dim(0) == ConvOf(conv).groups &&
         AreAll(ConvOf(conv).window.dilations, 1) &&
         WindowRoutinesFor(context.isa())
                 .find_in_place(WindowMode::kDepthwise, filter.dim(3).value(),
                                strides.empty() ? 1 : strides[1],
                                1) != nullptr &&
         (!height.is_constant() || height.value() >= least);
}

bool IsPointwise(const Node& step) {
  if (!IsBlockedConv(step)) return false;
  const ir::Conv& op = ConvOf(AnchorOf(step));
  const ir::ValueType& filter = AnchorOf(step).operand(1)->type;
  // In bfloat16, an odd channel would share its word with a padding lane.
  return op.groups == 1 && filter.dim(2) == 1 && filter.dim(3) == 1 &&
         filter.dim(1).value() % 2 == 0 && AreAll(op.window.strides, 1) &&
         AreAll(op.window.pads, 0);
}

bool HasLocalEpilogue(const Node& step, const KernelContext& context) {
  const auto epilogue = Epilogue::Create(step, AnchorOf(step), context);
  return epilogue.ok() && epilogue->is_local();
}

void AddSeparableKernels(KernelRegistry& registry) {
  registry.Add({.key = Float32Key("Conv", FORMAT_NC1HWC0, "separable"),
                .check = CheckSeparable,
                .create = CreateSeparable,
                .packs_operand = IsFirstOperand,
                .packs_weights = true});
}

}  // namespace ge::cpu
