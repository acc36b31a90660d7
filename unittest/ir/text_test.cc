#include "ir/text.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "ir/evaluate.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/registry.h"
#include "unittest/ir/graph_testing.h"
#include "unittest/ir/sample_text.h"
#include "unittest/status_matchers.h"

namespace ge::ir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string Reprint(std::string_view text, const PrintOptions& options = {}) {
  return PrintText(ParseOrDie(text), options);
}

std::string Repeat(std::string_view text, int count) {
  std::string out;
  for (int i = 0; i < count; ++i) out += text;
  return out;
}

TEST(TextTest, PrintsWhatItRead) {
  EXPECT_EQ(Reprint(kSampleText), kSampleText);
}

TEST(TextTest, AValueMayBeNamedMetadata) {
  const std::string text =
      "metadata \"a\" = \"b\"\nmetadata: f32[2]\nreturn metadata\n";
  EXPECT_TRUE(LooksLikeText(text));
  EXPECT_EQ(Reprint(text), text);
}

TEST(TextTest, ReadsAGraphThatComputes) {
  const Graph graph = ParseOrDie(
      "x: f32[2,2]; a, b = Split(x, axis=1, parts=2); y = Add(a, f32[] {1});"
      "return y, second = b");
  EXPECT_EQ(graph.outputs()[1].name, "second");
  ASSERT_OK_AND_ASSIGN(
      const Data outputs,
      EvaluateGraph(graph, Data{TensorOf("f32[2,2] {1, 2, 3, 4}")}));
  EXPECT_THAT(ElementsOf<float>(outputs[0].tensor()), ElementsAre(2, 4));
  EXPECT_THAT(outputs, IsCloseTo({TensorOf("f32[2,1] {2, 4}"),
                                  TensorOf("f32[2,1] {2, 4}")}));
  EXPECT_THAT(outputs,
              testing::Not(IsCloseTo({TensorOf("f32[2,1] {2, 4}"),
                                      TensorOf("f32[2,1] {2, 4.001}")})));
}

TEST(TextTest, ReturnsTheLastResultsByDefault) {
  EXPECT_EQ(
      Reprint("x: f32[4]; a, b = Split(x, parts=2)", {.types = true}),
      "x: f32[4]\na: f32[2], b: f32[2] = Split(x, parts=2)\nreturn a, b\n");
}

TEST(TextTest, ReadsFilesAsPeopleSaveThem) {
  const std::string plain = "x: f32[2]\ny = Add(x, f32[2] {1, 2})\nreturn y\n";
  std::string utf16 = "\xFF\xFE";
  for (const char c : plain) utf16 += {c, '\0'};
  for (const std::string& text : std::vector<std::string>{
           "\xEF\xBB\xBF# \xC3\xA9\r\nx:\tfloat32[ 2, ]\r\n\r\n"
           "y = Add(x,\r\n f32[2] {+1., 2e0,},) // Sum.\r\nreturn y,;\r\n",
           "# Old.\rx: f32[2]\ry\xC2\xA0= Add(x, f32[2]{1,2})", utf16}) {
    EXPECT_TRUE(LooksLikeText(text));
    EXPECT_EQ(Reprint(text), plain);
  }
}

TEST(TextTest, KeepsEveryBitOfEveryType) {
  std::mt19937 random(1);
  for (const DataType dtype : NumericTypes()) {
    for (const int64_t count : {0, 1, 64, 64, 64, 64, 64, 64, 65}) {
      GeTensor tensor = *AllocateTensor(dtype, {count});
      // Mostly ones or mostly zeros, to meet NaNs and subnormals.
      for (uint8_t& byte : MutableElementsOf<uint8_t>(tensor)) {
        byte = random() % 2 == 0 ? random() : random() % 2 * 0xFF;
      }
      Graph graph;
      graph.AddOutput("c",
                      graph.AddConstant(std::make_shared<Constant>(tensor)));
      const std::string text = PrintText(graph);
      const Graph read = ParseOrDie(text);
      const GeTensor& copy = *read.outputs()[0].value->constant()->tensor();
      EXPECT_EQ(TypeOf(copy), dtype);
      EXPECT_TRUE(std::ranges::equal(ElementsOf<uint8_t>(copy),
                                     ElementsOf<uint8_t>(tensor)))
          << text;
    }
  }
}

