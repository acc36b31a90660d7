#ifndef GEARSHIFT_ADAPTERS_TENSOR_FILE_WEIGHTS_H_
#define GEARSHIFT_ADAPTERS_TENSOR_FILE_WEIGHTS_H_

#include "base/file_bytes.h"
#include "graph/constant.h"

namespace ge {

// A plain constant that is read from another tool's file on first use. `data`
// must not be borrowed, and must have the size that `desc` needs.
ir::ConstantPtr OpenWeight(GeTensorDesc desc, const FileBytes& data);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_FILE_WEIGHTS_H_
