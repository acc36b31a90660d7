#ifndef GEARSHIFT_API_PYTHON_ARRAYS_H_
#define GEARSHIFT_API_PYTHON_ARRAYS_H_

#include "api/python/border.h"
#include "base/status.h"
#include "graph/datum.h"
#include "graph/value_type.h"

// NumPy arrays and DLPack tensors as tensors, and back. A tensor that was read
// keeps its array alive, and takes the GIL to let go of it.
namespace ge::python {

// Called once, before the rest.
void ImportNumpy();

// Shares the memory where it is contiguous, aligned and in the machine's byte
// order. Strings are copied. Python's own numbers and lists, which have no
// type, get `hint` if they are of its kind. A tensor on a GPU is made ready for
// `stream`.
absl::StatusOr<GeTensor> ReadArray(nb::handle object,
                                   DataType hint = DT_UNDEFINED,
                                   uintptr_t stream = 0);

// The memory of a NumPy array or DLPack tensor, for results to be written to.
absl::StatusOr<GeTensor> ReadWritable(nb::handle object, uintptr_t stream = 0);

// Gives the elements in a DLPack capsule the type that has that name.
void SetCapsuleType(nb::handle capsule, nb::handle dtype);

// None is no value; a list is a sequence where one is declared.
absl::StatusOr<ir::Datum> ReadDatum(nb::handle object,
                                    const ir::ValueType& declared,
                                    uintptr_t stream);

// An array that shares the memory, a list of those, or None.
nb::object ToPython(const ir::Datum& datum);

// A dict for a vector of values, and a list of dicts for a matrix.
nb::object MapsToPython(const GeTensor& keys, const GeTensor& values);

}  // namespace ge::python

#endif  // GEARSHIFT_API_PYTHON_ARRAYS_H_
