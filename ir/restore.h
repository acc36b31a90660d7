#ifndef GEARSHIFT_IR_RESTORE_H_
#define GEARSHIFT_IR_RESTORE_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"
#include "graph/graph.h"

// What the readers of both stored forms share. Types are inferred afresh, so a
// file stays loadable when shape rules become more precise; it adds only what
// inference cannot know.
namespace ge::ir {

struct Opaque;

// What a file says of a constant or of a node's result.
struct StoredValue {
  std::string name;
  std::optional<ValueType> type;  // Has passed VerifyType().
};

// MakeOp() for a stored node. A custom op that is not registered becomes an
// Opaque one if the types of its results are stated, and turns back once it is
// registered. Either changes how `operands` shows those that are absent.
absl::StatusOr<OpPtr> RestoreOp(std::string_view name,
                                const Attributes& attributes, Values& operands,
                                std::span<const StoredValue> results);

// Whether `op` stands for such a custom op.
bool IsMissingOp(const Opaque& op);
// Gives that op's attributes, and puts its absent operands back as null.
absl::StatusOr<Attributes> ReadMissingOp(const Opaque& op, Values& operands);

// Appends a node. Refuses wrong operands, and stated types that contradict the
// inferred ones.
absl::StatusOr<Node*> RestoreNode(Graph& graph, std::string name, OpPtr op,
                                  Values operands,
                                  std::span<const StoredValue> results);

absl::StatusOr<Value*> RestoreConstant(Graph& graph, ConstantPtr constant,
                                       const StoredValue& stored);

// Refuses a key that `graph` has already.
absl::Status RestoreMetadata(Graph& graph, const std::string& key,
                             std::string value);

// Whether a file must state the type of `value`, a constant or a result.
bool NeedsStatedType(const Value& value);

// The refusal of a file whose `version` is not from 1 to `newest`.
absl::Status CheckFormatVersion(int64_t version, int newest);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_RESTORE_H_
