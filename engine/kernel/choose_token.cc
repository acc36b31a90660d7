#include "engine/kernel/choose_token.h"

#include "ir/ops/op_adapter.h"
#include "ir/ops/shape_rules.h"

namespace ge::engine {

absl::StatusOr<ir::ValueType> ChooseToken::Infer(const ir::Operands& in) {
  GE_RETURN_IF_ERROR(ir::RequireFloat(in[0], "the logits"));
  GE_RETURN_IF_ERROR(ir::RequireMinRank(in[0], 2, "the logits"));
  const ir::Dim batch = in[0].dim(0);
  GE_RETURN_IF_ERROR(
      ir::RequireShape(in[1], {batch, kTokenRuleWords}, "the rules"));
  if (in[2].dim(1) != 0) {
    GE_RETURN_IF_ERROR(
        ir::RequireShape(in[2], {batch, in[0].dim(-1)}, "the marks"));
  }
  if (in[0].ElementCount() == 0) return InvalidArgument("there are no logits");
  return ir::ValueType::Tensor(DT_INT64, ir::Dims{batch});
}

absl::Status ChooseToken::Reference(ir::Arguments /*in*/, ir::Results /*out*/) {
  return Internal("ChooseToken runs only on an accelerator");
}

ir::OpPtr ChooseTokenOp() {
  const ChooseToken op;
  return ir::OpAdapter<ChooseToken, ir::MemberRules>::FromStruct(&op);
}

}  // namespace ge::engine
