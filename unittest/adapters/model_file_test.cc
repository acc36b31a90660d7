#include "adapters/model_file.h"

#include <gmock/gmock.h>

#include <random>
#include <string>

#include "base/file_bytes.h"
#include "base/output_file.h"
#include "ir/ge_file.h"
#include "ir/text.h"
#include "ir/verifier.h"
#include "unittest/status_matchers.h"
#include "unittest/temporary_folder.h"

namespace ge {
namespace {

using std::string_view_literals::operator""sv;

constexpr char kDigits[] = "examples/digits/digits.onnx";

std::string DigitsBytes() { return *FileBytes::Open(kDigits)->ReadString(); }

TEST(ModelFileTest, TellsTheFormatByContent) {
  const TemporaryFolder folder;
  ASSERT_OK_AND_ASSIGN(const ir::Graph graph, LoadModel(kDigits));
  const std::string text = PrintText(graph);
  ASSERT_OK(SaveGeFile(graph, folder / "binary.onnx"));
  ASSERT_OK(WriteFile(folder / "text.ge", text));
  ASSERT_OK(WriteFile(folder / "onnx.getxt", DigitsBytes()));
  for (const char* name : {"binary.onnx", "text.ge", "onnx.getxt"}) {
    ASSERT_OK_AND_ASSIGN(const ir::Graph loaded, LoadModel(folder / name));
    EXPECT_EQ(PrintText(loaded), text) << name;
  }
}

TEST(ModelFileTest, KeepsNothingOfTheCallersMemory) {
  std::string bytes = DigitsBytes();
  ASSERT_OK_AND_ASSIGN(const ir::Graph graph, LoadModelFromMemory(bytes));
  bytes.assign(bytes.size(), 'x');
  EXPECT_EQ(PrintText(graph), PrintText(*LoadModel(kDigits)));
}

TEST(ModelFileTest, SaysWhatAForeignFileIs) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"", "an empty file"},
      {"PK\x03\x04....", "a zip archive, such as a PyTorch"},
      {"\x80\x02}q", "a Python pickle"},
      {"\x08\x01\0\0\0\0\0\0{\"w\":{}}"sv, "a safetensors file"},
      {"\x93NUMPY\x01", "a NumPy array"},
      {"\n<!DOCTYPE html>", "a web page"},
      {"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"},
      {"\x1c\0\0\0TFL3"sv, "a TensorFlow Lite model"},
      {"{\"hidden_size\": 384}", "a JSON file"},
      {"Entry not found", "text that starts with \"Entry not found\""},
      {"\x01\x02\x03", "3 bytes in an unknown format"},
  };
  for (const auto& [bytes, kind] : cases) {
    EXPECT_THAT(LoadModelFromMemory(bytes), FailsWith(StrCat("got ", kind)));
  }
}

TEST(ModelFileTest, NamesTheModelsInAFolder) {
  EXPECT_THAT(LoadModel("examples/digits"),
              FailsWith("a folder; name one of its models: digits.onnx"));
}

TEST(ModelFileTest, NamesAMissingFile) {
  EXPECT_THAT(LoadModel("no/such.onnx"), FailsWith("no/such.onnx"));
}

TEST(ModelFileTest, RefusesAnOnnxFileCutAnywhere) {
  const std::string bytes = DigitsBytes();
  for (size_t size = 1; size < bytes.size(); size += 1 + size / 8) {
    EXPECT_FALSE(LoadModelFromMemory(bytes.substr(0, size)).ok()) << size;
  }
  EXPECT_THAT(LoadModelFromMemory(bytes.substr(0, bytes.size() / 2)),
              FailsWith("cut short"));
}

TEST(ModelFileTest, GivesAnErrorOrASoundGraphForADamagedOnnxFile) {
  constexpr size_t kBytesOfNodes = 1200;
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string bytes = DigitsBytes();
    bytes[random() % kBytesOfNodes] = static_cast<char>(random());
    const absl::StatusOr<ir::Graph> graph = LoadModelFromMemory(bytes);
    refused += graph.ok() ? 0 : 1;
    EXPECT_OK(graph.ok() ? Verify(*graph) : absl::OkStatus()) << trial;
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace ge
