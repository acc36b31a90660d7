#include "api/core/sample_inputs.h"

#include <algorithm>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "adapters/input_extents.h"
#include "engine/state/state_layout.h"
#include "formats/cast.h"
#include "graph/string_tensor.h"

namespace ge::api {
namespace {

bool Mentions(std::string_view name, std::string_view word) {
  return absl::AsciiStrToLower(ToAbsl(name)).find(word) != std::string::npos;
}

// What the axis is in most models whose input has this rank and type.
int64_t TypicalExtent(const ir::ValueType& type, int64_t axis,
                      std::string_view symbol) {
  constexpr int64_t kChannels = 3;
  constexpr int64_t kImageSide = 224;
  constexpr int64_t kAudioSamples = 16000;
  constexpr int64_t kTokens = 128;
  if (const auto usual = UsualExtent(symbol)) return *usual;
  if (axis == 0 || Mentions(symbol, "batch")) return 1;
  // With an empty cache, the mask is as long as the tokens.
  if (symbol.starts_with("past") && !Mentions(symbol, "+")) return 0;
  if (Mentions(symbol, "sample")) return kAudioSamples;
  if (Mentions(symbol, "channel")) return kChannels;
  if (type.rank() != 4 || Mentions(symbol, "seq")) return kTokens;
  return axis == 1 && type.dim(3).value() != kChannels ? kChannels : kImageSide;
}

// Gives each symbol one extent across all inputs.
class ShapeChooser {
 public:
  void Bind(std::string_view symbol, int64_t extent) {
    extents_.emplace(symbol, extent);
  }
  void Learn(const ir::ValueType& type, const std::vector<int64_t>& dims) {
    for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
      const ir::Dim dim = type.dim(axis);
      if (dim.symbol()) Bind(*dim.symbol(), dims[axis]);
    }
  }

  absl::StatusOr<std::vector<int64_t>> Choose(const ir::Value& input) {
    if (!input.type.shape) {
      return InvalidArgument(
          "its rank is unknown, so it needs a shape or data");
    }
    std::vector<int64_t> dims;
    for (int64_t axis = 0; axis < input.type.rank(); ++axis) {
      const ir::Dim dim =
          input.type.dim(axis).Substitute([&](std::string_view name) {
            return Extent(name, input.type, axis);
          });
      dims.push_back(
          dim.is_constant()
              ? dim.value()
              : Extent(StrCat(input.name, "[", axis, "]"), input.type, axis));
    }
    return dims;
  }

  const std::vector<std::string>& choices() const { return choices_; }

 private:
  int64_t Extent(std::string_view symbol, const ir::ValueType& type,
                 int64_t axis) {
    const auto [entry, is_new] =
        extents_.emplace(symbol, TypicalExtent(type, axis, symbol));
    if (is_new) choices_.push_back(StrCat(symbol, "=", entry->second));
    return entry->second;
  }

  std::map<std::string, int64_t> extents_;
  std::vector<std::string> choices_;
};

bool HasSymbol(const ir::Graph& graph, const std::string& name) {
  for (const ir::Input& input : graph.inputs()) {
    for (const ir::Dim& dim : input.value->type.shape.value_or(ir::Dims())) {
      if (std::ranges::count(dim.Symbols(), name) > 0) return true;
    }
  }
  return false;
}

// A bound on the values that are safe, if all that `input` does with its data
// is to index tables.
std::optional<int64_t> IndexBound(const ir::Value& input) {
  int64_t bound = INT8_MAX;
  bool indexes = false;
  for (const ir::Use& use : input.uses()) {
    if (use.node->op().traits().kind == ir::OpKind::kShapeQuery) continue;
    const auto table = use.node->operand(0)->type.StaticShape();
    if (use.node->op().name() != "Gather" || use.index != 1 || !table) {
      return std::nullopt;
    }
    for (const int64_t extent : *table) bound = std::min(bound, extent);
    indexes = true;
  }
  return indexes ? std::optional(bound) : std::nullopt;
}

absl::StatusOr<GeTensor> Generate(const ir::Value& input,
                                  std::vector<int64_t> dims,
                                  std::mt19937& random) {
  const DataType dtype = input.type.dtype;
  if (dtype == DT_STRING) {
    // Both a word and a number.
    return MakeStringTensor(std::move(dims),
                            [](int64_t) -> std::string_view { return "10"; });
  }
  const bool integral = IsInteger(dtype) || dtype == DT_BOOL;
  const std::optional<int64_t> bound = IndexBound(input);
  // 1 is a token, a length, and a mask that hides nothing; but many models know
  // only one type of token.
  const bool zero = Mentions(input.name, "type") || Mentions(input.name, "seg");
  GE_ASSIGN_OR_RETURN(GeTensor values,
                      AllocateTensor(DT_FLOAT, std::move(dims)));
  for (float& value : MutableElementsOf<float>(values)) {
    value = static_cast<float>(random() >> 8) * 0x1p-24f;
    if (integral) value = bound ? value * *bound : zero ? 0 : 1;
  }
  return CastTensor(values, dtype);
}

}  // namespace

absl::StatusOr<std::vector<std::string>> GenerateInputs(
    const ir::Graph& graph, const InputShapes& shapes, ir::Data& inputs) {
  ShapeChooser chooser;
  for (const auto& [name, dims] : shapes) {
    const absl::StatusOr<size_t> index = FindInput(graph, name);
    if (index.ok()) {
      chooser.Learn(graph.inputs()[*index].value->type, dims);
    } else if (dims.size() == 1 && HasSymbol(graph, name)) {
      chooser.Bind(name, dims[0]);
    } else {
      return index.status();
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].is_tensor()) continue;
    chooser.Learn(graph.inputs()[i].value->type, inputs[i].dims());
  }

  // A cache's input may leave an extent free that its output fixes.
  if (const auto layout = engine::StateLayout::Of(graph, {}); layout.ok()) {
    for (const engine::StateSlot& slot : layout->slots) {
      for (int64_t axis = 0; axis < slot.type.rank(); ++axis) {
        const ir::Dim free = graph.inputs()[slot.input].value->type.dim(axis);
        if (!free.symbol() || !slot.type.dim(axis).is_constant()) continue;
        chooser.Bind(*free.symbol(), slot.type.dim(axis).value());
      }
    }
  }

  std::mt19937 random(1);
  const auto make = [&](const ir::Value& input) -> absl::StatusOr<ir::Datum> {
    const auto given = shapes.find(input.name);
    GE_ASSIGN_OR_RETURN(std::vector<int64_t> dims, given != shapes.end()
                                                       ? given->second
                                                       : chooser.Choose(input));
    GE_ASSIGN_OR_RETURN(const GeTensor tensor,
                        Generate(input, std::move(dims), random));
    if (!input.type.is_sequence) return ir::Datum(tensor);
    return ir::Datum(ir::Sequence{input.type.dtype, {tensor}});
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ir::Input& input = graph.inputs()[i];
    const std::string& name = input.value->name;
    if (inputs[i].has_value()) continue;
    if (!IsRequired(input) && !shapes.contains(name)) continue;
    absl::StatusOr<ir::Datum> made = make(*input.value);
    if (!made.ok()) {
      return WithContext(made.status(), StrCat("input ", Quoted(name)));
    }
    inputs[i] = *std::move(made);
  }
  return chooser.choices();
}

}  // namespace ge::api
