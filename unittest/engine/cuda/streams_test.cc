// Sessions on the caller's streams, beside the caller's own work and captures.

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "engine/cuda/loans.h"
#include "ir/evaluate.h"
#include "unittest/engine/cuda/cuda_testing.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::cuda {
namespace {

constexpr std::string_view kTwoLayers = R"(x: f32[n,8]
  p = MatMul(x, f32[8,64] {...}); s = Softmax(p); y = MatMul(s, f32[64,8] {...}))";

// The emulator must notice what CUDA forbids, or the tests below prove nothing.
TEST(EmulatedStreamsTest, KnowsTheRules) {
  EmulatedStreams streams;
  const Event event = EmulatedStreams::NewEvent();
  Stream gone = streams.Create(/*blocking=*/false);
  Stream captured = streams.Create(/*blocking=*/true);
  ASSERT_OK(streams.Record(gone, event));
  streams.Destroy(gone);
  EXPECT_THAT(streams.SynchronizeStream(gone), FailsWith("no longer"));

  ASSERT_OK(streams.BeginCapture(captured));
  EXPECT_OK(streams.SynchronizeEvent(event));
  EXPECT_THAT(streams.Wait(captured, event), FailsWith("border"));
  EXPECT_THAT(streams.SynchronizeStream(captured), FailsWith("capturing"));
  EXPECT_THAT(streams.SynchronizeDevice(), FailsWith("during a capture"));
  EXPECT_THAT(streams.Queue(DefaultStream(), nullptr),
              FailsWith("default stream"));
  streams.is_relaxed = false;
  EXPECT_THAT(streams.CheckUnsafeCall("cudaMalloc"), FailsWith("cudaMalloc"));
  EXPECT_THAT(streams.EndCapture(captured), FailsWith("invalidated"));
}

TEST(EmulatedStreamsTest, RunsOnlyWhatIsWaitedFor) {
  EmulatedStreams streams;
  std::string order;
  const auto queue = [&](Stream stream, char name) {
    EXPECT_OK(streams.Queue(stream, [&order, name] {
      order += name;
      return absl::OkStatus();
    }));
  };
  Stream apart = streams.Create(/*blocking=*/false);
  Stream blocking = streams.Create(/*blocking=*/true);
  queue(apart, 'a');
  queue(DefaultStream(), 'd');
  queue(blocking, 'b');
  ASSERT_OK(streams.SynchronizeStream(blocking));
  EXPECT_EQ(order, "db");
  const Event event = EmulatedStreams::NewEvent();
  ASSERT_OK(streams.Record(apart, event));
  ASSERT_OK(streams.Wait(blocking, event));
  queue(DefaultStream(), 'e');
  ASSERT_OK(streams.SynchronizeStream(DefaultStream()));
  EXPECT_EQ(order, "dbae");
}

class CallerStreamTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { GE_REQUIRE_DEVICE(GetParam()); }
  void TearDown() override {
    session.reset();
    model.reset();
    if (has_started_) {
      EXPECT_THAT(streams().broken_rules, testing::IsEmpty());
    }
  }

  void Start(std::string_view text = kTwoLayers) {
    graph = engine::WithRandomWeights(text);
    model = *engine::Model::Compile(graph, OptionsFor(GetParam()));
    session.emplace(model);
    has_started_ = true;
  }

  static EmulatedStreams& streams() { return LastEmulator().streams; }
  static Emulator::Counts& counts() { return LastEmulator().counts; }
  static Stream NewStream() { return streams().Create(/*blocking=*/false); }

  ir::Data Input(uint64_t seed, int64_t n = 4) const {
    return RandomInputs(graph, {{"n", n}}, seed);
  }
  auto IsAnswerTo(const ir::Data& input) const {
    return IsCloseTo(*EvaluateGraph(graph, input));
  }

  // The emulator's memory is the host's.
  static ir::Data OnDevice(const ir::Data& host, size_t offset = 0) {
    const GeTensor& tensor = host[0].tensor();
    const size_t bytes = tensor.GetData().size();
    const Memory memory = *LastEmulator().Allocate(bytes + offset);
    std::memcpy(memory.get() + offset, host[0].bytes(), bytes);
    return {GeTensor::FromBuffer(
        tensor.GetTensorDesc(),
        Buffer::Share(memory.get() + offset, bytes, memory, {Device::kCuda}))};
  }
  // Queues a copy of `output`, as the caller's own work would read it.
  static ir::Data ReadLater(const ir::Data& output, Stream stream) {
    const GeTensor& tensor = output[0].tensor();
    GeTensor copy = *AllocateTensor(TypeOf(tensor), DimsOf(tensor));
    EXPECT_OK(LastEmulator().Copy(stream, copy.MutableData().data(),
                                  output[0].bytes(),
                                  std::ssize(tensor.GetData())));
    return {copy};
  }
  static ir::Data Read(const ir::Data& output, Stream stream) {
    ir::Data copy = ReadLater(output, stream);
    EXPECT_OK(streams().SynchronizeStream(stream));
    return copy;
  }

  ir::Data RunOn(Stream stream, const ir::Data& inputs) {
    const auto outputs =
        session->Run(inputs, {.stream = stream, .outputs_on_device = true});
    EXPECT_OK(outputs);
    return outputs.value_or(inputs);
  }

  ir::Graph graph;
  std::shared_ptr<const engine::Model> model;
  std::optional<engine::Session> session;

 private:
  bool has_started_ = false;
};

TEST_P(CallerStreamTest, DeviceTensorsPassWithoutACopyOrAWait) {
  Start();
  Stream stream = NewStream();
  // Only an input that kernels cannot load in vectors is copied.
  for (const size_t offset : {0, 4}) {
    const ir::Data input = OnDevice(Input(offset), offset);
    const Emulator::Counts before = counts();
    const ir::Data output = RunOn(stream, input);
    EXPECT_EQ(counts().waits, before.waits);
    EXPECT_EQ(counts().copied_bytes - before.copied_bytes,
              offset == 0 ? 0 : 4 * 8 * 4);
    EXPECT_THAT(Read(output, stream), IsAnswerTo(Input(offset)));
  }
}

TEST_P(CallerStreamTest, WritesIntoTheCallersMemory) {
  Start();
  Stream stream = NewStream();
  const ir::Data target = OnDevice(Input(9));
  const ir::Data input = OnDevice(Input(0));
  for (uint64_t run = 0; run < 3; ++run) {
    std::memcpy(const_cast<uint8_t*>(input[0].bytes()), Input(run)[0].bytes(),
                4 * 8 * 4);
    const int64_t copied = counts().copied_bytes;
    ASSERT_OK(session->Run(input, {.stream = stream, .targets = target}));
    EXPECT_EQ(counts().copied_bytes, copied);
    EXPECT_THAT(Read(target, stream), IsAnswerTo(Input(run)));
  }
  EXPECT_EQ(counts().replays, 2);
}

TEST_P(CallerStreamTest, CopiesWithinTheDeviceToATargetThatIsTheInput) {
  Start();
  Stream stream = NewStream();
  const ir::Data both = OnDevice(Input(0));
  ASSERT_OK(session->Run(both, {.stream = stream, .targets = both}));
  EXPECT_EQ(counts().downloaded_bytes, 0);
  EXPECT_THAT(Read(both, stream), IsAnswerTo(Input(0)));
}

TEST_P(CallerStreamTest, AConsumerWaitsForWhoeverWroteAnOutputLast) {
  Start();
  Stream consumer = NewStream();
  const ir::Data output = RunOn(NewStream(), Input(0));
  engine::Session other(model);
  for (const uint64_t seed : {1, 2}) {
    ASSERT_OK(Lender::ShareWith(output[0].bytes(), consumer));
    EXPECT_THAT(Read(output, consumer), IsAnswerTo(Input(seed - 1)));
    ASSERT_OK(
        other.Run(Input(seed), {.stream = NewStream(), .targets = output}));
  }
}

