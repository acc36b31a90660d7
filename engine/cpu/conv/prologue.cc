// A task takes a block of pixels through the prologue into the cache, and
// convolves it from there.
#include "engine/cpu/conv/prologue.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "engine/cpu/conv/pointwise.h"
#include "ir/ops/elementwise.h"
#include "ir/passes/shape_utils.h"

namespace ge::cpu {
namespace {

// Whether `value` is a blocked [1 or N, C, 1, 1] for the `image` [N, C, H, W].
bool IsChannelVector(const ir::Value& value, const ir::ValueType& image) {
  const ir::ValueType& type = value.type;
  return value.type.storage && type.rank() == 4 &&
         type.dim(1) == image.dim(1) && type.dim(2) == 1 && type.dim(3) == 1 &&
         (type.dim(0) == 1 || type.dim(0) == image.dim(0));
}

// The members of `step` before its convolution.
std::vector<const ir::Node*> NodesBeforeAnchor(const ir::Node& step) {
  std::vector<const ir::Node*> members = MembersOf(step);
  members.erase(std::ranges::find(members, &AnchorOf(step)), members.end());
  return members;
}

struct PrologueConv {
  Convolution conv;  // Its input is that of the prologue.
  const Microkernel* microkernel;
  Source scale;
  std::optional<Source> shift;
  Finish bounds;
};

class BoundPrologueConv {
 public:
  BoundPrologueConv(const PrologueConv& kernel, const ir::Operands& operands,
                    const ir::Types& results)
      : kernel_(kernel),
        conv_(kernel.conv),
        window_(conv_.Geometry(operands, results)),
        channels_(RoundUp(conv_.input_channels(), conv_.lanes)),
        scale_stride_(ImageStride(kernel.scale.type(operands, results))),
        shift_stride_(kernel.shift
                          ? ImageStride(kernel.shift->type(operands, results))
                          : 0),
        blocks_(CountBlocks()),
        // An odd number keeps the planes out of each other's cache sets.
        capacity_(CeilDiv(window_.output_pixels(), blocks_) | 1),
        pointwise_(conv_, *kernel.microkernel, capacity_, capacity_) {
    // Threads share few pixels by panels, so that each reads its own weights.
    if (window_.batch * blocks_ < conv_.threads) {
      parts_ = std::min<int64_t>(conv_.threads, pointwise_.all_panels().size());
    }
  }

  int64_t scratch_floats() const {
    return RoundUp(capacity_ * channels_ + pointwise_.scratch_floats(),
                   kMaxLanes);
  }

  absl::Status operator()(const Frame& frame) const {
    const int64_t work = window_.batch * window_.output_pixels() * channels_ *
                         CeilDiv(conv_.output_channels(), conv_.lanes);
    ForTasks(frame.pool, window_.batch * blocks_ * parts_, work,
             [&](int64_t task, int worker) {
               RunTask(frame, task,
                       reinterpret_cast<float*>(frame.scratch) +
                           worker * scratch_floats());
             });
    return absl::OkStatus();
  }

 private:
  int64_t ImageStride(const ir::ValueType& vector) const {
    return vector.dim(0) == 1 ? 0 : channels_;
  }

  int64_t CountBlocks() const {
    // A block has at least this many tiles, over which a load of the weights is
    // spread.
    constexpr int64_t kMinTiles = 8;
    const int64_t tile_rows = kernel_.microkernel->tile_rows;
    const int64_t pixels = window_.output_pixels();
    const int64_t blocks =
        CeilDiv(pixels, std::max(conv_.blocking.block_of_a() / channels_,
                                 (kMinTiles + 1) * tile_rows));
    return SplitsIntoSlabs(pixels, conv_.threads)
               ? RoundUp(blocks, conv_.threads)
               : blocks;
  }

  void RunTask(const Frame& frame, int64_t task, float* scaled) const {
    const int64_t lanes = conv_.lanes;
    const int64_t plane = window_.output_pixels();
    const int64_t image = task / parts_ / blocks_;
    const Range pixels = PartOf(plane, blocks_, task / parts_ % blocks_);
    const float* in = conv_.input.floats(frame) + image * channels_ * plane +
                      pixels.begin * lanes;
    const float* scale = kernel_.scale.floats(frame) + image * scale_stride_;
    const auto apply = WindowRoutinesFor(conv_.isa).scale;
    Finish finish = kernel_.bounds;
    for (int64_t channel = 0; channel < channels_; channel += lanes) {
      if (kernel_.shift) {
        finish.bias =
            kernel_.shift->floats(frame) + image * shift_stride_ + channel;
      }
      apply(in + channel * plane, scale + channel, finish, pixels.size(),
            scaled + channel * capacity_);
    }
    const int64_t offset =
        image * RoundUp(conv_.output_channels(), lanes) * plane +
        pixels.begin * lanes;
    pointwise_.Run(
        frame, {scaled, capacity_ * lanes}, pixels.size(),
        PartOf(pointwise_.all_panels().size(), parts_, task % parts_),
        {frame.result<float>() + offset, plane * lanes}, offset,
        scaled + capacity_ * channels_);
  }

