#include "unittest/engine/random_graph.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "ir/builder.h"

namespace ge::engine {
namespace {

using ir::Attributes;
using ir::Dim;
using ir::Dims;
using ir::Value;
using ir::Values;
using Ints = std::vector<int64_t>;

// These keep the reference quick.
constexpr int64_t kMaxElements = 20'000;
constexpr int64_t kMaxTerms = 2'000'000;

// The extents of `dim` at the two sizes.
std::pair<int64_t, int64_t> Range(const Dim& dim) {
  const auto at = [&](const ir::SymbolValues& symbols) {
    return dim
        .Substitute([&](std::string_view name) {
          return Dim(symbols.find(name)->second);
        })
        .value();
  };
  const int64_t a = at(RandomGraphSizes()[0]);
  const int64_t b = at(RandomGraphSizes()[1]);
  return {std::min(a, b), std::max(a, b)};
}
int64_t Least(const Dim& dim) { return Range(dim).first; }
int64_t Most(const Dim& dim) { return Range(dim).second; }

const Dims& ShapeOf(const Value* x) { return *x->type.shape; }
int64_t RankOf(const Value* x) { return x->type.rank(); }

// Each way to grow the graph takes a value and gives a new one, or null if it
// does not suit that value.
class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed), builder_(graph_) {}

  ir::Graph Generate() && {
    pool_ = {NewInput(FirstShape())};
    for (const size_t size = Between(3, 14); pool_.size() < size;) {
      Value* x = OneIn(4) ? Pick(pool_) : pool_.back();
      Value* y = (this->*Pick(kWays))(x);
      if (y != nullptr && IsSuitable(*y)) pool_.push_back(y);
    }
    for (Value* value : pool_) {
      if (!value->is_used() || OneIn(10)) {
        graph_.AddOutput(StrCat("y", graph_.outputs().size()), value);
      }
    }
    EXPECT_EQ(builder_.status(), absl::OkStatus());
    return std::move(graph_);
  }

 private:
  // The distributions of <random> differ between standard libraries.
  int64_t Between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  bool OneIn(int64_t count) { return Between(1, count) == 1; }
  int64_t Flag() { return Between(0, 1); }
  template <typename Items>
  Items::value_type Pick(const Items& items) {
    return items.begin()[Between(0, std::ssize(items) - 1)];
  }
  template <typename T>
  T Pick(std::initializer_list<T> items) {
    return Pick(std::vector(items));
  }
  int64_t Channels() {
    return Pick({1, 2, 3, 5, 7, 8, 13, 16, 17, 24, 32, 35});
  }
  int64_t Axis(const Value* x) { return Between(0, RankOf(x) - 1); }

  Dims FirstShape() {
    const auto extent = [&](const char* symbol, int64_t most) {
      return OneIn(2) ? Dim::Symbol(symbol) : Dim(Between(1, most));
    };
    // Enough channels and pixels for Winograd's algorithm.
    if (OneIn(6))
      return {extent("n", 2), Between(16, 35), extent("s", 13), Between(6, 13)};
    if (OneIn(2))
      return {extent("n", 2), Channels(), extent("s", 9), Between(1, 11)};
    if (OneIn(3)) return {extent("s", 20), Pick({4, 19, 64, 70, 130})};
    return {extent("n", 3), extent("s", 15), Channels() * Between(1, 2)};
  }

  static bool IsSuitable(const Value& value) {
    const Dim count = value.type.ElementCount();
    return value.type.rank() <= 5 && Least(count) > 0 &&
           Most(count) <= kMaxElements;
  }

  Value* NewInput(Dims shape) {
    return graph_.AddInput(StrCat("x", graph_.inputs().size()),
                           ir::ValueType::Tensor(DT_FLOAT, std::move(shape)));
  }

  Value* Weight(const Ints& dims, double scale = 1, double offset = 0) {
    GeTensor tensor = ir::RandomTensor(DT_FLOAT, dims, random_());
    for (float& element : MutableElementsOf<float>(tensor)) {
      element = static_cast<float>(element * scale + offset);
    }
    return builder_.Constant(tensor);
  }
  Value* Scalar(double value) { return builder_.Scalar(DT_FLOAT, value); }

