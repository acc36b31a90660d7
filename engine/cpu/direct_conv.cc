// Any two-dimensional convolution, as a product whose rows are output pixels
// and whose inner dimension is read in place from the input.
#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "engine/cpu/convolution.h"
#include "engine/cpu/product.h"
#include "engine/cpu/simd/window.h"

namespace ge::cpu {
namespace {

using ir::Node;

// An image with so few channels is read as it is: blocks would be mostly
// padding.
constexpr int64_t kMaxPlainChannels = 4;

// How many groups to treat as one, with a block-diagonal filter, so that each
// such group starts at a channel block.
int64_t GroupsToMerge(const Convolution& conv) {
  const int64_t groups = conv.op.groups;
  for (int64_t merged = 1; merged < groups; ++merged) {
    if (groups % merged == 0 &&
        merged * conv.filter_dims[1] % conv.lanes == 0 &&
        merged * conv.output_channels() / groups % conv.lanes == 0) {
      return merged;
    }
  }
  return groups;
}

absl::StatusOr<GeTensor> MergeGroups(const GeTensor& filter, int64_t groups,
                                     int64_t merged) {
  if (merged == 1) return filter;
  Extents dims = DimsOf(filter);
  const int64_t row = Product(std::span(dims).subspan(1));
  dims[1] *= merged;
  GE_ASSIGN_OR_RETURN(GeTensor wide, AllocateTensor(DT_FLOAT, dims));
  const std::span<float> out = MutableElementsOf<float>(wide);
  std::ranges::fill(out, 0.0F);
  for (int64_t o = 0; o < dims[0]; ++o) {
    const int64_t place = o / (dims[0] / groups) % merged;
    std::copy_n(Floats(filter) + o * row, row,
                &out[(o * merged + place) * row]);
  }
  return wide;
}

struct DirectConv {
  Convolution conv;
  int64_t block;  // Channels in a pixel of the input: a vector's, or 1.
  // After merging.
  int64_t groups;
  int64_t group_inputs;
  int64_t group_outputs;

  std::vector<GemmSegment> Segments(const WindowGeometry& window,
                                    int64_t height, int64_t width) const;
  absl::StatusOr<Launch> Bind(const ir::Operands& operands,
                              const ir::Types& results) const;
};

// In the packed filter's order: channel block, filter row, filter column.
std::vector<GemmSegment> DirectConv::Segments(const WindowGeometry& window,
                                              int64_t height,
                                              int64_t width) const {
  std::vector<GemmSegment> segments;
  int64_t b_row = 0;
  for (int64_t channel = 0; channel < group_inputs; channel += block) {
    const int64_t length = std::min(block, group_inputs - channel);
    for (int64_t y = 0; y < window.y.size; ++y) {
      for (int64_t x = 0; x < window.x.size; ++x, b_row += block) {
        const int64_t offset =
            channel * height * width +
            (y * window.y.dilation * width + x * window.x.dilation) * block;
        GemmSegment* last = segments.empty() ? nullptr : &segments.back();
        if (last != nullptr && last->a_offset + last->length == offset &&
            last->b_row + last->length == b_row) {
          last->length += length;
        } else {
          segments.push_back({offset, b_row, length});
        }
      }
    }
  }
  return segments;
}

struct BoundDirectConv {
  const DirectConv& kernel;
  ProductSchedule schedule;
  // With rows, the input is first copied with its padding, a plane at a time.
  PaddedCopy padding;
  int64_t planes;
  int64_t plane_size;  // As the product reads it.
  int64_t output_pixels;

  const float* Pad(const Frame& frame) const {
    const float* input = kernel.conv.input.floats(frame);
    if (padding.rows == 0) return input;
    auto* padded = reinterpret_cast<float*>(frame.scratch);
    const auto copy = WindowRoutinesFor(kernel.conv.isa).copy;
    ForTasks(frame.pool, planes, planes * plane_size, [&](int64_t plane, int) {
      PaddedCopy one = padding;
      one.plane =
          input + plane * one.plane_height * one.plane_width * one.pixel_size;
      one.out = padded + plane * plane_size;
      copy(one);
    });
    return padded;
  }

