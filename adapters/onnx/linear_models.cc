// Linear models and support vector machines.

#include <algorithm>
#include <numeric>

#include "adapters/onnx/classical.h"
#include "ir/ops/activations.h"
#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/solvers.h"

namespace ge::onnx {
namespace {

// The list attribute `name` as a float32 matrix.
Value* GetMatrix(NodeContext& n, std::string_view name, int64_t rows) {
  const std::vector<double> numbers = n.GetFloats(name);
  if (rows < 1 || numbers.empty() || std::ssize(numbers) % rows != 0) {
    return n.Invalid("attribute ", Quoted(name), " must hold ", rows,
                     " rows, got ", numbers.size(), " numbers");
  }
  return Numbers(n, DT_FLOAT, numbers, {rows, std::ssize(numbers) / rows});
}

// The product of each row of `x` with each of `rows`.
Value* Dots(NodeContext& n, Value* x, Value* rows) {
  return n.Emit(ir::MatMul{.transpose_b = true}, {x, rows});
}

Value* LinearScores(NodeContext& n, int64_t count) {
  Value* x = FeatureRows(n, DT_FLOAT);
  Value* rows = GetMatrix(n, "coefficients", count);
  // ONNX Runtime ignores spare coefficients, which its own example has.
  const int64_t features = x->type.dim(1).value();
  if (features > 0 && features < rows->type.dim(1).value()) {
    rows = emit::Slice(n, emit::Reshape(n, rows, {-1}), 0, 0, count * features);
    rows = emit::Reshape(n, rows, {count, features});
  }
  Value* scores = Dots(n, x, rows);
  const std::vector<double> intercepts = n.GetFloats("intercepts");
  if (intercepts.empty()) return scores;
  return emit::Add(n, scores, Numbers(n, DT_FLOAT, intercepts, {count}));
}

Value* LinearRegressor(NodeContext& n) {
  return Transformed(n, LinearScores(n, n.GetInt("targets", 1)),
                     GetTransform(n));
}

Values LinearClassifier(NodeContext& n) {
  n.Ignore("multi_class");
  Value* labels =
      GetStringsOrInts(n, "classlabels_strings", "classlabels_ints");
  const int64_t classes = labels->type.dim(0).value();
  const int64_t intercepts = std::ssize(n.GetFloats("intercepts"));
  const int64_t count = intercepts > 0 ? intercepts : classes;
  Value* scores = LinearScores(n, count);
  if (count == 1 && classes == 2) {
    return {LabelAbove(n, labels, scores, 0),
            BothClasses(n, scores, /*is_probability=*/true, GetTransform(n))};
  }
  if (count != classes)
    return {n.Invalid("expected ", count, " labels, got ", classes)};
  if (count > 1)
    return {BestLabel(n, labels, scores),
            Transformed(n, scores, GetTransform(n))};
  labels = labels->type.dtype == DT_STRING ? StringVector(n, {"0", "1"})
                                           : n.Ints({0, 1});
  return {LabelAbove(n, labels, scores, 0),
          Transformed(n, scores, GetTransform(n))};
}

// The kernel's value for each row of the input and each of `count` support
// vectors. Without any, the model is linear, and this is the input itself.
Value* KernelValues(NodeContext& n, int64_t count) {
  enum Kind { kLinear, kPolynomial, kRadial, kSigmoid };
  const int kind =
      n.GetChoice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  std::vector<double> parameters = n.GetFloats("kernel_params");
  parameters.resize(3);
  const double gamma = parameters[0];
  Value* x = FeatureRows(n, DT_FLOAT);
  n.Ignore("support_vectors");
  if (count == 0) return x;
  Value* vectors = GetMatrix(n, "support_vectors", count);
  if (kind == kLinear) return Dots(n, x, vectors);
  if (kind == kRadial) {
    return n.Emit(ir::Exp{},
                  {emit::Mul(n, SquaredDistances(n, x, vectors), -gamma)});
  }
  Value* shifted =
      emit::Add(n, emit::Mul(n, Dots(n, x, vectors), gamma), parameters[1]);
  return kind == kSigmoid ? n.Emit(ir::Tanh{}, {shifted})
                          : emit::Pow(n, shifted, parameters[2]);
}

Value* WithFirstOffset(NodeContext& n, Value* scores) {
  const std::vector<double> offsets = n.GetFloats("rho");
  if (offsets.empty()) return n.Invalid("attribute \"rho\" is required");
  return emit::Add(n, scores, offsets[0]);
}

Value* SvmRegressor(NodeContext& n) {
  n.Ignore("post_transform");  // ONNX Runtime does not apply it.
  Value* y =
      WithFirstOffset(n, Dots(n, KernelValues(n, n.GetInt("n_supports", 0)),
                              GetMatrix(n, "coefficients", 1)));
  if (!n.GetBool("one_class", false)) return y;
  return emit::Where(n, emit::Less(n, 0, y), n.Scalar(DT_FLOAT, 1), -1);
}

// A classifier with one contest for each pair i < j of classes, in that order.
class Contests {
 public:
  Contests(NodeContext& n, int64_t classes) : n_(n), classes_(classes) {}

