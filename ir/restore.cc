#include "ir/restore.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "ir/evaluate.h"
#include "ir/ops/custom.h"
#include "ir/ops/opaque.h"
#include "ir/ops/registry.h"
#include "ir/ops/schema.h"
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

// What stands for a bridge in such an Opaque node, and starts the names of its
// attributes.
constexpr std::string_view kCustomBridge = "custom";
constexpr std::string_view kCustomPrefix = "custom.";

OpPtr MakeMissingOp(std::string_view name, const Attributes& attributes,
                    Values& operands, int64_t results) {
  Opaque op = {.type = std::string(name),
               .reason = StrCat("unknown op, which a plug-in may register; ",
                                NearestOps(name)),
               .results = results,
               .bridge = std::string(kCustomBridge)};
  for (int64_t i = 0; i < std::ssize(operands); ++i) {
    if (operands[i] == nullptr) op.absent.push_back(i);
  }
  std::erase(operands, nullptr);
  for (const auto& [key, value] : attributes) {
    op.foreign.push_back({StrCat(kCustomPrefix, key), value});
  }
  return MakeOp(op);
}

}  // namespace

bool IsMissingOp(const Opaque& op) { return op.bridge == kCustomBridge; }

absl::StatusOr<Attributes> ReadMissingOp(const Opaque& op, Values& operands) {
  for (const int64_t position : op.absent) {
    if (position < 0 || position > std::ssize(operands)) {
      return InvalidArgument("there is no operand ", position, " to be absent");
    }
    operands.insert(operands.begin() + position, nullptr);
  }
  Attributes attributes = op.foreign;
  for (Attribute& attribute : attributes) {
    attribute.name.erase(0, kCustomPrefix.size());
  }
  return attributes;
}

absl::StatusOr<OpPtr> RestoreOp(std::string_view name,
                                const Attributes& attributes, Values& operands,
                                std::span<const StoredValue> results) {
  const auto is_stated = [](const StoredValue& y) {
    return y.type.has_value();
  };
  if (!FindOp(name) && !IsCustomOp(name) && !results.empty() &&
      std::ranges::all_of(results, is_stated)) {
    return MakeMissingOp(name, attributes, operands, std::ssize(results));
  }
  GE_ASSIGN_OR_RETURN(OpPtr op, MakeOp(name, attributes));
  const auto* opaque = op->As<Opaque>();
  if (opaque && IsMissingOp(*opaque) && IsCustomOp(opaque->type)) {
    GE_ASSIGN_OR_RETURN(const Attributes own, ReadMissingOp(*opaque, operands));
    return MakeCustomOp(opaque->type, own);
  }
  return op;
}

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
    const Op& op = value.producer()->op();
    return text::HasAnnotations(value.type) || op.As<Opaque>() ||
           FindOp(op.name()) == nullptr;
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
