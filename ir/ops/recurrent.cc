#include "ir/ops/recurrent.h"

#include <algorithm>
#include <vector>

#include "graph/graph.h"
#include "ir/ops/activations.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

using Vector = std::vector<double>;
using Span = std::span<double>;

// Advances the state of one sequence of a Recurrent op.
class Stepper {
 public:
  Stepper(const Recurrent& op, Arguments in)
      : op_(op),
        units_(in[1].dims()[1]),
        extra_(ReadAs<double>(in[5])),
        weights_(Strided(ReadAs<double>(in[1]),
                         Extents{op.gates(), units_, units_},
                         {units_ * units_, 1, units_})),
        scratch_(units_) {
    extra_.resize(3 * units_);
  }

  // `x` is used up.
  absl::Status Step(Span x, Span hidden, Span cell) {
    x_ = x;
    if (op_.cell == Recurrent::Cell::kLstm) return StepLstm(hidden, cell);
    if (op_.cell == Recurrent::Cell::kGru) return StepGru(hidden);
    Recur(0, hidden, Gate(0));
    std::ranges::copy(x, hidden.begin());
    return Activate(op_.candidate_activation, Tanh(), hidden);
  }

 private:
  Span Gate(int index) const { return x_.subspan(index * units_, units_); }

  // target += state * weights^T, for one gate.
  void Recur(int gate, Span state, Span target) const {
    AddProduct(state.data(), weights_.data() + gate * units_ * units_,
               target.data(), 1, units_, units_);
  }

  static absl::Status Activate(const GraphPtr& graph, auto plain, Span values) {
    if (!graph) {
      for (double& value : values) value = plain(value);
      return absl::OkStatus();
    }
    const Datum x =
        MakeTensor({std::ssize(values)}, Vector(values.begin(), values.end()));
    GE_ASSIGN_OR_RETURN(const Data y, EvaluateGraph(*graph, {&x, 1}));
    if (y.size() != 1 || !y[0].is_tensor() || y[0].dims() != x.dims()) {
      return InvalidArgument(
          "an activation must give one tensor like its input");
    }
    std::ranges::copy(ReadAs<double>(y[0]), values.begin());
    return absl::OkStatus();
  }

  absl::Status StepGru(Span hidden) {
    const Span update = Gate(0), reset = Gate(1), candidate = Gate(2);
    Recur(0, hidden, update);
    Recur(1, hidden, reset);
    GE_RETURN_IF_ERROR(
        Activate(op_.gate_activation, Sigmoid(), x_.first(2 * units_)));
    std::copy_n(extra_.begin(), units_, scratch_.begin());
    if (op_.reset_after) {
      Recur(2, hidden, scratch_);
      for (int64_t i = 0; i < units_; ++i) scratch_[i] *= reset[i];
    } else {
      for (int64_t i = 0; i < units_; ++i) reset[i] *= hidden[i];
      Recur(2, reset, scratch_);
    }
    for (int64_t i = 0; i < units_; ++i) candidate[i] += scratch_[i];
    GE_RETURN_IF_ERROR(Activate(op_.candidate_activation, Tanh(), candidate));
    for (int64_t i = 0; i < units_; ++i) {
      hidden[i] = (1 - update[i]) * candidate[i] + update[i] * hidden[i];
    }
    return absl::OkStatus();
  }

  // An LSTM's gate, after its peephole on `cell`.
  absl::Status OpenGate(int index, Span cell) const {
    const Span gate = Gate(index);
    for (int64_t i = 0; i < units_; ++i)
      gate[i] += extra_[index * units_ + i] * cell[i];
    return Activate(op_.gate_activation, Sigmoid(), gate);
  }

