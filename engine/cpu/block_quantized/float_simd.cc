// Products of floats with narrow weights, which are widened in registers.
#include <algorithm>
#include <array>
#include <cstdint>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/block_quantized/float_simd.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/block_quantized/panel-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

// The entry of `levels` that the low four bits of each lane name.
HWY_INLINE Vector LookUpLevel(const float* levels, Integers digits) {
#if HWY_TARGET == HWY_AVX3
  return Vector{_mm512_permutexvar_ps(digits.raw, Load(levels).raw)};
#elif HWY_TARGET == HWY_AVX2
  return Vector{_mm256_blendv_ps(
      _mm256_permutevar8x32_ps(Load(levels).raw, digits.raw),
      _mm256_permutevar8x32_ps(Load(levels + kLanes).raw, digits.raw),
      hn::BitCast(Tag(), hn::ShiftLeft<28>(digits)).raw)};
#elif HWY_TARGET == HWY_NEON
  const Integers bytes =
      hn::And(digits, SplatInteger(15)) * SplatInteger(0x04040404) +
      SplatInteger(0x03020100);
  return hn::BitCast(
      Tag(),
      Bytes(vqtbl4q_u8(vld1q_u8_x4(reinterpret_cast<const uint8_t*>(levels)),
                       hn::BitCast(ByteTag(), bytes).raw)));
#else
  return hn::GatherIndex(Tag(), levels, hn::And(digits, SplatInteger(15)));
#endif
}

// A reader gives the weights of one block before their scale. A run holds
// kRunLength steps along the inner dimension in kRunBytes.
template <int kBits, bool kHasLevels = false>
class DigitReader {
 public:
  static constexpr int kRunLength = 32 / kBits;
  static constexpr int64_t kRunBytes = kWordRowBytes;
  static constexpr int kStreams = StreamsFor(kBits);

  HWY_INLINE DigitReader(const NarrowPanel& panel, int64_t block)
      : panel_(panel), block_(block) {
    GE_UNROLL for (int v = 0; v < kNarrowVectors; ++v) {
      zeros_[v] = panel.zeros
                      ? Load(panel.zeros + block * kNarrowWidth + v * kLanes)
                      : Splat(1 << (kBits - 1));
    }
  }

  HWY_INLINE Vector Scale(int v) const { return LoadScales(panel_, block_, v); }

  HWY_INLINE Vector Read(const uint8_t* run, int step, int v) const {
    const Integers digits = hn::ShiftRightSame(LoadWords(run, v), step * kBits);
    if (kHasLevels) return LookUpLevel(panel_.levels, digits);
    // One permutation does the work of a mask and a conversion.
    if (kBits == 4 && kIsa == Isa::kAvx512) {
      return LookUpLevel(panel_.levels, digits) - zeros_[v];
    }
    const Integers mask = SplatInteger((1 << kBits) - 1);
    return hn::ConvertTo(Tag(), hn::And(digits, mask)) - zeros_[v];
  }

 private:
  const NarrowPanel& panel_;
  int64_t block_;
  Vector zeros_[kNarrowVectors];
};

template <typename Half>
class HalfReader {
 public:
  static constexpr int kRunLength = kHalfRunLength;
  static constexpr int64_t kRunBytes = kRunLength * kNarrowWidth * sizeof(Half);
  static constexpr int kStreams = StreamsFor(16);

  HalfReader(const NarrowPanel& /*panel*/, int64_t /*block*/) {}

  HWY_INLINE Vector Scale(int /*v*/) const { return Splat(1); }

  HWY_INLINE Vector Read(const uint8_t* run, int step, int v) const {
    return Load(reinterpret_cast<const Half*>(run) + step * kNarrowWidth +
                v * kLanes);
  }
};

template <typename Reader>
struct FloatLoop {
  // The run that has step `k`. It prefetches that stream.
  static HWY_INLINE const uint8_t* FetchRun(const NarrowPanel& panel, int64_t k,
                                            int64_t ahead) {
    const uint8_t* run = RunAt<Reader::kStreams, Reader::kRunBytes>(
        panel, panel.digits, static_cast<uint64_t>(k) / Reader::kRunLength);
    PrefetchBytes<Reader::kRunBytes>(run + ahead);
    return run;
  }

