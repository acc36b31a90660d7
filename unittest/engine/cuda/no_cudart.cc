// In place of fake_cudart.cc, where CUDA's headers are missing.

#include "unittest/engine/cuda/fake_cudart.h"

namespace ge::cuda {

absl::StatusOr<std::shared_ptr<Runtime>> OpenModuleOn(
    std::shared_ptr<
        Emulator> /*device*/,  // NOLINT(performance-unnecessary-value-param)
    int /*index*/) {
  return absl::NotFoundError("cannot load the module cuda: it is not built");
}

}  // namespace ge::cuda
