#ifndef GEARSHIFT_IR_OPS_ACTIVATIONS_H_
#define GEARSHIFT_IR_OPS_ACTIVATIONS_H_

#include <cmath>
#include <limits>
#include <numbers>

#include "ir/ops/elementwise.h"

// Elementwise ops of one operand that networks apply between layers.
namespace ge::ir {

struct Relu {
  static constexpr OpTraits kTraits = {
      .name = "Relu",
      .operands = "x",
      .meaning = "Computes `max(x, 0)`.",
      .kind = OpKind::kElementwise,
      .cheap = true,
  };
  template <Number T>
  T operator()(T x) const {
    return Max()(x, T(0));
  }
};

struct LeakyRelu {
  static constexpr OpTraits kTraits = {
      .name = "LeakyRelu",
      .operands = "x",
      .meaning = "Gives `slope * x` where `x` is negative, and `x` elsewhere.",
      .kind = OpKind::kElementwise,
  };
  double slope = 0.01;
  void Fields(AttributeVisitor& visit) {
    visit("slope", slope, "The factor for negative elements.");
  }
  double operator()(Real auto x) const { return x < 0 ? slope * x : x; }
};

struct Clip {
  static constexpr OpTraits kTraits = {
      .name = "Clip",
      .operands = "x",
      .meaning =
          "Limits `x` to the range from `min` to `max`. If `max` is below "
          "`min`, every result is `max`.",
      .kind = OpKind::kElementwise,
      .cheap = true,
  };
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  void Fields(AttributeVisitor& visit) {
    visit("min", min, "The lower bound.");
    visit("max", max, "The upper bound.");
  }
  double operator()(Real auto x) const { return Min()(Max()(x, min), max); }
};

struct Sigmoid {
  static constexpr OpTraits kTraits = {
      .name = "Sigmoid",
      .operands = "x",
      .meaning = "Computes `1 / (1 + exp(-x))`.",
      .kind = OpKind::kElementwise,
  };
  double operator()(Real auto x) const { return 1 / (1 + std::exp(-x)); }
};

struct Silu {
  static constexpr OpTraits kTraits = {
      .name = "Silu",
      .operands = "x",
      .meaning = "Computes `x * Sigmoid(x)`, which is also known as swish.",
      .kind = OpKind::kElementwise,
  };
  double operator()(Real auto x) const { return x * Sigmoid()(x); }
};

struct HardSigmoid {
  static constexpr OpTraits kTraits = {
      .name = "HardSigmoid",
      .operands = "x",
      .meaning =
          "Computes `slope * x + offset`, limited to the range from 0 to 1.",
      .kind = OpKind::kElementwise,
  };
  double slope = 1.0 / 6;
  double offset = 0.5;
  void Fields(AttributeVisitor& visit) {
    visit("slope", slope, "The slope of the linear part.");
    visit("offset", offset, "The value of the linear part at 0.");
  }
  double operator()(Real auto x) const {
    return Clip{.min = 0, .max = 1}(slope * x + offset);
  }
};

struct HardSwish {
  static constexpr OpTraits kTraits = {
      .name = "HardSwish",
      .operands = "x",
      .meaning = "Computes `x * min(max(x / 6 + 0.5, 0), 1)`.",
      .kind = OpKind::kElementwise,
  };
  double operator()(Real auto x) const { return x * HardSigmoid()(x); }
};

struct Softplus {
  static constexpr OpTraits kTraits = {
      .name = "Softplus",
      .operands = "x",
      .meaning = "Computes `log(1 + exp(x))` without overflow.",
      .kind = OpKind::kElementwise,
  };
  double operator()(Real auto x) const {
    return Relu()(x) + std::log1p(std::exp(-std::abs(x)));
  }
};

struct Gelu {
  static constexpr OpTraits kTraits = {
      .name = "Gelu",
      .operands = "x",
      .meaning = "Computes `x * (1 + erf(x / sqrt(2))) / 2`.",
      .kind = OpKind::kElementwise,
  };
  static constexpr double kTanhScale = 0.7978845608028654;  // sqrt(2 / pi)
  static constexpr double kTanhCubic = 0.044715;
  bool approximate = false;
  void Fields(AttributeVisitor& visit) {
    visit("approximate", approximate,
          "Replaces the error function with `tanh(sqrt(2 / pi) * (x + 0.044715 "
          "* x^3))`.");
  }
  double operator()(Real auto x) const {
    if (!approximate) return 0.5 * x * std::erfc(-x / std::numbers::sqrt2);
    return x * Sigmoid()(2 * kTanhScale * (x + kTanhCubic * x * x * x));
  }
  Value* Decompose(Builder& b, const Values& in) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_ACTIVATIONS_H_
