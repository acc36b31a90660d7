#include "engine/compile/model.h"

#include <cmath>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/interruption.h"
#include "base/logging.h"
#include "base/memory_limit.h"
#include "engine/compile/defaults.h"
#include "engine/compile/departures.h"
#include "engine/compile/devices.h"
#include "engine/compile/placement/device_ops.h"
#include "engine/compile/placement/placement.h"
#include "engine/compile/program.h"
#include "engine/kernel/option_table.h"
#include "ir/passes/bounds.h"
#include "ir/unsupported.h"
#include "ir/verifier.h"

namespace ge::engine {
namespace {

absl::Status CheckPool(const CompileOptions& options) {
  if (options.pool && options.threads != 0 &&
      options.threads != options.pool->requested_threads()) {
    return InvalidArgument("got ", options.threads, " threads and a pool of ",
                           options.pool->requested_threads(),
                           "; choose one of the two");
  }
  return absl::OkStatus();
}

// The CPU computes in fp32 what it cannot compute as asked. That is an error
// only for a precision that no CPU has, when a CPU is all that was asked for.
absl::StatusOr<DataType> CpuPrecision(const CompileOptions& options,
                                      Placement& placement) {
  const Processor& processor = options.internal.processor;
  const bool bf16 = options.precision == "bf16";
  if (bf16 && BuiltinHost().has_precision(DT_BF16, processor)) return DT_BF16;
  if (options.precision == "fp32" || placement.uses_accelerators()) {
    return DT_FLOAT;
  }
  const std::string lack =
      StrCat("precision ", Quoted(options.precision), " is not available");
  if (!bf16 && options.device != "auto") {
    return Unimplemented(lack, ": the CPU executor computes in fp32 or bf16");
  }
  placement.AddNote(
      StrCat(lack, " on this processor with ", processor.isa, "; using fp32"));
  return DT_FLOAT;
}

}  // namespace

Model::Model() = default;
Model::~Model() = default;

absl::StatusOr<std::shared_ptr<const Model>> Model::Compile(
    const ir::Graph& graph, const CompileOptions& options) {
  GE_RETURN_IF_ERROR(CheckOptions(options));
  GE_RETURN_IF_ERROR(CheckPool(options));
  if (const absl::Status fault = CheckSupported(graph); !fault.ok()) {
    // The operators may contradict what the names of dimensions promise.
    const auto loose = absl::IsInvalidArgument(fault)
                           ? Departures::WithoutSharedNames(graph)
                           : std::nullopt;
    return loose && CheckSupported(*loose).ok() ? Compile(*loose, options)
                                                : fault;
  }
  GE_RETURN_IF_ERROR(Verify(graph));
  auto model = Build(graph, options);
  if (model.ok()) return model;
  // A default may be a placeholder, which only works once it is fed.
  const auto unfrozen = WithNothingFrozen(graph, options);
  return unfrozen ? Build(graph, *unfrozen) : model;
}

absl::StatusOr<std::shared_ptr<const Model>> Model::Build(
    const ir::Graph& graph, const CompileOptions& options) {
  const InternalOptions& internal = options.internal;
  const auto bounds = ir::CompileBounds::Of(graph);
  const MemoryLimit limit(bounds.memory_bytes, "compiling");
  // A run further up the stack must not interrupt the packing of weights.
  const std::function<bool()> never;
  const Interruption uninterrupted(INFINITY, never);
  std::shared_ptr<Model> model(new Model);
  GE_ASSIGN_OR_RETURN(model->placement_, Placement::Open(graph, options));
  GE_ASSIGN_OR_RETURN(const DataType precision,
                      CpuPrecision(options, *model->placement_));
  model->host_precision_ = precision;
  model->options_ = {
      .disabled_passes = options.disabled_passes,
      .winograd = options.winograd,
      .internal = {.processor = internal.processor, .fall_back = false}};
  if (internal.kernels_stay) {
    model->options_.internal.kernels = internal.kernels;
    model->options_.internal.keep_unfused = internal.keep_unfused;
  }
  model->pool_ = options.pool;
  if (!model->pool_) {
    model->pool_ = std::make_shared<ThreadPool>(
        options.threads > 0 ? options.threads
                            : AvailableCores(internal.processor));
  }
  KernelContext context = {
      .registry = internal.kernels ? *internal.kernels : BuiltinKernels(),
      .options = options,
      .pool = *model->pool_,
      .precision = precision,
      .folding_budget = bounds.folding_work};
  GE_ASSIGN_OR_RETURN(model->program_,
                      Program::Compile(graph, context, *model->placement_));
  if (internal.after_packing) internal.after_packing(context.weights);
  GE_ASSIGN_OR_RETURN(
      model->variants_,
      Variants::Create(graph, model->graph(), options, model->pool_));
  model->departures_ = Departures::Create(graph, options, model->pool_);
  for (const std::string& note : model->notes()) Log(Severity::kWarning, note);
  return model;
}

std::shared_ptr<Model> Model::Sibling() const {
  std::shared_ptr<Model> model(new Model);
  model->pool_ = pool_;
  model->placement_ = placement_->AllOnFirstAccelerator();
  return model;
}

absl::StatusOr<std::shared_ptr<const Model>> Model::Derive(
    ir::Graph graph, KernelsByNode kernels) const {
  const CompileOptions options = {
      .internal = {.processor = options_.internal.processor}};
  std::shared_ptr<Model> model = Sibling();
  KernelContext context = {
      .registry = BuiltinKernels(), .options = options, .pool = *pool_};
  GE_ASSIGN_OR_RETURN(model->program_,
                      Program::Derive(*program_, std::move(graph),
                                      std::move(kernels), context));
  return model;
}

absl::StatusOr<std::shared_ptr<const Model>> Model::DeriveOnDevice(
    ir::Graph graph) const {
  const KernelRegistry* kernels = options_.internal.kernels;
  std::shared_ptr<Model> model = Sibling();
  KernelContext context = {
      .registry = kernels ? *kernels : BuiltinKernels(),
      .options = options_,
      .pool = *pool_,
      .precision = host_precision_,
      .folding_budget = ir::CompileBounds::Of(graph).folding_work};
  GE_ASSIGN_OR_RETURN(model->program_, Program::Place(std::move(graph), context,
                                                      *model->placement_));
  return model;
}

absl::StatusOr<std::shared_ptr<const Model>> Model::VariantFor(
    ir::Arguments inputs) const {
  if (departures_) {
    GE_ASSIGN_OR_RETURN(auto variant, departures_->For(inputs));
    if (variant) return variant;
  }
  return variants_ ? variants_->For(inputs) : nullptr;
}

absl::StatusOr<std::shared_ptr<const Model>> Model::VariantAfterFailure(
    ir::Arguments inputs) const {
  return departures_ ? departures_->ForAnyRanks(inputs) : nullptr;
}

const ir::Graph& Model::graph() const { return program_->graph(); }

const ir::Graph& Model::signature() const {
  return variants_ ? variants_->source() : graph();
}

const std::vector<std::string>& Model::notes() const {
  return placement_->notes();
}

std::string Model::KernelName(const ir::Node& node) const {
  if (node.Is<Copy>()) return "Copy/bus";
  if (const auto* offload = node.As<Offload>()) {
    return "Offload/" + offload->partition->accelerator->name;
  }
  if (const Kernel* kernel = program_->KernelOf(node)) return kernel->name();
  return StrCat(
      node.op().name(), "/",
      IsUnplannable(node) ? KernelRegistry::kReferenceVariant : "planner");
}

}  // namespace ge::engine
