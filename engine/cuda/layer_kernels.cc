// Products, convolutions and pools. A library takes what it can, with as much
// of the epilogue as it can, and generated kernels do the rest.

#include <algorithm>
#include <utility>

#include "base/logging.h"
#include "engine/cuda/kernels.h"
#include "engine/cuda/layer.h"
#include "engine/cuda/sweep.h"
#include "ir/ops/activations.h"
#include "ir/ops/contractions.h"
#include "ir/ops/pooling.h"

namespace ge::cuda {
namespace {

using Activation = Epilogue::Activation;

const Layer& LayerOf(const BoundNode& step) { return *Layer::Of(&step.node); }

// Declares y, the type T, and finish(lanes, at, column), which applies the
// epilogue to V sums and stores them.
void DeclareFinish(BoundNode& step, int width, KernelWriter& out) {
  const ir::OpPtr& activation = LayerOf(step).activation();
  const std::string lane = "lanes[k]";
  out.OptionalInput("bias", step.operand(Layer::kBias));
  out.OptionalInput("residual", step.operand(Layer::kResidual));
  out.Output("y", step.results[0]);
  out.Type("T", ComputedType(step.results[0].dtype));
  out.Constant("V", width);
  out.Code(R"cuda(
  const auto finish = [&](T (&lanes)[V], I at, I column) {
    T terms[V];
    if (has_bias) {
      Load(terms, bias + column);
      EACH(k, V) lanes[k] += terms[k];
    }
    if (has_residual) {
      Load(terms, residual + at);
      EACH(k, V) lanes[k] += terms[k];
    }
)cuda");
  if (activation) {
    out.Line("  EACH(k, V) lanes[k] = ", Expression(*activation, {&lane, 1}),
             ";");
  }
  out.Line("  Store(y + at, lanes);");
  out.Line("};");
}

// Applies the epilogue to the sums that a library has left in the result.
void WriteEpilogue(BoundNode& step) {
  const Array& y = step.results[0];
  const int64_t columns = y.dims.empty() ? 1 : y.dims.back();
  const int width = VectorWidth(y.dtype, columns);
  KernelWriter out(step);
  DeclareFinish(step, width, out);
  out.Number("columns", columns);
  out.Code(R"cuda(
  T sums[V];
  Load(sums, y + i * V);
  finish(sums, i * V, i * V % columns);
)cuda");
  out.LaunchForEach("epilogue", y.count() / width);
}

// Returns nothing if the libraries lack the layer's activation.
std::optional<Epilogue> LibraryEpilogue(const BoundNode& step) {
  Epilogue epilogue = {
      .bias = static_cast<bool>(step.operand(Layer::kBias)),
      .residual = static_cast<bool>(step.operand(Layer::kResidual))};
  const ir::OpPtr& activation = LayerOf(step).activation();
  if (!activation) return epilogue;
  const auto* gelu = activation->As<ir::Gelu>();
  if (!activation->As<ir::Relu>() && !(gelu && gelu->approximate)) {
    return std::nullopt;
  }
  epilogue.activation = gelu ? Activation::kTanhGelu : Activation::kRelu;
  return epilogue;
}

// Offers a Product or a Convolution to its library, first with the epilogue and
// then without. Returns whether the library took it.
template <typename Problem>
absl::StatusOr<bool> TryLibrary(Problem problem, BoundNode& step) {
  problem.dtype = step.results[0].dtype;
  problem.tf32 = step.settings.tf32;
  if (!IsFloat(problem.dtype) || problem.dtype == DT_DOUBLE ||
      step.operands[0].count() == 0 || step.operands[1].count() == 0) {
    return false;
  }
  const bool has_epilogue = LayerOf(step).activation() ||
                            step.operand(Layer::kBias) ||
                            step.operand(Layer::kResidual);
  const std::optional<Epilogue> epilogue = LibraryEpilogue(step);
  for (const bool fused : {true, false}) {
    if (fused && (!has_epilogue || !epilogue)) continue;
    problem.epilogue = fused ? *epilogue : Epilogue();
    auto call = step.stream.Prepare(problem);
    if (absl::IsUnimplemented(call.status())) {
      Log(Severity::kInfo,
          StrCat(Describe(step.node), ": ", call.status().message()));
      continue;
    }
    if (!call.ok()) return call.status();
    step.commands.push_back(
        {.places = {step.operands[0].place, step.operands[1].place,
                    fused ? step.operand(Layer::kBias).place : Place(),
                    fused ? step.operand(Layer::kResidual).place : Place(),
                    step.results[0].place},
         .call = *std::move(call)});
    if (has_epilogue && !fused) WriteEpilogue(step);
    return true;
  }
  return false;
}

// The axes over which a product is repeated.
struct Batches {
  Extents dims;
  Extents a_strides;
  Extents b_strides;
};

void WriteTiledProduct(const Product& product, const Batches& batches,
                       BoundNode& step) {
  // A tile has one thread for each element, which makes a block of 256 threads.
  constexpr int kTile = 16;
  KernelWriter out(step);
  out.Input("a", step.operands[0]);
  out.Input("b", step.operands[1]);
  DeclareFinish(step, 1, out);
  out.Constant("TILE", kTile);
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
  out.Code(R"cuda(
  __shared__ T as[TILE][TILE + 1], bs[TILE][TILE + 1];
  const int u = threadIdx.x / TILE, v = threadIdx.x % TILE;
  I batch = blockIdx.x, a_at = 0, b_at = 0;
  const I column = Peel(batch, (columns + TILE - 1) / TILE) * TILE + v;
  const I row = Peel(batch, (rows + TILE - 1) / TILE) * TILE + u;
  const I at = (batch * rows + row) * columns + column;
  EACH(k, RANK) {
    const I coordinate = Peel(batch, dims[RANK - 1 - k]);
    a_at += coordinate * a_strides[RANK - 1 - k];
    b_at += coordinate * b_strides[RANK - 1 - k];
  }
  T sum[1] = {};
  for (I first = 0; first < depth; first += TILE) {
    as[u][v] = row < rows && first + v < depth
        ? Widen(a[a_at + row * a_paces[0] + (first + v) * a_paces[1]]) : T(0);
    bs[u][v] = column < columns && first + u < depth
        ? Widen(b[b_at + (first + u) * b_paces[0] + column * b_paces[1]]) : T(0);
    __syncthreads();
    EACH(k, TILE) sum[0] = T(Wrap(sum[0]) + Wrap(as[u][k]) * Wrap(bs[k][v]));
    __syncthreads();
  }
  if (row < rows && column < columns) finish(sum, at, column);
)cuda");
  out.Launch("product",
             Array{.dims = batches.dims}.count() *
                 CeilDiv(product.rows, kTile) * CeilDiv(product.columns, kTile),
             kTile * kTile);
}

std::span<const int64_t> Spatial(const Array& image) {
  return std::span(image.dims).subspan(1, image.rank() - 2);
}

std::vector<ir::WindowAxis> WindowAxes(const BoundNode& step) {
  const ir::Op& op = *LayerOf(step).base();
  const auto input = Spatial(step.operands[0]);
  if (const auto* pool = op.As<ir::MaxPool>()) {
    return pool->window.Resolve(input, pool->size);
  }
  if (const auto* pool = op.As<ir::AveragePool>()) {
    return pool->window.Resolve(input, pool->size);
  }
  return op.As<ir::Conv>()->window.Resolve(input, Spatial(step.operands[1]));
}

// Each thread computes V channels of one output pixel. This text opens the loop
// over the window. The code after it runs for each tap inside the image, whose
// channels start at `cell`.
constexpr std::string_view kWindowStart = R"cuda(
  I image = i;
  const I channel = Peel(image, outputs / V) * V;
  J corner[AXES];
  EACH(k, AXES) {
    const int axis = AXES - 1 - k;
    corner[axis] = J(Peel(image, output[axis]) * stride[axis] - before[axis]);
  }
  T sums[V], lanes[V], weights[V];
  EACH(k, V) sums[k] = start;
  int cells = 0, padded_cells = 0;
#pragma unroll UNROLL
  for (int tap = 0; tap < TAPS; ++tap) {
    I cell = image;
    bool inside = true, padded = true;
    EACH(axis, AXES) {
      const J at = corner[axis] + tap / pace[axis] % size[axis] * J(dilation[axis]);
      inside &= at >= 0 && at < J(input[axis]);
      padded &= at < J(input[axis] + after[axis]);
      cell = cell * input[axis] + I(at);
    }
    padded_cells += padded;
    if (!inside) continue;
    ++cells;
    cell *= inputs;
)cuda";

constexpr std::string_view kDepthwiseTap = R"cuda(
    Load(lanes, x + (cell + channel));
    Load(weights, filter + (tap * outputs + channel));
    EACH(k, V) sums[k] += lanes[k] * weights[k];
)cuda";

constexpr std::string_view kDenseTap = R"cuda(
    cell += channel / group_outputs * group_inputs;
    for (I c = 0; c < group_inputs; ++c) {
      sums[0] = T(Wrap(sums[0]) + Wrap(Widen(x[cell + c])) *
          Wrap(Widen(filter[(channel * TAPS + tap) * group_inputs + c])));
    }
)cuda";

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
    GE_ASSIGN_OR_RETURN(const bool taken, TryLibrary(product, step));
    if (taken) return absl::OkStatus();
  }
  WriteTiledProduct(product, batches, step);
  return absl::OkStatus();
}

