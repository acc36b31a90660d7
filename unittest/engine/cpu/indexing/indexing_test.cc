#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <random>
#include <string>
#include <string_view>

#include "engine/compile/session.h"
#include "ir/evaluate.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

// A literal of `count` indices into an axis of `extent`, half of them negative.
std::string Indices(std::string_view type, int64_t count, int64_t extent) {
  std::mt19937 random(count);
  std::string text = StrCat(type, " {");
  for (int64_t i = 0; i < count; ++i) {
    text += StrCat(i > 0 ? "," : "",
                   static_cast<int64_t>(random() % (2 * extent)) - extent);
  }
  return text + "}";
}

TEST(GatherTest, TakesCellsOfEverySize) {
  for (const int inner : {1, 2, 3, 4, 7, 8, 16, 24, 64, 100, 128, 200, 300}) {
    ExpectMatchesReference(StrCat("x: i8[3,50,", inner, "]; y = Gather(x, ",
                                  Indices("i32[3,7]", 21, 50), ", axis=1)"),
                           "Gather/picks");
  }
}

TEST(GatherTest, CutsAnyShapeIntoBlocksAndTasks) {
  for (const std::string& text :
       {StrCat("x: f32[900,7]; y = Gather(x, ", Indices("i64[5]", 5, 7),
               ", axis=-1)"),
        StrCat("x: f32[9,99]; y = Gather(x, ", Indices("i64[1003]", 1003, 99),
               ", axis=1)"),
        StrCat("x: f32[9,700]; y = Gather(x, ", Indices("i32[90]", 90, 9), ")"),
        StrCat("x: f64[5000,3]; y = Gather(x, -1, axis=1)"),
        StrCat("x: i64[2,70001]; y = Gather(x, [1,0,-1])"),
        StrCat("x: f32[4]; i: i64[]; y = Gather(x, i)")}) {
    ExpectMatchesReference(text, "Gather/picks");
  }
}

TEST(GatherTest, TakesElementsAlongEachAxis) {
  for (const char* type : {"bool", "f16", "f32", "i64"}) {
    for (const int axis : {0, 1, -1}) {
      ExpectMatchesReference(
          StrCat("x: ", type, "[20,31,9]; y = GatherElements(x, ",
                 Indices("i64[20,30,7]", 4200, 9), ", axis=", axis, ")"),
          "GatherElements/picks");
    }
  }
  ExpectMatchesReference(
      "x: f32[3,700]; i: i32[5,601]; y = GatherElements(x, i)",
      "GatherElements/picks");
}

TEST(GatherTest, TakesSlicesByCoordinates) {
  for (const std::string& text :
       {StrCat("x: f32[9,11,33]; y = GatherND(x, ",
               Indices("i64[301,2]", 602, 9), ")"),
        StrCat("x: i8[9,11,10]; y = GatherND(x, ",
               Indices("i32[2,150,3]", 900, 9), ")"),
        StrCat("x: f32[70,11,5]; y = GatherND(x, ",
               Indices("i64[70,9,1]", 630, 11), ", batch_dims=1)"),
        StrCat(
            "x: f32[2,3,4]; i: i64[2,3,1]; y = GatherND(x, i, batch_dims=2)"),
        StrCat("x: f32[2,3]; i: i64[4,0]; y = GatherND(x, i)")}) {
    ExpectMatchesReference(text, "GatherND/picks");
  }
}

TEST(GatherTest, ExpandedIndicesPickWholeSlices) {
  const auto text = [](const char* indices) {
    return StrCat("x: f32[n,5,6]; i: i64", indices,
                  "; u: f32[n,4,6]; s = Shape(u); e = Expand(i, s); "
                  "y = GatherElements(x, e, axis=1)");
  };
  ExpectMatchesReference(text("[n,4,1]"), "GatherND/picks");
  ExpectMatchesReference(text("[4,1]"), "Gather/picks");
  ExpectMatchesReference(text("[n,1,1]"), "GatherElements/picks");
  ExpectMatchesReference(text("[1,4,6]"), "GatherElements/picks");
}

TEST(ScatterTest, CombinesDuplicatesInEveryType) {
  for (const char* type :
       {"bool", "i8", "u8", "i16", "u32", "i64", "f32", "f64"}) {
    for (const char* update : {"replace", "add", "mul", "max", "min"}) {
      ExpectMatchesReference(
          StrCat("x: ", type, "[9,87]; u: ", type, "[20,87]; v: ", type,
                 "[9,30]; a = ScatterND(x, ", Indices("i64[20,1]", 20, 9),
                 ", u, update=", update, "); y = ScatterElements(a, ",
                 Indices("i32[9,30]", 270, 87), ", v, axis=1, update=", update,
                 ")"),
          "ScatterND/picks");
    }
  }
}

TEST(ScatterTest, MaxAndMinPropagateNan) {
  for (const char* update : {"max", "min"}) {
    ExpectMatchesReference(
        StrCat("a: f32[4,23]; b: f32[3,23]; i: i64[3,1]; x = Sqrt(a); "
               "u = Sqrt(b); y = ScatterND(x, i, u, update=",
               update, ")"),
        "ScatterND/picks");
  }
}

TEST(ScatterTest, ThreadsKeepTheOrderOfUpdates) {
  // By parts of x, in one round and in several.
  for (const int count : {300, 2100}) {
    ExpectMatchesReference(
        StrCat("x: f32[50,260]; u: f32[", count, ",260]; y = ScatterND(x, ",
               Indices(StrCat("i64[", count, ",1]"), count, 50), ", u)"),
        "ScatterND/picks");
  }
  // By groups that are short, long, and too long for one round.
  for (const char* shape : {"[3000,5]", "[7,1500]", "[2,110000]"}) {
    ExpectMatchesReference(
        StrCat("x: f32", shape, "; i: i64", shape, "; u: f32", shape,
               "; y = ScatterElements(x, i, u, axis=1)"),
        "ScatterElements/picks");
  }
}

