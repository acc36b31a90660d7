#include "engine/state/state_layout.h"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "ir/ops/cache.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/shape_rules.h"

namespace ge::engine {
namespace {

using Spelling = std::pair<std::string_view, std::string_view>;

// An input's name or its start, and what the output has in its place.
constexpr std::array<Spelling, 2> kPrefixes = {
    {{"past_key_values", "present"}, {"past", "present"}}};
constexpr std::array<Spelling, 5> kNames = {{{"state", "stateN"},
                                             {"h", "hn"},
                                             {"c", "cn"},
                                             {"h0", "hn"},
                                             {"c0", "cn"}}};

std::vector<std::string> UsualOutputNames(std::string_view input) {
  std::vector<std::string> names;
  for (const auto& [from, to] : kPrefixes) {
    if (input.starts_with(from)) {
      names.push_back(StrCat(to, input.substr(from.size())));
    }
  }
  for (const auto& [from, to] : kNames) {
    if (input == from) names.emplace_back(to);
  }
  return names;
}

std::optional<size_t> InputNamed(const ir::Graph& graph,
                                 std::string_view name) {
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    if (graph.inputs()[i].value->name == name) return i;
  }
  return std::nullopt;
}

std::optional<size_t> OutputNamed(const ir::Graph& graph,
                                  std::string_view name) {
  const auto found =
      std::ranges::find(graph.outputs(), name, &ir::Output::name);
  if (found == graph.outputs().end()) return std::nullopt;
  return found - graph.outputs().begin();
}

// The axis along which the output is longer than the input. Exporters' names
// for extents often hide that, so in an input whose name starts with "past" it
// is also the last free axis but for the batch.
std::optional<int64_t> GrowingAxis(std::string_view name,
                                   const ir::ValueType& in,
                                   const ir::ValueType& out) {
  for (int64_t axis = in.rank() - 1; axis >= 0; --axis) {
    if (in.dim(axis).is_constant()) continue;
    const ir::Dim growth = out.dim(axis) - in.dim(axis);
    if (growth != 0 && IsNonNegative(growth)) return axis;
  }
  if (!name.starts_with("past")) return std::nullopt;
  if (in.rank() == 4 && !in.dim(2).is_constant()) return 2;
  for (int64_t axis = in.rank() - 1; axis > 0; --axis) {
    if (!in.dim(axis).is_constant()) return axis;
  }
  return std::nullopt;
}

// The node that gives `value`, but for casts. It may be null.
const ir::Node* WriterOf(const ir::Value* value) {
  const ir::Node* node = value->producer();
  return node && node->Is<ir::Cast>() ? WriterOf(node->operand(0)) : node;
}

absl::StatusOr<StateSlot> SlotOf(const ir::Graph& graph, const StatePair& pair,
                                 bool has_branch) {
  const auto input = InputNamed(graph, pair.input);
  const auto output = OutputNamed(graph, pair.output);
  if (!input || !output) {
    return NotFound("the model has no ", input ? "output " : "input ",
                    Quoted(input ? pair.output : pair.input), " to hold state");
  }
  StateSlot slot = {*input, *output};
  slot.type = graph.inputs()[*input].value->type;
  const ir::ValueType& out = graph.outputs()[*output].value->type;
  if (!slot.type.is_tensor() || !slot.type.shape || !out.is_tensor() ||
      slot.type.dtype != out.dtype) {
    return InvalidArgument(
        "state must be a tensor of known rank and of one data type, but input ",
        Quoted(pair.input), " is ", slot.type, " and output ",
        Quoted(pair.output), " is ", out);
  }
  if (out.dtype == DT_STRING) {
    return Unimplemented("state must be numbers, but input ",
                         Quoted(pair.input), " holds strings");
  }
  if (absl::StrContains(pair.input, ".encoder.")) {
    if (has_branch) slot.kind = StateSlot::Kind::kOnce;
    return slot;
  }
  const ir::Node* writer = WriterOf(graph.outputs()[*output].value);
  slot.slides = writer && writer->Is<ir::TrimCache>();
  if (const auto* scatter =
          writer ? writer->As<ir::ScatterElements>() : nullptr;
      scatter && pair.input.starts_with("past")) {
    slot.kind = StateSlot::Kind::kBuffer;
    slot.axis = ir::FromStart(scatter->axis, slot.type.rank());
  } else if (const auto axis = GrowingAxis(pair.input, slot.type, out)) {
    slot.kind = StateSlot::Kind::kCache;
    slot.axis = *axis;
  }
  for (int64_t axis = 0; axis < slot.type.rank(); ++axis) {
    if (out.dim(axis).is_constant() && !slot.type.dim(axis).is_constant()) {
      (*slot.type.shape)[axis] = out.dim(axis);
    }
  }
  return slot;
}

}  // namespace