absl::Status WriteConvolution(BoundNode& step) {
  const std::vector<ir::WindowAxis> axes = WindowAxes(step);
  const Array& x = step.operands[0];
  const Array& y = step.results[0];
  const bool is_pointwise =
      step.operands[1].dims.back() == x.dims.back() &&
      std::ranges::all_of(axes, [](const ir::WindowAxis& axis) {
        return axis.size == 1 && axis.stride == 1 && axis.pad_before == 0 &&
               axis.output == axis.input;
      });
  bool taken = false;
  if (is_pointwise) {
    const Product product = {.rows = x.Count(0, x.rank() - 1),
                             .columns = y.dims.back(),
                             .depth = x.dims.back(),
                             .transpose_b = true};
    GE_ASSIGN_OR_RETURN(taken, TryLibrary(product, step));
  }
  if (!taken && axes.size() == 2) {
    const auto listed = [](const Array& array) {
      const Extents& dims = array.dims;
      return std::array{dims[0], dims[3], dims[1], dims[2]};
    };
    Convolution convolution = {.input = listed(x),
                               .filter = listed(step.operands[1]),
                               .output = listed(y)};
    for (size_t j = 0; j < axes.size(); ++j) {
      const ir::WindowAxis& axis = axes[j];
      // The library works out the output's extent, and rounds it down.
      const int64_t reach = (axis.output - 1) * axis.stride +
                            (axis.size - 1) * axis.dilation + 1 -
                            axis.pad_before - axis.input;
      convolution.strides[j] = axis.stride;
      convolution.dilations[j] = axis.dilation;
      convolution.pads_before[j] = axis.pad_before;
      convolution.pads_after[j] =
          std::clamp(axis.pad_before, reach, reach + axis.stride - 1);
    }
    GE_ASSIGN_OR_RETURN(taken, TryLibrary(convolution, step));
  }
  return taken ? absl::OkStatus() : WriteWindow(step);
}

