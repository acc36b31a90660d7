#include "ir/sharding/shard.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/strings.h"
#include "graph/host_tensor.h"
#include "graph/stored_constant.h"
#include "ir/builder.h"
#include "ir/emit.h"
#include "ir/ops/movement.h"
#include "ir/ops/numerics.h"
#include "ir/ops/shapes.h"
#include "ir/sharding/collectives.h"

namespace ge::ir {
namespace {

// Where a rank stands among some units: ComputedRange(), and how many it owns.
struct Share {
  Dim first;
  Dim size;
  Dim owned;
};

// A copy of `range` of `axis`. The rest of a stored weight leaves memory again.
absl::StatusOr<GeTensor> CopyRange(const ConstantPtr& weight, int64_t axis,
                                   Range range) {
  GE_ASSIGN_OR_RETURN(const Buffer whole, PeekAt(weight));
  const DataType dtype = weight->desc().GetDataType();
  std::vector<int64_t> dims = weight->desc().dims();
  const int64_t extent = std::exchange(dims[axis], range.size);
  GE_ASSIGN_OR_RETURN(GeTensor part, AllocateTensor(dtype, dims));
  int64_t step = ElementSize(dtype);
  for (size_t i = axis + 1; i < dims.size(); ++i) step *= dims[i];
  const uint8_t* from = whole.data() + range.first * step;
  Buffer& to = part.MutableData();
  for (size_t done = 0; done < to.size(); done += range.size * step) {
    std::memcpy(to.data() + done, from, range.size * step);
    from += extent * step;
  }
  return part;
}

void ForEachBody(const Node& node,
                 absl::FunctionRef<void(const Graph&)> visit) {
  for (const Attribute& attribute : node.op().attributes()) {
    const auto* body = std::get_if<GraphPtr>(&attribute.value);
    if (body != nullptr && *body != nullptr) ForEachGraph(**body, visit);
  }
}

// Each rank would draw other numbers, and hold another "replicated" value.
absl::Status RefuseRandomBodies(const Node& node) {
  bool random = false;
  ForEachBody(node, [&](const Graph& body) {
    random |= std::ranges::any_of(body.nodes(), &Node::Is<Random>);
  });
  if (!random) return absl::OkStatus();
  return Unimplemented(Describe(node),
                       ": a body that draws random numbers cannot be sharded");
}

class Sharder {
 public:
  Sharder(const Graph& source, const ShardingPlan& plan, Rank rank)
      : source_(source),
        plan_(plan),
        rank_(rank),
        b_(graph_),
        made_(source.id_limit()),
        whole_(source.id_limit()) {}

  absl::StatusOr<Graph> Run() && {
    graph_.name = source_.name;
    graph_.metadata = source_.metadata;
    AddInputs();
    token_ = b_.Scalar(DT_FLOAT, 0);
    for (const Node& node : source_.nodes()) {
      GE_RETURN_IF_ERROR(RefuseRandomBodies(node));
      b_.set_node_name(node.name);
      AddNode(node);
      GE_RETURN_IF_ERROR(b_.status());
    }
    for (const auto& [name, value] : source_.outputs()) {
      graph_.AddOutput(name, Whole(*value));
    }
    graph_.AddOutput(FreshName("token"), token_);
    GE_RETURN_IF_ERROR(b_.status());
    graph_.RemoveUnusedConstants();
    return std::move(graph_);
  }

 private:
  // For an input, an output or a symbol.
  std::string FreshName(std::string_view stem) const {
    std::string name = StrCat("rank_", stem);
    const auto is_taken = [&] {
      const auto input_name = [](const Input& in) { return in.value->name; };
      return std::ranges::count(source_.inputs(), name, input_name) +
             std::ranges::count(source_.outputs(), name, &Output::name) +
             std::ranges::count(InputExtentsOf(source_), name,
                                &InputExtent::symbol);
    };
    while (is_taken() > 0) name += "_";
    return name;
  }

