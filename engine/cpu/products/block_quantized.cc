// Products with weights that are quantised in blocks, and stay packed. For a
// few rows they are expanded in registers, and for many a pass at a time.
#include "ir/ops/block_quantized.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "base/floating_point.h"
#include "engine/cpu/products/block_quantized_simd.h"
#include "engine/cpu/products/kernels.h"
#include "engine/cpu/products/strided_product.h"

namespace ge::cpu {
namespace {

struct BlockQuantizedKernel {
  int64_t width() const { return tiles.panel_width; }
  int64_t digits() const { return kQuantizedWordBits / op.bits; }  // In a word.
  int64_t words() const { return CeilDiv(op.depth, digits()); }

  QuantizedPanel PanelAt(int64_t column) const {
    return {.words = ElementsOf<uint16_t>(weights).data() + column * row_words,
            .scales = Floats(scales) + column * op.blocks(),
            .zeros = Floats(zeros) + (has_zeros ? column * op.blocks() : 0),
            .zeros_stride = has_zeros ? width() : 0,
            .block_words = op.block / digits()};
  }

  // `buffer` has room for one pass over a panel.
  void Multiply(const Frame& frame, Range rows, Range panel_columns,
                float* buffer) const {
    const FlushSubnormals flush;
    const QuantizedPanel panel = PanelAt(panel_columns.begin);
    const float* const a = frame.operand<float>(0) + rows.begin * op.depth;
    float* const c =
        frame.result<float>() + rows.begin * columns + panel_columns.begin;
    if (rows.size() <= kMaxQuantizedRows && op.depth % digits() == 0) {
      return loops.multiply(panel, words(), a, rows.size(),
                            panel_columns.size(), c, columns);
    }
    // With few tiles, reading the pass back is much of the work, so it is kept
    // short enough for the L1 cache.
    const int64_t pass = rows.size() > 4 * kStridedTileRows ? kPassDepth : 64;
    for (int64_t k = 0; k < op.depth; k += pass) {
      const int64_t end = std::min(k + pass, op.depth);
      loops.expand(panel, k / digits(), CeilDiv(end, digits()), buffer);
      tiles.multiply_tiles({.rows = rows.size(),
                            .columns = panel_columns.size(),
                            .depth = end - k,
                            .a = {.data = a + k, .row_stride = op.depth},
                            .b = {.data = buffer},
                            .c = {.data = c, .row_stride = columns},
                            .b_rows = buffer_rows.data(),
                            .accumulates = k > 0});
    }
  }

  absl::StatusOr<Launch> Bind(const ir::Operands& /*operands*/,
                              const ir::Types& results) const {
    constexpr int64_t kMaxTaskRows = 32 * kStridedTileRows;
    const int64_t rows = Product(StoredDims(results[0])) / columns;
    const int64_t task_rows =
        RoundUp(CeilDiv(rows, CeilDiv(rows, kMaxTaskRows)), kStridedTileRows);
    const int64_t buffer_size = kPassDepth * width();
    const auto run = [this, rows, task_rows, buffer_size](const Frame& frame) {
      ForTasks(frame.pool, CeilDiv(rows, task_rows) * CeilDiv(columns, width()),
               rows * columns * words(), [&](int64_t index, int worker) {
                 const Range panel = TakeBlock(index, columns, width());
                 Multiply(frame, TakeBlock(index, rows, task_rows), panel,
                          reinterpret_cast<float*>(frame.scratch) +
                              worker * buffer_size);
               });
      return absl::OkStatus();
    };
    return Launch{.run = run,
                  .scratch_bytes = threads * buffer_size * kFloatBytes};
  }

