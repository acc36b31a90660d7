// Grouped convolutions whose groups do not fill channel blocks, without a
// wasted lane: several groups in a block, or two groups in an odd number of
// blocks.
#include "engine/cpu/conv/grouped.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "base/floating_point.h"
#include "engine/cpu/conv/convolution.h"
#include "engine/cpu/conv/grouped_simd.h"

namespace ge::cpu {
namespace {

// Channel blocks that one routine computes together.
struct BlockRun {
  GroupedFunction compute;
  int64_t first;
  int64_t count;
  int64_t group;  // The first that they belong to.
};

// The fewest blocks that hold whole groups are a *bundle*. Its outputs read no
// other blocks of the input.
struct GroupedConv {
  bool is_narrow() const { return group_size < conv.lanes; }
  int64_t bundle_blocks() const {
    return is_narrow() ? 1 : 2 * group_size / conv.lanes;
  }
  int64_t blocks() const { return CeilDiv(conv.output_channels(), conv.lanes); }
  int64_t taps() const { return conv.filter_dims[2] * conv.filter_dims[3]; }
  int64_t block_weights() const { return group_size * taps() * conv.lanes; }

  Convolution conv;
  int64_t group_size;
  std::vector<std::vector<BlockRun>> bundles;
};

std::vector<BlockRun> RunsOfBundle(const GroupedConv& kernel, int64_t bundle) {
  const GroupedRoutines& routines = GroupedRoutinesFor(kernel.conv.isa);
  if (kernel.is_narrow()) return {{routines.narrow, bundle, 1, 0}};
  std::vector<BlockRun> runs;
  const auto add_plain = [&](int64_t begin, int64_t end, int64_t group) {
    for (int64_t block = begin; block < end; block += 2) {
      runs.push_back(block + 1 < end
                         ? BlockRun{routines.twin, block, 2, group}
                         : BlockRun{routines.single, block, 1, group});
    }
  };
  const int64_t first = bundle * kernel.bundle_blocks();
  const int64_t middle = first + kernel.bundle_blocks() / 2;
  const int64_t group = 2 * bundle;
  if (group + 1 == kernel.conv.op.groups) {
    add_plain(first, middle + 1, group);
    return runs;
  }
  add_plain(first, middle - 1, group);
  runs.push_back({routines.straddling, middle - 1, 3, group});
  add_plain(middle + 2, first + kernel.bundle_blocks(), group + 1);
  return runs;
}

// Writes the weights of `run` in the order that its routine reads them.
void PackRun(const GroupedConv& kernel, const BlockRun& run,
             const float* filter, float* out) {
  const int64_t size = kernel.group_size;
  const int64_t lanes = kernel.conv.lanes;
  const int64_t first = run.first * lanes;
  const auto put = [&](int64_t output, int64_t input, int64_t tap) {
    *out++ = output < kernel.conv.output_channels()
                 ? filter[(output * size + input) * kernel.taps() + tap]
                 : 0;
  };
  for (int64_t k = 0; k < (kernel.is_narrow() ? size / 2 : size); ++k) {
    for (int64_t tap = 0; tap < kernel.taps(); ++tap) {
      if (!kernel.is_narrow()) {
        for (int64_t i = 0; i < run.count * lanes; ++i) put(first + i, k, tap);
        continue;
      }
      for (const int64_t distance : {size / 2 - 1 - k, size - 1 - k}) {
        for (int64_t lane = 0; lane < lanes; ++lane) {
          const int64_t input = lane % size;
          put(first + lane - input + (input + size - distance) % size, input,
              tap);
        }
      }
    }
  }
}

// A task copies a band of a bundle's rows, with their padding, and computes the
// bundle's outputs from the copy.
class BoundGroupedConv {
 public:
  BoundGroupedConv(const GroupedConv& kernel, const WindowGeometry& window)
      : kernel_(kernel),
        conv_(kernel.conv),
        window_(window),
        width_(Span(window.x, window.x.output)) {
    const ir::WindowAxis& y = window.y;
    // A band may fill a part of the L2 cache, since each pixel of it is read
    // many times in a row.
    const int64_t fitting = conv_.blocking.block_of_a() /
                            (kernel.bundle_blocks() * width_ * conv_.lanes);
    bands_ = CeilDiv(
        y.output, std::max<int64_t>((fitting - Span(y, 1)) / y.stride + 1, 1));
    if (SplitsIntoSlabs(window.output_pixels(), conv_.threads)) {
      bands_ = std::min(RoundUp(bands_, conv_.threads), y.output);
    }
    const int64_t rows = CeilDiv(y.output, bands_);
    band_rows_ = Span(y, rows);
    pixels_ = Grid(rows, y.stride, window.x.output, window.x.stride);
    taps_ = Grid(y.size, y.dilation, window.x.size, window.x.dilation);
  }

