#ifndef GEARSHIFT_ENGINE_CUDA_LAYER_H_
#define GEARSHIFT_ENGINE_CUDA_LAYER_H_

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace ge::cuda {

// The permutations between [N, C, spatial...] and [N, spatial..., C].
std::vector<int64_t> ToChannelsLast(int64_t rank);
std::vector<int64_t> ToChannelsFirst(int64_t rank);

// An op that appears only in lowered graphs:
//
//   Layer(x, weights?, bias?, residual?, scales?, zeros?) =
//       activation(base(x, weights, scales, zeros) + bias + residual)
//
// `base` is MatMul, BlockQuantizedMatMul, or a convolution or pool on images
// with their channels last. The bias runs along the last axis.
class Layer final : public ir::Op {
 public:
  static constexpr size_t kBias = 2;
  static constexpr size_t kResidual = 3;
  static constexpr size_t kScales = 4;
  static constexpr size_t kOperands = 6;

  // `depthwise` says that each channel has a filter of its own.
  Layer(ir::OpPtr base, bool depthwise, ir::OpPtr activation = nullptr);
  // Returns null unless `node` is a Layer.
  static const Layer* Of(const ir::Node* node);

  const ir::OpPtr& base() const { return base_; }
  bool on_images() const;
  bool depthwise() const { return depthwise_; }
  const ir::OpPtr& activation() const { return activation_; }
  // The permutation from a filter [O, C / groups, size...] to the order that
  // this layer takes. That order has the input channels last, or O last if the
  // layer is depthwise.
  std::vector<int64_t> FilterOrder(int64_t rank) const;

  const ir::OpTraits& traits() const override { return traits_; }
  ir::Attributes attributes() const override;
  absl::StatusOr<ir::Types> Infer(const ir::Operands& in) const override;
  absl::Status Reference(ir::Arguments in, ir::Results out) const override;
  ir::Values Decompose(ir::Builder& b, const ir::Values& in) const override;

 private:
  const void* state() const override { return this; }

  ir::OpPtr base_;
  bool depthwise_;
  ir::OpPtr activation_;
  std::string name_;
  ir::OpTraits traits_;
};

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_LAYER_H_