  ir::BlockQuantizedMatMul op;
  const QuantizedLoops& loops;
  const ProductLoops& tiles;
  int threads;
  int64_t columns;
  int64_t row_words;  // For each column, with any padding.
  bool has_zeros;
  Extents buffer_rows = EvenlySpacedRows(width());
  GeTensor weights;
  GeTensor scales;
  GeTensor zeros;
};

// Zero points of [N, blocks] as floats.
absl::StatusOr<GeTensor> RealZeros(const GeTensor& zeros,
                                   const ir::BlockQuantizedMatMul& op) {
  if (TypeOf(zeros) == DT_FLOAT) return zeros;
  const Extents dims = DimsOf(zeros);
  GE_ASSIGN_OR_RETURN(GeTensor real,
                      AllocateTensor(DT_FLOAT, {dims[0], op.blocks()}));
  float* out = MutableElementsOf<float>(real).data();
  for (int64_t column = 0; column < dims[0]; ++column) {
    const uint8_t* bytes = &ElementsOf<uint8_t>(zeros)[column * dims[1]];
    for (int64_t bit = 0; bit < op.blocks() * op.bits; bit += op.bits) {
      *out++ =
          static_cast<float>(bytes[bit / 8] >> bit % 8 & ((1 << op.bits) - 1));
    }
  }
  return real;
}

absl::StatusOr<GeTensor> AsWords(const GeTensor& bytes) {
  const Extents dims = DimsOf(bytes);
  GE_ASSIGN_OR_RETURN(GeTensor words,
                      AllocateTensor(DT_UINT16, {dims[0], dims[1] / 2}));
  std::ranges::copy(ElementsOf<uint8_t>(bytes),
                    MutableElementsOf<uint8_t>(words).begin());
  return words;
}

absl::Status CheckBlockQuantized(const ir::Node& node,
                                 const KernelContext& /*context*/) {
  const auto& op = *node.As<ir::BlockQuantizedMatMul>();
  const ir::Value* zeros = node.operand(3);
  GE_RETURN_IF_ERROR(Needs(node.result()->type.dtype == DT_FLOAT &&
                               (!zeros || zeros->type.dtype == DT_FLOAT ||
                                zeros->type.dtype == DT_UINT8),
                           "float32"));
  GE_RETURN_IF_ERROR(Needs(node.operand(1)->constant() &&
                               node.operand(2)->constant() &&
                               (!zeros || zeros->constant()),
                           "constant weights, scales and zero points"));
  const ir::ValueType& weights = node.operand(1)->type;
  return Needs(weights.dim(0) != 0 && weights.dim(1).value() % 2 == 0 &&
                   op.block % (kQuantizedWordBits / op.bits) == 0,
               "columns and blocks of whole 16-bit words");
}

absl::StatusOr<Binder> CreateBlockQuantized(const ir::Node& node,
                                            KernelContext& context) {
  const auto& op = *node.As<ir::BlockQuantizedMatMul>();
  const Extents dims = StoredDims(node.operand(1)->type);
  auto kernel = std::make_shared<BlockQuantizedKernel>(BlockQuantizedKernel{
      .op = op,
      .loops = QuantizedLoopsFor(context.isa(), op.bits),
      .tiles = ProductLoopsFor(context.isa(), LoopType::kFloat32),
      .threads = context.pool.threads(),
      .columns = dims[0],
      .row_words = dims[1] / 2,
      .has_zeros = node.operand(3) != nullptr});
  const int64_t width = kernel->width();
  const auto in_panels = [&](size_t operand, int64_t column_bytes,
                             engine::WeightCache::Packer convert) {
    return context.weights.Get(
        *node.operand(operand),
        StrCat("quantised panels ", operand, " ", op.bits, " ", op.blocks()),
        RoundUp(dims[0], width) * column_bytes,
        [&](const GeTensor& given) -> absl::StatusOr<GeTensor> {
          GE_ASSIGN_OR_RETURN(const GeTensor plain, convert(given));
          return Pack(plain, DimsOf(plain),
                      {BlocksOf(0, width), WholeAxis(1), WithinBlock(0, width)},
                      context);
        });
  };
  const int64_t scale_bytes = op.blocks() * kFloatBytes;
  GE_ASSIGN_OR_RETURN(kernel->weights, in_panels(1, dims[1], AsWords));
  GE_ASSIGN_OR_RETURN(kernel->scales,
                      in_panels(2, scale_bytes, [](const GeTensor& scales) {
                        return absl::StatusOr<GeTensor>(scales);
                      }));
  if (kernel->has_zeros) {
    GE_ASSIGN_OR_RETURN(kernel->zeros,
                        in_panels(3, scale_bytes, [&](const GeTensor& zeros) {
                          return RealZeros(zeros, op);
                        }));
  } else {
    kernel->zeros = MakeTensor(
        {width}, std::vector(width, static_cast<float>(1 << (op.bits - 1))));
  }
  return std::bind_front(&BlockQuantizedKernel::Bind, std::move(kernel));
}

}  // namespace

void AddBlockQuantizedKernels(KernelRegistry& registry) {
  registry.Add({.key = Float32Key("BlockQuantizedMatMul", FORMAT_ND, "panels"),
                .check = CheckBlockQuantized,
                .create = CreateBlockQuantized,
                .packs_weights = true});
}

}  // namespace ge::cpu