  void AddInputs() {
    batch_share_ = {Dim::Symbol(FreshName("first_row")),
                    Dim::Symbol(FreshName("rows")),
                    Dim::Symbol(FreshName("owned_rows"))};
    for (const auto& [value, default_value] : source_.inputs()) {
      made_[value->id()] =
          graph_.AddInput(value->name, TypeAsMade(*value), default_value);
    }
    if (plan_.batch.symbol()) {
      const auto& [first, size, owned] = batch_share_;
      const auto add = [&](const char* stem, const Dim& number) {
        graph_.AddInput(FreshName(stem),
                        ValueType::Tensor(DT_FLOAT, Dims{0, number}));
      };
      add("batch", plan_.batch);
      add("first_row", first);
      add("rows", size);
      add("owned_rows", owned);
    }
    extents_ = InputExtentsOf(graph_);
  }

  Share ShareOf(const Dim& units) const {
    if (!units.is_constant()) return batch_share_;
    const Range computed = ComputedRange(units.value(), rank_);
    return {computed.first, computed.size,
            OwnedRange(units.value(), rank_).size};
  }

  ValueType TypeAsMade(const Value& value) const {
    const auto& [sharding, units, made_whole] = plan_.holdings[value.id()];
    return TypeOfShare(value.type, sharding, units, ShareOf(units).size);
  }

  // Tells later passes what shape rules alone cannot work out.
  Value* WithShape(Value* value, const ValueType& known) const {
    if (!known.is_tensor() || value->type.rank() != known.rank()) return value;
    for (int64_t axis = 0; axis < known.rank(); ++axis) {
      if (FollowFrom(extents_, {known.dim(axis)})) {
        (*value->type.shape)[axis] = known.dim(axis);
      }
    }
    return value;
  }

  Value* Numbers(const Dims& values, const std::vector<int64_t>& shape,
                 DataType dtype = DT_INT64) {
    if (const auto numbers = ToConstants(values)) {
      return emit::Cast(b_, b_.Constant(MakeTensor(shape, *numbers)), dtype);
    }
    Dimensions op = {.values = values, .shape = shape, .dtype = dtype};
    Values inputs;
    for (const auto& [symbol, input, axis] : extents_) {
      if (std::ranges::count(op.symbols, symbol) > 0) continue;
      op.symbols.push_back(symbol);
      op.axes.push_back(axis);
      inputs.push_back(graph_.inputs()[input].value);
    }
    return b_.Emit(op, inputs);
  }

  Value* Vector(const Dims& values) {
    return Numbers(values, {std::ssize(values)});
  }

  Value* Collective(const OpPtr& op, Values operands) {
    operands.push_back(token_);
    const Values results = b_.EmitAll(op, operands);
    token_ = results.back();
    return results.front();
  }

  Value* Whole(const Value& value) {
    Value*& whole = whole_[value.id()];
    if (whole != nullptr) return whole;
    if (value.constant()) {
      whole = graph_.AddConstant(value.constant(), value.name);
      return whole;
    }
    const auto& [sharding, units, made_whole] = plan_.holdings[value.id()];
    whole = made_[value.id()];
    if (sharding.is_partial()) {
      whole = Collective(MakeOp(AllReduce{}), {whole});
    } else if (sharding.is_split()) {
      Value* sizes = Vector({units, value.type.dim(sharding.axis)});
      whole = Collective(MakeOp(AllGather{sharding.axis}), {whole, sizes});
    }
    return whole;
  }

  Value* Sliced(const Value& value, Sharding split, const Dim& units) {
    Value*& slice = slices_[StrCat(value.id(), split, units)];
    if (slice != nullptr) return slice;
    const Share share = ShareOf(units);
    const Dim unit = *UnitSize(value.type.dim(split.axis), units);
    const Dim first = share.first * unit;
    const Dim size = share.size * unit;
    if (value.constant()) {
      const absl::StatusOr<GeTensor> part = CopyRange(
          value.constant(), split.axis, {first.value(), size.value()});
      const std::string where = StrCat("weight ", Quoted(value.name));
      slice = part.ok() ? b_.Constant(*part)
                        : b_.Fail(WithContext(part.status(), where));
      slice->name = value.name;
    } else {
      slice = b_.Emit(Slice{{split.axis}},
                      {Whole(value), Vector({first}), Vector({first + size})});
      WithShape(slice, TypeOfShare(value.type, split, units, share.size));
    }
    return slice;
  }

