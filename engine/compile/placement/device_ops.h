#ifndef GEARSHIFT_ENGINE_COMPILE_PLACEMENT_DEVICE_OPS_H_
#define GEARSHIFT_ENGINE_COMPILE_PLACEMENT_DEVICE_OPS_H_

#include <memory>
#include <vector>

#include "engine/compile/placement/placement.h"
#include "engine/kernel/executor.h"
#include "ir/ops/attribute_visitor.h"

// The two ops through which a compiled graph uses an accelerator. Neither is in
// the op registry, so no file can hold one. Both are marked random and
// data-dependent, so that passes leave them alone and each runs as a segment of
// its own.
namespace ge::engine {

// These convert a type or a tensor to the data type and layout of `form`.
absl::StatusOr<ir::ValueType> InForm(const ir::ValueType& type, Form form);
absl::StatusOr<GeTensor> InForm(const GeTensor& tensor, Form form);

// A Partition after its executor has compiled it.
struct CompiledPartition {
  // The types that the body's inputs have when it is given these operands.
  ir::Types DeclaredInputs(const ir::Operands& operands) const;
  Form InputForm(size_t i) const {
    return forms[body->inputs()[i].value->id()];
  }
  Form OutputForm(size_t i) const {
    return forms[body->outputs()[i].value->id()];
  }
  // The graph that `explain` shows.
  const ir::Graph& steps() const {
    return executable->steps() != nullptr ? *executable->steps() : *body;
  }

  const Accelerator* accelerator = nullptr;
  ir::GraphPtr body;  // Its large weights may have been released.
  std::vector<bool> on_host;
  std::vector<Form> forms;
  std::unique_ptr<const Executable> executable;
};

// Runs a partition. The operands are its inputs, and the results its outputs.
struct Offload {
  static constexpr ir::OpTraits kTraits = {.name = "Offload",
                                           .operands = "inputs...",
                                           .data_dependent = true,
                                           .random = true};
  std::shared_ptr<const CompiledPartition> partition;
  // Whether the operands and results are in the executor's forms yet. Until
  // transfers are inserted, they have their declared types.
  bool in_forms = false;
  void Fields(ir::AttributeVisitor& visit) const;
  absl::StatusOr<ir::Types> Infer(const ir::Operands& in) const;
  absl::Status Reference(ir::Arguments in, ir::Results out) const;
};

// Copies a tensor unchanged between the host and an accelerator.
struct Copy {
  static constexpr ir::OpTraits kTraits = {
      .name = "Copy", .operands = "x", .data_dependent = true, .random = true};
  const Accelerator* accelerator = nullptr;
  bool to_host = false;
  void Fields(ir::AttributeVisitor& visit) const;
  absl::StatusOr<ir::ValueType> Infer(const ir::Operands& in) const {
    return in[0];
  }
  absl::Status Reference(ir::Arguments in, ir::Results out) const {
    out[0] = in[0];
    return absl::OkStatus();
  }
};

ir::OpPtr MakeDeviceOp(const Offload& op);
ir::OpPtr MakeDeviceOp(const Copy& op);

inline bool IsDeviceStep(const ir::Node& node) {
  return node.Is<Offload>() || node.Is<Copy>();
}

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_PLACEMENT_DEVICE_OPS_H_
