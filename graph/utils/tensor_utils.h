#ifndef GEARSHIFT_GRAPH_UTILS_TENSOR_UTILS_H_
#define GEARSHIFT_GRAPH_UTILS_TENSOR_UTILS_H_

// The path under which GraphEngine programs know this header.
#include "adapters/tensor/tensor_utils.h"  // IWYU pragma: export

#endif  // GEARSHIFT_GRAPH_UTILS_TENSOR_UTILS_H_
