#include "api/core/graph_formats.h"

#include <algorithm>
#include <set>
#include <string_view>

#include "api/core/axis_map.h"
#include "api/core/graphs.h"
#include "formats/axis_letters.h"
#include "formats/layout.h"
#include "graph/format_names.h"
#include "ir/ops/structural.h"

namespace ge::api {
namespace {

using ValueSet = std::set<const ir::Value*>;

// Whether the graph only combines inputs of one rank, element by element, with
// each other and with single numbers.
bool IsElementwise(const ir::Graph& graph) {
  return std::ranges::all_of(graph.nodes(), [](const ir::Node& node) {
    const auto lines_up = [&](const ir::Value* operand) {
      return operand == nullptr || operand->type.ElementCount() == 1 ||
             (!operand->constant() &&
              operand->type.rank() == node.result()->type.rank());
    };
    const auto* fused = node.As<ir::Fused>();
    return (fused ? IsElementwise(*fused->body)
                  : node.op().traits().kind == ir::OpKind::kElementwise) &&
           std::ranges::all_of(node.operands(), lines_up);
  });
}

// Whether the two formats mean different things by an axis that has a length.
bool Disagree(Format a, Format b, const ir::ValueType& type) {
  const std::string_view first = AxisLetters(a);
  const std::string_view second = AxisLetters(b);
  if (std::ssize(first) != type.rank() || first.size() != second.size()) {
    return false;
  }
  for (int64_t axis = 0; axis < type.rank(); ++axis) {
    if (first[axis] != second[axis] && type.dim(axis) != 1) return true;
  }
  return false;
}

// `read_as` is ND where any order of the axes will do.
absl::Status CheckFormat(const ir::Value& value, Format label, Format read_as) {
  const bool is_weight = value.constant() || label != value.type.format;
  const bool is_misread = IsPackedFormat(label)
                              ? is_weight && label != read_as
                              : Disagree(label, read_as, value.type);
  if (!is_misread || label == FORMAT_NCHW) return absl::OkStatus();
  return InvalidArgument(
      value.constant() ? "constant " : "input ",
      value.name.empty() ? ToString(value.type) : Quoted(value.name),
      " has the format ", label, ", but is read as ", read_as,
      "; convert it, or give it the format ND");
}

absl::Status CheckFormats(const ir::Graph& graph, const AxisMap& axes,
                          const ValueSet& channels_first) {
  const auto check = [&](const ir::Value& value) {
    const Format image = value.type.rank() == 5 ? FORMAT_NCDHW : FORMAT_NCHW;
    return CheckFormat(value, value.type.format,
                       channels_first.contains(&value) ? image : FORMAT_ND);
  };
  for (const auto& [value, fallback] : graph.inputs()) {
    GE_RETURN_IF_ERROR(check(*value));
    if (!fallback || fallback->desc().GetFormat() == FORMAT_ND) continue;
    const Format declared = value->type.format;
    GE_RETURN_IF_ERROR(
        CheckFormat(*value, ir::FromDesc(fallback->desc()).format,
                    declared != FORMAT_ND ? declared : axes.FormatOf(*value)));
  }
  for (const ir::Value* value : graph.constants()) {
    if (!value->uses().empty()) GE_RETURN_IF_ERROR(check(*value));
  }
  for (const ir::Node& node : graph.nodes()) {
    for (const ir::GraphPtr& body : SubgraphsOf(node)) {
      GE_RETURN_IF_ERROR(CheckFormats(*body, axes, channels_first));
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<InputFormat> FindInputFormats(const ir::Graph& graph) {
  const AxisMap axes(graph);
  const ValueSet channels_first = axes.ChannelsFirstValues();
  const bool takes_any = IsElementwise(graph);
  std::vector<InputFormat> formats;
  for (const ir::Input& input : graph.inputs()) {
    const ir::Value& value = *input.value;
    Format format = value.type.format;
    if (format == FORMAT_ND && channels_first.contains(&value)) {
      format = value.type.rank() == 5 ? FORMAT_NCDHW : FORMAT_NCHW;
    }
    if (format == FORMAT_ND) format = axes.FormatOf(value);
    formats.push_back({format, takes_any});
  }
  return formats;
}

absl::Status CheckFormats(const ir::Graph& graph) {
  const AxisMap axes(graph);
  return CheckFormats(graph, axes, axes.ChannelsFirstValues());
}

void KeepInputFormats(const ir::Graph& original, ir::Graph& rewritten) {
  const std::vector<InputFormat> before = FindInputFormats(original);
  const std::vector<InputFormat> after = FindInputFormats(rewritten);
  for (size_t i = 0; i < before.size(); ++i) {
    if (before[i].format == after[i].format) continue;
    rewritten.inputs()[i].value->type.format = before[i].format;
  }
}

}  // namespace ge::api
