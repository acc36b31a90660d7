// Operators that early versions of ONNX tried and dropped. ONNX Runtime still
// runs them, and converters from Caffe and Core ML wrote them.

#include "adapters/onnx/classical.h"
#include "ir/ops/activations.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace ge::onnx {
namespace {

Value* Affine(NodeContext& n) {
  return emit::Add(n, emit::Mul(n, n.input(0), n.GetFloat("alpha", 1)),
                   n.GetFloat("beta", 0));
}

// alpha * f(beta * x)
template <typename Op>
Value* ScaledFunction(NodeContext& n) {
  Value* y = n.Emit(Op{}, {emit::Mul(n, n.input(0), n.GetFloat("beta", 1))});
  return emit::Mul(n, y, n.GetFloat("alpha", 1));
}

Value* ScaleByAttribute(NodeContext& n) {
  return emit::Mul(n, n.input(0), n.GetFloat("scale", 1));
}

Value* ImageScaler(NodeContext& n) {
  Value* y = ScaleByAttribute(n);
  const std::vector<double> bias = n.GetFloats("bias");
  if (bias.empty()) return y;
  return emit::Add(n, y,
                   emit::AlongAxis(n, Numbers(n, y->type.dtype, bias), 1, 4));
}

// The border is left, top, right and bottom. A size, if any, is height and
// width.
Value* Crop(NodeContext& n) {
  const std::vector<int64_t> border = n.GetInts("border");
  const std::vector<int64_t> size = n.GetInts("scale");
  if (border.size() != 4 || (!size.empty() && size.size() != 2)) {
    return n.Invalid("expected a border of 4 numbers and a scale of 2, got ",
                     FormatList(border), " and ", FormatList(size));
  }
  Value* x = n.input(0);
  Value* starts = n.Ints({border[1], border[0]});
  Value* whole = emit::Extents(n, x, 2, 4);
  Value* ends = size.empty()
                    ? emit::Sub(n, whole, n.Ints({border[3], border[2]}))
                    : emit::Add(n, starts, n.Ints(size));
  Value* fits = emit::And(n,
                          emit::And(n, emit::LessOrEqual(n, 0, starts),
                                    emit::LessOrEqual(n, starts, ends)),
                          emit::LessOrEqual(n, ends, whole));
  return Checked(n, n.Emit(ir::Slice{{2, 3}}, {x, starts, ends}), fits,
                 "the crop must lie inside the image");
}

Value* DynamicSlice(NodeContext& n) {
  return EmitOperator(n, "Slice", n.inputs());
}

Value* Unchanged(NodeContext& n) { return n.input(0); }

}  // namespace

void AddExperimental(Bridge& bridge) {
  bridge.Add("Affine", Affine);
  bridge.Add("Crop", Crop);
  bridge.Add("DynamicSlice", DynamicSlice);
  bridge.Add("ImageScaler", ImageScaler);
  bridge.Add("MemcpyFromHost", Unchanged);
  bridge.Add("MemcpyToHost", Unchanged);
  bridge.Add("ParametricSoftplus", ScaledFunction<ir::Softplus>);
  bridge.Add("Scale", ScaleByAttribute);
  bridge.Add("ScaledTanh", ScaledFunction<ir::Tanh>);
  bridge.Add("com.microsoft.SampleOp", Unchanged);
}

}  // namespace ge::onnx
