// Concat and Split.
#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engine/cpu/movement/movement.h"
#include "formats/plane_kernels.h"
#include "formats/strided_copy.h"
#include "ir/ops/movement.h"

namespace ge::cpu {
namespace {

// Parts whose rows are shorter than this, on average, share so many cache lines
// and pages that they are copied together.
constexpr int64_t kShortPartBytes = 1024;

// The whole tensor as a matrix of bytes, in which each part that Concat joins
// or Split separates is a range of columns.
struct PartedMatrix {
  bool joins;
  int64_t rows;
  int64_t row_bytes;
  std::vector<Range> parts;

  // Where a part starts, on each side of its copy.
  const uint8_t* Source(const Frame& frame, size_t part) const {
    return joins ? frame.operands[part] : frame.operands[0] + parts[part].begin;
  }
  uint8_t* Target(const Frame& frame, size_t part) const {
    return joins ? frame.results[0] + parts[part].begin : frame.results[part];
  }
  CopyAxis Rows(size_t part) const {
    const int64_t width = parts[part].size();
    return {rows, joins ? width : row_bytes, joins ? row_bytes : width};
  }
};

// Copies one part after the other, except those that are in place already.
Launch PartByPart(const PartedMatrix& matrix, Isa isa) {
  Launch launch;
  std::vector<StridedCopy> copies;
  for (size_t i = 0; i < matrix.parts.size(); ++i) {
    const Range part = matrix.parts[i];
    copies.push_back(StridedCopy(CopyAxes{matrix.Rows(i), {part.size(), 1, 1}},
                                 1, {.isa = isa}));
    if (matrix.rows > 1 || part.size() == 0) continue;
    launch.aliases.push_back(
        matrix.joins ? Alias{Alias::Kind::kOperandInResult, i, 0, part.begin}
                     : Alias{Alias::Kind::kResultInOperand, 0, i, part.begin});
  }
  launch.run = [matrix, copies = std::move(copies)](const Frame& frame) {
    for (size_t i = 0; i < copies.size(); ++i) {
      const uint8_t* from = matrix.Source(frame, i);
      uint8_t* to = matrix.Target(frame, i);
      if (from != to) copies[i].Run(from, to, &frame.pool);
    }
    return absl::OkStatus();
  };
  return launch;
}

void CopyBandOfParts(const PartedMatrix& matrix, Range band, Isa isa,
                     const Frame& frame) {
  const auto copy = PlaneKernelsFor(isa).copy;
  for (size_t i = 0; i < matrix.parts.size(); ++i) {
    const int64_t width = matrix.parts[i].size();
    if (width == 0) continue;
    const CopyAxis rows = matrix.Rows(i);
    copy({.cell_size = width,
          .rows = band.size(),
          .source_row_stride = rows.source_stride,
          .source_column_stride = width,
          .target_row_stride = rows.target_stride},
         matrix.Source(frame, i) + band.begin * rows.source_stride,
         matrix.Target(frame, i) + band.begin * rows.target_stride);
  }
}

// Passes over the whole once, taking all parts of a band of rows at a time.
Launch BandByBand(const PartedMatrix& matrix, Isa isa) {
  // With fewer rows, the step from part to part would take most of the time.
  constexpr int64_t kMinRows = 16;
  const int64_t height = std::max(kBandBytes / matrix.row_bytes, kMinRows);
  return {[matrix, height, isa](const Frame& frame) {
    const auto copy_bands = [&](Range bands) {
      for (int64_t i = bands.begin; i < bands.end; ++i) {
        const int64_t end = std::min((i + 1) * height, matrix.rows);
        CopyBandOfParts(matrix, {i * height, end}, isa, frame);
      }
    };
    ForMovedRanges(frame.pool, CeilDiv(matrix.rows, height),
                   height * matrix.row_bytes, copy_bands);
    return absl::OkStatus();
  }};
}

absl::StatusOr<Launch> BindParts(const ir::Op& op, Isa isa,
                                 const ir::Operands& operands,
                                 const ir::Types& results) {
  const auto* concat = op.As<ir::Concat>();
  const ir::ValueType& whole = concat ? results[0] : operands[0];
  const int64_t axis =
      FromStart(concat ? concat->axis : op.As<ir::Split>()->axis, whole.rank());
  const int64_t rows =
      Product(std::span<const int64_t>(StoredDims(whole)).first(axis));
  PartedMatrix matrix = {concat != nullptr, rows, StoredBytes(whole) / rows};
  int64_t offset = 0;
  for (size_t i = 0; i < (concat ? operands.size() : results.size()); ++i) {
    const int64_t width = StoredBytes(concat ? operands[i] : results[i]) / rows;
    matrix.parts.push_back({offset, offset + width});
    offset += width;
  }
  const bool has_short_parts =
      rows > 1 && matrix.row_bytes < kShortPartBytes * std::ssize(matrix.parts);
  return has_short_parts ? BandByBand(matrix, isa) : PartByPart(matrix, isa);
}

// When the axis is the channel axis, every part but the last must consist of
// whole blocks.
absl::Status CheckBlockedParts(const ir::Node& node,
                               const KernelContext& context) {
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

}  // namespace

void AddPartKernels(KernelRegistry& registry) {
  for (const char* op : {"Concat", "Split"}) {
    registry.Add(DefineMovement(op, "parts", BindParts));
    engine::KernelDefinition blocked =
        DefineMovement(op, "parts", BindParts, FORMAT_NC1HWC0);
    blocked.check = CheckBlockedParts;
    blocked.packs_operand = [](const ir::Node& node, size_t index) {
      return index == 0 || node.Is<ir::Concat>();
    };
    registry.Add(std::move(blocked));
  }
}

}  // namespace ge::cpu
