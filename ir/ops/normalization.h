#ifndef GEARSHIFT_IR_OPS_NORMALIZATION_H_
#define GEARSHIFT_IR_OPS_NORMALIZATION_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Composite ops that rescale their input. Narrow floats are computed in at
// least float32.
namespace ge::ir {

// BatchNorm(x, scale, bias, mean, variance) with fixed statistics, each [C] for
// x of [N, C, ...].
struct BatchNorm {
  static constexpr OpTraits kTraits = {.name = "BatchNorm", .min_operands = 5};
  double epsilon = 1e-5;
  void Fields(AttributeVisitor& visit) { visit("epsilon", epsilon); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
};

// LayerNorm(x, scale?, bias?) over `axis` and all later ones. Scale and bias
// broadcast to the shape of x.
struct LayerNorm {
  static constexpr OpTraits kTraits = {.name = "LayerNorm", .max_operands = 3};
  int64_t axis = -1;
  double epsilon = 1e-5;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis);
    visit("epsilon", epsilon);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
};

// RmsNorm(x, scale?): LayerNorm without the mean or a bias.
struct RmsNorm {
  static constexpr OpTraits kTraits = {.name = "RmsNorm", .max_operands = 2};
  int64_t axis = -1;
  double epsilon = 1e-5;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis);
    visit("epsilon", epsilon);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
};

// Along one axis. With `log`, the logarithm of that.
struct Softmax {
  static constexpr OpTraits kTraits = {.name = "Softmax"};
  int64_t axis = -1;
  bool log = false;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis);
    visit("log", log);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_NORMALIZATION_H_
