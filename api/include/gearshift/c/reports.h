#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_C_REPORTS_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_C_REPORTS_H_

#include <stddef.h>
#include <stdint.h>

#include "gearshift/c/model.h"  // IWYU pragma: export

#ifdef __cplusplus
extern "C" {
#endif

// Reports ---------------------------------------------------------------------
// Each gives a text that the caller frees with GsTextDestroy.

GS_API void GsTextDestroy(char* text);

typedef struct GsDrawOptions {
  size_t struct_size;
  // Unless NULL, only the part around this node or value is drawn.
  const char* around;
  // The most nodes to draw. 0 is 30 with `around`, and all without it.
  int64_t nodes;
  // Unless 0, the nodes that only compute shapes are drawn too.
  int32_t shape_arithmetic;
} GsDrawOptions;

#define GS_DRAW_OPTIONS_INIT \
  {GS_STRUCT_SIZE(GsDrawOptions, shape_arithmetic), NULL, 0, 0}

// A drawing in Graphviz's DOT language. NULL `options` are the defaults.
GS_API GsStatus* GsGraphToDot(const GsGraph* graph,
                              const GsDrawOptions* options, char** dot);

// These give the JSON that the commands `explain`, `verify`, `bench --profile`
// and `shard` print. Inputs that are left out are made up, and NULL `options`
// are the defaults.
GS_API GsStatus* GsGraphExplain(const GsGraph* graph, const GsInput* inputs,
                                size_t input_count,
                                const GsCompileOptions* options, char** json);
// A mismatch is a result, not a failure. The command's tolerance is 1e-4.
GS_API GsStatus* GsGraphVerify(const GsGraph* graph, const GsInput* inputs,
                               size_t input_count,
                               const GsCompileOptions* options,
                               double tolerance, char** json);
GS_API GsStatus* GsGraphProfile(const GsGraph* graph, const GsInput* inputs,
                                size_t input_count,
                                const GsCompileOptions* options, int64_t runs,
                                char** json);
// `parallel` is "data" or "model". It needs no MPI.
GS_API GsStatus* GsGraphShard(const GsGraph* graph, const char* parallel,
                              int64_t ranks, int64_t rank,
                              const GsInputShape* shapes, size_t shape_count,
                              char** json);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_C_REPORTS_H_
