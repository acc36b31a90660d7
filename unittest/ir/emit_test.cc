#include "ir/emit.h"

#include <gtest/gtest.h>

#include "unittest/status_matchers.h"

namespace ge::ir {
namespace {

class EmitTest : public testing::Test {
 protected:
  Graph graph_;
  Builder b_{graph_};
  Value* x_ = graph_.AddInput(
      "x", ValueType::Tensor(DT_FLOAT, Dims{Dim::Symbol("n"), 2, 6}));
};

TEST_F(EmitTest, ShapesMixValuesAndNumbers) {
  Value* y = emit::Reshape(b_, x_, {emit::Count(b_, x_, 0, 2), 3, -1});
  ASSERT_OK(b_.status());
  EXPECT_EQ(ToString(y->type), "f32[2*n,3,2]");
}

TEST_F(EmitTest, WhatIsKnownOrUnchangedAddsNoNode) {
  EXPECT_THAT(*emit::ConstantInts(emit::Extents(b_, x_, -2)),
              testing::ElementsAre(2, 6));
  EXPECT_EQ(emit::ConstantScalar(emit::Count(b_, x_, 1)), 12);
  EXPECT_EQ(emit::Widen(b_, x_), x_);
  EXPECT_EQ(emit::Transpose(b_, x_, {0, 1, 2}), x_);
  EXPECT_TRUE(graph_.nodes().empty());
}

TEST_F(EmitTest, IntegersLoseNoBits) {
  EXPECT_THAT(*emit::ConstantInts(emit::Sub(b_, INT64_MAX, 1)),
              testing::ElementsAre(INT64_MAX - 1));
}

TEST_F(EmitTest, TheFirstFailureIsKept) {
  const Values parts = emit::Split(b_, x_, 2, 4);
  ASSERT_EQ(parts.size(), 4);
  EXPECT_NE(emit::Add(b_, emit::Extent(b_, parts[3], 1), 1), nullptr);
  EXPECT_THAT(b_.status(), FailsWith("6 into 4 equal parts"));
}

}  // namespace
}  // namespace ge::ir
