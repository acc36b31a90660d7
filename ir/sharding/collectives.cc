#include "ir/sharding/collectives.h"

#include "ir/ops/op_adapter.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

absl::Status NeedsRanks() {
  return Unimplemented("a collective runs only in a parallel model");
}

}  // namespace

absl::StatusOr<Types> AllReduce::Infer(const Operands& in) const {
  return Types{TensorLike(in[0]), TensorLike(in[1])};
}

absl::Status AllReduce::Reference(Arguments /*in*/, Results /*out*/) const {
  return NeedsRanks();
}

absl::StatusOr<Types> AllGather::Infer(const Operands& in) const {
  GE_ASSIGN_OR_RETURN(const Dims sizes, ReadInts(in[1], 2, "the sizes"));
  ValueType whole = TensorLike(in[0]);
  if (whole.shape) {
    GE_ASSIGN_OR_RETURN(const int64_t at, NormalizeAxis(axis, whole.rank()));
    (*whole.shape)[at] = sizes[1];
  }
  return Types{whole, TensorLike(in[2])};
}

absl::Status AllGather::Reference(Arguments /*in*/, Results /*out*/) const {
  return NeedsRanks();
}

OpPtr MakeOp(const AllReduce& op) {
  return OpAdapter<AllReduce, MemberRules>::FromStruct(&op);
}

OpPtr MakeOp(const AllGather& op) {
  return OpAdapter<AllGather, MemberRules>::FromStruct(&op);
}

}  // namespace ge::ir
