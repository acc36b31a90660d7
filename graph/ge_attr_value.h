#ifndef GEARSHIFT_GRAPH_GE_ATTR_VALUE_H_
#define GEARSHIFT_GRAPH_GE_ATTR_VALUE_H_

// GraphEngine programs include this for GeShape, GeTensorDesc and GeTensor.
#include "graph/ge_tensor.h"  // IWYU pragma: export

#endif  // GEARSHIFT_GRAPH_GE_ATTR_VALUE_H_
