#ifndef GEARSHIFT_IR_PASSES_USER_RULE_H_
#define GEARSHIFT_IR_PASSES_USER_RULE_H_

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>

#include "ir/passes/pass.h"

// A pass that a user makes of one pattern and its replacement.
namespace ge::ir {

// What a pattern found, apart from the graph that is being rewritten.
struct Match {
  // The nodes that matched. What they read from outside are its inputs and
  // constants, and its one output is the value that is to be replaced.
  GraphPtr graph;
  std::map<std::string, const Value*> values;  // By their names in the pattern.
};

// Gives a graph with the same inputs to stand in for the match, or null to
// leave it. Any thread may call it.
using Replacer = std::function<absl::StatusOr<GraphPtr>(const Match&)>;

// The texts are those of ir/passes/expression.h. The pass replaces a match only
// if nothing else reads its inner values, and never matches what it has made.
absl::StatusOr<Pass> MakeUserRule(std::string name, const std::string& pattern,
                                  std::variant<std::string, Replacer> heir);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_PASSES_USER_RULE_H_
