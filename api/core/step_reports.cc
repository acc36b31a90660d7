#include "api/core/step_reports.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/core/graphs.h"
#include "engine/compile/defaults.h"
#include "engine/compile/session.h"
#include "graph/format_names.h"

namespace ge::api {
namespace {

using engine::ExplainedStep;
using engine::StepInfo;
using Memory = Explanation::Memory;
using Traffic = Explanation::Traffic;

constexpr int64_t kMaxProfileRuns = 100'000;

absl::StatusOr<std::optional<Memory>> PlanMemory(
    const std::shared_ptr<const engine::Model>& model,
    const ir::Types& inputs) {
  if (!std::ranges::all_of(inputs, &ir::ValueType::is_tensor))
    return std::nullopt;
  engine::Session session(model);
  const absl::StatusOr<int64_t> arena = session.ArenaBytes(inputs);
  if (absl::IsFailedPrecondition(arena.status())) return std::nullopt;
  GE_RETURN_IF_ERROR(arena.status());
  GE_ASSIGN_OR_RETURN(const int64_t peak_live, session.PeakLiveBytes(inputs));
  return Memory{*arena, peak_live};
}

Traffic SumTraffic(const std::vector<engine::ExplainedStep>& steps) {
  Traffic traffic;
  for (const engine::ExplainedStep& step : steps) {
    if (step.partition) traffic.partitions = *step.partition + 1;
    if (!step.info.is_copy) continue;
    ++traffic.copies;
    const std::optional<int64_t>& bytes = step.cost.written_bytes;
    traffic.bytes = traffic.bytes && bytes
                        ? std::optional(*traffic.bytes + *bytes)
                        : std::nullopt;
  }
  return traffic;
}

Json BytesToJson(std::optional<int64_t> bytes) {
  return bytes ? Json(*bytes) : Json();
}

Json StepToJson(const StepInfo& info, const ir::Types& results,
                const Json::Members& more) {
  std::vector<Json> types;
  for (const ir::ValueType& type : results) {
    types.push_back(Json::Object(
        {{"dtype", ToString(type.dtype)}, {"shape", ShapeToJson(type)}}));
  }
  Json::Members members = {
      {"ops", info.ops},
      {"sources", Json::Array(info.sources)},
      {"device", info.device},
      {"reason", info.reason.empty() ? Json() : Json(info.reason)},
      {"kernel", info.kernel},
      {"reference", info.on_reference},
      {"layout", ToString(info.layout)},
      {"results", Json::Array(types)}};
  members.insert(members.end(), more.begin(), more.end());
  return Json::Object(members);
}

Json ProfiledStepToJson(const engine::Profile::Entry& step) {
  return StepToJson(step.info, step.results,
                    {{"calls", step.calls},
                     {"ms", step.seconds * 1e3},
                     {"flops", step.flops},
                     {"bytes", step.bytes}});
}

Json StepsToJson(const std::vector<ExplainedStep>& steps) {
  std::vector<Json> items;
  for (const auto& [info, results, cost, partition] : steps) {
    items.push_back(
        StepToJson(info, results,
                   {{"read_bytes", BytesToJson(cost.read_bytes)},
                    {"written_bytes", BytesToJson(cost.written_bytes)},
                    {"flops", cost.flops},
                    {"copied_bytes",
                     info.is_copy ? BytesToJson(cost.written_bytes) : Json(0)},
                    {"partition", partition ? Json(*partition) : Json()}}));
  }
  return Json::Array(items);
}

}  // namespace

absl::StatusOr<Explanation> Explain(const ir::Graph& graph,
                                    engine::CompileOptions options,
                                    ir::Arguments inputs) {
  options.internal.plan_only = true;
  options.internal.fed_defaults = engine::FedDefaults(graph, inputs);
  GE_ASSIGN_OR_RETURN(const auto model, Compile(graph, options));
  ir::Types types;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ir::ConstantPtr& fallback = graph.inputs()[i].default_value;
    types.push_back(!inputs[i].has_value() && fallback ? fallback->Type()
                                                       : ExactType(inputs[i]));
  }
  Explanation result = {.notes = model->notes()};
  GE_ASSIGN_OR_RETURN(result.memory, PlanMemory(model, types));
  GE_ASSIGN_OR_RETURN(result.steps, engine::ExplainSteps(*model, types));
  result.traffic = SumTraffic(result.steps);
  return result;
}

Json ToJson(const Explanation& explanation) {
  const auto& [steps, memory, traffic, notes] = explanation;
  return Json::Object(
      {{"steps", StepsToJson(steps)},
       {"arena_bytes", memory ? Json(memory->arena) : Json()},
       {"peak_live_bytes", memory ? Json(memory->peak_live) : Json()},
       {"partitions", traffic.partitions},
       {"copies", traffic.copies},
       {"copied_bytes", BytesToJson(traffic.bytes)},
       {"notes", Json::Array(notes)}});
}

absl::StatusOr<engine::Profile> Profile(const ir::Graph& graph,
                                        engine::CompileOptions options,
                                        ir::Arguments inputs, int64_t runs) {
  if (runs < 1 || runs > kMaxProfileRuns) {
    return InvalidArgument("expected 1 to ", kMaxProfileRuns, " runs, got ",
                           runs);
  }
  options.internal.fed_defaults = engine::FedDefaults(graph, inputs);
  GE_ASSIGN_OR_RETURN(const auto model, Compile(graph, options));
  engine::Session session(model);
  GE_RETURN_IF_ERROR(session.Run(inputs).status());
  return engine::ProfileRuns(session, inputs, runs);
}

Json ProfileToJson(const engine::Profile& profile) {
  std::vector<Json> items;
  for (const engine::Profile::Entry& step : profile.steps) {
    items.push_back(ProfiledStepToJson(step));
  }
  return Json::Array(items);
}

Json ProfileToTrace(const engine::Profile& profile) {
  std::vector<Json> events;
  for (const engine::Profile::Event& event : profile.events) {
    const engine::Profile::Entry& step = profile.steps[event.step];
    events.push_back(Json::Object({{"name", step.info.ops},
                                   {"cat", step.info.kernel},
                                   {"ph", "X"},
                                   {"ts", event.start_seconds * 1e6},
                                   {"dur", event.seconds * 1e6},
                                   {"pid", 1},
                                   {"tid", 1},
                                   {"args", ProfiledStepToJson(step)}}));
  }
  return Json::Object({{"traceEvents", Json::Array(events)}});
}

}  // namespace ge::api
