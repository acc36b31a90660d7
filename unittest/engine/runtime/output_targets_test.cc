#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/compile/session.h"
#include "graph/host_tensor.h"
#include "ir/evaluate.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/engine/random_graph.h"
#include "unittest/engine/test_executor.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using ir::Data;
using ir::IsCloseTo;
using ir::TensorOf;

constexpr uint8_t kGuard = 0xA5;

// Targets for `outputs`, each `offset` bytes past an aligned address, with
// guard bytes on both sides.
class GuardedTargets {
 public:
  GuardedTargets(const Data& outputs, size_t offset) : start_(256 + offset) {
    for (const ir::Datum& output : outputs) {
      const size_t size = output.tensor().GetData().size();
      Buffer& block = blocks_.emplace_back(start_ + size + 256, kGuard);
      targets_.emplace_back(GeTensor::FromBuffer(
          GeTensorDesc(GeShape(output.dims()), FORMAT_ND, output.dtype()),
          Buffer::Borrow(block.data() + start_, size)));
    }
  }

  const Data& targets() const { return targets_; }

  bool AreGuardsIntact() const {
    return std::ranges::all_of(blocks_, [&](const Buffer& block) {
      const uint8_t* const end = block.data() + block.size();
      return std::count(block.data(), block.data() + start_, kGuard) +
                 std::count(end - 256, end, kGuard) ==
             static_cast<int64_t>(start_) + 256;
    });
  }

 private:
  size_t start_;
  std::vector<Buffer> blocks_;
  Data targets_;
};

Data Clones(const Data& tensors) {
  Data clones;
  for (const ir::Datum& each : tensors) clones.push_back(each.tensor().Clone());
  return clones;
}

// Targets that are aligned for a vector, for an element, and not at all.
void ExpectTargetsGetTheOutputs(Session& session, const Data& inputs) {
  ASSERT_OK_AND_ASSIGN(const Data expected, session.Run(inputs));
  for (const size_t offset : {0, 8, 1}) {
    const GuardedTargets room(expected, offset);
    ASSERT_OK_AND_ASSIGN(const Data rest,
                         session.Run(inputs, {.targets = room.targets()}));
    EXPECT_TRUE(std::ranges::none_of(rest, &ir::Datum::has_value));
    EXPECT_THAT(Clones(room.targets()), IsCloseTo(expected, 0));
    EXPECT_TRUE(room.AreGuardsIntact());
  }
}

TEST(OutputTargetsTest, GetEveryKindOfOutput) {
  for (const char* text : {
           "y = Neg(x); return y, x",
           "y = Neg(x); z = Reshape(y, [-1]); return y, z",
           "y = Neg(x); return y, again = y",
           "c = f32[2] {1, 2}; s = Shape(x); return c, s",
           "y = Neg(x); i = NonZero(y); z = Add(i, i); return y, i, z",
           "y = Slice(x, [0], [0], axes=[0])",
       }) {
    SCOPED_TRACE(text);
    Session session(CompileText(std::string("x: f32[n,5]\n") + text));
    ExpectTargetsGetTheOutputs(session, RandomInputs(session.model().graph()));
  }
}

TEST(OutputTargetsTest, GetTheOutputsOfRandomGraphs) {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    const ir::Graph graph = RandomGraph(seed);
    ASSERT_OK_AND_ASSIGN(const auto model, Model::Compile(graph, {}));
    Session session(model);
    ExpectTargetsGetTheOutputs(session,
                               RandomInputs(graph, RandomGraphSizes()[0]));
  }
}

TEST(OutputTargetsTest, TheFirstStepReadsTheInputAndTheLastWritesTheTarget) {
  Session session(CompileText(
      "x: f32[4,8]; p = MatMul(x, f32[8,8] {...}); y = Softmax(p)"));
  const Data inputs = RandomInputs(session.model().graph());
  const Data targets = Clones(inputs);
  std::vector<const uint8_t*> addresses;
  ASSERT_OK(session.Run(inputs, {.targets = targets}, [&](const auto& step) {
    addresses.push_back(step.operands[0].bytes());
    addresses.push_back(step.results[0].bytes());
  }));
  EXPECT_EQ(addresses.front(), inputs[0].bytes());
  EXPECT_EQ(addresses.back(), targets[0].bytes());
}

TEST(OutputTargetsTest, MayBeTheInputs) {
  Session session(CompileText(
      "a: f32[2,2]; b: f32[2,2]; t = Transpose(b, perm=[1,0]); return t, a"));
  const Data both = Clones(
      {TensorOf("f32[2,2] {1, 2, 3, 4}"), TensorOf("f32[2,2] {5, 6, 7, 8}")});
  for (int run = 0; run < 2; ++run) {
    ASSERT_OK(session.Run(both, {.targets = both}));
  }
  EXPECT_THAT(both, IsCloseTo({TensorOf("f32[2,2] {1, 3, 2, 4}"),
                               TensorOf("f32[2,2] {5, 7, 6, 8}")}));
}

