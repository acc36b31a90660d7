#include "engine/cuda/layer_epilogue.h"

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "engine/cuda/kernels.h"
#include "formats/cast.h"
#include "ir/ops/activations.h"

namespace ge::cuda {
namespace {

using Activation = Epilogue::Activation;

bool HasEpilogue(const BoundNode& step) {
  return LayerOf(step).activation() || step.operand(Layer::kBias) ||
         step.operand(Layer::kResidual);
}

// Returns nothing if the libraries lack the layer's activation, or a term does
// not have the result's type.
std::optional<Epilogue> LibraryEpilogue(const BoundNode& step) {
  const Array bias = step.operand(Layer::kBias);
  const Array residual = step.operand(Layer::kResidual);
  for (const Array& term : {bias, residual}) {
    if (term && term.dtype != step.results[0].dtype) return std::nullopt;
  }
  Epilogue epilogue = {static_cast<bool>(bias), static_cast<bool>(residual)};
  const ir::OpPtr& activation = LayerOf(step).activation();
  if (!activation) return epilogue;
  const auto* gelu = activation->As<ir::Gelu>();
  if (!activation->As<ir::Relu>() && !(gelu && gelu->approximate)) {
    return std::nullopt;
  }
  epilogue.activation = gelu ? Activation::kTanhGelu : Activation::kRelu;
  return epilogue;
}

absl::StatusOr<Array> ZeroBias(BoundNode& step) {
  const Array& y = step.results[0];
  const int64_t columns = y.dims.back();
  GE_ASSIGN_OR_RETURN(
      const GeTensor zeros,
      CastTensor(MakeTensor({columns}, std::vector<float>(columns)), y.dtype));
  return step.upload(zeros);
}

template <typename Kind>
absl::StatusOr<bool> Offer(Kind problem, BoundNode& step) {
  const Array& a = step.operands[0];
  const Array& b = step.operands[1];
  const Place& result = step.results[0].place;
  problem.dtype = a.dtype;
  problem.tf32 = step.settings.tf32;
  if (!IsFloat(a.dtype) || a.dtype == DT_DOUBLE || b.dtype != a.dtype ||
      a.count() == 0 || b.count() == 0) {
    return false;
  }
  const std::optional<Epilogue> epilogue = LibraryEpilogue(step);
  if (epilogue && HasEpilogue(step)) {
    Kind fused = problem;
    fused.epilogue = *epilogue;
    Array bias = step.operand(Layer::kBias);
    // None of cuDNN's precompiled engines has an epilogue without a bias.
    if (std::is_same_v<Kind, Convolution> && !bias) {
      GE_ASSIGN_OR_RETURN(bias, ZeroBias(step));
      fused.epilogue.bias = true;
    }
    const Place residual = step.operand(Layer::kResidual).place;
    GE_ASSIGN_OR_RETURN(
        const bool taken,
        step.TryLibrary(fused, {a.place, b.place, bias.place, residual},
                        result));
    if (taken) return true;
  }
  // The epilogue may bring a sum back into the range of a declared 16-bit
  // float.
  Array sums = step.results[0];
  if constexpr (std::is_same_v<Kind, Product>) {
    if (HasEpilogue(step) && sums.dtype != DT_FLOAT &&
        step.types[0].dtype != DT_FLOAT) {
      sums = step.Scratch(DT_FLOAT, sums.dims);
      problem.result_dtype = DT_FLOAT;
    }
  }
  GE_ASSIGN_OR_RETURN(const bool taken,
                      step.TryLibrary(problem, {a.place, b.place}, sums.place));
  if (taken) WriteEpiloguePass(step, sums.place.in_scratch ? sums : Array());
  return taken;
}

}  // namespace

void DeclareEpilogue(BoundNode& step, int width, KernelWriter& out) {
  const ir::OpPtr& activation = LayerOf(step).activation();
  const std::string sum = "sum";
  out.OptionalInput("bias", step.operand(Layer::kBias));
  out.OptionalInput("residual", step.operand(Layer::kResidual));
  out.Output("y", step.results[0]);
  out.Type("T", ComputedType(step.results[0].dtype));
  out.Constant("V", width);
  out.Line("const auto activate = [](T sum) { return ",
           activation ? Expression(*activation, {&sum, 1}) : sum, "; };");
  out.Include("epilogue.cuh");
}

void WriteEpiloguePass(BoundNode& step, const Array& sums) {
  if (!HasEpilogue(step)) return;
  const Array& y = step.results[0];
  const int64_t columns = y.dims.empty() ? 1 : y.dims.back();
  const int width = VectorWidth(y.dtype, columns);
  KernelWriter out(step);
  DeclareEpilogue(step, width, out);
  out.OptionalInput("apart", sums);
  out.Number("columns", columns);
  out.Include("epilogue_pass.cuh");
  out.LaunchForEach("epilogue", y.count() / width);
}

absl::StatusOr<bool> OfferLayer(Product product, BoundNode& step) {
  product.result_dtype = step.results[0].dtype;
  return Offer(product, step);
}

absl::StatusOr<bool> OfferLayer(const Convolution& convolution,
                                BoundNode& step) {
  return Offer(convolution, step);
}

}  // namespace ge::cuda
