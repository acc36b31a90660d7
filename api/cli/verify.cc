#include "engine/inspect/verify.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "adapters/model_file.h"
#include "api/cli/command.h"
#include "api/cli/compile_flags.h"
#include "api/cli/flags.h"
#include "api/cli/output.h"
#include "api/cli/progress.h"
#include "api/core/graph_formats.h"
#include "api/core/verify_report.h"
#include "ir/unsupported.h"

namespace ge::cli {
namespace {

using engine::Difference;
using engine::Fault;
using engine::QuantizationLoss;
using engine::Verification;

std::string FormatError(double error, int digits = 2) {
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.begin(), text.end(), error,
                                     std::chars_format::general, digits)
                           .ptr};
}

std::string DescribeCulprit(const Fault& fault) {
  if (fault.kind == Fault::Kind::kPass) return "pass " + fault.culprit;
  if (fault.kind == Fault::Kind::kKernel) {
    return StrCat("kernel ", fault.culprit, ", in ", fault.step);
  }
  return "no single pass or kernel; small differences add up";
}

std::string ToText(const Verification& result) {
  Table table("lrl");
  table.AddRow({"output", "error"});
  for (const Difference& output : result.outputs) {
    table.AddRow({output.name, FormatError(output.error),
                  output.error > result.tolerance ? "differs" : "ok"});
  }
  if (!result.fault) {
    return StrCat(table.Render(), "The outputs match the reference within ",
                  FormatError(result.tolerance), ".\n");
  }
  const Difference& first = result.fault->first;
  return StrCat(
      table.Render(), "First value that differs: ", Printable(first.name), ": ",
      first.detail, "\nAt fault: ", DescribeCulprit(*result.fault), "\n");
}

std::string ToText(const QuantizationLoss& loss) {
  constexpr size_t kMaxLayers = 8;
  Table outputs("lrr");
  outputs.AddRow({"output", "relative error", "cosine"});
  for (const auto& [name, error, cosine] : loss.outputs) {
    outputs.AddRow({name, FormatError(error), FormatError(cosine, 6)});
  }
  std::string text =
      StrCat("\nThe distance from the float model:\n", outputs.Render());
  if (loss.layers.empty()) return text;
  Table layers("lrr");
  layers.AddRow({"layer", "bits", "relative error"});
  for (size_t i = 0; i < std::min(loss.layers.size(), kMaxLayers); ++i) {
    const auto& [distance, bits] = loss.layers[i];
    layers.AddRow({distance.name, StrCat(bits), FormatError(distance.error)});
  }
  return StrCat(text, "\nThe layers that cost most, of ", loss.layers.size(),
                ":\n", layers.Render());
}

class VerifyCommand : public Command {
 public:
  void Declare(Options& options) override {
    options = {ModelArgument(model_)};
    inputs_.Declare(options);
    compile_.Declare(options);
    options.push_back({"--tolerance", &tolerance_, "T",
                       "The largest difference allowed, as a fraction of the "
                       "largest magnitude in an output (default: 1e-4)"});
    options.push_back(JsonFlag(json_));
  }

  absl::Status Run() override {
    if (!(tolerance_ >= 0)) return UsageError("--tolerance cannot be negative");
    GE_ASSIGN_OR_RETURN(const auto options, compile_.ToOptions());
    GE_ASSIGN_OR_RETURN(const ir::Graph graph, LoadModel(model_));
    GE_RETURN_IF_ERROR(ir::CheckSupported(graph));
    GE_RETURN_IF_ERROR(api::CheckFormats(graph));
    GE_ASSIGN_OR_RETURN(const ir::Data inputs, inputs_.ReadOrGenerate(graph));
    ShowProgress("comparing with the reference");
    GE_ASSIGN_OR_RETURN(const api::Verdict verdict,
                        api::Verify(graph, options, inputs, tolerance_));
    const auto& [result, loss] = verdict;
    Print(json_ ? ToJson(verdict).Dump()
                : ToText(result) + (loss ? ToText(*loss) : ""));
    if (!result.fault) return absl::OkStatus();
    return Internal(
        "the compiled model differs from the reference by more than ",
        FormatError(result.tolerance));
  }

 private:
  std::string model_;
  InputFlags inputs_;
  CompileFlags compile_;
  double tolerance_ = engine::kDefaultVerifyTolerance;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeVerifyCommand() {
  return std::make_unique<VerifyCommand>();
}

}  // namespace ge::cli
