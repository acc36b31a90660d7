// Multiplies a panel of bytes exactly, and requantises each tile while it is at
// hand. Included once per target.
#if defined(GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_INT8_PANEL_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_INT8_PANEL_INL_H_
#undef GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_INT8_PANEL_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_INT8_PANEL_INL_H_
#endif

#include <algorithm>
#include <array>

#include "engine/cpu/gemm/microkernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

using IntegerTag = hn::RebindToSigned<Tag>;
using ByteTag = hn::Rebind<uint8_t, Tag>;
using Integers = hn::Vec<IntegerTag>;

HWY_INLINE Integers AsIntegers(Vector x) {
  return hn::BitCast(IntegerTag(), x);
}
HWY_INLINE Vector AsWords(Integers x) { return hn::BitCast(Tag(), x); }

// Rounds to a ByteGrid. Adding 1.5 * 2^23 leaves a whole number, rounded to
// even, in the low bits of a float.
class Rounder {
 public:
  explicit Rounder(const ByteGrid& grid)
      : scale_(Splat(grid.scale)),
        inverse_(Splat(1 / grid.scale)),
        min_(Splat(kShift - grid.zero)),
        max_(Splat(kShift + 255 - grid.zero)) {}

  HWY_INLINE Vector FakeQuantize(Vector x) const {
    return (Shifted(x) - Splat(kShift)) * scale_;
  }
  HWY_INLINE hn::Vec<ByteTag> ToBytes(Vector x) const {
    const Integers q = AsIntegers(Shifted(x)) - AsIntegers(min_);
#if HWY_TARGET == HWY_AVX3
    return {_mm512_cvtepi32_epi8(q.raw)};
#else
    return hn::DemoteTo(ByteTag(), q);
#endif
  }

 private:
  static constexpr float kShift = 0x1.8p23F;

  HWY_INLINE Vector Shifted(Vector x) const {
    return hn::Min(hn::Max(hn::MulAdd(x, inverse_, Splat(kShift)), min_), max_);
  }

  Vector scale_;
  Vector inverse_;
  Vector min_;
  Vector max_;
};

// The sums of one tile.
template <typename Dot>
struct Sums {
  std::array<float, Dot::kRows * kPanelWidth<Dot>> of_products;
  std::array<float, Dot::kRows * kLanes> of_rows;
};

// Memory that may end inside a vector, after `count` elements.
template <bool kRagged>
struct Access {
  int64_t count;

  HWY_INLINE Vector Read(const float* from) const {
    return kRagged ? LoadFirst(from, count) : Load(from);
  }
  HWY_INLINE void Write(Vector x, float* to) const {
    kRagged ? StoreFirst(x, to, count) : Store(x, to);
  }
  HWY_INLINE Vector Read(const uint8_t* from) const {
    std::array<uint8_t, kLanes> lanes = {};
    if (kRagged) from = std::copy_n(from, count, lanes.data()) - count;
    return hn::ConvertTo(
        Tag(), hn::PromoteTo(IntegerTag(), hn::LoadU(ByteTag(), from)));
  }
  HWY_INLINE void Write(hn::Vec<ByteTag> x, uint8_t* to) const {
    std::array<uint8_t, kLanes> lanes;
    hn::StoreU(x, ByteTag(), kRagged ? lanes.data() : to);
    if (kRagged) std::copy_n(lanes.data(), count, to);
  }
};

// Holds copies of all that it reads, which stores of bytes could otherwise be
// taken to change.
class Requantizer {
 public:
  explicit Requantizer(const GemmPanel& panel)
      : how_(*panel.requantization),
        finish_(panel.finish),
        c_(panel.c),
        row_stride_(panel.c_row_stride),
        fake_quantization_(how_.fake_quantization.value_or(ByteGrid())),
        output_(how_.grid) {}

  // Finishes the vector at `column` in each row of a tile. `at` is the offset
  // of the first row's in the result.
  template <typename Dot, bool kRagged>
  HWY_INLINE void Run(const Sums<Dot>& sums, int64_t rows, int64_t column,
                      int64_t at, Access<kRagged> memory) const {
    const IntegerTag integers;
    const Integers excess = hn::LoadU(integers, how_.column_sums + column) *
                            hn::Set(integers, how_.zero);
    const Vector bias = finish_.bias ? Load(finish_.bias + column) : Splat(0);
    const Vector scale = how_.scales_vary ? memory.Read(how_.scales + column)
                         : how_.scales    ? Splat(*how_.scales)
                                          : Splat(1);
    for (int64_t r = 0; r < rows; ++r, at += row_stride_) {
      Integers sum =
          AsIntegers(Load(&sums.of_products[r * kPanelWidth<Dot> + column])) -
          excess;
      if (how_.column_zeros != nullptr) {
        sum = sum - hn::LoadU(integers, how_.column_zeros + column) *
                        AsIntegers(Load(&sums.of_rows[r * kLanes]));
      }
      if (how_.scales == nullptr) {
        memory.Write(AsWords(sum), c_ + at);
      } else {
        Emit(hn::MulAdd(hn::ConvertTo(Tag(), sum), scale, bias), at, memory);
      }
    }
  }

 private:
  HWY_INLINE void Emit(Vector x, int64_t at, auto memory) const {
    if (how_.fake_quantization) x = fake_quantization_.FakeQuantize(x);
    if (how_.addend != nullptr) {
      x = hn::MulAdd(
          memory.Read(how_.addend + at) - Splat(how_.addend_grid.zero),
          Splat(how_.addend_grid.scale), x);
    } else if (finish_.addend != nullptr) {
      x += memory.Read(finish_.addend + at);
    }
    if (clamps_) x = Clamp(x, Splat(finish_.min), Splat(finish_.max));
    if (how_.bytes != nullptr) {
      memory.Write(output_.ToBytes(x), how_.bytes + at);
    } else {
      memory.Write(x, c_ + at);
    }
  }

  const Requantization how_;
  const Finish finish_;
  const bool clamps_ = finish_.clamps();
  float* const c_;
  const int64_t row_stride_;
  const Rounder fake_quantization_;
  const Rounder output_;
};

template <typename Dot>
HWY_FLATTEN void MultiplyBytes(const GemmPanel& panel) {
  const int64_t whole = panel.columns / kLanes;
  const int64_t rest = panel.columns % kLanes;
  const int64_t vector_stride = panel.c_vector_stride;
  const Requantizer requantizer(panel);
  HWY_ALIGN Sums<Dot> sums;
  ForEachTile<Dot>(
      panel, [&](Tile<Dot>& tile, int64_t rows, int64_t at) HWY_ATTR {
        tile.finish = {};
        tile.c = sums.of_products.data();
        tile.row_stride = kPanelWidth<Dot>;
        tile.vector_stride = kLanes;
        TileFunctionFor<Dot>(rows, whole + (rest > 0 ? 1 : 0))(tile);
        if (panel.requantization->column_zeros != nullptr) {
          Tile<Dot> summing = tile;
          summing.b = panel.requantization->ones;
          summing.b_stride = summing.row_stride = kLanes;
          summing.c = sums.of_rows.data();
          TileFunctionFor<Dot>(rows, 1)(summing);
        }
        for (int64_t v = 0; v < whole; ++v, at += vector_stride) {
          requantizer.Run(sums, rows, v * kLanes, at, Access<false>{kLanes});
        }
        if (rest > 0) {
          requantizer.Run(sums, rows, whole * kLanes, at, Access<true>{rest});
        }
      });
}

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_INT8_PANEL_INL_H_
