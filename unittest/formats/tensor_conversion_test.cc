#include "formats/tensor_conversion.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <numeric>
#include <string_view>
#include <vector>

#include "graph/format_names.h"
#include "graph/host_tensor.h"
#include "unittest/formats/test_arrays.h"
#include "unittest/status_matchers.h"

namespace ge {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;

GeTensor Counting(const Dims& dims, Format format) {
  std::vector<float> values(Product(dims));
  std::iota(values.begin(), values.end(), 1.0F);
  GeTensor tensor = MakeTensor(dims, values);
  tensor.MutableTensorDesc().SetFormat(format);
  return tensor;
}

absl::StatusOr<Dims> Storage(const Dims& dims, Format origin,
                             std::string_view format,
                             DataType type = DT_FLOAT16) {
  return StorageShape(dims, origin, *ParseFormat(format), type);
}

absl::StatusOr<Dims> Planned(const Dims& dims,
                             const ConversionRequest& request) {
  GE_ASSIGN_OR_RETURN(
      const TensorConversion conversion,
      TensorConversion::Plan(GeTensorDesc(GeShape(dims)), request));
  return conversion.target_desc().dims();
}

TEST(StorageShapeTest, FollowsTypeGroupsAndC0) {
  const Dims dims = {16, 1, 3, 3};
  EXPECT_EQ(*Storage(dims, FORMAT_NCHW, "FRACTAL_Z:16"), (Dims{9, 1, 16, 16}));
  EXPECT_EQ(*Storage(dims, FORMAT_NCHW, "5HD", DT_INT8),
            (Dims{16, 1, 3, 3, 32}));
  EXPECT_EQ(*Storage(dims, FORMAT_NHWC, "5HD/2"), (Dims{16, 2, 1, 3, 2}));
  EXPECT_EQ(*Storage({20, 40}, FORMAT_ND, "FZ"), (Dims{2, 3, 16, 16}));
  EXPECT_EQ(*Storage({0, 3, 2, 2}, FORMAT_NCHW, "FZ:2"), (Dims{4, 0, 16, 16}));
  EXPECT_EQ(*StorageBytes(dims, FORMAT_NCHW, FORMAT_NC1HWC0, DT_FLOAT), 9216);
}

TEST(StorageShapeTest, FillsInTheAxesOfALowerRank) {
  EXPECT_EQ(*Storage({20}, FORMAT_NCHW, "5HD"), (Dims{1, 2, 1, 1, 16}));
  EXPECT_EQ(*Storage({8, 20}, FORMAT_NCHW, "NHWC"), (Dims{1, 20, 1, 8}));
  EXPECT_EQ(*Storage({8, 20}, FORMAT_HWCN, "NCHW"), (Dims{20, 8, 1, 1}));
  EXPECT_EQ(*Storage({}, FORMAT_NCHW, "5HD"), (Dims{1, 1, 1, 1, 16}));
  EXPECT_EQ(*Storage({8, 20}, FORMAT_NCHW, "NZ"), (Dims{2, 1, 16, 16}));
  EXPECT_EQ(*Storage({20}, FORMAT_ND, "NZ"), (Dims{2, 1, 16, 16}));
}

TEST(StorageShapeTest, SaysWhyThereIsNone) {
  const Dims dims = {6, 5, 3, 3};
  EXPECT_THAT(Storage(dims, FORMAT_NCHW, "NC1C0HWPAD"),
              FailsWith("NC1C0HWPAD has no defined layout"));
  EXPECT_THAT(Storage(dims, FORMAT_ND, "5HD"), FailsWith("needs named axes"));
  EXPECT_THAT(Storage(dims, FORMAT_NCHW, "6HD"), FailsWith("depth axis"));
  EXPECT_THAT(Storage(dims, FORMAT_NCHW, "FZ:4"), FailsWith("do not divide"));
  EXPECT_THAT(Storage(dims, FORMAT_NCHW, "FZ_C04"), FailsWith("at most 4"));
  EXPECT_THAT(Storage({1, 1, 1, 1, 1}, FORMAT_NCHW, "5HD"),
              FailsWith("4 axes"));
  EXPECT_THAT(Storage({-1, 2}, FORMAT_ND, "NZ"), FailsWith("negative"));
  EXPECT_THAT(Storage({int64_t{1} << 39, 1}, FORMAT_ND, "NZ"),
              FailsWith("2^40"));
}

TEST(ConvertTensorTest, RemembersTheOriginAndComesBack) {
  const GeTensor tensor = Counting({1, 2, 1, 3}, FORMAT_NHWC);
  ASSERT_OK_AND_ASSIGN(const GeTensor packed,
                       ConvertTensor(tensor, FORMAT_NC1HWC0, {DT_INT8}));
  EXPECT_EQ(DimsOf(packed), (Dims{1, 1, 2, 1, 32}));
  EXPECT_EQ(packed.GetTensorDesc().GetOriginFormat(), FORMAT_NHWC);
  EXPECT_EQ(packed.GetTensorDesc().GetSize(), 64);
  ASSERT_OK_AND_ASSIGN(const GeTensor planar,
                       ConvertTensor(packed, FORMAT_NCHW, {DT_FLOAT}));
  EXPECT_THAT(ElementsOf<float>(planar), ElementsAre(1, 4, 2, 5, 3, 6));
}

TEST(ConvertTensorTest, LowerRanksSurviveARoundTrip) {
  for (const Dims& dims : {Dims{}, Dims{3}, Dims{3, 2}, Dims{2, 3, 4}}) {
    for (const Format origin : {FORMAT_NCHW, FORMAT_NHWC, FORMAT_HWCN}) {
      const GeTensor start = Counting(dims, origin);
      GeTensor tensor = start;
      for (const Format format :
           {FORMAT_NC1HWC0, FORMAT_FRACTAL_NZ, FORMAT_FRACTAL_Z_C04,
            FORMAT_C1HWNCoC0, FORMAT_FRACTAL_Z, origin}) {
        ASSERT_OK_AND_ASSIGN(tensor, ConvertTensor(tensor, format));
      }
      EXPECT_EQ(DimsOf(tensor), dims);
      EXPECT_THAT(ElementsOf<float>(tensor),
                  ElementsAreArray(ElementsOf<float>(start)));
    }
  }
}

TEST(ConvertTensorTest, TrustsAVectorStoredAsAColumn) {
  ASSERT_OK_AND_ASSIGN(
      GeTensor packed,
      ConvertTensor(Counting({20, 1}, FORMAT_ND), FORMAT_FRACTAL_NZ));
  packed.MutableTensorDesc().SetOriginShape(GeShape({20}));
  ASSERT_OK_AND_ASSIGN(const GeTensor vector, ConvertTensor(packed, FORMAT_ND));
  EXPECT_EQ(DimsOf(vector), Dims{20});
  EXPECT_EQ(ElementsOf<float>(vector)[19], 20);
}

TEST(ConversionRequestTest, ShapeIsInTheOrderOfAPlainTarget) {
  const Dims nhwc = {2, 4, 5, 3};
  EXPECT_EQ(*Planned({2, 1, 4, 5, 8}, {FORMAT_NC1HWC0, FORMAT_NHWC, nhwc}),
            nhwc);
  EXPECT_EQ(*Planned({640}, {FORMAT_NC1HWC0, FORMAT_NHWC, nhwc}), nhwc);
  EXPECT_EQ(*Planned({2, 3, 4, 5}, {FORMAT_NCHW, FORMAT_NHWC, nhwc}), nhwc);
  EXPECT_EQ(*Planned({120}, {FORMAT_NCHW, FORMAT_NHWC, nhwc}), nhwc);
  EXPECT_EQ(*Planned({120}, {FORMAT_NHWC, FORMAT_NC1HWC0, nhwc}),
            (Dims{2, 1, 4, 5, 16}));
}

TEST(ConversionRequestTest, C0ReblocksAPackedSource) {
  EXPECT_EQ(*Planned({1, 2, 1, 1, 16}, {.from = FORMAT_NC1HWC0,
                                        .to = FORMAT_NC1HWC0,
                                        .shape = Dims{1, 20, 1, 1},
                                        .c0 = 8}),
            (Dims{1, 3, 1, 1, 8}));
}

TEST(ConversionRequestTest, SaysWhatDoesNotFit) {
  EXPECT_THAT(Planned({1, 1, 2, 2, 16}, {FORMAT_NC1HWC0, FORMAT_NCHW}),
              FailsWith("logical shape"));
  EXPECT_THAT(Planned({60}, {FORMAT_NC1HWC0, FORMAT_NCHW, Dims{1, 3, 2, 2}}),
              FailsWith("256 bytes; got [60], which is 240 bytes"));
  EXPECT_THAT(Planned({1, 1, 2, 3, 16},
                      {FORMAT_NC1HWC0, FORMAT_NCHW, Dims{1, 3, 3, 2}}),
              FailsWith("as [1,1,3,2,16]"));
  EXPECT_THAT(Planned({4}, {.to = FORMAT_FRACTAL_NZ, .groups = 2}),
              FailsWith("groups apply"));
}

}  // namespace
}  // namespace ge
