#include "graph/constant.h"

#include <mutex>
#include <new>
#include <utility>

#include "base/memory_limit.h"
#include "graph/datum.h"

namespace ge::ir {
namespace {

absl::StatusOr<GeTensor> Load(const GeTensorDesc& desc,
                              const Constant::Loader& loader) {
  if (!loader) {
    return absl::FailedPreconditionError(
        "the model was saved without the data of this weight, or its file of "
        "weights is not beside it");
  }
  GE_ASSIGN_OR_RETURN(Buffer data, loader());
  GeTensor tensor = GeTensor::FromBuffer(desc, std::move(data));
  GE_RETURN_IF_ERROR(CheckReadable(tensor));
  return tensor;
}

}  // namespace

Constant::Constant(const GeTensor& tensor)
    : Constant(tensor.GetTensorDesc(),
               [data = tensor.GetData()] { return data; }) {}

Constant::Constant(GeTensorDesc desc, Loader loader)
    : desc_(std::move(desc)), loader_(std::move(loader)) {}

const absl::StatusOr<GeTensor>& Constant::tensor() const {
  if (loaded_) return tensor_;
  const std::scoped_lock lock(mutex_);
  if (loaded_) return tensor_;
  // The result is kept for good, so it must not depend on who asks first, or on
  // the memory of that moment. After a throw, the next call tries again.
  const MemoryLimit none(0, "");
  tensor_ = Load(desc_, loader_);
  if (absl::IsResourceExhausted(tensor_.status())) throw std::bad_alloc();
  loaded_ = true;
  return tensor_;
}

ValueType Constant::Type() const {
  ValueType type = FromDesc(desc_);
  const int64_t count = type.ElementCount().value();
  const bool small = count >= 0 && count <= kMaxTrackedElements;
  const bool is_tracked = IsInteger(type.dtype) || type.dtype == DT_BOOL;
  if (small && is_tracked && tensor().ok()) return ExactType(*tensor());
  return type;
}

}  // namespace ge::ir
