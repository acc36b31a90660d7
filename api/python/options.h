#ifndef GEARSHIFT_API_PYTHON_OPTIONS_H_
#define GEARSHIFT_API_PYTHON_OPTIONS_H_

#include <memory>

#include "api/python/border.h"
#include "base/thread_pool.h"
#include "engine/kernel/options.h"

namespace ge::python {

// gearshift.WorkerPool.
struct WorkerPool {
  std::shared_ptr<ThreadPool> pool;
};

// Reads the keyword arguments of Graph.compile or Graph.save_compiled. An
// option that is absent keeps its default, and a keyword that is no option
// raises TypeError.
engine::CompileOptions ReadCompileOptions(const nb::dict& keywords);

}  // namespace ge::python

#endif  // GEARSHIFT_API_PYTHON_OPTIONS_H_
