// The everyday calls of programs that were written for GraphEngine.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graph/data_type.h"
#include "graph/ge_attr_value.h"
#include "graph/tensor.h"
#include "graph/utils/attr_utils.h"
#include "graph/utils/tensor_adapter.h"
#include "graph/utils/tensor_utils.h"

namespace ge {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;
using RangeList = std::vector<std::pair<int64_t, int64_t>>;

TEST(ShapeCallsTest, TellScalarsAndUnknownShapesApart) {
  GeShape shape({2, 3});
  EXPECT_EQ(shape.ToString(), "2,3");
  EXPECT_FALSE(shape.IsScalar() || shape.IsUnknownShape());
  shape.SetDimNum(3);
  shape.AppendDim(5);
  EXPECT_EQ(shape.ToString(), "2,3,-1,5");
  EXPECT_TRUE(shape.IsUnknownShape() && !shape.IsUnknownDimNum());
  EXPECT_TRUE(GeShape().IsScalar());
  EXPECT_EQ(GeShape().ToString(), "");

  TensorDesc desc(Shape({2, 3}));
  EXPECT_EQ(desc.SetUnknownDimNumShape(), GRAPH_SUCCESS);
  EXPECT_THAT(desc.GetShape().GetDims(), ElementsAre(UNKNOWN_DIM_NUM));
  EXPECT_EQ(desc.GetShape().GetDimNum(), 0);
  EXPECT_TRUE(desc.GetShape().IsUnknownShape() && !desc.GetShape().IsScalar());
}

TEST(DescriptorCallsTest, RangesAndTheRealRankSurviveTheAdapters) {
  TensorDesc desc(Shape({-1, 3}));
  EXPECT_EQ(desc.GetRealDimCnt(), 2);
  EXPECT_EQ(GeTensorDesc(GeShape({4, 3})).GetRealDimCnt(), 0);
  desc.SetRealDimCnt(1);
  EXPECT_EQ(desc.SetShapeRange({{1, 8}, {3, 3}}), GRAPH_SUCCESS);

  GeTensorDesc inner = TensorAdapter::AsGeTensor(Tensor(desc)).GetTensorDesc();
  RangeList ranges;
  uint32_t count = 0;
  EXPECT_EQ(inner.GetShapeRange(ranges), GRAPH_SUCCESS);
  EXPECT_THAT(ranges, ElementsAre(Pair(1, 8), Pair(3, 3)));
  EXPECT_EQ(inner.GetOriginShapeRange(ranges), GRAPH_SUCCESS);
  EXPECT_THAT(ranges, IsEmpty());
  EXPECT_EQ(TensorUtils::GetRealDimCnt(inner, count), GRAPH_SUCCESS);
  EXPECT_EQ(count, 1);
  TensorUtils::SetRealDimCnt(inner, 4);
  EXPECT_EQ(TensorAdapter::GeTensorDesc2TensorDesc(inner).GetRealDimCnt(), 4);
  AttrUtils::SetListListInt(inner, "shape_range", {{1, 2, 3}});
  EXPECT_EQ(inner.GetShapeRange(ranges), GRAPH_FAILED);
}

TEST(DescriptorCallsTest, OnlyABlankDescriptorIsInvalid) {
  EXPECT_EQ(GeTensorDesc({}, FORMAT_RESERVED).IsValid(), GRAPH_SUCCESS);
  EXPECT_EQ(GeTensorDesc({}, FORMAT_RESERVED, DT_UNDEFINED).IsValid(),
            GRAPH_PARAM_INVALID);
}

TEST(DescriptorCallsTest, SizesComeFromTheShapeFormatAndType) {
  int64_t size = 0;
  const GeTensorDesc packed({1, 1, 2, 2, 16}, FORMAT_NC1HWC0, DT_FLOAT16);
  EXPECT_EQ(TensorUtils::GetTensorSizeInBytes(packed, size), GRAPH_SUCCESS);
  EXPECT_EQ(size, 128);
  EXPECT_EQ(TensorUtils::GetTensorMemorySizeInBytes(GeTensorDesc({9}), size),
            GRAPH_SUCCESS);
  EXPECT_EQ(size, 96);
  EXPECT_EQ(TensorUtils::GetTensorSizeInBytes(GeTensorDesc({-1}), size),
            GRAPH_FAILED);
}

TEST(TypeCallsTest, SizesAreThoseThatTensorsHave) {
  for (const DataType type : NumericTypes()) {
    EXPECT_EQ(GetSizeByDataType(type), ElementSize(type)) << ToString(type);
  }
  EXPECT_EQ(GetSizeByDataType(DT_QINT16), 2);
  EXPECT_EQ(GetSizeByDataType(DT_STRING), -1);
  EXPECT_EQ(GetSizeByDataType(DT_UNDEFINED), -1);
  EXPECT_EQ(GetFormatFromSub(FORMAT_FRACTAL_Z, 0x12), 0x1204);
  EXPECT_TRUE(HasSubFormat(0x1204) && !HasSubFormat(FORMAT_FRACTAL_Z));
}

TEST(DataCallsTest, ABufferIsCopiedAndBracesStillMeanAVector) {
  Buffer buffer(3, 7);
  GeTensor tensor(GeTensorDesc(), buffer);
  Tensor outer;
  EXPECT_EQ(outer.SetData(buffer), GRAPH_SUCCESS);
  buffer.data()[0] = 0;
  EXPECT_EQ(tensor.GetData().data()[0], 7);
  EXPECT_EQ(outer.GetData()[0], 7);
  EXPECT_EQ(tensor.SetData(Buffer::Borrow(buffer.data(), 1, {Device::kCuda})),
            GRAPH_FAILED);

  EXPECT_EQ(tensor.SetData({9, 1}), GRAPH_SUCCESS);
  EXPECT_EQ(tensor.GetData().size(), 2);
  EXPECT_EQ(GeTensor(GeTensorDesc(), {9, 1}).GetData().size(), 2);
  EXPECT_EQ(outer.SetData({}), GRAPH_SUCCESS);
  EXPECT_EQ(outer.GetSize(), 0);
}

TEST(DataCallsTest, ADeleterRunsOnceWhoeverHoldsTheDataLast) {
  uint8_t deletions = 0;
  const Tensor::DeleteFunc count = [](uint8_t* data) { ++*data; };
  Tensor tensor;
  EXPECT_EQ(tensor.SetData(nullptr, 1, count), GRAPH_FAILED);
  EXPECT_EQ(tensor.SetData(&deletions, 1, count), GRAPH_SUCCESS);
  EXPECT_EQ(tensor.GetData(), &deletions);

  auto taken = tensor.ResetData();
  EXPECT_EQ(tensor.GetSize(), 0);
  EXPECT_EQ(tensor.ResetData(), nullptr);
  const Tensor::DeleteFunc deleter = taken.get_deleter();
  uint8_t* const released = taken.release();
  taken = nullptr;
  EXPECT_EQ(deletions, 0);
  deleter(released);
  EXPECT_EQ(deletions, 1);
}

TEST(DataCallsTest, ATensorIsValidUnlessItsDataIsTooShort) {
  const auto check = [](const Shape& shape, size_t bytes) {
    return Tensor(TensorDesc(shape), std::vector<uint8_t>(bytes)).IsValid();
  };
  EXPECT_EQ(check({2, 3}, 24), GRAPH_SUCCESS);
  EXPECT_EQ(check({2, 3}, 64), GRAPH_SUCCESS);
  EXPECT_EQ(check({2, 3}, 23), GRAPH_FAILED);
  EXPECT_EQ(check({INT64_MAX, 2}, 8), GRAPH_FAILED);
  EXPECT_EQ(check({-1, 3}, 0), GRAPH_SUCCESS);
  EXPECT_EQ(check({}, 0), GRAPH_SUCCESS);
  EXPECT_EQ(check({}, 2), GRAPH_FAILED);
}

TEST(DataCallsTest, ConstMemoryIsBorrowedAsReadOnly) {
  std::array<float, 1> value = {};
  const TensorDesc desc({1});
  const Tensor fixed = Tensor::Borrow(desc, std::as_const(value).data(), 4);
  EXPECT_TRUE(fixed.IsReadOnly());
  EXPECT_FALSE(fixed.Clone().IsReadOnly());
  EXPECT_FALSE(Tensor::Borrow(desc, value.data(), 4).IsReadOnly());
  EXPECT_FALSE(Tensor::Borrow(desc, nullptr, 0).IsReadOnly());
}

TEST(AttrUtilsTest, EachKindComesBackAsItWasSet) {
  const auto desc = std::make_shared<GeTensorDesc>();
  AttrUtils::SetFloat(desc, "scale", 0.5);
  AttrUtils::SetBool(*desc, "fused", true);
  AttrUtils::SetListStr(desc.get(), "axes", {"n", "c"});
  AttrUtils::SetListInt(desc, "pads", {1, 2});
  AttrUtils::SetDataType(desc, "type", DT_INT8);
  AttrUtils::SetBytes(desc, "key", Buffer(2, 9));
  AttrUtils::SetTensor(desc, "zero",
                       std::make_shared<GeTensor>(*desc, Buffer(4)));
  AttrUtils::SetTensorDesc(desc, "self", *desc);

  float scale = 0;
  bool fused = false;
  std::vector<std::string> axes;
  std::vector<uint32_t> pads;
  DataType type = DT_FLOAT;
  Buffer key;
  ConstGeTensorPtr zero;
  EXPECT_TRUE(AttrUtils::GetTensorDesc(desc, "self", *desc));
  EXPECT_FALSE(desc->HasAttr("self"));
  EXPECT_TRUE(AttrUtils::GetFloat(desc, "scale", scale) && scale == 0.5);
  EXPECT_TRUE(AttrUtils::GetBool(desc, "fused", fused) && fused);
  EXPECT_TRUE(AttrUtils::GetListStr(desc, "axes", axes));
  EXPECT_THAT(axes, ElementsAre("n", "c"));
  EXPECT_TRUE(AttrUtils::GetListInt(desc, "pads", pads));
  EXPECT_THAT(pads, ElementsAre(1, 2));
  EXPECT_TRUE(AttrUtils::GetDataType(desc, "type", type) && type == DT_INT8);
  EXPECT_TRUE(AttrUtils::GetBytes(desc, "key", key) && key.data()[1] == 9);
  ASSERT_TRUE(AttrUtils::GetTensor(desc, "zero", zero));
  EXPECT_EQ(zero->GetData().size(), 4);
}

TEST(AttrUtilsTest, AGetterRefusesWhatIsAbsentOfAnotherKindOrTooLarge) {
  GeTensorDesc desc;
  AttrUtils::SetInt(desc, "offset", int64_t{1} << 40);
  int32_t narrow = 5;
  std::string text;
  EXPECT_FALSE(AttrUtils::GetInt(desc, "offset", narrow));
  EXPECT_FALSE(AttrUtils::GetInt(desc, "other", narrow));
  EXPECT_FALSE(AttrUtils::GetStr(desc, "offset", text));
  EXPECT_FALSE(AttrUtils::GetInt(GeTensorDescPtr(), "offset", narrow));
  EXPECT_FALSE(AttrUtils::SetInt(nullptr, "offset", 1));
  EXPECT_EQ(narrow, 5);
}

TEST(AttrUtilsTest, ACopyOfADescriptorHasAttributesOfItsOwn) {
  GeTensorDesc desc;
  AttrUtils::SetInt(desc, "index", 1);
  GeTensorDesc copy = desc;
  AttrUtils::SetInt(copy, "index", 2);
  int64_t index = 0;
  EXPECT_TRUE(AttrUtils::GetInt(desc, "index", index) && index == 1);
  EXPECT_EQ(copy.DelAttr("index"), GRAPH_SUCCESS);
  EXPECT_EQ(copy.DelAttr("index"), GRAPH_FAILED);
  EXPECT_TRUE(AttrUtils::HasAttr(desc, "index"));
}

}  // namespace
}  // namespace ge
