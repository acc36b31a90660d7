// The real cuDNN plans, for an H100, what the executor asks of it. That needs
// no GPU, and proves that an engine exists but not what it computes.

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/str_format.h"
#include "engine/cuda/executor.h"
#include "unittest/engine/cuda/emulator.h"
#include "unittest/engine/cuda/suite_convolutions.h"
#include "unittest/ir/graph_testing.h"
#include "unittest/status_matchers.h"

namespace ge::cuda {
namespace {

// From NVIDIA's published figures for the H100 SXM.
std::string DescribeH100(const Module& module) {
  int major = 0;
  int minor = 0;
  const std::string versions = module.describe();
  std::sscanf(versions.c_str() + versions.find("cuDNN"), "cuDNN %d.%d", &major,
              &minor);
  return nlohmann::json{{"schemaVersion", 1},
                        {"cudnnVersion", (major * 10000) + (minor * 100)},
                        {"driverVer", 13000},
                        {"deviceName", "NVIDIA H100 80GB HBM3"},
                        {"deviceVer", 900},
                        {"cudaDeviceId", 0},
                        {"pciDeviceId", 0},
                        {"isTccDriver", 0},
                        {"supportCoopLaunch", 1},
                        {"multiProcessorCount", 132},
                        {"smClockRateKHz", 1'980'000},
                        {"memClockRateKHz", 2'619'000},
                        {"totalGlobalMem", 85'017'493'504},
                        {"l2CacheSize", 50 << 20},
                        {"maxSharedMemoryPerBlock", 48 << 10},
                        {"maxSharedMemoryPerBlockOptin", 227 << 10},
                        {"reservedSharedMemoryPerBlock", 1 << 10},
                        {"maxRegistersPerSM", 1 << 16},
                        {"regsPerBlock", 1 << 16},
                        {"warpSize", 32},
                        {"maxCtasPerSM", 32},
                        {"maxThreadsPerBlock", 1024},
                        {"maxThreadsPerSM", 2048},
                        {"maxBlockSize", {1024, 1024, 64}},
                        {"maxGridSize", {INT32_MAX, 65535, 65535}}}
      .dump();
}

struct Planned {
  Problem problem;
  EngineNotes notes;
};

class CudnnPlanTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    ASSERT_NE(dlopen(GEARSHIFT_FAKE_DRIVER, RTLD_NOW), nullptr) << dlerror();
    const absl::StatusOr<const Module*> module = LoadModule();
    if (!module.ok()) GTEST_SKIP() << module.status().message();
    ASSERT_OK_AND_ASSIGN(cudnn_, (*module)->plan_for(DescribeH100(**module)));
  }

  // Binds a graph, all of whose weights are inputs, and gives what cuDNN took.
  std::vector<Planned> Plan(const std::string& text) {
    std::vector<Planned> planned;
    const auto device = std::make_shared<Emulator>();
    device->on_prepare = [&](const Problem& problem) {
      const auto call = cudnn_->Prepare(problem);
      if (call.ok()) planned.push_back({problem, (*call)->notes()});
      return call.status();
    };
    const auto executor =
        MakeExecutor(device, 0, SettingsFor({.precision = GetParam()}), "");
    ir::Graph graph = ir::ParseOrDie(text);
    ir::Types types;
    for (const ir::Input& input : graph.inputs())
      types.push_back(input.value->type);
    const auto executable =
        executor->Compile({std::move(graph), std::vector<bool>(types.size())});
    EXPECT_OK((*executable)->Bind(types, {}, **executor->CreateQueue()));
    return planned;
  }

