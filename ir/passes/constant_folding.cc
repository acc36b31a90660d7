#include "ir/passes/constant_folding.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "formats/cast.h"
#include "formats/compare.h"
#include "ir/emit.h"
#include "ir/evaluate.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/quantization.h"
#include "ir/ops/shape_rules.h"
#include "ir/passes/evaluate_in_slices.h"
#include "ir/passes/passes.h"
#include "ir/passes/rearrangement.h"
#include "ir/passes/shape_utils.h"

namespace ge::ir {
namespace passes {
namespace {

// These count elements, or steps that take about as long as writing one.

// By how much a result may exceed its operands.
constexpr double kMaxGrowth = 1 << 18;
// The larger limit for the weights of a convolution or product, which kernels
// pack once if they are constants.
constexpr double kMaxWeightGrowth = 1 << 27;
// The work of one run of the pass: a base, and a share for each element of the
// model's constants.
constexpr double kBaseWork = 1 << 28;
constexpr double kWorkPerElement = 8;

// Infinite unless the shape is static.
double CountOf(const Value* value) {
  const Dim count = value->type.ElementCount();
  const bool known = value->type.is_tensor() && count.is_constant();
  return known ? static_cast<double>(count.value()) : INFINITY;
}

double CountOfDistinct(Values values) {
  std::ranges::sort(values);
  double count = 0;
  const Value* previous = nullptr;
  for (const Value* value : values) {
    if (value != previous) count += CountOf(value);
    previous = value;
  }
  return count;
}

bool IsWeight(const Value* value) {
  for (int i = 0; i < 4 && IsRearranging(value->sole_consumer()); ++i) {
    value = value->sole_consumer()->result();
  }
  return std::ranges::any_of(value->uses(), [](const Use& use) {
    return use.index > 0 && IsKind(use.node, OpKind::kContraction);
  });
}

// The work of folding a node that reads `in` elements and writes `out`. It is
// infinite for an op that is not to be folded.
double WorkOf(const Node& node, double in, double out) {
  if (IsKind(&node, OpKind::kView)) return 1;
  if (node.op().traits().folding == Folding::kLinear) return in + out;
  const std::vector<const ValueType*> types = TypesOf(node.operands());
  return node.op().FoldingWork(Operands(types), node.result()->type);
}

// Whether the node is a function of constants, with results of known size.
bool IsConstantExpression(const Node& node) {
  const OpTraits& traits = node.op().traits();
  const auto is_constant = [](const Value* v) { return !v || v->constant(); };
  return !traits.random && !traits.data_dependent &&
         std::ranges::all_of(node.operands(), is_constant);
}

// Whether a small float16 or bfloat16 result of `node` has overflowed or
// underflowed, which it would not where an executor keeps float32.
bool LeavesRange(const Node& node, Data arguments, const Datum& result) {
  constexpr int64_t kMaxChecked = 4096;
  const Cast* cast = node.As<Cast>();
  if (!IsHalf(result.dtype()) || result.count() > kMaxChecked ||
      (cast ? !cast->relaxed
            : !IsKind(&node, OpKind::kElementwise) &&
                  !IsKind(&node, OpKind::kReduction))) {
    return false;
  }
  for (Datum& argument : arguments) {
    if (!argument.is_tensor() || !IsHalf(argument.dtype())) continue;
    argument = CastTensor(argument.tensor(), DT_FLOAT).value_or(GeTensor());
  }
  const absl::StatusOr<Data> wide =
      cast ? arguments : EvaluateOp(node.op(), arguments);
  if (!wide.ok()) return true;
  const auto comparison = CompareTensors(
      result.tensor(), wide->front().tensor(), {.relative = 0x1p-7});
  return !comparison.ok() || comparison->mismatches > 0;
}

// Whether `node` widens a large table, of which runs only look up a part.
// Folding it would keep the whole table in the wider type.
bool WidensTable(const Node& node) {
  if ((!node.Is<Dequantize>() && !node.Is<Cast>()) ||
      !IsConstantExpression(node))
    return false;
  const Value* table = node.result();
  const auto* dequantize = node.As<Dequantize>();
  const int64_t rank = table->type.rank();
  const auto looks_up = [&](const Use& use) {
    const auto* gather = use.node->As<Gather>();
    if (gather == nullptr || use.index != 0 || !use.node->result()->type.shape)
      return false;
    const double picked = CountOf(use.node->result());
    const bool cuts_blocks =
        dequantize && dequantize->block > 0 &&
        FromStart(dequantize->axis, rank) == FromStart(gather->axis, rank);
    return !cuts_blocks && (std::isinf(picked) || picked < CountOf(table));
  };
  return CountOf(table) > kMaxGrowth && !table->is_output() &&
         ElementSize(node.operand(0)->type.dtype) <
             ElementSize(table->type.dtype) &&
         std::ranges::all_of(table->uses(), looks_up);
}

// Gather(widen(table), indices) => widen(Gather(table, indices))
void WidenAfterLookUp(Node& root, Rewriter& rewriter) {
  const auto* gather = root.As<Gather>();
  const Node* widen = gather ? root.operand(0)->producer() : nullptr;
  if (widen == nullptr || !WidensTable(*widen)) return;
  Builder& b = rewriter.builder();
  Value* table = widen->operand(0);
  Value* indices = root.operand(1);
  const int64_t axis = FromStart(gather->axis, table->type.rank());
  // With a vector of indices, every axis keeps its number.
  Value* list = emit::Reshape(b, indices, {emit::Count(b, indices)});
  Values operands = widen->operands();
  operands[0] = emit::Gather(b, table, list, axis);
  for (size_t i = 1; i < operands.size(); ++i) {
    if (operands[i] == nullptr || CountOf(operands[i]) == 1) continue;
    const Dequantize& op = *widen->As<Dequantize>();
    if (op.block > 0) {
      operands[i] = emit::Gather(b, operands[i], list, axis);
    } else if (FromStart(op.axis, table->type.rank()) == axis) {
      operands[i] = emit::Gather(b, operands[i], list);
    }
  }
  rewriter.Replace(
      emit::Reshape(b, b.EmitAll(widen->shared_op(), operands)[0],
                    {emit::Extents(b, table, 0, axis), emit::Shape(b, indices),
                     emit::Extents(b, table, axis + 1)}));
}

// f(constants) => constant, and `budget` shrinks by the work.
void Fold(Node& root, Rewriter& rewriter, double& budget) {
  if (!IsConstantExpression(root) || WidensTable(root)) return;
  const double in = CountOfDistinct(root.operands());
  const double out = CountOfDistinct(root.results());
  if (out > in + kMaxGrowth &&
      (out > in + kMaxWeightGrowth || !IsWeight(root.result()))) {
    return;
  }
  const double work = WorkOf(root, in, out);
  if (!(work <= budget)) return;

  Data arguments;
  for (const Value* operand : root.operands()) {
    const GeTensor* tensor = rewriter.Read(operand);
    if (operand != nullptr && tensor == nullptr) return;
    arguments.push_back(tensor ? Datum(*tensor) : Datum());
  }
  budget -= work;
  // If this fails, so will the run, should it ever come to the node.
  const absl::StatusOr<Data> data = EvaluateInSlices(root, arguments);
  if (!data.ok() || LeavesRange(root, arguments, data->front())) return;
  Values results;
  for (const Datum& datum : *data) {
    results.push_back(rewriter.builder().Constant(datum.tensor()));
  }
  rewriter.Replace(results);
}

// If(constant, captures...) => the nodes of the branch that it takes
void InlineBranch(Node& root, Rewriter& rewriter) {
  const If* choice = root.As<If>();
  if (choice == nullptr) return;
  const std::optional<double> holds = ScalarOf(root.operand(0));
  if (!holds) return;
  const Values results = rewriter.builder().Inline(
      *(*holds != 0 ? choice->then_body : choice->else_body),
      Values(root.operands().begin() + 1, root.operands().end()));
  const auto is_optional = [](const Value* v) { return v->type.is_optional; };
  if (std::ranges::equal(results, root.results(), {}, is_optional,
                         is_optional)) {
    rewriter.Replace(results);
  }
}

absl::Status FoldConstants(Rewriter& rewriter, bool keeps_dequantize) {
  double budget = kBaseWork;
  for (const Value* constant : rewriter.graph().constants()) {
    if (!constant->constant()->has_data()) continue;
    const int64_t count = constant->type.ElementCount().value();
    budget +=
        kWorkPerElement * static_cast<double>(std::max<int64_t>(count, 0));
  }
  double* const shared = rewriter.folding_budget();
  if (shared) budget = std::min(budget, *shared);
  const double granted = budget;
  const auto fold = [&](Node& root, Rewriter& r) {
    if (!keeps_dequantize || !root.Is<Dequantize>()) Fold(root, r, budget);
  };
  GE_RETURN_IF_ERROR(rewriter.Apply(
      {FoldKnownElements, WidenAfterLookUp, fold, InlineBranch}));
  if (shared) *shared -= granted - budget;
  return absl::OkStatus();
}

}  // namespace

absl::Status ConstantFolding(Rewriter& rewriter) {
  return FoldConstants(rewriter, /*keeps_dequantize=*/false);
}

}  // namespace passes

Passes KeepingWeightsQuantized(Passes passes) {
  for (Pass& pass : passes) {
    if (pass.name != "ConstantFolding") continue;
    pass.run = [](Rewriter& rewriter) {
      return passes::FoldConstants(rewriter, /*keeps_dequantize=*/true);
    };
  }
  return passes;
}

}  // namespace ge::ir
