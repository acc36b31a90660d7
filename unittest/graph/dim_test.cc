#include "graph/dim.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <random>

#include "base/strings.h"

namespace ge::ir {
namespace {

Dim M() { return Dim::Symbol("m"); }
Dim N() { return Dim::Symbol("n"); }

TEST(DimTest, EqualExpressionsHaveOneForm) {
  EXPECT_EQ((M() + 1) * (M() - 1), M() * M() - 1);
  EXPECT_EQ(N() - N(), 0);
  EXPECT_EQ(Smaller(M(), N()), Smaller(N(), M()));
  EXPECT_EQ(ToString(DivideDown(6 * M() * N(), 3 * N())), "2*m");
  EXPECT_EQ(ToString(DivideUp(DivideUp(N(), 2), 2)), "div(n+3,4)");
  EXPECT_EQ(ToString(Dim::Symbol("seq len") + 1), "\"seq len\"+1");
}

TEST(DimTest, UnknownEqualsNothingAndDiffersFromNothing) {
  EXPECT_FALSE(Dim() == Dim());
  EXPECT_FALSE(Differ(Dim(), 3));
  EXPECT_TRUE((Dim() + 1).is_unknown());
  EXPECT_EQ(Dim() * 0, 0);
}

TEST(DimTest, DiffersOnlyWhereThatIsCertain) {
  EXPECT_TRUE(Differ(N(), -1));
  EXPECT_TRUE(Differ(N() + 1, N()));
  EXPECT_FALSE(Differ(N(), M()));
  EXPECT_FALSE(Differ(2 * N(), N()));
}

TEST(DimTest, OverflowAndGrowthGiveUnknown) {
  EXPECT_TRUE((Dim(INT64_MAX) + 1).is_unknown());
  EXPECT_TRUE((N() * INT64_MAX * 2).is_unknown());
  EXPECT_TRUE(DivideDown(N(), 0).is_unknown());
  Dim power = M() + N() + 1;
  for (int i = 0; i < 10; ++i) power = power * power;
  EXPECT_TRUE(power.is_unknown());
}

TEST(DimTest, ListsEachSymbolOnce) {
  EXPECT_THAT((Larger(M(), N()) + N()).Symbols(),
              testing::UnorderedElementsAre("m", "n"));
}

// One random expression, built from symbols and from their numbers at once.
struct Twins {
  Dim symbolic;
  Dim number;
};

Twins RandomExpression(std::mt19937& random, int depth, int64_t m, int64_t n) {
  if (depth == 0) {
    const int64_t constant = static_cast<int64_t>(random() % 11) - 3;
    return std::array<Twins, 3>{
        {{M(), m}, {N(), n}, {constant, constant}}}[random() % 3];
  }
  using Function = Dim (*)(const Dim&, const Dim&);
  constexpr std::array<Function, 7> kFunctions =
      {operator+, operator-, operator*, DivideDown, DivideUp, Smaller, Larger};
  const Function function = kFunctions[random() % kFunctions.size()];
  const Twins a = RandomExpression(random, depth - 1, m, n);
  const Twins b = RandomExpression(random, random() % depth, m, n);
  if (a.number.is_unknown() || b.number.is_unknown()) return {};
  return {function(a.symbolic, b.symbolic), function(a.number, b.number)};
}

TEST(DimTest, SubstitutingEqualsComputingOnNumbers) {
  std::mt19937 random(1);
  int checked = 0;
  for (int i = 0; i < 20000; ++i) {
    const int64_t m = random() % 9;
    const int64_t n = random() % 9;
    const auto [symbolic, number] = RandomExpression(random, 1 + i % 4, m, n);
    if (symbolic.is_unknown() || number.is_unknown()) continue;
    const Dim result = symbolic.Substitute(
        [&](std::string_view name) { return name == "m" ? m : n; });
    ASSERT_EQ(ToString(result), ToString(number))
        << StrCat(symbolic, " at ", m, ", ", n);
    ASSERT_TRUE(number.value() >= 0 || !IsNonNegative(symbolic))
        << ToString(symbolic);
    ASSERT_FALSE(Differ(symbolic, number)) << ToString(symbolic);
    ++checked;
  }
  EXPECT_GT(checked, 10000);
}

TEST(DimTest, BroadcastingKeepsTheExtentThatIsNotOne) {
  EXPECT_EQ(BroadcastExtent(1, N()), N());
  EXPECT_EQ(BroadcastExtent(N(), 4), 4);
  EXPECT_EQ(BroadcastExtent(Dim(), 4), 4);
  EXPECT_EQ(BroadcastExtent(Smaller(N(), 512), N()), N());
  const auto zero_and_one = [](std::string_view name) {
    return name == "m" ? 0 : 1;
  };
  EXPECT_EQ(BroadcastExtent(M(), N()).Substitute(zero_and_one), 0);
}

}  // namespace
}  // namespace ge::ir
