#include "engine/cpu/convolution.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "engine/cpu/panels.h"
#include "ir/ops/quantization.h"

namespace ge::cpu {
namespace {

// PaddedCopy from a plane of floats to one of bfloat16. It starts no later than
// the plane.
void CopyNarrowed(const PaddedCopy& copy) {
  const int64_t pixel = copy.pixel_size;
  if (copy.top == 0 && copy.left == 0 && copy.rows == copy.plane_height &&
      copy.width == copy.plane_width) {
    return Narrow(
        {copy.plane, 0, 1, 2 * pixel * copy.rows * copy.width, copy.out, 0});
  }
  std::fill_n(copy.out, copy.rows * copy.width * pixel, 0.0F);
  const int64_t rows = std::min(copy.plane_height, copy.rows + copy.top);
  const int64_t width = std::min(copy.plane_width, copy.width + copy.left);
  if (rows <= 0 || width <= 0) return;
  Narrow({copy.plane, 2 * pixel * copy.plane_width, rows, 2 * pixel * width,
          copy.out - (copy.top * copy.width + copy.left) * pixel,
          copy.width * pixel});
}

}  // namespace

WindowGeometry::WindowGeometry(const ir::Window& window,
                               const ir::ValueType& input,
                               std::span<const int64_t> size) {
  const Extents dims = *input.StaticShape();
  const std::vector<ir::WindowAxis> axes =
      window.Resolve(std::span(dims).subspan(2), size);
  batch = dims[0];
  y = axes[0];
  x = axes[1];
}

PaddedInput::PaddedInput(const PaddedCopy& region, int64_t planes, Dot dot,
                         Isa isa)
    : region_(region), planes_(planes), dot_(dot), isa_(isa) {
  const bool pads = region.top != 0 || region.rows > region.plane_height ||
                    region.left != 0 || region.width > region.plane_width;
  copies_ = pads || dot == Dot::kBfloat16;
  if (pads) return;
  region_.rows = region.plane_height;
  region_.width = region.plane_width;
}

absl::StatusOr<int64_t> PaddedInput::ScratchBytes() const {
  return CountBytes(DT_FLOAT, Extents{copies_ ? planes_ : 0, region_.rows,
                                      region_.width, region_.pixel_size});
}

std::vector<GemmSegment> PaddedInput::Segments(
    int64_t channels, std::array<int64_t, 2> size,
    std::array<int64_t, 2> dilation) const {
  std::vector<GemmSegment> segments;
  const int64_t pixel = region_.pixel_size;
  const int64_t words = CeilDiv(channels, ElementsPerWord(dot_));
  int64_t b_row = 0;
  for (int64_t word = 0; word < words; word += pixel) {
    const int64_t length = std::min(pixel, words - word);
    for (int64_t y = 0; y < size[0]; ++y) {
      for (int64_t x = 0; x < size[1]; ++x, b_row += pixel) {
        const int64_t offset =
            word / pixel * plane_size() +
            (y * dilation[0] * width() + x * dilation[1]) * pixel;
        GemmSegment* last = segments.empty() ? nullptr : &segments.back();
        if (last != nullptr && last->a_offset + last->length == offset &&
            last->b_row + last->length == b_row) {
          last->length += length;
        } else {
          segments.push_back({offset, b_row, length});
        }
      }
    }
  }
  return segments;
}

const float* PaddedInput::Prepare(const Frame& frame, const float* input,
                                  uint8_t zero) const {
  if (!copies_) return input;
  auto* padded = reinterpret_cast<float*>(frame.scratch);
  const bool narrows = dot_ == Dot::kBfloat16;
  const auto copy = narrows ? CopyNarrowed : WindowRoutinesFor(isa_).copy;
  const int64_t input_size = region_.plane_height * region_.plane_width *
                             region_.pixel_size * (narrows ? 2 : 1);
  const int64_t tasks = std::min<int64_t>(planes_, 4 * frame.pool.threads());
  ForTasks(frame.pool, tasks, planes_ * plane_size(), [&](int64_t task, int) {
    PaddedCopy one = region_;
    one.fill = std::bit_cast<float>(zero * 0x01010101U);
    const Range share = PartOf(planes_, tasks, task);
    for (int64_t plane = share.begin; plane < share.end; ++plane) {
      one.plane = input + plane * input_size;
      one.out = padded + plane * plane_size();
      copy(one);
    }
  });
  return padded;
}

const ir::Conv& ConvOf(const ir::Node& anchor) {
  const auto* integer = anchor.As<ir::IntegerConv>();
  return integer ? integer->conv : *anchor.As<ir::Conv>();
}

absl::Status Convolution::Check(const ir::Node& step) {
  const ir::Node& conv = AnchorOf(step);
  GE_RETURN_IF_ERROR(
      Needs(IsImage(conv.operand(0)->type) && IsImage(conv.result()->type),
            "two spatial axes and a known number of channels"));
  if (conv.Is<ir::IntegerConv>()) return ZeroPoints::Check(conv);
  GE_RETURN_IF_ERROR(Needs(IsAllFloat32(conv), "float32"));
  return Needs(conv.operand(1)->constant() &&
                   (!conv.operand(2) || conv.operand(2)->constant()),
               "a constant filter and bias");
}

absl::StatusOr<Convolution> Convolution::Create(const ir::Node& step,
                                                const KernelContext& context) {
  const ir::Node& anchor = AnchorOf(step);
  Convolution conv = {.op = ConvOf(anchor),
                      .filter_dims = StoredDims(anchor.operand(1)->type),
                      .isa = context.isa,
                      .lanes = LanesOf(context.isa),
                      .threads = context.pool.threads()};
  GE_ASSIGN_OR_RETURN(conv.input, Source::Of(*anchor.operand(0), step));
  GE_ASSIGN_OR_RETURN(conv.epilogue, Epilogue::Create(step, context));
  return conv;
}

}  // namespace ge::cpu
