#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "adapters/model_file.h"
#include "api/cli/command.h"
#include "api/cli/flags.h"
#include "api/cli/json.h"
#include "api/cli/output.h"
#include "api/cli/step_output.h"
#include "api/core/graphs.h"
#include "engine/inspect/steps.h"
#include "engine/session.h"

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

class ExplainCommand : public Command {
 public:
  void Declare(Options& options) override {
    options = {ModelArgument(model_)};
    inputs_.Declare(options);
    compile_.Declare(options);
    options.push_back(JsonFlag(json_));
  }

  absl::Status Run() override {
    GE_ASSIGN_OR_RETURN(const auto options, compile_.ToOptions());
    GE_ASSIGN_OR_RETURN(const ir::Graph graph, LoadModel(model_));
    GE_ASSIGN_OR_RETURN(const auto model, api::Compile(graph, options));
    GE_ASSIGN_OR_RETURN(const ir::Data inputs, inputs_.ReadOrGenerate(graph));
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
    if (json_) {
      PrintJson(Json::Object(
          {{"steps", StepsToJson(steps)},
           {"arena_bytes", memory ? Json(memory->arena) : Json()},
           {"peak_live_bytes", memory ? Json(memory->peak_live) : Json()}}));
    } else {
      Print(StrCat(StepsToText(steps), "Nodes: ", graph.nodes().size(),
                   ", steps: ", steps.size(), ", arena: ",
                   memory ? FormatBytes(memory->arena) : "depends on the data",
                   "\n"));
    }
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
