#include "ir/ops/elementwise.h"

#include <cstring>
#include <vector>

#include "base/limits.h"
#include "formats/cast.h"
#include "ir/ops/elementwise_rules.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/sharding_rules.h"

namespace ge::ir {
namespace {

// Unknown for a constant so large that arithmetic with an extent may wrap.
Dim Moderate(const Dim& x) {
  return x.value() > kMaxElements || x.value() < -kMaxElements ? Dim() : x;
}

bool IsPositive(const Dim& x) { return IsNonNegative(x - 1); }

// 1 if `holds`, 0 if `fails`, and otherwise unknown.
Dim Verdict(bool holds, bool fails) {
  return holds || fails ? Dim(holds ? 1 : 0) : Dim();
}

// The ops of shape arithmetic, on integers that depend on the input shapes.
struct DimRules {
  static Dim Apply(Add, const Dim& x, const Dim& y) {
    return Moderate(x) + Moderate(y);
  }
  static Dim Apply(Sub, const Dim& x, const Dim& y) {
    return Moderate(x) - Moderate(y);
  }
  static Dim Apply(Mul, const Dim& x, const Dim& y) {
    return Moderate(x) * Moderate(y);
  }
  static Dim Apply(Neg, const Dim& x, const Dim&) { return 0 - x; }
  static Dim Apply(Abs, const Dim& x, const Dim&) { return Larger(x, 0 - x); }
  static Dim Apply(Div, const Dim& x, const Dim& y) {
    if (!IsPositive(y)) return {};
    Dim down = DivideDown(x, y);
    if (IsNonNegative(x) || down * y == x) return down;
    return DivideDown(Larger(x, 0), y) - DivideDown(Larger(0 - x, 0), y);
  }
  static Dim Apply(Mod op, const Dim& x, const Dim& y) {
    if (!IsPositive(y)) return {};
    return x - y * (op.truncate ? Apply(Div(), x, y) : DivideDown(x, y));
  }
  static Dim Apply(Min, const Dim& x, const Dim& y) { return Smaller(x, y); }
  static Dim Apply(Max, const Dim& x, const Dim& y) { return Larger(x, y); }
  static Dim Apply(Equal, const Dim& x, const Dim& y) {
    return Verdict(x == y, Differ(x, y));
  }
  static Dim Apply(Less, const Dim& x, const Dim& y) {
    return Verdict(IsPositive(y - x), IsNonNegative(x - y));
  }
  static Dim Apply(LessOrEqual, const Dim& x, const Dim& y) {
    return 1 - Apply(Less(), y, x);
  }
  static Dim Apply(And, const Dim& x, const Dim& y) {
    return x == 0 || y == 0 ? Dim(0) : Dim();
  }
};

Dims ChooseElements(const Operands& in, const Extents& dims) {
  const Dims conditions = BroadcastElements(in[0], dims);
  const Dims others = BroadcastElements(in[2], dims);
  Dims chosen = BroadcastElements(in[1], dims);
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (conditions[i] == 1 || chosen[i] == others[i]) continue;
    chosen[i] = conditions[i] == 0 ? others[i] : Dim();
  }
  return chosen;
}

}  // namespace

// Besides the elementwise cuts, two partial sums add up to a partial sum.
Cuts Add::ShardingCuts(const Node& node) const {
  Cuts cuts = CutOtherAxes(node, {});
  const Sharding term = Sharding::Partial();
  cuts.push_back({.units = 1, .operands = {term, term}, .results = term});
  return cuts;
}

absl::StatusOr<ValueType> Where::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireDataType(in[0], DT_BOOL, "the condition"));
  GE_RETURN_IF_ERROR(RequireSameDataType(in, 1));
  ValueType result = {.dtype = in[1].dtype};
  GE_ASSIGN_OR_RETURN(result.shape, BroadcastShapes(in[1].shape, in[2].shape));
  GE_ASSIGN_OR_RETURN(result.shape, BroadcastShapes(in[0].shape, result.shape));
  if ((in[1].elements || in[2].elements) && TracksElements(result)) {
    result.elements = ChooseElements(in, *result.StaticShape());
  }
  return result;
}

absl::Status Where::Reference(Arguments in, Results out) const {
  const Extents& dims = out[0].dims();
  const int64_t size = ElementSize(out[0].dtype());
  std::vector<Extents> strides;
  for (const Datum& x : in) strides.push_back(BroadcastStrides(x.dims(), dims));
  const uint8_t* sources[] = {in[0].bytes(), in[1].bytes(), in[2].bytes()};
  uint8_t* target = out[0].mutable_bytes();
  for (Walker at(dims, strides); !at.done(); at.Next(), target += size) {
    const size_t chosen = sources[0][at.offset(0)] != 0 ? 1 : 2;
    std::memcpy(target, sources[chosen] + at.offset(chosen) * size, size);
  }
  return absl::OkStatus();
}

absl::StatusOr<ValueType> Cast::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(CheckCastable(in[0].dtype, to));
  ValueType result = ValueType::Tensor(to, in[0].shape);
  if (in[0].elements && TracksElements(result)) {
    for (Dim& x : result.elements.emplace(*in[0].elements)) {
      x = to == DT_BOOL ? Verdict(Differ(x, 0), x == 0)
                        : IfRepresentable(x, to);
    }
  }
  return result;
}

absl::Status Cast::Reference(Arguments in, Results out) const {
  CastElements(in[0].dtype(), in[0].bytes(), to, out[0].mutable_bytes(),
               out[0].count());
  return absl::OkStatus();
}

void AddElementwiseOps(OpDefinitions& ops) {
  AddOpsWithRules<ElementwiseRules<DimRules>, Abs, Acos, Acosh, Add, And, Asin,
                  Asinh, Atan, Atanh, Ceil, Cos, Cosh, Div, Equal, Erf, Exp,
                  Floor, IsNaN, Less, LessOrEqual, Log, Max, Min, Mod, Mul, Neg,
                  Not, Or, Pow, Round, Shift, Sign, Sin, Sinh, Sqrt, Sub, Tan,
                  Tanh, Xor>(ops);
  AddOps<Cast, Where>(ops);
}

}  // namespace ge::ir
