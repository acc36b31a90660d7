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

constexpr OpTraits Elementwise(std::string_view name, int operands) {
  return {.name = name, .kind = OpKind::kElementwise, .min_operands = operands};
}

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
  static constexpr OpTraits kTraits = Elementwise("Add", 2);
  template <Number T>
  T operator()(T a, T b) const {
    return Wrapping(a) + Wrapping(b);
  }
};

struct Sub {
  static constexpr OpTraits kTraits = Elementwise("Sub", 2);
  template <Number T>
  T operator()(T a, T b) const {
    return Wrapping(a) - Wrapping(b);
  }
};

struct Mul {
  static constexpr OpTraits kTraits = Elementwise("Mul", 2);
  template <Number T>
  T operator()(T a, T b) const {
    return Wrapping(a) * Wrapping(b);
  }
};

struct Neg {
  static constexpr OpTraits kTraits = Elementwise("Neg", 1);
  template <Number T>
  T operator()(T x) const {
    return -Wrapping(x);
  }
};

// Integers round toward zero, and give 0 when divided by 0, as in NumPy.
struct Div {
  static constexpr OpTraits kTraits = Elementwise("Div", 2);
  template <Number T>
  T operator()(T a, T b) const {
    if constexpr (Integer<T>) {
      if (b == 0) return 0;
      if (std::signed_integral<T> && b == T(-1)) return Neg()(a);
    }
    return a / b;
  }
};

// The remainder, with the sign of the divisor, or with `truncate` that of the
// dividend. Integers give 0 when divided by 0.
struct Mod {
  static constexpr OpTraits kTraits = Elementwise("Mod", 2);
  bool truncate = false;
  void Fields(AttributeVisitor& visit) { visit("truncate", truncate); }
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
  static constexpr OpTraits kTraits = Elementwise("Pow", 2);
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
  static constexpr OpTraits kTraits = Elementwise("Min", 2);
  template <typename T>
  T operator()(T a, T b) const {
    return std::isnan(b) ? b : std::min(a, b);
  }
};

struct Max {
  static constexpr OpTraits kTraits = Elementwise("Max", 2);
  template <typename T>
  T operator()(T a, T b) const {
    return std::isnan(b) ? b : std::max(a, b);
  }
};

struct Abs {
  static constexpr OpTraits kTraits = Elementwise("Abs", 1);
  template <Number T>
  T operator()(T x) const {
    return std::signbit(x) ? Neg()(x) : x;
  }
};

struct Sign {
  static constexpr OpTraits kTraits = Elementwise("Sign", 1);
  template <Number T>
  T operator()(T x) const {
    if (x == 0 || std::isnan(x)) return x;
    return x > 0 ? T(1) : T(-1);
  }
};

struct Equal {
  static constexpr OpTraits kTraits = Elementwise("Equal", 2);
  template <typename T>
  bool operator()(T a, T b) const {
    return a == b;
  }
};

struct Less {
  static constexpr OpTraits kTraits = Elementwise("Less", 2);
  template <Number T>
  bool operator()(T a, T b) const {
    return a < b;
  }
};

struct LessOrEqual {
  static constexpr OpTraits kTraits = Elementwise("LessOrEqual", 2);
  template <Number T>
  bool operator()(T a, T b) const {
    return a <= b;
  }
};

struct IsNaN {
  static constexpr OpTraits kTraits = Elementwise("IsNaN", 1);
  bool operator()(Real auto x) const { return std::isnan(x); }
};

// These four are logical on bool and bitwise on integers.
struct And {
  static constexpr OpTraits kTraits = Elementwise("And", 2);
  template <std::integral T>
  T operator()(T a, T b) const {
    return a & b;
  }
};

struct Or {
  static constexpr OpTraits kTraits = Elementwise("Or", 2);
  template <std::integral T>
  T operator()(T a, T b) const {
    return a | b;
  }
};

struct Xor {
  static constexpr OpTraits kTraits = Elementwise("Xor", 2);
  template <std::integral T>
  T operator()(T a, T b) const {
    return a ^ b;
  }
};

struct Not {
  static constexpr OpTraits kTraits = Elementwise("Not", 1);
  template <std::integral T>
  T operator()(T x) const {
    return x ^ T(-1);
  }
};

// A count that is negative, or at least the width, shifts every bit out.
struct Shift {
  static constexpr OpTraits kTraits = Elementwise("Shift", 2);
  bool left = false;
  void Fields(AttributeVisitor& visit) { visit("left", left); }
  template <Integer T>
  T operator()(T x, T count) const {
    if (Wrapping(count) >= 64) return left ? 0 : x >> 63 >> 1;
    return left ? x << count : x >> count;
  }
};

#define GE_MATH_OP(Name, function)                               \
  struct Name {                                                  \
    static constexpr OpTraits kTraits = Elementwise(#Name, 1);   \
    double operator()(Real auto x) const { return function(x); } \
  }
GE_MATH_OP(Acos, std::acos);
GE_MATH_OP(Acosh, std::acosh);
GE_MATH_OP(Asin, std::asin);
GE_MATH_OP(Asinh, std::asinh);
GE_MATH_OP(Atan, std::atan);
GE_MATH_OP(Atanh, std::atanh);
GE_MATH_OP(Ceil, std::ceil);
GE_MATH_OP(Cos, std::cos);
GE_MATH_OP(Cosh, std::cosh);
GE_MATH_OP(Erf, std::erf);
GE_MATH_OP(Exp, std::exp);
GE_MATH_OP(Floor, std::floor);
GE_MATH_OP(Log, std::log);
GE_MATH_OP(Round, std::nearbyint);  // Ties to even.
GE_MATH_OP(Sin, std::sin);
GE_MATH_OP(Sinh, std::sinh);
GE_MATH_OP(Sqrt, std::sqrt);
GE_MATH_OP(Tan, std::tan);
GE_MATH_OP(Tanh, std::tanh);
#undef GE_MATH_OP

// Where(condition, a, b), for a bool condition and any type of a and b.
struct Where {
  static constexpr OpTraits kTraits = Elementwise("Where", 3);
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// By the rules of formats/cast.h. A `relaxed` cast to float16 or bfloat16 only
// gives a value its declared type, so an executor may keep it in float32.
struct Cast {
  static constexpr OpTraits kTraits = Elementwise("Cast", 1);
  DataType to = DT_UNDEFINED;
  bool relaxed = false;
  void Fields(AttributeVisitor& visit) {
    visit("to", to);
    visit("relaxed", relaxed);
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
