// Ops whose result is a view of their operand, contiguous or strided.
#include "engine/cpu/movement/movement.h"

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "engine/kernel/strided_view.h"
#include "formats/strided_copy.h"
#include "ir/ops/movement.h"
#include "ir/ops/registry.h"

namespace ge::cpu {
namespace {

absl::StatusOr<Launch> BindView(const ir::Op&, Isa isa, const ir::Operands&,
                                const ir::Types& results) {
  return ViewLaunch(0, StoredBytes(results[0]), /*whole=*/true, isa);
}

absl::StatusOr<Launch> BindStrided(const ir::Op& op, Isa isa,
                                   const ir::Operands& operands,
                                   const ir::Types& results) {
  const engine::StridedView view = engine::ViewOf(op, operands, results[0]);
  const int64_t size = ElementSize(results[0].dtype);
  const int64_t bytes = StoredBytes(results[0]);
  const Extents dense = BroadcastStrides(view.dims, view.dims.size());
  bool contiguous = true;
  for (size_t i = 0; i < dense.size(); ++i) {
    contiguous &= view.dims[i] == 1 || view.strides[i] == dense[i];
  }
  if (contiguous) {
    return ViewLaunch(view.offset * size, bytes,
                      bytes == StoredBytes(operands[0]), isa);
  }
  return Launch{
      [copy = StridedCopy::Gather(view.dims, view.strides, size, {.isa = isa}),
       offset = view.offset * size](const Frame& frame) {
        copy.Run(frame.operands[0] + offset, frame.results[0], &frame.pool);
        return absl::OkStatus();
      }};
}

absl::Status CheckBlockedSlice(const ir::Node& node,
                               const KernelContext& /*context*/) {
  const auto is_channels = [](int64_t axis) { return FromStart(axis, 4) == 1; };
  return Needs(
      IsImage(node.operand(0)->type) && IsImage(node.result()->type) &&
          std::ranges::none_of(node.As<ir::Slice>()->axes, is_channels),
      "an image whose channels are kept whole");
}

}  // namespace

engine::KernelDefinition DefineMovement(std::string_view op,
                                        std::string_view variant,
                                        MovementBinder bind, Format layout) {
  return {
      .key = KeyOf(op, DT_UNDEFINED, layout, variant),
      .create =
          [bind](const ir::Node& node, KernelContext& context) {
            return Binder(
                [bind, op = node.shared_op(), isa = context.isa()](
                    const ir::Operands& operands, const ir::Types& results) {
                  return bind(*op, isa, operands, results);
                });
          },
      .packs_operand = IsFirstOperand};
}

Launch ViewLaunch(int64_t offset, int64_t bytes, bool whole, Isa isa) {
  Launch launch = {
      .run =
          [offset, copy = StridedCopy(CopyAxes{{bytes, 1, 1}}, 1,
                                      {.isa = isa})](const Frame& frame) {
            const uint8_t* run = frame.operands[0] + offset;
            if (run != frame.results[0]) {
              copy.Run(run, frame.results[0], &frame.pool);
            }
            return absl::OkStatus();
          },
      .aliases = {{.kind = Alias::Kind::kResultInOperand, .offset = offset}}};
  if (whole) launch.aliases.push_back({Alias::Kind::kOperandInResult});
  return launch;
}

void ForMovedRanges(ThreadPool& pool, int64_t count, int64_t item_bytes,
                    absl::FunctionRef<void(Range)> task) {
  const int64_t share = CeilDiv(kMovedBytesPerTask, item_bytes);
  if (count <= share) return task({0, count});
  ForTasks(pool, CeilDiv(count, share), count * item_bytes / kFloatBytes,
           [&](int64_t index, int) {
             task({index * share, std::min((index + 1) * share, count)});
           });
}

void AddMovementKernels(KernelRegistry& registry) {
  for (const ir::OpDefinition& op : ir::BuiltinOps()) {
    if (op.traits->kind != ir::OpKind::kView) continue;
    registry.Add(DefineMovement(op.traits->name, "view", BindView));
  }
  for (const char* op : {"Expand", "Slice", "Transpose"}) {
    registry.Add(DefineMovement(op, "strided", BindStrided));
  }
  engine::KernelDefinition crop =
      DefineMovement("Slice", "strided", BindStrided, FORMAT_NC1HWC0);
  crop.check = CheckBlockedSlice;
  registry.Add(std::move(crop));
  AddConversionKernels(registry);
  AddPadKernels(registry);
  AddPartKernels(registry);
}

}  // namespace ge::cpu
