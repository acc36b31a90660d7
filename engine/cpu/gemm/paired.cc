#include "engine/cpu/gemm/paired.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <span>
#include <vector>

#include "engine/cpu/rows/rows_simd.h"
#include "ir/ops/contractions.h"

namespace ge::cpu {
namespace {

// With less, packing A and scaling the sums cost what pairing saves.
constexpr int64_t kMinPairedDepth = 96;
constexpr int64_t kMinPairedColumns = 96;
// Fewer rows wait for the weights, not for arithmetic.
constexpr int64_t kMinPairedRows = 16;

// The parts of the tensor, in floats: the panels, their column terms, the input
// factors, and a last vector that is 1 if the panels are balanced.
struct BalancedLayout {
  int64_t panel_size() const { return depth * width; }
  int64_t column_terms() const { return panels * panel_size(); }
  int64_t input_factors() const { return column_terms() + 2 * panels * width; }
  int64_t flag() const { return input_factors() + RoundUp(depth, kMaxLanes); }
  int64_t size() const { return flag() + kMaxLanes; }

  int64_t depth;
  int64_t width;
  int64_t panels;
};

bool PairingPays(const ir::Node& product, const FilterShape& shape,
                 const Microkernel& microkernel, const KernelContext& context) {
  const ir::Dim results = product.result()->type.ElementCount();
  // The planes of an image that is not blocked have no whole vectors to pack.
  const auto* conv = product.As<ir::Conv>();
  const bool has_vectors = conv == nullptr || shape.block > 1;
  return context.options.winograd && has_vectors &&
         context.processor().features.Contain({Feature::kSeparateAdders}) &&
         microkernel.arithmetic == Arithmetic::kFloat32 &&
         microkernel.panel_width ==
             PairedRoutinesFor(context.isa()).microkernel.panel_width &&
         shape.groups == 1 && (conv == nullptr || conv->groups == 1) &&
         shape.inputs * shape.taps >= kMinPairedDepth &&
         shape.outputs >= kMinPairedColumns &&
         (!results.is_constant() ||
          results.value() >= kMinPairedRows * shape.outputs);
}

// An input's factor is the strength of its weights, as a power of two up to 1.
// Returns false if the weights are all zero, or too far apart to be scaled.
bool FindInputFactors(const float* plain, const BalancedLayout& layout,
                      const KernelContext& context, std::span<float> factors) {
  std::vector<float> sums(layout.panels * layout.depth);
  context.pool.For(layout.panels, [&](int64_t panel, int /*worker*/) {
    PairedRoutinesFor(context.isa())
        .weigh_inputs(plain + panel * layout.panel_size(), layout.depth,
                      &sums[panel * layout.depth]);
  });
  for (int64_t at = 0; at < std::ssize(sums); at += layout.depth) {
    RowRoutinesFor(context.isa())
        .add_scaled(1, &sums[at], layout.depth, factors.data());
  }
  const auto is_finite = [](float x) { return std::isfinite(x); };
  const float largest = std::ranges::max(factors);
  if (largest == 0 || !std::ranges::all_of(factors, is_finite)) return false;
  for (float& factor : factors) {
    const float share = factor / largest;
    factor = std::isnormal(share) ? std::ldexp(1.0F, std::ilogb(share)) : 0;
  }
  return true;
}

// Returns false if most panels cannot be paired.
bool BalancePanels(const float* plain, const BalancedLayout& layout,
                   const KernelContext& context, std::span<float> out) {
  // A factor magnifies what an input loses when it underflows.
  constexpr float kMaxColumnFactor = 0x1p20F;
  const std::span factors = out.subspan(layout.input_factors(), layout.depth);
  if (!FindInputFactors(plain, layout, context, factors)) return false;
  std::atomic<int64_t> paired = 0;
  std::atomic<bool> is_in_range = true;
  context.pool.For(layout.panels, [&](int64_t panel, int /*worker*/) {
    const int64_t at = panel * layout.panel_size();
    float* const terms = &out[layout.column_terms() + 2 * panel * layout.width];
    if (PairedRoutinesFor(context.isa())
            .balance(
                {plain + at, layout.depth, factors.data(), &out[at], terms})) {
      ++paired;
    }
    if (*std::max_element(terms, terms + layout.width) > kMaxColumnFactor) {
      is_in_range = false;
    }
  });
  return is_in_range && 2 * paired >= layout.panels;
}

absl::StatusOr<GeTensor> BalanceOrCopy(const GeTensor& plain,
                                       const BalancedLayout& layout,
                                       const KernelContext& context) {
  GE_ASSIGN_OR_RETURN(GeTensor tensor,
                      AllocateTensor(DT_FLOAT, {layout.size()}));
  const std::span out = MutableElementsOf<float>(tensor);
  std::ranges::fill(out.subspan(layout.column_terms()), 0.0F);
  if (BalancePanels(Floats(plain), layout, context, out)) {
    out[layout.flag()] = 1;
  } else {
    std::copy_n(Floats(plain), layout.column_terms(), out.begin());
  }
  return tensor;
}

}  // namespace

absl::StatusOr<PackedWeights> PackOrPair(const ir::Node& product,
                                         const std::string& form,
                                         const FilterShape& shape,
                                         const Microkernel& microkernel,
                                         engine::WeightCache::Packer pack,
                                         KernelContext& context) {
  const ir::Value& weights = *product.operand(1);
  PackedWeights packed;
  if (!PairingPays(product, shape, microkernel, context)) {
    GE_ASSIGN_OR_RETURN(
        packed.panels,
        context.weights.Get(weights, form, PackedBytes(shape, microkernel),
                            pack));
    return packed;
  }
  const BalancedLayout layout = {
      .depth = RoundUp(shape.inputs, shape.block) * shape.taps,
      .width = microkernel.panel_width,
      .panels = CeilDiv(shape.outputs, microkernel.panel_width)};
  const auto balance = [&](const GeTensor& given) -> absl::StatusOr<GeTensor> {
    GE_ASSIGN_OR_RETURN(const GeTensor plain, pack(given));
    return BalanceOrCopy(plain, layout, context);
  };
  GE_ASSIGN_OR_RETURN(
      packed.panels, context.weights.Get(weights, form + " balanced",
                                         layout.size() * kFloatBytes, balance));
  const float* const data = Floats(packed.panels);
  if (data[layout.flag()] != 0) {
    packed.pairing.emplace(context.isa(), layout.depth,
                           data + layout.input_factors(),
                           data + layout.column_terms());
  }
  return packed;
}

}  // namespace ge::cpu
