#include "api/cli/flags.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "adapters/tensor/tensor_file.h"
#include "api/cli/output.h"
#include "api/cli/sample_inputs.h"
#include "api/core/graphs.h"
#include "api/core/inputs.h"

namespace ge::cli {
namespace {

struct Assignment {
  std::string name;
  std::string value;
};

// The input that needs no naming, if there is one.
std::optional<std::string> SoleInput(const ir::Graph& graph) {
  const auto& inputs = graph.inputs();
  if (inputs.size() == 1) return inputs[0].value->name;
  if (std::ranges::count_if(inputs, api::IsRequired) != 1) return std::nullopt;
  return std::ranges::find_if(inputs, api::IsRequired)->value->name;
}

// Names and paths may both hold '=', so the model's names decide where to cut.
absl::StatusOr<Assignment> ParseInputFile(const ir::Graph& graph,
                                          const std::string& text) {
  for (size_t cut = text.size(); cut-- > 0;) {
    if (text[cut] == '=' && api::FindInput(graph, text.substr(0, cut)).ok()) {
      return Assignment{text.substr(0, cut), text.substr(cut + 1)};
    }
  }
  const size_t cut = text.find('=');
  const std::optional<std::string> sole = SoleInput(graph);
  if (sole && (cut == std::string::npos || access(text.c_str(), F_OK) == 0)) {
    return Assignment{*sole, text};
  }
  if (cut != std::string::npos) {
    return api::FindInput(graph, text.substr(0, cut)).status();
  }
  return UsageError(StrCat("-i ", Quoted(text),
                           ": expected NAME=FILE, since "
                           "the model does not have exactly one input"));
}

absl::StatusOr<api::InputShapes> ParseShapes(
    const ir::Graph& graph, const std::vector<std::string>& texts) {
  api::InputShapes shapes;
  for (const std::string& text : texts) {
    const size_t cut = text.rfind('=');
    const std::optional<std::string> name =
        cut == std::string::npos ? SoleInput(graph) : text.substr(0, cut);
    if (!name) {
      return UsageError(StrCat("--shape ", Quoted(text),
                               ": expected NAME=SHAPE, such as x=1x128"));
    }
    GE_ASSIGN_OR_RETURN(shapes[*name], ParseShape(text.substr(cut + 1)));
  }
  return shapes;
}

// A node's name may hold '=', and a device's cannot.
absl::StatusOr<Assignment> ParsePin(std::string_view flag,
                                    std::string_view what,
                                    const std::string& text) {
  const size_t cut = text.rfind('=');
  if (cut == std::string::npos || cut == 0 || cut + 1 == text.size()) {
    return UsageError(
        StrCat(flag, " ", Quoted(text), ": expected ", what, "=DEVICE"));
  }
  return Assignment{text.substr(0, cut), text.substr(cut + 1)};
}

}  // namespace

absl::StatusOr<std::vector<int64_t>> ParseShape(std::string_view text) {
  absl::string_view list = ToAbsl(text);
  if (text.starts_with('[') && text.ends_with(']')) {
    list = list.substr(1, list.size() - 2);
  }
  std::vector<int64_t> dims;
  if (list.empty()) return dims;
  for (const auto part : absl::StrSplit(list, absl::ByAnyChar("xX,"))) {
    if (!absl::SimpleAtoi(part, &dims.emplace_back()) || dims.back() < 0) {
      return UsageError(
          StrCat("expected a shape such as 1x3x224x224, got ", Quoted(text)));
    }
  }
  return dims;
}

absl::StatusOr<ir::Policy> ParseParallel(std::string_view text) {
  const absl::StatusOr<ir::Policy> policy = ir::ParsePolicy(text);
  if (policy.ok()) return *policy;
  return UsageError(StrCat("--parallel: ", policy.status().message()));
}

void CompileFlags::Declare(Options& options) {
  DeclareWithoutPins(options);
  options.insert(options.end(),
                 {{"--pin", &node_pins_, "NODE=DEVICE",
                   "Run that node there; repeat it for each"},
                  {"--pin-op", &op_pins_, "OP=DEVICE",
                   "Run all nodes of that op, or of *, there if it can"}});
}

void CompileFlags::DeclareWithoutPins(Options& options) {
  options.insert(
      options.end(),
      {{"--device", &options_.device, "NAME",
        "cpu, cuda, cuda:N, or auto for a GPU if one is at hand (default: "
        "cpu)"},
       {"--threads", &threads_, "N", "Threads (default: one for each core)"},
       {"--precision", &options_.precision, "NAME",
        "Arithmetic for float32 values (default: fp32)"},
       {.names = "--disable-passes",
        .target = &options_.disabled_passes,
        .value_name = "A,B",
        .help = "Passes to skip, or all",
        .comma_separated = true},
       {"--no-winograd", &no_winograd_, "",
        "Avoid Winograd convolutions, which round differently"}});
}

absl::StatusOr<engine::CompileOptions> CompileFlags::ToOptions() const {
  if (const absl::Status status = api::CheckThreads(threads_); !status.ok()) {
    return UsageError(StrCat("--threads: ", status.message()));
  }
  engine::CompileOptions options = options_;
  options.threads = static_cast<int>(threads_);
  options.winograd = !no_winograd_;
  for (const std::string& text : node_pins_) {
    GE_ASSIGN_OR_RETURN(const Assignment pin, ParsePin("--pin", "NODE", text));
    options.pins.push_back({.node = pin.name, .device = pin.value});
  }
  for (const std::string& text : op_pins_) {
    GE_ASSIGN_OR_RETURN(const Assignment pin, ParsePin("--pin-op", "OP", text));
    options.pins.push_back({.op = pin.name, .device = pin.value});
  }
  return options;
}

void InputFlags::DeclareFiles(Options& options) {
  options.push_back({"-i,--input", &files_, "[NAME=]FILE",
                     "The tensor file of an input; repeat it for each"});
}

void InputFlags::Declare(Options& options) {
  DeclareFiles(options);
  DeclareShapes(options);
}

void InputFlags::DeclareShapes(Options& options) {
  options.push_back({"--shape", &shapes_, "[NAME=]1x128",
                     "The shape of a generated input, or the extent of a "
                     "named dimension; repeat it for each"});
}

absl::StatusOr<api::InputShapes> InputFlags::Shapes(
    const ir::Graph& graph) const {
  return ParseShapes(graph, shapes_);
}

absl::StatusOr<ir::Data> InputFlags::Read(const ir::Graph& graph) const {
  ir::Data inputs(graph.inputs().size());
  for (const std::string& text : files_) {
    GE_ASSIGN_OR_RETURN(const Assignment file, ParseInputFile(graph, text));
    GE_ASSIGN_OR_RETURN(const size_t index, api::FindInput(graph, file.name));
    const DataType dtype = graph.inputs()[index].value->type.dtype;
    // NumPy saves the one-byte types of ml_dtypes without their names.
    const bool maybe_opaque =
        ElementSize(dtype) == 1 && file.value.ends_with(".npy");
    const absl::StatusOr<GeTensor> tensor =
        ReadTensor(file.value, file.name,
                   maybe_opaque ? std::optional(dtype) : std::nullopt);
    if (!tensor.ok()) {
      return WithContext(tensor.status(), StrCat("input ", Quoted(file.name)));
    }
    GE_RETURN_IF_ERROR(api::SetInput(graph, file.name, *tensor, inputs));
  }
  return inputs;
}

absl::StatusOr<ir::Data> InputFlags::ReadOrGenerate(
    const ir::Graph& graph) const {
  GE_ASSIGN_OR_RETURN(const api::InputShapes shapes,
                      ParseShapes(graph, shapes_));
  GE_ASSIGN_OR_RETURN(ir::Data inputs, Read(graph));
  GE_ASSIGN_OR_RETURN(const std::vector<std::string> choices,
                      GenerateInputs(graph, shapes, inputs));
  if (!choices.empty()) {
    Note(StrCat("gearshift: using ", StrJoin(choices, ", "),
                "; choose others with --shape"));
  }
  return inputs;
}

}  // namespace ge::cli