TEST(TextTest, PrintsShortElements) {
  for (const std::string literal :
       {"f16[3] {0.1, 65504, -inf}", "f32[2] {nan, 0x7fc00001}", "f32[99] {1}",
        "c64[1] {(1, -2)}", "bool[2] {true, false}", "i4[2] {-8, 7}", "[]",
        "u64[1] {18446744073709551615}", "-9223372036854775808"}) {
    EXPECT_THAT(Reprint("c = " + literal + " return c"), HasSubstr(literal));
  }
}

TEST(TextTest, KeepsAnyNames) {
  const std::vector<std::string> names = {
      "",       "",    "x",
      "x",      "x%1", "_",
      "return", "1",   std::string("\0\xFF\n\"\\7", 6),
      "f32",    "inf", "\xE6\xA8\xA1"};
  Graph graph;
  Value* value = graph.AddInput("x", ValueType::Tensor(DT_FLOAT, Dims{2}));
  for (const std::string& name : names) {
    Node* node = graph.AddNode(MakeOp(Neg{}), {value}, {value->type});
    value = node->result();
    value->name = node->name = name;
  }
  graph.AddOutput("y", value);
  const Graph read = ParseOrDie(PrintText(graph));
  auto name = names.begin();
  const Value* previous = read.inputs()[0].value;
  for (const Node& node : read.nodes()) {
    EXPECT_EQ(node.name, *name);
    EXPECT_EQ(node.result()->name, *name++);
    EXPECT_EQ(node.operand(0), std::exchange(previous, node.result()));
  }
  EXPECT_EQ(name, names.end());
}

TEST(TextTest, KeepsRandomDimensions) {
  std::mt19937 random(2);
  Dims dims = {Dim::Symbol("n"), Dim::Symbol("min"), Dim::Symbol("a-b"), 2, 7};
  for (int i = 0; i < 500; ++i) {
    const Dim a = dims[random() % dims.size()];
    const Dim b = dims[random() % std::min<size_t>(dims.size(), 20)];
    const Dims results = {a + b,
                          a - b,
                          a * b,
                          DivideDown(a, b),
                          Smaller(a, b),
                          Larger(a, b),
                          BroadcastExtent(a, b)};
    const Dim dim = results[random() % results.size()];
    if (dim.is_unknown() || dim.is_constant()) continue;
    dims.push_back(dim);
    const Graph graph = ParseOrDie(StrCat("x: f32[", dim, "] return x"));
    EXPECT_EQ(ToString(graph.inputs()[0].value->type.dim(0)), ToString(dim));
  }
}

TEST(TextTest, CanonicalFormIgnoresInnerNames) {
  EXPECT_EQ(Reprint("x: f32[2]; c = f32[] {2}; a = Mul(x, c) @m; y = Add(a, c)",
                    {.canonical = true}),
            Reprint("x: f32[2]; b = Mul(x, f32[] {2}); z = Add(b, f32[] {2});"
                    "return y = z",
                    {.canonical = true}));
}

TEST(TextTest, ElidesWeightsButNotShapes) {
  const std::string text = Reprint("w = f32[100] {1}; y = Reshape(w, [4,25])",
                                   {.elide_weights = true});
  EXPECT_EQ(text, "w = f32[100] {...}\ny = Reshape(w, [4,25])\nreturn y\n");
  EXPECT_FALSE(ParseOrDie(text).constants()[0]->constant()->has_data());
}

TEST(TextTest, PrefersInferredTypesToVaguerStatedOnes) {
  EXPECT_THAT(Reprint("x: f32[2]; y: f32[*]<format=NC> = Relu(x)"),
              HasSubstr("y: f32[2]<format=NC> ="));
}

