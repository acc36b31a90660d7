#include "ir/passes/user_rule.h"

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ir/evaluate.h"
#include "ir/ops/attribute_visitor.h"
#include "ir/ops/custom.h"
#include "ir/ops/schema.h"
#include "ir/passes/expression.h"
#include "ir/passes/rewriter.h"
#include "ir/verifier.h"

namespace ge::ir {
namespace {

using Bindings = std::map<std::string, Value*>;
using enum Expression::Kind;

// Whether `op` has the attributes that `pattern` states, be they defaults or
// not. Unless the pattern is open, the others must have their defaults.
bool HasAttributes(const Op& op, const Expression& pattern) {
  Attributes wanted = pattern.attributes;
  if (pattern.is_open) {
    if (wanted.empty()) return true;
    for (Attribute& own : op.attributes()) {
      if (std::ranges::count(pattern.attributes, own.name, &Attribute::name) ==
          0) {
        wanted.push_back(std::move(own));
      }
    }
  }
  const absl::StatusOr<OpPtr> expected = MakeOp(op.name(), wanted);
  return expected.ok() && Identical(op, **expected);
}

// An expression as a Pattern, with the variables that a match fills. It serves
// one run of the pass.
class RulePattern {
 public:
  RulePattern(const Expression& expression, size_t id_limit)
      : id_limit_(id_limit), root_(Translate(expression)) {}

  bool Matches(Node& root, Rewriter& rewriter) {
    for (auto& [name, value] : bindings_) value = nullptr;
    for (Value*& value : results_) value = nullptr;
    return rewriter.Match(root.result(), root_) && rewriter.CanCollapse();
  }
  const Bindings& bindings() const { return bindings_; }

  std::set<const Node*> nodes() const {
    std::set<const Node*> nodes;
    for (Value* const* result : op_results_)
      nodes.insert((*result)->producer());
    return nodes;
  }

 private:
  Pattern Translate(const Expression& e) {
    if (e.kind == kName) return &bindings_[e.name];
    if (e.kind == kNumber) return e.number;
    if (e.kind == kAbsent) return Pattern::Absent();
    std::vector<Pattern> operands;
    for (const Expression& x : e.operands) operands.push_back(Translate(x));
    Value** result =
        e.name.empty() ? &results_.emplace_back() : &bindings_[e.name];
    op_results_.push_back(result);
    const Pattern::Test& test = tests_.emplace_back([this, &e](const Value& y) {
      const Node* node = y.producer();
      return node != nullptr && node->op().name() == e.op &&
             node->id() < id_limit_ && y.result_index() == 0 &&
             (e.is_open || node->operands().size() <= e.operands.size()) &&
             HasAttributes(node->op(), e);
    });
    return Pattern::OfOp(*FindTraits(e.op),
                         operands_.emplace_back(std::move(operands)), &test)
        .As(result);
  }

