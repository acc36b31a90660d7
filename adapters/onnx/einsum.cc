#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "adapters/onnx/operators.h"
#include "ir/ops/contractions.h"

// Einsum as transposes, sums and matrix products, from left to right.
namespace ge::onnx {
namespace {

// One character for each axis. Those under an ellipsis get the characters from
// 1 up, counted from the last, so that they line up as broadcasting wants.
using Labels = std::string;

struct Operand {
  Value* value;
  Labels labels;
};

bool Has(const Labels& labels, char label) {
  return labels.find(label) != Labels::npos;
}

// Those of `labels` that `others` has, or with `present` false, lacks.
Labels Select(Labels labels, const Labels& others, bool present = true) {
  std::erase_if(labels, [&](char c) { return Has(others, c) != present; });
  return labels;
}

emit::Axes AxesOf(const Labels& labels, const Operand& x) {
  emit::Axes axes;
  for (const char label : labels) {
    axes.push_back(static_cast<int64_t>(x.labels.find(label)));
  }
  return axes;
}

// Replaces the ellipsis in `term`, if there is one, with `count` labels.
Labels ReadTerm(NodeContext& n, std::string term, int64_t count) {
  const size_t ellipsis = term.find("...");
  if (ellipsis != std::string::npos) term.erase(ellipsis, 3);
  if (!std::ranges::all_of(term, absl::ascii_isalpha)) {
    n.Invalid("expected letters and at most one ellipsis, got ", Quoted(term));
  }
  for (char label = 1; ellipsis != std::string::npos && label <= count;
       ++label) {
    term.insert(ellipsis, 1, label);
  }
  return term;
}

// The broadcast axes, then the letters that appear once, in ASCII order.
std::string ImplicitOutput(const Labels& all) {
  std::string letters;
  for (const char label : all) {
    if (absl::ascii_isalpha(label) && std::ranges::count(all, label) == 1) {
      letters += label;
    }
  }
  std::ranges::sort(letters);
  return "..." + letters;
}

// Transposes x to the order of `labels`, with an axis of 1 for each it lacks.
Value* Align(NodeContext& n, const Operand& x, const Labels& labels) {
  Value* y = emit::Transpose(n, x.value, AxesOf(Select(labels, x.labels), x));
  return emit::Unsqueeze(
      n, y, AxesOf(Select(labels, x.labels, false), {nullptr, labels}));
}

// Leaves one axis for each label, by taking diagonals.
Operand TakeDiagonals(NodeContext& n, Operand x) {
  for (int64_t first = 0; first < std::ssize(x.labels);) {
    const char label = x.labels[first];
    const auto second = static_cast<int64_t>(x.labels.rfind(label));
    if (second == first) {
      ++first;
      continue;
    }
    emit::Axes perm = emit::AxisRange(0, std::ssize(x.labels));
    std::erase(perm, first);
    std::erase(perm, second);
    perm.insert(perm.end(), {first, second});
    Value* square = emit::Transpose(n, x.value, perm);
    Value* size = emit::Extent(n, square, -1);
    Value* flat = emit::Reshape(
        n, square, {emit::Extents(n, square, 0, -2), emit::Mul(n, size, size)});
    x.value = emit::Gather(
        n, flat, emit::Mul(n, emit::Iota(n, size), emit::Add(n, size, 1)), -1);
    x.labels.erase(second, 1).erase(first, 1) += label;
  }
  return x;
}

Operand SumAllBut(NodeContext& n, const Operand& x, const Labels& kept) {
  const emit::Axes axes = AxesOf(Select(x.labels, kept, false), x);
  if (axes.empty()) return x;
  return {emit::Sum(n, x.value, axes), Select(x.labels, kept)};
}

// Of the axes that both have, those where only one has an extent of 1.
Labels BroadcastLabels(const Operand& a, const Operand& b) {
  Labels labels = Select(a.labels, b.labels);
  std::erase_if(labels, [&](char label) {
    const auto is_one = [&](const Operand& x) {
      return x.value->type.dim(AxesOf({label}, x)[0]) == 1;
    };
    return is_one(a) == is_one(b);
  });
  return labels;
}

// Expands a and b to the same extents along `labels`. A symbolic extent may
// turn out to be 1, and a matrix product does not broadcast what it sums over.
void BroadcastAlong(NodeContext& n, const Labels& labels, Operand& a,
                    Operand& b) {
  const auto expand = [&](Operand& x, const Operand& other) {
    emit::IntList shape(x.labels.size(), 1);
    bool may_grow = false;
    for (const char label : labels) {
      const int64_t axis = AxesOf({label}, x)[0];
      const int64_t other_axis = AxesOf({label}, other)[0];
      const ir::Dim extent = x.value->type.dim(axis);
      const ir::Dim other_extent = other.value->type.dim(other_axis);
      if (extent == other_extent) continue;
      may_grow |= !Differ(extent, 1);
      shape[axis] = emit::Extent(n, other.value, other_axis);
    }
    if (may_grow) x.value = emit::Expand(n, x.value, shape);
  };
  expand(a, b);
  expand(b, a);
}

// How two operands meet in a MatMul. Either may lack some of the batch's axes.
struct Pairing {
  Operand a;
  Operand b;
  Labels batch;
  Labels rows;
  Labels inner;
  Labels columns;

