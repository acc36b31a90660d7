#include <memory>
#include <string>

#include "adapters/model_file.h"
#include "api/cli/command.h"
#include "api/cli/compile_flags.h"
#include "api/cli/progress.h"
#include "api/core/graphs.h"

namespace ge::cli {
namespace {

class CompileCommand : public Command {
 public:
  void Declare(Options& options) override {
    options = {ModelArgument(model_),
               {"-o,--output", &output_, "FILE",
                "The compiled file, which every command takes as a model",
                /*required=*/true}};
    compile_.Declare(options, CompileFlags::Use::kSave);
  }

  absl::Status Run() override {
    GE_ASSIGN_OR_RETURN(const auto options, compile_.ToOptions());
    GE_ASSIGN_OR_RETURN(const ir::Graph graph, LoadModel(model_));
    ShowProgress("compiling and writing");
    return api::SaveCompiled(graph, options, output_);
  }

 private:
  std::string model_;
  std::string output_;
  CompileFlags compile_;
};

}  // namespace

std::unique_ptr<Command> MakeCompileCommand() {
  return std::make_unique<CompileCommand>();
}

}  // namespace ge::cli
