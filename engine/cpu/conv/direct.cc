// Any two-dimensional convolution, as a product whose rows are output pixels
// and whose inner dimension is read in place from the input.
#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "engine/cpu/conv/convolution.h"
#include "engine/cpu/gemm/product.h"

namespace ge::cpu {
namespace {

using ir::Node;

// An image with so few channels is read as it is: blocks would be mostly
// padding.
constexpr int64_t kMaxPlainChannels = 4;

struct DirectConv {
  Convolution conv;
  const Microkernel* microkernel;
  const Microkernel* sparse_microkernel = nullptr;  // If groups are merged.
  FilterShape shape;                                // After merging.

  absl::StatusOr<Launch> Bind(const ir::Operands& operands,
                              const ir::Types& results) const;
};

struct BoundDirectConv {
  const DirectConv& kernel;
  PaddedInput padded;
  ProductSchedule schedule;
  // Merged groups use this schedule on an input that is not finite, since their
  // filler would carry NaN from one group to the others.
  std::optional<ProductSchedule> sparse_schedule;
  int64_t output_pixels;
  int64_t padded_bytes;  // At the start of scratch memory.

  absl::Status operator()(const Frame& frame) const {
    const Convolution& conv = kernel.conv;
    const FilterShape& shape = kernel.shape;
    const float* input = padded.Prepare(frame, conv.input.floats(frame));
    const int64_t group_size =
        CeilDiv(shape.inputs, shape.block) * padded.plane_size();
    const int64_t columns = RoundUp(shape.outputs, conv.lanes);
    const int64_t group_weights =
        std::ssize(ElementsOf<float>(conv.filter)) / shape.groups;
    const ProductSchedule& chosen =
        sparse_schedule && !padded.IsFinite(frame, input) ? *sparse_schedule
                                                          : schedule;
    chosen.Run(
        frame, conv.epilogue, std::nullopt,
        [&](int64_t batch) {
          const int64_t group = batch % shape.groups;
          return ProductOperands{input + batch * group_size,
                                 Floats(conv.filter) + group * group_weights,
                                 batch * columns * output_pixels,
                                 group * columns};
        },
        frame.scratch + padded_bytes);
    return absl::OkStatus();
  }
};

absl::StatusOr<Launch> DirectConv::Bind(const ir::Operands& operands,
                                        const ir::Types& results) const {
  const WindowGeometry window = conv.Geometry(operands, results);
  const ir::WindowAxis& y = window.y;
  const ir::WindowAxis& x = window.x;
  const int64_t pixel = shape.block / microkernel->elements_per_word;
  const PaddedInput padded(window, pixel,
                           CeilDiv(conv.input_channels(), shape.block),
                           *microkernel, conv.isa);
  GE_ASSIGN_OR_RETURN(const int64_t copy_bytes, padded.ScratchBytes());

  ProductShape product = {
      .batches = window.batch * shape.groups,
      .rows = window.output_pixels(),
      .columns = RoundUp(shape.outputs, conv.lanes),
      .panel_rows = CeilDiv(shape.inputs, shape.block) * shape.taps * pixel,
      .segments = padded.Segments(shape.inputs, {y.size, x.size},
                                  {y.dilation, x.dilation}),
      .a_offsets = padded.WindowOffsets(window),
      .a_stride = pixel,
      .c_row_stride = conv.lanes,
      .c_vector_stride = window.output_pixels() * conv.lanes};
  BoundDirectConv bound = {
      .kernel = *this,
      .padded = padded,
      .schedule = {product, *microkernel, conv.blocking, conv.threads,
                   conv.pairing},
      .output_pixels = window.output_pixels(),
      .padded_bytes = RoundUp(copy_bytes, kMaxLanes * kFloatBytes)};
  const int64_t scratch_bytes =
      bound.padded_bytes + bound.schedule.scratch_bytes();
  if (sparse_microkernel != nullptr) {
    bound.sparse_schedule.emplace(std::move(product), *sparse_microkernel,
                                  conv.blocking, conv.threads);
  }
  return conv.epilogue.Complete(
      {.run = std::move(bound), .scratch_bytes = scratch_bytes}, operands,
      results);
}

bool PacksOperand(const Node& node, size_t index) {
  const ir::ValueType& input = node.operand(0)->type;
  return index == 0 &&
         (input.storage || input.dim(1).value() > kMaxPlainChannels);
}

absl::Status CheckDirect(const Node& node, const KernelContext& /*context*/) {
  return Convolution::Check(node);
}

absl::Status CheckDirectBfloat16(const Node& node,
                                 const KernelContext& context) {
  GE_RETURN_IF_ERROR(NeedsBfloat16(context));
  GE_RETURN_IF_ERROR(Convolution::Check(node));
  GE_RETURN_IF_ERROR(
      Needs(!MergesGroups(AnchorOf(node), LanesOf(context.isa())),
            "groups of whole blocks"));
  const ir::ValueType& input = AnchorOf(node).operand(0)->type;
  const int64_t channels = input.dim(1).value();
  // The last word would have a padding lane, which may hold NaN.
  return Needs(channels > kMaxPlainChannels && channels % 2 == 0,
               "an even number of channels in blocks");
}

absl::StatusOr<Binder> CreateDirect(Arithmetic arithmetic, const Node& node,
                                    KernelContext& context) {
  const Node& anchor = AnchorOf(node);
  auto kernel = std::make_shared<DirectConv>();
  GE_ASSIGN_OR_RETURN(kernel->conv, Convolution::Create(node, anchor, context));
  const Convolution& conv = kernel->conv;
  const Microkernel& microkernel = MicrokernelFor(context, arithmetic);
  kernel->microkernel = &microkernel;
  FilterShape& shape = kernel->shape = MergedShape(anchor, conv.lanes);
  if (!anchor.operand(0)->type.storage) shape.block = 1;
  GE_RETURN_IF_ERROR(
      Needs(shape.block >= microkernel.elements_per_word, "blocks"));

  GE_RETURN_IF_ERROR(
      kernel->conv.PackDirectOrPair(anchor, shape, microkernel, context));
  if (arithmetic == Arithmetic::kFloat32 && shape.groups != conv.op.groups) {
    kernel->sparse_microkernel =
        &MicrokernelFor(context, Arithmetic::kSparseFloat32);
  }
  return std::bind_front(&DirectConv::Bind, std::move(kernel));
}

}  // namespace

void AddConvKernels(KernelRegistry& registry) {
  const auto add = [&](engine::KernelKey key, auto check,
                       Arithmetic arithmetic) {
    registry.Add({.key = std::move(key),
                  .check = check,
                  .create = std::bind_front(CreateDirect, arithmetic),
                  .packs_operand = PacksOperand,
                  .packs_weights = true});
  };
  add(Float32Key("Conv", FORMAT_NC1HWC0, "direct"), CheckDirect,
      Arithmetic::kFloat32);
  add(KeyOf("Conv", DT_BF16, FORMAT_NC1HWC0, "direct_bf16"),
      CheckDirectBfloat16, Arithmetic::kBfloat16);
}

}  // namespace ge::cpu
