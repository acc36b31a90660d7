#include "api/python/device_tensors.h"

#include "adapters/tensor/dlpack.h"
#include "engine/cuda/loans.h"

namespace ge::python {
namespace {

struct DeviceTensor {
  GeTensor tensor;
};

// A consumer renames the capsule, and then runs the deleter itself.
template <typename Managed>
nb::object ToCapsule(absl::StatusOr<Managed*> managed) {
  static constexpr const char* kName = std::same_as<Managed, DLManagedTensor>
                                           ? "dltensor"
                                           : "dltensor_versioned";
  Unwrap(managed.status());
  PyObject* capsule = PyCapsule_New(*managed, kName, [](PyObject* self) {
    if (!PyCapsule_IsValid(self, kName)) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, kName));
    unused->deleter(unused);
  });
  if (capsule != nullptr) return nb::steal(capsule);
  (*managed)->deleter(*managed);
  throw nb::python_error();
}

nb::tuple DeviceOf(const DeviceTensor& self) {
  return nb::make_tuple(static_cast<int>(kDLCUDA),
                        self.tensor.GetData().GetDevice().index);
}

nb::object Export(const DeviceTensor& self, nb::handle stream,
                  nb::handle max_version, nb::handle device, nb::handle copy) {
  if (copy.is(Py_True) || !(device.is_none() || device.equal(DeviceOf(self)))) {
    throw nb::buffer_error("a DeviceTensor can only be shared where it is");
  }
  // -1 means that the consumer sees to the order itself.
  if (!stream.equal(nb::int_(-1))) {
    const uintptr_t consumer = std::max(ReadStream(stream), kDefaultStream);
    Unwrap(cuda::Lender::ShareWith(self.tensor.GetData().data(),
                                   reinterpret_cast<cuda::Stream>(consumer)));
  }
  if (!max_version.is_none() && ReadIntegers(max_version) >= std::vector{1L}) {
    return ToCapsule(ToVersionedDlpack(self.tensor));
  }
  return ToCapsule(ToDlpack(self.tensor));
}

}  // namespace

void DefineDeviceTensor(nb::module_& module) {
  nb::class_<DeviceTensor>(module, "DeviceTensor")
      .def("__dlpack__", Export, nb::kw_only(), nb::arg("stream") = nb::none(),
           nb::arg("max_version") = nb::none(),
           nb::arg("dl_device") = nb::none(), nb::arg("copy") = nb::none())
      .def("__dlpack_device__", DeviceOf)
      .def_prop_ro("shape",
                   [](const DeviceTensor& self) {
                     nb::list dims;
                     for (const int64_t dim : DimsOf(self.tensor)) {
                       dims.append(dim);
                     }
                     return nb::tuple(dims);
                   })
      .def_prop_ro("dtype", [](const DeviceTensor& self) {
        return ToPython(ToString(TypeOf(self.tensor)));
      });
}

uintptr_t ReadStream(nb::handle stream) {
  if (stream.is_none()) return 0;
  const int64_t number =
      ReadInteger(nb::getattr(stream, "cuda_stream", stream));
  if (number < 0) Raise(InvalidArgument("expected a stream, got ", number));
  return number == 0 ? kDefaultStream : number;
}

bool IsOnCuda(nb::handle producer) {
  if (!nb::hasattr(producer, "__dlpack_device__")) return false;
  return producer.attr("__dlpack_device__")()[0].equal(
      nb::int_(static_cast<int>(kDLCUDA)));
}

nb::object ToDeviceTensor(const GeTensor& tensor) {
  const Buffer& data = tensor.GetData();
  if (data.size() > 0 && data.GetDevice().kind != Device::kCuda) {
    Raise(Unimplemented("in Python, outputs can stay only on a CUDA device"));
  }
  return nb::cast(DeviceTensor{tensor});
}

}  // namespace ge::python
