#include "ir/restore.h"

#include <string>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "ir/evaluate.h"
#include "ir/ops/opaque.h"
#include "ir/text/types.h"
#include "ir/verifier.h"

namespace ge::ir {
namespace {

absl::Status Overlay(const ValueType& stated, ValueType& type) {
  if (Contradict(stated, type)) {
    return InvalidArgument("the type is ", type, ", but is stated as ", stated);
  }
  if (stated.format != FORMAT_ND) type.format = stated.format;
  if (stated.storage) type.storage = stated.storage;
  if (stated.size != 0) type.size = stated.size;
  return absl::OkStatus();
}

absl::StatusOr<Types> ResultTypes(const Op& op, const Operands& operands,
                                  std::span<const StoredValue> results) {
  GE_ASSIGN_OR_RETURN(Types types, InferOp(op, operands));
  if (types.size() != results.size()) {
    return InvalidArgument("the op has ", types.size(), " results, got ",
                           results.size());
  }
  for (size_t i = 0; i < types.size(); ++i) {
    if (!results[i].type) continue;
    if (op.As<Opaque>() != nullptr) {
      types[i] = *results[i].type;
    } else {
      GE_RETURN_IF_ERROR(Overlay(*results[i].type, types[i]));
    }
  }
  return types;
}

}  // namespace

absl::StatusOr<Node*> RestoreNode(Graph& graph, std::string name, OpPtr op,
                                  Values operands,
                                  std::span<const StoredValue> results) {
  if (std::ssize(graph.nodes()) >= kMaxNodes) {
    return ResourceExhausted("a graph may have at most ", kMaxNodes, " nodes");
  }
  while (!operands.empty() && operands.back() == nullptr) operands.pop_back();
  const std::vector<const ValueType*> operand_types = TypesOf(operands);
  absl::StatusOr<Types> types =
      ResultTypes(*op, Operands(operand_types), results);
  if (!types.ok()) {
    if (name.empty() && !results.empty()) name = results[0].name;
    return WithContext(types.status(),
                       Describe(name, *op, Operands(operand_types)));
  }
  Node* node = graph.AddNode(std::move(op), operands, *std::move(types));
  node->name = std::move(name);
  for (size_t i = 0; i < results.size(); ++i) {
    node->result(i)->name = results[i].name;
  }
  return node;
}

absl::StatusOr<Value*> RestoreConstant(Graph& graph, ConstantPtr constant,
                                       const StoredValue& stored) {
  Value* value = graph.AddConstant(std::move(constant), stored.name);
  if (stored.type) GE_RETURN_IF_ERROR(Overlay(*stored.type, value->type));
  return value;
}

absl::Status RestoreMetadata(Graph& graph, const std::string& key,
                             std::string value) {
  if (graph.metadata.try_emplace(key, std::move(value)).second) {
    return absl::OkStatus();
  }
  return InvalidArgument("the metadata key ", Quoted(key), " is given twice");
}

bool NeedsStatedType(const Value& value) {
  if (!value.constant()) {
    return text::HasAnnotations(value.type) || value.producer()->Is<Opaque>();
  }
  return text::HasAnnotations(value.type) &&
         text::FormatType(value.type) !=
             text::FormatType(FromDesc(value.constant()->desc()));
}

absl::Status CheckFormatVersion(int64_t version, int newest) {
  if (version < 1)
    return InvalidArgument("there is no format version ", version);
  if (version <= newest) return absl::OkStatus();
  return Unimplemented("the file has format version ", version,
                       ", but Gearshift " GEARSHIFT_VERSION
                       " reads only up to version ",
                       newest, "; use a newer release");
}

}  // namespace ge::ir
