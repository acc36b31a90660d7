#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "ir/passes/passes.h"

namespace ge::ir::passes {
namespace {

bool HasUnknownExtent(const Value* value) {
  const ValueType& type = value->type;
  return type.is_tensor() && type.shape &&
         std::ranges::any_of(*type.shape, &Dim::is_unknown);
}

// Makes symbols that the graph does not have yet.
class SymbolSource {
 public:
  explicit SymbolSource(const Graph& graph) : graph_(graph) {}

  Dim Next() {
    if (count_ == 0) NoteGraph();
    std::string name;
    do {
      name = StrCat("unknown_", ++count_);
    } while (taken_.contains(name));
    return Dim::Symbol(std::move(name));
  }

 private:
  void NoteGraph() {
    for (const Input& input : graph_.inputs()) Note(input.value->type);
    for (const Node& node : graph_.nodes()) {
      for (const Value* result : node.results()) Note(result->type);
    }
  }

  void Note(const ValueType& type) {
    for (const auto* dims : {&type.shape, &type.elements}) {
      for (const Dim& dim : dims->value_or(Dims())) {
        for (std::string& name : dim.Symbols()) taken_.insert(std::move(name));
      }
    }
  }

  const Graph& graph_;
  std::set<std::string> taken_;
  int64_t count_ = 0;
};

}  // namespace

// f32[1,?] = NonZero(x) => f32[1,unknown_1] = NonZero(x)
//
// An unknown extent equals nothing, not even itself one node later. With a
// symbol, the shapes that derive from it can be compared, and so be fused.
absl::Status NameExtents(Rewriter& rewriter) {
  SymbolSource symbols(rewriter.graph());
  const auto name = [&symbols](Node& root, Rewriter& r) {
    for (Value* result : root.results()) {
      if (!HasUnknownExtent(result)) continue;
      ValueType type = result->type;
      for (Dim& extent : *type.shape) {
        if (extent.is_unknown()) extent = symbols.Next();
      }
      r.Refine(*result, std::move(type));
    }
  };
  return rewriter.Apply({name});
}

}  // namespace ge::ir::passes
