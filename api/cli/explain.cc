#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "adapters/model_file.h"
#include "api/cli/command.h"
#include "api/cli/compile_flags.h"
#include "api/cli/flags.h"
#include "api/cli/json.h"
#include "api/cli/output.h"
#include "api/cli/step_output.h"
#include "api/core/graphs.h"
#include "engine/compile/defaults.h"
#include "engine/compile/session.h"
#include "engine/inspect/steps.h"
#include "ir/unsupported.h"

namespace ge::cli {
namespace {

// In bytes.
struct Memory {
  int64_t arena;
  int64_t peak_live;
};

// Nothing if it depends on more than the types of the inputs.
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

// What crosses the bus in one run, outside the bodies of If and Loop.
struct Traffic {
  int64_t partitions = 0;
  int64_t copies = 0;
  std::optional<int64_t> bytes = 0;  // Nothing if it depends on the data.
};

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

class ExplainCommand : public Command {
 public:
  void Declare(Options& options) override {
    options = {ModelArgument(model_)};
    inputs_.Declare(options);
    compile_.Declare(options);
    options.push_back(JsonFlag(json_));
  }

  absl::Status Run() override {
    GE_ASSIGN_OR_RETURN(auto options, compile_.ToOptions());
    options.internal.plan_only = true;
    GE_ASSIGN_OR_RETURN(const ir::Graph graph, LoadModel(model_));
    GE_RETURN_IF_ERROR(ir::CheckSupported(graph));
    GE_ASSIGN_OR_RETURN(const ir::Data inputs, inputs_.ReadOrGenerate(graph));
    options.internal.fed_defaults = engine::FedDefaults(graph, inputs);
    GE_ASSIGN_OR_RETURN(const auto model, api::Compile(graph, options));
    ir::Types types;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const ir::ConstantPtr& fallback = graph.inputs()[i].default_value;
      types.push_back(!inputs[i].has_value() && fallback
                          ? fallback->Type()
                          : ExactType(inputs[i]));
    }
    GE_ASSIGN_OR_RETURN(const std::optional<Memory> memory,
                        PlanMemory(model, types));
    GE_ASSIGN_OR_RETURN(const auto steps, engine::ExplainSteps(*model, types));
    const Traffic traffic = SumTraffic(steps);
    if (json_) {
      PrintJson(Json::Object(
          {{"steps", StepsToJson(steps)},
           {"arena_bytes", memory ? Json(memory->arena) : Json()},
           {"peak_live_bytes", memory ? Json(memory->peak_live) : Json()},
           {"partitions", traffic.partitions},
           {"copies", traffic.copies},
           {"copied_bytes", traffic.bytes ? Json(*traffic.bytes) : Json()},
           {"notes", Json::Array(model->notes())}}));
      return absl::OkStatus();
    }
    Print(StrCat(StepsToText(steps), "Nodes: ", graph.nodes().size(),
                 ", steps: ", steps.size()));
    const auto bytes = [](std::optional<int64_t> count) {
      return count ? FormatBytes(*count) : "depends on the data";
    };
    Print(traffic.partitions == 0
              ? StrCat(
                    ", arena: ",
                    bytes(memory ? std::optional(memory->arena) : std::nullopt),
                    "\n")
              : StrCat(", partitions: ", traffic.partitions,
                       ", copies: ", traffic.copies,
                       ", copied in a run: ", bytes(traffic.bytes), "\n"));
    return absl::OkStatus();
  }

 private:
  std::string model_;
  InputFlags inputs_;
  CompileFlags compile_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeExplainCommand() {
  return std::make_unique<ExplainCommand>();
}

}  // namespace ge::cli
