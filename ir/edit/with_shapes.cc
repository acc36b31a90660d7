#include "ir/edit/with_shapes.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/nearest.h"
#include "graph/format_names.h"
#include "ir/edit/extract.h"
#include "ir/edit/free_extents.h"
#include "ir/edit/retype.h"
#include "ir/unsupported.h"
#include "ir/verifier.h"

namespace ge::ir {
namespace {

using DimsBySymbol = std::map<std::string, Dim, std::less<>>;

Types Substituted(Types types, const DimsBySymbol& dims) {
  for (ValueType& type : types) {
    for (int64_t axis = 0; axis < type.rank(); ++axis) {
      (*type.shape)[axis] = type.dim(axis).Substitute([&](std::string_view s) {
        const auto found = dims.find(s);
        return found != dims.end() ? found->second
                                   : Dim::Symbol(std::string(s));
      });
    }
  }
  return types;
}

std::set<std::string> SymbolsIn(const Types& types) {
  std::set<std::string> symbols;
  for (const ValueType& type : types) {
    for (const Dim& dim : type.shape.value_or(Dims())) {
      for (std::string& name : dim.Symbols()) symbols.insert(std::move(name));
    }
  }
  return symbols;
}

// The graph is first made general: each dimension that changes becomes a
// symbol, a *placeholder*, and constants that held its extent are freed. Only
// then do the placeholders get their values, so nothing new is built in.
class ShapeChange {
 public:
  ShapeChange(const Graph& graph, const Types& wanted)
      : graph_(graph), general_(wanted), taken_(SymbolsIn(wanted)) {
    taken_.merge(SymbolsIn(InputTypes(graph)));
    for (size_t i = 0; i < wanted.size(); ++i) {
      const Value& input = *graph.inputs()[i].value;
      for (int64_t axis = 0; axis < wanted[i].rank(); ++axis) {
        const Dim old = input.type.dim(axis);
        const Dim now = wanted[i].dim(axis);
        if (old == now || (old.is_unknown() && now.is_unknown())) continue;
        (*general_[i].shape)[axis] = Placeholder(input, axis, now);
      }
    }
  }

  absl::StatusOr<Graph> Run() const {
    GE_ASSIGN_OR_RETURN(Graph result, MakeGeneral());
    GE_RETURN_IF_ERROR(CheckFreedom(result));
    GE_RETURN_IF_ERROR(Retype(result, Substituted(general_, final_)));
    if (result.outputs().empty()) return result;
    // The constants that were freed may have left nodes unused.
    return CopyBetween(result, result.inputs(), result.outputs());
  }

 private:
  // Axes that had one extent and get one dimension share a placeholder.
  Dim Placeholder(const Value& input, int64_t axis, const Dim& wanted) {
    const Dim old = input.type.dim(axis);
    const std::pair key(ToString(wanted), old.value());
    const auto known = placeholders_.find(key);
    if (known != placeholders_.end() && !wanted.is_unknown()) {
      return known->second;
    }
    std::string name = StrCat(input.name, "_dim", axis);
    while (!taken_.insert(name).second) name += '_';
    const Dim symbol = Dim::Symbol(name);
    if (old.is_constant()) former_[name] = old.value();
    final_[name] = wanted.is_unknown() ? symbol : wanted;
    return placeholders_[key] = symbol;
  }

  absl::StatusOr<Graph> MakeGeneral() const {
    // A bridge relies on the declared shapes, so its work is best done anew.
    absl::StatusOr<Graph> general = absl::UnavailableError("");
    if (graph_.reimport) general = graph_.reimport(general_, true);
    if (!general.ok() ||
        (!CheckSupported(*general).ok() && CheckSupported(graph_).ok())) {
      general = graph_.Clone();
    }
    GE_RETURN_IF_ERROR(
        Retype(*general, general_, std::bind_front(FreeExtents, former_)));
    return general->Clone();
  }

