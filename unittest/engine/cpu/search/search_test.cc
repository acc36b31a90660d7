#include <array>
#include <cmath>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "unittest/engine/cpu/search/search_testing.h"

namespace ge::engine {
namespace {

using DimList = std::vector<int64_t>;

constexpr std::array kKeyTypes = {DT_FLOAT, DT_DOUBLE, DT_INT32,
                                  DT_INT64, DT_INT16,  DT_UINT16,
                                  DT_INT8,  DT_UINT8,  DT_BOOL};

// A few values, so that there are many ties, with the ends of every range.
std::function<double(int64_t)> Extremes() {
  return [noise = Noise(4)](int64_t i) {
    constexpr std::array<double, 8> kValues = {NAN, -NAN, INFINITY, -INFINITY,
                                               0.0, -0.0, 1e-40,    -1};
    return kValues[static_cast<size_t>(noise(i) + 4)];
  };
}

// Both search along axis 1.
void ExpectArgMax(const GeTensor& x) {
  ExpectMatchesOn({x}, R"(
      p = ArgMax(a, axis=1); q = ArgMax(a, axis=1, last=true)
      r = ArgMax(a, axis=1, smallest=true)
      s = ArgMax(a, axis=1, smallest=true, last=true); return p, q, r, s)",
                  "ArgMax/keys");
}

void ExpectTopK(const GeTensor& x, int64_t k) {
  ExpectMatchesOn({x}, StrCat("k = i64[] {", k, R"(}
      p, q = TopK(a, k, axis=1); r, s = TopK(a, k, axis=1, smallest=true)
      return p, q, r, s)"),
                  "TopK/keys");
}

TEST(ArgMaxTest, TakesRowsAndColumnsOfAnyLength) {
  for (const DimList& dims : std::vector<DimList>{{1, 1},
                                                  {700, 3},
                                                  {9, 15},
                                                  {9, 16},
                                                  {300, 17},
                                                  {5, 49},
                                                  {40, 2048},
                                                  {3, 2049},
                                                  {2, 66000},
                                                  {2, 21, 1100},
                                                  {3, 1500, 2},
                                                  {50, 3, 17},
                                                  {1, 1, 5},
                                                  {0, 4}}) {
    ExpectArgMax(Tabulate(DT_FLOAT, dims, Noise(1)));
    ExpectArgMax(Tabulate(DT_INT64, dims, Noise(9)));
  }
}

TEST(ArgMaxTest, FollowsTheRulesForTiesAndNanInEveryType) {
  for (const DataType dtype : kKeyTypes) {
    for (const DimList& dims :
         std::vector<DimList>{{99, 2}, {9, 19}, {2, 2100}, {2, 3, 37}}) {
      ExpectArgMax(Tabulate(dtype, dims, Extremes()));
    }
    ExpectArgMax(Tabulate(dtype, {2, 2100}, [](int64_t i) {
      return i < 2100 ? -INFINITY : INFINITY;
    }));
  }
}

TEST(TopKTest, TakesAnyShapeAndK) {
  for (const auto& [dims, k] :
       std::vector<std::pair<DimList, int64_t>>{{{3, 5000}, 1},
                                                {{300, 8}, 2},
                                                {{37, 128}, 8},
                                                {{20, 16}, 16},
                                                {{1, 64}, 6},
                                                {{9, 129}, 17},
                                                {{4, 1000}, 5},
                                                {{2, 9001}, 50},
                                                {{1, 70001}, 100},
                                                {{2, 300}, 300},
                                                {{1, 4500}, 4500},
                                                {{2, 3000}, 1000},
                                                {{2, 40, 150}, 3},
                                                {{2, 2500, 3}, 20},
                                                {{2, 5}, 0}}) {
    ExpectTopK(Tabulate(DT_FLOAT, dims, Noise(1)), k);
    ExpectTopK(Tabulate(DT_INT64, dims, Noise(300)), k);
  }
}

TEST(TopKTest, FollowsTheRulesForTiesAndNanInEveryType) {
  for (const DataType dtype : kKeyTypes) {
    ExpectTopK(Tabulate(dtype, {20, 9}, Extremes()), 5);
    ExpectTopK(Tabulate(dtype, {1, 2000}, Extremes()), 7);
    ExpectTopK(Tabulate(dtype, {1, 700}, Extremes()), 500);
  }
}

TEST(TopKTest, TakesSortedAndConstantRows) {
  ExpectTopK(Tabulate(DT_FLOAT, {1, 20001}, [](int64_t i) { return i; }), 30);
  ExpectTopK(Tabulate(DT_DOUBLE, {1, 20001}, [](int64_t i) { return i / 50; }),
             30);
  ExpectTopK(Tabulate(DT_INT32, {1, 20001}, [](int64_t) { return -INFINITY; }),
             30);
}

TEST(TopKTest, TakesSymbolicShapes) {
  ExpectMatchesReference("x: f32[n,m]; v, i = TopK(x, 4); return v, i",
                         "TopK/keys", {{"n", 5}, {"m", 700}});
}

TEST(UniqueTest, GroupsElementsAndSlices) {
  constexpr std::string_view kNodes =
      "p, q, r = Unique(a); s, t, u = Unique(a, sorted=false); return p, q, r, "
      "s, t, u";
  for (const DataType dtype : kKeyTypes) {
    ExpectMatchesOn({Tabulate(dtype, {500, 2}, Extremes())}, kNodes,
                    "Unique/keys");
  }
  for (const DimList& dims :
       std::vector<DimList>{{0}, {1}, {3, 0}, {33}, {5000}, {4, 50}}) {
    ExpectMatchesOn({Tabulate(DT_INT64, dims, Noise(900))}, kNodes,
                    "Unique/keys");
  }
}

TEST(NonZeroTest, ListsCoordinatesInOrder) {
  for (const DimList& dims : std::vector<DimList>{
           {}, {0, 3}, {63}, {64}, {4097}, {1, 49, 3, 107}, {22000, 3}}) {
    ExpectMatchesOn({Tabulate(DT_UINT8, dims, Noise(3))}, "y = NonZero(a)",
                    "NonZero/bits");
  }
  for (const DataType dtype : kKeyTypes) {
    ExpectMatchesOn({Tabulate(dtype, {7, 100}, Extremes())}, "y = NonZero(a)",
                    "NonZero/bits");
  }
}

}  // namespace
}  // namespace ge::engine
