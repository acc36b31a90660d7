#include "formats/plane_kernels.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "base/checked_math.h"
#include "base/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/plane_kernels.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// Must follow foreach_target.h.
#include "formats/move_cell-inl.h"
#include "formats/transpose_blocks-inl.h"
#include "hwy/cache_control.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ge::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t kVector = HWY_MAX_BYTES;

template <int64_t kSize>
using Bytes = hn::FixedTag<uint8_t, kSize>;

// Cell by cell ----------------------------------------------------------------

template <typename Mover>
void MoveCells(const Mover move, const Plane plane, const uint8_t* source,
               uint8_t* target) {
  // Rows this short are not worth a loop each.
  constexpr int64_t kFewColumns = 4;
  if (plane.columns <= kFewColumns) {
    for (int64_t i = 0; i < plane.columns; ++i) {
      const uint8_t* from = source + (i * plane.source_column_stride);
      uint8_t* to = target + (i * move.size());
#pragma GCC unroll 2
      for (int64_t row = 0; row < plane.rows; ++row) {
        move(from + (row * plane.source_row_stride),
             to + (row * plane.target_row_stride));
      }
    }
    return;
  }
  // A transposition reads few columns at a time, so that their lines stay in
  // the cache even when they fall in one set.
  const bool transposes =
      plane.rows > 1 &&
      std::abs(plane.source_row_stride) < std::abs(plane.source_column_stride);
  const int64_t band = transposes ? 8 : plane.columns;
  for (int64_t first = 0; first < plane.columns; first += band) {
    const int64_t count = std::min(band, plane.columns - first);
    for (int64_t row = 0; row < plane.rows; ++row) {
      const uint8_t* from = source + (row * plane.source_row_stride) +
                            (first * plane.source_column_stride);
      uint8_t* to =
          target + (row * plane.target_row_stride) + (first * move.size());
#pragma GCC unroll 2
      for (int64_t i = 0; i < count; ++i) {
        move(from + (i * plane.source_column_stride), to + (i * move.size()));
      }
    }
  }
}

void MoveCellsOfAnySize(const Plane& plane, const uint8_t* source,
                        uint8_t* target) {
  WithCellMover(plane.cell_size, [&](auto move) HWY_ATTR {
    MoveCells(move, plane, source, target);
  });
}

// Rows that are contiguous on both sides become single cells.
void MoveRowsOrCells(Plane plane, const uint8_t* source, uint8_t* target) {
  if (plane.columns == 0) return;
  if (plane.source_column_stride == plane.cell_size) {
    plane.cell_size *= plane.columns;
    plane.columns = 1;
  }
  MoveCellsOfAnySize(plane, source, target);
}

void ZeroPadding(const Plane& plane, uint8_t* target) {
  const int64_t row_size = plane.width() * plane.cell_size;
  if (plane.target_row_stride == row_size && row_size <= 4 * kCacheLine) {
    std::memset(target, 0, plane.rows * row_size);
    return;
  }
  target += plane.columns * plane.cell_size;
  for (int64_t row = 0; row < plane.rows; ++row) {
    std::memset(target + (row * plane.target_row_stride), 0,
                plane.zero_columns * plane.cell_size);
  }
}

// Along rows ------------------------------------------------------------------

template <typename T>
HWY_INLINE auto Repeated(const uint8_t* source) {
  T cell;
  std::memcpy(&cell, source, sizeof(T));
  return hn::BitCast(Bytes<kVector>(), hn::Set(hn::ScalableTag<T>(), cell));
}

// Repeats one cell along each row, which is at least a vector long.
template <typename T>
void Broadcast(const Plane plane, const uint8_t* source, uint8_t* target) {
  const Bytes<kVector> d;
  const int64_t last = (plane.columns * plane.cell_size) - kVector;
  for (int64_t row = 0; row < plane.rows; ++row) {
    const auto cells = Repeated<T>(source + (row * plane.source_row_stride));
    uint8_t* to = target + (row * plane.target_row_stride);
    for (int64_t at = 0; at < last; at += kVector)
      hn::StoreU(cells, d, to + at);
    hn::StoreU(cells, d, to + last);
  }
}

