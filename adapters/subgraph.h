#ifndef GEARSHIFT_ADAPTERS_SUBGRAPH_H_
#define GEARSHIFT_ADAPTERS_SUBGRAPH_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/builder.h"

namespace ge {

// Builds the body of an If or a Loop. Bodies are closed, so each value of the
// enclosing graph that one reads becomes a further input, after its own.
class BodyBuilder : public ir::Builder {
 public:
  // `body` is empty, and outlives this.
  explicit BodyBuilder(ir::Graph& body) : Builder(body) {}

  // Changes the name where another input has it.
  ir::Value* AddInput(std::string name, ir::ValueType type);

  // The stand-in for `outer`. Constants are shared instead of passed.
  ir::Value* Capture(ir::Value* outer);
  // What the enclosing node must pass for the further inputs.
  const ir::Values& captures() const { return captures_; }

 private:
  std::map<const ir::Value*, ir::Value*> stand_ins_;
  ir::Values captures_;
  std::set<std::string> names_;
};

// A subgraph that a foreign node holds. It may read the values around that
// node, and may be lowered any number of times. Both ways give its outputs.
class ForeignGraph {
 public:
  struct Input {
    std::string name;
    ir::ValueType type;  // As far as the model states it.
  };

  virtual ~ForeignGraph() = default;

  // One for each input that it must be given.
  virtual std::vector<Input> DeclaredInputs() const = 0;

  // Emits its nodes into the graph of the node that holds it.
  virtual absl::StatusOr<ir::Values> Inline(const ir::Values& inputs) const = 0;
  // Emits them into `body`, of which `inputs` are values.
  virtual absl::StatusOr<ir::Values> Lower(BodyBuilder& body,
                                           const ir::Values& inputs) const = 0;
};

// Fills a body, given its own inputs, and gives its outputs. It may be called
// more than once.
using BodyWriter = absl::FunctionRef<absl::StatusOr<ir::Values>(
    BodyBuilder& body, const ir::Values& inputs)>;

// These give the results of an If or a Loop, or one placeholder after an error.
ir::Values EmitIf(ir::Builder& b, ir::Value* condition, BodyWriter write_then,
                  BodyWriter write_else);

// The operands and attributes of ir::Loop, with the types of the state left to
// be worked out.
struct LoopHeader {
  ir::Value* limit = nullptr;      // Null for none.
  ir::Value* condition = nullptr;  // Null for true.
  ir::Values state;
  bool as_sequences = false;
};
ir::Values EmitLoop(ir::Builder& b, LoopHeader header, BodyWriter write_body);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_SUBGRAPH_H_
