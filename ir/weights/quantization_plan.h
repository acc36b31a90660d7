#ifndef GEARSHIFT_IR_WEIGHTS_QUANTIZATION_PLAN_H_
#define GEARSHIFT_IR_WEIGHTS_QUANTIZATION_PLAN_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ir/weights/matrix_use.h"
#include "ir/weights/quantize_matrix.h"

// Chooses which matrices of a graph are quantised, and how.
namespace ge::ir {

// Equal for all uses of one constant matrix in one orientation.
using MatrixKey = std::pair<const void*, bool>;
// Nothing unless the matrix is a constant with data.
std::optional<MatrixKey> KeyOfMatrix(const MatrixUse& use);

struct PlannedMatrix {
  MatrixKey key;
  std::string name;
  MatrixRecipe recipe;
  bool is_read_in_body = false;
};

// Covers subgraphs too. The largest matrices come first.
std::vector<PlannedMatrix> PlanQuantization(const Graph& graph, int bits);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_WEIGHTS_QUANTIZATION_PLAN_H_
