#include <algorithm>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "ir/ops/structural.h"
#include "ir/passes/passes.h"

namespace ge::ir::passes {
namespace {

// Larger constants are not read just to compare them.
constexpr int64_t kMaxComparedElements = 64;

void AppendBytes(std::string& key, const auto& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

// Equal keys mean equal constants.
std::string KeyOf(const Value& constant) {
  const ValueType& type = constant.type;
  const int64_t count = type.ElementCount().value();
  std::string key;
  if (count < 0 || count > kMaxComparedElements || type.storage ||
      !constant.constant()->tensor().ok()) {
    AppendBytes(key, constant.constant().get());
    return "@" + key;
  }
  const Buffer& data = constant.constant()->tensor()->GetData();
  key = ToString(type);
  AppendBytes(key, type.format);
  key.insert(key.end(), data.data(), data.data() + data.size());
  return key;
}

void MergeConstants(Rewriter& rewriter) {
  std::unordered_map<std::string, Value*> seen;
  for (Value* constant : rewriter.graph().constants()) {
    const auto [first, is_new] = seen.emplace(KeyOf(*constant), constant);
    if (!is_new) rewriter.ReplaceUses(*constant, *first->second);
  }
}

struct AttributeText {
  template <typename T>
  std::string operator()(const std::vector<T>& list) const {
    return FormatList(list);
  }
  std::string operator()(const GraphPtr& /*graph*/) const { return ""; }
  std::string operator()(const auto& value) const { return StrCat(value); }
};

// Nodes that compute the same have equal keys.
std::string KeyOf(const Node& node) {
  std::string key(node.op().name());
  for (const Value* operand : node.operands()) {
    AppendBytes(key, operand ? operand->id() : SIZE_MAX);
  }
  for (const Attribute& attribute : node.op().attributes()) {
    key += attribute.name + std::visit(AttributeText(), attribute.value);
  }
  return key;
}

}  // namespace

// f(x), f(x) => f(x), and the same for small constants.
absl::Status CommonSubexpressions(Rewriter& rewriter) {
  MergeConstants(rewriter);
  // A node in here is never removed: only later ones are, and their operands
  // stay in use by their twins.
  std::unordered_map<std::string, Node*> seen;
  seen.reserve(rewriter.graph().nodes().size());
  const auto merge = [&seen](Node& root, Rewriter& r) {
    // The body of a Fused node may hold a random op.
    if (root.op().traits().random || root.Is<Fused>() ||
        std::ranges::none_of(root.results(), &Value::is_used)) {
      return;
    }
    const auto [first, is_new] = seen.emplace(KeyOf(root), &root);
    if (!is_new && Identical(first->second->op(), root.op())) {
      r.Replace(first->second->results());
    }
  };
  return rewriter.Apply({merge});
}

}  // namespace ge::ir::passes
