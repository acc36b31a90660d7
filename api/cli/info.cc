#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "adapters/model_file.h"
#include "api/cli/command.h"
#include "api/cli/output.h"
#include "api/core/graphs.h"
#include "base/checked_math.h"
#include "graph/format_names.h"
#include "ir/ge_file/compilation.h"
#include "ir/unsupported.h"

namespace ge::cli {
namespace {

struct Port {
  std::string name;
  ir::ValueType type;
  bool has_default = false;
};

struct Summary {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::pair<std::string, int64_t>> ops;  // Most frequent first.
  int64_t nodes = 0;
  int64_t weights = 0;
  int64_t weights_without_data = 0;
  int64_t weight_bytes = 0;
  std::vector<ir::Gap> gaps;
  std::optional<std::string> compiled_for;
  const std::map<std::string, std::string>& metadata;
};

void CountOps(const ir::Graph& graph, std::map<std::string, int64_t>& counts) {
  for (const ir::Node& node : graph.nodes()) {
    ++counts[std::string(node.op().name())];
    for (const auto& subgraph : api::SubgraphsOf(node)) {
      CountOps(*subgraph, counts);
    }
  }
}

Summary Summarize(const ir::Graph& graph) {
  Summary summary = {.gaps = ir::FindGaps(graph),
                     .compiled_for = ir::StoredTarget(graph),
                     .metadata = graph.metadata};
  for (const ir::Input& input : graph.inputs()) {
    summary.inputs.push_back(
        {input.value->name, input.value->type, input.default_value != nullptr});
  }
  for (const ir::Output& output : graph.outputs()) {
    summary.outputs.push_back({output.name, output.value->type});
  }
  std::map<std::string, int64_t> counts;
  CountOps(graph, counts);
  for (const auto& [op, count] : counts) {
    summary.ops.emplace_back(op, count);
    summary.nodes += count;
  }
  std::ranges::sort(summary.ops, [](const auto& a, const auto& b) {
    return std::tie(b.second, a.first) < std::tie(a.second, b.first);
  });
  for (const Weight& weight : api::ListWeights(graph)) {
    const GeTensorDesc& desc = weight.constant->desc();
    const int64_t bytes =
        CountBytes(desc.GetDataType(), desc.dims()).value_or(0);
    ++summary.weights;
    summary.weights_without_data += weight.constant->has_data() ? 0 : 1;
    summary.weight_bytes =
        CheckedAdd(summary.weight_bytes, bytes).value_or(INT64_MAX);
  }
  return summary;
}

std::string PortsToText(const std::vector<Port>& ports) {
  Table table("lll");
  for (const auto& [name, type, has_default] : ports) {
    std::vector<std::string> notes;
    if (type.format != FORMAT_ND) notes.push_back(ToString(type.format));
    if (type.storage) {
      notes.push_back(StrCat("stored as ", type.storage->format, " ",
                             FormatList(type.storage->shape)));
    }
    if (has_default) notes.emplace_back("has a default");
    table.AddRow({Printable(name), FormatType(type), StrJoin(notes, ", ")});
  }
  return table.Render("  ");
}

// The start of `text`, on one line, with nothing that a terminal would act on.
std::string Excerpt(std::string_view text) {
  constexpr size_t kMaxBytes = 100;
  if (text.size() <= kMaxBytes) return Printable(text);
  size_t end = kMaxBytes;
  while (end > kMaxBytes - 3 && (text[end] & 0xC0) == 0x80) --end;
  return StrCat(Printable(text.substr(0, end)), "... (", text.size(),
                " bytes)");
}

std::string MetadataToText(const Summary& summary) {
  if (summary.metadata.empty()) return "";
  Table table("ll");
  for (const auto& [key, value] : summary.metadata) {
    table.AddRow({Excerpt(key), Excerpt(value)});
  }
  return "Metadata:\n" + table.Render("  ");
}

std::string ToText(const Summary& summary) {
  Table ops("lr");
  for (const auto& [op, count] : summary.ops) ops.AddRow({op, StrCat(count)});
  std::string text = StrCat(
      "Inputs:\n", PortsToText(summary.inputs), "Outputs:\n",
      PortsToText(summary.outputs), "Nodes: ", summary.nodes, "\n",
      ops.Render("  "), "Weights: ", summary.weights, " tensors, ",
      summary.weight_bytes, " bytes (", FormatBytes(summary.weight_bytes), ")");
  if (summary.weights_without_data > 0) {
    text += StrCat(", ", summary.weights_without_data, " without data");
  }
  if (summary.compiled_for) {
    text += StrCat("\nCompiled for: ", Printable(*summary.compiled_for));
  }
  text += "\n" + MetadataToText(summary);
  if (!summary.gaps.empty()) text += "Unsupported:\n";
  for (const ir::Gap& gap : summary.gaps) {
    text += StrCat("  ", Printable(ToString(gap)), "\n");
  }
  return text;
}

Json PortsToJson(const std::vector<Port>& ports) {
  std::vector<Json> items;
  for (const auto& [name, type, has_default] : ports) {
    items.push_back(Json::Object({{"name", name},
                                  {"dtype", ToString(type.dtype)},
                                  {"shape", ShapeToJson(type)},
                                  {"format", ToString(type.format)},
                                  {"is_sequence", type.is_sequence},
                                  {"is_optional", type.is_optional},
                                  {"has_default", has_default}}));
  }
  return Json::Array(items);
}

Json ToJson(const Summary& summary) {
  std::vector<Json> gaps;
  for (const ir::Gap& gap : summary.gaps) {
    gaps.push_back(Json::Object({{"op", gap.type},
                                 {"reason", gap.reason},
                                 {"count", gap.count},
                                 {"first_node", gap.first_node}}));
  }
  const Json::Members ops(summary.ops.begin(), summary.ops.end());
  const Json::Members metadata(summary.metadata.begin(),
                               summary.metadata.end());
  return Json::Object({{"inputs", PortsToJson(summary.inputs)},
                       {"outputs", PortsToJson(summary.outputs)},
                       {"nodes", summary.nodes},
                       {"ops", Json::Object(ops)},
                       {"weights", summary.weights},
                       {"weights_without_data", summary.weights_without_data},
                       {"weight_bytes", summary.weight_bytes},
                       {"compiled_for", summary.compiled_for.value_or("")},
                       {"metadata", Json::Object(metadata)},
                       {"unsupported", Json::Array(gaps)}});
}

class InfoCommand : public Command {
 public:
  void Declare(Options& options) override {
    options = {ModelArgument(model_), JsonFlag(json_)};
  }

  absl::Status Run() override {
    GE_ASSIGN_OR_RETURN(const ir::Graph graph, LoadModel(model_));
    const Summary summary = Summarize(graph);
    Print(json_ ? ToJson(summary).Dump() : ToText(summary));
    return absl::OkStatus();
  }

 private:
  std::string model_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeInfoCommand() {
  return std::make_unique<InfoCommand>();
}

}  // namespace ge::cli
