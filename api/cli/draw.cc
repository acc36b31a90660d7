#include <memory>
#include <string>

#include "absl/strings/match.h"
#include "adapters/model_file.h"
#include "api/cli/command.h"
#include "api/cli/compile_flags.h"
#include "api/cli/graphviz.h"
#include "api/cli/output.h"
#include "api/core/graphs.h"
#include "base/output_file.h"
#include "engine/inspect/steps.h"
#include "ir/dot.h"

namespace ge::cli {
namespace {

constexpr size_t kManyNodes = 300;

// Graphviz's name for the format of `path`; empty for DOT itself.
absl::StatusOr<std::string> PictureFormat(const std::string& path) {
  const auto is = [&](const std::string& extension) {
    return absl::EndsWithIgnoreCase(path, "." + extension);
  };
  if (path.empty() || is("dot") || is("gv")) return "";
  for (const char* format : {"svg", "png", "pdf"}) {
    if (is(format)) return format;
  }
  return UsageError(
      StrCat("expected an output that ends in .dot, .svg, .png or .pdf, got ",
             Quoted(path)));
}

// The device and the kernel, then the reason, or what a copy moves.
std::string Annotate(const engine::Model& model, const ir::Node& node) {
  const engine::StepInfo step = engine::DescribeStep(model, node);
  if (step.is_copy) {
    const ir::Dim bytes = engine::BytesOf(node.result()->type);
    if (bytes.is_unknown()) return step.device;
    return StrCat(
        step.device, ": ",
        bytes.is_constant() ? FormatBytes(bytes.value()) : StrCat(bytes, " B"));
  }
  return StrCat(step.device, ": ", step.kernel, step.reason.empty() ? "" : "\n",
                step.reason);
}

class DrawCommand : public Command {
 public:
  void Declare(Options& options) override {
    options = {
        ModelArgument(model_),
        {"-o,--output", &output_, "FILE",
         "OUT.dot, or through Graphviz OUT.svg, OUT.png or OUT.pdf "
         "(default: print DOT)"},
        {"--compiled", &compiled_, "",
         "Draw the compiled steps, with their kernels and devices"},
        {"--around", &dot_.around, "NODE",
         "Draw only the part around this node or value"},
        {"--nodes", &dot_.nodes, "N",
         "Draw at most so many nodes (default: 30 with --around, else all)"},
        {"--shape-arithmetic", &dot_.shape_arithmetic, "",
         "Also draw the nodes that only compute shapes"}};
    compile_.Declare(options);
  }

  absl::Status Run() override {
    GE_ASSIGN_OR_RETURN(const std::string format, PictureFormat(output_));
    GE_ASSIGN_OR_RETURN(std::string drawing, Draw());
    if (!format.empty()) {
      GE_ASSIGN_OR_RETURN(drawing, RenderDot(drawing, format));
    }
    if (!output_.empty()) return WriteFile(output_, drawing);
    Print(drawing);
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<std::string> Draw() const {
    GE_ASSIGN_OR_RETURN(auto options, compile_.ToOptions());
    options.internal.plan_only = true;
    GE_ASSIGN_OR_RETURN(const ir::Graph graph, LoadModel(model_));
    if (graph.nodes().size() > kManyNodes && dot_.around.empty() &&
        dot_.nodes == 0) {
      Note(StrCat("gearshift: the model has ", graph.nodes().size(),
                  " nodes; --around NODE draws a part that is easier to read"));
    }
    if (!compiled_) return ir::ToDot(graph, dot_);
    GE_ASSIGN_OR_RETURN(const auto model, api::Compile(graph, options));
    ir::DotOptions annotated = dot_;
    annotated.note = [&](const ir::Node& node) {
      return Annotate(*model, node);
    };
    return ir::ToDot(model->graph(), annotated);
  }

  std::string model_;
  std::string output_;
  bool compiled_ = false;
  ir::DotOptions dot_;
  CompileFlags compile_;
};

}  // namespace

std::unique_ptr<Command> MakeDrawCommand() {
  return std::make_unique<DrawCommand>();
}

}  // namespace ge::cli
