#ifndef GEARSHIFT_IR_WEIGHTS_MATRIX_USE_H_
#define GEARSHIFT_IR_WEIGHTS_MATRIX_USE_H_

#include <optional>
#include <vector>

#include "ir/passes/rewriter.h"
#include "ir/weights/stored_matrix.h"

// Finding and replacing the nodes that read a matrix of weights.
namespace ge::ir {

// Whether `dtype` is float32, float16 or bfloat16.
bool IsCommonFloat(DataType dtype);

// How a product or a Gather of rows reads a float matrix of [N, K].
struct MatrixUse {
  // Nothing unless `node` is such a node.
  static std::optional<MatrixUse> Of(const Node& node);

  // What the node computes, from `matrix` instead.
  Value* Emit(Builder& b, const StoredMatrix& matrix,
              bool quantize_input = false) const;

  // The matrix before any casts and transposes.
  Value* source = nullptr;
  // Whether `source` is [K, N].
  bool transposed = false;
  // Whether one of those casts rounds.
  bool rounded = false;
  bool is_gather = false;
  // The left operand, or the indices.
  Value* other = nullptr;
  DataType dtype = DT_UNDEFINED;
};

// The bodies of an If or a Loop. Other nodes have none.
std::vector<const Graph*> BodiesOf(const Node& node);

// Applies `rule` to the graph and to the bodies in it, however deep. They then
// share what the rule makes of a weight that they shared.
absl::Status ApplyInBodiesToo(Rewriter& rewriter, const Rewriter::Rule& rule);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_WEIGHTS_MATRIX_USE_H_
