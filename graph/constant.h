#ifndef GEARSHIFT_GRAPH_CONSTANT_H_
#define GEARSHIFT_GRAPH_CONSTANT_H_

#include <atomic>
#include <functional>
#include <memory>

#include "base/fork.h"
#include "base/status.h"
#include "graph/ge_tensor.h"
#include "graph/value_type.h"

namespace ge::ir {

// An immutable tensor that any number of graphs and threads may share. Its data
// may be fetched on first use, or be missing altogether.
class Constant {
 public:
  // Fetches, and checks, the bytes. Runs at most once, unless memory runs out.
  using Loader = std::function<absl::StatusOr<Buffer>()>;

  // The bytes of `tensor` must not change afterwards.
  explicit Constant(const GeTensor& tensor);
  // With an empty `loader`, the constant has no data.
  Constant(GeTensorDesc desc, Loader loader);

  const GeTensorDesc& desc() const { return desc_; }
  bool has_data() const { return static_cast<bool>(loader_); }

  // A readable tensor, or why there is none. Nobody may write to it.
  const absl::StatusOr<GeTensor>& tensor() const;

  // Loads the data only if its elements are tracked.
  ValueType Type() const;

 private:
  GeTensorDesc desc_;
  Loader loader_;
  // Not call_once, which on some systems hangs after an exception.
  mutable ProcessMutex mutex_;
  mutable std::atomic<bool> loaded_ = false;
  mutable absl::StatusOr<GeTensor> tensor_;
};

using ConstantPtr = std::shared_ptr<const Constant>;

}  // namespace ge::ir

#endif  // GEARSHIFT_GRAPH_CONSTANT_H_
