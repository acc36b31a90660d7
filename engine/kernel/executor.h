#ifndef GEARSHIFT_ENGINE_KERNEL_EXECUTOR_H_
#define GEARSHIFT_ENGINE_KERNEL_EXECUTOR_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/kernel/options.h"
#include "graph/graph.h"
#include "ir/passes/pass.h"

// What an accelerator implements. Placement, partitioning and transfers are
// written once, above it. Like a kernel, it does its work in three steps:
//   compiling   Executor -> Executable   moves the weights
//   new shapes  Executable -> Binding    chooses loops and plans memory
//   each run    Binding::Run             only queues work
namespace ge::engine {

// How an executor holds a value in its memory.
struct Form {
  DataType dtype = DT_UNDEFINED;  // DT_UNDEFINED for the declared type.
  // If this is not FORMAT_ND, the value's logical axes are taken to be NCHW.
  Format format = FORMAT_ND;

  bool operator==(const Form&) const = default;
};

// Rough figures, which the placer only weighs against each other.
struct Speed {
  double flops = 0;             // Per second, in convolutions and products.
  double memory_bytes = 0;      // Per second.
  double step_seconds = 0;      // What a node costs however small it is.
  double bus_bytes = 0;         // Per second, to or from the host.
  double transfer_seconds = 0;  // What a copy costs however small it is.
};

// Nodes that one executor runs as a whole. The graph has symbolic shapes and
// declared types, holds its weights, and is simplified but not yet fused. Every
// value is a tensor, and no node has a subgraph or a shape that depends on
// data. The outputs are distinct results of nodes.
struct Partition {
  ir::Graph graph;
  // Tells for each input whether it stays on the host. Such an input is read
  // only as a shape operand, unless the executor FixesExtents(). Every other
  // shape operand is a constant.
  std::vector<bool> on_host;
  // The form that OperandForm() or ResultForm() asked for, indexed by value id.
  // Inputs arrive in that form, and outputs must leave in it.
  std::vector<Form> forms;
};

// A session's access to a device: its stream, arena and staging memory. One
// thread uses it at a time. Work is done in the order in which it was queued.
class Queue {
 public:
  virtual ~Queue() = default;

  // Called at the start and the end of each run, also of one that fails. In
  // between, work goes to the caller's `stream`, or to the queue's own if that
  // is null. Afterwards the caller may destroy its stream.
  virtual absl::Status Begin(void* stream) = 0;
  virtual absl::Status End() { return absl::OkStatus(); }
  // Whether the caller is capturing this run's stream. Its work then runs only
  // when the caller replays it, so the memory and bindings that it uses must
  // stay, and the host can read none of its results.
  virtual bool is_captured() const { return false; }

  // Device memory for a value that enters or leaves a partition; `bytes` is
  // positive. It may outlive the queue and the executor. A session keeps these
  // blocks, so a run mostly sees the addresses that the last one saw.
  virtual absl::StatusOr<Buffer> Allocate(int64_t bytes) = 0;
  // What the caller gets for an output in such a block. When it has released
  // that, the second function says whether this run may write to the block. It
  // may not while another stream could still be reading it.
  virtual absl::StatusOr<Buffer> Lend(const Buffer& block) { return block; }
  virtual absl::StatusOr<bool> Reclaim(const Buffer& /*block*/) { return true; }
  // Tells that this run writes to the caller's `target`, which may have been
  // lent.
  virtual void NoteWrite(const Buffer& /*target*/) {}

  // `host` may be freed as soon as the call returns.
  virtual absl::Status CopyIn(const uint8_t* host, uint8_t* device,
                              int64_t bytes) = 0;
  // `host` is kept alive, and not read, until Synchronize() has returned.
  virtual absl::Status CopyOut(const uint8_t* device, uint8_t* host,
                               int64_t bytes) = 0;
  // Used only if the executor KeepsState().
  virtual absl::Status CopyWithin(const uint8_t* /*from*/, uint8_t* /*to*/,
                                  int64_t /*bytes*/) {
    return Unimplemented("this device cannot copy within its memory");
  }
  // Waits for all that is queued, and reports a failure of any of it. It may be
  // called between runs.
  virtual absl::Status Synchronize() = 0;
};

// An executable bound to exact shapes, for one session. It may refer to the
// executable and the queue that made it, which outlive it.
class Binding {
 public:
  virtual ~Binding() = default;

