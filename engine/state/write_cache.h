#ifndef GEARSHIFT_ENGINE_STATE_WRITE_CACHE_H_
#define GEARSHIFT_ENGINE_STATE_WRITE_CACHE_H_

#include "engine/kernel/kernel.h"

// WriteCache(cache, fresh, starts) writes each sample's rows of `fresh` into
// the cache's own memory, from the row `starts` on, and gives that cache. No
// other op changes an operand, so it is in no registry, and no file can hold
// it.
namespace ge::engine {

ir::OpPtr WriteCacheOp();
Kernel WriteCacheKernel();

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STATE_WRITE_CACHE_H_
