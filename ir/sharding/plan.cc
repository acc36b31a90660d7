// A dynamic programme over the nodes in their order. Its state is how the
// values that are still to be read are held, so it is exact wherever few are
// alive at once; elsewhere it follows the cheapest kBeamWidth states.

#include "ir/sharding/plan.h"

#include <algorithm>
#include <numeric>

#include "base/strings.h"

namespace ge::ir {
namespace {

constexpr size_t kBeamWidth = 128;
// What every symbol counts as when costs are compared.
constexpr int64_t kTypicalExtent = 64;

// Costs are in bytes received.
constexpr double kLatency = 4096;
// For each byte that all ranks compute, or slice. These only break ties.
constexpr double kRepeatCost = 1.0 / 64;
constexpr double kSliceCost = 1.0 / 256;

double TypicalBytes(const ValueType& type) {
  double bytes = ElementSize(type.dtype);
  for (const Dim& extent : type.shape.value_or(Dims())) {
    const Dim typical =
        extent.Substitute([](std::string_view) { return kTypicalExtent; });
    bytes *= static_cast<double>(std::max<int64_t>(typical.value(), 1));
  }
  return bytes;
}

// Terms of a narrower type would be rounded before they are added.
bool CanBeSummed(DataType dtype) {
  return dtype == DT_FLOAT || dtype == DT_DOUBLE || dtype == DT_INT32 ||
         dtype == DT_INT64;
}

// A value that is still to be read, and was not produced whole.
struct Held {
  size_t id;
  Sharding::Kind kind;
  int64_t axis;
  int64_t units;  // The most that its producers allow; -1 if symbolic.
  bool made_whole = false;

  Sharding sharding() const { return {kind, axis}; }
  auto operator<=>(const Held&) const = default;
};
using State = std::vector<Held>;  // Sorted by id.

Held* Find(State& state, const Value* value) {
  if (value == nullptr) return nullptr;
  const auto found =
      std::ranges::lower_bound(state, value->id(), {}, &Held::id);
  return found != state.end() && found->id == value->id() ? &*found : nullptr;
}

// What it costs to have `value` whole from now on.
double MakeWhole(State& state, const Value* value) {
  Held* held = Find(state, value);
  if (held == nullptr || std::exchange(held->made_whole, true)) return 0;
  const int trips = held->sharding().is_partial() ? 2 : 1;
  return kLatency + trips * TypicalBytes(value->type);
}

// The last of a chain of choices, one for each node.
struct Choice {
  size_t previous = 0;  // Among the choices for the node before.
  int cut = -1;
  std::vector<bool> direct;
};

struct Path {
  State state;
  double cost = 0;
  Choice choice;
};

class Planner {
 public:
  Planner(const Graph& graph, Policy policy, int64_t ranks)
      : graph_(graph),
        extents_(InputExtentsOf(graph)),
        plan_{.policy = policy, .ranks = ranks},
        last_reader_(graph.id_limit()) {
    plan_.steps.resize(graph.id_limit());
    plan_.holdings.resize(graph.id_limit());
  }

  ShardingPlan Run() && {
    for (const Node& node : graph_.nodes()) {
      plan_.steps[node.id()].from_shapes = FollowsFromShapes(node);
      if (plan_.steps[node.id()].from_shapes) continue;
      nodes_.push_back(&node);
      for (const Value* operand : node.operands()) {
        if (operand != nullptr) last_reader_[operand->id()] = &node;
      }
    }
    std::vector<Path> paths = {{.state = SplitInputs()}};
    for (const Node* node : nodes_) paths = Extend(paths, *node);
    RecordCheapest();
    AgreeOnUnits();
    MarkCollectives();
    return std::move(plan_);
  }

 private:
  bool FollowsFromShapes(const Node& node) const {
    const ValueType& type = node.result()->type;
    return node.op().traits().kind == OpKind::kShapeQuery && type.elements &&
           type.StaticShape() && FollowFrom(extents_, *type.elements);
  }

  State SplitInputs() {
    State state;
    if (plan_.policy != Policy::kData) return state;
    for (const auto& [value, default_value] : graph_.inputs()) {
      const ValueType& type = value->type;
      if (default_value || !type.is_tensor() || type.storage) continue;
      const Dim rows = type.dim(0);
      if (plan_.batch.is_unknown() && (rows.symbol() || rows.value() > 0)) {
        plan_.batch = rows;
      }
      if (rows != plan_.batch || rows == 1) continue;
      plan_.holdings[value->id()] = {Sharding::SplitOn(0), rows};
      state.push_back({value->id(), Sharding::Kind::kSplit, 0, rows.value()});
    }
    if (state.empty()) plan_.batch = Dim();
    std::ranges::sort(state);
    return state;
  }

