#include "engine/compile/placement/device_ops.h"

#include <string>

#include "engine/kernel/cost.h"
#include "engine/kernel/kernel.h"
#include "formats/cast.h"
#include "ir/ops/op_adapter.h"

namespace ge::engine {

absl::StatusOr<ir::ValueType> InForm(const ir::ValueType& type, Form form) {
  ir::ValueType held = type;
  if (form.dtype != DT_UNDEFINED && form.dtype != type.dtype) {
    GE_RETURN_IF_ERROR(CheckCastable(type.dtype, form.dtype));
    held = ir::ValueType::Tensor(form.dtype, type.shape);
  }
  if (form.format == FORMAT_ND) return held;
  return StoredAs(held, FORMAT_NCHW, form.format);
}

absl::StatusOr<GeTensor> InForm(const GeTensor& tensor, Form form) {
  GE_ASSIGN_OR_RETURN(const ir::ValueType type,
                      InForm(ir::FromDesc(tensor.GetTensorDesc()), form));
  GE_ASSIGN_OR_RETURN(const GeTensor cast, CastTensor(tensor, type.dtype));
  return StoreAs(cast, type);
}

ir::Types CompiledPartition::DeclaredInputs(
    const ir::Operands& operands) const {
  ir::Types types;
  for (size_t i = 0; i < operands.size(); ++i) {
    const DataType dtype = body->inputs()[i].value->type.dtype;
    types.push_back(ir::ValueType::Tensor(dtype, operands[i].shape));
    if (on_host[i]) types.back().elements = operands[i].elements;
  }
  return types;
}

void Offload::Fields(ir::AttributeVisitor& visit) const {
  std::string device = partition ? partition->accelerator->name : "";
  ir::GraphPtr body = partition ? partition->body : nullptr;
  visit("device", device, "The device that runs the partition.");
  visit("body", body, "The partition.");
}

absl::StatusOr<ir::Types> Offload::Infer(const ir::Operands& in) const {
  const ir::Types inputs = partition->DeclaredInputs(in);
  GE_ASSIGN_OR_RETURN(
      ir::Types results,
      InferGraph(*partition->body, ir::Operands(AddressesOf(inputs))));
  for (size_t i = 0; i < results.size() && in_forms; ++i) {
    GE_ASSIGN_OR_RETURN(results[i],
                        InForm(results[i], partition->OutputForm(i)));
  }
  return results;
}

absl::Status Offload::Reference(ir::Arguments in, ir::Results out) const {
  const ir::Graph& body = *partition->body;
  ir::Data declared;
  for (size_t i = 0; i < in.size(); ++i) {
    GE_ASSIGN_OR_RETURN(
        declared.emplace_back(),
        CastTensor(in[i].tensor(), body.inputs()[i].value->type.dtype));
  }
  GE_ASSIGN_OR_RETURN(const ir::Data results, EvaluateGraph(body, declared));
  for (size_t i = 0; i < results.size(); ++i) {
    GE_ASSIGN_OR_RETURN(out[i],
                        InForm(results[i].tensor(),
                               in_forms ? partition->OutputForm(i) : Form()));
  }
  return absl::OkStatus();
}

void Copy::Fields(ir::AttributeVisitor& visit) const {
  std::string device = accelerator ? accelerator->name : "";
  std::string none;
  visit("from", to_host ? device : none, "The source, or empty for the host.");
  visit("to", to_host ? none : device, "The target, or empty for the host.");
}

ir::OpPtr MakeDeviceOp(const Offload& op) {
  return ir::OpAdapter<Offload, ir::MemberRules>::FromStruct(&op);
}

ir::OpPtr MakeDeviceOp(const Copy& op) {
  return ir::OpAdapter<Copy, ir::MemberRules>::FromStruct(&op);
}

}  // namespace ge::engine
