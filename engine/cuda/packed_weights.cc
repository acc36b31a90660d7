// Products by block-quantised weights, and gathers from them. The weights stay
// on the device as the model packed them.

#include <algorithm>
#include <bit>
#include <vector>

#include "engine/cuda/kernels.h"
#include "engine/cuda/layer_epilogue.h"
#include "ir/ops/block_quantized.h"
#include "ir/ops/input_range.h"

namespace ge::cuda {
namespace {

// A kernel unpacks so many neighbours at a time.
constexpr int64_t kUnpackedRun = 32;

struct PackedMatrix {
  static absl::StatusOr<PackedMatrix> Of(const ir::BlockQuantization& format,
                                         size_t scales, BoundNode& step) {
    PackedMatrix matrix = {format, step.operands[1], step.operand(scales),
                           step.operand(scales + 1)};
    if (format.levels.empty()) return matrix;
    const std::vector<float> levels(format.levels.begin(), format.levels.end());
    GE_ASSIGN_OR_RETURN(matrix.levels,
                        step.upload(MakeTensor({std::ssize(levels)}, levels)));
    return matrix;
  }

  int64_t rows() const { return weights.dims[0]; }

  // Includes packed_matrix.cuh.
  void Declare(KernelWriter& out) const {
    const int64_t pitch =
        weights.Count(1, weights.rank()) * ElementSize(weights.dtype);
    const int64_t load_bytes =
        std::min(kUnpackedRun * format.bits / 8, kOperandAlignment);
    out.Input("weights", {weights.place, DT_UINT8, {rows(), pitch}});
    out.OptionalInput("scales", scales);
    out.OptionalInput("zeros", zeros);
    out.OptionalInput("levels", levels);
    out.Type("H", weights.dtype == DT_BF16 ? "bf16" : "f16");
    out.Constant("BITS", format.bits);
    out.Flag("ALIGNED",
             format.depth % kUnpackedRun == 0 && pitch % load_bytes == 0);
    out.Flag("ONE_SCALE",
             format.block % kUnpackedRun == 0 || format.block >= format.depth);
    out.Flag("PACKED_ZEROS", zeros.dtype == DT_UINT8);
    out.Number("depth", format.depth);
    out.Number("pitch", pitch);
    out.Number("block", std::min(format.block, format.depth));
    out.Number("blocks", format.blocks());
    out.Number("zero_pitch", zeros.count() / std::max<int64_t>(rows(), 1));
    out.Include("packed_matrix.cuh");
  }

  // Finishes a kernel that has defined choose(), and fills `y` with rows.
  void Unpack(const Array& y, KernelWriter& out) const {
    Declare(out);
    out.Output("y", y);
    out.Constant("V", VectorWidth(y.dtype, format.depth));
    out.Include("unpack_rows.cuh");
    out.LaunchForEach("unpack", y.count() / format.depth *
                                    CeilDiv(format.depth, kUnpackedRun));
  }

  const ir::BlockQuantization& format;
  Array weights;
  Array scales;
  Array zeros;
  Array levels;
};

class PackedProductWriter {
 public:
  PackedProductWriter(const ir::BlockQuantizedMatMul& op,
                      const PackedMatrix& matrix, BoundNode& step)
      : op_(op),
        matrix_(matrix),
        step_(step),
        tuning_(step.tuning()),
        depth_(op.matrix.depth),
        rows_(step.operands[0].count() / depth_) {}

  absl::Status Write() {
    if (rows_ > tuning_.max_packed_rows) {
      GE_ASSIGN_OR_RETURN(const bool taken, TryUnpacking());
      if (taken) return absl::OkStatus();
      step_.commands.clear();
      step_.scratch_bytes = 0;
    }
    WritePacked();
    return absl::OkStatus();
  }

 private:
  void DeclareInput(KernelWriter& out) const {
    out.Input("x", step_.operands[0]);
    out.Number("rows", rows_);
    out.Flag("ROUND", op_.quantize_input);
    out.Float("least_range", ir::kLeastInputRange);
    out.Include("round_input.cuh");
  }

