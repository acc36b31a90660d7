// The emulator as a module, for tests that put it in the real one's place.

#include "unittest/engine/cuda/emulator.h"

namespace ge::cuda {
namespace {

// One for all models, so that they can pass tensors to each other.
const std::shared_ptr<Emulator>& TheDevice() {
  static const auto* const kDevice =
      new std::shared_ptr(std::make_shared<Emulator>());
  return *kDevice;
}

absl::StatusOr<std::shared_ptr<Runtime>> Open(int /*device*/) {
  return TheDevice();
}

}  // namespace

// What a test needs to play another library that uses the GPU.
#pragma GCC visibility push(default)
extern "C" {
Stream EmulatorCreateStream() {
  return TheDevice()->streams.Create(/*blocking=*/false);
}
void EmulatorDestroyStream(Stream stream) {
  TheDevice()->streams.Destroy(stream);
}
bool EmulatorCopy(Stream stream, uint8_t* to, const uint8_t* from,
                  int64_t bytes) {
  return TheDevice()->Copy(stream, to, from, bytes).ok();
}
// It also tells whether all rules have been kept.
bool EmulatorSynchronize(Stream stream) {
  EmulatedStreams& streams = TheDevice()->streams;
  return streams.SynchronizeStream(stream).ok() && streams.broken_rules.empty();
}
int EmulatorRecordings() { return TheDevice()->counts.recordings; }
}
#pragma GCC visibility pop

extern "C" [[gnu::visibility("default")]] const Module kGearshiftCudaModule = {
    .version = GEARSHIFT_VERSION,
    .describe = [] { return std::string("emulated"); },
    .open = Open};

}  // namespace ge::cuda
