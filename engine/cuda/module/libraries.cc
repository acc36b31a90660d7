// Hands each problem to cuBLASLt or cuDNN.

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <variant>

#include "engine/cuda/module/cudnn_graph.h"
#include "engine/cuda/module/module.h"
#include "engine/cuda/module/product.h"

namespace ge::cuda {
namespace {

using Call = absl::StatusOr<std::unique_ptr<LibraryCall>>;

class Cudnn final : public Libraries {
 public:
  explicit Cudnn(CudnnDevice device) : device_(std::move(device)) {}

  Call Prepare(const Problem& problem) override {
    if (const auto* convolution = std::get_if<Convolution>(&problem)) {
      return PrepareConvolution(device_, *convolution);
    }
    const auto* attention = std::get_if<FusedAttention>(&problem);
    if (attention == nullptr) {
      return absl::UnimplementedError("cuBLASLt cannot plan without a GPU");
    }
    return PrepareAttention(
        device_, *attention,
        kernel_caches_[{attention->q.dtype, attention->mask.dtype}]);
  }

 private:
  CudnnDevice device_;
  // By the types of the queries and the mask, which decide the graph.
  std::map<std::pair<DataType, DataType>, Descriptor> kernel_caches_;
};

// Deletes with the GPU current, since a plan may hold loaded code.
template <typename T>
std::shared_ptr<T> OwnOn(const Gpu& gpu, std::unique_ptr<T> object) {
  return gpu.Own(object.release(), [](T* owned) {
    delete owned;
    return cudaSuccess;
  });
}

// Runs a library call with its GPU current.
class CallOnGpu final : public LibraryCall {
 public:
  CallOnGpu(const Gpu& gpu, std::unique_ptr<LibraryCall> call)
      : gpu_(gpu), call_(OwnOn(gpu, std::move(call))) {}

  int64_t workspace_bytes() const override { return call_->workspace_bytes(); }
  EngineNotes notes() const override { return call_->notes(); }
  absl::Status Run(Stream stream, const Addresses& addresses) override {
    return gpu_.With([&] { return call_->Run(stream, addresses); });
  }

 private:
  Gpu gpu_;
  std::shared_ptr<LibraryCall> call_;
};

// Starts each library when it is first needed.
class GpuLibraries final : public Libraries {
 public:
  explicit GpuLibraries(const Gpu& gpu) : gpu_(gpu) {}

  Call Prepare(const Problem& problem) override {
    return gpu_.With([&]() -> Call {
      const auto* product = std::get_if<Product>(&problem);
      GE_ASSIGN_OR_RETURN(auto call,
                          product ? AskCublas(*product) : AskCudnn(problem));
      return std::make_unique<CallOnGpu>(gpu_, std::move(call));
    });
  }

 private:
  Call AskCublas(const Product& product) {
    if (!cublas_handle_) {
      cublasLtHandle_t handle = nullptr;
      GE_CUDA_CALL(cublasLtCreate, &handle);
      cublas_handle_ = gpu_.Own(handle, cublasLtDestroy);
    }
    return PrepareProduct(cublas_handle_.get(), product);
  }

  Call AskCudnn(const Problem& problem) {
    if (!cudnn_) {
      cudnnHandle_t handle = nullptr;
      GE_CUDA_CALL(cudnnCreate, &handle);
      cudnn_handle_ = gpu_.Own(handle, cudnnDestroy);
      cudnn_ = OwnOn(gpu_, std::make_unique<Cudnn>(CudnnDevice{handle}));
    }
    return cudnn_->Prepare(problem);
  }

  Gpu gpu_;
  std::shared_ptr<cublasLtContext> cublas_handle_;
  std::shared_ptr<cudnnContext> cudnn_handle_;
  std::shared_ptr<Cudnn> cudnn_;
};

}  // namespace

std::string DescribeCudnn() {
  const size_t version = cudnnGetVersion();
  return absl::StrCat("cuDNN ", version / 10000, ".", version % 10000 / 100);
}

std::unique_ptr<Libraries> LibrariesOn(const Gpu& gpu) {
  return std::make_unique<GpuLibraries>(gpu);
}

absl::StatusOr<std::unique_ptr<Libraries>> PlanFor(const std::string& json) {
  GE_ASSIGN_OR_RETURN(CudnnDevice device, CudnnDevice::Described(json));
  return std::make_unique<Cudnn>(std::move(device));
}

}  // namespace ge::cuda
