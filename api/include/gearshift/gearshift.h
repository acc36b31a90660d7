#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_GEARSHIFT_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_GEARSHIFT_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "gearshift/status.h"  // IWYU pragma: export
#include "graph/tensor.h"      // IWYU pragma: export

struct DLManagedTensor;

// Gearshift's C++ API, for C++17 and later:
//
//   ge::Result<ge::Graph> graph = ge::Graph::Load("model.onnx");
//   ge::Result<ge::Model> model = graph->Compile();
//   ge::Result<ge::Session> session = model->CreateSession();
//   ge::Result<ge::NamedTensors> outputs = session->Run({{"x", tensor}});
//
// Failures come back as a Status, never as an exception. Later
// releases add members at the end of the structs.
namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v1 {

// "0.1.0"
GE_EXPORT const char* Version();
// What kernels use on this processor: "avx512", "avx2", "neon" or "portable".
GE_EXPORT const char* InstructionSet();

enum class LogLevel : int32_t { kDebug, kInfo, kWarning, kError, kOff };

// The least severe messages that are logged, for the whole process. It starts
// as GEARSHIFT_LOG says, and otherwise is kOff.
GE_EXPORT Status SetLogLevel(LogLevel level);
// Receives the messages in place of stderr, one at a time, on any thread. It
// must not call Gearshift. An empty one restores stderr.
using LogCallback = std::function<void(LogLevel, std::string_view message)>;
GE_EXPORT Status SetLogCallback(LogCallback callback);

// `format` with a group count and a C0. For either, 0 means the usual one.
GE_EXPORT Result<Format> FormatWith(Format format, int64_t groups, int64_t c0);

// The descriptor, with its size, that Convert() gives such a tensor.
GE_EXPORT Result<TensorDesc> ConvertedDesc(const TensorDesc& desc,
                                           Format format, DataType dtype);
// A new tensor in another layout, of another type, or both. To leave a padded
// layout, the descriptor needs its origin shape and format. 0 threads means one
// for each core.
GE_EXPORT Result<Tensor> Convert(const Tensor& tensor, Format format,
                                 DataType dtype, int threads = 0);

// A tensor of type DT_STRING with a copy of `texts`, in row-major order.
GE_EXPORT Result<Tensor> TensorFromStrings(
    const Shape& shape, const std::vector<std::string>& texts);
// The elements of such a tensor.
GE_EXPORT Result<std::vector<std::string>> TensorToStrings(
    const Tensor& tensor);

// Shares the memory where it is contiguous, and copies it otherwise. On success
// `tensor` is taken over, and its deleter runs when the memory is let go.
GE_EXPORT Result<Tensor> TensorFromDLPack(DLManagedTensor* tensor);
// Shares the memory. The caller runs the deleter of the result, once.
GE_EXPORT Result<DLManagedTensor*> TensorToDLPack(const Tensor& tensor);

// What is known about a value before a run.
struct ValueInfo {
  std::string name;
  // A dimension that is not fixed is UNKNOWN_DIM. The shape {UNKNOWN_DIM_NUM}
  // has an unknown rank.
  TensorDesc desc;
  // For each logical dimension, its symbol or expression; empty if it has none.
  std::vector<std::string> dim_names;
  bool is_sequence = false;
  bool is_optional = false;
  // An input that may be left out of a run.
  bool has_default = false;
};

struct NodeInfo {
  std::string name;
  std::string op;
  // An operand that is absent has no name, and the type DT_UNDEFINED.
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
};

// The nodes of one foreign operator that cannot run, for one reason.
struct UnsupportedOp {
  std::string op;
  std::string reason;
  int64_t count = 0;
};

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
  struct Impl;
  explicit WorkerPool(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<Impl> impl_;
};

struct LoadOptions {
  // Leaves the weights of a .ge or compiled file in mapped pages, which
  // processes share. While the graph or a model of it lives, the file may be
  // replaced only by renaming, as Save() does. Writing over it changes the
  // answers, or ends the process with SIGBUS. Other formats are never mapped.
  bool mmap = false;
};

// What a model's author wrote about it, such as its labels. Keys and values may
// hold any bytes.
using Metadata = std::map<std::string, std::string>;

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

struct GeneratorOptions {
  // The other half of an encoder-decoder model.
  std::optional<Model> encoder;
  // As in SessionOptions.
  int64_t capacity = 0;
  DataType cache_dtype = DT_UNDEFINED;
};

struct GenerateOptions {
  int64_t max_new_tokens = std::numeric_limits<int64_t>::max();
  // 0 takes the likeliest token, and more samples.
  double temperature = 0;
  // Samples from so many of the likeliest tokens. 0 is all.
  int64_t top_k = 0;
  // Samples from the fewest tokens that are together so likely.
  double top_p = 1;
  // Above 1, it makes the tokens that have appeared less likely.
  double repetition_penalty = 1;
  // Makes sampling repeatable.
  std::optional<uint64_t> seed;
  // Without a list, the model's own. An empty list never stops.
  std::optional<std::vector<int64_t>> stop_tokens;
  // These are never chosen.
  std::vector<int64_t> suppress_tokens;
  // A sample for each prompt, or one for all. None keeps the last ones.
  NamedTensors encoder_inputs;
};

// In place of the token of a sequence that has ended.
inline constexpr int64_t kNoToken = -1;

// Continues prompts of token ids, for one thread at a time:
//
//   ge::Status status = generator.Start(prompt);
//   while (!generator.done()) {
//     ge::Result<int64_t> token = generator.Next();
//   }
//
// A prompt reuses the start that it shares with the tokens in the cache. The
// generator keeps its models alive, and is still good after any failure.
class GE_EXPORT Generator {
 public:
  // `model` is a decoder with input_ids, logits and a cache.
  static Result<Generator> Create(const Model& model,
                                  const GeneratorOptions& options = {});
  Generator(Generator&& other) noexcept;
  Generator& operator=(Generator&& other) noexcept;
  ~Generator();

  // The longest prompt. A sequence ends when its cache is this full.
  int64_t capacity() const;

  // These check the arguments, run the encoder, and replace the generation in
  // progress. A copy of `limits` holds for the whole generation, and its
  // timeout counts from now.
  Status Start(const std::vector<int64_t>& prompt,
               const GenerateOptions& options = {},
               const RunOptions& limits = {});
  Status StartBatch(const std::vector<std::vector<int64_t>>& prompts,
                    const GenerateOptions& options = {},
                    const RunOptions& limits = {});

  // These compute the next token of each prompt, or give kNoToken. A stop token
  // is the last of its sequence. A failure ends the generation.
  Result<int64_t> Next();
  Status NextBatch(std::vector<int64_t>& tokens);
  // Whether every sequence has ended.
  bool done() const;

  // The model's score for each token that may follow `ids`. It ends the
  // generation in progress.
  Result<std::vector<float>> Logits(const std::vector<int64_t>& ids,
                                    const NamedTensors& encoder_inputs = {},
                                    const RunOptions& limits = {});

  // Forgets the generation, the cached tokens and the encoder's inputs.
  Status Reset();

 private:
  struct Impl;
  explicit Generator(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

// A model as it was loaded or built. It is immutable: copies are cheap, and any
// number of threads may share one.
class GE_EXPORT Graph {
 public:
  // The content tells the format. Weights are read when the graph is compiled
  // or saved, which fails if the file has been written to since. A model owns
  // its weights, whatever happens to the file later.
  static Result<Graph> Load(const std::string& path,
                            const LoadOptions& options = {});
  // Copies the bytes.
  static Result<Graph> LoadFromMemory(const void* data, size_t size);

  // No move operations: a handle that was moved from stays usable.
  Graph(const Graph&) = default;
  Graph& operator=(const Graph&) = default;

  const std::vector<ValueInfo>& inputs() const;
  const std::vector<ValueInfo>& outputs() const;
  const Metadata& metadata() const;
  // What keeps the graph from compiling.
  const std::vector<UnsupportedOp>& unsupported() const;
  // In an order in which they can run.
  Result<std::vector<NodeInfo>> ListNodes() const;

  // By the extension: the graph as .ge or .getxt, or its weights as .npz or
  // .safetensors. A failure leaves whatever was at `path`.
  Status Save(const std::string& path) const;
  // Saves the graph together with what compiling it for this processor gives.
  // Compiling that file with the same options then only reads it. With others,
  // or elsewhere, it is compiled afresh.
  Status SaveCompiled(const std::string& path,
                      const CompileOptions& options = {}) const;

  // The graph after these passes, in this order. "default" stands for all that
  // compiling runs whatever the device.
  Result<Graph> Optimize(const std::vector<std::string>& passes = {
                             "default"}) const;

  Result<Model> Compile(const CompileOptions& options = {}) const;

 private:
  friend class Builder;
  struct Impl;
  explicit Graph(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

// An extent, UNKNOWN_DIM, or the name of a symbol.
struct Dimension {
  // NOLINTBEGIN(google-explicit-constructor): shapes read as {"batch", 3}.
  template <typename T, typename = std::enable_if_t<std::is_integral_v<T>>>
  Dimension(T value) : extent(static_cast<int64_t>(value)) {}
  Dimension(std::string name) : symbol(std::move(name)) {}
  Dimension(const char* name) : symbol(name) {}
  // NOLINTEND(google-explicit-constructor)

  int64_t extent = UNKNOWN_DIM;
  std::string symbol;
};

// A setting of an op: {"axes", {0, 1}}, {"epsilon", 1e-5}, {"to", "float16"}.
struct Attribute {
  using Content =
      std::variant<int64_t, double, std::string, std::vector<int64_t>,
                   std::vector<double>, std::vector<std::string>, Graph>;

  Attribute(std::string key, Content content)
      : name(std::move(key)), value(std::move(content)) {}
  template <typename T, typename = std::enable_if_t<std::is_integral_v<T>>>
  Attribute(std::string key, T number)
      : Attribute(std::move(key), Content(static_cast<int64_t>(number))) {}
  template <
      typename T,
      typename Item = std::conditional_t<
          std::is_integral_v<T>, int64_t,
          std::conditional_t<std::is_arithmetic_v<T>, double, std::string>>>
  Attribute(std::string key, std::initializer_list<T> list)
      : Attribute(std::move(key), std::vector<Item>(list.begin(), list.end())) {
  }

  std::string name;
  Content value;
};

// Stands for a value in the Builder that made it. Value{} is an absent operand.
enum class Value : uint64_t {};

// Makes a graph, for one thread at a time:
//
//   ge::Builder b;
//   ge::Value x = b.Input("x", ge::DT_FLOAT, {"batch", 256});
//   b.Output("sum", b.Op("ReduceSum", {x}, {{"axes", {0}}}));
//   ge::Result<ge::Graph> graph = b.Build();
//
// After a call fails, the others do nothing, and Build() returns the failure.
class GE_EXPORT Builder {
 public:
  Builder();
  Builder(Builder&& other) noexcept;
  Builder& operator=(Builder&& other) noexcept;
  ~Builder();

  Value Input(const std::string& name, DataType dtype,
              const std::vector<Dimension>& shape);
  // Copies the data. A tensor with a format, such as an HWCN filter, is
  // converted where it reaches an op that reads another one.
  Value Constant(const Tensor& tensor);
  // Gives the first result.
  Value Op(const std::string& op, const std::vector<Value>& operands,
           const std::vector<Attribute>& attributes = {});
  // Another result of the op that gave `value`.
  Value ResultOf(Value value, size_t index);
  void Output(const std::string& name, Value value);

  const Status& status() const { return status_; }
  // The graph so far; building may go on.
  Result<Graph> Build() const;

 private:
  struct Impl;
  template <typename Step>
  Value Add(const Step& step);

  std::unique_ptr<Impl> impl_;  // Made by the first step.
  Status status_;
};

}  // namespace v1
}  // namespace ge

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_GEARSHIFT_H_
