#ifndef GEARSHIFT_ENGINE_CUDA_DEVICE_WEIGHTS_H_
#define GEARSHIFT_ENGINE_CUDA_DEVICE_WEIGHTS_H_

#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "engine/cuda/runtime.h"
#include "graph/graph.h"

namespace ge::cuda {

// Copies a host tensor to the device, where it is stored as `dtype`. Returns
// null if the tensor has no elements.
absl::StatusOr<Memory> Upload(Runtime& runtime, const GeTensor& tensor,
                              DataType dtype);

// Uploads each weight of a model once, however many partitions read it. It does
// not keep them alive, on either side. Thread-safe.
class DeviceWeights {
 public:
  explicit DeviceWeights(std::shared_ptr<Runtime> runtime)
      : runtime_(std::move(runtime)) {}

  absl::StatusOr<Memory> Get(const ir::Value& weight, DataType dtype);
  // As Executor::StandIn().
  ir::ConstantPtr StandIn(const ir::ConstantPtr& weight);

 private:
  using Copies = std::map<DataType, std::weak_ptr<uint8_t>>;

  std::shared_ptr<Runtime> runtime_;
  std::mutex mutex_;
  std::map<std::weak_ptr<const ir::Constant>, Copies, std::owner_less<>>
      copies_;
};

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_DEVICE_WEIGHTS_H_
