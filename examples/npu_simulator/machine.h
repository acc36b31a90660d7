#ifndef GEARSHIFT_EXAMPLES_NPU_SIMULATOR_MACHINE_H_
#define GEARSHIFT_EXAMPLES_NPU_SIMULATOR_MACHINE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <variant>
#include <vector>

// The simulated chip. It knows nothing of Gearshift: it has a memory of its
// own, and runs a few instructions on float16 images in NC1HWC0 and filters in
// FRACTAL_Z. No such hardware exists.
namespace npu {

using Half = uint16_t;

// Channels are stored in blocks of this many, padded with zeros.
inline constexpr int64_t kBlock = 16;

// The host cannot dereference these addresses. Any thread may use it.
class Memory {
 public:
  using Address = uintptr_t;

  explicit Memory(size_t capacity) : capacity_(capacity) {}

  // Zeros, or the address 0 if there is no room.
  Address Allocate(size_t bytes);
  void Release(Address address);
  // The cells of the block that starts there, or null.
  Half* Cells(Address address);

 private:
  std::mutex mutex_;
  size_t capacity_;
  size_t used_ = 0;
  Address next_ = 1 << 12;
  std::map<Address, std::vector<Half>> blocks_;
};

// N, C, H and W. Of a filter: its outputs, inputs, height and width.
using Extents = std::array<int64_t, 4>;

// What a register points at.
struct Operand {
  size_t reg = 0;
  Extents extents = {};
};

// By axis: H, then W.
struct Window {
  std::array<int64_t, 2> size, stride, dilation, pad_before;
};

struct Convolve {
  Operand x, filter, y;
  Window window;
  bool has_bias = false;
  size_t bias = 0;  // The register of an image of [1, C, 1, 1].
};
// Extents of 1 broadcast.
struct Add {
  Operand a, b, y;
};
struct Relu {
  Operand x, y;
};
struct Pool {
  enum class Kind { kMax, kMean, kMeanWithPadding };
  Operand x, y;
  Window window;
  Kind kind = Kind::kMax;
};
// Copies a box of `extents` from one position to another.
struct Move {
  Operand x, y;
  Extents from, to, extents;
};
// Zeros all of `y`, padding included.
struct Clear {
  Operand y;
};

using Instruction = std::variant<Convolve, Add, Relu, Pool, Move, Clear>;
using Program = std::vector<Instruction>;

// Sums are kept in float32, and rounded once.
void Execute(const Program& program, const std::vector<Half*>& registers);

}  // namespace npu

#endif  // GEARSHIFT_EXAMPLES_NPU_SIMULATOR_MACHINE_H_