  // Adds the steps [begin, end), which lie in one block, to `sums`.
  template <int kRows>
  static HWY_INLINE void AddSteps(const NarrowPanel& panel, const float* a,
                                  int64_t begin, int64_t end, int64_t ahead,
                                  Vector (&sums)[kRows][kNarrowVectors]) {
    // One row alone would wait for each multiply-add.
    constexpr int kChains = kRows == 1 ? 2 : 1;
    const Reader reader(panel, begin / panel.block);
    Vector parts[kChains * kRows][kNarrowVectors];
    GE_UNROLL for (auto& row : parts) {
      GE_UNROLL for (Vector& part : row) part = Splat(0);
    }
    for (int64_t k = begin; k < end; k += Reader::kRunLength) {
      const uint8_t* run = FetchRun(panel, k, ahead);
      GE_UNROLL for (int step = 0; step < Reader::kRunLength; ++step) {
        GE_UNROLL for (int v = 0; v < kNarrowVectors; ++v) {
          const Vector weight = reader.Read(run, step, v);
          GE_UNROLL for (int r = 0; r < kRows; ++r) {
            Vector& part = parts[r + step % kChains][v];
            part =
                hn::MulAdd(Splat(a[r * panel.depth + k + step]), weight, part);
          }
        }
      }
    }
    GE_UNROLL for (int v = 0; v < kNarrowVectors; ++v) {
      const Vector scale = reader.Scale(v);
      GE_UNROLL for (int i = 0; i < kChains * kRows; ++i) {
        sums[i % kRows][v] = hn::MulAdd(parts[i][v], scale, sums[i % kRows][v]);
      }
    }
  }

  template <int kRows>
  static HWY_NOINLINE void Multiply(const NarrowPanel& panel, const float* a,
                                    const NarrowTile& tile) {
    Vector sums[kRows][kNarrowVectors];
    GE_UNROLL for (auto& row : sums) {
      GE_UNROLL for (Vector& sum : row) sum = Splat(0);
    }
    for (int64_t first = 0; first < panel.depth; first += panel.block) {
      const int64_t end = std::min(first + panel.block, panel.depth);
      for (int64_t k = first; k < end; k += kMaxFloatSumDepth) {
        AddSteps(panel, a, k, std::min(k + kMaxFloatSumDepth, end), tile.ahead,
                 sums);
      }
    }
    GE_UNROLL for (int r = 0; r < kRows; ++r) FinishRow(tile, r, sums[r]);
  }

  static void Expand(const NarrowPanel& panel, int64_t begin, int64_t end,
                     float* out, int64_t stride) {
    constexpr int64_t kAheadBytes = 512;
    for (int64_t k = begin, block = begin / panel.block; k < end; ++block) {
      const Reader reader(panel, block);
      const Vector scales[kNarrowVectors] = {reader.Scale(0), reader.Scale(1)};
      for (const int64_t stop = std::min((block + 1) * panel.block, end);
           k < stop; k += Reader::kRunLength) {
        const uint8_t* run = FetchRun(panel, k, kAheadBytes);
        GE_UNROLL for (int step = 0; step < Reader::kRunLength; ++step) {
          GE_UNROLL for (int v = 0; v < kNarrowVectors; ++v) {
            Store(reader.Read(run, step, v) * scales[v], out + v * kLanes);
          }
          out += stride;
        }
      }
    }
  }
};

template <typename Reader>
constexpr FloatLoops kLoopsOf = {
    MultiplyRows<FloatLoop<Reader>, kMaxNarrowRows>, FloatLoop<Reader>::Expand};

// In the order of Digit.
constexpr std::array kFloatLoops = {
    kLoopsOf<DigitReader<2>>,      kLoopsOf<DigitReader<4>>,
    kLoopsOf<DigitReader<8>>,      kLoopsOf<DigitReader<4, true>>,
    kLoopsOf<HalfReader<Float16>>, kLoopsOf<HalfReader<Bfloat16>>};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const FloatLoops& FloatLoopsFor(Isa isa, Digit digit) {
  return (*GE_SIMD_SELECT(isa, kFloatLoops))[static_cast<size_t>(digit)];
}

}  // namespace ge::cpu
#endif
