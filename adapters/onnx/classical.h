#ifndef GEARSHIFT_ADAPTERS_ONNX_CLASSICAL_H_
#define GEARSHIFT_ADAPTERS_ONNX_CLASSICAL_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/onnx/operators.h"  // IWYU pragma: export

// What the operators of ai.onnx.ml share. Where the standard says little, they
// follow ONNX Runtime, which the exporters were tested against.
namespace ge::onnx {

// A constant of `dtype` with these `dims`, which must hold `numbers` exactly.
Value* Numbers(NodeContext& n, DataType dtype,
               const std::vector<double>& numbers,
               const std::vector<int64_t>& dims);
Value* Numbers(NodeContext& n, DataType dtype,
               const std::vector<double>& numbers);

// The elements of the tensor attribute `name`. Empty if it is absent.
std::vector<double> GetTensorNumbers(NodeContext& n, std::string_view name);

// The vector in the list attribute `strings`, or else in `ints`.
Value* GetStringsOrInts(NodeContext& n, std::string_view strings,
                        std::string_view ints);

// The first input as a matrix of `dtype`, in which a vector is one row.
Value* FeatureRows(NodeContext& n, DataType dtype);

// The attribute post_transform, in the order of TreeEnsemble's numbers.
enum class Transform {
  kNone,
  kSoftmax,
  kLogistic,
  kSoftmaxOfNonzeros,
  kProbit
};
Transform GetTransform(NodeContext& n);

// Applies `transform` to `scores`, [N, K]. Of one score there is no softmax.
Value* Transformed(NodeContext& n, Value* scores, Transform transform);

// The scores of two classes, [N, 2], from that of the second, [N, 1], which is
// a probability or else a margin about 0. To kLogistic it is always a margin.
Value* BothClasses(NodeContext& n, Value* score, bool is_probability,
                   Transform transform);

// For each row of `scores`, the label of the first class with the highest.
Value* BestLabel(NodeContext& n, Value* labels, Value* scores);
// The second label where `score`, [N, 1], is above `threshold`, else the first.
Value* LabelAbove(NodeContext& n, Value* labels, Value* score,
                  double threshold);

// The squared Euclidean distances between the rows of `x` and those of `y`.
Value* SquaredDistances(ir::Builder& b, Value* x, Value* y);

}  // namespace ge::onnx

#endif  // GEARSHIFT_ADAPTERS_ONNX_CLASSICAL_H_
