// RegisterKernel, and the registry that compilations get.

#include "api/cpp/extension/kernels.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "api/cpp/extension/calls.h"
#include "api/cpp/views.h"
#include "base/fork.h"
#include "engine/compile/devices.h"
#include "engine/kernel/reference_kernel.h"
#include "engine/kernel/registry.h"
#include "ir/ops/custom.h"
#include "ir/ops/registry.h"
#include "ir/ops/schema.h"

namespace ge::inline v2::ext {
namespace {

using engine::KernelContext;
using engine::KernelDefinition;
using engine::KernelRegistry;

// All that was registered at one time. Compilations refer to it, so it never
// changes and is never freed.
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

  std::vector<std::string_view> ops;
  std::vector<Kernel> kernels;
  KernelRegistry registry;  // Refers to the rest.
};

struct Current {
  static Current& Get() {
    static auto* const kCurrent = new Current;
    return *kCurrent;
  }

  ProcessMutex mutex;
  std::vector<Kernel> kernels;
  std::deque<Extensions> versions;
  const Extensions* latest = nullptr;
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
  for (const std::string_view op : extensions.ops) {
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

// Null if nothing is registered.
const Extensions* LatestExtensions() {
  std::vector<std::string_view> ops = ir::CustomOpNames();
  Current& current = Current::Get();
  const std::lock_guard lock(current.mutex);
  if (ops.empty() && current.kernels.empty()) return nullptr;
  const Extensions* last = current.latest;
  if (last && last->ops.size() >= ops.size() &&
      last->kernels.size() == current.kernels.size()) {
    return last;
  }
  Extensions& next = current.versions.emplace_back();
  next.ops = std::move(ops);
  next.kernels = current.kernels;
  FillRegistry(next);
  return current.latest = &next;
}

absl::Status CheckKernel(const Kernel& kernel,
                         const std::vector<Kernel>& others) {
  if (ir::FindOp(kernel.op) == nullptr && !ir::IsCustomOp(kernel.op)) {
    return NotFound("a kernel is for the unknown op ", Quoted(kernel.op), "; ",
                    ir::NearestOps(kernel.op));
  }
  if (kernel.name.empty() || !kernel.compile) {
    return InvalidArgument("a kernel needs a name and a way to compile");
  }
  const bool taken =
      kernel.name == KernelRegistry::kReferenceVariant ||
      !engine::BuiltinKernels()
           .Find({.op = kernel.op, .variant = kernel.name})
           .empty() ||
      std::ranges::any_of(others, [&](const Kernel& other) {
        return other.op == kernel.op && other.name == kernel.name;
      });
  if (!taken) return absl::OkStatus();
  return absl::AlreadyExistsError(
      StrCat("there already is a kernel ", kernel.op, "/", kernel.name));
}

}  // namespace

Status RegisterKernel(Kernel kernel) {
  return api::AtBorder([&] {
    Current& current = Current::Get();
    const std::lock_guard lock(current.mutex);
    GE_RETURN_IF_ERROR(CheckKernel(kernel, current.kernels));
    current.kernels.push_back(std::move(kernel));
    return absl::OkStatus();
  });
}

const KernelRegistry& AllKernels() {
  const Extensions* extensions = LatestExtensions();
  return extensions ? extensions->registry : engine::BuiltinKernels();
}

void UseRegisteredKernels(engine::CompileOptions& options) {
  if (const Extensions* extensions = LatestExtensions()) {
    options.internal.kernels = &extensions->registry;
    options.internal.kernels_stay = true;
    options.internal.keep_unfused =
        std::bind_front(&Extensions::Takes, extensions);
  }
}

}  // namespace ge::inline v2::ext
