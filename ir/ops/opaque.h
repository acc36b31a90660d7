#ifndef GEARSHIFT_IR_OPS_OPAQUE_H_
#define GEARSHIFT_IR_OPS_OPAQUE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

namespace ge::ir {

struct Opaque {
  static constexpr OpTraits kTraits = {
      .name = "Opaque",
      .operands = "inputs...",
      .meaning =
          "Stands for a node of an imported model that its bridge could not "
          "lower, with the `inputs` of that node. It cannot run, but it keeps "
          "all that is needed to lower it later, including the attributes of "
          "the node under names that hold a dot. Its results have the types "
          "that the model declares, if any.",
      .takes_containers = true,
      .random = true,
  };
  std::string type;
  std::string reason;
  bool invalid = false;
  int64_t results = 1;
  std::string bridge;
  int64_t version = 0;
  std::vector<int64_t> absent;
  std::vector<int64_t> declared_ranks;
  std::vector<int64_t> captures;
  // The foreign node's own attributes, as adapters/opaque_node.h stores them.
  Attributes foreign;

  void Fields(AttributeVisitor& visit) {
    visit("type", type, "The operator as the model names it, with its domain.");
    visit("reason", reason,
          "Why the node was not lowered. It is empty if only unknown types "
          "were in the way.");
    visit("invalid", invalid,
          "Whether the node is malformed or cannot be typed, rather than "
          "unsupported.");
    visit("results", results, "The number of results.");
    visit("bridge", bridge,
          "The bridge that can lower the node. It is empty if none ever "
          "will.");
    visit("version", version, "The version of the operator set.");
    visit("absent", absent,
          "The positions of the inputs that are absent, and so are not among "
          "the operands.");
    visit("declared_ranks", declared_ranks,
          "The rank that the model declares for each input, or -1.");
    visit("captures", captures,
          "For each subgraph, the number of values that it reads from outside. "
          "They are the last operands of the node, and the last inputs of the "
          "subgraph.");
  }
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_OPAQUE_H_
