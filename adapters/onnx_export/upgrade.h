#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_UPGRADE_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_UPGRADE_H_

#include "adapters/node_context.h"
#include "adapters/onnx_export/context.h"

namespace ge::onnx_export {

// An opaque node may be of an older opset than the model now imports. This
// changes `node` so that it keeps its meaning there, or refuses it. Gives the
// result if that takes several operators, and otherwise null.
Value* Upgrade(Context& n, ForeignNode& node);

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_UPGRADE_H_
