#ifndef GEARSHIFT_ENGINE_INSPECT_QUANTIZATION_LOSS_H_
#define GEARSHIFT_ENGINE_INSPECT_QUANTIZATION_LOSS_H_

#include <string>
#include <vector>

#include "base/status.h"
#include "engine/kernel/options.h"
#include "graph/graph.h"
#include "ir/weights/quantize.h"

// What quantising its weights costs a model, on one set of inputs.
namespace ge::engine {

// How far a value is from the float model's.
struct Distance {
  std::string name;
  // The Euclidean norm of the difference over that of the float value. It is
  // infinite if the shapes differ.
  double error = 0;
  double cosine = 1;
};

struct QuantizationLoss {
  struct Layer {
    Distance distance;
    int64_t bits = 0;
  };
  // Of the outputs that are tensors.
  std::vector<Distance> outputs;
  // Each quantised node outside subgraphs, on the input that it has in the
  // float model. Those with the largest error come first.
  std::vector<Layer> layers;
};

// `quantized` is what `how` made of `graph`.
absl::StatusOr<QuantizationLoss> MeasureQuantizationLoss(
    const ir::Graph& graph, const ir::Graph& quantized,
    const ir::QuantizeOptions& how, const CompileOptions& options,
    ir::Arguments inputs);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_INSPECT_QUANTIZATION_LOSS_H_
