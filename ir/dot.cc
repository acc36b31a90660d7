#include "ir/dot.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "graph/format_names.h"
#include "ir/dot_selection.h"
#include "ir/edit/names.h"
#include "ir/ops/opaque.h"
#include "ir/ops/structural.h"
#include "ir/text/attributes.h"
#include "ir/text/elements.h"

namespace ge::ir {
namespace {

constexpr int kMaxLineLength = 64;
constexpr int64_t kMaxShownElements = 4;
constexpr size_t kMaxShownConstants = 8;
constexpr size_t kWrapLength = 48;

constexpr std::string_view kPreamble = R"(digraph {
graph [fontname="Helvetica", ranksep=0.22, nodesep=0.4, pad=0.2, compound=true];
node [fontname="Helvetica", fontsize=12, shape=box, style="rounded,filled", margin="0.15,0.06"];
edge [fontname="Helvetica", fontsize=9, color="#52606d", arrowsize=0.7];
)";
constexpr std::string_view kDetailColor = "#52606d";
constexpr std::string_view kNoteColor = "#0b6e4f";
constexpr std::string_view kPackedColor = "#c05621";

// The length of the well-formed, printable UTF-8 character that `text` starts
// with, or 0.
size_t CharacterLength(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || text.size() < length) return 0;
  uint32_t code = lead & (0x7F >> length);
  for (const char c : text.substr(1, length - 1)) {
    if ((c & 0xC0) != 0x80) return 0;
    code = code << 6 | (c & 0x3F);
  }
  const uint32_t lowest = length == 2 ? 0xA0 : length == 3 ? 0x800 : 0x10000;
  const bool excluded = (code >= 0xD800 && code < 0xE000) || code == 0xFFFE ||
                        code == 0xFFFF || code > 0x10FFFF;
  return code < lowest || excluded ? 0 : length;
}

// Graphviz expands backslashes even in HTML labels.
std::string EscapeCharacter(std::string_view character) {
  if (character == "&") return "&amp;";
  if (character == "<") return "&lt;";
  if (character == ">") return "&gt;";
  if (character == "]") return "&#93;";
  return std::string(character == "\\" ? "\\\\" : character);
}

std::string Escape(std::string_view text) {
  std::string html;
  for (int shown = 0; !text.empty(); ++shown) {
    if (shown == kMaxLineLength) return html + "...";
    const size_t length = CharacterLength(text);
    html += length > 0 ? EscapeCharacter(text.substr(0, length))
                       : "\\\\x" + absl::BytesToHexString({text.data(), 1});
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return html;
}

// An HTML label of centred lines.
class Label {
 public:
  Label& Title(std::string_view text) { return Add(text, "<b>", "</b>"); }
  Label& Line(std::string_view text, std::string_view color = kDetailColor) {
    return Add(text, StrCat("<font point-size=\"9\" color=\"", color, "\">"),
               "</font>");
  }

  // As many to a line as fit.
  Label& Wrapped(const std::vector<std::string>& items) {
    std::string line;
    for (const std::string& item : items) {
      if (line.size() + item.size() > kWrapLength)
        Line(std::exchange(line, ""));
      line += line.empty() ? item : "  " + item;
    }
    return Line(line);
  }

  std::string Attribute() const {
    if (rows_.empty()) return "label=\"\"";
    return StrCat(
        R"(label=<<table border="0" cellspacing="0" cellpadding="1">)", rows_,
        "</table>>");
  }

 private:
  Label& Add(std::string_view text, std::string_view open,
             std::string_view close) {
    if (text.empty()) return *this;
    rows_ += StrCat("<tr><td>", open, Escape(text), close, "</td></tr>");
    return *this;
  }

  std::string rows_;
};

std::string Colors(std::string_view fill, std::string_view border) {
  return StrCat("fillcolor=\"", fill, "\", color=\"", border, "\"");
}

std::string ColorsOf(const Node& node) {
  if (node.Is<Opaque>()) return Colors("#fde2e2", "#d64545");
  switch (node.op().traits().kind) {
    case OpKind::kContraction:
      return Colors("#dbeafe", "#4c8bd9");
    case OpKind::kElementwise:
      return Colors("#dcf5e3", "#4fa86b");
    case OpKind::kReduction:
    case OpKind::kOther:
      return Colors("#ece4fb", "#8d6fd1");
    default:
      return Colors("#fdf0d5", "#d9a441");
  }
}

// Its elements if there are few, and otherwise its type.
std::string DescribeConstant(const Value& value) {
  if (!value.constant()) {
    const std::optional<Dims>& elements = value.type.elements;
    return elements ? FormatList(*elements)
                    : StrCat(value.type, " from shapes");
  }
  const Constant& constant = *value.constant();
  const int64_t count = value.type.ElementCount().value();
  if (count > kMaxShownElements || value.type.storage ||
      value.type.dtype == DT_STRING || !constant.tensor().ok()) {
    return ToString(value.type);
  }
  const uint8_t* data = constant.tensor()->GetData().data();
  std::vector<std::string> elements;
  for (int64_t i = 0; i < count; ++i) {
    elements.push_back(text::FormatElement(
        value.type.dtype, data + i * ElementSize(value.type.dtype)));
  }
  return StrCat(value.type, " {", StrJoin(elements, ", "), "}");
}

std::vector<std::string> DescribeSettings(const Attributes& attributes) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : attributes) {
    if (std::holds_alternative<GraphPtr>(value)) continue;
    settings.push_back(StrCat(name, "=", text::FormatAttributeValue(value)));
  }
  return settings;
}

