#include "adapters/input_extents.h"

#include <charconv>
#include <set>
#include <string>

namespace ge {

constexpr std::string_view kUsualMark = "_usually_";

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

ir::Dim SymbolWithUsualExtent(std::string_view input, int64_t axis,
                              int64_t extent) {
  return ir::Dim::Symbol(StrCat(input, "_dim", axis, kUsualMark, extent));
}

std::optional<int64_t> UsualExtent(std::string_view symbol) {
  const size_t mark = symbol.rfind(kUsualMark);
  if (mark == std::string_view::npos) return std::nullopt;
  symbol.remove_prefix(mark + kUsualMark.size());
  int64_t extent = 0;
  std::from_chars(symbol.data(), symbol.data() + symbol.size(), extent);
  return extent > 0 ? std::optional(extent) : std::nullopt;
}

}  // namespace ge
