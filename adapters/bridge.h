#ifndef GEARSHIFT_ADAPTERS_BRIDGE_H_
#define GEARSHIFT_ADAPTERS_BRIDGE_H_

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "adapters/node_context.h"  // IWYU pragma: export

namespace ge {

// The operators of one front end, each with the function that emits our ops
// for it. adapters/bridge_registry.h lists the bridges.
class Bridge {
 public:
  // A function gives the node's outputs in order. It may give more than the
  // node asks for, and null for one that it does not ask for.
  using OneOutput = ir::Value* (*)(NodeContext&);
  using ManyOutputs = ir::Values (*)(NodeContext&);
  // Makes the results of a lowered node agree with what the model declares.
  using Conform = absl::Status (*)(const ForeignNode&, ir::Values& results,
                                   ir::Graph&);

  explicit Bridge(std::string front_end) : front_end_(std::move(front_end)) {}

  void Add(std::string_view type, OneOutput lower);
  void Add(std::string_view type, ManyOutputs lower);
  void set_conform(Conform conform) { conform_ = conform; }

  const std::string& front_end() const { return front_end_; }
  bool Has(std::string_view type) const { return functions_.contains(type); }
  // Sorted.
  std::vector<std::string> OperatorTypes() const;

  // Adds `node` to `graph` and gives its outputs, named as in the model. One
  // that cannot be lowered becomes opaque; one that is malformed is an error.
  // `has_gaps` tells whether an earlier node became opaque, and is kept so.
  absl::StatusOr<ir::Values> Lower(const ForeignNode& node, ir::Graph& graph,
                                   bool& has_gaps) const;

 private:
  struct Function {
    OneOutput one = nullptr;
    ManyOutputs many = nullptr;
  };

  std::string front_end_;
  std::map<std::string, Function, std::less<>> functions_;
  Conform conform_ = nullptr;
};

// node "conv1" (Conv): how messages point at a foreign node.
std::string Describe(const ForeignNode& node);

// Names `results` as the node's outputs. Values from before `first_id` only
// pass through the node, and keep their names.
void NameResults(const ForeignNode& node, size_t first_id,
                 const ir::Values& results);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_BRIDGE_H_
