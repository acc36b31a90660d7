// Products of bytes on Arm: with smmla, with sdot, and with neither.
//
// All three multiply signed bytes, and read A in *quads* of four rows. A vector
// of a quad has one word of each row, so one load serves four rows even where a
// row is spread over channel blocks. For smmla, two such vectors that follow
// each other are zipped, and so are two rows of B.
#include <algorithm>
#include <array>
#include <cstdint>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/gemm/microkernels/int8_neon.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/gemm/microkernels/int8_panel-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_NEON

constexpr int kQuadRows = 4;

HWY_INLINE Integers LoadWords(const float* from) {
  return AsIntegers(Load(from));
}

template <bool kZips>
HWY_INLINE void StoreTwo(Integers even, Integers odd, int32_t* out) {
  Store(kZips ? Zip<int32_t>(even, odd, 0) : even, out);
  Store(kZips ? Zip<int32_t>(even, odd, 1) : odd, out + kLanes);
}

// `are_words_adjacent` tells whether the offsets count up by one.
template <bool kZips>
HWY_INLINE void GatherQuad(const std::array<const float*, kQuadRows> a,
                           std::span<const int64_t> offsets,
                           bool are_words_adjacent, int32_t* out) {
  const Integers sign = AsIntegers(hn::Set(ByteTag(), 0x80));
  const auto put = [&](int64_t k, Integers even, Integers odd) HWY_ATTR {
    StoreTwo<kZips>(even ^ sign, odd ^ sign, out + k * kLanes);
  };
  const int64_t depth = std::ssize(offsets);
  int64_t k = 0;
  for (; are_words_adjacent && k + kLanes <= depth; k += kLanes) {
    const auto row = [&](int r)
                         HWY_ATTR { return LoadWords(a[r] + offsets[k]); };
    const Integers x[] = {row(0), row(1), row(2), row(3)};
    GE_UNROLL for (int half = 0; half < 2; ++half) {
      const Integers even = Zip<int32_t>(x[0], x[2], half);
      const Integers odd = Zip<int32_t>(x[1], x[3], half);
      put(k + 2 * half, Zip<int32_t>(even, odd, 0), Zip<int32_t>(even, odd, 1));
    }
  }
  const auto put_rest = [&](auto words_at) HWY_ATTR {
    for (; k < depth; k += 2) {
      put(k, words_at(offsets[k]),
          words_at(offsets[std::min(k + 1, depth - 1)]));
    }
  };
  // Neighbouring pixels of a channel block are a vector of a quad already.
  if (a[1] == a[0] + 1 && a[2] == a[0] + 2 && a[3] == a[0] + 3) {
    return put_rest([&](int64_t at) HWY_ATTR { return LoadWords(a[0] + at); });
  }
  put_rest([&](int64_t at) HWY_ATTR {
    return AsIntegers(
        Vector(float32x4_t{a[0][at], a[1][at], a[2][at], a[3][at]}));
  });
}

// The last row fills up its quad.
template <bool kZips>
HWY_FLATTEN void GatherQuads(const GemmPanel& panel, float* out) {
  const std::span offsets = panel.bytes->word_offsets;
  const bool are_words_adjacent =
      std::ranges::adjacent_find(offsets, [](int64_t at, int64_t next) {
        return next != at + 1;
      }) == offsets.end();
  for (int64_t first = 0; first < panel.rows; first += kQuadRows) {
    std::array<const float*, kQuadRows> a;
    for (int r = 0; r < kQuadRows; ++r) {
      const int64_t row = std::min(first + r, panel.rows - 1);
      a[r] = panel.a +
             (panel.a_offsets ? panel.a_offsets[row] : row * panel.a_stride);
    }
    GatherQuad<kZips>(a, offsets, are_words_adjacent,
                      reinterpret_cast<int32_t*>(out) +
                          first * GatheredWords(std::ssize(offsets)));
  }
}

