#include "adapters/onnx_export/rules.h"

namespace ge::onnx_export {

// Each family's file defines one of these.
void AddActivationRules(Rules& rules);
void AddArithmeticRules(Rules& rules);
void AddAttentionRules(Rules& rules);
void AddBlockQuantizedRules(Rules& rules);
void AddCacheRules(Rules& rules);
void AddCastRules(Rules& rules);
void AddContainerRules(Rules& rules);
void AddControlFlowRules(Rules& rules);
void AddDimensionRules(Rules& rules);
void AddForeignRules(Rules& rules);
void AddIndexingRules(Rules& rules);
void AddMovementRules(Rules& rules);
void AddNormalizationRules(Rules& rules);
void AddNumericRules(Rules& rules);
void AddProductRules(Rules& rules);
void AddQuantizationRules(Rules& rules);
void AddRecurrentRules(Rules& rules);
void AddReductionRules(Rules& rules);
void AddResizeRules(Rules& rules);
void AddSamplingRules(Rules& rules);
void AddTextRules(Rules& rules);
void AddTreeRules(Rules& rules);
void AddWindowRules(Rules& rules);

const Rules& Rules::Get() {
  static const Rules* const kRules = [] {
    auto* rules = new Rules;
    AddActivationRules(*rules);
    AddArithmeticRules(*rules);
    AddAttentionRules(*rules);
    AddBlockQuantizedRules(*rules);
    AddCacheRules(*rules);
    AddCastRules(*rules);
    AddContainerRules(*rules);
    AddControlFlowRules(*rules);
    AddDimensionRules(*rules);
    AddForeignRules(*rules);
    AddIndexingRules(*rules);
    AddMovementRules(*rules);
    AddNormalizationRules(*rules);
    AddNumericRules(*rules);
    AddProductRules(*rules);
    AddQuantizationRules(*rules);
    AddRecurrentRules(*rules);
    AddReductionRules(*rules);
    AddResizeRules(*rules);
    AddSamplingRules(*rules);
    AddTextRules(*rules);
    AddTreeRules(*rules);
    AddWindowRules(*rules);
    return rules;
  }();
  return *kRules;
}

void Rules::Add(Names ops, Value* (*lower)(Context&), TypeSet types) {
  for (const auto op : ops) rules_[op] = {.one_result = lower, .types = types};
}

void Rules::Add(Names ops, Values (*lower)(Context&), TypeSet types) {
  for (const auto op : ops) {
    rules_[op] = {.many_results = lower, .types = types};
  }
}

void Rules::Refuse(Names ops, std::string_view reason) {
  for (const auto op : ops) rules_[op] = {.refusal = reason};
}

const Rule* Rules::Find(std::string_view op) const {
  const auto found = rules_.find(op);
  return found == rules_.end() ? nullptr : &found->second;
}

}  // namespace ge::onnx_export
