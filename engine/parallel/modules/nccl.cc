// libgearshift_nccl.so: the only code that links NCCL.

#include <cuda_runtime_api.h>
#include <nccl.h>

#include <cstdio>
#include <cstdlib>

#include "engine/parallel/device_link.h"

namespace ge::parallel {
namespace {

// These give whether the call failed.
bool Failed(cudaError_t result, std::string& error) {
  if (result != cudaSuccess) error = cudaGetErrorString(result);
  return result != cudaSuccess;
}

bool Failed(ncclResult_t result, std::string& error) {
  if (result != ncclSuccess) error = ncclGetErrorString(result);
  return result != ncclSuccess;
}

// mpirun ends the job when a rank exits unannounced.
void OrEndJob(auto result) {
  std::string error;
  if (!Failed(result, error)) return;
  std::fprintf(stderr, "gearshift: a transfer between GPUs failed: %s\n",
               error.c_str());
  std::_Exit(EXIT_FAILURE);
}

// Makes a GPU the thread's current one, and then restores the program's.
class OnGpu {
 public:
  explicit OnGpu(int gpu) {
    cudaGetDevice(&previous_);
    result_ = cudaSetDevice(gpu);
  }
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;
  ~OnGpu() { cudaSetDevice(previous_); }

  cudaError_t result() const { return result_; }

 private:
  int previous_ = 0;
  cudaError_t result_;
};

ncclDataType_t DatatypeOf(Summand type) {
  if (type == Summand::kFloat32) return ncclFloat32;
  if (type == Summand::kFloat64) return ncclFloat64;
  return type == Summand::kInt32 ? ncclInt32 : ncclInt64;
}

class NcclLink final : public DeviceLink {
 public:
  NcclLink(ncclComm_t world, int gpu) : world_(world), gpu_(gpu) {}

  std::shared_ptr<void> CreateStream() override {
    const OnGpu on(gpu_);
    cudaStream_t stream = nullptr;
    if (cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) !=
        cudaSuccess) {
      return nullptr;
    }
    return {stream, cudaStreamDestroy};
  }

  void AllReduce(const uint8_t* term, uint8_t* sum, int64_t count, Summand type,
                 void* stream) override {
    const OnGpu on(gpu_);
    OrEndJob(ncclAllReduce(term, sum, count, DatatypeOf(type), ncclSum, world_,
                           static_cast<cudaStream_t>(stream)));
  }

  // ncclAllGather takes only equal shares, so each rank broadcasts its own.
  void AllGather(const uint8_t* share, uint8_t* all,
                 std::span<const int64_t> offsets, void* stream) override {
    const OnGpu on(gpu_);
    OrEndJob(ncclGroupStart());
    for (int from = 0; from + 1 < std::ssize(offsets); ++from) {
      const int64_t bytes = offsets[from + 1] - offsets[from];
      if (bytes == 0) continue;
      OrEndJob(ncclBroadcast(share, all + offsets[from], bytes, ncclUint8, from,
                             world_, static_cast<cudaStream_t>(stream)));
    }
    OrEndJob(ncclGroupEnd());
  }

  void SpreadRows(const uint8_t* from, int64_t rows, int64_t width, uint8_t* to,
                  int64_t pitch, void* stream) override {
    const OnGpu on(gpu_);
    OrEndJob(cudaMemcpy2DAsync(to, pitch, from, width, width, rows,
                               cudaMemcpyDeviceToDevice,
                               static_cast<cudaStream_t>(stream)));
  }

 private:
  ncclComm_t world_;
  int gpu_;
};

int CountGpus(std::string& error) {
  int count = 0;
  return Failed(cudaGetDeviceCount(&count), error) ? 0 : count;
}

std::string NewAddress(std::string& error) {
  ncclUniqueId id = {};
  Failed(ncclGetUniqueId(&id), error);
  return {id.internal, sizeof(id.internal)};
}

DeviceLink* Connect(const std::string& address, int rank, int ranks, int gpu,
                    std::string& error) {
  ncclUniqueId id = {};
  address.copy(id.internal, sizeof(id.internal));
  const OnGpu on(gpu);
  // The others are about to wait for this rank, where no meeting can tell them.
  OrEndJob(on.result());
  ncclComm_t world = nullptr;
  if (Failed(ncclCommInitRank(&world, ranks, id, rank), error)) return nullptr;
  return new NcclLink(world, gpu);
}

}  // namespace

extern "C"
    [[gnu::visibility("default")]] const NcclModule kGearshiftNcclModule = {
        CountGpus, NewAddress, Connect};

}  // namespace ge::parallel