// The same for shorter rows that are adjacent in the target. Each is written as
// a whole vector, whose excess the following rows overwrite.
template <typename T>
void BroadcastShortRows(Plane plane, const uint8_t* source, uint8_t* target) {
  for (; plane.rows * plane.target_row_stride >= kVector; --plane.rows) {
    hn::StoreU(Repeated<T>(source), Bytes<kVector>(), target);
    source += plane.source_row_stride;
    target += plane.target_row_stride;
  }
  MoveCellsOfAnySize(plane, source, target);
}

// Loads a vector of cells that lie kStep cells apart. With a positive step, it
// also reads the gap after the last of them.
template <typename T, int kStep>
HWY_INLINE auto LoadStepped(const uint8_t* source) {
  const Bytes<kVector> bytes;
  if constexpr (kStep < 0) {
    // Highway reverses only wider lanes, so narrower ones take a second step.
    using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    const hn::ScalableTag<Word> d;
    const auto cells = hn::LoadU(bytes, source + sizeof(T) - kVector);
    const auto words =
        hn::BitCast(bytes, hn::Reverse(d, hn::BitCast(d, cells)));
    if constexpr (sizeof(T) >= 4) return words;
    const auto order = hn::And(hn::Iota(bytes, 0), hn::Set(bytes, kBlock - 1));
    const auto flip = hn::Set(bytes, sizeof(T) == 1 ? 3 : 2);
    return hn::TableLookupBytes(words, hn::Xor(order, flip));
  } else {
    const hn::ScalableTag<T> d;
    const T* from = reinterpret_cast<const T*>(source);
    std::array v = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    if constexpr (kStep == 2) {
      hn::LoadInterleaved2(d, from, v[0], v[1]);
    } else if constexpr (kStep == 3) {
      hn::LoadInterleaved3(d, from, v[0], v[1], v[2]);
    } else {
      hn::LoadInterleaved4(d, from, v[0], v[1], v[2], v[3]);
    }
    return hn::BitCast(bytes, v[0]);
  }
}

// Takes every kStep-th cell along each row, which is longer than a vector. The
// last cell moves alone, so that nothing after it is read.
template <typename T, int kStep>
void TakeSteps(const Plane plane, const uint8_t* source, uint8_t* target) {
  const int64_t end = (plane.columns - 1) * plane.cell_size;
  for (int64_t row = 0; row < plane.rows; ++row) {
    const uint8_t* from = source + (row * plane.source_row_stride);
    uint8_t* to = target + (row * plane.target_row_stride);
    for (int64_t next = 0; next < end; next += kVector) {
      const int64_t at = std::min(next, end - kVector);
      hn::StoreU(LoadStepped<T, kStep>(from + (at * kStep)), Bytes<kVector>(),
                 to + at);
    }
    std::memcpy(to + end, from + (end * kStep), sizeof(T));
  }
}

// For planes that are not transposed, and whose cells are as large as T.
template <typename T>
void CopyAlongRows(const Plane& plane, const uint8_t* source, uint8_t* target) {
  constexpr int64_t kSize = sizeof(T);
  const int64_t width = plane.columns * kSize;
  const int64_t stride = plane.source_column_stride;
  if (stride == 0 && width >= kVector) {
    return Broadcast<T>(plane, source, target);
  }
  if (stride == 0 && plane.columns > 2 && plane.target_row_stride == width) {
    return BroadcastShortRows<T>(plane, source, target);
  }
  if constexpr (HWY_TARGET != HWY_EMU128) {
    switch (width > kVector ? stride : 0) {
      case -kSize:
        return TakeSteps<T, -1>(plane, source, target);
      case 2 * kSize:
        return TakeSteps<T, 2>(plane, source, target);
      case 3 * kSize:
        return TakeSteps<T, 3>(plane, source, target);
      case 4 * kSize:
        return TakeSteps<T, 4>(plane, source, target);
      default:
        break;
    }
  }
  MoveRowsOrCells(plane, source, target);
}

// Transposition ---------------------------------------------------------------

