#include "engine/cpu/products/block_quantized_simd.h"

#include <algorithm>
#include <array>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/products/block_quantized_simd.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/products/partial_vector-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kWidth = kPanelVectors * kLanes;

// Calls visit(index, v, weights) for each vector of the words [begin, end),
// which lie in `block`. The weights are less their zero points but not yet
// scaled, and `index` counts the panel's weights along the depth.
template <int kBits>
HWY_INLINE void ForWeights(const QuantizedPanel& panel, int64_t block,
                           int64_t begin, int64_t end, auto visit) {
  constexpr int kDigits = kQuantizedWordBits / kBits;
  constexpr int64_t kPrefetchedWords = 1 << 10;
  const hn::RebindToSigned<Tag> integers;
  const hn::Rebind<uint16_t, Tag> halves;
  Vector zeros[kPanelVectors];
  GE_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
    zeros[v] = Load(panel.zeros + block * panel.zeros_stride + v * kLanes);
  }
  const uint16_t* row = panel.words + begin * kWidth;
  for (int64_t word = begin; word < end; ++word, row += kWidth) {
    hn::Vec<decltype(integers)> bits[kPanelVectors];
    GE_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      if (v % 2 == 0) __builtin_prefetch(row + v * kLanes + kPrefetchedWords);
      bits[v] = hn::PromoteTo(integers, hn::LoadU(halves, row + v * kLanes));
    }
    // A digit is converted where it stands, which saves a shift. Both that and
    // the product with a power of two are exact.
    GE_UNROLL for (int digit = 0; digit < kDigits; ++digit) {
      const int unit = 1 << (digit * kBits);
      const auto mask = hn::Set(integers, ((1 << kBits) - 1) * unit);
      GE_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        visit(word * kDigits + digit, v,
              hn::MulSub(hn::ConvertTo(Tag(), bits[v] & mask),
                         Splat(1 / static_cast<float>(unit)), zeros[v]));
      }
    }
  }
}

template <int kBits, int kRows>
HWY_FLATTEN void MultiplyRows(const QuantizedPanel& panel, int64_t words,
                              const float* a, float* totals) {
  const int64_t depth = words * (kQuantizedWordBits / kBits);
  for (int64_t block = 0, word = 0; word < words;
       ++block, word += panel.block_words) {
    Vector sums[kRows * kPanelVectors];
    GE_UNROLL for (Vector& sum : sums) sum = Splat(0);
    ForWeights<kBits>(
        panel, block, word, std::min(word + panel.block_words, words),
        [&](int64_t k, int v, Vector weights) HWY_ATTR {
          GE_UNROLL for (int r = 0; r < kRows; ++r) {
            Vector& sum = sums[r * kPanelVectors + v];
            sum = hn::MulAdd(Splat(a[r * depth + k]), weights, sum);
          }
        });
    const float* const scales = panel.scales + block * kWidth;
    GE_UNROLL for (int i = 0; i < kRows * kPanelVectors; ++i) {
      const Vector scale = Load(scales + i % kPanelVectors * kLanes);
      Store(hn::MulAdd(sums[i], scale, Load(totals + i * kLanes)),
            totals + i * kLanes);
    }
  }
}

template <int kBits>
void Multiply(const QuantizedPanel& panel, int64_t words, const float* a,
              int64_t rows, int64_t columns, float* c, int64_t c_stride) {
  static constexpr std::array kByRows = {
      MultiplyRows<kBits, 1>, MultiplyRows<kBits, 2>, MultiplyRows<kBits, 3>,
      MultiplyRows<kBits, 4>};
  static_assert(kByRows.size() == kMaxQuantizedRows);
  HWY_ALIGN std::array<float, kMaxQuantizedRows * kWidth> totals;
  std::fill_n(totals.begin(), rows * kWidth, 0.0F);
  kByRows[rows - 1](panel, words, a, totals.data());
  for (int64_t r = 0; r < rows; ++r) {
    std::copy_n(&totals[r * kWidth], columns, c + r * c_stride);
  }
}

template <int kBits>
HWY_FLATTEN void Expand(const QuantizedPanel& panel, int64_t begin, int64_t end,
                        float* out) {
  const int64_t first = begin * (kQuantizedWordBits / kBits);
  for (int64_t block = begin / panel.block_words; begin < end; ++block) {
    const int64_t stop = std::min((block + 1) * panel.block_words, end);
    Vector scales[kPanelVectors];
    GE_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      scales[v] = Load(panel.scales + block * kWidth + v * kLanes);
    }
    ForWeights<kBits>(panel, block, begin, stop,
                      [&](int64_t k, int v, Vector weights) HWY_ATTR {
                        Store(weights * scales[v],
                              out + (k - first) * kWidth + v * kLanes);
                      });
    begin = stop;
  }
}

constexpr std::array<QuantizedLoops, 3> kLoops = {{{Multiply<2>, Expand<2>},
                                                   {Multiply<4>, Expand<4>},
                                                   {Multiply<8>, Expand<8>}}};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const QuantizedLoops& QuantizedLoopsFor(Isa isa, int64_t bits) {
  return (*GE_SIMD_SELECT(isa, kLoops))[bits / 4];
}

}  // namespace ge::cpu
#endif