  absl::StatusOr<int64_t> ScratchBytes() const {
    return CountBytes(DT_FLOAT, Extents{conv_.threads, kernel_.bundle_blocks(),
                                        band_rows_, width_, conv_.lanes});
  }

  absl::Status operator()(const Frame& frame) const {
    const int64_t bundles = std::ssize(kernel_.bundles);
    const int64_t work = window_.batch * window_.output_pixels() *
                         kernel_.blocks() * kernel_.block_weights() /
                         conv_.lanes;
    ForTasks(frame.pool, window_.batch * bands_ * bundles, work,
             [&](int64_t task, int worker) {
               const int64_t band = task / bundles;
               RunBand(frame, band / bands_, task % bundles,
                       PartOf(window_.y.output, bands_, band % bands_),
                       reinterpret_cast<float*>(frame.scratch) +
                           worker * kernel_.bundle_blocks() * padded_plane());
             });
    return absl::OkStatus();
  }

 private:
  int64_t padded_plane() const { return band_rows_ * width_ * conv_.lanes; }

  // The offsets of evenly spaced pixels in a padded plane.
  Extents Grid(int64_t rows, int64_t row_step, int64_t columns,
               int64_t column_step) const {
    Extents offsets;
    for (int64_t y = 0; y < rows; ++y) {
      for (int64_t x = 0; x < columns; ++x) {
        offsets.push_back((y * row_step * width_ + x * column_step) *
                          conv_.lanes);
      }
    }
    return offsets;
  }

  void RunBand(const Frame& frame, int64_t image, int64_t bundle, Range rows,
               float* padded) const {
    const int64_t lanes = conv_.lanes;
    const int64_t first = bundle * kernel_.bundle_blocks();
    const int64_t end =
        std::min(first + kernel_.bundle_blocks(), kernel_.blocks());
    for (int64_t block = first; block < end; ++block) {
      WindowRoutinesFor(conv_.isa).copy(
          {.plane =
               conv_.input.floats(frame) + (image * kernel_.blocks() + block) *
                                               window_.input_pixels() * lanes,
           .plane_height = window_.y.input,
           .plane_width = window_.x.input,
           .top = rows.begin * window_.y.stride - window_.y.pad_before,
           .left = -window_.x.pad_before,
           .rows = Span(window_.y, rows.size()),
           .width = width_,
           .pixel_size = lanes,
           .out = padded + (block - first) * padded_plane()});
    }
    const int64_t pixels = rows.size() * window_.x.output;
    const int64_t out_plane = window_.output_pixels() * lanes;
    for (const BlockRun& run : kernel_.bundles[bundle]) {
      const int64_t offset =
          (image * kernel_.blocks() + run.first) * out_plane +
          rows.begin * window_.x.output * lanes;
      const GroupedPass pass = {
          .in = padded,
          .in_plane = padded_plane(),
          .pixels = std::span(pixels_).first(pixels),
          .taps = taps_,
          .group_size = kernel_.group_size,
          .first_channel = run.group % 2 * kernel_.group_size,
          .weights = Floats(conv_.filter) + run.first * kernel_.block_weights(),
          .finish = conv_.epilogue.FinishAt(frame, run.first * lanes, offset),
          .out = frame.result<float>() + offset,
          .out_plane = out_plane};
      {
        const FlushSubnormals flush;
        run.compute(pass);
      }
      conv_.epilogue.Activate(pass.out, pixels * lanes, run.count, out_plane);
    }
  }

