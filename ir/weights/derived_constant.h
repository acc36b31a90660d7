#ifndef GEARSHIFT_IR_WEIGHTS_DERIVED_CONSTANT_H_
#define GEARSHIFT_IR_WEIGHTS_DERIVED_CONSTANT_H_

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "base/checked_math.h"
#include "graph/constant.h"

// Constants that are computed from another whenever they are read. Unlike
// constant folding, that keeps neither of the two in memory.
namespace ge::ir {

// Whether `constant` exists, has data, and is stored in its logical form.
bool IsPlainData(const ConstantPtr& constant);

// Equal for all constants that were opened on the same bytes.
const void* IdentityOf(const ConstantPtr& constant);

// PeekAt(), which also checks the size.
absl::StatusOr<Buffer> PeekAtAll(const ConstantPtr& constant);

using Derivation = std::function<void(const uint8_t* from, uint8_t* to)>;
ConstantPtr DeriveConstant(ConstantPtr from, DataType dtype,
                           std::vector<int64_t> dims, Derivation derive);

// `matrix` has rank 2, and elements of 1, 2, 4 or 8 bytes.
ConstantPtr DeriveTransposed(ConstantPtr matrix);

// One constant for each entry along the first axis of `whole`, which is plain
// data. Reading them in order reads `whole` once, and then lets go of it.
std::vector<ConstantPtr> DeriveParts(const ConstantPtr& whole);

// A uint8 matrix whose rows each pack `length` numbers of `bits` bits, from the
// low end. They are the low bits of `number(bytes of from, row, position)`.
template <typename Number>
ConstantPtr DerivePacked(ConstantPtr from, int64_t rows, int64_t length,
                         int64_t bits, Number number) {
  const int64_t row_bytes = CeilDiv(length * bits, 8);
  const auto pack = [=](const uint8_t* given, uint8_t* to) {
    const unsigned mask = (1U << bits) - 1;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t k = 0; k < length;) {
        unsigned byte = 0;
        for (int64_t shift = 0; shift < 8 && k < length; shift += bits, ++k) {
          byte |= (number(given, row, k) & mask) << shift;
        }
        *to++ = static_cast<uint8_t>(byte);
      }
    }
  };
  return DeriveConstant(std::move(from), DT_UINT8, {rows, row_bytes}, pack);
}

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_WEIGHTS_DERIVED_CONSTANT_H_
