// Matrix products. cuBLASLt takes what it can, and a plain kernel the rest.

#include <algorithm>
#include <array>
#include <utility>

#include "engine/cuda/kernels.h"
#include "engine/cuda/layer_epilogue.h"
#include "engine/cuda/sweep.h"
#include "ir/ops/contractions.h"

namespace ge::cuda {
namespace {

// The axes over which a product is repeated.
struct Batches {
  Extents dims;
  Extents a_strides;
  Extents b_strides;
};

void WriteTiledProduct(const Product& product, const Batches& batches,
                       BoundNode& step) {
  const int tile = step.tuning().product_tile;
  KernelWriter out(step);
  out.Input("a", step.operands[0]);
  out.Input("b", step.operands[1]);
  DeclareEpilogue(step, 1, out);
  out.Constant("TILE", tile);
  out.Constant("RANK", std::ssize(batches.dims));
  out.Number("rows", product.rows);
  out.Number("columns", product.columns);
  out.Number("depth", product.depth);
  out.Numbers("a_paces", product.transpose_a ? Extents{1, product.rows}
                                             : Extents{product.depth, 1});
  out.Numbers("b_paces", product.transpose_b ? Extents{1, product.depth}
                                             : Extents{product.columns, 1});
  out.Numbers("dims", batches.dims);
  out.Numbers("a_strides", batches.a_strides);
  out.Numbers("b_strides", batches.b_strides);
  out.Include("product.cuh");
  out.Launch("product",
             Array{.dims = batches.dims}.count() * CeilDiv(product.rows, tile) *
                 CeilDiv(product.columns, tile),
             tile * tile);
}

}  // namespace

absl::Status WriteProduct(BoundNode& step) {
  const ir::MatMul& op = *LayerOf(step).base()->As<ir::MatMul>();
  Array a = step.operands[0];
  Array b = step.operands[1];
  Product product = {.transpose_a = op.transpose_a && a.rank() > 1,
                     .transpose_b = op.transpose_b && b.rank() > 1};
  if (a.rank() == 1) a.dims.insert(a.dims.begin(), 1);
  if (b.rank() == 1) b.dims.push_back(1);
  product.rows = a.dims[a.rank() - (product.transpose_a ? 1 : 2)];
  product.depth = a.dims[a.rank() - (product.transpose_a ? 2 : 1)];
  product.columns = b.dims[b.rank() - (product.transpose_b ? 2 : 1)];

  const int64_t rank = std::max(a.rank(), b.rank());
  const Extents& result = step.results[0].dims;
  Batches batches = {{result.begin(), result.begin() + rank - 2},
                     Broadcast(a, rank).strides,
                     Broadcast(b, rank).strides};
  MergeAxes(batches.dims, std::array{&batches.a_strides, &batches.b_strides});
  if (batches.dims.size() == 1) {
    // A batch of matrices that share their weights is treated as one tall
    // matrix.
    if (batches.b_strides[0] == 0 && !product.transpose_a) {
      product.rows *= std::exchange(batches.dims[0], 1);
    }
    product.batch = batches.dims[0];
    product.a_stride = batches.a_strides[0];
    product.b_stride = batches.b_strides[0];
    GE_ASSIGN_OR_RETURN(const bool taken, OfferLayer(product, step));
    if (taken) return absl::OkStatus();
  }
  WriteTiledProduct(product, batches, step);
  return absl::OkStatus();
}

}  // namespace ge::cuda
