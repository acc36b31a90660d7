// Any two-dimensional convolution of bytes, as products whose rows are output
// pixels and whose inner dimension is read in place from the input.
#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "engine/cpu/conv/convolution.h"
#include "engine/cpu/gemm/product.h"
#include "engine/cpu/quantized/bytes_simd.h"
#include "engine/cpu/quantized/kernels.h"
#include "engine/cpu/quantized/weights.h"

namespace ge::cpu {
namespace {

// An image with so few channels may be plain. Each pixel then becomes one word.
constexpr int64_t kWordChannels = 4;

// Groups are merged, with a block-diagonal filter, until they fill channel
// blocks. These are `count` such groups of equal size.
struct MergedGroups {
  int64_t first_input;
  int64_t first_output;
  int64_t count;
  int64_t inputs;
  int64_t outputs;
  BytePanels panels;
};

struct IntegerConvKernel {
  Convolution conv;
  bool is_plain;
  int64_t block;  // The bytes of a pixel, as products read it.
  ZeroPoints zero_points;
  // Groups that are left over make a second, smaller part.
  std::vector<MergedGroups> parts;

  absl::Status AddPart(MergedGroups part, const ir::Value& filter,
                       KernelContext& context);
  void PackColumn(const MergedGroups& part, const GeTensor& filter,
                  int64_t output, std::span<uint8_t> column) const;
  absl::StatusOr<Launch> Bind(const ir::Operands& operands,
                              const ir::Types& results) const;
};

// Lists the weights of one output by channel block, tap and channel. Where it
// has none, its zero point stands, which multiplies to nothing.
void IntegerConvKernel::PackColumn(const MergedGroups& part,
                                   const GeTensor& filter, int64_t output,
                                   std::span<uint8_t> column) const {
  const int64_t inputs = conv.filter_dims[1];
  const int64_t taps = conv.filter_dims[2] * conv.filter_dims[3];
  const int64_t group = output / (conv.output_channels() / conv.op.groups);
  const int64_t first = (group * inputs - part.first_input) % part.inputs;
  const uint8_t flip = SignFlipOf(TypeOf(filter));
  const uint8_t* weight = &ElementsOf<uint8_t>(filter)[output * inputs * taps];
  std::ranges::fill(column, zero_points.column_zeros[output]);
  for (int64_t start = first / block * block; start < first + inputs;
       start += block) {
    const int64_t pixel =
        std::min(block, RoundUp(part.inputs - start, kWordChannels));
    const int64_t end = std::min(first + inputs - start, block);
    uint8_t* const out = &column[start * taps];
    for (int64_t c = std::max<int64_t>(first - start, 0); c < end; ++c) {
      for (int64_t tap = 0; tap < taps; ++tap)
        out[tap * pixel + c] = *weight++ ^ flip;
    }
  }
}

absl::Status IntegerConvKernel::AddPart(MergedGroups part,
                                        const ir::Value& filter,
                                        KernelContext& context) {
  const int64_t depth = CeilDiv(part.inputs, kWordChannels) *
                        conv.filter_dims[2] * conv.filter_dims[3];
  const auto pack = [&](const GeTensor& plain, int64_t width, int32_t* words) {
    const int64_t panels = CeilDiv(part.outputs, width);
    context.pool.For(part.count * panels, [&](int64_t panel, int /*worker*/) {
      const int64_t first = panel % panels * width;
      const int64_t output =
          part.first_output + panel / panels * part.outputs + first;
      std::vector<uint8_t> column(depth * kWordChannels);
      for (int64_t j = 0; j < std::min(width, part.outputs - first); ++j) {
        PackColumn(part, plain, output + j, column);
        for (int64_t k = 0; k < depth; ++k) {
          std::memcpy(words + (panel * depth + k) * width + j,
                      &column[k * kWordChannels], kWordChannels);
        }
      }
    });
  };
  GE_ASSIGN_OR_RETURN(
      part.panels,
      BytePanels::Create(filter,
                         StrCat("direct ", conv.op.groups, " ", block, " from ",
                                part.first_output, zero_points.Name()),
                         {part.count, part.outputs, depth}, pack, context));
  parts.push_back(std::move(part));
  return absl::OkStatus();
}

struct BoundIntegerConv {
  const IntegerConvKernel& kernel;
  WindowGeometry window;
  PaddedInput padded;
  std::vector<ProductSchedule> schedules;  // For each part.
  // Places in scratch memory.
  int64_t row_sums = 0;
  int64_t gathered_a = 0;

