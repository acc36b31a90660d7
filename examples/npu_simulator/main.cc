// Runs a model split between a simulated accelerator and the CPU, shows where
// each node went, and compares the answer with that of the CPU alone.
//
//   npu_simulator MODEL

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <utility>
#include <vector>

#include "simulator.h"

namespace {

void Check(const ge::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "npu_simulator: %s\n", status.message().c_str());
  std::exit(EXIT_FAILURE);
}

template <typename T>
T Check(ge::Result<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Floats in [-1, 1], for a batch of one image of 224 by 224 where the model
// leaves that open.
ge::NamedTensors MakeInputs(const ge::Graph& graph) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(-1, 1);
  ge::NamedTensors inputs;
  for (const ge::ValueInfo& input : graph.inputs()) {
    if (input.has_default) continue;
    std::vector<int64_t> dims = input.desc.dims();
    size_t count = 1;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (dims[axis] < 0) dims[axis] = axis == 0 ? 1 : 224;
      count *= dims[axis];
    }
    std::vector<float> values(count);
    for (float& value : values) value = uniform(random);
    inputs[input.name] = ge::Tensor(
        ge::TensorDesc(ge::Shape(dims), ge::FORMAT_ND, ge::DT_FLOAT),
        reinterpret_cast<const uint8_t*>(values.data()), count * sizeof(float));
  }
  return inputs;
}

// The largest difference, over the largest magnitude. NaN if there is one.
float RelativeError(const ge::Tensor& actual, const ge::Tensor& expected) {
  const auto* a = reinterpret_cast<const float*>(actual.GetData());
  const auto* b = reinterpret_cast<const float*>(expected.GetData());
  float error = 0;
  float scale = 0;
  for (size_t i = 0; i < expected.GetSize() / sizeof(float); ++i) {
    if (std::isnan(a[i] - b[i])) return NAN;
    error = std::max(error, std::abs(a[i] - b[i]));
    scale = std::max(scale, std::abs(b[i]));
  }
  return error == 0 ? 0 : error / scale;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: npu_simulator MODEL\n");
    return 2;
  }
  const npu::SimulatorOptions simulator;
  Check(npu::RegisterSimulator(simulator));

  const ge::Graph graph = Check(ge::Graph::Load(argv[1]));
  ge::CompileOptions options;
  options.device = simulator.name;
  const ge::Model split = Check(graph.Compile(options));
  for (const ge::NodePlacement& node : split.placement()) {
    std::printf("%-13s  %-12s  %s: %s\n", node.device.c_str(), node.op.c_str(),
                node.node.c_str(), node.reason.c_str());
  }

  const ge::NamedTensors inputs = MakeInputs(graph);
  const ge::NamedTensors actual =
      Check(Check(split.CreateSession()).Run(inputs));
  const ge::NamedTensors expected =
      Check(Check(Check(graph.Compile()).CreateSession()).Run(inputs));
  for (const auto& [name, tensor] : expected) {
    if (tensor.GetTensorDesc().GetDataType() != ge::DT_FLOAT) continue;
    std::printf("%s differs from the CPU's by %.1e\n", name.c_str(),
                RelativeError(actual.at(name), tensor));
  }
}
