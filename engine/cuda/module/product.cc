// Products through cuBLASLt. Its matrices are column-major, so that ours look
// transposed to it, and it is asked for b^T a^T = (a b)^T.

#include "engine/cuda/module/product.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "engine/cuda/module/check.h"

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
  ProductCall(cublasLtHandle_t handle, const Product& product)
      : handle_(handle), product_(product) {}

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
    GE_RETURN_IF_ERROR(Describe(a_, LeftMatrix()));
    GE_RETURN_IF_ERROR(Describe(b_, RightMatrix()));
    GE_RETURN_IF_ERROR(Describe(result_, ResultMatrix()));
    return ChooseAlgorithm();
  }

  int64_t workspace_bytes() const override {
    return static_cast<int64_t>(choice_.workspaceSize);
  }

  absl::Status Run(Stream stream, const Addresses& at) override {
    const auto [a, b, bias, residual] = at.operands;
    if (bias != nullptr) {
      GE_RETURN_IF_ERROR(Set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias));
    }
    const float alpha = 1;
    const float beta = residual != nullptr ? 1 : 0;
    GE_CUDA_CALL(cublasLtMatmul, handle_, &operation_, &alpha, b, &b_, a, &a_,
                 &beta, residual != nullptr ? residual : at.result, &result_,
                 at.result, &result_, &choice_.algo,
                 choice_.workspaceSize > 0 ? at.workspace : nullptr,
                 choice_.workspaceSize, static_cast<cudaStream_t>(stream));
    return absl::OkStatus();
  }

 private:
  // One of our row-major matrices, as it lies in memory.
  struct Matrix {
    // The largest power of two, up to kOperandAlignment, that divides the
    // address of each row of each product.
    uint32_t alignment() const {
      const int64_t size = dtype == DT_FLOAT ? 4 : 2;
      const int64_t bits = kOperandAlignment | pitch * size | stride * size;
      return static_cast<uint32_t>(bits & -bits);
    }

    DataType dtype;
    int64_t rows;
    int64_t columns;
    int64_t pitch;
    int64_t stride;
  };

  Matrix Operand(int64_t rows, int64_t columns, bool transposed,
                 int64_t stride) const {
    if (transposed) std::swap(rows, columns);
    return {product_.dtype, rows, columns, columns, stride};
  }
  Matrix LeftMatrix() const {
    const Product& p = product_;
    return Operand(p.rows, p.depth, p.transpose_a, p.a_stride);
  }
  Matrix RightMatrix() const {
    const Product& p = product_;
    return Operand(p.depth, p.columns, p.transpose_b, p.b_stride);
  }
  Matrix ResultMatrix() const {
    const Product& p = product_;
    const int64_t pitch = p.columns + p.result_gap;
    return {p.result_dtype, p.rows, p.columns, pitch, p.rows * pitch};
  }

  template <typename T>
  absl::Status Set(cublasLtMatmulDescAttributes_t name, T value) {
    GE_CUDA_CALL(cublasLtMatmulDescSetAttribute, &operation_, name, &value,
                 sizeof(value));
    return absl::OkStatus();
  }

  absl::Status Describe(cublasLtMatrixLayoutOpaque_t& layout,
                        const Matrix& matrix) const {
    if (std::max({matrix.rows, matrix.pitch, product_.batch}) > INT32_MAX) {
      return absl::UnimplementedError("an extent is too large for cuBLASLt");
    }
    GE_CUDA_CALL(cublasLtMatrixLayoutInit, &layout, LibraryType(matrix.dtype),
                 matrix.columns, matrix.rows, matrix.pitch);
    if (product_.batch == 1) return absl::OkStatus();
    const auto batch = static_cast<int32_t>(product_.batch);
    GE_CUDA_CALL(cublasLtMatrixLayoutSetAttribute, &layout,
                 CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof(batch));
    GE_CUDA_CALL(cublasLtMatrixLayoutSetAttribute, &layout,
                 CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &matrix.stride,
                 sizeof(matrix.stride));
    return absl::OkStatus();
  }

  absl::Status ChooseAlgorithm() {
    cublasLtMatmulPreferenceOpaque_t preference;
    GE_CUDA_CALL(cublasLtMatmulPreferenceInit, &preference);
    GE_CUDA_CALL(cublasLtMatmulPreferenceSetAttribute, &preference,
                 CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &kMaxWorkspaceBytes,
                 sizeof(kMaxWorkspaceBytes));
    const std::pair<cublasLtMatmulPreferenceAttributes_t, uint32_t> limits[] = {
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, RightMatrix().alignment()},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, LeftMatrix().alignment()},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
         ResultMatrix().alignment()},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,
         ResultMatrix().alignment()},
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
  Product product_;
  cublasLtMatmulDescOpaque_t operation_ = {};
  cublasLtMatrixLayoutOpaque_t a_ = {};
  cublasLtMatrixLayoutOpaque_t b_ = {};
  cublasLtMatrixLayoutOpaque_t result_ = {};
  cublasLtMatmulHeuristicResult_t choice_ = {};
};

}  // namespace

absl::Status Check(cublasStatus_t result, const char* call) {
  using enum absl::StatusCode;
  if (result == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  absl::StatusCode code = kInternal;
  if (result == CUBLAS_STATUS_ALLOC_FAILED) code = kResourceExhausted;
  if (result == CUBLAS_STATUS_NOT_SUPPORTED) code = kUnimplemented;
  if (result == CUBLAS_STATUS_INVALID_VALUE) code = kInvalidArgument;
  return Failure(code, call, cublasLtGetStatusString(result));
}

absl::StatusOr<std::unique_ptr<LibraryCall>> PrepareProduct(
    cublasLtHandle_t handle, const Product& product) {
  auto call = std::make_unique<ProductCall>(handle, product);
  GE_RETURN_IF_ERROR(call->Prepare());
  return call;
}

}  // namespace ge::cuda
