#include "adapters/node_context.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <type_traits>

#include "adapters/subgraph.h"
#include "formats/cast.h"
#include "ir/evaluate.h"

namespace ge {
namespace {

std::string_view KindOf(const ForeignValue& value) {
  constexpr std::array<std::string_view, std::variant_size_v<ForeignValue>>
      kKinds = {"an integer",         "a float",          "a string",
                "a list of integers", "a list of floats", "a list of strings",
                "a tensor",           "a type",           "a graph"};
  return kKinds[value.index()];
}

bool IsSmall(const ir::ValueType& type) {
  constexpr int64_t kMaxKnownElements = 1024;
  const int64_t count = type.ElementCount().value();
  return type.is_tensor() && count >= 0 && count <= kMaxKnownElements;
}

// Whether attributes can make it slow, however small its tensors are.
bool HasWindow(const ir::Op& op) {
  static constexpr auto kOps = std::to_array<std::string_view>(
      {"AveragePool", "Conv", "ConvTranspose", "IntegerConv", "MaxPool",
       "MaxPoolIndices", "Resize", "RoiAlign", "RoiPool"});
  return std::ranges::count(kOps, op.name()) > 0;
}

// `budget` is the number of nodes that may still be evaluated.
std::optional<GeTensor> Fold(const ir::Value& value, int& budget) {
  if (!IsSmall(value.type)) return std::nullopt;
  if (value.constant()) {
    const absl::StatusOr<GeTensor>& tensor = value.constant()->tensor();
    return tensor.ok() ? std::optional(*tensor) : std::nullopt;
  }
  if (const auto elements = value.type.StaticElements()) {
    const auto tensor = CastTensor(
        MakeTensor(*value.type.StaticShape(), *elements), value.type.dtype);
    if (tensor.ok()) return *tensor;
  }
  const ir::Node* node = value.producer();
  if (node == nullptr || --budget < 0) return std::nullopt;
  const ir::OpTraits& traits = node->op().traits();
  if (traits.random || traits.data_dependent || HasWindow(node->op()))
    return std::nullopt;
  ir::Data arguments(node->operands().size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (node->operand(i) == nullptr) continue;
    const std::optional<GeTensor> known = Fold(*node->operand(i), budget);
    if (!known) return std::nullopt;
    arguments[i] = *known;
  }
  const absl::StatusOr<ir::Data> results = EvaluateOp(node->op(), arguments);
  if (!results.ok()) return std::nullopt;
  return (*results)[value.result_index()].tensor();
}

template <typename T>
std::optional<std::vector<T>> KnownElements(const ir::Value* value) {
  const std::optional<GeTensor> known = KnownTensor(value);
  if (!known) return std::nullopt;
  const absl::StatusOr<GeTensor> cast = CastTensor(*known, kDataTypeOf<T>);
  if (!cast.ok()) return std::nullopt;
  const std::span<const T> elements = ElementsOf<T>(*cast);
  return std::vector<T>(elements.begin(), elements.end());
}

template <typename T>
std::optional<T> Sole(const std::optional<std::vector<T>>& elements) {
  if (!elements || elements->size() != 1) return std::nullopt;
  return elements->front();
}

}  // namespace

NodeContext::NodeContext(ir::Graph& graph, const ForeignNode& node)
    : Builder(graph),
      node_(node),
      read_inputs_(node.inputs.size()),
      read_attributes_(node.attributes.size()) {
  set_node_name(node.name);
  set_reads_extents(true);
}

bool NodeContext::has_input(size_t i) const {
  return i < input_count() && node_.inputs[i] != nullptr;
}

ir::Value* NodeContext::input(size_t i) {
  return has_input(i) ? optional_input(i)
                      : Invalid("input ", i, " is required");
}

ir::Value* NodeContext::optional_input(size_t i) {
  if (!has_input(i)) return nullptr;
  read_inputs_[i] = true;
  return node_.inputs[i];
}

ir::Values NodeContext::inputs(size_t first) {
  ir::Values values;
  for (size_t i = first; i < input_count(); ++i) values.push_back(input(i));
  return values;
}

bool NodeContext::has_output(size_t i) const {
  return i < output_count() && !node_.outputs[i].name.empty();
}

std::optional<size_t> NodeContext::IndexOf(std::string_view name) const {
  for (size_t i = 0; i < node_.attributes.size(); ++i) {
    if (node_.attributes[i].first == name) return i;
  }
  return std::nullopt;
}

template <typename T>
T NodeContext::Get(std::string_view name, std::optional<T> fallback) {
  if (const std::optional<size_t> index = IndexOf(name)) {
    read_attributes_[*index] = true;
    const ForeignValue& value = node_.attributes[*index].second;
    if (const T* found = std::get_if<T>(&value)) return *found;
    // The text form cannot tell one kind of empty list from another.
    if (IsEmptyList(value) && IsEmptyList(T())) return T();
    Invalid("attribute ", Quoted(name), " must be ", KindOf(T()), ", got ",
            KindOf(value));
  } else if (!fallback) {
    Invalid("attribute ", Quoted(name), " is required");
  }
  return std::move(fallback).value_or(T());
}

int64_t NodeContext::GetInt(std::string_view name,
                            std::optional<int64_t> fallback) {
  return Get(name, fallback);
}

bool NodeContext::GetBool(std::string_view name, bool fallback) {
  const int64_t value = GetInt(name, fallback ? 1 : 0);
  if (value != 0 && value != 1) {
    Refuse("attribute ", Quoted(name), " must be 0 or 1, got ", value);
  }
  return value != 0;
}

double NodeContext::GetFloat(std::string_view name,
                             std::optional<double> fallback) {
  return Get(name, fallback);
}

std::string NodeContext::GetString(std::string_view name,
                                   std::optional<std::string_view> fallback) {
  return Get(name, std::optional<std::string>(fallback));
}

int NodeContext::GetChoice(std::string_view name,
                           std::initializer_list<std::string_view> choices,
                           std::string_view fallback) {
  const std::string text =
      GetString(name, fallback.empty() ? *choices.begin() : fallback);
  const auto* found = std::ranges::find(choices, text);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  Refuse("attribute ", Quoted(name), " must be one of ", StrJoin(choices, ", "),
         "; got ", Quoted(text));
  return 0;
}

std::vector<int64_t> NodeContext::GetInts(std::string_view name) {
  return Get(name, std::optional(std::vector<int64_t>()));
}

std::vector<double> NodeContext::GetFloats(std::string_view name) {
  return Get(name, std::optional(std::vector<double>()));
}

std::vector<std::string> NodeContext::GetStrings(std::string_view name) {
  return Get(name, std::optional(std::vector<std::string>()));
}

ir::Value* NodeContext::GetTensor(std::string_view name) {
  ir::ConstantPtr constant = Get<ir::ConstantPtr>(name, {});
  return constant ? graph().AddConstant(std::move(constant)) : Fail(status());
}

ir::ValueType NodeContext::GetType(std::string_view name) {
  return Get<ir::ValueType>(name, {});
}

const ForeignGraph* NodeContext::GetGraph(std::string_view name) {
  const auto graph = Get<std::shared_ptr<const ForeignGraph>>(name, {});
  return ok() ? graph.get() : nullptr;
}

void NodeContext::Ignore(std::string_view name) {
  if (const auto index = IndexOf(name)) read_attributes_[*index] = true;
}

ir::Values NodeContext::InlineGraph(std::string_view name,
                                    const ir::Values& inputs) {
  const ForeignGraph* subgraph = GetGraph(name);
  if (subgraph == nullptr) return {Fail(status())};
  absl::StatusOr<ir::Values> outputs = subgraph->Inline(inputs);
  if (!outputs.ok()) return {Fail(WithContext(outputs.status(), name))};
  return *std::move(outputs);
}

int64_t NodeContext::RankOf(const ir::Value* value) {
  if (value->type.shape) return value->type.rank();
  if (ok()) unranked_ = value;
  Refuse(kRankIsNeeded);
  return 0;
}

int64_t NodeContext::ResolveAxis(int64_t axis, int64_t rank) {
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  Invalid("axis ", axis, " is out of range for rank ", rank);
  return 0;
}

void NodeContext::Finish(const ir::Values& results) {
  for (size_t i = 0; i < read_attributes_.size(); ++i) {
    if (read_attributes_[i]) continue;
    Refuse("attribute ", Quoted(node_.attributes[i].first),
           " is not supported");
  }
  for (size_t i = 0; i < input_count(); ++i) {
    if (has_input(i) && !read_inputs_[i]) {
      Refuse("input ", i, " is not supported");
    }
  }
  for (size_t i = 0; i < output_count(); ++i) {
    if (has_output(i) && (i >= results.size() || results[i] == nullptr)) {
      Refuse("output ", i, " is not supported");
    }
  }
}

bool HoldsGraphs(const ForeignNode& node) {
  return std::ranges::any_of(node.attributes, [](const auto& attribute) {
    return std::holds_alternative<std::shared_ptr<const ForeignGraph>>(
        attribute.second);
  });
}

bool IsEmptyList(const ForeignValue& value) {
  return std::visit(
      []<typename T>(const T& list) {
        if constexpr (std::ranges::range<T> &&
                      !std::is_same_v<T, std::string>) {
          return list.empty();
        }
        return false;
      },
      value);
}

std::optional<GeTensor> KnownTensor(const ir::Value* value) {
  int budget = 64;
  return value != nullptr ? Fold(*value, budget) : std::nullopt;
}

std::optional<std::vector<int64_t>> KnownInts(const ir::Value* value) {
  return KnownElements<int64_t>(value);
}

std::optional<std::vector<double>> KnownFloats(const ir::Value* value) {
  return KnownElements<double>(value);
}

std::optional<int64_t> KnownInt(const ir::Value* value) {
  return Sole(KnownInts(value));
}

std::optional<double> KnownFloat(const ir::Value* value) {
  return Sole(KnownFloats(value));
}

}  // namespace ge
