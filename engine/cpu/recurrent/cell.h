#ifndef GEARSHIFT_ENGINE_CPU_RECURRENT_CELL_H_
#define GEARSHIFT_ENGINE_CPU_RECURRENT_CELL_H_

#include <cstdint>

#include "engine/cpu/gemm/microkernel.h"
#include "engine/cpu/kernel_support.h"
#include "engine/cpu/recurrent/activation.h"
#include "engine/cpu/recurrent/row_simd.h"
#include "engine/cpu/sweep/vector_function.h"
#include "ir/ops/recurrent.h"

namespace ge::cpu {

// The equations of a Recurrent op, in vector form.
struct RecurrentCell {
  static absl::StatusOr<RecurrentCell> Create(const ir::Recurrent& op,
                                              int64_t units,
                                              const KernelContext& context);

  // Whether a step can update some units without the gates of the others.
  bool has_independent_units() const {
    return op.cell != ir::Recurrent::Cell::kGru || op.reset_after;
  }

  ir::Recurrent op;
  int64_t units;
  const Microkernel& microkernel;
  RowProduct row_product;
  VectorFunction add;
  VectorFunction sub;
  VectorFunction mul;
  RecurrentActivation gate_activation;
  RecurrentActivation candidate_activation;
  RecurrentActivation cell_activation;
};

// Some units of a few sequences. Each of its arrays is [rows, units.size()].
class RecurrentState {
 public:
  // Four gates, the hidden state, the cell state and a temporary.
  static constexpr int64_t kArrays = 7;

  // `units` starts at a panel. `panels` has the packed weights of each gate,
  // and `extra` is the op's operand of that name.
  RecurrentState(const RecurrentCell& cell, const float* panels,
                 const float* extra, int64_t rows, Range units, float* memory)
      : cell_(cell),
        panels_(panels),
        extra_(extra),
        rows_(rows),
        units_(units),
        memory_(memory) {}

  float* gate(int64_t index) const { return memory_ + index * size(); }
  float* hidden() const { return gate(4); }
  float* cell() const { return gate(5); }

  // These copy its units from or to rows that have all units.
  void Load(const float* rows, int64_t stride, float* array) const;
  void Store(const float* array, float* rows) const;

  // Advances by one time step. The gates hold that step's input, and `previous`
  // all units of the hidden state. The caller alternates `backwards`, so that a
  // step starts with the weights that the last one left in the cache.
  void Step(const float* previous, bool backwards) const;

 private:
  int64_t size() const { return rows_ * units_.size(); }
  float* temporary() const { return gate(6); }
  void Apply(VectorFunction function, float* out, const float* x,
             const float* y) const {
    function({x, y}, {}, size(), out);
  }

  // sums += state * weights^T, for one gate.
  void Recur(int64_t index, const float* state, float* sums) const;
  void AddPeephole(int64_t index) const;
  void UpdateLstm() const;
  void StepGru(const float* previous, bool backwards) const;

  const RecurrentCell& cell_;
  const float* panels_;
  const float* extra_;
  int64_t rows_;
  Range units_;
  float* memory_;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_RECURRENT_CELL_H_
