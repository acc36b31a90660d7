#include "graph/tensor.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "graph/ge_attr_value.h"
#include "graph/utils/tensor_adapter.h"
#include "graph/utils/tensor_utils.h"

namespace ge {
namespace {

using ::testing::ElementsAre;
using Bytes = std::vector<uint8_t>;

Bytes BytesOf(const Tensor& tensor) {
  return {tensor.GetData(), tensor.GetData() + tensor.GetSize()};
}
Bytes BytesOf(const GeTensor& tensor) {
  const uint8_t* data = tensor.GetData().GetData();
  return {data, data + tensor.GetData().GetSize()};
}

struct PublicClasses {
  using ShapeType = Shape;
  using Desc = TensorDesc;
  using TensorType = Tensor;
};
struct InternalClasses {
  using ShapeType = GeShape;
  using Desc = GeTensorDesc;
  using TensorType = GeTensor;
};

template <typename Classes>
class TwinsTest : public testing::Test {};
using Twins = testing::Types<PublicClasses, InternalClasses>;
TYPED_TEST_SUITE(TwinsTest, Twins, );

TYPED_TEST(TwinsTest, ShapesAreBuiltFromNothingAVectorOrBraces) {
  using S = typename TypeParam::ShapeType;
  EXPECT_EQ(S().GetDimNum(), 0);
  EXPECT_EQ(S({}).GetDimNum(), 0);
  EXPECT_THAT(S({1}).GetDims(), ElementsAre(1));
  EXPECT_THAT(S({0, 0}).GetDims(), ElementsAre(0, 0));
  EXPECT_THAT(S(std::vector<int64_t>{2, 3}).GetDims(), ElementsAre(2, 3));
}

TYPED_TEST(TwinsTest, AShapeIsAValueWithCheckedDimensions) {
  const typename TypeParam::ShapeType shape({2, 3});
  auto copy = shape;
  EXPECT_EQ(copy.SetDim(1, 7), GRAPH_SUCCESS);
  EXPECT_EQ(copy.SetDim(2, 7), GRAPH_FAILED);
  EXPECT_EQ(copy.GetDim(1), 7);
  EXPECT_EQ(shape.GetDim(1), 3);
  EXPECT_EQ(shape.GetDim(2), 0);
}

TYPED_TEST(TwinsTest, ShapeSizeIsZeroForAScalarAndMinusOneIfUnknown) {
  using S = typename TypeParam::ShapeType;
  EXPECT_EQ(S({2, 3}).GetShapeSize(), 6);
  EXPECT_EQ(S().GetShapeSize(), 0);
  EXPECT_EQ(S().GetElementCount(), 1);
  EXPECT_EQ(S({-1, -1}).GetShapeSize(), -1);
  EXPECT_EQ(S({INT64_MAX, 2}).GetElementCount(), -1);
}

TYPED_TEST(TwinsTest, DescriptorsDefaultToNchwAndFloat) {
  using S = typename TypeParam::ShapeType;
  typename TypeParam::Desc desc(S({1, 2}));
  EXPECT_EQ(desc.GetFormat(), FORMAT_NCHW);
  EXPECT_EQ(desc.GetDataType(), DT_FLOAT);
  desc.Update(S({3}), FORMAT_NC1C0HWPAD, DT_INT8);
  EXPECT_EQ(desc.GetFormat(), FORMAT_NC1C0HWPAD);
  EXPECT_EQ(desc.GetDataType(), DT_INT8);
  desc.Update(S({4}));
  EXPECT_EQ(desc.GetFormat(), FORMAT_NCHW);
  EXPECT_EQ(desc.GetShape().GetDim(0), 4);
  EXPECT_EQ(desc.GetSize(), 0);
}

TYPED_TEST(TwinsTest, ATensorCopiesWhatItIsBuiltFrom) {
  using T = typename TypeParam::TensorType;
  typename TypeParam::Desc desc({100});
  Bytes bytes = {1, 2, 3};
  const T from_pointer(desc, bytes.data(), 2);
  // NOLINTBEGIN(bugprone-use-after-move,performance-move-const-arg)
  const T from_vector(desc, std::move(bytes));
  ASSERT_THAT(bytes, ElementsAre(1, 2, 3));
  bytes[0] = 9;
  // NOLINTEND(bugprone-use-after-move,performance-move-const-arg)
  desc.SetFormat(FORMAT_NHWC);
  EXPECT_THAT(BytesOf(from_pointer), ElementsAre(1, 2));
  EXPECT_THAT(BytesOf(from_vector), ElementsAre(1, 2, 3));
  EXPECT_EQ(from_vector.GetTensorDesc().GetFormat(), FORMAT_NCHW);
  EXPECT_EQ(from_vector.GetTensorDesc().GetSize(), 0);
  EXPECT_THAT(BytesOf(T(desc)), ElementsAre());
}

TYPED_TEST(TwinsTest, ACopyIsASecondHandleAndACloneIsNot) {
  using Desc = typename TypeParam::Desc;
  typename TypeParam::TensorType tensor(Desc(), Bytes{1});
  const auto handle = tensor;
  const auto clone = tensor.Clone();
  EXPECT_EQ(tensor.SetData(Bytes{2, 3}), GRAPH_SUCCESS);
  EXPECT_EQ(tensor.SetTensorDesc(Desc({2}, FORMAT_ND, DT_INT8)), GRAPH_SUCCESS);
  EXPECT_EQ(tensor.SetData(nullptr, 1), GRAPH_FAILED);
  EXPECT_THAT(BytesOf(handle), ElementsAre(2, 3));
  EXPECT_EQ(handle.GetTensorDesc().GetDataType(), DT_INT8);
  EXPECT_THAT(BytesOf(clone), ElementsAre(1));
  EXPECT_EQ(clone.GetTensorDesc().GetDataType(), DT_FLOAT);
}

TEST(TensorTest, HandsOutACopyOfItsDescriptor) {
  const Tensor tensor(TensorDesc(Shape({1})));
  tensor.GetTensorDesc().SetFormat(FORMAT_RESERVED);
  EXPECT_EQ(tensor.GetTensorDesc().GetFormat(), FORMAT_NCHW);
}

TEST(TensorTest, TakesItsOwnBytesAsNewData) {
  Tensor tensor(TensorDesc(), Bytes{1, 2, 3});
  EXPECT_EQ(tensor.SetData(tensor.GetData() + 1, 2), GRAPH_SUCCESS);
  EXPECT_THAT(BytesOf(tensor), ElementsAre(2, 3));
}

TEST(TensorTest, BorrowsOrAdoptsMemory) {
  uint8_t byte = 0;
  EXPECT_EQ(Tensor::Borrow(TensorDesc(), &byte, 1).GetData(), &byte);
  GeTensorPtr last = TensorAdapter::AsGeTensorPtr(
      Tensor::Adopt(TensorDesc(), &byte, 1, [](uint8_t* data) { ++*data; },
                    {Device::kCuda, 1}));
  EXPECT_EQ(last->GetData().GetDevice().index, 1);
  EXPECT_EQ(byte, 0);
  last.reset();
  EXPECT_EQ(byte, 1);
}

TEST(TensorAdapterTest, ZeroCopyFormsShareOneState) {
  Tensor tensor(TensorDesc(Shape({2})), Bytes{1, 2});
  GeTensor internal = TensorAdapter::AsGeTensor(std::as_const(tensor));
  const GeTensorPtr pointer = TensorAdapter::AsGeTensorPtr(tensor);
  const Tensor back = TensorAdapter::AsTensor(std::as_const(internal));
  EXPECT_EQ(back.GetData(), tensor.GetData());

  tensor.GetData()[0] = 7;
  EXPECT_THAT(BytesOf(*pointer), ElementsAre(7, 2));
  internal.MutableTensorDesc().SetFormat(FORMAT_NC1HWC0);
  EXPECT_EQ(back.GetTensorDesc().GetFormat(), FORMAT_NC1HWC0);
  tensor.SetTensorDesc(TensorDesc(Shape({1}), FORMAT_ND, DT_INT8));
  EXPECT_EQ(pointer->GetTensorDesc().GetDataType(), DT_INT8);
  pointer->SetData(Bytes{5});
  EXPECT_THAT(BytesOf(tensor), ElementsAre(5));
}

TEST(TensorAdapterTest, DeepCopiesShareNothing) {
  Tensor tensor(TensorDesc(Shape({2})), Bytes{1, 2});
  const GeTensorPtr internal = TensorAdapter::Tensor2GeTensor(tensor);
  const Tensor back = TensorAdapter::GeTensor2Tensor(internal);
  tensor.GetData()[0] = 7;
  internal->MutableData().GetData()[1] = 8;
  internal->MutableTensorDesc().SetDataType(DT_INT8);
  EXPECT_THAT(BytesOf(*internal), ElementsAre(1, 8));
  EXPECT_THAT(BytesOf(back), ElementsAre(1, 2));
  EXPECT_EQ(back.GetTensorDesc().GetDataType(), DT_FLOAT);
  EXPECT_EQ(tensor.GetTensorDesc().GetDataType(), DT_FLOAT);
  EXPECT_EQ(TensorAdapter::GeTensor2Tensor(nullptr).GetSize(), 0);
}

TEST(TensorAdapterTest, DescriptorsKeepEveryField) {
  TensorDesc desc(Shape({1, 1, 2, 2, 16}), FORMAT_NC1HWC0, DT_FLOAT16);
  desc.SetName("x");
  desc.SetOriginShape(Shape({1, 2, 2, 3}));
  desc.SetOriginFormat(FORMAT_NHWC);
  desc.SetSize(160);
  const TensorDesc back = TensorAdapter::GeTensorDesc2TensorDesc(
      TensorAdapter::TensorDesc2GeTensorDesc(desc));
  EXPECT_EQ(back.GetShape(), desc.GetShape());
  EXPECT_EQ(back.GetFormat(), FORMAT_NC1HWC0);
  EXPECT_EQ(back.GetDataType(), DT_FLOAT16);
  EXPECT_EQ(back.GetName(), "x");
  EXPECT_EQ(back.GetOriginShape(), desc.GetOriginShape());
  EXPECT_EQ(back.GetOriginFormat(), FORMAT_NHWC);
  EXPECT_EQ(back.GetSize(), 160);
}

TEST(TensorUtilsTest, ANarrowSizeFailsWhenItDoesNotFit) {
  GeTensorDesc desc;
  uint32_t narrow = 0;
  int64_t wide = 0;
  TensorUtils::SetSize(desc, UINT32_MAX);
  EXPECT_EQ(TensorUtils::GetSize(desc, narrow), GRAPH_SUCCESS);
  TensorUtils::SetSize(desc, int64_t{1} << 32);
  EXPECT_EQ(TensorUtils::GetSize(desc, narrow), GRAPH_FAILED);
  EXPECT_EQ(TensorUtils::GetSize(desc, wide), GRAPH_SUCCESS);
  EXPECT_EQ(narrow, UINT32_MAX);
  EXPECT_EQ(wide, int64_t{1} << 32);
}

// -1 for a failure.
int64_t MemSize(const GeShape& shape, Format format,
                DataType type = DT_FLOAT16) {
  int64_t size = -1;
  const graphStatus status =
      TensorUtils::CalcTensorMemSize(shape, format, type, size);
  EXPECT_EQ(status, size < 0 ? GRAPH_FAILED : GRAPH_SUCCESS);
  return size;
}

TEST(TensorUtilsTest, MemorySizeIncludesPadding) {
  EXPECT_EQ(MemSize({2, 3, 4, 5}, FORMAT_NCHW), 240);
  EXPECT_EQ(MemSize(GeShape(), FORMAT_ND), 2);
  EXPECT_EQ(MemSize({2, 3, 4, 5}, FORMAT_NC1HWC0), 1280);
  EXPECT_EQ(MemSize({2, 1, 4, 5, 16}, FORMAT_NC1HWC0), 1280);
  EXPECT_EQ(MemSize({2, 3, 4, 5}, FORMAT_NC1HWC0, DT_INT8), 1280);
  EXPECT_EQ(MemSize({17, 3}, FORMAT_FRACTAL_NZ), 1024);
  EXPECT_EQ(MemSize({1, 2, 16, 16}, FORMAT_FRACTAL_NZ), 1024);
  EXPECT_EQ(MemSize({16, 1, 3, 3}, FORMAT_FRACTAL_Z), 4608);
  EXPECT_EQ(MemSize({9, 1, 16, 16}, FORMAT_FRACTAL_Z), 4608);
}

TEST(TensorUtilsTest, MemorySizeNeedsAKnownShapeLayoutAndType) {
  EXPECT_EQ(MemSize({-1, 3}, FORMAT_ND), -1);
  EXPECT_EQ(MemSize({INT64_MAX, 2}, FORMAT_ND), -1);
  EXPECT_EQ(MemSize({1, 2, 3, 4}, FORMAT_NC1C0HWPAD), -1);
  EXPECT_EQ(MemSize({1}, FORMAT_ND, DT_STRING), -1);
}

}  // namespace
}  // namespace ge
