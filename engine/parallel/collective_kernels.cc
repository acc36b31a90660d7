#include "engine/parallel/collective_kernels.h"

#include <algorithm>

#include "ir/sharding/collectives.h"

namespace ge::parallel {
namespace {

using engine::Alias;
using engine::Binder;
using engine::Frame;
using engine::Launch;

Launch BindAllReduce(Group& group, const ir::ValueType& sum) {
  const int64_t count = sum.ElementCount().value();
  const auto run = [&group, count,
                    type = SummandOf(sum.dtype)](const Frame& frame) {
    GE_RETURN_IF_ERROR(group.Meet(Group::Step::kAllReduce, count));
    group.transport().AllReduce(frame.operands[0], frame.results[0], count,
                                type);
    return absl::OkStatus();
  };
  return {.run = run, .aliases = {{Alias::Kind::kOverwrite}}};
}

struct BoundAllGather {
  Group& group;
  GatherLayout layout;

  absl::Status operator()(const Frame& frame) const {
    const std::vector<int64_t>& offsets = layout.offsets;
    GE_RETURN_IF_ERROR(group.Meet(Group::Step::kAllGather, offsets.back()));
    const auto [own, ranks] = group.rank();
    uint8_t* const joined = layout.rows > 1 ? frame.scratch : frame.results[0];
    if (frame.operands[0] != joined + offsets[own]) {
      std::copy_n(frame.operands[0], offsets[own + 1] - offsets[own],
                  joined + offsets[own]);
    }
    group.transport().AllGather(joined, offsets);
    if (layout.rows <= 1) return absl::OkStatus();

    uint8_t* to = frame.results[0];
    for (int64_t row = 0; row < layout.rows; ++row) {
      for (int64_t rank = 0; rank < ranks; ++rank) {
        const int64_t size = layout.share_bytes(rank);
        to = std::copy_n(joined + offsets[rank] + row * size, size, to);
      }
    }
    return absl::OkStatus();
  }
};

Launch BindAllGather(Group& group, const GatherLayout& layout) {
  Launch launch = {BoundAllGather{group, layout}, layout.scratch_bytes()};
  const int64_t own = group.rank().index;
  if (layout.rows == 1 && layout.share_bytes(own) > 0) {
    launch.aliases = {
        {.kind = Alias::Kind::kOperandInResult, .offset = layout.offsets[own]}};
  }
  return launch;
}

}  // namespace

GatherLayout::GatherLayout(int64_t axis, const ir::ValueType& sizes,
                           const ir::ValueType& result, int64_t ranks) {
  const std::span<const ir::Dim> dims = *result.shape;
  rows = Product(dims.first(axis)).value();
  const int64_t units = sizes.elements->front().value();
  const int64_t unit_bytes = Product(dims.subspan(axis)).value() /
                             std::max<int64_t>(units, 1) *
                             ElementSize(result.dtype);
  for (int64_t rank = 0; rank < ranks; ++rank) {
    starts.push_back(ir::OwnedRange(units, {rank, ranks}).first * unit_bytes);
  }
  starts.push_back(units * unit_bytes);
  for (const int64_t start : starts) offsets.push_back(start * rows);
}

Summand SummandOf(DataType dtype) {
  if (dtype == DT_FLOAT) return Summand::kFloat32;
  if (dtype == DT_DOUBLE) return Summand::kFloat64;
  return dtype == DT_INT32 ? Summand::kInt32 : Summand::kInt64;
}

void AddCollectiveKernels(engine::KernelRegistry& registry, Group& group) {
  const auto all_reduce = [&group](const ir::Node&,
                                   engine::KernelContext&) -> Binder {
    return [&group](const ir::Operands&, const ir::Types& results) {
      return BindAllReduce(group, results[0]);
    };
  };
  const auto all_gather = [&group](const ir::Node& node,
                                   engine::KernelContext&) -> Binder {
    return [&group, axis = node.As<ir::AllGather>()->axis](
               const ir::Operands& operands, const ir::Types& results) {
      return BindAllGather(group,
                           {axis, operands[1], results[0], group.rank().count});
    };
  };
  registry.Add(
      {.key = {.op = "AllReduce", .variant = "mpi"}, .create = all_reduce});
  registry.Add(
      {.key = {.op = "AllGather", .variant = "mpi"}, .create = all_gather});
}

}  // namespace ge::parallel
