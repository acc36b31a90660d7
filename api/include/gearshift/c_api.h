#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_C_API_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_C_API_H_

// Gearshift's C API, for C99 and later.
//
// A function that can fail returns a GsStatus: NULL on success, and otherwise
// an object that the caller destroys. After a failure, the handles that it was
// to return are NULL. No pointer argument may be NULL unless that is stated, or
// it is an array of no elements. Arguments are not kept after the call, and
// handles may be destroyed in any order. The Destroy functions accept NULL.
//
// A struct with a `struct_size` starts from its INIT macro. Such structs, and
// those that only the library makes, may gain fields at the end.

// IWYU pragma: begin_exports
#include "gearshift/c/builder.h"
#include "gearshift/c/editor.h"
#include "gearshift/c/generator.h"
#include "gearshift/c/graph.h"
#include "gearshift/c/library.h"
#include "gearshift/c/model.h"
#include "gearshift/c/reports.h"
#include "gearshift/c/schema.h"
#include "gearshift/c/tensor.h"
// IWYU pragma: end_exports

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_C_API_H_