  size_t id_limit_;
  Bindings bindings_;
  std::deque<Value*> results_;  // Of the ops without a name.
  std::vector<Value**> op_results_;
  std::deque<std::vector<Pattern>> operands_;
  std::deque<Pattern::Test> tests_;
  Pattern root_;
};

Value* EmitNumber(double number, DataType dtype, Builder& b) {
  Value* value = b.Scalar(dtype, number);
  if (IsFloat(dtype) || ScalarOf(value) == number) return value;
  return b.Fail(InvalidArgument(dtype, " cannot hold the number ", number));
}

// A number takes the data type of the last value among the operands, which is
// right for Where too. If the op refuses that, it is an index or a size.
Value* EmitExpression(const Expression& e, const Bindings& bindings,
                      Builder& b) {
  if (e.kind == kName) return bindings.at(e.name);
  if (e.kind != kOp) return nullptr;
  const absl::StatusOr<OpPtr> op = MakeOp(e.op, e.attributes);
  if (!op.ok()) return b.Fail(op.status());
  Values operands;
  DataType dtype = DT_FLOAT;
  for (const Expression& operand : e.operands) {
    operands.push_back(EmitExpression(operand, bindings, b));
    if (operands.back() != nullptr) dtype = operands.back()->type.dtype;
  }
  const auto takes = [&](DataType type) {
    const ValueType scalar = ValueType::Tensor(type, Dims());
    std::vector<const ValueType*> types = TypesOf(operands);
    for (size_t i = 0; i < types.size(); ++i) {
      if (e.operands[i].kind == kNumber) types[i] = &scalar;
    }
    return InferOp(**op, Operands(types)).ok();
  };
  if (!takes(dtype) && takes(DT_INT64)) dtype = DT_INT64;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (e.operands[i].kind == kNumber) {
      operands[i] = EmitNumber(e.operands[i].number, dtype, b);
    }
  }
  return b.EmitAll(*op, operands)[0];
}

// Copies the nodes of a match into a graph of their own.
class MatchCopier {
 public:
  explicit MatchCopier(std::set<const Node*> nodes)
      : nodes_(std::move(nodes)) {}

  Match Copy(const Node& root, const Bindings& bindings) {
    graph_.AddOutput("result", Twin(root.result()));
    Match match;
    for (const auto& [name, value] : bindings) match.values[name] = Twin(value);
    match.graph = std::make_shared<const Graph>(std::move(graph_));
    return match;
  }
  // The values that the copy's inputs stand for.
  const Values& arguments() const { return arguments_; }

 private:
  Value* Twin(Value* value) {
    if (value == nullptr) return nullptr;
    if (twins_.contains(value)) return twins_[value];
    if (nodes_.contains(value->producer())) {
      CopyNode(*value->producer());
    } else if (value->constant()) {
      twins_[value] = graph_.AddConstant(value->constant(), value->name);
    } else {
      twins_[value] = graph_.AddInput(value->name, value->type);
      arguments_.push_back(value);
    }
    return twins_[value];
  }

  void CopyNode(const Node& node) {
    Values operands;
    for (Value* operand : node.operands()) operands.push_back(Twin(operand));
    Node* copy = graph_.AddNode(node.shared_op(), operands,
                                Types(node.results().size()));
    copy->name = node.name;
    for (const Value* result : node.results()) {
      Value* twin = twins_[result] = copy->result(result->result_index());
      twin->name = result->name;
      twin->type = result->type;
    }
  }

  std::set<const Node*> nodes_;
  Graph graph_;
  std::map<const Value*, Value*> twins_;
  Values arguments_;
};

struct UserRule {
  absl::Status operator()(Rewriter& rewriter) const {
    RulePattern matcher(pattern, rewriter.graph().id_limit());
    absl::Status status;
    const auto rule = [&](Node& root, Rewriter& r) {
      if (!status.ok() || !matcher.Matches(root, r)) return;
      const absl::StatusOr<Value*> result = Emit(root, matcher, r.builder());
      status = WithContext(Check(root, result, r.builder()), Describe(root));
      if (!status.ok() || *result == nullptr) return;
      Values results = root.results();
      results[0] = *result;
      r.Replace(results);
    };
    GE_RETURN_IF_ERROR(rewriter.Apply({rule}));
    return status;
  }

  // Null if the match is to stay.
  absl::StatusOr<Value*> Emit(const Node& root, const RulePattern& matcher,
                              Builder& b) const {
    if (const auto* text = std::get_if<Expression>(&heir)) {
      Bindings bindings = matcher.bindings();
      // The root is about to go, so a replacement that reads it gets a copy.
      if (!pattern.name.empty()) {
        bindings[pattern.name] =
            b.EmitAll(root.shared_op(), root.operands())[0];
      }
      return EmitExpression(*text, bindings, b);
    }
    MatchCopier copier(matcher.nodes());
    GE_ASSIGN_OR_RETURN(
        const GraphPtr graph,
        std::get<Replacer>(heir)(copier.Copy(root, matcher.bindings())));
    if (graph == nullptr) return nullptr;
    return b.Inline(*graph, copier.arguments())[0];
  }

