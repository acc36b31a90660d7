#include "engine/state/state_tensors.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "engine/kernel/executor.h"
#include "ir/evaluate.h"
#include "ir/ops/movement.h"
#include "ir/ops/registry.h"

namespace ge::engine {
namespace {

using Kind = StateSlot::Kind;

// The extent that `inputs` give a symbol of the graph's inputs.
std::optional<int64_t> FedExtent(const ir::Graph& graph, ir::Arguments inputs,
                                 const ir::Dim& symbol) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ir::ValueType& type = graph.inputs()[i].value->type;
    if (!inputs[i].is_tensor() || inputs[i].rank() != type.rank()) continue;
    for (int64_t axis = 0; axis < type.rank(); ++axis) {
      if (type.dim(axis) == symbol) return inputs[i].dims()[axis];
    }
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<GeTensor> InitialState(const ir::Graph& graph,
                                      const StateSlot& slot,
                                      ir::Arguments inputs, int64_t batch,
                                      int64_t capacity) {
  std::vector<int64_t> dims;
  for (const ir::Dim& dim : *slot.type.shape) {
    int64_t extent = batch;
    if (slot.kind == Kind::kOnce && !dims.empty()) extent = 0;
    if (std::ssize(dims) == slot.axis) {
      if (slot.kind == Kind::kCache) extent = 0;
      if (slot.kind == Kind::kBuffer) extent = capacity;
    }
    dims.push_back(dim.is_constant()
                       ? dim.value()
                       : FedExtent(graph, inputs, dim).value_or(extent));
  }
  GE_ASSIGN_OR_RETURN(GeTensor zeros, AllocateTensor(slot.type.dtype, dims));
  std::ranges::fill(MutableElementsOf<uint8_t>(zeros), 0);
  return zeros;
}

absl::StatusOr<ir::Datum> FirstRows(const ir::Datum& cache, int64_t axis,
                                    int64_t count) {
  const ir::Data operands = {cache, MakeTensor<int64_t>({1}, {0}),
                             MakeTensor<int64_t>({1}, {count})};
  GE_ASSIGN_OR_RETURN(const ir::Data rows,
                      EvaluateOp(*ir::MakeOp(ir::Slice{{axis}}), operands));
  return rows[0];
}

absl::Status CheckState(const StateSlot& slot, const ir::Datum& given,
                        const std::string& name) {
  bool fits = given.is_tensor() && given.dtype() == slot.type.dtype &&
              given.rank() == slot.type.rank();
  for (int64_t axis = 0; fits && axis < given.rank(); ++axis) {
    fits = !Differ(slot.type.dim(axis), given.dims()[axis]);
  }
  if (fits)
    return IsOnDevice(given) ? absl::OkStatus() : CheckReadable(given.tensor());
  return InvalidArgument(
      "state ", Quoted(name), ": expected ", slot.type, ", got ",
      given.has_value() ? ToString(ExactType(given)) : "nothing");
}

}  // namespace ge::engine
