#include <memory>
#include <string>

#include "adapters/model_file.h"
#include "api/cli/command.h"
#include "api/cli/output.h"
#include "api/cli/progress.h"
#include "api/core/graphs.h"
#include "ir/unsupported.h"

namespace ge::cli {
namespace {

class ConvertCommand : public Command {
 public:
  void Declare(Options& options) override {
    options = {ModelArgument(model_),
               {"-o,--output", &output_, "FILE",
                "OUT.ge or OUT.getxt; OUT.npz or OUT.safetensors for the "
                "weights alone",
                /*required=*/true},
               {"--weights", &edits_.weights, "TYPE",
                "Quantise the weights of products: int8 or int4"}};
  }

  absl::Status Run() override {
    GE_ASSIGN_OR_RETURN(ir::Graph graph, LoadModel(model_));
    if (!edits_.weights.empty()) {
      ShowProgress("quantising");
      GE_ASSIGN_OR_RETURN(graph, api::WithOptions(graph, edits_));
    }
    ShowProgress("writing");
    GE_RETURN_IF_ERROR(api::Save(graph, output_));
    if (const absl::Status gaps = ir::CheckSupported(graph); !gaps.ok()) {
      Note(StrCat("gearshift: warning: ", gaps.message()));
    }
    return absl::OkStatus();
  }

 private:
  std::string model_;
  std::string output_;
  engine::CompileOptions edits_;
};

}  // namespace

std::unique_ptr<Command> MakeConvertCommand() {
  return std::make_unique<ConvertCommand>();
}

}  // namespace ge::cli