  absl::Status StepLstm(Span hidden, Span cell) {
    const Span input = Gate(0), output = Gate(1), forget = Gate(2),
               candidate = Gate(3);
    for (int gate = 0; gate < 4; ++gate) Recur(gate, hidden, Gate(gate));
    GE_RETURN_IF_ERROR(OpenGate(0, cell));
    GE_RETURN_IF_ERROR(OpenGate(2, cell));
    GE_RETURN_IF_ERROR(Activate(op_.candidate_activation, Tanh(), candidate));
    for (int64_t i = 0; i < units_; ++i) {
      const double kept = op_.coupled ? 1 - input[i] : forget[i];
      hidden[i] = cell[i] = kept * cell[i] + input[i] * candidate[i];
    }
    GE_RETURN_IF_ERROR(OpenGate(1, cell));
    GE_RETURN_IF_ERROR(Activate(op_.cell_activation, Tanh(), hidden));
    for (int64_t i = 0; i < units_; ++i) hidden[i] *= output[i];
    return absl::OkStatus();
  }

  const Recurrent& op_;
  const int64_t units_;
  Vector extra_;
  const Vector weights_;  // Each gate's, transposed.
  Vector scratch_;
  Span x_;
};

// Row `index` of a matrix with `width` columns.
Span Row(Vector& matrix, int64_t index, int64_t width) {
  return Span(matrix).subspan(index * width, width);
}

// One step of LinearAttention on one [D, E] state. `value` is used up.
void UpdateState(Span state, Span key, Span value, const double* decay,
                 const double* rate) {
  const int64_t rows = std::ssize(key);
  const int64_t columns = std::ssize(value);
  for (int64_t i = 0; decay != nullptr && i < rows; ++i) {
    for (double& cell : state.subspan(i * columns, columns)) cell *= decay[i];
  }
  if (rate != nullptr) {
    for (double& entry : value) entry = -entry;
    AddProduct(key.data(), state.data(), value.data(), 1, rows, columns);
    for (double& entry : value) entry *= -*rate;
  }
  AddProduct(key.data(), value.data(), state.data(), rows, 1, columns);
}

}  // namespace

absl::StatusOr<Types> Recurrent::Infer(const Operands& in) const {
  const ValueType& x = in[0];
  const bool lstm = cell == Cell::kLstm;
  GE_RETURN_IF_ERROR(RequireFloat(x, "the input"));
  const Dim units = MergeExtents(in[1].dim(1), in[2].dim(1));
  const Dims state = {MergeExtents(x.dim(1), in[2].dim(0)), units};
  GE_RETURN_IF_ERROR(
      RequireShape(x, {x.dim(0), state[0], units * gates()}, "the input"));
  GE_RETURN_IF_ERROR(
      RequireShape(in[1], {units * gates(), units}, "the weights"));
  GE_RETURN_IF_ERROR(RequireShape(in[2], state, "the hidden state"));
  if (in.has(3)) {
    GE_RETURN_IF_ERROR(RequireIndexType(in[3], "the lengths"));
    GE_RETURN_IF_ERROR(RequireShape(in[3], {state[0]}, "the lengths"));
  }
  if (in.has(4)) GE_RETURN_IF_ERROR(RequireShape(in[4], state, "the cell"));
  if (in.has(5)) {
    GE_RETURN_IF_ERROR(
        RequireShape(in[5], {units * (lstm ? 3 : 1)}, "the extra weights"));
  }
  for (const size_t i : {1, 2, 4, 5}) {
    if (in.has(i))
      GE_RETURN_IF_ERROR(RequireDataType(in[i], x.dtype, "weights and states"));
  }
  Types results(lstm ? 3 : 2, ValueType::Tensor(x.dtype, state));
  results[0].shape = {x.dim(0), state[0], units};
  return results;
}

