// Each fuzz target reaches a run, and what fuzzing has found stays mended.
#include <algorithm>
#include <string>

#include "base/file_bytes.h"
#include "engine/compile/devices.h"
#include "engine/compile/model.h"
#include "engine/compile/session.h"
#include "engine/cpu/stored_layouts.h"
#include "unittest/fuzz/targets.h"
#include "unittest/ir/graph_testing.h"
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
    ASSERT_OK_AND_ASSIGN(const auto file, FileBytes::Open(path));
    const absl::Status status = Try(name, *file.ReadString());
    EXPECT_TRUE(status.ok() || absl::IsDeadlineExceeded(status)) << status;
    EXPECT_FALSE(Try(name, file.ReadString()->substr(0, 30)).ok()) << name;
  }
}

// Its kernel made a table of 2^31 rows before the run had looked at its limit.
TEST(FindingsTest, AVastResizeIsRefusedBeforeItIsBound) {
  EXPECT_THAT(Try("text", R"(
      x: f32[1,16,2,2]; c = Conv(x, f32[16,16,1,1] {1})
      y = Resize(c, [2147483647,2], axes=[2,3], mode="linear"))"),
              FailsWith("memory limit"));
}

// Its kernel listed every tap, though all but a few lie in the padding.
TEST(FindingsTest, AVastWindowNeedsNoMemory) {
  const ir::Graph graph = ir::ParseOrDie(R"(
      x: f32[1,1,1,2]
      y = AveragePool(x, size=[3,536870911], pads=[1,268435455,1,268435455]))");
  ASSERT_OK_AND_ASSIGN(const auto model, engine::Model::Compile(graph, {}));
  ASSERT_OK_AND_ASSIGN(
      const ir::Data y,
      engine::Session(model).Run(ir::Data{ir::TensorOf("f32[1,1,1,2] {1, 3}")},
                                 {.memory_limit = 1 << 20}));
  EXPECT_THAT(y, ir::IsCloseTo({ir::TensorOf("f32[1,1,1,2] {2, 2}")}));
}

TEST(FindingsTest, AFloatIsNoExtentInAPaddleProgram) {
  ASSERT_OK_AND_ASSIGN(const auto file,
                       FileBytes::Open("unittest/api/models/paddle.json"));
  std::string program(*file.ReadString());
  program.replace(program.find("[2]"), 3, "[-1e24]");
  EXPECT_THAT(Try("paddle", program), FailsWith("damaged"));
}

TEST(FindingsTest, ACompiledGraphMustHaveTheLayoutsOfItsKernels) {
  const ir::Graph source =
      ir::ParseOrDie("x: f32[2,16,7,6]; y = MaxPool(x, size=[2,2])");
  ASSERT_OK_AND_ASSIGN(const auto model, engine::Model::Compile(source, {}));
  const engine::CompileOptions options;
  const engine::KernelContext context = {engine::BuiltinKernels(), options,
                                         model->pool()};
  EXPECT_OK(cpu::CheckStoredLayouts(model->graph(), context));
  for (const bool plain : {false, true}) {
    ir::Graph forged = model->graph().Clone();
    std::optional<ir::Storage>& storage =
        forged.nodes().front().result()->type.storage;
    ASSERT_TRUE(storage);
    storage->format = FORMAT_NC1HWC0_C04;
    if (plain) storage.reset();
    EXPECT_THAT(cpu::CheckStoredLayouts(forged, context),
                FailsWith("wrong layouts"));
  }
}

}  // namespace
}  // namespace ge::fuzz
