#include "adapters/reshape_target.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/emit.h"
#include "ir/ops/shapes.h"

namespace ge {
namespace {

using ir::Dim;
using ir::Dims;
using ir::Value;
namespace emit = ir::emit;

bool Divides(const Dim& factor, const Dim& whole) {
  return DivideDown(whole, factor) * factor == whole;
}

// Whether `b` is 0 for all the values of the symbols that make `a` 0.
bool VanishesWith(const Dim& b, const Dim& a) {
  constexpr size_t kMaxSymbols = 4;  // The search tries them in every order.
  if (b == 0 || Differ(a, 0) || Divides(a, b)) return true;
  const std::vector<std::string> symbols = a.Symbols();
  const Dim with_positive_symbols = a.Substitute(
      [](std::string_view name) { return Dim::Symbol(std::string(name)) + 1; });
  if (symbols.size() > kMaxSymbols || !Differ(with_positive_symbols, 0)) {
    return false;
  }
  return std::ranges::all_of(symbols, [&](const std::string& zeroed) {
    const auto value_of = [&](std::string_view name) {
      return name == zeroed ? Dim(0) : Dim::Symbol(std::string(name));
    };
    return VanishesWith(b.Substitute(value_of), a.Substitute(value_of));
  });
}

// Whether `count` is the product of the first few extents of `shape`, and
// perhaps of a factor of the next.
bool CutsAnAxis(const Dim& count, const Dims& shape) {
  Dim before = 1;
  for (const Dim& extent : shape) {
    const Dim after = before * extent;
    if (count == after || (Divides(before, count) && Divides(count, after))) {
      return true;
    }
    before = after;
  }
  return false;
}

// Whether entry i of `target`, which has a -1, is made of consecutive axes of
// x, or of parts of them.
bool RegroupsAxes(const ir::ValueType& x, Dims target, size_t i) {
  for (int64_t axis = 0; axis < std::ssize(target); ++axis) {
    if (target[axis] == 0) target[axis] = x.dim(axis);
  }
  const ir::ValueType operand = {
      .dtype = DT_INT64, .shape = Dims{std::ssize(target)}, .elements = target};
  const std::array operands = {&x, &operand};
  const auto result = ir::Reshape().Infer(ir::Operands(operands));
  if (!result.ok()) return false;
  const std::span<const Dim> shape = *result->shape;
  return CutsAnAxis(Product(shape.first(i)), *x.shape) &&
         CutsAnAxis(Product(shape.first(i + 1)), *x.shape);
}

// Whether entry i of `target` serves as it is for all values of the symbols.
bool IsSettled(const ir::ValueType& x, const Dims& target, int64_t i,
               ZeroCopies copies) {
  const Dim& entry = target[i];
  if (entry.is_constant()) return entry != 0;
  if (entry.is_unknown()) return false;
  if (x.shape && i >= x.rank()) return true;  // There is nothing to copy.
  if (VanishesWith(x.dim(i), entry)) return true;
  const bool only_if_empty =
      x.shape && (Product(target) == x.ElementCount() ||
                  std::ranges::count(*x.shape, entry) > 0 ||
                  VanishesWith(x.ElementCount(), entry));
  if (!only_if_empty) return false;
  // Without a -1 to make up for it, a copied extent gives x the wrong count.
  if (copies == ZeroCopies::kUnlessEmpty ||
      std::ranges::count(target, Dim(-1)) == 0) {
    return true;
  }
  // A matrix has no fusions to lose.
  return target.size() > 2 && RegroupsAxes(x, target, i);
}

Value* CopyExtentsAtRunTime(ir::Builder& b, Value* x, Value* shape,
                            ZeroCopies copies) {
  Value* padded = emit::Ints(b, {emit::Shape(b, x), emit::Mul(b, shape, 0)});
  Value* extents = emit::Slice(b, padded, 0, 0, emit::Extent(b, shape, 0));
  Value* copied = emit::Equal(b, shape, 0);
  if (copies == ZeroCopies::kUnlessEmpty) {
    copied = emit::And(b, copied, emit::Less(b, 0, emit::Count(b, x)));
  }
  return emit::Where(b, copied, extents, shape);
}

}  // namespace

// Entry by entry, which keeps what is known of the others.
Value* CopyExtents(ir::Builder& b, Value* x, Value* shape, ZeroCopies copies) {
  if (copies == ZeroCopies::kUnlessEmpty && x->type.ElementCount() == 0) {
    return shape;
  }
  if (!shape->type.elements) return CopyExtentsAtRunTime(b, x, shape, copies);
  const Dims& target = *shape->type.elements;
  emit::Axes open;
  for (int64_t i = 0; i < std::ssize(target); ++i) {
    if (!IsSettled(x->type, target, i, copies)) open.push_back(i);
  }
  if (open.empty()) return shape;
  Value* resolved = nullptr;
  emit::IntList entries;
  for (int64_t i = 0; i < std::ssize(target); ++i) {
    if (target[i] == 0) {
      entries.emplace_back(emit::Extent(b, x, i));
    } else if (target[i].is_constant()) {
      entries.emplace_back(target[i].value());
    } else if (std::ranges::count(open, i) > 0) {
      if (!resolved) resolved = CopyExtentsAtRunTime(b, x, shape, copies);
      entries.emplace_back(emit::Gather(b, resolved, i));
    } else {
      entries.emplace_back(emit::Gather(b, shape, i));
    }
  }
  return emit::Ints(b, entries);
}

}  // namespace ge
