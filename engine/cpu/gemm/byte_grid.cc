#include "engine/cpu/gemm/byte_grid.h"

#include <algorithm>
#include <optional>

#include "ir/emit.h"
#include "ir/ops/quantization.h"

namespace ge::cpu {
namespace {

// The quotient of any two scales up to this far from 1 is a normal float.
constexpr double kMaxScale = 0x1p60;

std::optional<ByteGrid> GridOf(const ir::Node& node, DataType bytes) {
  if (!IsPerTensorQuantization(node) || !IsByte(bytes) ||
      node.operand(1)->type.dtype != DT_FLOAT) {
    return std::nullopt;
  }
  const double scale = ir::emit::ConstantScalar(node.operand(1)).value_or(0);
  const auto zero =
      node.operand(2) ? ir::emit::ConstantScalar(node.operand(2)) : 0;
  if (!zero || !(scale >= 1 / kMaxScale && scale <= kMaxScale))
    return std::nullopt;
  const bool is_signed = bytes == DT_INT8;
  return ByteGrid{static_cast<float>(scale),
                  static_cast<float>(*zero + (is_signed ? 128 : 0)), is_signed};
}

}  // namespace

std::optional<ByteGrid> GridOfQuantize(const ir::Node* node) {
  if (node == nullptr || !node->Is<ir::Quantize>()) return std::nullopt;
  return GridOf(*node, node->result()->type.dtype);
}

std::optional<ByteGrid> GridOfDequantize(const ir::Node* node) {
  if (node == nullptr || !node->Is<ir::Dequantize>()) return std::nullopt;
  return GridOf(*node, node->operand(0)->type.dtype);
}

void EndInBytes(const ByteGrid& grid, Requantization& how) {
  // Values are counted in steps of the grid, as early as they can be.
  if (how.rounding) {
    how.rounding->scale /= grid.scale;
  } else {
    how.unit *= grid.scale;
  }
  how.addend_scale /= grid.scale;
  how.finish.min /= grid.scale;
  how.finish.max = std::min(how.finish.max / grid.scale, 255 - grid.zero);
  how.type = Requantization::Type::kByte;
  how.zero = static_cast<uint8_t>(grid.zero);
  how.is_signed = grid.is_signed;
}

}  // namespace ge::cpu
