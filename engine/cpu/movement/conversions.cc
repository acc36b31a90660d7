// Ops that change the data type or the layout of a tensor.
#include <cstdint>
#include <utility>
#include <vector>

#include "engine/cpu/movement/movement.h"
#include "formats/cast.h"
#include "formats/converter.h"
#include "ir/ops/movement.h"

namespace ge::cpu {
namespace {

Launch CastLaunch(DataType from, DataType to, int64_t count, Isa isa) {
  return {[=](const Frame& frame) {
    const int64_t from_size = ElementSize(from);
    const int64_t to_size = ElementSize(to);
    ForMovedRanges(frame.pool, count, kFloatBytes, [&](Range range) {
      CastElements(from, frame.operands[0] + range.begin * from_size, to,
                   frame.results[0] + range.begin * to_size, range.size(), isa);
    });
    return absl::OkStatus();
  }};
}

absl::StatusOr<Launch> BindCast(const ir::Op&, Isa isa,
                                const ir::Operands& operands,
                                const ir::Types& results) {
  return CastLaunch(operands[0].dtype, results[0].dtype,
                    Product(StoredDims(results[0])), isa);
}

absl::StatusOr<Launch> BindBitCast(const ir::Op&, Isa isa, const ir::Operands&,
                                   const ir::Types& results) {
  const int64_t bytes = StoredBytes(results[0]);
  // Kernels count on a bool being exactly 0 or 1.
  return results[0].dtype == DT_BOOL
             ? CastLaunch(DT_UINT8, DT_BOOL, bytes, isa)
             : ViewLaunch(0, bytes, /*whole=*/true, isa);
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
                                     const ir::Operands& operands,
                                     const ir::Types& results) {
  const Format origin = op.As<ir::TransData>()->origin;
  GE_ASSIGN_OR_RETURN(const Layout from, StoredLayout(operands[0], origin));
  GE_ASSIGN_OR_RETURN(const Layout to, StoredLayout(results[0], origin));
  return BindConverter(from, to, results[0].dtype, isa);
}

// Treats the result's storage, blocked or not, as one more layout of the
// operand's axes. A single conversion then transposes and repacks.
absl::StatusOr<Launch> BindBlockedTranspose(const ir::Op& op, Isa isa,
                                            const ir::Operands& operands,
                                            const ir::Types& results) {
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
absl::Status CheckBlockedTranspose(const ir::Node& node,
                                   const KernelContext& /*context*/) {
  return Needs(node.result()->type.storage || node.operand(0)->type.storage,
               "a blocked operand or result");
}

}  // namespace

void AddConversionKernels(KernelRegistry& registry) {
  engine::KernelDefinition transpose = DefineMovement(
      "Transpose", "converter", BindBlockedTranspose, FORMAT_ALL);
  transpose.check = CheckBlockedTranspose;
  transpose.packs_operand = [](const ir::Node&, size_t) { return false; };
  registry.Add(std::move(transpose));
  registry.Add(DefineMovement("BitCast", "view", BindBitCast));
  registry.Add(DefineMovement("Cast", "cast", BindCast));
  registry.Add(
      DefineMovement("TransData", "converter", BindTransData, FORMAT_ALL));
}

}  // namespace ge::cpu
