#ifndef GEARSHIFT_ENGINE_CPU_SWEEP_CODE_H_
#define GEARSHIFT_ENGINE_CPU_SWEEP_CODE_H_

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/sweep/elementwise_simd.h"
#include "ir/ops/reductions.h"

namespace ge::cpu {

// An elementwise op in vector form.
struct VectorOp {
  VectorFunction function = nullptr;
  VectorParameters parameters = {};
};
// Returns nothing if the op has no vector form for its types.
std::optional<VectorOp> ToVectorOp(const ir::Node& node, Isa isa);

// Whether `node` can be a member of a sweep.
bool CanSweep(const ir::Node& node, Isa isa);

// A group of ops, compiled to code for a machine whose registers hold one tile
// of floats each. Registers are numbered: first one for each load, then the
// temporaries.
struct SweepCode {
  // Enough for a fused group of 32 nodes, each with three loads and a result.
  // Compile() refuses a group that needs more.
  static constexpr size_t kMaxRegisters = 128;

  struct Load {
    Source source;
    DataType dtype = DT_FLOAT;  // Other types are cast to float on loading.
    // The op through which the source is read, if any, and the types of that
    // op's other operands, which are constants.
    ir::OpPtr view;
    ir::Types view_operands;
  };
  struct Instruction {
    VectorOp op;
    // If this is not empty, it replaces `op`. The chain starts from in[0].
    std::vector<ChainOp> chain;
    std::array<int, 3> in = {};
    int out = 0;
    // The index of the step's result that this instruction writes, if any.
    std::optional<size_t> result;
  };

  // Compiles `nodes`, which are `step` itself or some of its body, in order.
  static absl::StatusOr<SweepCode> Compile(
      const ir::Node& step, std::span<const ir::Node* const> nodes, Isa isa);

  Isa isa = Isa::kPortable;
  std::vector<Load> loads;
  std::vector<Instruction> instructions;
  int registers = 0;
  // If there is a reduction, the sweep's only result is the reduction of
  // register `reduced`.
  std::optional<ir::Reduction> reduction;
  int reduced = 0;
};

// Returns the nodes in the body of a Fused `step`, or else `step` itself.
std::vector<const ir::Node*> MembersOf(const ir::Node& step);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SWEEP_CODE_H_
