#include "ir/passes/rewriter.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "base/logging.h"
#include "ir/evaluate.h"
#include "ir/verifier.h"

namespace ge::ir {
namespace {

// Bounds the work that one node of the graph can cause, whatever the rules do.
constexpr int kMaxRewritesPerNode = 256;

bool TouchesStorage(const Node& node) {
  const auto stored = [](const Value* v) { return v && v->type.storage; };
  return std::ranges::any_of(node.operands(), stored) ||
         std::ranges::any_of(node.results(), stored);
}

// Rules are written for numbers. They may still fold constants, and inline.
bool ComputesOnStrings(const Node& node) {
  const auto is_constant = [](const Value* v) { return !v || v->constant(); };
  return TouchesStrings(node) && !node.op().traits().takes_containers &&
         !std::ranges::all_of(node.operands(), is_constant);
}

bool IsUsed(const Node& node) {
  return std::ranges::any_of(node.results(), &Value::is_used);
}

int Precision(const Dim& dim) {
  if (dim.is_constant()) return 2;
  return dim.is_unknown() ? 0 : 1;
}

// Takes from `other` the entries that say more.
void Sharpen(std::optional<Dims>& dims, const std::optional<Dims>& other) {
  if (!dims) dims = other;
  if (!other || dims->size() != other->size()) return;
  for (size_t i = 0; i < dims->size(); ++i) {
    if (Precision((*other)[i]) > Precision((*dims)[i]))
      (*dims)[i] = (*other)[i];
  }
}

// Adds what `known`, another type of the same value, says.
void Sharpen(ValueType& type, const ValueType& known) {
  Sharpen(type.shape, known.shape);
  Sharpen(type.elements, known.elements);
  if (type.format == FORMAT_ND) type.format = known.format;
  if (type.size == 0) type.size = known.size;
}

bool SpelledAlike(const std::optional<Dims>& a, const std::optional<Dims>& b) {
  if (!a || !b) return !a && !b;
  return std::ranges::equal(*a, *b, [](const Dim& x, const Dim& y) {
    return x == y || (x.is_unknown() && y.is_unknown());
  });
}

bool SpelledAlike(const ValueType& a, const ValueType& b) {
  return SpelledAlike(a.shape, b.shape) && SpelledAlike(a.elements, b.elements);
}

// Moves the shorter list, so that merging along a chain is not quadratic.
void MergeNames(std::vector<std::string>& into, std::vector<std::string> from) {
  if (into.size() < from.size()) into.swap(from);
  std::ranges::move(from, std::back_inserter(into));
}

// Drops the repeats that arise where one node of the model became several. Long
// lists are left alone, to keep this cheap.
void TidySources(Node& node) {
  constexpr size_t kMaxTidied = 64;
  if (node.sources.size() > kMaxTidied) return;
  std::vector<std::string> distinct;
  for (std::string& name : node.sources) {
    if (name != node.name && std::ranges::count(distinct, name) == 0) {
      distinct.push_back(std::move(name));
    }
  }
  node.sources = std::move(distinct);
}

}  // namespace

void Rewriter::IdSet::Insert(size_t id) {
  if (id >= bits_.size()) bits_.resize(2 * id + 1);
  bits_[id] = true;
}

absl::Status Rewriter::Apply(std::initializer_list<Rule> rules) {
  stale_ = {};
  const size_t old_id_limit = graph_.id_limit();
  std::list<Node>& nodes = graph_.nodes();
  // A rule removes only the root and nodes before it, so `next` stays valid.
  for (auto next = nodes.begin(); next != nodes.end() && status_.ok();) {
    pending_.assign({{next, next->id()}});
    ++next;
    for (int i = 0; i < kMaxRewritesPerNode && !pending_.empty();) {
      const Pending node = pending_.back();
      pending_.pop_back();
      if (removed_.Contains(node.id)) continue;
      Visit(node.position, rules);
      if (replaced_) ++i;
    }
  }
  if (changed_ || graph_.id_limit() != old_id_limit) {
    graph_.RemoveUnusedConstants();
  }
  return status_;
}

void Rewriter::Visit(Position position, std::initializer_list<Rule> rules) {
  replaced_ = false;
  if (TouchesStorage(*position)) return;
  if (stale_.Contains(position->id())) RefreshTypes(*position);
  if (ComputesOnStrings(*position)) return;
  root_ = position;
  for (const Rule& rule : rules) {
    first_new_id_ = graph_.id_limit();
    builder_.reset();
    matched_.clear();
    rule(*position, *this);
    if (replaced_) return;
    for (const Pending& added : AddedNodes())
      graph_.RemoveNode(*added.position);
  }
}

void Rewriter::RefreshTypes(Node& node) {
  absl::StatusOr<Types> types =
      InferOp(node.op(), Operands(TypesOf(node.operands())));
  if (!types.ok() || types->size() != node.results().size()) return;
  for (Value* result : node.results()) {
    ValueType& type = (*types)[result->result_index()];
    if (type.dtype != result->type.dtype) continue;
    Sharpen(type, result->type);
    if (!SpelledAlike(type, result->type)) Refine(*result, std::move(type));
  }
}

void Rewriter::Refine(Value& result, ValueType type) {
  changed_ = true;
  result.type = std::move(type);
  MarkUsersStale(result);
}

void Rewriter::MarkUsersStale(const Value& value) {
  for (const Use& use : value.uses()) stale_.Insert(use.node->id());
}

// Last first.
std::vector<Rewriter::Pending> Rewriter::AddedNodes() const {
  std::vector<Pending> added;
  if (!builder_) return added;
  for (Position position = root_; position != graph_.nodes().begin();) {
    if ((--position)->id() < first_new_id_) break;
    added.push_back({position, position->id()});
  }
  return added;
}

bool Rewriter::Match(Value* value, const Pattern& pattern) {
  return Matches(value, pattern, &matched_);
}

bool Rewriter::Match(Node& node, const Pattern& pattern) {
  return node.results().size() == 1 && Match(node.result(), pattern);
}

bool Rewriter::CanCollapse() const {
  const auto is_matched = [&](const Use& use) {
    return std::ranges::find(matched_, use.node) != matched_.end();
  };
  const auto is_private = [&](const Value* value) {
    return !value->is_output() &&
           std::ranges::all_of(value->uses(), is_matched);
  };
  return std::ranges::all_of(matched_, [&](const Node* node) {
    return node == &*root_ || std::ranges::all_of(node->results(), is_private);
  });
}

Builder& Rewriter::builder() {
  if (!builder_) builder_.emplace(graph_, &*root_).set_node_name(root_->name);
  return *builder_;
}

void Rewriter::Replace(const Values& results) {
  Node& root = *root_;
  if (builder_ && !builder_->status().ok()) {
    ge::Log(Severity::kDebug, StrCat(Describe(root), " is not rewritten: ",
                                     builder_->status().message()));
    return;
  }
  const auto fits = [](const Value* old, const Value* heir) {
    return !Contradict(old->type, heir->type);
  };
  if (!std::ranges::equal(root.results(), results, fits)) {
    status_.Update(Internal(Describe(root), ": its replacement gives ",
                            StrJoin(results, ", ", [](const Value* value) {
                              return ToString(value->type);
                            })));
    return;
  }
  changed_ = replaced_ = true;
  const std::vector<Pending> added = AddedNodes();
  pending_.insert(pending_.end(), added.begin(), added.end());
  for (size_t i = 0; i < results.size(); ++i) {
    HandOver(*root.result(i), *results[i]);
  }

  Node* heir = results.empty() ? nullptr : results[0]->producer();
  const size_t heir_id = heir ? heir->id() : 0;
  std::vector<std::string> names = RemoveIfUnused(root);
  for (const auto& [position, id] : added) {
    if (!removed_.Contains(id)) RemoveIfUnused(*position);
  }
  if (heir == nullptr || removed_.Contains(heir_id)) return;
  MergeNames(heir->sources, std::move(names));
  TidySources(*heir);
}

void Rewriter::HandOver(Value& old, Value& heir) {
  const bool is_new = heir.id() >= first_new_id_;
  const bool takes_name = is_new ? !old.name.empty() : heir.name.empty();
  if (takes_name && !heir.is_input()) heir.name = old.name;
  if (is_new && !heir.constant()) Sharpen(heir.type, old.type);
  if (!SpelledAlike(heir.type, old.type)) MarkUsersStale(old);
  ReplaceUses(old, heir);
}

void Rewriter::ReplaceUses(Value& from, Value& to) {
  changed_ = true;
  if (from.is_output()) {
    const std::vector<Output>& outputs = graph_.outputs();
    const bool is_first = output_indices_.empty();
    output_indices_.resize(graph_.id_limit());
    for (size_t i = 0; is_first && i < outputs.size(); ++i) {
      output_indices_[outputs[i].value->id()].push_back(i);
    }
    for (const size_t i : std::exchange(output_indices_[from.id()], {})) {
      if (i >= outputs.size() || outputs[i].value != &from) continue;
      graph_.SetOutput(i, &to);
      output_indices_[to.id()].push_back(i);
    }
  }
  graph_.ReplaceUses(from, to);
}

std::vector<std::string> Rewriter::RemoveIfUnused(Node& start) {
  std::vector<std::string> names;
  if (IsUsed(start)) return names;
  const auto is_shape_arithmetic = [](const Node& node) {
    return !node.results().empty() && node.result()->type.elements.has_value();
  };
  const bool keeps_all = is_shape_arithmetic(start);
  for (std::vector<Node*> unused = {&start}; !unused.empty();) {
    Node& node = *unused.back();
    unused.pop_back();
    for (size_t i = 0; i < node.operands().size(); ++i) {
      Value* operand = node.operand(i);
      graph_.SetOperand(node, i, nullptr);
      if (operand == nullptr || operand->is_used()) continue;
      if (operand->constant()) {
        graph_.RemoveConstant(*operand);
      } else if (operand->producer() && !IsUsed(*operand->producer())) {
        unused.push_back(operand->producer());
      }
    }
    // Shape arithmetic that dies with a node is no part of what it computed.
    if (keeps_all || !is_shape_arithmetic(node)) {
      MergeNames(names, std::move(node.sources));
      if (!node.name.empty()) names.push_back(std::move(node.name));
    }
    removed_.Insert(node.id());
    graph_.RemoveNode(node);
  }
  return names;
}

const GeTensor* Rewriter::Read(const Value* value) {
  if (!value || !value->constant() || !value->constant()->has_data()) {
    return nullptr;
  }
  const absl::StatusOr<GeTensor>& tensor = value->constant()->tensor();
  if (tensor.ok()) return &*tensor;
  status_.Update(
      WithContext(tensor.status(), StrCat("weight ", Quoted(value->name))));
  return nullptr;
}

const Rewriter::InputAxis* Rewriter::FindSymbol(const std::string& symbol) {
  if (!symbols_) {
    symbols_.emplace();
    for (const Input& input : graph_.inputs()) {
      const ValueType& type = input.value->type;
      if (!type.is_tensor() || type.storage) continue;
      for (int64_t axis = 0; axis < type.rank(); ++axis) {
        if (const auto name = (*type.shape)[axis].symbol()) {
          symbols_->emplace(*name, InputAxis{input.value, axis});
        }
      }
    }
  }
  const auto found = symbols_->find(symbol);
  return found == symbols_->end() ? nullptr : &found->second;
}

}  // namespace ge::ir
