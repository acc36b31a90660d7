#include "ir/passes/user_passes.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/ascii.h"
#include "base/fork.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/structural.h"
#include "ir/passes/rewriter.h"

namespace ge::ir {
namespace {

struct UserPass {
  Pass pass;
  std::string after;  // The exact name of a built-in pass, or empty.
};

struct UserPassList {
  static UserPassList& Get() {
    static auto* const kList = new UserPassList;
    return *kList;
  }
  static std::vector<UserPass> Copy() {
    const std::lock_guard lock(Get().mutex);
    return Get().passes;
  }

  ProcessMutex mutex;
  std::vector<UserPass> passes;
};

// Names appear in lists with commas, and in the names of files.
bool IsPassName(const std::string& name) {
  return !PassKey(name).empty() && std::ranges::all_of(name, [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  });
}

Passes WithoutUserPasses(Passes passes) {
  for (const UserPass& own : UserPassList::Copy()) {
    std::erase_if(passes,
                  [&](const Pass& p) { return p.name == own.pass.name; });
  }
  return passes;
}

absl::Status RunInBodiesToo(const Pass& pass, Rewriter& rewriter) {
  for (const Node& node : rewriter.graph().nodes()) {
    if (!node.Is<If>() && !node.Is<Loop>() && !node.Is<Fused>()) continue;
    Attributes attributes = node.op().attributes();
    for (Attribute& attribute : attributes) {
      auto* body = std::get_if<GraphPtr>(&attribute.value);
      if (body == nullptr) continue;
      auto copy = std::make_shared<Graph>((*body)->Clone());
      Rewriter inner(*copy, rewriter.folding_budget());
      GE_RETURN_IF_ERROR(RunInBodiesToo(pass, inner));
      if (!inner.changed()) continue;
      *body = std::move(copy);
      GE_ASSIGN_OR_RETURN(OpPtr op, MakeOp(node.op().name(), attributes));
      rewriter.Edit().SetOp(*node.result()->producer(), std::move(op));
    }
  }
  return pass.run(rewriter);
}

}  // namespace

absl::Status RegisterPass(Pass pass, const std::string& after) {
  if (!IsPassName(pass.name)) {
    return InvalidArgument(
        "a pass's name must be letters, digits, '_', '-' and '.', got ",
        Quoted(pass.name));
  }
  const std::string key = PassKey(pass.name);
  if (key == "all" || key == "default" ||
      FindPass(pass.name, WithoutUserPasses(DefaultPasses())).ok()) {
    return absl::AlreadyExistsError(
        StrCat("the name ", Quoted(pass.name), " is that of a built-in pass"));
  }
  UserPass added = {std::move(pass)};
  if (!after.empty()) {
    GE_ASSIGN_OR_RETURN(
        const Pass leader,
        FindPass(after, WithoutUserPasses(SimplificationPasses())));
    added.after = leader.name;
  }
  UserPassList& list = UserPassList::Get();
  // The pass that goes is destroyed after the lock, since that runs user code.
  const std::lock_guard lock(list.mutex);
  const auto same = std::ranges::find(
      list.passes, key, [](const UserPass& p) { return PassKey(p.pass.name); });
  std::swap(same != list.passes.end() ? *same : list.passes.emplace_back(),
            added);
  return absl::OkStatus();
}

Passes AllPasses() {
  Passes all = WithoutUserPasses(DefaultPasses());
  for (const UserPass& own : UserPassList::Copy()) {
    all.push_back({own.pass.name, std::bind_front(RunInBodiesToo, own.pass)});
  }
  return all;
}

Passes WithFollowers(Passes passes) {
  std::vector<UserPass> waiting = UserPassList::Copy();
  Passes all;
  for (Pass& pass : passes) {
    const std::string name = pass.name;
    all.push_back(std::move(pass));
    for (UserPass& own : waiting) {
      if (own.after != name) continue;
      all.push_back(std::move(own.pass));
      own.after.clear();
    }
  }
  return all;
}

bool HasFollowers() {
  return std::ranges::any_of(UserPassList::Copy(), [](const UserPass& own) {
    return !own.after.empty();
  });
}

std::string PassKey(std::string_view name) {
  std::string key;
  for (const char c : name) {
    if (c != '-' && c != '_' && c != ' ') key += absl::ascii_tolower(c);
  }
  if (key.ends_with("pass")) key.resize(key.size() - 4);
  return key;
}

}  // namespace ge::ir
