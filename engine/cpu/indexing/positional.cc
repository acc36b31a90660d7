#include "engine/cpu/indexing/positional.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "engine/cpu/indexing/indexing_simd.h"
#include "engine/cpu/movement/movement.h"
#include "formats/strided_copy.h"
#include "ir/ops/positional.h"

namespace ge::cpu {
namespace {

const NumberRoutines* NumberRoutinesOf(const ir::ValueType& type, Isa isa) {
  return IndexingRoutinesFor(isa).numbers(type.dtype);
}

absl::Status CheckNumbers(const ir::Node& node, const KernelContext& context) {
  return Needs(NumberRoutinesOf(node.result()->type, context.isa()) != nullptr,
               "a type that the processor can compute in");
}

// Iota is a Range that has no start and no step.
absl::StatusOr<Launch> BindRange(const ir::Op& op, Isa isa, const ir::Operands&,
                                 const ir::Types& results) {
  return Launch{[write = NumberRoutinesOf(results[0], isa)->range,
                 is_iota = op.As<ir::Range>() == nullptr,
                 count = results[0].dim(0).value(),
                 size = ElementSize(results[0].dtype)](const Frame& frame) {
    static constexpr std::array<int64_t, 2> kZeroAndOne = {0, 1};
    const auto operand = [&](size_t i) {
      return is_iota ? reinterpret_cast<const uint8_t*>(&kZeroAndOne[i - 1])
                     : frame.operands[i];
    };
    ForMovedRanges(frame.pool, count, size, [&](Range part) {
      write(operand(1), operand(2), part.begin, part.end, frame.results[0]);
    });
    return absl::OkStatus();
  }};
}

// Copies the part of each row that is kept, and clears the rest.
struct TriangleCopy {
  bool upper;
  int64_t height;
  int64_t width;
  int64_t size;  // Of an element.
  int64_t rows;  // Of all the matrices.

  absl::Status operator()(const Frame& frame) const {
    ForMovedRanges(frame.pool, rows, width * size,
                   [&](Range part) { CopyRows(frame, part); });
    return absl::OkStatus();
  }

  void CopyRows(const Frame& frame, Range part) const {
    const int64_t k = std::clamp(*frame.operand<int64_t>(1), -height, width);
    const int64_t row_bytes = width * size;
    const uint8_t* from = frame.operands[0] + part.begin * row_bytes;
    uint8_t* to = frame.results[0] + part.begin * row_bytes;
    // Short rows are copied all together, which saves a call for each.
    constexpr int64_t kShortRowBytes = 256;
    const bool copies_each = from != to && row_bytes > kShortRowBytes;
    if (from != to && !copies_each) {
      std::memcpy(to, from, part.size() * row_bytes);
    }
    int64_t row = part.begin % height;
    for (int64_t i = 0; i < part.size(); ++i) {
      const int64_t edge =
          std::clamp<int64_t>(row + k + (upper ? 0 : 1), 0, width) * size;
      const Range kept = upper ? Range{edge, row_bytes} : Range{0, edge};
      if (copies_each) {
        std::memcpy(to + kept.begin, from + kept.begin, kept.size());
      }
      std::memset(upper ? to : to + edge, 0, row_bytes - kept.size());
      from += row_bytes;
      to += row_bytes;
      if (++row == height) row = 0;
    }
  }
};

absl::StatusOr<Launch> BindTrilu(const ir::Op& op, Isa, const ir::Operands&,
                                 const ir::Types& results) {
  const Extents dims = StoredDims(results[0]);
  return Launch{
      .run = TriangleCopy{op.As<ir::Trilu>()->upper, dims[dims.size() - 2],
                          dims.back(), ElementSize(results[0].dtype),
                          Product(dims) / dims.back()},
      .aliases = {{Alias::Kind::kOverwrite}}};
}

// Col2Im. A task clears a band of an image, and adds to it what each tap of the
// window puts there.
class WindowAdder {
 public:
  WindowAdder(const ir::Window& window, const ir::Operands& operands,
              const ir::ValueType& result, Isa isa)
      : add_rows_(NumberRoutinesOf(result, isa)->add_rows),
        planes_(result.dim(0).value() * result.dim(1).value()) {
    const Extents image = *operands[1].StaticElements();
    const Extents size = *operands[2].StaticElements();
    const int64_t element = ElementSize(result.dtype);
    Axis strides = {.tap_stride = operands[0].dim(2).value() * element,
                    .source_stride = element,
                    .target_stride = element};
    const std::vector<ir::WindowAxis> resolved = window.Resolve(image, size);
    axes_.resize(image.size());
    for (size_t i = axes_.size(); i-- > 0;) {
      strides.window = resolved[i];
      axes_[i] = strides;
      strides.tap_stride *= size[i];
      strides.source_stride *= resolved[i].output;
      strides.target_stride *= image[i];
    }
  }

