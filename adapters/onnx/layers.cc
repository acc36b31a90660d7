#include "adapters/onnx/layers.h"

#include <algorithm>

#include "ir/ops/shape_rules.h"
#include "ir/weights/derived_constant.h"

namespace ge::onnx {
namespace {

Value* MoveChannels(NodeContext& n, Value* x, bool to_last) {
  emit::Axes perm = emit::AxisRange(0, n.RankOf(x));
  if (perm.size() < 3)
    return n.Invalid("the input must have rank 3 or more, got ", x->type);
  std::rotate(perm.begin() + 1, to_last ? perm.begin() + 2 : perm.end() - 1,
              perm.end());
  return emit::Transpose(n, x, perm);
}

}  // namespace

Value* WithChannelsLast(NodeContext& n, Value* x) {
  return MoveChannels(n, x, true);
}

Value* WithChannelsFirst(NodeContext& n, Value* x) {
  return MoveChannels(n, x, false);
}

Values EntriesOf(NodeContext& n, Value* x, int64_t count) {
  Require(n, ir::RequireMinRank(x->type, 1, "an input"));
  Require(n, ir::RequireExtent(x->type.dim(0), count,
                               "the first axis of an input"));
  Values entries;
  if (n.ok() && ir::IsPlainData(x->constant()) && x->type.dtype != DT_STRING) {
    for (const ir::ConstantPtr& part : ir::DeriveParts(x->constant())) {
      entries.push_back(
          n.graph().AddConstant(part, StrCat(x->name, ".", entries.size())));
    }
  }
  while (std::ssize(entries) < count)
    entries.push_back(emit::Gather(n, x, entries.size()));
  return entries;
}

Value* VectorAsRow(NodeContext& n, Value* x) {
  return x->type.rank() == 1 ? emit::Unsqueeze(n, x, {0}) : x;
}

}  // namespace ge::onnx
