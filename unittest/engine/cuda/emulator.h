#ifndef GEARSHIFT_UNITTEST_ENGINE_CUDA_EMULATOR_H_
#define GEARSHIFT_UNITTEST_ENGINE_CUDA_EMULATOR_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/cuda/runtime.h"
#include "unittest/engine/cuda/emulated_streams.h"

namespace ge::cuda {

// Plays a GPU on the host, for one thread. Generated kernels are compiled as
// they are by the host's compiler, and library calls are plain loops. Memory
// starts as NaNs, between guard bytes that are checked when it is freed. Work
// that runs after its memory or its kernel has gone breaks a rule.
class Emulator final : public Runtime,
                       public std::enable_shared_from_this<Emulator> {
 public:
  struct Counts {
    int compiled = 0;
    int launches = 0;  // Those queued one by one, as the next are.
    int library_calls = 0;
    int64_t copied_bytes = 0;
    int64_t downloaded_bytes = 0;
    int waits = 0;  // For work that was not done.
    int recordings = 0;
    int replays = 0;
    int allocations = 0;
    int64_t device_bytes = 0;  // In use.
  };

  ~Emulator() override;

  absl::StatusOr<Memory> Allocate(int64_t bytes) override;
  absl::StatusOr<Memory> AllocatePinned(int64_t bytes) override;
  absl::Status Upload(uint8_t* to, const uint8_t* from, int64_t bytes) override;
  std::string compiler() const override { return "emulator"; }
  absl::StatusOr<std::string> Compile(const std::string& source) override;
  absl::StatusOr<Function> Load(const std::string& binary,
                                const std::string& kernel) override;
  std::unique_ptr<Libraries> CreateLibraries() override;
  absl::StatusOr<OwnedStream> CreateStream(bool blocking) override;
  absl::StatusOr<uint64_t> StreamId(Stream stream) override {
    return streams.Id(stream);
  }
  absl::Status Copy(Stream stream, uint8_t* to, const uint8_t* from,
                    int64_t bytes) override;
  absl::Status Launch(Stream stream, const Function& function, int64_t blocks,
                      int threads, std::span<const int64_t> arguments) override;
  absl::StatusOr<Event> CreateEvent() override {
    return EmulatedStreams::NewEvent();
  }
  absl::Status RecordEvent(Stream stream, const Event& event) override {
    return streams.Record(stream, event);
  }
  absl::Status WaitForEvent(Stream stream, const Event& event) override {
    return streams.Wait(stream, event);
  }
  absl::Status SynchronizeEvent(const Event& event) override;
  absl::Status BeginCapture(Stream stream) override;
  absl::StatusOr<Recording> EndCapture(Stream stream) override;
  absl::StatusOr<bool> IsCapturing(Stream stream) override {
    return streams.IsCapturing(stream);
  }
  absl::Status Replay(Stream stream, const Recording& recording) override;

  EmulatedStreams streams;
  // What a library says when it is asked to prepare a problem, and to run it.
  using Verdict = std::function<absl::Status(const Problem&)>;
  Verdict on_prepare = [](const Problem&) { return absl::OkStatus(); };
  Verdict on_run = on_prepare;
  int64_t device_capacity = std::numeric_limits<int64_t>::max();
  int captures_to_ruin = 0;
  Counts counts;

 private:
  class Call;
  struct Block {
    int64_t bytes;
    bool is_pinned;
  };

  absl::StatusOr<Memory> AllocateBlock(int64_t bytes, bool is_pinned);
  // The block that holds `address`, or null.
  const Block* BlockAt(const void* address) const;
  // Queues `work`, which needs the blocks among `addresses`.
  absl::Status Queue(Stream stream, const std::vector<const void*>& addresses,
                     EmulatedStreams::Work work);

  std::map<const uint8_t*, Block> blocks_;
  int64_t work_done_ = 0;
};

// Calls `work` with all computing skipped. The kernels that it loads are then
// compiled together, which is many times quicker than one by one.
void Rehearse(const std::function<void()>& work);

}  // namespace ge::cuda

#endif  // GEARSHIFT_UNITTEST_ENGINE_CUDA_EMULATOR_H_
