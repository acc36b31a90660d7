#include <memory>
#include <string>
#include <vector>

#include "adapters/model_file.h"
#include "api/cli/command.h"
#include "api/cli/output.h"
#include "api/core/graphs.h"
#include "ir/text.h"

namespace ge::cli {
namespace {

class OptCommand : public Command {
 public:
  void Declare(Options& options) override {
    options = {
        ModelArgument(model_),
        {.names = "--passes",
         .target = &passes_,
         .value_name = "A,B",
         .help = "The passes to run, in order; without it, all of them",
         .comma_separated = true},
        {"-o,--output", &output_, "FILE",
         "Save the result as OUT.onnx, OUT.ge or OUT.getxt instead of printing "
         "it"},
        {"--types", &types_, "", "Print the type of every value"},
        {"--weights", &weights_, "", "Print the data of large constants too"}};
  }

  absl::Status Run() override {
    if (passes_.empty()) passes_ = {"default"};
    GE_ASSIGN_OR_RETURN(const ir::Graph loaded, LoadModel(model_));
    GE_ASSIGN_OR_RETURN(const ir::Graph graph,
                        api::ApplyPasses(loaded, passes_));
    if (!output_.empty()) return api::Save(graph, output_);
    Print(ir::PrintText(graph, {.types = types_, .elide_weights = !weights_}));
    return absl::OkStatus();
  }

 private:
  std::string model_;
  std::vector<std::string> passes_;
  std::string output_;
  bool types_ = false;
  bool weights_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeOptCommand() {
  return std::make_unique<OptCommand>();
}

}  // namespace ge::cli
