#ifndef GEARSHIFT_ENGINE_WEIGHT_CACHE_H_
#define GEARSHIFT_ENGINE_WEIGHT_CACHE_H_

#include <map>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "graph/graph.h"

namespace ge::engine {

// Makes each packed form of a weight once, however many nodes read it.
class WeightCache {
 public:
  using Packer = absl::FunctionRef<absl::StatusOr<GeTensor>(const GeTensor&)>;

  // `form` names all that `pack` depends on besides the constant `weight`.
  absl::StatusOr<GeTensor> Get(const ir::Value& weight, const std::string& form,
                               Packer pack);

 private:
  // Weak, so that the unpacked data can go.
  std::map<std::weak_ptr<const ir::Constant>, std::map<std::string, GeTensor>,
           std::owner_less<>>
      forms_;
};

// The data of a constant value; an error names it.
absl::StatusOr<GeTensor> ReadWeight(const ir::Value& weight);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_WEIGHT_CACHE_H_