absl::Status Recurrent::Reference(Arguments in, Results out) const {
  const int64_t steps = in[0].dims()[0];
  const int64_t batch = in[0].dims()[1];
  const int64_t units = in[1].dims()[1];
  Vector x = ReadAs<double>(in[0]);
  Vector hidden = ReadAs<double>(in[2]);
  Vector cells = ReadAs<double>(in[4]);
  cells.resize(hidden.size());
  Extents lengths = ReadAs<int64_t>(in[3]);
  lengths.resize(batch, steps);
  Vector y(out[0].count());
  Stepper stepper(*this, in);
  for (int64_t i = 0; i < batch; ++i) {
    GE_RETURN_IF_ERROR(RequireInRange(lengths[i], 0, steps, "a length"));
    const Span state = Row(hidden, i, units);
    for (int64_t step = 0; step < lengths[i]; ++step) {
      const int64_t row = (reverse ? lengths[i] - 1 - step : step) * batch + i;
      GE_RETURN_IF_ERROR(stepper.Step(Row(x, row, gates() * units), state,
                                      Row(cells, i, units)));
      std::ranges::copy(state, Row(y, row, units).begin());
    }
  }
  WriteTo(out[0], y);
  WriteTo(out[1], hidden);
  if (cell == Cell::kLstm) WriteTo(out[2], cells);
  return absl::OkStatus();
}

absl::StatusOr<Types> LinearAttention::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireFloat(in[0], "the queries"));
  GE_RETURN_IF_ERROR(RequireSameDataType(in));
  GE_RETURN_IF_ERROR(RequireRank(in[0], 4, "the queries"));
  const Dims q = ShapeOrUnknown(in[0], 4);
  const Dim groups = in[1].dim(2);
  const Dim width = in[2].dim(3);
  const Dims k = {q[0], q[1], groups, q[3]};
  const Dims state = {q[0], groups, q[3], width};
  if (groups == 0) return InvalidArgument("the keys must have a head");
  GE_RETURN_IF_ERROR(
      RequireMultiple(q[2], groups, "the number of query heads"));
  GE_RETURN_IF_ERROR(RequireShape(in[1], k, "the keys"));
  GE_RETURN_IF_ERROR(
      RequireShape(in[2], {q[0], q[1], groups, width}, "the values"));
  GE_RETURN_IF_ERROR(RequireShape(in[3], state, "the state"));
  if (in.has(4)) GE_RETURN_IF_ERROR(RequireBroadcastsTo(in[4], k, "the decay"));
  if (in.has(5)) {
    GE_RETURN_IF_ERROR(
        RequireBroadcastsTo(in[5], Dims{q[0], q[1], groups}, "the rate"));
  }
  return Types{ValueType::Tensor(in[0].dtype, Dims{q[0], q[1], q[2], width}),
               ValueType::Tensor(in[0].dtype, state)};
}

absl::Status LinearAttention::Reference(Arguments in, Results out) const {
  const Extents& key_dims = in[1].dims();
  const Extents steps(key_dims.begin(), key_dims.end() - 1);
  const int64_t sharing = in[0].dims()[2] / key_dims[2];
  const int64_t rows = key_dims[3];
  const int64_t columns = in[2].dims()[3];
  Vector q = ReadAs<double>(in[0]);
  Vector k = ReadAs<double>(in[1]);
  Vector v = ReadAs<double>(in[2]);
  Vector states = ReadAs<double>(in[3]);
  const Vector decay =
      in[4].has_value() ? ReadBroadcast<double>(in[4], key_dims) : Vector();
  const Vector rate =
      in[5].has_value() ? ReadBroadcast<double>(in[5], steps) : Vector();
  Vector y(out[0].count());
  for (Walker at(steps, {{key_dims[2], 0, 1}}); !at.done(); at.Next()) {
    const int64_t i = at.position();
    const Span state = Row(states, at.offset(), rows * columns);
    UpdateState(state, Row(k, i, rows), Row(v, i, columns),
                decay.empty() ? nullptr : &decay[i * rows],
                rate.empty() ? nullptr : &rate[i]);
    AddProduct(Row(q, i, sharing * rows).data(), state.data(),
               Row(y, i, sharing * columns).data(), sharing, rows, columns);
  }
  WriteTo(out[0], y);
  WriteTo(out[1], states);
  return absl::OkStatus();
}

void AddRecurrentOps(OpDefinitions& ops) {
  AddOps<LinearAttention, Recurrent>(ops);
}

}  // namespace ge::ir
