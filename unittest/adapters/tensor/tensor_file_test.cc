#include "adapters/tensor/tensor_file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_bytes.h"
#include "graph/host_tensor.h"
#include "unittest/status_matchers.h"
#include "unittest/temporary_folder.h"

// unittest/python/test_tensor_cli.py checks these formats against the libraries
// that define them.
namespace ge {
namespace {

using ::testing::ElementsAre;

GeTensor Named(const std::string& name) {
  GeTensor tensor =
      MakeTensor<float>({1, 2}, {1, static_cast<float>(name.size())});
  tensor.MutableTensorDesc().SetName(name);
  return tensor;
}

class TensorFileTest : public testing::Test {
 protected:
  absl::StatusOr<GeTensor> ReadBytes(std::string_view bytes) const {
    std::filesystem::remove(folder_ /
                            "given");  // Overwriting waits for the disk.
    std::ofstream(folder_ / "given") << bytes;
    return ReadTensor(folder_ / "given");
  }

  absl::StatusOr<GeTensor> ReadNpy(std::string_view header,
                                   std::string_view data = "") const {
    std::string bytes = "\x93NUMPY";
    AppendLittleEndian(bytes, 1, 2);
    AppendLittleEndian(bytes, header.size(), 2);
    return ReadBytes(StrCat(bytes, header, data));
  }

  std::string Written(std::string_view name) const {
    EXPECT_OK(WriteTensorFile(folder_ / name, Named("x")));
    return *FileBytes::Open(folder_ / name)->ReadString();
  }

  TemporaryFolder folder_;
};

TEST_F(TensorFileTest, EachFormatIsToldByItsContent) {
  for (const char* name : {"a.npy", "a.NPZ", "a.safetensors", "a.pb"}) {
    ASSERT_OK_AND_ASSIGN(const GeTensor tensor, ReadBytes(Written(name)));
    EXPECT_THAT(DimsOf(tensor), ElementsAre(1, 2));
    EXPECT_THAT(ElementsOf<float>(tensor), ElementsAre(1, 1));
  }
}

TEST_F(TensorFileTest, ACutFileIsRefusedAndADamagedOneStaysInBounds) {
  for (const char* name : {"a.npy", "a.npz", "a.safetensors", "a.pb"}) {
    const std::string whole = Written(name);
    for (size_t at = 0; at < whole.size(); ++at) {
      EXPECT_THAT(ReadBytes(whole.substr(0, at)), FailsWith("given"))
          << name << at;
      std::string damaged = whole;
      damaged[at] = '\xFF';
      const absl::StatusOr<GeTensor> tensor = ReadBytes(damaged);
      EXPECT_TRUE(!tensor.ok() || CheckReadable(*tensor).ok());
    }
  }
}

TEST_F(TensorFileTest, ReadsHeadersOfOtherWriters) {
  ASSERT_OK_AND_ASSIGN(
      const GeTensor tensor,
      ReadNpy(R"({"shape":(2L,2L),"fortran_order":True,"descr":"|u1"})",
              "abcd"));
  EXPECT_EQ(BytesOf(tensor), "acbd");
}

TEST_F(TensorFileTest, SaysWhatIsWrongWithAnArray) {
  EXPECT_THAT(ReadNpy("{'descr':'<f4','shape':(3,)}", "abcd"),
              FailsWith("needs 12 bytes, got 4"));
  EXPECT_THAT(ReadNpy("{'descr':'|O','shape':()}"), FailsWith("pickled"));
  EXPECT_THAT(ReadNpy("{'descr':'<M8','shape':()}"), FailsWith("<M8"));
  EXPECT_THAT(ReadNpy("{'descr':'<f4'}"), FailsWith("expected a .npy header"));
  EXPECT_THAT(ReadNpy("{'descr':'<f4','shape':(4294967296,4294967296)}"),
              FailsWith("2^40"));
}

TEST_F(TensorFileTest, PicksOneOfSeveralByName) {
  for (const char* name : {"a.npz", "a.safetensors"}) {
    const std::string path = folder_ / name;
    ASSERT_OK(WriteTensorFile(path, std::vector{Named("z/权\"重"), Named("")}));
    ASSERT_OK_AND_ASSIGN(const GeTensor tensor, ReadTensor(path, "z/权\"重"));
    EXPECT_THAT(ElementsOf<float>(tensor), ElementsAre(1, 9));
    EXPECT_THAT(ReadTensor(path), FailsWith("重\", \"arr_1\""));
  }
}

TEST_F(TensorFileTest, ARawDumpComesBackFlat) {
  ASSERT_OK(WriteTensorFile(folder_ / "a.bin", Named("x")));
  ASSERT_OK_AND_ASSIGN(const GeTensor tensor,
                       ReadTensor(folder_ / "a.bin", "", DT_FLOAT16));
  EXPECT_THAT(DimsOf(tensor), ElementsAre(4));
  EXPECT_THAT(ReadTensor(folder_ / "a.bin"), FailsWith("raw dump"));
}

TEST_F(TensorFileTest, AFailedWriteLeavesNothing) {
  const std::vector twins = {Named("x"), Named("x")};
  EXPECT_THAT(WriteTensorFile(folder_ / "a.npy", twins),
              FailsWith("holds one"));
  EXPECT_THAT(WriteTensorFile(folder_ / "a.npz", twins),
              FailsWith("two tensors"));
  EXPECT_THAT(WriteTensorFile(folder_ / "a.txt", twins),
              FailsWith("extension"));
  EXPECT_THAT(WriteTensorFile(folder_ / "a.safetensors", Named("\xFF")),
              FailsWith("UTF-8"));
  EXPECT_EQ(folder_.CountFiles(), 0);
}

}  // namespace
}  // namespace ge