  void WritePacked() {
    const int64_t tile_rows = std::min<int64_t>(
        std::bit_ceil(static_cast<uint64_t>(rows_)), tuning_.packed_tile_rows);
    const int64_t warps = tuning_.block_threads / kWarpThreads;
    KernelWriter out(step_);
    matrix_.Declare(out);
    DeclareInput(out);
    DeclareEpilogue(step_, /*width=*/1, out);
    out.Constant("ROWS", tile_rows);
    out.Constant("COLUMNS", tuning_.packed_warp_columns);
    out.Constant("WARPS", warps);
    out.Number("columns", matrix_.rows());
    out.Include("packed_product.cuh");
    out.Launch("packed_product",
               CeilDiv(rows_, tile_rows) *
                   CeilDiv(matrix_.rows(), warps * tuning_.packed_warp_columns),
               tuning_.block_threads);
  }

  // The left operand in `dtype`, rounded if the op says so.
  Array PrepareInput(DataType dtype) {
    const Array& x = step_.operands[0];
    if (x.dtype == dtype && !op_.quantize_input) return x;
    Array prepared = step_.Scratch(dtype, {rows_, depth_});
    KernelWriter out(step_);
    out.Number("depth", depth_);
    DeclareInput(out);
    out.Output("y", prepared);
    out.Include("prepare_input.cuh");
    const int threads = tuning_.block_threads;
    out.Launch("prepare_input",
               CeilDiv(rows_ * RoundUp(depth_, kUnpackedRun), threads),
               threads);
    return prepared;
  }

  // Unpacks the matrix in slices, and has cuBLASLt multiply by each.
  absl::StatusOr<bool> TryUnpacking() {
    const Array& y = step_.results[0];
    const DataType declared = step_.types[0].dtype;
    const DataType dtype =
        declared == DT_FLOAT ? step_.settings.product_type : declared;
    if (y.dtype != dtype && y.dtype != DT_FLOAT) return false;
    const Array x = PrepareInput(dtype);
    const int64_t columns = matrix_.rows();
    // Each slice of the result then starts at an aligned address.
    const int64_t slice = std::min(RoundUp(CeilDiv(tuning_.unpacked_slice_bytes,
                                                   depth_ * ElementSize(dtype)),
                                           kOperandAlignment),
                                   columns);
    Array unpacked = step_.Scratch(dtype, {slice, depth_});
    for (int64_t first = 0; first < columns; first += slice) {
      unpacked.dims[0] = std::min(slice, columns - first);
      KernelWriter out(step_);
      out.Line("const auto choose = [&](I line, I& row) { row = ",
               out.Number(first), " + line; return true; };");
      matrix_.Unpack(unpacked, out);
      const Product product = {.dtype = dtype,
                               .result_dtype = y.dtype,
                               .tf32 = step_.settings.tf32,
                               .rows = rows_,
                               .columns = unpacked.dims[0],
                               .depth = depth_,
                               .transpose_b = true,
                               .result_gap = columns - unpacked.dims[0]};
      Place result = y.place;
      result.offset += first * ElementSize(y.dtype);
      GE_ASSIGN_OR_RETURN(
          const bool taken,
          step_.TryLibrary(product, {x.place, unpacked.place}, result));
      if (!taken) return false;
    }
    WriteEpiloguePass(step_);
    return true;
  }

  const ir::BlockQuantizedMatMul& op_;
  const PackedMatrix& matrix_;
  BoundNode& step_;
  const Tuning& tuning_;
  const int64_t depth_;
  const int64_t rows_;
};

}  // namespace

absl::Status WritePackedProduct(BoundNode& step) {
  const auto& op = *LayerOf(step).base()->As<ir::BlockQuantizedMatMul>();
  GE_ASSIGN_OR_RETURN(const PackedMatrix matrix,
                      PackedMatrix::Of(op.matrix, Layer::kScales, step));
  return PackedProductWriter(op, matrix, step).Write();
}

absl::Status WritePackedGather(BoundNode& step) {
  const auto& op = *step.node.As<ir::BlockQuantizedGather>();
  GE_ASSIGN_OR_RETURN(const PackedMatrix matrix,
                      PackedMatrix::Of(op.matrix, /*scales=*/2, step));
  KernelWriter out(step);
  DeclareIndices(step.operands[0], out);
  out.Line("const auto choose = [&](I line, I& row) { return pick(line, ",
           out.Number(matrix.rows()), ", row); };");
  matrix.Unpack(step.results[0], out);
  return absl::OkStatus();
}

}  // namespace ge::cuda
