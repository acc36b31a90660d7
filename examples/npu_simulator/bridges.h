#ifndef GEARSHIFT_EXAMPLES_NPU_SIMULATOR_BRIDGES_H_
#define GEARSHIFT_EXAMPLES_NPU_SIMULATOR_BRIDGES_H_

#include <gearshift/bridges.h>

#include "machine.h"

namespace npu {

using BridgeRegistry = ge::ext::BridgeRegistry<Program>;

// Convolution, add, ReLU, pooling, concat and split. A value's register is its
// id.
BridgeRegistry StandardBridges();

// Whether the chip can hold the node's operands, and has a bridge that takes
// it.
ge::Status Check(const BridgeRegistry& bridges, const ge::ext::NodeView& node);

// For a partition with exact shapes. The program starts by clearing the
// results.
ge::Result<Program> Translate(const BridgeRegistry& bridges,
                              const ge::ext::PartitionView& partition);

// The form in which the instructions take an operand.
ge::ext::Form OperandForm(const ge::ext::NodeView& node, size_t index);
inline constexpr ge::ext::Form kImageForm = {ge::DT_FLOAT16,
                                             ge::FORMAT_NC1HWC0};

}  // namespace npu

#endif  // GEARSHIFT_EXAMPLES_NPU_SIMULATOR_BRIDGES_H_
