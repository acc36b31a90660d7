#include <algorithm>
#include <optional>
#include <utility>

#include "ir/ops/contractions.h"
#include "ir/passes/passes.h"
#include "ir/passes/shape_utils.h"

namespace ge::ir::passes {
namespace {

bool SwapsLastTwoAxes(const Node* node) {
  std::optional<Axes> perm = PermutationOf(node);
  if (!perm || perm->size() < 2) return false;
  std::swap(perm->back(), (*perm)[perm->size() - 2]);
  return std::ranges::is_sorted(*perm);
}

// MatMul(Transpose(a), b) => MatMul(a, b, transpose_a), and the same for b
void FoldIntoProduct(Node& root, Rewriter& rewriter) {
  if (!root.Is<MatMul>()) return;
  MatMul product = *root.As<MatMul>();
  Values operands = root.operands();
  const auto absorb = [](Value*& operand, bool& flag) {
    if (!SwapsLastTwoAxes(operand->producer())) return;
    operand = operand->producer()->operand(0);
    flag = !flag;
  };
  absorb(operands[0], product.transpose_a);
  absorb(operands[1], product.transpose_b);
  if (operands != root.operands()) rewriter.Replace(product, operands);
}

}  // namespace

absl::Status FoldTransposes(Rewriter& rewriter) {
  return rewriter.Apply({FoldIntoProduct});
}

}  // namespace ge::ir::passes
