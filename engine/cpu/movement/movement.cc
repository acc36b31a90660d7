// Ops that only move or cast elements, of any type.
#include "ir/ops/movement.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "engine/cpu/kernel_support.h"
#include "engine/kernel/strided_view.h"
#include "formats/cast.h"
#include "formats/converter.h"
#include "formats/strided_copy.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/registry.h"

namespace ge::cpu {
namespace {

using ir::Node;
using ir::Operands;
using ir::Types;

// Kernels here have nothing to prepare before they know the shapes.
using MovementBinder = absl::StatusOr<Launch> (*)(const ir::Op&, Isa,
                                                  const Operands&,
                                                  const Types&);

// Makes the launch of an op whose result is a contiguous range of its first
// operand's bytes. `whole` says that the range covers the entire operand.
Launch ViewLaunch(int64_t offset, int64_t bytes, bool whole) {
  Launch launch = {
      .run =
          [=](const Frame& frame) {
            const uint8_t* run = frame.operands[0] + offset;
            if (run != frame.results[0]) {
              std::memcpy(frame.results[0], run, bytes);
            }
            return absl::OkStatus();
          },
      .aliases = {{.kind = Alias::Kind::kResultInOperand, .offset = offset}}};
  if (whole) launch.aliases.push_back({Alias::Kind::kOperandInResult});
  return launch;
}

absl::StatusOr<Launch> BindView(const ir::Op&, Isa, const Operands&,
                                const Types& results) {
  return ViewLaunch(0, StoredBytes(results[0]), /*whole=*/true);
}

absl::StatusOr<Launch> BindStrided(const ir::Op& op, Isa isa,
                                   const Operands& operands,
                                   const Types& results) {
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
                      bytes == StoredBytes(operands[0]));
  }
  return Launch{
      [copy = StridedCopy::Gather(view.dims, view.strides, size, {.isa = isa}),
       offset = view.offset * size](const Frame& frame) {
        copy.Run(frame.operands[0] + offset, frame.results[0], &frame.pool);
        return absl::OkStatus();
      }};
}

// One of the parts that Concat joins or Split separates. If the whole tensor is
// seen as a matrix [outer, bytes], a part is a range of its columns.
struct Part {
  int64_t offset;
  StridedCopy copy;
};

absl::StatusOr<Launch> BindParts(const ir::Op& op, Isa isa,
                                 const Operands& operands,
                                 const Types& results) {
  const auto* concat = op.As<ir::Concat>();
  const ir::ValueType& whole = concat ? results[0] : operands[0];
  const int64_t axis =
      FromStart(concat ? concat->axis : op.As<ir::Split>()->axis, whole.rank());
  const int64_t outer =
      Product(std::span<const int64_t>(StoredDims(whole)).first(axis));
  const int64_t whole_row = StoredBytes(whole) / outer;

  Launch launch;
  std::vector<Part> parts;
  int64_t offset = 0;
  for (size_t i = 0; i < (concat ? operands.size() : results.size()); ++i) {
    const int64_t row = StoredBytes(concat ? operands[i] : results[i]) / outer;
    const CopyAxis rows = {outer, concat ? row : whole_row,
                           concat ? whole_row : row};
    parts.push_back(
        {offset, StridedCopy(CopyAxes{rows, {row, 1, 1}}, 1, {.isa = isa})});
    if (outer == 1 && row > 0) {
      launch.aliases.push_back(
          concat ? Alias{Alias::Kind::kOperandInResult, i, 0, offset}
                 : Alias{Alias::Kind::kResultInOperand, 0, i, offset});
    }
    offset += row;
  }
  launch.run = [parts = std::move(parts),
                joins = concat != nullptr](const Frame& frame) {
    for (size_t i = 0; i < parts.size(); ++i) {
      const uint8_t* from =
          joins ? frame.operands[i] : frame.operands[0] + parts[i].offset;
      uint8_t* to =
          joins ? frame.results[0] + parts[i].offset : frame.results[i];
      if (from != to) parts[i].copy.Run(from, to, &frame.pool);
    }
    return absl::OkStatus();
  };
  return launch;
}

// When the axis is the channel axis, every part but the last must consist of
// whole blocks.
absl::Status CheckBlockedParts(const Node& node, const KernelContext& context) {
  const auto* concat = node.As<ir::Concat>();
  const ir::Values& parts = concat ? node.operands() : node.results();
  const ir::ValueType& whole = (concat ? node.result() : node.operand(0))->type;
  const int64_t axis = FromStart(
      concat ? concat->axis : node.As<ir::Split>()->axis, whole.rank());
  const auto lines_up = [&](const ir::Value* const& part) {
    return IsImage(part->type) &&
           (axis != 1 || &part == &parts.back() ||
            part->type.dim(1).value() % LanesOf(context.isa()) == 0);
  };
  return Needs(IsImage(whole) && std::ranges::all_of(parts, lines_up),
               "images made of whole channel blocks");
}