  // Null if it is absent, or a term that falls to another rank.
  Value* Operand(const Node& node, size_t index) {
    const Value* operand = node.operand(index);
    if (operand == nullptr) return nullptr;
    const ShardingPlan::Division& step = plan_.steps[node.id()];
    if (step.direct[index]) return made_[operand->id()];
    if (!step.cut) return Whole(*operand);
    if (step.cut->shape_operand == index) {
      return Vector(*TypeAsMade(*node.result()).shape);
    }
    const Sharding wanted = step.cut->operand(index);
    if (wanted.is_split()) return Sliced(*operand, wanted, step.units);
    // Every rank takes part in making it whole, whether or not it then uses it.
    Value* whole = Whole(*operand);
    return wanted.is_partial() && rank_.index > 0 ? nullptr : whole;
  }

  // A rank that only repeats another's units adds nothing to a sum.
  Value* ZeroIfIdle(Value* term, const Dim& units) {
    const Dim owned = ShareOf(units).owned;
    if (owned.value() > 0) return term;
    return emit::Where(b_, emit::Less(b_, 0, Numbers({owned}, {})), term, 0);
  }

  Value* FromFirstRank(Value* value) {
    Value* row = emit::Unsqueeze(b_, value, {0});
    return emit::Squeeze(
        b_, Collective(MakeOp(AllGather{0}), {row, Vector({1, 1})}), {0});
  }

  Values Compute(const Node& node) {
    const ShardingPlan::Division& step = plan_.steps[node.id()];
    if (step.from_shapes) {
      const ValueType& type = node.result()->type;
      return {Numbers(*type.elements, *type.StaticShape(), type.dtype)};
    }
    Values operands;
    for (size_t i = 0; i < node.operands().size(); ++i) {
      operands.push_back(Operand(node, i));
    }
    const bool adds_terms = step.cut && step.cut->operand(0).is_partial();
    if (adds_terms && std::erase(operands, nullptr) > 0) return operands;

    OpPtr op = node.shared_op();
    if (step.cut && step.cut->op_for) {
      const Dim each = *UnitSize(step.cut->units, step.units);
      op = step.cut->op_for((each * ShareOf(step.units).size).value());
    }
    Values results = b_.EmitAll(op, operands);
    if (!b_.status().ok()) return results;
    results[0]->producer()->sources = node.sources;
    if (step.cut && step.cut->results.is_partial() && !adds_terms) {
      return {ZeroIfIdle(results[0], step.units)};
    }
    if (node.Is<Random>()) return {FromFirstRank(results[0])};
    return results;
  }

  void AddNode(const Node& node) {
    const Values results = Compute(node);
    for (size_t i = 0; i < results.size(); ++i) {
      const Value& original = *node.result(i);
      made_[original.id()] = WithShape(results[i], TypeAsMade(original));
      results[i]->name = original.name;
    }
  }

  const Graph& source_;
  const ShardingPlan& plan_;
  Rank rank_;
  Graph graph_;
  Builder b_;
  std::vector<InputExtent> extents_;  // Of graph_.
  Share batch_share_;                 // Of a symbolic batch.
  Value* token_ = nullptr;
  // The forms of the source's values: by id as produced and as made whole, and
  // by id, axis and units as sliced.
  Values made_;
  Values whole_;
  std::map<std::string, Value*> slices_;
};

}  // namespace

absl::StatusOr<Graph> Shard(const Graph& graph, const ShardingPlan& plan,
                            Rank rank) {
  return Sharder(graph, plan, rank).Run();
}

std::vector<GeTensor> BatchShareInputs(int64_t rows, Rank rank) {
  const Range computed = ComputedRange(rows, rank);
  std::vector<GeTensor> inputs;
  for (const int64_t number :
       {rows, computed.first, computed.size, OwnedRange(rows, rank).size}) {
    inputs.push_back(MakeTensor<float>({0, number}, {}));
  }
  return inputs;
}

void ForEachGraph(const Graph& graph,
                  absl::FunctionRef<void(const Graph&)> visit) {
  visit(graph);
  for (const Node& node : graph.nodes()) ForEachBody(node, visit);
}

}  // namespace ge::ir
