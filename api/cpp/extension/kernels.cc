// RegisterOp and RegisterKernel.

#include "api/cpp/extension/kernels.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "api/core/labels.h"
#include "api/cpp/extension/views.h"
#include "base/fork.h"
#include "engine/compile/devices.h"
#include "engine/kernel/reference_kernel.h"
#include "engine/kernel/registry.h"
#include "graph/format_names.h"
#include "ir/ops/custom.h"
#include "ir/ops/registry.h"

namespace ge::inline v1::ext {
namespace {

using engine::KernelContext;
using engine::KernelDefinition;
using engine::KernelRegistry;

// All that is registered. Compilations share one, so a change makes a new one.
struct Extensions {
  bool Takes(const ir::Node& node) const {
    return std::ranges::any_of(kernels, [&](const Kernel& kernel) {
      return kernel.op == node.op().name() && Check(kernel, node).ok();
    });
  }
  static absl::Status Check(const Kernel& kernel, const ir::Node& node) {
    if (kernel.op != node.op().name()) {
      return Unimplemented("it takes no fused group");
    }
    return kernel.check ? CallOut(kernel.check, ViewAccess::Of(node))
                        : absl::OkStatus();
  }

  std::vector<std::string> ops;
  std::vector<Kernel> kernels;
  KernelRegistry registry;  // Refers to the rest.
};

struct Current {
  static Current& Get() {
    static auto* const kCurrent = new Current;
    return *kCurrent;
  }

  ProcessMutex mutex;
  std::shared_ptr<const Extensions> extensions;
};

absl::StatusOr<engine::Binder> CreateBinder(const Kernel& kernel,
                                            const ir::Node& node) {
  const NodeView view = ViewAccess::Of(node);
  GE_ASSIGN_OR_RETURN(Kernel::Bind bind, CallOut(kernel.compile, view));
  return [bind = std::move(bind), view, op = node.shared_op()](
             const ir::Operands& operands,
             const ir::Types& results) -> absl::StatusOr<engine::Launch> {
    GE_ASSIGN_OR_RETURN(
        Launch launch,
        CallOut(bind, ViewAccess::Of(*op, operands, results, &view)));
    return engine::Launch{
        .run = [launch = std::move(launch)](const engine::Frame& frame) {
          return CallOut(launch, FrameOf(frame.operands, frame.results));
        }};
  };
}

// The built-in kernels give up what a registered one takes. Otherwise one with
// a packed layout could still be chosen.
void AddBuiltinKernels(Extensions& extensions) {
  for (const ir::OpDefinition& op : ir::BuiltinOps()) {
    const auto found = engine::BuiltinKernels().Find({.op = op.traits->name});
    for (const KernelDefinition* builtin : std::views::reverse(found)) {
      KernelDefinition yielding = *builtin;
      yielding.check = [&extensions, builtin](const ir::Node& node,
                                              const KernelContext& context) {
        if (extensions.Takes(node)) {
          return Unimplemented("a registered kernel takes it");
        }
        return builtin->check ? builtin->check(node, context)
                              : absl::OkStatus();
      };
      extensions.registry.Add(std::move(yielding));
    }
  }
}

void FillRegistry(Extensions& extensions) {
  AddBuiltinKernels(extensions);
  for (const std::string& op : extensions.ops) {
    extensions.registry.Add(engine::ReferenceKernel(op));
  }
  for (const Kernel& kernel : extensions.kernels) {
    extensions.registry.Add(
        {.key = {.op = kernel.op, .variant = kernel.name},
         .check =
             [&kernel](const ir::Node& node, const KernelContext&) {
               return Extensions::Check(kernel, node);
             },
         .create = [&kernel](
                       const ir::Node& node,
                       KernelContext&) { return CreateBinder(kernel, node); }});
  }
}

absl::Status Extend(const std::function<absl::Status(Extensions&)>& change) {
  Current& current = Current::Get();
  const std::lock_guard lock(current.mutex);
  auto next = std::make_shared<Extensions>();
  if (current.extensions) {
    next->ops = current.extensions->ops;
    next->kernels = current.extensions->kernels;
  }
  GE_RETURN_IF_ERROR(change(*next));
  FillRegistry(*next);
  current.extensions = std::move(next);
  return absl::OkStatus();
}

// Later ops read a result as they read the operands, or else channels first.
absl::Status CheckResultFormat(const GeTensorDesc& result,
                               const ir::Operands& operands) {
  if (api::IsChannelsFirst(result)) return absl::OkStatus();
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands.has(i) &&
        ToDesc(operands[i]).GetFormat() == result.GetFormat()) {
      return absl::OkStatus();
    }
  }
  return InvalidArgument("a result must be ND or NCHW, got ",
                         result.GetFormat());
}

