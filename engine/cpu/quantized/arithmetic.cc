// The sum or product of two quantised tensors, and the product of a quantised
// image with a gate for each of its planes, as in squeeze-and-excite. Each is
// requantised as the sums of a layer are.
#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "engine/cpu/gemm/byte_grid.h"
#include "engine/cpu/quantized/bytes_simd.h"
#include "engine/cpu/quantized/kernels.h"
#include "engine/cpu/sweep/code.h"
#include "engine/kernel/epilogue.h"
#include "ir/ops/elementwise.h"
#include "ir/passes/fusion_group.h"

namespace ge::cpu {
namespace {

// An operand of a step, of the result's shape, that a Dequantize reads.
struct ByteOperand {
  static std::optional<ByteOperand> Of(const ir::Value& value,
                                       const ir::Node& step) {
    const std::optional<ByteGrid> grid = GridOfDequantize(value.producer());
    if (!grid || grid->is_signed) return std::nullopt;
    const ir::Value& bytes = *value.producer()->operand(0);
    if (!bytes.is_input() ||
        !ir::passes::SameDomain(bytes.type, step.result()->type)) {
      return std::nullopt;
    }
    return ByteOperand{*Source::Of(bytes, step)->operand(), *grid};
  }

  size_t index;
  ByteGrid grid;
};

struct ByteArithmetic {
  // It has one vector of sums in the L1 cache for each of these rows.
  static constexpr int64_t kStripRows = 128;

  // Returns nothing unless `step` is Quantize(a + b) or Quantize(a * b),
  // perhaps with a clamp between them.
  static std::optional<ByteArithmetic> Of(const ir::Node& step, Isa isa);

  // Computes the elements from `offset` on, which lie in one plane if there is
  // a gate.
  void Run(const Frame& frame, const float* scales, int64_t offset,
           int64_t count) const {
    const int64_t lanes = LanesOf(isa);
    const auto requantize = RequantizeRoutinesFor(isa).requantize;
    Requantization here = how;
    here.scales = scales;
    here.result = frame.results[0];
    if (b && adds) here.byte_addend = frame.operands[b->index];
    alignas(64) std::array<int32_t, kStripRows * kMaxLanes> sums;
    for (const int64_t end = offset + count; offset < end; offset += count) {
      count = std::min(kStripRows * lanes, end - offset);
      Centering centering = {.a = frame.operands[a.index] + offset,
                             .a_zero = static_cast<int32_t>(a.grid.zero),
                             .count = count,
                             .out = sums.data()};
      if (b && !adds) {
        centering.b = frame.operands[b->index] + offset;
        centering.b_zero = static_cast<int32_t>(b->grid.zero);
      }
      ByteRoutinesFor(isa).center(centering);
      const int64_t rows = count / lanes;
      const int64_t rest = count - rows * lanes;
      requantize(here, {sums.data(), rows, 0, lanes, offset, lanes});
      if (rest == 0) continue;
      std::fill_n(&sums[count], lanes - rest, 0);
      requantize(here, {&sums[rows * lanes], 1, 0, rest, offset + rows * lanes,
                        lanes});
    }
  }

  absl::StatusOr<Launch> operator()(const ir::Operands& operands,
                                    const ir::Types& results) const {
    Launch launch = {.aliases = {{Alias::Kind::kOverwrite, a.index}}};
    const int64_t lanes = LanesOf(isa);
    const int64_t count = StoredBytes(results[0]);
    if (!gate) {
      launch.run = [this, count, lanes](const Frame& frame) {
        ForPlaneParts(frame.pool, {1, 1, CeilDiv(count, lanes), 1}, count / 2,
                      [&](int64_t /*plane*/, Range rows, int /*worker*/) {
                        const int64_t first = rows.begin * lanes;
                        Run(frame, &scale, first,
                            std::min(rows.end * lanes, count) - first);
                      });
        return absl::OkStatus();
      };
      return launch;
    }
    const Extents dims = StoredDims(results[0]);
    launch.run = [this, count, lanes,
                  planes = BytePlanes{dims[0], dims[1], dims[2] * dims[3], 1},
                  gates = Product(StoredDims(operands[*gate])) /
                          lanes](const Frame& frame) {
      ForPlaneParts(frame.pool, planes, count / 2,
                    [&](int64_t plane, Range rows, int /*worker*/) {
                      Run(frame,
                          frame.operand<float>(*gate) + plane % gates * lanes,
                          (plane * planes.rows + rows.begin) * lanes,
                          rows.size() * lanes);
                    });
      return absl::OkStatus();
    };
    return launch;
  }

