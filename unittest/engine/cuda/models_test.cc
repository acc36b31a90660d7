// The suite's models, where they have been exported, and NVRTC.

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <set>
#include <variant>

#include "adapters/model_file.h"
#include "base/output_file.h"
#include "engine/cuda/executor.h"
#include "engine/cuda/kernel_files.h"
#include "unittest/engine/cuda/cuda_testing.h"
#include "unittest/engine/cuda/host_kernels.h"
#include "unittest/engine/cuda/suite_convolutions.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"
#include "unittest/temporary_folder.h"

namespace ge::cuda {
namespace {

using engine::Model;
using engine::Session;

// Compiles the kernels that have been loaded since the last call, first with
// NVRTC and then with ptxas, which must find room for them in the registers.
void ExpectNewKernelsCompile() {
  static std::set<std::string> done;
  const absl::StatusOr<const Module*> module = LoadModule();
  if (!module.ok()) GTEST_SKIP() << module.status().message();
  std::string source(Prelude());
  for (const auto& [name, text] : KernelTexts()) {
    if (done.insert(name).second) source += text;
  }
  ASSERT_OK_AND_ASSIGN(const std::string ptx,
                       (*module)->compile(source, {80, /*ptx=*/true}));
  const TemporaryFolder folder;
  const std::string path = folder / "kernels.ptx";
  ASSERT_OK(WriteFile(path, ptx.c_str()));
  for (const int architecture : {80, 90}) {
    const std::string command = StrCat(
        "'" GEARSHIFT_PTXAS "' --warn-on-spills --warning-as-error -arch sm_",
        architecture, " '", path, "' -o '", path, ".cubin'");
    EXPECT_EQ(std::system(command.c_str()), 0) << command;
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
  EXPECT_THAT((*module)->compile("int x = undeclared;", {80}),
              FailsWith("undeclared"));
}

TEST(NvrtcTest, GivesANewerGpuPtxAndFusesNoMultiplication) {
  const absl::StatusOr<const Module*> module = LoadModule();
  if (!module.ok()) GTEST_SKIP() << module.status().message();
  const std::string source = StrCat(Prelude(),
                                    "extern \"C\" __global__ void f(float* x) "
                                    "{ x[0] = x[1] * x[2] + x[3]; }");
  ASSERT_OK_AND_ASSIGN(const CodeTarget known, (*module)->target_for(90));
  EXPECT_THAT(*(*module)->compile(source, known),
              testing::StartsWith("\177ELF"));
  ASSERT_OK_AND_ASSIGN(const CodeTarget newer, (*module)->target_for(990));
  ASSERT_OK_AND_ASSIGN(const std::string ptx,
                       (*module)->compile(source, newer));
  EXPECT_THAT(ptx,
              testing::HasSubstr(StrCat(".target sm_", newer.architecture)));
  // Without ".rn", the driver would be free to fuse them.
  EXPECT_THAT(ptx, testing::HasSubstr("mul.rn.f32"));
  EXPECT_THAT((*module)->target_for(10), FailsWith("cannot compile for sm_10"));
}

SquareConvolution ShapeOf(const Convolution& p) {
  return {p.input[1],  p.input[2],   p.filter[0],
          p.filter[2], p.strides[0], p.pads_before[0]};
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
      EXPECT_THAT(WorkOnCpu(*model), testing::IsEmpty());
      // Without cuBLASLt, the 1 by 1 convolutions are offered to cuDNN too.
      LastEmulator().on_prepare = [pinned](const Problem& problem) {
        if (const auto* convolution = std::get_if<Convolution>(&problem)) {
          EXPECT_THAT(kSuiteConvolutions,
                      testing::Contains(ShapeOf(*convolution)));
        }
        return pinned || !std::holds_alternative<Product>(problem)
                   ? absl::OkStatus()
                   : Unimplemented("no algorithm");
      };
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
