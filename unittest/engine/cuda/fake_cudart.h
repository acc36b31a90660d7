#ifndef GEARSHIFT_UNITTEST_ENGINE_CUDA_FAKE_CUDART_H_
#define GEARSHIFT_UNITTEST_ENGINE_CUDA_FAKE_CUDART_H_

#include <memory>
#include <set>

#include "unittest/engine/cuda/emulator.h"

// The CUDA runtime's functions, played by an emulator. With these, the modules'
// own code runs without a GPU. The machine seems to have two.
namespace ge::cuda {

// Makes `device` answer those functions, and opens engine/cuda/module/device.cc
// on it.
absl::StatusOr<std::shared_ptr<Runtime>> OpenModuleOn(
    std::shared_ptr<Emulator> device, int index = 0);

// The GPUs on which a context has been started since then.
const std::set<int>& StartedGpus();

}  // namespace ge::cuda

#endif  // GEARSHIFT_UNITTEST_ENGINE_CUDA_FAKE_CUDART_H_
