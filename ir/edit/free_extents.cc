#include "ir/edit/free_extents.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/builder.h"
#include "ir/emit.h"
#include "ir/evaluate.h"
#include "ir/ops/movement.h"
#include "ir/ops/resize.h"
#include "ir/ops/shapes.h"

namespace ge::ir {
namespace {

bool IsMultiple(const Dim& whole, const Dim& factor) {
  return DivideDown(whole, factor) * factor == whole || whole == factor;
}

class ExtentFreer {
 public:
  ExtentFreer(const FormerExtents& former, Graph& graph, Node& node)
      : former_(former), graph_(graph), node_(node), b_(graph, &node) {
    b_.set_node_name(node.name);
  }

  absl::Status Run() {
    if (node_.Is<Reshape>()) {
      GE_RETURN_IF_ERROR(FreeReshape());
    } else if (const auto* concat = node_.As<Concat>()) {
      FreeConcat(concat->axis);
    } else if (node_.op().traits().shape_operands > 1) {
      GE_RETURN_IF_ERROR(FreeSizes());
    }
    return b_.status();
  }

 private:
  // `dim` when the symbols have `factor` times their former extents.
  Dim At(const Dim& dim, int64_t factor = 1) const {
    return dim.Substitute([&](std::string_view symbol) {
      const auto found = former_.find(symbol);
      return found != former_.end() ? Dim(found->second * factor)
                                    : Dim::Symbol(std::string(symbol));
    });
  }
  ValueType At(ValueType type, int64_t factor = 1) const {
    for (std::optional<Dims>* dims : {&type.shape, &type.elements}) {
      if (!*dims) continue;
      for (Dim& dim : **dims) dim = At(dim, factor);
    }
    return type;
  }
  bool IsFreed(const Dim& dim) const {
    return !dim.is_unknown() && At(dim, 1) != At(dim, 2);
  }
  // Whether it is freed by symbols that were 1, as a batch usually was.
  bool WasUnit(const Dim& dim) const {
    return IsFreed(dim) &&
           std::ranges::all_of(dim.Symbols(), [&](const std::string& symbol) {
             const auto found = former_.find(symbol);
             return found == former_.end() || found->second == 1;
           });
  }

  // The shape of the node's result for `factor` times the former extents.
  std::optional<Dims> ResultAt(int64_t factor) const {
    Types types(node_.operands().size());
    std::vector<const ValueType*> operands(types.size());
    for (size_t i = 0; i < types.size(); ++i) {
      if (node_.operand(i) == nullptr) continue;
      operands[i] = &(types[i] = At(node_.operand(i)->type, factor));
    }
    const absl::StatusOr<Types> results =
        InferOp(node_.op(), Operands(operands));
    return results.ok() ? results->front().shape : std::nullopt;
  }

  // The axis of the former result `to` that takes in axis `i` of x.
  std::optional<size_t> TargetAxis(size_t i, const Dims& to) const {
    const Dims from = *At(node_.operand(0)->type).shape;
    const Dim before = Product(std::span(from).first(i));
    const auto start = [&](size_t j) {
      return Product(std::span(to).first(j));
    };
    std::vector<size_t> axes;
    if (WasUnit(node_.operand(0)->type.dim(i))) {
      // Any axis of extent 1 could be the batch. It stays first if it was.
      const bool may_have_moved = to.size() > 1 && to[0] != 1 && to[1] == 1;
      if (i == 0) return may_have_moved ? std::nullopt : std::optional(0);
      for (size_t j = 0; j < to.size(); ++j) {
        if (to[j] == 1 && start(j) == before) axes.push_back(j);
      }
    } else {
      for (size_t j = 0; j < to.size(); ++j) {
        const bool holds_it = IsMultiple(before, start(j)) &&
                              IsMultiple(start(j + 1), before * from[i]);
        if (holds_it) axes.push_back(j);
      }
      // A leading axis that is split had the batch as its outer part.
      if (axes.empty() && i == 0 && to[0] != 1) return 0;
    }
    return axes.size() == 1 ? std::optional(axes[0]) : std::nullopt;
  }

  bool Follows(const Dims& target, const Dim& extent) const {
    return std::ranges::any_of(extent.Symbols(), [&](const std::string& name) {
      return former_.contains(name) &&
             std::ranges::any_of(target, [&](const Dim& entry) {
               return std::ranges::count(entry.Symbols(), name) > 0;
             });
    });
  }

  absl::Status FreeReshape() {
    Value* x = node_.operand(0);
    const std::optional<Dims>& target = node_.operand(1)->type.elements;
    const std::optional<Dims> old = ResultAt(1);
    if (!x->type.shape || !target || !old ||
        std::ranges::any_of(*target, &Dim::is_unknown)) {
      return absl::OkStatus();
    }
    // For each axis of the result, the freed axes of x that it takes in.
    std::vector<emit::Axes> sources(old->size());
    for (int64_t i = 0; i < x->type.rank(); ++i) {
      if (!IsFreed(x->type.dim(i)) || Follows(*target, x->type.dim(i)))
        continue;
      const auto axis = old->empty() ? std::nullopt : TargetAxis(i, *old);
      if (axis) {
        sources[*axis].push_back(i);
      } else if (WasUnit(x->type.dim(i)) ||
                 std::ranges::count(*target, Dim(-1)) == 0) {
        return InvalidArgument("its shape is fixed as ", FormatList(*target),
                               ", which does not tell where axis ", i, " goes");
      }
    }
    if (IsInferredAxisRival(*target, *old, sources)) {
      return InvalidArgument("either the -1 in its shape ", FormatList(*target),
                             " or a fixed extent beside it could follow");
    }
    SetTarget(*target, *old, sources);
    return absl::OkStatus();
  }

