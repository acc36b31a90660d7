// With stride s, the outputs of a transposed convolution fall into s phases
// along each axis, and each phase is a plain convolution with every s-th tap.
// One product computes one phase of one output row, in its place.
#include <algorithm>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "engine/cpu/conv/convolution.h"
#include "engine/cpu/gemm/product.h"
#include "ir/ops/conv_transpose.h"

namespace ge::cpu {
namespace {

using ir::Node;

// Neighbouring outputs along an axis, among the first `stride`, whose phases
// are computed alike.
struct PhaseRun {
  Range outputs;
  int64_t repeats;    // How many outputs each of these phases has.
  int64_t first_tap;  // 1 if the filter ends before their first tap.
};

struct PhasedAxis {
  PhasedAxis(const ir::ConvTranspose& op, size_t axis, int64_t filter_size)
      : size(filter_size),
        stride(op.strides.empty() ? 1 : op.strides[axis]),
        crop(op.pads.empty() ? 0 : op.pads[axis]),
        taps(CeilDiv(size, stride)) {}

  int64_t Phase(int64_t output) const {
    return output + crop - FloorDiv(output + crop, stride) * stride;
  }
  // The first input of its window, which may be padding.
  int64_t Start(int64_t output) const {
    return FloorDiv(output + crop, stride) - (taps - 1);
  }
  // How much of the padded input so many outputs read.
  int64_t Span(int64_t outputs) const {
    return Start(outputs - 1) - Start(0) + taps;
  }
  // The filter's index of a tap in the window, which may be past its end.
  int64_t FilterIndex(int64_t phase, int64_t tap) const {
    return phase + (taps - 1 - tap) * stride;
  }
  std::vector<PhaseRun> Runs(int64_t outputs) const {
    std::vector<PhaseRun> runs;
    for (int64_t i = 0; i < std::min(stride, outputs); ++i) {
      const PhaseRun run = {{i, i + 1},
                            CeilDiv(outputs - i, stride),
                            FilterIndex(Phase(i), 0) < size ? 0 : 1};
      if (i > 0 && runs.back().repeats == run.repeats &&
          runs.back().first_tap == run.first_tap) {
        ++runs.back().outputs.end;
      } else {
        runs.push_back(run);
      }
    }
    return runs;
  }

  int64_t size;
  int64_t stride;
  int64_t crop;
  int64_t taps;  // How many one phase has.
};

struct TransposedConv {
  PhasedAxis y;
  PhasedAxis x;
  int64_t groups;
  FilterShape shape;  // With a group for each of those and each pair of phases.
  const Microkernel& microkernel;
  Blocking blocking;
  Isa isa;
  int threads;
  Source input;
  Epilogue epilogue;
  GeTensor filter;

  absl::StatusOr<GeTensor> SplitIntoPhases(const GeTensor& plain) const {
    GE_ASSIGN_OR_RETURN(GeTensor phases,
                        AllocateTensor(DT_FLOAT, {shape.groups, shape.outputs,
                                                  shape.inputs, shape.taps}));
    float* out = MutableElementsOf<float>(phases).data();
    const int64_t phase_count = y.stride * x.stride;
    for (int64_t part = 0; part < shape.groups; ++part) {
      const int64_t phase = part % phase_count;
      const int64_t first_input = part / phase_count * shape.inputs;
      for (int64_t tap = 0; tap < shape.taps; ++tap) {
        const int64_t row = y.FilterIndex(phase / x.stride, tap / x.taps);
        const int64_t column = x.FilterIndex(phase % x.stride, tap % x.taps);
        const bool exists = row < y.size && column < x.size;
        for (int64_t o = 0; o < shape.outputs; ++o) {
          for (int64_t i = 0; i < shape.inputs; ++i) {
            const int64_t plane = (first_input + i) * shape.outputs + o;
            const int64_t from = (plane * y.size + row) * x.size + column;
            out[((part * shape.outputs + o) * shape.inputs + i) * shape.taps +
                tap] = exists ? Floats(plain)[from] : 0;
          }
        }
      }
    }
    return phases;
  }
};

struct BoundTransposedConv {
  struct Phases {
    PhaseRun rows;
    PhaseRun columns;
    ProductSchedule schedule;
  };

  const TransposedConv& kernel;
  PaddedInput padded;
  // The extents of one plane of the result.
  int64_t height;
  int64_t width;
  std::vector<Phases> parts;

