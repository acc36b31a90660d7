// Resize along any axes, in either layout.
#include "ir/ops/resize.h"

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/sampling/resampler.h"
#include "formats/cast.h"
#include "formats/strided_copy.h"
#include "ir/emit.h"

namespace ge::cpu {
namespace {

using ir::Node;

// The operands `scales` and `region`. Each is empty if it is absent.
using ResizeNumbers = std::array<std::vector<double>, 2>;
constexpr size_t kScalesOperand = 2;

struct ResizeShapes {
  DataType dtype;
  int64_t rank;  // Of the tensor, which may be stored with one more axis.
  Extents in;
  Extents out;
};

struct ResizeKernel {
  absl::StatusOr<Launch> Bind(const ResizeShapes& shapes,
                              const ResizeNumbers& numbers) const {
    Extents inputs;
    Extents outputs;
    Extents axes;
    for (const int64_t listed : op.axes) {
      const int64_t axis = axes.emplace_back(FromStart(listed, shapes.rank));
      inputs.push_back(shapes.in[axis]);
      outputs.push_back(shapes.out[axis]);
    }
    GE_ASSIGN_OR_RETURN(auto samples,
                        op.Samples(inputs, outputs, numbers[0], numbers[1]));
    Resampling resampling = {.dtype = shapes.dtype, .rounds = op.antialias};
    for (const int64_t extent : shapes.in) {
      resampling.axes.push_back(AxisFilter::Copy(extent));
    }
    for (size_t i = 0; i < axes.size(); ++i) {
      resampling.axes[axes[i]] = FilterOfSamples(samples[i], inputs[i]);
      // The taps of a long signal outweigh the signal, so they are freed now.
      samples[i] = {.outside = std::move(samples[i].outside)};
    }
    GE_ASSIGN_OR_RETURN(Launch launch, BindResampling(std::move(resampling),
                                                      isa, blocking, threads));
    for (size_t i = 0; i < axes.size(); ++i) {
      AddFill(samples[i].outside, shapes, axes[i], launch);
    }
    return launch;
  }

  // Makes `launch` end by giving the fill value to the outputs `outside`.
  void AddFill(const Extents& outside, const ResizeShapes& shapes, int64_t axis,
               Launch& launch) const {
    if (outside.empty()) return;
    const std::span<const int64_t> dims = shapes.out;
    const int64_t size = ElementSize(shapes.dtype);
    const int64_t inner = Product(dims.subspan(axis + 1));
    std::vector<std::pair<int64_t, StridedCopy>> runs;
    for (size_t begin = 0, end = 1; begin < outside.size(); begin = end++) {
      while (end < outside.size() && outside[end] == outside[end - 1] + 1)
        ++end;
      const CopyAxes run = {{Product(dims.first(axis)), 0, dims[axis] * inner},
                            {static_cast<int64_t>(end - begin) * inner, 0, 1}};
      runs.emplace_back(outside[begin] * inner * size,
                        StridedCopy(run, size, {.isa = isa}));
    }
    std::vector<uint8_t> fill(size);
    CastElements(DT_DOUBLE, &op.fill, shapes.dtype, fill.data(), 1);
    launch.run = [resample = std::move(launch.run), runs = std::move(runs),
                  fill](const Frame& frame) -> absl::Status {
      GE_RETURN_IF_ERROR(resample(frame));
      for (const auto& [offset, copy] : runs) {
        copy.Run(fill.data(), frame.results[0] + offset, &frame.pool);
      }
      return absl::OkStatus();
    };
  }

  ir::Resize op;
  Isa isa;
  Blocking blocking;
  int threads;
};

// For scales or a region that only a run knows. It binds the kernel again, and
// so allocates, whenever they differ from those of the run before.
struct LateResize {
  absl::Status operator()(const Frame& frame) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (numbers[i].empty()) continue;
      CastElements(dtypes[i], frame.operands[kScalesOperand + i], DT_DOUBLE,
                   numbers[i].data(), std::ssize(numbers[i]));
    }
    if (!launch.run || numbers != bound_numbers) {
      GE_ASSIGN_OR_RETURN(launch, kernel->Bind(shapes, numbers));
      bound_numbers = numbers;
      scratch.resize(launch.scratch_bytes);
    }
    return launch.run(
        {frame.operands, frame.results, scratch.data(), frame.pool});
  }

