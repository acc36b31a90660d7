// RegisterExecutor: an ext::Executor's callbacks behind the engine's interface.

#include <atomic>
#include <memory>
#include <string>
#include <utility>

#include "api/cpp/extension/calls.h"
#include "api/cpp/views.h"
#include "engine/compile/devices.h"
#include "ir/passes/lower_conv_transpose.h"

namespace ge::inline v2::ext {
namespace {

using Callbacks = std::shared_ptr<const Executor>;

// Each registered name gets a Device::Kind of its own, from here on.
constexpr int32_t kFirstDeviceKind = 1 << 8;

class QueueAdapter : public engine::Queue {
 public:
  QueueAdapter(Callbacks callbacks, Device device)
      : callbacks_(std::move(callbacks)), device_(device) {}

  absl::Status Begin(void* stream) override {
    if (stream == nullptr) return absl::OkStatus();
    return InvalidArgument("this device takes no stream");
  }
  absl::StatusOr<Buffer> Allocate(int64_t bytes) override {
    GE_ASSIGN_OR_RETURN(void* const address,
                        CallOut(callbacks_->allocate, bytes));
    return Buffer::Adopt(
        static_cast<uint8_t*>(address), bytes,
        [callbacks = callbacks_](uint8_t* held) { callbacks->release(held); },
        device_);
  }
  absl::Status CopyIn(const uint8_t* host, uint8_t* device,
                      int64_t bytes) override {
    return CallOut(callbacks_->copy_in, host, device, bytes);
  }
  absl::Status CopyOut(const uint8_t* device, uint8_t* host,
                       int64_t bytes) override {
    return CallOut(callbacks_->copy_out, device, host, bytes);
  }
  absl::Status Synchronize() override {
    return callbacks_->synchronize ? CallOut(callbacks_->synchronize)
                                   : absl::OkStatus();
  }

 private:
  Callbacks callbacks_;
  Device device_;
};

class BindingAdapter : public engine::Binding {
 public:
  explicit BindingAdapter(Launch launch) : launch_(std::move(launch)) {}

  absl::Status Run(std::span<const uint8_t* const> inputs,
                   std::span<uint8_t* const> outputs) override {
    return CallOut(launch_, FrameOf(inputs, outputs));
  }

 private:
  Launch launch_;
};

class ExecutableAdapter : public engine::Executable {
 public:
  ExecutableAdapter(engine::Partition partition, Executor::Bind bind)
      : partition_(std::move(partition)), bind_(std::move(bind)) {}

  absl::StatusOr<std::unique_ptr<engine::Binding>> Bind(
      const ir::Types& inputs, const ir::Types& /*outputs*/,
      engine::Queue& /*queue*/) const override {
    GE_ASSIGN_OR_RETURN(const PartitionView exact,
                        ViewAccess::Of(partition_, &inputs));
    GE_ASSIGN_OR_RETURN(Launch launch, CallOut(bind_, exact));
    return std::make_unique<BindingAdapter>(std::move(launch));
  }

 private:
  engine::Partition partition_;
  Executor::Bind bind_;
};

// Leaves only the descriptors of large constants, so that the host's copy can
// go. Views number values by first use, so their ids stay as they were.
void ForgetWeights(engine::Partition& partition) {
  ir::Graph& graph = partition.graph;
  for (ir::Value* weight : graph.constants()) {
    if (weight->type.ElementCount().value() <= ir::kMaxTrackedElements)
      continue;
    ir::Value* outline =
        graph.AddConstant(std::make_shared<const ir::Constant>(
                              weight->constant()->desc(), nullptr),
                          weight->name);
    partition.forms.resize(graph.id_limit());
    partition.forms[outline->id()] = partition.forms[weight->id()];
    graph.ReplaceUses(*weight, *outline);
    graph.RemoveConstant(*weight);
  }
}

class ExecutorAdapter : public engine::Executor {
 public:
  ExecutorAdapter(ext::Executor callbacks, Device device)
      : callbacks_(std::make_shared<const ext::Executor>(std::move(callbacks))),
        device_(device) {}

  Device device() const override { return device_; }
  engine::Speed speed() const override {
    const Speed& speed = callbacks_->speed;
    return {speed.flops, speed.memory_bytes, speed.step_seconds,
            speed.bus_bytes, speed.transfer_seconds};
  }
  ir::Passes Preparation() const override {
    return {ir::LowerConvTransposePass()};
  }
  absl::Status CheckSupported(const ir::Node& node) const override {
    return CallOut(callbacks_->check, ViewAccess::Of(node));
  }
  engine::Form OperandForm(const ir::Node& node, size_t index) const override {
    return Ask(callbacks_->operand_form, node, index);
  }
  engine::Form ResultForm(const ir::Node& node, size_t index) const override {
    return Ask(callbacks_->result_form, node, index);
  }
  absl::StatusOr<std::unique_ptr<const engine::Executable>> Compile(
      engine::Partition partition) const override {
    GE_ASSIGN_OR_RETURN(const PartitionView view,
                        ViewAccess::Of(partition, nullptr));
    GE_ASSIGN_OR_RETURN(auto bind, CallOut(callbacks_->compile, view));
    ForgetWeights(partition);
    return std::make_unique<const ExecutableAdapter>(std::move(partition),
                                                     std::move(bind));
  }
  absl::StatusOr<std::unique_ptr<engine::Queue>> CreateQueue() const override {
    return std::make_unique<QueueAdapter>(callbacks_, device_);
  }

 private:
  static engine::Form Ask(
      const std::function<Form(const NodeView&, size_t)>& callback,
      const ir::Node& node, size_t index) {
    const Form form = callback ? callback(ViewAccess::Of(node), index) : Form();
    return {form.dtype, form.format};
  }

  Callbacks callbacks_;
  Device device_;
};

absl::Status CheckComplete(const Executor& executor) {
  if (executor.check && executor.compile && executor.allocate &&
      executor.release && executor.copy_in && executor.copy_out) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "an executor needs check, compile, allocate, release, copy_in and "
      "copy_out");
}

}  // namespace

Status RegisterExecutor(
    const std::string& name,
    std::function<Result<Executor>(const DeviceOptions&)> open) {
  return api::AtBorder([&] {
    if (!open) return InvalidArgument("an executor needs a way to be opened");
    static std::atomic<int32_t> next_kind = kFirstDeviceKind;
    const auto kind = static_cast<Device::Kind>(next_kind++);
    return engine::RegisterExecutor(
        name,
        [open = std::move(open), kind](const engine::ExecutorOptions& options)
            -> absl::StatusOr<std::shared_ptr<engine::Executor>> {
          GE_ASSIGN_OR_RETURN(
              Executor callbacks,
              CallOut(open,
                      DeviceOptions{options.index, options.compile.precision}));
          GE_RETURN_IF_ERROR(CheckComplete(callbacks));
          return std::make_shared<ExecutorAdapter>(std::move(callbacks),
                                                   Device{kind, options.index});
        });
  });
}

}  // namespace ge::inline v2::ext