  absl::Status operator()(const Frame& frame) const {
    const PhasedAxis& y = kernel.y;
    const PhasedAxis& x = kernel.x;
    const FilterShape& shape = kernel.shape;
    const float* input = padded.Prepare(frame, kernel.input.floats(frame));
    const int64_t lanes = shape.block;
    const int64_t input_size =
        CeilDiv(shape.inputs, lanes) * padded.plane_size();
    const int64_t output_size = RoundUp(shape.outputs, lanes) * height * width;
    const int64_t phase_weights = Product(DimsOf(kernel.filter)) / shape.groups;
    for (const Phases& part : parts) {
      part.schedule.Run(frame, kernel.epilogue, std::nullopt, [&](int64_t i) {
        const auto next_index = [&i](int64_t count) {
          return std::exchange(i, i / count) % count;
        };
        const Range columns = part.columns.outputs;
        const Range rows = part.rows.outputs;
        const int64_t column = columns.begin + next_index(columns.size());
        const int64_t first_row = rows.begin + next_index(rows.size());
        const int64_t row =
            first_row + next_index(part.rows.repeats) * y.stride;
        const int64_t image = i;  // Each group counts as an image.
        const int64_t group = image % kernel.groups;
        const int64_t start = (y.Start(row) - y.Start(0)) * padded.width() +
                              x.Start(column) - x.Start(0);
        const int64_t phase =
            (group * y.stride + y.Phase(row)) * x.stride + x.Phase(column);
        return ProductOperands{
            input + image * input_size + start * lanes,
            Floats(kernel.filter) + phase * phase_weights,
            image * output_size + (row * width + column) * lanes,
            group * shape.outputs};
      });
    }
    return absl::OkStatus();
  }
};

absl::StatusOr<Launch> BindTransposed(
    const std::shared_ptr<TransposedConv>& kernel, const ir::Operands& operands,
    const ir::Types& results) {
  const auto& [y, x, groups, shape, microkernel, blocking, isa, threads, source,
               epilogue, filter] = *kernel;
  const Extents in = *source.type(operands, results).StaticShape();
  const Extents out = *results[0].StaticShape();
  const int64_t lanes = shape.block;
  const int64_t blocks = CeilDiv(shape.inputs, lanes);
  BoundTransposedConv bound = {.kernel = *kernel,
                               .padded = {{.plane_height = in[2],
                                           .plane_width = in[3],
                                           .top = y.Start(0),
                                           .left = x.Start(0),
                                           .rows = y.Span(out[2]),
                                           .width = x.Span(out[3]),
                                           .pixel_size = lanes},
                                          in[0] * groups,
                                          blocks,
                                          microkernel,
                                          isa},
                               .height = out[2],
                               .width = out[3]};
  GE_ASSIGN_OR_RETURN(const int64_t scratch, bound.padded.ScratchBytes());
  for (const PhaseRun& rows : y.Runs(out[2])) {
    for (const PhaseRun& columns : x.Runs(out[3])) {
      ProductShape product = {
          .batches = out[0] * groups * rows.repeats * rows.outputs.size() *
                     columns.outputs.size(),
          .rows = columns.repeats,
          .columns = RoundUp(shape.outputs, lanes),
          .panel_rows = blocks * shape.taps * lanes,
          .segments =
              bound.padded.Segments(shape.inputs, {y.taps, x.taps}, {1, 1},
                                    {rows.first_tap, columns.first_tap}),
          .a_stride = lanes,
          .c_row_stride = x.stride * lanes,
          .c_vector_stride = out[2] * out[3] * lanes};
      bound.parts.push_back(
          {rows,
           columns,
           {std::move(product), microkernel, blocking, threads}});
    }
  }
  return epilogue.Complete({.run = std::move(bound), .scratch_bytes = scratch},
                           operands, results);
}

absl::Status CheckTransposed(const Node& node, const KernelContext& context) {
  GE_RETURN_IF_ERROR(Convolution::Check(node));
  const Node& anchor = AnchorOf(node);
  const auto& op = *anchor.As<ir::ConvTranspose>();
  const ir::ValueType& filter = anchor.operand(1)->type;
  for (size_t axis = 0; axis < op.strides.size(); ++axis) {
    GE_RETURN_IF_ERROR(Needs(op.strides[axis] <= filter.dim(2 + axis).value(),
                             "a filter no shorter than its stride"));
  }
  const int64_t lanes = LanesOf(context.isa());
  const int64_t inputs = filter.dim(0).value() / op.groups;
  const int64_t outputs = filter.dim(1).value();
  GE_RETURN_IF_ERROR(
      Needs(op.groups == 1 || (inputs % lanes == 0 && outputs % lanes == 0),
            "groups of whole blocks"));
  return Needs(
      filter.ElementCount() != 0 && 2 * outputs >= lanes &&
          std::ranges::all_of(op.dilations, [](int64_t n) { return n == 1; }),
      "no dilation, and half a block of channels or more");
}

absl::StatusOr<Binder> CreateTransposed(const Node& node,
                                        KernelContext& context) {
  const Node& anchor = AnchorOf(node);
  const auto& op = *anchor.As<ir::ConvTranspose>();
  const Extents dims = StoredDims(anchor.operand(1)->type);
  const PhasedAxis y(op, 0, dims[2]);
  const PhasedAxis x(op, 1, dims[3]);
  auto kernel = std::make_shared<TransposedConv>(TransposedConv{
      y,
      x,
      op.groups,
      {op.groups * y.stride * x.stride, dims[1], dims[0] / op.groups,
       y.taps * x.taps, LanesOf(context.isa())},
      MicrokernelFor(context, Arithmetic::kFloat32),
      Blocking(context.processor()),
      context.isa(),
      context.pool.threads()});
  GE_ASSIGN_OR_RETURN(kernel->input, Source::Of(*anchor.operand(0), node));
  GE_ASSIGN_OR_RETURN(kernel->epilogue,
                      Epilogue::Create(node, anchor, context));
  const auto pack = [&](const GeTensor& plain) -> absl::StatusOr<GeTensor> {
    GE_ASSIGN_OR_RETURN(const GeTensor phases, kernel->SplitIntoPhases(plain));
    return PackFilter(phases, kernel->shape, kernel->microkernel, context);
  };
  GE_ASSIGN_OR_RETURN(
      kernel->filter,
      context.weights.Get(
          *anchor.operand(1),
          StrCat("phases ", y.stride, " ", x.stride, " ", op.groups),
          PackedBytes(kernel->shape, kernel->microkernel), pack));
  return std::bind_front(BindTransposed, std::move(kernel));
}

}  // namespace

void AddTransposedConvKernels(KernelRegistry& registry) {
  registry.Add({.key = Float32Key("ConvTranspose", FORMAT_NC1HWC0, "phases"),
                .check = CheckTransposed,
                .create = CreateTransposed,
                .packs_operand = IsFirstOperand,
                .packs_weights = true});
}

}  // namespace ge::cpu
