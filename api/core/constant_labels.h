#ifndef GEARSHIFT_API_CORE_CONSTANT_LABELS_H_
#define GEARSHIFT_API_CORE_CONSTANT_LABELS_H_

#include <map>
#include <vector>

#include "api/core/axis_map.h"
#include "base/status.h"
#include "graph/graph.h"

namespace ge::api {

// Carries the formats of constants through a graph that is being built, and
// converts such a value where an op reads it in another format.
class ConstantLabels {
 public:
  void Set(const ir::Value* constant, Format format);

  // Adds a node, after the Transposes that its operands need, and gives its
  // results. A failure adds nothing.
  absl::StatusOr<ir::Values> Emit(ir::Graph& graph, const ir::OpPtr& op,
                                  const ir::Values& operands);

  // Refuses a guess at a format that later nodes have proved wrong.
  absl::Status CheckGuesses() const;

 private:
  Format LabelOf(const ir::Value* value) const;
  // The format in which operands that share their axes should meet, or ND.
  Format CommonFormat(const ir::Values& operands) const;
  absl::StatusOr<ir::Values> EmitIn(Format common, ir::Graph& graph,
                                    const ir::OpPtr& op, ir::Values operands);

  AxisMap axes_;
  // Of the values whose axes all come from labelled constants.
  std::map<const ir::Value*, Format> labels_;
  // The values that met a constant before anything told their own format.
  struct Guess {
    const ir::Value* value;
    Format label;    // Of the constant.
    Format guessed;  // In which the two met.
  };
  std::vector<Guess> guesses_;
};

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_CONSTANT_LABELS_H_
