// Random numbers. Each follows from the key of the run and its own position, so
// they are the same for any number of threads.
#include <algorithm>

#include "engine/cpu/search/kernels.h"
#include "engine/cpu/search/random_simd.h"
#include "ir/ops/numerics.h"

namespace ge::cpu {
namespace {

constexpr int64_t kRandomTask = 64 * kRandomChunk;

absl::StatusOr<Binder> CreateRandom(const ir::Node& node,
                                    KernelContext& context) {
  const ir::Random& op = *node.As<ir::Random>();
  return [op, draw = RandomRoutineFor(op.dtype, context.isa())](
             const ir::Operands& /*operands*/, const ir::Types& results) {
    const int64_t count = Product(StoredDims(results[0]));
    return Launch{[=](const Frame& frame) {
      const uint64_t key = op.NextKey();
      ForTasks(frame.pool, CeilDiv(count, kRandomTask), count,
               [&](int64_t task, int) {
                 const int64_t first = task * kRandomTask;
                 draw(key, op.normal, first,
                      std::min(kRandomTask, count - first), frame.results[0]);
               });
      return absl::OkStatus();
    }};
  };
}

}  // namespace

void AddRandomKernel(KernelRegistry& registry) {
  registry.Add({.key = KeyOf("Random", DT_UNDEFINED, FORMAT_ND, "threefry"),
                .create = CreateRandom});
}

}  // namespace ge::cpu
