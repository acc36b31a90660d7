// The runtime of a GPU: the CUDA runtime and NVRTC.

#include "engine/cuda/module/device.h"

#include <cuda.h>
#include <nvrtc.h>
#include <unistd.h>

#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace ge::cuda {
namespace {

// The generated kernels use Ampere's tensor cores and bfloat16.
constexpr int kOldestArchitecture = 80;

absl::Status Failure(const char* call, const std::string& reason,
                     bool out_of_memory, bool unsupported) {
  const std::string message = absl::StrCat(call, " failed: ", reason);
  if (out_of_memory) return absl::ResourceExhaustedError(message);
  return unsupported ? absl::UnimplementedError(message)
                     : absl::InternalError(message);
}

}  // namespace

absl::Status Check(cudaError_t result, const char* call) {
  if (result == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // Clears it, so that the host program does not meet it.
  return Failure(call, cudaGetErrorString(result),
                 result == cudaErrorMemoryAllocation, false);
}

absl::Status Check(cublasStatus_t result, const char* call) {
  if (result == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  return Failure(call, cublasLtGetStatusString(result),
                 result == CUBLAS_STATUS_ALLOC_FAILED,
                 result == CUBLAS_STATUS_NOT_SUPPORTED);
}

absl::Status Check(cudnnStatus_t result, const char* call) {
  if (result == CUDNN_STATUS_SUCCESS) return absl::OkStatus();
  char detail[512] = "";
  cudnnGetLastErrorString(detail, sizeof(detail));
  return Failure(
      call, absl::StrCat(cudnnGetErrorString(result), " ", detail),
      result == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED ||
          result == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED,
      CUDNN_STATUS_CATEGORY(result) == CUDNN_STATUS_NOT_SUPPORTED);
}

static absl::Status Check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  return Failure(call, absl::StrCat("driver error ", result), false, false);
}

static absl::Status Check(nvrtcResult result, const char* call) {
  if (result == NVRTC_SUCCESS) return absl::OkStatus();
  return Failure(call, nvrtcGetErrorString(result),
                 result == NVRTC_ERROR_OUT_OF_MEMORY, false);
}

namespace {

// One GPU, as one process sees it.
struct Gpu {
  // Calls `work` with this GPU current, then restores the thread's context.
  // Restoring it with cudaSetDevice() would create a context on GPU 0 if the
  // thread had none.
  template <typename Work>
  auto With(Work work) const -> decltype(work()) {
    CUcontext before = nullptr;
    GE_CUDA_CALL(get_context, &before);
    GE_CUDA_CALL(cudaSetDevice, index);
    auto result = work();
    GE_CUDA_CALL(set_context, before);
    return result;
  }

  // Wraps `object` so that `free` releases it. A failure to free cannot be
  // returned to anyone. A forked child frees nothing.
  template <typename T, typename Free>
  std::shared_ptr<T> Own(T* object, Free free) const {
    return {
        object, [gpu = *this, free](T* owned) {
          if (getpid() != gpu.process) return;
          gpu.With([&] { return Check(free(owned), "freeing"); }).IgnoreError();
        }};
  }

  int index;
  pid_t process = getpid();
  decltype(&cuCtxGetCurrent) get_context = nullptr;
  decltype(&cuCtxSetCurrent) set_context = nullptr;
};

// Looks up a driver function at run time. Linking the driver would keep the
// module from loading on a machine without one.
template <typename Pointer>
absl::Status FindInDriver(const char* name, Pointer& function) {
  void* address = nullptr;
  GE_CUDA_CALL(cudaGetDriverEntryPointByVersion, name, &address, 12000,
               cudaEnableDefault, nullptr);
  function = reinterpret_cast<Pointer>(address);
  if (address != nullptr) return absl::OkStatus();
  return absl::NotFoundError(absl::StrCat("the driver lacks ", name));
}

// Runs a library call with its GPU current.
class CallOnGpu final : public LibraryCall {
 public:
  CallOnGpu(Gpu gpu, std::unique_ptr<LibraryCall> call)
      : gpu_(gpu), call_(std::move(call)) {}
  int64_t workspace_bytes() const override { return call_->workspace_bytes(); }
  absl::Status Run(const Addresses& addresses) override {
    return gpu_.With([&] { return call_->Run(addresses); });
  }

 private:
  Gpu gpu_;
  std::unique_ptr<LibraryCall> call_;
};

class GpuStream final : public Stream {
 public:
  using Call = absl::StatusOr<std::unique_ptr<LibraryCall>>;

  explicit GpuStream(Gpu gpu) : gpu_(gpu) {}

  // The stream for work is a blocking one, so that it runs after what callers
  // have queued on the default stream. The stream for recording is not, since
  // callers could then not use the default stream during a recording.
  absl::Status Start() {
    GE_CUDA_CALL(cudaStreamCreateWithFlags, &active_, cudaStreamDefault);
    own_ = gpu_.Own(active_, cudaStreamDestroy);
    cudaStream_t recorder = nullptr;
    GE_CUDA_CALL(cudaStreamCreateWithFlags, &recorder, cudaStreamNonBlocking);
    recorder_ = gpu_.Own(recorder, cudaStreamDestroy);
    cudaEvent_t mark = nullptr;
    GE_CUDA_CALL(cudaEventCreateWithFlags, &mark, cudaEventDisableTiming);
    mark_ = gpu_.Own(mark, cudaEventDestroy);
    return absl::OkStatus();
  }

  absl::Status SwitchTo(void* stream) override {
    active_ =
        stream != nullptr ? static_cast<cudaStream_t>(stream) : own_.get();
    return Do("cudaStreamWaitEvent",
              [&] { return cudaStreamWaitEvent(active_, mark_.get()); });
  }

  absl::Status Mark() override {
    return Do("cudaEventRecord",
              [&] { return cudaEventRecord(mark_.get(), active_); });
  }

  absl::Status Synchronize() override {
    return Do("cudaStreamSynchronize",
              [&] { return cudaStreamSynchronize(active_); });
  }

  absl::Status Copy(uint8_t* to, const uint8_t* from, int64_t bytes) override {
    return Do("cudaMemcpyAsync", [&] {
      return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, active_);
    });
  }

  absl::Status Launch(const Function& function, int64_t blocks, int threads,
                      std::span<const int64_t> arguments) override {
    void* parameter = const_cast<int64_t*>(arguments.data());
    return Do("cudaLaunchKernel", [&] {
      return cudaLaunchKernel(function.get(), dim3(blocks), dim3(threads),
                              &parameter, 0, active_);
    });
  }

  Call Prepare(const Product& product) override {
    return gpu_.With([&]() -> Call {
      if (!cublas_) {
        cublasLtHandle_t handle = nullptr;
        GE_CUDA_CALL(cublasLtCreate, &handle);
        cublas_ = gpu_.Own(handle, cublasLtDestroy);
      }
      return OnGpu(PrepareProduct(cublas_.get(), active_, product));
    });
  }

  Call Prepare(const Convolution& convolution) override {
    return gpu_.With([&]() -> Call {
      if (!cudnn_) {
        cudnnHandle_t handle = nullptr;
        GE_CUDA_CALL(cudnnCreate, &handle);
        cudnn_ = gpu_.Own(handle, cudnnDestroy);
      }
      return OnGpu(PrepareConvolution(cudnn_.get(), active_, convolution));
    });
  }

  absl::StatusOr<Recording> Record(
      const std::function<absl::Status()>& work) override {
    return gpu_.With([&]() -> absl::StatusOr<Recording> {
      GE_CUDA_CALL(cudaStreamBeginCapture, recorder_.get(),
                   cudaStreamCaptureModeThreadLocal);
      cudaStream_t const before = std::exchange(active_, recorder_.get());
      absl::Status status = work();
      active_ = before;
      cudaGraph_t graph = nullptr;
      status.Update(Check(cudaStreamEndCapture(recorder_.get(), &graph),
                          "cudaStreamEndCapture"));
      const auto owner = graph ? gpu_.Own(graph, cudaGraphDestroy) : nullptr;
      GE_RETURN_IF_ERROR(status);
      cudaGraphExec_t instance = nullptr;
      GE_CUDA_CALL(cudaGraphInstantiate, &instance, graph, 0);
      return gpu_.Own(instance, cudaGraphExecDestroy);
    });
  }

  absl::Status Replay(const Recording& recording) override {
    return Do("cudaGraphLaunch", [&] {
      return cudaGraphLaunch(static_cast<cudaGraphExec_t>(recording.get()),
                             active_);
    });
  }

 private:
  template <typename Work>
  absl::Status Do(const char* name, Work work) const {
    return gpu_.With([&] { return Check(work(), name); });
  }

  Call OnGpu(Call call) const {
    if (!call.ok()) return call;
    return std::make_unique<CallOnGpu>(gpu_, *std::move(call));
  }

  Gpu gpu_;
  cudaStream_t active_ = nullptr;
  std::shared_ptr<CUstream_st> own_;
  std::shared_ptr<CUstream_st> recorder_;
  std::shared_ptr<CUevent_st> mark_;
  std::shared_ptr<cublasLtContext> cublas_;
  std::shared_ptr<cudnnContext> cudnn_;
};

absl::StatusOr<std::string> CompileFor(const std::string& source,
                                       int architecture) {
  nvrtcProgram program = nullptr;
  GE_CUDA_CALL(nvrtcCreateProgram, &program, source.c_str(), "gearshift.cu", 0,
               nullptr, nullptr);
  const absl::Cleanup destroy = [&] { nvrtcDestroyProgram(&program); };
  const std::string target =
      absl::StrCat("--gpu-architecture=sm_", architecture);
  const std::array options = {target.c_str(), "--std=c++17", "-w"};
  const nvrtcResult result =
      nvrtcCompileProgram(program, options.size(), options.data());
  size_t size = 0;
  if (result != NVRTC_SUCCESS) {
    GE_CUDA_CALL(nvrtcGetProgramLogSize, program, &size);
    std::string log(size, '\0');
    GE_CUDA_CALL(nvrtcGetProgramLog, program, log.data());
    return Failure("nvrtcCompileProgram",
                   absl::StrCat(nvrtcGetErrorString(result), "\n", log.c_str()),
                   result == NVRTC_ERROR_OUT_OF_MEMORY, false);
  }
  GE_CUDA_CALL(nvrtcGetCUBINSize, program, &size);
  std::string binary(size, '\0');
  GE_CUDA_CALL(nvrtcGetCUBIN, program, binary.data());
  return binary;
}

std::string DescribeLibraries() {
  int major = 0;
  int minor = 0;
  if (nvrtcVersion(&major, &minor) != NVRTC_SUCCESS) return "no usable NVRTC";
  const size_t cudnn = cudnnGetVersion();
  return absl::StrCat("CUDA ", major, ".", minor, ", cuDNN ", cudnn / 10000,
                      ".", cudnn % 10000 / 100);
}

class GpuRuntime final : public Runtime {
 public:
  GpuRuntime(Gpu gpu, int architecture)
      : gpu_(gpu), architecture_(architecture) {}

  absl::StatusOr<Memory> Allocate(int64_t bytes) override {
    return gpu_.With([&]() -> absl::StatusOr<Memory> {
      void* memory = nullptr;
      const std::string call = absl::StrCat("cudaMalloc of ", bytes, " bytes");
      GE_RETURN_IF_ERROR(Check(cudaMalloc(&memory, bytes), call.c_str()));
      return gpu_.Own(static_cast<uint8_t*>(memory), cudaFree);
    });
  }

  absl::StatusOr<Memory> AllocatePinned(int64_t bytes) override {
    return gpu_.With([&]() -> absl::StatusOr<Memory> {
      void* memory = nullptr;
      GE_CUDA_CALL(cudaHostAlloc, &memory, bytes,
                   cudaHostAllocPortable | cudaHostAllocMapped);
      return gpu_.Own(static_cast<uint8_t*>(memory), cudaFreeHost);
    });
  }

  // From pageable memory, a copy may return before it has arrived.
  absl::Status Upload(uint8_t* to, const uint8_t* from,
                      int64_t bytes) override {
    return gpu_.With([&] {
      GE_CUDA_CALL(cudaMemcpyAsync, to, from, bytes, cudaMemcpyHostToDevice,
                   cudaStreamPerThread);
      return Check(cudaStreamSynchronize(cudaStreamPerThread),
                   "cudaStreamSynchronize");
    });
  }

  std::string compiler() const override {
    return absl::StrCat(GEARSHIFT_VERSION, " ", DescribeLibraries(), " sm_",
                        architecture_);
  }

  absl::StatusOr<std::string> Compile(const std::string& source) override {
    return CompileFor(source, architecture_);
  }

  absl::StatusOr<Function> Load(const std::string& binary,
                                const std::string& kernel) override {
    return gpu_.With([&]() -> absl::StatusOr<Function> {
      cudaLibrary_t library = nullptr;
      GE_CUDA_CALL(cudaLibraryLoadData, &library, binary.data(), nullptr,
                   nullptr, 0, nullptr, nullptr, 0);
      // A run on the caller's stream may still be using it.
      const auto owner = gpu_.Own(library, [](cudaLibrary_t loaded) {
        const cudaError_t result = cudaDeviceSynchronize();
        return result == cudaSuccess ? cudaLibraryUnload(loaded) : result;
      });
      cudaKernel_t function = nullptr;
      GE_CUDA_CALL(cudaLibraryGetKernel, &function, library, kernel.c_str());
      return Function(owner, function);
    });
  }

  absl::StatusOr<std::unique_ptr<Stream>> CreateStream() override {
    auto stream = std::make_unique<GpuStream>(gpu_);
    GE_RETURN_IF_ERROR(gpu_.With([&] { return stream->Start(); }));
    return stream;
  }

 private:
  Gpu gpu_;
  int architecture_;
};

absl::StatusOr<std::shared_ptr<Runtime>> Open(int index) {
  int driver = 0;
  GE_CUDA_CALL(cudaDriverGetVersion, &driver);
  if (driver == 0) {
    return absl::NotFoundError("there is no NVIDIA driver (libcuda.so.1)");
  }
  int count = 0;
  const absl::Status counted =
      Check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
  if (!counted.ok()) {
    return absl::NotFoundError(
        absl::StrCat("there is no usable GPU: ", counted.message()));
  }
  if (index < 0 || index >= count) {
    return absl::NotFoundError(
        absl::StrCat("there is no GPU ", index, "; the driver has ", count));
  }
  int major = 0;
  int minor = 0;
  GE_CUDA_CALL(cudaDeviceGetAttribute, &major,
               cudaDevAttrComputeCapabilityMajor, index);
  GE_CUDA_CALL(cudaDeviceGetAttribute, &minor,
               cudaDevAttrComputeCapabilityMinor, index);
  if (10 * major + minor < kOldestArchitecture) {
    return absl::UnimplementedError(
        absl::StrCat("expected a GPU of compute capability 8.0 or later, got ",
                     major, ".", minor));
  }
  Gpu gpu = {index};
  GE_RETURN_IF_ERROR(FindInDriver("cuCtxGetCurrent", gpu.get_context));
  GE_RETURN_IF_ERROR(FindInDriver("cuCtxSetCurrent", gpu.set_context));
  return std::make_shared<GpuRuntime>(gpu, 10 * major + minor);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Module kGearshiftCudaModule = {
    GEARSHIFT_VERSION, DescribeLibraries, Open, CompileFor};

}  // namespace ge::cuda
