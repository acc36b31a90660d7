#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_MODEL_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_MODEL_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gearshift/info.h"    // IWYU pragma: export
#include "gearshift/status.h"  // IWYU pragma: export

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// Puts nodes on a device whatever they cost there. It has a `node` or an `op`.
// A name outranks an op, an op outranks "*", and otherwise the last pin wins.
struct Pin {
  // A node's name. Compiling fails if the device cannot run that node.
  std::string node;
  // An op, or "*" for every one. What the device cannot run stays on the CPU.
  std::string op;
  std::string device;
};

// Where one node runs, after the graph was simplified, and why.
struct NodePlacement {
  std::string node;
  std::string op;
  std::string device;
  std::string reason;
  // The names of the nodes that were folded into it.
  std::vector<std::string> sources;
};

// Threads that several models share. Copies are the same pool, which lives as
// long as any of them or of its models does.
class GE_EXPORT WorkerPool {
 public:
  // `threads` counts the thread that calls Run. 0 means one for each physical
  // core that the process may use.
  static Result<WorkerPool> Create(int threads = 0);

  // No move operations: a handle that was moved from stays usable.
  WorkerPool(const WorkerPool&) = default;
  WorkerPool& operator=(const WorkerPool&) = default;

  int threads() const;

 private:
  friend class Graph;
  friend struct ModelAccess;
  struct Impl;
  explicit WorkerPool(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<Impl> impl_;
};

struct CompileOptions {
  // "cpu", "cuda", "cuda:N", a registered executor, or "auto" for a GPU if one
  // is at hand.
  std::string device = "cpu";
  // The arithmetic used for float32 values.
  std::string precision = "fp32";
  // 0 means one for each physical core that the process may use.
  int threads = 0;
  // Whether convolutions and products may use Winograd's algorithms, which
  // round differently.
  bool winograd = true;
  // Passes to skip; "all" stands for every one that can be.
  std::vector<std::string> disabled_passes;
  // Inner values that become further outputs.
  std::vector<std::string> fetch;
  // "data" or "model" divides the batch, or the weights, among the ranks of an
  // MPI job. Every rank then compiles and runs, in the same order.
  std::string parallel;
  std::vector<Pin> pins;
  // Threads to share. `threads` is then 0 or the pool's count.
  std::optional<WorkerPool> pool;
  // "int8" or "int4" quantises the weights of products. Empty keeps them.
  std::string weights;
};

struct RunOptions {
  // The cudaStream_t that a model on a GPU works on. With one, a run may return
  // before its outputs on the device are written, and inputs on the device must
  // stay as they are until then. Null is the session's own, which is waited
  // for.
  void* stream = nullptr;
  // Leaves the outputs in the memory of the model's device.
  bool outputs_on_device = false;
  // After this long a run takes no further step, and ends with
  // kDeadlineExceeded.
  double timeout_seconds = std::numeric_limits<double>::max();
  // Asked between the steps of a run, on its thread. If it gives true, the run
  // ends with kCancelled.
  std::function<bool()> cancelled;
  // The most bytes of host memory that a run may use for its arena, outputs and
  // temporaries. Past that it ends with kResourceExhausted, before allocating.
  // 0 is no limit.
  int64_t memory_limit = 0;
};

using NamedTensors = std::map<std::string, Tensor>;

// An input that is state, and the output whose value it takes in the next run.
struct StatePair {
  std::string input;
  std::string output;
};

struct SessionOptions {
  // Empty pairs the usual names, such as past_key_values.0.key with
  // present.0.key.
  std::vector<StatePair> state;
  // The most tokens that a cache holds. 0 means the metadata's
  // "context_length", or 4096 without that.
  int64_t capacity = 0;
  // DT_FLOAT16 halves a float32 cache. DT_UNDEFINED keeps the declared type.
  DataType cache_dtype = DT_UNDEFINED;
};

// Runs a model, for one thread at a time. It keeps the model alive, and holds
// the model's state, which starts as zeros and empty caches.
class GE_EXPORT Session {
 public:
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  // Inputs are only read, and not kept; they may be in the memory of the
  // model's device. One in another format than the model's is converted, or
  // refused. Outputs are new tensors; an empty optional is left out. The
  // session is still good after any failure.
  //
  // A run that feeds none of the inputs that are state uses the session's, and
  // advances it unless it fails. It leaves out the outputs that are state, and
  // need not feed a decoder's attention_mask and position_ids. A run that feeds
  // all of them has nothing to do with the session's state.
  Result<NamedTensors> Run(const NamedTensors& inputs,
                           const RunOptions& options = {});

  // Run(), which writes the outputs that `targets` names into those tensors,
  // and returns the others. A target must have its output's type and shape. It
  // may share memory with an input, but not with another target. After a
  // failure its contents are unspecified.
  //
  // With a target for every output, a run on the CPU allocates nothing once it
  // has seen the shapes, unless shapes in the model depend on data.
  Result<NamedTensors> RunInto(const NamedTensors& inputs,
                               const NamedTensors& targets,
                               const RunOptions& options = {});

  // The working memory that a run on these input shapes needs, without running.
  // Inputs of a fixed shape may be left out.
  Result<int64_t> ArenaBytes(const std::map<std::string, Shape>& shapes = {});

  // Gives back the working memory, until the next run. The state stays.
  Status Trim();

  // Empty for a model without state.
  const std::vector<StatePair>& state_pairs() const;
  // The tokens in the caches, or 0 for a model without any.
  int64_t length() const;
  // Puts the state back to its start.
  Status Reset();
  // Forgets all but the first `length` tokens. State other than a cache can
  // only go back to 0.
  Status Rewind(int64_t length);
  // An independent session with the same state.
  Result<Session> Copy() const;
  // Both copy all of the state, by the names of its inputs.
  Result<NamedTensors> ReadState();
  Status WriteState(const NamedTensors& state);

 private:
  friend class Model;
  friend struct ModelAccess;
  struct Impl;
  explicit Session(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

// A compiled graph with its weights. It is immutable: copies are cheap, and any
// number of threads may share one, each with a Session of its own.
class GE_EXPORT Model {
 public:
  // No move operations: a handle that was moved from stays usable.
  Model(const Model&) = default;
  Model& operator=(const Model&) = default;

  const std::vector<ValueInfo>& inputs() const;
  // The graph's, then those fetched.
  const std::vector<ValueInfo>& outputs() const;
  // The graph's.
  const Metadata& metadata() const;

  // 0 of 1 unless the model is parallel. Only the inputs of rank 0 count; every
  // rank gets the outputs.
  int rank() const;
  int ranks() const;

  // Empty for a model that uses no device but the CPU.
  const std::vector<NodePlacement>& placement() const;
  // What its user should be told: that "auto" found no GPU, or that a device
  // failed to compile nodes, which run on the CPU instead.
  const std::vector<std::string>& notes() const;

  Result<Session> CreateSession() const;
  Result<Session> CreateSession(const SessionOptions& options) const;

 private:
  friend class Generator;
  friend class Graph;
  friend class Session;
  struct Impl;
  explicit Model(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_MODEL_H_
