#include "api/core/verify_report.h"

#include <array>
#include <vector>

#include "api/core/graph_formats.h"
#include "api/core/graphs.h"
#include "base/logging.h"
#include "ir/weights/quantization_plan.h"

namespace ge::api {
namespace {

using engine::Difference;
using engine::Distance;
using engine::Fault;
using engine::QuantizationLoss;

Json::Members MembersOf(const Distance& distance) {
  return {{"name", distance.name},
          {"error", distance.error},
          {"cosine", distance.cosine}};
}

Json ToJson(const QuantizationLoss& loss) {
  std::vector<Json> outputs;
  for (const Distance& output : loss.outputs) {
    outputs.push_back(Json::Object(MembersOf(output)));
  }
  std::vector<Json> layers;
  for (const auto& [distance, bits] : loss.layers) {
    Json::Members members = MembersOf(distance);
    members.emplace_back("bits", bits);
    layers.push_back(Json::Object(members));
  }
  return Json::Object(
      {{"outputs", Json::Array(outputs)}, {"layers", Json::Array(layers)}});
}

Json ToJson(const Difference& difference) {
  return Json::Object({{"name", difference.name},
                       {"error", difference.error},
                       {"detail", difference.detail}});
}

Json ToJson(const Fault& fault) {
  constexpr std::array kKinds = {"pass", "kernel", "accumulated"};
  return Json::Object({{"kind", kKinds[static_cast<size_t>(fault.kind)]},
                       {"culprit", fault.culprit},
                       {"step", fault.step},
                       {"value", ToJson(fault.first)}});
}

}  // namespace

absl::StatusOr<Verdict> Verify(const ir::Graph& graph,
                               const engine::CompileOptions& options,
                               ir::Arguments inputs, double tolerance) {
  if (!(tolerance >= 0)) {
    return InvalidArgument("a tolerance cannot be ", tolerance);
  }
  GE_RETURN_IF_ERROR(CheckFormats(graph));
  GE_ASSIGN_OR_RETURN(const ir::Graph edited, WithOptions(graph, options));
  Verdict verdict;
  GE_ASSIGN_OR_RETURN(verdict.verification,
                      engine::VerifyModel(edited, options, inputs, tolerance));
  if (options.weights.empty()) return verdict;
  if (ir::PlanQuantization(graph, 8).empty()) {
    Log(Severity::kWarning, "there are no float weights to compare with");
    return verdict;
  }
  GE_ASSIGN_OR_RETURN(const ir::Graph exact, WithFetched(graph, options.fetch));
  GE_ASSIGN_OR_RETURN(verdict.loss, engine::MeasureQuantizationLoss(
                                        exact, edited, QuantizationOf(options),
                                        options, inputs));
  return verdict;
}

Json ToJson(const Verdict& verdict) {
  const auto& [result, loss] = verdict;
  std::vector<Json> outputs;
  for (const Difference& output : result.outputs) {
    outputs.push_back(ToJson(output));
  }
  Json::Members members = {
      {"matches", !result.fault},
      {"tolerance", result.tolerance},
      {"outputs", Json::Array(outputs)},
      {"fault", result.fault ? ToJson(*result.fault) : Json()}};
  if (loss) members.emplace_back("quantization", ToJson(*loss));
  return Json::Object(members);
}

}  // namespace ge::api
