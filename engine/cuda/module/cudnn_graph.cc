#include "engine/cuda/module/cudnn_graph.h"

#include <algorithm>
#include <array>
#include <optional>

namespace ge::cuda {
namespace {

// Engines that need more are passed over, which bounds what one call adds to
// the arena. The limit is an estimate that was not timed on a GPU.
constexpr int64_t kMaxWorkspaceBytes = 256 << 20;

// The ids of tensors. The operands come before these, and virtual ones after.
constexpr int64_t kResultId = 4;
constexpr int64_t kScalarId = 5;

absl::StatusOr<Descriptor> Create(cudnnBackendDescriptorType_t type) {
  cudnnBackendDescriptor_t raw = nullptr;
  GE_CUDA_CALL(cudnnBackendCreateDescriptor, type, &raw);
  return Descriptor(raw, cudnnBackendDestroyDescriptor);
}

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
absl::StatusOr<std::vector<T>> Get(void* descriptor, Attribute::Name name,
                                   cudnnBackendAttributeType_t type,
                                   std::vector<T> room) {
  int64_t count = 0;
  GE_CUDA_CALL(cudnnBackendGetAttribute, descriptor, name, type,
               std::ssize(room), &count, room.data());
  room.resize(std::min(count, std::ssize(room)));
  return room;
}

absl::StatusOr<int64_t> GetInt(void* descriptor, Attribute::Name name) {
  int64_t value = 0;
  GE_CUDA_CALL(cudnnBackendGetAttribute, descriptor, name, CUDNN_TYPE_INT64, 1,
               nullptr, &value);
  return value;
}

Attribute Handle(Attribute::Name name, const cudnnHandle_t& handle) {
  return {name, CUDNN_TYPE_HANDLE, handle != nullptr ? &handle : nullptr};
}

absl::StatusOr<std::vector<Descriptor>> ListConfigurations(void* heuristics) {
  int64_t count = 0;
  GE_CUDA_CALL(cudnnBackendGetAttribute, heuristics,
               CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0,
               &count, nullptr);
  std::vector<Descriptor> configurations(count);
  if (count == 0) return configurations;
  std::vector<void*> listed;
  for (Descriptor& configuration : configurations) {
    GE_ASSIGN_OR_RETURN(configuration,
                        Create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR));
    listed.push_back(configuration.get());
  }
  GE_ASSIGN_OR_RETURN(listed, Get(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                  CUDNN_TYPE_BACKEND_DESCRIPTOR, listed));
  configurations.resize(listed.size());
  return configurations;
}

// The notes of a configuration's engine, or nothing if it may not be used.
absl::StatusOr<std::optional<EngineNotes>> Inspect(void* configuration,
                                                   const EngineRules& rules) {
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
  const auto has = [&](cudnnBackendNumericalNote_t note) {
    return std::ranges::count(numerics, note) > 0;
  };
  EngineNotes notes = {
      .tensor_cores = has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE),
      .rounds_operands = has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS),
      .transforms =
          has(CUDNN_NUMERICAL_NOTE_WINOGRAD) || has(CUDNN_NUMERICAL_NOTE_FFT)};
  GE_ASSIGN_OR_RETURN(notes.index,
                      GetInt(engine.get(), CUDNN_ATTR_ENGINE_GLOBAL_INDEX));
  const bool compiles =
      std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) >
      0;
  // A transform spreads an outlier or a NaN to outputs that do not read it.
  if (notes.transforms || notes.rounds_operands ||
      (notes.tensor_cores && !rules.tensor_cores) ||
      (compiles && !rules.kernel_cache) ||
      has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) ||
      has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC)) {
    return std::nullopt;
  }
  return notes;
}

}  // namespace

absl::Status Check(cudnnStatus_t result, const char* call) {
  using enum absl::StatusCode;
  if (result == CUDNN_STATUS_SUCCESS) return absl::OkStatus();
  std::array<char, 512> detail = {};
  cudnnGetLastErrorString(detail.data(), detail.size());
  absl::StatusCode code = kInternal;
  const int category = CUDNN_STATUS_CATEGORY(result);
  if (category == CUDNN_STATUS_NOT_SUPPORTED) code = kUnimplemented;
  if (category == CUDNN_STATUS_BAD_PARAM) code = kInvalidArgument;
  if (result == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED ||
      result == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED) {
    code = kResourceExhausted;
  }
  return Failure(code, call,
                 absl::StrCat(cudnnGetErrorString(result), " ", detail.data()));
}

absl::StatusOr<CudnnDevice> CudnnDevice::Described(const std::string& json) {
  CudnnDevice device;
  GE_ASSIGN_OR_RETURN(
      device.properties,
      Build(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR,
            {{CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
              json.data(), std::ssize(json)}}));
  return device;
}

void* CudnnGraph::Part(cudnnBackendDescriptorType_t type,
                       std::initializer_list<Attribute> attributes) {
  if (!status_.ok()) return nullptr;
  const absl::StatusOr<Descriptor> part = Build(type, attributes);
  status_ = part.status();
  return part.ok() ? parts_.emplace_back(*part).get() : nullptr;
}

void CudnnGraph::Add(cudnnBackendDescriptorType_t operation,
                     std::initializer_list<Attribute> attributes) {
  operations_.push_back(Part(operation, attributes));
}