TEST_P(CallerStreamTest, ManyOutputsForAnotherStreamAreReplayedToo) {
  std::string text = "x: f32[n,8]; y0 = Softmax(x)";
  std::string outputs = "; return y0";
  for (int i = 1; i < 30; ++i) {
    text += StrCat("; y", i, " = Concat(y", i - 1, ", x, axis=0)");
    outputs += StrCat(", y", i);
  }
  Start(text + outputs);
  Stream producer = NewStream();
  Stream consumer = NewStream();
  const ir::Data input = OnDevice(Input(0));
  for (int run = 0; run < 12; ++run) {
    for (const ir::Datum& output : RunOn(producer, input)) {
      ASSERT_OK(Lender::ShareWith(output.bytes(), consumer));
    }
  }
  EXPECT_GE(counts().replays, 8);
  EXPECT_EQ(counts().waits, 0);
}

TEST_P(CallerStreamTest, TheStreamMayBeDestroyedAfterItsRun) {
  Start();
  for (uint64_t run = 0; run < 40; ++run) {
    Stream stream = NewStream();
    const ir::Data copy = ReadLater(RunOn(stream, Input(run)), stream);
    streams().Destroy(stream);
    if (run == 39) session.reset();
    ASSERT_OK(streams().Drain());
    EXPECT_THAT(copy, IsAnswerTo(Input(run)));
    EXPECT_LT(counts().device_bytes, 12'000) << "released outputs pile up";
  }
}

TEST_P(CallerStreamTest, ARunFollowsTheLastOneOnAnotherStream) {
  Start();
  const ir::Data input = OnDevice(Input(1));
  // A first run may free memory, which waits for every stream.
  ASSERT_OK(session->Run(Input(0)));
  const ir::Data first = RunOn(NewStream(), input);
  ASSERT_FALSE(streams().is_idle());
  ASSERT_OK(session->Run(Input(2)));
  EXPECT_THAT(Read(first, NewStream()), IsAnswerTo(Input(1)));
}

TEST_P(CallerStreamTest, AReleasedOutputIsNotReusedWhileItsStreamReadsIt) {
  Start();
  const std::vector pair = {NewStream(), NewStream()};
  std::vector<ir::Data> copies;
  int64_t warm_bytes = 0;
  for (uint64_t run = 0; run < 8; ++run) {
    Stream stream = pair[run % 2];
    const ir::Data output = RunOn(stream, Input(run));
    ASSERT_OK(streams().SynchronizeStream(stream));
    copies.push_back(ReadLater(output, stream));
    if (run == 5) warm_bytes = counts().device_bytes;
  }
  EXPECT_EQ(counts().device_bytes, warm_bytes);
  ASSERT_OK(streams().Drain());
  for (uint64_t run = 0; run < 8; ++run)
    EXPECT_THAT(copies[run], IsAnswerTo(Input(run)));
}

TEST_P(CallerStreamTest, AConsumersStreamWaitsForAnOutputAndKeepsIt) {
  Start();
  Stream producer = NewStream();
  Stream consumer = NewStream();
  std::vector<ir::Data> copies;
  int64_t warm_bytes = 0;
  for (uint64_t run = 0; run < 12; ++run) {
    const ir::Data output = RunOn(producer, Input(run));
    ASSERT_OK(Lender::ShareWith(output[0].bytes(), consumer));
    copies.push_back(ReadLater(output, consumer));
    // First the consumer hurries ahead, and then the producer.
    ASSERT_OK(streams().SynchronizeStream(run < 2 ? consumer : producer));
    if (run == 5) warm_bytes = counts().device_bytes;
  }
  EXPECT_EQ(counts().device_bytes, warm_bytes);
  ASSERT_OK(streams().Drain());
  for (uint64_t run = 0; run < 12; ++run)
    EXPECT_THAT(copies[run], IsAnswerTo(Input(run)));
}

TEST_P(CallerStreamTest, AModelComesAndGoesWhileTheProgramCaptures) {
  Start();
  Stream stream = NewStream();
  ASSERT_OK(streams().BeginCapture(stream));
  for (uint64_t run = 0; run < 3; ++run) {
    ASSERT_OK_AND_ASSIGN(const ir::Data output, session->Run(Input(run)));
    EXPECT_THAT(output, IsAnswerTo(Input(run)));
  }
  session.reset();
  model.reset();
  EXPECT_EQ(counts().device_bytes, 0);
  EXPECT_OK(streams().EndCapture(stream));
}

TEST_P(CallerStreamTest, TheCallerCanCaptureARunAndReplayIt) {
  Start(
      R"(x: f32[n,8]; s = Shape(x); f = Cast(s, to=f32); size = ReduceSum(f, axes=[0])
      p = Add(x, size); r = Softmax(p); y = MatMul(r, f32[8,8] {...}))");
  Stream stream = NewStream();
  const ir::Data input = OnDevice(Input(0));
  for (int run = 0; run < 3; ++run) RunOn(stream, input);
  ASSERT_OK(streams().BeginCapture(stream));
  const ir::Data output = RunOn(stream, input);
  ASSERT_OK(Lender::ShareWith(output[0].bytes(), stream));
  ASSERT_OK_AND_ASSIGN(const Recording recording, streams().EndCapture(stream));
  // These take a larger arena, and push the first shape out of every cache.
  for (int64_t n = 5; n < 45; ++n) ASSERT_OK(session->Run(Input(0, n)));
  for (const uint64_t seed : {1, 2}) {
    std::memcpy(const_cast<uint8_t*>(input[0].bytes()), Input(seed)[0].bytes(),
                4 * 8 * 4);
    ASSERT_OK(streams().Replay(stream, recording));
    EXPECT_THAT(Read(output, stream), IsAnswerTo(Input(seed)));
  }
}

TEST_P(CallerStreamTest, RefusesToCaptureWhatAReplayWouldNotRepeat) {
  Start();
  Stream stream = NewStream();
  const ir::Data input = OnDevice(Input(0));
  ASSERT_OK(streams().BeginCapture(stream));
  EXPECT_THAT(
      session->Run(Input(0), {.stream = stream, .outputs_on_device = true}),
      FailsWith("must be on the device"));
  EXPECT_THAT(session->Run(input, {.stream = stream}),
              FailsWith("the host cannot read"));
  // As a session that has state asks.
  EXPECT_THAT(
      session->Run(
          input, {.stream = stream, .outputs_on_device = true, .waits = true}),
      FailsWith("state"));
  EXPECT_OK(streams().EndCapture(stream));
  EXPECT_THAT(Read(RunOn(stream, input), stream), IsAnswerTo(Input(0)));
}

TEST_P(CallerStreamTest, AGatherDoesNotWaitAndALaterRunReportsItsFault) {
  Start("i: i64[n]; y = Gather(f32[3,4] {...}, i)");
  Stream stream = NewStream();
  const ir::Data input = OnDevice({ir::TensorOf("[0,3]")});
  const ir::Data output = RunOn(stream, input);
  EXPECT_EQ(counts().waits, 0);
  const ir::Data rows = Read(output, stream);
  EXPECT_FALSE(std::isnan(ElementsOf<float>(rows[0].tensor()).front()));
  EXPECT_TRUE(std::isnan(ElementsOf<float>(rows[0].tensor()).back()));
  EXPECT_THAT(
      session->Run(Input(0), {.stream = stream, .outputs_on_device = true}),
      FailsWith("out of range, in this run or in an earlier one"));
  EXPECT_THAT(Read(RunOn(stream, Input(0)), stream), IsAnswerTo(Input(0)));
}

INSTANTIATE_TEST_SUITE_P(On, CallerStreamTest,
                         testing::Values("emulator", "emulator-module"),
                         [](const auto& test) {
                           return test.index == 0 ? "emulator" : "module";
                         });

}  // namespace
}  // namespace ge::cuda
