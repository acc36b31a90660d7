#include "ir/string_codes.h"

#include <algorithm>
#include <numeric>
#include <string_view>
#include <vector>

#include "graph/string_tensor.h"
#include "ir/evaluate.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"
#include "ir/ops/searching.h"

namespace ge::ir {
namespace {

bool HoldsStrings(const Datum& datum) {
  return datum.is_tensor() && datum.dtype() == DT_STRING;
}

// A scatter that adds or multiplies would do so with the codes.
bool CombinesElements(const Op& op) {
  const auto* elements = op.As<ScatterElements>();
  const auto* slices = op.As<ScatterND>();
  return (elements && elements->update != Update::kReplace) ||
         (slices && slices->update != Update::kReplace);
}

// Whether `result`, one of those of an op that was given codes, holds codes.
bool IsMadeOfCodes(const Op& op, size_t result, DataType dtype) {
  if (op.As<Unique>()) return false;  // It gives positions.
  return dtype == DT_INT64 && (result == 0 || op.As<Split>());
}

// The shape rule on `operands` with `stand_in` for the type of strings.
absl::StatusOr<Types> InferWith(DataType stand_in, const Op& op,
                                const Operands& operands) {
  Types types(operands.size());
  std::vector<const ValueType*> present(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands.has(i)) continue;
    types[i] = operands[i];
    if (types[i].dtype == DT_STRING) types[i].dtype = stand_in;
    present[i] = &types[i];
  }
  return op.Infer(Operands(present));
}

}  // namespace

bool NeedsCodes(const Op& op, const Operands& operands) {
  if (op.traits().strings == Strings::kRead) return false;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands.has(i) && operands[i].dtype == DT_STRING) return true;
  }
  return false;
}

absl::StatusOr<Types> InferOnCodes(const Op& op, const Operands& operands) {
  if (op.traits().strings == Strings::kRefused || CombinesElements(op)) {
    return InvalidArgument("expected numbers, got strings");
  }
  // With two stand-ins, strings pass neither for indices nor for the type of
  // another operand.
  GE_ASSIGN_OR_RETURN(Types results, InferWith(DT_INT64, op, operands));
  if (!InferWith(DT_FLOAT, op, operands).ok()) {
    return InvalidArgument("strings cannot be mixed with numbers here");
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (IsMadeOfCodes(op, i, results[i].dtype)) results[i].dtype = DT_STRING;
  }
  return results;
}

absl::StatusOr<Data> EvaluateOnCodes(const Op& op, Arguments arguments) {
  std::vector<std::string_view> table = {""};
  Data coded(arguments.begin(), arguments.end());
  for (Datum& argument : coded) {
    if (!HoldsStrings(argument)) continue;
    const std::vector<std::string_view> texts = StringsOf(argument.tensor());
    GE_ASSIGN_OR_RETURN(argument, AllocateTensor(DT_INT64, argument.dims()));
    const auto codes = MutableElementsOf<int64_t>(argument.tensor());
    std::iota(codes.begin(), codes.end(), std::ssize(table));
    table.insert(table.end(), texts.begin(), texts.end());
  }
  if (op.traits().strings == Strings::kCompared) {
    std::vector<std::string_view> sorted = table;
    std::ranges::sort(sorted);
    for (size_t i = 0; i < coded.size(); ++i) {
      if (!HoldsStrings(arguments[i])) continue;
      for (int64_t& code : MutableElementsOf<int64_t>(coded[i].tensor())) {
        code = std::ranges::lower_bound(sorted, table[code]) - sorted.begin();
      }
    }
    table = std::move(sorted);
  }
  GE_ASSIGN_OR_RETURN(Data results, EvaluateOp(op, coded));
  for (size_t i = 0; i < results.size(); ++i) {
    if (!IsMadeOfCodes(op, i, results[i].dtype())) continue;
    const auto codes = ElementsOf<int64_t>(results[i].tensor());
    GE_ASSIGN_OR_RETURN(results[i],
                        MakeStringTensor(results[i].dims(), [&](int64_t at) {
                          return table[codes[at]];
                        }));
  }
  return results;
}

}  // namespace ge::ir
