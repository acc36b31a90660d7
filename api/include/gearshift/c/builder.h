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

// Stands for a value in the builder that made it; needs no destroying.
typedef uint64_t GsValue;
// An absent operand, and what a step gives when it fails.
#define GS_NO_VALUE 0

// What the `values` of an attribute point to.
typedef int32_t GsAttributeType;
enum {
  GS_ATTRIBUTE_INT,      // An int64_t. Booleans are 0 or 1.
  GS_ATTRIBUTE_FLOAT,    // A double.
  GS_ATTRIBUTE_STRING,   // Text, which may name a choice, a type or a format.
  GS_ATTRIBUTE_INTS,     // `count` of int64_t.
  GS_ATTRIBUTE_FLOATS,   // `count` of double.
  GS_ATTRIBUTE_STRINGS,  // `count` of const char*.
  GS_ATTRIBUTE_GRAPH     // A GsGraph.
};

typedef struct GsAttribute {
  const char* name;
  GsAttributeType type;
  const void* values;
  size_t count;
} GsAttribute;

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
