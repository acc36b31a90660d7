#include "ir/edit/join.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/nearest.h"
#include "graph/map_values.h"
#include "ir/edit/editor.h"
#include "ir/verifier.h"

namespace ge::ir {
namespace {

using ValuesByName = std::map<std::string_view, Value*>;

ValuesByName InputsByName(const Graph& graph) {
  ValuesByName values;
  for (const Input& in : graph.inputs()) values[in.value->name] = in.value;
  return values;
}

ValuesByName OutputsByName(const Graph& graph) {
  ValuesByName values;
  for (const auto& [name, value] : graph.outputs()) values[name] = value;
  return values;
}

absl::Status RequireName(const ValuesByName& values, const std::string& name,
                         std::string_view lack) {
  if (values.contains(name)) return absl::OkStatus();
  std::vector<std::string_view> names;
  for (const auto& [known, value] : values) names.push_back(known);
  return NotFound(lack, " ", Quoted(name), "; ", NearestNames(name, names));
}

absl::StatusOr<Links> UsualLinks(const Graph& first, const Graph& second) {
  std::vector<std::string> required;
  Links links;
  const ValuesByName outputs = OutputsByName(first);
  for (const auto& [input, fallback] : second.inputs()) {
    if (!fallback) required.push_back(input->name);
    if (outputs.contains(input->name)) links[input->name] = input->name;
  }
  if (!links.empty()) return links;
  if (outputs.size() == 1 && required.size() == 1) {
    return Links{{required[0], first.outputs()[0].name}};
  }
  const auto name = [](const Output& output) { return Quoted(output.name); };
  return InvalidArgument(
      "say which of the outputs ", StrJoin(first.outputs(), ", ", name),
      " feeds which of the inputs ", StrJoin(required, ", ", Quoted));
}

// Gives the symbols of the second graph their meaning in the joined one.
class SymbolMerger {
 public:
  explicit SymbolMerger(const Graph& first) {
    for (const Input& input : first.inputs()) {
      for (const Dim& dim : input.value->type.shape.value_or(Dims())) {
        if (dim.symbol()) taken_.emplace(*dim.symbol());
      }
    }
  }

  void Bind(const ValueType& declared, const ValueType& given) {
    for (int64_t axis = 0; axis < declared.rank(); ++axis) {
      const Dim own = declared.dim(axis);
      const Dim dim = given.dim(axis);
      if (own.symbol() && (dim.is_constant() || dim.symbol())) {
        dims_.emplace(*own.symbol(), dim);
      }
    }
  }

  ValueType Translate(ValueType type) {
    for (int64_t axis = 0; axis < type.rank(); ++axis) {
      (*type.shape)[axis] = type.dim(axis).Substitute([&](std::string_view s) {
        std::string name(s);
        if (const auto found = dims_.find(name); found != dims_.end()) {
          return found->second;
        }
        while (!taken_.insert(name).second) name += '_';
        return dims_[std::string(s)] = Dim::Symbol(name);
      });
    }
    return type;
  }

 private:
  std::set<std::string> taken_;
  std::map<std::string, Dim> dims_;
};

absl::StatusOr<Values> FindArguments(const Graph& first, const Graph& second,
                                     const Links& links, Editor& editor) {
  const ValuesByName inputs = InputsByName(first);
  const ValuesByName outputs = OutputsByName(first);
  SymbolMerger symbols(first);
  Values arguments;
  for (const Input& input : second.inputs()) {
    const std::string& name = input.value->name;
    Value*& argument = arguments.emplace_back();
    if (links.contains(name)) {
      argument = editor.TwinOf(*outputs.at(links.at(name)));
    } else if (inputs.contains(name)) {
      Value* shared = editor.TwinOf(*inputs.at(name));
      if (!input.default_value || !editor.DefaultOf(*shared)) argument = shared;
    }
    if (argument != nullptr) symbols.Bind(input.value->type, argument->type);
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto& [input, fallback] = second.inputs()[i];
    // Two weights of one name are still two, so this one becomes a constant.
    if (arguments[i] != nullptr || inputs.contains(input->name)) continue;
    GE_ASSIGN_OR_RETURN(
        arguments[i],
        editor.AddInput(input->name, symbols.Translate(input->type), fallback));
  }
  return arguments;
}

}  // namespace

absl::StatusOr<Graph> Join(const Graph& first, const Graph& second,
                           Links links) {
  if (links.empty()) {
    GE_ASSIGN_OR_RETURN(links, UsualLinks(first, second));
  }
  Editor editor(first);
  ValuesByName kept = OutputsByName(first);
  const ValuesByName inputs = InputsByName(second);
  const ValuesByName outputs = kept;
  for (const auto& [input, output] : Links(links)) {
    GE_RETURN_IF_ERROR(
        RequireName(inputs, input, "the second graph has no input"));
    GE_RETURN_IF_ERROR(
        RequireName(outputs, output, "the first graph has no output"));
    if (inputs.contains(NameOfKeys(input)) &&
        outputs.contains(NameOfKeys(output))) {
      links.emplace(NameOfKeys(input), NameOfKeys(output));
    }
    if (kept.erase(output) == 0) continue;
    kept.erase(NameOfKeys(output));
    GE_RETURN_IF_ERROR(editor.RemoveOutput(output));
  }
  GE_ASSIGN_OR_RETURN(const Values arguments,
                      FindArguments(first, second, links, editor));
  const absl::StatusOr<Values> results = editor.Call(second, arguments);
  if (!results.ok()) return WithContext(results.status(), "the second graph");
  for (size_t i = 0; i < results->size(); ++i) {
    const std::string& name = second.outputs()[i].name;
    if (kept.contains(name)) {
      return absl::AlreadyExistsError(StrCat(
          "both graphs have an output ", Quoted(name), "; rename one of them"));
    }
    GE_RETURN_IF_ERROR(editor.SetOutput(name, *(*results)[i]));
  }
  for (const auto& [key, value] : second.metadata) {
    editor.metadata()[key] = value;
  }
  GE_ASSIGN_OR_RETURN(Graph joined, editor.Build());
  if (!second.name.empty()) joined.name = second.name;
  GE_RETURN_IF_ERROR(Verify(joined));
  return joined;
}

}  // namespace ge::ir
