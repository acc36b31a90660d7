#ifndef GEARSHIFT_ENGINE_CUDA_COMMANDS_H_
#define GEARSHIFT_ENGINE_CUDA_COMMANDS_H_

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/checked_math.h"    // IWYU pragma: export
#include "engine/cuda/runtime.h"  // IWYU pragma: export
#include "engine/cuda/tuning.h"
#include "engine/kernel/extents.h"
#include "engine/runtime/buffer_assignment.h"
#include "graph/graph.h"  // IWYU pragma: export

// How one node, at exact shapes, becomes commands for a stream.
namespace ge::cuda {

using engine::Extents;

struct Settings {
  // The type in which products, convolutions and attention store their float32
  // operands.
  DataType product_type = DT_FLOAT;
  bool tf32 = false;
  std::vector<std::string> disabled_passes;
  // A kernel uses 64-bit indices once an element count or an argument reaches
  // this value. Below it, the sum of two indices still fits in an int32.
  int64_t wide_index_from = int64_t{1} << 30;
  Tuning tuning;
};

// Names device memory: a slot, whose address may differ between runs, a fixed
// address, or the step's scratch memory. The default names no memory.
struct Place {
  engine::Slot slot = engine::kNoSlot;
  uint8_t* address = nullptr;
  bool in_scratch = false;
  int64_t offset = 0;  // In bytes.
};

// An array, in the type in which it is stored.
struct Array {
  Place place;
  DataType dtype = DT_UNDEFINED;
  Extents dims;
  // Empty for row-major order. Only the operands that TakesStrides() names can
  // have others, and their last axis is still contiguous.
  Extents view_strides;

  explicit operator bool() const { return dtype != DT_UNDEFINED; }
  int64_t count() const;
  int64_t rank() const { return std::ssize(dims); }
  // Turns a negative axis, which counts from the end, into a non-negative one.
  int64_t Axis(int64_t axis) const { return axis < 0 ? axis + rank() : axis; }
  // The product of the extents of axes [begin, end).
  int64_t Count(int64_t begin, int64_t end) const;
  // In elements, and 0 for an axis of extent 1.
  Extents strides() const;
};

struct KernelSource {
  std::string name;  // It differs whenever the text does.
  std::string text;  // It is compiled after the text of Prelude().
};

// A library call, or else a launch of a generated kernel.
struct Command {
  // For a library call, these are in the order of LibraryCall::Addresses.
  std::vector<Place> places;
  std::shared_ptr<LibraryCall> call;
  KernelSource kernel;
  int64_t blocks = 0;
  int threads = 0;
  std::vector<int64_t> numbers;  // The arguments that follow the places.
};

// A result that lies in the memory of the node's first operand.
struct SharedResult {
  size_t result = 0;
  int64_t offset = 0;  // In elements.
  Extents view_strides;
};

// How a kernel fails a run: it writes `code` to the int32 `word`.
struct Fault {
  Array word;
  int64_t code;
};

// A node at exact shapes, and the commands that are written for it. At least
// one of its results has elements.
struct BoundNode {
  const ir::Node& node;
  const Settings& settings;
  ir::Operands types;  // The operands' exact shapes and declared types.
  // Shape operands and absent operands have empty arrays.
  std::vector<Array> operands;
  std::vector<Array> results;
  // Finds a constant of a Fused node's body on the device.
  std::function<Array(const ir::Value&)> weight;
  // Copies a table to the device, for as long as the commands live.
  std::function<absl::StatusOr<Array>(const GeTensor&)> upload;
  std::function<Fault(std::string_view message)> fault;
  // Gives null if the library declines.
  std::function<absl::StatusOr<std::shared_ptr<LibraryCall>>(const Problem&)>
      prepare;

  std::vector<Command> commands;
  std::vector<SharedResult> shared_results;
  int64_t scratch_bytes = 0;

  Array operand(size_t i) const {
    return i < operands.size() ? operands[i] : Array();
  }
  const Tuning& tuning() const { return settings.tuning; }
  // Memory that lasts for this step.
  Array Scratch(DataType dtype, Extents dims);
  // Adds a library's call for `problem`, and returns whether there is one.
  absl::StatusOr<bool> TryLibrary(const Problem& problem,
                                  const std::array<Place, 4>& inputs,
                                  const Place& result);
};

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_COMMANDS_H_
