#ifndef GEARSHIFT_IR_OPS_OPAQUE_H_
#define GEARSHIFT_IR_OPS_OPAQUE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

namespace ge::ir {

// A foreign node that its bridge could not lower. It cannot run, but holds all
// that lowering it later takes: see adapters/opaque_node.h. Its results have
// the types that the model declares, if any.
struct Opaque {
  static constexpr OpTraits kTraits = {.name = "Opaque",
                                       .min_operands = 0,
                                       .max_operands = kVariadic,
                                       .takes_containers = true,
                                       .random = true};
  std::string type;    // As the model names it, with its domain.
  std::string reason;  // Empty if only unknown types were in the way.
  int64_t results = 1;
  // The front end that can lower it. Empty if none ever will.
  std::string bridge;
  int64_t version = 0;  // Of the operator set.
  // The positions of the inputs that are absent, and so are no operands.
  std::vector<int64_t> absent;
  std::vector<int64_t> declared_ranks;  // Of the inputs, or -1.
  // For each of its subgraphs, how many values it takes from around the node.
  // They are the last operands of the node, and the last inputs of the graph.
  std::vector<int64_t> captures;
  // The foreign node's own attributes. Their names, unlike those of the fields
  // above, hold a dot.
  Attributes foreign;

  void Fields(AttributeVisitor& visit) {
    visit("type", type);
    visit("reason", reason);
    visit("results", results);
    visit("bridge", bridge);
    visit("version", version);
    visit("absent", absent);
    visit("declared_ranks", declared_ranks);
    visit("captures", captures);
  }
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_OPAQUE_H_
