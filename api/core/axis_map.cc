#include "api/core/axis_map.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "api/core/graphs.h"
#include "formats/axis_letters.h"
#include "ir/emit.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/movement.h"
#include "ir/ops/shapes.h"
#include "ir/ops/structural.h"

namespace ge::api {
namespace {

using Axes = std::vector<int64_t>;

// Whether the op takes that operand as [N, C, spatial...].
bool IsImageOperand(const ir::Op& op, size_t operand) {
  return std::cmp_less(operand, op.traits().channels_first_operands);
}

// Exporters move a single channel to the front with a Reshape.
bool MovesSoleChannel(const ir::Node& node) {
  if (!node.Is<ir::Reshape>()) return false;
  const ir::ValueType& from = node.operand(0)->type;
  const ir::ValueType& to = node.result(0)->type;
  return from.rank() == 4 && to.rank() == 4 && from.dim(3) == 1 &&
         to.dim(1) == 1 && from.dim(1) != 1 && from.dim(1) == to.dim(2) &&
         from.dim(2) == to.dim(3);
}

// Adds the format of a value whose axes `axes` are those that `format` names.
void Note(Format format, const Axes& axes, std::set<Format>& found) {
  const std::string_view names = AxisLetters(format);
  if (names.size() != axes.size()) return;
  std::string letters(names);
  for (size_t i = 0; i < axes.size(); ++i) letters[axes[i]] = names[i];
  found.insert(FormatOfLetters(letters));
}

}  // namespace

Format ReadFormat(const ir::Op& op, size_t operand, int64_t rank) {
  if (const auto* trans_data = op.As<ir::TransData>()) {
    return trans_data->origin;
  }
  if (!IsImageOperand(op, operand)) return FORMAT_ND;
  return rank == 5 ? FORMAT_NCDHW : FORMAT_NCHW;
}

void AxisMap::Add(const ir::Graph& graph) {
  if (!graphs_.insert(&graph).second) return;
  for (const ir::Node& node : graph.nodes()) Add(node);
}

void AxisMap::Add(const ir::Node& node) {
  const ir::Op& op = node.op();
  const auto name_axes = [&](const ir::Value* value, size_t operand) {
    const Format format = ReadFormat(op, operand, value->type.rank());
    if (format != FORMAT_ND) named_by_ops_.emplace(value, format);
    if (IsImageOperand(op, operand)) images_.insert(value);
  };
  for (const ir::Value* result : node.results()) name_axes(result, 0);
  for (size_t i = 0; i < node.operands().size(); ++i) {
    if (node.operand(i) == nullptr) continue;
    name_axes(node.operand(i), i);
    if (!op.traits().keeps_axes) continue;
    for (const ir::Value* result : node.results()) {
      Join(node.operand(i), result);
    }
  }
  if (const auto* transpose = node.As<ir::Transpose>()) {
    if (!transpose->perm.empty()) {
      Join(node.operand(0), node.result(), transpose->perm);
    }
  } else if (MovesSoleChannel(node)) {
    Join(node.operand(0), node.result(), {0, 3, 1, 2});
  } else if (node.Is<ir::Fused>() || node.Is<ir::If>() || node.Is<ir::Loop>()) {
    for (const ir::GraphPtr& body : SubgraphsOf(node)) AddBody(node, *body);
  }
}

void AxisMap::AddBody(const ir::Node& node, const ir::Graph& body) {
  Add(body);
  // The last operands are the last inputs.
  const size_t count = std::min(node.operands().size(), body.inputs().size());
  for (size_t i = 1; i <= count; ++i) {
    Join(node.operands().end()[-i], body.inputs().end()[-i].value);
  }
  // A loop's body gives its condition first, and the items last.
  const auto* loop = node.As<ir::Loop>();
  const size_t results = loop ? loop->states : node.results().size();
  for (size_t i = 0; i < results; ++i) {
    Join(body.outputs()[loop ? i + 1 : i].value, node.result(i));
  }
}

void AxisMap::Join(const ir::Value* from, const ir::Value* to, Axes axes) {
  const int64_t rank = to->type.rank();
  if (from == nullptr || from->type.rank() != rank || rank < 3 || rank > 5 ||
      from->type.ElementCount() == 1) {
    return;
  }
  if (axes.empty()) axes = ir::emit::AxisRange(0, rank);
  Axes inverse(rank);
  for (int64_t i = 0; i < rank; ++i) {
    if (axes[i] < 0) axes[i] += rank;
    inverse[axes[i]] = i;
  }
  links_[from].push_back({to, std::move(axes)});
  links_[to].push_back({from, std::move(inverse)});
}

Format AxisMap::FormatOf(const ir::Value& value) const {
  const int64_t rank = value.type.rank();
  if (rank != 4 && rank != 5) return FORMAT_ND;
  std::vector<Link> pending = {{&value, ir::emit::AxisRange(0, rank)}};
  std::set<const ir::Value*> seen = {&value};
  std::set<Format> by_ops;
  std::set<Format> by_labels;
  while (!pending.empty()) {
    const auto [at, axes] = std::move(pending.back());
    pending.pop_back();
    // NCHW is also the label of a descriptor whose maker said nothing.
    if (at->producer() == nullptr && at->type.format != FORMAT_NCHW) {
      Note(at->type.format, axes, by_labels);
    }
    // One constant may serve values that have nothing to do with each other.
    if (at->constant() && at != &value) continue;
    for (auto [i, end] = named_by_ops_.equal_range(at); i != end; ++i) {
      Note(i->second, axes, by_ops);
    }
    if (!links_.contains(at)) continue;
    for (Link link : links_.at(at)) {
      for (int64_t& axis : link.axes) axis = axes[axis];
      if (seen.insert(link.to).second) pending.push_back(std::move(link));
    }
  }
  const std::set<Format>& found = by_ops.empty() ? by_labels : by_ops;
  return found.size() == 1 ? *found.begin() : FORMAT_ND;
}

std::set<const ir::Value*> AxisMap::ChannelsFirstValues() const {
  std::set<const ir::Value*> found = images_;
  std::vector<const ir::Value*> pending(found.begin(), found.end());
  while (!pending.empty()) {
    const ir::Value* at = pending.back();
    pending.pop_back();
    if (at->constant() || !links_.contains(at)) continue;
    for (const auto& [to, axes] : links_.at(at)) {
      if (std::ranges::is_sorted(axes) && found.insert(to).second) {
        pending.push_back(to);
      }
    }
  }
  return found;
}

}  // namespace ge::api
