// The suite's models, where they have been exported, and NVRTC.

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <set>

#include "adapters/model_file.h"
#include "engine/cuda/executor.h"
#include "engine/cuda/kernel_writer.h"
#include "unittest/engine/cuda/cuda_testing.h"
#include "unittest/engine/cuda/host_kernels.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::cuda {
namespace {

using engine::Model;
using engine::Session;

// Each kernel is compiled once in a process.
void ExpectNewKernelsCompile() {
  static std::set<std::string> done;
  const absl::StatusOr<const Module*> module = LoadModule();
  if (!module.ok()) GTEST_SKIP() << module.status().message();
  std::string source(Prelude());
  for (const auto& [name, text] : KernelTexts()) {
    if (done.insert(name).second) source += text;
  }
  for (const int architecture : {80, 90}) {
    EXPECT_OK((*module)->compile(source, architecture));
  }
}

TEST(NvrtcTest, CompilesTheKernelsOfTheOpTests) {
  RehearseCases();
  EXPECT_GT(KernelTexts().size(), 200);
  ExpectNewKernelsCompile();
}

TEST(NvrtcTest, ReportsWhatItRefuses) {
  const absl::StatusOr<const Module*> module = LoadModule();
  if (!module.ok()) GTEST_SKIP() << module.status().message();
  EXPECT_THAT((*module)->compile("int x = undeclared;", 80),
              FailsWith("undeclared"));
}

class SuiteModelTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const char* cache = std::getenv("GEARSHIFT_CACHE");
    const char* home = std::getenv("HOME");
    const std::string path =
        StrCat(cache ? cache : StrCat(home ? home : "", "/.cache/gearshift"),
               "/models/", GetParam(), ".onnx");
    if (!std::filesystem::exists(path)) {
      GTEST_SKIP() << "`./dev models " << GetParam() << "` has not made it";
    }
    ASSERT_OK_AND_ASSIGN(graph, LoadModel(path));
  }

  // One image of `side` pixels, or that many tokens.
  ir::Data Inputs(int64_t side) const {
    ir::SymbolValues sizes;
    for (const ir::Input& input : graph.inputs()) {
      for (const ir::Dim& dim : *input.value->type.shape) {
        if (!dim.symbol()) continue;
        const bool is_batch = dim == input.value->type.dim(0);
        sizes[std::string(*dim.symbol())] = is_batch ? 1 : side;
      }
    }
    ir::Data inputs = RandomInputs(graph, sizes);
    for (ir::Datum& input : inputs) {
      if (input.dtype() != DT_INT64) continue;
      for (int64_t& id : MutableElementsOf<int64_t>(input.tensor())) {
        id = id > 0 ? 1 : 0;
      }
    }
    return inputs;
  }

  ir::Graph graph;
};

TEST_P(SuiteModelTest, RunsWhollyOnTheGpuWithKernelsThatCompile) {
  for (const bool pinned : {false, true}) {
    engine::CompileOptions options =
        OptionsFor("emulator", pinned ? "fp16" : "fp32");
    if (!pinned) options.pins.clear();
    Rehearse([&] {
      ASSERT_OK_AND_ASSIGN(const auto model, Model::Compile(graph, options));
      std::vector<std::string> on_cpu = WorkOnCpu(*model);
      // Left to itself, the placer makes a token mask on the host, and copies
      // it.
      if (!pinned && graph.inputs().size() > 1 && on_cpu.size() <= 13) {
        std::erase_if(on_cpu, [](const std::string& reason) {
          return testing::Value(
              reason,
              testing::ContainsRegex("^(Add|And|Cast|Gather|Iota|LessOrEqual|"
                                     "Mul|Reshape): too little work"));
        });
      }
      EXPECT_THAT(on_cpu, testing::IsEmpty());
      EXPECT_OK(Session(model).Run(Inputs(224)));
    });
  }
  ExpectNewKernelsCompile();
}

// All eight take minutes, so the larger ones wait to be asked for.
TEST_P(SuiteModelTest, EmulationAgreesWithTheCpu) {
  if (GetParam() != "mobilenet-v2" && GetParam() != "minilm" &&
      std::getenv("GEARSHIFT_EMULATE_SUITE") == nullptr) {
    GTEST_SKIP() << "GEARSHIFT_EMULATE_SUITE is not set";
  }
  const ir::Data inputs = Inputs(32);
  ASSERT_OK_AND_ASSIGN(const auto cpu, Model::Compile(graph, {.threads = 1}));
  ASSERT_OK_AND_ASSIGN(const ir::Data expected, Session(cpu).Run(inputs));
  for (const auto& [precision, tolerance] :
       {std::pair{"fp32", 1e-4}, {"fp16", 3e-2}}) {
    ASSERT_OK_AND_ASSIGN(
        const auto model,
        Model::Compile(graph, OptionsFor("emulator", precision)));
    ASSERT_OK_AND_ASSIGN(const ir::Data outputs, Session(model).Run(inputs));
    EXPECT_THAT(outputs, IsCloseTo(expected, tolerance)) << precision;
  }
}

INSTANTIATE_TEST_SUITE_P(Suite, SuiteModelTest,
                         testing::Values("resnet18", "resnet50", "mobilenet-v2",
                                         "efficientnet-b0", "convnext-tiny",
                                         "vit-b16", "minilm", "bert-base"),
                         [](const auto& test) {
                           std::string name = test.param;
                           std::erase(name, '-');
                           return name;
                         });

}  // namespace
}  // namespace ge::cuda
