// Transposes squares of lanes in registers. Included once per target.
#if defined(GEARSHIFT_FORMATS_TRANSPOSE_BLOCKS_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_FORMATS_TRANSPOSE_BLOCKS_INL_H_
#undef GEARSHIFT_FORMATS_TRANSPOSE_BLOCKS_INL_H_
#else
#define GEARSHIFT_FORMATS_TRANSPOSE_BLOCKS_INL_H_
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace ge::HWY_NAMESPACE {

// Cheap shuffles stay within a block of this many bytes.
inline constexpr int64_t kBlock = 16;

// `v` has as many vectors as a block has lanes, so the blocks at one position
// form a square. This transposes each of those squares.
template <typename D, typename V, size_t kCells>
HWY_INLINE void TransposeBlocks(D d, std::array<V, kCells>& v) {
  namespace hn = hwy::HWY_NAMESPACE;
  // log2(n) perfect shuffles transpose an n by n matrix.
  constexpr int kRounds = std::countr_zero(kCells);
#pragma GCC unroll 4
  for (int round = 0; round < kRounds; ++round) {
    std::array<V, kCells> next;
#pragma GCC unroll 8
    for (size_t i = 0; i < kCells / 2; ++i) {
      next[2 * i] = hn::InterleaveLower(d, v[i], v[i + (kCells / 2)]);
      next[(2 * i) + 1] = hn::InterleaveUpper(d, v[i], v[i + (kCells / 2)]);
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < kCells; ++i) v[i] = next[i];
  }
}

}  // namespace ge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_FORMATS_TRANSPOSE_BLOCKS_INL_H_
