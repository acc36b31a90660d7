#include "engine/cpu/gemm/requantize_simd.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cstdint>
#include <cstring>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/gemm/requantize_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/bytes-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

// This many rows of a strip make one vector of bytes.
constexpr int kPackedRows = 4;
using PackedRows = Vector[kPackedRows];

// Each target has two functions. ToBytes() rounds values of at most 255 - zero,
// adds `zero`, and gives 0 for NaN and for what is less. LookUpBytes() replaces
// each byte with its entry in the table.
#if HWY_TARGET == HWY_AVX3

HWY_INLINE Bytes ToBytes(const PackedRows& x, uint8_t zero) {
  const auto pair = [&](int r) HWY_ATTR {
    return _mm512_adds_epi16(
        _mm512_packs_epi32(_mm512_cvtps_epi32(x[r].raw),
                           _mm512_cvtps_epi32(x[r + 1].raw)),
        _mm512_set1_epi16(zero));
  };
  return {_mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15),
      _mm512_packus_epi16(pair(0), pair(2)))};
}

// Finds the 16 bits that hold an entry, since only VBMI can permute bytes.
HWY_INLINE Bytes LookUpBytes(const ByteTable& table, Bytes x) {
  const auto for_low_bytes = [&](__m512i index) HWY_ATTR {
    const auto has = [&](int16_t bit) HWY_ATTR {
      return _mm512_test_epi16_mask(index, _mm512_set1_epi16(bit));
    };
    const auto from = [&](int first) HWY_ATTR {
      return _mm512_permutex2var_epi16(_mm512_loadu_si512(&table[first]),
                                       _mm512_srli_epi16(index, 1),
                                       _mm512_loadu_si512(&table[first + 64]));
    };
    const __m512i pair = _mm512_mask_blend_epi16(has(128), from(0), from(128));
    return _mm512_mask_srli_epi16(pair, has(1), pair, 8);
  };
  constexpr __mmask64 kOddBytes = 0xAAAAAAAAAAAAAAAA;
  return {_mm512_mask_blend_epi8(
      kOddBytes, for_low_bytes(x.raw),
      _mm512_slli_epi16(for_low_bytes(_mm512_srli_epi16(x.raw, 8)), 8))};
}

#elif HWY_TARGET == HWY_AVX2

