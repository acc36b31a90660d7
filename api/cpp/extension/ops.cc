// RegisterOp: an ext::Op's callbacks behind the IR's interface.
#include <algorithm>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "api/core/dimensions.h"
#include "api/core/labels.h"
#include "api/cpp/attributes.h"
#include "api/cpp/extension/calls.h"
#include "api/cpp/views.h"
#include "graph/format_names.h"
#include "ir/ops/custom.h"

namespace ge::inline v2::ext {
namespace {

// Later ops read a result as they read the operands, or else channels first.
absl::Status CheckResultFormat(const GeTensorDesc& result,
                               const ir::Operands& operands) {
  if (api::IsChannelsFirst(result)) return absl::OkStatus();
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands.has(i) &&
        ToDesc(operands[i]).GetFormat() == result.GetFormat()) {
      return absl::OkStatus();
    }
  }
  return InvalidArgument("a result must be ND or NCHW, got ",
                         result.GetFormat());
}

absl::StatusOr<ir::Types> InferDescs(const Op& custom, const NodeView& node,
                                     const ir::Operands& operands) {
  GE_ASSIGN_OR_RETURN(const std::vector<TensorDesc> descs,
                      CallOut(custom.infer, node));
  ir::Types types;
  for (const TensorDesc& desc : descs) {
    GE_RETURN_IF_ERROR(CheckResultFormat(GeTensorDesc::From(desc), operands));
    const ir::ValueType given = ir::FromDesc(GeTensorDesc::From(desc));
    types.push_back(ir::ValueType::Tensor(given.dtype, given.shape));
  }
  return types;
}

// Equal symbols promise equal extents, so an op cannot make up its own.
absl::Status CheckSymbols(const ir::Dims& shape, const ir::Operands& operands) {
  std::set<std::string> known;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands.has(i)) continue;
    for (const ir::Dim& dim : operands[i].shape.value_or(ir::Dims())) {
      for (std::string& name : dim.Symbols()) known.insert(std::move(name));
    }
  }
  for (const ir::Dim& dim : shape) {
    for (const std::string& name : dim.Symbols()) {
      if (known.contains(name)) continue;
      return InvalidArgument("no operand has the symbol ", Quoted(name));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<ir::Types> InferSymbolic(const Op& custom, const NodeView& node,
                                        const ir::Operands& operands) {
  GE_ASSIGN_OR_RETURN(const std::vector<TensorType> results,
                      CallOut(custom.infer_symbolic, node));
  ir::Types types;
  for (const auto& [dtype, shape] : results) {
    GE_ASSIGN_OR_RETURN(const ir::Dims dims, api::ToDims(shape));
    GE_RETURN_IF_ERROR(CheckSymbols(dims, operands));
    types.push_back(ir::ValueType::Tensor(dtype, dims));
    if (dims == ir::Dims{UNKNOWN_DIM_NUM}) types.back().shape.reset();
  }
  return types;
}

absl::StatusOr<ir::Types> Infer(const Op& custom, const ir::Op& op,
                                const ir::Operands& operands) {
  const NodeView node = ViewAccess::Of(op, operands, {});
  GE_ASSIGN_OR_RETURN(ir::Types types,
                      custom.infer ? InferDescs(custom, node, operands)
                                   : InferSymbolic(custom, node, operands));
  if (types.empty()) return InvalidArgument("the op must have a result");
  for (const ir::ValueType& type : types) {
    if (ElementSize(type.dtype) > 0) continue;
    return InvalidArgument("a result cannot have the type ", type.dtype);
  }
  return types;
}

absl::Status Compute(const Op& custom, const ir::Op& op,
                     ir::Arguments arguments, ir::Results results) {
  // As the shape rule saw them: without the absent ones at the end.
  while (!arguments.empty() && !arguments.back().has_value()) {
    arguments = arguments.first(arguments.size() - 1);
  }
  ir::Types operand_types(arguments.size());
  std::vector<const ir::ValueType*> present(arguments.size());
  std::vector<const uint8_t*> inputs(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].has_value()) continue;
    present[i] = &(operand_types[i] = ExactType(arguments[i]));
    inputs[i] = arguments[i].bytes();
  }
  ir::Types result_types;
  std::vector<uint8_t*> outputs;
  for (ir::Datum& result : results) {
    result_types.push_back(ir::FromDesc(result.tensor().GetTensorDesc()));
    outputs.push_back(result.mutable_bytes());
  }
  return CallOut(custom.compute,
                 ViewAccess::Of(op, ir::Operands(present), result_types),
                 FrameOf<const uint8_t>(inputs, outputs));
}

absl::StatusOr<ir::CustomAttribute> Declare(const AttributeSchema& schema) {
  const std::vector<ir::AttributeValue> empty = {int64_t{0},
                                                 0.0,
                                                 std::string(),
                                                 std::vector<int64_t>(),
                                                 std::vector<double>(),
                                                 std::vector<std::string>(),
                                                 ir::GraphPtr(),
                                                 ir::GraphPtr()};
  const auto kind = static_cast<size_t>(schema.kind);
  if (kind >= empty.size() || schema.kind == AttributeKind::kGraph) {
    return InvalidArgument("a custom op cannot have one of this kind");
  }
  ir::CustomAttribute attribute = {schema.name, empty[kind],
                                   !schema.default_value, schema.meaning,
                                   schema.choices};
  if (attribute.required) return attribute;
  if (schema.default_value->index() != kind) {
    return InvalidArgument("its default is of another kind");
  }
  GE_ASSIGN_OR_RETURN(attribute.default_value,
                      api::ToIr(*schema.default_value));
  return attribute;
}

absl::StatusOr<std::vector<ir::CustomAttribute>> DeclareAll(
    const std::vector<AttributeSchema>& schemas) {
  std::vector<ir::CustomAttribute> all;
  for (const AttributeSchema& schema : schemas) {
    absl::StatusOr<ir::CustomAttribute> attribute = Declare(schema);
    if (std::ranges::count(schemas, schema.name, &AttributeSchema::name) > 1) {
      attribute = InvalidArgument("it is declared twice");
    }
    if (!attribute.ok()) {
      return WithContext(attribute.status(),
                         "attribute " + Quoted(schema.name));
    }
    all.push_back(*std::move(attribute));
  }
  return all;
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is public.
Status RegisterOp(Op op) {
  return api::AtBorder([&] {
    if (!op.infer == !op.infer_symbolic || !op.compute) {
      return InvalidArgument(
          "an op needs compute, and one of infer and infer_symbolic");
    }
    ir::CustomOpDefinition definition = {
        op.name, op.min_operands, op.max_operands, std::bind_front(Infer, op),
        std::bind_front(Compute, op)};
    definition.meaning = op.meaning;
    if (op.attributes) {
      GE_ASSIGN_OR_RETURN(definition.attributes, DeclareAll(*op.attributes));
    }
    return ir::RegisterCustomOp(std::move(definition));
  });
}

}  // namespace ge::inline v2::ext
