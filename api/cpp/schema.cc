#include "ir/ops/schema.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "api/cpp/attributes.h"
#include "api/cpp/border.h"
#include "api/cpp/extension/kernels.h"
#include "engine/compile/devices.h"
#include "ir/ops/custom.h"
#include "ir/passes/user_passes.h"

namespace ge {
namespace {

absl::StatusOr<OpSchema> DescribeBuiltin(const ir::OpDefinition& definition) {
  const ir::OpSchema op = ir::SchemaOf(definition);
  OpSchema schema = {std::string(op.name), std::string(op.meaning)};
  for (const ir::OperandSchema& x : op.operands) {
    schema.operands.push_back({std::string(x.name), x.optional, x.variadic});
  }
  for (const auto& [name, fallback, meaning, choices] : op.attributes) {
    AttributeSchema& added = schema.attributes.emplace_back(
        AttributeSchema{name,
                        AttributeKind::kGraph,
                        {},
                        std::string(meaning),
                        {choices.begin(), choices.end()}});
    if (std::holds_alternative<ir::GraphPtr>(fallback)) continue;
    GE_ASSIGN_OR_RETURN(added.default_value, api::ToContent(fallback));
    added.kind = static_cast<AttributeKind>(added.default_value->index());
  }
  return schema;
}

absl::StatusOr<OpSchema> DescribeCustom(const ir::CustomOpDefinition& op) {
  OpSchema schema = {op.name, op.meaning};
  // Its operands have no names, so their numbers stand in.
  constexpr int kMaxListed = 16;
  for (int i = 0; i < std::min(op.max_operands, kMaxListed); ++i) {
    schema.operands.push_back({StrCat(i), i >= op.min_operands,
                               i + 1 == kMaxListed && i + 1 < op.max_operands});
  }
  if (!op.attributes) return schema;
  for (const ir::CustomAttribute& own : *op.attributes) {
    const bool is_tensor =
        std::holds_alternative<ir::GraphPtr>(own.default_value);
    const auto kind = static_cast<AttributeKind>(own.default_value.index());
    schema.attributes.push_back({own.name,
                                 is_tensor ? AttributeKind::kTensor : kind,
                                 {},
                                 own.meaning,
                                 own.choices});
    if (own.required) continue;
    GE_ASSIGN_OR_RETURN(schema.attributes.back().default_value,
                        api::ToTensorOrContent(own.default_value));
  }
  return schema;
}

std::vector<KernelInfo> KernelsOf(const std::string& op) {
  std::vector<engine::KernelKey> keys;
  for (const auto* definition : ext::AllKernels().Find({.op = op})) {
    keys.push_back(definition->key);
  }
  for (const engine::KernelKey& key : engine::AcceleratorKernels(op)) {
    keys.push_back(key);
  }
  std::vector<KernelInfo> kernels;
  for (const engine::KernelKey& key : keys) {
    kernels.push_back({StrCat(key.op, "/", key.variant),
                       key.target == engine::Target::kCpu ? "cpu" : "cuda",
                       key.precision, key.layout});
  }
  return kernels;
}

}  // namespace

inline namespace v2 {

Result<OpSchema> GetOpSchema(const std::string& name) {
  return api::AtBorder([&]() -> absl::StatusOr<OpSchema> {
    if (ir::FindTraits(name) == nullptr) return ir::UnknownOp(name);
    const ir::OpDefinition* builtin = ir::FindOp(name);
    GE_ASSIGN_OR_RETURN(OpSchema schema,
                        builtin ? DescribeBuiltin(*builtin)
                                : DescribeCustom(*ir::FindCustomOp(name)));
    schema.kernels = KernelsOf(name);
    return schema;
  });
}

Result<std::vector<std::string>> ListOps() {
  return api::AtBorder([]() -> absl::StatusOr<std::vector<std::string>> {
    const std::vector<std::string_view> names = ir::OpNames();
    return std::vector<std::string>(names.begin(), names.end());
  });
}

Result<std::vector<std::string>> ListPasses() {
  return api::AtBorder([]() -> absl::StatusOr<std::vector<std::string>> {
    std::vector<std::string> names;
    for (const ir::Pass& pass : ir::AllPasses()) {
      if (std::ranges::count(names, pass.name) == 0) names.push_back(pass.name);
    }
    return names;
  });
}

}  // namespace v2
}  // namespace ge