  // [N, pairs], positive where the first class wins. Row r of the coefficients
  // weighs a class's vectors in its contest with the r-th other class.
  Value* Margins(const std::vector<int64_t>& vectors_per_class,
                 int64_t vectors) const {
    Value* kernel = KernelValues(n_, vectors);
    Value* coefficients = GetMatrix(n_, "coefficients", classes_ - 1);
    Values shares;
    int64_t start = 0;
    for (const int64_t count : vectors_per_class) {
      shares.push_back(
          Dots(n_, emit::Slice(n_, kernel, 1, start, start + count),
               emit::Slice(n_, coefficients, 1, start, start + count)));
      start += count;
    }
    std::vector<int64_t> firsts;
    std::vector<int64_t> seconds;
    for (int64_t i = 0; i < classes_; ++i) {
      for (int64_t j = i + 1; j < classes_; ++j) {
        firsts.push_back(i * (classes_ - 1) + j - 1);
        seconds.push_back(j * (classes_ - 1) + i);
      }
    }
    Value* all = emit::Concat(n_, shares, 1);
    return emit::Add(n_,
                     emit::Add(n_, emit::Gather(n_, all, n_.Ints(firsts), 1),
                               emit::Gather(n_, all, n_.Ints(seconds), 1)),
                     ForEachPair("rho"));
  }

  Value* Wins(Value* margins) const {
    return emit::Sum(
        n_, AsTable(emit::Cast(n_, emit::Less(n_, 0, margins), DT_FLOAT)), {2});
  }

  // By Platt's scaling of each margin.
  Value* Probabilities(Value* margins) const {
    constexpr double kLeast = 1e-7;
    Value* odds = emit::Add(n_, emit::Mul(n_, margins, ForEachPair("prob_a")),
                            ForEachPair("prob_b"));
    Value* chances =
        n_.Emit(ir::Clip{kLeast, 1 - kLeast},
                {n_.Emit(ir::Sigmoid{}, {n_.Emit(ir::Neg{}, {odds})})});
    return n_.Emit(ir::CoupleProbabilities{}, {AsTable(chances)});
  }

 private:
  int64_t pairs() const { return classes_ * (classes_ - 1) / 2; }

  Value* ForEachPair(std::string_view name) const {
    return Numbers(n_, DT_FLOAT, n_.GetFloats(name), {pairs()});
  }

  // From each first class's share of its contest, that of class i against j at
  // [n, i, j]. The diagonal is 0.
  Value* AsTable(Value* shares) const {
    std::vector<int64_t> places(classes_ * classes_, 2 * pairs());
    for (int64_t i = 0, pair = 0; i < classes_; ++i) {
      for (int64_t j = i + 1; j < classes_; ++j, ++pair) {
        places[i * classes_ + j] = pair;
        places[j * classes_ + i] = pairs() + pair;
      }
    }
    Value* zeros =
        emit::Full(n_, DT_FLOAT, {emit::Extent(n_, shares, 0), 1}, 0);
    Value* all = emit::Concat(n_, {shares, emit::Sub(n_, 1, shares), zeros}, 1);
    return emit::Gather(
        n_, all, n_.Constant(MakeTensor({classes_, classes_}, places)), 1);
  }

  NodeContext& n_;
  int64_t classes_;
};

// A classifier without support vectors has a row of coefficients for each
// class.
Values LinearSvm(NodeContext& n, Value* labels) {
  const int64_t classes = labels->type.dim(0).value();
  Value* scores = WithFirstOffset(
      n, Dots(n, KernelValues(n, 0), GetMatrix(n, "coefficients", classes)));
  return {BestLabel(n, labels, scores),
          Transformed(n, scores, GetTransform(n))};
}

Values SvmClassifier(NodeContext& n) {
  Value* labels =
      GetStringsOrInts(n, "classlabels_strings", "classlabels_ints");
  const int64_t classes = labels->type.dim(0).value();
  const std::vector<int64_t> counts = n.GetInts("vectors_per_class");
  const bool has_probabilities = !n.GetFloats("prob_a").empty();
  n.Ignore("prob_b");
  if (std::ranges::count(counts, 0) == std::ssize(counts))
    return LinearSvm(n, labels);
  const auto is_count = [](int64_t count) {
    return count >= 0 && count <= INT32_MAX;
  };
  if (classes < 2 || classes != std::ssize(counts) ||
      !std::ranges::all_of(counts, is_count) ||
      std::ssize(n.GetFloats("rho")) != classes * (classes - 1) / 2) {
    return {n.Invalid("expected a count of vectors for each of the ", classes,
                      " classes, and a rho for each pair of them")};
  }
  const Contests contests(n, classes);
  Value* margins =
      contests.Margins(counts, std::reduce(counts.begin(), counts.end()));
  Value* label = BestLabel(n, labels, contests.Wins(margins));
  const Transform transform = GetTransform(n);
  if (has_probabilities)
    return {label, Transformed(n, contests.Probabilities(margins), transform)};
  return {label, classes > 2
                     ? Transformed(n, margins, transform)
                     : BothClasses(n, margins, transform != Transform::kNone,
                                   transform)};
}

}  // namespace

void AddLinearModels(Bridge& bridge) {
  bridge.Add("ai.onnx.ml.LinearClassifier", LinearClassifier);
  bridge.Add("ai.onnx.ml.LinearRegressor", LinearRegressor);
  bridge.Add("ai.onnx.ml.SVMClassifier", SvmClassifier);
  bridge.Add("ai.onnx.ml.SVMRegressor", SvmRegressor);
}

}  // namespace ge::onnx
