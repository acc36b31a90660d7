#include <algorithm>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "examples/npu_simulator/simulator.h"
#include "unittest/api/api_testing.h"

namespace ge {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using Dims = std::vector<int64_t>;

// Registers a simulator under a new name, and pins all to it.
CompileOptions OnSimulator(npu::SimulatorOptions simulator = {}) {
  static int count = 0;
  simulator.name = "npu" + std::to_string(++count);
  EXPECT_EQ(npu::RegisterSimulator(simulator).message(), "");
  CompileOptions options;
  options.pins = {{.op = "*", .device = simulator.name}};
  return options;
}

Tensor RandomFloats(const Dims& dims) {
  std::mt19937 random(1);
  std::vector<float> values(Shape(dims).GetShapeSize());
  for (float& value : values) {
    value = std::uniform_real_distribution<float>(-1, 1)(random);
  }
  return Floats(Shape(dims), values);
}

// "Conv:npu Sin:cpu"
std::string Devices(const Model& model) {
  std::string text;
  for (const NodePlacement& node : model.placement()) {
    text +=
        (text.empty() ? "" : " ") + node.op + ":" + node.device.substr(0, 3);
  }
  return text;
}

void ExpectCpusAnswer(const Graph& graph, const Model& model, const Tensor& x,
                      float tolerance) {
  const NamedTensors expected = Get(Start(graph).Run({{"x", x}}));
  const NamedTensors actual = Get(Get(model.CreateSession()).Run({{"x", x}}));
  for (const auto& [name, tensor] : expected) {
    EXPECT_THAT(ValuesOf(actual.at(name)),
                Pointwise(FloatNear(tolerance), ValuesOf(tensor)));
  }
}

TEST(NpuSimulatorTest, ItsRegistryTellsWhichBridgesItHas) {
  const auto bridges = npu::StandardBridges();
  for (const char* op :
       {"Split", "Conv", "Add", "Relu", "MaxPool", "AveragePool", "Concat"}) {
    EXPECT_TRUE(bridges.Has(op)) << op;
  }
  EXPECT_FALSE(bridges.Has("Softmax"));
  EXPECT_FALSE(npu::BridgeRegistry().Has("Split"));
}

struct SplitCase {
  Dims shape;
  int64_t axis;
  Dims sizes;  // Empty for two equal parts.
};

// The elements of `x` whose position on `axis` is from `first` to before `end`.
std::vector<float> Slab(const Tensor& x, const SplitCase& test, int64_t first,
                        int64_t end) {
  int64_t stride = 1;
  for (size_t axis = test.axis + 1; axis < 4; ++axis)
    stride *= test.shape[axis];
  std::vector<float> slab;
  int64_t index = 0;
  for (const float value : ValuesOf(x)) {
    const int64_t position = index++ / stride % test.shape[test.axis];
    if (position >= first && position < end) slab.push_back(value);
  }
  return slab;
}

class NpuSplitTest : public testing::TestWithParam<SplitCase> {};

TEST_P(NpuSplitTest, RunsOnTheSimulator) {
  const SplitCase& test = GetParam();
  Builder b;
  std::vector<Value> operands = {
      b.Input("x", DT_FLOAT, {test.shape.begin(), test.shape.end()})};
  if (!test.sizes.empty()) {
    operands.push_back(b.Constant(
        Tensor(TensorDesc(Shape({2}), FORMAT_ND, DT_INT64),
               reinterpret_cast<const uint8_t*>(test.sizes.data()), 16)));
  }
  const Value first =
      b.Op("Split", operands, {{"axis", test.axis}, {"parts", 2}});
  b.Output("a", first);
  b.Output("b", b.ResultOf(first, 1));
  const Model model = Get(Get(b.Build()).Compile(OnSimulator()));
  ASSERT_EQ(Devices(model), "Split:npu");

  const Tensor x = RandomFloats(test.shape);
  const NamedTensors parts = Get(Get(model.CreateSession()).Run({{"x", x}}));
  const int64_t extent = test.shape[test.axis];
  const int64_t cut = test.sizes.empty() ? extent / 2 : test.sizes[0];
  for (const auto& [name, from, to] :
       {std::tuple("a", int64_t{0}, cut), std::tuple("b", cut, extent)}) {
    Dims shape = test.shape;
    shape[test.axis] = to - from;
    EXPECT_EQ(parts.at(name).GetTensorDesc().dims(), shape);
    const std::vector<float> expected = Slab(x, test, from, to);
    EXPECT_THAT(ValuesOf(parts.at(name)), Pointwise(FloatNear(5e-4), expected));
    EXPECT_NE(ValuesOf(parts.at(name)), expected) << "it was never float16";
  }
}

INSTANTIATE_TEST_SUITE_P(Splits, NpuSplitTest,
                         testing::ValuesIn(std::vector<SplitCase>{
                             {{4, 2, 3, 1}, 0, {}},
                             {{4, 2, 3, 1}, 0, {3, 1}},
                             {{4, 6, 3, 1}, 1, {}},
                             {{4, 6, 3, 1}, 1, {2, 4}},
                             {{4, 2, 2, 1}, 2, {}},
                             {{4, 2, 6, 1}, 2, {3, 3}},
                             {{4, 2, 3, 4}, 3, {}},
                             {{4, 2, 3, 6}, 3, {5, 1}}}));

TEST(NpuSimulatorTest, WhatItLacksRunsOnTheCpu) {
  const Graph graph = Parse(R"(
    x: f32[n,4,5,5]; a = Relu(x); b = Sin(a)
    c = Conv(b, f32[4,2,1,1] {0.5}, groups=2); y = Add(c, a))");
  const Model model = Get(graph.Compile(OnSimulator()));
  EXPECT_EQ(Devices(model), "Relu:npu Sin:cpu Conv:cpu Add:npu");
  EXPECT_THAT(model.placement()[1].reason, HasSubstr("no bridge for Sin"));
  EXPECT_THAT(model.placement()[2].reason, HasSubstr("lacks groups"));
  for (const int64_t n : {1, 3}) {
    ExpectCpusAnswer(graph, model, RandomFloats({n, 4, 5, 5}), 2e-3);
  }
}

TEST(NpuSimulatorTest, APartitionWhoseWeightsDoNotFitRunsOnTheCpu) {
  const Graph graph = Parse(R"(
    x: f32[1,32,3,3]; a = Relu(x); b = Sin(a)
    y = Conv(b, f32[64,32,3,3] {0.0078125}))");
  const Model model = Get(graph.Compile(OnSimulator({.memory_bytes = 4096})));
  EXPECT_EQ(Devices(model), "Relu:npu Sin:cpu Conv:cpu");
  EXPECT_THAT(model.notes(), ElementsAre(HasSubstr("no room")));
  ExpectCpusAnswer(graph, model, RandomFloats({1, 32, 3, 3}), 2e-3);
}

TEST(NpuSimulatorTest, AModelStaysUsableAfterARunThatDoesNotFit) {
  const Graph graph = Parse("x: f32[n,16,2,2]; a = Relu(x); y = Add(a, x)");
  Session session = Start(graph, OnSimulator({.memory_bytes = 4096}));
  EXPECT_EQ(session.Run({{"x", RandomFloats({12, 16, 2, 2})}}).status().code(),
            StatusCode::kResourceExhausted);
  EXPECT_EQ(
      session.Run({{"x", RandomFloats({1, 16, 2, 2})}}).status().message(), "");
}

TEST(NpuSimulatorTest, MemoryKeptForOtherShapesMakesRoom) {
  const Graph graph = Parse("x: f32[n,16,2,2]; a = Relu(x); y = Add(a, x)");
  Session session = Start(graph, OnSimulator({.memory_bytes = 4096}));
  for (int64_t n = 1; n <= 10; ++n) {
    EXPECT_EQ(
        session.Run({{"x", RandomFloats({n, 16, 2, 2})}}).status().message(),
        "");
  }
}

// Its own conversions are checked by Gearshift's: x + 0 must round nothing.
TEST(NpuSimulatorTest, KeepsEveryFloat16) {
  std::vector<uint16_t> bits;
  for (uint32_t half = 0; half <= 0xfc00; ++half) {
    if ((half & 0x7fff) <= 0x7c00 && half != 0x8000) bits.push_back(half);
  }
  const TensorDesc desc(Shape({1, 1, 1, std::ssize(bits)}), FORMAT_ND,
                        DT_FLOAT16);
  const Tensor x(desc, reinterpret_cast<uint8_t*>(bits.data()),
                 2 * bits.size());
  const Model model = Get(Parse("x: f16[1,1,1,w]; y = Add(x, f16[1,1,1,1] {0})")
                              .Compile(OnSimulator()));
  ASSERT_EQ(Devices(model), "Add:npu");
  const Tensor y = Get(Get(model.CreateSession()).Run({{"x", x}})).at("y");
  const auto* kept = reinterpret_cast<const uint16_t*>(y.GetData());
  EXPECT_TRUE(std::equal(bits.begin(), bits.end(), kept));
}

}  // namespace
}  // namespace ge
