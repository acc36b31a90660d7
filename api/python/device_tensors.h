#ifndef GEARSHIFT_API_PYTHON_DEVICE_TENSORS_H_
#define GEARSHIFT_API_PYTHON_DEVICE_TENSORS_H_

#include <cstdint>

#include "api/python/border.h"
#include "graph/datum.h"

// Tensors on a GPU, which pass as DLPack says. A stream is a cudaStream_t as a
// number, with 1 for the default stream and 0 for none.
namespace ge::python {

inline constexpr uintptr_t kDefaultStream = 1;

void DefineDeviceTensor(nb::module_& module);

// From None, a number, or an object with `cuda_stream`, such as PyTorch's.
uintptr_t ReadStream(nb::handle stream);

// Whether a DLPack producer says that its memory is a GPU's.
bool IsOnCuda(nb::handle producer);

// A gearshift.DeviceTensor, which a run may still be writing.
nb::object ToDeviceTensor(const GeTensor& tensor);

}  // namespace ge::python

#endif  // GEARSHIFT_API_PYTHON_DEVICE_TENSORS_H_