void* CudnnGraph::Tensor(int64_t id, DataType dtype, const Dims4& dims,
                         const Dims4& strides) {
  const bool is_virtual = id > kScalarId;
  const bool is_scalar = id == kScalarId;
  if (!is_virtual) bound_ids_.push_back(id);
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  if (dtype == DT_FLOAT16) type = CUDNN_DATA_HALF;
  if (dtype == DT_BF16) type = CUDNN_DATA_BFLOAT16;
  return Part(
      CUDNN_BACKEND_TENSOR_DESCRIPTOR,
      {Attribute::Type(CUDNN_ATTR_TENSOR_DATA_TYPE, type),
       Attribute::Ints(CUDNN_ATTR_TENSOR_DIMENSIONS, dims),
       Attribute::Ints(CUDNN_ATTR_TENSOR_STRIDES, strides),
       Attribute::Int(CUDNN_ATTR_TENSOR_UNIQUE_ID, id),
       Attribute::Int(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, kOperandAlignment),
       {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, &is_virtual},
       {CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, &is_scalar}});
}

void* CudnnGraph::Operand(int index, DataType dtype, const Dims4& dims,
                          const Dims4& strides) {
  return Tensor(index, dtype, dims, strides);
}

void* CudnnGraph::Result(DataType dtype, const Dims4& dims,
                         const Dims4& strides) {
  return Tensor(kResultId, dtype, dims, strides);
}

void* CudnnGraph::Virtual(DataType dtype, const Dims4& dims,
                          const Dims4& strides) {
  return Tensor(kScalarId + 1 + std::ssize(parts_), dtype, dims, strides);
}

void* CudnnGraph::Scalar(float value) {
  scalar_ = value;
  return Tensor(kScalarId, DT_FLOAT, {1, 1, 1, 1}, {1, 1, 1, 1});
}

void* CudnnGraph::Pointwise(cudnnPointwiseMode_t f, void* x, void* b, void* y) {
  void* const function =
      Part(CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
           {{CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, &f},
            Attribute::Type(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_DATA_FLOAT)});
  Add(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
      {Attribute::Link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function),
       Attribute::Link(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, x),
       Attribute::Link(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, b),
       Attribute::Link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, y)});
  return y;
}

absl::Status CudnnGraph::Plan(const EngineRules& rules) {
  const bool is_dynamic = true;
  void* const graph =
      Part(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
           {{CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
             operations_.data(), std::ssize(operations_)},
            {CUDNN_ATTR_OPERATIONGRAPH_IS_DYNAMIC_SHAPE_ENABLED,
             CUDNN_TYPE_BOOLEAN, rules.kernel_cache ? &is_dynamic : nullptr},
            Handle(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, device_.handle)});
  GE_RETURN_IF_ERROR(status_);
  if (rules.kernel_cache != nullptr) {
    if (!*rules.kernel_cache) {
      GE_ASSIGN_OR_RETURN(
          *rules.kernel_cache,
          Build(CUDNN_BACKEND_KERNEL_CACHE_DESCRIPTOR,
                {Attribute::Link(CUDNN_ATTR_KERNEL_CACHE_OPERATION_GRAPH,
                                 graph)}));
    }
    parts_.push_back(*rules.kernel_cache);
  }
  absl::Status status = TryEngines(graph, CUDNN_HEUR_MODE_A, rules);
  if (!IsRefusal(status)) return status;
  return TryEngines(graph, CUDNN_HEUR_MODE_FALLBACK, rules);
}

absl::Status CudnnGraph::TryEngines(void* graph, cudnnBackendHeurMode_t mode,
                                    const EngineRules& rules) {
  void* const properties = device_.properties.get();
  void* const kernel_cache =
      rules.kernel_cache ? rules.kernel_cache->get() : nullptr;
  GE_ASSIGN_OR_RETURN(
      const Descriptor heuristics,
      Build(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
            {Attribute::Link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph),
             Attribute::Link(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, properties),
             {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, &mode}}));
  GE_ASSIGN_OR_RETURN(const auto listed, ListConfigurations(heuristics.get()));
  for (const Descriptor& configuration : listed) {
    GE_ASSIGN_OR_RETURN(const auto notes, Inspect(configuration.get(), rules));
    if (!notes) continue;
    const absl::StatusOr<Descriptor> plan = Build(
        CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
        {Handle(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, device_.handle),
         Attribute::Link(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, properties),
         Attribute::Link(CUDNN_ATTR_EXECUTION_PLAN_KERNEL_CACHE, kernel_cache),
         Attribute::Link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG,
                         configuration.get())});
    if (absl::IsResourceExhausted(plan.status())) return plan.status();
    if (!plan.ok()) continue;  // A listed engine may still refuse.
    GE_ASSIGN_OR_RETURN(
        workspace_bytes_,
        GetInt(plan->get(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE));
    if (workspace_bytes_ > kMaxWorkspaceBytes) continue;
    parts_.push_back(configuration);
    plan_ = *plan;
    notes_ = *notes;
    return absl::OkStatus();
  }
  return absl::UnimplementedError("cuDNN offers no engine");
}

absl::Status CudnnGraph::Run(Stream stream, const Addresses& at) {
  const std::array<void*, kScalarId + 1> by_id = {
      at.operands[0], at.operands[1], at.operands[2],
      at.operands[3], at.result,      &scalar_};
  std::array<void*, kScalarId + 1> pointers = {};
  std::ranges::transform(bound_ids_, pointers.begin(),
                         [&](int64_t id) { return by_id[id]; });
  GE_ASSIGN_OR_RETURN(
      const Descriptor pack,
      Build(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
            {Attribute::Ints(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, bound_ids_),
             {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
              pointers.data(), std::ssize(bound_ids_)},
             {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
              &at.workspace}}));
  GE_CUDA_CALL(cudnnSetStream, device_.handle,
               static_cast<cudaStream_t>(stream));
  GE_CUDA_CALL(cudnnBackendExecute, device_.handle, plan_.get(), pack.get());
  return absl::OkStatus();
}

}  // namespace ge::cuda
