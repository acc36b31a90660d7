#include "ir/edit/names.h"

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/nearest.h"
#include "graph/map_values.h"
#include "ir/verifier.h"

namespace ge::ir {
namespace {

// Constants, then results in the order in which they are computed, then inputs.
Values AllValues(const Graph& graph) {
  Values values = graph.constants();
  for (const Node& node : graph.nodes()) {
    values.insert(values.end(), node.results().begin(), node.results().end());
  }
  for (const Input& input : graph.inputs()) values.push_back(input.value);
  return values;
}

std::vector<std::string_view> AllNames(const Graph& graph) {
  std::vector<std::string_view> names;
  for (const Value* value : AllValues(graph)) names.push_back(value->name);
  for (const Output& output : graph.outputs()) names.push_back(output.name);
  for (const Node& node : graph.nodes()) names.push_back(node.name);
  return names;
}

absl::Status CheckRenaming(const Graph& graph, const Renaming& names) {
  const std::vector<std::string_view> all = AllNames(graph);
  const std::set<std::string_view> known(all.begin(), all.end());
  const ValueNames values(graph);
  std::set<std::string_view> given;
  for (const auto& [from, to] : names) {
    if (from.empty() || !known.contains(from)) {
      return NotFound("the graph has no value or node ", Quoted(from), "; ",
                      NearestNames(from, all));
    }
    if (to.empty()) {
      return InvalidArgument("the new name of ", Quoted(from), " is empty");
    }
    const bool stays = known.contains(to) && !names.contains(to);
    const bool clashes =
        stays && values.Find(from).ok() && values.Find(to).ok();
    if (clashes || !given.insert(to).second) {
      return absl::AlreadyExistsError(StrCat("cannot rename ", Quoted(from),
                                             ": the name ", Quoted(to),
                                             " is taken"));
    }
  }
  return absl::OkStatus();
}

Graph Renamed(const Graph& graph, Renaming names) {
  for (const auto& [from, to] : Renaming(names)) {
    names.try_emplace(NameOfKeys(from), NameOfKeys(to));
  }
  const auto rename = [&](std::string& name) {
    const auto found = names.find(name);
    if (found != names.end()) name = found->second;
  };
  Graph result = graph.Clone();
  for (Value* value : AllValues(result)) rename(value->name);
  for (Node& node : result.nodes()) rename(node.name);
  std::vector<Output> outputs = result.outputs();
  result.ClearOutputs();
  for (auto& [name, value] : outputs) {
    rename(name);
    result.AddOutput(name, value);
  }
  if (!graph.reimport) return result;
  result.assumes_ranks = graph.assumes_ranks;
  result.reimport = [reimport = graph.reimport, names](
                        const Types& inputs,
                        bool assume_ranks) -> absl::StatusOr<Graph> {
    GE_ASSIGN_OR_RETURN(const Graph again, reimport(inputs, assume_ranks));
    return Renamed(again, names);
  };
  return result;
}

}  // namespace

ValueNames::ValueNames(const Graph& graph) : graph_(graph) {
  for (const Node& node : graph.nodes()) nodes_[node.name] = &node;
  nodes_.erase("");
  for (Value* value : AllValues(graph)) values_[value->name] = value;
  for (const auto& [name, value] : graph.outputs()) {
    Value*& known = values_[name];
    if (known == nullptr || !known->is_input()) known = value;
  }
  values_.erase("");
}

absl::StatusOr<Value*> ValueNames::Find(std::string_view name) const {
  const auto found = values_.find(name);
  if (found != values_.end()) return found->second;
  std::vector<std::string_view> names;
  for (const auto& [known, value] : values_) names.push_back(known);
  return NotFound("the graph has no value ", Quoted(name), "; ",
                  NearestNames(name, names));
}

absl::StatusOr<const Node*> ValueNames::FindNode(std::string_view name) const {
  if (nodes_.contains(name)) return nodes_.at(name);
  if (values_.contains(name)) {
    const Value& value = *values_.at(name);
    if (value.producer() != nullptr) return value.producer();
    if (!value.uses().empty()) return value.uses()[0].node;
  }
  return NotFound("the graph has no node ", Quoted(name), "; ",
                  NearestNames(name, AllNames(graph_)));
}

absl::StatusOr<Graph> Rename(const Graph& graph, const Renaming& names) {
  GE_RETURN_IF_ERROR(CheckRenaming(graph, names));
  Graph result = Renamed(graph, names);
  GE_RETURN_IF_ERROR(VerifyBody(result));
  return result;
}

}  // namespace ge::ir
