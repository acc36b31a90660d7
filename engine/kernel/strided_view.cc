#include "engine/kernel/strided_view.h"

#include <algorithm>

#include "engine/kernel/kernel.h"
#include "ir/ops/movement.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/shapes.h"

namespace ge::engine {

bool HasStridedView(const ir::Op& op) {
  return op.As<ir::Transpose>() || op.As<ir::Slice>() || op.As<ir::Expand>();
}

StridedView ViewOf(const ir::Op& op, const ir::Operands& operands,
                   const ir::ValueType& result) {
  const Extents dims = StoredDims(operands[0]);
  const size_t rank = std::max<size_t>(dims.size(), result.rank());
  return ViewOf(op, operands, result, BroadcastStrides(dims, rank));
}

StridedView ViewOf(const ir::Op& op, const ir::Operands& operands,
                   const ir::ValueType& result, const Extents& strides) {
  const Extents dims = StoredDims(operands[0]);
  const int64_t rank = result.rank();
  StridedView view = {.dims = StoredDims(result), .strides = strides};

  if (const auto* transpose = op.As<ir::Transpose>()) {
    for (int64_t i = 0; i < rank; ++i) {
      view.strides[i] = strides[ir::FromStart(transpose->perm[i], rank)];
    }
  } else if (const auto* slice = op.As<ir::Slice>()) {
    for (size_t i = 0; i < slice->axes.size(); ++i) {
      const int64_t axis = ir::FromStart(slice->axes[i], rank);
      if (view.dims[axis] == 0) continue;
      int64_t start = (*operands[1].elements)[i].value();
      if (start < 0) start += dims[axis];
      view.offset +=
          std::clamp<int64_t>(start, 0, dims[axis] - 1) * strides[axis];
      // With one element the step is never used, and multiplying by it could
      // overflow.
      if (operands.has(3) && view.dims[axis] > 1) {
        view.strides[axis] *= (*operands[3].elements)[i].value();
      }
    }
  }
  return view;
}

}  // namespace ge::engine
