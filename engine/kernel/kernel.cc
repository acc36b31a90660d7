#include "engine/kernel/kernel.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/checked_math.h"
#include "base/interruption.h"
#include "base/memory.h"
#include "ir/evaluate.h"
#include "ir/ops/movement.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/registry.h"
#include "ir/ops/structural.h"

namespace ge::engine {

using ir::ValueType;

absl::Status Kernel::Evaluate(const ir::Op& op, ir::OwnedArguments operands,
                              ir::Results results, ThreadPool& pool) const {
  for (ir::Datum& operand : operands) {
    if (!operand.is_tensor()) continue;
    GE_ASSIGN_OR_RETURN(operand, ir::Unpacked(operand.tensor()));
  }
  GE_RETURN_IF_ERROR(
      InferOp(op, ir::ExactOperands(operands).operands()).status());
  GE_RETURN_IF_ERROR(evaluator_(operands, results, pool));
  return Interruption::Check();
}

std::vector<int64_t> StoredDims(const ValueType& type) {
  return *(type.storage ? ToConstants(type.storage->shape)
                        : type.StaticShape());
}

int64_t StoredBytes(const ValueType& type) {
  int64_t bytes = ElementSize(type.dtype);
  for (const ir::Dim& dim : type.storage ? type.storage->shape : *type.shape) {
    // Only the extents of an empty tensor can overflow.
    bytes = CheckedMul(bytes, dim.value()).value_or(0);
  }
  return bytes;
}

const ir::Node& AnchorOf(const ir::Node& node) {
  const auto* fused = node.As<ir::Fused>();
  if (fused == nullptr) return node;
  for (const ir::Node& member : fused->body->nodes()) {
    if (member.op().traits().kind == ir::OpKind::kContraction) return member;
  }
  return node;
}

absl::StatusOr<ValueType> StoredAs(const ValueType& type, Format origin,
                                   Format format) {
  const ValueType* operand = &type;
  return ir::TransData{origin, format}.Infer(ir::Operands({&operand, 1}));
}

absl::StatusOr<GeTensor> StoreAs(const GeTensor& tensor,
                                 const ValueType& type) {
  if (!type.storage) return tensor;
  const ir::OpPtr op = MakeOp(ir::TransData{type.format, type.storage->format});
  GE_ASSIGN_OR_RETURN(const ir::Data stored, EvaluateOp(*op, ir::Data{tensor}));
  return stored[0].tensor();
}

absl::StatusOr<ir::Types> InferExact(const ir::Node& node,
                                     const ir::Operands& operands) {
  GE_ASSIGN_OR_RETURN(ir::Types results, InferOp(node.op(), operands));
  for (size_t i = 0; i < results.size(); ++i) {
    ValueType& result = results[i];
    const ValueType& chosen = node.result(i)->type;
    if (!result.shape ||
        !std::ranges::all_of(*result.shape, &ir::Dim::is_constant)) {
      return InvalidArgument("the result's shape ", result,
                             " cannot be computed");
    }
    if (chosen.storage) {
      GE_ASSIGN_OR_RETURN(
          result, StoredAs(result, chosen.format, chosen.storage->format));
    }
    result.format = chosen.format;
  }
  return results;
}

absl::StatusOr<ir::Data> RunKernel(const Kernel& kernel, const ir::Node& node,
                                   ir::Arguments operands, ThreadPool& pool) {
  ir::Types types(operands.size());
  std::vector<const ValueType*> present(operands.size());
  std::vector<uint8_t*> inputs(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i].is_tensor()) continue;
    GE_RETURN_IF_ERROR(CheckReadable(operands[i].tensor()));
    present[i] = &(types[i] = ExactType(operands[i]));
    inputs[i] = const_cast<uint8_t*>(operands[i].bytes());
  }
  GE_ASSIGN_OR_RETURN(const ir::Types exact,
                      InferExact(node, ir::Operands(present)));

  ir::Data results;
  std::vector<uint8_t*> outputs;
  bool has_work = false;
  for (const ValueType& type : exact) {
    GE_ASSIGN_OR_RETURN(GeTensor tensor,
                        AllocateTensor(type.dtype, StoredDims(type)));
    tensor.SetTensorDesc(ToDesc(type));
    outputs.push_back(results.emplace_back(tensor).mutable_bytes());
    has_work |= StoredBytes(type) > 0;
  }
  if (!has_work) return results;
  GE_ASSIGN_OR_RETURN(const Launch launch,
                      kernel.Bind(ir::Operands(present), exact));
  GE_ASSIGN_OR_RETURN(const auto scratch,
                      AllocateAligned(launch.scratch_bytes));
  GE_RETURN_IF_ERROR(launch.run({inputs, outputs, scratch.get(), pool}));
  return results;
}

ir::Datum ViewOfMemory(const ValueType& type, uint8_t* address) {
  return GeTensor::FromBuffer(ToDesc(type),
                              Buffer::Borrow(address, StoredBytes(type)));
}

}  // namespace ge::engine
