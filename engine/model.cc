#include "engine/model.h"

#include <memory>
#include <string>
#include <utility>

#include "engine/program.h"
#include "ir/unsupported.h"
#include "ir/verifier.h"

namespace ge::engine {
namespace {

constexpr int kMaxThreads = 4096;

absl::Status CheckOptions(const CompileOptions& options) {
  const std::string& device = options.device;
  if (device == "cuda" || device.starts_with("cuda:")) {
    return Unimplemented("device ", Quoted(device),
                         " is not available: this build has no CUDA executor");
  }
  if (device != "cpu" && device != "auto") {
    return InvalidArgument("unknown device ", Quoted(device),
                           "; expected cpu, cuda, cuda:N or auto");
  }
  const std::string& precision = options.precision;
  if (precision == "bf16" || precision == "fp16" || precision == "tf32") {
    return Unimplemented(
        "precision ", Quoted(precision),
        " is not available: the CPU executor computes in fp32");
  }
  if (precision != "fp32") {
    return InvalidArgument("unknown precision ", Quoted(precision),
                           "; expected fp32, bf16, fp16 or tf32");
  }
  if (options.threads < 0 || options.threads > kMaxThreads) {
    return InvalidArgument("the thread count must be from 1 to ", kMaxThreads,
                           ", or 0 for one a core; got ", options.threads);
  }
  return absl::OkStatus();
}

}  // namespace

Model::Model() = default;
Model::~Model() = default;

absl::StatusOr<std::shared_ptr<const Model>> Model::Compile(
    const ir::Graph& graph, const CompileOptions& options) {
  GE_RETURN_IF_ERROR(CheckOptions(options));
  GE_RETURN_IF_ERROR(CheckSupported(graph));
  GE_RETURN_IF_ERROR(Verify(graph));

  std::shared_ptr<Model> model(new Model);
  model->pool_ = options.pool ? options.pool
                              : std::make_shared<ThreadPool>(options.threads);
  KernelContext context = {.registry = options.kernels
                                           ? *options.kernels
                                           : KernelRegistry::Builtin(),
                           .isa = options.isa,
                           .pool = *model->pool_,
                           .winograd = options.winograd};
  GE_ASSIGN_OR_RETURN(model->program_,
                      Program::Compile(graph, options, context));
  return model;
}

const ir::Graph& Model::graph() const { return program_->graph(); }

std::string Model::KernelName(const ir::Node& node) const {
  if (const Kernel* kernel = program_->KernelOf(node)) return kernel->name();
  return StrCat(
      node.op().name(), "/",
      IsUnplannable(node) ? KernelRegistry::kReferenceAlias : "planner");
}

}  // namespace ge::engine
