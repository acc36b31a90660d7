#include "engine/cpu/conv/convolution.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <string>
#include <vector>

#include "engine/cpu/rows/rows_simd.h"
#include "ir/ops/quantization.h"

namespace ge::cpu {
namespace {

// Does a PaddedCopy through the microkernel's packer. `left` is 0 or less.
void CopyPacked(const PaddedCopy& copy, const Microkernel& microkernel) {
  const int64_t pixel = copy.pixel_size;
  const int64_t floats = pixel * microkernel.elements_per_word;
  const int64_t top = std::max<int64_t>(copy.top, 0);
  const int64_t rows = std::min(copy.plane_height, copy.top + copy.rows) - top;
  const int64_t width = std::min(copy.plane_width, copy.left + copy.width);
  const float* in = copy.plane + floats * top * copy.plane_width;
  if (rows == copy.rows && copy.left == 0 && copy.width == copy.plane_width) {
    return microkernel.pack_a({in, 0, 1, floats * rows * width, copy.out, 0});
  }
  std::fill_n(copy.out, copy.rows * copy.width * pixel, 0.0F);
  if (rows <= 0 || width <= 0) return;
  microkernel.pack_a(
      {in, floats * copy.plane_width, rows, floats * width,
       copy.out + ((top - copy.top) * copy.width - copy.left) * pixel,
       copy.width * pixel});
}

// How many groups to treat as one, with a block-diagonal filter, so that each
// such group starts at a channel block.
int64_t GroupsToMerge(const ir::Node& anchor, int64_t lanes) {
  const int64_t groups = ConvOf(anchor).groups;
  const ir::ValueType& filter = anchor.operand(1)->type;
  for (int64_t merged = 1; merged < groups; ++merged) {
    if (groups % merged == 0 && merged * filter.dim(1).value() % lanes == 0 &&
        merged * filter.dim(0).value() / groups % lanes == 0) {
      return merged;
    }
  }
  return groups;
}

struct DirectPacker {
  std::string form() const {
    return StrCat("direct ", groups, " ", shape.block, " ", microkernel.name);
  }
  absl::StatusOr<GeTensor> operator()(const GeTensor& given) const {
    GE_ASSIGN_OR_RETURN(const GeTensor filter,
                        MergeGroups(given, groups, shape));
    return PackFilter(filter, shape, microkernel, context);
  }

