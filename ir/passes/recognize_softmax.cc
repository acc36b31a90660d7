#include <optional>

#include "ir/ops/elementwise.h"
#include "ir/ops/normalization.h"
#include "ir/ops/reductions.h"
#include "ir/passes/passes.h"
#include "ir/passes/shape_utils.h"

namespace ge::ir::passes {
namespace {

// With d = x - Max(x):
//   Exp(d) / Sum(Exp(d)) => Softmax(x)
//   d - Log(Sum(Exp(d))) => Softmax(x, log)
//
// Without the maximum, the quotient overflows where Softmax does not.
void Recognize(Node& root, Rewriter& rewriter) {
  Value* x = nullptr;
  Value* d = nullptr;
  Node* max = nullptr;
  Node* sum = nullptr;
  const auto is_made_of = [&](const Pattern& total) {
    return rewriter.Match(root, OneOf({Is<Div>({Is<Exp>({&d}), total}),
                                       Is<Sub>({&d, Is<Log>({total})})}));
  };
  if (!is_made_of(Is<ReduceSum>({Is<Exp>({&d})}, &sum)) ||
      !rewriter.Match(d, Is<Sub>({&x, Is<ReduceMax>({&x}, &max)}))) {
    return;
  }
  const std::optional<Axes> axes = ReducedAxes(*sum);
  if (axes && axes->size() == 1 && axes == ReducedAxes(*max) &&
      sum->As<ReduceSum>()->keep_dims && max->As<ReduceMax>()->keep_dims) {
    rewriter.Collapse(
        Softmax{.axis = axes->front() - x->type.rank(), .log = root.Is<Sub>()},
        {x});
  }
}

}  // namespace

absl::Status RecognizeSoftmax(Rewriter& rewriter) {
  return rewriter.Apply({Recognize});
}

}  // namespace ge::ir::passes
