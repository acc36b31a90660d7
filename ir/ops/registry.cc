#include "ir/ops/registry.h"

#include <algorithm>
#include <string_view>

#include "ir/ops/attribute_visitor.h"
#include "ir/ops/custom.h"
#include "ir/ops/schema.h"

namespace ge::ir {

// Each family's file defines one of these.
void AddActivationOps(OpDefinitions& ops);
void AddAssertionOps(OpDefinitions& ops);
void AddAttentionOps(OpDefinitions& ops);
void AddBlockQuantizedOps(OpDefinitions& ops);
void AddCacheOps(OpDefinitions& ops);
void AddContainerOps(OpDefinitions& ops);
void AddContractionOps(OpDefinitions& ops);
void AddControlFlowOps(OpDefinitions& ops);
void AddConvTransposeOps(OpDefinitions& ops);
void AddDetectionOps(OpDefinitions& ops);
void AddElementwiseOps(OpDefinitions& ops);
void AddGridSampleOps(OpDefinitions& ops);
void AddIndexingOps(OpDefinitions& ops);
void AddLookupOps(OpDefinitions& ops);
void AddMovementOps(OpDefinitions& ops);
void AddNormalizationOps(OpDefinitions& ops);
void AddNumericOps(OpDefinitions& ops);
void AddOpaqueOp(OpDefinitions& ops);
void AddPoolingOps(OpDefinitions& ops);
void AddPositionalOps(OpDefinitions& ops);
void AddQuantizationOps(OpDefinitions& ops);
void AddRecurrentOps(OpDefinitions& ops);
void AddReductionOps(OpDefinitions& ops);
void AddResizeOps(OpDefinitions& ops);
void AddRotaryOps(OpDefinitions& ops);
void AddSearchingOps(OpDefinitions& ops);
void AddShapeOps(OpDefinitions& ops);
void AddSolverOps(OpDefinitions& ops);
void AddStructuralOps(OpDefinitions& ops);
void AddTextOps(OpDefinitions& ops);
void AddTokenOps(OpDefinitions& ops);
void AddTreeOps(OpDefinitions& ops);

namespace {

std::string_view NameOf(const OpDefinition& op) { return op.traits->name; }

OpDefinitions CollectOps() {
  OpDefinitions ops;
  AddActivationOps(ops);
  AddAssertionOps(ops);
  AddAttentionOps(ops);
  AddBlockQuantizedOps(ops);
  AddCacheOps(ops);
  AddContainerOps(ops);
  AddContractionOps(ops);
  AddControlFlowOps(ops);
  AddConvTransposeOps(ops);
  AddDetectionOps(ops);
  AddElementwiseOps(ops);
  AddGridSampleOps(ops);
  AddIndexingOps(ops);
  AddLookupOps(ops);
  AddMovementOps(ops);
  AddNormalizationOps(ops);
  AddNumericOps(ops);
  AddOpaqueOp(ops);
  AddPoolingOps(ops);
  AddPositionalOps(ops);
  AddQuantizationOps(ops);
  AddRecurrentOps(ops);
  AddReductionOps(ops);
  AddResizeOps(ops);
  AddRotaryOps(ops);
  AddSearchingOps(ops);
  AddShapeOps(ops);
  AddSolverOps(ops);
  AddStructuralOps(ops);
  AddTextOps(ops);
  AddTokenOps(ops);
  AddTreeOps(ops);
  std::ranges::sort(ops, {}, NameOf);
  return ops;
}

}  // namespace

const OpDefinitions& BuiltinOps() {
  static const auto* const kOps = new OpDefinitions(CollectOps());
  return *kOps;
}

const OpDefinition* FindOp(std::string_view name) {
  const auto found = std::ranges::equal_range(BuiltinOps(), name, {}, NameOf);
  return found.empty() ? nullptr : &found.front();
}

absl::StatusOr<OpPtr> MakeOp(std::string_view name,
                             const Attributes& attributes) {
  const OpDefinition* definition = FindOp(name);
  if (definition == nullptr) {
    if (IsCustomOp(name)) return MakeCustomOp(name, attributes);
    return UnknownOp(name);
  }
  absl::StatusOr<OpPtr> op = definition->from_attributes(attributes);
  return op.ok() ? op : WithContext(op.status(), name);
}

bool Identical(const Op& a, const Op& b) {
  if (&a == &b) return true;
  return &a.traits() == &b.traits() &&
         std::ranges::equal(a.attributes(), b.attributes(),
                            [](const Attribute& x, const Attribute& y) {
                              return x.name == y.name &&
                                     Identical(x.value, y.value);
                            });
}

}  // namespace ge::ir
