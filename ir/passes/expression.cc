#include "ir/passes/expression.h"

#include <string>
#include <utility>

#include "ir/text/attributes.h"
#include "ir/text/elements.h"
#include "ir/text/scanner.h"

namespace ge::ir {
namespace {

// Each commutative op doubles the ways in which a pattern may match.
constexpr int kMaxExpressionOps = 64;

class ExpressionParser {
 public:
  explicit ExpressionParser(text::Scanner& in) : in_(in) {}

  Expression Read() {
    if (in_.AcceptKeyword("_")) return {.kind = Expression::Kind::kAbsent};
    const size_t start = in_.position();
    Expression read = {.name = std::string(in_.Identifier())};
    if (read.name.empty()) {
      read.kind = Expression::Kind::kNumber;
      if (!text::ParseElement(in_.Number(), DT_DOUBLE, &read.number)) {
        in_.ExpectedAt(start, "a name, a number or an op");
      }
    } else if (in_.Accept(":")) {
      read.op = in_.Identifier();
      ReadArguments(read);
    } else if (in_.Peek() == '(') {
      read.op = std::exchange(read.name, "");
      ReadArguments(read);
    }
    return read;
  }

 private:
  void ReadArguments(Expression& call) {
    call.kind = Expression::Kind::kOp;
    if (++ops_ > kMaxExpressionOps) {
      in_.Fail(in_.position(), ResourceExhausted("there may be at most ",
                                                 kMaxExpressionOps, " ops"));
    }
    in_.Expect("(");
    if (!in_.ok()) return;
    in_.List(")", [&] {
      if (call.is_open) in_.Expected("\")\" after \"...\"");
      if (in_.Accept("...")) {
        call.is_open = true;
      } else if (text::AtAssignment(in_)) {
        std::string name = text::ReadAttributeName(in_);
        call.attributes.push_back(
            {std::move(name), text::ReadAttributeValue(in_)});
      } else if (call.attributes.empty()) {
        call.operands.push_back(Read());
      } else {
        in_.Expected("an attribute, since operands come first");
      }
    });
  }

  text::Scanner& in_;
  int ops_ = 0;
};

}  // namespace

absl::StatusOr<Expression> ParseExpression(std::string_view text) {
  text::Scanner in(text);
  Expression expression = ExpressionParser(in).Read();
  if (!in.AtEnd()) in.Expected("the end of the text");
  GE_RETURN_IF_ERROR(in.status());
  return expression;
}

}  // namespace ge::ir
