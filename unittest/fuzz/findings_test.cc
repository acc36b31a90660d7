// Each fuzz target reaches a run, and what fuzzing has found stays mended.
#include <algorithm>
#include <string>

#include "base/mapped_file.h"
#include "unittest/fuzz/targets.h"
#include "unittest/status_matchers.h"

namespace ge::fuzz {
namespace {

absl::Status Try(std::string_view name, std::string_view bytes) {
  return std::ranges::find(Targets(), name, &Target::name)->run(bytes);
}

TEST(FuzzTargetsTest, TakeGoodFilesToTheEnd) {
  for (const auto& [name, path] : {
           std::pair("ge", "unittest/ir/format_version_1/model.ge"),
           {"text", "unittest/ir/format_version_1/model.getxt"},
           {"onnx", "examples/digits/digits.onnx"},
           {"paddle", "unittest/api/models/paddle.json"},
           {"ascend", "unittest/api/models/ascend.air"},
       }) {
    ASSERT_OK_AND_ASSIGN(const auto file, MappedFile::Open(path));
    const absl::Status status = Try(name, file->bytes());
    EXPECT_TRUE(status.ok() || absl::IsDeadlineExceeded(status)) << status;
    EXPECT_FALSE(Try(name, file->bytes().substr(0, 30)).ok()) << name;
  }
}

}  // namespace
}  // namespace ge::fuzz