  const GroupedConv& kernel_;
  const Convolution& conv_;
  WindowGeometry window_;
  int64_t width_;  // The pixels in a padded row.
  int64_t bands_;
  int64_t band_rows_;
  Extents pixels_;
  Extents taps_;
};

absl::StatusOr<Launch> BindGrouped(const std::shared_ptr<GroupedConv>& kernel,
                                   const ir::Operands& operands,
                                   const ir::Types& results) {
  BoundGroupedConv bound(*kernel, kernel->conv.Geometry(operands, results));
  GE_ASSIGN_OR_RETURN(const int64_t scratch, bound.ScratchBytes());
  return kernel->conv.epilogue.Complete(
      {.run = std::move(bound), .scratch_bytes = scratch}, operands, results);
}

absl::Status CheckGrouped(const ir::Node& node, const KernelContext& context) {
  GE_RETURN_IF_ERROR(Convolution::Check(node));
  return Needs(HasUnalignedGroups(AnchorOf(node), LanesOf(context.isa())),
               "equal groups that divide a block, or end in the middle of one");
}

absl::StatusOr<Binder> CreateGrouped(const ir::Node& node,
                                     KernelContext& context) {
  const ir::Node& anchor = AnchorOf(node);
  auto kernel = std::make_shared<GroupedConv>();
  GE_ASSIGN_OR_RETURN(kernel->conv, Convolution::Create(node, anchor, context));
  kernel->group_size = kernel->conv.filter_dims[1];
  for (int64_t i = 0; i * kernel->bundle_blocks() < kernel->blocks(); ++i) {
    kernel->bundles.push_back(RunsOfBundle(*kernel, i));
  }
  const int64_t count = kernel->blocks() * kernel->block_weights();
  const auto pack = [&](const GeTensor& plain) -> absl::StatusOr<GeTensor> {
    GE_ASSIGN_OR_RETURN(GeTensor packed, AllocateTensor(DT_FLOAT, {count}));
    float* const out = MutableElementsOf<float>(packed).data();
    for (const std::vector<BlockRun>& runs : kernel->bundles) {
      for (const BlockRun& run : runs) {
        PackRun(*kernel, run, Floats(plain),
                out + run.first * kernel->block_weights());
      }
    }
    return packed;
  };
  GE_ASSIGN_OR_RETURN(kernel->conv.filter,
                      context.weights.Get(*anchor.operand(1), "grouped",
                                          count * kFloatBytes, pack));
  return std::bind_front(BindGrouped, std::move(kernel));
}

}  // namespace

bool HasUnalignedGroups(const ir::Node& node, int64_t lanes) {
  const auto* conv = node.As<ir::Conv>();
  if (conv == nullptr || !node.operand(1)->constant()) return false;
  const ir::ValueType& filter = node.operand(1)->type;
  const int64_t size = filter.dim(1).value();
  return conv->groups > 1 && size > 1 && filter.dim(0) == conv->groups * size &&
         (size < lanes ? lanes % size == 0 : size % lanes == lanes / 2);
}

void AddGroupedConvKernels(KernelRegistry& registry) {
  registry.Add({.key = Float32Key("Conv", FORMAT_NC1HWC0, "grouped"),
                .check = CheckGrouped,
                .create = CreateGrouped,
                .packs_operand = IsFirstOperand,
                .packs_weights = true});
}

}  // namespace ge::cpu
