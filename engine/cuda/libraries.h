#ifndef GEARSHIFT_ENGINE_CUDA_LIBRARIES_H_
#define GEARSHIFT_ENGINE_CUDA_LIBRARIES_H_

#include <array>
#include <cstdint>
#include <memory>
#include <variant>

#include "absl/status/statusor.h"
#include "graph/types.h"

// What the CUDA executor asks of cuBLASLt and cuDNN.
namespace ge::cuda {

// A cudaStream_t, which belongs to someone else.
using Stream = void*;

// The alignment of every address that a kernel or a library call is given. It
// is the size of a thread's widest load.
inline constexpr int64_t kOperandAlignment = 16;

// The parts of an epilogue (engine/kernel/epilogue.h) that a library is asked
// to apply. The bias runs along the last axis. It and the residual have the
// result's type.
struct Epilogue {
  enum class Activation { kNone, kRelu, kTanhGelu };

  bool operator==(const Epilogue&) const = default;

  bool bias = false;
  bool residual = false;
  Activation activation = Activation::kNone;
};

// `batch` products of row-major [rows, depth] and [depth, columns] matrices,
// summed in float32. Its operands are a, b, the bias and the residual.
struct Product {
  bool operator==(const Product&) const = default;

  DataType dtype = DT_FLOAT;
  DataType result_dtype = DT_FLOAT;  // It is `dtype` or float32.
  bool tf32 = false;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
  bool transpose_a = false;
  bool transpose_b = false;
  int64_t batch = 1;
  int64_t a_stride = 0;  // In elements, from one product to the next.
  int64_t b_stride = 0;
  // The elements after each row of the result that are left as they are.
  int64_t result_gap = 0;
  Epilogue epilogue;
};

using Dims4 = std::array<int64_t, 4>;

// A convolution that sums in float32. Extents are listed as [N, C, H, W], but
// the data has its channels last. Its operands are the input, the filter, the
// bias and the residual, which all have the result's type.
struct Convolution {
  bool operator==(const Convolution&) const = default;

  DataType dtype = DT_FLOAT;
  bool tf32 = false;
  Dims4 input;
  Dims4 filter;
  Dims4 output;
  std::array<int64_t, 2> strides;
  std::array<int64_t, 2> dilations;
  std::array<int64_t, 2> pads_before;
  std::array<int64_t, 2> pads_after;
  Epilogue epilogue;
};

// Softmax(scale * q k^T + mask) v, with tensors of [batch, heads, length,
// width]. Its operands are q, k, v and the mask. Where the formula meets NaN or
// an infinity, a query's result may be NaN or zeros.
struct FusedAttention {
  struct Tensor {
    bool operator==(const Tensor&) const = default;

    DataType dtype = DT_UNDEFINED;  // The mask alone may be absent.
    Dims4 dims;
    Dims4 strides;
  };

  bool operator==(const FusedAttention&) const = default;

  Tensor q;
  Tensor k;
  Tensor v;
  Tensor mask;
  Tensor result;
  float scale = 1;
};

using Problem = std::variant<Product, Convolution, FusedAttention>;

// What cuDNN says of the engine that it has chosen.
struct EngineNotes {
  int64_t index = -1;
  bool tensor_cores = false;
  bool rounds_operands = false;
  bool transforms = false;  // It uses Winograd's algorithm or an FFT.
};

// A problem whose algorithm has been chosen.
class LibraryCall {
 public:
  struct Addresses {
    std::array<uint8_t*, 4> operands;  // Null where the problem has none.
    uint8_t* result;
    uint8_t* workspace;
  };

  virtual ~LibraryCall() = default;
  virtual int64_t workspace_bytes() const = 0;
  virtual EngineNotes notes() const { return {}; }
  virtual absl::Status Run(Stream stream, const Addresses& addresses) = 0;
};

// The libraries' handles, for one thread at a time. It must outlive its calls.
class Libraries {
 public:
  virtual ~Libraries() = default;

  // Asks the library's heuristics, and runs nothing.
  virtual absl::StatusOr<std::unique_ptr<LibraryCall>> Prepare(
      const Problem& problem) = 0;
};

// Whether a library has only declined a problem, in Prepare() or in Run(). It
// may say so with "not supported" or with "bad parameter".
inline bool IsRefusal(const absl::Status& status) {
  return absl::IsUnimplemented(status) || absl::IsInvalidArgument(status);
}

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_LIBRARIES_H_
