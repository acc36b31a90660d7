// The caller's own memory in the C and C++ APIs: targets, spare bytes, const
// memory and DLPack.
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "gearshift/c_api.h"
#include "unittest/api/api_testing.h"
#include "unittest/counting_decoder.h"

namespace ge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;

constexpr char kNegAndAbs[] = "x: f32[n]; y = Neg(x); z = Abs(x); return y, z";

std::string TextOf(GsStatus* status) {
  std::string text = GsStatusMessage(status);
  GsStatusDestroy(status);
  return text;
}

TEST(CallerMemoryTest, ARunWritesTargetsAndReturnsTheRestWithTheirSizes) {
  Session session = Start(Parse(kNegAndAbs));
  const NamedTensors inputs = {{"x", Floats({2}, {1, -2, 77})}};
  const Tensor y = Floats({2}, {0, 0, 99});
  const NamedTensors rest = Get(session.RunInto(inputs, {{"y", y}}));
  EXPECT_THAT(ValuesOf(y), ElementsAre(-1, 2, 99));
  EXPECT_EQ(y.GetTensorDesc().GetSize(), 8);
  ASSERT_THAT(rest, ElementsAre(Key("z")));
  EXPECT_EQ(rest.at("z").GetTensorDesc().GetSize(), 8);

  // What was returned is the caller's.
  EXPECT_TRUE(session.RunInto({{"x", Floats({2}, {5, 5})}}, {{"y", y}}).ok());
  EXPECT_THAT(ValuesOf(rest.at("z")), ElementsAre(1, 2));
  EXPECT_THAT(session.RunInto(inputs, {{"w", y}}).status().message(),
              HasSubstr("no output \"w\"; expected \"y\", \"z\""));
}

TEST(CallerMemoryTest, SpareBytesMayBelongToTheNextTensor) {
  Session session = Start(Parse(kNegAndAbs));
  std::array<float, 3> block = {0, 0, -4};
  const auto rest_from = [&](size_t i) {
    return Tensor::Borrow(TensorDesc({1}), &block[i], (3 - i) * sizeof(float));
  };
  Get(session.RunInto({{"x", rest_from(2)}},
                      {{"y", rest_from(0)}, {"z", rest_from(1)}}));
  EXPECT_THAT(block, ElementsAre(4, 4, -4));
}

TEST(CallerMemoryTest, SpareBytesAreIgnoredWhereverATensorIsRead) {
  const Tensor padded = Floats({1, 1, 1, 2}, {3, 0, 9}, FORMAT_NHWC);
  Session session = Start(Parse("x: f32[*]; y = NonZero(x); return y, x"));
  EXPECT_THAT(ValuesOf(Get(session.Run({{"x", Floats({1}, {3, 9})}})).at("x")),
              ElementsAre(3));
  session = Start(Parse("x: f32[1,2,1,1]; y = Conv(x, f32[1,2,1,1] {2})"));
  EXPECT_THAT(ValuesOf(Get(session.Run({{"x", padded}})).at("y")),
              ElementsAre(6));
  EXPECT_THAT(ValuesOf(Get(Convert(padded, FORMAT_NCHW, DT_FLOAT))),
              ElementsAre(3, 0));
  Builder b;
  b.Output("c", b.Constant(padded));
  EXPECT_THAT(ValuesOf(Get(Start(Get(b.Build())).Run({})).at("c")),
              ElementsAre(3, 0));
}

TEST(CallerMemoryTest, AWrongTargetLeavesTheStateAsItWas) {
  SessionOptions options;
  options.state = {{"before", "after"}};
  Session session =
      Get(Get(Parse(kRunningSum).Compile()).CreateSession(options));
  const NamedTensors inputs = {{"x", Floats({1}, {2})}};
  const Tensor y = Floats({1}, {0});
  EXPECT_THAT(
      session.RunInto(inputs, {{"y", Floats({2}, {0, 0})}}).status().message(),
      HasSubstr("expected room for float32 [1]"));
  EXPECT_THAT(session.RunInto(inputs, {{"after", y}}).status().message(),
              HasSubstr("\"after\" is state"));
  Get(session.RunInto(inputs, {{"y", y}}));
  EXPECT_THAT(ValuesOf(Get(session.Run(inputs)).at("y")), ElementsAre(-4));
  EXPECT_THAT(ValuesOf(y), ElementsAre(-2));
}

