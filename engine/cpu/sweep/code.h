#ifndef GEARSHIFT_ENGINE_CPU_SWEEP_CODE_H_
#define GEARSHIFT_ENGINE_CPU_SWEEP_CODE_H_

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/sweep/elementwise_simd.h"
#include "engine/cpu/sweep/vector_op.h"  // IWYU pragma: export

namespace ge::cpu {

// Whether `node` can be a member of a sweep.
bool CanSweep(const ir::Node& node, Isa isa);

// A group of ops, compiled to code for a machine whose registers hold one tile
// each, in the type of their value. Registers are numbered: first one for each
// load, then the temporaries.
struct SweepCode {
  // Enough for a fused group of 32 nodes, each with three loads and a result.
  // Compile() refuses a group that needs more.
  static constexpr size_t kMaxRegisters = 128;

  struct Load {
    Source source;
    int64_t size = 0;  // Of an element, in bytes.
    // The op through which the source is read, if any, and the types of that
    // op's other operands, which are constants.
    ir::OpPtr view;
    ir::Types view_operands;
  };
  struct Cast {
    DataType from;
    DataType to;
  };
  // It does one of `op`, `cast` and `chain`, which starts from in[0].
  struct Instruction {
    VectorOp op;
    std::optional<Cast> cast;
    std::vector<ChainOp> chain;
    std::array<int, 3> in = {};
    int out = 0;
    int64_t size = 0;  // Of an element of `out`, in bytes.
    // The index of the step's result that this instruction writes, if any.
    std::optional<size_t> result;
  };

  struct Reduction {
    Reducer reducer;
    std::vector<int64_t> axes;
    int in = 0;
    int64_t size = 0;  // Of an element, in bytes.
  };

  // Compiles `nodes`, which are `step` itself or some of its body, in order.
  static absl::StatusOr<SweepCode> Compile(
      const ir::Node& step, std::span<const ir::Node* const> nodes, Isa isa);

  Isa isa = Isa::kPortable;
  std::vector<Load> loads;
  std::vector<Instruction> instructions;
  int registers = 0;
  int64_t widest = 1;  // The size of the largest element in any register.
  // If there is a reduction, it gives the sweep's only result.
  std::optional<Reduction> reduction;
};

// Returns the nodes in the body of a Fused `step`, or else `step` itself.
std::vector<const ir::Node*> MembersOf(const ir::Node& step);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SWEEP_CODE_H_