class DotWriter {
 public:
  explicit DotWriter(const DotOptions& options)
      : options_(options), note_(options.note) {}

  // Shows at most `count` nodes of the main graph, around `centre` if given.
  std::string Write(const Graph& graph, const Node* centre, int64_t count) && {
    centre_ = centre;
    Selection selection = Select(graph);
    if (centre != nullptr && selection.folded[centre->id()]) {
      selection.folded.assign(graph.id_limit(), false);
    }
    selection.shown = FindNeighbours(graph, centre, count, selection.folded);
    DrawGraph(graph, selection);
    return StrCat(kPreamble, boxes_, edges_, "}\n");
  }

 private:
  // Where the edges of a value start. A constant has no box, nor has a shape.
  struct Source {
    std::string box;
    const Value* value = nullptr;
    bool labelled = true;
  };
  using Sources = std::vector<Source>;

  // By the ids of a graph's nodes. One that is neither is beyond the drawing.
  struct Selection {
    bool Hides(const Node* node) const {
      return node != nullptr && !folded[node->id()] && !shown[node->id()];
    }

    std::vector<bool> folded;
    std::vector<bool> shown;
  };

  Selection Select(const Graph& graph) const {
    Selection all = {options_.shape_arithmetic
                         ? std::vector<bool>(graph.id_limit())
                         : FindShapeArithmetic(graph)};
    all.shown = FindNeighbours(graph, nullptr, INT64_MAX, all.folded);
    return all;
  }

  std::string NewId(std::string_view prefix) { return StrCat(prefix, ids_++); }

  std::string DrawBox(const Label& label, std::string_view colors) {
    std::string id = NewId("n");
    boxes_ += StrCat(id, " [", label.Attribute(), ", ", colors, "];\n");
    return id;
  }

  void DrawEdge(const Source& from, std::string_view to) {
    const ValueType& type = from.value->type;
    std::string text = StrCat("  ", type);
    if (type.storage || type.format != FORMAT_ND) {
      text += StrCat(" ", type.storage ? type.storage->format : type.format);
    }
    const std::string_view color = type.storage ? kPackedColor : kDetailColor;
    // Heavy edges come out straight, so the floats form the spine.
    edges_ += StrCat(from.box, " -> ", to, " [",
                     Label().Line(from.labelled ? text : "", color).Attribute(),
                     ", color=\"", color,
                     "\", weight=", IsFloat(type.dtype) ? 8 : 1, "];\n");
  }

  std::string OpenCluster(const Label& label) {
    std::string id = NewId("cluster");
    boxes_ += StrCat(
        "subgraph ", id, " {\ngraph [", label.Attribute(),
        R"(, fontsize=10, labeljust=l, margin=10, style="rounded,filled", )",
        Colors("#f5f7fa", "#9aa5b1"), "];\n");
    return id;
  }

