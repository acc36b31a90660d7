#include "ir/ops/solvers.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

absl::Status RequireSquare(const ValueType& x) {
  GE_RETURN_IF_ERROR(RequireFloat(x, "the input"));
  GE_RETURN_IF_ERROR(RequireMinRank(x, 2, "the input"));
  return RequireExtent(x.dim(-1), x.dim(-2), "the last axis");
}

// Gauss-Jordan elimination with partial pivoting. `a` is used up, and `inverse`
// starts as zeros.
void Invert(double* a, double* inverse, int64_t n) {
  for (int64_t i = 0; i < n; ++i) inverse[i * n + i] = 1;
  for (int64_t k = 0; k < n && !Interruption::IsDue(n * n); ++k) {
    int64_t best = k;
    for (int64_t i = k + 1; i < n; ++i) {
      if (std::abs(a[i * n + k]) > std::abs(a[best * n + k])) best = i;
    }
    const double pivot = a[best * n + k];
    for (double* matrix : {a, inverse}) {
      for (int64_t j = 0; j < n; ++j) {
        std::swap(matrix[k * n + j], matrix[best * n + j]);
        matrix[k * n + j] /= pivot;
      }
    }
    for (int64_t i = 0; i < n; ++i) {
      const double factor = i == k ? 0 : a[i * n + k];
      for (int64_t j = 0; j < n; ++j) {
        a[i * n + j] -= factor * a[k * n + j];
        inverse[i * n + j] -= factor * inverse[k * n + j];
      }
    }
  }
}

// Minimises p^T Q p over the probabilities p, one coordinate at a time.
void Couple(const double* pairwise, std::span<double> p) {
  constexpr int kMaxSweeps = 100;
  const int64_t k = std::ssize(p);
  const double tolerance = 0.005 / static_cast<double>(k);
  std::vector<double> q(k * k);
  for (int64_t i = 0; i < k; ++i) {
    for (int64_t j = 0; j < k; ++j) {
      if (i == j) continue;
      q[i * k + i] += pairwise[j * k + i] * pairwise[j * k + i];
      q[i * k + j] = -pairwise[j * k + i] * pairwise[i * k + j];
    }
  }
  std::ranges::fill(p, 1 / static_cast<double>(k));
  std::vector<double> qp(k);
  for (int sweep = 0; sweep < kMaxSweeps && !Interruption::IsDue(k * k);
       ++sweep) {
    for (int64_t i = 0; i < k; ++i) {
      qp[i] = std::inner_product(p.begin(), p.end(), &q[i * k], 0.0);
    }
    double pqp = std::inner_product(p.begin(), p.end(), qp.begin(), 0.0);
    const auto is_far = [&](double x) {
      return std::abs(x - pqp) >= tolerance;
    };
    if (std::ranges::none_of(qp, is_far)) return;
    for (int64_t i = 0; i < k; ++i) {
      const double step = (pqp - qp[i]) / q[i * k + i];
      p[i] += step;
      pqp = (pqp + step * (step * q[i * k + i] + 2 * qp[i])) / (1 + step) /
            (1 + step);
      for (int64_t j = 0; j < k; ++j) {
        qp[j] = (qp[j] + step * q[i * k + j]) / (1 + step);
        p[j] /= 1 + step;
      }
    }
  }
}

}  // namespace

absl::StatusOr<ValueType> Inverse::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireSquare(in[0]));
  return TensorLike(in[0]);
}

absl::Status Inverse::Reference(Arguments in, Results out) const {
  const int64_t n = in[0].dims().back();
  std::vector<double> x = ReadAs<double>(in[0]);
  std::vector<double> y(x.size());
  for (size_t at = 0; at < x.size(); at += n * n) Invert(&x[at], &y[at], n);
  WriteTo(out[0], y);
  return absl::OkStatus();
}

absl::StatusOr<ValueType> CoupleProbabilities::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireRank(in[0], 3, "the input"));
  GE_RETURN_IF_ERROR(RequireSquare(in[0]));
  return ValueType::Tensor(in[0].dtype, Dims{in[0].dim(0), in[0].dim(1)});
}

absl::Status CoupleProbabilities::Reference(Arguments in, Results out) const {
  const int64_t k = in[0].dims()[1];
  const std::vector<double> x = ReadAs<double>(in[0]);
  std::vector<double> y(out[0].count());
  for (size_t at = 0; at < y.size(); at += k) {
    Couple(&x[at * k], std::span(y).subspan(at, k));
  }
  WriteTo(out[0], y);
  return absl::OkStatus();
}

absl::StatusOr<ValueType> WarpingPath::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireFloat(in[0], "the costs"));
  GE_RETURN_IF_ERROR(RequireRank(in[0], 2, "the costs"));
  if (in[0].ElementCount() == 0) return InvalidArgument("the costs are empty");
  return ValueType::Tensor(DT_INT32, Dims{2, Dim()});
}

// Sums are in float32 and a tie goes right, as in Whisper's own alignment.
absl::Status WarpingPath::Reference(Arguments in, Results out) const {
  using Cell = std::pair<int64_t, int64_t>;
  const int64_t width = in[0].dims()[1];
  std::vector<float> totals = ReadAs<float>(in[0]);
  const auto total = [&](Cell cell) {
    return totals[cell.first * width + cell.second];
  };
  const auto before = [&](int64_t row, int64_t column) {
    const Cell left(row, column - 1);
    const Cell above(row - 1, column);
    const Cell both(row - 1, column - 1);
    if (row == 0 || column == 0) return row == 0 ? left : above;
    if (total(both) < total(above) && total(both) < total(left)) return both;
    return total(above) < total(both) && total(above) < total(left) ? above
                                                                    : left;
  };
  for (int64_t i = 1; i < std::ssize(totals); ++i) {
    totals[i] += total(before(i / width, i % width));
  }
  std::vector<Cell> cells = {{in[0].dims()[0] - 1, width - 1}};
  while (cells.back() != Cell(0, 0)) {
    cells.push_back(before(cells.back().first, cells.back().second));
  }
  const int64_t steps = std::ssize(cells);
  std::vector<int64_t> path(2 * steps);
  for (int64_t i = 0; i < steps; ++i) {
    std::tie(path[i], path[steps + i]) = cells[steps - 1 - i];
  }
  return AssignTo(out[0], DT_INT32, {2, steps}, path);
}

void AddSolverOps(OpDefinitions& ops) {
  AddOps<CoupleProbabilities, Inverse, WarpingPath>(ops);
}

}  // namespace ge::ir
