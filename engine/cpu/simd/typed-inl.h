// Loads, stores and loops for vectors of any type. Included once per target.
#if defined(GEARSHIFT_ENGINE_CPU_SIMD_TYPED_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_SIMD_TYPED_INL_H_
#undef GEARSHIFT_ENGINE_CPU_SIMD_TYPED_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_SIMD_TYPED_INL_H_
#endif

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "engine/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

// A whole vector of T.
template <typename T>
inline constexpr int64_t kLanesOf = kLanes * sizeof(float) / sizeof(T);
template <typename T>
using TagOf = hn::FixedTag<T, kLanesOf<T>>;
template <typename T>
using VectorOf = hn::Vec<TagOf<T>>;

// Whether one instruction loads a part of a vector of T.
template <typename T>
inline constexpr bool kHasMaskedLoad =
    kIsa == Isa::kAvx512 || (kIsa == Isa::kAvx2 && sizeof(T) >= 4);

// These touch only `count` elements, at most as many as the vector has.
template <typename D, typename T>
HWY_INLINE hn::Vec<D> LoadSome(D d, const T* from, int64_t count,
                               std::type_identity_t<T> rest) {
  if constexpr (kHasMaskedLoad<T>) {
    const auto mask = hn::FirstN(d, count);
    return hn::IfThenElse(mask, hn::MaskedLoad(mask, d, from),
                          hn::Set(d, rest));
  } else {
    std::array<T, hn::MaxLanes(D())> lanes;
    lanes.fill(rest);
    std::memcpy(lanes.data(), from, count * sizeof(T));
    return hn::LoadU(d, lanes.data());
  }
}
template <typename D, typename T>
HWY_INLINE void StoreSome(hn::Vec<D> x, D d, T* to, int64_t count) {
  if constexpr (kIsa == Isa::kAvx512) {
    hn::BlendedStore(x, hn::FirstN(d, count), d, to);
  } else {
    std::array<T, hn::MaxLanes(D())> lanes;
    hn::StoreU(x, d, lanes.data());
    std::memcpy(to, lanes.data(), count * sizeof(T));
  }
}

// Works like Map() on arrays of any types, with as many lanes as a vector of
// `Widest` has. Lanes past the end hold 1, which is in every function's domain.
template <typename Widest, typename Function, typename Out, typename... In>
HWY_INLINE void MapAs(Function function, int64_t count, Out* out,
                      const In*... in) {
  using D = TagOf<Widest>;
  int64_t i = 0;
  for (; i + kLanesOf<Widest> <= count; i += kLanesOf<Widest>) {
    hn::StoreU(function(hn::LoadU(hn::Rebind<In, D>(), in + i)...),
               hn::Rebind<Out, D>(), out + i);
  }
  if (i == count) return;
  StoreSome(function(LoadSome(hn::Rebind<In, D>(), in + i, count - i, 1)...),
            hn::Rebind<Out, D>(), out + i, count - i);
}

// Larger() and Smaller() for any type.
template <typename V>
HWY_INLINE V LargerOf(V a, V b) {
  if constexpr (std::is_same_v<V, Vector>) {
    return Larger(a, b);
  } else if constexpr (std::is_floating_point_v<hn::TFromV<V>>) {
    return hn::IfThenElse(hn::Or(a < b, hn::IsNaN(b)), b, a);
  } else {
    return hn::Max(a, b);
  }
}
template <typename V>
HWY_INLINE V SmallerOf(V a, V b) {
  if constexpr (std::is_same_v<V, Vector>) {
    return Smaller(a, b);
  } else if constexpr (std::is_floating_point_v<hn::TFromV<V>>) {
    return hn::IfThenElse(hn::Or(b < a, hn::IsNaN(b)), b, a);
  } else {
    return hn::Min(a, b);
  }
}

template <typename V, typename T = hn::TFromV<V>>
HWY_NOINLINE V RedoLanes(V done, V fast, T (*function)(T, T), V x, V y) {
  const hn::DFromV<V> d;
  std::array<T, hn::MaxLanes(d)> is_done, results, first, second;
  hn::StoreU(done, d, is_done.data());
  hn::StoreU(fast, d, results.data());
  hn::StoreU(x, d, first.data());
  hn::StoreU(y, d, second.data());
  for (size_t i = 0; i < results.size(); ++i) {
    if (is_done[i] == 0) results[i] = function(first[i], second[i]);
  }
  return hn::LoadU(d, results.data());
}

// Gives `fast` where it is `valid`, and function(x, y) in the other lanes. That
// leaves rare arguments to the C library.
template <typename M, typename V, typename T = hn::TFromV<V>>
HWY_INLINE V OrElse(M valid, V fast, std::type_identity_t<T (*)(T, T)> function,
                    V x, V y) {
  const hn::DFromV<V> d;
  if (HWY_LIKELY(hn::AllTrue(d, valid))) return fast;
  return RedoLanes(hn::IfThenElseZero(valid, hn::Set(d, 1)), fast, function, x,
                   y);
}
template <auto kFunction, typename T>
T OfFirst(T x, T /*unused*/) {
  return kFunction(x);
}
template <auto kFunction, typename M, typename V>
HWY_INLINE V OrElse(M valid, V fast, V x) {
  return OrElse(valid, fast, OfFirst<kFunction, hn::TFromV<V>>, x, x);
}

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_SIMD_TYPED_INL_H_
