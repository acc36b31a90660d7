// The steps of an RNN, GRU or LSTM. A few sequences advance together, so that
// they share each read of the weights. With too few sequences for the threads,
// each thread takes some units of every step, and keeps their weights cached.
#include "ir/ops/recurrent.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "base/memory.h"
#include "engine/cpu/gemm/panels.h"
#include "engine/cpu/kernel_support.h"
#include "engine/cpu/recurrent/cell.h"
#include "formats/converter.h"

namespace ge::cpu {
namespace {

enum Operand : size_t { kX, kWeights, kHiddenState, kLengths, kCell, kExtra };

struct RecurrentKernel {
  int64_t weights() const { return cell.op.gates() * cell.units * cell.units; }

  RecurrentCell cell;
  int threads;
  GeTensor panels;  // The packed weights of each gate, if they are constant.
  Converter pack;   // Otherwise, this packs them on each run.
};

struct BoundRecurrent {
  const RecurrentKernel& kernel;
  int64_t steps;
  int64_t batch;
  DataType length_type;  // DT_UNDEFINED without lengths.

  bool is_lstm() const {
    return kernel.cell.op.cell == ir::Recurrent::Cell::kLstm;
  }
  int64_t packed_bytes() const {
    return RoundUp(kernel.pack.target_bytes(), kAlignment);
  }
  int64_t worker_floats() const {
    return RoundUp(RecurrentState::kArrays * kernel.cell.microkernel.tile_rows *
                       kernel.cell.units,
                   kMaxLanes);
  }

  int64_t LengthOf(const Frame& frame, int64_t sequence) const {
    if (length_type == DT_UNDEFINED) return steps;
    return length_type == DT_INT64 ? frame.operand<int64_t>(kLengths)[sequence]
                                   : frame.operand<int32_t>(kLengths)[sequence];
  }

  // Into how many parts the units of each of `groups` of sequences are cut.
  int64_t UnitParts(int64_t groups) const {
    // The threads meet after each step, which takes about a microsecond. So
    // many weights take a few.
    constexpr int64_t kMinPartWeights = 1 << 16;
    const RecurrentCell& cell = kernel.cell;
    if (!cell.has_independent_units()) return 1;
    return std::max<int64_t>(
        std::min({kernel.threads / groups, kernel.weights() / kMinPartWeights,
                  CeilDiv(cell.units, cell.microkernel.panel_width)}),
        1);
  }

  // Takes the sequences in `rows`, which must all have the same length, through
  // the steps `times`. Between calls, their state is in the last results.
  void Advance(const Frame& frame, Range rows, Range units, Range times,
               int worker) const {
    const RecurrentCell& cell = kernel.cell;
    const int64_t gates = cell.op.gates();
    const int64_t first = rows.begin * cell.units;
    const RecurrentState state(
        cell,
        packed_bytes() > 0 ? reinterpret_cast<const float*>(frame.scratch)
                           : Floats(kernel.panels),
        frame.operand<float>(kExtra), rows.size(), units,
        reinterpret_cast<float*>(frame.scratch + packed_bytes()) +
            worker * worker_floats());
    const int64_t length = LengthOf(frame, rows.begin);
    // Where the sequences' step `i` is in a tensor of [T, B, units].
    const auto offset = [&](int64_t i) {
      const int64_t step = cell.op.reverse && i < length ? length - 1 - i : i;
      return step * batch * cell.units + first;
    };
    float* const y = frame.result<float>();
    float* const hidden = frame.result<float>(1) + first;
    float* const memory = is_lstm() ? frame.result<float>(2) + first : nullptr;
    state.Load(hidden, cell.units, state.hidden());
    if (memory != nullptr) state.Load(memory, cell.units, state.cell());
    for (int64_t i = times.begin; i < std::min(times.end, length); ++i) {
      const float* x = frame.operand<float>(kX) + offset(i) * gates;
      for (int64_t gate = 0; gate < gates; ++gate) {
        state.Load(x + gate * cell.units, gates * cell.units, state.gate(gate));
      }
      state.Step(i == 0 ? frame.operand<float>(kHiddenState) + first
                        : y + offset(i - 1),
                 /*backwards=*/i % 2 == 1);
      state.Store(state.hidden(), y + offset(i));
    }
    state.Store(state.hidden(), hidden);
    if (memory != nullptr) state.Store(state.cell(), memory);
    for (int64_t i = std::max(times.begin, length); i < times.end; ++i) {
      std::fill_n(state.gate(0), rows.size() * units.size(), 0.0F);
      state.Store(state.gate(0), y + offset(i));
    }
  }

