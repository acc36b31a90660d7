#include "api/core/input_formats.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "api/core/graphs.h"
#include "formats/axis_letters.h"
#include "formats/layout.h"
#include "graph/format_names.h"
#include "ir/ops/movement.h"

namespace ge::api {
namespace {

// For each axis of a value, the axis of the input that it comes from.
using Axes = std::vector<int64_t>;

// These read their first two operands channels first.
constexpr auto kConvolutions =
    std::to_array<std::string_view>({"Conv", "ConvTranspose", "IntegerConv"});
// These read their first so.
constexpr auto kImageOps =
    std::to_array<std::string_view>({"AveragePool", "GridSample", "MaxPool",
                                     "MaxPoolIndices", "RoiAlign", "RoiPool"});
// Like elementwise ops, these leave each axis in its place.
constexpr auto kAxisKeepers = std::to_array<std::string_view>(
    {"BatchNorm", "Concat", "Dequantize", "LayerNorm", "Pad", "Quantize",
     "Resize", "Slice", "Split"});

bool IsOneOf(const ir::Node& node, const auto& ops) {
  return std::ranges::count(ops, node.op().name()) > 0;
}

bool ReadsChannelsFirst(const ir::Use& use) {
  return (use.index <= 1 && IsOneOf(*use.node, kConvolutions)) ||
         (use.index == 0 && IsOneOf(*use.node, kImageOps));
}

// Exporters move a single channel to the front with a Reshape.
bool MovesSoleChannel(const ir::Node& node) {
  if (node.op().name() != "Reshape") return false;
  const ir::ValueType& from = node.operand(0)->type;
  const ir::ValueType& to = node.result(0)->type;
  return from.rank() == 4 && to.rank() == 4 && from.dim(3) == 1 &&
         to.dim(1) == 1 && from.dim(1) != 1 && from.dim(1) == to.dim(2) &&
         from.dim(2) == to.dim(3);
}

// Those of the results of `node`. Nothing if it does not keep the axes apart.
std::optional<Axes> AxesAfter(const ir::Node& node, const Axes& axes) {
  if (node.op().traits().kind == ir::OpKind::kElementwise ||
      IsOneOf(node, kAxisKeepers)) {
    return axes;
  }
  if (axes.size() == 4 && MovesSoleChannel(node)) {
    return Axes{axes[0], axes[3], axes[1], axes[2]};
  }
  const auto* transpose = node.As<ir::Transpose>();
  if (transpose == nullptr || transpose->perm.size() != axes.size()) {
    return std::nullopt;
  }
  Axes moved;
  for (const int64_t axis : transpose->perm) {
    moved.push_back(axes[axis < 0 ? axis + axes.size() : axis]);
  }
  return moved;
}

// The input's format, if a value with these axes is channels first.
Format FormatOf(const Axes& axes) {
  const std::string_view read = axes.size() == 4 ? "NCHW" : "NCDHW";
  std::string letters(read);
  for (size_t i = 0; i < axes.size(); ++i) letters[axes[i]] = read[i];
  return FormatOfLetters(letters);
}

Format FormatFromUses(const ir::Value& input) {
  const int64_t rank = input.type.rank();
  if (rank != 4 && rank != 5) return FORMAT_ND;
  Axes own = {0, 1, 2, 3, 4};
  own.resize(rank);
  std::vector<std::pair<const ir::Value*, Axes>> pending = {{&input, own}};
  std::set<const ir::Value*> seen;
  std::set<Format> found;
  while (!pending.empty()) {
    const auto [value, axes] = std::move(pending.back());
    pending.pop_back();
    for (const ir::Use& use : value->uses()) {
      if (ReadsChannelsFirst(use)) found.insert(FormatOf(axes));
      const std::optional<Axes> next = AxesAfter(*use.node, axes);
      for (const ir::Value* result : use.node->results()) {
        if (next && result->type.rank() == rank && seen.insert(result).second) {
          pending.emplace_back(result, *next);
        }
      }
    }
  }
  return found.size() == 1 ? *found.begin() : FORMAT_ND;
}

Format FormatOfInput(const ir::Value& input) {
  return input.type.format != FORMAT_ND ? input.type.format
                                        : FormatFromUses(input);
}

// `read_as` is ND where any order of the axes will do.
absl::Status CheckFormat(const ir::Value& value, const ir::Constant& weight,
                         Format read_as) {
  const ir::ValueType type = ir::FromDesc(weight.desc());
  const Format label = type.format;
  if (label == read_as || label == FORMAT_NCHW) return absl::OkStatus();
  const bool is_reordered = read_as != FORMAT_ND &&
                            !AxisLetters(label).empty() &&
                            std::ssize(AxisLetters(label)) == type.rank();
  if (!is_reordered && !IsPackedFormat(label)) return absl::OkStatus();
  return InvalidArgument("weight ", Quoted(value.name), " has the format ",
                         label, ", but is read as ", read_as,
                         "; convert it, or remove its format");
}

}  // namespace

std::vector<Format> FindInputFormats(const ir::Graph& graph) {
  std::vector<Format> formats;
  for (const ir::Input& input : graph.inputs()) {
    formats.push_back(FormatOfInput(*input.value));
  }
  return formats;
}

absl::Status CheckWeightFormats(const ir::Graph& graph) {
  for (const auto& [value, fallback] : graph.inputs()) {
    if (!fallback || fallback->desc().GetFormat() == FORMAT_ND) continue;
    GE_RETURN_IF_ERROR(CheckFormat(*value, *fallback, FormatOfInput(*value)));
  }
  for (const ir::Value* value : graph.constants()) {
    if (value->uses().empty()) continue;
    Format read_as = FORMAT_ND;
    if (std::ranges::any_of(value->uses(), ReadsChannelsFirst)) {
      read_as = value->type.rank() == 5 ? FORMAT_NCDHW : FORMAT_NCHW;
    }
    GE_RETURN_IF_ERROR(CheckFormat(*value, *value->constant(), read_as));
  }
  for (const ir::Node& node : graph.nodes()) {
    for (const ir::GraphPtr& body : SubgraphsOf(node)) {
      GE_RETURN_IF_ERROR(CheckWeightFormats(*body));
    }
  }
  return absl::OkStatus();
}

}  // namespace ge::api
