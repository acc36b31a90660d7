#ifndef GEARSHIFT_IR_OPS_RECURRENT_H_
#define GEARSHIFT_IR_OPS_RECURRENT_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that carry a state along a sequence.
namespace ge::ir {

// Recurrent(x, weights, hidden, lengths?, cell?, extra?): one direction of a
// recurrent layer with G gates of H units.
//
//   x        [T, B, G * H], the inputs after their projection and bias.
//   weights  [G * H, H]. A step adds hidden * weights^T to its x.
//   hidden   [B, H], the state before the first step; so is an LSTM's `cell`.
//   lengths  [B]. Steps past a length leave the state alone and give zeros.
//   extra    An LSTM's peepholes for its first three gates, [3 * H], or the
//            bias of a GRU's recurrent product for its candidate, [H].
//
// It gives every hidden state, [T, B, H], the last one, and an LSTM's last
// cell.
struct Recurrent {
  static constexpr OpTraits kTraits = {
      .name = "Recurrent", .min_operands = 3, .max_operands = 6};
  enum class Cell {
    kSimple,  // The candidate is the next state.
    kGru,     // Gates: update, reset, candidate.
    kLstm,    // Gates: input, output, forget, candidate.
  };
  Cell cell = Cell::kSimple;
  bool reverse = false;
  // A GRU's reset gate scales the recurrent product, not the state before it.
  bool reset_after = false;
  // An LSTM's forget gate is 1 minus its input gate.
  bool coupled = false;
  // Elementwise graphs of one float64 tensor. Absent, they are Sigmoid for the
  // gates, and Tanh for the candidate and for an LSTM's cell on its way out.
  GraphPtr gate_activation;
  GraphPtr candidate_activation;
  GraphPtr cell_activation;
  void Fields(AttributeVisitor& visit) {
    visit("cell", cell, {"simple", "gru", "lstm"});
    visit("reverse", reverse);
    visit("reset_after", reset_after);
    visit("coupled", coupled);
    visit("gate_activation", gate_activation);
    visit("candidate_activation", candidate_activation);
    visit("cell_activation", cell_activation);
  }
  int64_t gates() const {
    return cell == Cell::kLstm ? 4 : cell == Cell::kGru ? 3 : 1;
  }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// LinearAttention(q, k, v, state, decay?, rate?) of [B, T, H, D], [B, T, G, D],
// [B, T, G, E] and [B, G, D, E]. Each step multiplies the rows of the state S
// by `decay`, adds k v^T to it, or with a `rate` rate * k (v - S^T k)^T, and
// gives S^T q. Heads share as in Attention; `decay` broadcasts to the shape of
// k, and `rate` to [B, T, G]. The results are [B, T, H, E] and the last state.
struct LinearAttention {
  static constexpr OpTraits kTraits = {
      .name = "LinearAttention", .min_operands = 4, .max_operands = 6};
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_RECURRENT_H_
