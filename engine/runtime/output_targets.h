#ifndef GEARSHIFT_ENGINE_RUNTIME_OUTPUT_TARGETS_H_
#define GEARSHIFT_ENGINE_RUNTIME_OUTPUT_TARGETS_H_

#include <cstddef>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/status.h"
#include "graph/buffer.h"
#include "graph/datum.h"
#include "graph/graph.h"

namespace ge::engine {

// Whether any tensor of `inputs` shares a byte with `memory`.
bool OverlapsAny(ir::Arguments inputs, const Buffer& memory);

// Fails unless `target` is writable and has the bytes that its descriptor
// needs.
absl::Status CheckTarget(const GeTensor& target);
// Fails unless `target` has the type and the stored shape of `result`, and does
// not name another format.
absl::Status CheckRoom(const GeTensorDesc& result, const GeTensorDesc& target);

// Has a run write its outputs to *targets*, which are tensors of the caller's.
// The last step writes straight to a target, unless that is misaligned or
// shares memory with an input. The output is then computed apart, and copied
// once the run is over. A session keeps one of these, so that runs on the same
// shapes allocate nothing.
class OutputTargets {
 public:
  // `targets` are in the order of the graph's outputs, and need not all have a
  // value. `run` must fill `outputs`, by writing over those that fit. An output
  // that has a target is left without a value.
  absl::Status Run(const ir::Graph& graph, ir::Arguments inputs,
                   ir::Arguments targets, ir::Data& outputs,
                   absl::FunctionRef<absl::Status()> run);

 private:
  struct Slot {
    GeTensor view;  // On the target's bytes, and only during a run.
    bool is_direct = false;
    ir::Datum staged;  // Where the output was last computed apart.
  };

  absl::Status Offer(const ir::Graph& graph, size_t index, ir::Arguments inputs,
                     const GeTensor& target, ir::Datum& output);
  void TakeBack(ir::Arguments targets, ir::Data& outputs);

  std::vector<Slot> slots_;  // Indexed by output.
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_RUNTIME_OUTPUT_TARGETS_H_
