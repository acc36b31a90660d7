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
  // How products, convolutions and attention hold their float32 operands.
  DataType product_type = DT_FLOAT;
  bool tf32 = false;
  std::vector<std::string> disabled_passes;
  // A kernel counts in 64 bits once one of its tensors or numbers reaches this.
  int64_t wide_index_from = int64_t{1} << 30;
};

// Device memory: that of a slot, which may differ between runs, or else at a
// fixed address. The default is nothing.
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
  // Counted from the front, for an axis that may count from the end.
  int64_t Axis(int64_t axis) const { return axis < 0 ? axis + rank() : axis; }
  // The product of the extents of axes [begin, end).
  int64_t Count(int64_t begin, int64_t end) const;
};

struct KernelSource {
  std::string name;  // It differs whenever the text does.
  std::string text;  // To follow Prelude().
};

// A library call, or else a launch of a generated kernel.
struct Command {
  std::vector<Place> places;  // Of a call, in the order of its Addresses.
  std::unique_ptr<LibraryCall> call;
  KernelSource kernel;
  int64_t blocks = 0;
  int threads = 0;
  std::vector<int64_t> numbers;  // The arguments that follow the places.
};

// What a kernel writes to the fault word.
inline constexpr int32_t kIndexOutOfRange = 1;

// A node with at least one result that has elements.
struct BoundNode {
  const ir::Node& node;
  const Settings& settings;
  Stream& stream;
  ir::Operands types;           // Exact and declared.
  std::vector<Array> operands;  // Empty ones for shape and absent operands.
  std::vector<Array> results;
  // A constant in the body of a Fused node.
  std::function<Array(const ir::Value&)> weight;
  // Copies a table to the device, for as long as the commands live.
  std::function<absl::StatusOr<Array>(const GeTensor&)> upload;
  // An int32 for a kernel to report to. Asking for it makes each run wait.
  std::function<Array()> fault_word;

  std::vector<Command> commands;

  Array operand(size_t i) const {
    return i < operands.size() ? operands[i] : Array();
  }
};

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_COMMANDS_H_
