#ifndef GEARSHIFT_IR_PASSES_USER_PASSES_H_
#define GEARSHIFT_IR_PASSES_USER_PASSES_H_

#include <string>

#include "ir/passes/pass.h"

// The passes that the host program adds, for the life of the process.
namespace ge::ir {

// If `after` names one of SimplificationPasses(), the pass follows the first
// run of that one there. Otherwise it runs only when it is asked for by name.
// It takes the place of an earlier pass of the user's that has its name.
absl::Status RegisterPass(Pass pass, const std::string& after);

// The passes that can be asked for by name. The user's then rewrite subgraphs
// too, as they do when those are compiled.
Passes AllPasses();

// `passes` with those that are registered to follow one of them.
Passes WithFollowers(Passes passes);
bool HasFollowers();

// "opfusion" for "OpFusionPass" and "op-fusion". Names with one key are equal.
std::string PassKey(std::string_view name);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_PASSES_USER_PASSES_H_
