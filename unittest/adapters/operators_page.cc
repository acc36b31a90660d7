// Prints docs/operators.md from the op and bridge registries. With
// "--check FILE", fails unless that file is current.

#include <array>
#include <cstdio>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/bridge_registry.h"
#include "base/file_bytes.h"
#include "ir/ops/registry.h"
#include "ir/text/attributes.h"

namespace ge {
namespace {

constexpr std::string_view kCommand =
    "ninja -C build unittest/adapters/operators_page && "
    "build/unittest/adapters/operators_page > docs/operators.md";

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
  return text;
}

std::string DescribeAttribute(const ir::Attribute& attribute) {
  return StrCat("`", attribute.name, "=",
                ir::text::FormatAttributeValue(attribute.value), "`");
}

std::string DescribeOp(const ir::OpDefinition& definition) {
  const ir::OpTraits& op = *definition.traits;
  constexpr std::array<std::string_view, 7> kKinds = {
      "elementwise", "view",        "injective", "reduction",
      "contraction", "shape query", "other"};
  std::string operands = StrCat(op.min_operands);
  if (op.max_operands == ir::kVariadic) {
    operands += " or more";
  } else if (op.max_operands != op.min_operands) {
    operands += StrCat(" to ", op.max_operands);
  }
  std::vector<std::string_view> notes;
  if (op.shape_operands != 0) notes.emplace_back("an operand sets the shape");
  if (op.data_dependent) notes.emplace_back("only the run tells the shape");
  if (op.takes_containers) notes.emplace_back("takes sequences and optionals");
  if (op.random) notes.emplace_back("never folded");
  return StrCat("| ", op.name, " | ", kKinds.at(static_cast<size_t>(op.kind)),
                " | ", operands, " | ",
                StrJoin(definition.defaults(), ", ", DescribeAttribute), " | ",
                StrJoin(notes, "; "), " |\n");
}

std::string Page() {
  std::string text = StrCat(
      "# Operators\n\nThe operators that the bridges read, and the IR's ops "
      "that they are lowered onto. This page is generated:\n\n```\n",
      kCommand, "\n```\n");
  for (const Bridge* bridge : Bridges()) text += DescribeBridge(*bridge);
  text += StrCat(
      "\n## The IR's ops (", ir::BuiltinOps().size(),
      ")\n\nAttributes are shown with their defaults, as in [text](ir.md). A "
      "wrong choice for one gets an error that lists the right ones.\nThe "
      "headers in `ir/ops/` give the "
      "meaning of each op.\n\n| Op | Kind | Operands | Attributes | Notes |\n"
      "|---|---|---|---|---|\n");
  for (const ir::OpDefinition& op : ir::BuiltinOps()) {
    text += DescribeOp(op);
  }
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