// Loads kRead bytes from each of as many columns as a block has cells, and
// transposes each square of blocks. Columns from `valid` on are zeros.
template <typename T, int64_t kRead>
HWY_INLINE void TransposeSquares(const uint8_t* source, int64_t stride,
                                 int64_t valid, int64_t lookahead,
                                 uint8_t* squares) {
  constexpr int kCells = kBlock / sizeof(T);
  const Bytes<kRead> bytes;
  const hn::Repartition<T, Bytes<kRead>> d;
  std::array<hn::Vec<decltype(d)>, kCells> v;
#pragma GCC unroll 16
  for (int i = 0; i < kCells; ++i) {
    v[i] = i < valid ? hn::BitCast(d, hn::LoadU(bytes, source + (i * stride)))
                     : hn::Zero(d);
  }
  if (lookahead != 0) {
#pragma GCC unroll 16
    for (int i = 0; i < kCells; ++i) {
      __builtin_prefetch(source + (i * stride) + lookahead, 0, 2);
    }
  }
  TransposeBlocks(d, v);
#pragma GCC unroll 16
  for (int i = 0; i < kCells; ++i) {
    hn::Store(hn::BitCast(bytes, v[i]), bytes, squares + (i * kRead));
  }
}

template <int64_t kSize>
HWY_INLINE auto JoinBlocks(const uint8_t* first, int64_t stride) {
  if constexpr (kSize == kBlock) {
    return hn::Load(Bytes<kSize>(), first);
  } else {
    const uint8_t* upper = first + (kSize / kBlock / 2 * stride);
    return hn::Combine(Bytes<kSize>(), JoinBlocks<kSize / 2>(upper, stride),
                       JoinBlocks<kSize / 2>(first, stride));
  }
}

#if HWY_TARGET == HWY_AVX3
// With four blocks each way, shuffles are cheaper than JoinBlocks().
template <int64_t kCells>
HWY_INLINE void WriteWholePatch(const uint8_t* patch, uint8_t* target,
                                int64_t stride) {
  const int64_t block_stride = kCells * stride;
#pragma GCC unroll 2
  for (int64_t i = 0; i < kCells; ++i, patch += kVector, target += stride) {
    const auto square = [&](int64_t j) HWY_ATTR {
      return _mm512_load_si512(patch + (j * kCells * kVector));
    };
    const __m512i low01 = _mm512_shuffle_i64x2(square(0), square(1), 0x44);
    const __m512i low23 = _mm512_shuffle_i64x2(square(2), square(3), 0x44);
    const __m512i high01 = _mm512_shuffle_i64x2(square(0), square(1), 0xEE);
    const __m512i high23 = _mm512_shuffle_i64x2(square(2), square(3), 0xEE);
    const auto write = [&](int64_t block, __m512i row) HWY_ATTR {
      _mm512_storeu_si512(target + (block * block_stride), row);
    };
    write(0, _mm512_shuffle_i64x2(low01, low23, 0x88));
    write(1, _mm512_shuffle_i64x2(low01, low23, 0xDD));
    write(2, _mm512_shuffle_i64x2(high01, high23, 0x88));
    write(3, _mm512_shuffle_i64x2(high01, high23, 0xDD));
  }
}
#endif

// Reads kRead bytes of a column, and writes kWrite bytes of a row, at a time.
// In between, blocks change places through a buffer, since loads are cheaper
// than shuffles across blocks. The last patch each way overlaps the one before.
template <typename T, int64_t kRead, int64_t kWrite>
void TransposePatches(const Plane plane, const uint8_t* source,
                      uint8_t* target) {
  constexpr int64_t kSize = sizeof(T);
  constexpr int64_t kCells = kBlock / kSize;
  constexpr int64_t kRows = kRead / kSize;
  constexpr int64_t kColumns = kWrite / kSize;
  constexpr int64_t kSquaresSize = kCells * kRead;
  HWY_ALIGN std::array<uint8_t, kColumns * kRead> patch;
  const int64_t rows = kRead > kBlock ? kRows : std::min(kRows, plane.rows);
  const int64_t stride = plane.source_column_stride;

  for (int64_t left = 0; left < plane.width(); left += kColumns) {
    left = std::min(left, plane.width() - kColumns);
    const int64_t valid = std::min(kColumns, plane.columns - left);
    if (valid < kColumns) patch.fill(0);
    for (int64_t top = 0; top < plane.rows; top += rows) {
      top = std::min(top, plane.rows - rows);
      for (int64_t i = 0; i < valid; i += kCells) {
        TransposeSquares<T, kRead>(
            source + ((left + i) * stride) + (top * kSize), stride, valid - i,
            plane.lookahead, &patch[i * kRead]);
      }
      uint8_t* to = target + (top * plane.target_row_stride) + (left * kSize);
#if HWY_TARGET == HWY_AVX3
      if constexpr (kRead == kVector && kWrite == kVector) {
        WriteWholePatch<kCells>(patch.data(), to, plane.target_row_stride);
        continue;
      }
#endif
      for (int64_t block = 0; block < kRead; block += kBlock) {
#pragma GCC unroll 16
        for (int64_t i = 0; i < kCells; ++i) {
          if (i >= rows) break;
          hn::StoreU(
              JoinBlocks<kWrite>(&patch[(i * kRead) + block], kSquaresSize),
              Bytes<kWrite>(), to);
          to += plane.target_row_stride;
        }
      }
    }
  }
}

