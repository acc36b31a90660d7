// The least and the greatest element of a tensor in one pass over it, as
// dynamic quantisation needs them.
#include "engine/cpu/quantized/extremes.h"

#include <algorithm>
#include <vector>

#include "engine/cpu/quantized/kernels.h"
#include "engine/cpu/rows/row_tasks.h"
#include "engine/cpu/rows/rows_simd.h"
#include "engine/cpu/sweep/code.h"
#include "ir/ops/reductions.h"
#include "ir/ops/structural.h"
#include "ir/passes/fusion_group.h"

namespace ge::cpu {
namespace {

template <typename Reduce>
bool ReducesAll(const ir::Node& node) {
  const Reduce* op = node.As<Reduce>();
  if (op == nullptr || node.operands().size() != 1) return false;
  const ir::ValueType& x = node.operand(0)->type;
  return x.dtype == DT_FLOAT && x.shape && !x.storage && x.rank() > 0 &&
         std::ssize(op->axes) == x.rank();
}

absl::Status CheckExtremes(const ir::Node& step,
                           const KernelContext& /*context*/) {
  const std::vector<const ir::Node*> members = MembersOf(step);
  return Needs(
      members.size() == 2 && step.operands().size() == 1 &&
          step.results().size() == 2 &&
          members[0]->operand(0) == members[1]->operand(0) &&
          std::ranges::count_if(members,
                                [](const ir::Node* node) {
                                  return ReducesAll<ir::ReduceMin>(*node);
                                }) == 1 &&
          std::ranges::count_if(members,
                                [](const ir::Node* node) {
                                  return ReducesAll<ir::ReduceMax>(*node);
                                }) == 1,
      "the minimum and the maximum of one tensor");
}

struct Extremes {
  absl::StatusOr<Launch> operator()(const ir::Operands& operands,
                                    const ir::Types& /*results*/) const {
    const int64_t count = Product(StoredDims(operands[0]));
    const int64_t tasks = CountTasks(count, count, threads);
    return Launch{.run =
                      [*this, count, tasks](const Frame& frame) {
                        Run(frame, count, tasks);
                        return absl::OkStatus();
                      },
                  .scratch_bytes = 2 * tasks * kFloatBytes};
  }

  void Run(const Frame& frame, int64_t count, int64_t tasks) const {
    auto* const lows = reinterpret_cast<float*>(frame.scratch);
    float* const highs = lows + tasks;
    ForTasks(frame.pool, tasks, count, [&](int64_t task, int /*worker*/) {
      const Range part = PartOf(count, tasks, task);
      const auto [low, high] =
          routines.extremes(frame.operand<float>(0) + part.begin, part.size());
      lows[task] = low;
      highs[task] = high;
    });
    *frame.result<float>(minimum) = routines.extremes(lows, tasks)[0];
    *frame.result<float>(1 - minimum) = routines.extremes(highs, tasks)[1];
  }

  const RowRoutines& routines;
  size_t minimum;  // Which of the two results that is.
  int threads;
};

absl::StatusOr<Binder> CreateExtremes(const ir::Node& step,
                                      KernelContext& context) {
  const ir::Value* first = step.As<ir::Fused>()->body->outputs()[0].value;
  return Extremes{RowRoutinesFor(context.isa()),
                  first->producer()->Is<ir::ReduceMin>() ? 0U : 1U,
                  context.pool.threads()};
}

}  // namespace

ir::Pass FuseExtremesPass(const ir::FusionRules& rules) {
  const auto fuse = [rules](ir::Rewriter& rewriter) {
    std::vector<ir::passes::Members> pairs;
    const ir::Node* previous = nullptr;
    for (const ir::Node& node : rewriter.graph().nodes()) {
      // Neighbours can be joined without moving either past a reader.
      if (ReducesAll<ir::ReduceMax>(node) && previous != nullptr &&
          ReducesAll<ir::ReduceMin>(*previous) &&
          previous->operand(0) == node.operand(0) &&
          !node.operand(0)->constant() && rules.fusible(node) &&
          rules.fusible(*previous)) {
        pairs.push_back(
            {previous->result()->producer(), node.result()->producer()});
      }
      previous = &node;
    }
    for (const ir::passes::Members& pair : pairs) {
      ir::passes::Fuse(pair, *pair.back(), rewriter);
    }
    return absl::OkStatus();
  };
  return {"FuseExtremes", fuse};
}

void AddExtremesKernel(KernelRegistry& registry) {
  registry.Add({Float32Key("Fused", FORMAT_ND, "extremes"), CheckExtremes,
                CreateExtremes});
}

}  // namespace ge::cpu
