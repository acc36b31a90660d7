// libgearshift_nccl.so: the only code that links NCCL.

#include <nccl.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "engine/cuda/module/gpu.h"
#include "engine/parallel/device_link.h"

namespace ge::parallel {
namespace {

using cuda::Check;
using cuda::Gpu;

absl::Status Check(ncclResult_t result, const char* call) {
  if (result == ncclSuccess) return absl::OkStatus();
  return cuda::Failure(absl::StatusCode::kInternal, call,
                       ncclGetErrorString(result));
}

// mpirun ends the job when a rank exits unannounced.
void OrEndJob(const absl::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "gearshift: a transfer between GPUs failed: %s\n",
               std::string(status.message()).c_str());
  std::_Exit(EXIT_FAILURE);
}

// After a failure in the network, NCCL's kernels wait for ever, and so does any
// thread that waits for them. Only asking NCCL tells, so a thread of its own
// does that while a transfer is unfinished.
class Watchdog {
 public:
  Watchdog(Gpu gpu, ncclComm_t world, cudaEvent_t transfers)
      : gpu_(gpu),
        world_(world),
        transfers_(transfers),
        thread_([this](const std::stop_token& stop) { Watch(stop); }) {}

  // A forked child has no such thread.
  void Stop() {
    if (gpu_.is_forked()) return;
    thread_.request_stop();
    thread_.join();
  }

 private:
  static constexpr std::chrono::milliseconds kPeriod{100};

  void Watch(const std::stop_token& stop) const {
    std::mutex mutex;
    std::condition_variable_any sleeper;
    std::unique_lock lock(mutex);
    while (!sleeper.wait_for(lock, stop, kPeriod,
                             [&] { return stop.stop_requested(); })) {
      ncclResult_t state = ncclSuccess;
      ncclCommGetAsyncError(world_, &state);
      if (state == ncclSuccess || state == ncclInProgress) continue;
      // A rank that has finished and gone is no failure.
      OrEndJob(gpu_.With([&] {
        if (cudaEventQuery(transfers_) == cudaSuccess) return absl::OkStatus();
        return Check(state, "NCCL");
      }));
    }
  }

  Gpu gpu_;
  ncclComm_t world_;
  cudaEvent_t transfers_;
  std::jthread thread_;
};

ncclDataType_t DatatypeOf(Summand type) {
  if (type == Summand::kFloat32) return ncclFloat32;
  if (type == Summand::kFloat64) return ncclFloat64;
  return type == Summand::kInt32 ? ncclInt32 : ncclInt64;
}

class NcclLink final : public DeviceLink {
 public:
  NcclLink(Gpu gpu, ncclComm_t world, cudaEvent_t transfers)
      : gpu_(gpu), world_(world), transfers_(transfers) {
    // The thread must end before NCCL is unloaded.
    const auto stop = [](Watchdog* watchdog) { watchdog->Stop(); };
    static std::vector<std::shared_ptr<Watchdog>> watchdogs;
    watchdogs.emplace_back(&watchdog_, stop);
  }

  std::shared_ptr<void> CreateStream() override {
    cudaStream_t stream = nullptr;
    const absl::Status status = gpu_.With([&] {
      GE_CUDA_CALL(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
      return absl::OkStatus();
    });
    return status.ok() ? gpu_.Own(stream, cudaStreamDestroy) : nullptr;
  }

  void AllReduce(const uint8_t* term, uint8_t* sum, int64_t count, Summand type,
                 void* stream) override {
    Queue(stream, [&](cudaStream_t on) {
      GE_CUDA_CALL(ncclAllReduce, term, sum, count, DatatypeOf(type), ncclSum,
                   world_, on);
      return absl::OkStatus();
    });
  }

  // ncclAllGather takes only equal shares, so each rank broadcasts its own.
  void AllGather(const uint8_t* share, uint8_t* all,
                 std::span<const int64_t> offsets, void* stream) override {
    Queue(stream, [&](cudaStream_t on) {
      GE_RETURN_IF_ERROR(Check(ncclGroupStart(), "ncclGroupStart"));
      for (int from = 0; from + 1 < std::ssize(offsets); ++from) {
        const int64_t bytes = offsets[from + 1] - offsets[from];
        if (bytes == 0) continue;
        GE_CUDA_CALL(ncclBroadcast, share, all + offsets[from], bytes,
                     ncclUint8, from, world_, on);
      }
      return Check(ncclGroupEnd(), "ncclGroupEnd");
    });
  }

  void SpreadRows(const uint8_t* from, int64_t rows, int64_t width, uint8_t* to,
                  int64_t pitch, void* stream) override {
    Queue(stream, [&](cudaStream_t on) {
      GE_CUDA_CALL(cudaMemcpy2DAsync, to, pitch, from, width, width, rows,
                   cudaMemcpyDeviceToDevice, on);
      return absl::OkStatus();
    });
  }

 private:
  template <typename Work>
  void Queue(void* stream, Work work) {
    auto* const on = static_cast<cudaStream_t>(stream);
    OrEndJob(gpu_.With([&] {
      GE_RETURN_IF_ERROR(work(on));
      return Check(cudaEventRecord(transfers_, on), "cudaEventRecord");
    }));
  }

  Gpu gpu_;
  ncclComm_t world_;
  cudaEvent_t transfers_;  // Follows the last transfer.
  Watchdog watchdog_{gpu_, world_, transfers_};
};

// Gives whether there was an error.
bool Note(const absl::Status& status, std::string& error) {
  if (!status.ok()) error = std::string(status.message());
  return !status.ok();
}

int CountGpus(std::string& error) {
  int count = 0;
  return Note(Check(cudaGetDeviceCount(&count), "cudaGetDeviceCount"), error)
             ? 0
             : count;
}

std::string NewAddress(std::string& error) {
  ncclUniqueId id = {};
  Note(Check(ncclGetUniqueId(&id), "ncclGetUniqueId"), error);
  return {id.internal, sizeof(id.internal)};
}

DeviceLink* Connect(const std::string& address, int rank, int ranks, int index,
                    std::string& error) {
  ncclUniqueId id = {};
  address.copy(id.internal, sizeof(id.internal));
  // The others are about to wait for this rank, where no meeting can tell them.
  const absl::StatusOr<Gpu> gpu = Gpu::Open(index);
  OrEndJob(gpu.status());
  cudaEvent_t transfers = nullptr;
  OrEndJob(gpu->With([&] {
    GE_CUDA_CALL(cudaEventCreateWithFlags, &transfers, cudaEventDisableTiming);
    return absl::OkStatus();
  }));
  ncclComm_t world = nullptr;
  const absl::Status joined = gpu->With([&] {
    return Check(ncclCommInitRank(&world, ranks, id, rank), "ncclCommInitRank");
  });
  return Note(joined, error) ? nullptr : new NcclLink(*gpu, world, transfers);
}

}  // namespace

extern "C"
    [[gnu::visibility("default")]] const NcclModule kGearshiftNcclModule = {
        CountGpus, NewAddress, Connect};

}  // namespace ge::parallel