// Picks the widest vectors that the plane fills.
template <typename T, int64_t kRead = kVector, int64_t kWrite = kVector>
void Transpose(const Plane& plane, const uint8_t* source, uint8_t* target) {
  if constexpr (kRead > kBlock) {
    if (plane.rows * plane.cell_size < kRead) {
      return Transpose<T, kRead / 2, kWrite>(plane, source, target);
    }
  }
  if constexpr (kWrite > kBlock) {
    if (plane.width() * plane.cell_size < kWrite) {
      return Transpose<T, kRead, kWrite / 2>(plane, source, target);
    }
  }
  TransposePatches<T, kRead, kWrite>(plane, source, target);
}

// Columns shorter than a block are read past their end, which is safe for all
// but the last few.
template <typename T>
void TransposeShortColumns(const Plane& plane, const uint8_t* source,
                           uint8_t* target) {
  const int64_t stride = plane.source_column_stride;
  Plane part = plane;
  part.zero_columns = 0;
  part.columns -= CeilDiv(kBlock - (plane.rows * plane.cell_size), stride);
  if (part.columns * plane.cell_size >= kBlock) {
    Transpose<T>(part, source, target);
  } else {
    part.columns = 0;
  }
  source += part.columns * stride;
  target += part.columns * plane.cell_size;
  part.columns = plane.columns - part.columns;
  MoveCellsOfAnySize(part, source, target);
}

// Two to four planes of an image, to pixels.
template <typename T>
void Interleave(const Plane plane, const uint8_t* source, uint8_t* target) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kLanes = kVector / sizeof(T);
  for (int64_t row = 0; row < plane.rows; row += kLanes) {
    row = std::min(row, plane.rows - kLanes);
    const auto load = [&](int64_t column) HWY_ATTR {
      if (column >= plane.columns) return hn::Zero(d);
      const uint8_t* from = source + (column * plane.source_column_stride);
      return hn::LoadU(d, reinterpret_cast<const T*>(from) + row);
    };
    T* to = reinterpret_cast<T*>(target) + (row * plane.width());
    if (plane.width() == 2) {
      hn::StoreInterleaved2(load(0), load(1), d, to);
    } else if (plane.width() == 3) {
      hn::StoreInterleaved3(load(0), load(1), load(2), d, to);
    } else {
      hn::StoreInterleaved4(load(0), load(1), load(2), load(3), d, to);
    }
  }
}

// Pixels of two to four channels, to planes.
template <typename T>
void Deinterleave(const Plane plane, const uint8_t* source, uint8_t* target) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kLanes = kVector / sizeof(T);
  for (int64_t column = 0; column < plane.columns; column += kLanes) {
    column = std::min(column, plane.columns - kLanes);
    const T* from = reinterpret_cast<const T*>(source) + (column * plane.rows);
    std::array v = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    if (plane.rows == 2) {
      hn::LoadInterleaved2(d, from, v[0], v[1]);
    } else if (plane.rows == 3) {
      hn::LoadInterleaved3(d, from, v[0], v[1], v[2]);
    } else {
      hn::LoadInterleaved4(d, from, v[0], v[1], v[2], v[3]);
    }
#pragma GCC unroll 4
    for (int64_t row = 0; row < 4; ++row) {
      if (row >= plane.rows) break;
      uint8_t* to = target + (row * plane.target_row_stride);
      hn::StoreU(v[row], d, reinterpret_cast<T*>(to) + column);
    }
  }
}

