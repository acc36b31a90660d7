#ifndef GEARSHIFT_ADAPTERS_BRIDGE_REGISTRY_H_
#define GEARSHIFT_ADAPTERS_BRIDGE_REGISTRY_H_

#include <string_view>
#include <vector>

#include "adapters/bridge.h"  // IWYU pragma: export

namespace ge {

// The bridge of every front end.
const std::vector<const Bridge*>& Bridges();

// Null if no front end has that name.
const Bridge* FindBridge(std::string_view front_end);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_BRIDGE_REGISTRY_H_
