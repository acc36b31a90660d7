#include <algorithm>
#include <array>
#include <type_traits>

#include "engine/cpu/products/loops.h"

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/products/loops_simd.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/products/partial_vector-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
constexpr int64_t kSize = PartialVector<T>::kSize;
template <typename T>
using TagOf = typename PartialVector<T>::D;
template <typename T>
using VectorOf = hn::Vec<TagOf<T>>;

template <typename V>
HWY_INLINE V AddProduct(V sum, V x, V y) {
  if constexpr (std::is_floating_point_v<hn::TFromV<V>>) {
    return hn::MulAdd(x, y, sum);
  } else {
    return sum + x * y;
  }
}

// The address of an element.
template <typename T, typename Void>
HWY_INLINE auto* At(const StridedMatrices<Void>& x, int64_t matrix, int64_t row,
                    int64_t column) {
  using Element = std::conditional_t<std::is_const_v<Void>, const T, T>;
  return static_cast<Element*>(x.data) + matrix * x.batch_stride +
         row * x.row_stride + column * x.column_stride;
}

// A rectangle of C, in each matrix of a block.
struct Region {
  int64_t top;
  int64_t bottom;
  int64_t left;
  int64_t right;
};

// A tile of one vector may end inside it.
template <typename T, int kRows, int kVectors>
HWY_INLINE void MultiplyTile(const ProductBlock& block, const T* a, const T* b,
                             T* c, int64_t columns) {
  const std::conditional_t<kVectors == 1, PartialVector<T>, WholeVector<T>>
      vector(columns);
  VectorOf<T> sums[kRows][kVectors];
  GE_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
    sums[i / kVectors][i % kVectors] = hn::Zero(TagOf<T>());
  }
  const int64_t* const end = block.b_rows + block.depth;
  for (const int64_t* row = block.b_rows; row != end; ++row) {
    VectorOf<T> factors[kVectors];
    GE_UNROLL for (int v = 0; v < kVectors; ++v) {
      factors[v] = vector.Load(b + *row + v * kSize<T>);
    }
    GE_UNROLL for (int r = 0; r < kRows; ++r) {
      LoadNoEarlier();
      const auto x = hn::Set(TagOf<T>(), a[r * block.a.row_stride]);
      GE_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = AddProduct(sums[r][v], x, factors[v]);
      }
    }
    a += block.a.column_stride;
  }
  // Short rows share a vector's bytes, so all loads come before the stores.
  if (block.accumulates) {
    GE_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      const int r = i / kVectors, v = i % kVectors;
      sums[r][v] += vector.Load(c + r * block.c.row_stride + v * kSize<T>);
    }
  }
  GE_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
    const int r = i / kVectors, v = i % kVectors;
    vector.Store(sums[r][v], c + r * block.c.row_stride + v * kSize<T>);
  }
}

// It copies the block, so that the compiler knows that no store changes it.
template <typename T, int kRows, int kVectors>
HWY_NOINLINE HWY_FLATTEN void CoverWithTiles(const ProductBlock& given,
                                             Region region) {
  const ProductBlock block = given;
  for (int64_t i = 0; i < block.count; ++i) {
    for (int64_t row = region.top; row < region.bottom; row += kRows) {
      const T* const a = At<T>(block.a, i, row, 0);
      const T* const b = At<T>(block.b, i, 0, 0);
      T* const c = At<T>(block.c, i, row, 0);
      for (int64_t column = region.left; column < region.right;
           column += kVectors * kSize<T>) {
        MultiplyTile<T, kRows, kVectors>(block, a, b + column, c + column,
                                         region.right - column);
      }
    }
  }
}

template <typename T, int kVectors>
void CoverColumns(const ProductBlock& block, int64_t left, int64_t right) {
  static constexpr std::array kByRows = {
      CoverWithTiles<T, 1, kVectors>, CoverWithTiles<T, 2, kVectors>,
      CoverWithTiles<T, 3, kVectors>, CoverWithTiles<T, 4, kVectors>,
      CoverWithTiles<T, 5, kVectors>, CoverWithTiles<T, 6, kVectors>};
  static_assert(kByRows.size() == kStridedTileRows);
  if (left == right) return;
  const int64_t rest = block.rows % kStridedTileRows;
  const int64_t whole = block.rows - rest;
  if (whole > 0) kByRows.back()(block, {0, whole, left, right});
  if (rest > 0) kByRows[rest - 1](block, {whole, block.rows, left, right});
}