TEST(CallerMemoryTest, AConversionTakesItsFormatAndTypeFromTheTarget) {
  const Tensor image = Floats({1, 1, 2, 2}, {1, 2, 3, 4}, FORMAT_NHWC);
  Tensor packed(TensorDesc({1, 1, 1, 2, 16}, FORMAT_NC1HWC0, DT_FLOAT16),
                std::vector<uint8_t>(100));
  const WorkerPool pool = Get(WorkerPool::Create(2));
  EXPECT_EQ(ConvertInto(image, packed, &pool).message(), "");
  EXPECT_EQ(packed.GetTensorDesc().GetSize(), 64);
  Tensor planes = Floats({1, 2, 1, 2}, {0, 0, 0, 0}, FORMAT_NCHW);
  EXPECT_EQ(ConvertInto(packed, planes).message(), "");
  EXPECT_THAT(ValuesOf(planes), ElementsAre(1, 3, 2, 4));

  Tensor same_bytes = Tensor::Borrow(TensorDesc({1, 1, 2, 2}, FORMAT_NHWC),
                                     planes.GetData(), planes.GetSize());
  EXPECT_EQ(ConvertInto(planes, same_bytes).message(), "");
  EXPECT_EQ(ValuesOf(same_bytes), ValuesOf(image));

  Tensor wrong = Floats({1, 1, 2, 2}, {0, 0, 0, 0}, FORMAT_NCHW);
  EXPECT_THAT(ConvertInto(image, wrong).message(),
              HasSubstr("expected room for float32 [1,2,1,2]"));
  Tensor fixed = Tensor::Borrow(image.GetTensorDesc(), image.GetData(), 16);
  EXPECT_THAT(ConvertInto(image, fixed).message(), HasSubstr("read-only"));
}

TEST(CallerMemoryTest, VersionedDLPackKeepsNarrowTypesAndTheReadOnlyMark) {
  const std::array<uint8_t, 4> nibbles = {1, 2};
  const int64_t count = 2;
  int releases = 0;
  GsDataType int4 = GS_UNDEFINED;
  GsTensor* tensor = nullptr;
  DLManagedTensorVersioned* managed = nullptr;
  EXPECT_EQ(TextOf(GsParseDataType("int4", &int4)), "");
  EXPECT_EQ(TextOf(GsTensorBorrowConst(
                int4, &count, 1, nibbles.data(), nibbles.size(),
                [](void* counter) { ++*static_cast<int*>(counter); }, &releases,
                &tensor)),
            "");
  EXPECT_EQ(TextOf(GsTensorToDLPackVersioned(tensor, &managed)), "");
  GsTensorDestroy(tensor);
  EXPECT_EQ(TextOf(GsTensorFromDLPackVersioned(managed, &tensor)), "");
  EXPECT_THAT(TextOf(GsTensorConvertInto(tensor, tensor, nullptr)),
              HasSubstr("read-only"));
  EXPECT_EQ(TextOf(GsTensorToDLPackVersioned(tensor, &managed)), "");
  GsTensorDestroy(tensor);
  {
    const Tensor back = Get(TensorFromDLPackVersioned(managed));
    EXPECT_EQ(back.GetData(), nibbles.data());
    EXPECT_EQ(back.GetTensorDesc().GetDataType(), DT_INT4);
    EXPECT_EQ(releases, 0);
  }
  EXPECT_EQ(releases, 1);
  EXPECT_THAT(TextOf(GsTensorFromDLPackVersioned(nullptr, &tensor)),
              HasSubstr("null"));
}

TEST(CallerMemoryTest, InCNullEntriesGetNewTensorsUnlessTheRunFails) {
  GsGraph* graph = nullptr;
  GsModel* model = nullptr;
  GsSession* session = nullptr;
  GsGraphLoadFromMemory(kNegAndAbs, sizeof(kNegAndAbs) - 1, &graph);
  GsGraphCompile(graph, nullptr, &model);
  ASSERT_EQ(TextOf(GsSessionCreate(model, &session)), "");
  const int64_t one = 1;
  float value = 3;
  GsTensor* x = nullptr;
  GsTensorBorrow(GS_FLOAT32, &one, 1, &value, 4, nullptr, nullptr, &x);
  const GsInput input = {"x", x};

  const std::array twice = {"y", "y"};
  std::array outputs = {x, x};
  EXPECT_THAT(TextOf(GsSessionRunInto(session, &input, 1, twice.data(),
                                      outputs.data(), 2)),
              HasSubstr("output \"y\" is given twice"));
  outputs[1] = nullptr;
  EXPECT_THAT(
      TextOf(GsSessionRunInto(session, nullptr, 0, nullptr, outputs.data(), 2)),
      HasSubstr("missing"));
  EXPECT_THAT(outputs, ElementsAre(x, nullptr));
  EXPECT_EQ(
      TextOf(GsSessionRunInto(session, &input, 1, nullptr, outputs.data(), 2)),
      "");
  GsTensorDesc desc = GS_TENSOR_DESC_INIT;
  EXPECT_EQ(TextOf(GsTensorGetDesc(outputs[1], &desc)), "");
  EXPECT_EQ(desc.size, 4);
  EXPECT_EQ(value, -3);

  for (GsTensor* tensor : outputs) GsTensorDestroy(tensor);
  GsSessionDestroy(session);
  GsModelDestroy(model);
  GsGraphDestroy(graph);
}

TEST(CallerMemoryTest, CNamesATypeAndGivesItsSize) {
  EXPECT_STREQ(GsDataTypeName(GS_BFLOAT16), "bfloat16");
  EXPECT_STREQ(GsDataTypeName(GS_STRING), "string");
  EXPECT_STREQ(GsDataTypeName(-7), "undefined");
  EXPECT_EQ(GsDataTypeSize(GS_COMPLEX64), 8);
  EXPECT_EQ(GsDataTypeSize(GS_STRING), 0);
  EXPECT_EQ(GsDataTypeSize(-7), 0);
}

}  // namespace
}  // namespace ge