  const PrologueConv& kernel_;
  const Convolution& conv_;
  WindowGeometry window_;
  int64_t channels_;  // Of the input, in whole blocks.
  // From one image to the next.
  int64_t scale_stride_;
  int64_t shift_stride_;
  int64_t blocks_;    // Of pixels, in one image.
  int64_t capacity_;  // The pixels of a plane in scratch memory.
  BoundPointwise pointwise_;
  int64_t parts_ = 1;  // Of the panels.
};

absl::StatusOr<Launch> BindPrologue(const std::shared_ptr<PrologueConv>& kernel,
                                    const ir::Operands& operands,
                                    const ir::Types& results) {
  BoundPrologueConv bound(*kernel, operands, results);
  const int64_t scratch =
      kernel->conv.threads * bound.scratch_floats() * kFloatBytes;
  return kernel->conv.epilogue.Complete(
      {.run = std::move(bound), .scratch_bytes = scratch}, operands, results);
}

absl::Status CheckPrologue(const ir::Node& node,
                           const KernelContext& /*context*/) {
  return Needs(IsPointwise(node) && Prologue::Of(NodesBeforeAnchor(node)),
               "a scale before a 1x1 convolution");
}

absl::StatusOr<Binder> CreatePrologue(const ir::Node& node,
                                      KernelContext& context) {
  const ir::Node& anchor = AnchorOf(node);
  const Prologue prologue = *Prologue::Of(NodesBeforeAnchor(node));
  auto kernel = std::make_shared<PrologueConv>();
  kernel->microkernel = &FloatMicrokernelFor(context);
  Convolution& conv = kernel->conv;
  GE_ASSIGN_OR_RETURN(conv, Convolution::Create(node, anchor, context));
  GE_ASSIGN_OR_RETURN(conv.input, Source::Of(*prologue.image, node));
  GE_RETURN_IF_ERROR(conv.PackDirectOrPair(
      anchor, MergedShape(anchor, conv.lanes), *kernel->microkernel, context));
  GE_ASSIGN_OR_RETURN(kernel->scale, Source::Of(*prologue.scale, node));
  if (prologue.shift != nullptr) {
    GE_ASSIGN_OR_RETURN(kernel->shift, Source::Of(*prologue.shift, node));
  }
  if (prologue.clamp) {
    kernel->bounds.min = static_cast<float>(prologue.clamp->min);
    kernel->bounds.max = static_cast<float>(prologue.clamp->max);
  }
  return std::bind_front(BindPrologue, std::move(kernel));
}

}  // namespace

std::optional<Prologue> Prologue::Of(std::span<const ir::Node* const> nodes) {
  if (nodes.empty() || !nodes[0]->Is<ir::Mul>()) return std::nullopt;
  const ir::Value* current = nodes[0]->result();
  const ir::ValueType& type = current->type;
  if (!type.storage || type.dtype != DT_FLOAT) return std::nullopt;
  Prologue found = {nodes[0]->operand(0), nodes[0]->operand(1)};
  if (!IsChannelVector(*found.scale, type)) std::swap(found.image, found.scale);
  if (!IsChannelVector(*found.scale, type) || !found.image->type.storage ||
      !ir::passes::SameShape(found.image->type, type)) {
    return std::nullopt;
  }
  for (const ir::Node* node : nodes.subspan(1)) {
    if (current->sole_consumer() != node || found.clamp) return std::nullopt;
    if (node->Is<ir::Add>() && found.shift == nullptr) {
      found.shift = node->operand(node->operand(0) == current ? 1 : 0);
      if (!IsChannelVector(*found.shift, type)) return std::nullopt;
    } else {
      found.clamp = engine::AsClamp(node->op());
      if (!found.clamp) return std::nullopt;
    }
    current = node->result();
  }
  return found;
}

void AddPrologueKernels(KernelRegistry& registry) {
  registry.Add({.key = Float32Key("Conv", FORMAT_NC1HWC0, "prologue"),
                .check = CheckPrologue,
                .create = CreatePrologue,
                .packs_operand = IsFirstOperand,
                .packs_weights = true});
}

}  // namespace ge::cpu