  absl::Status operator()(const Frame& frame) const {
    const Axis& first = axes_[0];
    const int64_t height = first.window.input;
    const auto add_bands = [&](Range rows) {
      std::memset(frame.results[0] + rows.begin * first.target_stride, 0,
                  rows.size() * first.target_stride);
      for (int64_t i = rows.begin / height; i * height < rows.end; ++i) {
        const Range band = {std::max<int64_t>(rows.begin - i * height, 0),
                            std::min(rows.end - i * height, height)};
        AddTaps(0, band,
                frame.operands[0] + i * first.window.size * first.tap_stride,
                frame.results[0] + i * height * first.target_stride, {1, 0, 0});
      }
    };
    ForMovedRanges(frame.pool, planes_ * height, first.target_stride,
                   add_bands);
    return absl::OkStatus();
  }

 private:
  // The strides are in bytes.
  struct Axis {
    ir::WindowAxis window;
    int64_t tap_stride;
    int64_t source_stride;
    int64_t target_stride;
  };

  // Adds what falls in `cells` along axis `index`, and anywhere along the later
  // axes. `rows` runs along the axis before the last.
  void AddTaps(size_t index, Range cells, const uint8_t* source,
               uint8_t* target, const CopyAxis& rows) const {
    const Axis& axis = axes_[index];
    const ir::WindowAxis& window = axis.window;
    for (int64_t tap = 0; tap < window.size; ++tap) {
      const int64_t shift = tap * window.dilation - window.pad_before;
      const auto first_position_from = [&](int64_t cell) {
        return std::clamp<int64_t>(CeilDiv(cell - shift, window.stride), 0,
                                   window.output);
      };
      const int64_t begin = first_position_from(cells.begin);
      const int64_t count = first_position_from(cells.end) - begin;
      if (count == 0) continue;
      const uint8_t* from =
          source + tap * axis.tap_stride + begin * axis.source_stride;
      uint8_t* to =
          target + (begin * window.stride + shift) * axis.target_stride;
      const int64_t step = count > 1 ? window.stride * axis.target_stride : 0;
      if (index + 1 == axes_.size()) {
        add_rows_(
            {rows.extent, count, rows.source_stride, rows.target_stride, step},
            from, to);
        continue;
      }
      const int64_t height = index + 2 == axes_.size() ? count : 1;
      for (int64_t i = 0; i < count; i += height) {
        AddTaps(index + 1, {0, axes_[index + 1].window.input},
                from + i * axis.source_stride, to + i * step,
                {height, axis.source_stride, step});
      }
    }
  }

  decltype(NumberRoutines::add_rows) add_rows_;
  int64_t planes_;
  std::vector<Axis> axes_;
};

absl::StatusOr<Launch> BindCol2Im(const ir::Op& op, Isa isa,
                                  const ir::Operands& operands,
                                  const ir::Types& results) {
  return Launch{
      WindowAdder(op.As<ir::Col2Im>()->window, operands, results[0], isa)};
}

}  // namespace

void AddPositionalKernels(KernelRegistry& registry) {
  registry.Add(DefineMovement("Trilu", "rows", BindTrilu));
  for (engine::KernelDefinition kernel :
       {DefineMovement("Iota", "range", BindRange),
        DefineMovement("Range", "range", BindRange),
        DefineMovement("Col2Im", "taps", BindCol2Im)}) {
    kernel.check = CheckNumbers;
    registry.Add(std::move(kernel));
  }
}

}  // namespace ge::cpu
