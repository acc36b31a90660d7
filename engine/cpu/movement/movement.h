#ifndef GEARSHIFT_ENGINE_CPU_MOVEMENT_MOVEMENT_H_
#define GEARSHIFT_ENGINE_CPU_MOVEMENT_MOVEMENT_H_

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "engine/cpu/kernel_support.h"

// What the kernels that only move elements share.
namespace ge::cpu {

// AddMovementKernels() calls these.
void AddConversionKernels(KernelRegistry& registry);
void AddPadKernels(KernelRegistry& registry);
void AddPartKernels(KernelRegistry& registry);

// Such kernels have nothing to prepare before they know the shapes.
using MovementBinder = absl::StatusOr<Launch> (*)(const ir::Op&, Isa,
                                                  const ir::Operands&,
                                                  const ir::Types&);
engine::KernelDefinition DefineMovement(std::string_view op,
                                        std::string_view variant,
                                        MovementBinder bind,
                                        Format layout = FORMAT_ND);

// Makes the launch of an op whose result is a contiguous range of its first
// operand's bytes. `whole` says that the range covers the entire operand.
Launch ViewLaunch(int64_t offset, int64_t bytes, bool whole, Isa isa);

// A band of rows that is written in several passes fills half of a 32 KiB L1
// cache.
inline constexpr int64_t kBandBytes = 16 << 10;
// A task moves about this much, which takes some microseconds.
inline constexpr int64_t kMovedBytesPerTask = 64 << 10;

// Covers `count` items, each of which moves `item_bytes`, with such tasks.
void ForMovedRanges(ThreadPool& pool, int64_t count, int64_t item_bytes,
                    absl::FunctionRef<void(Range)> task);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_MOVEMENT_MOVEMENT_H_
