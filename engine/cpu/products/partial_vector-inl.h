// Vectors of any type that end with their row. Included once per target.
#if defined(GEARSHIFT_ENGINE_CPU_PRODUCTS_PARTIAL_VECTOR_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_PRODUCTS_PARTIAL_VECTOR_INL_H_
#undef GEARSHIFT_ENGINE_CPU_PRODUCTS_PARTIAL_VECTOR_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_PRODUCTS_PARTIAL_VECTOR_INL_H_
#endif

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

// The vectors in a row of a full tile.
inline constexpr int kPanelVectors = kRegisters / 8;

// Loads and stores the first `count` lanes, and touches no other memory. The
// other lanes are loaded as 0. `count` may exceed a vector.
template <typename T>
class PartialVector {
 public:
  static constexpr int64_t kSize = kLanes * sizeof(float) / sizeof(T);
  using D = hn::FixedTag<T, kSize>;

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  explicit HWY_INLINE PartialVector(int64_t count)
      : mask_(hn::FirstN(D(), std::min(count, kSize))) {}

  HWY_INLINE hn::Vec<D> Load(const T* from) const {
    return hn::MaskedLoad(mask_, D(), from);
  }
  HWY_INLINE void Store(hn::Vec<D> x, T* to) const {
    hn::BlendedStore(x, mask_, D(), to);
  }

 private:
  hn::Mask<D> mask_;
#else
  explicit PartialVector(int64_t count) : count_(count) {}

  hn::Vec<D> Load(const T* from) const {
    if (count_ >= kSize) return hn::LoadU(D(), from);
    std::array<T, kSize> lanes;
    for (int64_t i = 0; i < kSize; ++i) lanes[i] = i < count_ ? from[i] : 0;
    return hn::LoadU(D(), lanes.data());
  }
  void Store(hn::Vec<D> x, T* to) const {
    if (count_ >= kSize) return hn::StoreU(x, D(), to);
    std::array<T, kSize> lanes;
    hn::StoreU(x, D(), lanes.data());
    for (int64_t i = 0; i < kSize; ++i) {
      if (i < count_) to[i] = lanes[i];
    }
  }

 private:
  int64_t count_;
#endif
};

// The same interface for a vector that lies within its row.
template <typename T>
struct WholeVector {
  using D = typename PartialVector<T>::D;

  explicit WholeVector(int64_t /*count*/ = 0) {}
  HWY_INLINE hn::Vec<D> Load(const T* from) const {
    return hn::LoadU(D(), from);
  }
  HWY_INLINE void Store(hn::Vec<D> x, T* to) const { hn::StoreU(x, D(), to); }
};

// Calls visit(vector, index) for each vector of a row of `count` elements.
template <typename T>
HWY_INLINE void ForVectors(int64_t count, auto visit) {
  constexpr int64_t kSize = PartialVector<T>::kSize;
  int64_t i = 0;
  for (; i + kSize <= count; i += kSize) visit(WholeVector<T>(), i);
  if (i < count) visit(PartialVector<T>(count - i), i);
}

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_PRODUCTS_PARTIAL_VECTOR_INL_H_
