#ifndef GEARSHIFT_ENGINE_PARALLEL_GPUS_H_
#define GEARSHIFT_ENGINE_PARALLEL_GPUS_H_

#include <string_view>

#include "engine/kernel/options.h"
#include "engine/parallel/group.h"

namespace ge::parallel {

// The executor that is CUDA's with NCCL's collectives.
inline constexpr std::string_view kNcclExecutor = "nccl";

// `options` with the device of this rank. For "cuda" and "auto" the ranks of a
// machine take its GPUs in order, and for "cuda:N" that one; the first such
// model connects them through NCCL. Where some rank lacks NCCL, all use CUDA
// with collectives on the host, or for "auto" the CPU, and a note says so.
// Called by every rank.
absl::StatusOr<engine::CompileOptions> WithDeviceOfRank(
    engine::CompileOptions options, Group& group);

}  // namespace ge::parallel

#endif  // GEARSHIFT_ENGINE_PARALLEL_GPUS_H_
