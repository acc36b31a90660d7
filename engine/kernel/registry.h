#ifndef GEARSHIFT_ENGINE_KERNEL_REGISTRY_H_
#define GEARSHIFT_ENGINE_KERNEL_REGISTRY_H_

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/kernel/kernel.h"
#include "engine/kernel/options.h"
#include "engine/kernel/weight_cache.h"

namespace ge::engine {

class KernelRegistry;

// What the kernels of one model share. It lasts only while the model compiles.
struct KernelContext {
  const Processor& processor() const { return options.internal.processor; }
  Isa isa() const { return options.internal.processor.isa; }

  const KernelRegistry& registry;
  const CompileOptions& options;
  ThreadPool& pool;
  // With DT_BF16, products may round their float32 operands to bfloat16.
  DataType precision = DT_FLOAT;
  WeightCache weights;
  // The work that constant folding may still do, as in ir::PipelineOptions.
  // Compiling a model replaces this default with a bound for that model.
  double folding_budget = 1 << 30;
};

struct KernelDefinition {
  KernelKey key;
  // Succeeds if the kernel takes `node`, and otherwise says why not. The
  // layouts of the node's values play no part.
  std::function<absl::Status(const ir::Node&, const KernelContext&)> check;
  std::function<absl::StatusOr<Binder>(const ir::Node&, KernelContext&)> create;
  // For a kernel with a packed layout, tells whether operand `index` of `node`
  // must be in that layout. All other operands must be plain.
  std::function<bool(const ir::Node& node, size_t index)> packs_operand;
  // Whether `create` copies the anchor's second operand when that is constant.
  bool packs_weights = false;
  // How many operands, from that one on, make up the weights.
  size_t weight_operands = 1;
  // Takes the place of `create` for an op that cannot be planned.
  std::function<Evaluator(const ir::Node&, const KernelContext&)>
      create_evaluator;
};

// A field without a value matches every kernel. A kernel whose key says "any"
// for a field matches every value of it.
struct KernelQuery {
  std::string_view op;
  std::optional<Target> target;
  std::optional<DataType> precision;
  std::optional<Format> layout;
  std::optional<std::string_view> variant;
};

class KernelRegistry {
 public:
  static constexpr std::string_view kReferenceVariant = "reference";

  // A later kernel is preferred to an earlier one.
  void Add(KernelDefinition definition);

  // Every candidate, the preferred first. Valid until the next Add().
  std::vector<const KernelDefinition*> Find(const KernelQuery& query) const;

 private:
  std::map<std::string, std::vector<KernelDefinition>, std::less<>> by_op_;
};

// The preferred CPU kernel that takes `node` with results in `layout`, or null.
const KernelDefinition* SelectKernel(const ir::Node& node, Format layout,
                                     const KernelContext& context);
// Like SelectKernel(), but returns null instead of the reference kernel.
const KernelDefinition* SelectTunedKernel(const ir::Node& node, Format layout,
                                          const KernelContext& context);

// `node` must be one that the definition's check accepts.
absl::StatusOr<Kernel> CreateKernel(const KernelDefinition& definition,
                                    const ir::Node& node,
                                    KernelContext& context);

// The primary storage format of a node's results; FORMAT_ND when plain.
Format LayoutOf(const ir::Node& node);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_REGISTRY_H_
