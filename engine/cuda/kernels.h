#ifndef GEARSHIFT_ENGINE_CUDA_KERNELS_H_
#define GEARSHIFT_ENGINE_CUDA_KERNELS_H_

#include <span>
#include <string>
#include <string_view>

#include "engine/cuda/step.h"

// What runs each node of a lowered graph.
namespace ge::cuda {

struct StepKernel {
  std::string_view name;              // For `explain`.
  absl::Status (*write)(Step& step);  // Null if it must become a Layer first.
};

// The kernel that takes `node` as it is. The error says why there is none.
absl::StatusOr<StepKernel> FindKernel(const ir::Node& node);

// Whether a sweep can compute `node`, alone or in a group.
bool FitsSweep(const ir::Node& node);
// The code of an elementwise op whose result is computed as the type T, or
// nothing if there is none. It may name an operand more than once.
std::string Expression(const ir::Op& op, std::span<const std::string> operands);

absl::Status WriteGroup(Step& step);  // A Fused node, or what fits a sweep.
absl::Status WriteCopy(Step& step);
absl::Status WriteConcat(Step& step);
absl::Status WriteSplit(Step& step);
absl::Status WritePad(Step& step);
absl::Status WriteIota(Step& step);
absl::Status WriteGather(Step& step);
absl::Status WriteGatherElements(Step& step);
absl::Status WriteGatherND(Step& step);
absl::Status WriteResize(Step& step);
absl::Status WriteNorm(Step& step);
absl::Status WriteSoftmax(Step& step);
absl::Status WriteAttention(Step& step);
// These three take a Layer.
absl::Status WriteProduct(Step& step);
absl::Status WriteConvolution(Step& step);
absl::Status WriteWindow(Step& step);

// The widest head whose tiles fit shared memory.
inline constexpr int64_t kMaxHeadWidth = 128;

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_KERNELS_H_
