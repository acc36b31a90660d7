#ifndef GEARSHIFT_ADAPTERS_ONNX_TREE_LISTS_H_
#define GEARSHIFT_ADAPTERS_ONNX_TREE_LISTS_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "adapters/onnx/classical.h"
#include "ir/ops/trees.h"

namespace ge::onnx {

// The trees of any of ONNX's three operators, with their nodes in any order.
struct TreeLists {
  static constexpr int32_t kIsMember = 6;  // Follows the tests of ir::Forest.

  struct Branch {
    int64_t column;
    int32_t test;
    bool nan_passes;
    // Its entries of `thresholds`. Only kIsMember has another number than one.
    int64_t first;
    int64_t count;
    // For passing and for failing: a branch, or -1 - L for leaf L.
    std::array<int64_t, 2> next;
  };
  struct Vote {
    int64_t leaf;
    int64_t target;
    double weight;
  };

  // From the lists of TreeEnsembleClassifier or TreeEnsembleRegressor, whose
  // votes are in the attributes that start with `prefix`.
  static TreeLists FromNodeIds(NodeContext& n, const std::string& prefix);
  // From the lists of TreeEnsemble.
  static TreeLists FromPositions(NodeContext& n);

  // Applies the trees to the rows `x`, which are float32 or float64.
  Value* Emit(NodeContext& n, const ir::TreeEnsemble& op, Value* x) const;

  std::vector<int64_t> roots;
  std::vector<Branch> branches;
  std::vector<double> thresholds;
  int64_t leaves = 0;
  std::vector<Vote> votes;
};

// The list attribute `name`, or else the tensor `name`_as_tensor.
std::vector<double> GetListOrTensor(NodeContext& n, const std::string& name);

}  // namespace ge::onnx

#endif  // GEARSHIFT_ADAPTERS_ONNX_TREE_LISTS_H_