TEST(OutputTargetsTest, AreLeftAloneByLaterRunsEvenAfterAFailure) {
  Session session(CompileText("x: f32[n]; y = Neg(x); return y, x"));
  const Data targets = Clones({TensorOf("f32[1] {0}"), TensorOf("f32[1] {0}")});
  Data outputs;
  ASSERT_OK(session.RunInto(Data{TensorOf("f32[1] {1}")}, {.targets = targets},
                            outputs));
  EXPECT_THAT(
      session.RunInto(Data{TensorOf("[1]")}, {.targets = targets}, outputs),
      FailsWith("must be float32"));
  ASSERT_OK(session.RunInto(Data{TensorOf("f32[1] {2}")}, {}, outputs));
  EXPECT_THAT(targets,
              IsCloseTo({TensorOf("f32[1] {-1}"), TensorOf("f32[1] {1}")}));
}

TEST(OutputTargetsTest, AreRefusedWithTheReason) {
  Session session(
      CompileText("x: f32[2]; y = Neg(x); z = Abs(x); return y, z"));
  const Data inputs = {TensorOf("f32[2] {1}")};
  const auto run = [&](const Data& targets) {
    return session.Run(inputs, {.targets = targets});
  };
  const GeTensor room = inputs[0].tensor().Clone();
  const auto with_data = [&](const Buffer& data) {
    return GeTensor::FromBuffer(room.GetTensorDesc(), data);
  };
  EXPECT_THAT(run({Reshaped(room, {1, 2})}),
              FailsWith("output \"y\": expected room for float32 [2], got "
                        "float32 [1,2]"));
  EXPECT_THAT(run({{}, TensorOf("i32[2] {0}")}), FailsWith("got int32 [2]"));
  EXPECT_THAT(run({with_data(Buffer(7))}), FailsWith("needs 8 bytes, got 7"));
  EXPECT_THAT(run({with_data(Buffer(8).AsReadOnly())}), FailsWith("read-only"));
  EXPECT_THAT(run({room, room}), FailsWith("got that of output \"y\""));
  EXPECT_THAT(run({TestExecutor::Install({})->ToDevice(room)}),
              FailsWith("another device"));
  EXPECT_OK(run({room}));
}

class DeviceTargetsTest : public testing::Test {
 protected:
  DeviceTargetsTest()
      : session_(
            CompileText("x: f32[4]; y = Exp(x); z = Sin(x); return y, z",
                        {.device = device_->name,
                         .pins = {{.op = "Exp", .device = device_->name}}})),
        inputs_(RandomInputs(session_.model().graph())),
        expected_(*session_.Run(inputs_)) {}

  // Device memory `offset` bytes past an address that suits a partition.
  GeTensor OnDevice(size_t offset) {
    uint8_t* start = memory_.data();
    start += (0 - reinterpret_cast<uintptr_t>(start)) % 256;
    return GeTensor::FromBuffer(
        GeTensorDesc({4}), Buffer::Borrow(start + offset, 16, device_->device));
  }

  TestExecutor* device_ =
      TestExecutor::Install({.supports = [](const ir::Node& node) {
        return node.op().name() == "Exp";
      }});
  Session session_;
  Data inputs_;
  Data expected_;
  Buffer memory_{1024};
};

TEST_F(DeviceTargetsTest, OnTheHostGetWhatTheDeviceComputes) {
  ExpectTargetsGetTheOutputs(session_, inputs_);
}

TEST_F(DeviceTargetsTest, OnTheDeviceGetItsResultsWithoutACopy) {
  for (const size_t offset : {0, 4}) {
    const Data targets = {OnDevice(offset), OnDevice(256)};
    const int copies = device_->copies_out;
    ASSERT_OK(session_.Run(inputs_, {.targets = targets}));
    EXPECT_EQ(device_->copies_out - copies, offset == 0 ? 0 : 1);
    EXPECT_THAT((Data{TestExecutor::ToHost(targets[0].tensor()),
                      TestExecutor::ToHost(targets[1].tensor())}),
                IsCloseTo(expected_));
  }
  const Data wrong = {Reshaped(OnDevice(0), {2, 2})};
  EXPECT_THAT(session_.Run(inputs_, {.targets = wrong}),
              FailsWith("expected room for float32 [4]"));
}

TEST_F(DeviceTargetsTest, OutrankTheWishToLeaveOutputsOnTheDevice) {
  const Data targets = Clones(inputs_);
  ASSERT_OK_AND_ASSIGN(
      const Data rest,
      session_.Run(inputs_, {.outputs_on_device = true, .targets = targets}));
  EXPECT_THAT((Data{targets[0], TestExecutor::ToHost(rest[1].tensor())}),
              IsCloseTo(expected_));
}

}  // namespace
}  // namespace ge::engine
