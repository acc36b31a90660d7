#ifndef GEARSHIFT_ENGINE_CPU_PRODUCTS_STRIDED_MATMUL_H_
#define GEARSHIFT_ENGINE_CPU_PRODUCTS_STRIDED_MATMUL_H_

#include "engine/cpu/gemm/epilogue.h"
#include "engine/cpu/kernel_support.h"
#include "engine/cpu/products/matmul_shape.h"

namespace ge::cpu {

// The step of a MatMul whose operands are not packed beforehand.
struct StridedMatMul {
  MatMulShape Shape(const ir::Operands& operands,
                    const ir::Types& results) const {
    return {op, StoredDims(a.type(operands, results)),
            StoredDims(b.type(operands, results))};
  }
  // The launch refers to the epilogue, but not to this object.
  absl::StatusOr<Launch> Bind(const ir::Operands& operands,
                              const ir::Types& results) const;

  ir::MatMul op;
  Source a;
  Source b;
  const Epilogue* epilogue;  // Null unless the operands are float32.
  Isa isa;
  Blocking blocking;
  int threads;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_PRODUCTS_STRIDED_MATMUL_H_