std::vector<StatePair> UsualStatePairs(const ir::Graph& graph) {
  std::vector<StatePair> pairs;
  for (const auto& [input, fallback] : graph.inputs()) {
    // A run that leaves such an input out means its default.
    if (fallback) continue;
    for (std::string& name : UsualOutputNames(input->name)) {
      if (!OutputNamed(graph, name)) continue;
      pairs.push_back({input->name, std::move(name)});
      break;
    }
  }
  return pairs;
}

absl::StatusOr<StateLayout> StateLayout::Of(const ir::Graph& graph,
                                            std::vector<StatePair> pairs) {
  StateLayout layout = {pairs.empty() ? UsualStatePairs(graph)
                                      : std::move(pairs)};
  if (layout.pairs.empty()) {
    return InvalidArgument(
        "the model has no state: no input and output have usual names such as "
        "\"past_key_values.0.key\" and \"present.0.key\", and no pairs were "
        "given");
  }
  const auto find = [&](std::string_view name, int64_t rank) {
    const auto index = InputNamed(graph, name);
    const bool fits =
        index && graph.inputs()[*index].value->type.is_tensor() &&
        (rank < 0 || graph.inputs()[*index].value->type.rank() == rank) &&
        std::ranges::count(layout.pairs, name, &StatePair::input) == 0;
    return fits ? index : std::nullopt;
  };
  layout.tokens = find("decoder_input_ids", 2);
  if (!layout.tokens) layout.tokens = find("input_ids", 2);
  if (!layout.tokens) layout.tokens = find("inputs_embeds", 3);
  if (layout.tokens) {
    // Beside decoder_input_ids, attention_mask is the encoder's.
    layout.attention_mask =
        find(InputNamed(graph, "decoder_input_ids") ? "decoder_attention_mask"
                                                    : "attention_mask",
             2);
    layout.position_ids = find("position_ids", 2);
    layout.cache_position = find("cache_position", 1);
    layout.num_logits_to_keep = find("num_logits_to_keep", -1);
  }
  layout.use_cache_branch = find("use_cache_branch", -1);

  std::set<size_t> inputs;
  std::set<size_t> outputs;
  for (const StatePair& pair : layout.pairs) {
    GE_ASSIGN_OR_RETURN(
        const StateSlot slot,
        SlotOf(graph, pair, layout.use_cache_branch.has_value()));
    if (!inputs.insert(slot.input).second ||
        !outputs.insert(slot.output).second) {
      return InvalidArgument("input ", Quoted(pair.input), " or output ",
                             Quoted(pair.output), " is in two pairs of state");
    }
    layout.slots.push_back(slot);
  }
  if (!layout.CountsTokens()) {
    layout.attention_mask = layout.position_ids = layout.cache_position = {};
  }
  return layout;
}

bool StateLayout::Has(StateSlot::Kind kind) const {
  return std::ranges::count(slots, kind, &StateSlot::kind) > 0;
}

}  // namespace ge::engine