  Values EmitAll(std::string_view op, const Values& operands,
                 const Attributes& attributes) {
    Values results =
        builder_.EmitAll(ir::MakeOp(op, attributes).value(), operands);
    for (Value* result : results) result->name = StrCat("v", result->id());
    return results;
  }
  Value* Emit(std::string_view op, const Values& operands,
              const Attributes& attributes = {}) {
    return EmitAll(op, operands, attributes)[0];
  }

  // An earlier value, an input or a weight that broadcasts against x.
  Value* Partner(Value* x) {
    if (OneIn(2)) {
      Values alike = pool_;
      std::erase_if(alike, [&](Value* v) { return ShapeOf(v) != ShapeOf(x); });
      if (!alike.empty()) return Pick(alike);
    }
    Dims shape(ShapeOf(x).begin() + (OneIn(2) ? 0 : Between(0, RankOf(x))),
               ShapeOf(x).end());
    const bool fed = OneIn(3);
    for (Dim& dim : shape) {
      if (OneIn(fed ? 4 : 2) || !(dim.is_constant() || (fed && dim.symbol())))
        dim = 1;
    }
    return fed ? NewInput(shape) : Weight(*ir::ToConstants(shape));
  }

  Value* Unary(Value* x) {
    if (OneIn(8)) return Emit("Clip", {x}, {{"min", -0.25}, {"max", 0.5}});
    if (OneIn(8)) return Emit("Gelu", {x}, {{"approximate", Flag()}});
    return Emit(
        Pick({"Relu", "Relu", "Relu", "Sigmoid", "Tanh", "Silu", "HardSwish",
              "HardSigmoid", "LeakyRelu", "Softplus", "Erf", "Neg", "Abs"}),
        {x});
  }

  Value* Binary(Value* x) {
    Values operands = {x, Partner(x)};
    if (OneIn(2)) std::swap(operands[0], operands[1]);
    return Emit(Pick({"Add", "Add", "Add", "Mul", "Mul", "Sub", "Min", "Max"}),
                operands);
  }

  // Ops that need a tame operand, and patterns that passes look for.
  Value* Idiom(Value* x) {
    const auto positive = [&](Value* v) {
      return Emit("Add", {Emit("Abs", {v}), Scalar(0.5)});
    };
    switch (Between(0, 6)) {
      case 0:
        return Emit("Div", {x, positive(Partner(x))});
      case 1:
        return Emit(Pick({"Sqrt", "Log"}), {positive(x)});
      case 2:
        return Emit("Exp", {Emit("Tanh", {x})});
      case 3:
        return Emit("Mul", {x, Emit("Sigmoid", {x})});
      case 4:
        return Emit("Pow", {Emit("Tanh", {x}), Scalar(Pick({1.0, 2.0, 3.0}))});
      case 5:
        return Emit(Pick({"Add", "Mul", "Sub"}),
                    {x, Scalar(Pick({0.0, 1.0, -1.0}))});
      default:
        Value* other = Partner(x);
        return Emit("Where", {Emit("Less", {x, other}), other, x});
    }
  }

  // A window that fits x at both sizes, and has no position wholly in padding.
  Attributes Window(const Value* x, bool may_dilate, Ints& size) {
    const int64_t axes = RankOf(x) - 2;
    Ints strides(axes), dilations(axes), pads(2 * axes);
    size.resize(axes);
    const int64_t square = Pick({0, 1, 3, 3});
    const int64_t stride = Pick({0, 1, 1, 2});
    for (int64_t i = 0; i < axes; ++i) {
      size[i] = square > 0 ? square : Between(1, 5);
      strides[i] = stride > 0 ? stride : Between(1, 3);
      dilations[i] = may_dilate && OneIn(8) ? 2 : 1;
      const int64_t span = (size[i] - 1) * dilations[i] + 1;
      pads[i] = pads[axes + i] = span / 2;
      const int64_t before = Between(0, span / 2);
      const int64_t after = Between(0, span / 2);
      if (OneIn(3) && Least(x->type.dim(2 + i)) + before + after >= span) {
        pads[i] = before;
        pads[axes + i] = after;
      }
    }
    return {{"strides", strides}, {"dilations", dilations}, {"pads", pads}};
  }

