#ifndef GEARSHIFT_ENGINE_COMPILE_STORED_WEIGHTS_H_
#define GEARSHIFT_ENGINE_COMPILE_STORED_WEIGHTS_H_

#include "base/status.h"
#include "base/thread_pool.h"
#include "graph/graph.h"
#include "ir/ge_file/compilation.h"

// Reads the weights of a compiled file while compiling, so that no run depends
// on the file.
namespace ge::engine {

// Before a compilation of `source` is saved, drops the data of the narrow
// weights that passes have made. Their packed forms take their place.
void DropUnreadWeights(const ir::Graph& source, ir::Compilation& compilation);

// Reads the packed weights, and the weights that have no packed form, on the
// threads of `pool`. A damaged weight is reported later, when its kernel asks
// for it.
absl::Status ReadStoredWeights(ir::Compilation& stored, ThreadPool& pool);

// Reads the weights that `graph` still holds once its kernels are made. One
// node may use a weight as it is, while another uses its packed form.
absl::Status ReadKeptWeights(const ir::Graph& graph);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_STORED_WEIGHTS_H_
