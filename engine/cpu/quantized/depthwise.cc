// Depthwise convolutions of bytes.
#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "engine/cpu/conv/convolution.h"
#include "engine/cpu/quantized/bytes_simd.h"
#include "engine/cpu/quantized/kernels.h"
#include "engine/cpu/quantized/weights.h"

namespace ge::cpu {
namespace {

struct IntegerDepthwise {
  Convolution conv;
  ZeroPoints zero_points;
  int64_t rows_per_word;
  void (*sum)(const DepthwiseBand& band);

  // The words that hold a column of the filter.
  int64_t groups() const { return CeilDiv(conv.filter_dims[2], rows_per_word); }
  int64_t block_words() const {
    return groups() * conv.filter_dims[3] * conv.lanes;
  }
  int64_t blocks() const { return CeilDiv(conv.output_channels(), conv.lanes); }

  GeTensor PackWords(const GeTensor& filter) const;
  absl::StatusOr<Launch> Bind(const ir::Operands& operands,
                              const ir::Types& results) const;
};

// The packed weights are less their zero points.
GeTensor IntegerDepthwise::PackWords(const GeTensor& filter) const {
  const int64_t bits = 32 / rows_per_word;
  const uint32_t mask = (1U << bits) - 1;
  const uint8_t flip = SignFlipOf(TypeOf(filter));
  const uint8_t* next = ElementsOf<uint8_t>(filter).data();
  std::vector<uint32_t> words(blocks() * block_words());
  for (int64_t c = 0; c < conv.output_channels(); ++c) {
    uint32_t* const lane =
        &words[c / conv.lanes * block_words() + c % conv.lanes];
    for (int64_t y = 0; y < conv.filter_dims[2]; ++y) {
      for (int64_t x = 0; x < conv.filter_dims[3]; ++x) {
        const uint32_t weight =
            static_cast<int8_t>(*next++ ^ flip) - zero_points.column_zeros[c];
        lane[(y / rows_per_word * conv.filter_dims[3] + x) * conv.lanes] |=
            (weight & mask) << y % rows_per_word * bits;
      }
    }
  }
  return MakeTensor<int32_t>({std::ssize(words)}, {words.begin(), words.end()});
}

// Takes each plane in bands whose words and sums stay in the L1 cache. A band
// has whole rows, or else part of one.
struct BoundIntegerDepthwise {
  const IntegerDepthwise& kernel;
  WindowGeometry window;
  int64_t band_rows = 1;
  int64_t band_width = 1;
  // Places in the scratch memory of one thread, which starts with the padding.
  int64_t words = 0;
  int64_t sums = 0;
  int64_t thread_bytes = 0;

  void RunPart(const Frame& frame, int64_t plane, Range rows,
               int worker) const {
    const Convolution& conv = kernel.conv;
    const int64_t block = plane % kernel.blocks();
    const int64_t channel = block * conv.lanes;
    uint8_t* const scratch = frame.scratch + worker * thread_bytes;
    std::memset(scratch, kernel.zero_points.input(frame), words);
    const int64_t offset = plane * window.output_pixels() * conv.lanes;
    const Requantization how =
        conv.epilogue.RequantizationAt(frame, channel, offset);
    const auto requantize = RequantizeRoutinesFor(conv.isa).requantize;
    DepthwiseBand band = {
        .plane = conv.input.bytes(frame) +
                 plane * window.input_pixels() * conv.lanes,
        .padding = scratch,
        .weights =
            &ElementsOf<int32_t>(conv.filter)[block * kernel.block_words()],
        .weight_sums =
            &ElementsOf<int32_t>(kernel.zero_points.column_sums)[channel],
        .words = IntegersAt(scratch, words),
        .sums = IntegersAt(scratch, sums)};
    const int64_t width = window.x.output;
    for (int64_t y = rows.begin; y < rows.end; y += band_rows) {
      band.y = RunOf(window.y, {y, std::min(y + band_rows, rows.end)});
      for (int64_t x = 0; x < width; x += band_width) {
        band.x = RunOf(window.x, {x, std::min(x + band_width, width)});
        kernel.sum(band);
        const int64_t pixels = band.y.outputs * band.x.outputs;
        const int64_t at = (y * width + x) * conv.lanes;
        requantize(how, {band.sums, pixels, 0, conv.lanes, at, conv.lanes});
        if (how.type != Requantization::Type::kFloat32) continue;
        conv.epilogue.Activate(frame.result<float>() + offset + at,
                               pixels * conv.lanes);
      }
    }
  }