// Two quads by three vectors leave eight registers for their operands.
struct QuadTile : ByteTile {
  static constexpr int kRows = 2 * kQuadRows;
  static constexpr int kVectors = 3;
  static constexpr int kRowStep = kQuadRows;
  static constexpr bool kIsGathered = true;
  static constexpr uint8_t kShiftOfA = 0x80;
};

// Walks along the inner dimension of a tile.
template <typename Dot, int kRows>
class Cursor {
 public:
  explicit HWY_INLINE Cursor(const Tile<Dot>& tile)
      : b_(tile.b),
        b_stride_(tile.b_stride),
        prefetch_(tile.prefetch),
        prefetch_step_(tile.prefetch_step) {
    GE_UNROLL for (int q = 0; q < kQuads; ++q) a_[q] = tile.a[q * kQuadRows];
  }

  const float* a(int quad) const { return a_[quad]; }
  HWY_INLINE Integers b(int vector) const {
    return LoadWords(b_ + vector * kLanes);
  }

  HWY_INLINE void NextWord() {
    PrefetchWeights<Dot>(prefetch_, prefetch_step_);
    GE_UNROLL for (const float*& a : a_) a += kLanes;
    b_ += b_stride_;
  }

 private:
  static constexpr int kQuads = (kRows + kQuadRows - 1) / kQuadRows;

  const float* a_[kQuads];
  const float* b_;
  int64_t b_stride_;
  const char* prefetch_;
  int64_t prefetch_step_;
};

struct ByteLaneDot : QuadTile {
  template <int kRows, int kVectors>
  static HWY_INLINE void AddRows(const Tile<ByteLaneDot>& tile, int64_t depth,
                                 Integers (&sums)[kRows][kVectors]) {
    for (Cursor<ByteLaneDot, kRows> at(tile); depth > 0;
         --depth, at.NextWord()) {
      Integers weights[kVectors];
      GE_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = at.b(v);
      GE_UNROLL for (int first = 0; first < kRows; first += kQuadRows) {
        const Integers quad = LoadWords(at.a(first / kQuadRows));
        GE_UNROLL for (int lane = 0; lane < kQuadRows; ++lane) {
          if (first + lane == kRows) break;
          GE_UNROLL for (int v = 0; v < kVectors; ++v) {
            AddLaneDot(quad, lane, weights[v], sums[first + lane][v]);
          }
        }
      }
    }
  }
};

// Each instruction takes two words of two rows and of two columns.
struct ByteMatrixDot : QuadTile {
  // An odd last row stays as it is.
  static void ZipRows(int32_t* panels, int64_t count, int64_t depth) {
    constexpr int64_t kWidth = kVectors * kLanes;
    for (int64_t panel = 0; panel < count; ++panel) {
      int32_t* words = panels + panel * depth * kWidth;
      for (int64_t k = 0; k + 2 <= depth; k += 2, words += 2 * kWidth) {
        Integers x[2 * kVectors];
        GE_UNROLL for (int i = 0; i < 2 * kVectors; ++i) x[i] =
            Load(words + i * kLanes);
        GE_UNROLL for (int v = 0; v < kVectors; ++v) {
          StoreTwo<true>(x[v], x[kVectors + v], words + 2 * v * kLanes);
        }
      }
    }
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void AddRows(const Tile<ByteMatrixDot>& tile, int64_t depth,
                                 Integers (&sums)[kRows][kVectors]) {
    constexpr int kPairs = (kRows + 1) / 2;
    // All rows start from the same sums.
    Integers squares[kPairs][2 * kVectors];
    GE_UNROLL for (auto& pair : squares) {
      GE_UNROLL for (int i = 0; i < 2 * kVectors; ++i) {
        pair[i] = Zip<uint64_t>(sums[0][i / 2], sums[0][i / 2], i % 2);
      }
    }
    Cursor<ByteMatrixDot, kRows> at(tile);
    const auto add = [&](auto columns) HWY_ATTR {
      Integers rows[kPairs];
      GE_UNROLL for (int p = 0; p < kPairs; ++p) {
        rows[p] = LoadWords(at.a(p / 2) + p % 2 * kLanes);
      }
      GE_UNROLL for (int i = 0; i < 2 * kVectors; ++i) {
        const Integers weights = columns(i);
        GE_UNROLL for (int p = 0; p < kPairs; ++p) {
          AddMatrixProduct(rows[p], weights, squares[p][i]);
        }
      }
    };
    for (; depth >= 2; depth -= 2, at.NextWord(), at.NextWord()) {
      add([&](int i) HWY_ATTR { return at.b(i); });
    }
    if (depth == 1) {
      add([&](int i) HWY_ATTR {
        return Zip<int32_t>(at.b(i / 2), SplatInteger(0), i % 2);
      });
    }
    GE_UNROLL for (int r = 0; r < kRows; ++r) {
      GE_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = Zip<uint64_t>(squares[r / 2][2 * v],
                                   squares[r / 2][2 * v + 1], r % 2);
      }
    }
  }
};

