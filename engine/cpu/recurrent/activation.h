#ifndef GEARSHIFT_ENGINE_CPU_RECURRENT_ACTIVATION_H_
#define GEARSHIFT_ENGINE_CPU_RECURRENT_ACTIVATION_H_

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/sweep/vector_op.h"

namespace ge::cpu {

// An activation of a Recurrent op, as a list of float32 vector ops.
class RecurrentActivation {
 public:
  // Without a `graph`, it is the op called `usual`. Fails if an op of the graph
  // has no vector form.
  static absl::StatusOr<RecurrentActivation> Compile(const ir::GraphPtr& graph,
                                                     std::string_view usual,
                                                     Isa isa);

  // `out` may be `in`.
  void operator()(const float* in, int64_t count, float* out) const;

 private:
  static constexpr int64_t kChunk = 128;
  static constexpr size_t kMaxInstructions = 16;
  using Chunk = std::array<float, kChunk>;

  struct Operand {
    enum class Kind { kInput, kConstant, kResult } kind = Kind::kInput;
    size_t index = 0;  // Of the constant, or of the instruction that gave it.
  };
  struct Instruction {
    VectorOp op;
    std::array<Operand, 3> in;
  };

  std::vector<Instruction> instructions_;  // The last one gives the result.
  std::vector<Chunk> constants_;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_RECURRENT_ACTIVATION_H_