  void Start(const Frame& frame) const {
    const int64_t count = batch * kernel.cell.units;
    std::copy_n(frame.operand<float>(kHiddenState), count,
                frame.result<float>(1));
    if (is_lstm()) {
      const auto* given = frame.operand<float>(kCell);
      given ? std::copy_n(given, count, frame.result<float>(2))
            : std::fill_n(frame.result<float>(2), count, 0.0F);
    }
    if (packed_bytes() > 0) {
      kernel.pack.Run(frame.operands[kWeights], frame.scratch, &frame.pool);
    }
  }

  absl::Status operator()(const Frame& frame) const {
    bool alike = true;
    for (int64_t i = 0; i < batch; ++i) {
      GE_RETURN_IF_ERROR(
          ir::RequireInRange(LengthOf(frame, i), 0, steps, "a length"));
      alike &= LengthOf(frame, i) == LengthOf(frame, 0);
    }
    Start(frame);
    const int64_t units = kernel.cell.units;
    const int64_t width = kernel.cell.microkernel.panel_width;
    int64_t groups =
        alike ? CeilDiv(batch, kernel.cell.microkernel.tile_rows) : batch;
    const int64_t parts = UnitParts(groups);
    if (parts == 1) groups = std::min(batch, RoundUp(groups, kernel.threads));
    // Each part needs the others' results for its next step. Without parts, a
    // task takes about a millisecond of steps.
    const int64_t step_work = kernel.weights() / kMaxLanes + 256;
    const int64_t stride = parts > 1 ? 1 : CeilDiv(1 << 19, step_work);
    for (int64_t step = 0; step < steps; step += stride) {
      const Range times = {step, std::min(step + stride, steps)};
      const auto task = [&](int64_t index, int worker) {
        const Range panels =
            PartOf(CeilDiv(units, width), parts, index % parts);
        Advance(frame, PartOf(batch, groups, index / parts),
                {panels.begin * width, std::min(panels.end * width, units)},
                times, worker);
      };
      ForTasks(frame.pool, groups * parts,
               times.size() * batch * (kernel.weights() + 256), task);
    }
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
      .scratch_bytes = bound.packed_bytes() +
                       kernel->threads * bound.worker_floats() * kFloatBytes};
}

absl::StatusOr<RecurrentCell> CellOf(const ir::Node& node,
                                     const KernelContext& context) {
  const ir::Dim units = node.operand(kWeights)->type.dim(1);
  GE_RETURN_IF_ERROR(
      Needs(node.result()->type.dtype == DT_FLOAT && units.is_constant(),
            "float32, and a known number of units"));
  return RecurrentCell::Create(*node.As<ir::Recurrent>(), units.value(),
                               context);
}

absl::Status CheckRecurrent(const ir::Node& node,
                            const KernelContext& context) {
  return CellOf(node, context).status();
}

absl::StatusOr<Binder> CreateRecurrent(const ir::Node& node,
                                       KernelContext& context) {
  GE_ASSIGN_OR_RETURN(RecurrentCell cell, CellOf(node, context));
  const Microkernel& microkernel = cell.microkernel;
  const FilterShape shape = {cell.op.gates(), cell.units, cell.units, 1, 1};
  auto kernel = std::make_shared<RecurrentKernel>(
      RecurrentKernel{std::move(cell), context.pool.threads()});
  if (const ir::Value& weights = *node.operand(kWeights); weights.constant()) {
    GE_ASSIGN_OR_RETURN(
        kernel->panels,
        context.weights.Get(weights, "gates", PackedBytes(shape, microkernel),
                            [&](const GeTensor& plain) {
                              return PackFilter(plain, shape, microkernel,
                                                context);
                            }));
  } else {
    const Extents dims = {shape.groups, shape.outputs, shape.inputs};
    const int64_t width = microkernel.panel_width;
    GE_ASSIGN_OR_RETURN(const Layout plain, Layout::RowMajor(dims));
    GE_ASSIGN_OR_RETURN(const Layout panels,
                        Layout::Create(dims, {BlocksOf(1, width), WholeAxis(2),
                                              WithinBlock(1, width)}));
    GE_ASSIGN_OR_RETURN(
        kernel->pack,
        Converter::Plan(plain, panels, DT_FLOAT,
                        {.isa = context.isa(), .stores = Stores::kCached}));
  }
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
