#include "ir/dot.h"

#include <string>

#include "unittest/ir/graph_testing.h"
#include "unittest/ir/sample_text.h"

// unittest/python/test_cli_inspect.py checks what Graphviz makes of the text.
namespace ge::ir {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(DotTest, ShowsLayoutsConstantsAndGaps) {
  const std::string dot = *ToDot(ParseOrDie(kSampleText));
  for (const char* part : {"FRACTAL_Z:2/16", " {1, -0}", "mode=reflect",
                           "not supported", "subgraph cluster"}) {
    EXPECT_THAT(dot, HasSubstr(part));
  }
}

TEST(DotTest, LeadsEdgesIntoAndOutOfAFusedBody) {
  const std::string dot =
      *ToDot(ParseOrDie("x: f32[2]; y = Fused(x, f32[] {3}, body={"
                        "  a: f32[2]; k: f32[]; b = Mul(a, k); c = Relu(b) })"),
             {.note = [](const Node& node) {
               return StrCat("kernel of ", node.op().name());
             }});
  for (const char* part :
       {"n0 -> n2", "n2 -> n3", "n3 -> n4", " {3}", "kernel of Fused"}) {
    EXPECT_THAT(dot, HasSubstr(part));
  }
  EXPECT_THAT(dot, Not(HasSubstr("kernel of Mul")));
}

TEST(DotTest, WritesBytesThatAreNoCharactersInHex) {
  EXPECT_THAT(*ToDot(ParseOrDie(
                  R"(x: f32[]; return "\0<\xC3\xA9\xC3\xED\xA0\x80" = x)")),
              HasSubstr(R"(\\x00&lt;)"
                        "\xC3\xA9"
                        R"(\\xc3\\xed\\xa0\\x80)"));
}

}  // namespace
}  // namespace ge::ir
