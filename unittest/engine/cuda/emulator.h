#ifndef GEARSHIFT_UNITTEST_ENGINE_CUDA_EMULATOR_H_
#define GEARSHIFT_UNITTEST_ENGINE_CUDA_EMULATOR_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <string>

#include "engine/cuda/runtime.h"

namespace ge::cuda {

// Plays a GPU on the host, for one thread. Generated kernels are compiled as
// they are by the host's compiler, and library calls are plain loops. Queued
// work runs only once something waits for it, so that missing waits show.
// Memory starts as NaNs, between guard bytes that are checked when it is freed.
class Emulator final : public Runtime,
                       public std::enable_shared_from_this<Emulator> {
 public:
  enum class Libraries { kTakeAll, kRefuseEpilogues, kRefuseAll };

  struct Counts {
    int compiled = 0;
    int launches = 0;  // Those queued one by one, as the next are.
    int library_calls = 0;
    int64_t copied_bytes = 0;
    int recordings = 0;
    int replays = 0;
    int allocations = 0;
    int64_t device_bytes = 0;  // In use.
  };

  absl::StatusOr<Memory> Allocate(int64_t bytes) override;
  absl::StatusOr<Memory> AllocatePinned(int64_t bytes) override;
  absl::Status Upload(uint8_t* to, const uint8_t* from, int64_t bytes) override;
  std::string compiler() const override { return "emulator"; }
  absl::StatusOr<std::string> Compile(const std::string& source) override;
  absl::StatusOr<Function> Load(const std::string& binary,
                                const std::string& kernel) override;
  absl::StatusOr<std::unique_ptr<Stream>> CreateStream() override;

  // Runs all that is queued.
  absl::Status Drain();

  Libraries libraries = Libraries::kTakeAll;
  int64_t device_capacity = std::numeric_limits<int64_t>::max();
  bool can_record = true;
  Counts counts;
  void* last_stream = nullptr;
  std::deque<std::function<absl::Status()>> queued;
};

// Calls `work` with all computing skipped. The kernels that it loads are then
// compiled together, which is many times quicker than one by one.
void Rehearse(const std::function<void()>& work);

}  // namespace ge::cuda

#endif  // GEARSHIFT_UNITTEST_ENGINE_CUDA_EMULATOR_H_