// Each sum takes two registers, so a tile has one quad.
struct ByteLongDot : QuadTile {
  static constexpr int kRows = kQuadRows;

  template <int kRows, int kVectors>
  static HWY_INLINE void AddRows(const Tile<ByteLongDot>& tile, int64_t depth,
                                 Integers (&sums)[kRows][kVectors]) {
    Integers pairs[kRows][kVectors][2];
    GE_UNROLL for (int r = 0; r < kRows; ++r) {
      GE_UNROLL for (int i = 0; i < 2 * kVectors; ++i) {
        pairs[r][i / 2][i % 2] =
            Zip<int32_t>(sums[r][i / 2], SplatInteger(0), i % 2);
      }
    }
    for (Cursor<ByteLongDot, kRows> at(tile); depth > 0;
         --depth, at.NextWord()) {
      Integers weights[kVectors];
      GE_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = at.b(v);
      GE_UNROLL for (int r = 0; r < kRows; ++r) {
        const Integers x = AsIntegers(Splat(at.a(0)[r]));
        GE_UNROLL for (int v = 0; v < kVectors; ++v) {
          AddLongProducts(x, weights[v], pairs[r][v]);
        }
      }
    }
    GE_UNROLL for (int r = 0; r < kRows; ++r) {
      GE_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] =
          JoinPairs(pairs[r][v]);
    }
  }
};

template <typename Dot>
constexpr Microkernel MicrokernelOf(std::string_view name, Features needs) {
  constexpr bool kZips = std::is_same_v<Dot, ByteMatrixDot>;
  return WithTileOf<Dot>({.name = name,
                          .arithmetic = Arithmetic::kInt8,
                          .needs = needs,
                          .elements_per_word = 4,
                          .gather_a = GatherQuads<kZips>,
                          .shift_of_a = Dot::kShiftOfA,
                          .arrange_b = kZips ? ByteMatrixDot::ZipRows : nullptr,
                          .multiply = MultiplyBytes<Dot>});
}

constexpr std::array kMicrokernels = {
    MicrokernelOf<ByteMatrixDot>("int8_matrix", {Feature::kI8mm}),
    MicrokernelOf<ByteLaneDot>("int8_lane_dot", {Feature::kDotProd}),
    MicrokernelOf<ByteLongDot>("int8_long", {})};
const Microkernel* Offered(size_t index) { return &kMicrokernels[index]; }

#else
const Microkernel* Offered(size_t /*index*/) { return nullptr; }
#endif

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const Microkernel* Int8MatrixMicrokernel(Isa isa) {
  return GE_SIMD_SELECT(isa, Offered)(0);
}

const Microkernel* Int8LaneDotMicrokernel(Isa isa) {
  return GE_SIMD_SELECT(isa, Offered)(1);
}

const Microkernel* Int8LongMicrokernel(Isa isa) {
  return GE_SIMD_SELECT(isa, Offered)(2);
}

}  // namespace ge::cpu
#endif