  // Whether ranks can work out their shares under `cut`, whatever they hold.
  bool IsFeasible(const Node& node, const Cut& cut) const {
    const ValueType& result = node.result()->type;
    if (cut.results.is_partial() && !CanBeSummed(result.dtype)) return false;
    if (cut.operand(0).is_partial()) return true;
    const bool by_batch = plan_.policy == Policy::kData;
    if (by_batch ? !UnitSize(cut.units, plan_.batch) : cut.units.value() < 1) {
      return false;
    }
    if (cut.shape_operand && !FollowFrom(extents_, *result.shape)) return false;
    const auto divides = [&](const Value* value, Sharding sharding) {
      if (value == nullptr || !sharding.is_split()) return true;
      const Dim extent = value->type.dim(sharding.axis);
      return FollowFrom(extents_, {extent}) &&
             UnitSize(extent, by_batch ? plan_.batch : cut.units);
    };
    for (size_t i = 0; i < node.operands().size(); ++i) {
      if (!divides(node.operand(i), cut.operand(i))) return false;
    }
    return std::ranges::all_of(node.results(), [&](const Value* value) {
      return divides(value, cut.results);
    });
  }

  // Whether a value that is held so can be operand `index` under `cut`.
  bool Agrees(const Held& held, const Node& node, const Cut& cut,
              size_t index) const {
    if (held.sharding() != cut.operand(index)) return false;
    if (held.sharding().is_partial()) {
      return !held.made_whole &&
             node.operand(index)->type.shape == node.result()->type.shape;
    }
    // Coarser units must not leave ranks idle that would have had work.
    return plan_.policy == Policy::kData ||
           std::gcd(held.units, cut.units.value()) >=
               std::min(held.units, plan_.ranks);
  }

  // Whether `cut` may divide a node none of whose operands comes divided.
  bool MayStart(const Cut& cut) const {
    if (cut.operand(0).is_partial()) return false;
    if (plan_.policy == Policy::kModel) return cut.divides_weights;
    // A constant extent may equal the batch by chance.
    return plan_.batch.symbol() ||
           (cut.results == Sharding::SplitOn(0) && cut.units == plan_.batch);
  }

  // Whether the policy asks for a path like this one, if there is any.
  bool IsWanted(const Node& node, const Cut& cut, const Choice& choice) const {
    if (plan_.policy == Policy::kModel) return cut.divides_weights;
    if (std::ranges::count(choice.direct, true) > 0) {
      return !cut.operand(0).is_partial();
    }
    // After an op that mixed the batch, heavy work is divided again.
    return node.op().traits().kind == OpKind::kContraction &&
           cut.results.is_split();
  }

  // `path` after `node` has run under `cut`, or whole for null.
  std::optional<Path> Follow(Path path, const Node& node,
                             const Cut* cut) const {
    std::vector<bool>& direct = path.choice.direct;
    direct.assign(node.operands().size(), false);
    int64_t units = cut ? cut->units.value() : 0;
    for (size_t i = 0; i < direct.size(); ++i) {
      const Value* operand = node.operand(i);
      if (operand == nullptr || (cut && cut->shape_operand == i)) continue;
      const Held* held = Find(path.state, operand);
      direct[i] = cut && held && Agrees(*held, node, *cut, i);
      if (direct[i]) {
        units = std::gcd(units, held->units);
        continue;
      }
      path.cost += MakeWhole(path.state, operand);
      if (cut && cut->operand(i).is_split() && !operand->constant()) {
        path.cost += kSliceCost * TypicalBytes(operand->type);
      }
    }
    if (cut && std::ranges::count(direct, true) == 0 && !MayStart(*cut)) {
      return std::nullopt;
    }
    for (const Value* result : node.results()) {
      if (cut == nullptr) {
        path.cost += kRepeatCost * TypicalBytes(result->type);
        continue;
      }
      const Held held = {result->id(), cut->results.kind, cut->results.axis,
                         plan_.policy == Policy::kData ? -1 : units};
      path.state.insert(std::ranges::upper_bound(path.state, held), held);
      if (result->is_output()) path.cost += MakeWhole(path.state, result);
    }
    std::erase_if(path.state, [&](const Held& held) {
      const Node* reader = last_reader_[held.id];
      return reader == nullptr || reader == &node;
    });
    return path;
  }

  // The cheapest ways to each state after `node`, the very cheapest first.
  std::vector<Path> Extend(std::vector<Path>& paths, const Node& node) {
    const ShardingRule* rule = FindShardingRule(node);
    Cuts& cuts = cuts_.emplace_back(rule ? rule->cuts(node) : Cuts());
    std::erase_if(cuts, [&](const Cut& cut) { return !IsFeasible(node, cut); });

    std::vector<Path> next;
    for (size_t from = 0; from < paths.size(); ++from) {
      std::vector<Path> wanted;
      std::vector<Path> others;
      for (int i = -1; i < std::ssize(cuts); ++i) {
        paths[from].choice = {.previous = from, .cut = i};
        const Cut* cut = i < 0 ? nullptr : &cuts[i];
        std::optional<Path> path = Follow(paths[from], node, cut);
        if (!path) continue;
        (cut && IsWanted(node, *cut, path->choice) ? wanted : others)
            .push_back(*std::move(path));
      }
      std::ranges::move(wanted.empty() ? others : wanted,
                        std::back_inserter(next));
    }
    // Ties keep their order, so that every rank makes the same plan.
    std::vector<Path*> by_cost(next.size());
    std::iota(by_cost.begin(), by_cost.end(), next.data());
    std::ranges::sort(by_cost, {}, [](const Path* path) {
      return std::pair(path->cost, path);
    });

    std::vector<Path> kept;
    std::vector<Choice>& choices = choices_.emplace_back();
    for (Path* const candidate : by_cost) {
      Path& path = *candidate;
      if (kept.size() == kBeamWidth) break;
      if (std::ranges::count(kept, path.state, &Path::state) > 0) continue;
      choices.push_back(std::move(path.choice));
      kept.push_back(std::move(path));
    }
    return kept;
  }

