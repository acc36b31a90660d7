// Products through cuBLASLt. Its matrices are column-major, so that ours look
// transposed to it, and it is asked for b^T a^T = (a b)^T.

#include <bit>

#include "engine/cuda/module/device.h"

namespace ge::cuda {
namespace {

// What cuBLAS recommends for Hopper, and more than it does for Ampere.
constexpr uint64_t kMaxWorkspaceBytes = 32 << 20;

cudaDataType_t LibraryType(DataType dtype) {
  if (dtype == DT_FLOAT16) return CUDA_R_16F;
  return dtype == DT_BF16 ? CUDA_R_16BF : CUDA_R_32F;
}

cublasLtEpilogue_t LibraryEpilogue(const Epilogue& epilogue) {
  switch (epilogue.activation) {
    case Epilogue::Activation::kRelu:
      return epilogue.bias ? CUBLASLT_EPILOGUE_RELU_BIAS
                           : CUBLASLT_EPILOGUE_RELU;
    case Epilogue::Activation::kTanhGelu:
      return epilogue.bias ? CUBLASLT_EPILOGUE_GELU_BIAS
                           : CUBLASLT_EPILOGUE_GELU;
    case Epilogue::Activation::kNone:
      break;
  }
  return epilogue.bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

// The descriptors lie in this object, and need no freeing.
class ProductCall final : public LibraryCall {
 public:
  ProductCall(cublasLtHandle_t handle, const cudaStream_t& stream,
              const Product& product)
      : handle_(handle), stream_(stream), product_(product) {}

  absl::Status Prepare() {
    const Product& p = product_;
    GE_CUDA_CALL(cublasLtMatmulDescInit, &operation_,
                 p.tf32 && p.dtype == DT_FLOAT ? CUBLAS_COMPUTE_32F_FAST_TF32
                                               : CUBLAS_COMPUTE_32F,
                 CUDA_R_32F);
    GE_RETURN_IF_ERROR(Set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSA,
                                    p.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N));
    GE_RETURN_IF_ERROR(Set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSB,
                                    p.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N));
    GE_RETURN_IF_ERROR(Set<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE,
                                     LibraryEpilogue(p.epilogue)));
    if (p.epilogue.bias) {
      // The heuristics read only the alignment of this address.
      GE_RETURN_IF_ERROR(Set(CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                             std::bit_cast<void*>(kOperandAlignment)));
    }
    GE_RETURN_IF_ERROR(
        Describe(a_, p.rows, p.depth, p.transpose_a, p.a_stride));
    GE_RETURN_IF_ERROR(
        Describe(b_, p.depth, p.columns, p.transpose_b, p.b_stride));
    GE_RETURN_IF_ERROR(
        Describe(result_, p.rows, p.columns, false, p.rows * p.columns));
    return ChooseAlgorithm();
  }

  int64_t workspace_bytes() const override {
    return static_cast<int64_t>(choice_.workspaceSize);
  }

  absl::Status Run(const Addresses& at) override {
    if (at.bias != nullptr) {
      GE_RETURN_IF_ERROR(Set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, at.bias));
    }
    const float alpha = 1;
    const float beta = at.residual != nullptr ? 1 : 0;
    GE_CUDA_CALL(cublasLtMatmul, handle_, &operation_, &alpha, at.b, &b_, at.a,
                 &a_, &beta, at.residual != nullptr ? at.residual : at.result,
                 &result_, at.result, &result_, &choice_.algo,
                 choice_.workspaceSize > 0 ? at.workspace : nullptr,
                 choice_.workspaceSize, stream_);
    return absl::OkStatus();
  }

 private:
  template <typename T>
  absl::Status Set(cublasLtMatmulDescAttributes_t name, T value) {
    GE_CUDA_CALL(cublasLtMatmulDescSetAttribute, &operation_, name, &value,
                 sizeof(value));
    return absl::OkStatus();
  }

  // Describes one of our row-major matrices to cuBLASLt. `rows` and `columns`
  // are the extents that it has in the product.
  absl::Status Describe(cublasLtMatrixLayoutOpaque_t& layout, int64_t rows,
                        int64_t columns, bool transposed, int64_t stride) {
    if (transposed) std::swap(rows, columns);
    if (std::max({rows, columns, product_.batch}) > INT32_MAX) {
      return absl::UnimplementedError("an extent is too large for cuBLASLt");
    }
    GE_CUDA_CALL(cublasLtMatrixLayoutInit, &layout, LibraryType(product_.dtype),
                 columns, rows, columns);
    if (product_.batch == 1) return absl::OkStatus();
    const auto batch = static_cast<int32_t>(product_.batch);
    GE_CUDA_CALL(cublasLtMatrixLayoutSetAttribute, &layout,
                 CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof(batch));
    GE_CUDA_CALL(cublasLtMatrixLayoutSetAttribute, &layout,
                 CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride,
                 sizeof(stride));
    return absl::OkStatus();
  }

  // The largest power of two, up to kOperandAlignment, that divides the address
  // of each column of each matrix.
  uint32_t Alignment(int64_t pitch, int64_t stride) const {
    const int64_t size = product_.dtype == DT_FLOAT ? 4 : 2;
    const int64_t bits = kOperandAlignment | pitch * size | stride * size;
    return static_cast<uint32_t>(bits & -bits);
  }

  absl::Status ChooseAlgorithm() {
    const Product& p = product_;
    cublasLtMatmulPreferenceOpaque_t preference;
    GE_CUDA_CALL(cublasLtMatmulPreferenceInit, &preference);
    GE_CUDA_CALL(cublasLtMatmulPreferenceSetAttribute, &preference,
                 CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &kMaxWorkspaceBytes,
                 sizeof(kMaxWorkspaceBytes));
    const std::pair<cublasLtMatmulPreferenceAttributes_t, uint32_t> limits[] = {
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
         Alignment(p.transpose_b ? p.depth : p.columns, p.b_stride)},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
         Alignment(p.transpose_a ? p.rows : p.depth, p.a_stride)},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, Alignment(p.columns, 0)},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, Alignment(p.columns, 0)},
        // Partial sums stay in float32.
        {CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE}};
    for (const auto& [name, value] : limits) {
      GE_CUDA_CALL(cublasLtMatmulPreferenceSetAttribute, &preference, name,
                   &value, sizeof(value));
    }
    int found = 0;
    GE_CUDA_CALL(cublasLtMatmulAlgoGetHeuristic, handle_, &operation_, &b_, &a_,
                 &result_, &result_, &preference, 1, &choice_, &found);
    if (found == 0 || choice_.state != CUBLAS_STATUS_SUCCESS) {
      return absl::UnimplementedError("cuBLASLt offers no algorithm");
    }
    return absl::OkStatus();
  }

  cublasLtHandle_t handle_;
  const cudaStream_t& stream_;
  Product product_;
  cublasLtMatmulDescOpaque_t operation_ = {};
  cublasLtMatrixLayoutOpaque_t a_ = {};
  cublasLtMatrixLayoutOpaque_t b_ = {};
  cublasLtMatrixLayoutOpaque_t result_ = {};
  cublasLtMatmulHeuristicResult_t choice_ = {};
};

}  // namespace

absl::StatusOr<std::unique_ptr<LibraryCall>> PrepareProduct(
    cublasLtHandle_t handle, const cudaStream_t& stream,
    const Product& product) {
  auto call = std::make_unique<ProductCall>(handle, stream, product);
  GE_RETURN_IF_ERROR(call->Prepare());
  return call;
}

}  // namespace ge::cuda
