#ifndef GEARSHIFT_ENGINE_PARALLEL_GPUS_H_
#define GEARSHIFT_ENGINE_PARALLEL_GPUS_H_

#include <string>

#include "engine/parallel/group.h"

namespace ge::parallel {

// The executor that is CUDA's with NCCL's collectives.
inline constexpr std::string_view kNcclExecutor = "nccl";

// The device of this rank for a model that asks for `device`. For "cuda" and
// "auto" the ranks of a machine take its GPUs in order, and for "cuda:N" that
// one; the first such model connects them through NCCL. Where some rank lacks
// NCCL, all use CUDA with collectives on the host, or for "auto" the CPU.
// Called by every rank.
absl::StatusOr<std::string> ChooseDevice(const std::string& device,
                                         Group& group);

}  // namespace ge::parallel

#endif  // GEARSHIFT_ENGINE_PARALLEL_GPUS_H_
