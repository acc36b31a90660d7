// Attention as the graph that cuDNN recognises for its fused kernels.

#include <memory>
#include <utility>

#include "engine/cuda/module/cudnn_graph.h"

namespace ge::cuda {
namespace {

void* Dense(DataType dtype, const Dims4& dims, CudnnGraph& graph) {
  return graph.Virtual(
      dtype, dims,
      {dims[1] * dims[2] * dims[3], dims[2] * dims[3], dims[3], 1});
}

void* Multiply(void* a, void* b, void* c, CudnnGraph& graph) {
  void* const product = graph.Part(
      CUDNN_BACKEND_MATMUL_DESCRIPTOR,
      {Attribute::Type(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_DATA_FLOAT)});
  graph.Add(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR,
            {Attribute::Link(CUDNN_ATTR_OPERATION_MATMUL_ADESC, a),
             Attribute::Link(CUDNN_ATTR_OPERATION_MATMUL_BDESC, b),
             Attribute::Link(CUDNN_ATTR_OPERATION_MATMUL_CDESC, c),
             Attribute::Link(CUDNN_ATTR_OPERATION_MATMUL_DESC, product)});
  return c;
}

// Combines the elements of each row of `x`, which has `dims`.
void* ReduceRows(cudnnReduceTensorOp_t how, void* x, Dims4 dims,
                 CudnnGraph& graph) {
  dims[3] = 1;
  void* const y = Dense(DT_FLOAT, dims, graph);
  void* const reduction = graph.Part(
      CUDNN_BACKEND_REDUCTION_DESCRIPTOR,
      {{CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE,
        &how},
       Attribute::Type(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_DATA_FLOAT)});
  graph.Add(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR,
            {Attribute::Link(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, x),
             Attribute::Link(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, y),
             Attribute::Link(CUDNN_ATTR_OPERATION_REDUCTION_DESC, reduction)});
  return y;
}

}  // namespace

absl::StatusOr<std::unique_ptr<LibraryCall>> PrepareAttention(
    const CudnnDevice& device, const FusedAttention& attention,
    Descriptor& kernel_cache) {
  const FusedAttention& p = attention;
  auto call = std::make_unique<CudnnGraph>(device);
  CudnnGraph& graph = *call;
  const auto operand = [&](int index, const FusedAttention::Tensor& tensor) {
    return graph.Operand(index, tensor.dtype, tensor.dims, tensor.strides);
  };
  const Dims4 dims = {p.q.dims[0], p.q.dims[1], p.q.dims[2], p.k.dims[2]};
  const auto apply = [&](cudnnPointwiseMode_t f, void* x, void* b,
                         DataType dtype = DT_FLOAT) {
    return graph.Pointwise(f, x, b, Dense(dtype, dims, graph));
  };
  FusedAttention::Tensor transposed = p.k;
  std::swap(transposed.dims[2], transposed.dims[3]);
  std::swap(transposed.strides[2], transposed.strides[3]);

  void* x = Multiply(operand(0, p.q), operand(1, transposed),
                     Dense(DT_FLOAT, dims, graph), graph);
  x = apply(CUDNN_POINTWISE_MUL, x, graph.Scalar(p.scale));
  if (p.mask.dtype != DT_UNDEFINED) {
    x = apply(CUDNN_POINTWISE_ADD, x, operand(3, p.mask));
  }
  void* const top = ReduceRows(CUDNN_REDUCE_TENSOR_MAX, x, dims, graph);
  x = apply(CUDNN_POINTWISE_EXP, apply(CUDNN_POINTWISE_SUB, x, top), nullptr);
  void* const total = ReduceRows(CUDNN_REDUCE_TENSOR_ADD, x, dims, graph);
  // Nothing reads top + Log(total), but cuDNN's pattern includes it.
  const auto column = [&] {
    return Dense(DT_FLOAT, {dims[0], dims[1], dims[2], 1}, graph);
  };
  graph.Pointwise(
      CUDNN_POINTWISE_ADD, top,
      graph.Pointwise(CUDNN_POINTWISE_LOG, total, nullptr, column()), column());
  x = apply(CUDNN_POINTWISE_DIV, x, total, p.q.dtype);
  Multiply(x, operand(2, p.v),
           graph.Result(p.result.dtype, p.result.dims, p.result.strides),
           graph);
  GE_RETURN_IF_ERROR(graph.Plan({.kernel_cache = &kernel_cache}));
  return call;
}

}  // namespace ge::cuda
