#include "api/core/inputs.h"

#include <string>
#include <string_view>
#include <utility>

#include "ir/verifier.h"

namespace ge::api {
namespace {

absl::StatusOr<ir::ValueType> ExactInputType(const ir::Input& input,
                                             const InputShapes& shapes) {
  const ir::ValueType& declared = input.value->type;
  const auto given = shapes.find(input.value->name);
  if (given == shapes.end()) {
    if (input.default_value) return input.default_value->Type();
    if (declared.is_optional) return ir::ExactType({});
    if (declared.StaticShape()) return declared;
    return InvalidArgument("expected a shape for ", declared, ", got none");
  }
  GE_RETURN_IF_ERROR(CountElements(given->second).status());
  ir::ValueType exact = declared;
  exact.shape = ir::ToDims(given->second);
  if (ir::Contradict(declared, exact)) {
    return InvalidArgument("expected ", declared, ", got ", exact);
  }
  exact.is_optional = false;
  return exact;
}

}  // namespace

absl::StatusOr<size_t> FindInput(const ir::Graph& graph,
                                 std::string_view name) {
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    if (graph.inputs()[i].value->name == name) return i;
  }
  // Old exporters list every weight as an input with a default.
  std::vector<std::string> names;
  int64_t defaults = 0;
  for (const ir::Input& input : graph.inputs()) {
    if (!input.default_value || ++defaults <= 4) {
      names.push_back(Quoted(input.value->name));
    }
  }
  if (names.size() < graph.inputs().size()) names.emplace_back("...");
  return NotFound("the model has no input ", Quoted(name), "; expected ",
                  names.empty() ? "none" : StrJoin(names, ", "));
}

absl::StatusOr<size_t> FindOutput(const ir::Graph& graph,
                                  std::string_view name) {
  const std::vector<ir::Output>& outputs = graph.outputs();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].name == name) return i;
  }
  const auto quote = [](const ir::Output& each) { return Quoted(each.name); };
  return NotFound("the model has no output ", Quoted(name), "; expected ",
                  StrJoin(outputs, ", ", quote));
}

bool IsRequired(const ir::Input& input) {
  return !input.default_value && !input.value->type.is_optional;
}

absl::Status SetInput(const ir::Graph& graph, std::string_view name,
                      const GeTensor& tensor, ir::Data& inputs,
                      std::optional<InputFormat> format) {
  GE_ASSIGN_OR_RETURN(const size_t index, FindInput(graph, name));
  if (inputs[index].has_value()) {
    return InvalidArgument("input ", Quoted(name), " is given twice");
  }
  const ir::ValueType& declared = graph.inputs()[index].value->type;
  const absl::StatusOr<GeTensor> value = LabelForInput(
      tensor, declared, format.value_or(InputFormat{declared.format}));
  if (!value.ok()) {
    return WithContext(value.status(), StrCat("input ", Quoted(name)));
  }
  inputs[index] = *value;
  return absl::OkStatus();
}

absl::StatusOr<int64_t> ArenaBytes(engine::Session& session,
                                   const InputShapes& shapes) {
  const ir::Graph& graph = session.model().graph();
  for (const auto& [name, dims] : shapes) {
    GE_RETURN_IF_ERROR(FindInput(graph, name).status());
  }
  ir::Types types;
  for (const ir::Input& input : graph.inputs()) {
    absl::StatusOr<ir::ValueType> type = ExactInputType(input, shapes);
    if (!type.ok()) {
      return WithContext(type.status(),
                         StrCat("input ", Quoted(input.value->name)));
    }
    types.push_back(*std::move(type));
  }
  return session.ArenaBytes(types);
}

}  // namespace ge::api
