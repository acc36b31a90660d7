#include "engine/cpu/kernel_support.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <numeric>
#include <string>

#include "base/interruption.h"
#include "formats/converter.h"
#include "ir/ops/structural.h"

namespace ge::cpu {
namespace {

// About the time that it takes to hand work to another core and get it back.
constexpr int64_t kLeastSharedWork = 1 << 14;

}  // namespace

engine::KernelKey KeyOf(std::string_view op, DataType precision, Format layout,
                        std::string_view variant) {
  return {.op = std::string(op),
          .precision = precision,
          .layout = layout,
          .variant = std::string(variant)};
}

absl::Status Needs(bool condition, std::string_view what) {
  return condition ? absl::OkStatus() : Unimplemented("needs ", what);
}

bool IsAllFloat32(const ir::Node& node) {
  const auto is_float32 = [](const ir::Value* value) {
    return value == nullptr ||
           (value->type.dtype == DT_FLOAT && value->type.shape);
  };
  return std::ranges::all_of(node.operands(), is_float32) &&
         std::ranges::all_of(node.results(), is_float32);
}

bool IsImage(const ir::ValueType& type) {
  return type.rank() == 4 && type.dim(1).value() > 0;
}

bool IsFirstOperand(const ir::Node& /*node*/, size_t index) {
  return index == 0;
}

void ForTasks(ThreadPool& pool, int64_t count, int64_t work,
              ThreadPool::Task task) {
  if (work < kLeastSharedWork) {
    if (Interruption::IsDue(0)) return;
    for (int64_t index = 0; index < count; ++index) task(index, 0);
    return;
  }
  const int64_t task_work = CeilDiv(work, std::max<int64_t>(count, 1));
  std::atomic<bool> stopped = Interruption::IsDue(0);
  pool.For(count, [&](int64_t index, int worker) {
    // Only the calling thread knows of the run's timeout.
    if (worker == 0 && Interruption::IsDue(task_work)) stopped = true;
    if (!stopped.load(std::memory_order_relaxed)) task(index, worker);
  });
}

bool SplitsIntoSlabs(int64_t rows, int threads) {
  // Each thread reads all the weights. With fewer rows to multiply by each, it
  // would wait for them.
  constexpr int64_t kMinSlabRows = 48;
  return threads > 1 && rows >= kMinSlabRows * threads;
}

absl::StatusOr<GeTensor> Pack(const GeTensor& tensor, const Extents& dims,
                              std::initializer_list<StorageAxis> axes,
                              const KernelContext& context) {
  GE_ASSIGN_OR_RETURN(const Layout from, Layout::RowMajor(dims));
  GE_ASSIGN_OR_RETURN(const Layout to, Layout::Create(dims, axes));
  GE_ASSIGN_OR_RETURN(
      const Converter converter,
      Converter::Plan(from, to, TypeOf(tensor), {.isa = context.isa()}));
  GE_ASSIGN_OR_RETURN(GeTensor packed,
                      AllocateTensor(TypeOf(tensor), to.StorageDims()));
  converter.Run(tensor.GetData().data(), packed.MutableData().data(),
                &context.pool);
  return packed;
}

absl::StatusOr<Source> Source::Of(const ir::Value& value,
                                  const ir::Node& step) {
  Source source;
  const auto* fused = step.As<ir::Fused>();
  if (fused == nullptr) {
    const ir::Values& operands = step.operands();
    source.operand_ = std::ranges::find(operands, &value) - operands.begin();
  } else if (value.is_input()) {
    const std::vector<ir::Input>& inputs = fused->body->inputs();
    source.operand_ =
        std::ranges::find(inputs, &value, &ir::Input::value) - inputs.begin();
  } else if (value.constant()) {
    GE_ASSIGN_OR_RETURN(source.constant_, engine::ReadWeight(value));
    source.constant_type_ = value.type;
  }
  return source;
}

const ir::ValueType& Source::type(const ir::Operands& operands,
                                  const ir::Types& results) const {
  if (operand_) return operands[*operand_];
  return constant_.has_value() ? constant_type_ : results[0];
}

}  // namespace ge::cpu
