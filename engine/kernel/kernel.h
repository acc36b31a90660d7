#ifndef GEARSHIFT_ENGINE_KERNEL_KERNEL_H_
#define GEARSHIFT_ENGINE_KERNEL_KERNEL_H_

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/thread_pool.h"
#include "graph/graph.h"

// A kernel is made in three steps, each as early as its knowledge allows:
//   compiling   KernelDefinition -> Kernel   packs the weights
//   new shapes  Kernel -> Launch             works out loops and scratch memory
//   each run    Launch::run(Frame)           only computes
// A node that cannot be planned, because the shapes of its results depend on
// data, skips the second step: its Kernel has an Evaluator.
namespace ge::engine {

enum class Target { kCpu, kCuda };

struct KernelKey {
  std::string op;  // For a Fused node with an anchor, this is the anchor's op.
  Target target = Target::kCpu;
  DataType precision = DT_UNDEFINED;  // DT_UNDEFINED for any.
  // The layout of the results, or FORMAT_ALL for any.
  Format layout = FORMAT_ND;
  std::string variant;  // Tells apart the kernels of one op.
};

// The memory of one run of one step.
struct Frame {
  // Null for an operand that is absent, or whose data the kernel has packed.
  std::span<uint8_t* const> operands;
  std::span<uint8_t* const> results;
  uint8_t* scratch;
  ThreadPool& pool;

  template <typename T>
  const T* operand(size_t i) const {
    return i < operands.size() ? reinterpret_cast<const T*>(operands[i])
                               : nullptr;
  }
  template <typename T>
  T* result(size_t i = 0) const {
    return reinterpret_cast<T*>(results[i]);
  }
};

// An operand and a result that may share memory. The planner is free to
// decline, so a kernel must work either way.
struct Alias {
  enum class Kind {
    kResultInOperand,  // The result is a range of the operand's bytes.
    kOperandInResult,  // The operand is a range of the result's bytes.
    kOverwrite,        // The result may take the place of the operand.
  };
  Kind kind;
  size_t operand = 0;
  size_t result = 0;
  int64_t offset = 0;  // Where that range starts, in bytes.
};

// A kernel bound to exact shapes. It may refer to the Kernel that made it.
struct Launch {
  // It allocates nothing, except in a reference kernel.
  std::function<absl::Status(const Frame&)> run;
  int64_t scratch_bytes = 0;
  std::vector<Alias> aliases;
};

// Binds a kernel to exact types, which the op's shape rule has accepted. At
// least one result has elements. Many threads may call it at once.
using Binder = std::function<absl::StatusOr<Launch>(
    const ir::Operands& operands, const ir::Types& results)>;

// Computes and allocates the results of a node that cannot be planned. The
// operands are plain, and the op's shape rule has accepted them. Many threads
// may call it at once.
using Evaluator = std::function<absl::Status(
    ir::OwnedArguments operands, ir::Results results, ThreadPool& pool)>;

// The implementation of one node. It keeps no reference to that node.
class Kernel {
 public:
  Kernel(KernelKey key, Binder binder)
      : key_(std::move(key)), binder_(std::move(binder)) {}
  Kernel(KernelKey key, Evaluator evaluator)
      : key_(std::move(key)), evaluator_(std::move(evaluator)) {}

  Target target() const { return key_.target; }
  DataType precision() const { return key_.precision; }
  Format layout() const { return key_.layout; }
  // "Conv/winograd".
  std::string name() const { return key_.op + "/" + key_.variant; }

  absl::StatusOr<Launch> Bind(const ir::Operands& operands,
                              const ir::Types& results) const {
    return binder_(operands, results);
  }
  // Takes the place of Bind() for a node that cannot be planned. It applies the
  // shape rule of `op`, which is the node's, and then the Evaluator.
  absl::Status Evaluate(const ir::Op& op, ir::OwnedArguments operands,
                        ir::Results results, ThreadPool& pool) const;

 private:
  KernelKey key_;
  Binder binder_;
  Evaluator evaluator_;
};

// The extents of an exact type as it is stored, and its size in bytes.
std::vector<int64_t> StoredDims(const ir::ValueType& type);
int64_t StoredBytes(const ir::ValueType& type);

// Makes a tensor of the exact `type` that borrows the memory at `address`.
ir::Datum ViewOfMemory(const ir::ValueType& type, uint8_t* address);

// Returns the anchor of a Fused node, which is the convolution or product that
// it starts with. For a node without one, returns the node itself.
const ir::Node& AnchorOf(const ir::Node& node);

// The exact types of a node's results. The shapes come from its shape rule, and
// the layouts are those that the compiler chose.
absl::StatusOr<ir::Types> InferExact(const ir::Node& node,
                                     const ir::Operands& operands);

// Returns `type` as it is stored in `format`. `origin` names its logical axes.
absl::StatusOr<ir::ValueType> StoredAs(const ir::ValueType& type, Format origin,
                                       Format format);
// Converts the plain `tensor` to the packed layout of `type`, if it has one.
absl::StatusOr<GeTensor> StoreAs(const GeTensor& tensor,
                                 const ir::ValueType& type);

// Runs the kernel of `node` by itself. Operands and results are in the storage
// forms that the node's types name.
absl::StatusOr<ir::Data> RunKernel(const Kernel& kernel, const ir::Node& node,
                                   ir::Arguments operands, ThreadPool& pool);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_KERNEL_H_