  Value* Conv(Value* x) {
    const int64_t channels = x->type.dim(1).value();
    if (RankOf(x) < 3 || channels < 1) return nullptr;
    int64_t groups = OneIn(4) ? channels : OneIn(3) ? Between(2, 4) : 1;
    if (channels % groups != 0) groups = 1;
    Ints filter;
    Attributes attributes = Window(x, /*may_dilate=*/true, filter);
    attributes.push_back({"groups", groups});
    int64_t outputs = OneIn(2) ? channels : Channels();
    if (groups > 1)
      outputs =
          groups * Pick({channels / groups, channels / groups, Between(1, 3)});
    const int64_t taps =
        std::reduce(filter.begin(), filter.end(), 1, std::multiplies());
    if (Most(x->type.ElementCount()) * taps * outputs / groups > kMaxTerms)
      return nullptr;
    filter.insert(filter.begin(), {outputs, channels / groups});
    Value* weight = Weight(filter, 2 / std::sqrt(taps * filter[1]));
    return Emit("Conv", {x, weight, OneIn(3) ? nullptr : Weight({outputs})},
                attributes);
  }

  // A block of a residual network.
  Value* Residual(Value* x) {
    const int64_t channels = x->type.dim(1).value();
    if (RankOf(x) != 4 || channels < 1 ||
        Most(x->type.ElementCount()) * 9 * channels > kMaxTerms) {
      return nullptr;
    }
    Value* filter =
        Weight({channels, channels, 3, 3}, 0.5 / std::sqrt(channels));
    Value* y = Emit("Conv", {x, filter}, {{"pads", Ints{1, 1, 1, 1}}});
    if (OneIn(2)) y = BatchNorm(y);
    return Unary(OneIn(3) ? y : Emit("Add", {y, x}));
  }

  Value* Upsample(Value* x) {
    const int64_t channels = x->type.dim(1).value();
    if (RankOf(x) != 4 || channels < 1) return nullptr;
    if (OneIn(2)) {
      return Emit(
          "Resize", {x, builder_.Ints({Between(1, 12), Between(1, 12)})},
          {{"axes", Ints{2, 3}}, {"mode", Pick({"nearest", "linear"})}});
    }
    const int64_t outputs = Between(1, 9);
    const int64_t size = Between(2, 3);
    return Emit(
        "ConvTranspose",
        {x, Weight({channels, outputs, size, size}, 1 / std::sqrt(channels)),
         Weight({outputs})},
        {{"strides", Ints(2, Between(1, 2))}});
  }

  Value* Pool(Value* x) {
    if (RankOf(x) < 3) return nullptr;
    Ints size;
    Attributes attributes = Window(x, /*may_dilate=*/false, size);
    attributes.push_back({"size", size});
    attributes.push_back({"ceil_mode", int64_t{OneIn(4) ? 1 : 0}});
    if (OneIn(2)) return Emit("MaxPool", {x}, attributes);
    attributes.push_back({"count_padding", Flag()});
    return Emit("AveragePool", {x}, attributes);
  }

  Value* Product(Value* x) {
    const int64_t depth = x->type.dim(-1).value();
    const int64_t width =
        OneIn(3) ? depth : Pick({Channels(), Between(60, 70)});
    if (depth < 1 || Most(x->type.ElementCount()) * width > kMaxTerms)
      return nullptr;
    const int64_t transposed = Flag();
    const Ints dims = transposed != 0 ? Ints{width, depth} : Ints{depth, width};
    Value* y = Emit("MatMul",
                    {x, OneIn(5) ? NewInput(ir::ToDims(dims))
                                 : Weight(dims, 2 / std::sqrt(depth))},
                    {{"transpose_b", transposed}});
    return OneIn(2) ? Emit("Add", {y, Weight({width})}) : y;
  }