HWY_INLINE Bytes ToBytes(const PackedRows& x, uint8_t zero) {
  const auto pair = [&](int r) HWY_ATTR {
    return _mm256_adds_epi16(
        _mm256_packs_epi32(_mm256_cvtps_epi32(x[r].raw),
                           _mm256_cvtps_epi32(x[r + 1].raw)),
        _mm256_set1_epi16(zero));
  };
  return {
      _mm256_permutevar8x32_epi32(_mm256_packus_epi16(pair(0), pair(2)),
                                  _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
}

// A shuffle looks up the low four bits, and gives 0 if the top one is set. The
// three bits between them choose among eight pairs of shuffles.
HWY_INLINE Bytes LookUpBytes(const ByteTable& table, Bytes x) {
  const Bytes flipped = x ^ hn::Set(ByteTag(), 0x80);
  const auto from = [&](int first, Bytes index) HWY_ATTR {
    return _mm256_shuffle_epi8(hn::LoadDup128(ByteTag(), &table[first]).raw,
                               index.raw);
  };
  __m256i choices[8];
  GE_UNROLL for (int i = 0; i < 8; ++i) {
    choices[i] = _mm256_or_si256(from(16 * i, x), from(128 + 16 * i, flipped));
  }
  GE_UNROLL for (int shift = 3; shift > 0; --shift) {
    GE_UNROLL for (int i = 0; i < 1 << (shift - 1); ++i) {
      choices[i] = _mm256_blendv_epi8(choices[2 * i], choices[2 * i + 1],
                                      _mm256_slli_epi16(x.raw, shift));
    }
  }
  return {choices[0]};
}

#elif HWY_TARGET == HWY_NEON

HWY_INLINE Bytes ToBytes(const PackedRows& x, uint8_t zero) {
  const Vector least = Splat(-static_cast<float>(zero));
  const auto rounded = [&](int r) HWY_ATTR {
    // A comparison is false for either kind of NaN.
    return vcvtnq_s32_f32(hn::IfThenElse(least < x[r], x[r], least).raw);
  };
  // The low bytes are all that is needed, since the sums are in range.
  const auto pair = [&](int r) HWY_ATTR {
    return vreinterpretq_u8_s16(
        vuzp1q_s16(vreinterpretq_s16_s32(rounded(r)),
                   vreinterpretq_s16_s32(rounded(r + 1))));
  };
  return Bytes(vuzp1q_u8(pair(0), pair(2))) + hn::Set(ByteTag(), zero);
}

// Each instruction covers 64 entries, and leaves other bytes as they are.
HWY_INLINE Bytes LookUpBytes(const ByteTable& table, Bytes x) {
  uint8x16_t found = vqtbl4q_u8(vld1q_u8_x4(table.data()), x.raw);
  GE_UNROLL for (int first = 64; first < 256; first += 64) {
    found = vqtbx4q_u8(found, vld1q_u8_x4(&table[first]),
                       (x - hn::Set(ByteTag(), first)).raw);
  }
  return Bytes(found);
}

#else

HWY_INLINE Bytes ToBytes(const PackedRows& x, uint8_t zero) {
  const Vector least = Splat(-static_cast<float>(zero));
  std::array<uint8_t, kVectorBytes> bytes;
  for (int r = 0; r < kPackedRows; ++r) {
    const Integers q =
        hn::NearestInt(hn::IfThenElse(least < x[r], x[r], least));
    hn::StoreU(hn::DemoteTo(LaneByteTag(), q + SplatInteger(zero)),
               LaneByteTag(), &bytes[r * kLanes]);
  }
  return hn::LoadU(ByteTag(), bytes.data());
}

HWY_INLINE Bytes LookUpBytes(const ByteTable& table, Bytes x) {
  std::array<uint8_t, kVectorBytes> bytes;
  hn::StoreU(x, ByteTag(), bytes.data());
  for (uint8_t& byte : bytes) byte = table[byte];
  return hn::LoadU(ByteTag(), bytes.data());
}

#endif

HWY_FLATTEN void LookUp(const ByteTable& table, const uint8_t* in,
                        int64_t count, uint8_t* out) {
  const ByteTable entries = table;  // A copy, which stores cannot change.
  int64_t i = 0;
  for (; i + kVectorBytes <= count; i += kVectorBytes) {
    hn::StoreU(LookUpBytes(entries, hn::LoadU(ByteTag(), in + i)), ByteTag(),
               out + i);
  }
  for (; i < count; ++i) out[i] = entries[in[i]];
}

// A finite scale stays finite, so that a sum of 0 gives 0.
HWY_INLINE Vector ScaleInUnits(Vector scale, float unit) {
  const Vector most = hn::Max(hn::Abs(scale), Splat(FLT_MAX));
  return Clamp(scale / Splat(unit), hn::Neg(most), most);
}

enum class Addend { kNone, kBytes, kFloats };

// The value of each row of a strip, up to the clamp. It holds copies of all
// that it reads, which stores of bytes could otherwise be taken to change.
template <bool kRounds, Addend kAddend>
class RowValues {
 public:
  HWY_INLINE RowValues(const Requantization& how, const SumStrip& strip)
      : sums_(strip.sums),
        bytes_(how.byte_addend),
        floats_(how.finish.addend),
        offset_(strip.offset),
        row_stride_(strip.row_stride),
        scale_(ScaleInUnits(how.scales_vary ? Load(how.scales + strip.column)
                                            : Splat(*how.scales),
                            how.unit)),
        bias_(how.finish.bias
                  ? Load(how.finish.bias + strip.column) / Splat(how.unit)
                  : Splat(0)),
        rounding_(how.rounding.value_or(Requantization::Rounding())),
        addend_zero_(Splat(how.addend_zero)),
        addend_scale_(Splat(how.addend_scale)),
        min_(Splat(how.finish.min)),
        max_(Splat(how.finish.max)) {}

  HWY_INLINE Vector operator()(int64_t row) const {
    Vector x = hn::MulAdd(hn::ConvertTo(Tag(), Load(sums_ + row * kLanes)),
                          scale_, bias_);
    if constexpr (kRounds) {
      x = hn::Min(hn::Max(x, Splat(rounding_.min)), Splat(rounding_.max));
      x = hn::Round(x) * Splat(rounding_.scale);
    }
    const int64_t at = offset_ + row * row_stride_;
    if constexpr (kAddend == Addend::kBytes) {
      const Vector addend = hn::ConvertTo(Tag(), LoadWidened(bytes_ + at));
      x = hn::MulAdd(addend - addend_zero_, addend_scale_, x);
    } else if constexpr (kAddend == Addend::kFloats) {
      x = hn::MulAdd(Load(floats_ + at), addend_scale_, x);
    }
    return Clamp(x, min_, max_);
  }

 private:
  const int32_t* sums_;
  const uint8_t* bytes_;
  const float* floats_;
  int64_t offset_;
  int64_t row_stride_;
  Vector scale_;
  Vector bias_;
  Requantization::Rounding rounding_;
  Vector addend_zero_;
  Vector addend_scale_;
  Vector min_;
  Vector max_;
};

HWY_INLINE void StoreByteRows(const auto& values, const Requantization& how,
                              const SumStrip strip) {
  const ByteTable* const table = how.table;
  const uint8_t zero = how.zero;
  const Bytes sign = hn::Set(ByteTag(), how.is_signed ? 0x80 : 0);
  const auto finish = [&](const PackedRows& x) HWY_ATTR {
    const Bytes bytes = ToBytes(x, zero) ^ sign;
    return table != nullptr ? LookUpBytes(*table, bytes) : bytes;
  };
  uint8_t* const out = how.result + strip.offset;
  PackedRows x;
  int64_t row = 0;
  // The rows of a channel block are adjacent, and go out in whole vectors.
  const int64_t adjacent = strip.row_stride == kLanes ? strip.rows : 0;
  for (; row + kPackedRows <= adjacent; row += kPackedRows) {
    GE_UNROLL for (int r = 0; r < kPackedRows; ++r) x[r] = values(row + r);
    hn::StoreU(finish(x), ByteTag(), out + row * kLanes);
  }
  for (; row < strip.rows; row += kPackedRows) {
    const int64_t last = std::min<int64_t>(strip.rows - row, kPackedRows) - 1;
    GE_UNROLL for (int64_t r = 0; r < kPackedRows; ++r) {
      x[r] = values(row + std::min(r, last));
    }
    HWY_ALIGN std::array<uint8_t, kVectorBytes> bytes;
    hn::Store(finish(x), ByteTag(), bytes.data());
    for (int64_t r = 0; r <= last; ++r) {
      std::memcpy(out + (row + r) * strip.row_stride, &bytes[r * kLanes],
                  kLanes);
    }
  }
}

template <bool kRounds, Addend kAddend>
HWY_FLATTEN void RequantizeAs(const Requantization& how,
                              const SumStrip& given) {
  const SumStrip strip = given;
  const RowValues<kRounds, kAddend> values(how, strip);
  if (how.type == Requantization::Type::kByte) {
    return StoreByteRows(values, how, strip);
  }
  float* const out = reinterpret_cast<float*>(how.result) + strip.offset;
  for (int64_t row = 0; row < strip.rows; ++row) {
    Store(values(row), out + row * strip.row_stride);
  }
}

template <bool kRounds>
void RequantizeByAddend(const Requantization& how, const SumStrip& strip) {
  if (how.byte_addend != nullptr) {
    RequantizeAs<kRounds, Addend::kBytes>(how, strip);
  } else if (how.finish.addend != nullptr) {
    RequantizeAs<kRounds, Addend::kFloats>(how, strip);
  } else {
    RequantizeAs<kRounds, Addend::kNone>(how, strip);
  }
}

void RequantizeWhole(const Requantization& how, const SumStrip& strip) {
  if (how.type != Requantization::Type::kInt32) {
    return how.rounding ? RequantizeByAddend<true>(how, strip)
                        : RequantizeByAddend<false>(how, strip);
  }
  int32_t* const out = reinterpret_cast<int32_t*>(how.result) + strip.offset;
  for (int64_t row = 0; row < strip.rows; ++row) {
    Store(Load(strip.sums + row * kLanes), out + row * strip.row_stride);
  }
}

// Rows that end inside a vector go through buffers.
void RequantizeRagged(const Requantization& how, const SumStrip& strip) {
  constexpr int64_t kRows = 8;
  std::array<float, kLanes> scales = {};
  std::array<float, kRows * kLanes> floats = {};
  std::array<uint8_t, kRows * kLanes> bytes = {};
  std::array<uint8_t, kRows * kVectorBytes> results;
  Requantization buffered = how;
  buffered.result = results.data();
  if (how.finish.bias != nullptr) buffered.finish.bias += strip.column;
  if (how.finish.addend != nullptr) buffered.finish.addend = floats.data();
  if (how.byte_addend != nullptr) buffered.byte_addend = bytes.data();
  if (how.scales_vary) {
    std::copy_n(how.scales + strip.column, strip.columns, scales.data());
    buffered.scales = scales.data();
  }
  const int64_t size = how.element_size();
  for (int64_t first = 0; first < strip.rows; first += kRows) {
    const int64_t rows = std::min(kRows, strip.rows - first);
    const auto offset_of = [&](int64_t r) {
      return strip.offset + (first + r) * strip.row_stride;
    };
    const auto gather = [&](const auto* addend, auto& buffer) {
      for (int64_t r = 0; addend != nullptr && r < rows; ++r) {
        std::copy_n(addend + offset_of(r), strip.columns, &buffer[r * kLanes]);
      }
    };
    gather(how.finish.addend, floats);
    gather(how.byte_addend, bytes);
    RequantizeWhole(buffered, {.sums = strip.sums + first * kLanes,
                               .rows = rows,
                               .row_stride = kLanes});
    for (int64_t r = 0; r < rows; ++r) {
      std::copy_n(&results[r * kLanes * size], strip.columns * size,
                  how.result + offset_of(r) * size);
    }
  }
}

void Requantize(const Requantization& how, const SumStrip& strip) {
  strip.columns == kLanes ? RequantizeWhole(how, strip)
                          : RequantizeRagged(how, strip);
}

constexpr RequantizeRoutines kRoutines = {Requantize, LookUp};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const RequantizeRoutines& RequantizeRoutinesFor(Isa isa) {
  return *GE_SIMD_SELECT(isa, kRoutines);
}

}  // namespace ge::cpu
#endif
