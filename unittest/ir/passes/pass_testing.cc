#include "unittest/ir/passes/pass_testing.h"

#include <optional>
#include <ostream>
#include <sstream>
#include <string>
#include <vector>

#include "ir/evaluate.h"
#include "ir/ops/structural.h"
#include "ir/text.h"

namespace ge::ir {
namespace {

std::string Canonical(const Graph& graph) {
  return PrintText(graph, {.canonical = true});
}

struct RewriteMatcher {
  using is_gtest_matcher = void;

  bool MatchAndExplain(const std::string& text,
                       testing::MatchResultListener* listener) const {
    const Graph before = ParseOrDie(text);
    const Graph after = Rewritten(passes, text);
    *listener << "which becomes\n" << print(after) << "\n";
    if (print(after) != expected.value_or(print(before))) return false;
    if (!expected) return true;
    const Data inputs = RandomInputs(before);
    const absl::StatusOr<Data> old_results = EvaluateGraph(before, inputs);
    const absl::StatusOr<Data> new_results = EvaluateGraph(after, inputs);
    if (!old_results.ok() || !new_results.ok()) {
      *listener << old_results.status() << ", " << new_results.status();
      return false;
    }
    return IsCloseTo(*old_results).MatchAndExplain(*new_results, listener);
  }
  void DescribeTo(std::ostream* out) const {
    *out << "after " << passes << " is\n" << expected.value_or("unchanged");
  }
  void DescribeNegationTo(std::ostream* out) const { DescribeTo(out); }

  std::string passes;
  std::string (*print)(const Graph&);
  std::optional<std::string> expected;
};

}  // namespace

testing::Matcher<std::string> RewritesTo(const std::string& passes,
                                         const std::string& expected) {
  return RewriteMatcher{passes, Canonical, Canonical(ParseOrDie(expected))};
}

testing::Matcher<std::string> RewritesToOps(const std::string& passes,
                                            const std::string& expected) {
  return RewriteMatcher{passes, OpsOf, expected};
}

testing::Matcher<std::string> KeepsResultsThrough(const std::string& passes) {
  return RewriteMatcher{passes, [](const Graph&) { return std::string(); }, ""};
}

testing::Matcher<std::string> IsKeptBy(const std::string& passes) {
  return RewriteMatcher{passes, Canonical, std::nullopt};
}

Passes PassesNamed(const std::string& passes) {
  if (passes == "simplify") return SimplificationPasses();
  if (passes == "all") return DefaultPasses();
  Passes found;
  std::istringstream names(passes);
  for (std::string name; std::getline(names, name, ',');) {
    found.push_back(FindPass(name).value());
  }
  return found;
}

Graph Rewritten(const std::string& passes, const std::string& text) {
  Graph graph = ParseOrDie(text);
  EXPECT_OK(RunPasses(graph, PassesNamed(passes)));
  return graph;
}

std::string OpsOf(const Graph& graph) {
  const auto name = [](const Node& node) { return node.op().name(); };
  return StrJoin(graph.nodes(), " ", [&](const Node& node) {
    const Fused* fused = node.As<Fused>();
    return fused ? StrJoin(fused->body->nodes(), "+", name)
                 : std::string(name(node));
  });
}

std::string Weights(const std::vector<int64_t>& dims, float low) {
  static uint64_t seed = 0;
  const GeTensor tensor = RandomTensor(DT_FLOAT, dims, ++seed);
  const auto shifted = [&](float value) { return value + 1 + low; };
  return StrCat("f32", FormatList(dims), " {",
                StrJoin(ElementsOf<float>(tensor), ",", shifted), "}");
}

}  // namespace ge::ir
