// Any two-dimensional convolution, as a product whose rows are output pixels
// and whose inner dimension is read in place from the input.
#include <algorithm>
#include <bit>
#include <functional>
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
int64_t GroupsToMerge(const Node& anchor, int64_t lanes) {
  const int64_t groups = ConvOf(anchor).groups;
  const ir::ValueType& filter = anchor.operand(1)->type;
  for (int64_t merged = 1; merged < groups; ++merged) {
    if (groups % merged == 0 && merged * filter.dim(1).value() % lanes == 0 &&
        merged * filter.dim(0).value() / groups % lanes == 0) {
      return merged;
    }
  }
  return groups;
}

absl::StatusOr<GeTensor> MergeGroups(const GeTensor& filter, int64_t groups,
                                     int64_t merged) {
  if (merged == 1) return filter;
  Extents dims = DimsOf(filter);
  const int64_t row =
      Product(std::span(dims).subspan(1)) * ElementSize(TypeOf(filter));
  dims[1] *= merged;
  GE_ASSIGN_OR_RETURN(GeTensor wide, AllocateTensor(TypeOf(filter), dims));
  const std::span out = MutableElementsOf<uint8_t>(wide);
  std::ranges::fill(out, 0);
  for (int64_t o = 0; o < dims[0]; ++o) {
    const int64_t place = o / (dims[0] / groups) % merged;
    std::copy_n(filter.GetData().data() + o * row, row,
                &out[(o * merged + place) * row]);
  }
  return wide;
}

struct DirectConv {
  Convolution conv;
  Dot dot;
  FilterShape shape;  // After merging.
  std::optional<ZeroPoints> zero_points;