  int64_t groups;
  const FilterShape& shape;
  const Microkernel& microkernel;
  const KernelContext& context;
};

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

PaddedInput::PaddedInput(const PaddedCopy& region, int64_t images,
                         int64_t blocks, const Microkernel& microkernel,
                         Isa isa)
    : region_(region),
      images_(images),
      planes_(images * blocks),
      microkernel_(&microkernel),
      isa_(isa) {
  const bool pads = region.top != 0 || region.rows > region.plane_height ||
                    region.left != 0 || region.width > region.plane_width;
  copies_ = pads || microkernel.packs();
  if (pads) return;
  region_.rows = region.plane_height;
  region_.width = region.plane_width;
}

PaddedInput::PaddedInput(const WindowGeometry& window, int64_t pixel_size,
                         int64_t blocks, const Microkernel& microkernel,
                         Isa isa)
    : PaddedInput({.plane_height = window.y.input,
                   .plane_width = window.x.input,
                   .top = -window.y.pad_before,
                   .left = -window.x.pad_before,
                   .rows = Span(window.y, window.y.output),
                   .width = Span(window.x, window.x.output),
                   .pixel_size = pixel_size},
                  window.batch, blocks, microkernel, isa) {}

absl::StatusOr<int64_t> PaddedInput::ScratchBytes() const {
  return CountBytes(DT_FLOAT, Extents{copies_ ? planes_ : 0, region_.rows,
                                      region_.width, region_.pixel_size});
}

std::vector<GemmSegment> PaddedInput::Segments(
    int64_t channels, std::array<int64_t, 2> size,
    std::array<int64_t, 2> dilation, std::array<int64_t, 2> first) const {
  std::vector<GemmSegment> segments;
  const int64_t pixel = region_.pixel_size;
  const int64_t words = microkernel_->Words(channels);
  int64_t b_row = 0;
  for (int64_t word = 0; word < words; word += pixel) {
    const int64_t length = std::min(pixel, words - word);
    for (int64_t y = 0; y < size[0]; ++y) {
      for (int64_t x = 0; x < size[1]; ++x, b_row += pixel) {
        if (y < first[0] || x < first[1]) continue;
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

Extents PaddedInput::WindowOffsets(const WindowGeometry& window) const {
  const ir::WindowAxis& y = window.y;
  const ir::WindowAxis& x = window.x;
  Extents offsets;
  if (y.stride == 1 && x.stride == 1 && x.output == width()) return offsets;
  offsets.reserve(window.output_pixels());
  for (int64_t row = 0; row < y.output; ++row) {
    for (int64_t column = 0; column < x.output; ++column) {
      offsets.push_back((row * y.stride * width() + column * x.stride) *
                        region_.pixel_size);
    }
  }
  return offsets;
}

const float* PaddedInput::Prepare(const Frame& frame, const float* input,
                                  uint8_t zero) const {
  if (!copies_) return input;
  auto* padded = reinterpret_cast<float*>(frame.scratch);
  const bool packs = microkernel_->packs();
  const int64_t input_size = region_.plane_height * region_.plane_width *
                             region_.pixel_size *
                             (packs ? microkernel_->elements_per_word : 1);
  const int threads = frame.pool.threads();
  const bool in_slabs =
      images_ == 1 && region_.rows >= threads &&
      SplitsIntoSlabs(region_.plane_height * region_.plane_width, threads);
  const int64_t tasks =
      in_slabs ? threads : std::min<int64_t>(planes_, 4 * threads);
  ForTasks(frame.pool, tasks, planes_ * plane_size(), [&](int64_t task, int) {
    const Range planes =
        in_slabs ? Range{0, planes_} : PartOf(planes_, tasks, task);
    const Range rows =
        in_slabs ? PartOf(region_.rows, tasks, task) : Range{0, region_.rows};
    PaddedCopy part = region_;
    part.fill = std::bit_cast<float>(zero * 0x01010101U);
    part.top += rows.begin;
    part.rows = rows.size();
    for (int64_t plane = planes.begin; plane < planes.end; ++plane) {
      part.plane = input + plane * input_size;
      part.out = padded + plane * plane_size() +
                 rows.begin * part.width * part.pixel_size;
      packs ? CopyPacked(part, *microkernel_)
            : WindowRoutinesFor(isa_).copy(part);
    }
  });
  return padded;
}

bool PaddedInput::IsFinite(const Frame& frame, const float* prepared) const {
  const int threads = frame.pool.threads();
  std::atomic<bool> is_finite = true;
  ForTasks(frame.pool, threads, planes_ * plane_size(), [&](int64_t task, int) {
    const Range slab = PartOf(plane_size(), threads, task);
    if (!RowRoutinesFor(isa_).all_finite(prepared + slab.begin, planes_,
                                         plane_size(), slab.size())) {
      is_finite = false;
    }
  });
  return is_finite;
}

const ir::Conv& ConvOf(const ir::Node& anchor) {
  const auto* integer = anchor.As<ir::IntegerConv>();
  return integer ? integer->conv : *anchor.As<ir::Conv>();
}

FilterShape MergedShape(const ir::Node& anchor, int64_t lanes) {
  const Extents filter = StoredDims(anchor.operand(1)->type);
  const int64_t merged = GroupsToMerge(anchor, lanes);
  const int64_t groups = ConvOf(anchor).groups / merged;
  return {.groups = groups,
          .outputs = filter[0] / groups,
          .inputs = filter[1] * merged,
          .taps = filter[2] * filter[3],
          .block = lanes};
}

bool MergesGroups(const ir::Node& anchor, int64_t lanes) {
  return GroupsToMerge(anchor, lanes) > 1;
}

absl::StatusOr<GeTensor> MergeGroups(const GeTensor& filter, int64_t groups,
                                     const FilterShape& shape) {
  const int64_t merged = groups / shape.groups;
  if (merged == 1) return filter;
  Extents dims = DimsOf(filter);
  const int64_t row = Product(std::span(dims).subspan(1));
  dims[1] *= merged;
  GE_ASSIGN_OR_RETURN(GeTensor wide, AllocateTensor(TypeOf(filter), dims));
  const std::span out = MutableElementsOf<float>(wide);
  std::ranges::fill(out, kFiller);
  for (int64_t o = 0; o < dims[0]; ++o) {
    const int64_t place = o / (dims[0] / groups) % merged;
    std::ranges::transform(
        ElementsOf<float>(filter).subspan(o * row, row),
        out.begin() + (o * merged + place) * row,
        [](float weight) { return weight == 0 ? 0.0F : weight; });
  }
  return wide;
}

absl::StatusOr<GeTensor> PackDirect(const ir::Node& anchor,
                                    const FilterShape& shape,
                                    const Microkernel& microkernel,
                                    KernelContext& context) {
  const DirectPacker pack = {ConvOf(anchor).groups, shape, microkernel,
                             context};
  return context.weights.Get(*anchor.operand(1), pack.form(),
                             PackedBytes(shape, microkernel), pack);
}

absl::Status Convolution::PackDirectOrPair(const ir::Node& anchor,
                                           const FilterShape& shape,
                                           const Microkernel& microkernel,
                                           KernelContext& context) {
  const DirectPacker pack = {op.groups, shape, microkernel, context};
  GE_ASSIGN_OR_RETURN(
      const PackedWeights packed,
      PackOrPair(anchor, pack.form(), shape, microkernel, pack, context));
  filter = packed.panels;
  pairing = packed.pairing;
  return absl::OkStatus();
}

absl::StatusOr<GeTensor> PackDepthwise(const ir::Value& filter,
                                       KernelContext& context) {
  const Extents dims = StoredDims(filter.type);
  const int64_t taps = dims[2] * dims[3];
  const int64_t lanes = LanesOf(context.isa());
  return context.weights.Get(
      filter, "depthwise", RoundUp(dims[0], lanes) * taps * kFloatBytes,
      [&](const GeTensor& plain) {
        return Pack(plain, {dims[0], taps},
                    {BlocksOf(0, lanes), WholeAxis(1), WithinBlock(0, lanes)},
                    context);
      });
}

absl::Status Convolution::Check(const ir::Node& step) {
  const ir::Node& conv = AnchorOf(step);
  GE_RETURN_IF_ERROR(
      Needs(IsImage(conv.operand(0)->type) && IsImage(conv.result()->type),
            "two spatial axes and a known number of channels"));
  GE_RETURN_IF_ERROR(Needs(IsAllFloat32(conv), "float32"));
  return Needs(conv.operand(1)->constant() &&
                   (!conv.operand(2) || conv.operand(2)->constant()),
               "a constant filter and bias");
}

absl::StatusOr<Convolution> Convolution::Create(const ir::Node& step,
                                                const ir::Node& anchor,
                                                const KernelContext& context) {
  Convolution conv = {.op = ConvOf(anchor),
                      .filter_dims = StoredDims(anchor.operand(1)->type),
                      .isa = context.isa(),
                      .blocking = Blocking(context.processor()),
                      .lanes = LanesOf(context.isa()),
                      .threads = context.pool.threads()};
  GE_ASSIGN_OR_RETURN(conv.input, Source::Of(*anchor.operand(0), step));
  GE_ASSIGN_OR_RETURN(conv.epilogue, Epilogue::Create(step, anchor, context));
  return conv;
}

}  // namespace ge::cpu
