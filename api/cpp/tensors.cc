#include "api/core/tensors.h"

#include "adapters/tensor/dlpack.h"
#include "adapters/tensor/tensor_adapter.h"
#include "api/cpp/border.h"
#include "api/cpp/model.h"
#include "gearshift/gearshift.h"
#include "graph/data_type.h"
#include "graph/format_names.h"
#include "graph/string_tensor.h"

namespace ge::inline v2 {

using api::AtBorder;

const char* DataTypeName(DataType dtype) { return StaticName(dtype); }

Result<Format> FormatWith(Format format, int64_t groups, int64_t c0) {
  return AtBorder([&] { return MakeFormat(format, groups, c0); });
}

Result<TensorDesc> ConvertedDesc(const TensorDesc& desc, Format format,
                                 DataType dtype) {
  return AtBorder([&]() -> absl::StatusOr<TensorDesc> {
    GE_ASSIGN_OR_RETURN(const auto plan,
                        TensorConversion::Plan(GeTensorDesc::From(desc), format,
                                               {.cast_to = dtype}));
    return TensorDesc::From(plan.target_desc());
  });
}

Result<Tensor> Convert(const Tensor& tensor, Format format, DataType dtype,
                       int threads) {
  return AtBorder([&]() -> absl::StatusOr<Tensor> {
    const GeTensor source = TensorAdapter::AsGeTensor(tensor);
    GE_ASSIGN_OR_RETURN(const auto plan,
                        TensorConversion::Plan(source.GetTensorDesc(), format,
                                               {.cast_to = dtype}));
    GE_ASSIGN_OR_RETURN(const GeTensor result,
                        api::Convert(plan, source, threads));
    return TensorAdapter::AsTensor(result);
  });
}

Status ConvertInto(const Tensor& tensor, Tensor& target,
                   const WorkerPool* pool) {
  return AtBorder([&] {
    GeTensor room = TensorAdapter::AsGeTensor(target);
    return api::ConvertInto(TensorAdapter::AsGeTensor(tensor), room,
                            pool ? &ModelAccess::ThreadsOf(*pool) : nullptr);
  });
}

Result<Tensor> TensorFromStrings(const Shape& shape,
                                 const std::vector<std::string>& texts) {
  return AtBorder([&]() -> absl::StatusOr<Tensor> {
    GE_ASSIGN_OR_RETURN(const GeTensor result,
                        MakeStringTensor(shape.dims(), texts));
    return TensorAdapter::AsTensor(result);
  });
}

Result<std::vector<std::string>> TensorToStrings(const Tensor& tensor) {
  return AtBorder([&]() -> absl::StatusOr<std::vector<std::string>> {
    const GeTensor source = TensorAdapter::AsGeTensor(tensor);
    GE_RETURN_IF_ERROR(api::CheckHoldsStrings(source));
    const std::vector<std::string_view> texts = StringsOf(source);
    return std::vector<std::string>(texts.begin(), texts.end());
  });
}

Result<Tensor> TensorFromDLPack(DLManagedTensor* tensor) {
  return AtBorder([&]() -> absl::StatusOr<Tensor> {
    GE_ASSIGN_OR_RETURN(const GeTensor result, FromDlpack(tensor));
    return TensorAdapter::AsTensor(result);
  });
}

Result<DLManagedTensor*> TensorToDLPack(const Tensor& tensor) {
  return AtBorder([&] { return ToDlpack(TensorAdapter::AsGeTensor(tensor)); });
}

Result<Tensor> TensorFromDLPackVersioned(DLManagedTensorVersioned* tensor) {
  return AtBorder([&]() -> absl::StatusOr<Tensor> {
    GE_ASSIGN_OR_RETURN(const GeTensor result, FromDlpack(tensor));
    return TensorAdapter::AsTensor(result);
  });
}

Result<DLManagedTensorVersioned*> TensorToDLPackVersioned(
    const Tensor& tensor) {
  return AtBorder(
      [&] { return ToVersionedDlpack(TensorAdapter::AsGeTensor(tensor)); });
}

}  // namespace ge::inline v2
