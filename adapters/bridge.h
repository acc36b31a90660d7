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
  // Names operators that are not supported on purpose. `reason` is whole
  // sentences, with the remedy if there is one.
  struct Omission {
    std::vector<std::string> types;
    std::string reason;
  };
  void Omit(Omission omission) { omissions_.push_back(std::move(omission)); }
  const std::vector<Omission>& omissions() const { return omissions_; }
  void set_conform(Conform conform) { conform_ = conform; }

  const std::string& front_end() const { return front_end_; }
  bool Has(std::string_view type) const { return functions_.contains(type); }
  // Sorted.
  std::vector<std::string> OperatorTypes() const;

  // Adds `node` to `graph` and gives its outputs, named as in the model. One
  // that is unsupported, malformed or cannot be typed becomes opaque.
  // `has_gaps` tells whether an earlier node was unsupported, and is kept so.
  absl::StatusOr<ir::Values> Lower(const ForeignNode& node, ir::Graph& graph,
                                   bool& has_gaps) const;

  // For an operator function that is made of this bridge's operator `type`.
  // Gives `outputs` values, which are placeholders once `b` has failed.
  ir::Values Emit(ir::Builder& b, std::string_view type, int64_t version,
                  ir::Values inputs, ForeignAttributes attributes = {},
                  size_t outputs = 1) const;

 private:
  struct Function {
    OneOutput one = nullptr;
    ManyOutputs many = nullptr;
  };

  // Lower() with an error in place of an opaque node. It then leaves `graph` as
  // it was. `dispatches` counts the inputs whose rank has been assumed.
  absl::StatusOr<ir::Values> TryToLower(const ForeignNode& node,
                                        ir::Graph& graph,
                                        int dispatches = 0) const;

  absl::Status RefuseUnknown(const std::string& type) const;

  std::string front_end_;
  std::map<std::string, Function, std::less<>> functions_;
  std::vector<Omission> omissions_;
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
