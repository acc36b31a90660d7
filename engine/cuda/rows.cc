// Kernels that work on rows: norms, softmax and rotary positions.

#include <string_view>

#include "engine/cuda/kernels.h"
#include "engine/cuda/sweep.h"
#include "ir/ops/normalization.h"
#include "ir/ops/rotary.h"

namespace ge::cuda {
namespace {

// Finishes a kernel whose rows start at `axis`, with the file KIND.cuh.
void WriteRows(BoundNode& step, KernelWriter& out, std::string_view kind,
               int64_t axis) {
  const Tuning& tuning = step.tuning();
  const Array& x = step.operands[0];
  const int64_t length = x.Count(x.Axis(axis), x.rank());
  const int64_t rows = x.count() / length;
  const int width = VectorWidth(x.dtype, length);
  const bool is_short =
      length / width <= tuning.max_loads_in_warp_row * kWarpThreads;
  const int group = is_short ? kWarpThreads : tuning.block_threads;
  const int rows_in_block = is_short ? tuning.warp_rows_in_block : 1;
  out.Input("x", x);
  out.Output("y", step.results[0]);
  out.Type("T", ComputedType(x.dtype));
  out.Constant("V", width);
  out.Constant("G", group);
  out.Constant("R", rows_in_block);
  out.Number("rows", rows);
  out.Number("length", length);
  out.Include("row.cuh");
  out.Include(StrCat(kind, ".cuh"));
  out.Launch(kind, CeilDiv(rows, rows_in_block), group * rows_in_block);
}

}  // namespace

absl::Status WriteNorm(BoundNode& step) {
  const auto* layer = step.node.As<ir::LayerNorm>();
  const auto* rms = step.node.As<ir::RmsNorm>();
  KernelWriter out(step);
  out.OptionalInput("scale", step.operand(1));
  out.OptionalInput("bias", step.operand(2));
  out.Flag("CENTRE", layer != nullptr);
  out.Line("const T epsilon = T(",
           Literal(layer ? layer->epsilon : rms->epsilon), ");");
  WriteRows(step, out, "norm", layer ? layer->axis : rms->axis);
  return absl::OkStatus();
}

absl::Status WriteSoftmax(BoundNode& step) {
  KernelWriter out(step);
  out.Flag("LOG", step.node.As<ir::Softmax>()->log);
  WriteRows(step, out, "softmax", -1);
  return absl::OkStatus();
}

absl::Status WriteRotary(BoundNode& step) {
  const Array& x = step.operands[0];
  const Array& cosines = step.operands[1];
  KernelWriter out(step);
  out.Input("x", x);
  out.Input("cosines", cosines);
  out.Input("sines", step.operands[2]);
  out.Output("y", step.results[0]);
  out.Type("T", ComputedType(x.dtype));
  out.Flag("INTERLEAVED", step.node.As<ir::Rotary>()->interleaved);
  out.Number("pairs", cosines.dims.back());
  out.Numbers("dims", x.dims);
  out.Numbers("x_strides", x.strides());
  out.Numbers("angle_strides", cosines.strides());
  out.Include("rotary.cuh");
  out.LaunchForEach("rotary", x.count());
  return absl::OkStatus();
}

}  // namespace ge::cuda
