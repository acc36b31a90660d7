// The emulator as a module, for tests that put it in the real one's place.

#include "unittest/engine/cuda/emulator.h"

namespace ge::cuda {
namespace {

// One for all models, so that they can pass tensors to each other.
absl::StatusOr<std::shared_ptr<Runtime>> Open(int /*device*/) {
  static const auto* const kDevice =
      new std::shared_ptr(std::make_shared<Emulator>());
  return *kDevice;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Module kGearshiftCudaModule = {
    .version = GEARSHIFT_VERSION,
    .describe = [] { return std::string("emulated"); },
    .open = Open};

}  // namespace ge::cuda
