#ifndef GEARSHIFT_UNITTEST_ENGINE_ENGINE_TESTING_H_
#define GEARSHIFT_UNITTEST_ENGINE_ENGINE_TESTING_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/compile/model.h"
#include "unittest/ir/graph_testing.h"  // IWYU pragma: export

namespace ge::engine {

// Parses `text`, and gives each constant that is written `{...}` seeded data.
ir::Graph WithRandomWeights(std::string_view text);

// A failure fails the test and gives null.
std::shared_ptr<const Model> CompileText(std::string_view text,
                                         const CompileOptions& options = {});

// The kernel of each step that a run takes, in order.
std::vector<std::string> KernelsOf(const Model& model);

// Each node that the placer left on the CPU, as "Op: reason". Shape arithmetic
// always stays there, and is left out.
std::vector<std::string> WorkOnCpu(const Model& model);

// Expects the graph of `text` to use `kernel`, if one is named, and to give the
// reference's answer with each instruction set: on one thread, on three, and
// on two with tiny caches. The last two use paired products where they can.
void ExpectMatchesReference(std::string_view text, std::string_view kernel,
                            const ir::SymbolValues& symbols = {},
                            double tolerance = 1e-5);

}  // namespace ge::engine

#endif  // GEARSHIFT_UNITTEST_ENGINE_ENGINE_TESTING_H_
