// Convolutions through cuDNN's graph API, which says beforehand whether it has
// an engine for a convolution with its epilogue.

#include <algorithm>
#include <vector>

#include "engine/cuda/module/device.h"

namespace ge::cuda {
namespace {

using Descriptor = std::shared_ptr<void>;
using Dims = std::array<int64_t, 4>;

// Engines that need more are passed over, which bounds what one convolution
// adds to the arena. The limit is an estimate that was not timed on a GPU.
constexpr int64_t kMaxWorkspaceBytes = 256 << 20;

// The ids of the tensors in memory. Intermediate tensors get higher ids.
constexpr int64_t kInput = 1;
constexpr int64_t kFilter = 2;
constexpr int64_t kBias = 3;
constexpr int64_t kResidual = 4;
constexpr int64_t kResult = 5;

// An attribute points to its values, so it is valid only within the expression
// that makes it.
struct Attribute {
  cudnnBackendAttributeName_t name;
  cudnnBackendAttributeType_t type;
  const void* values;
  int64_t count = 1;
};

Attribute Ints(cudnnBackendAttributeName_t name,
               std::span<const int64_t> values) {
  return {name, CUDNN_TYPE_INT64, values.data(), std::ssize(values)};
}
Attribute Int(cudnnBackendAttributeName_t name, const int64_t& value) {
  return {name, CUDNN_TYPE_INT64, &value};
}
Attribute Float(cudnnBackendAttributeName_t name, const float& value) {
  return {name, CUDNN_TYPE_FLOAT, &value};
}
Attribute Type(cudnnBackendAttributeName_t name, const cudnnDataType_t& value) {
  return {name, CUDNN_TYPE_DATA_TYPE, &value};
}
Attribute Link(cudnnBackendAttributeName_t name, void* const& descriptor) {
  return {name, CUDNN_TYPE_BACKEND_DESCRIPTOR, &descriptor};
}

absl::StatusOr<Descriptor> Create(cudnnBackendDescriptorType_t type) {
  cudnnBackendDescriptor_t raw = nullptr;
  GE_CUDA_CALL(cudnnBackendCreateDescriptor, type, &raw);
  return Descriptor(raw, cudnnBackendDestroyDescriptor);
}

// Attributes without values are left out.
absl::StatusOr<Descriptor> Build(cudnnBackendDescriptorType_t type,
                                 std::initializer_list<Attribute> attributes) {
  GE_ASSIGN_OR_RETURN(Descriptor built, Create(type));
  for (const auto& [name, value_type, values, count] : attributes) {
    if (values == nullptr) continue;
    GE_CUDA_CALL(cudnnBackendSetAttribute, built.get(), name, value_type, count,
                 values);
  }
  GE_CUDA_CALL(cudnnBackendFinalize, built.get());
  return built;
}

template <typename T>
absl::StatusOr<std::vector<T>> Get(void* descriptor,
                                   cudnnBackendAttributeName_t name,
                                   cudnnBackendAttributeType_t type,
                                   std::vector<T> room) {
  int64_t count = 0;
  GE_CUDA_CALL(cudnnBackendGetAttribute, descriptor, name, type,
               std::ssize(room), &count, room.data());
  room.resize(std::min(count, std::ssize(room)));
  return room;
}

class ConvolutionCall final : public LibraryCall {
 public:
  ConvolutionCall(cudnnHandle_t handle, const cudaStream_t& stream,
                  const Convolution& convolution)
      : handle_(handle), stream_(stream), problem_(convolution) {}

  absl::Status Prepare() {
    if (problem_.epilogue.activation == Epilogue::Activation::kTanhGelu) {
      return absl::UnimplementedError("cuDNN has no ready engine with GELU");
    }
    GE_ASSIGN_OR_RETURN(void* const graph, BuildGraph());
    for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      absl::Status status = ChoosePlan(graph, mode);
      if (!absl::IsUnimplemented(status)) return status;
    }
    return absl::UnimplementedError("cuDNN offers no engine");
  }

  int64_t workspace_bytes() const override { return workspace_bytes_; }