  absl::Status operator()(const Frame& frame) const {
    const BytePlanes planes = {window.batch, kernel.blocks(), window.y.output,
                               window.x.output};
    const int64_t work = planes.images * planes.blocks *
                         window.output_pixels() * kernel.groups() *
                         window.x.size * 4;
    ForPlaneParts(frame.pool, planes, work,
                  [&](int64_t plane, Range rows, int worker) {
                    RunPart(frame, plane, rows, worker);
                  });
    return absl::OkStatus();
  }
};

absl::StatusOr<Launch> IntegerDepthwise::Bind(const ir::Operands& operands,
                                              const ir::Types& results) const {
  BoundIntegerDepthwise bound = {*this, conv.Geometry(operands, results)};
  const ir::WindowAxis& x = bound.window.x;
  const int64_t vectors = conv.blocking.l1_floats() / conv.lanes;
  const int64_t row_vectors = groups() * Span(x, x.output) + x.output;
  // Narrower bands would spend their time on the columns that they share.
  const int64_t least =
      std::max(CeilDiv(Span(x, 1), x.stride), kDepthwisePixels);
  bound.band_rows =
      std::clamp<int64_t>(vectors / row_vectors, 1, bound.window.y.output);
  bound.band_width = std::min(
      x.output,
      RoundUp(std::max(CeilDiv(x.output, CeilDiv(row_vectors, vectors)), least),
              kDepthwisePixels));

  const int64_t span = Span(x, bound.band_width);
  ScratchLayout scratch;
  scratch.Add<uint8_t>(span * conv.lanes);
  bound.words = scratch.Add<int32_t>(
      (bound.band_rows * groups() * span + kDepthwisePixels * x.stride) *
      conv.lanes);
  bound.sums = scratch.Add<int32_t>(
      (bound.band_rows * bound.band_width + kDepthwisePixels) * conv.lanes);
  bound.thread_bytes = scratch.bytes();
  return conv.epilogue.Complete(
      {.run = bound, .scratch_bytes = conv.threads * scratch.bytes()}, operands,
      results);
}

absl::Status CheckIntegerDepthwise(const ir::Node& step,
                                   const KernelContext& context) {
  GE_RETURN_IF_ERROR(CheckIntegerConv(step, context));
  const ir::Node& anchor = AnchorOf(step);
  const Extents filter = StoredDims(anchor.operand(1)->type);
  const ir::Conv& conv = ConvOf(anchor);
  GE_RETURN_IF_ERROR(NeedsWindowThatFits(conv.window, {filter[2], filter[3]}));
  return Needs(filter[1] == 1 && filter[0] == conv.groups,
               "one filter for each channel");
}

absl::StatusOr<Binder> CreateIntegerDepthwise(const ir::Node& step,
                                              KernelContext& context) {
  const ir::Node& anchor = AnchorOf(step);
  auto kernel = std::make_shared<IntegerDepthwise>();
  GE_ASSIGN_OR_RETURN(kernel->conv, Convolution::Create(step, anchor, context));
  GE_ASSIGN_OR_RETURN(kernel->zero_points, ZeroPoints::Create(step, context));
  const ByteRoutines& routines = ByteRoutinesFor(context.isa());
  // A weight less its zero point may not fit in a byte.
  const bool in_bytes =
      HasByteDots(context.processor()) && kernel->zero_points.is_symmetric;
  kernel->rows_per_word = in_bytes ? 4 : 2;
  kernel->sum =
      in_bytes ? routines.depthwise_in_bytes : routines.depthwise_in_halves;
  GE_ASSIGN_OR_RETURN(
      kernel->conv.filter,
      context.weights.Get(
          *anchor.operand(1),
          StrCat("depthwise ", kernel->rows_per_word,
                 kernel->zero_points.Name()),
          kernel->blocks() * kernel->block_words() * kFloatBytes,
          [&](const GeTensor& plain) { return kernel->PackWords(plain); }));
  return std::bind_front(&IntegerDepthwise::Bind, std::move(kernel));
}

}  // namespace

void AddIntegerDepthwiseKernels(KernelRegistry& registry) {
  registry.Add(
      {.key = KeyOf("IntegerConv", DT_INT8, FORMAT_NC1HWC0, "depthwise"),
       .check = CheckIntegerDepthwise,
       .create = CreateIntegerDepthwise,
       .packs_operand = IsFirstOperand,
       .packs_weights = true});
}

}  // namespace ge::cpu
