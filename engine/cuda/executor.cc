#include "engine/cuda/executor.h"

#include <algorithm>
#include <utility>

#include "base/module.h"
#include "engine/cuda/binding.h"
#include "engine/cuda/device_weights.h"
#include "engine/cuda/kernels.h"
#include "engine/cuda/lowering.h"
#include "engine/cuda/stored_types.h"
#include "ir/ops/structural.h"
#include "ir/passes/lower_conv_transpose.h"
#include "ir/weights/keep_narrow.h"

namespace ge::cuda {
namespace {

// Leaves only the descriptors of the large weights, which the device now has.
void ForgetWeights(LoweredPartition& lowered) {
  for (ir::Value* weight : lowered.graph.constants()) {
    if (weight->type.ElementCount().value() <= ir::kMaxTrackedElements)
      continue;
    ir::Value* placeholder =
        lowered.graph.AddConstant(std::make_shared<const ir::Constant>(
                                      weight->constant()->desc(), nullptr),
                                  weight->name);
    if (auto entry = lowered.weights.extract(weight)) {
      lowered.weights[placeholder] = entry.mapped();
    }
    lowered.graph.ReplaceUses(*weight, *placeholder);
    lowered.graph.RemoveConstant(*weight);
  }
}

absl::Status UploadWeights(LoweredPartition& lowered, DeviceWeights& weights) {
  const auto upload = [&](const ir::Value* value, DataType dtype) {
    const auto is_data = [](const ir::Use& use) {
      return !engine::IsShapeOperand(*use.node, use.index);
    };
    if (std::ranges::none_of(value->uses(), is_data)) return absl::OkStatus();
    GE_ASSIGN_OR_RETURN(lowered.weights[value], weights.Get(*value, dtype));
    return absl::OkStatus();
  };
  const std::vector<DataType> types =
      StoredTypes(lowered.graph, lowered.settings);
  for (const ir::Value* value : lowered.graph.constants()) {
    GE_RETURN_IF_ERROR(upload(value, types[value->id()]));
  }
  for (const ir::Node& node : lowered.graph.nodes()) {
    const auto* fused = node.As<ir::Fused>();
    if (fused == nullptr) continue;
    for (const ir::Value* value : fused->body->constants()) {
      GE_RETURN_IF_ERROR(upload(value, value->type.dtype));
    }
  }
  ForgetWeights(lowered);
  return absl::OkStatus();
}

// Checks that every step has a kernel. Shape arithmetic, which lowering may
// have added, needs none: it is computed from the types when binding.
absl::Status FindSteps(LoweredPartition& lowered) {
  std::vector<engine::Segment> segments =
      engine::SplitIntoSegments(lowered.graph);
  if (segments.size() != 1 || segments[0].unplanned != nullptr) {
    return Unimplemented("a shape depends on data");
  }
  lowered.stage = std::move(segments[0].stage);
  for (const engine::Stage::Step& step : lowered.stage.steps) {
    if (step.while_planning) continue;
    GE_ASSIGN_OR_RETURN(const StepKernel kernel, FindKernel(*step.node));
    if (kernel.write == nullptr) {
      return Unimplemented(Describe(*step.node), " could not be lowered");
    }
  }
  lowered.stored_types = StoredTypes(lowered.graph, lowered.settings);
  return absl::OkStatus();
}

struct Executable final : engine::Executable {
  absl::StatusOr<std::unique_ptr<engine::Binding>> Bind(
      const ir::Types& inputs, const ir::Types& /*outputs*/,
      engine::Queue& queue) const override {
    return cuda::Bind(lowered, inputs, static_cast<Queue&>(queue));
  }

  const ir::Graph* steps() const override { return &lowered.graph; }

  std::string KernelName(const ir::Node& step) const override {
    const absl::StatusOr<StepKernel> kernel = FindKernel(step);
    return std::string(kernel.ok() ? kernel->name : "planner");
  }

  DataType StoredType(const ir::Value& value) const override {
    return lowered.stored_types[value.id()];
  }

  LoweredPartition lowered;
};

class Executor final : public engine::Executor {
 public:
  Executor(std::shared_ptr<Runtime> runtime, int index, Settings settings,
           std::string cache_folder)
      : runtime_(std::move(runtime)),
        kernels_(
            std::make_shared<KernelCache>(runtime_, std::move(cache_folder))),
        weights_(std::make_unique<DeviceWeights>(runtime_)),
        index_(index),
        settings_(std::move(settings)) {}

