// Multiplies a panel of bytes exactly, and requantises its sums while they are
// in the L1 cache. Included once per target. The `Dot` type derives from
// ByteTile, and has this function:
//
//   // Adds the dot product of each pair of words to its sum.
//   static Integers Add(Integers sum, Integers a, Integers b);
//
// One that reads gathered rows has its own loop over the inner dimension:
//
//   static void AddRows(const Tile<Dot>& tile, int64_t depth,
//                       Integers (&sums)[kRows][kVectors]);
#if defined(GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_INT8_PANEL_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_INT8_PANEL_INL_H_
#undef GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_INT8_PANEL_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_INT8_PANEL_INL_H_
#endif

#include <algorithm>
#include <array>
#include <utility>

#include "engine/cpu/gemm/microkernels/tile-inl.h"
#include "engine/cpu/simd/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

// An instruction that covers only part of a word needs several passes over it,
// and says what each pass takes of the two words.
struct ByteTile : FullTile {
  static constexpr int kPasses = 1;
  static constexpr bool kTakesCorrections = false;
  static constexpr bool kIsGathered = false;
  static constexpr uint8_t kShiftOfA = 0;
  static HWY_INLINE Integers PartOfA(Integers a, int /*pass*/) { return a; }
  static HWY_INLINE Integers PartOfB(Integers b, int /*pass*/) { return b; }
};

// A vector in memory, for an instruction to read if registers are scarce.
template <int32_t kWord>
alignas(kVectorBytes) static constexpr auto kRepeated = [] {
  std::array<int32_t, kLanes> lanes;
  lanes.fill(kWord);
  return lanes;
}();

// The sums of several tiles, which are requantised together.
template <typename Dot>
struct SumBuffer {
  static constexpr int64_t kRows = 8 * Dot::kRows;
  // The sums of one vector of columns.
  static constexpr int64_t kStrip = kRows * kLanes;

  // What each sum of a column starts from.
  HWY_ALIGN int32_t starts[kPanelWidth<Dot>];
  HWY_ALIGN int32_t sums[Dot::kVectors * kStrip];
  int64_t rows = 0;
};

// Where the sums of a tile go.
struct SumTarget {
  int32_t* first;
  int64_t row_stride;
  int64_t vector_stride;
};

// Computes a tile that has `kRows` rows and `kVectors` vectors in use. Keep it
// in one piece: GCC spills `sums` if the lambdas get it from a parameter.
template <typename Dot, int kRows, int kVectors>
  requires(!Dot::kIsGathered)
GE_ALIGN_LOOPS HWY_FLATTEN void SumTile(const Tile<Dot>& tile,
                                        const BytePanel& panel,
                                        const int32_t* starts,
                                        const SumTarget& target) {
  Integers sums[kRows][kVectors];
  GE_UNROLL for (int v = 0; v < kVectors; ++v) {
    const Integers start = Load(starts + v * kLanes);
    GE_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = start;
  }
  const float* a[kRows];
  GE_UNROLL for (int r = 0; r < kRows; ++r) a[r] = tile.a[r];
  const float* b = tile.b;
  const int64_t b_stride = tile.b_stride;
  const char* prefetch = tile.prefetch;
  const int64_t prefetch_step = tile.prefetch_step;

  // Adds the next row of B, which goes with arrange(word k of A).
  const auto add_row = [&](int64_t k, auto arrange) HWY_ATTR {
    PrefetchWeights<Dot>(prefetch, prefetch_step);
    GE_UNROLL for (int pass = 0; pass < Dot::kPasses; ++pass) {
      // Each pass loads its words anew, since no registers are left for them
      // or their addresses.
      if (pass > 0) asm volatile("" : "+r"(k) : : "memory");
      Integers weights[kVectors];
      GE_UNROLL for (int v = 0; v < kVectors; ++v) {
        weights[v] = Dot::PartOfB(AsIntegers(Load(b + v * kLanes)), pass);
      }
      GE_UNROLL for (int r = 0; r < kRows; ++r) {
        const Integers x =
            Dot::PartOfA(arrange(AsIntegers(Splat(a[r][k]))), pass);
        GE_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = Dot::Add(sums[r][v], x, weights[v]);
        }
      }
    }
    b += b_stride;
  };
  const auto as_it_is = [](Integers x) HWY_ATTR { return x; };

  const Corrections& sparse = panel.terms.corrections;
  if (!Dot::kTakesCorrections || sparse.starts == nullptr) {
    for (const int64_t k : panel.word_offsets) add_row(k, as_it_is);
  } else if constexpr (Dot::kTakesCorrections) {
    const int64_t* const offsets = panel.word_offsets.data();
    const int32_t* const ends = sparse.row_lists[0];
    const int32_t* const rows = ends + kByteOrders.size();
    const int32_t* row = rows;
    for (const int32_t* end = rows + ends[0]; row < end; ++row)
      add_row(offsets[*row], as_it_is);
    for (size_t order = 1; order < kByteOrders.size(); ++order) {
      for (const int32_t* end = rows + ends[order]; row < end; ++row) {
        add_row(offsets[*row],
                [&](Integers x) HWY_ATTR { return Dot::Reorder(x, order); });
      }
    }
    GE_UNROLL for (int v = 0; v < kVectors; ++v) {
      for (int64_t i = sparse.starts[v]; i < sparse.starts[v + 1]; ++i) {
        const Integers weights = AsIntegers(Load(sparse.words + i * kLanes));
        const int64_t k = offsets[sparse.rows[i]];
        GE_UNROLL for (int r = 0; r < kRows; ++r) {
          sums[r][v] =
              Dot::Add(sums[r][v], AsIntegers(Splat(a[r][k])), weights);
        }
      }
    }
  }
  auto [out, row_stride, vector_stride] = target;
  GE_UNROLL for (int r = 0; r < kRows; ++r) {
    GE_UNROLL for (int v = 0; v < kVectors; ++v) {
      Store(sums[r][v], out + v * vector_stride);
    }
    out += row_stride;
  }
}

