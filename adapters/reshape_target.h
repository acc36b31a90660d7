#ifndef GEARSHIFT_ADAPTERS_RESHAPE_TARGET_H_
#define GEARSHIFT_ADAPTERS_RESHAPE_TARGET_H_

#include "ir/builder.h"

// In foreign reshapes, a 0 in the shape copies an extent. In ours it means 0.
namespace ge {

// Whether a 0 also copies when the tensor has no elements.
enum class ZeroCopies { kAlways, kUnlessEmpty };

// `shape` with the extents of x where it has zeros, be they constants or known
// only in the run.
//
// An entry that may have to be replaced is unknown to shape rules, which costs
// the model its fusions. So where a reshape splits and joins the axes of x, an
// entry that is 0 only if x is empty stays 0, as in the exporter's framework.
ir::Value* CopyExtents(ir::Builder& b, ir::Value* x, ir::Value* shape,
                       ZeroCopies copies);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_RESHAPE_TARGET_H_