  // The rows of x attend to each other.
  Value* Attend(Value* x) {
    if (RankOf(x) < 2 ||
        Most(x->type.ElementCount() * x->type.dim(-2)) > kMaxTerms / 4) {
      return nullptr;
    }
    Ints perm(RankOf(x));
    std::iota(perm.begin(), perm.end(), 0);
    std::swap(perm.end()[-1], perm.end()[-2]);
    Value* keys = Emit("Transpose", {Unary(x)}, {{"perm", perm}});
    Value* scores = Emit("Mul", {Emit("MatMul", {x, keys}), Scalar(0.25)});
    if (OneIn(4)) return scores;
    if (OneIn(2)) scores = Emit("Add", {scores, Partner(scores)});
    return Emit("MatMul", {Emit("Softmax", {scores}), x});
  }

  Value* Reduce(Value* x) {
    Ints axes;
    for (int64_t axis = 0; axis < RankOf(x); ++axis) {
      if (OneIn(3)) axes.push_back(OneIn(2) ? axis : axis - RankOf(x));
    }
    if (RankOf(x) == 4 && OneIn(2)) axes = {2, 3};
    if (OneIn(8)) {
      axes.resize(RankOf(x));
      std::iota(axes.begin(), axes.end(), 0);
    }
    const int64_t keep_dims = Flag();
    Value* y = Emit(Pick({"ReduceSum", "ReduceMean", "ReduceMean", "ReduceMax",
                          "ReduceMin"}),
                    {x}, {{"axes", axes}, {"keep_dims", keep_dims}});
    return keep_dims != 0 && OneIn(2) ? Emit(Pick({"Sub", "Mul"}), {x, y}) : y;
  }

  Value* Normalize(Value* x) {
    if (RankOf(x) == 0) return nullptr;
    const int64_t axis = OneIn(2) ? RankOf(x) - 1 : Axis(x);
    if (OneIn(3))
      return Emit("Softmax", {x}, {{"axis", axis}, {"log", Flag()}});
    const auto dims = ir::ToConstants(std::span(ShapeOf(x)).subspan(axis));
    Values operands = {x};
    if (dims && !OneIn(4)) operands.push_back(Weight(*dims));
    const bool centred = !OneIn(3);
    if (centred && operands.size() == 2 && !OneIn(4))
      operands.push_back(Weight(*dims));
    return Emit(centred ? "LayerNorm" : "RmsNorm", operands,
                {{"axis", axis}, {"epsilon", 0.01}});
  }

  Value* BatchNorm(Value* x) {
    const Ints dims = {x->type.dim(1).value()};
    if (dims[0] < 1) return nullptr;
    return Emit("BatchNorm", {x, Weight(dims), Weight(dims), Weight(dims),
                              Weight(dims, 0.5, 1)});
  }

  Value* Transpose(Value* x) {
    Ints perm(RankOf(x));
    std::iota(perm.begin(), perm.end(), 0);
    for (int64_t i = 1; i < RankOf(x); ++i)
      std::swap(perm[i], perm[Between(0, i)]);
    return Emit("Transpose", {x}, {{"perm", perm}});
  }

  // Merges or divides axes, with the shape arithmetic that exporters write.
  Value* Reshape(Value* x) {
    if (RankOf(x) == 0 || OneIn(6)) {
      return Emit("Unsqueeze", {x}, {{"axes", Between(0, RankOf(x))}});
    }
    const int64_t axis = Axis(x);
    const int64_t extent = x->type.dim(axis).value();
    if (extent == 1 && OneIn(2)) return Emit("Squeeze", {x}, {{"axes", axis}});
    Values parts;
    for (int64_t i = 0; i < RankOf(x); ++i) {
      parts.push_back(
          x->type.dim(i).is_constant()
              ? builder_.Ints({x->type.dim(i).value()})
              : Emit("Gather", {Emit("Shape", {x}), builder_.Ints({i})}));
    }
    const int64_t factor = Between(2, 4);
    if (extent > 0 && extent % factor == 0) {
      parts[axis] = builder_.Ints({factor, -1});
    } else if (axis > 0) {
      parts[axis] = builder_.Ints({-1});
      parts.erase(parts.begin() + axis - 1);
    }
    return Emit("Reshape", {x, Emit("Concat", parts)});
  }

