#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "base/limits.h"
#include "ir/ops/registry.h"
#include "ir/restore.h"
#include "ir/text.h"
#include "ir/text/attributes.h"
#include "ir/text/keywords.h"
#include "ir/text/literals.h"
#include "ir/text/scanner.h"
#include "ir/text/types.h"
#include "ir/verifier.h"

namespace ge::ir {
namespace text {
namespace {

// How the text refers to a value.
struct Label {
  size_t position = 0;
  std::string name;
  int64_t number = -1;   // After "%": tells values of one name apart.
  bool ignored = false;  // "_".
};

std::string ToString(const Label& label) {
  if (label.number < 0) return Quoted(label.name);
  return StrCat(label.name.empty() ? "" : Quoted(label.name), "%",
                label.number);
}

Label ReadLabel(Scanner& in) {
  Label label = {.position = in.position(), .ignored = in.AcceptKeyword("_")};
  if (label.ignored) return label;
  if (in.Peek() != '%') label.name = ReadName(in, "the name of a value");
  if (in.Accept("%")) {
    if (!absl::ascii_isdigit(in.Peek())) in.Expected("a number after \"%\"");
    label.number = in.Integer();
  }
  return label;
}

// A value may have such a name too, but no string follows its name.
bool AcceptKeywordBeforeString(Scanner& in, std::string_view keyword) {
  const size_t start = in.position();
  if (in.AcceptKeyword(keyword) && in.Peek() == '"') return true;
  in.MoveTo(start);
  return false;
}

// Reads the statements of one graph, up to "}" or the end of the text.
class GraphParser {
 public:
  GraphParser(Scanner& in, LiteralReader& literals, int depth)
      : in_(in), literals_(literals), depth_(depth) {}

  Graph Parse(bool needs_return) && {
    SkipSemicolons();
    if (in_.AcceptKeyword("graph")) graph_.name = in_.String();
    while (!AtGraphEnd()) {
      if (in_.AcceptKeyword("return")) {
        ReadOutputs();
        return std::move(graph_);
      }
      if (AcceptKeywordBeforeString(in_, "metadata")) {
        ReadMetadata();
      } else {
        ReadStatement();
      }
    }
    if (needs_return || graph_.nodes().empty()) {
      in_.Expected("a statement or \"return\"");
    } else {
      for (Value* result : graph_.nodes().back().results()) {
        graph_.AddOutput(result->name, result);
      }
    }
    return std::move(graph_);
  }

 private:
  void SkipSemicolons() {
    while (in_.Accept(";")) continue;
  }

  bool AtGraphEnd() {
    SkipSemicolons();
    return in_.AtEnd() || in_.Peek() == '}';
  }

  void ReadMetadata() {
    const size_t start = in_.position();
    const std::string key = in_.String();
    in_.Expect("=");
    in_.Fail(start, RestoreMetadata(graph_, key, in_.String()));
  }

  void ReadStatement() {
    std::vector<Label> labels;
    std::vector<StoredValue> values;
    do {
      labels.push_back(ReadLabel(in_));
      values.push_back({.name = labels.back().name});
      if (in_.Accept(":")) values.back().type = ReadType(in_);
    } while (in_.Accept(",") && in_.Peek() != '=');

    if (labels.size() == 1 && values[0].type && in_.Peek() != '=') {
      ConstantPtr fallback =
          in_.AcceptKeyword("default") ? literals_.Read() : nullptr;
      Define(labels[0], graph_.AddInput(values[0].name, *values[0].type,
                                        std::move(fallback)));
      return;
    }
    if (!in_.Accept("=")) in_.Expected("\"=\" or \":\"");
    if (labels.size() == 1 && literals_.AtLiteral()) {
      Define(labels[0], ReadConstant(values[0]));
    } else if (const Node* node = ReadNode(values)) {
      for (size_t i = 0; i < labels.size(); ++i) {
        Define(labels[i], node->result(i));
      }
    }
  }

  void Define(const Label& label, Value* value) {
    if (label.ignored || !in_.ok()) return;
    if (!values_.try_emplace({label.name, label.number}, value).second) {
      in_.Fail(label.position, InvalidArgument(label, " is already defined"));
    }
  }

  Value* ReadConstant(const StoredValue& stored) {
    const size_t start = in_.position();
    ConstantPtr constant = literals_.Read();
    if (!constant) return nullptr;
    return in_.Check(start,
                     RestoreConstant(graph_, std::move(constant), stored));
  }

  // Null for "_", and after a failure.
  Value* ReadOperand() {
    if (literals_.AtLiteral()) return ReadConstant({});
    const Label label = ReadLabel(in_);
    if (label.ignored) return nullptr;
    const auto found = values_.find({label.name, label.number});
    if (found != values_.end()) return found->second;
    in_.Fail(label.position, InvalidArgument(label, " is not defined above"));
    return nullptr;
  }