  // Shape rules accept a symbol wherever it may be right, so they pass a graph
  // that works for the former extent alone. Trying others shows that.
  absl::Status CheckFreedom(const Graph& general) const {
    DimsBySymbol larger = final_;
    DimsBySymbol smaller = final_;
    bool is_any_free = false;
    for (const auto& [name, extent] : former_) {
      if (final_.at(name).is_constant()) continue;
      is_any_free = true;
      larger[name] = std::max<int64_t>(2 * extent, 1);
      smaller[name] = extent > 1 ? extent / 2 : 2;
    }
    const auto fits = [&](const DimsBySymbol& extents) {
      Graph trial = general.Clone();
      return Retype(trial, Substituted(general_, extents));
    };
    if (!is_any_free) return absl::OkStatus();
    const absl::Status status = fits(larger);
    if (status.ok() || fits(smaller).ok()) return absl::OkStatus();
    return WithContext(status, "the graph takes no other extent");
  }

  const Graph& graph_;
  Types general_;
  std::set<std::string> taken_;
  std::map<std::pair<std::string, int64_t>, Dim> placeholders_;
  FormerExtents former_;
  DimsBySymbol final_;
};

absl::Status CheckNewShape(const Input& input, const ValueType& wanted) {
  const ValueType& declared = input.value->type;
  if (SameType(declared, wanted)) return absl::OkStatus();
  GE_RETURN_IF_ERROR(VerifyType(wanted));
  if (declared.storage) {
    return Unimplemented("its shape cannot change, since it is stored in ",
                         declared.storage->format);
  }
  if (declared.shape && declared.rank() != wanted.rank()) {
    return InvalidArgument("expected ", declared.rank(), " dimensions, as in ",
                           declared, ", got ", wanted);
  }
  return absl::OkStatus();
}

absl::Status NoSuchInput(const Graph& graph, const std::string& name,
                         const std::set<std::string>& symbols) {
  std::vector<std::string_view> names(symbols.begin(), symbols.end());
  for (const Input& input : graph.inputs()) names.push_back(input.value->name);
  return NotFound("the graph has no input or symbol ", Quoted(name), "; ",
                  NearestNames(name, names));
}

}  // namespace

absl::StatusOr<Graph> WithInputTypes(const Graph& graph, const Types& wanted) {
  for (size_t i = 0; i < wanted.size(); ++i) {
    const Input& input = graph.inputs()[i];
    GE_RETURN_IF_ERROR(WithContext(CheckNewShape(input, wanted[i]),
                                   "input " + Quoted(input.value->name)));
  }
  absl::StatusOr<Graph> result = ShapeChange(graph, wanted).Run();
  const absl::Status status =
      result.ok() ? VerifyBody(*result) : result.status();
  if (status.ok()) return result;
  return WithContext(status, "cannot change the shapes");
}

absl::StatusOr<Graph> WithShapes(const Graph& graph,
                                 const NamedShapes& shapes) {
  const Types declared = InputTypes(graph);
  const std::set<std::string> symbols = SymbolsIn(declared);
  std::map<std::string_view, size_t> positions;
  for (size_t i = 0; i < declared.size(); ++i) {
    positions[graph.inputs()[i].value->name] = i;
  }
  DimsBySymbol bound;
  for (const auto& [name, dims] : shapes) {
    const auto found = positions.find(name);
    if (found == positions.end()) {
      if (!symbols.contains(name)) return NoSuchInput(graph, name, symbols);
      if (dims.size() != 1) {
        return InvalidArgument("expected one dimension for the symbol ",
                               Quoted(name), ", got ", FormatList(dims));
      }
      if (!dims[0].is_unknown()) bound[name] = dims[0];
      continue;
    }
    for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
      const Dim old = declared[found->second].dim(axis);
      if (old.symbol() && !dims[axis].is_unknown()) {
        bound.emplace(*old.symbol(), dims[axis]);
      }
    }
  }
  Types wanted = Substituted(declared, bound);
  for (const auto& [name, position] : positions) {
    const auto given = shapes.find(std::string(name));
    if (given != shapes.end()) wanted[position].shape = given->second;
    if (!SameType(wanted[position], declared[position])) {
      wanted[position].size = 0;
    }
  }
  return WithInputTypes(graph, wanted);
}

}  // namespace ge::ir