template <typename Index>
absl::Status GatherRows(const Frame& frame, int64_t outer, int64_t extent,
                        int64_t count, int64_t row) {
  const std::span indices(frame.operand<Index>(1), count);
  for (const int64_t index : indices) {
    if (index >= -extent && index < extent) continue;
    return absl::OutOfRangeError(StrCat(
        "index ", index, " is out of range for an axis of extent ", extent));
  }
  // Four tasks for each thread are an estimate: enough to even out a slow
  // thread, and cheap to hand out.
  const int64_t tasks =
      std::min<int64_t>(outer * count, 4 * frame.pool.threads());
  ForTasks(frame.pool, tasks, outer * count * row / 4, [&](int64_t task, int) {
    const Range share = PartOf(outer * count, tasks, task);
    for (int64_t i = share.begin; i < share.end; ++i) {
      const int64_t index = indices[i % count];
      const int64_t source =
          i / count * extent + (index < 0 ? index + extent : index);
      std::memcpy(frame.results[0] + i * row, frame.operands[0] + source * row,
                  row);
    }
  });
  return absl::OkStatus();
}

absl::StatusOr<Launch> BindGather(const ir::Op& op, Isa,
                                  const Operands& operands,
                                  const Types& /*results*/) {
  const Extents dims = StoredDims(operands[0]);
  const int64_t axis = FromStart(op.As<ir::Gather>()->axis, operands[0].rank());
  return Launch{[gather = operands[1].dtype == DT_INT64 ? GatherRows<int64_t>
                                                        : GatherRows<int32_t>,
                 outer = Product(std::span(dims).first(axis)),
                 extent = dims[axis], count = Product(StoredDims(operands[1])),
                 row = Product(std::span(dims).subspan(axis + 1)) *
                       ElementSize(operands[0].dtype)](const Frame& frame) {
    return gather(frame, outer, extent, count, row);
  }};
}

// Fills the result with the padding value, then copies in the part of the
// operand that is not cropped.
absl::StatusOr<Launch> BindPad(const ir::Op&, Isa isa, const Operands& operands,
                               const Types& results) {
  const Extents in = StoredDims(operands[0]);
  const Extents out = StoredDims(results[0]);
  const Extents in_strides = RowMajorStrides(in);
  const Extents out_strides = RowMajorStrides(out);
  const int64_t size = ElementSize(results[0].dtype);
  CopyAxes kept;
  int64_t from = 0;
  int64_t to = 0;
  for (size_t i = 0; i < in.size(); ++i) {
    const int64_t before = (*operands[1].elements)[i].value();
    const int64_t skipped = std::clamp<int64_t>(-before, 0, in[i]);
    const int64_t start = std::clamp<int64_t>(before, 0, out[i]);
    kept.push_back({std::min(in[i] - skipped, out[i] - start), in_strides[i],
                    out_strides[i]});
    from += skipped * in_strides[i] * size;
    to += start * out_strides[i] * size;
  }
  return Launch{
      [fill = StridedCopy(CopyAxes{{Product(out), 0, 1}}, size, {.isa = isa}),
       copy = StridedCopy(kept, size, {.isa = isa}), from,
       to](const Frame& frame) {
        static constexpr std::array<uint8_t, 16> kZero = {};
        const auto* value = frame.operand<uint8_t>(2);
        fill.Run(value ? value : kZero.data(), frame.results[0], &frame.pool);
        copy.Run(frame.operands[0] + from, frame.results[0] + to, &frame.pool);
        return absl::OkStatus();
      }};
}

absl::Status CheckPad(const Node& node, const KernelContext& /*context*/) {
  return Needs(node.As<ir::Pad>()->mode == ir::Pad::Mode::kConstant,
               "constant padding");
}

absl::StatusOr<Launch> BindCast(const ir::Op&, Isa isa,
                                const Operands& operands,
                                const Types& results) {
  return Launch{[from = operands[0].dtype, to = results[0].dtype, isa,
                 count = Product(StoredDims(results[0]))](const Frame& frame) {
    // The fewest elements worth a task, which is 64 KiB of float32. It is an
    // estimate, and affects only how the work is shared.
    constexpr int64_t kGrain = 1 << 14;
    frame.pool.ForRanges(count, kGrain, [&](int64_t begin, int64_t end) {
      CastElements(from, frame.operands[0] + begin * ElementSize(from), to,
                   frame.results[0] + begin * ElementSize(to), end - begin,
                   isa);
    });
    return absl::OkStatus();
  }};
}

