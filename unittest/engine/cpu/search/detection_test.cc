#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "engine/compile/session.h"
#include "unittest/engine/cpu/search/search_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

// Boxes with whole coordinates, of which many touch, are empty or are flipped.
GeTensor ScatteredBoxes(int64_t images, int64_t count, double range) {
  auto place = Noise(range);
  auto size = Noise(12, 2);
  std::array<double, 2> corner = {};
  return Tabulate(DT_FLOAT, {images, count, 4}, [&](int64_t i) {
    if (i % 4 < 2) return corner[i % 2] = std::round(place(i));
    return corner[i % 2] + std::round(size(i));
  });
}

void ExpectSuppression(const GeTensor& boxes, const GeTensor& scores,
                       std::string_view scalars) {
  ExpectMatchesOn({boxes, scores},
                  StrCat("y = NonMaxSuppression(a, b, ", scalars, ")"),
                  "NonMaxSuppression/cells");
}

TEST(SuppressionTest, KeepsTheBoxesThatTheReferenceKeeps) {
  for (const int64_t count : {0, 1, 17, 257, 2100}) {
    // The small range suppresses so much that sorting takes several rounds.
    for (const double range : {1, 60}) {
      const GeTensor boxes = ScatteredBoxes(2, count, range);
      const GeTensor scores = Tabulate(DT_FLOAT, {2, 2, count}, Noise(1));
      for (const std::string_view scalars :
           {"0, f32[] {0.5}", "12, f32[] {0}", "100, f32[] {0.5}, f32[] {0.25}",
            "99999, f32[] {0.25}"}) {
        ExpectSuppression(boxes, scores, scalars);
      }
    }
  }
}

TEST(SuppressionTest, TakesTiesAndNumbersThatAreNotFinite) {
  constexpr std::array<double, 7> kOdd = {NAN,  INFINITY, -INFINITY, 0,
                                          -0.0, 1,        1};
  GeTensor boxes = ScatteredBoxes(1, 600, 30);
  for (int64_t i = 0; i < 2400; i += 11)
    MutableElementsOf<float>(boxes)[i] = kOdd[i % 3];
  const GeTensor scores =
      Tabulate(DT_FLOAT, {1, 1, 600}, [&](int64_t i) { return kOdd[i % 7]; });
  for (const std::string_view scalars :
       {"600, f32[] {0.2}", "600, f32[] {-1}", "600, f32[] {nan}",
        "9, f32[] {0.2}, f32[] {0}", "600, f32[] {0.2}, f32[] {-inf}",
        "600, f32[] {0.2}, f32[] {nan}"}) {
    ExpectSuppression(boxes, scores, scalars);
  }
}

TEST(SuppressionTest, ChecksShapesThatOnlyARunKnows) {
  Session session(
      CompileText("a: f32[1,?,4]; b: f32[1,1,?]; y = NonMaxSuppression(a, b, "
                  "5, f32[] {0.5})"));
  EXPECT_THAT(session.Run(ir::Data{ScatteredBoxes(1, 3, 9),
                                   Tabulate(DT_FLOAT, {1, 1, 99}, Noise(1))}),
              FailsWith("the boxes"));
}

TEST(SuppressionTest, StopsWithinAClassWhenCancelled) {
  Session session(
      CompileText("a: f32[1,n,4]; b: f32[1,1,n]; y = NonMaxSuppression(a, b, "
                  "99999, f32[] {1})"));
  int asked = 0;
  EXPECT_THAT(session.Run(ir::Data{ScatteredBoxes(1, 20000, 1),
                                   Tabulate(DT_FLOAT, {1, 1, 20000}, Noise(1))},
                          {.cancelled = [&] { return ++asked > 10; }}),
              FailsWith("cancelled"));
}

}  // namespace
}  // namespace ge::engine
