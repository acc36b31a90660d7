#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_PRODUCTS_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_PRODUCTS_H_

#include "adapters/onnx_export/context.h"

namespace ge::onnx_export {

// For an Add node: the Gemm that gives its result, if it adds a bias to a
// product of two matrices. Otherwise null.
Value* AsGemm(Context& n);

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_PRODUCTS_H_
