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
#include "engine/cpu/conv/pointwise.h"

namespace ge::cpu {
namespace {

using ir::Node;

// A slab computes the rows at its edges again: up to 2 in 7 for a 3x3 filter.
constexpr int64_t kMinSlabHeight = 7;
// A timeout is noticed only between slabs.
constexpr int64_t kMaxSlabHeight = 256;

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
    slabs_ *= CeilDiv(window.y.output, slabs_ * kMaxSlabHeight);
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
    const int64_t work = window_.batch * window_.output_pixels() * blocks_ *
                         lanes_ * std::ssize(taps_);
    ForTasks(frame.pool, window_.batch * slabs_, work,
             [&](int64_t task, int worker) {
               RunSlab(frame, task / slabs_,
                       PartOf(window_.y.output, slabs_, task % slabs_),
                       reinterpret_cast<float*>(frame.scratch) +
                           worker * scratch_floats());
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
      project_->Run(frame, filtered, rows.size() * window_.x.output,
                    project_->all_panels(), result, offset, spare);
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
      expand_->Run(frame, input, pixels, expand_->all_panels(),
                   {wide + kept * row, wide_plane_}, 0, spare);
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
    GE_RETURN_IF_ERROR(conv.PackDirectOrPair(*anchor,
                                             MergedShape(*anchor, conv.lanes),
                                             *kernel->microkernel, context));
    (filtered ? kernel->project : kernel->expand) = std::move(conv);
  }
  return std::bind_front(BindSeparable, std::move(kernel));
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
         std::ranges::all_of(ConvOf(conv).window.dilations,
                             [](int64_t n) { return n == 1; }) &&
         WindowRoutinesFor(context.isa())
                 .find_in_place(WindowMode::kDepthwise, filter.dim(3).value(),
                                strides.empty() ? 1 : strides[1],
                                1) != nullptr &&
         (!height.is_constant() || height.value() >= least);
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