  // Queues the work. The addresses are in device memory. An address is null for
  // a tensor without elements, and for an input that stays on the host. No
  // output overlaps another tensor.
  virtual absl::Status Run(std::span<const uint8_t* const> inputs,
                           std::span<uint8_t* const> outputs) = 0;
};

// A compiled partition. Immutable: many threads may call it at once.
class Executable {
 public:
  virtual ~Executable() = default;

  // `inputs` and `outputs` have exact shapes and declared data types. The types
  // of inputs that stay on the host include their contents. At least one output
  // is not empty. `queue` comes from the executor that compiled this partition.
  // A session caches its latest bindings.
  virtual absl::StatusOr<std::unique_ptr<Binding>> Bind(
      const ir::Types& inputs, const ir::Types& outputs,
      Queue& queue) const = 0;

  // The graph that `explain` shows: the compiled partition, with the same
  // inputs and a node for each step. If it is null, the partition is shown as
  // it was given.
  virtual const ir::Graph* steps() const { return nullptr; }
  // Names the kernel that runs a node of steps(), such as "cudnn".
  virtual std::string KernelName(const ir::Node& /*step*/) const { return ""; }
  // The type in which a value of steps() is stored.
  virtual DataType StoredType(const ir::Value& value) const {
    return value.type.dtype;
  }
};

// One device, opened for one model. The model keeps it alive for as long as its
// executables and queues exist. Many threads may call it at once.
class Executor {
 public:
  virtual ~Executor() = default;

  // The device with which the buffers from its queues are labelled.
  virtual Device device() const = 0;
  virtual Speed speed() const = 0;

  // Passes that run on the whole graph before it is simplified and placed. They
  // rewrite ops that this executor lacks into ones that it has.
  virtual ir::Passes Preparation() const { return {}; }

  // Passes that run on the simplified graph, if this is the model's device.
  virtual ir::Passes Refinement() const { return {}; }

  // Whether a partition takes the extents that it computes with from the host,
  // and fixes them when it is bound. That saves a copy in each run.
  virtual bool FixesExtents() const { return false; }
  // Whether a session's state may stay in this device's memory. The executor is
  // then asked about WriteCache and ChooseToken too.
  virtual bool KeepsState() const { return false; }
  // A constant without data that later partitions may hold in place of
  // `weight`, if the device has that already. Otherwise null.
  virtual ir::ConstantPtr StandIn(const ir::ConstantPtr& /*weight*/) const {
    return nullptr;
  }

  // Succeeds if this executor can run `node`, and otherwise says why not. It is
  // asked only about nodes that a partition may hold, and never about shape
  // arithmetic.
  virtual absl::Status CheckSupported(const ir::Node& node) const = 0;

  // The host converts a value to and from the form that is asked for.
  virtual Form OperandForm(const ir::Node& /*node*/, size_t /*index*/) const {
    return {};
  }
  virtual Form ResultForm(const ir::Node& /*node*/, size_t /*index*/) const {
    return {};
  }

  // On failure the nodes run on the CPU, and `explain` gives the message.
  virtual absl::StatusOr<std::unique_ptr<const Executable>> Compile(
      Partition partition) const = 0;

  virtual absl::StatusOr<std::unique_ptr<Queue>> CreateQueue() const = 0;
};

inline bool IsOnDevice(const ir::Datum& datum) {
  return datum.is_tensor() &&
         datum.tensor().GetData().GetDevice().kind != Device::kHost;
}

// What an executor is opened with.
struct ExecutorOptions {
  // The options of the model, which have passed CheckOptions.
  CompileOptions compile;
  int index = 0;  // The N of "cuda:N".
  // The model is only to be explained or drawn. The executor then opens and
  // compiles without its hardware, and no queue is created.
  bool plan_only = false;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_EXECUTOR_H_
