#include "adapters/onnx/layers.h"
#include "ir/ops/contractions.h"
#include "ir/ops/numerics.h"

// Linear algebra.
namespace ge::onnx {
namespace {

// Integers are scaled as real numbers, and then truncated.
Value* Scale(NodeContext& n, Value* x, double factor) {
  if (factor == 1) return x;
  const DataType dtype = x->type.dtype;
  Value* real = IsFloat(dtype) ? x : emit::Cast(n, x, DT_DOUBLE);
  return emit::Cast(n, emit::Mul(n, real, factor), dtype);
}

Value* Gemm(NodeContext& n) {
  const Values matrices = {VectorAsRow(n, n.input(0)), n.input(1)};
  for (const Value* matrix : matrices) {
    if (matrix->type.shape && matrix->type.rank() != 2) {
      return n.Invalid("expected a matrix, got ", matrix->type);
    }
  }
  const ir::MatMul product = {.transpose_a = n.GetInt("transA", 0) != 0,
                              .transpose_b = n.GetInt("transB", 0) != 0};
  const double alpha = n.GetFloat("alpha", 1);
  const double beta = n.GetFloat("beta", 1);
  if (n.version() < 7) n.Ignore("broadcast");
  Value* c = n.optional_input(2);
  if (beta == 0) c = nullptr;
  // Before it is scaled, a term may be out of the range of a narrow float.
  const bool scales = alpha != 1 || (c != nullptr && beta != 1);
  const auto widened = [&](Value* x) { return scales ? emit::Widen(n, x) : x; };
  Value* y = Scale(
      n, n.Emit(product, {widened(matrices[0]), widened(matrices[1])}), alpha);
  if (c != nullptr) y = emit::Add(n, y, Scale(n, widened(c), beta));
  return emit::Cast(n, y, matrices[0]->type.dtype);
}

}  // namespace

void AddProducts(Bridge& bridge) {
  bridge.Add("Det", Direct<ir::Determinant>);
  bridge.Add("Gemm", Gemm);
  bridge.Add("MatMul", Direct<ir::MatMul>);
}

}  // namespace ge::onnx
