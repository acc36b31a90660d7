#ifndef GEARSHIFT_IR_OPS_ACTIVATIONS_H_
#define GEARSHIFT_IR_OPS_ACTIVATIONS_H_

#include <cmath>
#include <limits>
#include <numbers>

#include "ir/ops/elementwise.h"

// Elementwise ops of one operand that networks apply between layers.
namespace ge::ir {

struct Relu {
  static constexpr OpTraits kTraits = Elementwise("Relu", 1);
  template <Number T>
  T operator()(T x) const {
    return Max()(x, T(0));
  }
};

struct LeakyRelu {
  static constexpr OpTraits kTraits = Elementwise("LeakyRelu", 1);
  double slope = 0.01;
  void Fields(AttributeVisitor& visit) { visit("slope", slope); }
  double operator()(Real auto x) const { return x < 0 ? slope * x : x; }
};

// Gives `max` if that is below `min`.
struct Clip {
  static constexpr OpTraits kTraits = Elementwise("Clip", 1);
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  void Fields(AttributeVisitor& visit) {
    visit("min", min);
    visit("max", max);
  }
  double operator()(Real auto x) const { return Min()(Max()(x, min), max); }
};

struct Sigmoid {
  static constexpr OpTraits kTraits = Elementwise("Sigmoid", 1);
  double operator()(Real auto x) const { return 1 / (1 + std::exp(-x)); }
};

struct Silu {
  static constexpr OpTraits kTraits = Elementwise("Silu", 1);
  double operator()(Real auto x) const { return x * Sigmoid()(x); }
};

struct HardSigmoid {
  static constexpr OpTraits kTraits = Elementwise("HardSigmoid", 1);
  double slope = 1.0 / 6;
  double offset = 0.5;
  void Fields(AttributeVisitor& visit) {
    visit("slope", slope);
    visit("offset", offset);
  }
  double operator()(Real auto x) const {
    return Clip{.min = 0, .max = 1}(slope * x + offset);
  }
};

struct HardSwish {
  static constexpr OpTraits kTraits = Elementwise("HardSwish", 1);
  double operator()(Real auto x) const { return x * HardSigmoid()(x); }
};

struct Softplus {
  static constexpr OpTraits kTraits = Elementwise("Softplus", 1);
  double operator()(Real auto x) const {
    return Relu()(x) + std::log1p(std::exp(-std::abs(x)));
  }
};

// x times the normal distribution function of x, or its tanh approximation.
struct Gelu {
  static constexpr OpTraits kTraits = Elementwise("Gelu", 1);
  static constexpr double kTanhScale = 0.7978845608028654;  // sqrt(2 / pi)
  static constexpr double kTanhCubic = 0.044715;
  bool approximate = false;
  void Fields(AttributeVisitor& visit) { visit("approximate", approximate); }
  double operator()(Real auto x) const {
    if (!approximate) return 0.5 * x * std::erfc(-x / std::numbers::sqrt2);
    return x * Sigmoid()(2 * kTanhScale * (x + kTanhCubic * x * x * x));
  }
  Value* Decompose(Builder& b, const Values& in) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_ACTIVATIONS_H_
