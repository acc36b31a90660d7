// Vectors of the elements of a row, with no access outside that row. Included
// once per target.
#if defined(GEARSHIFT_ENGINE_CPU_SAMPLING_COLUMNS_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_SAMPLING_COLUMNS_INL_H_
#undef GEARSHIFT_ENGINE_CPU_SAMPLING_COLUMNS_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_SAMPLING_COLUMNS_INL_H_
#endif

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

using OffsetTag = hn::RebindToSigned<Tag>;
using Offsets = hn::Vec<OffsetTag>;

HWY_INLINE Offsets SplatOffset(int64_t offset) {
  return hn::Set(OffsetTag(), static_cast<int32_t>(offset));
}

// 0, stride, 2 * stride, ...
HWY_INLINE Offsets Multiples(int64_t stride) {
  return hn::Iota(OffsetTag(), 0) * SplatOffset(stride);
}

// sum + weight * x, except that a weight of 0 adds nothing even if x is NaN.
HWY_INLINE Vector AddWeighted(Vector sum, Vector weight, Vector x) {
  return hn::MulAdd(hn::IfThenZeroElse(weight == Splat(0), x), weight, sum);
}

// Lane i is element offsets[i] of the `vectors` vectors that load(0),
// load(kLanes), ... give. For a few vectors, this is faster than a gather.
template <typename Loader>
HWY_INLINE Vector Pick(Offsets offsets, int64_t vectors, Loader load) {
  const auto lanes =
      hn::IndicesFromVec(Tag(), hn::And(offsets, SplatOffset(kLanes - 1)));
  Vector picked = hn::TableLookupLanes(load(0), lanes);
  for (int64_t at = kLanes; at < vectors * kLanes; at += kLanes) {
    picked = hn::IfThenElse(hn::RebindMask(Tag(), offsets < SplatOffset(at)),
                            picked, hn::TableLookupLanes(load(at), lanes));
  }
  return picked;
}

// The lanes of a vector at `start` that lie within a row of `width` elements.
HWY_INLINE hn::Mask<Tag> LanesInside(int64_t start, int64_t width) {
  const auto before = [](int64_t end) HWY_ATTR {
    return hn::FirstN(Tag(), std::clamp<int64_t>(end, 0, kLanes));
  };
  return hn::AndNot(before(-start), before(width - start));
}

// Reads only the chosen lanes, and gives `fill` in the others.
HWY_INLINE Vector LoadLanes(hn::Mask<Tag> chosen, const float* from,
                            float fill) {
  if constexpr (kIsX86) {
    return hn::IfThenElse(chosen, hn::MaskedLoad(chosen, Tag(), from),
                          Splat(fill));
  }
  if (hn::AllTrue(Tag(), chosen)) return Load(from);
  std::array<float, kLanes> lanes;
  Store(hn::IfThenElseZero(chosen, Splat(1)), lanes.data());
  for (int64_t i = 0; i < kLanes; ++i)
    lanes[i] = lanes[i] != 0 ? from[i] : fill;
  return Load(lanes.data());
}

// A row of `width` floats that has `fill` on both sides.
struct PaddedRow {
  // The elements from `start` on.
  HWY_INLINE Vector From(int64_t start) const {
    if (start >= 0 && start + kLanes <= width) return Load(data + start);
    return LoadLanes(LanesInside(start, width), data + start, fill);
  }

  // The elements start, start + stride, ...
  HWY_INLINE Vector Every(int64_t stride, int64_t start) const {
    if (stride == 1) return From(start);
    if (stride == 2) {
      return hn::ConcatEven(Tag(), From(start + kLanes), From(start));
    }
    if (stride <= kLanes / 2) {
      return Pick(Multiples(stride), stride,
                  [&](int64_t at) HWY_ATTR { return From(start + at); });
    }
    std::array<float, kLanes> lanes;
    for (float& lane : lanes) {
      lane = start >= 0 && start < width ? data[start] : fill;
      start += stride;
    }
    return Load(lanes.data());
  }

  const float* data;
  int64_t width;
  float fill;
};

// Stores the first `count` lanes, or all if there are no more.
HWY_INLINE void StoreUpTo(Vector x, float* to, int64_t count) {
  if (count >= kLanes) return Store(x, to);
  if constexpr (kIsX86) {
    hn::BlendedStore(x, hn::FirstN(Tag(), count), Tag(), to);
  } else {
    StoreFirst(x, to, count);
  }
}

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_SAMPLING_COLUMNS_INL_H_
