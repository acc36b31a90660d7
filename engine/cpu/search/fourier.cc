// Fourier transforms in float64, on a few lines at a time.
#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "base/memory_limit.h"
#include "engine/cpu/search/fourier_plan.h"
#include "engine/cpu/search/kernels.h"
#include "ir/ops/numerics.h"
#include "ir/ops/reference_utils.h"

namespace ge::cpu {
namespace {

constexpr int64_t kFourierTask = 1 << 14;
// A batch has at most this many elements, unless one line has more.
constexpr int64_t kBatchElements = 2048;

// A tensor as lines of complex numbers, or of real ones.
struct SignalShape : ir::AroundAxis {
  SignalShape(const Extents& dims, int64_t axis)
      : AroundAxis(std::span(dims).first(dims.size() - 1), axis),
        parts(dims.back()) {}

  int64_t step() const { return inner * parts; }
  int64_t StartOf(int64_t line) const {
    return (line / inner * extent * inner + line % inner) * parts;
  }

  int64_t parts;
};

template <typename T>
class BoundFourier {
 public:
  BoundFourier(const ir::Fourier& op, SignalShape in, SignalShape out,
               int64_t length, Isa isa, int threads)
      : op_(op),
        in_(in),
        out_(out),
        length_(length),
        plan_(std::make_shared<FourierPlan>(length, isa)),
        lines_(in.outer * in.inner),
        batch_(std::clamp<int64_t>(kBatchElements / plan_->room(), 1,
                                   2 * kPlanePadding)),
        plane_(RoundUp(plan_->room() * batch_, kPlanePadding) + kPlanePadding),
        tasks_(std::min(CeilDiv(lines_, batch_),
                        CeilDiv(lines_ * plan_->room(), kFourierTask))),
        slots_(std::min<int64_t>(tasks_, threads)) {}

  int64_t scratch_bytes() const { return slots_ * 4 * plane_ * sizeof(double); }

  absl::Status operator()(const Frame& frame) const {
    ForTasks(frame.pool, tasks_, lines_ * plan_->room(),
             [&](int64_t task, int worker) {
               double* memory = reinterpret_cast<double*>(frame.scratch) +
                                (tasks_ == slots_ ? task : worker) * 4 * plane_;
               const Range share = PartOf(lines_, tasks_, task);
               for (int64_t line = share.begin; line < share.end;
                    line += batch_) {
                 Transform(frame, {line, std::min(line + batch_, share.end)},
                           memory);
               }
             });
    return absl::OkStatus();
  }

 private:
  void Transform(const Frame& frame, Range lines, double* memory) const {
    const int64_t batch = lines.size();
    for (int64_t i = 0; i < 4; ++i) {
      std::fill_n(memory + i * plane_ + plan_->room() * batch, kPlanePadding,
                  0);
    }
    Planes signals = {memory, memory + plane_};
    Planes spare = {memory + 2 * plane_, memory + 3 * plane_};
    Read(frame.operand<T>(0), lines, signals);
    if (op_.inverse && op_.onesided) Mirror(batch, signals);
    // Exchanging the two parts before and after a transform inverts it.
    if (op_.inverse) std::swap(signals.real, signals.imaginary);
    plan_->Run(batch, signals, spare);
    if (op_.inverse) std::swap(signals.real, signals.imaginary);
    if (in_.parts == 1) ClearRealBins(batch, signals);
    Write(signals, lines, frame.result<T>());
  }

  // Rounding noise there would decide whether an angle is pi or -pi.
  void ClearRealBins(int64_t batch, Planes spectra) const {
    std::fill_n(spectra.imaginary, batch, 0);
    if (length_ % 2 == 0)
      std::fill_n(spectra.imaginary + length_ / 2 * batch, batch, 0);
  }

  void Read(const T* x, Range lines, Planes signals) const {
    const int64_t batch = lines.size();
    const int64_t given = std::min(length_, in_.extent);
    const int64_t step = in_.step();
    const auto read = [&](int64_t part, double* plane) {
      const int64_t count = part < in_.parts ? given : 0;
      for (int64_t b = 0; b < batch && count > 0; ++b) {
        const T* from = x + in_.StartOf(lines.begin + b) + part;
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; ++i)
          plane[i * batch + b] = from[i * step];
      }
      std::fill(plane + count * batch, plane + length_ * batch, 0);
    };
    read(0, signals.real);
    read(1, signals.imaginary);
  }

  // Fills the upper half of the spectra of real signals from the lower.
  void Mirror(int64_t batch, Planes spectra) const {
    for (int64_t i = length_ / 2 + 1; i < length_; ++i) {
      for (int64_t b = 0; b < batch; ++b) {
        spectra.real[i * batch + b] = spectra.real[(length_ - i) * batch + b];
        spectra.imaginary[i * batch + b] =
            -spectra.imaginary[(length_ - i) * batch + b];
      }
    }
  }

  void Write(Planes signals, Range lines, T* y) const {
    const int64_t batch = lines.size();
    const int64_t step = out_.step();
    const double scale = op_.inverse ? 1 / static_cast<double>(length_) : 1;
    for (int64_t b = 0; b < batch; ++b) {
      T* to = y + out_.StartOf(lines.begin + b);
      for (int64_t i = 0; i < out_.extent; ++i) {
        to[i * step] = static_cast<T>(signals.real[i * batch + b] * scale);
        if (out_.parts == 1) continue;
        to[i * step + 1] =
            static_cast<T>(signals.imaginary[i * batch + b] * scale);
      }
    }
  }

  ir::Fourier op_;
  SignalShape in_;
  SignalShape out_;
  int64_t length_;
  std::shared_ptr<const FourierPlan> plan_;
  int64_t lines_;
  int64_t batch_;
  int64_t plane_;  // The numbers in one plane, with its padding.
  int64_t tasks_;
  int64_t slots_;  // How many tasks may be under way at once.
};

absl::Status CheckFourier(const ir::Node& node,
                          const KernelContext& /*context*/) {
  const DataType dtype = node.operand(0)->type.dtype;
  return Needs(dtype == DT_FLOAT || dtype == DT_DOUBLE, "float32 or float64");
}

absl::StatusOr<Binder> CreateFourier(const ir::Node& node,
                                     KernelContext& context) {
  return [op = *node.As<ir::Fourier>(), isa = context.isa(),
          threads = context.pool.threads()](
             const ir::Operands& operands,
             const ir::Types& results) -> absl::StatusOr<Launch> {
    const int64_t axis =
        FromStart(operands[1].elements->front().value(), operands[0].rank());
    const SignalShape in(StoredDims(operands[0]), axis);
    const SignalShape out(StoredDims(results[0]), axis);
    const int64_t length = operands.has(2)
                               ? operands[2].elements->front().value()
                           : op.inverse ? out.extent
                                        : in.extent;
    // The plan's tables hold a complex number for each element, or more.
    GE_RETURN_IF_ERROR(
        MemoryLimit::Reserve(2 * length * sizeof(double)).status());
    const auto bind = [&]<typename T>(T) {
      const BoundFourier<T> bound(op, in, out, length, isa, threads);
      return Launch{bound, bound.scratch_bytes()};
    };
    return operands[0].dtype == DT_FLOAT ? bind(float{}) : bind(double{});
  };
}

}  // namespace

void AddFourierKernel(KernelRegistry& registry) {
  registry.Add({KeyOf("Fourier", DT_UNDEFINED, FORMAT_ND, "stockham"),
                CheckFourier, CreateFourier});
}

}  // namespace ge::cpu
