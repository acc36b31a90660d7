#include "engine/kernel/registry.h"

#include <utility>
#include <vector>

namespace ge::engine {
namespace {

template <typename T, typename U>
bool Accepts(const std::optional<T>& wanted, const U& offered) {
  return !wanted || *wanted == offered;
}

bool Matches(const KernelQuery& query, const KernelKey& key) {
  return Accepts(query.target, key.target) &&
         Accepts(query.variant, key.variant) &&
         (key.precision == DT_UNDEFINED ||
          Accepts(query.precision, key.precision)) &&
         (key.layout == FORMAT_ALL || Accepts(query.layout, key.layout));
}

}  // namespace

void KernelRegistry::Add(KernelDefinition definition) {
  std::vector<KernelDefinition>& kernels = by_op_[definition.key.op];
  kernels.insert(kernels.begin(), std::move(definition));
}

std::vector<const KernelDefinition*> KernelRegistry::Find(
    const KernelQuery& query) const {
  std::vector<const KernelDefinition*> found;
  const auto kernels = by_op_.find(query.op);
  if (kernels == by_op_.end()) return found;
  for (const KernelDefinition& definition : kernels->second) {
    if (Matches(query, definition.key)) found.push_back(&definition);
  }
  return found;
}

const KernelDefinition* SelectKernel(const ir::Node& node, Format layout,
                                     const KernelContext& context) {
  for (const KernelDefinition* candidate :
       context.registry.Find({.op = AnchorOf(node).op().name(),
                              .target = Target::kCpu,
                              .layout = layout})) {
    if (!candidate->check || candidate->check(node, context).ok()) {
      return candidate;
    }
  }
  return nullptr;
}

const KernelDefinition* SelectTunedKernel(const ir::Node& node, Format layout,
                                          const KernelContext& context) {
  const KernelDefinition* best = SelectKernel(node, layout, context);
  return best != nullptr &&
                 best->key.variant != KernelRegistry::kReferenceVariant
             ? best
             : nullptr;
}

absl::StatusOr<Kernel> CreateKernel(const KernelDefinition& definition,
                                    const ir::Node& node,
                                    KernelContext& context) {
  if (definition.create_evaluator) {
    return Kernel(definition.key, definition.create_evaluator(node, context));
  }
  absl::StatusOr<Binder> binder = definition.create(node, context);
  if (!binder.ok()) return WithContext(binder.status(), Describe(node));
  return Kernel(definition.key, *std::move(binder));
}

Format LayoutOf(const ir::Node& node) {
  const auto& storage = node.result()->type.storage;
  return storage ? GetPrimaryFormat(storage->format) : FORMAT_ND;
}

}  // namespace ge::engine
