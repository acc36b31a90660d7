#include "adapters/paddle/operators.h"

#include <algorithm>
#include <utility>

#include "adapters/onnx/operators.h"
#include "adapters/paddle/lowering.h"
#include "adapters/paddle/program.h"
#include "adapters/subgraph.h"

namespace ge::paddle {

// Each family's file defines one of these.
void AddArithmetic(Operators& operators);
void AddImageOperators(Operators& operators);
void AddIndexing(Operators& operators);
void AddInterpolation(Operators& operators);
void AddLayers(Operators& operators);
void AddMovement(Operators& operators);

namespace {

std::vector<std::string_view> Words(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(words.back().size() + 1, text.size()));
  }
  return words;
}

// Gives the types that were added.
std::vector<std::string> AddSignature(const Operators::Names& names,
                                      Operators& operators) {
  Signature signature = {.results = Words(names.results, ' ')};
  for (std::string_view operand : Words(names.operands, ' ')) {
    const bool is_list = operand.ends_with('*');
    if (is_list) operand.remove_suffix(1);
    signature.operands.push_back({Words(operand, '|'), is_list});
  }
  std::vector<std::string> types;
  for (const auto name : Words(names.legacy, ' ')) types.emplace_back(name);
  for (const auto name : Words(names.pir, ' ')) {
    types.push_back(StrCat(kPirPrefix, name));
  }
  for (const std::string& type : types) operators.signatures[type] = signature;
  return types;
}

Values If(NodeContext& n) {
  Value* condition = n.input(0);
  const ForeignGraph* then_block = n.GetGraph("block 0");
  const ForeignGraph* else_block = n.GetGraph("block 1");
  if (!n.ok()) return {};
  if (const std::optional<int64_t> known = KnownInt(condition)) {
    return n.InlineGraph(*known != 0 ? "block 0" : "block 1", {});
  }
  return EmitIf(
      n, condition,
      [&](BodyBuilder& body, const Values&) {
        return then_block->Lower(body, {});
      },
      [&](BodyBuilder& body, const Values&) {
        return else_block->Lower(body, {});
      });
}

Values While(NodeContext& n) {
  const ForeignGraph* block = n.GetGraph("block 0");
  const LoopHeader header = {.condition = n.input(0), .state = n.inputs(1)};
  return EmitLoop(n, header, [&](BodyBuilder& body, const Values& inputs) {
    return block->Lower(body, {inputs.begin() + 1, inputs.end()});
  });
}

const Operators& AllOperators() {
  static const Operators* const kOperators = [] {
    auto* operators = new Operators;
    operators->bridge.set_conform(Conform);
    AddArithmetic(*operators);
    AddImageOperators(*operators);
    AddIndexing(*operators);
    AddInterpolation(*operators);
    AddLayers(*operators);
    AddMovement(*operators);
    operators->Add({"", "if"}, If);
    operators->Add({"", "while"}, While);
    return operators;
  }();
  return *kOperators;
}

}  // namespace

const Bridge& PaddleBridge() { return AllOperators().bridge; }

const Signature* FindSignature(std::string_view type) {
  const auto& signatures = AllOperators().signatures;
  const auto found = signatures.find(type);
  return found != signatures.end() ? &found->second : nullptr;
}

void Operators::Add(const Names& names, Bridge::OneOutput lower) {
  for (const auto& type : AddSignature(names, *this)) bridge.Add(type, lower);
}

void Operators::Add(const Names& names, Bridge::ManyOutputs lower) {
  for (const auto& type : AddSignature(names, *this)) bridge.Add(type, lower);
}

std::string_view Either(NodeContext& n, std::string_view legacy,
                        std::string_view pir) {
  return n.Has(pir) ? pir : legacy;
}

Value* IntsOf(NodeContext& n, size_t index, std::string_view name) {
  if (!n.has_input(index)) return n.Ints(n.GetInts(name));
  n.Ignore(name);
  return emit::Ints(n, {n.input(index)});
}

Value* NumberOf(NodeContext& n, size_t index, std::string_view name,
                DataType dtype, std::optional<double> fallback) {
  if (!n.has_input(index)) {
    return emit::Term(n.GetFloat(name, fallback)).ToValue(n, dtype);
  }
  n.Ignore(name);
  Value* number = Folded(n, emit::Reshape(n, n.input(index), {}));
  // Folding would round a float32 factor to a narrower float.
  const bool narrows = IsFloat(dtype) && BitWidth(dtype) < 32;
  Value* cast = emit::Cast(n, number, dtype);
  return narrows ? cast : Folded(n, cast);
}

std::vector<int64_t> FixedIntsOf(NodeContext& n, size_t index,
                                 std::string_view name) {
  const auto known = KnownInts(IntsOf(n, index, name));
  if (!known) n.Refuse(Quoted(name), " must be known before the model runs");
  return known.value_or(std::vector<int64_t>());
}

int64_t AxisOf(NodeContext& n, size_t index, int64_t fallback) {
  if (!n.has_input(index)) return n.GetInt("axis", fallback);
  const std::vector<int64_t> axes = FixedIntsOf(n, index, "axis");
  if (axes.size() == 1) return axes[0];
  n.Invalid("expected one axis, got ", FormatList(axes));
  return 0;
}

DataType GetDataType(NodeContext& n, std::string_view name,
                     std::optional<DataType> fallback) {
  const DataType dtype =
      fallback && !n.Has(name) ? *fallback : n.GetType(name).dtype;
  if (dtype != DT_UNDEFINED) return dtype;
  n.Refuse("the type in attribute ", Quoted(name), " is not supported");
  return DT_FLOAT;
}

Value* EmitOnnx(NodeContext& n, std::string_view type, Values inputs,
                ForeignAttributes attributes) {
  return onnx::EmitOperator(n, type, std::move(inputs), std::move(attributes));
}

bool IsChannelsLast(NodeContext& n) {
  constexpr int kFirstWithChannelsLast = 6;
  return n.GetChoice(Either(n, "data_layout", "data_format"),
                     {"NCHW", "AnyLayout", "NC", "NCL", "NCW", "NCDHW", "NHWC",
                      "NLC", "NWC", "NDHWC"}) >= kFirstWithChannelsLast;
}

Value* ToChannelsFirst(NodeContext& n, Value* x, bool channels_last,
                       int64_t rank) {
  if (!channels_last || rank < 3) return x;
  emit::Axes perm = emit::AxisRange(0, rank - 1);
  perm.insert(perm.begin() + 1, rank - 1);
  return emit::Transpose(n, x, perm);
}

Value* FromChannelsFirst(NodeContext& n, Value* x, bool channels_last,
                         int64_t rank) {
  if (!channels_last || rank < 3) return x;
  emit::Axes perm = emit::AxisRange(0, rank);
  std::rotate(perm.begin() + 1, perm.begin() + 2, perm.end());
  return emit::Transpose(n, x, perm);
}

}  // namespace ge::paddle
