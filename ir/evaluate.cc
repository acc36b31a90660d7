#include "ir/evaluate.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "base/interruption.h"
#include "base/limits.h"
#include "base/memory_limit.h"
#include "formats/cast.h"
#include "formats/tensor_conversion.h"
#include "graph/graph.h"
#include "ir/builder.h"
#include "ir/ops/movement.h"
#include "ir/ops/structural.h"
#include "ir/string_codes.h"

namespace ge::ir {
namespace {

absl::Status CheckOperands(const OpTraits& traits, const Operands& operands) {
  const int64_t count = std::ssize(operands);
  const bool variadic = traits.max_operands == kVariadic;
  if (count < traits.min_operands || count > traits.max_operands) {
    const bool few = count < traits.min_operands;
    return InvalidArgument(few ? "needs at least " : "takes at most ",
                           few ? traits.min_operands : traits.max_operands,
                           " operands, got ", count);
  }
  for (int64_t i = 0; i < count; ++i) {
    if (!operands.has(i)) {
      if (i >= traits.min_operands && !variadic) continue;
      return InvalidArgument("operand ", i, " is required");
    }
    if (!operands[i].is_tensor() && !traits.takes_containers) {
      return InvalidArgument("operand ", i, " must be a tensor, got ",
                             operands[i]);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckLimits(const ValueType& type) {
  if (!type.shape) return absl::OkStatus();
  std::vector<int64_t> known;
  known.reserve(type.shape->size());
  for (const Dim& dim : *type.shape) {
    known.push_back(dim.is_constant() ? dim.value() : 1);
  }
  return CountElements(known).status();
}

// Keeps `elements` only where they are tracked, and agree with the shape.
void TrimElements(ValueType& type) {
  if (!type.elements) return;
  const int64_t count = std::ssize(*type.elements);
  const bool integral = IsInteger(type.dtype) || type.dtype == DT_BOOL;
  if (!integral || count > kMaxTrackedElements ||
      type.ElementCount() != count) {
    type.elements.reset();
  }
}

absl::StatusOr<Datum> AllocateResult(const ValueType& type) {
  const auto dims =
      type.storage ? ToConstants(type.storage->shape) : type.StaticShape();
  if (!dims) {
    return InvalidArgument("the result's shape ", type, " cannot be computed");
  }
  GE_ASSIGN_OR_RETURN(GeTensor tensor, AllocateTensor(type.dtype, *dims));
  if (type.storage) tensor.SetTensorDesc(ToDesc(type));
  return tensor;
}

// What a reference that computes takes for its copies in wide types.
int64_t WideBytes(const OpTraits& traits, Arguments in, Arguments out) {
  if (traits.kind == OpKind::kView || traits.kind == OpKind::kInjective ||
      traits.kind == OpKind::kShapeQuery || traits.takes_containers) {
    return 0;
  }
  int64_t count = 0;
  for (const Arguments data : {in, out}) {
    for (const Datum& datum : data)
      count += datum.is_tensor() ? datum.count() : 0;
  }
  return count * int64_t{sizeof(double)};
}

absl::StatusOr<Datum> Read(const Value* value, const Data& computed) {
  if (value == nullptr) return Datum();
  if (!value->constant()) return computed[value->id()];
  const absl::StatusOr<GeTensor>& tensor = value->constant()->tensor();
  if (tensor.ok()) return *tensor;
  return WithContext(tensor.status(), StrCat("weight ", Quoted(value->name)));
}

absl::Status CheckInputCount(const Graph& graph, size_t count) {
  if (count == graph.inputs().size()) return absl::OkStatus();
  return InvalidArgument("the graph takes ", graph.inputs().size(),
                         " inputs, got ", count);
}

absl::StatusOr<Datum> WidenFloats(const Datum& datum) {
  if (!datum.is_tensor() || !IsFloat(datum.dtype())) return datum;
  GE_ASSIGN_OR_RETURN(GeTensor wide, CastTensor(datum.tensor(), DT_DOUBLE));
  return wide;
}

}  // namespace

absl::StatusOr<Types> AsTypes(absl::StatusOr<ValueType> type) {
  if (!type.ok()) return type.status();
  Types types;
  types.push_back(*std::move(type));
  return types;
}

absl::StatusOr<Types> InferOp(const Op& op, const Operands& operands) {
  GE_RETURN_IF_ERROR(CheckOperands(op.traits(), operands));
  GE_ASSIGN_OR_RETURN(Types results, NeedsCodes(op, operands)
                                         ? InferOnCodes(op, operands)
                                         : op.Infer(operands));
  for (ValueType& result : results) {
    GE_RETURN_IF_ERROR(CheckLimits(result));
    TrimElements(result);
  }
  return results;
}

absl::StatusOr<Types> InferGraph(const Graph& graph, const Operands& inputs) {
  GE_RETURN_IF_ERROR(CheckInputCount(graph, inputs.size()));
  std::vector<std::optional<ValueType>> inferred(graph.id_limit());
  const auto type_of = [&](const Value* value) -> const ValueType* {
    if (value == nullptr) return nullptr;
    const std::optional<ValueType>& type = inferred[value->id()];
    return type ? &*type : &value->type;
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs.has(i)) inferred[graph.inputs()[i].value->id()] = inputs[i];
  }
  std::vector<const ValueType*> types;
  for (const Node& node : graph.nodes()) {
    types.clear();
    for (const Value* value : node.operands()) types.push_back(type_of(value));
    absl::StatusOr<Types> results = InferOp(node.op(), Operands(types));
    if (!results.ok()) {
      return WithContext(results.status(),
                         Describe(node.name, node.op(), Operands(types)));
    }
    for (size_t i = 0; i < node.results().size(); ++i) {
      inferred[node.result(i)->id()] = std::move(results->at(i));
    }
  }
  Types outputs;
  for (const Output& output : graph.outputs()) {
    outputs.push_back(*type_of(output.value));
  }
  return outputs;
}

absl::StatusOr<GeTensor> Unpacked(const GeTensor& tensor) {
  const GeTensorDesc& desc = tensor.GetTensorDesc();
  if (!desc.IsOriginShapeInitialized()) return tensor;
  const Format origin = desc.GetOriginFormat();
  GeTensor plain = tensor;
  if (desc.GetFormat() != origin) {
    GE_ASSIGN_OR_RETURN(plain, ConvertTensor(tensor, origin));
  }
  plain = Reshaped(plain, desc.GetOriginShape().dims());
  GE_RETURN_IF_ERROR(CheckReadable(plain));
  return plain;
}

absl::StatusOr<Data> EvaluateOp(const Op& op, Arguments given) {
  const OpTraits& traits = op.traits();
  Data arguments(given.begin(), given.end());
  for (Datum& argument : arguments) {
    if (!argument.is_tensor() || op.As<TransData>()) continue;
    GE_ASSIGN_OR_RETURN(argument, Unpacked(argument.tensor()));
  }
  Types types(arguments.size());
  std::vector<const ValueType*> operands(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    types[i] = ExactType(arguments[i]);
    if (arguments[i].has_value() || traits.takes_containers) {
      operands[i] = &types[i];
    }
  }
  GE_ASSIGN_OR_RETURN(const Types result_types,
                      InferOp(op, Operands(operands)));
  if (NeedsCodes(op, Operands(operands))) return EvaluateOnCodes(op, arguments);

  Data results(result_types.size());
  if (!traits.data_dependent && traits.kind != OpKind::kView) {
    for (size_t i = 0; i < results.size(); ++i) {
      const ValueType& type = result_types[i];
      if (!type.is_tensor() || type.dtype == DT_STRING) continue;
      GE_ASSIGN_OR_RETURN(results[i], AllocateResult(type));
    }
  }
  // With nothing to write, loops over the other extents could only waste time.
  const auto is_empty = [](const Datum& d) {
    return d.is_tensor() && d.count() == 0;
  };
  if (std::ranges::all_of(results, is_empty)) return results;

  if (traits.max_operands != kVariadic) arguments.resize(traits.max_operands);
  GE_ASSIGN_OR_RETURN(const auto scratch, MemoryLimit::Reserve(WideBytes(
                                              traits, arguments, results)));
  GE_RETURN_IF_ERROR(op.Reference(arguments, results));
  GE_RETURN_IF_ERROR(Interruption::Check());
  return results;
}

absl::StatusOr<Data> EvaluateGraph(const Graph& graph, Arguments inputs) {
  return EvaluateGraph(graph, inputs, [](const Node&, Arguments) {});
}

absl::StatusOr<Data> EvaluateGraph(const Graph& graph, Arguments inputs,
                                   Observer observe) {
  GE_RETURN_IF_ERROR(CheckInputCount(graph, inputs.size()));
  Data computed(graph.id_limit());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& [value, default_value] = graph.inputs()[i];
    computed[value->id()] = inputs[i];
    if (!inputs[i].has_value() && default_value) {
      GE_ASSIGN_OR_RETURN(computed[value->id()], default_value->tensor());
    }
  }

  std::vector<size_t> reads(graph.id_limit());
  for (const Node& node : graph.nodes()) {
    Data arguments;
    for (const Value* operand : node.operands()) {
      GE_ASSIGN_OR_RETURN(arguments.emplace_back(), Read(operand, computed));
      if (operand != nullptr && !operand->is_output() &&
          ++reads[operand->id()] == operand->uses().size()) {
        computed[operand->id()] = Datum();
      }
    }
    absl::StatusOr<Data> results = EvaluateOp(node.op(), arguments);
    if (!results.ok()) return WithContext(results.status(), Describe(node));
    observe(node, *results);
    for (size_t i = 0; i < node.results().size(); ++i) {
      computed[node.result(i)->id()] = std::move(results->at(i));
    }
  }

  Data outputs;
  for (const Output& output : graph.outputs()) {
    GE_ASSIGN_OR_RETURN(outputs.emplace_back(), Read(output.value, computed));
  }
  return outputs;
}

absl::Status EvaluateDecomposition(const Op& op, Arguments arguments,
                                   Results results) {
  Graph graph;
  Builder builder(graph);
  Values operands;
  for (const Datum& argument : arguments) {
    GE_ASSIGN_OR_RETURN(const Datum wide, WidenFloats(argument));
    operands.push_back(wide.has_value() ? builder.Constant(wide.tensor())
                                        : nullptr);
  }
  for (Value* result : op.Decompose(builder, operands)) {
    graph.AddOutput("", result);
  }
  GE_RETURN_IF_ERROR(builder.status());
  GE_ASSIGN_OR_RETURN(const Data wide, EvaluateGraph(graph, {}));
  for (size_t i = 0; i < results.size(); ++i) {
    if (i >= wide.size() || wide[i].dims() != results[i].dims()) {
      return Internal("the decomposition disagrees with the shape rule");
    }
    CastElements(wide[i].dtype(), wide[i].bytes(), results[i].dtype(),
                 results[i].mutable_bytes(), results[i].count());
  }
  return absl::OkStatus();
}

}  // namespace ge::ir
