#include "engine/kernel/reference_kernel.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ir/evaluate.h"
#include "ir/ops/registry.h"

namespace ge::engine {
namespace {

struct BoundReference {
  ir::OpPtr op;
  std::vector<std::optional<ir::ValueType>> operands;
  ir::Types results;

  absl::Status operator()(const Frame& frame) const {
    ir::Data arguments(operands.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i])
        arguments[i] = ViewOfMemory(*operands[i], frame.operands[i]);
    }
    GE_ASSIGN_OR_RETURN(const ir::Data computed, EvaluateOp(*op, arguments));
    for (size_t i = 0; i < results.size(); ++i) {
      GE_ASSIGN_OR_RETURN(const GeTensor stored,
                          StoreAs(computed[i].tensor(), results[i]));
      std::copy_n(stored.GetData().data(), StoredBytes(results[i]),
                  frame.results[i]);
    }
    return absl::OkStatus();
  }
};

absl::StatusOr<Binder> Create(const ir::Node& node,
                              KernelContext& /*context*/) {
  return [op = node.shared_op()](const ir::Operands& operands,
                                 const ir::Types& results) {
    BoundReference bound = {.op = op, .results = results};
    for (size_t i = 0; i < operands.size(); ++i) {
      bound.operands.emplace_back();
      if (operands.has(i)) bound.operands.back() = operands[i];
    }
    return Launch{std::move(bound)};
  };
}

}  // namespace

KernelDefinition ReferenceKernel(std::string_view op) {
  return {.key = {.op = std::string(op),
                  .layout = FORMAT_ALL,
                  .variant = std::string(KernelRegistry::kReferenceVariant)},
          .create = Create};
}

void AddReferenceKernels(KernelRegistry& registry) {
  for (const ir::OpDefinition& op : ir::BuiltinOps()) {
    registry.Add(ReferenceKernel(op.traits->name));
  }
}

}  // namespace ge::engine
