#include "unittest/engine/cuda/fake_cudart.h"

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "engine/cuda/module/module.h"

namespace ge::cuda {
namespace {

struct FakeMachine {
  std::shared_ptr<Emulator> device;
  std::set<int> started;
  std::map<const void*, std::shared_ptr<void>> objects;  // By their handles.
};

FakeMachine& TheMachine() {
  static auto* const kMachine = new FakeMachine;
  return *kMachine;
}

thread_local CUcontext current_context = nullptr;
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

// The device, as the calling thread may use it.
Emulator& Current() {
  Emulator& device = *TheMachine().device;
  device.streams.is_relaxed = capture_mode == cudaStreamCaptureModeRelaxed;
  if (current_context == nullptr) {
    device.streams.Break("a call started a context on GPU 0").IgnoreError();
  }
  return device;
}

cudaError_t CodeOf(const absl::Status& status) {
  if (absl::IsResourceExhausted(status)) return cudaErrorMemoryAllocation;
  return status.ok() ? cudaSuccess : cudaErrorUnknown;
}

template <typename Handle, typename Object>
cudaError_t Hold(const absl::StatusOr<Object>& object, Handle* handle) {
  if (!object.ok()) return CodeOf(object.status());
  *handle = static_cast<Handle>(static_cast<void*>(object->get()));
  TheMachine().objects[*handle] = *object;
  return cudaSuccess;
}

const std::shared_ptr<void>& Held(const void* handle) {
  return TheMachine().objects.at(handle);
}

cudaError_t Release(const void* handle) {
  Current();
  return TheMachine().objects.extract(handle) ? cudaSuccess
                                              : cudaErrorInvalidValue;
}

struct FakeLibrary {
  std::string text;
  Function function;
};

// From the text's first line, "KERNEL(name, threads, pointers, numbers) {".
size_t CountArguments(const std::string& text) {
  const std::vector<std::string> words =
      absl::StrSplit(text.substr(0, text.find(')')), ',');
  return std::stoul(words[2]) + std::stoul(words[3]);
}

CUresult GetContext(CUcontext* context) {
  *context = current_context;
  return CUDA_SUCCESS;
}

CUresult SetContext(CUcontext context) {
  current_context = context;
  return CUDA_SUCCESS;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Runtime>> OpenModuleOn(
    std::shared_ptr<Emulator> device, int index) {
  TheMachine().device = std::move(device);
  TheMachine().started.clear();
  return OpenGpu(index);
}

const std::set<int>& StartedGpus() { return TheMachine().started; }

// The other parts of the module.
std::string DescribeCompiler() { return "emulator"; }
absl::StatusOr<CodeTarget> TargetFor(int architecture) {
  return CodeTarget{architecture};
}
absl::StatusOr<std::string> CompileFor(const std::string& source,
                                       CodeTarget /*target*/) {
  return TheMachine().device->Compile(source);
}
std::unique_ptr<Libraries> LibrariesOn(const Gpu& /*gpu*/) {
  return TheMachine().device->CreateLibraries();
}

// NOLINTBEGIN(readability-*): CUDA's header has named all of this.
extern "C" {

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return "the emulator refused"; }
cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}
cudaError_t cudaGetDeviceCount(int* count) {
  *count = 2;
  return cudaSuccess;
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr name, int) {
  *value = name == cudaDevAttrComputeCapabilityMajor ? 9 : 0;
  return cudaSuccess;
}
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** address,
                                             unsigned, decltype(0ULL),
                                             cudaDriverEntryPointQueryResult*) {
  *address = std::string_view(name) == "cuCtxGetCurrent"
                 ? reinterpret_cast<void*>(GetContext)
                 : reinterpret_cast<void*>(SetContext);
  return cudaSuccess;
}
cudaError_t cudaSetDevice(int index) {
  TheMachine().started.insert(index);
  current_context = reinterpret_cast<CUcontext>(index + 1);
  return cudaSuccess;
}
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  // The test itself keeps to the rules.
  if (capture_mode != cudaStreamCaptureModeRelaxed)
    TheMachine().device->streams.is_relaxed = true;
  return cudaSuccess;
}
cudaError_t cudaDeviceSynchronize() {
  return CodeOf(Current().streams.SynchronizeDevice());
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return Hold(Current().Allocate(bytes), memory);
}
cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned) {
  return Hold(Current().AllocatePinned(bytes), memory);
}
cudaError_t cudaFree(void* memory) { return Release(memory); }
cudaError_t cudaFreeHost(void* memory) { return Release(memory); }
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes,
                            cudaMemcpyKind, cudaStream_t stream) {
  return CodeOf(Current().Copy(stream, static_cast<uint8_t*>(to),
                               static_cast<const uint8_t*>(from), bytes));
}
cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from,
                              size_t from_pitch, size_t width, size_t rows,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  cudaError_t result = cudaSuccess;
  for (size_t row = 0; row < rows && result == cudaSuccess; ++row) {
    result = cudaMemcpyAsync(static_cast<char*>(to) + row * to_pitch,
                             static_cast<const char*>(from) + row * from_pitch,
                             width, kind, stream);
  }
  return result;
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code,
                                cudaJitOption*, void**, unsigned,
                                cudaLibraryOption*, void**, unsigned) {
  return Hold(absl::StatusOr<std::shared_ptr<FakeLibrary>>(
                  std::make_shared<FakeLibrary>(
                      FakeLibrary{static_cast<const char*>(code)})),
              library);
}
cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library,
                                 const char* name) {
  auto& loaded = *static_cast<FakeLibrary*>(Held(library).get());
  const absl::StatusOr<Function> function = Current().Load(loaded.text, name);
  if (function.ok()) loaded.function = *function;
  *kernel = reinterpret_cast<cudaKernel_t>(library);
  return CodeOf(function.status());
}
cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  return Release(library);
}
cudaError_t cudaLaunchKernel(const void* kernel, dim3 blocks, dim3 threads,
                             void** parameters, size_t, cudaStream_t stream) {
  const auto& [text, function] = *static_cast<FakeLibrary*>(Held(kernel).get());
  return CodeOf(Current().Launch(
      stream, function, blocks.x, threads.x,
      {static_cast<const int64_t*>(parameters[0]), CountArguments(text)}));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  *stream = static_cast<cudaStream_t>(
      Current().streams.Create(flags != cudaStreamNonBlocking));
  return cudaSuccess;
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  Current().streams.Destroy(stream);
  return cudaSuccess;
}
cudaError_t cudaStreamGetId(cudaStream_t stream, decltype(0ULL)* id) {
  const absl::StatusOr<uint64_t> found = Current().StreamId(stream);
  *id = found.value_or(0);
  return CodeOf(found.status());
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return CodeOf(Current().streams.SynchronizeStream(stream));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return Hold(Current().CreateEvent(), event);
}
cudaError_t cudaEventDestroy(cudaEvent_t event) { return Release(event); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return CodeOf(Current().RecordEvent(stream, Held(event)));
}
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event,
                                unsigned) {
  return CodeOf(Current().WaitForEvent(stream, Held(event)));
}
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return CodeOf(Current().SynchronizeEvent(Held(event)));
}
cudaError_t cudaEventQuery(cudaEvent_t event) {
  return EmulatedStreams::IsDone(Held(event)) ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  return CodeOf(Current().BeginCapture(stream));
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return Hold(Current().EndCapture(stream), graph);
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream,
                                  cudaStreamCaptureStatus* status) {
  const absl::StatusOr<bool> is_capturing = Current().IsCapturing(stream);
  *status = is_capturing.value_or(false) ? cudaStreamCaptureStatusActive
                                         : cudaStreamCaptureStatusNone;
  return CodeOf(is_capturing.status());
}
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* instance, cudaGraph_t graph,
                                 decltype(0ULL)) {
  return Hold(absl::StatusOr<std::shared_ptr<Recording>>(
                  std::make_shared<Recording>(Held(graph))),
              instance);
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return Release(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
  return Release(instance);
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
  return CodeOf(
      Current().Replay(stream, *static_cast<Recording*>(Held(instance).get())));
}

}  // extern "C"
// NOLINTEND(readability-*)

}  // namespace ge::cuda