  // A -1 that stood for 1, and has no axis of x to follow, may have been meant
  // to take up the growth that `sources` gives to its neighbour.
  static bool IsInferredAxisRival(const Dims& target, const Dims& old,
                                  const std::vector<emit::Axes>& sources) {
    const size_t k = std::ranges::find(target, Dim(-1)) - target.begin();
    if (k == target.size() || old[k] != 1 || !sources[k].empty()) return false;
    for (size_t j = 0; j < old.size(); ++j) {
      const size_t first = std::min(j, k) + 1;
      const auto between =
          std::span(old).subspan(first, j == k ? 0 : std::max(j, k) - first);
      if (!sources[j].empty() && Product(between) == 1) return true;
    }
    return false;
  }

  void SetTarget(const Dims& target, const Dims& old,
                 const std::vector<emit::Axes>& sources) {
    Value* x = node_.operand(0);
    const auto grows = [](const emit::Axes& axes) { return !axes.empty(); };
    const int64_t growing = std::ranges::count_if(sources, grows);
    if (growing == 0) return;
    // A -1 serves for one axis, if no other has to be inferred.
    int64_t freed = 0;
    for (const Dim& dim : *x->type.shape) freed += IsFreed(dim) ? 1 : 0;
    for (const emit::Axes& axes : sources) freed -= std::ssize(axes);
    const bool infers_one = growing == 1 && freed == 0 && ToConstants(old);
    emit::IntList entries;
    for (size_t j = 0; j < target.size(); ++j) {
      if (infers_one) {
        entries.emplace_back(grows(sources[j]) ? -1 : old[j].value());
      } else if (target[j] == -1 || !grows(sources[j])) {
        entries.push_back(Entry(j));
      } else {
        entries.emplace_back(Scaled(Entry(j), sources[j]));
      }
    }
    graph_.SetOperand(node_, 1, emit::Ints(b_, entries));
  }

  // An entry of the node's second operand, whose elements are tracked.
  emit::Term Entry(size_t j) {
    const Dim& entry = (*node_.operand(1)->type.elements)[j];
    if (entry.is_constant()) return entry.value();
    return emit::Cast(b_, emit::Gather(b_, node_.operand(1), j), DT_INT64);
  }

  // `entry`, grown by as much as these axes of x have.
  Value* Scaled(emit::Term entry, const emit::Axes& axes) {
    Value* x = node_.operand(0);
    Value* size = entry.ToValue(b_, DT_INT64);
    Dim former = 1;
    for (const int64_t axis : axes) {
      size = emit::Mul(b_, size, emit::Extent(b_, x, axis));
      former = former * At(x->type.dim(axis));
    }
    if (former.value() > 0) return emit::Div(b_, size, former.value());
    return b_.Fail(InvalidArgument("its fixed shape cannot follow ", x->type));
  }

  // A part that was made for a batch of 1, such as a class token, is repeated.
  void FreeConcat(int64_t axis) {
    const int64_t rank = node_.operand(0)->type.rank();
    for (int64_t other = 0; other < rank; ++other) {
      const auto model = std::ranges::find_if(node_.operands(), [&](Value* x) {
        return WasUnit(x->type.dim(other));
      });
      if (other == (axis + rank) % rank || model == node_.operands().end()) {
        continue;
      }
      for (size_t i = 0; i < node_.operands().size(); ++i) {
        if (node_.operand(i)->type.dim(other) != 1) continue;
        emit::IntList shape(rank, 1);
        shape[other] = emit::Extent(b_, *model, other);
        graph_.SetOperand(node_, i, emit::Expand(b_, node_.operand(i), shape));
      }
    }
  }

  // For an op such as Resize or Slice, whose operands give the result's sizes.
  absl::Status FreeSizes() {
    const ValueType& x = node_.operand(0)->type;
    const std::optional<Dims> old = ResultAt(1);
    const std::optional<Dims> doubled = ResultAt(2);
    if (!old || !doubled || std::ssize(*old) != x.rank()) {
      return absl::OkStatus();
    }
    const auto* resize = node_.As<Resize>();
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      if (!IsFreed(x.dim(axis)) || (*old)[axis] != (*doubled)[axis]) continue;
      const bool was_whole = (*old)[axis] == At(x.dim(axis));
      // Sizes that came from scales cannot be told from those that were given.
      const bool is_scaled =
          resize && node_.operand(2) && !WasUnit(x.dim(axis));
      if (resize && was_whole && !is_scaled &&
          node_.operand(1)->type.elements) {
        KeepExtent(*resize, axis);
      } else if (was_whole || (resize && node_.operand(2))) {
        return InvalidArgument("it fixes the extent of axis ", axis, " as ",
                               (*old)[axis]);
      }
    }
    return absl::OkStatus();
  }

  void KeepExtent(const Resize& op, int64_t axis) {
    Value* x = node_.operand(0);
    emit::IntList sizes;
    for (size_t j = 0; j < op.axes.size(); ++j) {
      const bool is_it =
          op.axes[j] == axis || op.axes[j] == axis - x->type.rank();
      sizes.push_back(is_it ? emit::Extent(b_, x, axis) : Entry(j));
    }
    graph_.SetOperand(node_, 1, emit::Ints(b_, sizes));
  }

  const FormerExtents& former_;
  Graph& graph_;
  Node& node_;
  Builder b_;
};

}  // namespace

absl::Status FreeExtents(const FormerExtents& former, Graph& graph,
                         Node& node) {
  return ExtentFreer(former, graph, node).Run();
}

}  // namespace ge::ir
