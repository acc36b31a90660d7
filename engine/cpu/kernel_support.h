#ifndef GEARSHIFT_ENGINE_CPU_KERNEL_SUPPORT_H_
#define GEARSHIFT_ENGINE_CPU_KERNEL_SUPPORT_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/checked_math.h"      // IWYU pragma: export
#include "engine/cpu/blocking.h"    // IWYU pragma: export
#include "engine/cpu/simd/lanes.h"  // IWYU pragma: export
#include "engine/kernel/extents.h"
#include "engine/kernel/registry.h"  // IWYU pragma: export
#include "formats/layout.h"
#include "graph/format_names.h"
#include "ir/ops/shape_rules.h"

// What the files of CPU kernels share.
namespace ge::cpu {

using engine::Alias;
using engine::AnchorOf;
using engine::Binder;
using engine::BroadcastStrides;
using engine::Extents;
using engine::Frame;
using engine::KernelContext;
using engine::KernelRegistry;
using engine::Launch;
using engine::Product;
using engine::StoredBytes;
using engine::StoredDims;
using ir::FromStart;

inline constexpr int64_t kFloatBytes = sizeof(float);

// Each file of kernels defines one of these.
void AddAttentionKernels(KernelRegistry& registry);
void AddChannelKernels(KernelRegistry& registry);
void AddConvKernels(KernelRegistry& registry);
void AddGroupedConvKernels(KernelRegistry& registry);
void AddIndexingKernels(KernelRegistry& registry);
void AddMatMulKernels(KernelRegistry& registry);
void AddMovementKernels(KernelRegistry& registry);
void AddNormalizationKernels(KernelRegistry& registry);
void AddPrologueKernels(KernelRegistry& registry);
void AddProductKernels(KernelRegistry& registry);
void AddQuantizedKernels(KernelRegistry& registry);
void AddRecurrentKernels(KernelRegistry& registry);
void AddResizeKernels(KernelRegistry& registry);
void AddSamplingKernels(KernelRegistry& registry);
void AddSearchKernels(KernelRegistry& registry);
void AddSeparableKernels(KernelRegistry& registry);
void AddSweepKernels(KernelRegistry& registry);
void AddTransposedConvKernels(KernelRegistry& registry);
void AddWindowKernels(KernelRegistry& registry);
void AddWinogradKernels(KernelRegistry& registry);

// The layout of images: NC1HWC0 with one vector for C0. The lanes past the last
// channel hold unspecified values, which no kernel lets into a real channel.
inline Format BlockedFormat(Isa isa) {
  return *MakeFormat(FORMAT_NC1HWC0, /*groups=*/0, LanesOf(isa));
}

engine::KernelKey KeyOf(std::string_view op, DataType precision, Format layout,
                        std::string_view variant);
inline engine::KernelKey Float32Key(std::string_view op, Format layout,
                                    std::string_view variant) {
  return KeyOf(op, DT_FLOAT, layout, variant);
}

// OK if `condition` holds; otherwise says that the kernel needs `what`.
absl::Status Needs(bool condition, std::string_view what);

// Whether all operands and results are float32 tensors of known rank.
bool IsAllFloat32(const ir::Node& node);
// Whether `type` can be blocked: [N, C, H, W] with a constant C.
bool IsImage(const ir::ValueType& type);
bool IsFirstOperand(const ir::Node& node, size_t index);

// With this many tasks for each thread, an uneven share costs an eighth at
// most.
inline constexpr int64_t kAmpleTasks = 8;

// pool.For(), unless `work`, in scalar operations, is too little to share.
// Once the run has timed out or been cancelled, this and every later call skip
// their tasks, and the runtime discards the step's results. So code outside the
// tasks must not trust what they were to write, unless
// Interruption::Check() succeeds.
void ForTasks(ThreadPool& pool, int64_t count, int64_t work,
              ThreadPool::Task task);
// The part of [0, count) that is number `index` of `parts` nearly equal ones.
struct Range {
  int64_t begin;
  int64_t end;
  int64_t size() const { return end - begin; }
};
inline Range PartOf(int64_t count, int64_t parts, int64_t index) {
  return {count * index / parts, count * (index + 1) / parts};
}

// Whether each thread should take a slab of the rows, or pixels, of a step.
// When all steps agree on that, values stay in the cache of the core that made
// them, and only weights are read twice.
bool SplitsIntoSlabs(int64_t rows, int threads);

// A copy of `tensor`, viewed as `dims`, in the layout that `axes` describe.
absl::StatusOr<GeTensor> Pack(const GeTensor& tensor, const Extents& dims,
                              std::initializer_list<StorageAxis> axes,
                              const KernelContext& context);

inline const float* Floats(const GeTensor& tensor) {
  return ElementsOf<float>(tensor).data();
}

// A value that the ops of a step read: one of the step's operands, a constant
// inside its body, or what the step has so far written to its frame's last
// result.
class Source {
 public:
  // `value` is an operand of `step` or, if that is Fused, a value in its body.
  static absl::StatusOr<Source> Of(const ir::Value& value,
                                   const ir::Node& step);

  // Null unless it is an operand of the step.
  std::optional<size_t> operand() const { return operand_; }

  const ir::ValueType& type(const ir::Operands& operands,
                            const ir::Types& results) const;
  const uint8_t* bytes(const Frame& frame) const {
    if (operand_) return frame.operands[*operand_];
    return constant_.has_value() ? constant_.bytes() : frame.results.back();
  }
  const float* floats(const Frame& frame) const {
    return reinterpret_cast<const float*>(bytes(frame));
  }

 private:
  std::optional<size_t> operand_;
  ir::Datum constant_;
  ir::ValueType constant_type_;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_KERNEL_SUPPORT_H_
