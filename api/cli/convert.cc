#include <memory>
#include <string>
#include <utility>

#include "adapters/model_file.h"
#include "api/cli/command.h"
#include "api/cli/edit_flags.h"
#include "api/cli/output.h"
#include "api/cli/progress.h"
#include "api/core/graphs.h"
#include "ir/unsupported.h"

namespace ge::cli {
namespace {

class ConvertCommand : public Command {
 public:
  void Declare(Options& options) override {
    options = {
        ModelArgument(model_),
        {"-o,--output", &output_, "FILE",
         "OUT.onnx, OUT.ge or OUT.getxt; OUT.npz or OUT.safetensors for the "
         "weights alone",
         /*required=*/true}};
    edits_.Declare(options);
    options.push_back({"--weights", &quantization_.weights, "TYPE",
                       "Quantise the weights of products: int8 or int4"});
    options.push_back(
        {"--side-weights", &side_weights_, "",
         "Keep the weights of OUT.getxt in OUT.getxt.safetensors"});
    options.push_back(
        {"--no-types", &no_types_, "",
         "Leave the types that can be inferred out of OUT.getxt"});
  }

  absl::Status Run() override {
    GE_ASSIGN_OR_RETURN(ir::Graph graph, LoadModel(model_));
    GE_ASSIGN_OR_RETURN(graph, edits_.Apply(std::move(graph)));
    if (!quantization_.weights.empty()) {
      ShowProgress("quantising");
      GE_ASSIGN_OR_RETURN(graph, api::WithOptions(graph, quantization_));
    }
    ShowProgress("writing");
    GE_RETURN_IF_ERROR(api::Save(
        graph, output_, {.side_weights = side_weights_, .types = !no_types_}));
    if (const absl::Status gaps = ir::CheckSupported(graph); !gaps.ok()) {
      Note(StrCat("gearshift: warning: ", gaps.message()));
    }
    return absl::OkStatus();
  }

 private:
  std::string model_;
  std::string output_;
  EditFlags edits_;
  engine::CompileOptions quantization_;
  bool side_weights_ = false;
  bool no_types_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeConvertCommand() {
  return std::make_unique<ConvertCommand>();
}

}  // namespace ge::cli
