#include "engine/compile/defaults.h"

#include <memory>
#include <set>
#include <thread>

#include "engine/compile/session.h"
#include "ir/evaluate.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using ir::Data;
using ir::IsCloseTo;
using ir::TensorOf;
using testing::ElementsAre;

constexpr char kLayerOfDefaults[] = R"(
    x: f32[n,2]
    w: f32[2,2] default f32[2,2] {1, 2, 3, 4}
    a: f32[2] default f32[2] {5, 6}
    b: f32[2] default f32[2] {7, 8}
    p = MatMul(x, w); s = Mul(a, b); y = Add(p, s))";

TEST(DefaultsTest, AreFoldedLikeConstants) {
  const auto model = CompileText(kLayerOfDefaults);
  EXPECT_THAT(KernelsOf(*model), testing::SizeIs(1));
  EXPECT_THAT(
      Session(model).Run(Data{TensorOf("f32[1,2] {1, 1}"), {}, {}, {}}).value(),
      IsCloseTo({TensorOf("f32[1,2] {39, 54}")}));
}

TEST(DefaultsTest, AnySetOfThemMayBeFedInAnyOrderOnAnyThread) {
  const ir::Graph graph = ir::ParseOrDie(kLayerOfDefaults);
  const auto model = CompileText(kLayerOfDefaults);
  const auto serve = [&] {
    Session session(model);
    for (int run = 0; run < 24; ++run) {
      Data inputs = RandomInputs(graph, {}, run);
      for (int i = 0; i < 3; ++i) {
        if ((run >> i & 1) == 0) inputs[i + 1] = {};
      }
      ASSERT_OK_AND_ASSIGN(const Data outputs, session.Run(inputs));
      ASSERT_THAT(outputs, IsCloseTo(EvaluateGraph(graph, inputs).value()));
    }
  };
  const std::jthread other(serve);
  serve();
}

TEST(DefaultsTest, ThoseThatAreNotFedStayConstants) {
  const auto model = CompileText(kLayerOfDefaults);
  const Data inputs = {
      TensorOf("f32[1,2] {1}"), TensorOf("f32[2,2] {1}"), {}, {}};
  EXPECT_THAT(FedDefaults(model->graph(), inputs), ElementsAre(1));
  ASSERT_OK_AND_ASSIGN(const auto variant, model->VariantFor(inputs));
  EXPECT_THAT(KernelsOf(*variant), testing::SizeIs(1));
}

TEST(DefaultsTest, MayBePlaceholders) {
  const auto model = CompileText(
      "x: f32[2,3]; s: i64[2] default i64[2] {7, 7}; y = Reshape(x, s)");
  ASSERT_TRUE(model);
  EXPECT_THAT(
      Session(model)
          .Run(Data{TensorOf("f32[2,3] {1}"), TensorOf("i64[2] {1, 6}")})
          .value(),
      IsCloseTo({TensorOf("f32[1,6] {1}")}));
}

TEST(DefaultsTest, DoNotFixTheDeclaredShapeOfAnOutput) {
  const auto model = CompileText(
      "x: f32[2,3]; s: i64[2] default i64[2] {3, 2}; y = Reshape(x, s)");
  EXPECT_TRUE(model->graph().outputs()[0].value->type.StaticShape());
  EXPECT_FALSE(model->signature().outputs()[0].value->type.StaticShape());
}

TEST(DefaultsTest, OnlyAFewVariantsAreCompiled) {
  const auto model = CompileText(kLayerOfDefaults);
  std::set<std::shared_ptr<const Model>> variants;
  for (int fed = 1; fed < 8; ++fed) {
    Data inputs = RandomInputs(model->graph());
    for (int i = 0; i < 3; ++i) {
      if ((fed >> i & 1) == 0) inputs[i + 1] = {};
    }
    variants.insert(model->VariantFor(inputs).value());
  }
  EXPECT_EQ(variants.size(), 4);
}

TEST(DefaultsTest, AFedOneIsChecked) {
  EXPECT_THAT(
      Session(CompileText(kLayerOfDefaults))
          .Run(Data{TensorOf("f32[1,2] {1}"), {}, TensorOf("f32[3] {1}"), {}}),
      FailsWith("input \"a\" must be float32 [2], got float32 [3]"));
}

TEST(DefaultsTest, OneWithAFreeShapeTakesAnyShape) {
  Session session(CompileText("k: f32[n] default f32[1] {2}; y = Neg(k)"));
  EXPECT_THAT(session.Run(Data(1)).value(),
              IsCloseTo({TensorOf("f32[1] {-2}")}));
  EXPECT_THAT(session.Run(Data{TensorOf("f32[2] {3}")}).value(),
              IsCloseTo({TensorOf("f32[2] {-3}")}));
}

}  // namespace
}  // namespace ge::engine
