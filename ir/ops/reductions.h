#ifndef GEARSHIFT_IR_OPS_REDUCTIONS_H_
#define GEARSHIFT_IR_OPS_REDUCTIONS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that combine the elements along axes.
namespace ge::ir {

enum class Combiner { kSum, kMean, kMax, kMin, kProduct };

// Reduce(x, axes?) over the operand's axes if it is there, and otherwise the
// attribute's. No axes means no change. An empty range gives the combiner's
// identity (NaN for a mean), and NaN propagates.
template <Combiner kHow>
struct Reduce {
  static constexpr std::array<std::string_view, 5> kNames = {
      "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"};
  static constexpr OpTraits kTraits = {
      .name = kNames[static_cast<size_t>(kHow)],
      .kind = OpKind::kReduction,
      .max_operands = 2,
      .shape_operands = 0b10};
  std::vector<int64_t> axes;
  bool keep_dims = false;
  void Fields(AttributeVisitor& visit) {
    visit("axes", axes);
    visit("keep_dims", keep_dims);
  }
};
using ReduceSum = Reduce<Combiner::kSum>;
using ReduceMean = Reduce<Combiner::kMean>;
using ReduceMax = Reduce<Combiner::kMax>;
using ReduceMin = Reduce<Combiner::kMin>;
using ReduceProd = Reduce<Combiner::kProduct>;

// Any of the five, for code that treats them alike.
struct Reduction {
  Combiner how = Combiner::kSum;
  std::vector<int64_t> axes;
  bool keep_dims = false;
};
std::optional<Reduction> AsReduction(const Op& op);
OpPtr MakeOp(const Reduction& reduction);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_REDUCTIONS_H_
