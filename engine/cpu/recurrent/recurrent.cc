// The steps of an RNN, GRU or LSTM with the usual activations. A few sequences
// advance together, so that they share each read of the weights.
#include "ir/ops/recurrent.h"

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <utility>

#include "engine/cpu/gemm/microkernel.h"
#include "engine/cpu/gemm/panels.h"
#include "engine/cpu/kernel_support.h"
#include "engine/cpu/sweep/elementwise_simd.h"

namespace ge::cpu {
namespace {

using Cell = ir::Recurrent::Cell;

enum Operand : size_t { kX, kWeights, kHiddenState, kLengths, kCell, kExtra };

struct RecurrentKernel {
  ir::Recurrent op;
  const Microkernel& microkernel;
  Isa isa;
  int threads;
  int64_t units;
  GeTensor panels;  // The packed weights of each gate.
  VectorFunction add = FindVectorFunction(isa, "Add");
  VectorFunction sub = FindVectorFunction(isa, "Sub");
  VectorFunction mul = FindVectorFunction(isa, "Mul");
  VectorFunction sigmoid = FindVectorFunction(isa, "Sigmoid");
  VectorFunction tanh = FindVectorFunction(isa, "Tanh");
};

// The state of `rows` sequences. Each of its arrays is [rows, units].
class Sequences {
 public:
  // Four gates, the hidden state and the cell state.
  static constexpr int64_t kArrays = 6;

  Sequences(const RecurrentKernel& kernel, int64_t rows, float* memory)
      : kernel_(kernel), rows_(rows), memory_(memory) {}

  float* gate(int64_t index) const { return memory_ + index * size(); }
  float* hidden() const { return gate(4); }
  float* cell() const { return gate(5); }
  int64_t size() const { return rows_ * kernel_.units; }

  // Advances by one time step. The caller has filled the gates with that step's
  // input.
  void Step(const float* candidate_bias) const {
    if (kernel_.op.cell == Cell::kGru) return StepGru(candidate_bias);
    for (int64_t i = 0; i < kernel_.op.gates(); ++i)
      Recur(i, hidden(), gate(i));
    if (kernel_.op.cell == Cell::kSimple) {
      return Apply(kernel_.tanh, hidden(), gate(0));
    }
    kernel_.sigmoid({gate(0)}, {}, 3 * size(), gate(0));
    Apply(kernel_.tanh, gate(3), gate(3));
    Apply(kernel_.mul, gate(3), gate(3), gate(0));
    Apply(kernel_.mul, cell(), cell(), gate(2));
    Apply(kernel_.add, cell(), cell(), gate(3));
    Apply(kernel_.tanh, hidden(), cell());
    Apply(kernel_.mul, hidden(), hidden(), gate(1));
  }

 private:
  void Apply(VectorFunction function, float* out, const float* x,
             const float* y = nullptr) const {
    function({x, y}, {}, size(), out);
  }

  // sums += state * weights^T, for one gate.
  void Recur(int64_t index, const float* state, float* sums) const {
    const int64_t units = kernel_.units;
    const int64_t width = kernel_.microkernel.panel_width;
    const std::array<GemmSegment, 1> depth = {{{.length = units}}};
    const float* weights =
        Floats(kernel_.panels) + index * RoundUp(units, width) * units;
    for (int64_t column = 0; column < units; column += width) {
      kernel_.microkernel.multiply(
          {.rows = rows_,
           .columns = std::min(width, units - column),
           .segments = depth,
           .a = state,
           .a_stride = units,
           .b = weights + column * units,
           .b_stride = width,
           .c = sums + column,
           .c_row_stride = units,
           .c_vector_stride = kernel_.microkernel.lanes,
           .finish = {.addend = sums + column}});
    }
  }

  void StepGru(const float* candidate_bias) const {
    float* const update = gate(0);
    float* const reset = gate(1);
    float* const candidate = gate(2);
    float* const recurrent = gate(3);
    Recur(0, hidden(), update);
    Recur(1, hidden(), reset);
    kernel_.sigmoid({update}, {}, 2 * size(), update);
    for (int64_t i = 0; i < size(); ++i) {
      recurrent[i] = candidate_bias ? candidate_bias[i % kernel_.units] : 0;
    }
    if (kernel_.op.reset_after) {
      Recur(2, hidden(), recurrent);
      Apply(kernel_.mul, recurrent, recurrent, reset);
    } else {
      Apply(kernel_.mul, reset, reset, hidden());
      Recur(2, reset, recurrent);
    }
    Apply(kernel_.add, candidate, candidate, recurrent);
    Apply(kernel_.tanh, candidate, candidate);
    Apply(kernel_.sub, hidden(), hidden(), candidate);
    Apply(kernel_.mul, hidden(), hidden(), update);
    Apply(kernel_.add, hidden(), hidden(), candidate);
  }

  const RecurrentKernel& kernel_;
  int64_t rows_;
  float* memory_;
};

struct BoundRecurrent {
  const RecurrentKernel& kernel;
  int64_t steps;
  int64_t batch;
  DataType length_type;  // DT_UNDEFINED without lengths.

