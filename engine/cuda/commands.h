#ifndef GEARSHIFT_ENGINE_CUDA_COMMANDS_H_
#define GEARSHIFT_ENGINE_CUDA_COMMANDS_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/checked_math.h"    // IWYU pragma: export
#include "engine/cuda/runtime.h"  // IWYU pragma: export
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
};

// Names device memory, either by a slot, whose address may differ between runs,
// or by a fixed address. The default names no memory.
struct Place {
  engine::Slot slot = engine::kNoSlot;
  uint8_t* address = nullptr;
};

// A row-major array, in the type in which it is stored.
struct Array {
  Place place;
  DataType dtype = DT_UNDEFINED;
  Extents dims;

  explicit operator bool() const { return dtype != DT_UNDEFINED; }
  int64_t count() const;
  int64_t rank() const { return std::ssize(dims); }
  // Turns a negative axis, which counts from the end, into a non-negative one.
  int64_t Axis(int64_t axis) const { return axis < 0 ? axis + rank() : axis; }
  // The product of the extents of axes [begin, end).
  int64_t Count(int64_t begin, int64_t end) const;
};

struct KernelSource {
  std::string name;  // It differs whenever the text does.
  std::string text;  // It is compiled after the text of Prelude().
};

// A library call, or else a launch of a generated kernel.
struct Command {
  // For a library call, these are in the order of LibraryCall::Addresses.
  std::vector<Place> places;
  std::unique_ptr<LibraryCall> call;
  KernelSource kernel;
  int64_t blocks = 0;
  int threads = 0;
  std::vector<int64_t> numbers;  // The arguments that follow the places.
};

// What a kernel writes to the fault word.
inline constexpr int32_t kIndexOutOfRange = 1;

// A node at exact shapes, and the commands that are written for it. At least
// one of its results has elements.
struct BoundNode {
  const ir::Node& node;
  const Settings& settings;
  Stream& stream;
  ir::Operands types;  // The operands' exact shapes and declared types.
  // Shape operands and absent operands have empty arrays.
  std::vector<Array> operands;
  std::vector<Array> results;
  // Finds a constant of a Fused node's body on the device.
  std::function<Array(const ir::Value&)> weight;
  // Copies a table to the device, for as long as the commands live.
  std::function<absl::StatusOr<Array>(const GeTensor&)> upload;
  // Returns the int32 to which a kernel writes a fault. Once a node has asked
  // for it, every run waits for the device in order to check it.
  std::function<Array()> fault_word;

  std::vector<Command> commands;

  Array operand(size_t i) const {
    return i < operands.size() ? operands[i] : Array();
  }
};

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_COMMANDS_H_