  Node* ReadNode(const std::vector<StoredValue>& results) {
    const size_t start = in_.position();
    const std::string_view op_name = in_.Identifier();
    if (op_name.empty()) in_.Expected("an op or a constant");
    Values operands;
    Attributes attributes;
    in_.Expect("(");
    in_.List(")", [&] {
      if (AtAssignment(in_)) {
        attributes.push_back(ReadAttribute());
      } else if (attributes.empty()) {
        operands.push_back(ReadOperand());
      } else {
        in_.Expected("an attribute, since operands come first");
      }
    });
    std::string name;
    std::vector<std::string> sources;
    if (in_.Accept("@")) {
      name = ReadName(in_, "the name of the node");
      if (in_.Accept("[")) {
        in_.List("]", [&] { sources.push_back(ReadName(in_, "a name")); });
      }
    }
    if (!in_.ok()) return nullptr;
    OpPtr op =
        in_.Check(start, RestoreOp(op_name, attributes, operands, results));
    if (!op) return nullptr;
    Node* node =
        in_.Check(start, RestoreNode(graph_, std::move(name), std::move(op),
                                     std::move(operands), results));
    if (node != nullptr) node->sources = std::move(sources);
    return node;
  }

  Attribute ReadAttribute() {
    std::string name = ReadAttributeName(in_);
    return {std::move(name),
            in_.Peek() == '{' ? ReadSubgraph() : ReadAttributeValue(in_)};
  }

  GraphPtr ReadSubgraph() {
    if (depth_ == kMaxGraphNesting) {
      in_.Fail(in_.position(), ResourceExhausted("graphs nest deeper than ",
                                                 kMaxGraphNesting, " levels"));
      return nullptr;
    }
    in_.Expect("{");
    auto body = std::make_shared<const Graph>(
        GraphParser(in_, literals_, depth_ + 1).Parse(/*needs_return=*/false));
    in_.Expect("}");
    return body;
  }

  void ReadOutputs() {
    while (!AtGraphEnd()) {
      std::optional<std::string> name;
      if (AtAssignment(in_)) {
        name = ReadName(in_, "the name of an output");
        in_.Expect("=");
      }
      const size_t start = in_.position();
      if (Value* value = ReadOperand()) {
        graph_.AddOutput(name.value_or(value->name), value);
      } else {
        in_.ExpectedAt(start, "a value");
      }
      if (!in_.Accept(",") && !AtGraphEnd()) {
        in_.Expected("\",\" or the end of the graph");
      }
    }
  }

  Scanner& in_;
  LiteralReader& literals_;
  int depth_;
  Graph graph_;
  using Key = std::pair<std::string, int64_t>;
  std::unordered_map<Key, Value*, absl::Hash<Key>> values_;
};

}  // namespace
}  // namespace text

absl::StatusOr<Graph> ParseText(std::string_view text,
                                const WeightsOpener& open) {
  std::string converted;
  text::Scanner in(text::AsUtf8(text, converted));
  const bool versioned = in.AcceptKeyword(text::kVersionKeyword);
  if (versioned) {
    const size_t start = in.position();
    in.Fail(start, CheckFormatVersion(in.Integer(), kTextVersion));
  }
  WeightFinder weights;
  const size_t start = in.position();
  if (text::AcceptKeywordBeforeString(in, "weights")) {
    const std::string file = in.String();
    weights = in.Check(
        start, open ? open(file)
                    : NotFound("only a file can have its weights in another"));
  }
  text::LiteralReader literals(in, std::move(weights));
  Graph graph = text::GraphParser(in, literals, 0).Parse(versioned);
  if (!in.AtEnd()) in.Expected("the end of the text");
  GE_RETURN_IF_ERROR(in.status());
  graph.RemoveUnusedConstants();
  GE_RETURN_IF_ERROR(Verify(graph));
  return graph;
}

bool LooksLikeText(std::string_view bytes) {
  constexpr size_t kLongestStart = 1 << 20;
  std::string converted;
  text::Scanner in(text::AsUtf8(bytes.substr(0, kLongestStart), converted));
  if (in.AcceptKeyword(text::kVersionKeyword)) return true;
  if (in.AcceptKeyword("graph")) return in.Peek() == '"';
  if (in.AcceptKeyword("return")) return true;
  if (text::AcceptKeywordBeforeString(in, "metadata")) return true;
  if (text::AcceptKeywordBeforeString(in, "weights")) return true;
  do {
    text::ReadLabel(in);
  } while (in.Accept(","));
  if (in.Accept(":")) return text::AtType(in);
  return in.Accept("=") && (text::LiteralReader(in).AtLiteral() ||
                            (!in.Identifier().empty() && in.Peek() == '('));
}

}  // namespace ge::ir