  // Of the input, as the product reads it.
  int64_t pixel_words() const { return shape.block / ElementsPerWord(dot); }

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
  const int64_t pixel = pixel_words();
  const int64_t words = CeilDiv(shape.inputs, ElementsPerWord(dot));
  int64_t b_row = 0;
  for (int64_t word = 0; word < words; word += pixel) {
    const int64_t length = std::min(pixel, words - word);
    for (int64_t y = 0; y < window.y.size; ++y) {
      for (int64_t x = 0; x < window.x.size; ++x, b_row += pixel) {
        const int64_t offset =
            word * height * width +
            (y * window.y.dilation * width + x * window.x.dilation) * pixel;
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

// PaddedCopy from a plane of floats to one of bfloat16.
void CopyNarrowed(const PaddedCopy& copy) {
  const int64_t pixel = copy.pixel_size;
  if (copy.top == 0 && copy.left == 0 && copy.rows == copy.plane_height &&
      copy.width == copy.plane_width) {
    return Narrow(
        {copy.plane, 0, 1, 2 * pixel * copy.rows * copy.width, copy.out, 0});
  }
  std::fill_n(copy.out, copy.rows * copy.width * pixel, 0.0F);
  const int64_t rows = std::min(copy.plane_height, copy.rows + copy.top);
  const int64_t width = std::min(copy.plane_width, copy.width + copy.left);
  if (rows <= 0 || width <= 0) return;
  Narrow({copy.plane, 2 * pixel * copy.plane_width, rows, 2 * pixel * width,
          copy.out - (copy.top * copy.width + copy.left) * pixel,
          copy.width * pixel});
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
    const bool narrows = kernel.dot == Dot::kBfloat16;
    const auto copy =
        narrows ? CopyNarrowed : WindowRoutinesFor(kernel.conv.isa).copy;
    const int64_t input_size = padding.plane_height * padding.plane_width *
                               padding.pixel_size * (narrows ? 2 : 1);
    const uint32_t zero =
        kernel.zero_points ? kernel.zero_points->Zero(frame) : 0;
    const int64_t tasks = std::min<int64_t>(planes, 4 * frame.pool.threads());
    ForTasks(frame.pool, tasks, planes * plane_size, [&](int64_t task, int) {
      PaddedCopy one = padding;
      one.fill = std::bit_cast<float>(zero * 0x01010101U);
      const Range share = PartOf(planes, tasks, task);
      for (int64_t plane = share.begin; plane < share.end; ++plane) {
        one.plane = input + plane * input_size;
        one.out = padded + plane * plane_size;
        copy(one);
      }
    });
    return padded;
  }

  absl::Status operator()(const Frame& frame) const {
    const Convolution& conv = kernel.conv;
    const FilterShape& shape = kernel.shape;
    const float* input = Pad(frame);
    const int64_t group_planes = CeilDiv(shape.inputs, shape.block);
    const int64_t columns = RoundUp(shape.outputs, conv.lanes);
    const int64_t group_weights =
        std::ssize(ElementsOf<float>(conv.filter)) / shape.groups;
    schedule.Run(frame, conv.epilogue, kernel.zero_points, [&](int64_t batch) {
      const int64_t group = batch % shape.groups;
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
  const bool copies = pads || dot == Dot::kBfloat16;
  const int64_t pixel = pixel_words();
  const int64_t planes =
      window.batch * CeilDiv(conv.input_channels(), shape.block);
  GE_ASSIGN_OR_RETURN(
      const int64_t input_bytes,
      CountBytes(DT_FLOAT, Extents{planes, height, width, pixel}));

  ProductShape product = {
      .dot = dot,
      .batches = window.batch * shape.groups,
      .rows = window.output_pixels(),
      .columns = RoundUp(shape.outputs, conv.lanes),
      .panel_rows = CeilDiv(shape.inputs, shape.block) * shape.taps * pixel,
      .segments = Segments(window, height, width),
      .a_stride = pixel,
      .c_row_stride = conv.lanes,
      .c_vector_stride = window.output_pixels() * conv.lanes};
  if (window.y.stride != 1 || window.x.stride != 1 ||
      window.x.output != width) {
    product.a_offsets.reserve(product.rows);
    for (int64_t y = 0; y < window.y.output; ++y) {
      for (int64_t x = 0; x < window.x.output; ++x) {
        product.a_offsets.push_back(
            (y * window.y.stride * width + x * window.x.stride) * pixel);
      }
    }
  }
  BoundDirectConv bound = {
      .kernel = *this,
      .schedule = {std::move(product), conv.isa, conv.threads},
      .padding = {.plane_height = window.y.input,
                  .plane_width = window.x.input,
                  .top = -window.y.pad_before,
                  .left = -window.x.pad_before,
                  .rows = copies ? height : 0,
                  .width = width,
                  .pixel_size = pixel},
      .planes = planes,
      .plane_size = height * width * pixel,
      .output_pixels = window.output_pixels()};
  return conv.epilogue.Complete(
      {.run = std::move(bound), .scratch_bytes = copies ? input_bytes : 0},
      operands, results);
}

bool PacksOperand(const Node& node, size_t index) {
  const ir::ValueType& input = node.operand(0)->type;
  return index == 0 && (input.storage || input.dtype != DT_FLOAT ||
                        input.dim(1).value() > kMaxPlainChannels);
}

absl::Status Check(const Node& node, const KernelContext& /*context*/) {
  return Convolution::Check(node);
}

absl::Status CheckBfloat16(const Node& node, const KernelContext& context) {
  GE_RETURN_IF_ERROR(NeedsBfloat16(context));
  GE_RETURN_IF_ERROR(Convolution::Check(node));
  const ir::ValueType& input = AnchorOf(node).operand(0)->type;
  const int64_t channels = input.dim(1).value();
  // The last word would have a padding lane, which may hold NaN.
  return Needs(channels > kMaxPlainChannels && channels % 2 == 0,
               "an even number of channels in blocks");
}

absl::Status CheckBytes(const Node& node, const KernelContext& context) {
  GE_RETURN_IF_ERROR(Convolution::Check(node));
  const Node& anchor = AnchorOf(node);
  return Needs(GroupsToMerge(anchor, LanesOf(context.isa)) == 1 ||
                   (anchor.operand(1)->type.dim(1) != 1 &&
                    ZeroPoints::IsSymmetric(anchor)),
               "groups of whole blocks, or several symmetric channels in each");
}

absl::StatusOr<Binder> Create(Dot dot, const Node& node,
                              KernelContext& context) {
  const Node& anchor = AnchorOf(node);
  auto kernel = std::make_shared<DirectConv>();
  GE_ASSIGN_OR_RETURN(kernel->conv, Convolution::Create(node, context));
  const Convolution& conv = kernel->conv;
  const int64_t merged = GroupsToMerge(anchor, conv.lanes);
  const int64_t groups = conv.op.groups / merged;
  kernel->dot = IsOfBytes(dot) ? ByteDotFor(conv.isa) : dot;
  const FilterShape& shape = kernel->shape = {
      .groups = groups,
      .outputs = conv.output_channels() / groups,
      .inputs = conv.input_channels() / groups,
      .taps = conv.filter_dims[2] * conv.filter_dims[3],
      .block = anchor.operand(0)->type.storage ? conv.lanes : 1};
  GE_RETURN_IF_ERROR(Needs(shape.block >= ElementsPerWord(dot), "blocks"));

  const auto pack = [&](const GeTensor& given) -> absl::StatusOr<GeTensor> {
    GE_ASSIGN_OR_RETURN(GeTensor filter, SignedIfBytes(given));
    GE_ASSIGN_OR_RETURN(filter, MergeGroups(filter, conv.op.groups, merged));
    return PackFilter(filter, shape, PanelWidthOf(conv.isa), dot, context);
  };
  GE_ASSIGN_OR_RETURN(
      kernel->conv.filter,
      context.weights.Get(*anchor.operand(1),
                          StrCat("direct ", conv.op.groups, " ", shape.block,
                                 " ", ElementsPerWord(dot)),
                          pack));
  if (IsOfBytes(dot)) {
    GE_ASSIGN_OR_RETURN(kernel->zero_points,
                        ZeroPoints::Create(node, shape, context));
  }
  return std::bind_front(&DirectConv::Bind, std::move(kernel));
}

}  // namespace

void AddConvKernels(KernelRegistry& registry) {
  const auto add = [&](engine::KernelKey key, auto check, Dot dot) {
    registry.Add({.key = std::move(key),
                  .check = check,
                  .create = std::bind_front(Create, dot),
                  .packs_operand = PacksOperand,
                  .packs_weights = true});
  };
  add(Float32Key("Conv", FORMAT_NC1HWC0, "direct"), Check, Dot::kFloat);
  add(KeyOf("Conv", DT_BF16, FORMAT_NC1HWC0, "direct_bf16"), CheckBfloat16,
      Dot::kBfloat16);
  add(KeyOf("IntegerConv", DT_INT8, FORMAT_NC1HWC0, "direct"), CheckBytes,
      Dot::kBytes);
}

}  // namespace ge::cpu
