#include "api/core/tensors.h"

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "api/core/graphs.h"
#include "base/thread_pool.h"
#include "engine/runtime/lru_cache.h"
#include "engine/runtime/output_targets.h"
#include "graph/host_tensor.h"

namespace ge::api {
namespace {

// Less than this is converted sooner than threads start.
constexpr int64_t kMinThreadedBytes = 1 << 20;

// The conversions that the process planned last.
class RecentConversions {
 public:
  using Shared = std::shared_ptr<const TensorConversion>;

  absl::StatusOr<Shared> Get(const GeTensorDesc& from, const GeTensorDesc& to) {
    Key key = KeyOf(from, to);
    // A thread that finds the list busy plans for itself. It may be in a forked
    // child, where the lock would never be released.
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (const Shared* known = lock ? plans_.Find(key) : nullptr) return *known;
    GE_ASSIGN_OR_RETURN(TensorConversion plan,
                        TensorConversion::Plan(from, to.GetFormat(),
                                               {.cast_to = to.GetDataType()}));
    Shared shared = std::make_shared<const TensorConversion>(std::move(plan));
    if (lock) plans_.Insert(std::move(key), shared);
    return shared;
  }

 private:
  using Key = absl::InlinedVector<int64_t, 24>;

  static Key KeyOf(const GeTensorDesc& from, const GeTensorDesc& to) {
    Key key = {to.GetFormat(),         to.GetDataType(),
               from.GetFormat(),       from.GetDataType(),
               from.GetOriginFormat(), from.IsOriginShapeInitialized() ? 1 : 0,
               std::ssize(from.dims())};
    key.insert(key.end(), from.dims().begin(), from.dims().end());
    key.insert(key.end(), from.origin_dims().begin(), from.origin_dims().end());
    return key;
  }

  std::mutex mutex_;
  engine::LruCache<Key, Shared, 16> plans_;
};

absl::Status CheckOnHost(const GeTensor& tensor) {
  if (tensor.GetData().GetDevice().kind == Device::kHost) {
    return NeededBytes(tensor).status();
  }
  return CheckReadable(tensor);
}

absl::Status RunConversion(const TensorConversion& conversion,
                           const GeTensor& source, GeTensor& target,
                           ThreadPool* pool) {
  GE_RETURN_IF_ERROR(CheckOnHost(source));
  GE_RETURN_IF_ERROR(
      engine::CheckRoom(conversion.target_desc(), target.GetTensorDesc()));
  GE_RETURN_IF_ERROR(WithContext(engine::CheckTarget(target), "the target"));
  GE_RETURN_IF_ERROR(WithContext(CheckOnHost(target), "the target"));
  const Converter& converter = conversion.converter();
  Buffer from = source.GetData().First(converter.source_bytes());
  Buffer to = target.GetData().First(converter.target_bytes());
  if (Overlap(from, to)) from = Buffer::CopyFrom(from.data(), from.size());
  converter.Run(from.data(), to.data(), pool);
  return absl::OkStatus();
}

}  // namespace

absl::Status ConvertInto(const TensorConversion& conversion,
                         const GeTensor& source, GeTensor& target,
                         int64_t threads) {
  GE_RETURN_IF_ERROR(CheckThreads(threads));
  std::optional<ThreadPool> pool;
  if (threads != 1 && conversion.target_desc().GetSize() >= kMinThreadedBytes) {
    pool.emplace(static_cast<int>(threads));
  }
  return RunConversion(conversion, source, target, pool ? &*pool : nullptr);
}

absl::StatusOr<GeTensor> Convert(const TensorConversion& conversion,
                                 const GeTensor& source, int64_t threads) {
  GE_RETURN_IF_ERROR(CheckOnHost(source));
  const GeTensorDesc& desc = conversion.target_desc();
  GE_ASSIGN_OR_RETURN(GeTensor target,
                      AllocateTensor(desc.GetDataType(), desc.dims()));
  target.MutableTensorDesc() = desc;
  GE_RETURN_IF_ERROR(ConvertInto(conversion, source, target, threads));
  return target;
}

absl::Status ConvertInto(const GeTensor& source, GeTensor& target,
                         ThreadPool* pool) {
  // Never destroyed, since a thread may convert while the process exits.
  static auto* const kRecent = new RecentConversions;
  GeTensorDesc& desc = target.MutableTensorDesc();
  GE_ASSIGN_OR_RETURN(const auto conversion,
                      kRecent->Get(source.GetTensorDesc(), desc));
  GE_RETURN_IF_ERROR(RunConversion(*conversion, source, target, pool));
  const GeTensorDesc& result = conversion->target_desc();
  if (!desc.IsOriginShapeInitialized() ||
      desc.origin_dims() != result.origin_dims()) {
    desc.SetOriginShape(result.GetOriginShape());
  }
  desc.SetOriginFormat(result.GetOriginFormat());
  desc.SetSize(result.GetSize());
  return absl::OkStatus();
}

void SetSizeFromData(GeTensor& tensor) {
  tensor.MutableTensorDesc().SetSize(
      static_cast<int64_t>(tensor.GetData().size()));
}

absl::Status CheckHoldsStrings(const GeTensor& tensor) {
  if (TypeOf(tensor) == DT_STRING) return CheckReadable(tensor);
  return InvalidArgument("expected a tensor of strings, got one of ",
                         TypeOf(tensor));
}

}  // namespace ge::api
