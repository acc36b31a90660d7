// RegisterPass: an ext::Pass as a rule of the rewriter.
#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <variant>

#include "api/cpp/extension/calls.h"
#include "api/cpp/views.h"
#include "ir/passes/user_passes.h"
#include "ir/passes/user_rule.h"

namespace ge::inline v2::ext {
namespace {

absl::StatusOr<ir::GraphPtr> ReplaceMatch(
    const decltype(Pass::replace)& replace, const ir::Match& found) {
  const Graph graph = GraphAccess::Wrap(found.graph);
  Match match;
  for (const auto& [name, value] : found.values) {
    match.emplace(name, ViewAccess::Of(GraphAccess::IndexOf(graph), value));
  }
  Editor editor(graph);
  GE_ASSIGN_OR_RETURN(const Value result, api::Guarded([&] {
                        return api::FromPublic(replace(editor, match));
                      }));
  if (result == Value{}) return nullptr;
  GE_RETURN_IF_ERROR(api::FromPublic(editor.Output("result", result)));
  GE_ASSIGN_OR_RETURN(const Graph built, api::FromPublic(editor.Build()));
  const ir::GraphPtr& heir = GraphAccess::Unwrap(built);
  const auto name = [](const ir::Input& input) { return input.value->name; };
  if (heir->outputs().size() != 1 ||
      !std::ranges::equal(heir->inputs(), found.graph->inputs(), {}, name,
                          name)) {
    return InvalidArgument(
        "a pass cannot change the inputs or outputs of its match");
  }
  return heir;
}

}  // namespace

Status RegisterPass(Pass pass) {
  return api::AtBorder([&] {
    if (pass.replacement.empty() == !pass.replace) {
      return InvalidArgument("a pass needs one of replacement and replace");
    }
    std::variant<std::string, ir::Replacer> heir = pass.replacement;
    if (pass.replace) {
      heir =
          ir::Replacer(std::bind_front(ReplaceMatch, std::move(pass.replace)));
    }
    absl::StatusOr<ir::Pass> rule =
        ir::MakeUserRule(pass.name, pass.pattern, heir);
    if (!rule.ok())
      return WithContext(rule.status(), "pass " + Quoted(pass.name));
    return ir::RegisterPass(*std::move(rule), pass.after);
  });
}

}  // namespace ge::inline v2::ext
