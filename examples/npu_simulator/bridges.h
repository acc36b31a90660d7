#ifndef GEARSHIFT_EXAMPLES_NPU_SIMULATOR_BRIDGES_H_
#define GEARSHIFT_EXAMPLES_NPU_SIMULATOR_BRIDGES_H_

#include <gearshift/extension.h>

#include <functional>
#include <map>
#include <set>
#include <string>

#include "machine.h"

namespace npu {

// How one of Gearshift's ops becomes instructions. A value's register is its
// id.
struct Bridge {
  // Those that it reads; a node with any other is refused.
  std::set<std::string> attributes;
  // Further limits of the op's own; may be empty.
  std::function<ge::Status(const ge::ext::NodeView&)> check;
  // For a node with exact shapes, whose results have been cleared.
  std::function<void(const ge::ext::NodeView&, Program&)> emit;
};

class BridgeRegistry {
 public:
  // Convolution, add, ReLU, pooling, concat and split.
  static BridgeRegistry Standard();

  void Add(const std::string& op, Bridge bridge);
  bool Has(const std::string& op) const { return bridges_.count(op) > 0; }

  // Whether there is a bridge that takes the node; the error says why not.
  ge::Status Check(const ge::ext::NodeView& node) const;
  // For a partition with exact shapes, all of whose nodes pass Check().
  Program Translate(const ge::ext::PartitionView& partition) const;

 private:
  std::map<std::string, Bridge> bridges_;
};

// The form in which the instructions take an operand.
ge::ext::Form OperandForm(const ge::ext::NodeView& node, size_t index);
inline constexpr ge::ext::Form kImageForm = {ge::DT_FLOAT16,
                                             ge::FORMAT_NC1HWC0};

}  // namespace npu

#endif  // GEARSHIFT_EXAMPLES_NPU_SIMULATOR_BRIDGES_H_
