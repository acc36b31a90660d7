// Ops that only give another view of their operand. Where they can, they leave
// the elements where they are, and need no launch.

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "engine/cuda/kernels.h"
#include "engine/cuda/sweep.h"
#include "engine/kernel/strided_view.h"
#include "engine/kernel/write_cache.h"
#include "engine/runtime/stage.h"
#include "ir/ops/assertion.h"
#include "ir/ops/attention.h"
#include "ir/ops/movement.h"
#include "ir/ops/rotary.h"

namespace ge::cuda {
namespace {

// The strides with which `x` has the extents `dims`, if there are any.
std::optional<Extents> Reshaped(const Array& x, const Extents& dims) {
  Extents runs = x.dims;
  Extents paces = x.strides();
  MergeAxes(runs, std::array{&paces});
  Extents strides(dims.size());
  for (size_t axis = dims.size(); axis-- > 0;) {
    if (dims[axis] == 1) continue;
    if (runs.back() == 1) {
      runs.pop_back();
      paces.pop_back();
    }
    if (runs.back() % dims[axis] != 0) return std::nullopt;
    strides[axis] = paces.back();
    runs.back() /= dims[axis];
    paces.back() *= dims[axis];
  }
  return strides;
}

// Where the elements of result `index` lie in the operand.
std::optional<Access> SourceOf(const BoundNode& step, size_t index) {
  const Array& x = step.operands[0];
  const Array& y = step.results[index];
  Access source = {x, x.strides()};
  if (const auto* split = step.node.As<ir::Split>()) {
    const int64_t axis = x.Axis(split->axis);
    for (const Array& earlier : std::span(step.results).first(index)) {
      source.offset += earlier.dims[axis] * source.strides[axis];
    }
  } else if (engine::HasStridedView(step.node.op())) {
    const auto type =
        ir::ValueType::Tensor(y.dtype, ir::Dims(y.dims.begin(), y.dims.end()));
    const engine::StridedView view =
        engine::ViewOf(step.node.op(), step.types, type, source.strides);
    source = {x, view.strides, view.offset};
  } else if (const std::optional<Extents> strides = Reshaped(x, y.dims)) {
    source.strides = *strides;
  } else {
    return std::nullopt;
  }
  for (int64_t axis = 0; axis < y.rank(); ++axis) {
    if (y.dims[axis] == 1) source.strides[axis] = 0;
  }
  return source;
}

// Whether every reader of `value` can load vectors from it at `source`.
bool CanBeReadAt(const Access& source, const Array& y, const ir::Value& value) {
  const auto is_aligned = [&](int64_t elements) {
    return elements >= 0 &&
           elements * ElementSize(y.dtype) % kOperandAlignment == 0;
  };
  if (value.is_output() || y.dtype != source.array.dtype ||
      !is_aligned(source.offset)) {
    return false;
  }
  if (source.strides == y.strides()) return true;
  return source.strides.back() == 1 &&
         std::all_of(source.strides.begin(), source.strides.end() - 1,
                     is_aligned) &&
         std::ranges::all_of(value.uses(), [](const ir::Use& use) {
           return TakesStrides(*use.node, use.index);
         });
}

}  // namespace

bool IsView(const ir::Op& op) {
  return op.traits().kind == ir::OpKind::kView || op.As<ir::Transpose>() ||
         op.As<ir::Slice>() || op.As<ir::Split>();
}

bool TakesStrides(const ir::Node& node, size_t operand) {
  if (node.Is<ir::Attention>()) return operand < ir::Attention::kMask;
  if (node.Is<engine::WriteCache>()) return operand == 1;
  return engine::IsShapeQuery(node) ||
         (operand == 0 && (IsView(node.op()) || node.Is<ir::Rotary>()));
}

absl::Status WriteView(BoundNode& step) {
  const Array& x = step.operands[0];
  for (size_t i = 0; i < step.results.size(); ++i) {
    const Array& y = step.results[i];
    if (y.count() == 0) continue;
    const std::optional<Access> source = SourceOf(step, i);
    if (!source) {
      const Array unshaped = {y.place, y.dtype, x.dims};
      WriteCopy(x.dims, {x, x.strides()}, {unshaped, unshaped.strides()}, step);
    } else if (CanBeReadAt(*source, y, *step.node.result(i))) {
      const bool is_dense = source->strides == y.strides();
      step.shared_results.push_back(
          {i, source->offset, is_dense ? Extents() : source->strides});
    } else {
      WriteCopy(y.dims, *source, {y, y.strides()}, step);
    }
  }
  return absl::OkStatus();
}

absl::Status WriteAssert(BoundNode& step) {
  KernelWriter out(step);
  out.Input("condition", step.operands[1]);
  out.MayFault(step.node.As<ir::Assert>()->message);
  out.Line("if (!condition[i]) Report(fault, fault_code);");
  out.LaunchForEach("assert", step.operands[1].count());
  return WriteView(step);
}

}  // namespace ge::cuda
