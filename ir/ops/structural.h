#ifndef GEARSHIFT_IR_OPS_STRUCTURAL_H_
#define GEARSHIFT_IR_OPS_STRUCTURAL_H_

#include <cstdint>
#include <string>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that stand for other ops.
namespace ge::ir {

// Ops that an executor runs as one step. The operands are the inputs of `body`,
// and the results its outputs.
struct Fused {
  static constexpr OpTraits kTraits = {
      .name = "Fused", .min_operands = 0, .max_operands = kVariadic};
  GraphPtr body;
  void Fields(AttributeVisitor& visit) { visit("body", body); }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// A foreign operator that no bridge could lower. It can be shown and saved, but
// not run. Its results have the types that the model declares, if any.
struct Opaque {
  static constexpr OpTraits kTraits = {.name = "Opaque",
                                       .min_operands = 0,
                                       .max_operands = kVariadic,
                                       .takes_containers = true,
                                       .random = true};
  std::string type;    // As the model names it.
  std::string reason;  // Empty if only the unknown types of its operands were
                       // in the way.
  int64_t results = 1;
  void Fields(AttributeVisitor& visit) {
    visit("type", type);
    visit("reason", reason);
    visit("results", results);
  }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_STRUCTURAL_H_