  // With boxes for its inputs and outputs. Gives the last of those.
  std::string DrawGraph(const Graph& graph, const Selection& selection) {
    const std::string colors = Colors("#e4e7eb", "#616e7c");
    const auto is_shown = [&](const Use& use) {
      return static_cast<bool>(selection.shown[use.node->id()]);
    };
    const bool is_whole = std::ranges::none_of(
        graph.nodes(),
        [&](const Node& node) { return selection.Hides(&node); });
    std::string box;
    Sources inputs;
    for (const auto& [input, fallback] : graph.inputs()) {
      const bool is_wanted =
          is_whole || std::ranges::any_of(input->uses(), is_shown);
      if (is_wanted)
        box = DrawBox(Label().Title(input->name).Line("input"), colors);
      inputs.push_back({is_wanted ? box : "", input});
    }
    const Sources outputs = DrawNodes(graph, inputs, selection);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!is_whole && outputs[i].box.empty()) continue;
      Label label;
      label.Title(graph.outputs()[i].name).Line("output");
      box = DrawReader(std::move(label), colors, {outputs[i]});
    }
    return box;
  }

  // Stands for the nodes beyond the drawing that give or read a value.
  std::string DrawEllipsis(const Value& value) {
    return DrawBox(Label().Line(value.name.empty() ? "..." : value.name),
                   R"(style="rounded,dashed", color="#9aa5b1")");
  }

  // Gives the sources of the graph's outputs.
  Sources DrawNodes(const Graph& graph, const Sources& inputs,
                    const Selection& selection) {
    Sources sources(graph.id_limit());
    for (size_t i = 0; i < inputs.size(); ++i) {
      sources[graph.inputs()[i].value->id()] = inputs[i];
    }
    const auto source_of = [&](const Value* value) {
      Source& source = sources[value->id()];
      if (source.value == nullptr) source.value = value;
      return source;
    };
    const auto is_hidden = [&](const Use& use) {
      return selection.Hides(use.node);
    };
    for (const Node& node : graph.nodes()) {
      if (!selection.shown[node.id()]) continue;
      for (const Value* x : node.operands()) {
        if (x && selection.Hides(x->producer()) && !sources[x->id()].value) {
          sources[x->id()] = {DrawEllipsis(*x), x};
        }
      }
      Sources operands;
      for (const Value* operand : node.operands()) {
        if (operand != nullptr) operands.push_back(source_of(operand));
      }
      const Sources results = node.Is<Fused>() ? DrawFused(node, operands)
                                               : DrawNode(node, operands);
      for (const Value* result : node.results()) {
        Source& source = sources[result->id()] =
            results[result->result_index()];
        if (!source.box.empty()) source.value = result;
        // A group's own type is shown once, where it leaves the group.
        source.labelled =
            group_ == nullptr ||
            ToString(result->type) != ToString(group_->result()->type);
        if (std::ranges::any_of(result->uses(), is_hidden)) {
          DrawEdge(source, DrawEllipsis(*result));
        }
      }
    }
    Sources outputs;
    for (const Output& output : graph.outputs()) {
      outputs.push_back(source_of(output.value));
    }
    return outputs;
  }

  // Its edges lead straight to the nodes inside.
  Sources DrawFused(const Node& node, const Sources& operands) {
    OpenCluster(Label().Title("Fused"));
    const Node* outer = std::exchange(group_, &node);
    const Graph& body = *node.As<Fused>()->body;
    Sources results = DrawNodes(body, operands, Select(body));
    group_ = outer;
    boxes_ += "}\n";
    return results;
  }

  Sources DrawNode(const Node& node, const Sources& operands) {
    const auto* opaque = node.As<Opaque>();
    Label label;
    label.Title(opaque != nullptr ? opaque->type : node.op().name());
    label.Line(node.name);
    const std::string note = NoteOf(node);
    for (const absl::string_view line : absl::StrSplit(note, '\n')) {
      label.Line(std::string(line), kNoteColor);
    }
    const Attributes attributes = node.op().attributes();
    if (opaque != nullptr) {
      label.Line("not supported").Line(opaque->reason);
    } else {
      label.Wrapped(DescribeSettings(attributes));
    }
    const std::string box = DrawReader(
        std::move(label),
        ColorsOf(node) + (&node == centre_ ? ", penwidth=3" : ""), operands);
    for (const auto& [name, value] : attributes) {
      if (const auto* body = std::get_if<GraphPtr>(&value)) {
        DrawSubgraph(name, **body, box);
      }
    }
    return Sources(node.results().size(), {box});
  }

  // A box that lists the constants among `operands`, with edges from the rest.
  std::string DrawReader(Label label, std::string_view colors,
                         const Sources& operands) {
    std::vector<std::string> constants;
    for (const Source& operand : operands) {
      if (!operand.box.empty()) continue;
      const bool full = constants.size() == kMaxShownConstants;
      constants.push_back(full ? "..." : DescribeConstant(*operand.value));
      if (full) break;
    }
    std::string box = DrawBox(label.Wrapped(constants), colors);
    for (const Source& operand : operands) {
      if (!operand.box.empty()) DrawEdge(operand, box);
    }
    return box;
  }

  void DrawSubgraph(std::string_view name, const Graph& body,
                    std::string_view owner) {
    const std::string cluster = OpenCluster(Label().Title(name));
    const std::string inside = DrawGraph(body, Select(body));
    boxes_ += "}\n";
    if (inside.empty()) return;
    edges_ += StrCat(inside, " -> ", owner, " [style=dashed, ltail=", cluster,
                     "];\n");
  }

  // A group's note goes on its first node, where no edge can cross it.
  std::string NoteOf(const Node& node) const {
    if (!note_) return "";
    if (group_ == nullptr) return note_(node);
    const bool first = &node == &group_->As<Fused>()->body->nodes().front();
    return first ? note_(*group_) : "";
  }

  const DotOptions& options_;
  const NodeNote& note_;
  const Node* centre_ = nullptr;
  const Node* group_ = nullptr;  // The Fused node that is being drawn.
  int64_t ids_ = 0;
  std::string boxes_;
  // Kept apart, because naming a box inside a cluster would move it there.
  std::string edges_;
};

}  // namespace

absl::StatusOr<std::string> ToDot(const Graph& graph,
                                  const DotOptions& options) {
  constexpr int64_t kUsualNeighbours = 30;
  if (options.nodes < 0) {
    return InvalidArgument("cannot draw ", options.nodes, " nodes");
  }
  const Node* centre = nullptr;
  int64_t count = options.nodes;
  if (!options.around.empty()) {
    GE_ASSIGN_OR_RETURN(centre, ValueNames(graph).FindNode(options.around));
  }
  if (count == 0) count = centre != nullptr ? kUsualNeighbours : INT64_MAX;
  return DotWriter(options).Write(graph, centre, count);
}

}  // namespace ge::ir
