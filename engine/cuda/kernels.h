#ifndef GEARSHIFT_ENGINE_CUDA_KERNELS_H_
#define GEARSHIFT_ENGINE_CUDA_KERNELS_H_

#include <span>
#include <string>
#include <string_view>

#include "engine/cuda/kernel_writer.h"  // IWYU pragma: export

// What runs each node of a lowered graph.
namespace ge::cuda {

struct StepKernel {
  std::string_view name;  // For `explain`.
  // It is null if the node must first be lowered to a Layer.
  absl::Status (*write)(BoundNode& step);
};

// The kernel that takes `node` as it is. The error says why there is none.
absl::StatusOr<StepKernel> FindKernel(const ir::Node& node);

// The names of the kernels that may take a node of `op` as it is.
std::vector<std::string_view> KernelNames(const ir::Op& op);

// Whether a sweep can compute `node`, alone or in a group.
bool SweepTakes(const ir::Op& op);
inline bool FitsSweep(const ir::Node& node) { return SweepTakes(node.op()); }
// Returns the code of an elementwise op, computed in the type T. It is empty if
// the op has no formula. The code may name an operand more than once.
std::string Expression(const ir::Op& op, std::span<const std::string> operands);

// Whether `op` only gives other views of its first operand.
bool IsView(const ir::Op& op);
// Whether that operand may be read where a view has left it, with strides.
bool TakesStrides(const ir::Node& node, size_t operand);

// Includes index.cuh.
void DeclareIndices(const Array& indices, KernelWriter& out);

// Takes a Fused node, or a single node that fits a sweep.
absl::Status WriteGroup(BoundNode& step);
absl::Status WriteView(BoundNode& step);
absl::Status WriteAssert(BoundNode& step);
absl::Status WriteConcat(BoundNode& step);
absl::Status WritePad(BoundNode& step);
absl::Status WriteIota(BoundNode& step);
absl::Status WriteGather(BoundNode& step);
absl::Status WriteGatherElements(BoundNode& step);
absl::Status WriteGatherND(BoundNode& step);
absl::Status WriteResize(BoundNode& step);
absl::Status WriteNorm(BoundNode& step);
absl::Status WriteSoftmax(BoundNode& step);
absl::Status WriteRotary(BoundNode& step);
absl::Status WriteAttention(BoundNode& step);
absl::Status WritePackedGather(BoundNode& step);
absl::Status WriteCacheInPlace(BoundNode& step);
absl::Status WriteCacheCopy(BoundNode& step);
absl::Status WriteChooseToken(BoundNode& step);
// These take a Layer.
absl::Status WriteProduct(BoundNode& step);
absl::Status WritePackedProduct(BoundNode& step);
absl::Status WriteConvolution(BoundNode& step);
absl::Status WriteWindow(BoundNode& step);

// The widest power of two for which the float32 tiles of an attention head fit
// in 48 KiB of shared memory.
inline constexpr int64_t kMaxTiledHeadWidth = 128;
// A wider head can still split its keys, with 16 sums in each lane's registers.
inline constexpr int64_t kMaxHeadWidth = 512;

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_KERNELS_H_
