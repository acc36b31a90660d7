// The Runtime of a GPU.

#include <string>
#include <utility>

#include "engine/cuda/module/module.h"

namespace ge::cuda {
namespace {

// The generated kernels use Ampere's tensor cores and bfloat16.
constexpr int kOldestArchitecture = 80;

cudaStream_t Raw(Stream stream) { return static_cast<cudaStream_t>(stream); }
cudaEvent_t Raw(const Event& event) {
  return static_cast<cudaEvent_t>(event.get());
}

// One call, with this runtime's GPU current.
#define GE_ON_GPU(function, ...) \
  gpu_.With([&] { return Check(function(__VA_ARGS__), #function); })

class GpuRuntime final : public Runtime {
 public:
  GpuRuntime(Gpu gpu, CodeTarget target) : gpu_(gpu), target_(target) {}

  absl::Status Start() {
    GE_ASSIGN_OR_RETURN(uploads_, CreateStream(/*blocking=*/false));
    return absl::OkStatus();
  }

  absl::StatusOr<Memory> Allocate(int64_t bytes) override {
    void* memory = nullptr;
    const std::string call = absl::StrCat("cudaMalloc of ", bytes, " bytes");
    GE_RETURN_IF_ERROR(gpu_.With(
        [&] { return Check(cudaMalloc(&memory, bytes), call.c_str()); }));
    return gpu_.Own(static_cast<uint8_t*>(memory), cudaFree);
  }

  absl::StatusOr<Memory> AllocatePinned(int64_t bytes) override {
    void* memory = nullptr;
    GE_RETURN_IF_ERROR(GE_ON_GPU(cudaHostAlloc, &memory, bytes,
                                 cudaHostAllocPortable | cudaHostAllocMapped));
    return gpu_.Own(static_cast<uint8_t*>(memory), cudaFreeHost);
  }

  // From pageable memory, a copy may return before it has arrived.
  absl::Status Upload(uint8_t* to, const uint8_t* from,
                      int64_t bytes) override {
    GE_RETURN_IF_ERROR(Copy(uploads_.get(), to, from, bytes));
    return GE_ON_GPU(cudaStreamSynchronize, Raw(uploads_.get()));
  }

  std::string compiler() const override {
    return absl::StrCat(GEARSHIFT_VERSION, " ", DescribeCompiler(),
                        " --fmad=false ", target_.ptx ? "compute_" : "sm_",
                        target_.architecture);
  }

  absl::StatusOr<std::string> Compile(const std::string& source) override {
    return CompileFor(source, target_);
  }

  absl::StatusOr<Function> Load(const std::string& binary,
                                const std::string& kernel) override {
    cudaLibrary_t library = nullptr;
    GE_RETURN_IF_ERROR(GE_ON_GPU(cudaLibraryLoadData, &library, binary.data(),
                                 nullptr, nullptr, 0, nullptr, nullptr, 0));
    const auto owner = gpu_.Own(library, cudaLibraryUnload);
    cudaKernel_t function = nullptr;
    GE_RETURN_IF_ERROR(
        GE_ON_GPU(cudaLibraryGetKernel, &function, library, kernel.c_str()));
    return Function(owner, function);
  }

  std::unique_ptr<Libraries> CreateLibraries() override {
    return LibrariesOn(gpu_);
  }

  absl::StatusOr<OwnedStream> CreateStream(bool blocking) override {
    cudaStream_t stream = nullptr;
    GE_RETURN_IF_ERROR(
        GE_ON_GPU(cudaStreamCreateWithFlags, &stream,
                  blocking ? cudaStreamDefault : cudaStreamNonBlocking));
    return gpu_.Own(stream, cudaStreamDestroy);
  }

  absl::StatusOr<uint64_t> StreamId(Stream stream) override {
    unsigned long long id = 0;  // NOLINT(google-runtime-int): CUDA's type.
    GE_RETURN_IF_ERROR(GE_ON_GPU(cudaStreamGetId, Raw(stream), &id));
    return id;
  }

  absl::Status Copy(Stream stream, uint8_t* to, const uint8_t* from,
                    int64_t bytes) override {
    return GE_ON_GPU(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault,
                     Raw(stream));
  }

  absl::Status Launch(Stream stream, const Function& function, int64_t blocks,
                      int threads,
                      std::span<const int64_t> arguments) override {
    void* parameter = const_cast<int64_t*>(arguments.data());
    return GE_ON_GPU(cudaLaunchKernel, function.get(), dim3(blocks),
                     dim3(threads), &parameter, 0, Raw(stream));
  }

  absl::StatusOr<Event> CreateEvent() override {
    cudaEvent_t event = nullptr;
    GE_RETURN_IF_ERROR(
        GE_ON_GPU(cudaEventCreateWithFlags, &event, cudaEventDisableTiming));
    return gpu_.Own(event, cudaEventDestroy);
  }

  absl::Status RecordEvent(Stream stream, const Event& event) override {
    return GE_ON_GPU(cudaEventRecord, Raw(event), Raw(stream));
  }

  absl::Status WaitForEvent(Stream stream, const Event& event) override {
    return GE_ON_GPU(cudaStreamWaitEvent, Raw(stream), Raw(event), 0);
  }

  absl::Status SynchronizeEvent(const Event& event) override {
    return GE_ON_GPU(cudaEventSynchronize, Raw(event));
  }

  absl::Status BeginCapture(Stream stream) override {
    return GE_ON_GPU(cudaStreamBeginCapture, Raw(stream),
                     cudaStreamCaptureModeRelaxed);
  }

  absl::StatusOr<Recording> EndCapture(Stream stream) override {
    cudaGraph_t graph = nullptr;
    GE_RETURN_IF_ERROR(GE_ON_GPU(cudaStreamEndCapture, Raw(stream), &graph));
    const auto owner = gpu_.Own(graph, cudaGraphDestroy);
    cudaGraphExec_t instance = nullptr;
    GE_RETURN_IF_ERROR(GE_ON_GPU(cudaGraphInstantiate, &instance, graph, 0));
    return gpu_.Own(instance, cudaGraphExecDestroy);
  }

  absl::StatusOr<bool> IsCapturing(Stream stream) override {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    GE_RETURN_IF_ERROR(GE_ON_GPU(cudaStreamIsCapturing, Raw(stream), &status));
    return status != cudaStreamCaptureStatusNone;
  }

  absl::Status Replay(Stream stream, const Recording& recording) override {
    return GE_ON_GPU(cudaGraphLaunch,
                     static_cast<cudaGraphExec_t>(recording.get()),
                     Raw(stream));
  }

 private:
  Gpu gpu_;
  CodeTarget target_;
  // It is not a default stream, since the program may be capturing those.
  OwnedStream uploads_;
};

absl::StatusOr<int> ArchitectureOf(int index) {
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
  return 10 * major + minor;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Runtime>> OpenGpu(int index) {
  GE_ASSIGN_OR_RETURN(const int architecture, ArchitectureOf(index));
  GE_ASSIGN_OR_RETURN(const CodeTarget target, TargetFor(architecture));
  GE_ASSIGN_OR_RETURN(const Gpu gpu, Gpu::Open(index));
  auto runtime = std::make_shared<GpuRuntime>(gpu, target);
  GE_RETURN_IF_ERROR(runtime->Start());
  return runtime;
}

}  // namespace ge::cuda
