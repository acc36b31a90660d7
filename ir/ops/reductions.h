#ifndef GEARSHIFT_IR_OPS_REDUCTIONS_H_
#define GEARSHIFT_IR_OPS_REDUCTIONS_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that combine the elements along axes.
namespace ge::ir {

enum class Combiner { kSum, kMean, kMax, kMin, kProduct };

constexpr OpTraits ReductionTraits(Combiner how) {
  OpTraits traits = {.operands = "x, axes?",
                     .kind = OpKind::kReduction,
                     .shape_operands = 0b10};
  const auto named = [&](std::string_view name, std::string_view meaning) {
    traits.name = name;
    traits.meaning = meaning;
    return traits;
  };
  switch (how) {
    case Combiner::kSum:
      return named("ReduceSum",
                   "Adds up the elements of `x` along `axes`. The sum of no "
                   "elements is 0.");
    case Combiner::kMean:
      return named(
          "ReduceMean",
          "Gives the mean of the elements of `x` along `axes`. An integer mean "
          "rounds toward zero, and the mean of no floats is NaN.");
    case Combiner::kMax:
      return named(
          "ReduceMax",
          "Gives the largest element of `x` along `axes`, or NaN if there is "
          "one. With no elements, it gives the lowest value of the data type.");
    case Combiner::kMin:
      return named("ReduceMin",
                   "Gives the smallest element of `x` along `axes`, or NaN if "
                   "there is one. With no elements, it gives the highest value "
                   "of the data type.");
    case Combiner::kProduct:
      return named("ReduceProd",
                   "Multiplies the elements of `x` along `axes`. The product "
                   "of no elements is 1.");
  }
  return traits;
}

template <Combiner kHow>
struct Reduce {
  static constexpr OpTraits kTraits = ReductionTraits(kHow);
  std::vector<int64_t> axes;
  bool keep_dims = false;
  void Fields(AttributeVisitor& visit) {
    visit("axes", axes,
          "The axes to reduce. The operand `axes`, an integer vector, replaces "
          "this list if it is given. Unlike in ONNX, an empty list leaves `x` "
          "unchanged.");
    visit("keep_dims", keep_dims,
          "Keeps the reduced axes, with an extent of 1.");
  }
  Cuts ShardingCuts(const Node& node) const;
};
using ReduceSum = Reduce<Combiner::kSum>;
using ReduceMean = Reduce<Combiner::kMean>;
using ReduceMax = Reduce<Combiner::kMax>;
using ReduceMin = Reduce<Combiner::kMin>;
using ReduceProd = Reduce<Combiner::kProduct>;

// Stands for any of the five ops, for code that treats them alike.
struct Reduction {
  Combiner how = Combiner::kSum;
  std::vector<int64_t> axes;
  bool keep_dims = false;
};
std::optional<Reduction> AsReduction(const Op& op);
OpPtr MakeOp(const Reduction& reduction);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_REDUCTIONS_H_
