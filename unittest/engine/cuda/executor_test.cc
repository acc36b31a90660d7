// What surrounds the kernels: lowering, memory, copies, replay and the cache.

#include "engine/cuda/executor.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "base/output_file.h"
#include "engine/cuda/kernel_cache.h"
#include "engine/cuda/lowering.h"
#include "ir/evaluate.h"
#include "unittest/engine/cuda/cuda_testing.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"
#include "unittest/temporary_folder.h"

namespace ge::cuda {
namespace {

using engine::Session;
using engine::WithRandomWeights;
using ir::Data;
using testing::ElementsAre;

constexpr std::string_view kLayers = R"(x: f32[n,8]
  p = MatMul(x, f32[8,64] {...}); s = Softmax(p)
  y = MatMul(s, f32[64,4] {...}))";

std::vector<std::string> LoweredOps(std::string_view text,
                                    const Settings& settings = {}) {
  ir::Graph graph = WithRandomWeights(text);
  EXPECT_OK(Lower(graph, settings));
  const std::vector<DataType> types = StoredTypes(graph, settings);
  std::vector<std::string> ops;
  for (const ir::Node& node : graph.nodes()) {
    ops.push_back(
        StrCat(node.op().name(), " ", ShortName(types[node.result()->id()])));
  }
  return ops;
}

TEST(CudaLoweringTest, ResidualBlockChangesLayoutOnlyAtItsEnds) {
  EXPECT_THAT(LoweredOps(R"(x: f32[n,8,h,w]
      a = Conv(x, f32[8,8,3,3] {...}, f32[8] {...}, pads=[1,1,1,1]); r = Relu(a)
      b = Conv(r, f32[8,8,3,3] {...}, f32[8] {...}, pads=[1,1,1,1])
      s = Add(b, x); y = Relu(s))",
                         {.product_type = DT_FLOAT16}),
              ElementsAre("Transpose f16", "ConvNhwcRelu f16",
                          "ConvNhwcRelu f16", "Transpose f32"));
}

TEST(CudaLoweringTest, MasksAndBordersStayFloat32) {
  EXPECT_THAT(
      LoweredOps(R"(q: f32[1,2,n,8]; m: f32[n]
      mask = Mul(m, f32[] {-3e38}); y = Attention(q, q, q, mask))",
                 {.product_type = DT_BF16}),
      ElementsAre("Mul f32", "Cast bf16", "Attention bf16", "Cast f32"));
}

TEST(CudaLoweringTest, LongReductionHasTwoStages) {
  EXPECT_THAT(LoweredOps("x: f32[128,128]; y = ReduceSum(x, axes=[0,1], "
                         "keep_dims=true)"),
              ElementsAre("ReduceSum f32", "ReduceSum f32"));
}

TEST(CudaLoweringTest, SkipsDisabledPasses) {
  constexpr std::string_view kChain = "x: f32[n]; a = Neg(x); y = Exp(a)";
  EXPECT_THAT(LoweredOps(kChain), ElementsAre("Fused f32"));
  EXPECT_THAT(LoweredOps(kChain, {.disabled_passes = {"all"}}),
              ElementsAre("Neg f32", "Exp f32"));
}

TEST(CudaLoweringTest, SaysWhyItRefuses) {
  const auto check = [](std::string_view text) {
    return CheckSupported(ir::ParseOrDie(text).nodes().back());
  };
  EXPECT_THAT(check("x: f32[4]; y = Cast(x, to=float8_e5m2)"),
              FailsWith("no kernels for float8_e5m2"));
  EXPECT_THAT(check("x: f32[*]; y = Neg(x)"), FailsWith("a rank is unknown"));
  EXPECT_THAT(check("x: f32[1,1,4]; y = MaxPoolIndices(x, size=[2])"),
              FailsWith("no kernel for MaxPoolIndices"));
}

class CudaSessionTest : public testing::Test {
 protected:
  void Start(std::string_view text) {
    graph = WithRandomWeights(text);
    session.emplace(*engine::Model::Compile(graph, OptionsFor("emulator")));
  }

