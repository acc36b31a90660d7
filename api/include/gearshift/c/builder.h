#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_C_BUILDER_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_C_BUILDER_H_

#include <stddef.h>
#include <stdint.h>

#include "gearshift/c/graph.h"  // IWYU pragma: export

#ifdef __cplusplus
extern "C" {
#endif

// Makes a graph, for one thread at a time. Its steps need no checking: after
// one fails the others do nothing, and GsBuilderBuild returns the failure.
typedef struct GsBuilder GsBuilder;

// The caller destroys the builder.
GS_API GsStatus* GsBuilderCreate(GsBuilder** builder);
GS_API void GsBuilderDestroy(GsBuilder* builder);

// A dimension is symbolic where `dim_names` has a name for it. That array, and
// any of its entries, may be NULL.
GS_API GsValue GsBuilderInput(GsBuilder* builder, const char* name,
                              GsDataType dtype, const int64_t* dims,
                              const char* const* dim_names, size_t rank);
// Copies the data.
GS_API GsValue GsBuilderConstant(GsBuilder* builder, const GsTensor* tensor);
// Gives the first result.
GS_API GsValue GsBuilderOp(GsBuilder* builder, const char* op,
                           const GsValue* operands, size_t operand_count,
                           const GsAttribute* attributes,
                           size_t attribute_count);
// Another result of the op that gave `value`.
GS_API GsValue GsBuilderResultOf(GsBuilder* builder, GsValue value,
                                 size_t index);
GS_API void GsBuilderOutput(GsBuilder* builder, const char* name,
                            GsValue value);
// The graph so far; building may go on.
GS_API GsStatus* GsBuilderBuild(const GsBuilder* builder, GsGraph** graph);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_C_BUILDER_H_
