#include "engine/cuda/layer.h"

#include <algorithm>
#include <utility>

#include "ir/emit.h"
#include "ir/evaluate.h"
#include "ir/ops/block_quantized.h"
#include "ir/ops/contractions.h"
#include "ir/passes/shape_utils.h"

namespace ge::cuda {
namespace {

ir::ValueType Permuted(const ir::ValueType& type,
                       const std::vector<int64_t>& order) {
  ir::Dims shape;
  for (const int64_t axis : order) shape.push_back(type.dim(axis));
  return ir::ValueType::Tensor(type.dtype, std::move(shape));
}

}  // namespace

std::vector<int64_t> ToChannelsLast(int64_t rank) {
  std::vector<int64_t> order = ir::emit::AxisRange(0, rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

std::vector<int64_t> ToChannelsFirst(int64_t rank) {
  return ir::passes::Inverse(ToChannelsLast(rank));
}

Layer::Layer(ir::OpPtr base, bool depthwise, ir::OpPtr activation)
    : base_(std::move(base)),
      depthwise_(depthwise),
      activation_(std::move(activation)),
      name_(StrCat(base_->name(), on_images() ? "Nhwc" : "Layer",
                   activation_ ? activation_->name() : "")),
      traits_{.name = name_,
              .operands = "x, weights?, bias?, residual?, scales?, zeros?"} {}

bool Layer::on_images() const {
  return !base_->As<ir::MatMul>() && !base_->As<ir::BlockQuantizedMatMul>();
}

const Layer* Layer::Of(const ir::Node* node) {
  return node ? dynamic_cast<const Layer*>(&node->op()) : nullptr;
}

std::vector<int64_t> Layer::FilterOrder(int64_t rank) const {
  if (!depthwise_) return ToChannelsLast(rank);
  std::vector<int64_t> order = ir::emit::AxisRange(1, rank);
  order.push_back(0);
  return order;
}

ir::Attributes Layer::attributes() const {
  ir::Attributes all = base_->attributes();
  if (depthwise_) all.push_back({"depthwise", int64_t{1}});
  if (activation_) {
    std::ranges::move(activation_->attributes(), std::back_inserter(all));
  }
  return all;
}

absl::StatusOr<ir::Types> Layer::Infer(const ir::Operands& in) const {
  ir::ValueType x = in[0];
  ir::ValueType weights = in.has(1) ? in[1] : ir::ValueType();
  const int64_t rank = x.rank();
  if (on_images()) {
    x = Permuted(x, ToChannelsFirst(rank));
    weights = Permuted(weights, ir::passes::Inverse(FilterOrder(rank)));
  }
  std::vector<const ir::ValueType*> operands = {&x};
  if (in.has(1)) operands.push_back(&weights);
  for (size_t i = kScales; in.has(i); ++i) operands.push_back(&in[i]);
  GE_ASSIGN_OR_RETURN(ir::Types results,
                      InferOp(*base_, ir::Operands(operands)));
  if (on_images()) results[0] = Permuted(results[0], ToChannelsLast(rank));
  if (in.has(kBias) && Differ(in[kBias].ElementCount(), results[0].dim(-1))) {
    return InvalidArgument("expected a bias of ", results[0].dim(-1),
                           " elements, got ", in[kBias]);
  }
  return results;
}

absl::Status Layer::Reference(ir::Arguments in, ir::Results out) const {
  return EvaluateDecomposition(*this, in, out);
}

ir::Values Layer::Decompose(ir::Builder& b, const ir::Values& in) const {
  namespace emit = ir::emit;
  ir::Values operands(in.begin(), in.begin() + (in[1] ? 2 : 1));
  const int64_t rank = in[0]->type.rank();
  for (size_t i = 0; on_images() && i < operands.size(); ++i) {
    operands[i] = emit::Transpose(
        b, in[i],
        ir::passes::Inverse(i == 0 ? ToChannelsLast(rank) : FilterOrder(rank)));
  }
  for (size_t i = kScales; i < in.size() && in[i]; ++i)
    operands.push_back(in[i]);
  ir::Value* y = b.EmitAll(base_, operands)[0];
  if (on_images()) y = emit::Transpose(b, y, ToChannelsLast(rank));
  for (const size_t i : {kBias, kResidual}) {
    if (in[i] != nullptr) y = emit::Add(b, y, in[i]);
  }
  return activation_ ? b.EmitAll(activation_, {y}) : ir::Values{y};
}

}  // namespace ge::cuda