TEST(ScatterTest, BroadcastsIndicesInsteadOfExpandingThem) {
  for (const char* indices : {"[5,1]", "[2,1,5,1]", "[40]", "[]"}) {
    const std::string text =
        StrCat("x: f32[2,3,9,40]; u: f32[2,3,5,40]; i: i64", indices,
               "; e = Expand(i, [2,3,5,40]); "
               "y = ScatterElements(x, e, u, axis=2, update=add)");
    ExpectMatchesReference(text, "ScatterElements/picks");
    EXPECT_THAT(KernelsOf(*CompileText(text)),
                testing::ElementsAre("ScatterElements/picks"));
  }
}

TEST(ScatterTest, StillRefusesExpandedIndicesOfAnotherShape) {
  const auto model = CompileText(
      "x: f32[4,3]; u: f32[2,3]; s: i64[2]; e = Expand(i64[1] {0}, s); "
      "y = ScatterElements(x, e, u)");
  const ir::Data inputs = {ir::TensorOf("f32[4,3] {0}"),
                           ir::TensorOf("f32[2,3] {1}"),
                           ir::TensorOf("i64[2] {1, 3}")};
  EXPECT_FALSE(Session(model).Run(inputs).ok());
}

TEST(ScatterTest, CopiesXWhenThereAreNoUpdates) {
  ExpectMatchesReference(
      "x: f32[4,5]; i: i64[n,1]; u: f32[n,5]; y = ScatterND(x, i, u)",
      "ScatterND/picks", {{"n", 0}});
}

TEST(ScatterTest, OverwritesAnOperandThatIsDead) {
  const char* text =
      "x: f32[8,64]; a = Softmax(x); y = ScatterND(a, [1,2], f32[] {5})";
  ExpectMatchesReference(text, "ScatterND/picks");
  const ir::Data inputs = RandomInputs(WithRandomWeights(text));
  Session session(CompileText(text));
  EXPECT_EQ(session.ArenaBytes({ExactType(inputs[0])}).value(), 0);
}

TEST(IndexTest, AnIndexOutOfRangeGetsTheErrorOfTheReference) {
  for (const char* node :
       {"Gather(x, i)", "GatherElements(x, i)", "GatherND(x, i)",
        "ScatterElements(x, i, u)", "ScatterND(x, i, v, update=add)"}) {
    const std::string text = StrCat(
        "x: f32[5,4]; i: i64[21,2]; u: f32[21,2]; v: f32[21]; y = ", node);
    const ir::Graph graph = WithRandomWeights(text);
    Session session(CompileText(text));
    for (const int64_t bad :
         {int64_t{5}, int64_t{-6}, int64_t{1} << 32, INT64_MAX, INT64_MIN}) {
      for (const int position : {3, 41}) {
        ir::Data inputs = RandomInputs(graph);
        MutableElementsOf<int64_t>(inputs[1].tensor())[position] = bad;
        const absl::Status expected = EvaluateGraph(graph, inputs).status();
        const absl::Status status = session.Run(inputs).status();
        const std::string message(expected.message());
        ASSERT_THAT(message, testing::HasSubstr(StrCat("index ", bad)));
        EXPECT_EQ(status.code(), expected.code());
        EXPECT_THAT(std::string(status.message()),
                    testing::EndsWith(message.substr(message.find("index "))));
      }
    }
  }
}

TEST(PositionalTest, CountsInEveryType) {
  for (const int count : {3, 70, 20003}) {
    const ir::SymbolValues symbols = {{"n", count}};
    constexpr std::string_view kCount =
        "x: i8[n]; s = Shape(x); c = Gather(s, 0); ";
    ExpectMatchesReference(StrCat(kCount, "y = Iota(c)"), "Iota/range",
                           symbols);
    for (const char* type : {"i16", "i32", "i64", "f32", "f64"}) {
      ExpectMatchesReference(StrCat("a: ", type, "[]; ", kCount,
                                    "y = Range(c, a, ", type, "[] {-3})"),
                             "Range/range", symbols);
    }
  }
}

TEST(PositionalTest, KeepsTriangles) {
  for (const char* x : {"bool[3,5,7]", "f32[2,150,70]", "i64[3,90]"}) {
    for (const int64_t k : {int64_t{-2}, int64_t{0}, int64_t{3}, INT64_MAX}) {
      // The second one works in place.
      ExpectMatchesReference(StrCat("x: ", x, "; a = Trilu(x, ", -k,
                                    "); y = Trilu(a, 2, upper=false); "
                                    "z = Trilu(x, ",
                                    k, ", upper=false)"),
                             "Trilu/rows");
    }
  }
}

TEST(PositionalTest, AddsWindowsIntoImages) {
  for (const char* text :
       {"x: f32[2,18,420]; y = Col2Im(x, [20,21], [3,3], pads=[1,1,1,1])",
        "x: f32[1,4,19200]; y = Col2Im(x, [121,161], [2,2])",
        ("x: f64[1,12,20]; y = Col2Im(x, [9,11], [2,3], strides=[2,2], "
         "dilations=[1,2], pads=[0,1,1,0])"),
        "x: i32[3,8,4]; y = Col2Im(x, [14], [4], strides=[3])",
        "x: f32[1,16,36]; y = Col2Im(x, [4,5,6], [2,2,2], strides=[1,1,2])"}) {
    ExpectMatchesReference(text, "Col2Im/taps");
  }
}

}  // namespace
}  // namespace ge::engine
