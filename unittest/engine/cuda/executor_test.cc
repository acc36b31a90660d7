// What surrounds the kernels: lowering, memory, replay, faults and the cache.

#include "engine/cuda/executor.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "base/module.h"
#include "base/output_file.h"
#include "engine/cuda/kernel_cache.h"
#include "engine/cuda/lowering.h"
#include "engine/cuda/stored_types.h"
#include "engine/parallel/device_link.h"
#include "ir/evaluate.h"
#include "unittest/captured_log.h"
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

TEST_F(CudaSessionTest, TriesAFailedCaptureAgainButEverMoreRarely) {
  Start(kLayers);
  const CapturedLog warnings(Severity::kWarning);
  LastEmulator().captures_to_ruin = 4;
  // Runs 1, 2, 4 and 7 fail to capture.
  for (uint64_t run = 0; run < 12; ++run) ExpectRuns(4, run);
  EXPECT_EQ(LastEmulator().captures_to_ruin, 0);
  EXPECT_EQ(counts().replays, 0);
  for (uint64_t run = 0; run < 2; ++run) ExpectRuns(4, run);
  EXPECT_EQ(counts().replays, 2);
  EXPECT_THAT(warnings.messages(),
              ElementsAre(testing::HasSubstr("without a CUDA graph")));
}

TEST_F(CudaSessionTest, DoesWithoutALibraryThatCallsAParameterBad) {
  for (const auto when : {&Emulator::on_prepare, &Emulator::on_run}) {
    Start(kLayers);
    LastEmulator().*
        when = [](const Problem&) { return InvalidArgument("BAD_PARAM"); };
    for (uint64_t run = 0; run < 3; ++run) ExpectRuns(4, run);
    EXPECT_EQ(counts().library_calls, 0);
    EXPECT_EQ(counts().replays, 2);
  }
}

