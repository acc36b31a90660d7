// The bridge, with the elementwise operators and those that run subgraphs.
#include "adapters/ascend/operators.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "adapters/ascend/importer.h"
#include "adapters/shared_lowerings.h"
#include "adapters/subgraph.h"
#include "formats/layout.h"
#include "graph/format_names.h"
#include "ir/ops/activations.h"
#include "ir/ops/elementwise.h"

namespace ge::ascend {
namespace {

template <typename Op>
Value* Direct(NodeContext& n) {
  return n.Emit(Op{}, n.inputs());
}

Value* Identity(NodeContext& n) { return n.input(0); }

Value* Relu6(NodeContext& n) {
  return n.Emit(ir::Clip{.min = 0, .max = 6}, {n.input(0)});
}

Value* LeakyRelu(NodeContext& n) {
  const double slope = n.GetFloat("negative_slope", 0);
  if (slope == 0) return n.Emit(ir::Relu{}, {n.input(0)});
  return n.Emit(ir::LeakyRelu{slope}, {n.input(0)});
}

// A vector of weights runs along the channels.
Value* PRelu(NodeContext& n) {
  Value* x = n.input(0);
  Value* slope = n.input(1);
  if (n.RankOf(slope) == 1 && n.RankOf(x) > 2 &&
      InputFormat(n, 0) != FORMAT_NHWC) {
    slope = emit::AlongAxis(n, slope, 1, x->type.rank());
  }
  return emit::Where(n, emit::Less(n, x, 0), emit::Mul(n, x, slope), x);
}

Value* HardSigmoid(NodeContext& n) {
  return n.Emit(
      ir::HardSigmoid{n.GetFloat("alpha", 1.0 / 6), n.GetFloat("beta", 0.5)},
      {n.input(0)});
}

Value* Swish(NodeContext& n) {
  return SwishOf(n, n.input(0), n.GetFloat("scale", 1));
}

Value* FastGelu(NodeContext& n) { return SwishOf(n, n.input(0), 1.702); }

Value* Gelu(NodeContext& n) {
  return n.Emit(ir::Gelu{n.GetChoice("approximate", {"none", "tanh"}) == 1},
                {n.input(0)});
}

// base ^ (shift + scale * x), where a base of -1 stands for e.
Value* Exp(NodeContext& n) {
  const double base = n.GetFloat("base", -1);
  if (base != -1 && !(base > 0)) {
    return n.Invalid("expected a positive base or -1, got ", base);
  }
  const double factor = base == -1 ? 1 : std::log(base);
  const double scale = factor * n.GetFloat("scale", 1);
  const double shift = factor * n.GetFloat("shift", 0);
  Value* x = n.input(0);
  if (scale != 1) x = emit::Mul(n, x, scale);
  if (shift != 0) x = emit::Add(n, x, shift);
  return n.Emit(ir::Exp{}, {x});
}

Value* Rsqrt(NodeContext& n) { return emit::Div(n, 1, Direct<ir::Sqrt>(n)); }
Value* Square(NodeContext& n) { return emit::Mul(n, n.input(0), n.input(0)); }
Value* Adds(NodeContext& n) {
  return emit::Add(n, n.input(0), n.GetFloat("value"));
}
Value* Muls(NodeContext& n) {
  return emit::Mul(n, n.input(0), n.GetFloat("value"));
}

Value* ClipByValue(NodeContext& n) {
  return emit::Min(n, emit::Max(n, n.input(0), n.input(1)), n.input(2));
}

Value* Eltwise(NodeContext& n) {
  constexpr int64_t kSum = 1;
  constexpr std::array kCombiners = {emit::Mul, emit::Add, emit::Max};
  n.Ignore("N");
  const int64_t mode = n.type() == "AddN" ? kSum : n.GetInt("mode", kSum);
  const std::vector<double> factors = n.GetFloats("coeff");
  if (mode < 0 || mode >= std::ssize(kCombiners)) {
    return n.Invalid("expected mode 0, 1 or 2, got ", mode);
  }
  if (!factors.empty() && factors.size() != n.input_count()) {
    return n.Invalid("expected a coeff for each of ", n.input_count(),
                     " inputs, got ", factors.size());
  }
  const auto term = [&](size_t i) {
    const bool scaled = mode == kSum && !factors.empty() && factors[i] != 1;
    return scaled ? emit::Mul(n, n.input(i), factors[i]) : n.input(i);
  };
  Value* result = term(0);
  for (size_t i = 1; i < n.input_count(); ++i) {
    result = kCombiners[mode](n, result, term(i));
  }
  return result;
}

// In the first version, a vector of conditions chooses whole rows.
Value* Select(NodeContext& n) {
  Value* condition = n.input(0);
  if (n.type() == "Select" && n.RankOf(condition) == 1 &&
      n.RankOf(n.input(1)) > 1) {
    condition = emit::AlongAxis(n, condition, 0, n.input(1)->type.rank());
  }
  return emit::Where(n, condition, n.input(1), n.input(2));
}

Value* Cast(NodeContext& n) {
  return emit::StrictCast(n, n.input(0), GetDataType(n, "dst_type"));
}

// Values are held in their logical form, so only a change of that counts.
Value* TransData(NodeContext& n) {
  for (const char* name : {"groups", "src_subformat", "dst_subformat"})
    n.Ignore(name);
  const auto stated = [&](std::string_view name) {
    return ParseFormat(n.GetString(name, "ND")).value_or(FORMAT_MAX);
  };
  const Format source = stated("src_format");
  const Format target = stated("dst_format");
  const ir::ValueType result = n.GetType(kResultType);
  const Format from =
      InputFormat(n, 0) != FORMAT_ND ? InputFormat(n, 0) : source;
  const Format to = result.storage ? result.format : target;
  if (!IsPlainFormat(to)) {
    return n.Refuse("its result in ", to, " has no origin shape");
  }
  if (from == FORMAT_ND || to == FORMAT_ND || !IsPlainFormat(from))
    return n.input(0);
  return Reorder(n, n.input(0), from, to);
}

Value* AsCondition(ir::Builder& b, Value* x) {
  return emit::Cast(b, x->type.rank() == 0 ? x : emit::Reshape(b, x, {}),
                    DT_BOOL);
}

// Subgraphs number their inputs by the node's ports, so each gets them all.
Values Captured(BodyBuilder& body, Values outer) {
  for (Value*& value : outer) value = body.Capture(value);
  return outer;
}

// The subgraphs [begin, end), of which `index` chooses one.
Values Choose(ir::Builder& b, Value* index, const Values& inputs,
              std::span<const ForeignGraph* const> branches, int64_t begin,
              int64_t end) {
  const auto writer = [&](int64_t from, int64_t to) {
    return [&, from, to](BodyBuilder& body,
                         const Values&) -> absl::StatusOr<Values> {
      if (to - from == 1)
        return branches[from]->Lower(body, Captured(body, inputs));
      return Choose(body, body.Capture(index), Captured(body, inputs), branches,
                    from, to);
    };
  };
  const int64_t middle = (begin + end) / 2;
  return EmitIf(b, emit::Less(b, index, middle), writer(begin, middle),
                writer(middle, end));
}

Values If(NodeContext& n) {
  const Values inputs = n.inputs();
  const ForeignGraph* then_branch = n.GetGraph(SubgraphName(0));
  const ForeignGraph* else_branch = n.GetGraph(SubgraphName(1));
  Value* condition = n.input(0);
  if (!n.ok()) return {};
  if (const std::optional<double> known = KnownFloat(condition)) {
    return n.InlineGraph(SubgraphName(*known != 0 ? 0 : 1), inputs);
  }
  if (ir::Differ(condition->type.ElementCount(), 1)) {
    return {n.Refuse("the condition must have one element")};
  }
  const auto writer = [&](const ForeignGraph* branch) {
    return [&, branch](BodyBuilder& body, const Values&) {
      return branch->Lower(body, Captured(body, inputs));
    };
  };
  return EmitIf(n, AsCondition(n, condition), writer(then_branch),
                writer(else_branch));
}

// An index out of range takes the last branch.
Values Case(NodeContext& n) {
  const Values inputs = n.inputs();
  std::vector<const ForeignGraph*> branches;
  do {
    branches.push_back(n.GetGraph(SubgraphName(std::ssize(branches))));
  } while (n.Has(SubgraphName(std::ssize(branches))));
  const int64_t count = std::ssize(branches);
  if (count == 1 || !n.ok()) return n.InlineGraph(SubgraphName(0), inputs);
  Value* index = emit::Reshape(n, n.input(0), {});
  index = emit::Where(n, emit::Less(n, index, 0), count, index);
  return Choose(n, index, inputs, branches, 0, count);
}

Values While(NodeContext& n) {
  n.Ignore("parallel_iterations");
  const ForeignGraph* test = n.GetGraph(SubgraphName(0));
  const ForeignGraph* step = n.GetGraph(SubgraphName(1));
  const Values state = n.inputs();
  const Values first = n.InlineGraph(SubgraphName(0), state);
  if (!n.ok()) return {};
  if (first.size() != 1) {
    return {
        n.Invalid("expected one output of the condition, got ", first.size())};
  }
  const auto write = [&](BodyBuilder& body,
                         const Values& in) -> absl::StatusOr<Values> {
    GE_ASSIGN_OR_RETURN(Values next,
                        step->Lower(body, Values(in.begin() + 1, in.end())));
    if (next.size() != state.size()) {
      return InvalidArgument("expected ", state.size(), " outputs, got ",
                             next.size());
    }
    GE_ASSIGN_OR_RETURN(const Values holds, test->Lower(body, next));
    next.insert(next.begin(), AsCondition(body, holds[0]));
    return next;
  };
  return EmitLoop(n, {.condition = AsCondition(n, first[0]), .state = state},
                  write);
}

Values PartitionedCall(NodeContext& n) {
  return n.InlineGraph(SubgraphName(0), n.inputs());
}

void AddElementwise(Bridge& bridge) {
  Add<Direct<ir::Abs>>(bridge, {"Abs"});
  Add<Direct<ir::Add>>(bridge, {"Add", "AddV2"});
  Add<Direct<ir::Div>>(bridge, {"Div", "RealDiv"});
  Add<Direct<ir::Equal>>(bridge, {"Equal"});
  Add<Direct<ir::Erf>>(bridge, {"Erf"});
  Add<Direct<ir::HardSwish>>(bridge, {"HardSwish"});
  Add<Direct<ir::Less>>(bridge, {"Less"});
  Add<Direct<ir::Max>>(bridge, {"Maximum"});
  Add<Direct<ir::Min>>(bridge, {"Minimum"});
  Add<Direct<ir::Mul>>(bridge, {"Mul"});
  Add<Direct<ir::Neg>>(bridge, {"Neg"});
  Add<Direct<ir::Pow>>(bridge, {"Pow"});
  Add<Direct<ir::Relu>>(bridge, {"Relu"});
  Add<Direct<ir::Sigmoid>>(bridge, {"Sigmoid"});
  Add<Direct<ir::Sqrt>>(bridge, {"Sqrt"});
  Add<Direct<ir::Sub>>(bridge, {"Sub"});
  Add<Direct<ir::Tanh>>(bridge, {"Tanh"});
  Add<Adds>(bridge, {"Adds"});
  Add<Cast>(bridge, {"Cast"});
  Add<ClipByValue>(bridge, {"ClipByValue"});
  Add<Eltwise>(bridge, {"AddN", "Eltwise"});
  Add<Exp>(bridge, {"Exp"});
  Add<FastGelu>(bridge, {"FastGelu"});
  Add<Gelu>(bridge, {"Gelu", "GeluV2"});
  Add<HardSigmoid>(bridge, {"HardSigmoid"});
  Add<Identity>(bridge, {"Identity"});
  Add<LeakyRelu>(bridge, {"LeakyRelu"});
  Add<Muls>(bridge, {"Muls"});
  Add<PRelu>(bridge, {"PRelu"});
  Add<Relu6>(bridge, {"Relu6"});
  Add<Rsqrt>(bridge, {"Rsqrt"});
  Add<Select>(bridge, {"Select", "SelectV2"});
  Add<Square>(bridge, {"Square"});
  Add<Swish>(bridge, {"Swish"});
  Add<TransData>(bridge, {"TransData"});
}

}  // namespace

const Bridge& AscendBridge() {
  static const Bridge* const kBridge = [] {
    auto* bridge = new Bridge("Ascend GraphEngine");
    bridge->set_conform(Conform);
    AddElementwise(*bridge);
    AddLayers(*bridge);
    AddMovement(*bridge);
    Add<Case>(*bridge, {"Case"});
    Add<If>(*bridge, {"If"});
    Add<PartitionedCall>(*bridge, {"PartitionedCall"});
    Add<While>(*bridge, {"While"});
    return bridge;
  }();
  return *kBridge;
}

void IgnoreNotes(NodeContext& n) {
  for (const std::string& name : n.GetStrings(kNotes)) n.Ignore(name);
  n.Ignore(kInputFormats);
  n.Ignore(kResultType);
}

Format InputFormat(NodeContext& n, size_t index) {
  const std::vector<int64_t> formats = n.GetInts(kInputFormats);
  return index < formats.size() ? static_cast<Format>(formats[index])
                                : FORMAT_ND;
}

Value* Reorder(NodeContext& n, Value* x, Format from, Format to) {
  if (from == to) return x;
  const std::string source = ToString(from);
  const std::string target = ToString(to);
  if (from == FORMAT_ND || !std::ranges::is_permutation(source, target) ||
      n.RankOf(x) != std::ssize(source)) {
    return n.Refuse("cannot take ", x->type, " in ", from, " as ", to);
  }
  emit::Axes perm;
  for (const char axis : target)
    perm.push_back(static_cast<int64_t>(source.find(axis)));
  return emit::Transpose(n, x, perm);
}

Value* VectorOperand(NodeContext& n, size_t index, std::string_view name) {
  if (!n.has_input(index)) return n.Ints(n.GetInts(name));
  n.Ignore(name);
  Value* x = n.input(index);
  if (const auto known = KnownInts(x)) return n.Ints(*known);
  return emit::Ints(n, {x});
}

std::vector<int64_t> IntsOperand(NodeContext& n, size_t index,
                                 std::string_view name) {
  if (!n.has_input(index)) return n.GetInts(name);
  n.Ignore(name);
  const auto known = KnownInts(n.input(index));
  if (!known) n.Refuse("its ", name, " must be known before the model runs");
  return known.value_or(std::vector<int64_t>());
}

int64_t IntOperand(NodeContext& n, size_t index, std::string_view name) {
  if (!n.has_input(index)) return n.GetInt(name);
  const std::vector<int64_t> known = IntsOperand(n, index, name);
  if (known.size() == 1) return known[0];
  n.Invalid("expected one ", name, ", got ", known.size());
  return 0;
}

bool TakesNoPort(NodeContext& n, std::string_view name, size_t inputs) {
  return n.type().ends_with('D') || (n.Has(name) && n.input_count() < inputs);
}

DataType GetDataType(NodeContext& n, std::string_view name,
                     std::optional<int64_t> fallback) {
  const int64_t number = n.GetInt(name, fallback);
  const auto type = static_cast<DataType>(number);
  if (number >= 0 && number <= DT_FLOAT4_E1M2 && ElementSize(type) > 0)
    return type;
  n.Refuse("attribute ", Quoted(name), ": type ", number, " is not supported");
  return DT_FLOAT;
}

}  // namespace ge::ascend
