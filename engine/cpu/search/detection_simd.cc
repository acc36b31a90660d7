#include "engine/cpu/search/detection_simd.h"

#include <array>
#include <bit>
#include <cstdint>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/search/detection_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/vectors-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

// A mask as an integer, with the first lane in the lowest bit.
template <typename D>
HWY_INLINE uint64_t BitsOf(D d, hn::Mask<D> mask) {
  std::array<uint8_t, 8> bytes = {};
  hn::StoreMaskBits(d, mask, bytes.data());
  return std::bit_cast<uint64_t>(bytes);
}

// These take the vector of boxes that starts at `lane` of a block.
HWY_INLINE hn::Mask<Tag> Touches(const Box& box, const BoxBlock& others,
                                 int64_t lane) {
  return hn::And(hn::And(Load(&others.low_x[lane]) < Splat(box.high_x),
                         Load(&others.high_x[lane]) > Splat(box.low_x)),
                 hn::And(Load(&others.low_y[lane]) < Splat(box.high_y),
                         Load(&others.high_y[lane]) > Splat(box.low_y)));
}

// Rounds each step as the reference does.
HWY_INLINE hn::Mask<Tag> Exceeds(const Box& box, const BoxBlock& others,
                                 int64_t lane, float max_overlap) {
  const Vector width = hn::Min(Load(&others.high_x[lane]), Splat(box.high_x)) -
                       hn::Max(Load(&others.low_x[lane]), Splat(box.low_x));
  const Vector height = hn::Min(Load(&others.high_y[lane]), Splat(box.high_y)) -
                        hn::Max(Load(&others.low_y[lane]), Splat(box.low_y));
  const Vector common = width * height;
  const Vector both = Load(&others.area[lane]) + Splat(box.area) - common;
  return hn::And(common > Splat(0), common / both > Splat(max_overlap));
}

HWY_INLINE bool OverlapsCell(const Box& box, const BoxBlock* blocks,
                             uint64_t size, float max_overlap) {
  for (uint64_t i = 0; i < size; i += kLanes) {
    const BoxBlock& block = blocks[i / kMaxLanes];
    const int64_t lane = i % kMaxLanes;
    const auto overlaps = hn::And(Touches(box, block, lane),
                                  Exceeds(box, block, lane, max_overlap));
    if (!hn::AllFalse(Tag(), overlaps)) return true;
  }
  return false;
}

bool OverlapsAny(const Box& box, const BoxCells& kept, float max_overlap) {
  for (int64_t i = 0; i < kept.count; i += kLanes) {
    const auto near = Touches(box, kept.hulls[i / kMaxLanes], i % kMaxLanes);
    for (uint64_t bits = BitsOf(Tag(), near); bits != 0; bits &= bits - 1) {
      const int64_t cell = i + std::countr_zero(bits);
      if (OverlapsCell(box, kept.blocks + cell * kept.blocks_per_cell,
                       kept.sizes[cell], max_overlap))
        return true;
    }
  }
  return false;
}

int64_t PackFlags(const uint8_t* flags, int64_t count, uint64_t* words) {
  const hn::Repartition<uint8_t, Tag> bytes;
  int64_t total = 0;
  for (int64_t i = 0; i < count; i += 64) {
    uint64_t zeros = 0;
    GE_UNROLL
    for (size_t j = 0; j < 64; j += sizeof(Vector)) {
      zeros |= BitsOf(bytes, hn::LoadU(bytes, flags + i + j) == hn::Zero(bytes))
               << j;
    }
    *words++ = ~zeros;
    total += std::popcount(~zeros);
  }
  return total;
}

void ListBits(const uint64_t* words, int64_t count, int64_t first,
              int64_t* positions) {
  for (int64_t i = 0; i < count; ++i, first += 64) {
    for (uint64_t bits = words[i]; bits != 0; bits &= bits - 1) {
      *positions++ = first + std::countr_zero(bits);
    }
  }
}

constexpr DetectionRoutines kRoutines = {OverlapsAny, PackFlags, ListBits};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const DetectionRoutines& DetectionRoutinesFor(Isa isa) {
  return *GE_SIMD_SELECT(isa, kRoutines);
}

}  // namespace ge::cpu
#endif
