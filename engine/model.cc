#include "engine/model.h"

#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/limits.h"
#include "base/logging.h"
#include "base/memory_limit.h"
#include "engine/cpu/simd/gemm.h"
#include "engine/placement/device_ops.h"
#include "engine/placement/placement.h"
#include "engine/program.h"
#include "ir/ops/structural.h"
#include "ir/unsupported.h"
#include "ir/verifier.h"

namespace ge::engine {
namespace {

// Compiling may take this much, and this multiple of the weights: the padding
// of the narrowest one. So a small file cannot fill all memory.
constexpr int64_t kBaseMemoryLimit = int64_t{4} << 30;
constexpr int64_t kMaxWeightGrowth = 64;

// Counts the weights that are in the model's files.
int64_t WeightBytes(const ir::Graph& graph) {
  int64_t bytes = 0;
  for (const ir::Value* value : graph.constants()) {
    if (value->constant()->has_data()) bytes += StoredBytes(value->type);
  }
  for (const ir::Node& node : graph.nodes()) {
    if (!node.op().traits().data_dependent && !node.Is<ir::Fused>()) continue;
    for (const ir::Attribute& attribute : node.op().attributes()) {
      const auto* body = std::get_if<ir::GraphPtr>(&attribute.value);
      if (body != nullptr && *body) bytes += WeightBytes(**body);
    }
  }
  return bytes;
}

absl::Status CheckOptions(const CompileOptions& options) {
  const std::string& precision = options.precision;
  if (precision != "fp32" && precision != "bf16" && precision != "fp16" &&
      precision != "tf32") {
    return InvalidArgument("unknown precision ", Quoted(precision),
                           "; expected fp32, bf16, fp16 or tf32");
  }
  if (options.threads < 0 || options.threads > kMaxThreads) {
    return InvalidArgument("the thread count must be from 1 to ", kMaxThreads,
                           ", or 0 for one a core; got ", options.threads);
  }
  if (options.pool && options.threads != 0 &&
      options.threads != options.pool->threads()) {
    return InvalidArgument("got ", options.threads, " threads and a pool of ",
                           options.pool->threads(), "; choose one of the two");
  }
  return absl::OkStatus();
}

// The CPU computes in fp32 what it cannot compute as asked. That is an error
// only for a precision that no CPU has, when a CPU is all that was asked for.
absl::StatusOr<DataType> CpuPrecision(const CompileOptions& options,
                                      Placement& placement) {
  const bool bf16 = options.precision == "bf16";
  if (bf16 && cpu::HasDot(options.isa, cpu::Dot::kBfloat16)) return DT_BF16;
  if (options.precision == "fp32" || placement.uses_accelerators()) {
    return DT_FLOAT;
  }
  const std::string lack =
      StrCat("precision ", Quoted(options.precision), " is not available");
  if (!bf16 && options.device != "auto") {
    return Unimplemented(lack, ": the CPU executor computes in fp32 or bf16");
  }
  placement.AddNote(
      StrCat(lack, " on this processor with ", options.isa, "; using fp32"));
  return DT_FLOAT;
}

}  // namespace

Model::Model() = default;
Model::~Model() = default;

absl::StatusOr<std::shared_ptr<const Model>> Model::Compile(
    const ir::Graph& graph, const CompileOptions& options) {
  GE_RETURN_IF_ERROR(CheckOptions(options));
  GE_RETURN_IF_ERROR(CheckSupported(graph));
  GE_RETURN_IF_ERROR(Verify(graph));

  const MemoryLimit limit(
      kBaseMemoryLimit + kMaxWeightGrowth * WeightBytes(graph), "compiling");
  std::shared_ptr<Model> model(new Model);
  GE_ASSIGN_OR_RETURN(model->placement_, Placement::Open(graph, options));
  GE_ASSIGN_OR_RETURN(const DataType precision,
                      CpuPrecision(options, *model->placement_));
  model->pool_ = options.pool ? options.pool
                              : std::make_shared<ThreadPool>(options.threads);
  KernelContext context = {.registry = options.kernels
                                           ? *options.kernels
                                           : KernelRegistry::Builtin(),
                           .isa = options.isa,
                           .pool = *model->pool_,
                           .winograd = options.winograd,
                           .precision = precision};
  GE_ASSIGN_OR_RETURN(model->program_, Program::Compile(graph, options, context,
                                                        *model->placement_));
  if (options.after_packing) options.after_packing(context.weights);
  for (const std::string& note : model->notes()) Log(LogLevel::kWarning, note);
  return model;
}

const ir::Graph& Model::graph() const { return program_->graph(); }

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
      IsUnplannable(node) ? KernelRegistry::kReferenceAlias : "planner");
}

}  // namespace ge::engine