// Choosing a kernel -----------------------------------------------------------

// For planes whose cells are as large as T.
template <typename T>
void CopyLanes(const Plane& plane, const uint8_t* source, uint8_t* target) {
  constexpr int64_t kSize = sizeof(T);
  const int64_t height = plane.rows * kSize;
  const int64_t width = plane.width() * kSize;
  const int64_t stride = plane.source_column_stride;
  const bool transposes = plane.source_row_stride == kSize && plane.rows > 1;
  // Without real vectors, Highway interleaves only lanes that are aligned.
  const bool interleaves =
      transposes && (HWY_TARGET != HWY_EMU128 || kSize == 1);
  if (interleaves && plane.width() > 1 && plane.width() <= 4 &&
      plane.target_row_stride == width && height >= kVector) {
    return Interleave<T>(plane, source, target);
  }
  if (transposes && height >= kBlock && width >= kBlock && stride != 0) {
    const bool pixels = plane.rows <= 4 && stride == height;
    if (!pixels || plane.zero_columns > 0 || width < kVector) {
      return Transpose<T>(plane, source, target);
    }
  }

  if (plane.zero_columns > 0) ZeroPadding(plane, target);
  const bool long_rows = plane.columns * kSize >= kVector;
  if (interleaves && plane.rows <= 4 && stride == height && long_rows) {
    Deinterleave<T>(plane, source, target);
  } else if (transposes && height < kBlock && stride > 0) {
    TransposeShortColumns<T>(plane, source, target);
  } else {
    CopyAlongRows<T>(plane, source, target);
  }
}

void CopyPlane(const Plane& plane, const uint8_t* source, uint8_t* target) {
  switch (plane.columns > 0 ? plane.cell_size : 0) {
    case 1:
      return CopyLanes<uint8_t>(plane, source, target);
    case 2:
      return CopyLanes<uint16_t>(plane, source, target);
    case 4:
      return CopyLanes<uint32_t>(plane, source, target);
    case 8:
      return CopyLanes<uint64_t>(plane, source, target);
    default:
      if (plane.zero_columns > 0) ZeroPadding(plane, target);
      MoveRowsOrCells(plane, source, target);
  }
}

// Non-temporal stores ---------------------------------------------------------

void WriteHeldBytes(PartialLine& line) {
  if (line.size == 0) return;
  std::memcpy(line.end - line.size, line.bytes.data(), line.size);
  line.size = 0;
}

void Stream(const uint8_t* source, uint8_t* target, int64_t size,
            PartialLine& line) {
  const Bytes<kVector> d;
  if (line.end != target || line.size + size < kCacheLine) WriteHeldBytes(line);
  const int64_t held = line.size;
  int64_t done = std::min<int64_t>(
      size, (0 - reinterpret_cast<uintptr_t>(target)) % kCacheLine);
  if (held > 0) {
    for (int64_t at = 0; at < kCacheLine; at += kVector) {
      const auto is_held =
          hn::FirstN(d, std::clamp<int64_t>(held - at, 0, kVector));
      hn::Stream(hn::IfThenElse(is_held, hn::Load(d, &line.bytes[at]),
                                hn::LoadU(d, source - held + at)),
                 d, target - held + at);
    }
  } else if (done > 0) {
    std::memcpy(target, source, done);
  }
  const int64_t end = size - ((size - done) % kCacheLine);
  for (; done < end; done += kVector) {
    hn::Stream(hn::LoadU(d, source + done), d, target + done);
  }
  for (int64_t at = 0; at < kCacheLine; at += kVector) {
    hn::Store(hn::LoadU(d, source + end + at), d, &line.bytes[at]);
  }
  line.end = target + size;
  line.size = size - end;
}

void FinishStreams(PartialLine* lines, int64_t count) {
  for (int64_t i = 0; i < count; ++i) WriteHeldBytes(lines[i]);
  hwy::FlushStream();
}

constexpr PlaneKernels kPlaneKernels = {CopyPlane, Stream, FinishStreams};

}  // namespace
}  // namespace ge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge {

const PlaneKernels& PlaneKernelsFor(Isa isa) {
  return *GE_SIMD_SELECT(isa, kPlaneKernels);
}

}  // namespace ge
#endif
