#ifndef GEARSHIFT_ENGINE_CUDA_RUNTIME_H_
#define GEARSHIFT_ENGINE_CUDA_RUNTIME_H_

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "graph/types.h"

// All that the CUDA executor asks of NVIDIA's software. The module in module/
// implements it for a GPU, and the tests for the host.
namespace ge::cuda {

// The alignment of every address that a kernel or a library call is given. It
// is the size of a thread's widest load.
inline constexpr int64_t kOperandAlignment = 16;
// The alignment of what Runtime::Allocate() returns, and of a library's
// workspace. It is what cudaMalloc() guarantees.
inline constexpr int64_t kBlockAlignment = 256;

// Each of these frees its object with the last copy of the pointer, and may
// outlive its runtime.
using Memory = std::shared_ptr<uint8_t>;
using Function = std::shared_ptr<void>;
using Recording = std::shared_ptr<void>;

// The parts of an epilogue (engine/kernel/epilogue.h) that a library is asked
// to apply. The bias runs along the last axis.
struct Epilogue {
  enum class Activation { kNone, kRelu, kTanhGelu };
  bool bias = false;
  bool residual = false;
  Activation activation = Activation::kNone;
};

// `batch` products of row-major [rows, depth] and [depth, columns] matrices,
// summed in float32. All operands and the result have one type.
struct Product {
  DataType dtype = DT_FLOAT;
  bool tf32 = false;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
  bool transpose_a = false;
  bool transpose_b = false;
  int64_t batch = 1;
  int64_t a_stride = 0;  // In elements, from one product to the next.
  int64_t b_stride = 0;
  Epilogue epilogue;
};

// A convolution, with the same rules for types as a Product. Extents are listed
// as [N, C, H, W], but the data has its channels last.
struct Convolution {
  DataType dtype = DT_FLOAT;
  bool tf32 = false;
  std::array<int64_t, 4> input;
  std::array<int64_t, 4> filter;
  std::array<int64_t, 4> output;
  std::array<int64_t, 2> strides;
  std::array<int64_t, 2> dilations;
  std::array<int64_t, 2> pads_before;
  std::array<int64_t, 2> pads_after;
  Epilogue epilogue;
};

// A Product or a Convolution whose algorithm has been chosen. Its stream must
// outlive it.
class LibraryCall {
 public:
  // `bias` and `residual` are null if the epilogue lacks them.
  struct Addresses {
    uint8_t* a;
    uint8_t* b;
    uint8_t* bias;
    uint8_t* residual;
    uint8_t* result;
    uint8_t* workspace;
  };

  virtual ~LibraryCall() = default;
  virtual int64_t workspace_bytes() const = 0;
  virtual absl::Status Run(const Addresses& addresses) = 0;
};

// Queues work in order, for one thread at a time.
class Stream {
 public:
  virtual ~Stream() = default;

  // Sends further work to the cudaStream_t `stream`, or to this object's own
  // stream if that is null. The new work runs after all the work that was
  // queued before the last Mark().
  virtual absl::Status SwitchTo(void* stream) = 0;
  virtual absl::Status Mark() = 0;
  // Waits for all that is queued.
  virtual absl::Status Synchronize() = 0;

  // `to` and `from` must each be device memory or pinned memory.
  virtual absl::Status Copy(uint8_t* to, const uint8_t* from,
                            int64_t bytes) = 0;
  // `arguments` are the bytes of the kernel's one parameter.
  virtual absl::Status Launch(const Function& function, int64_t blocks,
                              int threads,
                              std::span<const int64_t> arguments) = 0;

  // Asks the library's heuristics, and runs nothing. Gives Unimplemented if
  // they offer no algorithm.
  virtual absl::StatusOr<std::unique_ptr<LibraryCall>> Prepare(
      const Product& product) = 0;
  virtual absl::StatusOr<std::unique_ptr<LibraryCall>> Prepare(
      const Convolution& convolution) = 0;

  // Makes a CUDA graph of what `work` queues, instead of running it.
  virtual absl::StatusOr<Recording> Record(
      const std::function<absl::Status()>& work) = 0;
  virtual absl::Status Replay(const Recording& recording) = 0;
};

// Stands for one device. Many threads may call it at once. Running out of
// memory gives ResourceExhausted, and leaves the device usable.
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

  virtual absl::StatusOr<std::unique_ptr<Stream>> CreateStream() = 0;
};

// What libgearshift_cuda.so exports, under the name kModuleSymbol. It belongs
// to one version of Gearshift.
struct Module {
  const char* version;
  // Returns text such as "CUDA 13.0, cuDNN 9.19", without starting the driver.
  std::string (*describe)();
  absl::StatusOr<std::shared_ptr<Runtime>> (*open)(int device);
  // Compiles to a cubin for an architecture such as 80. It needs no driver.
  absl::StatusOr<std::string> (*compile)(const std::string& source,
                                         int architecture);
};
inline constexpr char kModuleSymbol[] = "kGearshiftCudaModule";

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_RUNTIME_H_
