#include "unittest/ir/ops/op_testing.h"

#include <optional>
#include <string>

#include "absl/strings/str_split.h"
#include "ir/builder.h"
#include "ir/evaluate.h"
#include "ir/text.h"
#include "unittest/status_matchers.h"

namespace ge::ir {
namespace {

// Names the result of a last statement that is only a call.
std::string WithResultName(std::string_view text) {
  const size_t start = text.rfind(';', text.find("={")) + 1;
  if (text.find('=', start) < text.find('(', start)) return std::string(text);
  return StrCat(text.substr(0, start), " result = ", text.substr(start));
}

Graph Decomposed(const Graph& graph) {
  Graph copy = graph.Clone();
  Node& node = copy.nodes().back();
  Builder b(copy);
  const Values results = node.op().Decompose(b, node.operands());
  EXPECT_OK(b.status());
  for (size_t i = 0; i < results.size(); ++i) copy.SetOutput(i, results[i]);
  return copy;
}

void ExpectDescribes(const std::optional<Dims>& inferred,
                     const std::optional<Dims>& actual,
                     const SymbolValues& symbols) {
  if (!inferred) return;
  ASSERT_TRUE(actual);
  ASSERT_EQ(inferred->size(), actual->size());
  for (size_t i = 0; i < actual->size(); ++i) {
    const Dim& claim = (*inferred)[i];
    if (claim.is_unknown()) continue;
    const Dim value = claim.Substitute(
        [&](std::string_view name) { return symbols.find(name)->second; });
    EXPECT_EQ(ToString(value), ToString((*actual)[i])) << ToString(claim);
  }
}

void ExpectTypesDescribe(const Graph& graph, const Data& results,
                         const SymbolValues& symbols = {}) {
  for (size_t i = 0; i < results.size(); ++i) {
    const ValueType& inferred = graph.outputs()[i].value->type;
    const ValueType actual = ExactType(results[i]);
    EXPECT_EQ(inferred.dtype, actual.dtype);
    ExpectDescribes(inferred.shape, actual.shape, symbols);
    ExpectDescribes(inferred.elements, actual.elements, symbols);
  }
}

void ExpectResult(const OpCase& row) {
  SCOPED_TRACE(row.text);
  Data expected;
  for (const auto literal : absl::StrSplit(ToAbsl(row.expected), ';')) {
    expected.emplace_back(TensorOf(std::string(literal)));
  }
  ASSERT_OK_AND_ASSIGN(const Graph graph, ParseText(WithResultName(row.text)));
  ASSERT_OK_AND_ASSIGN(const Data results, EvaluateGraph(graph, {}));
  EXPECT_THAT(results, IsCloseTo(expected));
  ExpectTypesDescribe(graph, results);
  ASSERT_OK_AND_ASSIGN(const Data parts, EvaluateGraph(Decomposed(graph), {}));
  EXPECT_THAT(parts, IsCloseTo(expected));
}

void ExpectType(const OpCase& row) {
  SCOPED_TRACE(row.text);
  ASSERT_OK_AND_ASSIGN(const Graph graph, ParseText(WithResultName(row.text)));
  const ValueType& type = graph.outputs()[0].value->type;
  EXPECT_EQ(StrCat(type, type.elements ? " " + FormatList(*type.elements) : ""),
            row.expected);
}

}  // namespace

void ExpectResults(OpCases cases) {
  for (const OpCase& row : cases) ExpectResult(row);
}

void ExpectTypes(OpCases cases) {
  for (const OpCase& row : cases) ExpectType(row);
}

void ExpectErrors(OpCases cases) {
  for (const auto& [text, message] : cases) {
    const absl::StatusOr<Graph> graph = ParseText(WithResultName(text));
    const absl::Status status =
        graph.ok() ? EvaluateGraph(*graph, RandomInputs(*graph)).status()
                   : graph.status();
    EXPECT_THAT(status, FailsWith(message)) << text;
  }
}

void ExpectInferenceHolds(std::string_view text) {
  SCOPED_TRACE(text);
  ASSERT_OK_AND_ASSIGN(const Graph graph, ParseText(WithResultName(text)));
  const int64_t last_m = text.find("[m") != std::string_view::npos ? 6 : 0;
  int runs = 0;
  for (int64_t m = 0; m <= last_m; ++m) {
    for (int64_t n = 0; n <= 6; ++n) {
      SCOPED_TRACE(StrCat("m = ", m, ", n = ", n));
      const SymbolValues symbols = {{"m", m}, {"n", n}};
      const auto results = EvaluateGraph(graph, RandomInputs(graph, symbols));
      if (!results.ok())
        continue;  // Inference speaks only of runs that succeed.
      ExpectTypesDescribe(graph, *results, symbols);
      ++runs;
    }
  }
  EXPECT_GT(runs, 0);
}

}  // namespace ge::ir