  void ExpectRuns(int64_t n, uint64_t seed = 0) {
    const Data inputs = RandomInputs(graph, {{"n", n}}, seed);
    ASSERT_OK_AND_ASSIGN(const Data outputs, session->Run(inputs));
    EXPECT_THAT(outputs, IsCloseTo(*EvaluateGraph(graph, inputs)));
  }

  static Emulator::Counts& counts() { return LastEmulator().counts; }

  ir::Graph graph;
  std::optional<Session> session;
};

TEST_F(CudaSessionTest, ReplaysShapesThatItHasSeen) {
  Start(kLayers);
  for (uint64_t run = 0; run < 6; ++run) ExpectRuns(run % 2 == 0 ? 5 : 3, run);
  const Emulator::Counts warm = counts();
  for (uint64_t run = 0; run < 4; ++run) ExpectRuns(run % 2 == 0 ? 5 : 3, run);
  EXPECT_EQ(counts().replays, warm.replays + 4);
  EXPECT_EQ(counts().recordings, warm.recordings);
  EXPECT_EQ(counts().launches, warm.launches);
  EXPECT_EQ(counts().library_calls, warm.library_calls);
  EXPECT_EQ(counts().allocations, warm.allocations);
}

TEST_F(CudaSessionTest, NewShapeCompilesNothingAndStaleRecordingsAreNotUsed) {
  Start(kLayers);
  for (const int64_t n : {2, 2, 2, 300, 2, 2, 300}) ExpectRuns(n, n);
  EXPECT_EQ(counts().compiled, 1);
}

TEST_F(CudaSessionTest, RunsWhenRecordingFails) {
  Start(kLayers);
  LastEmulator().can_record = false;
  for (uint64_t run = 0; run < 3; ++run) ExpectRuns(4, run);
  EXPECT_EQ(counts().replays, 0);
}

TEST_F(CudaSessionTest, StaysUsableAfterRunningOutOfMemory) {
  Start(kLayers);
  ExpectRuns(2);
  const Data large = RandomInputs(graph, {{"n", 1000}});
  // The input, the output and the arena each fail in turn.
  for (const int64_t room : {1000, 40'000, 100'000}) {
    LastEmulator().device_capacity = counts().device_bytes + room;
    EXPECT_TRUE(absl::IsResourceExhausted(session->Run(large).status()));
    LastEmulator().device_capacity += 10'000;
    ExpectRuns(2);
  }
  LastEmulator().device_capacity = INT64_MAX;
  ExpectRuns(1000);
  session.reset();
  EXPECT_EQ(counts().device_bytes, 0);
}

TEST_F(CudaSessionTest, CopiesMoreThanItStagesAtOnce) {
  Start("x: f32[n]; y = Neg(x)");
  ExpectRuns(1'300'004);
}

TEST_F(CudaSessionTest, ViewsCostNoLaunch) {
  Start(
      "x: f32[n,8]; p = Softmax(x); r = Reshape(p, [-1,4]); s = Softmax(r); "
      "y = Reshape(s, [-1])");
  ExpectRuns(3);
  EXPECT_EQ(counts().launches, 2);
}

TEST_F(CudaSessionTest, ReportsABadIndexOnce) {
  Start("i: i64[n]; y = Gather(f32[3,4] {...}, i)");
  for (const char* indices : {"[0,3]", "[-4]", "[4294967296]"}) {
    EXPECT_THAT(session->Run(Data{ir::TensorOf(indices)}),
                FailsWith("out of range"));
    ExpectRuns(2);
  }
}

