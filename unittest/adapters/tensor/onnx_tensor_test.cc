#include "adapters/tensor/onnx_tensor.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "base/output_file.h"
#include "graph/host_tensor.h"
#include "proto/gearshift_onnx.pb.h"
#include "unittest/status_matchers.h"
#include "unittest/temporary_folder.h"

namespace ge {
namespace {

using ::testing::ElementsAre;

onnx_wire::TensorProto Proto(DataType type, const std::vector<int64_t>& dims) {
  onnx_wire::TensorProto proto;
  proto.set_name("w");
  proto.set_data_type(*DataTypeToOnnx(type));
  for (const int64_t dim : dims) proto.add_dims(dim);
  return proto;
}

TEST(OnnxTensorTest, EveryTypeSurvivesARoundTrip) {
  for (const DataType type : NumericTypes()) {
    ASSERT_OK_AND_ASSIGN(GeTensor tensor, AllocateTensor(type, {1, 5}));
    int next = 0;
    for (char& byte : MutableElementsOf<char>(tensor)) byte = ++next % 3 != 0;
    onnx_wire::TensorProto proto;
    ASSERT_OK(TensorToOnnx(tensor, proto));
    ASSERT_OK_AND_ASSIGN(const GeTensor back, OnnxTensorReader().Read(proto));
    EXPECT_EQ(TypeOf(back), type);
    EXPECT_EQ(BytesOf(back), BytesOf(tensor));
  }
}

TEST(OnnxTensorTest, UnpacksNibblesFromTheIntegerField) {
  onnx_wire::TensorProto proto = Proto(DT_INT4, {3});
  proto.add_int32_data(0xF1);
  proto.add_int32_data(0x07);
  ASSERT_OK_AND_ASSIGN(const GeTensor tensor, OnnxTensorReader().Read(proto));
  EXPECT_THAT(ElementsOf<uint8_t>(tensor), ElementsAre(1, 15, 7));
}

TEST(OnnxTensorTest, RefusesDataThatDoesNotFitTheShape) {
  onnx_wire::TensorProto proto = Proto(DT_FLOAT, {1 << 20, 1 << 20});
  proto.add_float_data(1);
  EXPECT_THAT(OnnxTensorReader().Read(proto), FailsWith("bytes, got 4"));
  proto.set_raw_data_size(8);
  EXPECT_THAT(OnnxTensorReader().Read(proto), FailsWith("but it has 0"));
  proto.set_data_type(99);
  EXPECT_THAT(OnnxTensorReader().Read(proto), FailsWith("data type 99"));
}

TEST(OnnxTensorTest, LeavesLongWeightsInTheFile) {
  onnx_wire::ModelProto written;
  onnx_wire::TensorProto weight = Proto(DT_UINT8, {4096});
  weight.set_raw_data(std::string(4096, 'x'));
  *written.mutable_graph()->add_initializer() = weight;
  *written.mutable_graph()->add_node()->add_attribute()->mutable_t() = weight;
  ASSERT_OK_AND_ASSIGN(const auto file,
                       FileBytes::CopyOf(written.SerializeAsString()));

  onnx_wire::ModelProto model;
  ASSERT_OK(ParseOnnxMessage(file, model));
  EXPECT_LT(model.ByteSizeLong(), 100);
  ASSERT_OK_AND_ASSIGN(
      const GeTensor tensor,
      OnnxTensorReader(file, "").Read(model.graph().node(0).attribute(0).t()));
  EXPECT_EQ(BytesOf(tensor), weight.raw_data());
  EXPECT_EQ(BytesOf(tensor).data(),
            file.shared_data() + file.ReadString()->find("xxx"));
  EXPECT_THAT(ParseOnnxMessage(file.Slice(0, 5000), model),
              FailsWith("cut short"));
}

TEST(OnnxTensorTest, MakesSparseTensorsDense) {
  onnx_wire::SparseTensorProto sparse;
  sparse.add_dims(2);
  sparse.add_dims(2);
  ASSERT_OK(
      TensorToOnnx(MakeTensor<float>({1}, {5}), *sparse.mutable_values()));
  for (const GeTensor& indices :
       {MakeTensor<int64_t>({1}, {2}), MakeTensor<int64_t>({1, 2}, {1, 0})}) {
    ASSERT_OK(TensorToOnnx(indices, *sparse.mutable_indices()));
    ASSERT_OK_AND_ASSIGN(const GeTensor dense, OnnxTensorReader().Read(sparse));
    EXPECT_THAT(ElementsOf<float>(dense), ElementsAre(0, 0, 5, 0));
  }
  sparse.set_dims(0, 1);
  EXPECT_THAT(OnnxTensorReader().Read(sparse), FailsWith("[1,0] is outside"));
}

class ExternalDataTest : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directory(folder_ / "blobs");
    std::filesystem::create_directory(folder_ / "snapshot");
    ASSERT_OK(WriteFile(folder_ / "blobs/model", "model"));
    ASSERT_OK(WriteFile(folder_ / "blobs/data", "-abcd"));
    ASSERT_OK(WriteFile(folder_ / "elsewhere", "-abcd"));
    std::filesystem::create_symlink("../blobs/model", folder_ / "snapshot/m");
    std::filesystem::create_symlink("../blobs/data", folder_ / "snapshot/d");
    std::filesystem::create_symlink("../elsewhere", folder_ / "snapshot/e");
  }

  absl::StatusOr<GeTensor> Read(const std::string& location,
                                const std::string& offset = "1") const {
    onnx_wire::TensorProto proto = Proto(DT_INT16, {2});
    proto.set_data_location(1);
    proto.add_external_data()->set_key("location");
    proto.mutable_external_data(0)->set_value(location);
    proto.add_external_data()->set_key("offset");
    proto.mutable_external_data(1)->set_value(offset);
    return OnnxTensorReader({}, folder_ / "snapshot/m").Read(proto);
  }

  TemporaryFolder folder_;
};

TEST_F(ExternalDataTest, FollowsTheLinksOfAHubCache) {
  ASSERT_OK_AND_ASSIGN(const GeTensor tensor, Read("d"));
  EXPECT_EQ(BytesOf(tensor), "abcd");
  EXPECT_EQ(reinterpret_cast<uintptr_t>(BytesOf(tensor).data()) % 2, 0);
}

TEST_F(ExternalDataTest, StaysInTheModelsFolder) {
  EXPECT_THAT(Read("../elsewhere"), FailsWith("relative path inside"));
  EXPECT_THAT(Read(folder_ / "elsewhere"), FailsWith("relative path inside"));
  EXPECT_THAT(Read("e"), FailsWith("outside the model's folder"));
  EXPECT_THAT(Read("."), FailsWith("not a regular file"));
}

TEST_F(ExternalDataTest, NamesAMissingOrShortFile) {
  EXPECT_THAT(Read("gone"), FailsWith("\"gone\" is missing"));
  EXPECT_THAT(Read("d", "2"), FailsWith("4 bytes at offset 2"));
  EXPECT_THAT(Read("d", "-1"), FailsWith("expected a number"));
}

}  // namespace
}  // namespace ge
