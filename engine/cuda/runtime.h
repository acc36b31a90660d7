#ifndef GEARSHIFT_ENGINE_CUDA_RUNTIME_H_
#define GEARSHIFT_ENGINE_CUDA_RUNTIME_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "engine/cuda/libraries.h"  // IWYU pragma: export

// All that the CUDA executor asks of NVIDIA's software. The module in module/
// implements it for a GPU, and the tests for the host.
namespace ge::cuda {

// The alignment of what Runtime::Allocate() returns, and of a library's
// workspace. It is what cudaMalloc() guarantees.
inline constexpr int64_t kBlockAlignment = 256;

// cudaStreamLegacy, the default stream.
inline Stream DefaultStream() { return reinterpret_cast<Stream>(1); }

// Each of these frees its object with the last copy of the pointer, and may
// outlive its runtime.
using Memory = std::shared_ptr<uint8_t>;
using Function = std::shared_ptr<void>;  // No queued work may need it by then.
using Recording = std::shared_ptr<void>;
using Event = std::shared_ptr<void>;
using OwnedStream = std::shared_ptr<void>;

// Stands for one device, and follows the CUDA calls of similar names. Many
// threads may call it at once. No call disturbs the capture of a stream that it
// does not name. Running out of memory gives ResourceExhausted, and leaves the
// device usable.
class Runtime {
 public:
  virtual ~Runtime() = default;

  // `bytes` is positive. Freeing waits for the work that is queued.
  virtual absl::StatusOr<Memory> Allocate(int64_t bytes) = 0;
  // Host memory that kernels and copies can reach at the same address.
  virtual absl::StatusOr<Memory> AllocatePinned(int64_t bytes) = 0;
  // Copies from any host memory, and returns once the copy is complete.
  virtual absl::Status Upload(uint8_t* to, const uint8_t* from,
                              int64_t bytes) = 0;

  // Names everything besides the source that the result of Compile() depends
  // on.
  virtual std::string compiler() const = 0;
  virtual absl::StatusOr<std::string> Compile(const std::string& source) = 0;
  virtual absl::StatusOr<Function> Load(const std::string& binary,
                                        const std::string& kernel) = 0;
  virtual std::unique_ptr<Libraries> CreateLibraries() = 0;

  // A blocking stream and the default stream each wait for the other's earlier
  // work.
  virtual absl::StatusOr<OwnedStream> CreateStream(bool blocking) = 0;
  // Unlike its address, no other stream of the process ever has this number.
  virtual absl::StatusOr<uint64_t> StreamId(Stream stream) = 0;

  // `to` and `from` must each be device memory or pinned memory.
  virtual absl::Status Copy(Stream stream, uint8_t* to, const uint8_t* from,
                            int64_t bytes) = 0;
  // `arguments` are the bytes of the kernel's one parameter.
  virtual absl::Status Launch(Stream stream, const Function& function,
                              int64_t blocks, int threads,
                              std::span<const int64_t> arguments) = 0;

  virtual absl::StatusOr<Event> CreateEvent() = 0;
  // Makes `event` stand for all that is queued on `stream`.
  virtual absl::Status RecordEvent(Stream stream, const Event& event) = 0;
  // The first makes a stream wait, and the second the calling thread.
  virtual absl::Status WaitForEvent(Stream stream, const Event& event) = 0;
  virtual absl::Status SynchronizeEvent(const Event& event) = 0;

  // Between these two, work on `stream` becomes a CUDA graph and does not run.
  // The stream must then neither wait for nor record an event of ours.
  virtual absl::Status BeginCapture(Stream stream) = 0;
  virtual absl::StatusOr<Recording> EndCapture(Stream stream) = 0;
  virtual absl::StatusOr<bool> IsCapturing(Stream stream) = 0;
  virtual absl::Status Replay(Stream stream, const Recording& recording) = 0;
};

// What NVRTC compiles for.
struct CodeTarget {
  int architecture = 0;  // Such as 80.
  bool ptx = false;      // The driver then makes the machine code.
};

// What libgearshift_cuda.so exports, under the name kModuleSymbol. It belongs
// to one version of Gearshift. Only `open` needs a driver.
struct Module {
  const char* version;
  // Returns text such as "CUDA 13.0, cuDNN 9.19".
  std::string (*describe)();
  absl::StatusOr<std::shared_ptr<Runtime>> (*open)(int device);
  // The best that NVRTC can make for a GPU of `architecture`.
  absl::StatusOr<CodeTarget> (*target_for)(int architecture);
  absl::StatusOr<std::string> (*compile)(const std::string& source,
                                         CodeTarget target);
  // cuDNN for the GPU that `json` describes. Its calls cannot run.
  absl::StatusOr<std::unique_ptr<Libraries>> (*plan_for)(
      const std::string& json);
};
inline constexpr char kModuleSymbol[] = "kGearshiftCudaModule";

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_RUNTIME_H_