  absl::Status Run(const Addresses& at) override {
    std::array<int64_t, kResult> ids;
    std::array<void*, kResult> pointers;
    int64_t count = 0;
    for (const auto& [id, pointer] : {std::pair{kInput, at.a},
                                      {kFilter, at.b},
                                      {kBias, at.bias},
                                      {kResidual, at.residual},
                                      {kResult, at.result}}) {
      if (pointer == nullptr) continue;
      ids[count] = id;
      pointers[count++] = pointer;
    }
    GE_ASSIGN_OR_RETURN(const Descriptor pack,
                        Build(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
                              {Ints(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS,
                                    std::span(ids).first(count)),
                               {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS,
                                CUDNN_TYPE_VOID_PTR, pointers.data(), count},
                               {CUDNN_ATTR_VARIANT_PACK_WORKSPACE,
                                CUDNN_TYPE_VOID_PTR, &at.workspace}}));
    GE_CUDA_CALL(cudnnSetStream, handle_, stream_);
    GE_CUDA_CALL(cudnnBackendExecute, handle_, plan_.get(), pack.get());
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<void*> Keep(absl::StatusOr<Descriptor> descriptor) {
    if (!descriptor.ok()) return descriptor.status();
    return parts_.emplace_back(*descriptor).get();
  }

  absl::StatusOr<void*> Tensor(int64_t id, const Dims& dims) {
    const bool is_virtual = id > kResult;
    cudnnDataType_t type = CUDNN_DATA_FLOAT;
    if (!is_virtual && problem_.dtype != DT_FLOAT) {
      type = problem_.dtype == DT_BF16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_HALF;
    }
    const Dims strides = {dims[1] * dims[2] * dims[3], 1, dims[1] * dims[3],
                          dims[1]};
    return Keep(Build(
        CUDNN_BACKEND_TENSOR_DESCRIPTOR,
        {Type(CUDNN_ATTR_TENSOR_DATA_TYPE, type),
         Ints(CUDNN_ATTR_TENSOR_DIMENSIONS, dims),
         Ints(CUDNN_ATTR_TENSOR_STRIDES, strides),
         Int(CUDNN_ATTR_TENSOR_UNIQUE_ID, id),
         Int(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, kOperandAlignment),
         {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, &is_virtual}}));
  }

  // The number of groups follows from the channels of input and filter.
  absl::StatusOr<void*> Convolve(void* y) {
    const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    GE_ASSIGN_OR_RETURN(void* const x, Tensor(kInput, problem_.input));
    GE_ASSIGN_OR_RETURN(void* const w, Tensor(kFilter, problem_.filter));
    GE_ASSIGN_OR_RETURN(
        void* const window,
        Keep(Build(
            CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
            {Type(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_DATA_FLOAT),
             {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
              &mode},
             Int(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 2),
             Ints(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, problem_.pads_before),
             Ints(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, problem_.pads_after),
             Ints(CUDNN_ATTR_CONVOLUTION_DILATIONS, problem_.dilations),
             Ints(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, problem_.strides)})));
    return Keep(
        Build(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
              {Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, x),
               Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, w),
               Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, y),
               Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, window),
               Float(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 1),
               Float(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 0)}));
  }

  // y = x + term, or Relu(x) if `term` is null.
  absl::StatusOr<void*> Pointwise(void* x, void* term, void* y) {
    const cudnnPointwiseMode_t mode =
        term != nullptr ? CUDNN_POINTWISE_ADD : CUDNN_POINTWISE_RELU_FWD;
    GE_ASSIGN_OR_RETURN(
        void* const function,
        Keep(Build(
            CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
            {{CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, &mode},
             Type(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_DATA_FLOAT)})));
    return Keep(Build(
        CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
        {Link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function),
         Link(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, x),
         {CUDNN_ATTR_OPERATION_POINTWISE_BDESC, CUDNN_TYPE_BACKEND_DESCRIPTOR,
          term != nullptr ? &term : nullptr},
         Link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, y)}));
  }

  // The epilogue is added in the order that cuDNN's precompiled engines expect:
  // residual, bias, ReLU.
  absl::StatusOr<void*> BuildGraph() {
    const Epilogue& epilogue = problem_.epilogue;
    std::vector<void*> terms;
    if (epilogue.residual) {
      GE_ASSIGN_OR_RETURN(terms.emplace_back(),
                          Tensor(kResidual, problem_.output));
    }
    if (epilogue.bias) {
      GE_ASSIGN_OR_RETURN(terms.emplace_back(),
                          Tensor(kBias, {1, problem_.output[1], 1, 1}));
    }
    if (epilogue.activation == Epilogue::Activation::kRelu) {
      terms.push_back(nullptr);
    }
    std::vector<void*> operations;
    void* x = nullptr;
    for (int64_t i = 0; i <= std::ssize(terms); ++i) {
      GE_ASSIGN_OR_RETURN(void* const y, Tensor(kResult + std::ssize(terms) - i,
                                                problem_.output));
      GE_ASSIGN_OR_RETURN(operations.emplace_back(),
                          i == 0 ? Convolve(y) : Pointwise(x, terms[i - 1], y));
      x = y;
    }
    return Keep(Build(
        CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
        {{CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
          operations.data(), std::ssize(operations)},
         {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, &handle_}}));
  }

  // Refuses engines that round more than was asked for, or that would compile
  // code for each new shape.
  absl::StatusOr<bool> Suits(void* configuration) const {
    GE_ASSIGN_OR_RETURN(const Descriptor engine,
                        Create(CUDNN_BACKEND_ENGINE_DESCRIPTOR));
    GE_RETURN_IF_ERROR(Get<void*>(configuration, CUDNN_ATTR_ENGINECFG_ENGINE,
                                  CUDNN_TYPE_BACKEND_DESCRIPTOR, {engine.get()})
                           .status());
    GE_ASSIGN_OR_RETURN(const auto numerics,
                        Get(engine.get(), CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                            CUDNN_TYPE_NUMERICAL_NOTE,
                            std::vector<cudnnBackendNumericalNote_t>(
                                CUDNN_NUMERICAL_NOTE_TYPE_COUNT)));
    GE_ASSIGN_OR_RETURN(const auto behaviour,
                        Get(engine.get(), CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE,
                            CUDNN_TYPE_BEHAVIOR_NOTE,
                            std::vector<cudnnBackendBehaviorNote_t>(
                                CUDNN_BEHAVIOR_NOTE_TYPE_COUNT)));
    // On float32 data, tensor cores mean TF32.
    const bool full_float = problem_.dtype == DT_FLOAT && !problem_.tf32;
    // Winograd's algorithm and the FFT spread an outlier or a NaN to outputs
    // that do not read it.
    const auto is_unwanted = [&](cudnnBackendNumericalNote_t note) {
      return note == CUDNN_NUMERICAL_NOTE_WINOGRAD ||
             note == CUDNN_NUMERICAL_NOTE_FFT ||
             note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
             note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
             note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
             (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && full_float);
    };
    return std::ranges::none_of(numerics, is_unwanted) &&
           std::ranges::count(behaviour,
                              CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0;
  }

  // Takes the first engine that the heuristics list and that accepts the graph.
  absl::Status ChoosePlan(void* graph, cudnnBackendHeurMode_t mode) {
    GE_ASSIGN_OR_RETURN(
        const Descriptor heuristics,
        Build(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
              {Link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph),
               {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, &mode}}));
    int64_t count = 0;
    GE_CUDA_CALL(cudnnBackendGetAttribute, heuristics.get(),
                 CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                 0, &count, nullptr);
    if (count == 0) return absl::UnimplementedError("none is listed");
    std::vector<Descriptor> configurations(count);
    std::vector<void*> listed;
    for (Descriptor& configuration : configurations) {
      GE_ASSIGN_OR_RETURN(configuration,
                          Create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR));
      listed.push_back(configuration.get());
    }
    GE_ASSIGN_OR_RETURN(listed,
                        Get(heuristics.get(), CUDNN_ATTR_ENGINEHEUR_RESULTS,
                            CUDNN_TYPE_BACKEND_DESCRIPTOR, listed));
    for (size_t i = 0; i < listed.size(); ++i) {
      GE_ASSIGN_OR_RETURN(const bool suits, Suits(listed[i]));
      if (!suits) continue;
      const absl::StatusOr<Descriptor> plan = Build(
          CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
          {{CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, &handle_},
           Link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, listed[i])});
      if (absl::IsResourceExhausted(plan.status())) return plan.status();
      if (!plan.ok()) continue;  // A listed engine may still refuse.
      GE_ASSIGN_OR_RETURN(
          const auto bytes,
          Get<int64_t>(plan->get(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                       CUDNN_TYPE_INT64, {0}));
      if (bytes.size() != 1 || bytes[0] > kMaxWorkspaceBytes) continue;
      parts_.push_back(configurations[i]);
      plan_ = *plan;
      workspace_bytes_ = bytes[0];
      return absl::OkStatus();
    }
    return absl::UnimplementedError("none suits");
  }

  cudnnHandle_t handle_;
  const cudaStream_t& stream_;
  Convolution problem_;
  std::vector<Descriptor> parts_;  // The descriptors that the plan uses.
  Descriptor plan_;
  int64_t workspace_bytes_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LibraryCall>> PrepareConvolution(
    cudnnHandle_t handle, const cudaStream_t& stream,
    const Convolution& convolution) {
  auto call = std::make_unique<ConvolutionCall>(handle, stream, convolution);
  GE_RETURN_IF_ERROR(call->Prepare());
  return call;
}

}  // namespace ge::cuda
