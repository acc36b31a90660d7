#ifndef GEARSHIFT_ENGINE_CPU_GEMM_PAIRED_H_
#define GEARSHIFT_ENGINE_CPU_GEMM_PAIRED_H_

#include <cstdint>
#include <optional>
#include <string>

#include "engine/cpu/gemm/paired_simd.h"
#include "engine/cpu/gemm/panels.h"
#include "engine/cpu/kernel_support.h"

// Products with constant weights by Winograd's inner product (paired_simd.h),
// for processors whose adders work beside their multipliers.
namespace ge::cpu {

// What goes with balanced panels. It points into their tensor.
class Pairing {
 public:
  Pairing(Isa isa, int64_t depth, const float* input_factors,
          const float* column_terms)
      : routines_(&PairedRoutinesFor(isa)),
        depth_(depth),
        input_factors_(input_factors),
        column_terms_(column_terms) {}

  const Microkernel& microkernel() const { return routines_->microkernel; }
  // A pass over the inner dimension starts at a multiple of this.
  int64_t bundle() const { return 3 * microkernel().lanes; }
  // The floats that a packed row takes. The odd cache line keeps rows out of
  // each other's cache sets.
  int64_t row_size() const {
    return (RoundUp(depth_, kMaxLanes) + kMaxLanes) | kMaxLanes;
  }

  // Packs the rows of A that `source` describes. Its segments start at whole
  // vectors of the inner dimension, and touch every one.
  void PackRows(const GemmPanel& source, float* packed) const {
    routines_->pack_rows(source, input_factors_, depth_, packed + kMaxLanes,
                         row_size());
  }
  // Makes `panel`, which is number `index` of the weights, read those rows.
  void Redirect(GemmPanel& panel, int64_t index, const float* packed) const {
    panel.a = packed + kMaxLanes;
    panel.a_offsets = nullptr;
    panel.a_stride = row_size();
    panel.column_terms = column_terms_ + 2 * index * microkernel().panel_width;
  }

 private:
  const PairedRoutines* routines_;
  int64_t depth_;
  const float* input_factors_;
  const float* column_terms_;
};

// The constant operand of a product.
struct PackedWeights {
  GeTensor panels;
  // If there is one, the panels are balanced, and only it can read them.
  std::optional<Pairing> pairing;
};

// Gets the form of the weights of `product` that `pack` makes for
// `microkernel`, and balances it where pairing pays and is accurate.
absl::StatusOr<PackedWeights> PackOrPair(const ir::Node& product,
                                         const std::string& form,
                                         const FilterShape& shape,
                                         const Microkernel& microkernel,
                                         engine::WeightCache::Packer pack,
                                         KernelContext& context);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_GEMM_PAIRED_H_
