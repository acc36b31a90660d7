#include "api/core/tensors.h"

#include <functional>
#include <optional>

#include "api/core/graphs.h"
#include "base/thread_pool.h"
#include "graph/host_tensor.h"

namespace ge::api {
namespace {

// Less than this is converted sooner than threads start.
constexpr int64_t kMinThreadedBytes = 1 << 20;

bool Overlap(const Buffer& a, const Buffer& b) {
  const std::less<const uint8_t*> before;
  return before(a.data(), b.data() + b.size()) &&
         before(b.data(), a.data() + a.size());
}

}  // namespace

absl::Status ConvertInto(const TensorConversion& conversion,
                         const GeTensor& source, GeTensor& target,
                         int64_t threads) {
  GE_RETURN_IF_ERROR(CheckThreads(threads));
  GE_RETURN_IF_ERROR(CheckReadable(source));
  GE_RETURN_IF_ERROR(CheckReadable(target));
  const GeTensorDesc& result = conversion.target_desc();
  if (TypeOf(target) != result.GetDataType() ||
      DimsOf(target) != result.dims()) {
    return InvalidArgument("expected room for ", result.GetDataType(), " ",
                           FormatList(result.dims()), ", got ", TypeOf(target),
                           " ", FormatList(DimsOf(target)));
  }
  const GeTensor read =
      Overlap(source.GetData(), target.GetData()) ? source.Clone() : source;
  std::optional<ThreadPool> pool;
  if (threads != 1 && result.GetSize() >= kMinThreadedBytes) {
    pool.emplace(static_cast<int>(threads));
  }
  conversion.converter().Run(read.GetData().data(), target.MutableData().data(),
                             pool ? &*pool : nullptr);
  return absl::OkStatus();
}

absl::StatusOr<GeTensor> Convert(const TensorConversion& conversion,
                                 const GeTensor& source, int64_t threads) {
  GE_RETURN_IF_ERROR(CheckReadable(source));
  const GeTensorDesc& desc = conversion.target_desc();
  GE_ASSIGN_OR_RETURN(GeTensor target,
                      AllocateTensor(desc.GetDataType(), desc.dims()));
  target.MutableTensorDesc() = desc;
  GE_RETURN_IF_ERROR(ConvertInto(conversion, source, target, threads));
  return target;
}

absl::Status CheckHoldsStrings(const GeTensor& tensor) {
  if (TypeOf(tensor) == DT_STRING) return CheckReadable(tensor);
  return InvalidArgument("expected a tensor of strings, got one of ",
                         TypeOf(tensor));
}

}  // namespace ge::api
