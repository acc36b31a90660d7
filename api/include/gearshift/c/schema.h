#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_C_SCHEMA_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_C_SCHEMA_H_

#include <stddef.h>
#include <stdint.h>

#include "gearshift/c/graph.h"  // IWYU pragma: export

#ifdef __cplusplus
extern "C" {
#endif

// What is built in, and what has been registered.

typedef struct GsOperandSchema {
  const char* name;
  int32_t is_optional;
  // The name stands for any number of operands.
  int32_t is_variadic;
} GsOperandSchema;

typedef struct GsAttributeSchema {
  const char* name;
  GsAttributeType type;
  // NULL if the attribute is required.
  const GsAttribute* default_value;
  const char* meaning;
  // If any, the strings that it may be.
  size_t choice_count;
  const char* const* choices;
} GsAttributeSchema;

// One way to run an op.
typedef struct GsKernelInfo {
  const char* name;
  // "cpu" or "cuda".
  const char* target;
  // GS_UNDEFINED if it takes several types.
  GsDataType precision;
  // The format named "ALL" if it takes any layout.
  GsFormat layout;
} GsKernelInfo;

typedef struct GsOpSchema {
  const char* name;
  const char* meaning;
  size_t operand_count;
  const GsOperandSchema* const* operands;
  size_t attribute_count;
  const GsAttributeSchema* const* attributes;
  // For each target, the preferred first.
  size_t kernel_count;
  const GsKernelInfo* const* kernels;
} GsOpSchema;

// The caller destroys the schema, which owns all that it points to.
GS_API GsStatus* GsGetOpSchema(const char* name, GsOpSchema** schema);
GS_API void GsOpSchemaDestroy(GsOpSchema* schema);

typedef struct GsNames {
  size_t count;
  const char* const* names;
} GsNames;

// The caller destroys the list.
GS_API GsStatus* GsListOps(GsNames** names);
GS_API GsStatus* GsListPasses(GsNames** names);
GS_API void GsNamesDestroy(GsNames* names);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_C_SCHEMA_H_
