// Kernels that pick elements: concatenation, padding, gathers and resampling.

#include "ir/ops/movement.h"

#include <algorithm>
#include <utility>

#include "engine/cuda/kernels.h"
#include "engine/cuda/sweep.h"
#include "ir/emit.h"
#include "ir/ops/indexing.h"
#include "ir/ops/resize.h"

namespace ge::cuda {
namespace {

// Declares what index.cuh needs, and x, y and the type T.
void StartGather(BoundNode& step, KernelWriter& out) {
  out.Input("x", step.operands[0]);
  out.Output("y", step.results[0]);
  out.Type("T", ComputedType(step.results[0].dtype));
  DeclareIndices(step.operands[1], out);
}

// Copies runs of x, which `depth` indices choose along the axes from `first`
// on. Each slice before those axes gives `count` runs.
void GatherRuns(BoundNode& step, int64_t first, int64_t depth, int64_t count) {
  const Array& x = step.operands[0];
  const int64_t run = x.Count(first + depth, x.rank());
  const int width = VectorWidth(step.results[0].dtype, run);
  KernelWriter out(step);
  StartGather(step, out);
  out.Constant("V", width);
  out.Constant("DEPTH", depth);
  out.Flag("SHARED_INDICES", step.node.Is<ir::Gather>());
  out.Number("run", run);
  out.Number("count", count);
  out.Numbers("extents", std::span(x.dims).subspan(first, depth));
  out.Include("gather.cuh");
  out.LaunchForEach("gather", step.results[0].count() / width);
}

}  // namespace

void DeclareIndices(const Array& indices, KernelWriter& out) {
  out.Input("indices", indices);
  out.MayFault("an index is out of range");
  out.Include("index.cuh");
}

absl::Status WriteConcat(BoundNode& step) {
  const Array& y = step.results[0];
  const int64_t axis = y.Axis(step.node.As<ir::Concat>()->axis);
  Access target = Broadcast(y, y.rank());
  for (const Array& part : step.operands) {
    if (part.count() == 0) continue;
    WriteCopy(part.dims, Broadcast(part, part.rank()), target, step);
    target.offset += part.dims[axis] * y.Count(axis + 1, y.rank());
  }
  return absl::OkStatus();
}

absl::Status WritePad(BoundNode& step) {
  using Mode = ir::Pad::Mode;
  const Array& x = step.operands[0];
  const Extents pads = *step.types[1].StaticElements();
  // Cropping comes first.
  Extents cropped;
  Extents kept;
  Extents added;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    cropped.push_back(std::max<int64_t>(-pads[axis], 0));
    added.push_back(std::max<int64_t>(pads[axis], 0));
    kept.push_back(x.dims[axis] - cropped.back() +
                   std::min<int64_t>(pads[x.rank() + axis], 0));
  }
  const Mode mode = step.node.As<ir::Pad>()->mode;
  KernelWriter out(step);
  out.Input("x", x);
  out.OptionalInput("fill", step.operand(2));
  out.Output("y", step.results[0]);
  out.Type("T", ComputedType(x.dtype));
  out.Constant("RANK", x.rank());
  out.Flag("FILL", mode == Mode::kConstant);
  out.Flag("EDGE", mode == Mode::kEdge);
  out.Flag("WRAP", mode == Mode::kWrap);
  out.Numbers("dims", step.results[0].dims);
  out.Numbers("strides", Broadcast(x, x.rank()).strides);
  out.Numbers("cropped", cropped);
  out.Numbers("kept", kept);
  out.Numbers("added", added);
  out.Include("pad.cuh");
  out.LaunchForEach("pad", step.results[0].count());
  return absl::OkStatus();
}

absl::Status WriteIota(BoundNode& step) {
  KernelWriter out(step);
  out.Output("y", step.results[0]);
  out.Line("y[i] = i;");
  out.LaunchForEach("iota", step.results[0].count());
  return absl::OkStatus();
}

absl::Status WriteGather(BoundNode& step) {
  const int64_t axis = step.operands[0].Axis(step.node.As<ir::Gather>()->axis);
  GatherRuns(step, axis, /*depth=*/1, step.operands[1].count());
  return absl::OkStatus();
}

absl::Status WriteGatherND(BoundNode& step) {
  const Array& indices = step.operands[1];
  const int64_t shared = step.node.As<ir::GatherND>()->batch_dims;
  GatherRuns(step, shared, indices.dims.back(),
             indices.Count(shared, indices.rank() - 1));
  return absl::OkStatus();
}

absl::Status WriteGatherElements(BoundNode& step) {
  const Array& x = step.operands[0];
  const int64_t axis = x.Axis(step.node.As<ir::GatherElements>()->axis);
  KernelWriter out(step);
  out.Constant("RANK", x.rank());
  out.Constant("AXIS", axis);
  out.Number("extent", x.dims[axis]);
  out.Numbers("dims", step.results[0].dims);
  out.Numbers("strides", Broadcast(x, x.rank()).strides);
  StartGather(step, out);
  out.Include("gather_elements.cuh");
  out.LaunchForEach("gather", step.results[0].count());
  return absl::OkStatus();
}

// The op works out each axis's taps on the host, and the kernel reads them from
// one table. An axis that is left alone has a single tap.
absl::Status WriteResize(BoundNode& step) {
  const ir::Resize& op = *step.node.As<ir::Resize>();
  const Array& x = step.operands[0];
  const Array& y = step.results[0];
  const auto scales = ir::emit::ConstantNumbers(step.node.operand(2));
  std::vector<ir::Resize::Axis> axes;
  for (size_t j = 0; j < op.axes.size(); ++j) {
    const int64_t axis = x.Axis(op.axes[j]);
    if (x.dims[axis] == 0)
      return InvalidArgument("cannot resize an empty axis");
    axes.push_back({x.dims[axis], y.dims[axis], scales ? (*scales)[j] : 0});
  }
  GE_ASSIGN_OR_RETURN(auto resized, op.Samples(axes));
  std::vector<ir::AxisSamples> samples(x.rank());
  for (size_t j = 0; j < op.axes.size(); ++j) {
    samples[x.Axis(op.axes[j])] = std::move(resized[j]);
  }
  Extents starts;
  Extents taps;
  Extents sources;
  std::vector<double> weights;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    ir::AxisSamples& along = samples[axis];
    if (along.indices.empty()) along = ir::AxisSamples::Identity(y.dims[axis]);
    starts.push_back(std::ssize(sources));
    taps.push_back(along.taps);
    sources.insert(sources.end(), along.indices.begin(), along.indices.end());
    weights.insert(weights.end(), along.weights.begin(), along.weights.end());
  }
  GE_ASSIGN_OR_RETURN(const Array source_table,
                      step.upload(MakeTensor({std::ssize(sources)}, sources)));
  GE_ASSIGN_OR_RETURN(const Array weight_table,
                      step.upload(MakeTensor({std::ssize(weights)}, weights)));

  KernelWriter out(step);
  out.Input("x", x);
  out.Input("sources", source_table);
  out.Input("weights", weight_table);
  out.Output("y", y);
  out.Type("T", ComputedType(x.dtype));
  out.Constant("RANK", x.rank());
  out.Flag("NEAREST", op.mode == ir::Interpolation::kNearest);
  out.Numbers("dims", y.dims);
  out.Numbers("strides", Broadcast(x, x.rank()).strides);
  out.Numbers("starts", starts);
  out.Numbers("taps", taps);
  out.Number("cells", Array{.dims = taps}.count());
  out.Include("resize.cuh");
  out.LaunchForEach("resize", y.count());
  return absl::OkStatus();
}

}  // namespace ge::cuda