absl::Status WriteWindow(BoundNode& step) {
  // Windows up to 7 by 7 are unrolled. The limit only bounds the code's size.
  constexpr int64_t kMaxUnrolledTaps = 49;
  const Layer& layer = LayerOf(step);
  const auto* conv = layer.base()->As<ir::Conv>();
  const auto* average = layer.base()->As<ir::AveragePool>();
  const bool dense = conv != nullptr && !layer.depthwise();
  const Array& x = step.operands[0];
  const Array& y = step.results[0];
  const std::vector<ir::WindowAxis> axes = WindowAxes(step);
  const auto each = [&](int64_t ir::WindowAxis::* field) {
    Extents values;
    for (const ir::WindowAxis& axis : axes) values.push_back(axis.*field);
    return values;
  };
  const Array window = {.dims = each(&ir::WindowAxis::size)};
  if (window.count() > INT32_MAX) {
    return ResourceExhausted("a window of ", window.count(),
                             " cells is too large");
  }
  Extents paces;
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    paces.push_back(window.Count(axis + 1, window.rank()));
  }

  const int width = dense ? 1 : VectorWidth(x.dtype, y.dims.back());
  KernelWriter out(step);
  out.Input("x", x);
  DeclareFinish(step, width, out);
  out.Constant("AXES", window.rank());
  out.Constant("TAPS", window.count());
  out.Constant("UNROLL", dense || window.count() > kMaxUnrolledTaps
                             ? 1
                             : std::max<int64_t>(window.count(), 1));
  out.Number("inputs", x.dims.back());
  out.Number("outputs", y.dims.back());
  out.Numbers("input", each(&ir::WindowAxis::input));
  out.Numbers("output", each(&ir::WindowAxis::output));
  out.Numbers("stride", each(&ir::WindowAxis::stride));
  out.Numbers("dilation", each(&ir::WindowAxis::dilation));
  out.Numbers("before", each(&ir::WindowAxis::pad_before));
  out.Numbers("after", each(&ir::WindowAxis::pad_after));
  out.Line("constexpr int size[] = {", StrJoin(window.dims, ", "),
           "}, pace[] = {", StrJoin(paces, ", "), "};");
  out.Line("const T start = ", conv || average ? "0" : "Lowest<T>()", ";");
  out.Code(kWindowStart);
  if (conv != nullptr) {
    out.Input("filter", step.operands[1]);
    out.Number("group_inputs", x.dims.back() / conv->groups);
    out.Number("group_outputs", y.dims.back() / conv->groups);
    out.Code(dense ? kDenseTap : kDepthwiseTap);
  } else {
    out.Line("  Load(lanes, x + (cell + channel));");
    out.Line("  EACH(k, V) sums[k] = ",
             average ? "sums[k] + lanes[k]" : "Max(sums[k], lanes[k])", ";");
  }
  out.Line("}");
  if (average != nullptr) {
    out.Line("if (cells > 0) EACH(k, V) sums[k] /= T(",
             average->count_padding ? "padded_cells" : "cells", ");");
  }
  out.Line("finish(sums, i * V, channel);");
  out.LaunchForEach(conv ? "convolution" : "pool", y.count() / width);
  return absl::OkStatus();
}

}  // namespace ge::cuda
