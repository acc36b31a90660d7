#ifndef GEARSHIFT_GRAPH_UTILS_TENSOR_ADAPTER_H_
#define GEARSHIFT_GRAPH_UTILS_TENSOR_ADAPTER_H_

// The path under which GraphEngine programs know this header.
#include "adapters/tensor/tensor_adapter.h"  // IWYU pragma: export

#endif  // GEARSHIFT_GRAPH_UTILS_TENSOR_ADAPTER_H_
