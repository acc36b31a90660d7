// A program of its own, because it replaces the functions that allocate.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <functional>
#include <new>
#include <string_view>
#include <vector>

#include "gearshift/c_api.h"
#include "unittest/api/api_testing.h"

namespace {
std::atomic<int64_t> allocations = 0;  // On any thread.
}  // namespace

// A sanitizer has a malloc of its own, so only operator new is counted there.
#if defined(__GLIBC__) && !defined(GEARSHIFT_SANITIZED)
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t nmemb, size_t size);
void* __libc_realloc(void* ptr, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

GS_API void* malloc(size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
GS_API void* calloc(size_t nmemb, size_t size) noexcept {
  ++allocations;
  return __libc_calloc(nmemb, size);
}
GS_API void* realloc(void* ptr, size_t size) noexcept {
  ++allocations;
  return __libc_realloc(ptr, size);
}
GS_API void* aligned_alloc(size_t alignment, size_t size) noexcept {
  ++allocations;
  return __libc_memalign(alignment, size);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
#endif

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(size);
}
void* operator new(size_t size) {
  void* block = operator new(size, std::nothrow);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept {
  std::free(block);
}

namespace {

constexpr std::string_view kCamera = R"(
    a_frame_from_the_camera: u8[n,64,64,3]
    wide = Cast(a_frame_from_the_camera, to=f32)
    scaled = Mul(wide, f32[3] {0.1, 0.2, 0.3})
    image = Transpose(scaled, perm=[0,3,1,2])
    a = Conv(image, f32[32,3,3,3] {0.01}, pads=[1,1,1,1]); b = Relu(a)
    c = Conv(b, f32[32,32,3,3] {0.01}); d = MaxPool(c, size=[2,2])
    features = ReduceMean(d, axes=[2,3]); e = MatMul(features, f32[32,10] {0.1})
    the_scores_of_each_class = Softmax(e)
    return the_scores_of_each_class, features, again = features)";

// The allocations of 20 turns of a loop, after two to warm it up.
int64_t SteadyAllocations(const std::function<GsStatus*(int turn)>& body) {
  int64_t before = 0;
  for (int turn = 0; turn < 22; ++turn) {
    if (turn == 2) before = allocations;
    GsStatus* status = body(turn);
    if (status == nullptr) continue;
    ADD_FAILURE() << GsStatusMessage(status);
    GsStatusDestroy(status);
  }
  return allocations - before;
}

class SteadyLoopTest : public testing::Test {
 protected:
  SteadyLoopTest() { EXPECT_EQ(GsWorkerPoolCreate(3, &pool_), nullptr); }
  ~SteadyLoopTest() override {
    for (GsTensor* tensor : tensors_) GsTensorDestroy(tensor);
    GsSessionDestroy(session_);
    GsWorkerPoolDestroy(pool_);
  }

  void Open(std::string_view text) {
    GsGraph* graph = nullptr;
    GsModel* model = nullptr;
    GsCompileOptions options = GS_COMPILE_OPTIONS_INIT;
    options.pool = pool_;
    EXPECT_EQ(GsGraphLoadFromMemory(text.data(), text.size(), &graph), nullptr);
    EXPECT_EQ(GsGraphCompile(graph, &options, &model), nullptr);
    EXPECT_EQ(GsSessionCreate(model, &session_), nullptr);
    GsModelDestroy(model);
    GsGraphDestroy(graph);
  }

  // Zeros, in a buffer that is larger than they need.
  GsTensor* Room(GsDataType dtype, const std::vector<int64_t>& dims,
                 GsFormat format = GS_FORMAT_ND) {
    std::vector<uint8_t>& memory = memory_.emplace_back(1 << 20);
    GsTensor*& tensor = tensors_.emplace_back();
    GsTensorDesc desc = GS_TENSOR_DESC_INIT;
    EXPECT_EQ(GsTensorBorrow(dtype, dims.data(), dims.size(), memory.data(),
                             memory.size(), nullptr, nullptr, &tensor),
              nullptr);
    EXPECT_EQ(GsTensorGetDesc(tensor, &desc), nullptr);
    desc.format = format;
    EXPECT_EQ(GsTensorSetDesc(tensor, &desc), nullptr);
    return tensor;
  }

  static float* FloatsOf(const GsTensor* tensor) {
    void* data = nullptr;
    EXPECT_EQ(GsTensorGetData(tensor, &data, nullptr), nullptr);
    return static_cast<float*>(data);
  }

  GsWorkerPool* pool_ = nullptr;
  GsSession* session_ = nullptr;

 private:
  std::deque<std::vector<uint8_t>> memory_;
  std::vector<GsTensor*> tensors_;
};

TEST_F(SteadyLoopTest, RunsOnTwoBatchSizesInTurnAllocateNothing) {
  Open(kCamera);
  std::array<GsInput, 2> inputs;
  std::array<std::array<GsTensor*, 3>, 2> outputs;
  for (const int64_t n : {1, 2}) {
    inputs[n - 1] = {"a_frame_from_the_camera",
                     Room(GS_UINT8, {n, 64, 64, 3}, GS_FORMAT_NHWC)};
    outputs[n - 1] = {Room(GS_FLOAT32, {n, 10}), Room(GS_FLOAT32, {n, 32}),
                      Room(GS_FLOAT32, {n, 32})};
  }
  EXPECT_EQ(SteadyAllocations([&](int turn) {
              return GsSessionRunInto(session_, &inputs[turn % 2], 1, nullptr,
                                      outputs[turn % 2].data(), 3);
            }),
            0);
  EXPECT_FLOAT_EQ(FloatsOf(outputs[1][0])[19], 0.1F);
}

TEST_F(SteadyLoopTest, OutputsThatNobodyAsksForAllocateNothing) {
  Open(kCamera);
  const GsInput input = {"a_frame_from_the_camera",
                         Room(GS_UINT8, {1, 64, 64, 3})};
  const char* name = "the_scores_of_each_class";
  GsTensor* scores = Room(GS_FLOAT32, {1, 10});
  GsRunOptions options = GS_RUN_OPTIONS_INIT;
  options.timeout_seconds = 1000;
  options.cancelled = [](void* /*context*/) { return 0; };
  ASSERT_EQ(GsSessionSetRunOptions(session_, &options), nullptr);
  EXPECT_EQ(SteadyAllocations([&](int /*turn*/) {
              return GsSessionRunInto(session_, &input, 1, &name, &scores, 1);
            }),
            0);
  // The counter does see the library's allocations.
  EXPECT_GT(SteadyAllocations([&](int /*turn*/) {
              GsTensor* made = nullptr;
              GsStatus* status =
                  GsSessionRun(session_, &input, 1, &name, &made, 1);
              GsTensorDestroy(made);
              return status;
            }),
            0);
}

TEST_F(SteadyLoopTest, AnOutputOverItsOwnInputAllocatesNothing) {
  Open("x: f32[1]; y = Add(x, f32[] {1})");
  GsTensor* count = Room(GS_FLOAT32, {1});
  const GsInput input = {"x", count};
  EXPECT_EQ(SteadyAllocations([&](int /*turn*/) {
              return GsSessionRunInto(session_, &input, 1, nullptr, &count, 1);
            }),
            0);
  EXPECT_EQ(*FloatsOf(count), 22);
}

TEST_F(SteadyLoopTest, ARunThatUsesTheStateAllocatesNothing) {
  Open(
      "x: f32[1]; state: f32[1]; stateN = Add(state, x); y = Neg(stateN)\n"
      "return y, stateN");
  const GsInput input = {"x", Room(GS_FLOAT32, {1})};
  *FloatsOf(input.tensor) = 1;
  std::array<GsTensor*, 2> outputs = {Room(GS_FLOAT32, {1}), nullptr};
  EXPECT_EQ(SteadyAllocations([&](int /*turn*/) {
              return GsSessionRunInto(session_, &input, 1, nullptr,
                                      outputs.data(), 2);
            }),
            0);
  EXPECT_EQ(*FloatsOf(outputs[0]), -22);
  EXPECT_EQ(outputs[1], nullptr);
}

TEST_F(SteadyLoopTest, AConversionAndARunOnItsResultAllocateNothing) {
  Open("x: f32[1,3,200,200]; y = Conv(x, f32[2,3,1,1] {1})");
  const GsTensor* frame = Room(GS_UINT8, {1, 200, 200, 3}, GS_FORMAT_NHWC);
  GsTensor* image = Room(GS_FLOAT32, {1, 3, 200, 200}, GS_FORMAT_NCHW);
  GsTensor* y = Room(GS_FLOAT32, {1, 2, 200, 200});
  const GsInput input = {"x", image};
  EXPECT_EQ(SteadyAllocations([&](int /*turn*/) {
              GsStatus* status = GsTensorConvertInto(frame, image, pool_);
              if (status != nullptr) return status;
              return GsSessionRunInto(session_, &input, 1, nullptr, &y, 1);
            }),
            0);
}

TEST_F(SteadyLoopTest, TheCppApiAllocatesNothingEither) {
  ge::Session session = ge::Start(ge::Parse("x: f32[2]; y = Neg(x)"));
  const ge::NamedTensors inputs = {{"x", ge::Floats({2}, {1, 2})}};
  const ge::NamedTensors targets = {{"y", ge::Floats({2}, {0, 0})}};
  EXPECT_EQ(SteadyAllocations([&](int /*turn*/) {
              EXPECT_TRUE(session.RunInto(inputs, targets).ok());
              return nullptr;
            }),
            0);
  EXPECT_THAT(ge::ValuesOf(targets.at("y")), testing::ElementsAre(-1, -2));
}

}  // namespace
