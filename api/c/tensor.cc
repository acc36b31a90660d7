#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "adapters/tensor/tensor_adapter.h"
#include "api/c/border.h"
#include "api/c/descriptors.h"
#include "api/c/options.h"
#include "api/core/tensors.h"
#include "graph/data_type.h"
#include "graph/host_tensor.h"
#include "graph/string_tensor.h"

using ge::Tensor;
using ge::TensorAdapter;
using ge::api::Call;
using ge::api::Create;
using ge::api::FromPublic;

namespace {

absl::StatusOr<std::vector<int64_t>> ReadDims(const int64_t* dims,
                                              size_t rank) {
  GE_ASSIGN_OR_RETURN(const auto list, ge::api::ToSpan("dims", dims, rank));
  GE_RETURN_IF_ERROR(ge::CountElements(list).status());
  return std::vector(list.begin(), list.end());
}

// Fails unless `tensor` has the bytes that its descriptor needs.
absl::Status CheckBytes(const ge::GeTensor& tensor) {
  return TypeOf(tensor) == ge::DT_STRING ? ge::CheckReadable(tensor)
                                         : ge::NeededBytes(tensor).status();
}

// A tensor on the caller's memory, whose size has been checked.
absl::StatusOr<Tensor> View(GsDataType dtype, const int64_t* dims, size_t rank,
                            const void* data, size_t size) {
  GE_ASSIGN_OR_RETURN(const std::vector<int64_t> shape, ReadDims(dims, rank));
  if (size > 0) GS_REQUIRE(data);
  Tensor view = Tensor::Borrow(
      ge::TensorDesc(ge::Shape(shape), ge::FORMAT_ND, ge::DataType{dtype}),
      const_cast<void*>(data), size);
  GE_RETURN_IF_ERROR(CheckBytes(TensorAdapter::AsGeTensor(view)));
  return view;
}

absl::StatusOr<Tensor> Zeros(GsDataType dtype, const int64_t* dims,
                             size_t rank) {
  GE_ASSIGN_OR_RETURN(const std::vector<int64_t> shape, ReadDims(dims, rank));
  GE_ASSIGN_OR_RETURN(ge::GeTensor zeros,
                      ge::AllocateTensor(ge::DataType{dtype}, shape));
  std::memset(zeros.MutableData().data(), 0, zeros.GetData().size());
  return TensorAdapter::AsTensor(zeros);
}

GsStatus* Borrow(ge::Device device, GsDataType dtype, const int64_t* dims,
                 size_t rank, void* data, size_t size, GsRelease release,
                 void* context, GsTensor** tensor) {
  // Set only when nothing can fail any more.
  std::shared_ptr<GsRelease> armed;
  GsStatus* status = Create(tensor, [&]() -> absl::StatusOr<Tensor> {
    if (device.index < 0) {
      return ge::InvalidArgument("expected a GPU's number, got ", device.index);
    }
    GE_ASSIGN_OR_RETURN(const Tensor view, View(dtype, dims, rank, data, size));
    armed = std::make_shared<GsRelease>(nullptr);
    return Tensor::Adopt(
        view.GetTensorDesc(), data, size,
        [armed, context](uint8_t*) {
          if (*armed != nullptr) (*armed)(context);
        },
        device);
  });
  if (status == nullptr) *armed = release;
  return status;
}

template <typename Managed>
GsStatus* ImportWith(ge::Result<Tensor> (*convert)(Managed*), Managed* source,
                     GsTensor** tensor) {
  // The handle comes first, since nothing may fail once `source` is taken.
  return Call([&] {
    GS_REQUIRE(tensor);
    *tensor = nullptr;
    auto handle = std::make_unique<GsTensor>();
    GE_ASSIGN_OR_RETURN(handle->tensor, FromPublic(convert(source)));
    *tensor = handle.release();
    return absl::OkStatus();
  });
}

template <typename Managed>
GsStatus* ExportWith(ge::Result<Managed*> (*convert)(const Tensor&),
                     const GsTensor* tensor, Managed** exported) {
  return Call([&] {
    GS_REQUIRE(exported);
    *exported = nullptr;
    GS_REQUIRE(tensor);
    GE_ASSIGN_OR_RETURN(*exported, FromPublic(convert(tensor->tensor)));
    return absl::OkStatus();
  });
}

}  // namespace

