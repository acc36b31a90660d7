#include <cmath>
#include <string>

#include "engine/compile/session.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

constexpr char kStreamed[] = "Attention/streamed";

// Two samples with `heads` query heads on two key heads, and 300 keys.
std::string Heads(int queries, int heads = 6, int width = 32,
                  const std::string& cache = "f32") {
  return StrCat("q: f32[2,", heads, ",", queries, ",", width, "]; k: ", cache,
                "[2,2,300,", width, "]; v: ", cache, "[2,2,300,", width + 16,
                "]\n");
}

TEST(StreamedAttentionTest, HidesByPlaceForFewQueriesAndForMany) {
  for (const int queries : {1, 3, 70}) {
    for (const char* rest :
         {"causal=1", "causal=1, window=130", "window=5", "softcap=0.5",
          "_, _, [290,7], causal=1, nan_guard=1",
          "_, _, [290,170], [3,100], causal=1, window=50",
          "_, _, [0], nan_guard=1", "_, _, _, _, f32[6] {...}, causal=1"}) {
      ExpectMatchesReference(StrCat(Heads(queries), "y = Attention(q, k, v, ",
                                    rest, ", scale=0.3)"),
                             kStreamed);
    }
  }
}

TEST(StreamedAttentionTest, TakesAnyWidthAndGroupAndAHalfCache) {
  for (const int queries : {1, 40}) {
    for (const char* cache : {"f32", "f16"}) {
      for (const auto& [heads, width] :
           {std::pair(2, 64), {4, 5}, {8, 21}, {14, 80}}) {
        ExpectMatchesReference(
            StrCat(Heads(queries, heads, width, cache),
                   "y = Attention(q, k, v, _, _, [131,300], causal=1, "
                   "scale=0.2)"),
            kStreamed);
      }
    }
  }
}

TEST(StreamedAttentionTest, AddsMasksOfAnyShape) {
  for (const int queries : {1, 40}) {
    for (const std::string& shape :
         {std::string("2,1,1,300"), StrCat("1,6,", queries, ",200"),
          StrCat(queries, ",1")}) {
      ExpectMatchesReference(
          StrCat(
              "m: f32[", shape, "]; keep: bool[", shape, "]; ", Heads(queries),
              "y = Attention(q, k, v, m, keep, [200,90], causal=1, scale=0.2)"),
          kStreamed);
    }
  }
}

TEST(StreamedAttentionTest, TakesHeadsSideBySide) {
  ExpectMatchesReference(
      "q: f32[2,50,96]; k: f32[2,50,32]; v: f32[2,50,48]\n"
      "y = Attention(q, k, v, heads=6, causal=1, scale=0.2)",
      kStreamed);
}

TEST(StreamedAttentionTest, NothingInAHiddenKeyOrValueReachesAQuery) {
  const auto model = CompileText(
      "q: f32[1,1,100,16]; k: f32[1,1,100,16]; v: f32[1,1,100,16]\n"
      "y = Attention(q, k, v, causal=1)");
  ir::Data inputs = RandomInputs(model->graph());
  ASSERT_OK_AND_ASSIGN(const ir::Data clean, Session(model).Run(inputs));
  MutableElementsOf<float>(inputs[1].tensor())[91 * 16] = INFINITY;
  MutableElementsOf<float>(inputs[2].tensor())[90 * 16] = NAN;
  ASSERT_OK_AND_ASSIGN(const ir::Data spoilt, Session(model).Run(inputs));
  const auto before = ElementsOf<float>(clean[0].tensor());
  const auto after = ElementsOf<float>(spoilt[0].tensor());
  EXPECT_THAT(after.first(90 * 16), testing::Pointwise(testing::FloatNear(1e-5),
                                                       before.first(90 * 16)));
  EXPECT_TRUE(std::isnan(after[90 * 16]));
}

TEST(StreamedAttentionTest, NeedsNoMemoryForAMask) {
  Session session(CompileText(
      "q: f32[1,8,n,64]; k: f32[1,2,n,64]; y = Attention(q, k, k, causal=1)",
      {.threads = 1}));
  const auto type = [](int64_t heads) {
    return ir::ValueType::Tensor(DT_FLOAT, ir::Dims{1, heads, 5120, 64});
  };
  ASSERT_OK_AND_ASSIGN(const int64_t bytes,
                       session.ArenaBytes({type(8), type(2)}));
  EXPECT_LT(bytes, 1 << 20);
}

TEST(RotaryTest, TurnsPairsInBothOrdersAndKeepsTheRest) {
  for (const char* order : {"", ", interleaved=1"}) {
    for (const char* angles : {"2,1,5,32", "1,3,1,19"}) {
      ExpectMatchesReference(
          StrCat("x: f32[2,3,5,64]; c: f32[", angles, "]; s: f32[", angles,
                 "]; n = Neg(x); r = Rotary(n, c, s", order, "); y = Abs(r)"),
          "Rotary/rows");
    }
  }
}

TEST(CacheTest, AppendsAndTrims) {
  ExpectMatchesReference(
      "c: f32[2,3,6,4]; f: f32[2,3,2,4]; y = AppendCache(c, [6,1], 9, f)",
      "AppendCache/rows");
  ExpectMatchesReference(
      "c: f32[2,3,9,4]; y = TrimCache(c, [9,2], 4, window=3)",
      "TrimCache/rows");
}

}  // namespace
}  // namespace ge::engine
