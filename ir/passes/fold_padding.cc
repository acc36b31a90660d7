#include <optional>
#include <vector>

#include "base/checked_math.h"
#include "ir/ops/contractions.h"
#include "ir/ops/movement.h"
#include "ir/passes/passes.h"

namespace ge::ir::passes {
namespace {

// Conv(Pad(x) with zeros around the spatial axes) => Conv(x) with wider pads
void FoldIntoConv(Node& root, Rewriter& rewriter) {
  Value* x = nullptr;
  Value* amounts = nullptr;
  Node* pad = nullptr;
  if (!rewriter.Match(root, Is<Conv>({Is<Pad>({&x, &amounts}, &pad)}))) return;
  Conv conv = *root.As<Conv>();
  const auto pads = amounts->type.StaticElements();
  if (!pads || pads->size() < 6 ||
      pad->As<Pad>()->mode != Pad::Mode::kConstant ||
      (pad->operand(2) != nullptr && ScalarOf(pad->operand(2)) != 0) ||
      conv.window.padding != Window::Padding::kExplicit ||
      conv.window.ceil_mode) {
    return;
  }
  const size_t rank = pads->size() / 2;
  conv.window.pads.resize(2 * (rank - 2));
  auto total = conv.window.pads.begin();
  for (size_t i = 0; i < pads->size(); ++i) {
    const int64_t amount = (*pads)[i];
    if (i % rank < 2) {
      if (amount != 0) return;
      continue;
    }
    const std::optional<int64_t> sum = CheckedAdd(*total, amount);
    if (amount < 0 || !sum) return;
    *total++ = *sum;
  }
  rewriter.Replace(conv, {x, root.operand(1), root.operand(2)});
}

}  // namespace

absl::Status FoldPadding(Rewriter& rewriter) {
  return rewriter.Apply({FoldIntoConv});
}

}  // namespace ge::ir::passes
