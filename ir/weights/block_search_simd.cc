#include <array>
#include <cstdint>
#include <span>

#include "base/simd_targets.h"
#include "ir/weights/block_search.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ir/weights/block_search_simd.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// Must follow foreach_target.h.
#include "hwy/highway.h"

// Each lane has a block of its own, so nothing is summed across lanes. All
// weights count the same: weighting them by the gains of the norm before the
// product left SmolLM2-135M's KL divergence as it was.
HWY_BEFORE_NAMESPACE();
namespace ge::ir::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, BlockBatch::kCount>;
using Floats = hn::Vec<Tag>;
using Block = std::array<Floats, BlockBatch::kLength>;
constexpr Tag kTag;
constexpr hn::RebindToSigned<Tag> kIntegers;
constexpr hn::RebindToUnsigned<Tag> kWords;

// The candidates, as the number of steps at which they put the weight of the
// largest magnitude. The negative side has one step more, and so usually wins.
constexpr auto kSteps4 = std::to_array<float>(
    {-8.0F, -6.7F, -7.0F, -7.25F, -7.5F, -7.75F, -8.25F, -8.5F, -8.75F, -9.1F,
     6.4F, 6.7F, 7.0F, 7.3F, 7.6F, 8.0F});
constexpr auto kSteps8 = std::to_array<float>(
    {-128.0F, -127.0F, -126.0F, -125.0F, -124.0F, -123.0F, -127.5F, -128.4F});

Floats All(float x) { return hn::Set(kTag, x); }

// Rounds to a whole number in [-limit, limit).
Floats NearestStep(Floats x, float limit) {
  const Floats shift = All(0x1.8p23F);
  const Floats bounded = hn::Min(hn::Max(x, All(-limit)), All(limit - 1));
  return hn::Sub(hn::Add(bounded, shift), shift);
}

// Rounds to the precision of float16, but not to its largest number.
Floats NearestHalf(Floats x) {
  const auto bits = hn::Add(hn::BitCast(kWords, x), hn::Set(kWords, 0x1000));
  const Floats normal =
      hn::BitCast(kTag, hn::ShiftLeft<13>(hn::ShiftRight<13>(bits)));
  // Floats near 0.75 are as far apart as subnormal halves.
  const Floats subnormal = hn::Sub(hn::Add(x, All(0.75F)), All(0.75F));
  return hn::IfThenElse(hn::Lt(hn::Abs(x), All(0x1p-14F)), subnormal, normal);
}

// The weight of the largest magnitude, with its sign. NaN counts as largest.
Floats Extreme(const Block& block) {
  Floats extreme = block[0];
  for (const Floats x : block) {
    const auto is_larger = hn::Gt(hn::BitCast(kIntegers, hn::Abs(x)),
                                  hn::BitCast(kIntegers, hn::Abs(extreme)));
    extreme = hn::IfThenElse(hn::RebindMask(kTag, is_larger), x, extreme);
  }
  return extreme;
}

// Each candidate rounds the block, and then fits a scale to those steps by
// least squares. The block has been divided by `unit`.
Floats BestScale(const Block& block, Floats unit, int bits, bool half_scales) {
  const auto limit = static_cast<float>(1 << (bits - 1));
  Floats best = All(0);
  Floats least = All(1e30F);
  for (const float steps : bits == 4 ? std::span<const float>(kSteps4)
                                     : std::span<const float>(kSteps8)) {
    // Sums over the steps q and the remainders r. Those of the weights
    // themselves would cancel to nothing at 8 bits.
    Floats rr = All(0);
    Floats rq = All(0);
    Floats qq = All(0);
    for (int64_t k = 0; k < BlockBatch::kLength; ++k) {
      const Floats exact = hn::Mul(block[k], All(steps));
      const Floats q = NearestStep(exact, limit);
      const Floats r = hn::Sub(exact, q);
      rr = hn::MulAdd(r, r, rr);
      rq = hn::MulAdd(r, q, rq);
      qq = hn::MulAdd(q, q, qq);
    }
    const Floats step = hn::Div(unit, All(steps));
    const Floats stretch = hn::Div(rq, hn::Max(qq, All(1)));
    Floats scale = hn::MulAdd(stretch, step, step);
    if (half_scales) scale = NearestHalf(scale);
    // A weight is off by (r + e * q) steps.
    const Floats e = hn::Sub(All(1), hn::Div(scale, step));
    const Floats error =
        hn::Div(hn::MulAdd(e, hn::MulAdd(e, qq, hn::Add(rq, rq)), rr),
                All(steps * steps));
    const auto is_better = hn::Lt(error, least);
    best = hn::IfThenElse(is_better, scale, best);
    least = hn::IfThenElse(is_better, error, least);
  }
  return best;
}

void SearchLanes(BlockBatch& batch, size_t lane, int bits, bool half_scales) {
  Block block;
  for (int64_t k = 0; k < BlockBatch::kLength; ++k) {
    block[k] = hn::Load(kTag, &batch.weights[k][lane]);
  }
  const Floats extreme = Extreme(block);
  hn::Store(hn::Abs(extreme), kTag, &batch.largest[lane]);
  // A smaller block would need a subnormal scale, and becomes zeros.
  const auto counts = hn::Gt(hn::Abs(extreme), All(0x1p-118F));
  const Floats unit = hn::IfThenElse(counts, extreme, All(1));
  const Floats reciprocal = hn::Div(All(1), unit);
  for (Floats& x : block) x = hn::Mul(x, reciprocal);
  const Floats scale =
      hn::IfThenElseZero(counts, BestScale(block, unit, bits, half_scales));
  hn::Store(scale, kTag, &batch.scales[lane]);

  const auto limit = static_cast<float>(1 << (bits - 1));
  const Floats steps =
      hn::IfThenZeroElse(hn::Eq(scale, All(0)), hn::Div(unit, scale));
  for (int word = 0, k = 0; word < bits; ++word) {
    auto packed = hn::Zero(kWords);
    for (int shift = 0; shift < 32; shift += bits, ++k) {
      // The sum has the unsigned number in its lowest bits.
      const Floats q = hn::Add(NearestStep(hn::Mul(block[k], steps), limit),
                               All(0x1p23F + limit));
      const auto number = hn::And(hn::BitCast(kWords, q), hn::Set(kWords, 255));
      packed = hn::Or(packed, hn::ShiftLeftSame(number, shift));
    }
    hn::Store(packed, kWords, &batch.words[word][lane]);
  }
}

void SearchBatch(BlockBatch& batch, int bits, bool half_scales) {
  for (size_t lane = 0; lane < BlockBatch::kCount; lane += hn::Lanes(kTag)) {
    SearchLanes(batch, lane, bits, half_scales);
  }
}

}  // namespace
}  // namespace ge::ir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::ir {

void SearchBlocks(BlockBatch& batch, int bits, bool half_scales, Isa isa) {
  (*GE_SIMD_SELECT(isa, SearchBatch))(batch, bits, half_scales);
}

}  // namespace ge::ir
#endif
