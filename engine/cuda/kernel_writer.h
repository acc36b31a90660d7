#ifndef GEARSHIFT_ENGINE_CUDA_KERNEL_WRITER_H_
#define GEARSHIFT_ENGINE_CUDA_KERNEL_WRITER_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "engine/cuda/commands.h"  // IWYU pragma: export

namespace ge::cuda {

inline constexpr int kWarpThreads = 32;

// The name of a type in generated code; empty if it has none.
std::string_view StoredType(DataType dtype);
// The name of the type in which arithmetic on `dtype` is done. For the 16-bit
// floats, that is float.
std::string_view ComputedType(DataType dtype);
// A constant of type double that reads back as `value`.
std::string Literal(double value);

// How many elements of `dtype` a thread moves at once along a run of `extent`.
// For 16- and 32-bit types it aims at 16 bytes, the widest load of a thread.
int VectorWidth(DataType dtype, int64_t extent);

// Writes one kernel and adds its launch to a step. Extents are arguments, so a
// kernel serves many shapes. No name from a model ever enters the text.
// The body sees what is declared here, and the index type I, unsigned, with its
// signed twin J, and the size of its block, THREADS.
class KernelWriter {
 public:
  explicit KernelWriter(BoundNode& step) : step_(step) {}

  // These declare pointers. No output may overlap another pointer. An absent
  // optional input is null, and the constant has_NAME tells whether it is
  // there.
  void Input(std::string_view name, const Array& array);
  void OptionalInput(std::string_view name, const Array& array);
  void Output(std::string_view name, const Array& array);

  // These declare arguments of type I, in which negative values wrap around. An
  // empty list is declared with one element.
  void Number(std::string_view name, int64_t value);
  void Numbers(std::string_view name, std::span<const int64_t> values);
  // Declares an argument, and gives its name.
  std::string Number(int64_t value);

  // These become part of the kernel's text, so a new value means a new
  // kernel.
  void Constant(std::string_view name, int64_t value);
  void Flag(std::string_view name, bool value) {
    Constant(name, value ? 1 : 0);
  }
  void Type(std::string_view name, std::string_view type);

  template <typename... Pieces>
  void Line(const Pieces&... pieces) {
    body_ += StrCat("  ", pieces..., "\n");
  }
  // Appends a file of cuh/, whose first comment says what it needs.
  void Include(std::string_view file);
  // Declares `fault` and `fault_code`, with which Report() fails the run.
  void MayFault(std::string_view message);
  // Declares a constant of type float.
  void Float(std::string_view name, double value);
  // Appends text that consists of whole lines.
  void Code(std::string_view lines) { body_ += lines; }

  // Finishes the kernel and adds its launch. Its name starts with `kind`.
  void Launch(std::string_view kind, int64_t blocks, int threads);
  // Launches one thread for each of `count` items. The body sees the item's
  // index as `i`.
  void LaunchForEach(std::string_view kind, int64_t count);

 private:
  void Pointer(std::string_view qualifier, std::string_view name,
               const Array& array);
  std::string Argument(int64_t value);

  BoundNode& step_;
  Command command_;
  std::string declarations_;
  std::string body_;
  bool wide_ = false;
};

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_KERNEL_WRITER_H_
