#ifndef GEARSHIFT_EXAMPLES_NPU_SIMULATOR_SIMULATOR_H_
#define GEARSHIFT_EXAMPLES_NPU_SIMULATOR_SIMULATOR_H_

#include <gearshift/extension.h>

#include <cstddef>
#include <string>

#include "bridges.h"

namespace npu {

struct SimulatorOptions {
  std::string name = "npu-simulator";
  // For the weights and values of all models together.
  size_t memory_bytes = size_t{1} << 30;
  BridgeRegistry bridges = StandardBridges();
};

// Makes the simulated accelerator a device of Gearshift's.
ge::Status RegisterSimulator(SimulatorOptions options = {});

}  // namespace npu

#endif  // GEARSHIFT_EXAMPLES_NPU_SIMULATOR_SIMULATOR_H_
