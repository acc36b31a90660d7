#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "ir/restore.h"
#include "ir/text.h"
#include "ir/text/attributes.h"
#include "ir/text/keywords.h"
#include "ir/text/literals.h"
#include "ir/text/scanner.h"
#include "ir/text/types.h"

namespace ge::ir {
namespace text {
namespace {

// Prints the statements of one graph.
class GraphPrinter {
 public:
  GraphPrinter(const Graph& graph, const PrintOptions& options,
               LiteralWriter& literals, int depth, std::string& out)
      : graph_(graph),
        options_(options),
        literals_(literals),
        depth_(depth),
        out_(out),
        labels_(graph.id_limit()) {}

  void Print() {
    if (!options_.canonical) PrintNameAndMetadata();
    for (const Input& input : graph_.inputs()) PrintInput(input);
    for (const Node& node : graph_.nodes()) PrintNode(node);
    PrintOutputs();
  }

 private:
  void StartLine() { out_.append(size_t{2} * depth_, ' '); }

  void PrintNameAndMetadata() {
    if (!graph_.name.empty()) {
      StartLine();
      out_ += StrCat("graph ", FormatString(graph_.name), "\n");
    }
    for (const auto& [key, value] : graph_.metadata) {
      StartLine();
      out_ += StrCat("metadata ", FormatString(key), " = ", FormatString(value),
                     "\n");
    }
  }

  bool keeps_interface_names() const {
    return !options_.canonical || depth_ == 0;
  }

  std::string_view NameOf(const Value& value) const {
    const bool kept =
        value.is_input() ? keeps_interface_names() : !options_.canonical;
    return kept ? std::string_view(value.name) : "";
  }

  // Prints the label that the value goes by from now on.
  void Define(const Value& value, bool with_type) {
    const std::string_view name = NameOf(value);
    const int64_t earlier = name_counts_[name]++;
    std::string& label = labels_[value.id()];
    if (!name.empty()) label = FormatName(name);
    if (name.empty() || earlier > 0) label += StrCat("%", earlier);
    out_ += label;
    if (with_type) out_ += ": " + FormatType(value.type);
  }

  void PrintInput(const Input& input) {
    StartLine();
    Define(*input.value, /*with_type=*/true);
    if (input.default_value) {
      out_ += " default ";
      literals_.Write(*input.default_value, out_);
    }
    out_ += '\n';
  }

  // Gives a constant its own statement, unless it can stand where it is used.
  void DeclareIfConstant(const Value* value) {
    if (!value || !value->constant() || !labels_[value->id()].empty()) return;
    const bool typed = NeedsStatedType(*value);
    const bool anonymous =
        value->name.empty() && value->sole_consumer() != nullptr;
    if (!typed && (anonymous || options_.canonical)) return;
    StartLine();
    Define(*value, typed);
    out_ += " = ";
    literals_.Write(*value->constant(), out_);
    out_ += '\n';
  }

  void PrintOperand(const Value* value) {
    if (value == nullptr) {
      out_ += '_';
    } else if (value->constant() && labels_[value->id()].empty()) {
      literals_.Write(*value->constant(), out_);
    } else {
      out_ += labels_[value->id()];
    }
  }

  void PrintNode(const Node& node) {
    for (const Value* operand : node.operands()) DeclareIfConstant(operand);
    StartLine();
    for (const Value* result : node.results()) {
      if (result->result_index() > 0) out_ += ", ";
      Define(*result, options_.types || NeedsStatedType(*result));
    }
    out_ += StrCat(" = ", node.op().name(), "(");
    std::string_view separator;
    for (const Value* operand : node.operands()) {
      out_ += std::exchange(separator, ", ");
      PrintOperand(operand);
    }
    for (const Attribute& attribute : node.op().attributes()) {
      out_ += std::exchange(separator, ", ");
      PrintAttribute(attribute);
    }
    out_ += ')';
    if (!options_.canonical) PrintNodeName(node);
    out_ += '\n';
  }

  void PrintAttribute(const Attribute& attribute) {
    out_ += FormatName(attribute.name) + "=";
    const auto* body = std::get_if<GraphPtr>(&attribute.value);
    if (body == nullptr) {
      out_ += FormatAttributeValue(attribute.value);
      return;
    }
    out_ += "{\n";
    GraphPrinter(**body, options_, literals_, depth_ + 1, out_).Print();
    StartLine();
    out_ += '}';
  }

  void PrintNodeName(const Node& node) {
    if (node.name.empty() && node.sources.empty()) return;
    out_ += " @" + FormatName(node.name);
    if (node.sources.empty()) return;
    out_ += StrCat("[", StrJoin(node.sources, ", ", FormatName), "]");
  }

  void PrintOutputs() {
    for (const Output& output : graph_.outputs()) {
      DeclareIfConstant(output.value);
    }
    StartLine();
    out_ += "return";
    std::string_view separator = " ";
    for (const auto& [name, value] : graph_.outputs()) {
      out_ += std::exchange(separator, ", ");
      if (keeps_interface_names() && name != NameOf(*value)) {
        out_ += FormatName(name) + " = ";
      }
      PrintOperand(value);
    }
    out_ += '\n';
  }

  const Graph& graph_;
  const PrintOptions& options_;
  LiteralWriter& literals_;
  int depth_;
  std::string& out_;
  std::vector<std::string> labels_;  // By id.
  std::unordered_map<std::string_view, int64_t> name_counts_;
};

}  // namespace
}  // namespace text

std::string PrintText(const Graph& graph, const PrintOptions& options) {
  std::string out;
  if (options.header)
    out = StrCat(text::kVersionKeyword, " ", kTextVersion, "\n");
  if (!options.weights_file.empty()) {
    out += StrCat("weights ", text::FormatString(options.weights_file), "\n");
  }
  text::LiteralWriter literals(options);
  text::GraphPrinter(graph, options, literals, 0, out).Print();
  return out;
}

}  // namespace ge::ir
