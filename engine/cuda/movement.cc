// Kernels that pick elements: copies, padding, gathers and resampling.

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

void Copy(const Extents& dims, Access from, Access to, BoundNode& step) {
  WriteSweep({.dims = dims,
              .inputs = {std::move(from)},
              .outputs = {std::move(to)},
              .code = "  const auto y0 = x0;\n"},
             step);
}

// Returns the access to each of `parts`, which lie one after another along
// `axis` of `whole`.
std::vector<Access> Parts(const Array& whole, int64_t axis,
                          std::span<const Array> parts) {
  std::vector<Access> walks;
  Access walk = Broadcast(whole, whole.rank());
  axis = whole.Axis(axis);
  for (const Array& part : parts) {
    walks.push_back(walk);
    walk.offset += part.dims[axis] * whole.Count(axis + 1, whole.rank());
  }
  return walks;
}

// Declares x, y and `indices`, and the function pick(), which reads and checks
// an index. The thread must stop if pick() returns false.
void StartGather(BoundNode& step, KernelWriter& out) {
  out.Input("x", step.operands[0]);
  out.Input("indices", step.operands[1]);
  out.Output("y", step.results[0]);
  out.Output("fault", step.fault_word());
  out.Constant("OUT_OF_RANGE", kIndexOutOfRange);
  out.Type("T", ComputedType(step.results[0].dtype));
  out.Code(R"cuda(
  const auto pick = [&](I position, I extent, I& index) {
    const i64 given = indices[position];
    const i64 wrapped = given < 0 ? given + i64(extent) : given;
    index = I(wrapped);
    if (wrapped >= 0 && wrapped < i64(extent)) return true;
    *fault = OUT_OF_RANGE;
    return false;
  };
  I rest = i, index;
)cuda");
}

// Copies runs of `run` elements. The code in `locate` must set `source` to the
// index of the run to read.
void GatherRuns(BoundNode& step, KernelWriter& out, int64_t run,
                std::string_view locate) {
  const int width = VectorWidth(step.results[0].dtype, run);
  out.Constant("V", width);
  out.Number("run", run);
  StartGather(step, out);
  out.Line("const I column = Peel(rest, run / V) * V;");
  out.Code(locate);
  out.Code(R"cuda(
  T lanes[V];
  Load(lanes, x + (source * run + column));
  Store(y + i * V, lanes);
)cuda");
  out.LaunchForEach("gather", step.results[0].count() / width);
}

}  // namespace

absl::Status WriteCopy(BoundNode& step) {
  Copy({step.results[0].count()}, {step.operands[0], {1}},
       {step.results[0], {1}}, step);
  return absl::OkStatus();
}

absl::Status WriteConcat(BoundNode& step) {
  const std::vector<Access> targets =
      Parts(step.results[0], step.node.As<ir::Concat>()->axis, step.operands);
  for (size_t j = 0; j < targets.size(); ++j) {
    const Array& part = step.operands[j];
    Copy(part.dims, Broadcast(part, part.rank()), targets[j], step);
  }
  return absl::OkStatus();
}

absl::Status WriteSplit(BoundNode& step) {
  const std::vector<Access> sources =
      Parts(step.operands[0], step.node.As<ir::Split>()->axis, step.results);
  for (size_t j = 0; j < sources.size(); ++j) {
    const Array& part = step.results[j];
    Copy(part.dims, sources[j], Broadcast(part, part.rank()), step);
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
  out.Constant("FILL", mode == Mode::kConstant ? 1 : 0);
  out.Constant("EDGE", mode == Mode::kEdge ? 1 : 0);
  out.Constant("WRAP", mode == Mode::kWrap ? 1 : 0);
  out.Numbers("dims", step.results[0].dims);
  out.Numbers("strides", Broadcast(x, x.rank()).strides);
  out.Numbers("cropped", cropped);
  out.Numbers("kept", kept);
  out.Numbers("added", added);
  out.Code(R"cuda(
  I rest = i, at = 0;
  bool inside = true;
  EACH(k, RANK) {
    const int axis = RANK - 1 - k;
    const J extent = J(kept[axis]);
    J index = J(Peel(rest, dims[axis]) - added[axis]);
    if (index < 0 || index >= extent) {
      if (FILL) {
        inside = false;
      } else if (EDGE || extent == 1) {
        index = index < 0 ? 0 : extent - 1;
      } else {
        const J period = WRAP ? extent : 2 * extent - 2;
        index %= period;
        if (index < 0) index += period;
        if (index >= extent) index = period - index;
      }
    }
    at += (cropped[axis] + I(index)) * strides[axis];
  }
  Put(y[i], inside ? Widen(x[at]) : has_fill ? T(Widen(*fill)) : T(0));
)cuda");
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
  const Array& x = step.operands[0];
  const int64_t axis = x.Axis(step.node.As<ir::Gather>()->axis);
  KernelWriter out(step);
  out.Number("extent", x.dims[axis]);
  out.Number("count", step.operands[1].count());
  GatherRuns(step, out, x.Count(axis + 1, x.rank()), R"cuda(
  if (!pick(Peel(rest, count), extent, index)) return;
  const I source = rest * extent + index;
)cuda");
  return absl::OkStatus();
}

absl::Status WriteGatherND(BoundNode& step) {
  const Array& x = step.operands[0];
  const Array& indices = step.operands[1];
  const int64_t shared = step.node.As<ir::GatherND>()->batch_dims;
  const int64_t depth = indices.dims.back();
  KernelWriter out(step);
  out.Constant("DEPTH", depth);
  out.Numbers("extents", std::span(x.dims).subspan(shared, depth));
  out.Number("count", indices.Count(shared, indices.rank() - 1));
  GatherRuns(step, out, x.Count(shared + depth, x.rank()), R"cuda(
  I source = rest / count;
  EACH(k, DEPTH) {
    if (!pick(rest * DEPTH + k, extents[k], index)) return;
    source = source * extents[k] + index;
  }
)cuda");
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
  out.Code(R"cuda(
  if (!pick(i, extent, index)) return;
  I at = 0;
  EACH(k, RANK) {
    const int axis = RANK - 1 - k;
    const I coordinate = Peel(rest, dims[axis]);
    at += (axis == AXIS ? index : coordinate) * strides[axis];
  }
  Put(y[i], Widen(x[at]));
)cuda");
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
  out.Constant("NEAREST", op.mode == ir::Interpolation::kNearest ? 1 : 0);
  out.Numbers("dims", y.dims);
  out.Numbers("strides", Broadcast(x, x.rank()).strides);
  out.Numbers("starts", starts);
  out.Numbers("taps", taps);
  out.Number("cells", Array{.dims = taps}.count());
  out.Code(R"cuda(
  I rest = i, first[RANK];
  EACH(k, RANK) {
    const int axis = RANK - 1 - k;
    first[axis] = starts[axis] + Peel(rest, dims[axis]) * taps[axis];
  }
  T total = 0;
  for (I cell = 0; cell < cells; ++cell) {
    I at = 0;
    T weight = 1;
    rest = cell;
    EACH(axis, RANK) {
      const I tap = first[axis] + (NEAREST ? 0 : Peel(rest, taps[axis]));
      at += I(sources[tap]) * strides[axis];
      if (!NEAREST) weight = T(weight * T(weights[tap]));
    }
    if (NEAREST) total = Widen(x[at]);
    else if (weight != 0) total = T(total + weight * Widen(x[at]));
  }
  Put(y[i], total);
)cuda");
  out.LaunchForEach("resize", y.count());
  return absl::OkStatus();
}

}  // namespace ge::cuda
