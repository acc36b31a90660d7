#include "unittest/engine/test_executor.h"

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "engine/compile/devices.h"
#include "engine/compile/placement/device_ops.h"
#include "engine/kernel/kernel.h"
#include "formats/cast.h"
#include "ir/evaluate.h"
#include "ir/passes/lower_conv_transpose.h"
#include "ir/verifier.h"

namespace ge::engine {
namespace {

void Invert(const uint8_t* source, uint8_t* target, int64_t bytes) {
  std::transform(source, source + bytes, target, std::bit_not<uint8_t>());
}

Buffer NewBuffer(int64_t bytes, Device device) {
  auto memory = std::make_shared<std::vector<uint8_t>>(bytes);
  return Buffer::Share(memory->data(), bytes, memory, device);
}

GeTensor Inverted(const GeTensor& tensor, Device device) {
  Buffer buffer = NewBuffer(tensor.GetData().size(), device);
  Invert(tensor.GetData().data(), buffer.data(), buffer.size());
  return GeTensor::FromBuffer(tensor.GetTensorDesc(), buffer);
}

class TestQueue : public Queue {
 public:
  explicit TestQueue(TestExecutor& owner) : owner_(owner) {}

  absl::Status Begin(void* stream) override {
    owner_.last_stream = stream;
    return absl::OkStatus();
  }
  absl::StatusOr<Buffer> Allocate(int64_t bytes) override {
    if (owner_.out_of_memory) return ResourceExhausted("the device is full");
    ++owner_.allocations;
    return NewBuffer(bytes, owner_.device);
  }
  absl::Status CopyIn(const uint8_t* host, uint8_t* device,
                      int64_t bytes) override {
    ++owner_.copies_in;
    Invert(host, device, bytes);
    return absl::OkStatus();
  }
  absl::Status CopyOut(const uint8_t* device, uint8_t* host,
                       int64_t bytes) override {
    ++owner_.copies_out;
    pending_.emplace_back([=] { Invert(device, host, bytes); });
    return absl::OkStatus();
  }
  absl::Status Synchronize() override {
    ++owner_.waits;
    for (const auto& copy : std::exchange(pending_, {})) copy();
    return absl::OkStatus();
  }

 private:
  TestExecutor& owner_;
  std::vector<std::function<void()>> pending_;
};

class TestBinding : public Binding {
 public:
  TestBinding(const Partition& partition, ir::Types inputs)
      : partition_(partition), inputs_(std::move(inputs)) {}

  absl::Status Run(std::span<const uint8_t* const> inputs,
                   std::span<uint8_t* const> outputs) override {
    const ir::Graph& graph = partition_.graph;
    ir::Data arguments;
    for (size_t i = 0; i < inputs.size(); ++i) {
      GE_ASSIGN_OR_RETURN(arguments.emplace_back(), Read(i, inputs[i]));
    }
    GE_ASSIGN_OR_RETURN(const ir::Data results,
                        EvaluateGraph(graph, arguments));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Form form = partition_.forms[graph.outputs()[i].value->id()];
      GE_ASSIGN_OR_RETURN(const GeTensor held,
                          InForm(results[i].tensor(), form));
      Invert(held.GetData().data(), outputs[i], held.GetData().size());
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<GeTensor> Read(size_t i, const uint8_t* address) const {
    const ir::ValueType& type = inputs_[i];
    if (partition_.on_host[i]) {
      return CastTensor(MakeTensor(*type.StaticShape(), *type.StaticElements()),
                        type.dtype);
    }
    const Form form =
        partition_.forms[partition_.graph.inputs()[i].value->id()];
    GE_ASSIGN_OR_RETURN(const ir::ValueType held, InForm(type, form));
    const ir::Datum view = ViewOfMemory(held, const_cast<uint8_t*>(address));
    GE_ASSIGN_OR_RETURN(const GeTensor plain,
                        ir::Unpacked(TestExecutor::ToHost(view.tensor())));
    return CastTensor(plain, type.dtype);
  }

  const Partition& partition_;
  ir::Types inputs_;
};

class TestExecutable : public Executable {
 public:
  TestExecutable(TestExecutor& owner, Partition partition)
      : owner_(owner), partition_(std::move(partition)) {}

  absl::StatusOr<std::unique_ptr<Binding>> Bind(
      const ir::Types& inputs, const ir::Types& /*outputs*/,
      Queue& /*queue*/) const override {
    ++owner_.bindings;
    return std::make_unique<TestBinding>(partition_, inputs);
  }

 private:
  TestExecutor& owner_;
  Partition partition_;
};

class OpenedExecutor : public Executor {
 public:
  explicit OpenedExecutor(TestExecutor& owner)
      : owner_(owner), settings_(owner.settings) {}

  Device device() const override { return owner_.device; }
  Speed speed() const override { return settings_.speed; }
  ir::Passes Preparation() const override {
    return {ir::LowerConvTransposePass()};
  }
  absl::Status CheckSupported(const ir::Node& node) const override {
    if (!settings_.supports || settings_.supports(node))
      return absl::OkStatus();
    return Unimplemented("it lacks ", node.op().name());
  }
  Form OperandForm(const ir::Node& node, size_t /*index*/) const override {
    return settings_.form ? settings_.form(node) : Form();
  }
  Form ResultForm(const ir::Node& node, size_t index) const override {
    return OperandForm(node, index);
  }
  absl::StatusOr<std::unique_ptr<const Executable>> Compile(
      Partition partition) const override {
    ++owner_.compilations;
    GE_RETURN_IF_ERROR(VerifyBody(partition.graph));
    if (settings_.fails_to_compile &&
        settings_.fails_to_compile(partition.graph)) {
      return Internal("the assembler gave up");
    }
    return std::make_unique<const TestExecutable>(owner_, std::move(partition));
  }
  absl::StatusOr<std::unique_ptr<Queue>> CreateQueue() const override {
    return std::make_unique<TestQueue>(owner_);
  }

 private:
  TestExecutor& owner_;
  const TestExecutor::Settings& settings_;
};

}  // namespace

TestExecutor* TestExecutor::Install(Settings settings) {
  static auto* const kInstalled = new std::deque<TestExecutor>;
  TestExecutor* installed = &kInstalled->emplace_back();
  installed->settings = std::move(settings);
  installed->name = StrCat("test", kInstalled->size());
  installed->device = {Device::kCuda, static_cast<int32_t>(kInstalled->size())};
  const auto open = [installed](const ExecutorOptions& options)
      -> absl::StatusOr<std::shared_ptr<Executor>> {
    if (installed->settings.absent && !options.plan_only) {
      return absl::UnavailableError("its driver is missing");
    }
    return std::make_shared<OpenedExecutor>(*installed);
  };
  return RegisterExecutor(installed->name, open).ok() ? installed : nullptr;
}

GeTensor TestExecutor::ToDevice(const GeTensor& tensor) const {
  return Inverted(tensor, device);
}

GeTensor TestExecutor::ToHost(const GeTensor& tensor) {
  return Inverted(tensor, {});
}

}  // namespace ge::engine
