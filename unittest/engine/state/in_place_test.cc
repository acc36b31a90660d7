#include "engine/state/in_place.h"

#include <algorithm>
#include <string>

#include "ir/ops/attention.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/engine/state/decoder_testing.h"

namespace ge::engine {
namespace {

std::optional<InPlaceModel> InPlace(const std::string& text) {
  const auto model = CompileText(text);
  return MakeInPlace(*model, *StateLayout::Of(model->graph(), {}), {});
}

const ir::Node& AttentionOf(const InPlaceModel& in_place) {
  return *std::ranges::find_if(in_place.model->graph().nodes(),
                               &ir::Node::Is<ir::Attention>);
}

TEST(InPlaceTest, ACausalMaskBecomesAFlagAndPositionsBecomeData) {
  const auto in_place = InPlace(Decoder(kCausalMask));
  ASSERT_TRUE(in_place);
  const ir::Node& attention = AttentionOf(*in_place);
  EXPECT_TRUE(attention.As<ir::Attention>()->causal);
  EXPECT_EQ(attention.As<ir::Attention>()->window, 0);
  EXPECT_EQ(attention.operand(ir::Attention::kMask), nullptr);
  EXPECT_FALSE(in_place->reads_mask || in_place->reads_ruler);
  EXPECT_TRUE(in_place->takes_unequal_lengths);
  EXPECT_THAT(KernelsOf(*in_place->model),
              testing::Contains("WriteCache/in_place").Times(2));
}

TEST(InPlaceTest, FindsASlidingWindow) {
  const auto in_place = InPlace(Decoder(kWindowMask));
  ASSERT_TRUE(in_place);
  EXPECT_EQ(AttentionOf(*in_place).As<ir::Attention>()->window, 3);
}

TEST(InPlaceTest, KeepsMasksThatAreNoCausalBand) {
  for (const char* mask :
       {"; s = Less(key, query); mask = Where(s, f32[] {0}, f32[] {-3e38})",
        "; s = LessOrEqual(key, query); mask = Where(s, f32[] {0}, f32[] {-9})",
        ("; next = Add(query, 1); s = LessOrEqual(key, next)"
         "; mask = Where(s, f32[] {0}, f32[] {-inf})"),
        ("; twice = Add(query, query); s = LessOrEqual(key, twice)"
         "; mask = Where(s, f32[] {0}, f32[] {-inf})")}) {
    const auto in_place = InPlace(Decoder(mask));
    ASSERT_TRUE(in_place) << mask;
    EXPECT_NE(AttentionOf(*in_place).operand(ir::Attention::kMask), nullptr)
        << mask;
    EXPECT_FALSE(in_place->takes_unequal_lengths);
  }
}

TEST(InPlaceTest, PadsABiasUnlessItsElementsMeet) {
  EXPECT_TRUE(InPlace(Decoder(kDistanceBias))->pads);
  EXPECT_FALSE(InPlace(Decoder(R"(
      f = Cast(key, to=f32); mean = ReduceMean(f, axes=[0])
      mask = Sub(f, mean))"))
                   ->pads);
}

TEST(InPlaceTest, LeavesACacheThatSomethingElseReads) {
  EXPECT_FALSE(InPlace(Decoder(kCausalMask, R"(
      most = ReduceMax(present_key, axes=[2]); last = Add(hidden, most))")));
}

}  // namespace
}  // namespace ge::engine