  Value* Concat(Value* x) {
    if (RankOf(x) == 0) return nullptr;
    const int64_t axis = RankOf(x) > 1 && OneIn(2) ? 1 : Axis(x);
    Values parts = {x};
    for (Value* other : pool_) {
      Dims shape = ShapeOf(other);
      if (RankOf(other) == RankOf(x)) shape[axis] = x->type.dim(axis);
      if (shape == ShapeOf(x) && OneIn(2)) parts.push_back(other);
    }
    if (parts.size() == 1) parts.push_back(Unary(x));
    return Emit("Concat", parts, {{"axis", axis}});
  }

  Value* Split(Value* x) {
    if (RankOf(x) == 0) return nullptr;
    const int64_t axis = RankOf(x) > 1 && OneIn(2) ? 1 : Axis(x);
    const int64_t extent = x->type.dim(axis).value();
    if (extent < 2) return nullptr;
    const int64_t first = OneIn(2) ? extent / 2 : Between(1, extent - 1);
    const Values parts =
        EmitAll("Split", {x, builder_.Ints({first, extent - first})},
                {{"axis", axis}, {"parts", int64_t{2}}});
    const int64_t next = Flag();
    if (!OneIn(4)) pool_.push_back(parts[1 - next]);
    return parts[next];
  }

  Value* Select(Value* x) {
    if (RankOf(x) == 0) return nullptr;
    const int64_t axis = Axis(x);
    const int64_t last = Least(x->type.dim(axis)) - 1;
    if (OneIn(2)) {
      Value* indices = OneIn(2) ? builder_.Int(Between(0, last))
                                : builder_.Ints({Between(0, last), -1, 0});
      return Emit("Gather", {x, indices}, {{"axis", axis}});
    }
    const int64_t step = Pick({1, 1, 2, -1});
    return Emit("Slice",
                {x, builder_.Ints({Between(0, last)}),
                 builder_.Ints({step > 0 ? INT64_MAX : INT64_MIN}),
                 builder_.Ints({step})},
                {{"axes", axis}});
  }

  Value* Pad(Value* x) {
    Ints pads(2 * RankOf(x));
    for (int64_t axis = OneIn(3) ? 0 : 2; axis < RankOf(x); ++axis) {
      pads[axis] = Flag();
      pads[RankOf(x) + axis] = Between(0, 2);
    }
    return Emit(
        "Pad", {x, builder_.Ints(pads), OneIn(4) ? Scalar(0.5) : nullptr},
        {{"mode", Pick({"constant", "constant", "constant", "edge", "wrap"})}});
  }

  using G = Generator;
  // Those that are listed more often are taken more often.
  static constexpr std::array kWays = {
      &G::Unary,    &G::Unary,    &G::Unary,     &G::Binary,    &G::Binary,
      &G::Binary,   &G::Binary,   &G::Idiom,     &G::Conv,      &G::Conv,
      &G::Conv,     &G::Conv,     &G::Pool,      &G::Product,   &G::Product,
      &G::Attend,   &G::Reduce,   &G::Normalize, &G::BatchNorm, &G::Transpose,
      &G::Reshape,  &G::Concat,   &G::Split,     &G::Select,    &G::Pad,
      &G::Residual, &G::Residual, &G::Upsample};

  std::mt19937_64 random_;
  ir::Graph graph_;
  ir::Builder builder_;
  Values pool_;  // What later nodes may read.
};

}  // namespace

const std::array<ir::SymbolValues, 2>& RandomGraphSizes() {
  static const auto* const kSizes = new std::array<ir::SymbolValues, 2>{
      {{{"n", 1}, {"s", 10}}, {{"n", 3}, {"s", 5}}}};
  return *kSizes;
}

ir::Graph RandomGraph(uint64_t seed) { return Generator(seed).Generate(); }

}  // namespace ge::engine
