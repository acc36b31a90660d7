#ifndef GEARSHIFT_ENGINE_CPU_GEMM_BYTE_GRID_H_
#define GEARSHIFT_ENGINE_CPU_GEMM_BYTE_GRID_H_

#include <optional>

#include "engine/cpu/gemm/requantize_simd.h"
#include "graph/graph.h"

namespace ge::cpu {

inline bool IsByte(DataType dtype) {
  return dtype == DT_INT8 || dtype == DT_UINT8;
}

// Unsigned bytes q that stand for (q - zero) * scale.
struct ByteGrid {
  bool operator==(const ByteGrid&) const = default;

  float scale;
  float zero;
  bool is_signed;  // If so, the bytes that are stored are q - 128.
};

// These give nothing unless `node` is such an op between bytes and float32,
// with one constant scale and zero point. The scale is positive, and not so
// extreme that it or its inverse could overflow or underflow.
std::optional<ByteGrid> GridOfQuantize(const ir::Node* node);
std::optional<ByteGrid> GridOfDequantize(const ir::Node* node);

// Makes `how` give the bytes of `grid` in place of floats.
void EndInBytes(const ByteGrid& grid, Requantization& how);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_GEMM_BYTE_GRID_H_
