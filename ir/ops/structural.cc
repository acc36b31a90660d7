#include "ir/ops/structural.h"

#include <algorithm>
#include <utility>

#include "graph/graph.h"
#include "ir/ops/op_adapter.h"

namespace ge::ir {

absl::StatusOr<Types> Fused::Infer(const Operands& in) const {
  if (!body) return InvalidArgument("attribute \"body\" is required");
  return InferGraph(*body, in);
}

absl::Status Fused::Reference(Arguments in, Results out) const {
  GE_ASSIGN_OR_RETURN(Data results, EvaluateGraph(*body, in));
  std::ranges::move(results, out.begin());
  return absl::OkStatus();
}

void AddStructuralOps(OpDefinitions& ops) { AddOps<Fused>(ops); }

}  // namespace ge::ir
