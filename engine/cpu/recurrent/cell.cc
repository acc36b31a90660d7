#include "engine/cpu/recurrent/cell.h"

#include <algorithm>
#include <array>

#include "engine/cpu/gemm/panels.h"

namespace ge::cpu {

absl::StatusOr<RecurrentCell> RecurrentCell::Create(
    const ir::Recurrent& op, int64_t units, const KernelContext& context) {
  const Isa isa = context.isa();
  RecurrentCell cell = {
      .op = op,
      .units = units,
      .microkernel = MicrokernelFor(context, Arithmetic::kFloat32),
      .row_product = RowProductFor(isa),
      .add = FindVectorFunction(isa, "Add"),
      .sub = FindVectorFunction(isa, "Sub"),
      .mul = FindVectorFunction(isa, "Mul")};
  GE_ASSIGN_OR_RETURN(
      cell.gate_activation,
      RecurrentActivation::Compile(op.gate_activation, "Sigmoid", isa));
  GE_ASSIGN_OR_RETURN(
      cell.candidate_activation,
      RecurrentActivation::Compile(op.candidate_activation, "Tanh", isa));
  GE_ASSIGN_OR_RETURN(
      cell.cell_activation,
      RecurrentActivation::Compile(op.cell_activation, "Tanh", isa));
  return cell;
}

void RecurrentState::Load(const float* rows, int64_t stride,
                          float* array) const {
  for (int64_t r = 0; r < rows_; ++r) {
    std::copy_n(rows + r * stride + units_.begin, units_.size(),
                array + r * units_.size());
  }
}

void RecurrentState::Store(const float* array, float* rows) const {
  for (int64_t r = 0; r < rows_; ++r) {
    std::copy_n(array + r * units_.size(), units_.size(),
                rows + r * cell_.units + units_.begin);
  }
}

void RecurrentState::Recur(int64_t index, const float* state,
                           float* sums) const {
  const Microkernel& microkernel = cell_.microkernel;
  const int64_t depth = cell_.units;
  const int64_t width = microkernel.panel_width;
  const int64_t wide = kRowVectors * microkernel.lanes;
  const std::array<GemmSegment, 1> segments = {{{.length = depth}}};
  const float* weights = panels_ + index * RoundUp(depth, width) * depth;
  int64_t column = units_.begin;
  for (; rows_ == 1 && column + wide <= units_.end; column += wide) {
    cell_.row_product(state, depth, weights, width, column,
                      sums + (column - units_.begin));
  }
  for (int64_t count = 0; column < units_.end; column += count) {
    const int64_t within = column % width;
    float* const out = sums + (column - units_.begin);
    count = std::min(width - within, units_.end - column);
    microkernel.multiply({.rows = rows_,
                          .columns = count,
                          .segments = segments,
                          .a = state,
                          .a_stride = depth,
                          .b = weights + (column - within) * depth + within,
                          .b_stride = width,
                          .c = out,
                          .c_row_stride = units_.size(),
                          .c_vector_stride = microkernel.lanes,
                          .finish = {.addend = out}});
  }
}

void RecurrentState::Step(const float* previous, bool backwards) const {
  using Cell = ir::Recurrent::Cell;
  if (cell_.op.cell == Cell::kGru) return StepGru(previous, backwards);
  const int64_t gates = cell_.op.gates();
  for (int64_t i = 0; i < gates; ++i) {
    const int64_t index = backwards ? gates - 1 - i : i;
    Recur(index, previous, gate(index));
  }
  if (cell_.op.cell == Cell::kLstm) return UpdateLstm();
  cell_.candidate_activation(gate(0), size(), hidden());
}

void RecurrentState::AddPeephole(int64_t index) const {
  Load(extra_ + index * cell_.units, /*stride=*/0, temporary());
  Apply(cell_.mul, temporary(), temporary(), cell());
  Apply(cell_.add, gate(index), gate(index), temporary());
}

void RecurrentState::UpdateLstm() const {
  float* const input = gate(0);
  float* const output = gate(1);
  float* const forget = gate(2);
  float* const candidate = gate(3);
  if (extra_ == nullptr) {
    cell_.gate_activation(input, 3 * size(), input);
  } else {
    for (const int64_t index : {0, 2}) {
      AddPeephole(index);
      cell_.gate_activation(gate(index), size(), gate(index));
    }
  }
  if (cell_.op.coupled) {
    std::fill_n(forget, size(), 1.0F);
    Apply(cell_.sub, forget, forget, input);
  }
  cell_.candidate_activation(candidate, size(), candidate);
  Apply(cell_.mul, candidate, candidate, input);
  Apply(cell_.mul, cell(), cell(), forget);
  Apply(cell_.add, cell(), cell(), candidate);
  if (extra_ != nullptr) {  // The output gate looks at the new cell state.
    AddPeephole(1);
    cell_.gate_activation(output, size(), output);
  }
  cell_.cell_activation(cell(), size(), hidden());
  Apply(cell_.mul, hidden(), hidden(), output);
}

void RecurrentState::StepGru(const float* previous, bool backwards) const {
  float* const update = gate(0);
  float* const reset = gate(1);
  float* const candidate = gate(2);
  float* const recurrent = gate(3);
  if (extra_ != nullptr) {
    Load(extra_, /*stride=*/0, recurrent);
  } else {
    std::fill_n(recurrent, size(), 0.0F);
  }
  const std::array sums = {update, reset, recurrent};
  const int64_t products = cell_.op.reset_after ? 3 : 2;
  for (int64_t i = 0; i < products; ++i) {
    const int64_t index = backwards ? products - 1 - i : i;
    Recur(index, previous, sums[index]);
  }
  cell_.gate_activation(update, 2 * size(), update);
  if (cell_.op.reset_after) {
    Apply(cell_.mul, recurrent, recurrent, reset);
  } else {
    Apply(cell_.mul, reset, reset, hidden());
    Recur(2, reset, recurrent);
  }
  Apply(cell_.add, candidate, candidate, recurrent);
  cell_.candidate_activation(candidate, size(), candidate);
  Apply(cell_.sub, hidden(), hidden(), candidate);
  Apply(cell_.mul, hidden(), hidden(), update);
  Apply(cell_.add, hidden(), hidden(), candidate);
}

}  // namespace ge::cpu
