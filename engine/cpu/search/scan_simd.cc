#include "engine/cpu/search/scan_simd.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/search/scan_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/vectors-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

template <typename T, bool kProduct>
class Scan {
 public:
  static void Run(const ScanBlock& given) {
    const ScanBlock block = given;
    const int64_t step = block.reverse ? -block.inner : block.inner;
    const int64_t start = block.reverse ? (block.extent - 1) * block.inner : 0;
    // An exclusive scan is an inclusive one that is written a row later.
    const int64_t late = block.exclusive ? 1 : 0;
    const RowScanner rows(block.reverse);
    for (int64_t slab = 0; slab < block.slabs; ++slab) {
      const int64_t first = slab * block.extent * block.inner + start;
      const T* in = reinterpret_cast<const T*>(block.in) + first;
      T* out = reinterpret_cast<T*>(block.out) + first;
      std::fill_n(out, late * block.width, kNeutral);
      if (block.extent == late) continue;
      if (block.inner == 1) {
        rows.ScanRow(in, block.extent - late, step, out + late * step);
      } else {
        ScanColumns(in, block.extent - late, step, block.width,
                    out + late * step);
      }
    }
  }

 private:
  using Total = std::conditional_t<std::is_floating_point_v<T>, double, T>;
  static constexpr Total kNeutral = kProduct ? 1 : 0;
  // Vectors cannot multiply every integer, or move bytes between all lanes.
  static constexpr bool kHasVectors = !kProduct && sizeof(T) > 1;
  static constexpr int64_t kWidth = sizeof(Vector) / sizeof(Total);
  using D = hn::FixedTag<Total, kWidth>;
  using V = hn::Vec<D>;

  static HWY_INLINE Total Combine(Total total, T x) {
    return kProduct ? total * x : total + x;
  }
  static HWY_INLINE V LoadWide(const T* from) {
    if constexpr (std::is_same_v<T, Total>) {
      return hn::LoadU(D(), from);
    } else {
      return hn::PromoteTo(D(), hn::LoadU(hn::Rebind<T, D>(), from));
    }
  }
  static HWY_INLINE void StoreNarrow(V x, T* to) {
    const hn::Rebind<T, D> narrow;
    if constexpr (std::is_same_v<T, Total>) {
      hn::StoreU(x, narrow, to);
    } else if constexpr (kIsa == Isa::kPortable) {
      // Highway's own conversion would make an infinity finite.
      for (int64_t i = 0; i < kWidth; ++i) to[i] = hn::ExtractLane(x, i);
    } else {
      hn::StoreU(hn::DemoteTo(narrow, x), narrow, to);
    }
  }

  static void ScanColumns(const T* in, int64_t rows, int64_t step,
                          int64_t width, T* out) {
    alignas(sizeof(Vector)) std::array<Total, kMaxScanWidth> totals;
    std::fill_n(totals.begin(), width, kNeutral);
    for (int64_t at = 0; rows > 0; --rows, at += step) {
      int64_t c = 0;
      if constexpr (!kProduct) {
        for (; c + kWidth <= width; c += kWidth) {
          const V total = hn::Load(D(), &totals[c]) + LoadWide(in + at + c);
          hn::Store(total, D(), &totals[c]);
          StoreNarrow(total, out + at + c);
        }
      }
      for (; c < width; ++c) {
        totals[c] = Combine(totals[c], in[at + c]);
        out[at + c] = static_cast<T>(totals[c]);
      }
    }
  }

  // Sums within a vector by adding it to itself, shifted by 1, 2, 4... lanes.
  // Only the addition of the vector's own sum then waits for the vector before.
  class RowScanner {
   public:
    explicit RowScanner(bool reverse) {
      if constexpr (kHasVectors) {
        for (int i = 0; i < kShifts; ++i) {
          for (Lane lane = 0; lane < kWidth; ++lane) {
            const Lane source = reverse ? lane + (1 << i) : lane - (1 << i);
            sources_[i][lane] = source & (kWidth - 1);
            inside_[i][lane] = source == sources_[i][lane] ? -1 : 0;
          }
        }
        ends_.fill(reverse ? 0 : kWidth - 1);
      }
    }

    HWY_INLINE void ScanRow(const T* in, int64_t count, int64_t step,
                            T* out) const {
      Total total = kNeutral;
      int64_t i = 0;
      if constexpr (kHasVectors) {
        V carry = hn::Zero(D());
        for (int64_t at = step < 0 ? 1 - kWidth : 0; i + kWidth <= count;
             i += kWidth, at += step * kWidth) {
          V x = LoadWide(in + at);
          GE_UNROLL
          for (int j = 0; j < kShifts; ++j) {
            x += Pick(x, sources_[j]) & hn::BitCast(D(), LoadLanes(inside_[j]));
          }
          StoreNarrow(carry + x, out + at);
          carry += Pick(x, ends_);
        }
        total = hn::GetLane(carry);
      }
      for (; i < count; ++i) {
        total = Combine(total, in[i * step]);
        out[i * step] = static_cast<T>(total);
      }
    }

   private:
    static constexpr int kShifts = std::countr_zero(uint64_t{kWidth});
    using Lane = hwy::MakeSigned<Total>;
    using Lanes = std::array<Lane, kWidth>;

    static HWY_INLINE auto LoadLanes(const Lanes& lanes) {
      return hn::LoadU(hn::RebindToSigned<D>(), lanes.data());
    }
    static HWY_INLINE V Pick(V x, const Lanes& lanes) {
      return hn::TableLookupLanes(x, hn::IndicesFromVec(D(), LoadLanes(lanes)));
    }

    std::array<Lanes, kShifts> sources_;
    std::array<Lanes, kShifts> inside_;
    Lanes ends_;
  };
};

template <typename T>
ScanRoutine RoutineOf(bool product) {
  return product ? Scan<T, true>::Run : Scan<T, false>::Run;
}

ScanRoutine FindRoutine(DataType dtype, bool product) {
  if (dtype == DT_FLOAT) return RoutineOf<float>(product);
  if (dtype == DT_DOUBLE) return RoutineOf<double>(product);
  if (dtype == DT_INT64 || dtype == DT_UINT64)
    return RoutineOf<uint64_t>(product);
  if (dtype == DT_INT32 || dtype == DT_UINT32)
    return RoutineOf<uint32_t>(product);
  if (dtype == DT_INT8 || dtype == DT_UINT8) return RoutineOf<uint8_t>(product);
  return nullptr;
}

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

ScanRoutine ScanRoutineFor(DataType dtype, bool product, Isa isa) {
  return (*GE_SIMD_SELECT(isa, FindRoutine))(dtype, product);
}

}  // namespace ge::cpu
#endif
