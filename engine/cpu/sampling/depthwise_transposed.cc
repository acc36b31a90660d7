// A transposed convolution with one filter for each channel. Each output pixel
// of a channel block sums the few inputs that reach it.
#include <algorithm>
#include <functional>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "base/floating_point.h"
#include "engine/cpu/conv/convolution.h"
#include "engine/cpu/sampling/sampling.h"
#include "engine/cpu/sampling/thin_conv_simd.h"
#include "ir/ops/conv_transpose.h"
#include "ir/ops/window_cells.h"

namespace ge::cpu {
namespace {

using ir::Node;

struct DepthwiseTransposed {
  ir::ConvTranspose op;
  Extents filter_dims;
  Isa isa;
  int threads;
  Source input;
  Epilogue epilogue;
  GeTensor filter;
};

// As in ConvTranspose::Resolve(), an axis's `input` is that of the result, and
// its `output` that of x.
std::vector<TransposedTerms> TermsAlong(const ir::WindowAxis& axis) {
  std::vector<TransposedTerms> terms(axis.input);
  for (int64_t i = 0; i < axis.output; ++i) {
    const Reach reach = ReachWithin(axis, i, {0, axis.input});
    const int64_t first_tap =
        (reach.first + axis.pad_before - i * axis.stride) / axis.dilation;
    for (int64_t t = 0; t < reach.count; ++t) {
      TransposedTerms& of_output = terms[reach.first + t * axis.dilation];
      if (of_output.count++ > 0) continue;
      of_output.input = static_cast<int32_t>(i);
      of_output.tap = static_cast<int32_t>(first_tap + t);
    }
  }
  return terms;
}

// From one term of an output to its next, where elements of the input and of
// the filter are the given numbers of floats apart.
TransposedRow::Steps StepsAlong(const ir::WindowAxis& axis, int64_t input,
                                int64_t tap) {
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  return {axis.dilation / common * input, -axis.stride / common * tap};
}

struct BoundDepthwiseTransposed {
  absl::Status operator()(const Frame& frame) const {
    ForTasks(frame.pool, row_cuts * column_cuts, work / kTapsPerOperation,
             [&](int64_t task, int) {
               const Range share =
                   PartOf(planes * y.input, row_cuts, task / column_cuts);
               const Range part =
                   PartOf(x.input, column_cuts, task % column_cuts);
               for (int64_t row = share.begin; row < share.end; ++row) {
                 RunRow(frame, row, part);
               }
             });
    return absl::OkStatus();
  }

  // `row` counts through all the planes.
  void RunRow(const Frame& frame, int64_t row, Range part) const {
    const int64_t plane = row / y.input;
    const int64_t block = plane % blocks;
    const TransposedTerms terms = rows[row % y.input];
    const int64_t offset = (row * x.input + part.begin) * lanes;
    float* out = frame.result<float>() + offset;
    {
      const FlushSubnormals flush;
      ThinConvRoutinesFor(kernel.isa)
          .spread(
              {.in = kernel.input.floats(frame) +
                     (plane * y.output + terms.input) * x.output * lanes,
               .filter = Floats(kernel.filter) +
                         (block * y.size + terms.tap) * x.size * lanes,
               .rows = terms.count,
               .row_steps = row_steps,
               .columns = std::span(columns).subspan(part.begin, part.size()),
               .column_steps = column_steps,
               .finish = kernel.epilogue.FinishAt(frame, block * lanes, offset),
               .out = out});
    }
    kernel.epilogue.Activate(out, part.size() * lanes);
  }

  const DepthwiseTransposed& kernel;
  ir::WindowAxis y;
  ir::WindowAxis x;
  int64_t lanes;
  int64_t blocks;
  int64_t planes;
  int64_t work;
  std::vector<TransposedTerms> rows = TermsAlong(y);
  std::vector<TransposedTerms> columns = TermsAlong(x);
  TransposedRow::Steps row_steps =
      StepsAlong(y, (x.output * lanes), (x.size * lanes));
  TransposedRow::Steps column_steps = StepsAlong(x, lanes, lanes);
  int64_t row_cuts = CutsOfWork(planes * y.input, 1, work, kernel.threads);
  int64_t column_cuts = CutsOfWork(x.input, row_cuts, work, kernel.threads);
};

absl::StatusOr<Launch> BindDepthwiseTransposed(
    const std::shared_ptr<DepthwiseTransposed>& kernel,
    const ir::Operands& operands, const ir::Types& results) {
  const Extents in = *kernel->input.type(operands, results).StaticShape();
  GE_RETURN_IF_ERROR(CheckPlaneSize(in[2] * in[3]));
  const auto axes =
      kernel->op.Resolve(ir::Spatial(in), ir::Spatial(kernel->filter_dims));
  const int64_t lanes = LanesOf(kernel->isa);
  const int64_t blocks = CeilDiv(in[1], lanes);
  const int64_t terms = CeilDiv(axes[0].size, axes[0].stride) *
                        CeilDiv(axes[1].size, axes[1].stride);
  return kernel->epilogue.Complete(
      {.run = BoundDepthwiseTransposed{.kernel = *kernel,
                                       .y = axes[0],
                                       .x = axes[1],
                                       .lanes = lanes,
                                       .blocks = blocks,
                                       .planes = in[0] * blocks,
                                       .work = Product(StoredDims(results[0])) *
                                               terms}},
      operands, results);
}

absl::Status CheckDepthwiseTransposed(const Node& node,
                                      const KernelContext& /*context*/) {
  GE_RETURN_IF_ERROR(Convolution::Check(node));
  const Node& anchor = AnchorOf(node);
  const ir::ValueType& filter = anchor.operand(1)->type;
  const int64_t groups = anchor.As<ir::ConvTranspose>()->groups;
  return Needs(groups > 1 && filter.dim(0) == groups && filter.dim(1) == 1,
               "several channels with one filter each");
}

absl::StatusOr<Binder> CreateDepthwiseTransposed(const Node& node,
                                                 KernelContext& context) {
  const Node& anchor = AnchorOf(node);
  auto kernel = std::make_shared<DepthwiseTransposed>(DepthwiseTransposed{
      *anchor.As<ir::ConvTranspose>(), StoredDims(anchor.operand(1)->type),
      context.isa(), context.pool.threads()});
  GE_ASSIGN_OR_RETURN(kernel->filter,
                      PackDepthwise(*anchor.operand(1), context));
  GE_ASSIGN_OR_RETURN(kernel->epilogue,
                      Epilogue::Create(node, anchor, context));
  GE_ASSIGN_OR_RETURN(kernel->input, Source::Of(*anchor.operand(0), node));
  return std::bind_front(BindDepthwiseTransposed, std::move(kernel));
}

}  // namespace

void AddDepthwiseTransposedKernels(KernelRegistry& registry) {
  registry.Add({.key = Float32Key("ConvTranspose", FORMAT_NC1HWC0, "depthwise"),
                .check = CheckDepthwiseTransposed,
                .create = CreateDepthwiseTransposed,
                .packs_operand = IsFirstOperand,
                .packs_weights = true});
}

}  // namespace ge::cpu
