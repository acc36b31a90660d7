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
#include "api/core/inputs.h"
#include "api/core/sample_inputs.h"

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
                      api::GenerateInputs(graph, shapes, inputs));
  if (!choices.empty()) {
    Note(StrCat("gearshift: using ", StrJoin(choices, ", ", Printable),
                "; choose others with --shape"));
  }
  return inputs;
}

}  // namespace ge::cli