TEST_F(CudaSessionTest, DeviceTensorsPassOnTheCallersStreamWithoutACopy) {
  Start(kLayers);
  const Data host = RandomInputs(graph);
  const size_t bytes = host[0].tensor().GetData().size();
  ASSERT_OK_AND_ASSIGN(const Memory memory, LastEmulator().Allocate(bytes + 4));
  int stream = 0;
  // Only an input that kernels cannot load in vectors is copied.
  for (const size_t offset : {0, 4}) {
    std::memcpy(memory.get() + offset, host[0].bytes(), bytes);
    const Data inputs = {GeTensor::FromBuffer(
        host[0].tensor().GetTensorDesc(),
        Buffer::Borrow(memory.get() + offset, bytes, {Device::kCuda}))};
    ASSERT_OK_AND_ASSIGN(
        const Data outputs,
        session->Run(inputs, {.stream = &stream, .outputs_on_device = true}));
    EXPECT_EQ(LastEmulator().last_stream, &stream);
    EXPECT_FALSE(LastEmulator().queued.empty()) << "the run waited";
    EXPECT_EQ(counts().copied_bytes, offset == 0 ? 0 : bytes);
    ASSERT_OK(LastEmulator().Drain());
    const GeTensor& y = outputs[0].tensor();
    EXPECT_EQ(y.GetData().GetDevice().kind, Device::kCuda);
    EXPECT_THAT(Data{GeTensor(y.GetTensorDesc(), y.GetData().data(),
                              y.GetData().size())},
                IsCloseTo(*EvaluateGraph(graph, host)));
  }
}

TEST_F(CudaSessionTest, ForkedChildGetsAnError) {
  Start(kLayers);
  ExpectRuns(2);
  const pid_t child = fork();
  if (child == 0) {
    const auto result = session->Run(RandomInputs(graph));
    _exit(testing::Value(result, FailsWith("forked")) ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  ExpectRuns(2);
}

TEST(CudaKernelCacheTest, KeepsIntactBinariesOnDisk) {
  const TemporaryFolder folder;
  const auto emulator = std::make_shared<Emulator>();
  const auto load = [&](const std::string& path) {
    EXPECT_OK(KernelCache(emulator, path).Get({"comment", "// Nothing.\n"}));
    return emulator->counts.compiled;
  };
  EXPECT_EQ(load(folder / "a/b"), 1);
  EXPECT_EQ(load(folder / "a/b"), 1);
  const std::filesystem::path file =
      *std::filesystem::directory_iterator(folder / "a/b");
  std::filesystem::resize_file(file, std::filesystem::file_size(file) - 1);
  EXPECT_EQ(load(folder / "a/b"), 2);
  EXPECT_EQ(load(folder / "a/b"), 2);
  EXPECT_EQ(load(file / "cannot be made"), 3);
}

TEST(CudaDeviceTest, NamesWhatIsMissingAndStillPlans) {
  EXPECT_THAT(OpenExecutor({.index = 4096}),
              testing::AnyOf(FailsWith("libgearshift_cuda.so"),
                             FailsWith("cannot load the module cuda"),
                             FailsWith("no NVIDIA driver"), FailsWith("GPU")));
  EXPECT_THAT(engine::Model::Compile(WithRandomWeights(kLayers),
                                     OptionsFor("cuda", "fp8")),
              FailsWith("\"fp8\""));
  engine::CompileOptions options = OptionsFor("cuda");
  options.internal.plan_only = true;
  ASSERT_OK_AND_ASSIGN(
      const auto model,
      engine::Model::Compile(WithRandomWeights(kLayers), options));
  EXPECT_THAT(WorkOnCpu(*model), testing::IsEmpty());
}

// On a GPU: replay with changing data, and an allocation that no GPU grants.
TEST(CudaDeviceTest, ReplaysAndSurvivesRunningOutOfMemory) {
  GE_REQUIRE_DEVICE("cuda");
  const ir::Graph graph = WithRandomWeights(R"(x: f32[n,8]
      p = MatMul(x, x, transpose_b=true); s = Softmax(p); y = MatMul(s, x))");
  ASSERT_OK_AND_ASSIGN(const auto model,
                       engine::Model::Compile(graph, OptionsFor("cuda")));
  Session session(model);
  for (uint64_t run = 0; run < 8; ++run) {
    if (run == 4) {
      const auto huge = session.Run(RandomInputs(graph, {{"n", 1 << 19}}));
      EXPECT_TRUE(absl::IsResourceExhausted(huge.status())) << huge.status();
    }
    const Data inputs = RandomInputs(graph, {{"n", 40}}, run);
    ASSERT_OK_AND_ASSIGN(const Data outputs, session.Run(inputs));
    EXPECT_THAT(outputs, IsCloseTo(*EvaluateGraph(graph, inputs)));
  }
}

}  // namespace
}  // namespace ge::cuda