absl::StatusOr<ir::Types> Infer(const Op& custom, const ir::Op& op,
                                const ir::Operands& operands) {
  GE_ASSIGN_OR_RETURN(const std::vector<TensorDesc> descs,
                      CallOut(custom.infer, ViewAccess::Of(op, operands, {})));
  if (descs.empty()) return InvalidArgument("the op must have a result");
  ir::Types types;
  for (const TensorDesc& desc : descs) {
    const ir::ValueType given = ir::FromDesc(GeTensorDesc::From(desc));
    if (ElementSize(given.dtype) == 0) {
      return InvalidArgument("a result cannot have the type ", given.dtype);
    }
    GE_RETURN_IF_ERROR(CheckResultFormat(GeTensorDesc::From(desc), operands));
    types.push_back(ir::ValueType::Tensor(given.dtype, given.shape));
  }
  return types;
}

absl::Status Compute(const Op& custom, const ir::Op& op,
                     ir::Arguments arguments, ir::Results results) {
  // As the shape rule saw them: without the absent ones at the end.
  while (!arguments.empty() && !arguments.back().has_value()) {
    arguments = arguments.first(arguments.size() - 1);
  }
  ir::Types operand_types(arguments.size());
  std::vector<const ir::ValueType*> present(arguments.size());
  std::vector<const uint8_t*> inputs(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].has_value()) continue;
    present[i] = &(operand_types[i] = ExactType(arguments[i]));
    inputs[i] = arguments[i].bytes();
  }
  ir::Types result_types;
  std::vector<uint8_t*> outputs;
  for (ir::Datum& result : results) {
    result_types.push_back(ir::FromDesc(result.tensor().GetTensorDesc()));
    outputs.push_back(result.mutable_bytes());
  }
  return CallOut(custom.compute,
                 ViewAccess::Of(op, ir::Operands(present), result_types),
                 FrameOf<const uint8_t>(inputs, outputs));
}

absl::Status CheckKernel(const Kernel& kernel, const Extensions& extensions) {
  if (ir::FindOp(kernel.op) == nullptr && !ir::IsCustomOp(kernel.op)) {
    return NotFound("a kernel is for the unknown op ", Quoted(kernel.op));
  }
  if (kernel.name.empty() || !kernel.compile) {
    return InvalidArgument("a kernel needs a name and a way to compile");
  }
  const bool taken =
      kernel.name == KernelRegistry::kReferenceVariant ||
      !engine::BuiltinKernels()
           .Find({.op = kernel.op, .variant = kernel.name})
           .empty() ||
      std::ranges::any_of(extensions.kernels, [&](const Kernel& other) {
        return other.op == kernel.op && other.name == kernel.name;
      });
  if (!taken) return absl::OkStatus();
  return absl::AlreadyExistsError(
      StrCat("there already is a kernel ", kernel.op, "/", kernel.name));
}

}  // namespace

Status RegisterOp(Op op) {
  return api::AtBorder([&] {
    if (!op.infer || !op.compute) {
      return InvalidArgument("an op needs infer and compute");
    }
    return Extend([&](Extensions& extensions) {
      extensions.ops.push_back(op.name);
      return ir::RegisterCustomOp({op.name, op.min_operands, op.max_operands,
                                   std::bind_front(Infer, op),
                                   std::bind_front(Compute, op)});
    });
  });
}

Status RegisterKernel(Kernel kernel) {
  return api::AtBorder([&] {
    return Extend([&](Extensions& extensions) {
      GE_RETURN_IF_ERROR(CheckKernel(kernel, extensions));
      extensions.kernels.push_back(std::move(kernel));
      return absl::OkStatus();
    });
  });
}

std::shared_ptr<const void> UseRegisteredKernels(
    engine::CompileOptions& options) {
  Current& current = Current::Get();
  const std::lock_guard lock(current.mutex);
  if (const Extensions* extensions = current.extensions.get()) {
    options.internal.kernels = &extensions->registry;
    options.internal.keep_unfused =
        std::bind_front(&Extensions::Takes, extensions);
  }
  return current.extensions;
}

}  // namespace ge::inline v1::ext