  void RecordCheapest() {
    size_t index = 0;
    for (size_t i = nodes_.size(); i-- > 0;) {
      const Choice& choice = choices_[i][index];
      ShardingPlan::Division& step = plan_.steps[nodes_[i]->id()];
      step.direct = choice.direct;
      if (choice.cut >= 0) step.cut = cuts_[i][choice.cut];
      index = choice.previous;
    }
  }

  // Nodes that hand each other shares take units that suit them all.
  void AgreeOnUnits() {
    std::vector<size_t> leaders(graph_.id_limit());
    std::iota(leaders.begin(), leaders.end(), 0);
    const auto leader = [&](size_t id) {
      while (leaders[id] != id) id = leaders[id] = leaders[leaders[id]];
      return id;
    };
    std::vector<int64_t> units(graph_.id_limit());
    for (const Node* node : nodes_) {
      const ShardingPlan::Division& step = plan_.steps[node->id()];
      if (!step.cut || plan_.policy == Policy::kData) continue;
      units[node->id()] = step.cut->units.value();
      for (size_t i = 0; i < step.direct.size(); ++i) {
        if (!step.direct[i] || !step.cut->operand(i).is_split()) continue;
        const size_t other = leader(node->operand(i)->producer()->id());
        units[node->id()] = std::gcd(units[node->id()], units[other]);
        leaders[other] = node->id();
      }
    }
    for (const Node* node : nodes_) {
      ShardingPlan::Division& step = plan_.steps[node->id()];
      if (!step.cut) continue;
      step.units = plan_.policy == Policy::kData ? plan_.batch
                                                 : units[leader(node->id())];
      for (const Value* result : node->results()) {
        plan_.holdings[result->id()] = {step.cut->results, step.units};
      }
    }
  }

  void MarkCollectives() {
    const auto mark = [&](const Value* value) {
      if (value == nullptr) return;
      ShardingPlan::Holding& holding = plan_.holdings[value->id()];
      holding.made_whole = !holding.sharding.is_replicated();
    };
    for (const Node* node : nodes_) {
      const ShardingPlan::Division& step = plan_.steps[node->id()];
      for (size_t i = 0; i < step.direct.size(); ++i) {
        if (step.cut && step.cut->shape_operand == i) continue;
        if (!step.direct[i]) mark(node->operand(i));
      }
    }
    for (const Output& output : graph_.outputs()) mark(output.value);
  }

  const Graph& graph_;
  std::vector<InputExtent> extents_;
  ShardingPlan plan_;
  std::vector<const Node*> last_reader_;  // By value id.
  // The nodes that read their operands, and for each its cuts and choices.
  std::vector<const Node*> nodes_;
  std::vector<Cuts> cuts_;
  std::vector<std::vector<Choice>> choices_;
};

}  // namespace

std::string ToString(Policy policy) {
  return policy == Policy::kData ? "data" : "model";
}

absl::StatusOr<Policy> ParsePolicy(std::string_view name) {
  for (const Policy policy : {Policy::kData, Policy::kModel}) {
    if (name == ToString(policy)) return policy;
  }
  return InvalidArgument("unknown kind of parallelism ", Quoted(name),
                         "; expected data or model");
}

ShardingPlan PlanSharding(const Graph& graph, Policy policy, int64_t ranks) {
  return Planner(graph, policy, ranks).Run();
}

std::vector<InputExtent> InputExtentsOf(const Graph& graph) {
  std::vector<InputExtent> extents;
  for (size_t input = 0; input < graph.inputs().size(); ++input) {
    const ValueType& type = graph.inputs()[input].value->type;
    for (int64_t axis = 0; type.is_tensor() && axis < type.rank(); ++axis) {
      if (const auto symbol = (*type.shape)[axis].symbol()) {
        extents.push_back({std::string(*symbol), input, axis});
      }
    }
  }
  return extents;
}

bool FollowFrom(const std::vector<InputExtent>& extents, const Dims& dims) {
  const auto is_given = [&](const std::string& symbol) {
    return std::ranges::count(extents, symbol, &InputExtent::symbol) > 0;
  };
  return std::ranges::all_of(dims, [&](const Dim& dim) {
    return !dim.is_unknown() && std::ranges::all_of(dim.Symbols(), is_given);
  });
}

}  // namespace ge::ir