TEST(TextTest, SaysWhereAndWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "line 1, column 1: expected a statement or \"return\", got the end"},
      {"x: f32[2]\r\n\"\xC3\xA9\" = Relu(z)",
       "line 2, column 12: \"z\" is not defined above"},
      {"x: f32[2] x = Relu(x)", "column 11: \"x\" is already defined"},
      {"x: f33[2]", "column 4: unknown data type \"f33\""},
      {"x: f32[2 3]", "expected \",\" or \"]\", got \"3\""},
      {"x: f32[-2]", "negative dimension"},
      {"x: f32[2.5]", "expected a 64-bit integer, got \"2.5\""},
      {"x: f32[pow(n,2)]", "expected div, min, max or broadcast"},
      {"x: f32[9]<storage=ND[2]>", "has no room for f32[9]"},
      {"x: f32[2]<colour=red>", "expected format, storage or size"},
      {"x: f32[2] default i32[2] {1} return x", "expected a default of type"},
      {"c = f32[3] {1, 2}", "expected 3 elements, or one for all, got 2"},
      {"c = u8[1] {256}", "expected an element of type uint8, got \"256\""},
      {"c = i32[1] {1.5}", "expected an element of type int32"},
      {"c = f16[1] {0x10000}", "expected an element of type float16"},
      {"c = f32[n] {1}", "a tensor of a fixed shape, got f32[n]"},
      {"c = string[1] {1}", "expected a string"},
      {"c = f32[2] base64 \"AAAA\"", "expected 8 bytes, got 3"},
      {"c = f32[2] base64 \"!\"", "not base64"},
      {"c = f32[100000,100000] {0}", "may hold 268435456 bytes together"},
      {"x: f32[2]; y = Rellu(x)", "column 16: unknown op \"Rellu\""},
      {"x: f32[2]; y = Relu(x, a=1)", "unknown attribute \"a\""},
      {"x: f32[2]; y = Softmax(axis=0, x)", "operands come first"},
      {"x: f32[2]; y, z = Relu(x)", "the op has 1 results, got 2"},
      {"x: f32[2]; y: f32[3] = Relu(x)", "is f32[2], but is stated as f32[3]"},
      {"x: f32[2]; y = Add(x, 1)", "node \"y\" = Add(f32[2], i64[])"},
      {"x: f32[2]; y = Fused(x, body={ z = Relu(x) })", "is not defined"},
      {"x: f32[2]; return x, x", "two outputs are named \"x\""},
      {"x: f32[2]; return _", "expected a value, got \"_\""},
      {"x: f32[2]; return x }", "expected the end of the text"},
      {"\"x: f32[2]\n", "no closing quote"},
      {"gearshift_ir 3 new syntax", "format version 3"},
      {R"(metadata "a" = "1" metadata "a" = "2")", R"(key "a" is given twice)"},
      {R"(metadata "a" = 1)", "expected a string"},
      {"gearshift_ir 1 x: f32[2] y = Relu(x)", "or \"return\""},
      {"x: f32[" + Repeat("(", 100000), "nests deeper than 128"},
      {"x: f32[" + Repeat("1,", 33) + "]", "rank 33 is over the limit"},
      {Repeat("y = Fused(body={", 100000), "nest deeper than 32"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(ParseText(text), FailsWith(message)) << text.substr(0, 80);
  }
}

TEST(TextTest, WhateverItAcceptsAfterDamageItPrintsStably) {
  const std::string text(kSampleText);
  int accepted = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    for (const std::string& damaged :
         {text.substr(0, at), std::string(text).erase(at, 1),
          std::string(text).replace(at, 1, "9")}) {
      const absl::StatusOr<Graph> graph = ParseText(damaged);
      if (!graph.ok()) continue;
      ++accepted;
      EXPECT_EQ(Reprint(PrintText(*graph)), PrintText(*graph));
    }
  }
  EXPECT_GT(accepted, 0);
}

TEST(TextTest, HandlesAHundredThousandNodes) {
  std::string text = "v: f32[n]\nv%1 = Neg(v)\n";
  for (int i = 1; i < 100'000; ++i)
    text += StrCat("v%", i + 1, " = Neg(v%", i, ")\n");
  text += "return v%100000\n";
  EXPECT_TRUE(Reprint(text) == text);
}

TEST(TextTest, IsToldFromOtherFormats) {
  EXPECT_TRUE(LooksLikeText("gearshift_ir 9"));
  EXPECT_TRUE(LooksLikeText("w = f32[2] {1}"));
  for (const char* other : {"", "ir_version: 7", "graph {", "{\"a\": 1}",
                            "\x08\x07", "Hello, world", "name = \"x\""}) {
    EXPECT_FALSE(LooksLikeText(other)) << other;
  }
}

}  // namespace
}  // namespace ge::ir