// The same for rows that were gathered.
template <typename Dot, int kRows, int kVectors>
  requires(Dot::kIsGathered)
GE_ALIGN_LOOPS HWY_FLATTEN void SumTile(const Tile<Dot>& tile,
                                        const BytePanel& panel,
                                        const int32_t* starts,
                                        const SumTarget& target) {
  Integers sums[kRows][kVectors];
  GE_UNROLL for (int v = 0; v < kVectors; ++v) {
    const Integers start = Load(starts + v * kLanes);
    GE_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = start;
  }
  Dot::AddRows(tile, std::ssize(panel.word_offsets), sums);
  auto [out, row_stride, vector_stride] = target;
  GE_UNROLL for (int r = 0; r < kRows; ++r, out += row_stride) {
    GE_UNROLL for (int v = 0; v < kVectors; ++v) {
      Store(sums[r][v], out + v * vector_stride);
    }
  }
}

template <typename Dot, size_t... kIndex>
constexpr auto SumTileFunctions(std::index_sequence<kIndex...> /*unused*/) {
  using Function = void (*)(const Tile<Dot>&, const BytePanel&, const int32_t*,
                            const SumTarget&);
  return std::array<Function, sizeof...(kIndex)>{
      SumTile<Dot, kIndex / Dot::kVectors + 1, kIndex % Dot::kVectors + 1>...};
}

// Empties `buffer` into the rows of the result that start at `first_row`.
template <typename Dot>
void RequantizeBuffer(const GemmPanel& panel, int64_t first_row,
                      SumBuffer<Dot>& buffer) {
  const IntegerTerms& terms = panel.bytes->terms;
  const auto requantize = RequantizeRoutinesFor(kIsa).requantize;
  const int64_t rows = std::exchange(buffer.rows, 0);
  for (int64_t v = 0; v * kLanes < panel.columns; ++v) {
    int32_t* const sums = buffer.sums + v * SumBuffer<Dot>::kStrip;
    for (int64_t r = 0; terms.column_zeros != nullptr && r < rows; ++r) {
      const Integers excess = Load(terms.column_zeros + v * kLanes) *
                              SplatInteger(terms.row_sums[first_row + r]);
      Store(Load(sums + r * kLanes) - excess, sums + r * kLanes);
    }
    requantize(
        panel.bytes->requantization,
        {.sums = sums,
         .rows = rows,
         .column = v * kLanes,
         .columns = std::min(kLanes, panel.columns - v * kLanes),
         .offset = first_row * panel.c_row_stride + v * panel.c_vector_stride,
         .row_stride = panel.c_row_stride});
  }
}

template <typename Dot>
void MultiplyBytes(const GemmPanel& panel) {
  static constexpr auto kFunctions = SumTileFunctions<Dot>(
      std::make_index_sequence<Dot::kRows * Dot::kVectors>());
  const IntegerTerms& terms = panel.bytes->terms;
  const int64_t vectors = CeilDiv(panel.columns, kLanes);
  SumBuffer<Dot> buffer;
  for (int64_t at = 0; at < panel.columns; at += kLanes) {
    Store(terms.column_sums ? Load(terms.column_sums + at) *
                                  SplatInteger(Dot::kShiftOfA - terms.zero)
                            : SplatInteger(0),
          buffer.starts + at);
  }
  const auto sum_tile = [&](const Tile<Dot>& tile, int64_t rows,
                            const SumTarget& target) HWY_ATTR {
    kFunctions[(rows - 1) * Dot::kVectors + vectors - 1](tile, *panel.bytes,
                                                         buffer.starts, target);
  };
  const Requantization& how = panel.bytes->requantization;
  if (how.type == Requantization::Type::kInt32 &&
      terms.column_zeros == nullptr && panel.columns % kLanes == 0) {
    ForEachTile<Dot>(panel,
                     [&](Tile<Dot>& tile, int64_t rows, int64_t at) HWY_ATTR {
                       sum_tile(tile, rows,
                                {reinterpret_cast<int32_t*>(how.result) + at,
                                 panel.c_row_stride, panel.c_vector_stride});
                     });
    return;
  }
  // The rows of a matrix may all fall into one set of the cache, so only a few
  // are written at a time.
  const int64_t capacity =
      panel.c_vector_stride == kLanes ? 2 * Dot::kRows : SumBuffer<Dot>::kRows;
  int64_t done = 0;
  ForEachTile<Dot>(panel, [&](Tile<Dot>& tile, int64_t rows, int64_t) HWY_ATTR {
    sum_tile(
        tile, rows,
        {buffer.sums + buffer.rows * kLanes, kLanes, SumBuffer<Dot>::kStrip});
    buffer.rows += rows;
    done += rows;
    if (buffer.rows + Dot::kRows > capacity || done == panel.rows) {
      RequantizeBuffer(panel, done - buffer.rows, buffer);
    }
  });
}

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_INT8_PANEL_INL_H_