  std::shared_ptr<const ResizeKernel> kernel;
  ResizeShapes shapes;
  std::array<DataType, 2> dtypes = {};
  ResizeNumbers numbers;
  ResizeNumbers bound_numbers;
  Launch launch;
  std::vector<uint8_t> scratch;
};

absl::Status CheckResize(const Node& node, const KernelContext& /*context*/) {
  const ir::ValueType& x = node.operand(0)->type;
  return Needs(
      x.shape &&
          (node.As<ir::Resize>()->mode == ir::Interpolation::kNearest ||
           x.dtype == DT_FLOAT || x.dtype == DT_INT8 || x.dtype == DT_UINT8),
      "float32 or bytes to interpolate");
}

absl::Status CheckBlockedResize(const Node& node,
                                const KernelContext& context) {
  GE_RETURN_IF_ERROR(CheckResize(node, context));
  const ir::Resize& op = *node.As<ir::Resize>();
  const ir::ValueType& x = node.operand(0)->type;
  GE_RETURN_IF_ERROR(Needs(IsImage(x), "an image"));
  const ir::Value* scales = node.operand(kScalesOperand);
  const auto numbers = ir::emit::ConstantNumbers(scales);
  for (size_t i = 0; i < op.axes.size(); ++i) {
    if (FromStart(op.axes[i], 4) != 1) continue;
    return Needs(op.coordinates != ir::Resize::Coordinates::kRegion &&
                     node.result()->type.dim(1) == x.dim(1) &&
                     (!scales || (numbers && (*numbers)[i] == 1)),
                 "the channels to be kept");
  }
  return absl::OkStatus();
}

absl::StatusOr<Binder> CreateResize(const Node& node, KernelContext& context) {
  ResizeNumbers constants;
  bool are_known = true;
  for (size_t i = 0; i < constants.size(); ++i) {
    const ir::Value* operand = node.operand(kScalesOperand + i);
    const auto numbers = ir::emit::ConstantNumbers(operand);
    if (numbers) constants[i] = *numbers;
    are_known &= operand == nullptr || numbers.has_value();
  }
  auto kernel = std::make_shared<const ResizeKernel>(
      ResizeKernel{*node.As<ir::Resize>(), context.isa(),
                   Blocking(context.processor()), context.pool.threads()});
  return [=](const ir::Operands& operands,
             const ir::Types& results) -> absl::StatusOr<Launch> {
    const ResizeShapes shapes = {operands[0].dtype, operands[0].rank(),
                                 StoredDims(operands[0]),
                                 StoredDims(results[0])};
    if (Product(shapes.in) == 0) {
      return InvalidArgument("cannot resize an empty tensor");
    }
    if (are_known) return kernel->Bind(shapes, constants);
    LateResize late = {kernel, shapes};
    for (size_t i = 0; i < late.numbers.size(); ++i) {
      if (!operands.has(kScalesOperand + i)) continue;
      const ir::ValueType& type = operands[kScalesOperand + i];
      late.dtypes[i] = type.dtype;
      late.numbers[i].resize(type.dim(0).value());
    }
    return Launch{std::move(late)};
  };
}

}  // namespace

void AddResizeKernels(KernelRegistry& registry) {
  registry.Add({KeyOf("Resize", DT_UNDEFINED, FORMAT_ND, "resample"),
                CheckResize, CreateResize});
  registry.Add({KeyOf("Resize", DT_UNDEFINED, FORMAT_NC1HWC0, "resample"),
                CheckBlockedResize, CreateResize, IsFirstOperand});
}

}  // namespace ge::cpu
