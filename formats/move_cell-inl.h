// Moves runs of bytes whose size is known only at run time, without a call to
// memcpy for the short ones. Included once per target.
#if defined(GEARSHIFT_FORMATS_MOVE_CELL_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_FORMATS_MOVE_CELL_INL_H_
#undef GEARSHIFT_FORMATS_MOVE_CELL_INL_H_
#else
#define GEARSHIFT_FORMATS_MOVE_CELL_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace ge::HWY_NAMESPACE {

// Copies kChunk bytes if kExact, and otherwise up to twice as many, as two
// chunks that may overlap. Without kChunk, copies any number.
template <int64_t kChunk, bool kExact>
struct CellMover {
  static constexpr bool kIsLong = kChunk == 0 || kChunk >= 64;

  int64_t size() const { return kExact ? kChunk : given_size; }

  HWY_INLINE void operator()(const uint8_t* source, uint8_t* target) const {
    if constexpr (kChunk == 0) {
      std::memcpy(target, source, size());
    } else {
      MoveChunk(source, target);
      if constexpr (!kExact) {
        MoveChunk(source + size() - kChunk, target + size() - kChunk);
      }
    }
  }

  static HWY_INLINE void MoveChunk(const uint8_t* source, uint8_t* target) {
    if constexpr (kChunk <= 16) {
      std::memcpy(target, source, kChunk);
    } else {
      constexpr int64_t kStep = HWY_MIN(kChunk, HWY_MAX_BYTES);
      const hwy::HWY_NAMESPACE::FixedTag<uint8_t, kStep> d;
#pragma GCC unroll 8
      for (int64_t at = 0; at < kChunk; at += kStep) {
        StoreU(LoadU(d, source + at), d, target + at);
      }
    }
  }

  int64_t given_size;
};

// Calls `loop` with the CellMover for cells of `size` bytes, which is positive.
template <int64_t kChunk = 1, typename Loop>
HWY_INLINE void WithCellMover(int64_t size, const Loop& loop) {
  if constexpr (kChunk > 128) {
    loop(CellMover<0, false>{size});
  } else if (size == kChunk) {
    loop(CellMover<kChunk, true>{size});
  } else if (kChunk > 1 && size < 2 * kChunk) {
    loop(CellMover < kChunk, kChunk == 1 > {size});
  } else {
    WithCellMover<2 * kChunk>(size, loop);
  }
}

}  // namespace ge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_FORMATS_MOVE_CELL_INL_H_