absl::StatusOr<Layout> StoredLayout(const ir::ValueType& type, Format origin) {
  return Layout::OfFormat(*type.StaticShape(), origin,
                          type.storage ? type.storage->format : origin,
                          type.dtype);
}

absl::StatusOr<Launch> BindConverter(const Layout& from, const Layout& to,
                                     DataType type, Isa isa) {
  GE_ASSIGN_OR_RETURN(Converter converter,
                      Converter::Plan(from, to, type, {.isa = isa}));
  return Launch{[converter = std::move(converter)](const Frame& frame) {
    converter.Run(frame.operands[0], frame.results[0], &frame.pool);
    return absl::OkStatus();
  }};
}

absl::StatusOr<Launch> BindTransData(const ir::Op& op, Isa isa,
                                     const Operands& operands,
                                     const Types& results) {
  const Format origin = op.As<ir::TransData>()->origin;
  GE_ASSIGN_OR_RETURN(const Layout from, StoredLayout(operands[0], origin));
  GE_ASSIGN_OR_RETURN(const Layout to, StoredLayout(results[0], origin));
  return BindConverter(from, to, results[0].dtype, isa);
}

// Treats the result's storage, blocked or not, as one more layout of the
// operand's axes. A single conversion then transposes and repacks.
absl::StatusOr<Launch> BindBlockedTranspose(const ir::Op& op, Isa isa,
                                            const Operands& operands,
                                            const Types& results) {
  const auto source_of = [&](int axis) {
    return static_cast<int>(FromStart(op.As<ir::Transpose>()->perm[axis], 4));
  };
  std::vector<StorageAxis> axes;
  for (int axis = 0; axis < 4; ++axis)
    axes.push_back(WholeAxis(source_of(axis)));
  if (results[0].storage) {
    axes[1] = BlocksOf(source_of(1), LanesOf(isa));
    axes.push_back(WithinBlock(source_of(1), LanesOf(isa)));
  }
  GE_ASSIGN_OR_RETURN(const Layout from,
                      StoredLayout(operands[0], FORMAT_NCHW));
  GE_ASSIGN_OR_RETURN(const Layout to, Layout::Create(from.dims(), axes));
  return BindConverter(from, to, results[0].dtype, isa);
}

// Takes only a Transpose that AssignLayouts has given a blocked operand or
// result.
absl::Status CheckBlockedTranspose(const Node& node,
                                   const KernelContext& /*context*/) {
  return Needs(node.result()->type.storage || node.operand(0)->type.storage,
               "a blocked operand or result");
}

engine::KernelDefinition Define(std::string_view op, std::string variant,
                                MovementBinder bind,
                                Format layout = FORMAT_ND) {
  return {.key = {.op = std::string(op),
                  .layout = layout,
                  .variant = std::move(variant)},
          .create = [bind](const Node& node, KernelContext& context) {
            return Binder([bind, op = node.shared_op(), isa = context.isa()](
                              const Operands& operands, const Types& results) {
              return bind(*op, isa, operands, results);
            });
          }};
}

}  // namespace

void AddMovementKernels(KernelRegistry& registry) {
  for (const ir::OpDefinition& op : ir::BuiltinOps()) {
    if (op.traits->kind != ir::OpKind::kView) continue;
    registry.Add(Define(op.traits->name, "view", BindView));
  }
  for (const char* op : {"Expand", "Slice", "Transpose"}) {
    registry.Add(Define(op, "strided", BindStrided));
  }
  for (const char* op : {"Concat", "Split"}) {
    registry.Add(Define(op, "parts", BindParts));
    engine::KernelDefinition blocked =
        Define(op, "parts", BindParts, FORMAT_NC1HWC0);
    blocked.check = CheckBlockedParts;
    blocked.packs_operand = [](const Node& node, size_t index) {
      return index == 0 || node.Is<ir::Concat>();
    };
    registry.Add(std::move(blocked));
  }
  engine::KernelDefinition transpose =
      Define("Transpose", "converter", BindBlockedTranspose, FORMAT_ALL);
  transpose.check = CheckBlockedTranspose;
  transpose.packs_operand = [](const Node&, size_t) { return false; };
  registry.Add(std::move(transpose));
  engine::KernelDefinition pad = Define("Pad", "constant", BindPad);
  pad.check = CheckPad;
  registry.Add(std::move(pad));
  registry.Add(Define("Cast", "cast", BindCast));
  registry.Add(Define("Gather", "rows", BindGather));
  registry.Add(Define("TransData", "converter", BindTransData, FORMAT_ALL));
}

}  // namespace ge::cpu
