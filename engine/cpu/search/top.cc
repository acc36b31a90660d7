// ArgMax and TopK, which choose among the methods of line_search.h.
#include <algorithm>
#include <limits>
#include <utility>

#include "base/interruption.h"
#include "engine/cpu/search/kernels.h"
#include "engine/cpu/search/line_search.h"
#include "ir/ops/searching.h"

namespace ge::cpu {
namespace {

// The bounds are estimates of where too many lanes would be idle.
template <typename Key>
absl::StatusOr<Launch> ChooseMethod(const LineSearch<Key>& search,
                                    int threads) {
  const auto [outer, extent, inner] = search.shape;
  if (search.k == 1 && inner == 1 && extent >= kMaxLanes)
    return SearchRowsForBest(search);
  GE_RETURN_IF_ERROR(CheckPositionsFit<Key>(extent));
  const int64_t side_by_side = inner > 1               ? inner
                               : extent <= kMaxLaneRow ? outer
                                                       : 0;
  return search.k <= std::min(kMaxLaneDepth, 2 * side_by_side)
             ? SearchInLanes(search)
             : SelectAndSort(search, threads);
}

absl::StatusOr<Binder> CreateArgMax(const ir::Node& node,
                                    KernelContext& context) {
  return [op = *node.As<ir::ArgMax>(), isa = context.isa(),
          threads = context.pool.threads()](const ir::Operands& operands,
                                            const ir::Types& /*results*/) {
    const DataType dtype = operands[0].dtype;
    return WithKey(dtype, [&]<typename Key>(Key) {
      const KeyOrder<Key> order = {op.smallest,
                                   std::numeric_limits<Key>::max()};
      return ChooseMethod<Key>({.ranking = {dtype, order, isa},
                                .shape = {StoredDims(operands[0]), op.axis},
                                .last = op.last},
                               threads);
    });
  };
}

// Copies the elements at the positions that the search has found.
template <typename Element>
void PickElements(const Frame& frame, const ir::AroundAxis& shape, int64_t k) {
  const int64_t inner = shape.inner;
  const int64_t slab_in = shape.extent * inner;
  const int64_t slab_out = k * inner;
  const int64_t count = shape.outer * slab_out;
  const int64_t tasks = CeilDiv(count, kSearchTask);
  ForTasks(frame.pool, tasks, count, [=, &frame](int64_t task, int) {
    const Range share = PartOf(count, tasks, task);
    const Element* slab =
        frame.operand<Element>(0) + share.begin / slab_out * slab_in;
    const int64_t* positions = frame.result<int64_t>(1);
    auto* values = frame.result<Element>(0);
    int64_t column = share.begin % inner;
    for (int64_t i = share.begin, next = (i / slab_out + 1) * slab_out;
         i < share.end; next += slab_out, slab += slab_in) {
      for (const int64_t end = std::min(next, share.end); i < end; ++i) {
        values[i] = slab[positions[i] * inner + column];
        column = column + 1 == inner ? 0 : column + 1;
      }
    }
  });
}

absl::StatusOr<Binder> CreateTopK(const ir::Node& node,
                                  KernelContext& context) {
  return [op = *node.As<ir::TopK>(), isa = context.isa(),
          threads = context.pool.threads()](
             const ir::Operands& operands,
             const ir::Types& results) -> absl::StatusOr<Launch> {
    const DataType dtype = operands[0].dtype;
    const ir::AroundAxis shape(StoredDims(operands[0]), op.axis);
    const int64_t k = results[0].dim(op.axis).value();
    const auto choose = [&]<typename Key>(Key) {
      using Limits = std::numeric_limits<Key>;
      const KeyOrder<Key> order = {op.smallest,
                                   op.smallest ? Limits::min() : Limits::max()};
      return ChooseMethod<Key>({{dtype, order, isa}, shape, k}, threads);
    };
    GE_ASSIGN_OR_RETURN(Launch launch, WithKey(dtype, choose));
    launch.run = [=, search = std::move(launch.run)](
                     const Frame& frame) -> absl::Status {
      GE_RETURN_IF_ERROR(search(frame));
      GE_RETURN_IF_ERROR(Interruption::Check());
      WithUnsignedOfSize(ElementSize(dtype), [&]<typename Element>(Element) {
        PickElements<Element>(frame, shape, k);
      });
      return absl::OkStatus();
    };
    return launch;
  };
}

}  // namespace

void AddTopKernels(KernelRegistry& registry) {
  registry.Add({KeyOf("ArgMax", DT_UNDEFINED, FORMAT_ND, "keys"), CheckHasKeys,
                CreateArgMax});
  registry.Add({KeyOf("TopK", DT_UNDEFINED, FORMAT_ND, "keys"), CheckHasKeys,
                CreateTopK});
}

}  // namespace ge::cpu
