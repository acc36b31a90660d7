#include "engine/cpu/conv/pointwise.h"

#include <algorithm>
#include <array>
#include <optional>

namespace ge::cpu {

bool IsBlockedConv(const ir::Node& step) {
  const ir::Node& conv = AnchorOf(step);
  const auto is_conv = [](const ir::Node* node) {
    return node->Is<ir::Conv>();
  };
  return conv.Is<ir::Conv>() && Convolution::Check(step).ok() &&
         conv.operand(1)->constant() && conv.operand(0)->type.storage &&
         std::ranges::count_if(MembersOf(step), is_conv) == 1;
}

bool IsPointwise(const ir::Node& step) {
  if (!IsBlockedConv(step)) return false;
  const ir::Conv& op = ConvOf(AnchorOf(step));
  const ir::ValueType& filter = AnchorOf(step).operand(1)->type;
  const auto are_all = [](const Extents& list, int64_t value) {
    return std::ranges::count(list, value) == std::ssize(list);
  };
  // In bfloat16, an odd channel would share its word with a padding lane.
  return op.groups == 1 && filter.dim(2) == 1 && filter.dim(3) == 1 &&
         filter.dim(1).value() % 2 == 0 && are_all(op.window.strides, 1) &&
         are_all(op.window.pads, 0);
}

BoundPointwise::BoundPointwise(const Convolution& conv,
                               const Microkernel& microkernel,
                               int64_t plane_pixels, int64_t capacity)
    : conv_(conv),
      microkernel_(conv.pairing ? conv.pairing->microkernel() : microkernel),
      capacity_(capacity),
      pixel_(conv.lanes / microkernel.elements_per_word),
      blocks_(CeilDiv(conv.input_channels(), conv.lanes)),
      packed_plane_(microkernel.packs() ? capacity * pixel_ : 0) {
  const int64_t width = packed_plane_ > 0 ? capacity : plane_pixels;
  const PaddedCopy plane = {
      .plane_height = 1, .plane_width = width, .pixel_size = pixel_};
  segments_ = PaddedInput(plane, 1, blocks_, microkernel, conv.isa)
                  .Segments(conv.input_channels(), {1, 1});
}

void BoundPointwise::Run(const Frame& frame, Planes in, int64_t pixels,
                         Range panels, Planes out, int64_t offset,
                         float* scratch) const {
  const int64_t lanes = conv_.lanes;
  if (packed_plane_ > 0) {
    microkernel_.pack_a(
        {in.start, in.stride, blocks_, pixels * lanes, scratch, packed_plane_});
  }
  const std::optional<Pairing>& pairing = conv_.pairing;
  const std::array<GemmSegment, 1> packed_row = {{{.length = blocks_ * lanes}}};
  if (pairing) {
    pairing->PackRows({.rows = pixels,
                       .segments = segments_,
                       .a = in.start,
                       .a_stride = pixel_},
                      scratch);
  }
  const int64_t width = microkernel_.panel_width;
  const int64_t columns = RoundUp(conv_.output_channels(), lanes);
  const size_t panel_size = blocks_ * pixel_ * width;
  for (int64_t i = panels.begin; i < panels.end; ++i) {
    const int64_t first = i * width;
    const int64_t at = first / lanes * out.stride;
    const float* weights = Floats(conv_.filter) + i * panel_size;
    GemmPanel panel = {
        .rows = pixels,
        .columns = std::min(width, columns - first),
        .segments = segments_,
        .a = packed_plane_ > 0 ? scratch : in.start,
        .a_stride = pixel_,
        .b = weights,
        .b_stride = width,
        .c = out.start + at,
        .c_row_stride = lanes,
        .c_vector_stride = out.stride,
        .finish = conv_.epilogue.FinishAt(frame, first, offset + at),
        .upcoming = {weights + panel_size, panel_size}};
    if (pairing) {
      panel.segments = packed_row;
      pairing->Redirect(panel, i, scratch);
    }
    microkernel_.multiply(panel);
    conv_.epilogue.Activate(panel.c, pixels * lanes, panel.columns / lanes,
                            out.stride);
  }
}

}  // namespace ge::cpu