  absl::Status operator()(const Frame& frame) const {
    const Convolution& conv = kernel.conv;
    const float* input = Pad(frame);
    const int64_t group_planes = CeilDiv(kernel.group_inputs, kernel.block);
    const int64_t columns = RoundUp(kernel.group_outputs, conv.lanes);
    const int64_t group_weights = Product(DimsOf(conv.filter)) / kernel.groups;
    schedule.Run(frame, conv.epilogue, [&](int64_t batch) {
      const int64_t group = batch % kernel.groups;
      return ProductOperands{input + batch * group_planes * plane_size,
                             Floats(conv.filter) + group * group_weights,
                             batch * columns * output_pixels, group * columns};
    });
    return absl::OkStatus();
  }
};

absl::StatusOr<Launch> DirectConv::Bind(const ir::Operands& operands,
                                        const ir::Types& results) const {
  const WindowGeometry window = conv.Geometry(operands, results);
  const auto overhangs = [](const ir::WindowAxis& axis) {
    return axis.pad_before != 0 || Span(axis, axis.output) > axis.input;
  };
  const bool pads = overhangs(window.y) || overhangs(window.x);
  const int64_t height =
      pads ? Span(window.y, window.y.output) : window.y.input;
  const int64_t width = pads ? Span(window.x, window.x.output) : window.x.input;
  const int64_t planes = window.batch * CeilDiv(conv.input_channels(), block);
  GE_ASSIGN_OR_RETURN(
      const int64_t input_bytes,
      CountBytes(DT_FLOAT, Extents{planes, height, width, block}));

  ProductShape shape = {.batches = window.batch * groups,
                        .rows = window.output_pixels(),
                        .columns = RoundUp(group_outputs, conv.lanes),
                        .panel_rows = RoundUp(group_inputs, block) *
                                      window.y.size * window.x.size,
                        .segments = Segments(window, height, width),
                        .a_stride = block,
                        .c_row_stride = conv.lanes,
                        .c_vector_stride = window.output_pixels() * conv.lanes};
  if (window.y.stride != 1 || window.x.stride != 1 ||
      window.x.output != width) {
    shape.a_offsets.reserve(shape.rows);
    for (int64_t y = 0; y < window.y.output; ++y) {
      for (int64_t x = 0; x < window.x.output; ++x) {
        shape.a_offsets.push_back(
            (y * window.y.stride * width + x * window.x.stride) * block);
      }
    }
  }
  BoundDirectConv bound = {
      .kernel = *this,
      .schedule = {std::move(shape), conv.isa, conv.threads},
      .padding = {.plane_height = window.y.input,
                  .plane_width = window.x.input,
                  .top = -window.y.pad_before,
                  .left = -window.x.pad_before,
                  .rows = pads ? height : 0,
                  .width = width,
                  .pixel_size = block},
      .planes = planes,
      .plane_size = height * width * block,
      .output_pixels = window.output_pixels()};
  return conv.epilogue.Complete(
      {.run = std::move(bound), .scratch_bytes = pads ? input_bytes : 0},
      operands, results);
}

bool PacksOperand(const Node& node, size_t index) {
  const ir::ValueType& input = node.operand(0)->type;
  return index == 0 &&
         (input.storage || input.dim(1).value() > kMaxPlainChannels);
}

absl::StatusOr<Binder> Create(const Node& node, KernelContext& context) {
  const Node& anchor = AnchorOf(node);
  auto kernel = std::make_shared<DirectConv>();
  GE_ASSIGN_OR_RETURN(kernel->conv, Convolution::Create(node, context));
  const Convolution& conv = kernel->conv;
  const int64_t merged = GroupsToMerge(conv);
  const int64_t block = anchor.operand(0)->type.storage ? conv.lanes : 1;
  kernel->block = block;
  kernel->groups = conv.op.groups / merged;
  kernel->group_inputs = conv.input_channels() / kernel->groups;
  kernel->group_outputs = conv.output_channels() / kernel->groups;

  const auto pack = [&](const GeTensor& plain) -> absl::StatusOr<GeTensor> {
    GE_ASSIGN_OR_RETURN(const GeTensor filter,
                        MergeGroups(plain, conv.op.groups, merged));
    const int64_t width = PanelWidthOf(conv.isa);
    return Pack(filter,
                {kernel->groups, kernel->group_outputs, kernel->group_inputs,
                 conv.filter_dims[2] * conv.filter_dims[3]},
                {BlocksOf(1, width), BlocksOf(2, block), WholeAxis(3),
                 WithinBlock(2, block), WithinBlock(1, width)},
                context);
  };
  GE_ASSIGN_OR_RETURN(
      kernel->conv.filter,
      context.weights.Get(*anchor.operand(1),
                          StrCat("direct ", conv.op.groups, " ", block), pack));
  return std::bind_front(&DirectConv::Bind, std::move(kernel));
}

}  // namespace

void AddConvKernels(KernelRegistry& registry) {
  registry.Add(
      {.key = Float32Key("Conv", FORMAT_NC1HWC0, "direct"),
       .check = [](const Node& node,
                   const KernelContext&) { return Convolution::Check(node); },
       .create = Create,
       .packs_operand = PacksOperand,
       .packs_weights = true});
}

}  // namespace ge::cpu