  // Pads a plain input, and joins the channels of each pixel in a word.
  const float* Interleave(const Frame& frame, uint8_t zero) const {
    const ir::WindowAxis& y = window.y;
    const ir::WindowAxis& x = window.x;
    const int64_t width = padded.width();
    const int64_t height = padded.plane_size() / width;
    const int64_t channels = kernel.conv.input_channels();
    const int64_t before = std::min(x.pad_before, width);
    const int64_t inside = std::min(x.input, width - before);
    const auto interleave = ByteRoutinesFor(kernel.conv.isa).interleave;
    const auto fill = [&](int64_t plane, Range rows, int /*worker*/) {
      int32_t* out =
          IntegersAt(frame.scratch, 0) + (plane * height + rows.begin) * width;
      std::memset(out, zero, rows.size() * width * kWordChannels);
      for (int64_t row = rows.begin; row < rows.end; ++row, out += width) {
        const int64_t from = row - y.pad_before;
        if (from < 0 || from >= y.input) continue;
        interleave({kernel.conv.input.bytes(frame) +
                        (plane * channels * y.input + from) * x.input,
                    window.input_pixels(), channels, inside, out + before});
      }
    };
    ForPlaneParts(frame.pool, {window.batch, 1, height, width},
                  window.batch * padded.plane_size(), fill);
    return reinterpret_cast<const float*>(frame.scratch);
  }

