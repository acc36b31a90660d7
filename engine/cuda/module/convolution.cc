// A convolution and its epilogue as a graph for cuDNN.

#include <memory>
#include <vector>

#include "engine/cuda/module/cudnn_graph.h"

namespace ge::cuda {
namespace {

Dims4 ChannelsLastStrides(const Dims4& dims) {
  return {dims[1] * dims[2] * dims[3], 1, dims[1] * dims[3], dims[1]};
}

// The number of groups follows from the channels of input and filter.
void Convolve(const Convolution& p, void* x, void* w, void* y,
              CudnnGraph& graph) {
  using A = Attribute;
  const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
  void* const window = graph.Part(
      CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
      {A::Type(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_DATA_FLOAT),
       {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, &mode},
       A::Int(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 2),
       A::Ints(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, p.pads_before),
       A::Ints(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, p.pads_after),
       A::Ints(CUDNN_ATTR_CONVOLUTION_DILATIONS, p.dilations),
       A::Ints(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, p.strides)});
  graph.Add(
      CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
      {A::Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, x),
       A::Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, w),
       A::Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, y),
       A::Link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, window),
       A::Float(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 1),
       A::Float(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 0)});
}

}  // namespace

absl::StatusOr<std::unique_ptr<LibraryCall>> PrepareConvolution(
    const CudnnDevice& device, const Convolution& convolution) {
  const Convolution& p = convolution;
  if (p.epilogue.activation == Epilogue::Activation::kTanhGelu) {
    return absl::UnimplementedError("cuDNN has no ready engine with GELU");
  }
  auto graph = std::make_unique<CudnnGraph>(device);
  const auto operand = [&](int index, const Dims4& dims) {
    return graph->Operand(index, p.dtype, dims, ChannelsLastStrides(dims));
  };
  // The epilogue goes in the order that cuDNN's precompiled engines expect:
  // residual, bias, and then ReLU, which has no term.
  std::vector<void*> terms;
  if (p.epilogue.residual) terms.push_back(operand(3, p.output));
  if (p.epilogue.bias) terms.push_back(operand(2, {1, p.output[1], 1, 1}));
  if (p.epilogue.activation == Epilogue::Activation::kRelu) {
    terms.push_back(nullptr);
  }
  const auto after = [&](size_t steps) {
    const Dims4 strides = ChannelsLastStrides(p.output);
    return steps == terms.size() ? graph->Result(p.dtype, p.output, strides)
                                 : graph->Virtual(DT_FLOAT, p.output, strides);
  };
  void* y = after(0);
  Convolve(p, operand(0, p.input), operand(1, p.filter), y, *graph);
  for (size_t i = 0; i < terms.size(); ++i) {
    y = graph->Pointwise(
        terms[i] != nullptr ? CUDNN_POINTWISE_ADD : CUDNN_POINTWISE_RELU_FWD, y,
        terms[i], after(i + 1));
  }
  GE_RETURN_IF_ERROR(
      graph->Plan({.tensor_cores = p.dtype != DT_FLOAT || p.tf32}));
  return graph;
}

}  // namespace ge::cuda
