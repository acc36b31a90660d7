#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_EXTENSION_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_EXTENSION_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gearshift/gearshift.h"  // IWYU pragma: export

// Adding ops, CPU kernels, passes and accelerators to Gearshift, from C++17 and
// later.
//
// What is registered stays for the life of the process, and counts for the
// graphs and models that are made afterwards. Any thread may call the
// callbacks, several at once, unless stated otherwise. An exception that leaves
// one becomes a Status.
//
// Fill the structs by member name. Later releases add members at their end,
// with defaults that keep today's behaviour, and methods to the views.
namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {
namespace ext {

// The views of gearshift/views.h. While compiling, a shape may hold
// UNKNOWN_DIM, or be {UNKNOWN_DIM_NUM}; when binding, it is exact.
using ValueView = ge::ValueView;
using NodeView = ge::NodeView;
// Nodes that one executor runs as a whole. Constants are not among its inputs.
using PartitionView = ge::GraphView;

// The memory of one run of a node, or of a partition, in the order of its
// view. Inputs are only read. An address may be null for an operand that is
// absent or empty, and is null for a partition's shape operand.
struct Frame {
  template <typename T>
  const T* input(size_t i) const {
    return i < input_count ? static_cast<const T*>(inputs[i]) : nullptr;
  }
  template <typename T>
  T* output(size_t i = 0) const {
    return static_cast<T*>(outputs[i]);
  }

  const void* const* inputs = nullptr;
  size_t input_count = 0;
  void* const* outputs = nullptr;
  size_t output_count = 0;
};

// Computes on one set of exact shapes, for one session: one thread calls it at
// a time. It is not called when all outputs are empty.
using Launch = std::function<Status(const Frame&)>;

// Ops -------------------------------------------------------------------------

// The type of a result, with a shape that may be symbolic.
struct TensorType {
  DataType dtype = DT_UNDEFINED;
  std::vector<Dimension> shape;
};

// An op whose results depend only on its operands and attributes.
struct Op {
  // Letters, digits, '_' and '.'. A foreign operator that no bridge knows
  // becomes the op of its name; ONNX's is "domain.Type".
  std::string name;
  int min_operands = 1;
  int max_operands = 1;
  // The type and shape of each result, for a node that has none yet. It refuses
  // what `compute` cannot take, and gives exact shapes for exact operands.
  std::function<Result<std::vector<TensorDesc>>(const NodeView&)> infer;
  // On row-major host memory, with exact shapes.
  std::function<Status(const NodeView&, const Frame&)> compute;
  // Takes the place of `infer`, and keeps symbolic dimensions: see
  // ValueView::dimensions(). Each symbol must be one of the operands'.
  std::function<Result<std::vector<TensorType>>(const NodeView&)>
      infer_symbolic;
  // A node with any other attribute, or without one that has no default, is
  // refused. Without a list, the op takes any attributes.
  std::optional<std::vector<AttributeSchema>> attributes;
  std::string meaning;  // For GetOpSchema().
};

GE_EXPORT Status RegisterOp(Op op);

// Kernels ---------------------------------------------------------------------

// A way to run one op on the CPU, on row-major memory. It is preferred to
// Gearshift's own and to earlier ones, and the nodes that it takes are not
// fused.
struct Kernel {
  using Bind = std::function<Result<Launch>(const NodeView& exact)>;

  std::string op;
  std::string name;  // Tells apart the kernels of one op.
  // Whether it takes the node. An empty one takes all.
  std::function<Status(const NodeView&)> check;
  // Once for each node of a model: the place to pack weights. What it returns
  // is called for each new set of shapes.
  std::function<Result<Bind>(const NodeView&)> compile;
};

GE_EXPORT Status RegisterKernel(Kernel kernel);

// Passes ----------------------------------------------------------------------

// The values that a pattern has named. They are those of a small graph of the
// nodes that matched, whose output is named "result".
using Match = std::map<std::string, ValueView>;

// Replaces a pattern wherever nothing else reads its inner values.
struct Pass {
  std::string name;
  std::string pattern;  // "Mul(x, Sigmoid(x))"
  // One of these two. The function gets an editor of the match's graph, and
  // gives the new result, or Value{} to leave the match as it is.
  std::string replacement;  // "Silu(x)"
  std::function<Result<Value>(Editor&, const Match&)> replace;
  // If it names a built-in pass, compiling runs this one after it. Otherwise
  // this one runs only where it is named, as in Graph::Optimize().
  std::string after;
};

// It takes the place of an earlier pass of that name.
GE_EXPORT Status RegisterPass(Pass pass);

// Executors -------------------------------------------------------------------

// How an executor holds a value. Gearshift converts to and from it on the host.
struct Form {
  DataType dtype = DT_UNDEFINED;  // DT_UNDEFINED for the declared type.
  // With any other format, the logical axes are those of NCHW.
  Format format = FORMAT_ND;
};

// Rough figures, by which nodes without a pin are placed.
struct Speed {
  double flops = 1e12;             // A second, in convolutions and products.
  double memory_bytes = 1e11;      // A second.
  double step_seconds = 5e-6;      // What a node costs however small it is.
  double bus_bytes = 1e10;         // A second, to or from the host.
  double transfer_seconds = 2e-5;  // What a copy costs however small it is.
};

// An accelerator, opened for one model. Gearshift never dereferences its
// addresses. Copies and launches take effect in the order of their calls.
struct Executor {
  using Bind = std::function<Result<Launch>(const PartitionView& exact)>;

  Speed speed;
  // Whether it takes the node; the error says why not. It is not asked about
  // shape arithmetic, control flow, or shapes that depend on data.
  std::function<Status(const NodeView&)> check;
  // Of a node that it takes. Empty ones ask for no change.
  std::function<Form(const NodeView&, size_t index)> operand_form;
  std::function<Form(const NodeView&, size_t index)> result_form;
  // Once for each partition: the place to move weights. On failure, its nodes
  // run on the CPU. What it returns is called for each new set of shapes.
  std::function<Result<Bind>(const PartitionView&)> compile;

  // For values that enter or leave a partition; `bytes` is never 0.
  std::function<Result<void*>(size_t bytes)> allocate;
  std::function<void(void* device)> release;  // Must not throw.
  // `host` may be freed as soon as the call returns.
  std::function<Status(const void* host, void* device, size_t bytes)> copy_in;
  // `host` is not read until `synchronize` has returned.
  std::function<Status(const void* device, void* host, size_t bytes)> copy_out;
  // Waits for all copies and launches. Empty if they wait themselves.
  std::function<Status()> synchronize;
};

struct DeviceOptions {
  int index = 0;          // The N of "name:N".
  std::string precision;  // As in CompileOptions.
};

// Makes `name` a device for CompileOptions::device and for pins. `open` is
// called for each model; its error should name what is missing.
GE_EXPORT Status
RegisterExecutor(const std::string& name,
                 std::function<Result<Executor>(const DeviceOptions&)> open);

// Plug-ins --------------------------------------------------------------------

// A shared library becomes a plug-in by defining this function, which registers
// what it has. LoadPlugin() calls it once.
GE_EXPORT Status InitPlugin();

}  // namespace ext
}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_EXTENSION_H_
