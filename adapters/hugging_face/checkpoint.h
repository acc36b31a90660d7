#ifndef GEARSHIFT_ADAPTERS_HUGGING_FACE_CHECKPOINT_H_
#define GEARSHIFT_ADAPTERS_HUGGING_FACE_CHECKPOINT_H_

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/tensor/tensor_bytes.h"
#include "graph/constant.h"

namespace ge::hugging_face {

inline constexpr std::string_view kWeightsFile = "model.safetensors";
inline constexpr std::string_view kIndexFile = "model.safetensors.index.json";

// The tensors in a folder's safetensors files, which stay there until read.
class Checkpoint {
 public:
  static absl::StatusOr<Checkpoint> Open(const std::string& folder);

  bool Has(const std::string& name) const { return tensors_.contains(name); }
  // A tensor of floats of that shape. Each can be taken once.
  absl::StatusOr<ir::ConstantPtr> Take(const std::string& name,
                                       const std::vector<int64_t>& dims);
  // The names that start with `prefix` and have not been taken.
  std::vector<std::string> Remaining(const std::string& prefix) const;

 private:
  std::map<std::string, StoredTensor> tensors_;
};

}  // namespace ge::hugging_face

#endif  // GEARSHIFT_ADAPTERS_HUGGING_FACE_CHECKPOINT_H_
