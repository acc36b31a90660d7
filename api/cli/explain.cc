#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "adapters/model_file.h"
#include "api/cli/command.h"
#include "api/cli/compile_flags.h"
#include "api/cli/flags.h"
#include "api/cli/output.h"
#include "api/cli/step_output.h"
#include "api/core/step_reports.h"
#include "ir/unsupported.h"

namespace ge::cli {
namespace {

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
    GE_RETURN_IF_ERROR(ir::CheckSupported(graph));
    GE_ASSIGN_OR_RETURN(const ir::Data inputs, inputs_.ReadOrGenerate(graph));
    GE_ASSIGN_OR_RETURN(const api::Explanation result,
                        api::Explain(graph, options, inputs));
    if (json_) {
      PrintJson(ToJson(result));
      return absl::OkStatus();
    }
    const auto& [steps, memory, traffic, notes] = result;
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
