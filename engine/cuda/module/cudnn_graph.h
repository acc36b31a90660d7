#ifndef GEARSHIFT_ENGINE_CUDA_MODULE_CUDNN_GRAPH_H_
#define GEARSHIFT_ENGINE_CUDA_MODULE_CUDNN_GRAPH_H_

#include <cudnn.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/cuda/libraries.h"
#include "engine/cuda/module/check.h"  // IWYU pragma: export

// cuDNN's graph API, which says beforehand whether it has an engine for a graph
// of operations.
namespace ge::cuda {

absl::Status Check(cudnnStatus_t result, const char* call);

using Descriptor = std::shared_ptr<void>;

// What cuDNN plans for: a GPU's handle, or else the description of a GPU.
struct CudnnDevice {
  static absl::StatusOr<CudnnDevice> Described(const std::string& json);

  cudnnHandle_t handle = nullptr;
  Descriptor properties;
};

// An attribute points to its values, so it is valid only within the expression
// that makes it. One without values is left out.
struct Attribute {
  using Name = cudnnBackendAttributeName_t;

  static Attribute Ints(Name name, std::span<const int64_t> values) {
    return {name, CUDNN_TYPE_INT64, values.data(), std::ssize(values)};
  }
  static Attribute Int(Name name, const int64_t& value) {
    return {name, CUDNN_TYPE_INT64, &value};
  }
  static Attribute Float(Name name, const float& value) {
    return {name, CUDNN_TYPE_FLOAT, &value};
  }
  static Attribute Type(Name name, const cudnnDataType_t& value) {
    return {name, CUDNN_TYPE_DATA_TYPE, &value};
  }
  static Attribute Link(Name name, void* const& descriptor) {
    return {name, CUDNN_TYPE_BACKEND_DESCRIPTOR,
            descriptor != nullptr ? &descriptor : nullptr};
  }

  Name name;
  cudnnBackendAttributeType_t type;
  const void* values;
  int64_t count = 1;
};

// Which engines a graph may get. None may round more than its types do, or give
// results that differ from run to run.
struct EngineRules {
  // On float32 data, tensor cores mean TF32.
  bool tensor_cores = true;
  // Allows engines that compile a kernel while they plan. They keep it here for
  // the graphs that differ only in their extents. The first fills the pointer.
  Descriptor* kernel_cache = nullptr;
};

// Builds a graph, and then is the call that runs it. The functions that add to
// the graph give null after a failure, which Plan() reports.
class CudnnGraph final : public LibraryCall {
 public:
  explicit CudnnGraph(CudnnDevice device) : device_(std::move(device)) {}

  // The first two are the tensors at Addresses::operands[index] and result.
  void* Operand(int index, DataType dtype, const Dims4& dims,
                const Dims4& strides);
  void* Result(DataType dtype, const Dims4& dims, const Dims4& strides);
  // A tensor that never reaches memory.
  void* Virtual(DataType dtype, const Dims4& dims, const Dims4& strides);
  // A graph has at most one.
  void* Scalar(float value);

  // Makes a descriptor that lives as long as the graph.
  void* Part(cudnnBackendDescriptorType_t type,
             std::initializer_list<Attribute> attributes);
  void Add(cudnnBackendDescriptorType_t operation,
           std::initializer_list<Attribute> attributes);
  // Adds y = f(x, b), computed in float32, and returns y. `b` may be null.
  void* Pointwise(cudnnPointwiseMode_t f, void* x, void* b, void* y);

  // Takes the first engine that the heuristics list and the rules allow.
  absl::Status Plan(const EngineRules& rules);

  int64_t workspace_bytes() const override { return workspace_bytes_; }
  EngineNotes notes() const override { return notes_; }
  absl::Status Run(Stream stream, const Addresses& at) override;

 private:
  void* Tensor(int64_t id, DataType dtype, const Dims4& dims,
               const Dims4& strides);
  absl::Status TryEngines(void* graph, cudnnBackendHeurMode_t mode,
                          const EngineRules& rules);

  CudnnDevice device_;
  absl::Status status_;
  std::vector<Descriptor> parts_;
  std::vector<void*> operations_;
  std::vector<int64_t> bound_ids_;  // Of the tensors that are not virtual.
  float scalar_ = 0;
  Descriptor plan_;
  int64_t workspace_bytes_ = 0;
  EngineNotes notes_;
};

absl::StatusOr<std::unique_ptr<LibraryCall>> PrepareConvolution(
    const CudnnDevice& device, const Convolution& convolution);
absl::StatusOr<std::unique_ptr<LibraryCall>> PrepareAttention(
    const CudnnDevice& device, const FusedAttention& attention,
    Descriptor& kernel_cache);

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_MODULE_CUDNN_GRAPH_H_
