// The kernels that a decoder needs besides its layers: those that keep its
// caches, and the one that chooses its next token.

#include <algorithm>
#include <bit>
#include <vector>

#include "engine/cuda/kernel_writer.h"
#include "engine/cuda/kernels.h"
#include "engine/kernel/choose_token.h"
#include "ir/ops/cache.h"

namespace ge::cuda {

absl::Status WriteCacheInPlace(BoundNode& step) {
  const Array& cache = step.operands[0];
  const Array& fresh = step.operands[1];
  const int width = VectorWidth(fresh.dtype, fresh.dims[3]);
  KernelWriter out(step);
  out.Output("cache", cache);
  out.Input("fresh", fresh);
  out.Input("starts", step.operands[2]);
  out.MayFault("the cache is full");
  out.Constant("V", width);
  out.Number("capacity", cache.dims[2]);
  out.Numbers("dims", fresh.dims);
  out.Numbers("strides", fresh.strides());
  out.Include("write_cache.cuh");
  out.LaunchForEach("write_cache", fresh.count() / width);
  step.shared_results.emplace_back();
  return absl::OkStatus();
}

absl::Status WriteCacheCopy(BoundNode& step) {
  const auto* append = step.node.As<ir::AppendCache>();
  const int64_t window =
      append ? append->window : step.node.As<ir::TrimCache>()->window;
  const Array& y = step.results[0];
  const Array fresh = step.operand(3);
  const int64_t old_rows = step.operands[0].dims[2];
  const int64_t new_rows = y.dims[2];
  int64_t most = old_rows;
  if (append) most = window > 0 ? new_rows : std::min(old_rows, new_rows);
  const int width = VectorWidth(y.dtype, y.dims[3]);
  KernelWriter out(step);
  out.Input("cache", step.operands[0]);
  out.Input("counts", step.operands[1]);
  out.OptionalInput("fresh", fresh);
  out.Output("y", y);
  out.MayFault("a count of cached rows does not fit the cache");
  out.Type("T", ComputedType(y.dtype));
  out.Constant("V", width);
  out.Number("heads", y.dims[1]);
  out.Number("width", y.dims[3]);
  out.Number("old_rows", old_rows);
  out.Number("fresh_rows", fresh ? fresh.dims[2] : 0);
  out.Number("new_rows", new_rows);
  out.Number("count_pace", step.operands[1].strides()[0]);
  out.Number("most", most);
  out.Number("room", append ? old_rows : new_rows);
  out.Number("window", window);
  out.Include("move_cache.cuh");
  out.LaunchForEach("move_cache", y.count() / width);
  return absl::OkStatus();
}

absl::Status WriteChooseToken(BoundNode& step) {
  const Array& logits = step.operands[0];
  const Array& marks = step.operands[2];
  const int64_t size = logits.dims.back();
  std::vector<int64_t> decay(engine::kCoarseDecay.begin(),
                             engine::kCoarseDecay.end());
  decay.insert(decay.end(), engine::kFineDecay.begin(),
               engine::kFineDecay.end());
  GE_ASSIGN_OR_RETURN(const Array table,
                      step.upload(MakeTensor({std::ssize(decay)}, decay)));
  KernelWriter out(step);
  out.Input("logits", logits);
  out.Input("rules", step.operands[1]);
  out.OptionalInput("marks", marks.count() > 0 ? marks : Array());
  out.Input("decay", table);
  out.Output("tokens", step.results[0]);
  out.Constant("PENALISED", engine::kPenalised);
  out.Constant("SUPPRESSED", engine::kSuppressed);
  out.Number("size", size);
  out.Number("pitch", logits.Count(1, logits.rank()));
  out.Number("id_bits",
             RoundUp(std::bit_width(static_cast<uint64_t>(size)), 4));
  out.Include("choose_token.cuh");
  out.Launch("choose_token", logits.dims[0], step.tuning().sampler_threads);
  return absl::OkStatus();
}

}  // namespace ge::cuda