TEST_F(CudaSessionTest, ReportsAnyOtherFailureOfALibrary) {
  Start(kLayers);
  LastEmulator().on_run = [](const Problem&) {
    return Internal("EXECUTION_FAILED");
  };
  EXPECT_THAT(session->Run(RandomInputs(graph)), FailsWith("EXECUTION_FAILED"));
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

TEST_F(CudaSessionTest, ReportsTheFirstFaultWithItsNode) {
  Start(
      R"(i: i64[n]; ok = Less(i, 3); j = Assert(i, ok, message="too large") @check
      y = Gather(f32[3,4] {...}, j))");
  EXPECT_THAT(session->Run(Data{ir::TensorOf("[0,3]")}),
              testing::AllOf(FailsWith("check"), FailsWith("too large")));
}

TEST_F(CudaSessionTest, AttentionReadsOneProductWhereItLies) {
  Start(R"(x: f32[2,n,32]
      a = MatMul(x, f32[32,32] {...}); q = Add(a, f32[32] {...})
      k = MatMul(x, f32[32,16] {...}); b = MatMul(x, f32[32,16] {...})
      v = Add(b, f32[16] {...}); y = Attention(q, k, v, heads=4, scale=0.1))");
  ExpectRuns(9);
  EXPECT_EQ(counts().library_calls, 1);
  EXPECT_EQ(counts().launches, 1);
}

TEST_F(CudaSessionTest, TakesExtentsWithoutACopy) {
  Start(R"(x: i64[n]; s = Shape(x); y = Add(x, s))");
  ExpectRuns(5);
  EXPECT_EQ(counts().copied_bytes, 2 * 5 * sizeof(int64_t));
  ExpectRuns(7);
}

TEST_F(CudaSessionTest, KeepsWeightsPacked) {
  Start(R"(x: f32[n,256]
      y = BlockQuantizedMatMul(x, u8[128,128] {...}, f16[128,8] {...}, depth=256))");
  EXPECT_EQ(counts().device_bytes, (128 * 128) + (128 * 8 * 2));
  ExpectRuns(1);
  EXPECT_EQ(counts().launches, 1);
}

// These overflow if anything but the operands of a product is rounded.
TEST_F(CudaSessionTest, KeepsFloat32BetweenNodesOfFloat16) {
  for (const char* square :
       {"p = Mul(x, x); s = ReduceSum(p, axes=[1], keep_dims=true)",
        "s = MatMul(x, x, transpose_b=true)"}) {
    Start(StrCat("x: f16[1,2]; ", square, "; y = Sqrt(s)"));
    ASSERT_OK_AND_ASSIGN(
        const Data outputs,
        session->Run(Data{ir::TensorOf("f16[1,2] {300,400}")}));
    EXPECT_THAT(outputs, IsCloseTo(Data{ir::TensorOf("f16[1,1] {500}")}));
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
  const CapturedLog log(Severity::kInfo);
  for (uint64_t run = 0; run < 8; ++run) {
    if (run == 4) {
      const auto huge = session.Run(RandomInputs(graph, {{"n", 1 << 19}}));
      EXPECT_TRUE(absl::IsResourceExhausted(huge.status())) << huge.status();
    }
    const Data inputs = RandomInputs(graph, {{"n", 40}}, run);
    ASSERT_OK_AND_ASSIGN(const Data outputs, session.Run(inputs));
    EXPECT_THAT(outputs, IsCloseTo(*EvaluateGraph(graph, inputs)));
  }
  EXPECT_THAT(
      log.messages(),
      testing::Contains(testing::HasSubstr("recorded a CUDA graph")).Times(2));
}

// On a GPU: each of the NCCL module's transfers, in a job of one rank.
TEST(CudaDeviceTest, NcclServesOneRank) {
  GE_REQUIRE_DEVICE("cuda");
  ASSERT_OK_AND_ASSIGN(const void* symbol,
                       LoadModuleSymbol("nccl", parallel::kNcclModuleSymbol));
  const auto& nccl = *static_cast<const parallel::NcclModule*>(symbol);
  std::string error;
  parallel::DeviceLink* link =
      nccl.connect(nccl.new_address(error), 0, 1, 0, error);
  ASSERT_EQ(error, "");
  const std::shared_ptr<void> stream = link->CreateStream();
  ASSERT_OK_AND_ASSIGN(const auto executor, OpenExecutor({}));
  ASSERT_OK_AND_ASSIGN(const auto queue, executor->CreateQueue());
  std::array<float, 16> values = {1, 2, 3, 4};
  auto* const host = reinterpret_cast<uint8_t*>(values.data());
  ASSERT_OK_AND_ASSIGN(Buffer memory, queue->Allocate(sizeof(values)));
  uint8_t* const device = memory.data();
  ASSERT_OK(queue->Begin(stream.get()));
  ASSERT_OK(queue->CopyIn(host, device, sizeof(values)));
  link->AllReduce(device, device + 16, 4, parallel::Summand::kFloat32,
                  stream.get());
  link->AllGather(device + 16, device + 32, std::array<int64_t, 2>{0, 16},
                  stream.get());
  link->SpreadRows(device + 32, /*rows=*/2, /*width=*/4, device + 48,
                   /*pitch=*/8, stream.get());
  ASSERT_OK(queue->CopyOut(device, host, sizeof(values)));
  ASSERT_OK(queue->Synchronize());
  EXPECT_THAT(values,
              ElementsAre(1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4, 1, 0, 2, 0));
}

// On a GPU: a convolution that is large enough for the engines that ResNet-50
// gets. The reference would take minutes, so the CPU's kernels stand in for it.
TEST(CudaDeviceTest, ConvolvesAtARealSize) {
  GE_REQUIRE_DEVICE("cuda");
  const ir::Graph graph = WithRandomWeights(R"(x: f32[32,64,56,56]
      a = Conv(x, f32[64,64,3,3] {...}, f32[64] {...}, pads=[1,1,1,1]); r = Relu(a)
      b = Conv(r, f32[64,64,3,3] {...}, pads=[1,1,1,1]); s = Add(b, x); y = Relu(s))");
  const auto cpu = *engine::Model::Compile(graph, {});
  for (const auto& [precision, tolerance] : {std::pair{"fp32", 1e-4},
                                             {"tf32", 4e-3},
                                             {"fp16", 4e-3},
                                             {"bf16", 3e-2}}) {
    Session session(
        *engine::Model::Compile(graph, OptionsFor("cuda", precision)));
    for (uint64_t run = 0; run < 3; ++run) {
      const Data inputs = RandomInputs(graph, {}, run);
      ASSERT_OK_AND_ASSIGN(const Data outputs, session.Run(inputs));
      EXPECT_THAT(outputs, IsCloseTo(*Session(cpu).Run(inputs), tolerance))
          << precision;
    }
  }
}

}  // namespace
}  // namespace ge::cuda