  absl::Status operator()(const Frame& frame) const {
    const Convolution& conv = kernel.conv;
    const IntegerTerms all = kernel.zero_points.Terms(frame);
    const auto zero = static_cast<uint8_t>(all.zero);
    const float* const input =
        kernel.is_plain ? Interleave(frame, zero)
                        : padded.Prepare(frame, conv.input.floats(frame), zero);
    const int64_t blocks = CeilDiv(conv.input_channels(), kernel.block);
    const int64_t channels = RoundUp(conv.output_channels(), conv.lanes);
    for (size_t i = 0; i < schedules.size(); ++i) {
      const MergedGroups& part = kernel.parts[i];
      const auto locate = [&](int64_t batch) {
        const int64_t image = batch / part.count;
        const int64_t group = batch % part.count;
        const int64_t block =
            (part.first_input + group * part.inputs) / kernel.block;
        const int64_t column = part.first_output + group * part.outputs;
        return ProductOperands{
            input + (image * blocks + block) * padded.plane_size(),
            part.panels.group(group),
            (image * channels + column) * window.output_pixels(), column,
            group * part.outputs};
      };
      IntegerTerms terms = all.From(0, part.first_output, conv.lanes);
      terms.corrections = part.panels.corrections();
      if (terms.column_zeros != nullptr) {
        terms.row_sums = IntegersAt(frame.scratch, row_sums);
        schedules[i].SumRows(frame.pool, locate,
                             IntegersAt(frame.scratch, row_sums),
                             frame.scratch + gathered_a);
      }
      schedules[i].Run(frame, conv.epilogue, terms, locate,
                       frame.scratch + gathered_a);
    }
    return absl::OkStatus();
  }
};

absl::StatusOr<Launch> IntegerConvKernel::Bind(const ir::Operands& operands,
                                               const ir::Types& results) const {
  const WindowGeometry window = conv.Geometry(operands, results);
  const int64_t pixel = block / kWordChannels;
  const PaddedInput padded(window, pixel, CeilDiv(conv.input_channels(), block),
                           parts[0].panels.microkernel(), conv.isa);
  GE_ASSIGN_OR_RETURN(const int64_t padded_bytes, padded.ScratchBytes());
  BoundIntegerConv bound = {*this, window, padded};
  for (const MergedGroups& part : parts) {
    Extents offsets;
    for (const GemmSegment& segment :
         padded.Segments(part.inputs, {window.y.size, window.x.size},
                         {window.y.dilation, window.x.dilation})) {
      for (int64_t k = 0; k < segment.length; ++k)
        offsets.push_back(segment.a_offset + k);
    }
    const int64_t depth = std::ssize(offsets);
    bound.schedules.emplace_back(
        ProductShape{.batches = window.batch * part.count,
                     .rows = window.output_pixels(),
                     .columns = RoundUp(part.outputs, conv.lanes),
                     .panel_rows = depth,
                     .segments = {{.length = depth}},
                     .a_offsets = padded.WindowOffsets(window),
                     .a_stride = pixel,
                     .c_row_stride = conv.lanes,
                     .c_vector_stride = window.output_pixels() * conv.lanes,
                     .word_offsets = std::move(offsets)},
        part.panels.microkernel(), conv.blocking, conv.threads);
  }
  ScratchLayout scratch;
  scratch.Add<uint8_t>(is_plain ? window.batch * padded.plane_size() * block
                                : padded_bytes);
  if (!zero_points.is_symmetric) {
    bound.row_sums = scratch.Add<int32_t>(window.batch * parts[0].count *
                                          window.output_pixels());
  }
  // There are at most two parts, which take turns.
  bound.gathered_a =
      scratch.Add<uint8_t>(std::max(bound.schedules.front().scratch_bytes(),
                                    bound.schedules.back().scratch_bytes()));
  return conv.epilogue.Complete(
      {.run = std::move(bound), .scratch_bytes = scratch.bytes()}, operands,
      results);
}

absl::StatusOr<Binder> CreateIntegerConv(const ir::Node& step,
                                         KernelContext& context) {
  const ir::Node& anchor = AnchorOf(step);
  auto kernel = std::make_shared<IntegerConvKernel>();
  GE_ASSIGN_OR_RETURN(kernel->conv, Convolution::Create(step, anchor, context));
  GE_ASSIGN_OR_RETURN(kernel->zero_points, ZeroPoints::Create(step, context));
  const Convolution& conv = kernel->conv;
  kernel->is_plain = !anchor.operand(0)->type.storage;
  kernel->block = kernel->is_plain ? kWordChannels : conv.lanes;

  const int64_t groups = conv.op.groups;
  const int64_t inputs = conv.filter_dims[1];
  const int64_t outputs = conv.output_channels() / groups;
  // The groups of a plain input all share its one block.
  const int64_t merged =
      kernel->is_plain
          ? groups
          : conv.lanes / std::gcd(conv.lanes, std::gcd(inputs, outputs));
  const int64_t odd = groups % merged;
  const int64_t even = groups - odd;
  const ir::Value& filter = *anchor.operand(1);
  if (even > 0) {
    GE_RETURN_IF_ERROR(kernel->AddPart(
        {0, 0, even / merged, merged * inputs, merged * outputs}, filter,
        context));
  }
  if (odd > 0) {
    GE_RETURN_IF_ERROR(kernel->AddPart(
        {even * inputs, even * outputs, 1, odd * inputs, odd * outputs}, filter,
        context));
  }
  return std::bind_front(&IntegerConvKernel::Bind, std::move(kernel));
}

bool ReadsBlockedBytes(const ir::Node& node, size_t index) {
  const ir::ValueType& input = node.operand(0)->type;
  return index == 0 && (input.storage || input.dim(1).value() > kWordChannels);
}

}  // namespace

absl::Status CheckIntegerConv(const ir::Node& step,
                              const KernelContext& /*context*/) {
  const ir::Node& anchor = AnchorOf(step);
  GE_RETURN_IF_ERROR(
      Needs(IsImage(anchor.operand(0)->type) && IsImage(anchor.result()->type),
            "two spatial axes and a known number of channels"));
  return CheckByteWeights(anchor);
}

void AddIntegerConvKernels(KernelRegistry& registry) {
  registry.Add({.key = KeyOf("IntegerConv", DT_INT8, FORMAT_NC1HWC0, "direct"),
                .check = CheckIntegerConv,
                .create = CreateIntegerConv,
                .packs_operand = ReadsBlockedBytes,
                .packs_weights = true});
}

}  // namespace ge::cpu
