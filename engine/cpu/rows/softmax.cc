// Softmax along any axis of float32.
#include "engine/cpu/rows/softmax.h"

#include <algorithm>
#include <array>
#include <span>

#include "engine/cpu/rows/row_tasks.h"
#include "engine/cpu/rows/rows_simd.h"
#include "engine/cpu/sweep/reduce_simd.h"
#include "engine/cpu/sweep/tile_simd.h"
#include "engine/cpu/sweep/vector_function.h"
#include "ir/ops/normalization.h"

namespace ge::cpu {
namespace {

// The softmax of many small matrices, down their columns. Alone, each would
// leave most lanes idle, so each step of the formula takes a batch of them.
class BatchedSoftmax {
 public:
  // The most elements in a batch. Its arrays then fit in the L1 cache.
  static constexpr int64_t kBatch = 1024;

  BatchedSoftmax(Isa isa, bool log, int64_t length, int64_t inner)
      : isa_(isa), log_(log), length_(length), inner_(inner) {}

  void Run(const float* in, int64_t matrices, float* out) const {
    const int64_t size = length_ * inner_;
    const int64_t batch = kBatch / size;
    for (int64_t i = 0; i < matrices; i += batch) {
      RunBatch(in + i * size, std::min(batch, matrices - i), out + i * size);
    }
  }

 private:
  void RunBatch(const float* in, int64_t matrices, float* out) const {
    alignas(64) std::array<float, kBatch> totals;
    alignas(64) std::array<float, kBatch + kTileSlackBytes / kFloatBytes> tile;
    const int64_t count = matrices * length_ * inner_;
    const auto reduce = [&](const Reducer& reducer, const float* x) {
      inner_ == 1
          ? reducer.along(x, matrices, length_, true, totals.data())
          : reducer.across(x, matrices, length_, inner_, true, totals.data());
    };
    // out = op(x, the total of its column)
    const auto apply = [&](VectorFunction op, const float* x) {
      inner_ == 1 ? gather_(totals.data(), kFloatBytes, {0, 1, 0},
                            {1, matrices, length_}, tile.data())
                  : gather_(totals.data(), kFloatBytes, {inner_, 0, 1},
                            {matrices, length_, inner_}, tile.data());
      op({x, tile.data()}, {}, count, out);
    };
    reduce(max_, in);
    apply(sub_, in);
    float* const powers = log_ ? tile.data() : out;
    exp_({out}, {}, count, powers);
    reduce(sum_, powers);
    if (log_) logarithm_({totals.data()}, {}, matrices * inner_, totals.data());
    apply(log_ ? sub_ : div_, out);
  }

  Isa isa_;
  bool log_;
  int64_t length_;
  int64_t inner_;
  Reducer max_ = *FindReducer(isa_, Accumulation::kMax, DT_FLOAT);
  Reducer sum_ = *FindReducer(isa_, Accumulation::kSum, DT_FLOAT);
  decltype(TileRoutines::gather) gather_ = TileRoutinesFor(isa_).gather;
  VectorFunction sub_ = FindVectorFunction(isa_, "Sub");
  VectorFunction div_ = FindVectorFunction(isa_, "Div");
  VectorFunction exp_ = FindVectorFunction(isa_, "Exp");
  VectorFunction logarithm_ = FindVectorFunction(isa_, "Log");
};

// Makes a launch that calls part(in, range, out) on ranges of `items` items of
// about `size` elements.
Launch SoftmaxLaunch(int64_t items, int64_t size, auto part) {
  const auto run = [=](const Frame& frame) {
    ForRows(frame.pool, items, size, [&](Range range, int /*worker*/) {
      part(frame.operand<float>(0), range, frame.result<float>());
    });
    return absl::OkStatus();
  };
  return {.run = run, .aliases = {{Alias::Kind::kOverwrite}}};
}

// The operand is `outer` matrices of `length` rows and `inner` columns.
Launch BindSoftmax(Isa isa, const Blocking& blocking, bool log, int64_t outer,
                   int64_t length, int64_t inner) {
  const RowRoutines& routines = RowRoutinesFor(isa);
  const int64_t lanes = LanesOf(isa);
  const int64_t size = length * inner;
  if (inner == 1 ? length < 4 * lanes
                 : inner < 2 * lanes && size <= BatchedSoftmax::kBatch) {
    const BatchedSoftmax batched(isa, log, length, inner);
    return SoftmaxLaunch(outer, size,
                         [=](const float* in, Range range, float* out) {
                           batched.Run(in + range.begin * size, range.size(),
                                       out + range.begin * size);
                         });
  }
  if (inner == 1) {
    const auto row = log ? routines.log_softmax : routines.softmax;
    return SoftmaxLaunch(outer, size,
                         [=](const float* in, Range range, float* out) {
                           for (int64_t i = range.begin; i < range.end; ++i) {
                             row(in + i * length, length, out + i * length);
                           }
                         });
  }
  // A strip of columns and its result stay in the L2 cache for all passes.
  const int64_t strip =
      std::clamp(blocking.l2_floats() / (2 * length) / kMaxLanes * kMaxLanes,
                 4 * kMaxLanes, kMaxSoftmaxColumns);
  const int64_t strips = CeilDiv(inner, strip);
  return SoftmaxLaunch(outer * strips, size / strips,
                       [=, columns = routines.softmax_of_columns](
                           const float* in, Range range, float* out) {
                         for (int64_t i = range.begin; i < range.end; ++i) {
                           const int64_t column = i % strips * strip;
                           const int64_t at = i / strips * size + column;
                           columns(in + at, length, inner,
                                   std::min(strip, inner - column), log,
                                   out + at);
                         }
                       });
}

absl::Status CheckSoftmax(const ir::Node& node,
                          const KernelContext& /*context*/) {
  return Needs(IsAllFloat32(node), "float32");
}

absl::StatusOr<Binder> CreateSoftmax(const ir::Node& node,
                                     KernelContext& context) {
  return [op = *node.As<ir::Softmax>(), isa = context.isa(),
          blocking = Blocking(context.processor())](
             const ir::Operands& operands, const ir::Types& /*results*/) {
    const Extents dims = StoredDims(operands[0]);
    const int64_t axis = FromStart(op.axis, std::ssize(dims));
    return BindSoftmax(isa, blocking, op.log,
                       Product(std::span(dims).first(axis)), dims[axis],
                       Product(std::span(dims).subspan(axis + 1)));
  };
}

}  // namespace

void AddSoftmaxKernels(KernelRegistry& registry) {
  registry.Add(
      {Float32Key("Softmax", FORMAT_ND, "rows"), CheckSoftmax, CreateSoftmax});
}

}  // namespace ge::cpu
