#include <string>

#include "unittest/engine/engine_testing.h"

namespace ge::engine {
namespace {

constexpr char kQuantizedKernel[] = "BlockQuantizedMatMul/panels";

// `zeros` is the type of the zero points, or empty for none.
std::string QuantizedProduct(int rows, int depth, int bits,
                             const std::string& zeros) {
  const int blocks = (depth + 31) / 32;
  const int zero_count = zeros == "u8" ? (blocks * bits + 7) / 8 : blocks;
  return StrCat(
      "a: f32[", rows, ",", depth, "]; y = BlockQuantizedMatMul(a, u8[83,",
      blocks * 4 * bits, "] {...}, f32[83,", blocks, "] {...}",
      zeros.empty() ? "" : StrCat(", ", zeros, "[83,", zero_count, "] {...}"),
      ", depth=", depth, ", bits=", bits, ")");
}

TEST(BlockQuantizedTest, TakesEveryWidthAndAnyNumberOfRows) {
  for (const int bits : {2, 4, 8}) {
    for (const int rows : {1, 2, 3, 4, 7, 29}) {
      ExpectMatchesReference(QuantizedProduct(rows, 296, bits, "u8"),
                             kQuantizedKernel, {}, 1e-5 * (4 << bits));
    }
  }
}

TEST(BlockQuantizedTest, TakesOtherZeroPointsAndADepthThatEndsInAWord) {
  for (const char* zeros : {"", "f32"}) {
    for (const int depth : {64, 67}) {
      ExpectMatchesReference(QuantizedProduct(1, depth, 4, zeros),
                             kQuantizedKernel, {}, 1e-4);
    }
  }
  ExpectMatchesReference(QuantizedProduct(200, 64, 4, ""), kQuantizedKernel, {},
                         1e-4);
}

}  // namespace
}  // namespace ge::engine
