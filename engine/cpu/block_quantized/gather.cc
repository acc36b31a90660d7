// Looks rows up in the panels of a product, so that a table which is also a
// model's last layer is held once.
#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <utility>

#include "engine/cpu/block_quantized/matrix.h"

namespace ge::cpu {
namespace {

struct NarrowGather {
  // Expanding all the row's neighbours with vectors costs about as much as
  // picking its digits one by one, and reads the same cache lines.
  void WriteRow(int64_t row, float* out) const {
    constexpr int64_t kMaxWidth = kNarrowVectors * kMaxLanes;
    const NarrowPanel panel = matrix.Panel(row / matrix.width());
    std::array<float, kGroupLength * kMaxWidth> group;
    for (int64_t k = 0; k < matrix.depth(); k += kGroupLength) {
      loops.expand(panel, k, k + kGroupLength, group.data(), kMaxWidth);
      const float* column = &group[row % matrix.width()];
      for (int64_t i = 0; i < std::min(kGroupLength, matrix.depth() - k); ++i) {
        out[k + i] = column[i * kMaxWidth];
      }
    }
  }

  template <typename Index>
  absl::Status Run(int64_t count, const Frame& frame) const {
    const std::span indices(frame.operand<Index>(0), count);
    const int64_t rows = matrix.columns();
    for (const int64_t index : indices) {
      if (index >= -rows && index < rows) continue;
      return InvalidArgument("index ", index,
                             " is out of range for an axis of ", rows);
    }
    ForTasks(frame.pool, count, count * matrix.depth() * 4,
             [&](int64_t i, int /*worker*/) {
               WriteRow(FromStart(indices[i], rows),
                        frame.result<float>() + i * matrix.depth());
             });
    return absl::OkStatus();
  }

  absl::StatusOr<Launch> Bind(const ir::Operands& operands,
                              const ir::Types& /*results*/) const {
    return Launch{std::bind_front(operands[0].dtype == DT_INT32
                                      ? &NarrowGather::Run<int32_t>
                                      : &NarrowGather::Run<int64_t>,
                                  this, Product(StoredDims(operands[0])))};
  }

  NarrowMatrix matrix;
  const FloatLoops& loops;
};

absl::Status CheckNarrowGather(const ir::Node& node,
                               const KernelContext& /*context*/) {
  return NarrowMatrix::Check(node, node.As<ir::BlockQuantizedGather>()->matrix);
}

absl::StatusOr<Binder> CreateNarrowGather(const ir::Node& node,
                                          KernelContext& context) {
  GE_ASSIGN_OR_RETURN(
      NarrowMatrix matrix,
      NarrowMatrix::Create(node, node.As<ir::BlockQuantizedGather>()->matrix,
                           context));
  const FloatLoops& loops = FloatLoopsFor(context.isa(), matrix.digit());
  return std::bind_front(
      &NarrowGather::Bind,
      std::make_shared<NarrowGather>(NarrowGather{std::move(matrix), loops}));
}

}  // namespace

void AddBlockQuantizedGatherKernel(KernelRegistry& registry) {
  registry.Add({.key = Float32Key("BlockQuantizedGather", FORMAT_ND, "panels"),
                .check = CheckNarrowGather,
                .create = CreateNarrowGather,
                .packs_weights = true,
                .weight_operands = NarrowMatrix::kOperands});
}

}  // namespace ge::cpu
