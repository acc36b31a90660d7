#include "ir/ops/rotary.h"

#include <algorithm>

#include "engine/cpu/attention/kernels.h"
#include "engine/cpu/attention/rotary_simd.h"

namespace ge::cpu {
namespace {

Launch BindRotary(RotateRow rotate, const ir::Operands& operands) {
  const Extents dims = StoredDims(operands[0]);
  const Extents strides = BroadcastStrides(StoredDims(operands[1]), 4);
  const int64_t pairs = operands[1].dim(3).value();
  const auto run = [=](const Frame& frame) {
    ForTasks(frame.pool, dims[0] * dims[1], Product(dims) / 2,
             [&](int64_t plane, int /*worker*/) {
               int64_t angle =
                   plane / dims[1] * strides[0] + plane % dims[1] * strides[1];
               for (int64_t i = 0; i < dims[2]; ++i, angle += strides[2]) {
                 const int64_t at = (plane * dims[2] + i) * dims[3];
                 const float* in = frame.operand<float>(0) + at;
                 float* const out = frame.result<float>() + at;
                 rotate(in, frame.operand<float>(1) + angle,
                        frame.operand<float>(2) + angle, pairs, out);
                 if (in == out) continue;
                 std::copy(in + 2 * pairs, in + dims[3], out + 2 * pairs);
               }
             });
    return absl::OkStatus();
  };
  return {.run = run, .aliases = {{Alias::Kind::kOverwrite}}};
}

absl::Status CheckRotary(const ir::Node& node,
                         const KernelContext& /*context*/) {
  return Needs(IsAllFloat32(node), "float32");
}

absl::StatusOr<Binder> CreateRotary(const ir::Node& node,
                                    KernelContext& context) {
  return [rotate =
              RotateRowFor(context.isa(), node.As<ir::Rotary>()->interleaved)](
             const ir::Operands& operands,
             const ir::Types& /*results*/) -> absl::StatusOr<Launch> {
    return BindRotary(rotate, operands);
  };
}

}  // namespace

void AddRotaryKernel(KernelRegistry& registry) {
  registry.Add(
      {Float32Key("Rotary", FORMAT_ND, "rows"), CheckRotary, CreateRotary});
}

}  // namespace ge::cpu
