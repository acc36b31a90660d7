// The format of a caller's tensor is believed or refused, at every door.
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "gearshift/extension.h"
#include "unittest/api/api_testing.h"

namespace ge {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// 0, 1, 2, ... in the order of the bytes.
Tensor Ramp(const Shape& shape, Format format) {
  std::vector<float> values(shape.GetShapeSize());
  std::iota(values.begin(), values.end(), 0.0F);
  return Floats(shape, values, format);
}

Tensor Relabelled(const Tensor& tensor, Format format) {
  return Floats(tensor.GetTensorDesc().GetShape(), ValuesOf(tensor), format);
}

Tensor In(Format format, const Tensor& tensor) {
  return Get(Convert(tensor, format, DT_FLOAT));
}

std::vector<float> Answer(const Graph& graph, const Tensor& x) {
  return ValuesOf(Get(Start(graph).Run({{"x", x}})).at("y"));
}

std::string Refusal(const Graph& graph, const Tensor& x) {
  return Start(graph).Run({{"x", x}}).status().message();
}

// Its result is its input, channels first.
constexpr char kIdentityPool[] = "y = MaxPool(t, size=[1,1])";

Graph ImageModel(const std::string& type, const std::string& first_step) {
  return Parse("x: " + type + "; t = " + first_step + "; " + kIdentityPool);
}

Result<Graph> Returning(const Tensor& constant) {
  Builder b;
  b.Output("y", b.Constant(constant));
  return b.Build();
}

TEST(ConstantLabelTest, AFilterGivesOneAnswerInEveryFormat) {
  const Tensor filter = Ramp({3, 3, 3, 3}, FORMAT_NCHW);
  const Tensor hwcn = Relabelled(In(FORMAT_HWCN, filter), FORMAT_HWCN);
  for (const Tensor& w :
       {filter, hwcn, In(FORMAT_NHWC, filter), In(FORMAT_CHWN, filter),
        In(FORMAT_FRACTAL_Z, filter), In(FORMAT_FRACTAL_Z, hwcn),
        In(FORMAT_FRACTAL_NZ, hwcn)}) {
    Builder b;
    const Value x = b.Input("x", DT_FLOAT, {1, 3, 3, 3});
    b.Output("y", b.Op("Conv", {x, b.Constant(w)}));
    EXPECT_THAT(Answer(Get(b.Build()), Ramp({1, 3, 3, 3}, FORMAT_ND)),
                ElementsAre(6201, 15678, 25155))
        << w.GetTensorDesc().GetFormat();
  }
}

TEST(ConstantLabelTest, AVolumeBecomesChannelsFirstToo) {
  Builder b;
  const Value volume = b.Constant(Ramp({1, 1, 2, 3, 1}, FORMAT_DHWCN));
  b.Output("y", b.Op("MaxPool", {volume}, {{"size", {1, 1, 1}}}));
  const Graph graph = Get(b.Build());
  const Tensor y = Get(Start(graph).Run({})).at("y");
  EXPECT_THAT(y.GetTensorDesc().dims(), ElementsAre(1, 3, 1, 1, 2));
  EXPECT_THAT(ValuesOf(y), ElementsAre(0, 3, 1, 4, 2, 5));
}

TEST(ConstantLabelTest, LabelsThatChangeNoOrderAreAccepted) {
  for (const Tensor& constant :
       {Ramp({2, 3}, FORMAT_NCHW), Ramp({1, 2, 1, 3, 1, 1}, FORMAT_NCHW),
        Ramp({6}, FORMAT_HWCN), Ramp({2, 3}, FORMAT_NHWC),
        Ramp({1, 2, 3, 1}, FORMAT_RESERVED)}) {
    const Tensor y = Get(Start(Get(Returning(constant))).Run({})).at("y");
    EXPECT_EQ(y.GetTensorDesc().dims(), constant.GetTensorDesc().dims());
    EXPECT_EQ(ValuesOf(y), ValuesOf(constant));
  }
}

TEST(ConstantLabelTest, OneThatSaysTooLittleIsRefused) {
  const auto refusal = [](const Shape& shape, Format format) {
    return Returning(Ramp(shape, format)).status().message();
  };
  EXPECT_THAT(refusal({1, 2, 3, 16}, FORMAT_NC1HWC0),
              HasSubstr("NC1HWC0 [1,2,3,16] to NCHW"));
  EXPECT_THAT(refusal({1, 2, 3, 4}, FORMAT_NC1C0HWPAD),
              HasSubstr("NC1C0HWPAD [1,2,3,4] to NCHW"));
  EXPECT_THAT(refusal({2, 3, 4}, FORMAT_NHWC), HasSubstr("NHWC has 4 axes"));
}

TEST(ConstantLabelTest, FollowsTheAxesToAConvolutionOrATranspose) {
  const Tensor hwcn = In(FORMAT_HWCN, Ramp({3, 3, 3, 3}, FORMAT_NCHW));
  for (const Tensor& filter : {hwcn, In(FORMAT_FRACTAL_Z, hwcn)}) {
    for (const bool transposes : {false, true}) {
      Builder b;
      Value w = b.Op("Cast", {b.Constant(filter)}, {{"to", "float32"}});
      w = b.Op("Mul", {b.Constant(Floats({1}, {2})), w});
      if (transposes) w = b.Op("Transpose", {w}, {{"perm", {3, 2, 0, 1}}});
      b.Output("y", b.Op("Conv", {b.Input("x", DT_FLOAT, {1, 3, 3, 3}), w}));
      EXPECT_THAT(Answer(Get(b.Build()), Ramp({1, 3, 3, 3}, FORMAT_ND)),
                  ElementsAre(12402, 31356, 50310));
    }
  }
}

TEST(ConstantLabelTest, OtherOpsSeeTheAxesAsWritten) {
  const Tensor ramp = Ramp({1, 2, 2, 2}, FORMAT_NHWC);
  Builder b;
  const Value c = b.Constant(ramp);
  b.Output("sum", b.Op("Add", {b.Input("x", DT_FLOAT, {1, 2, 2, 2}), c}));
  b.Output("flat", b.Op("Squeeze", {c}, {{"axes", {0}}}));
  b.Output("same",
           b.Op("TransData", {c}, {{"origin", "NHWC"}, {"to", "NHWC"}}));
  const auto y = Get(Start(Get(b.Build())).Run({{"x", ramp}}));
  EXPECT_THAT(ValuesOf(y.at("sum")), ElementsAre(0, 2, 4, 6, 8, 10, 12, 14));
  EXPECT_EQ(ValuesOf(y.at("flat")), ValuesOf(ramp));
  EXPECT_EQ(ValuesOf(y.at("same")), ValuesOf(ramp));
}

// Adds 10 to the first channel and 20 to the second, at one of the `steps`.
Result<Graph> Shifting(const std::vector<std::string>& steps,
                       const std::vector<Dimension>& shape = {1, 2, 2, 2},
                       Format format = FORMAT_NHWC) {
  const Tensor shift = In(format, Floats({1, 1, 1, 2}, {10, 20}, FORMAT_NHWC));
  Builder b;
  Value y = b.Input("x", DT_FLOAT, shape);
  for (const std::string& op : steps) {
    if (op == "Add") y = b.Op(op, {y, b.Constant(shift)});
    if (op == "Transpose") y = b.Op(op, {y}, {{"perm", {0, 3, 1, 2}}});
    if (op == "MaxPool") y = b.Op(op, {y}, {{"size", {1, 1}}});
  }
  b.Output("y", y);
  return b.Build();
}

TEST(ConstantLabelTest, TakesTheFormatOfTheValueThatItMeets) {
  const Tensor image = Ramp({1, 2, 2, 2}, FORMAT_NCHW);
  for (const Result<Graph>& graph :
       {Shifting({"MaxPool", "Add"}), Shifting({"Add", "Transpose", "MaxPool"}),
        Shifting({"Transpose", "MaxPool", "Add"})}) {
    EXPECT_THAT(Answer(Get(graph), In(FORMAT_NHWC, image)),
                ElementsAre(10, 11, 12, 13, 24, 25, 26, 27));
  }
  EXPECT_THAT(Answer(Get(Shifting({"Add", "MaxPool"}, {1, 2, 1, 3})),
                     Ramp({1, 2, 1, 3}, FORMAT_NCHW)),
              ElementsAre(10, 11, 12, 23, 24, 25));
}

TEST(ConstantLabelTest, AFormatThatShowsTooLateIsRefused) {
  const auto names_both = AllOf(HasSubstr("NHWC"), HasSubstr("NCHW"));
  EXPECT_THAT(Shifting({"Add", "MaxPool"}).status().message(), names_both);
  EXPECT_THAT(
      Shifting({"Add", "Transpose", "MaxPool"}, {1, 2, 2, 2}, FORMAT_NCHW)
          .status()
          .message(),
      names_both);
}

TEST(ConstantLabelTest, OneInATextFileMustAgreeWithItsUse) {
  const auto refusal = [](const std::string& w, const std::string& operand) {
    const Graph graph = Parse("x: f32[1,3,3,3]; " + w + "; y = Conv(x, " +
                              operand + "); return y");
    return graph.Compile().status().message();
  };
  const std::string filter = "f32[3,3,3,3]<format=HWCN> {1}";
  const auto names_both = HasSubstr("format HWCN, but is read as NCHW");
  EXPECT_THAT(refusal("w = " + filter, "w"), names_both);
  EXPECT_THAT(refusal("w: f32[3,3,3,3] = " + filter, "w"), names_both);
  EXPECT_THAT(refusal("w: f32[3,3,3,3]<format=HWCN> = f32[3,3,3,3] {1}", "w"),
              names_both);
  EXPECT_THAT(refusal("w: f32[3,3,3,3]<format=HWCN>", "w"), names_both);
  for (const char* step : {"Mul(w, f32[] {2})", "Cast(w, to=f32)"}) {
    EXPECT_THAT(refusal("w = " + filter + "; t = " + step, "t"), names_both);
  }
  EXPECT_EQ(
      refusal("w = " + filter + "; t = Transpose(w, perm=[3,2,0,1])", "t"), "");
  EXPECT_THAT(refusal("w = f32[3,3,3,3]<format=NC1HWC0> {1}", "w"),
              HasSubstr("format NC1HWC0, but is read as NCHW"));
}

TEST(InputLabelTest, IsConvertedForAChannelsFirstModel) {
  for (const Shape& shape : {Shape({1, 3, 3, 3}), Shape({2, 3, 4, 5})}) {
    const Tensor image = Ramp(shape, FORMAT_NCHW);
    const Tensor nhwc = Relabelled(In(FORMAT_NHWC, image), FORMAT_NHWC);
    const Graph graph = ImageModel("f32[n,3,h,w]", "Relu(x)");
    for (const Tensor& x : {image, nhwc, In(FORMAT_NHWC, image),
                            In(FORMAT_NC1HWC0, nhwc), In(FORMAT_HWCN, image)}) {
      EXPECT_EQ(Answer(graph, x), ValuesOf(image));
    }
  }
}

TEST(InputLabelTest, IsConvertedForAChannelsLastModel) {
  const Tensor image = Ramp({1, 3, 3, 3}, FORMAT_NCHW);
  const Tensor nhwc = Relabelled(In(FORMAT_NHWC, image), FORMAT_NHWC);
  for (const char* type : {"f32[n,h,w,3]", "f32[n,h,w,3]<format=NHWC>"}) {
    const Graph graph = ImageModel(type, "Transpose(x, perm=[0,3,1,2])");
    for (const Tensor& x :
         {nhwc, In(FORMAT_NCHW, nhwc), In(FORMAT_NC1HWC0, image),
          /*The default label:*/ Relabelled(nhwc, FORMAT_NCHW)}) {
      EXPECT_EQ(Answer(graph, x), ValuesOf(image));
    }
    const Tensor wide = Ramp({1, 3, 2, 5}, FORMAT_NCHW);
    EXPECT_EQ(Answer(graph, wide), ValuesOf(wide));
  }
}

TEST(InputLabelTest, ASoleChannelMayBeMovedByAReshape) {
  const Graph graph = ImageModel("f32[1,2,3,1]", "Reshape(x, [1,1,2,3])");
  const Tensor x = Ramp({1, 2, 3, 1}, FORMAT_NHWC);
  EXPECT_EQ(Answer(graph, x), ValuesOf(x));
}

TEST(InputLabelTest, ExtentsThatHappenToFitAreNotEnough) {
  const Tensor x = Ramp({1, 3, 4, 4}, FORMAT_NHWC);
  const auto names_both = HasSubstr("NHWC [1,3,4,4] to NCHW");
  EXPECT_THAT(Refusal(ImageModel("f32[1,3,4,4]", "Relu(x)"), x), names_both);
  EXPECT_THAT(Refusal(Parse("x: f32[a,b,c,d]; y = Softmax(x, axis=1)"), x),
              HasSubstr("does not tell whether it takes NHWC or NCHW"));
  EXPECT_EQ(Answer(Parse("x: f32[1,4,3,4]; y = Relu(x)"), x),
            ValuesOf(In(FORMAT_NCHW, x)));
}

TEST(InputLabelTest, IsReadAsItIsWhereNoOtherReadingCompetes) {
  const Tensor x = Ramp({1, 2, 2, 2}, FORMAT_NHWC);
  EXPECT_EQ(Answer(Parse("x: f32[a,b,c,d]; y = Relu(x)"), x), ValuesOf(x));
  EXPECT_THAT(Answer(Parse("x: f32[1,1,3,2]; y = ReduceSum(x, axes=[0,1,2])"),
                     Ramp({1, 1, 3, 2}, FORMAT_NHWC)),
              ElementsAre(6, 9));

  Session sum = Start(Parse("x: f32[1,2,2,2]; z: f32[1,2,2,2]; y = Max(x, z)"));
  EXPECT_EQ(ValuesOf(Get(sum.Run({{"x", x}, {"z", x}})).at("y")), ValuesOf(x));
  EXPECT_THAT(sum.Run({{"x", x}, {"z", In(FORMAT_NCHW, x)}}).status().message(),
              HasSubstr("NHWC or NCHW"));
}

TEST(InputLabelTest, TheFormatOutlastsOptimising) {
  const Tensor image = Ramp({1, 2, 2, 2}, FORMAT_NCHW);
  for (const char* perm : {"[0,1,2,3]", "[0,3,1,2]"}) {
    const Graph graph = Parse(
        std::string("x: f32[1,2,2,2]; r = Relu(x); t = Transpose(r, perm=") +
        perm + "); c = Conv(t, f32[2,2,1,1] {1, 0, 0, 1}); y = Abs(c)");
    for (const Format format : {FORMAT_NHWC, FORMAT_NC1HWC0}) {
      EXPECT_EQ(Answer(Get(graph.Optimize()), In(format, image)),
                ValuesOf(image));
    }
  }
}

TEST(InputLabelTest, SubgraphsAndTransDataTellTheFormat) {
  const Tensor image = Ramp({1, 2, 2, 2}, FORMAT_NCHW);
  const std::string body =
      "{ t: f32[1,2,2,2]; " + std::string(kIdentityPool) + "; return y }";
  for (const std::string& step :
       {"Fused(x, body=" + body + ")",
        "If(bool[] {1}, x, then_body=" + body + ", else_body=" + body + ")",
        std::string("TransData(x, origin=NCHW, to=NCHW)")}) {
    EXPECT_EQ(
        Answer(Parse("x: f32[1,2,2,2]; y = " + step), In(FORMAT_NHWC, image)),
        ValuesOf(image));
  }
}

TEST(InputLabelTest, TheFormatNdOverridesAnOrigin) {
  Tensor x = In(FORMAT_NHWC, Ramp({1, 2, 2, 2}, FORMAT_NHWC));
  TensorDesc desc = x.GetTensorDesc();
  desc.SetFormat(FORMAT_ND);
  x.SetTensorDesc(desc);
  EXPECT_EQ(Answer(ImageModel("f32[1,2,2,2]", "Relu(x)"), x), ValuesOf(x));
  Builder b;
  b.Output("y", b.Op("MaxPool", {b.Constant(x)}, {{"size", {1, 1}}}));
  EXPECT_EQ(ValuesOf(Get(Start(Get(b.Build())).Run({})).at("y")), ValuesOf(x));
}

TEST(InputLabelTest, APackedTensorNeedsItsOrigin) {
  const Graph graph = Parse("x: f32[1,2,3,16]; y = Relu(x)");
  for (const Format format : {FORMAT_NC1HWC0, FORMAT_FRACTAL_NZ}) {
    EXPECT_THAT(Refusal(graph, Ramp({1, 2, 3, 16}, format)),
                AllOf(HasSubstr("to NCHW"), HasSubstr("origin shape")));
  }
}

TEST(InputLabelTest, APackedInputTakesItsOwnFormatAndNoOther) {
  const Graph graph = Parse(
      "x: f32[1,3,2,2]<format=NCHW, storage=NC1HWC0[1,1,2,2,16]>; y = Relu(x)");
  const Tensor image = Ramp({1, 3, 2, 2}, FORMAT_NCHW);
  const Tensor packed = In(FORMAT_NC1HWC0, image);
  for (const Tensor& x :
       {image, packed, In(FORMAT_NHWC, image), Relabelled(packed, FORMAT_ND),
        Relabelled(packed, FORMAT_NC1HWC0)}) {
    EXPECT_EQ(Answer(graph, x), ValuesOf(image));
  }
  EXPECT_THAT(Refusal(graph, Relabelled(packed, FORMAT_FRACTAL_NZ)),
              HasSubstr("FRACTAL_NZ [1,1,2,2,16] to NCHW"));
}

TEST(ResultLabelTest, ACustomOpCannotGiveALayoutThatLaterOpsWouldMisread) {
  ext::Op op;
  op.name = "test.ChannelsLast";
  op.infer = [](const ext::NodeView&) -> Result<std::vector<TensorDesc>> {
    return std::vector{TensorDesc({1, 2, 2, 3}, FORMAT_NHWC)};
  };
  op.compute = [](const ext::NodeView&, const ext::Frame&) { return Status(); };
  ASSERT_EQ(ext::RegisterOp(op).message(), "");
  Builder b;
  b.Op(op.name, {b.Input("x", DT_FLOAT, {1, 3, 2, 2})});
  EXPECT_THAT(b.status().message(), HasSubstr("ND or NCHW, got NHWC"));
}

}  // namespace
}  // namespace ge