  Isa isa;
  bool adds;
  ByteOperand a;
  // It has one of these two.
  std::optional<ByteOperand> b;
  std::optional<size_t> gate;
  float scale = 1;
  Requantization how;
};

// Whether `value` is an input that has one float for each plane of `image`.
bool IsGateOf(const ir::Value& value, const ir::ValueType& image) {
  const ir::ValueType& type = value.type;
  return value.is_input() && type.storage && image.storage &&
         type.dim(1) == image.dim(1) && type.dim(2) == 1 && type.dim(3) == 1;
}

std::optional<ByteArithmetic> ByteArithmetic::Of(const ir::Node& step,
                                                 Isa isa) {
  const ir::Node* const last = MembersOf(step).back();
  const std::optional<ByteGrid> grid = GridOfQuantize(last);
  const ir::Node* op = grid ? last->operand(0)->producer() : nullptr;
  if (op == nullptr || step.results().size() != 1) return std::nullopt;
  Requantization how;
  if (const auto clamp = engine::AsClamp(op->op())) {
    how.finish.min = static_cast<float>(clamp->min);
    how.finish.max = static_cast<float>(clamp->max);
    op = op->operand(0)->producer();
  }
  if (op == nullptr || (!op->Is<ir::Add>() && !op->Is<ir::Mul>()))
    return std::nullopt;
  const ir::Value* first = op->operand(0);
  const ir::Value* second = op->operand(1);
  if (first->is_input()) std::swap(first, second);
  const std::optional<ByteOperand> a = ByteOperand::Of(*first, step);
  if (!a) return std::nullopt;
  ByteArithmetic kernel = {isa, op->Is<ir::Add>(), *a,
                           ByteOperand::Of(*second, step)};
  if (kernel.b && kernel.adds) {
    kernel.scale = a->grid.scale;
    how.addend_zero = kernel.b->grid.zero;
    how.addend_scale = kernel.b->grid.scale;
  } else if (kernel.b) {
    kernel.scale = a->grid.scale * kernel.b->grid.scale;
  } else if (!kernel.adds && IsGateOf(*second, step.result()->type)) {
    kernel.gate = Source::Of(*second, step)->operand();
    how.scales_vary = true;
    how.unit = 1 / a->grid.scale;
  } else {
    return std::nullopt;
  }
  EndInBytes(*grid, how);
  kernel.how = how;
  return kernel;
}

absl::Status CheckByteArithmetic(const ir::Node& step,
                                 const KernelContext& context) {
  return Needs(ByteArithmetic::Of(step, context.isa()).has_value(),
               "a quantised sum or product");
}

absl::StatusOr<Binder> CreateByteArithmetic(const ir::Node& step,
                                            KernelContext& context) {
  return *ByteArithmetic::Of(step, context.isa());
}

}  // namespace

void AddByteArithmeticKernels(KernelRegistry& registry) {
  for (const Format layout : {FORMAT_ND, FORMAT_NC1HWC0}) {
    registry.Add({KeyOf("Fused", DT_INT8, layout, "bytes"), CheckByteArithmetic,
                  CreateByteArithmetic, IsBlockedOperand});
  }
}

}  // namespace ge::cpu
