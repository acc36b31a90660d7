#ifndef GEARSHIFT_IR_OPS_ELEMENTWISE_H_
#define GEARSHIFT_IR_OPS_ELEMENTWISE_H_

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that compute each element from the same position of their operands, which
// have one data type and broadcast as in NumPy. Each is its function of wide
// scalars: double for all floats, int64_t for signed integers, uint64_t for
// unsigned ones, and bool. An op takes the types that its operator() does; a
// result of type bool is a bool tensor. Integers wrap, and NaN propagates.
namespace ge::ir {

template <typename T>
concept Real = std::same_as<T, double>;
template <typename T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;
template <typename T>
concept Number = Real<T> || Integer<T>;

// Arithmetic on these wraps instead of overflowing.
inline double Wrapping(double x) { return x; }
uint64_t Wrapping(Integer auto x) { return static_cast<uint64_t>(x); }

struct Add {
  static constexpr OpTraits kTraits = {
      .name = "Add",
      .operands = "a, b",
      .meaning = "Computes `a + b`.",
      .kind = OpKind::kElementwise,
      .commutative = true,
      .cheap = true,
  };
  template <Number T>
  T operator()(T a, T b) const {
    return Wrapping(a) + Wrapping(b);
  }
  Cuts ShardingCuts(const Node& node) const;
};

struct Sub {
  static constexpr OpTraits kTraits = {
      .name = "Sub",
      .operands = "a, b",
      .meaning = "Computes `a - b`.",
      .kind = OpKind::kElementwise,
      .cheap = true,
  };
  template <Number T>
  T operator()(T a, T b) const {
    return Wrapping(a) - Wrapping(b);
  }
};

struct Mul {
  static constexpr OpTraits kTraits = {
      .name = "Mul",
      .operands = "a, b",
      .meaning = "Computes `a * b`.",
      .kind = OpKind::kElementwise,
      .commutative = true,
      .cheap = true,
  };
  template <Number T>
  T operator()(T a, T b) const {
    return Wrapping(a) * Wrapping(b);
  }
};

struct Neg {
  static constexpr OpTraits kTraits = {
      .name = "Neg",
      .operands = "x",
      .meaning = "Computes `-x`.",
      .kind = OpKind::kElementwise,
      .cheap = true,
  };
  template <Number T>
  T operator()(T x) const {
    return -Wrapping(x);
  }
};

struct Div {
  static constexpr OpTraits kTraits = {
      .name = "Div",
      .operands = "a, b",
      .meaning =
          "Computes `a / b`. Integers round toward zero, and an integer "
          "divided by 0 gives 0.",
      .kind = OpKind::kElementwise,
  };
  template <Number T>
  T operator()(T a, T b) const {
    if constexpr (Integer<T>) {
      if (b == 0) return 0;
      if (std::signed_integral<T> && b == T(-1)) return Neg()(a);
    }
    return a / b;
  }
};

struct Mod {
  static constexpr OpTraits kTraits = {
      .name = "Mod",
      .operands = "a, b",
      .meaning =
          "Computes the remainder of `a / b`, with the sign of `b`, as Python "
          "does. An integer divided by 0 gives 0.",
      .kind = OpKind::kElementwise,
  };
  bool truncate = false;
  void Fields(AttributeVisitor& visit) {
    visit("truncate", truncate,
          "Gives the remainder the sign of `a` instead, as C does.");
  }
  template <Number T>
  T operator()(T a, T b) const {
    T rest = 0;
    if constexpr (Real<T>) {
      rest = std::fmod(a, b);
    } else if (b != 0) {
      rest = Sub()(a, Mul()(Div()(a, b), b));
    }
    return !truncate && rest != 0 && (rest > 0) != (b > 0) ? rest + b : rest;
  }
};

struct Pow {
  static constexpr OpTraits kTraits = {
      .name = "Pow",
      .operands = "base, exponent",
      .meaning =
          "Raises `base` to the power of `exponent`. For integers, a negative "
          "exponent gives 0 unless the base is 1 or -1.",
      .kind = OpKind::kElementwise,
  };
  template <Number T>
  T operator()(T base, T exponent) const {
    if constexpr (Real<T>) {
      return std::pow(base, exponent);
    } else {
      if (std::signed_integral<T> && static_cast<int64_t>(exponent) < 0) {
        base = Div()(T(1), base);
      }
      uint64_t power = 1;
      for (uint64_t b = base, e = exponent; e != 0; e >>= 1, b *= b) {
        if ((e & 1) != 0) power *= b;
      }
      return power;
    }
  }
};

struct Min {
  static constexpr OpTraits kTraits = {
      .name = "Min",
      .operands = "a, b",
      .meaning = "Gives the smaller of `a` and `b`, or NaN if either is NaN.",
      .kind = OpKind::kElementwise,
      .commutative = true,
      .cheap = true,
  };
  template <typename T>
  T operator()(T a, T b) const {
    return std::isnan(b) ? b : std::min(a, b);
  }
};

struct Max {
  static constexpr OpTraits kTraits = {
      .name = "Max",
      .operands = "a, b",
      .meaning = "Gives the larger of `a` and `b`, or NaN if either is NaN.",
      .kind = OpKind::kElementwise,
      .commutative = true,
      .cheap = true,
  };
  template <typename T>
  T operator()(T a, T b) const {
    return std::isnan(b) ? b : std::max(a, b);
  }
};

struct Abs {
  static constexpr OpTraits kTraits = {
      .name = "Abs",
      .operands = "x",
      .meaning = "Computes the absolute value of `x`.",
      .kind = OpKind::kElementwise,
      .cheap = true,
  };
  template <Number T>
  T operator()(T x) const {
    return std::signbit(x) ? Neg()(x) : x;
  }
};

struct Sign {
  static constexpr OpTraits kTraits = {
      .name = "Sign",
      .operands = "x",
      .meaning =
          "Gives 1 where `x` is positive and -1 where it is negative. Zero and "
          "NaN stay as they are.",
      .kind = OpKind::kElementwise,
  };
  template <Number T>
  T operator()(T x) const {
    if (x == 0 || std::isnan(x)) return x;
    return x > 0 ? T(1) : T(-1);
  }
};

struct Equal {
  static constexpr OpTraits kTraits = {
      .name = "Equal",
      .operands = "a, b",
      .meaning = "Tests `a == b`, and gives a bool tensor.",
      .kind = OpKind::kElementwise,
      .commutative = true,
      .strings = Strings::kCompared,
  };
  template <typename T>
  bool operator()(T a, T b) const {
    return a == b;
  }
};

struct Less {
  static constexpr OpTraits kTraits = {
      .name = "Less",
      .operands = "a, b",
      .meaning =
          "Tests `a < b`, and gives a bool tensor. To test for greater, "
          "exchange the operands.",
      .kind = OpKind::kElementwise,
  };
  template <Number T>
  bool operator()(T a, T b) const {
    return a < b;
  }
};

struct LessOrEqual {
  static constexpr OpTraits kTraits = {
      .name = "LessOrEqual",
      .operands = "a, b",
      .meaning = "Tests `a <= b`, and gives a bool tensor.",
      .kind = OpKind::kElementwise,
  };
  template <Number T>
  bool operator()(T a, T b) const {
    return a <= b;
  }
};

struct IsNaN {
  static constexpr OpTraits kTraits = {
      .name = "IsNaN",
      .operands = "x",
      .meaning = "Tests whether `x` is NaN, and gives a bool tensor.",
      .kind = OpKind::kElementwise,
  };
  bool operator()(Real auto x) const { return std::isnan(x); }
};

struct And {
  static constexpr OpTraits kTraits = {
      .name = "And",
      .operands = "a, b",
      .meaning =
          "Computes the AND of `a` and `b`, which is logical on bool and "
          "bitwise on integers.",
      .kind = OpKind::kElementwise,
      .commutative = true,
  };
  template <std::integral T>
  T operator()(T a, T b) const {
    return a & b;
  }
};

struct Or {
  static constexpr OpTraits kTraits = {
      .name = "Or",
      .operands = "a, b",
      .meaning =
          "Computes the OR of `a` and `b`, which is logical on bool and "
          "bitwise on integers.",
      .kind = OpKind::kElementwise,
      .commutative = true,
  };
  template <std::integral T>
  T operator()(T a, T b) const {
    return a | b;
  }
};

struct Xor {
  static constexpr OpTraits kTraits = {
      .name = "Xor",
      .operands = "a, b",
      .meaning =
          "Computes the exclusive OR of `a` and `b`, which is logical on bool "
          "and bitwise on integers.",
      .kind = OpKind::kElementwise,
      .commutative = true,
  };
  template <std::integral T>
  T operator()(T a, T b) const {
    return a ^ b;
  }
};

struct Not {
  static constexpr OpTraits kTraits = {
      .name = "Not",
      .operands = "x",
      .meaning = "Negates a bool `x`, or inverts every bit of an integer one.",
      .kind = OpKind::kElementwise,
  };
  template <std::integral T>
  T operator()(T x) const {
    return x ^ T(-1);
  }
};

struct Shift {
  static constexpr OpTraits kTraits = {
      .name = "Shift",
      .operands = "x, count",
      .meaning =
          "Shifts `x` right by `count` bits, keeping the sign of a signed "
          "integer. A count that is negative, or at least the width of the "
          "type, shifts every bit out.",
      .kind = OpKind::kElementwise,
  };
  bool left = false;
  void Fields(AttributeVisitor& visit) {
    visit("left", left, "Shifts left instead.");
  }
  template <Integer T>
  T operator()(T x, T count) const {
    if (Wrapping(count) >= 64) return left ? 0 : x >> 63 >> 1;
    return left ? x << count : x >> count;
  }
};

#define GE_MATH_OP(Name, function, sentence)                     \
  struct Name {                                                  \
    static constexpr OpTraits kTraits = {                        \
        .name = #Name,                                           \
        .operands = "x",                                         \
        .meaning = (sentence),                                   \
        .kind = OpKind::kElementwise,                            \
    };                                                           \
    double operator()(Real auto x) const { return function(x); } \
  }
GE_MATH_OP(Acos, std::acos, "Computes the arc cosine of `x`, in radians.");
GE_MATH_OP(Acosh, std::acosh, "Computes the inverse hyperbolic cosine of `x`.");
GE_MATH_OP(Asin, std::asin, "Computes the arc sine of `x`, in radians.");
GE_MATH_OP(Asinh, std::asinh, "Computes the inverse hyperbolic sine of `x`.");
GE_MATH_OP(Atan, std::atan, "Computes the arc tangent of `x`, in radians.");
GE_MATH_OP(Atanh, std::atanh,
           "Computes the inverse hyperbolic tangent of `x`.");
GE_MATH_OP(Ceil, std::ceil, "Rounds `x` up to a whole number.");
GE_MATH_OP(Cos, std::cos, "Computes the cosine of `x` radians.");
GE_MATH_OP(Cosh, std::cosh, "Computes the hyperbolic cosine of `x`.");
GE_MATH_OP(Erf, std::erf, "Computes the error function of `x`.");
GE_MATH_OP(Exp, std::exp, "Computes e to the power of `x`.");
GE_MATH_OP(Floor, std::floor, "Rounds `x` down to a whole number.");
GE_MATH_OP(Log, std::log, "Computes the natural logarithm of `x`.");
GE_MATH_OP(Round, std::nearbyint,
           "Rounds `x` to the nearest whole number, with ties to even.");
GE_MATH_OP(Sin, std::sin, "Computes the sine of `x` radians.");
GE_MATH_OP(Sinh, std::sinh, "Computes the hyperbolic sine of `x`.");
GE_MATH_OP(Sqrt, std::sqrt, "Computes the square root of `x`.");
GE_MATH_OP(Tan, std::tan, "Computes the tangent of `x` radians.");
GE_MATH_OP(Tanh, std::tanh, "Computes the hyperbolic tangent of `x`.");
#undef GE_MATH_OP

struct Where {
  static constexpr OpTraits kTraits = {
      .name = "Where",
      .operands = "condition, a, b",
      .meaning =
          "Gives `a` where the bool `condition` is true, and `b` elsewhere. "
          "The two may have any data type, which is also that of the result.",
      .kind = OpKind::kElementwise,
      .strings = Strings::kMoved,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct Cast {
  static constexpr OpTraits kTraits = {
      .name = "Cast",
      .operands = "x",
      .meaning =
          "Converts `x` to another data type. A float result is rounded to "
          "nearest with ties to even, and overflow gives infinity, or NaN in a "
          "type without infinity, or the largest number in a type with "
          "neither. An integer result wraps an integer, and truncates and "
          "saturates a float, with 0 for NaN; a bool result is true where `x` "
          "is not zero.",
      .kind = OpKind::kElementwise,
      .needs_declared_types = true,
  };
  DataType to = DT_UNDEFINED;
  bool relaxed = false;
  void Fields(AttributeVisitor& visit) {
    visit("to", to,
          "The data type of the result. It is required. A complex number loses "
          "its imaginary part in any real type but bool.");
    visit("relaxed", relaxed,
          "Says that a cast to `f16` or `bf16` only gives a value its declared "
          "type, so that a device may keep the value in float32.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Whether `dtype` is float16 or bfloat16.
constexpr bool IsHalf(DataType dtype) {
  return dtype == DT_FLOAT16 || dtype == DT_BF16;
}

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_ELEMENTWISE_H_
