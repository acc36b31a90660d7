#ifndef GEARSHIFT_IR_OPS_RECURRENT_H_
#define GEARSHIFT_IR_OPS_RECURRENT_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that carry a state along a sequence.
namespace ge::ir {

struct Recurrent {
  static constexpr OpTraits kTraits = {
      .name = "Recurrent",
      .operands = "x, weights, hidden, lengths?, cell_state?, extra?",
      .meaning =
          "Runs one direction of a recurrent layer with G gates of H units: "
          "`x` of [T, B, G * H] holds the inputs after their projection and "
          "bias, and each step adds `hidden * weights^T` to them, with "
          "`weights` of [G * H, H]. The float states start as `hidden` and an "
          "LSTM's `cell_state` (zeros by default), both [B, H], and steps past "
          "the integer `lengths` of [B] leave them alone and give zeros. The "
          "results are every hidden state, [T, B, H], then the last hidden "
          "state, and then an LSTM's last cell state.",
      .folding = Folding::kNever,
  };
  enum class Cell {
    kSimple,
    kGru,
    kLstm,
  };
  Cell cell = Cell::kSimple;
  bool reverse = false;
  bool reset_after = false;
  bool coupled = false;
  GraphPtr gate_activation;
  GraphPtr candidate_activation;
  GraphPtr cell_activation;
  void Fields(AttributeVisitor& visit) {
    visit("cell", cell, {"simple", "gru", "lstm"},
          "The kind of layer, with the equations of ONNX's RNN, GRU or LSTM. A "
          "simple layer has one gate, a GRU has update, reset and candidate, "
          "and an LSTM has input, output, forget and candidate, in those "
          "orders. The operand `extra` holds the bias of a GRU's recurrent "
          "product for its candidate, [H], or an LSTM's peepholes for its "
          "first three gates, [3 * H].");
    visit("reverse", reverse,
          "Runs each sequence from its last step to its first.");
    visit("reset_after", reset_after,
          "Applies a GRU's reset gate to the recurrent product, and not to the "
          "state before it.");
    visit("coupled", coupled,
          "Makes an LSTM's forget gate 1 minus its input gate.");
    visit("gate_activation", gate_activation,
          "An elementwise subgraph from one float64 tensor to another, for the "
          "gates. It is Sigmoid by default.");
    visit("candidate_activation", candidate_activation,
          "Such a subgraph for the candidate, and for the one gate of a simple "
          "layer. It is Tanh by default.");
    visit("cell_activation", cell_activation,
          "Such a subgraph for an LSTM's cell state on its way to the hidden "
          "state. It is Tanh by default.");
  }
  int64_t gates() const {
    return cell == Cell::kLstm ? 4 : cell == Cell::kGru ? 3 : 1;
  }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct LinearAttention {
  static constexpr OpTraits kTraits = {
      .name = "LinearAttention",
      .operands = "q, k, v, state, decay?, rate?",
      .meaning =
          "Runs linear attention over the T steps of the floats `q` of [B, T, "
          "H, D], `k` of [B, T, G, D] and `v` of [B, T, G, E], starting from "
          "`state` of [B, G, D, E], with heads shared as in Attention. Each "
          "step multiplies the rows of the state S by `decay`, which "
          "broadcasts to the shape of `k`, and then adds `k v^T` to S, or "
          "`rate * k (v - S^T k)^T` if there is a `rate`, which broadcasts to "
          "[B, T, G]. The results are `S^T q` after each step, [B, T, H, E], "
          "and the last state.",
      .folding = Folding::kNever,
  };
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_RECURRENT_H_