const char* GsDataTypeName(GsDataType dtype) {
  return ge::DataTypeName(ge::DataType{dtype});
}

size_t GsDataTypeSize(GsDataType dtype) {
  return ge::ElementSize(ge::DataType{dtype});
}

GsStatus* GsTensorCreate(GsDataType dtype, const int64_t* dims, size_t rank,
                         const void* data, size_t size, GsTensor** tensor) {
  return Create(tensor, [&]() -> absl::StatusOr<Tensor> {
    if (data == nullptr && size == 0) return Zeros(dtype, dims, rank);
    GE_ASSIGN_OR_RETURN(const Tensor view, View(dtype, dims, rank, data, size));
    return TensorAdapter::AsTensor(
        ge::Trimmed(TensorAdapter::AsGeTensor(view)).Clone());
  });
}

GsStatus* GsTensorBorrow(GsDataType dtype, const int64_t* dims, size_t rank,
                         void* data, size_t size, GsRelease release,
                         void* context, GsTensor** tensor) {
  return Borrow({}, dtype, dims, rank, data, size, release, context, tensor);
}

GsStatus* GsTensorBorrowConst(GsDataType dtype, const int64_t* dims,
                              size_t rank, const void* data, size_t size,
                              GsRelease release, void* context,
                              GsTensor** tensor) {
  GsStatus* status = Borrow({}, dtype, dims, rank, const_cast<void*>(data),
                            size, release, context, tensor);
  if (status != nullptr) return status;
  ge::GeTensor made = TensorAdapter::AsGeTensor((*tensor)->tensor);
  made.MutableData() = made.GetData().AsReadOnly();
  return nullptr;
}

GsStatus* GsTensorBorrowCuda(int32_t gpu, GsDataType dtype, const int64_t* dims,
                             size_t rank, void* data, size_t size,
                             GsRelease release, void* context,
                             GsTensor** tensor) {
  return Borrow({ge::Device::kCuda, gpu}, dtype, dims, rank, data, size,
                release, context, tensor);
}

GsStatus* GsTensorCreateStrings(const int64_t* dims, size_t rank,
                                const char* const* texts, const size_t* sizes,
                                size_t count, GsTensor** tensor) {
  return Create(tensor, [&]() -> absl::StatusOr<Tensor> {
    GE_ASSIGN_OR_RETURN(const std::vector<int64_t> shape, ReadDims(dims, rank));
    GE_ASSIGN_OR_RETURN(const auto list,
                        ge::api::ToSpan("texts", texts, count));
    std::vector<std::string> copies;
    for (const char* text : list) {
      GS_REQUIRE(text);
      copies.emplace_back(text,
                          sizes ? sizes[copies.size()] : std::strlen(text));
    }
    return FromPublic(ge::TensorFromStrings(ge::Shape(shape), copies));
  });
}

GsStatus* GsTensorGetStrings(const GsTensor* tensor, const char** texts,
                             size_t* sizes, size_t count) {
  return Call([&] {
    GS_REQUIRE(tensor);
    GE_ASSIGN_OR_RETURN(const auto slots,
                        ge::api::ToSpan("texts", texts, count));
    const ge::GeTensor source = TensorAdapter::AsGeTensor(tensor->tensor);
    GE_RETURN_IF_ERROR(ge::api::CheckHoldsStrings(source));
    const std::vector<std::string_view> elements = ge::StringsOf(source);
    if (elements.size() != count) {
      return ge::InvalidArgument("the tensor has ", elements.size(),
                                 " strings, got room for ", count);
    }
    for (size_t i = 0; i < count; ++i) {
      slots[i] = elements[i].data();
      if (sizes != nullptr) sizes[i] = elements[i].size();
    }
    return absl::OkStatus();
  });
}

GsStatus* GsTensorGetGpu(const GsTensor* tensor, int32_t* gpu) {
  return Call([&] {
    GS_REQUIRE(tensor, gpu);
    const ge::Device device = tensor->tensor.GetDevice();
    if (device.kind != ge::Device::kHost && device.kind != ge::Device::kCuda) {
      return ge::InvalidArgument("the tensor is on another kind of device");
    }
    *gpu = device.kind == ge::Device::kCuda ? device.index : -1;
    return absl::OkStatus();
  });
}

