#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_WINDOWS_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_WINDOWS_H_

#include "adapters/onnx_export/context.h"
#include "ir/ops/contractions.h"

namespace ge::onnx_export {

// Emits the operator `type`, which has the attributes of Conv and the image as
// its first input. Where ONNX's attributes cannot give the padding, the image
// is padded first, with the scalar `zero` if that is not null.
Value* EmitConvolution(Context& n, std::string_view type, const ir::Conv& op,
                       Values inputs, Value* filter, Value* zero);

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_WINDOWS_H_
