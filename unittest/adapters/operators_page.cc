// Prints docs/operators.md from the op and bridge registries. With
// "--check FILE", fails unless that file is current.

#include <cstdio>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "adapters/bridge_registry.h"
#include "base/file_bytes.h"
#include "ir/evaluate.h"
#include "ir/ops/registry.h"
#include "ir/ops/schema.h"
#include "ir/text/attributes.h"

namespace ge {
namespace {

constexpr std::string_view kCommand =
    "ninja -C build unittest/adapters/operators_page && "
    "build/unittest/adapters/operators_page > docs/operators.md";

constexpr std::string_view kIntroduction = R"(# Operators

Gearshift imports a model by lowering each of its operators onto the ops of its own [intermediate representation](ir.md), the IR.
This page first lists the operators that each importer reads. It then describes [the IR's ops](#the-irs-ops), which you use when you
build a graph in code or write a `.getxt` file.

The page is generated from the source, so do not edit it. To bring it up to date, run:
)";

constexpr std::string_view kConventions = R"(
## The IR's ops

Each entry shows the op's operands in order, says what it computes, and lists its attributes with their defaults.
Many ops resemble the ONNX operator of the same name, but their operands, attributes and defaults may differ.

```
x: f32[1,3,8,8]
filter = f32[4,3,3,3] {0.5}
y = Conv(x, filter, strides=[2,2], pads=[1,1,1,1])
```

These rules hold for every op, unless its entry says otherwise.

- An operand marked `?` is optional. Leave it out, or write `_` for it in [text](ir.md#the-text-form) if a later operand follows.
  A name marked `...` stands for any number of operands, including none.
- "`x` of [N, C]" means that `x` has that shape. A letter stands for the same extent throughout an entry.
- An op that only moves elements takes every data type, and strings. One that computes takes floats and integers, unless it asks for a float.
- There is one result, which has the data type of the first operand. Operands that hold data must share one data type, because no op
  converts them implicitly.
- A negative axis counts from the last axis.
- Indices, and the integer vectors and scalars that give shapes, axes and counts, are int32 or int64. A negative index counts from the end,
  and an index that is out of range is an error. A scalar may be any tensor with one element.
- An attribute that turns something on is 0 or 1, and its description says what 1 does. Data types have their
  [short names](ir.md#types), such as `f32`. An unknown attribute or choice gets an error that lists the right ones.
- The operands of an elementwise op broadcast as in NumPy. Integer arithmetic wraps around, and NaN propagates.

An op's kind tells the passes what it can be fused with. A *view* gives the same bytes another shape, an *injective* op copies each
element of its result from an operand, a *contraction* is a convolution or a matrix product, and a *shape query* reads no data.
)";

// One line for each first letter, so that a new name changes only that.
std::string ListByLetter(const std::vector<std::string>& names) {
  std::map<char, std::vector<std::string>> by_letter;
  for (const std::string& name : names) by_letter[name[0]].push_back(name);
  std::string text;
  for (const auto& [letter, group] : by_letter) {
    text += StrCat("- ", StrJoin(group, ", "), "\n");
  }
  return text;
}

std::string DescribeBridge(const Bridge& bridge) {
  std::map<std::string, std::vector<std::string>> by_domain;
  for (const std::string& type : bridge.OperatorTypes()) {
    const size_t name = type.rfind('.') + 1;
    by_domain[type.substr(0, name > 0 ? name - 1 : 0)].push_back(
        type.substr(name));
  }
  std::string text;
  for (const auto& [domain, names] : by_domain) {
    text += StrCat("\n## ", bridge.front_end(), domain.empty() ? "" : ": ",
                   domain, " (", names.size(), ")\n\n", ListByLetter(names));
  }
  if (bridge.omissions().empty()) return text;
  text += StrCat("\n## Left out of ", bridge.front_end(),
                 "\n\nThese are all the operators that ONNX Runtime has a CPU "
                 "kernel for and Gearshift does not run, and a few more.\n\n"
                 "| Operators | Why, and what to do |\n|---|---|\n");
  for (const auto& [types, reason] : bridge.omissions()) {
    text += StrCat("| ", StrJoin(types, ", "), " | ", reason, " |\n");
  }
  return text;
}

std::string Code(std::string_view text) { return StrCat("`", text, "`"); }

// "a", "a and b", "a, b and c".
std::string JoinWith(std::string_view word, std::vector<std::string> items) {
  if (items.size() < 2) return StrJoin(items, "");
  const std::string last = std::move(items.back());
  items.pop_back();
  return StrCat(StrJoin(items, ", "), " ", word, " ", last);
}

std::string DescribeAttribute(const ir::AttributeSchema& attribute) {
  // A subgraph has no default that could be written down.
  const bool is_graph =
      std::holds_alternative<ir::GraphPtr>(attribute.default_value);
  const std::string setting =
      is_graph
          ? attribute.name
          : StrCat(attribute.name, "=",
                   ir::text::FormatAttributeValue(attribute.default_value));
  std::vector<std::string> choices;
  for (const std::string_view name : attribute.choices)
    choices.push_back(Code(name));
  return StrCat(
      "- ", Code(setting),
      choices.empty() ? "" : StrCat(" (", JoinWith("or", choices), ")"), ": ",
      attribute.meaning, "\n");
}

// Asks the shape rule of an elementwise op which data types it takes. Where and
// Cast name theirs in their meanings, and give an empty list here.
std::vector<std::string> AcceptedTypes(const ir::OpDefinition& definition) {
  const ir::OpTraits& traits = *definition.traits;
  std::vector<std::string> accepted;
  if (traits.kind != ir::OpKind::kElementwise || traits.min_operands > 2)
    return accepted;
  const ir::OpPtr op = *definition.from_attributes({});
  for (const auto& [dtype, name] :
       {std::pair(DT_FLOAT, "floats"), std::pair(DT_INT32, "integers"),
        std::pair(DT_BOOL, "bool")}) {
    const auto type = ir::ValueType::Tensor(dtype, ir::Dims());
    const std::vector<const ir::ValueType*> types(traits.min_operands, &type);
    if (InferOp(*op, ir::Operands(types)).ok()) accepted.emplace_back(name);
  }
  return accepted;
}

std::string_view DescribeKind(ir::OpKind kind) {
  switch (kind) {
    case ir::OpKind::kElementwise:
      return "an elementwise op";
    case ir::OpKind::kView:
      return "a view";
    case ir::OpKind::kInjective:
      return "an injective op";
    case ir::OpKind::kReduction:
      return "a reduction";
    case ir::OpKind::kContraction:
      return "a contraction";
    case ir::OpKind::kShapeQuery:
      return "a shape query";
    case ir::OpKind::kOther:
      break;
  }
  return "";
}

// Returns a sentence for each trait that a user can notice.
std::vector<std::string> DescribeTraits(const ir::OpDefinition& definition,
                                        const ir::OpSchema& schema) {
  const ir::OpTraits& traits = *definition.traits;
  std::vector<std::string> notes;
  if (traits.kind != ir::OpKind::kOther) {
    const std::string types = JoinWith("and", AcceptedTypes(definition));
    notes.push_back(StrCat("It is ", DescribeKind(traits.kind),
                           types.empty() ? "" : " on ", types, "."));
  }
  std::vector<std::string> shaping;
  for (const ir::OperandSchema& operand : schema.operands) {
    if (operand.sets_shape) shaping.push_back(Code(operand.name));
  }
  if (!shaping.empty()) {
    notes.push_back(StrCat("The result's shape depends on the contents of ",
                           JoinWith("and", shaping), "."));
  }
  if (traits.data_dependent)
    notes.emplace_back("The result's shape is known only at run time.");
  if (traits.takes_containers && traits.max_operands == ir::kVariadic)
    notes.emplace_back("Sequences and optionals may be among its operands.");
  if (traits.kind == ir::OpKind::kElementwise &&
      traits.strings != ir::Strings::kRefused)
    notes.emplace_back("It takes strings too.");
  if (traits.random) notes.emplace_back("It is never folded into a constant.");
  return notes;
}

std::string DescribeOp(const ir::OpDefinition& definition) {
  const ir::OpSchema op = SchemaOf(definition);
  std::string text =
      StrCat("\n### ", op.name, "\n\n`", op.name, "(",
             definition.traits->operands, ")`\n\n", op.meaning, "\n");
  const std::vector<std::string> notes = DescribeTraits(definition, op);
  if (!notes.empty()) text += StrCat(StrJoin(notes, " "), "\n");
  if (!op.attributes.empty())
    text += StrCat("\n", StrJoin(op.attributes, "", DescribeAttribute));
  return text;
}

std::string Page() {
  std::string text = StrCat(kIntroduction, "\n```\n", kCommand, "\n```\n");
  for (const Bridge* bridge : Bridges()) text += DescribeBridge(*bridge);
  std::vector<std::string> names;
  for (const ir::OpDefinition& op : ir::BuiltinOps())
    names.emplace_back(op.traits->name);
  text += StrCat(kConventions, "\nThere are ", names.size(), " ops:\n\n",
                 ListByLetter(names));
  for (const ir::OpDefinition& op : ir::BuiltinOps()) text += DescribeOp(op);
  return text;
}

}  // namespace
}  // namespace ge

int main(int argc, char** argv) {
  const std::string page = ge::Page();
  if (argc != 3 || std::string_view(argv[1]) != "--check") {
    return std::fputs(page.c_str(), stdout) < 0 ? 1 : 0;
  }
  const auto file = ge::FileBytes::Open(argv[2]);
  if (file.ok() && *file->ReadString() == page) return 0;
  std::fputs(ge::StrCat(argv[2], " is out of date. Run\n  ", ge::kCommand, "\n")
                 .c_str(),
             stderr);
  return 1;
}