GsStatus* GsTensorShare(const GsTensor* tensor, GsTensor** shared) {
  return Create(shared, [&]() -> absl::StatusOr<Tensor> {
    GS_REQUIRE(tensor);
    return tensor->tensor;
  });
}

GsStatus* GsTensorClone(const GsTensor* tensor, GsTensor** clone) {
  return Create(clone, [&]() -> absl::StatusOr<Tensor> {
    GS_REQUIRE(tensor);
    if (tensor->tensor.GetDevice().kind != ge::Device::kHost) {
      return ge::InvalidArgument("a tensor on a device cannot be cloned");
    }
    return tensor->tensor.Clone();
  });
}

void GsTensorDestroy(GsTensor* tensor) { delete tensor; }

GsStatus* GsTensorGetDesc(const GsTensor* tensor, GsTensorDesc* desc) {
  return Call([&] {
    GS_REQUIRE(tensor, desc);
    return ge::api::WriteDesc(tensor->tensor.GetTensorDesc(), desc);
  });
}

GsStatus* GsTensorSetDesc(GsTensor* tensor, const GsTensorDesc* desc) {
  return Call([&] {
    GS_REQUIRE(tensor);
    GE_ASSIGN_OR_RETURN(const ge::TensorDesc read, ge::api::ReadDesc(desc));
    ge::GeTensor target = TensorAdapter::AsGeTensor(tensor->tensor);
    ge::GeTensor trial = ge::GeTensor::FromBuffer(ge::GeTensorDesc::From(read),
                                                  target.GetData());
    GE_RETURN_IF_ERROR(CheckBytes(trial));
    target.MutableTensorDesc() = std::move(trial.MutableTensorDesc());
    return absl::OkStatus();
  });
}

GsStatus* GsTensorGetData(const GsTensor* tensor, void** data, size_t* size) {
  return Call([&] {
    GS_REQUIRE(tensor, data);
    *data = Tensor(tensor->tensor).GetData();
    if (size != nullptr) *size = tensor->tensor.GetSize();
    return absl::OkStatus();
  });
}

GsStatus* GsTensorConvert(const GsTensor* tensor, GsFormat format,
                          GsDataType dtype, int32_t threads,
                          GsTensor** converted) {
  return Create(converted, [&]() -> absl::StatusOr<Tensor> {
    GS_REQUIRE(tensor);
    return FromPublic(ge::Convert(tensor->tensor, ge::Format{format},
                                  ge::DataType{dtype}, threads));
  });
}

GsStatus* GsTensorConvertInto(const GsTensor* tensor, GsTensor* target,
                              const GsWorkerPool* pool) {
  return Call([&] {
    GS_REQUIRE(tensor, target);
    return FromPublic(ge::ConvertInto(tensor->tensor, target->tensor,
                                      pool ? &pool->pool : nullptr));
  });
}

GsStatus* GsTensorDescConvert(const GsTensorDesc* desc, GsFormat format,
                              GsDataType dtype, GsTensorDesc* converted) {
  return Call([&] {
    GS_REQUIRE(converted);
    GE_ASSIGN_OR_RETURN(const ge::TensorDesc read, ge::api::ReadDesc(desc));
    GE_ASSIGN_OR_RETURN(const ge::TensorDesc result,
                        FromPublic(ge::ConvertedDesc(read, ge::Format{format},
                                                     ge::DataType{dtype})));
    return ge::api::WriteDesc(result, converted);
  });
}

GsStatus* GsTensorFromDLPack(DLManagedTensor* source, GsTensor** tensor) {
  return ImportWith(ge::TensorFromDLPack, source, tensor);
}

GsStatus* GsTensorToDLPack(const GsTensor* tensor, DLManagedTensor** exported) {
  return ExportWith(ge::TensorToDLPack, tensor, exported);
}

GsStatus* GsTensorFromDLPackVersioned(DLManagedTensorVersioned* source,
                                      GsTensor** tensor) {
  return ImportWith(ge::TensorFromDLPackVersioned, source, tensor);
}

GsStatus* GsTensorToDLPackVersioned(const GsTensor* tensor,
                                    DLManagedTensorVersioned** exported) {
  return ExportWith(ge::TensorToDLPackVersioned, tensor, exported);
}
