#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <string_view>
#include <utility>

#include "gearshift/c_api.h"

namespace {

// The allocation that brings this to zero fails.
std::atomic<int64_t> allocations_until_failure = 0;
std::atomic<int64_t> live_blocks = 0;

}  // namespace

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  void* block = --allocations_until_failure == 0 ? nullptr : std::malloc(size);
  if (block != nullptr) ++live_blocks;
  return block;
}
void* operator new(size_t size) {
  void* block = operator new(size, std::nothrow);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
void operator delete(void* block) noexcept {
  if (block != nullptr) --live_blocks;
  std::free(block);
}
void operator delete(void* block, size_t) noexcept { operator delete(block); }

namespace {

constexpr std::string_view kModel =
    "image: f32[n,1,8,8]; a = Add(image, f32[] {2})\n"
    "b = MatMul(a, f32[8,2] {3}); y = Relu(b)";

struct Outcome {
  GsCode code = GS_OK;  // Of the first call that fails.
  bool allocation_failed = false;
  bool ran = false;
  float first_logit = 0;
};

Outcome LoadCompileAndRun(int64_t failing_allocation) {
  const int64_t dims[] = {1, 1, 8, 8};
  GsGraph* graph = nullptr;
  const GsGraphInfo* info = nullptr;
  GsModel* model = nullptr;
  GsSession* session = nullptr;
  GsTensor* x = nullptr;
  GsTensor* y = nullptr;
  GsCompileOptions options = GS_COMPILE_OPTIONS_INIT;
  options.threads = 2;

  allocations_until_failure = failing_allocation;
  GsStatus* status =
      GsGraphLoadFromMemory(kModel.data(), kModel.size(), &graph);
  if (!status) status = GsGraphGetInfo(graph, &info);
  if (!status) status = GsGraphCompile(graph, &options, &model);
  if (!status) status = GsSessionCreate(model, &session);
  if (!status) status = GsTensorCreate(GS_FLOAT32, dims, 4, nullptr, 0, &x);
  const GsInput input = {"image", x};
  if (!status) status = GsSessionRun(session, &input, 1, nullptr, &y, 1);
  Outcome outcome = {GsStatusCode(status),
                     allocations_until_failure.exchange(0) <= 0};
  GsStatusDestroy(status);

  // A session is still good after a run that failed.
  if (x && !y)
    GsStatusDestroy(GsSessionRun(session, &input, 1, nullptr, &y, 1));
  void* logits = nullptr;
  GsStatusDestroy(GsTensorGetData(y, &logits, nullptr));
  outcome.ran = x != nullptr;
  if (logits != nullptr) outcome.first_logit = *static_cast<float*>(logits);

  GsTensorDestroy(y);
  GsTensorDestroy(x);
  GsSessionDestroy(session);
  GsModelDestroy(model);
  GsGraphDestroy(graph);
  return outcome;
}

// Returns how the load ended, and whether it came to that allocation.
std::pair<GsCode, bool> Load(const char* path, int64_t failing_allocation) {
  GsGraph* graph = nullptr;
  allocations_until_failure = failing_allocation;
  GsStatus* const status = GsGraphLoad(path, &graph);
  const std::pair outcome(GsStatusCode(status),
                          allocations_until_failure.exchange(0) <= 0);
  GsStatusDestroy(status);
  GsGraphDestroy(graph);
  return outcome;
}

class ReaderTest : public testing::TestWithParam<const char*> {};

TEST_P(ReaderTest, EachFailedAllocationGivesAStatusAndNoLeak) {
  ASSERT_EQ(Load(GetParam(), 0).first, GS_OK);
  for (int64_t allocation = 1;; ++allocation) {
    const int64_t blocks_before = live_blocks;
    const auto [code, allocation_failed] = Load(GetParam(), allocation);
    ASSERT_EQ(live_blocks - blocks_before, 0) << "allocation " << allocation;
    ASSERT_TRUE(code == GS_OK || code == GS_RESOURCE_EXHAUSTED)
        << "allocation " << allocation << " gave the code " << code;
    if (!allocation_failed) break;
  }
}

INSTANTIATE_TEST_SUITE_P(
    OutOfMemory, ReaderTest,
    testing::Values(
        "examples/digits/digits.onnx", "unittest/ir/format_version_1/model.ge",
        "unittest/api/models/paddle.pdmodel", "unittest/api/models/paddle.json",
        "unittest/api/models/ascend.air", "unittest/api/models/ascend.txt"));

TEST(OutOfMemoryTest, AGraphStillCompilesAfterAFailedAllocation) {
  GsCompileOptions options = GS_COMPILE_OPTIONS_INIT;
  options.threads = 2;
  for (const char* path : {"examples/digits/digits.onnx",
                           "unittest/ir/format_version_1/model.ge"}) {
    // Weights are read on first use, so each trial needs a new graph.
    for (int64_t allocation = 1, left = 0; left <= 0; allocation += 7) {
      GsGraph* graph = nullptr;
      GsModel* model = nullptr;
      ASSERT_EQ(GsGraphLoad(path, &graph), nullptr);
      allocations_until_failure = allocation;
      GsStatus* const status = GsGraphCompile(graph, &options, &model);
      left = allocations_until_failure.exchange(0);
      GsStatusDestroy(status);
      if (model == nullptr) {
        ASSERT_STREQ(GsStatusMessage(GsGraphCompile(graph, &options, &model)),
                     "")
            << path << ", allocation " << allocation;
      }
      GsModelDestroy(model);
      GsGraphDestroy(graph);
    }
  }
}

TEST(OutOfMemoryTest, EachFailedAllocationGivesAStatusAndNoLeak) {
  // This also makes what the library keeps for the life of the process.
  const Outcome good = LoadCompileAndRun(0);
  ASSERT_EQ(good.code, GS_OK);
  for (int64_t allocation = 1;; ++allocation) {
    const int64_t blocks_before = live_blocks;
    const Outcome outcome = LoadCompileAndRun(allocation);
    EXPECT_EQ(live_blocks - blocks_before, 0) << "allocation " << allocation;
    // Some algorithms, such as a stable sort, can do without.
    ASSERT_TRUE(outcome.code == GS_OK || outcome.code == GS_RESOURCE_EXHAUSTED)
        << "allocation " << allocation << " gave the code " << outcome.code;
    if (outcome.ran) {
      ASSERT_EQ(outcome.first_logit, good.first_logit)
          << "allocation " << allocation;
    }
    if (!outcome.allocation_failed) break;
  }
}

}  // namespace
