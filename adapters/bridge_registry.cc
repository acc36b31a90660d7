#include "adapters/bridge_registry.h"

#include <algorithm>

#include "adapters/ascend/operators.h"
#include "adapters/onnx/operators.h"
#include "adapters/paddle/operators.h"

namespace ge {

const std::vector<const Bridge*>& Bridges() {
  static const auto* const kBridges = new std::vector<const Bridge*>{
      &onnx::OnnxBridge(), &paddle::PaddleBridge(), &ascend::AscendBridge()};
  return *kBridges;
}

const Bridge* FindBridge(std::string_view front_end) {
  const auto found =
      std::ranges::find(Bridges(), front_end, &Bridge::front_end);
  return found != Bridges().end() ? *found : nullptr;
}

}  // namespace ge
