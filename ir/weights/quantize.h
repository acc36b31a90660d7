#ifndef GEARSHIFT_IR_WEIGHTS_QUANTIZE_H_
#define GEARSHIFT_IR_WEIGHTS_QUANTIZE_H_

#include <string>
#include <vector>

#include "base/processor.h"
#include "base/thread_pool.h"
#include "graph/graph.h"

// Quantises the float weights of a graph's products, without any data.
// docs/quantizing.md says which matrices get which form.
namespace ge::ir {

struct QuantizeOptions {
  int bits = 8;  // 4 or 8.
  Isa isa = DefaultIsa();
  // The graph is only to be compiled. Each new constant then gives up its bytes
  // when they are first read, so that they can be freed once they are packed.
  // Reading it again quantises its matrix again.
  bool reads_once = false;
};

// Works on a graph as a bridge gives it, and on its subgraphs. It leaves a
// graph that it has quantised before as it is.
absl::Status QuantizeWeights(Graph& graph, const QuantizeOptions& options,
                             ThreadPool& pool);

// Leaves the nodes as they are. For each node outside subgraphs that
// QuantizeWeights() would replace, it adds two outputs: the node's result, and
// that of its replacement on the same input.
struct QuantizedTwin {
  std::string name;  // Of the node, or else of its weights.
  int64_t bits;
};
absl::StatusOr<std::vector<QuantizedTwin>> AddQuantizedTwins(
    Graph& graph, const QuantizeOptions& options, ThreadPool& pool);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_WEIGHTS_QUANTIZE_H_
