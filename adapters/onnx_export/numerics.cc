// Numerical routines and random numbers.

#include "ir/ops/numerics.h"

#include "adapters/onnx_export/rules.h"
#include "adapters/subgraph.h"
#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/reductions.h"
#include "ir/ops/shape_rules.h"

namespace ge::onnx_export {
namespace {

Value* LowerDeterminant(Context& n) { return n.Onnx("Det").Emit(); }

Value* LowerInverse(Context& n) {
  return n.Onnx("com.microsoft.Inverse").Emit();
}

Value* LowerWarpingPath(Context& n) {
  return n.Onnx("com.microsoft.DynamicTimeWarping").Emit();
}

// The axis became an input in opset 20.
Value* LowerFourier(Context& n) {
  const auto [inverse, onesided] = n.op<ir::Fourier>();
  if (onesided && !inverse && n.operand(0)->type.dim(-1) == 2) {
    return n.Refuse("ONNX gives one side only of a real signal's spectrum");
  }
  const auto axis = emit::ConstantInts(n.operand(1));
  const bool is_attribute = axis && n.opset() < 20;
  OperatorBuilder dft = n.Onnx(
      "DFT", {n.operand(0), n.AsScalar(n.operand(2)),
              is_attribute ? nullptr : n.AsScalar(n.Int64s(n.operand(1)))});
  if (is_attribute) dft.Int("axis", axis->front());
  return dft.Since(is_attribute ? 17 : 20)
      .Int("inverse", inverse)
      .Int("onesided", onesided)
      .Emit();
}

// ONNX does not fix the numbers that a seed gives, so only different seeds
// need to stay different.
Value* LowerRandom(Context& n) {
  constexpr uint64_t kPrimeInFloat = 16777213;
  const auto& op = n.op<ir::Random>();
  OperatorBuilder random =
      n.Onnx(op.normal ? "RandomNormalLike" : "RandomUniformLike",
             {emit::Full(n, op.dtype, {n.operand(0)}, 0)});
  if (op.seed != 0) {
    random.Float("seed", static_cast<double>(static_cast<uint64_t>(op.seed) %
                                             kPrimeInFloat));
  }
  return random.Emit();
}

// For the probabilities p of [N, K, 1] and the matrices Q of [N, K, K]: by how
// much each entry of Q p is below p^T Q p.
Value* CouplingErrors(ir::Builder& b, Value* q, Value* p) {
  Value* qp = b.Emit(ir::MatMul{}, {q, p});
  return emit::Sub(b, emit::Sum(b, emit::Mul(b, p, qp), {1}, true), qp);
}

// Corrects one class after the other.
Value* CouplingSweep(ir::Builder& outer, Value* q, Value* diagonal, Value* p) {
  const LoopHeader header = {.limit = emit::Extent(outer, q, 1), .state = {p}};
  return EmitLoop(outer, header, [&](BodyBuilder& b, const Values& in) {
    Value* classes = emit::Unsqueeze(
        b, emit::Iota(b, emit::Extent(b, b.Capture(q), 1)), {1});
    Value* steps =
        emit::Where(b, emit::Equal(b, classes, in[0]),
                    emit::Div(b, CouplingErrors(b, b.Capture(q), in[1]),
                              b.Capture(diagonal)),
                    0);
    Value* total = emit::Add(b, emit::Sum(b, steps, {1}, true), 1);
    return Values{b.Scalar(DT_BOOL, 1),
                  emit::Div(b, emit::Add(b, in[1], steps), total)};
  })[0];
}

// ONNX has this method only inside SVMClassifier. The steps are those of the
// op's reference, and a sample that has converged is left alone.
Value* LowerCoupleProbabilities(Context& n) {
  constexpr int kMaxSweeps = 100;
  constexpr double kTolerance = 0.005;
  Value* count = emit::Extent(n, n.operand(0), 1);
  Value* classes = emit::Iota(n, count);
  Value* is_diagonal =
      emit::Equal(n, emit::Unsqueeze(n, classes, {1}), classes);
  Value* x = emit::Where(n, is_diagonal, 0, n.As(DT_DOUBLE, n.operand(0)));
  Value* turned = emit::Transpose(n, x, {0, 2, 1});
  Value* diagonal = emit::Sum(n, emit::Mul(n, turned, turned), {2}, true);
  Value* q = emit::Where(n, is_diagonal, diagonal,
                         n.Emit(ir::Neg{}, {emit::Mul(n, x, turned)}));
  Value* share = emit::Div(n, 1, n.As(DT_DOUBLE, count));
  const LoopHeader header = {
      .limit = n.Int(kMaxSweeps),
      .state = {emit::Expand(n, share, {emit::Shape(n, diagonal)})}};
  Value* p = EmitLoop(n, header, [&](BodyBuilder& b, const Values& in) {
    Value* worst =
        b.Emit(ir::ReduceMax{.axes = {1}, .keep_dims = true},
               {b.Emit(ir::Abs{}, {CouplingErrors(b, b.Capture(q), in[1])})});
    Value* is_far =
        emit::LessOrEqual(b, emit::Mul(b, b.Capture(share), kTolerance), worst);
    Value* open = emit::Sum(b, emit::Cast(b, is_far, DT_INT64), {0, 1, 2});
    Value* swept = CouplingSweep(b, b.Capture(q), b.Capture(diagonal), in[1]);
    return Values{emit::Less(b, 0, open), emit::Where(b, is_far, swept, in[1])};
  })[0];
  return n.As(n.dtype(), emit::Squeeze(n, p, {2}));
}

}  // namespace

void AddNumericRules(Rules& rules) {
  rules.Add({"CoupleProbabilities"}, LowerCoupleProbabilities);
  rules.Add({"Determinant"}, LowerDeterminant, kFloats);
  rules.Add({"Fourier"}, LowerFourier, kFloats);
  rules.Add({"Inverse"}, LowerInverse, kIeeeFloats);
  rules.Add({"Random"}, LowerRandom);
  rules.Add({"WarpingPath"}, LowerWarpingPath, SetOf({DT_FLOAT}));
}

}  // namespace ge::onnx_export
