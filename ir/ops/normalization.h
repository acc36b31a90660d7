#ifndef GEARSHIFT_IR_OPS_NORMALIZATION_H_
#define GEARSHIFT_IR_OPS_NORMALIZATION_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Composite ops that rescale their input. Narrow floats are computed in at
// least float32.
namespace ge::ir {

struct BatchNorm {
  static constexpr OpTraits kTraits = {
      .name = "BatchNorm",
      .operands = "x, scale, bias, mean, variance",
      .meaning =
          "Computes `(x - mean) / sqrt(variance + epsilon) * scale + bias` for "
          "each channel of the float `x` of [N, C, ...]. The other four "
          "operands have the shape [C].",
      .folding = Folding::kLinear,
      .channels_first_operands = 1,
  };
  double epsilon = 1e-5;
  void Fields(AttributeVisitor& visit) {
    visit("epsilon", epsilon,
          "What is added to the variance to keep the divisor above 0.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct LayerNorm {
  static constexpr OpTraits kTraits = {
      .name = "LayerNorm",
      .operands = "x, scale?, bias?",
      .meaning =
          "Computes `(x - mean) / sqrt(variance + epsilon) * scale + bias`, "
          "with the mean and variance of the float `x` over its trailing axes. "
          "`scale` and `bias` broadcast to the shape of `x`.",
      .folding = Folding::kLinear,
      .keeps_axes = true,
  };
  int64_t axis = -1;
  double epsilon = 1e-5;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis,
          "The first of the axes that are normalised together. All later axes "
          "are included.");
    visit("epsilon", epsilon,
          "What is added to the variance to keep the divisor above 0.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct RmsNorm {
  static constexpr OpTraits kTraits = {
      .name = "RmsNorm",
      .operands = "x, scale?",
      .meaning =
          "Computes `x / sqrt(mean(x^2) + epsilon) * scale`, with the mean "
          "taken over the trailing axes of the float `x`. `scale` broadcasts "
          "to the shape of `x`.",
      .folding = Folding::kLinear,
      .keeps_axes = true,
  };
  int64_t axis = -1;
  double epsilon = 1e-5;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis,
          "The first of the axes that are normalised together. All later axes "
          "are included.");
    visit("epsilon", epsilon,
          "What is added to the mean square to keep the divisor above 0.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct Softmax {
  static constexpr OpTraits kTraits = {
      .name = "Softmax",
      .operands = "x",
      .meaning =
          "Computes `exp(x) / sum(exp(x))` along one axis of the float `x`, "
          "without overflow.",
      .folding = Folding::kLinear,
      .keeps_axes = true,
  };
  int64_t axis = -1;
  bool log = false;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis, "The axis along which the sum is taken.");
    visit("log", log, "Gives the logarithm of the result.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
  Cuts ShardingCuts(const Node& node) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_NORMALIZATION_H_
