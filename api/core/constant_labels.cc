#include "api/core/constant_labels.h"

#include <algorithm>
#include <iterator>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/axis_letters.h"
#include "graph/format_names.h"
#include "ir/builder.h"
#include "ir/ops/movement.h"

namespace ge::api {
namespace {

// Whether `value` brings axes of its own to a result of this rank.
bool Spans(const ir::Value* value, int64_t rank) {
  return value != nullptr && value->type.rank() == rank &&
         value->type.ElementCount() != 1;
}

ir::Value* Convert(ir::Builder& b, ir::Value* value, Format from, Format to) {
  const std::string_view letters = AxisLetters(from);
  if (from == to || letters.empty() ||
      letters.size() != AxisLetters(to).size()) {
    return value;
  }
  std::vector<int64_t> perm;
  for (const char letter : AxisLetters(to)) {
    perm.push_back(static_cast<int64_t>(letters.find(letter)));
  }
  return b.Emit(ir::Transpose{std::move(perm)}, {value});
}

}  // namespace

void ConstantLabels::Set(const ir::Value* constant, Format format) {
  if (format != FORMAT_ND) labels_[constant] = format;
}

absl::StatusOr<ir::Values> ConstantLabels::Emit(ir::Graph& graph,
                                                const ir::OpPtr& op,
                                                const ir::Values& operands) {
  const auto labelled = std::ranges::find_if(
      operands, [&](const ir::Value* x) { return labels_.contains(x); });
  if (labelled == operands.end() || !op->traits().keeps_axes) {
    return EmitIn(FORMAT_ND, graph, op, operands);
  }
  const int64_t rank = (*labelled)->type.rank();
  ir::Values others = operands;
  std::erase_if(others, [&](const ir::Value* x) {
    return !Spans(x, rank) || labels_.contains(x);
  });
  const Format own = LabelOf(*labelled);
  if (others.empty()) {
    GE_ASSIGN_OR_RETURN(ir::Values results, EmitIn(own, graph, op, operands));
    for (const ir::Value* result : results) {
      if (result->type.rank() == rank && !op->As<ir::TransData>()) {
        Set(result, own);
      }
    }
    return results;
  }
  if (const Format common = CommonFormat(others); common != FORMAT_ND) {
    return EmitIn(common, graph, op, operands);
  }
  absl::Status first_error;
  for (const Format guess : {own, rank == 5 ? FORMAT_NCDHW : FORMAT_NCHW}) {
    absl::StatusOr<ir::Values> results = EmitIn(guess, graph, op, operands);
    first_error.Update(results.status());
    if (!results.ok()) continue;
    guesses_.push_back({others[0], own, guess});
    return results;
  }
  return first_error;
}

absl::Status ConstantLabels::CheckGuesses() const {
  for (const auto& [value, label, guessed] : guesses_) {
    const Format format = axes_.FormatOf(*value);
    if (format == FORMAT_ND || format == guessed) continue;
    return InvalidArgument("a constant in ", label,
                           " meets a value of the type ", value->type,
                           " that later ops read as ", format,
                           "; convert the constant to ", format, " first");
  }
  return absl::OkStatus();
}

Format ConstantLabels::LabelOf(const ir::Value* value) const {
  const auto found = labels_.find(value);
  return found == labels_.end() ? FORMAT_ND : found->second;
}

Format ConstantLabels::CommonFormat(const ir::Values& operands) const {
  for (const ir::Value* operand : operands) {
    const Format format = axes_.FormatOf(*operand);
    if (format != FORMAT_ND) return format;
  }
  return FORMAT_ND;
}

absl::StatusOr<ir::Values> ConstantLabels::EmitIn(Format common,
                                                  ir::Graph& graph,
                                                  const ir::OpPtr& op,
                                                  ir::Values operands) {
  const int64_t old_nodes = std::ssize(graph.nodes());
  ir::Builder b(graph);
  for (size_t i = 0; i < operands.size(); ++i) {
    ir::Value*& operand = operands[i];
    if (operand == nullptr) continue;
    const Format read = ReadFormat(*op, i, operand->type.rank());
    operand = Convert(b, operand, LabelOf(operand),
                      read != FORMAT_ND ? read : common);
  }
  ir::Values results = b.EmitAll(op, std::move(operands));
  if (!b.status().ok()) {
    while (std::ssize(graph.nodes()) > old_nodes) {
      graph.RemoveNode(graph.nodes().back());
    }
    return b.status();
  }
  const auto end = graph.nodes().end();
  std::for_each(std::prev(end, std::ssize(graph.nodes()) - old_nodes), end,
                [&](const ir::Node& node) { axes_.Add(node); });
  return results;
}

}  // namespace ge::api
