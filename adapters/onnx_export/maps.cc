#include "adapters/onnx_export/maps.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "adapters/onnx_export/constants.h"
#include "graph/host_tensor.h"
#include "graph/map_values.h"
#include "graph/string_tensor.h"
#include "ir/evaluate.h"
#include "ir/ops/indexing.h"
#include "ir/ops/lookup.h"
#include "ir/ops/movement.h"
#include "ir/ops/opaque.h"
#include "ir/ops/shapes.h"
#include "ir/passes/pattern.h"

namespace ge::onnx_export {
namespace {

// A vector of strings or int64 that is a constant, or gathered from one.
std::optional<GeTensor> KnownKeys(const Value* keys) {
  if (keys->type.rank() != 1 ||
      !Contains(SetOf({DT_STRING, DT_INT64}), keys->type.dtype)) {
    return std::nullopt;
  }
  const ir::Node* gather = keys->producer();
  const bool is_gathered = gather && gather->Is<ir::Gather>();
  ir::Data data;
  for (const Value* value :
       is_gathered ? std::vector<const Value*>(gather->operands().begin(),
                                               gather->operands().end())
                   : std::vector{keys}) {
    if (!value->constant() || !value->constant()->tensor().ok()) return {};
    data.emplace_back(*value->constant()->tensor());
  }
  if (is_gathered) data = EvaluateOp(gather->op(), data).value_or(ir::Data());
  return data.empty() ? std::nullopt : std::optional(data[0].tensor());
}

void SetKeys(OperatorBuilder& op, const GeTensor& keys,
             std::string_view if_strings, std::string_view if_integers) {
  if (TypeOf(keys) == DT_INT64) {
    op.Ints(if_integers, ElementsOf<int64_t>(keys));
    return;
  }
  const std::vector<std::string_view> texts = StringsOf(keys);
  op.Strings(if_strings, std::vector<std::string>(texts.begin(), texts.end()));
}

bool IsAllZeros(const Value* row) {
  const ir::Node* expand = row->producer();
  if (expand && expand->Is<ir::Expand>()) row = expand->operand(0);
  const auto numbers = emit::ConstantNumbers(row);
  return numbers && std::ranges::count(*numbers, 0.0) == std::ssize(*numbers);
}

// Slice(ScatterElements(zeros, IndexOf(keys, vocabulary), values))
//   => DictVectorizer(map)
bool RestoreVectorizer(Value* values, Value* keys, ir::Graph& graph,
                       ModelState& state) {
  ir::Node* scatter = values->sole_consumer();
  ir::Node* slice = scatter ? scatter->result()->sole_consumer() : nullptr;
  Value* zeros = nullptr;
  Value* vocabulary = nullptr;
  if (slice == nullptr || !keys->sole_consumer() ||
      !Matches(slice->result(),
               ir::Is<ir::Slice>(
                   {ir::Is<ir::ScatterElements>(
                        {&zeros, ir::Is<ir::IndexOf>({&keys, &vocabulary}),
                         &values}),
                    0.0}))) {
    return false;
  }
  const std::optional<GeTensor> words = KnownKeys(vocabulary);
  const ir::ValueType& row = slice->result()->type;
  if (!words || !IsAllZeros(zeros) || slice->operand(3) ||
      row.shape != vocabulary->type.shape ||
      scatter->As<ir::ScatterElements>()->update != ir::Update::kReplace ||
      !scatter->operand(1)->sole_consumer()) {
    return false;
  }
  Context n(graph, slice, state);
  OperatorBuilder op = n.Onnx("ai.onnx.ml.DictVectorizer", {values});
  SetKeys(op, *words, "string_vocabulary", "int64_vocabulary");
  Value* matrix =
      op.Emit(ir::ValueType::Tensor(row.dtype, ir::Dims{1, row.dim(0)}));
  n.Replace(*slice->result(), *emit::Squeeze(n, matrix, {0}));
  return true;
}

// The importer gives an unknown operator the keys as a second input.
bool RestoreOpaqueReader(Value* values, const Value* keys, ir::Graph& graph,
                         ModelState& state) {
  ir::Node* reader = values->sole_consumer();
  if (!reader || !reader->Is<ir::Opaque>() || keys->sole_consumer() != reader ||
      reader->operands().size() != 2 || reader->operand(0) != values) {
    return false;
  }
  ir::Types types;
  for (const Value* result : reader->results()) types.push_back(result->type);
  Context n(graph, reader, state);
  const ir::Node& twin = n.AddNode(reader->shared_op(), {values}, types);
  for (size_t i = 0; i < types.size(); ++i) {
    n.Replace(*reader->result(i), *twin.result(i));
  }
  return true;
}

void RestoreMapInputs(ir::Graph& graph, ModelState& state) {
  std::map<std::string, Value*> inputs;
  for (const ir::Input& input : graph.inputs()) {
    if (!input.default_value) inputs[input.value->name] = input.value;
  }
  for (const auto& [name, values] : inputs) {
    const auto found = inputs.find(NameOfKeys(name));
    if (found == inputs.end()) continue;
    Value* keys = found->second;
    if (RestoreVectorizer(values, keys, graph, state) ||
        RestoreOpaqueReader(values, keys, graph, state)) {
      state.maps[name] = {keys->type.dtype, values->type.dtype};
      state.unused_keys.insert(keys->name);
    }
  }
}

// The type of the keys, if `values` comes from a ZipMap that stayed opaque.
std::optional<DataType> KeysOfOpaqueZipMap(const Value* values) {
  const ir::Node* node = values->producer();
  const auto* op = node ? node->As<ir::Opaque>() : nullptr;
  if (op == nullptr || op->type != "ai.onnx.ml.ZipMap") return std::nullopt;
  return std::ranges::count(op->foreign, "attr.classlabels_strings",
                            &ir::Attribute::name) > 0
             ? DT_STRING
             : DT_INT64;
}

// The list of maps for an output, or null.
Value* RestoreMapOutput(Context& n, const ir::Output& output,
                        const Value* keys) {
  const auto& [name, values] = output;
  if (const std::optional<DataType> dtype = KeysOfOpaqueZipMap(values)) {
    n.state().maps[name] = {*dtype, DT_FLOAT, /*is_list=*/true};
    return values;
  }
  const std::optional<GeTensor> labels = KnownKeys(keys);
  if (!labels || values->type.dtype != DT_FLOAT || values->type.rank() != 2 ||
      values->is_input()) {
    return nullptr;
  }
  n.state().maps[name] = {TypeOf(*labels), DT_FLOAT, /*is_list=*/true};
  OperatorBuilder op = n.Onnx("ai.onnx.ml.ZipMap", {values});
  SetKeys(op, *labels, "classlabels_strings", "classlabels_int64s");
  return op.Emit(values->type);
}

}  // namespace

absl::Status RestoreMaps(ir::Graph& graph, ModelState& state) {
  RestoreMapInputs(graph, state);
  std::vector<ir::Output> outputs = graph.outputs();
  std::map<std::string, const Value*> by_name;
  for (const auto& [name, value] : outputs) by_name[name] = value;
  Context n(graph, nullptr, state);
  std::set<std::string> dropped;
  for (ir::Output& output : outputs) {
    const auto keys = by_name.find(NameOfKeys(output.name));
    if (keys == by_name.end()) continue;
    if (Value* maps = RestoreMapOutput(n, output, keys->second)) {
      output.value = maps;
      dropped.insert(keys->first);
    }
  }
  graph.ClearOutputs();
  for (const auto& [name, value] : outputs) {
    if (!dropped.contains(name)) graph.AddOutput(name, value);
  }
  return n.status();
}

}  // namespace ge::onnx_export
