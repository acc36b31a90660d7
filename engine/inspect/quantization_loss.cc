#include "engine/inspect/quantization_loss.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "engine/compile/model.h"
#include "engine/compile/session.h"
#include "formats/compare.h"
#include "ir/evaluate.h"

namespace ge::engine {
namespace {

absl::StatusOr<ir::Data> CompileAndRun(const ir::Graph& graph,
                                       const CompileOptions& options,
                                       ir::Arguments inputs) {
  GE_ASSIGN_OR_RETURN(const auto model, Model::Compile(graph, options));
  return Session(model).Run(inputs);
}

absl::StatusOr<Distance> DistanceOf(const std::string& name,
                                    const ir::Datum& quantized,
                                    const ir::Datum& exact) {
  GE_ASSIGN_OR_RETURN(const GeTensor actual, ir::Unpacked(quantized.tensor()));
  GE_ASSIGN_OR_RETURN(const GeTensor expected, ir::Unpacked(exact.tensor()));
  if (DimsOf(actual) != DimsOf(expected)) return Distance{name, INFINITY, 0};
  GE_ASSIGN_OR_RETURN(const Comparison comparison,
                      CompareTensors(actual, expected));
  if (std::isinf(comparison.max_error)) return Distance{name, INFINITY, 0};
  return Distance{name, comparison.relative_l2_error,
                  comparison.cosine_similarity};
}

}  // namespace

absl::StatusOr<QuantizationLoss> MeasureQuantizationLoss(
    const ir::Graph& graph, const ir::Graph& quantized,
    const ir::QuantizeOptions& how, const CompileOptions& options,
    ir::Arguments inputs) {
  ir::Graph both = graph.Clone();
  ThreadPool pool(options.threads);
  GE_ASSIGN_OR_RETURN(const auto twins, AddQuantizedTwins(both, how, pool));
  GE_ASSIGN_OR_RETURN(const ir::Data exact,
                      CompileAndRun(both, options, inputs));
  GE_ASSIGN_OR_RETURN(const ir::Data actual,
                      CompileAndRun(quantized, options, inputs));
  QuantizationLoss loss;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (!actual[i].is_tensor() || !exact[i].is_tensor()) continue;
    GE_ASSIGN_OR_RETURN(
        loss.outputs.emplace_back(),
        DistanceOf(graph.outputs()[i].name, actual[i], exact[i]));
  }
  for (size_t i = 0; i < twins.size(); ++i) {
    const size_t first = actual.size() + 2 * i;
    GE_ASSIGN_OR_RETURN(
        Distance distance,
        DistanceOf(twins[i].name, exact[first + 1], exact[first]));
    loss.layers.push_back({std::move(distance), twins[i].bits});
  }
  std::ranges::sort(loss.layers, std::greater(),
                    [](const QuantizationLoss::Layer& layer) {
                      return layer.distance.error;
                    });
  return loss;
}

}  // namespace ge::engine