  Labels labels() const { return batch + rows + columns; }
};

// Whether the axes of x lie in the order of `labels`.
bool IsInOrder(const Operand& x, const Labels& labels) {
  return Select(labels, x.labels) == x.labels;
}

// How many tensors must be copied on each run, if the result should have its
// axes in `order`. A MatMul transposes its own matrices.
int CountCopies(const Pairing& p, const Labels& order) {
  const auto is_copied = [&](const Operand& x, const Labels& outer) {
    return !x.value->constant() && !IsInOrder(x, p.batch + outer + p.inner) &&
           !IsInOrder(x, p.batch + p.inner + outer);
  };
  return (is_copied(p.a, p.rows) ? 1 : 0) +
         (is_copied(p.b, p.columns) ? 1 : 0) + (p.labels() == order ? 0 : 1);
}

// Tries both orders of the operands, and moves leading axes of the result into
// the batch as long as matrices remain. "bhwc,hkc->bhwk" thus needs no copy.
Pairing ChoosePairing(const Operand& a, const Operand& b, const Labels& inner,
                      const Labels& order) {
  const auto pair = [&](const Operand& x, const Operand& y, size_t leading) {
    const Labels batch =
        Select(order, order.substr(0, leading) + Select(x.labels, y.labels));
    return Pairing{x,     y,
                   batch, Select(x.labels, batch + inner, false),
                   inner, Select(y.labels, batch + inner, false)};
  };
  Pairing best = pair(a, b, 0);
  const auto empty_sides = [](const Pairing& p) {
    return (p.rows.empty() ? 1 : 0) + (p.columns.empty() ? 1 : 0);
  };
  for (size_t leading = 0; leading <= order.size(); ++leading) {
    for (const Pairing& p : {pair(a, b, leading), pair(b, a, leading)}) {
      // Kernels pack a constant beforehand only if it is on the right.
      const bool unpacks = p.a.value->constant() && !best.a.value->constant();
      if (empty_sides(p) == empty_sides(best) && !unpacks &&
          CountCopies(p, order) < CountCopies(best, order)) {
        best = p;
      }
    }
  }
  return best;
}

// x as [batch..., rows, columns], each of the last two a group of its axes.
Value* AsMatrices(NodeContext& n, const Operand& x, const Labels& batch,
                  const Labels& rows, const Labels& columns) {
  const int64_t start = std::ssize(batch);
  if (!IsInOrder(x, batch + rows + columns) &&
      IsInOrder(x, batch + columns + rows)) {
    // This Transpose folds into the product.
    emit::Axes perm = emit::AxisRange(0, start);
    perm.insert(perm.end(), {start + 1, start});
    return emit::Transpose(n, AsMatrices(n, x, batch, columns, rows), perm);
  }
  Value* y = Align(n, x, batch + rows + columns);
  if (rows.size() == 1 && columns.size() == 1) return y;
  const int64_t middle = start + std::ssize(rows);
  return emit::Reshape(
      n, y,
      {emit::Extents(n, y, 0, start), emit::Count(n, y, start, middle),
       emit::Count(n, y, middle)});
}

Operand MultiplyPair(NodeContext& n, const Pairing& p) {
  Value* y =
      n.Emit(ir::MatMul{}, {AsMatrices(n, p.a, p.batch, p.rows, p.inner),
                            AsMatrices(n, p.b, p.batch, p.inner, p.columns)});
  if (p.rows.size() == 1 && p.columns.size() == 1) return {y, p.labels()};
  const auto extents = [&](const Operand& x, const Labels& own) {
    return emit::Gather(n, emit::Shape(n, x.value), n.Ints(AxesOf(own, x)));
  };
  return {emit::Reshape(n, y,
                        {emit::Extents(n, y, 0, -2), extents(p.a, p.rows),
                         extents(p.b, p.columns)}),
          p.labels()};
}

// Each label at its first place.
Labels WithoutRepeats(const Labels& labels) {
  Labels distinct;
  for (const char label : labels) {
    if (!Has(distinct, label)) distinct += label;
  }
  return distinct;
}

// Multiplies a and b, and sums over the axes they share that are not `kept`.
// The result has its axes in the order of `kept` where that costs nothing.
Operand Contract(NodeContext& n, Operand a, Operand b, const Labels& kept) {
  // A factor that is the same along a summed axis comes out of that sum.
  const Labels shared = Select(Select(a.labels, b.labels),
                               BroadcastLabels(a, b), /*present=*/false);
  a = SumAllBut(n, a, kept + shared);
  b = SumAllBut(n, b, kept + shared);
  const Labels inner = Select(shared, kept, false);
  const Labels order = Select(WithoutRepeats(kept), a.labels + b.labels);
  if (inner.empty()) {
    return {emit::Mul(n, Align(n, a, order), Align(n, b, order)), order};
  }
  BroadcastAlong(n, inner, a, b);
  const Pairing pairing = ChoosePairing(a, b, inner, order);
  if (std::ranges::is_permutation(a.labels, b.labels) &&
      CountCopies(pairing, order) > 0) {
    // Dot products along inner axes, as in "bchw,bchw->bhw", need no copy as a
    // sum of elementwise products.
    Value* terms = emit::Mul(n, emit::Widen(n, a.value),
                             emit::Widen(n, Align(n, b, a.labels)));
    const Operand sums = SumAllBut(n, {terms, a.labels}, kept);
    return {emit::Cast(n, sums.value, a.value->type.dtype), sums.labels};
  }
  return MultiplyPair(n, pairing);
}

// Fills `operands` and gives the labels of the output.
Labels ReadEquation(NodeContext& n, std::vector<Operand>& operands) {
  std::string equation = n.GetString("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::vector<std::string> terms =
      absl::StrSplit(equation.substr(0, arrow), ',');
  if (terms.size() != n.input_count()) {
    n.Invalid("the equation has ", terms.size(), " operands, and the node ",
              n.input_count());
  }
  Labels all;
  int64_t broadcast_rank = 0;
  for (size_t i = 0; n.ok() && i < terms.size(); ++i) {
    const int64_t rank = n.RankOf(n.input(i));
    const int64_t unnamed =
        rank - std::ranges::count_if(terms[i], absl::ascii_isalpha);
    const Labels labels = ReadTerm(n, terms[i], unnamed);
    if (std::ssize(labels) != rank) {
      n.Invalid(Quoted(terms[i]), " does not fit ", n.input(i)->type);
    }
    operands.push_back({n.input(i), labels});
    broadcast_rank = std::max(broadcast_rank, unnamed);
    all += labels;
  }
  const std::string term = arrow == std::string::npos
                               ? ImplicitOutput(all)
                               : equation.substr(arrow + 2);
  Labels output = ReadTerm(n, term, broadcast_rank);
  for (const char label : output) {
    if (Has(all, label) && std::ranges::count(output, label) == 1) continue;
    n.Invalid("the output ", Quoted(term),
              " must name axes of the operands, each once");
  }
  return output;
}

Value* Einsum(NodeContext& n) {
  std::vector<Operand> operands;
  const Labels output = ReadEquation(n, operands);
  if (!n.ok()) return nullptr;
  Operand result = TakeDiagonals(n, operands[0]);
  for (size_t i = 1; i < operands.size(); ++i) {
    Labels kept = output;
    for (size_t later = i + 1; later < operands.size(); ++later) {
      kept += operands[later].labels;
    }
    result = Contract(n, result, TakeDiagonals(n, operands[i]), kept);
  }
  return Align(n, SumAllBut(n, result, output), output);
}

}  // namespace

void AddEinsum(Bridge& bridge) { bridge.Add("Einsum", Einsum); }

}  // namespace ge::onnx
