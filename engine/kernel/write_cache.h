#ifndef GEARSHIFT_ENGINE_KERNEL_WRITE_CACHE_H_
#define GEARSHIFT_ENGINE_KERNEL_WRITE_CACHE_H_

#include "engine/kernel/kernel.h"

namespace ge::engine {

// Writes each sample's rows of `fresh` into the cache's own memory, from the
// row `starts` on, and gives that cache. No other op changes an operand, so it
// is in no registry, and no file can hold it. It is not of the kind of views,
// which passes would remove.
struct WriteCache {
  static constexpr ir::OpTraits kTraits = {.name = "WriteCache",
                                           .operands = "cache, fresh, starts",
                                           .random = true,
                                           .folding = ir::Folding::kNever};

  static absl::StatusOr<ir::ValueType> Infer(const ir::Operands& in);
  static absl::Status Reference(ir::Arguments in, ir::Results out);
};

ir::OpPtr WriteCacheOp();
// The host's kernel.
Kernel WriteCacheKernel();

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_WRITE_CACHE_H_
