#ifndef GEARSHIFT_ADAPTERS_ONNX_LAYERS_H_
#define GEARSHIFT_ADAPTERS_ONNX_LAYERS_H_

#include <cstdint>
#include <vector>

#include "adapters/onnx/operators.h"  // IWYU pragma: export
#include "ir/ops/contractions.h"
#include "ir/ops/window.h"

// Parts of network layers that several operators share, among them the
// quantised and fused forms of one layer.
namespace ge::onnx {

// Fails the node unless `check`, one of ir/ops/shape_rules.h, has passed.
inline void Require(NodeContext& n, const absl::Status& check) {
  if (!check.ok()) n.Fail(check);
}

// From the attributes strides, dilations, pads and auto_pad.
ir::Window GetWindow(NodeContext& n);
// Whether all is well so far, and the lists of `window` suit `rank` axes.
bool CheckWindow(NodeContext& n, const ir::Window& window, int64_t rank);
// GetWindow() and the attribute group. Checks kernel_shape against `filter`.
ir::Conv GetConv(NodeContext& n, const Value* filter);

// Every cell that a sliding window reads along spatial axis `axis`, as an int64
// [taps, positions]. `size` and `output` are the extents of the window and of
// its positions, as int64 vectors of `rank` entries.
Value* WindowCoordinates(NodeContext& n, const ir::Window& window, Value* size,
                         Value* output, int64_t rank, int64_t axis);

// These apply the node's attributes to `x`.
Value* AveragePoolOf(NodeContext& n, Value* x);
Value* GlobalAveragePoolOf(NodeContext& n, Value* x);
// Before opset 13, a softmax covered `axis` and all later ones.
Value* SoftmaxOf(NodeContext& n, Value* x, int64_t axis, int64_t opset,
                 bool log);

// LayerNorm, or without `centered` RmsNorm, in the type of x. The scale and the
// bias may be null, and of other float types.
Value* Normalize(NodeContext& n, Value* x, Value* scale, Value* bias,
                 int64_t axis, double epsilon, bool centered);

// Swaps the layout [N, C, ...] for [N, ..., C], and back.
Value* WithChannelsLast(NodeContext& n, Value* x);
Value* WithChannelsFirst(NodeContext& n, Value* x);

// The `count` entries of `x` along its first axis. Those of a constant are
// constants, which a subgraph can share, and are read only when they are
// needed.
Values EntriesOf(NodeContext& n, Value* x, int64_t count);

// ONNX Runtime takes a vector for the first operand of Gemm.
Value* VectorAsRow(NodeContext& n, Value* x);

// x + bias, unless that is null.
Value* AddBias(NodeContext& n, Value* x, Value* bias);

}  // namespace ge::onnx

#endif  // GEARSHIFT_ADAPTERS_ONNX_LAYERS_H_
