#include "simulator.h"

#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

namespace npu {
namespace {

using ge::Result;
using ge::Status;
using ge::ext::Executor;
using ge::ext::NodeView;
using ge::ext::PartitionView;
using ge::ext::ValueView;

struct Chip {
  explicit Chip(SimulatorOptions options)
      : memory(options.memory_bytes), bridges(std::move(options.bridges)) {}

  Result<void*> Allocate(size_t bytes) {
    const Memory::Address address = memory.Allocate(bytes);
    if (address != 0) return reinterpret_cast<void*>(address);
    return Status(ge::StatusCode::kResourceExhausted,
                  "the simulator has no room for " + std::to_string(bytes) +
                      " more bytes");
  }
  void Release(void* device) {
    memory.Release(reinterpret_cast<Memory::Address>(device));
  }
  Half* Cells(const void* device) {
    return memory.Cells(reinterpret_cast<Memory::Address>(device));
  }

  Memory memory;
  const BridgeRegistry bridges;
};

// Device memory by value id. Copies share it, and the last one releases it.
using Blocks = std::map<size_t, std::shared_ptr<void>>;

// The chip lives as long as the process, like all that is registered.
Status Reserve(Chip& chip, const ValueView& value, Blocks& blocks) {
  const Result<void*> address = chip.Allocate(value.desc().GetSize());
  if (!address.ok()) return address.status();
  blocks[value.id()].reset(*address,
                           [&chip](void* held) { chip.Release(held); });
  return {};
}

Result<Blocks> LoadWeights(Chip& chip, const PartitionView& partition) {
  Blocks weights;
  for (const NodeView& node : partition.nodes()) {
    for (const ValueView& operand : node.operands()) {
      if (!operand.is_constant() || weights.count(operand.id()) > 0 ||
          operand.desc().GetDataType() != ge::DT_FLOAT16) {
        continue;
      }
      const Result<ge::Tensor> data = operand.Data();
      if (!data.ok()) return data.status();
      if (Status status = Reserve(chip, operand, weights); !status.ok())
        return status;
      if (data->GetSize() == 0) continue;
      std::memcpy(chip.Cells(weights[operand.id()].get()), data->GetData(),
                  data->GetSize());
    }
  }
  return weights;
}

// A partition as a program, with memory for all but its inputs and outputs.
struct Job {
  Status operator()(const ge::ext::Frame& frame) {
    for (size_t i = 0; i < frame.input_count; ++i) {
      registers[partition.inputs()[i].id()] = chip->Cells(frame.inputs[i]);
    }
    for (size_t i = 0; i < frame.output_count; ++i) {
      registers[partition.outputs()[i].id()] = chip->Cells(frame.outputs[i]);
    }
    Execute(program, registers);
    return {};
  }

  Chip* chip;
  PartitionView partition;
  Program program;
  Blocks blocks;
  std::vector<Half*> registers;
};

Result<ge::ext::Launch> Bind(Chip& chip, const Blocks& weights,
                             const PartitionView& exact) {
  const Result<Program> program = Translate(chip.bridges, exact);
  if (!program.ok()) return program.status();
  Job job = {&chip, exact, *program, weights, {}};
  std::set<size_t> outputs;
  for (const ValueView& output : exact.outputs()) outputs.insert(output.id());
  for (const NodeView& node : exact.nodes()) {
    for (const ValueView& result : node.results()) {
      if (outputs.count(result.id()) > 0) continue;
      if (Status status = Reserve(chip, result, job.blocks); !status.ok())
        return status;
    }
  }
  job.registers.resize(exact.value_count());
  for (const auto& [id, block] : job.blocks) {
    job.registers[id] = chip.Cells(block.get());
  }
  return ge::ext::Launch(std::move(job));
}

Executor Open(Chip& chip) {
  Executor executor;
  // The figures of the chip that it stands for, not the simulator's own.
  executor.speed.flops = 8e12;
  executor.check = [&chip](const NodeView& node) {
    return Check(chip.bridges, node);
  };
  executor.operand_form = OperandForm;
  executor.result_form = [](const NodeView&, size_t) { return kImageForm; };
  executor.compile =
      [&chip](const PartitionView& partition) -> Result<Executor::Bind> {
    const Result<Blocks> weights = LoadWeights(chip, partition);
    if (!weights.ok()) return weights.status();
    return Executor::Bind(
        [&chip, loaded = *weights](const PartitionView& exact) {
          return Bind(chip, loaded, exact);
        });
  };
  executor.allocate = [&chip](size_t bytes) { return chip.Allocate(bytes); };
  executor.release = [&chip](void* device) { chip.Release(device); };
  executor.copy_in = [&chip](const void* host, void* device, size_t bytes) {
    std::memcpy(chip.Cells(device), host, bytes);
    return Status();
  };
  executor.copy_out = [&chip](const void* device, void* host, size_t bytes) {
    std::memcpy(host, chip.Cells(device), bytes);
    return Status();
  };
  return executor;
}

}  // namespace

Status RegisterSimulator(SimulatorOptions options) {
  const std::string name = options.name;
  return ge::ext::RegisterExecutor(
      name,
      [chip = std::make_shared<Chip>(std::move(options))](
          const ge::ext::DeviceOptions& device) -> Result<Executor> {
        if (device.index == 0) return Open(*chip);
        return Status(ge::StatusCode::kNotFound, "only one chip is simulated");
      });
}

}  // namespace npu
