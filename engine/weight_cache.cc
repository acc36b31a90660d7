#include "engine/weight_cache.h"

#include <string>

namespace ge::engine {

absl::StatusOr<GeTensor> WeightCache::Get(const ir::Value& weight,
                                          const std::string& form,
                                          Packer pack) {
  auto& forms = forms_[weight.constant()];
  if (const auto found = forms.find(form); found != forms.end()) {
    return found->second;
  }
  GE_ASSIGN_OR_RETURN(const GeTensor plain, ReadWeight(weight));
  GE_ASSIGN_OR_RETURN(const GeTensor packed, pack(plain));
  forms.emplace(form, packed);
  return packed;
}

absl::StatusOr<GeTensor> ReadWeight(const ir::Value& weight) {
  const absl::StatusOr<GeTensor>& tensor = weight.constant()->tensor();
  if (tensor.ok()) return tensor;
  return WithContext(tensor.status(), StrCat("weight ", Quoted(weight.name)));
}

}  // namespace ge::engine
