// Subnormal factors are slow on many x86 processors. A time cannot be tested,
// so these tests observe that no kernel multiplies by one.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string_view>
#include <utility>

#include "base/strings.h"
#include "engine/compile/session.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using testing::Each;

// Runs `text` with an input x of `type` whose elements are all `value`.
GeTensor RunOn(std::string_view type, std::string_view value,
               std::string_view text, std::string_view kernel) {
  const auto model = CompileText(StrCat("x: ", type, "; ", text));
  EXPECT_THAT(KernelsOf(*model), testing::Contains(kernel));
  const ir::Data input = {ir::TensorOf(StrCat(type, " {", value, "}"))};
  return Session(model).Run(input).value()[0].tensor();
}

#ifdef __x86_64__
TEST(SubnormalsTest, ProductsAndConvolutionsTakeThemForZero) {
  struct Case {
    const char* kernel;
    const char* type;
    const char* op;
    const char* weights;
    const char* attributes;
  };
  for (const auto& [kernel, type, op, weights, attributes] : {
           Case{"MatMul/gemm", "f32[40,70]", "MatMul", "f32[70,90]", ""},
           {"MatMul/narrow", "f32[40,70]", "MatMul", "f32[70,2]", ""},
           {"Conv/direct", "f32[1,20,9,9]", "Conv", "f32[20,20,1,1]", ""},
           {"Conv/winograd", "f32[1,32,30,30]", "Conv", "f32[32,32,3,3]", ""},
           {"Conv/grouped", "f32[1,32,9,9]", "Conv", "f32[32,2,3,3]",
            ", groups=16"},
           {"Conv/depthwise", "f32[1,20,9,9]", "Conv", "f32[20,1,3,3]",
            ", groups=20"},
           {"Conv/depthwise", "f32[1,20,9,9]", "Conv", "f32[20,1,2,4]",
            ", groups=20"},
           {"Conv/rows", "f32[1,1,9,300]", "Conv", "f32[1,1,3,3]", ""},
           {"ConvTranspose/phases", "f32[1,16,9,9]", "ConvTranspose",
            "f32[16,16,2,2]", ", strides=[2,2]"},
           {"ConvTranspose/depthwise", "f32[1,20,9,9]", "ConvTranspose",
            "f32[20,1,2,2]", ", strides=[2,2], groups=20"},
       }) {
    for (const auto& [input, weight] :
         {std::pair("1e30", "1e-40"), {"1e-40", "1e30"}}) {
      SCOPED_TRACE(StrCat(kernel, " of ", input));
      const GeTensor y = RunOn(type, input,
                               StrCat("y = ", op, "(x, ", weights, " {", weight,
                                      "}", attributes, ")"),
                               kernel);
      EXPECT_THAT(ElementsOf<float>(y), Each(0.0F));
    }
  }
}
#endif

TEST(SubnormalsTest, PoolsKeepThem) {
  const GeTensor y = RunOn("f32[1,16,4,4]", "1e-40",
                           "y = MaxPool(x, size=[2,2])", "MaxPool/window");
  EXPECT_THAT(ElementsOf<float>(y), Each(1e-40F));
}

TEST(SubnormalsTest, TheActivationOfAProductKeepsThem) {
  const GeTensor y =
      RunOn("f32[40,1]", "-90", "p = MatMul(x, f32[1,90] {1}); y = Sigmoid(p)",
            "MatMul/gemm");
  EXPECT_THAT(ElementsOf<float>(y),
              Each(testing::FloatNear(8.194e-40F, 1e-43F)));
}

}  // namespace
}  // namespace ge::engine
