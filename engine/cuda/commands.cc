#include "engine/cuda/commands.h"

#include <functional>
#include <numeric>
#include <utility>

namespace ge::cuda {

int64_t Array::count() const { return Count(0, rank()); }

int64_t Array::Count(int64_t begin, int64_t end) const {
  return std::reduce(dims.begin() + begin, dims.begin() + end, int64_t{1},
                     std::multiplies());
}

Extents Array::strides() const {
  return view_strides.empty() ? engine::BroadcastStrides(dims, dims.size())
                              : view_strides;
}

Array BoundNode::Scratch(DataType dtype, Extents dims) {
  Array array = {
      {.in_scratch = true, .offset = scratch_bytes}, dtype, std::move(dims)};
  scratch_bytes += RoundUp(array.count() * ElementSize(dtype), kBlockAlignment);
  return array;
}

absl::StatusOr<bool> BoundNode::TryLibrary(const Problem& problem,
                                           const std::array<Place, 4>& inputs,
                                           const Place& result) {
  GE_ASSIGN_OR_RETURN(std::shared_ptr<LibraryCall> call, prepare(problem));
  if (!call) return false;
  // The planner puts the workspace after the step's other scratch memory.
  commands.push_back(
      {.places = {inputs[0], inputs[1], inputs[2], inputs[3], result},
       .call = std::move(call)});
  return true;
}

}  // namespace ge::cuda
