#include "adapters/input_extents.h"

#include <set>
#include <string>

namespace ge {

void NameUnknownExtents(ir::Graph& graph) {
  std::set<std::string> taken;
  for (const ir::Input& input : graph.inputs()) {
    for (const ir::Dim& dim : input.value->type.shape.value_or(ir::Dims())) {
      if (dim.symbol()) taken.emplace(*dim.symbol());
    }
  }
  for (const ir::Input& input : graph.inputs()) {
    ir::ValueType& type = input.value->type;
    for (int64_t axis = 0; type.is_tensor() && axis < type.rank(); ++axis) {
      if (!type.dim(axis).is_unknown()) continue;
      std::string name = StrCat(input.value->name, "_dim", axis);
      while (!taken.insert(name).second) name += '_';
      (*type.shape)[axis] = ir::Dim::Symbol(name);
    }
  }
}

}  // namespace ge
