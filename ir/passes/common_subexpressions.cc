#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/ops/structural.h"
#include "ir/passes/passes.h"

namespace ge::ir::passes {
namespace {

// Larger constants are not read just to compare them.
constexpr int64_t kMaxComparedElements = 64;

// Abseil's tables do not survive a failed allocation while they grow, so ours
// start large enough.
size_t RoomFor(size_t entries) { return 2 * entries + 1; }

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
  const Values constants = rewriter.graph().constants();
  absl::flat_hash_map<std::string, Value*> seen(RoomFor(constants.size()));
  for (Value* constant : constants) {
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

// Equal for nodes that compute the same. `key` is room to work in.
size_t HashOf(const Node& node, std::string& key) {
  key = node.op().name();
  for (const Value* operand : node.operands()) {
    AppendBytes(key, operand ? operand->id() : SIZE_MAX);
  }
  for (const Attribute& attribute : node.op().attributes()) {
    key += attribute.name + std::visit(AttributeText(), attribute.value);
  }
  return std::hash<std::string>()(key);
}

}  // namespace

// f(x), f(x) => f(x), and the same for small constants.
absl::Status CommonSubexpressions(Rewriter& rewriter) {
  MergeConstants(rewriter);
  // A node in here is never removed: only later ones are, and their operands
  // stay in use by their twins.
  absl::flat_hash_map<size_t, Node*> seen(
      RoomFor(rewriter.graph().nodes().size()));
  std::string key;
  const auto merge = [&](Node& root, Rewriter& r) {
    // The body of a Fused node may hold a random op.
    if (root.op().traits().random || root.Is<Fused>() ||
        std::ranges::none_of(root.results(), &Value::is_used)) {
      return;
    }
    const auto [first, is_new] = seen.emplace(HashOf(root, key), &root);
    if (!is_new && first->second->operands() == root.operands() &&
        Identical(first->second->op(), root.op())) {
      r.Replace(first->second->results());
    }
  };
  return rewriter.Apply({merge});
}

}  // namespace ge::ir::passes
