#include "engine/kernel/write_cache.h"

#include "formats/cast.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/shape_rules.h"

namespace ge::engine {
namespace {

absl::StatusOr<Launch> BindWriteCache(const ir::Operands& operands,
                                      const ir::Types& /*results*/) {
  const std::vector<int64_t> dims = StoredDims(operands[1]);
  const auto run = [dims, capacity = operands[0].dim(2).value(),
                    from = operands[1].dtype,
                    to = operands[0].dtype](const Frame& frame) {
    if (frame.results[0] != frame.operands[0]) {
      return Internal("the planner has moved a cache");
    }
    const int64_t count = dims[2] * dims[3];
    for (int64_t plane = 0; plane < dims[0] * dims[1]; ++plane) {
      const int64_t start = frame.operand<int64_t>(2)[plane / dims[1]];
      if (start + dims[2] > capacity) return Internal("the cache is full");
      CastElements(from, frame.operands[1] + plane * count * ElementSize(from),
                   to,
                   frame.results[0] +
                       (plane * capacity + start) * dims[3] * ElementSize(to),
                   count);
    }
    return absl::OkStatus();
  };
  return Launch{.run = run, .aliases = {{Alias::Kind::kResultInOperand}}};
}

}  // namespace

absl::StatusOr<ir::ValueType> WriteCache::Infer(const ir::Operands& in) {
  GE_RETURN_IF_ERROR(ir::RequireShape(
      in[1], {in[0].dim(0), in[0].dim(1), ir::Dim(), in[0].dim(3)},
      "the new rows"));
  GE_RETURN_IF_ERROR(ir::RequireShape(in[2], {in[0].dim(0)}, "the starts"));
  return ir::TensorLike(in[0]);
}

absl::Status WriteCache::Reference(ir::Arguments /*in*/, ir::Results /*out*/) {
  return Internal("WriteCache runs only by its kernel");
}

ir::OpPtr WriteCacheOp() {
  const WriteCache op;
  return ir::OpAdapter<WriteCache, ir::MemberRules>::FromStruct(&op);
}

Kernel WriteCacheKernel() {
  return {{.op = "WriteCache", .variant = "in_place"}, Binder(BindWriteCache)};
}

}  // namespace ge::engine