  // `epilogue` has b for a bias, s for a residual sum and r for ReLU.
  void ExpectPlan(const Dims4& input, const Dims4& filter,
                  const std::string& window, std::string_view epilogue) {
    const auto has = [&](char part) {
      return epilogue.find(part) != std::string::npos;
    };
    const std::string start = absl::StrFormat(
        "x: f32[%s]; w: f32[%s]; b: f32[%d]; c = Conv(x, w%s, groups=%d, %s)",
        StrJoin(input, ","), StrJoin(filter, ","), filter[0],
        has('b') ? ", b" : "", input[1] / filter[1], window);
    const std::string result =
        ToString(ir::ParseOrDie(start).outputs()[0].value->type);
    const std::string text =
        StrCat("t: ", result, "; ", start, has('s') ? "; s = Add(c, t)" : "",
               has('r') ? StrCat("; y = Relu(", has('s') ? "s)" : "c)") : "");
    SCOPED_TRACE(text);
    const std::vector<Planned> planned = Plan(text);
    ASSERT_EQ(planned.size(), 1) << "cuDNN has no plan";
    const auto& [problem, notes] = planned[0];
    EXPECT_FALSE(notes.transforms);
    EXPECT_FALSE(notes.rounds_operands);
    // On float32 data, tensor cores mean TF32. cuDNN's heuristics may do
    // without them for few channels, a filter of one cell, or an odd shape in
    // TF32.
    const bool are_due = input[1] == filter[1] && filter[0] % 32 == 0 &&
                         filter[1] % 32 == 0 && filter[2] * filter[3] > 1 &&
                         (GetParam() != "tf32" || input[2] == input[3]);
    if (GetParam() == "fp32" || are_due) {
      EXPECT_EQ(notes.tensor_cores, GetParam() != "fp32") << notes.index;
    }
    const Epilogue& fused = std::get<Convolution>(problem).epilogue;
    if (has('r') || has('b')) {
      EXPECT_EQ(fused, (Epilogue{true, has('s'),
                                 has('r') ? Epilogue::Activation::kRelu
                                          : Epilogue::Activation::kNone}));
    }
  }

 private:
  std::unique_ptr<Libraries> cudnn_;
};

TEST_P(CudnnPlanTest, PlansEveryConvolutionOfTheSuite) {
  for (const auto& [channels, side, outputs, size, stride, pad] :
       kSuiteConvolutions) {
    const std::string window = absl::StrFormat(
        "strides=[%1$d,%1$d], pads=[%2$d,%2$d,%2$d,%2$d]", stride, pad);
    for (const int64_t batch : {1, 32}) {
      for (const char* epilogue : {"b", "br", "bsr"}) {
        ExpectPlan({batch, channels, side, side},
                   {outputs, channels, size, size}, window, epilogue);
      }
    }
  }
}

TEST_P(CudnnPlanTest, PlansRandomConvolutions) {
  std::mt19937 bits(1);
  const auto pick = [&](std::initializer_list<int64_t> choices) {
    return choices.begin()[bits() % choices.size()];
  };
  for (int i = 0; i < 300; ++i) {
    const int64_t groups = pick({1, 1, 1, 2, 8});
    const Dims4 filter = {groups * pick({2, 5, 8, 24, 64}),
                          pick({3, 4, 7, 16, 32, 96}), pick({1, 2, 3, 3, 5}),
                          pick({1, 3, 3, 7})};
    const Dims4 input = {pick({1, 3, 16}), groups * filter[1],
                         pick({14, 17, 56}), pick({13, 28, 75})};
    const std::array<int64_t, 8> numbers = {
        pick({1, 1, 2}), pick({1, 2, 3}), pick({1, 1, 2}), pick({1, 1, 2}),
        pick({0, 1}),    pick({0, 1, 3}), pick({0, 1}),    pick({0, 1, 2})};
    const auto list = [&](size_t first, size_t count) {
      return StrJoin(std::span(numbers).subspan(first, count), ",");
    };
    ExpectPlan(input, filter,
               StrCat("strides=[", list(0, 2), "], dilations=[", list(2, 2),
                      "], pads=[", list(4, 4), "]"),
               std::array{"", "b", "r", "br", "sr", "bsr"}[bits() % 6]);
  }
}

TEST_P(CudnnPlanTest, FusesAttentionInSixteenBits) {
  const bool is_narrow = GetParam() == "fp16" || GetParam() == "bf16";
  // BERT-base, MiniLM and ViT-B/16, each from one product's result.
  for (const auto& [length, width, mask] : {std::tuple{128, 768, ", m"},
                                            {77, 768, ", m"},
                                            {128, 384, ", m"},
                                            {197, 768, ""}}) {
    const std::vector<Planned> planned = Plan(absl::StrFormat(
        "x: f32[32,%1$d,%2$d]; m: f32[32,1,1,%1$d]; p = Neg(x); "
        "q, k, v = Split(p, axis=2, parts=3); y = Attention(q, k, v%3$s, "
        "heads=12)",
        length, 3 * width, mask));
    ASSERT_EQ(planned.size(), is_narrow ? 1 : 0);
    if (!is_narrow) continue;
    EXPECT_TRUE(planned[0].notes.tensor_cores);
    EXPECT_EQ(std::get<FusedAttention>(planned[0].problem).k.strides[2],
              3 * width);
  }
}

INSTANTIATE_TEST_SUITE_P(H100, CudnnPlanTest,
                         testing::Values("fp32", "tf32", "fp16", "bf16"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace ge::cuda