  static absl::Status Check(const Node& root,
                            const absl::StatusOr<Value*>& result,
                            const Builder& b) {
    GE_RETURN_IF_ERROR(result.status());
    GE_RETURN_IF_ERROR(WithContext(b.status(), "its replacement"));
    if (!*result || !Contradict(root.result()->type, (*result)->type)) {
      return absl::OkStatus();
    }
    return InvalidArgument("it gives ", root.result()->type,
                           ", but its replacement gives ", (*result)->type);
  }

  Expression pattern;
  std::variant<Expression, Replacer> heir;
};

absl::Status CheckPattern(const Expression& e, std::set<std::string>& names) {
  if (!e.name.empty()) names.insert(e.name);
  if (e.kind != kOp) return absl::OkStatus();
  const OpTraits* traits = FindTraits(e.op);
  if (traits == nullptr) return UnknownOp(e.op);
  const int64_t count = std::ssize(e.operands);
  if (count > traits->max_operands ||
      (count < traits->min_operands && !e.is_open)) {
    return InvalidArgument(e.op, "(", traits->operands, ") cannot have ", count,
                           " operands");
  }
  // An open pattern may leave out what a custom op requires.
  if (!e.is_open || !IsCustomOp(e.op)) {
    GE_RETURN_IF_ERROR(MakeOp(e.op, e.attributes).status());
  }
  for (const Expression& x : e.operands) {
    GE_RETURN_IF_ERROR(CheckPattern(x, names));
  }
  return absl::OkStatus();
}

absl::Status CheckReplacement(const Expression& e,
                              const std::set<std::string>& names) {
  if (e.kind == kName && !names.contains(e.name)) {
    return InvalidArgument("the pattern has no value ", Quoted(e.name));
  }
  if (e.kind != kOp) return absl::OkStatus();
  if (e.is_open || !e.name.empty()) {
    return InvalidArgument("only a pattern can name a result, or have \"...\"");
  }
  for (const Expression& x : e.operands) {
    GE_RETURN_IF_ERROR(CheckReplacement(x, names));
  }
  return MakeOp(e.op, e.attributes).status();
}

absl::StatusOr<Expression> ReadPattern(const std::string& text,
                                       std::set<std::string>& names) {
  GE_ASSIGN_OR_RETURN(Expression pattern, ParseExpression(text));
  if (pattern.kind != kOp) return InvalidArgument("expected an op");
  GE_RETURN_IF_ERROR(CheckPattern(pattern, names));
  return pattern;
}

absl::StatusOr<Expression> ReadReplacement(const std::string& text,
                                           const std::set<std::string>& names) {
  GE_ASSIGN_OR_RETURN(Expression heir, ParseExpression(text));
  if (heir.kind != kOp && heir.kind != kName) {
    return InvalidArgument("expected an op or a name");
  }
  GE_RETURN_IF_ERROR(CheckReplacement(heir, names));
  return heir;
}

}  // namespace

absl::StatusOr<Pass> MakeUserRule(std::string name, const std::string& pattern,
                                  std::variant<std::string, Replacer> heir) {
  std::set<std::string> names;
  absl::StatusOr<Expression> read = ReadPattern(pattern, names);
  if (!read.ok()) return WithContext(read.status(), "the pattern");
  UserRule rule = {.pattern = *std::move(read)};
  if (const auto* text = std::get_if<std::string>(&heir)) {
    read = ReadReplacement(*text, names);
    if (!read.ok()) return WithContext(read.status(), "the replacement");
    rule.heir = *std::move(read);
  } else {
    rule.heir = std::get<Replacer>(std::move(heir));
  }
  return Pass{std::move(name), std::move(rule)};
}

}  // namespace ge::ir