  Device device() const override { return {Device::kCuda, index_}; }

  // These are estimates for a data-centre GPU on PCIe 4, and none was measured.
  // They decide only where a node runs, so the order of magnitude is enough.
  engine::Speed speed() const override {
    const bool tensor_cores =
        settings_.tf32 || settings_.product_type != DT_FLOAT;
    return {.flops = tensor_cores ? 1e14 : 1e13,
            .memory_bytes = 1e12,
            // A small node mostly fuses with a neighbour.
            .step_seconds = 0,
            .bus_bytes = 1e10,
            .transfer_seconds = 1e-5};
  }

  ir::Passes Preparation() const override {
    // A 16-bit precision keeps 16-bit weights as narrow as they are anyway.
    const bool halves = settings_.product_type == DT_FLOAT;
    return {ir::LowerConvTransposePass(), ir::KeepWeightsNarrowPass(halves)};
  }

  ir::Passes Refinement() const override { return {JoinProjectionsPass()}; }
  bool FixesExtents() const override { return true; }
  bool KeepsState() const override { return true; }
  ir::ConstantPtr StandIn(const ir::ConstantPtr& weight) const override {
    return weights_->StandIn(weight);
  }

  absl::Status CheckSupported(const ir::Node& node) const override {
    return cuda::CheckSupported(node);
  }

  absl::StatusOr<std::unique_ptr<const engine::Executable>> Compile(
      engine::Partition partition) const override {
    auto executable = std::make_unique<Executable>();
    LoweredPartition& lowered = executable->lowered;
    lowered = {.graph = std::move(partition.graph),
               .on_host = std::move(partition.on_host),
               .settings = settings_,
               .kernels = kernels_};
    GE_RETURN_IF_ERROR(Lower(lowered.graph, settings_));
    if (runtime_) GE_RETURN_IF_ERROR(UploadWeights(lowered, *weights_));
    GE_RETURN_IF_ERROR(FindSteps(lowered));
    return executable;
  }

  absl::StatusOr<std::unique_ptr<engine::Queue>> CreateQueue() const override {
    if (!runtime_) {
      return absl::FailedPreconditionError("this model was only planned");
    }
    return Queue::Create(runtime_, device());
  }

 private:
  std::shared_ptr<Runtime> runtime_;
  std::shared_ptr<KernelCache> kernels_;
  std::unique_ptr<DeviceWeights> weights_;
  int index_;
  Settings settings_;
};

}  // namespace

absl::StatusOr<const Module*> LoadModule() {
  GE_ASSIGN_OR_RETURN(const void* symbol,
                      LoadModuleSymbol("cuda", kModuleSymbol));
  const auto* module = static_cast<const Module*>(symbol);
  if (std::string_view(module->version) != GEARSHIFT_VERSION) {
    return absl::FailedPreconditionError(
        StrCat("expected libgearshift_cuda.so of version ", GEARSHIFT_VERSION,
               ", got ", module->version));
  }
  return module;
}

Settings SettingsFor(const engine::CompileOptions& options) {
  Settings settings = {.tf32 = options.precision == "tf32",
                       .disabled_passes = options.disabled_passes};
  if (options.precision == "fp16") settings.product_type = DT_FLOAT16;
  if (options.precision == "bf16") settings.product_type = DT_BF16;
  return settings;
}

std::shared_ptr<engine::Executor> MakeExecutor(std::shared_ptr<Runtime> runtime,
                                               int index, Settings settings,
                                               std::string cache_folder) {
  if (runtime) ClaimProcess();
  return std::make_shared<Executor>(
      std::move(runtime), index, std::move(settings), std::move(cache_folder));
}

absl::StatusOr<std::shared_ptr<engine::Executor>> OpenExecutor(
    const engine::ExecutorOptions& options) {
  std::shared_ptr<Runtime> runtime;
  if (!options.plan_only) {
    GE_ASSIGN_OR_RETURN(const Module* module, LoadModule());
    GE_RETURN_IF_ERROR(CheckNotForked());
    GE_ASSIGN_OR_RETURN(runtime, module->open(options.index));
  }
  return MakeExecutor(std::move(runtime), options.index,
                      SettingsFor(options.compile), DefaultCacheFolder());
}

}  // namespace ge::cuda
