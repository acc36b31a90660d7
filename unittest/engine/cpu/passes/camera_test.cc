#include <string>

#include "unittest/engine/engine_testing.h"

namespace ge::engine {
namespace {

// The type in which the one Transpose that is a step of its own moves its
// elements, or DT_UNDEFINED if it is part of a sweep.
DataType TransposedType(const std::string& text) {
  ExpectMatchesReference(text, "");
  const auto model = CompileText(text);
  for (const ir::Node& node : model->graph().nodes()) {
    if (node.op().name() == "Transpose") return node.result()->type.dtype;
  }
  return DT_UNDEFINED;
}

constexpr char kNormalize[] = R"(
    frame: u8[n,6,7,3]; mean = f32[3] {1, 2, 0.5}
    wide = Cast(frame, to=f32); centred = Sub(mean, wide)
    scaled = Mul(centred, f32[] {0.25}); lit = Add(scaled, f32[7,1] {...})
    image = Transpose(lit, perm=[0,3,1,2]); y = Conv(image, f32[8,3,3,3] {...})
)";

TEST(CameraTest, AFrameIsTransposedBeforeItIsWidened) {
  EXPECT_NE(TransposedType(kNormalize), DT_FLOAT);
}

TEST(CameraTest, NothingIsComputedTwiceForThat) {
  EXPECT_EQ(TransposedType(std::string(kNormalize) + "return y, centred"),
            DT_FLOAT);
}

}  // namespace
}  // namespace ge::engine
