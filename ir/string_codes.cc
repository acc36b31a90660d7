#include "ir/string_codes.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/string_tensor.h"
#include "ir/evaluate.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/searching.h"
#include "ir/ops/shape_rules.h"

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

// The strings that codes stand for, which are those of some tensors in a row.
class CodeBook {
 public:
  // Gives each string of `texts` a new code.
  absl::StatusOr<GeTensor> Add(const GeTensor& texts) {
    GE_ASSIGN_OR_RETURN(GeTensor codes,
                        AllocateTensor(DT_INT64, DimsOf(texts)));
    const auto elements = MutableElementsOf<int64_t>(codes);
    std::iota(elements.begin(), elements.end(), starts_.back());
    tensors_.push_back(texts);
    starts_.push_back(starts_.back() + std::ssize(elements));
    return codes;
  }

  std::string_view operator[](int64_t code) const {
    if (code == 0) return "";
    const size_t i =
        std::ranges::upper_bound(starts_, code) - starts_.begin() - 1;
    return StringAt(tensors_[i], code - starts_[i]);
  }

 private:
  std::vector<GeTensor> tensors_;
  std::vector<int64_t> starts_ = {1};  // The first code of each, and the next.
};

// For Unique: codes in the order of the strings.
void RankCodes(const CodeBook& book, std::span<int64_t> codes) {
  std::vector<std::string_view> sorted;
  for (const int64_t code : codes) sorted.push_back(book[code]);
  std::ranges::sort(sorted);
  for (int64_t& code : codes) {
    code = std::ranges::lower_bound(sorted, book[code]) - sorted.begin();
  }
}

// For Equal: a string of either list gets the code of its first twin in the
// shorter one, if there is any.
void MergeCodes(const CodeBook& book, std::span<int64_t> few,
                std::span<int64_t> many) {
  if (few.size() > many.size()) std::swap(few, many);
  std::unordered_map<std::string_view, int64_t> known;
  for (int64_t& code : few)
    code = known.try_emplace(book[code], code).first->second;
  for (int64_t& code : many) {
    const auto twin = known.find(book[code]);
    if (twin != known.end()) code = twin->second;
  }
}

// Without codes, since a few strings are often taken from a great many.
absl::StatusOr<Data> GatherStrings(const Gather& op, const Datum& x,
                                   const Datum& indices) {
  const int64_t axis = FromStart(op.axis, x.rank());
  const AroundAxis source(x.dims(), axis);
  GE_ASSIGN_OR_RETURN(const Extents picks, ReadIndices(indices, source.extent));
  Extents dims = x.dims();
  dims.insert(dims.erase(dims.begin() + axis), indices.dims().begin(),
              indices.dims().end());
  const auto text_at = [&](int64_t at) {
    const int64_t run = at / source.inner;
    const int64_t from = run / std::ssize(picks) * source.extent +
                         picks[run % std::ssize(picks)];
    return StringAt(x.tensor(), from * source.inner + at % source.inner);
  };
  GE_ASSIGN_OR_RETURN(GeTensor picked, MakeStringTensor(dims, text_at));
  return Data{std::move(picked)};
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
  if (const auto* gather = op.As<Gather>())
    return GatherStrings(*gather, arguments[0], arguments[1]);
  CodeBook book;
  Data coded(arguments.begin(), arguments.end());
  for (Datum& argument : coded) {
    if (!HoldsStrings(argument)) continue;
    GE_ASSIGN_OR_RETURN(argument, book.Add(argument.tensor()));
  }
  if (op.traits().strings == Strings::kCompared) {
    const auto codes = [&](size_t i) {
      return MutableElementsOf<int64_t>(coded[i].tensor());
    };
    coded.size() == 1 ? RankCodes(book, codes(0))
                      : MergeCodes(book, codes(0), codes(1));
  }
  GE_ASSIGN_OR_RETURN(Data results, EvaluateOp(op, coded));
  for (size_t i = 0; i < results.size(); ++i) {
    if (!IsMadeOfCodes(op, i, results[i].dtype())) continue;
    const auto codes = ElementsOf<int64_t>(results[i].tensor());
    GE_ASSIGN_OR_RETURN(results[i],
                        MakeStringTensor(results[i].dims(), [&](int64_t at) {
                          return book[codes[at]];
                        }));
  }
  return results;
}

}  // namespace ge::ir
