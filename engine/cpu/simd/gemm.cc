// Products whose sums are floats.
#include "engine/cpu/simd/gemm.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/cpu/simd/byte_gemm.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/simd/gemm.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/gemm-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

struct FloatStep {
  static HWY_INLINE Vector Add(Vector sum, Vector a, Vector b) {
    return hn::MulAdd(a, b, sum);
  }
};

struct SparseFloatStep {
  static HWY_INLINE Vector Add(Vector sum, Vector a, Vector b) {
    const hn::RebindToSigned<Tag> bits;
    const auto is_filler =
        hn::BitCast(bits, b) == hn::BitCast(bits, Splat(kFiller));
    return hn::IfThenElse(hn::RebindMask(Tag(), is_filler), sum,
                          hn::MulAdd(a, b, sum));
  }
};

// Rows that end inside a vector go through a buffer. Only matrices have them,
// so the columns are contiguous.
void MultiplyRaggedTile(TileFunction multiply, const Tile& tile, int64_t rows,
                        int64_t columns) {
  std::array<float, kTileRows * kPanelWidth> buffer = {};
  Tile buffered = tile;
  buffered.c = buffer.data();
  buffered.row_stride = kPanelWidth;
  if (tile.finish.addend != nullptr) {
    buffered.finish.addend = buffer.data();
    for (int64_t r = 0; r < rows; ++r) {
      std::copy_n(tile.finish.addend + r * tile.row_stride, columns,
                  &buffer[r * kPanelWidth]);
    }
  }
  multiply(buffered);
  for (int64_t r = 0; r < rows; ++r) {
    std::copy_n(&buffer[r * kPanelWidth], columns,
                tile.c + r * tile.row_stride);
  }
}

template <typename Step>
void Multiply(const GemmPanel& panel) {
  const int64_t vectors = CeilDiv(panel.columns, kLanes);
  ForEachTile(panel, [&](Tile& tile, int64_t rows, int64_t at) HWY_ATTR {
    tile.c = panel.c + at;
    if (panel.finish.addend) tile.finish.addend = panel.finish.addend + at;
    const TileFunction multiply = TileFunctionFor<Step>(rows, vectors);
    if (panel.columns % kLanes == 0) {
      multiply(tile);
    } else {
      MultiplyRaggedTile(multiply, tile, rows, panel.columns);
    }
  });
}

struct Routines {
  GemmFunction floats;
  GemmFunction sparse_floats;
  GemmFunction bfloat16 = nullptr;
  void (*narrow)(const Narrowing&) = nullptr;
  void (*narrow_row_pairs)(const Narrowing&) = nullptr;
};

#if HWY_TARGET == HWY_AVX3

// The bfloat16 instructions are written out, since their intrinsics would need
// a target of their own for all the code around them.
struct Bfloat16Step {
  static HWY_INLINE Vector Add(Vector sum, Vector a, Vector b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

// The elements of `low` and then those of `high`.
HWY_INLINE __m512i ToBfloat16(Vector low, Vector high) {
  __m512i halves;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(halves) : "v"(low.raw), "v"(high.raw));
  return halves;
}

void NarrowRows(const Narrowing& given) {
  const Narrowing n = given;  // A copy, which stores cannot change.
  const int64_t whole = n.count / (2 * kLanes) * kLanes;
  const int64_t rest = n.count - 2 * whole;
  const auto low = hn::FirstN(Tag(), rest);
  const auto high = hn::FirstN(Tag(), std::max<int64_t>(rest - kLanes, 0));
  const auto words = hn::FirstN(Tag(), CeilDiv(rest, int64_t{2}));
  for (int64_t row = 0; row < n.rows; ++row) {
    const float* in = n.in + row * n.in_stride;
    float* out = n.out + row * n.out_stride;
    for (int64_t i = 0; i < whole; i += kLanes, in += 2 * kLanes) {
      _mm512_storeu_si512(out + i, ToBfloat16(Load(in), Load(in + kLanes)));
    }
    if (rest == 0) continue;
    _mm512_mask_storeu_epi32(
        out + whole, words.raw,
        ToBfloat16(hn::MaskedLoad(low, Tag(), in),
                   hn::MaskedLoad(high, Tag(), in + kLanes)));
  }
}

void NarrowPairsOfRows(const Narrowing& given) {
  const Narrowing n = given;
  std::array<uint16_t, 2 * kLanes> order;
  for (size_t i = 0; i < order.size(); ++i) order[i] = i / 2 + i % 2 * kLanes;
  const __m512i interleave = _mm512_loadu_si512(order.data());
  for (int64_t row = 0; row < n.rows; row += 2) {
    const float* in = n.in + row * n.in_stride;
    for (int64_t i = 0; i < n.count; i += kLanes) {
      const Vector next =
          row + 1 < n.rows ? Load(in + n.in_stride + i) : Splat(0);
      _mm512_storeu_si512(
          n.out + row / 2 * n.out_stride + i,
          _mm512_permutexvar_epi16(interleave, ToBfloat16(Load(in + i), next)));
    }
  }
}

constexpr Routines kRoutines = {Multiply<FloatStep>, Multiply<SparseFloatStep>,
                                Multiply<Bfloat16Step>, NarrowRows,
                                NarrowPairsOfRows};
#else
constexpr Routines kRoutines = {Multiply<FloatStep>, Multiply<SparseFloatStep>};
#endif

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {
namespace {

struct DotFeatures {
  bool avx512_bf16 = false;
  bool avx512_vnni = false;
  bool avx_vnni = false;
};

DotFeatures ReadFeatures() {
  DotFeatures features;
#if defined(__x86_64__)
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0) return features;
  features.avx512_vnni = (ecx >> 11 & 1) != 0;
  if (eax == 0) return features;
  __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx);
  features.avx_vnni = (eax >> 4 & 1) != 0;
  features.avx512_bf16 = (eax >> 5 & 1) != 0;
#endif
  return features;
}

}  // namespace

bool HasDot(Isa isa, Dot dot) {
  static const DotFeatures kHas = ReadFeatures();
  if (dot == Dot::kBfloat16) return isa == Isa::kAvx512 && kHas.avx512_bf16;
  return dot != Dot::kBytes || (isa == Isa::kAvx512 && kHas.avx512_vnni) ||
         (isa == Isa::kAvx2 && kHas.avx_vnni);
}

GemmFunction GemmFunctionFor(Isa isa, Dot dot) {
  if (IsOfBytes(dot)) return ByteGemmFunctionFor(isa, dot);
  if (dot == Dot::kFloat) return *GE_SIMD_SELECT(isa, kRoutines.floats);
  if (dot == Dot::kBfloat16) return *GE_SIMD_SELECT(isa, kRoutines.bfloat16);
  return *GE_SIMD_SELECT(isa, kRoutines.sparse_floats);
}

void Narrow(const Narrowing& narrowing) {
  (*GE_SIMD_SELECT(Isa::kAvx512, kRoutines.narrow))(narrowing);
}

void NarrowRowPairs(const Narrowing& narrowing) {
  (*GE_SIMD_SELECT(Isa::kAvx512, kRoutines.narrow_row_pairs))(narrowing);
}

}  // namespace ge::cpu
#endif