  int64_t scratch_floats() const {
    return RoundUp(
        Sequences::kArrays * kernel.microkernel.tile_rows * kernel.units,
        kMaxLanes);
  }

  int64_t LengthOf(const Frame& frame, int64_t sequence) const {
    if (length_type == DT_UNDEFINED) return steps;
    return length_type == DT_INT64 ? frame.operand<int64_t>(kLengths)[sequence]
                                   : frame.operand<int32_t>(kLengths)[sequence];
  }

  // Runs the sequences in `rows`, which must all have the same length.
  void Run(const Frame& frame, Range rows, float* memory) const {
    const int64_t units = kernel.units;
    const int64_t gates = kernel.op.gates();
    const int64_t first = rows.begin * units;
    const Sequences state(kernel, rows.size(), memory);
    std::copy_n(frame.operand<float>(kHiddenState) + first, state.size(),
                state.hidden());
    std::fill_n(state.cell(), state.size(), 0.0F);
    if (const auto* cell = frame.operand<float>(kCell)) {
      std::copy_n(cell + first, state.size(), state.cell());
    }
    const int64_t length = LengthOf(frame, rows.begin);
    for (int64_t i = 0; i < steps; ++i) {
      const int64_t step = kernel.op.reverse && i < length ? length - 1 - i : i;
      float* y = frame.result<float>() + step * batch * units + first;
      if (i >= length) {
        std::fill_n(y, state.size(), 0.0F);
        continue;
      }
      const float* x =
          frame.operand<float>(kX) + (step * batch * units + first) * gates;
      for (int64_t j = 0; j < rows.size() * gates; ++j) {
        std::copy_n(x + j * units, units,
                    state.gate(j % gates) + j / gates * units);
      }
      state.Step(frame.operand<float>(kExtra));
      std::copy_n(state.hidden(), state.size(), y);
    }
    std::copy_n(state.hidden(), state.size(), frame.result<float>(1) + first);
    if (kernel.op.cell == Cell::kLstm) {
      std::copy_n(state.cell(), state.size(), frame.result<float>(2) + first);
    }
  }

  absl::Status operator()(const Frame& frame) const {
    bool alike = true;
    for (int64_t i = 0; i < batch; ++i) {
      GE_RETURN_IF_ERROR(
          ir::RequireInRange(LengthOf(frame, i), 0, steps, "a length"));
      alike &= LengthOf(frame, i) == LengthOf(frame, 0);
    }
    const int64_t tasks =
        alike ? std::min(batch,
                         RoundUp(CeilDiv(batch, kernel.microkernel.tile_rows),
                                 kernel.threads))
              : batch;
    frame.pool.For(tasks, [&](int64_t task, int worker) {
      Run(frame, PartOf(batch, tasks, task),
          reinterpret_cast<float*>(frame.scratch) + worker * scratch_floats());
    });
    return absl::OkStatus();
  }
};

absl::StatusOr<Launch> BindRecurrent(
    const std::shared_ptr<RecurrentKernel>& kernel,
    const ir::Operands& operands, const ir::Types& /*results*/) {
  const Extents dims = StoredDims(operands[kX]);
  const BoundRecurrent bound = {
      *kernel, dims[0], dims[1],
      operands.has(kLengths) ? operands[kLengths].dtype : DT_UNDEFINED};
  return Launch{
      .run = bound,
      .scratch_bytes = kernel->threads * bound.scratch_floats() * kFloatBytes};
}

absl::Status CheckRecurrent(const ir::Node& node,
                            const KernelContext& /*context*/) {
  const ir::Recurrent& op = *node.As<ir::Recurrent>();
  GE_RETURN_IF_ERROR(Needs(node.result()->type.dtype == DT_FLOAT &&
                               node.operand(kWeights)->constant(),
                           "constant float32 weights"));
  return Needs(!op.gate_activation && !op.candidate_activation &&
                   !op.cell_activation && !op.coupled &&
                   (op.cell != Cell::kLstm || !node.operand(kExtra)),
               "the usual activations, and no peepholes or coupled gates");
}

absl::StatusOr<Binder> CreateRecurrent(const ir::Node& node,
                                       KernelContext& context) {
  const ir::Value& weights = *node.operand(kWeights);
  const int64_t units = weights.type.dim(1).value();
  auto kernel = std::make_shared<RecurrentKernel>(RecurrentKernel{
      *node.As<ir::Recurrent>(), MicrokernelFor(context, Arithmetic::kFloat32),
      context.isa(), context.pool.threads(), units});
  const FilterShape shape = {kernel->op.gates(), units, units, 1, 1};
  GE_ASSIGN_OR_RETURN(
      kernel->panels,
      context.weights.Get(
          weights, "gates", PackedBytes(shape, kernel->microkernel),
          [&](const GeTensor& plain) {
            return PackFilter(plain, shape, kernel->microkernel, context);
          }));
  return std::bind_front(BindRecurrent, std::move(kernel));
}

}  // namespace

void AddRecurrentKernels(KernelRegistry& registry) {
  registry.Add({.key = Float32Key("Recurrent", FORMAT_ND, "steps"),
                .check = CheckRecurrent,
                .create = CreateRecurrent,
                .packs_weights = true});
}

}  // namespace ge::cpu
