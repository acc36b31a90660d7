// A convolution of a few plain channels into a few, such as a blur. Its vectors
// lie along the row, since channel blocks would be mostly padding.
#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "base/floating_point.h"
#include "engine/cpu/conv/convolution.h"
#include "engine/cpu/sampling/sampling.h"
#include "engine/cpu/sampling/thin_conv_simd.h"

namespace ge::cpu {
namespace {

using ir::Node;

struct RowConv {
  Convolution conv;
  // An epilogue takes a bias along the last axis of a plain result, unless the
  // convolution has one of its own.
  bool bias_is_for_columns;
};

struct BoundRowConv {
  absl::Status operator()(const Frame& frame) const {
    const int64_t parts = CeilDiv(window.x.output, part_size);
    ForTasks(frame.pool, row_cuts * parts, work / kTapsPerOperation,
             [&](int64_t task, int) {
               const Range share = PartOf(rows, row_cuts, task / parts);
               for (int64_t row = share.begin; row < share.end; ++row) {
                 RunRow(frame, row / window.y.output, row % window.y.output,
                        task % parts * part_size);
               }
             });
    return absl::OkStatus();
  }

  // `group` counts through all the images.
  void RunRow(const Frame& frame, int64_t group, int64_t row,
              int64_t column) const {
    const Convolution& conv = kernel.conv;
    const ir::WindowAxis& y = window.y;
    const ir::WindowAxis& x = window.x;
    const int64_t inputs = conv.filter_dims[1];
    const int64_t channel = group % conv.op.groups * outputs;
    const Reach reach = ReachWithin(y, row, {0, y.input});
    const int64_t skipped =
        (reach.first + y.pad_before - row * y.stride) / y.dilation;
    const int64_t offset =
        (group * outputs * y.output + row) * x.output + column;
    const ConvRow part = {
        .in = conv.input.floats(frame) +
              (group * inputs * y.input + reach.first) * x.input,
        .channels = inputs,
        .plane_size = window.input_pixels(),
        .rows = reach.count,
        .row_step = y.dilation * x.input,
        .width = x.input,
        .start = column * x.stride - x.pad_before,
        .size = x.size,
        .stride = x.stride,
        .dilation = x.dilation,
        .filter = Floats(conv.filter) +
                  (channel * y.size + skipped * outputs) * inputs * x.size,
        .finish = conv.epilogue.FinishAt(
            frame, kernel.bias_is_for_columns ? column : channel, offset),
        .bias_is_for_columns = kernel.bias_is_for_columns,
        .count = std::min(part_size, x.output - column),
        .out = frame.result<float>() + offset,
        .out_plane_size = window.output_pixels()};
    {
      const FlushSubnormals flush;
      routines.convolve[outputs - 1](part);
    }
    conv.epilogue.Activate(part.out, part.count, outputs, part.out_plane_size);
  }

  const RowConv& kernel;
  const ThinConvRoutines& routines;
  WindowGeometry window;
  int64_t outputs;  // Of a group.
  int64_t rows;
  int64_t work;
  int64_t part_size = 0;  // A long row is cut into parts of whole vectors.
  int64_t row_cuts = 1;
};

absl::StatusOr<Launch> BindRowConv(const std::shared_ptr<RowConv>& kernel,
                                   const ir::Operands& operands,
                                   const ir::Types& results) {
  const Convolution& conv = kernel->conv;
  const WindowGeometry window = conv.Geometry(operands, results);
  BoundRowConv bound = {.kernel = *kernel,
                        .routines = ThinConvRoutinesFor(conv.isa),
                        .window = window,
                        .outputs = conv.output_channels() / conv.op.groups,
                        .rows = window.batch * conv.op.groups * window.y.output,
                        .work = window.batch * window.output_pixels() *
                                Product(conv.filter_dims)};
  bound.row_cuts = CutsOfWork(bound.rows, 1, bound.work, conv.threads);
  const int64_t parts =
      CutsOfWork(window.x.output, bound.row_cuts, bound.work, conv.threads);
  bound.part_size = RoundUp(CeilDiv(window.x.output, parts), 8 * conv.lanes);
  return conv.epilogue.Complete({.run = bound}, operands, results);
}

absl::Status CheckRowConv(const Node& node, const KernelContext& /*context*/) {
  GE_RETURN_IF_ERROR(Convolution::Check(node));
  const Node& anchor = AnchorOf(node);
  const ir::Conv& op = ConvOf(anchor);
  const ir::ValueType& y = anchor.result()->type;
  GE_RETURN_IF_ERROR(Needs(HasSmallSteps(op.window), "a modest window"));
  GE_RETURN_IF_ERROR(
      Needs(!y.dim(3).is_constant() || y.dim(3).value() > kMaxLanes,
            "rows of more than a vector"));
  return Needs(anchor.operand(0)->type.dim(1).value() <= kMaxThinChannels &&
                   y.dim(1).value() <= kMaxThinChannels * op.groups,
               "few channels");
}

absl::StatusOr<Binder> CreateRowConv(const Node& node, KernelContext& context) {
  const Node& anchor = AnchorOf(node);
  GE_ASSIGN_OR_RETURN(Convolution conv,
                      Convolution::Create(node, anchor, context));
  const Extents& dims = conv.filter_dims;
  const int64_t groups = conv.op.groups;
  const auto pack = [&](const GeTensor& plain) {
    return Pack(
        plain, {groups, dims[0] / groups, dims[1], dims[2], dims[3]},
        {WholeAxis(0), WholeAxis(3), WholeAxis(2), WholeAxis(4), WholeAxis(1)},
        context);
  };
  GE_ASSIGN_OR_RETURN(
      conv.filter,
      context.weights.Get(*anchor.operand(1), StrCat("rows ", groups),
                          Product(dims) * kFloatBytes, pack));
  return std::bind_front(
      BindRowConv, std::make_shared<RowConv>(
                       RowConv{std::move(conv), anchor.operand(2) == nullptr}));
}

}  // namespace

void AddRowConvKernels(KernelRegistry& registry) {
  registry.Add({.key = Float32Key("Conv", FORMAT_ND, "rows"),
                .check = CheckRowConv,
                .create = CreateRowConv,
                .packs_weights = true});
}

}  // namespace ge::cpu
