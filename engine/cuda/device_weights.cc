#include "engine/cuda/device_weights.h"

#include "engine/kernel/weight_cache.h"
#include "formats/cast.h"

namespace ge::cuda {

absl::StatusOr<Memory> Upload(Runtime& runtime, const GeTensor& tensor,
                              DataType dtype) {
  GE_ASSIGN_OR_RETURN(const GeTensor stored, CastTensor(tensor, dtype));
  const int64_t bytes = std::ssize(stored.GetData());
  if (bytes == 0) return Memory();
  GE_ASSIGN_OR_RETURN(Memory memory, runtime.Allocate(bytes));
  GE_RETURN_IF_ERROR(
      runtime.Upload(memory.get(), stored.GetData().data(), bytes));
  return memory;
}

absl::StatusOr<Memory> DeviceWeights::Get(const ir::Value& weight,
                                          DataType dtype) {
  const std::lock_guard lock(mutex_);
  std::weak_ptr<uint8_t>& copy = copies_[weight.constant()][dtype];
  if (Memory held = copy.lock()) return held;
  GE_ASSIGN_OR_RETURN(const GeTensor tensor, engine::ReadWeight(weight));
  GE_ASSIGN_OR_RETURN(Memory memory, Upload(*runtime_, tensor, dtype));
  copy = memory;
  return memory;
}

ir::ConstantPtr DeviceWeights::StandIn(const ir::ConstantPtr& weight) {
  const std::lock_guard lock(mutex_);
  const auto found = copies_.find(weight);
  if (found == copies_.end()) return nullptr;
  auto stand_in = std::make_shared<const ir::Constant>(weight->desc(), nullptr);
  copies_[stand_in] = found->second;
  return stand_in;
}

}  // namespace ge::cuda