template <typename T>
void MultiplyTiles(const ProductBlock& block) {
  const int64_t whole =
      block.columns - block.columns % (kPanelVectors * kSize<T>);
  CoverColumns<T, kPanelVectors>(block, 0, whole);
  CoverColumns<T, 1>(block, whole, block.columns);
}

// The dot products of `kRows` rows with `kColumns` columns. A lone one has
// several sums, so that no addition waits for the one before.
template <typename T, int kRows, int kColumns>
HWY_INLINE void TakeDots(const ProductBlock& block, const T* a, const T* b,
                         T* c) {
  constexpr int kDots = kRows * kColumns;
  constexpr int kWays = kDots == 1 ? 4 : 1;
  VectorOf<T> sums[kWays * kDots];
  GE_UNROLL for (auto& sum : sums) sum = hn::Zero(TagOf<T>());
  const auto step = [&](auto vector, int64_t k, int way) HWY_ATTR {
    VectorOf<T> factors[kColumns];
    GE_UNROLL for (int j = 0; j < kColumns; ++j) {
      factors[j] = vector.Load(b + j * block.b.column_stride + k);
    }
    GE_UNROLL for (int r = 0; r < kRows; ++r) {
      const auto x = vector.Load(a + r * block.a.row_stride + k);
      GE_UNROLL for (int j = 0; j < kColumns; ++j) {
        auto& sum = sums[way + r * kColumns + j];
        sum = AddProduct(sum, x, factors[j]);
      }
    }
  };
  int64_t done = 0;
  if constexpr (kWays > 1) {
    for (; done + kWays * kSize<T> <= block.depth; done += kWays * kSize<T>) {
      GE_UNROLL for (int way = 0; way < kWays; ++way) {
        step(WholeVector<T>(), done + way * kSize<T>, way);
      }
    }
    sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  ForVectors<T>(block.depth - done, [&](auto vector, int64_t k) HWY_ATTR {
    step(vector, done + k, 0);
  });
  GE_UNROLL for (int i = 0; i < kDots; ++i) {
    T& out = c[i / kColumns * block.c.row_stride +
               i % kColumns * block.c.column_stride];
    const T dot = hn::GetLane(hn::SumOfLanes(TagOf<T>(), sums[i]));
    out = block.accumulates ? out + dot : dot;
  }
}

template <typename T, int kRows, int kColumns>
HWY_NOINLINE HWY_FLATTEN void CoverWithDots(const ProductBlock& given,
                                            Region region) {
  if (region.top == region.bottom || region.left == region.right) return;
  const ProductBlock block = given;
  for (int64_t i = 0; i < block.count; ++i) {
    for (int64_t row = region.top; row < region.bottom; row += kRows) {
      for (int64_t j = region.left; j < region.right; j += kColumns) {
        TakeDots<T, kRows, kColumns>(block, At<T>(block.a, i, row, 0),
                                     At<T>(block.b, i, 0, j),
                                     At<T>(block.c, i, row, j));
      }
    }
  }
}

template <typename T>
void MultiplyDots(const ProductBlock& block) {
  constexpr int kRows = 4;
  constexpr int kColumns = kPanelVectors;
  const int64_t rows = block.rows - block.rows % kRows;
  const int64_t columns = block.columns - block.columns % kColumns;
  CoverWithDots<T, kRows, kColumns>(block, {0, rows, 0, columns});
  CoverWithDots<T, kRows, 1>(block, {0, rows, columns, block.columns});
  CoverWithDots<T, 1, 1>(block, {rows, block.rows, 0, block.columns});
}

template <typename T>
HWY_FLATTEN void Add(const void* x, const void* y, int64_t count, void* out) {
  ForVectors<T>(count, [=](auto vector, int64_t i) HWY_ATTR {
    vector.Store(vector.Load(static_cast<const T*>(x) + i) +
                     vector.Load(static_cast<const T*>(y) + i),
                 static_cast<T*>(out) + i);
  });
}

template <typename T>
HWY_FLATTEN void PackPanel(const void* in, std::span<const int64_t> rows,
                           int64_t columns, void* panel) {
  T* out = static_cast<T*>(panel);
  for (const int64_t row : rows) {
    const T* const from = static_cast<const T*>(in) + row;
    GE_UNROLL for (int v = 0; v < kPanelVectors; ++v, out += kSize<T>) {
      const int64_t first = std::min(v * kSize<T>, columns);
      WholeVector<T>().Store(
          PartialVector<T>(columns - first).Load(from + first), out);
    }
  }
}

template <typename T>
HWY_FLATTEN void PadRows(const void* in, std::span<const PaddedRow> rows,
                         int64_t step, int64_t width, void* out) {
  const auto clear = [](T* to, int64_t count) HWY_ATTR {
    ForVectors<T>(count, [=](auto vector, int64_t i) HWY_ATTR {
      vector.Store(hn::Zero(TagOf<T>()), to + i);
    });
  };
  T* next = static_cast<T*>(out);
  for (const auto [source, begin, end] : rows) {
    const T* const from = static_cast<const T*>(in) + source;
    T* const to = next + begin;
    clear(next, begin);
    if (step == 1) {
      ForVectors<T>(end - begin, [=](auto vector, int64_t i) HWY_ATTR {
        vector.Store(vector.Load(from + i), to + i);
      });
    } else {
      for (int64_t i = 0; i < end - begin; ++i) to[i] = from[i * step];
    }
    clear(next + end, width - end);
    next += width;
  }
}

template <typename T>
HWY_FLATTEN void CopyRows(const void* in, int64_t in_stride, const void* bias,
                          int64_t rows, int64_t columns, void* out,
                          int64_t out_stride) {
  for (int64_t r = 0; r < rows; ++r) {
    const T* const from = static_cast<const T*>(in) + r * in_stride;
    T* const to = static_cast<T*>(out) + r * out_stride;
    const auto shift =
        hn::Set(TagOf<T>(), bias ? static_cast<const T*>(bias)[r] : 0);
    ForVectors<T>(columns, [&](auto vector, int64_t i) HWY_ATTR {
      vector.Store(vector.Load(from + i) + shift, to + i);
    });
  }
}

HWY_FLATTEN void FinishSums(const float* sums, const Finish& finish,
                            int64_t rows, int64_t columns, float* out) {
  const Vector min = Splat(finish.min);
  const Vector max = Splat(finish.max);
  const float* const bias = finish.bias;
  const float* const addend = finish.addend;
  const int64_t count = rows * columns;
  const int64_t length = bias ? columns : count;
  for (int64_t start = 0; start < count; start += length) {
    ForVectors<float>(length, [&](auto vector, int64_t i) HWY_ATTR {
      Vector sum = vector.Load(sums + start + i);
      if (bias) sum += vector.Load(bias + i);
      if (addend) sum += vector.Load(addend + start + i);
      vector.Store(Clamp(sum, min, max), out + start + i);
    });
  }
}

template <typename T>
constexpr ProductLoops kLoopsOf = {.element_size = sizeof(T),
                                   .lanes = kSize<T>,
                                   .panel_width = kPanelVectors * kSize<T>,
                                   .multiply_tiles = MultiplyTiles<T>,
                                   .multiply_dots = MultiplyDots<T>,
                                   .add = Add<T>,
                                   .pack_panel = PackPanel<T>,
                                   .pad_rows = PadRows<T>,
                                   .copy_rows = CopyRows<T>};

// In the order of LoopType.
constexpr std::array kLoops = {kLoopsOf<float>, kLoopsOf<double>,
                               kLoopsOf<uint32_t>, kLoopsOf<uint64_t>};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const ProductLoops& ProductLoopsFor(Isa isa, LoopType type) {
  return (*GE_SIMD_SELECT(isa, kLoops))[static_cast<size_t>(type)];
}

FinishFunction FinishFunctionFor(Isa isa) {
  return GE_SIMD_SELECT(isa, FinishSums);
}

}  // namespace ge::cpu
#endif
