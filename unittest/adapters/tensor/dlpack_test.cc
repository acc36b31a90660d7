#include "adapters/tensor/dlpack.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdint>

#include "graph/host_tensor.h"
#include "unittest/status_matchers.h"

namespace ge {
namespace {

using ::testing::ElementsAre;

class DlpackTest : public testing::Test {
 protected:
  std::array<float, 6> values_ = {1, 2, 3, 4, 5, 6};
  std::array<int64_t, 2> dims_ = {2, 3};
  std::array<int64_t, 2> strides_ = {3, 1};
  int releases_ = 0;
  DLManagedTensor managed_ = {
      {values_.data(),
       {kDLCPU, 0},
       2,
       {kDLFloat, 32, 1},
       dims_.data(),
       strides_.data(),
       0},
      &releases_,
      [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
};

TEST_F(DlpackTest, SharesContiguousMemoryUntilTheLastHandleGoes) {
  {
    ASSERT_OK_AND_ASSIGN(const GeTensor tensor, FromDlpack(&managed_));
    EXPECT_EQ(ElementsOf<float>(tensor).data(), values_.data());
    EXPECT_EQ(releases_, 0);
  }
  EXPECT_EQ(releases_, 1);
}

TEST_F(DlpackTest, CopiesStridedMemory) {
  strides_ = {-1, 2};
  managed_.dl_tensor.byte_offset = sizeof(float);
  ASSERT_OK_AND_ASSIGN(const GeTensor tensor, FromDlpack(&managed_));
  EXPECT_THAT(ElementsOf<float>(tensor), ElementsAre(2, 4, 6, 1, 3, 5));
  EXPECT_EQ(releases_, 1);
}

TEST_F(DlpackTest, ReleasesAnEmptyTensorToo) {
  dims_[0] = 0;
  managed_.dl_tensor.data = nullptr;
  EXPECT_OK(FromDlpack(&managed_));
  EXPECT_EQ(releases_, 1);
}

TEST_F(DlpackTest, LeavesWhatItRefusesWithTheCaller) {
  strides_[0] = INT64_MIN;
  EXPECT_THAT(FromDlpack(&managed_), FailsWith("out of range"));
  dims_[0] = -1;
  EXPECT_THAT(FromDlpack(&managed_), FailsWith("negative"));
  managed_.dl_tensor.device.device_type = kDLMetal;
  EXPECT_THAT(FromDlpack(&managed_), FailsWith("device type 8"));
  managed_.dl_tensor.dtype.lanes = 4;
  EXPECT_THAT(FromDlpack(&managed_), FailsWith("4 lanes"));
  EXPECT_EQ(releases_, 0);
}

TEST_F(DlpackTest, EveryTypeSurvivesARoundTripWithoutACopy) {
  for (const DataType type : NumericTypes()) {
    ASSERT_OK_AND_ASSIGN(const GeTensor tensor, AllocateTensor(type, {2, 3}));
    ASSERT_OK_AND_ASSIGN(auto* managed, ToVersionedDlpack(tensor));
    ASSERT_OK_AND_ASSIGN(const GeTensor back, FromDlpack(managed));
    EXPECT_EQ(TypeOf(back), type);
    EXPECT_EQ(back.GetData().data(), tensor.GetData().data());
  }
}

TEST_F(DlpackTest, AnExportOutlivesTheTensorsData) {
  GeTensor tensor = MakeTensor<int32_t>({2}, {7, 8});
  ASSERT_OK_AND_ASSIGN(DLManagedTensor * managed, ToDlpack(tensor));
  tensor.SetData({});
  ASSERT_OK_AND_ASSIGN(const GeTensor back, FromDlpack(managed));
  EXPECT_THAT(ElementsOf<int32_t>(back), ElementsAre(7, 8));
  EXPECT_THAT(ToDlpack(tensor), FailsWith("needs 8 bytes, got 0"));
}

TEST_F(DlpackTest, TheOlderFormCannotWriteToAReadOnlyTensor) {
  GeTensor tensor = MakeTensor<int32_t>({2}, {7, 8});
  tensor.MutableData() = tensor.GetData().AsReadOnly();
  ASSERT_OK_AND_ASSIGN(DLManagedTensor * managed, ToDlpack(tensor));
  static_cast<int32_t*>(managed->dl_tensor.data)[0] = 1;
  ASSERT_OK_AND_ASSIGN(const GeTensor back, FromDlpack(managed));
  EXPECT_THAT(ElementsOf<int32_t>(back), ElementsAre(1, 8));
  EXPECT_THAT(ElementsOf<int32_t>(tensor), ElementsAre(7, 8));
}

}  // namespace
}  // namespace ge
