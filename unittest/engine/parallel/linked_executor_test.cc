// All of the GPU path but NCCL's own calls, on the tests' accelerator.

#include "engine/parallel/linked_executor.h"

#include <algorithm>
#include <array>

#include "engine/compile/devices.h"
#include "engine/parallel/model.h"
#include "ir/evaluate.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/engine/parallel/ranks.h"
#include "unittest/engine/test_executor.h"
#include "unittest/status_matchers.h"

namespace ge::parallel {
namespace {

// That accelerator holds every byte inverted.
class InvertingLink final : public DeviceLink {
 public:
  explicit InvertingLink(Transport& transport) : transport_(transport) {}

  std::shared_ptr<void> CreateStream() override {
    return std::make_shared<int>();
  }

  void AllReduce(const uint8_t* term, uint8_t* sum, int64_t count, Summand type,
                 void* stream) override {
    Note(stream);
    const int64_t bytes = count * int64_t{sizeof(float)};
    std::transform(term, term + bytes, sum, std::bit_not<uint8_t>());
    transport_.AllReduce(sum, sum, count, type);
    std::transform(sum, sum + bytes, sum, std::bit_not<uint8_t>());
  }

  void AllGather(const uint8_t* share, uint8_t* all,
                 std::span<const int64_t> offsets, void* stream) override {
    Note(stream);
    const int own = transport_.rank();
    std::copy_n(share, offsets[own + 1] - offsets[own], all + offsets[own]);
    transport_.AllGather(all, offsets);
  }

  void SpreadRows(const uint8_t* from, int64_t rows, int64_t width, uint8_t* to,
                  int64_t pitch, void* /*stream*/) override {
    for (int64_t row = 0; row < rows; ++row) {
      std::copy_n(from + row * width, width, to + row * pitch);
    }
  }

  int collectives = 0;
  void* last_stream = nullptr;

 private:
  void Note(void* stream) {
    ++collectives;
    last_stream = stream;
  }

  Transport& transport_;
};

// On 3 ranks, each run is to take that many collectives, all on the device.
void ExpectStaysOnDevice(std::string_view text, ir::Policy policy,
                         int collectives) {
  const ir::Graph graph = engine::WithRandomWeights(text);
  const ir::Data inputs = RandomInputs(graph, {{"batch", 2}, {"tokens", 5}});
  ASSERT_OK_AND_ASSIGN(const ir::Data expected, EvaluateGraph(graph, inputs));
  std::array<engine::TestExecutor*, 3> devices;
  for (auto*& device : devices) device = engine::TestExecutor::Install({});
  OnRanks(3, [&](Group& group) {
    engine::TestExecutor* device = devices[group.rank().index];
    InvertingLink link(group.transport());
    const std::string name = device->name + "-linked";
    ASSERT_OK(engine::RegisterExecutor(
        name, [&](const engine::ExecutorOptions& options) {
          return WithCollectives(*OpenExecutor(device->name, options), link,
                                 group);
        }));
    ASSERT_OK_AND_ASSIGN(
        const auto model,
        Model::Compile(graph, policy,
                       {.device = name, .pins = {{.op = "*", .device = name}}},
                       group));
    engine::Session session(model->part());
    for (int run = 1; run <= 2; ++run) {
      ASSERT_OK_AND_ASSIGN(const ir::Data outputs, model->Run(session, inputs));
      EXPECT_THAT(outputs, ir::IsCloseTo(expected, 1e-4));
      EXPECT_EQ(link.collectives, run * collectives);
      // The outputs and the token are all that comes back to the host.
      EXPECT_EQ(device->copies_out, run * (std::ssize(expected) + 1));
    }
    EXPECT_EQ(link.last_stream, device->last_stream);
  });
}

TEST(LinkedExecutorTest, SumsAndGathersOnTheDevice) {
  ExpectStaysOnDevice(kTransformerLayer, ir::Policy::kModel, 2);
  ExpectStaysOnDevice(kTransformerLayer, ir::Policy::kData, 1);
}

TEST(LinkedExecutorTest, GathersAlongInnerAxes) {
  ExpectStaysOnDevice(R"(
    x: f32[batch,3,6,6]
    a = Conv(x, f32[5,3,3,3] {...}); b = Conv(a, f32[2,5,1,1] {...})
    y = Conv(b, f32[4,2,1,1] {...})
    return y, a)",
                      ir::Policy::kModel, 3);
}

}  // namespace
}  // namespace ge::parallel
