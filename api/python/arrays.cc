#include "api/python/arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "adapters/tensor/dlpack.h"
#include "api/python/device_tensors.h"
#include "graph/string_tensor.h"

namespace ge::python {
namespace {

struct BuiltinType {
  DataType type;
  int number;
};

// NumPy has two numbers for 64-bit integers.
constexpr auto kBuiltinTypes = std::to_array<BuiltinType>({
    {DT_FLOAT, NPY_FLOAT32},
    {DT_INT64, NPY_INT64},
    {DT_INT32, NPY_INT32},
    {DT_BOOL, NPY_BOOL},
    {DT_FLOAT16, NPY_FLOAT16},
    {DT_DOUBLE, NPY_FLOAT64},
    {DT_INT8, NPY_INT8},
    {DT_UINT8, NPY_UINT8},
    {DT_INT16, NPY_INT16},
    {DT_UINT16, NPY_UINT16},
    {DT_UINT32, NPY_UINT32},
    {DT_UINT64, NPY_UINT64},
    {DT_INT64, NPY_LONGLONG},
    {DT_UINT64, NPY_ULONGLONG},
    {DT_COMPLEX64, NPY_COMPLEX64},
    {DT_COMPLEX128, NPY_COMPLEX128},
});

PyArrayObject* AsArray(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

absl::StatusOr<DataType> TypeOfArray(PyArrayObject* array) {
  const auto* builtin = std::ranges::find(kBuiltinTypes, PyArray_TYPE(array),
                                          &BuiltinType::number);
  if (builtin != kBuiltinTypes.end()) return builtin->type;
  // Our names for the other types are those of ml_dtypes.
  const nb::handle dtype = reinterpret_cast<PyObject*>(PyArray_DESCR(array));
  const std::string name = ReadString(dtype.attr("name"));
  for (const DataType type : NumericTypes()) {
    if (ToString(type) == name &&
        ElementSize(type) == PyArray_ITEMSIZE(array)) {
      return type;
    }
  }
  return InvalidArgument("expected an array of numbers or strings, got one of ",
                         name);
}

// A new reference.
PyArray_Descr* NewDescr(DataType type) {
  const auto* builtin =
      std::ranges::find(kBuiltinTypes, type, &BuiltinType::type);
  if (builtin != kBuiltinTypes.end())
    return PyArray_DescrFromType(builtin->number);
  const nb::object module = nb::steal(PyImport_ImportModule("ml_dtypes"));
  const nb::object scalar =
      nb::steal(module.is_valid() ? PyObject_GetAttrString(
                                        module.ptr(), ToString(type).c_str())
                                  : nullptr);
  PyArray_Descr* descr = nullptr;
  if (!scalar.is_valid() || !PyArray_DescrConverter(scalar.ptr(), &descr)) {
    Raise(WithContext(TakePythonError(),
                      StrCat(type, " arrays need a recent ml_dtypes")));
  }
  return descr;
}

absl::StatusOr<GeTensor> ShareArray(nb::object object) {
  PyArrayObject* array = AsArray(object);
  GE_ASSIGN_OR_RETURN(const DataType type, TypeOfArray(array));
  const npy_intp* dims = PyArray_DIMS(array);
  GeShape shape(std::vector<int64_t>(dims, dims + PyArray_NDIM(array)));
  std::shared_ptr<const void> owner(object.release().ptr(), [](PyObject* held) {
    const nb::gil_scoped_acquire gil;
    Py_DECREF(held);
  });
  return GeTensor::FromBuffer(
      GeTensorDesc(std::move(shape), FORMAT_ND, type),
      Buffer::Share(static_cast<uint8_t*>(PyArray_DATA(array)),
                    PyArray_NBYTES(array), std::move(owner)));
}

// `descr` is stolen; null leaves the type to NumPy.
absl::StatusOr<nb::object> ToPlainArray(nb::handle object,
                                        PyArray_Descr* descr) {
  PyObject* array =
      PyArray_CheckFromAny(object.ptr(), descr, 0, 0,
                           NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED, nullptr);
  if (array == nullptr) return TakePythonError();
  return nb::steal(array);
}

// An array of objects counts where strings are expected, as pandas makes those,
// and wherever it starts with one.
bool HoldsText(PyArrayObject* array, DataType hint) {
  const char kind = PyArray_DESCR(array)->kind;
  if (kind != 'O') return kind == 'U' || kind == 'S' || kind == 'T';
  if (hint == DT_STRING || PyArray_SIZE(array) == 0) return hint == DT_STRING;
  const nb::object first =
      nb::steal(PyArray_GETITEM(array, PyArray_BYTES(array)));
  return first.is_valid() && PyUnicode_Check(first.ptr());
}

// As in ONNX Runtime, an object that is neither str nor bytes is given by
// str().
absl::StatusOr<GeTensor> CopyText(nb::handle object) {
  GE_ASSIGN_OR_RETURN(const nb::object held,
                      ToPlainArray(object, PyArray_DescrFromType(NPY_OBJECT)));
  PyArrayObject* array = AsArray(held);
  std::vector<std::string> texts;
  for (const nb::handle item : std::span(
           static_cast<PyObject**>(PyArray_DATA(array)), PyArray_SIZE(array))) {
    if (PyBytes_Check(item.ptr())) {
      const auto bytes = nb::borrow<nb::bytes>(item);
      texts.emplace_back(bytes.c_str(), bytes.size());
    } else {
      texts.push_back(ReadString(nb::str(item)));
    }
  }
  const npy_intp* dims = PyArray_DIMS(array);
  return MakeStringTensor({dims, dims + PyArray_NDIM(array)}, texts);
}

nb::object ToObjectArray(const GeTensor& tensor) {
  const std::vector<int64_t>& dims = DimsOf(tensor);
  nb::object array = nb::steal(PyArray_SimpleNew(static_cast<int>(dims.size()),
                                                 dims.data(), NPY_OBJECT));
  if (!array.is_valid()) Raise(TakePythonError());
  auto** item = static_cast<PyObject**>(PyArray_DATA(AsArray(array)));
  for (const std::string_view text : StringsOf(tensor)) {
    Py_XDECREF(std::exchange(*item++, ToPython(text).release().ptr()));
  }
  return array;
}

template <typename Managed>
absl::StatusOr<GeTensor> Consume(nb::handle capsule, const char* name,
                                 const char* used_name) {
  void* managed = PyCapsule_GetPointer(capsule.ptr(), name);
  if (managed == nullptr) return TakePythonError();
  absl::StatusOr<GeTensor> tensor = FromDlpack(static_cast<Managed*>(managed));
  if (tensor.ok()) PyCapsule_SetName(capsule.ptr(), used_name);
  return tensor;
}

nb::object AskForCapsule(nb::handle object, uintptr_t stream) {
  // A session's own stream follows the default one.
  nb::dict order;
  if (IsOnCuda(object)) order["stream"] = std::max(stream, kDefaultStream);
  try {
    return object.attr("__dlpack__")(
        nb::arg("max_version") = nb::make_tuple(1, 0), **order);
  } catch (const nb::python_error& error) {
    // Producers from before DLPack 1.0 do not know the argument.
    if (!error.matches(PyExc_TypeError)) throw;
    return object.attr("__dlpack__")(**order);
  }
}

absl::StatusOr<GeTensor> ReadDlpack(nb::handle object, uintptr_t stream) {
  nb::object capsule;
  try {
    capsule = AskForCapsule(object, stream);
  } catch (nb::python_error& error) {
    error.restore();
    return TakePythonError();
  }
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned")) {
    return Consume<DLManagedTensorVersioned>(capsule, "dltensor_versioned",
                                             "used_dltensor_versioned");
  }
  return Consume<DLManagedTensor>(capsule, "dltensor", "used_dltensor");
}

bool HasNoType(PyObject* object) {
  return PyList_Check(object) || PyTuple_Check(object) ||
         PyLong_Check(object) || PyFloat_CheckExact(object);
}

bool CanTakeType(PyArrayObject* array, DataType type) {
  if (ElementSize(type) == 0) return false;
  if (PyArray_SIZE(array) == 0 || PyArray_ISBOOL(array)) return true;
  if (PyArray_ISINTEGER(array)) return type != DT_BOOL;
  return PyArray_ISFLOAT(array) && (IsFloat(type) || IsComplex(type));
}

// NumPy's own class cannot export the types of ml_dtypes through DLPack.
nb::object ArrayClassFor(DataType type) {
  if (std::ranges::find(kBuiltinTypes, type, &BuiltinType::type) ==
      kBuiltinTypes.end()) {
    return nb::module_::import_("gearshift._dlpack").attr("DLPackArray");
  }
  return nb::borrow(reinterpret_cast<PyObject*>(&PyArray_Type));
}

nb::object ToArray(const GeTensor& tensor) {
  if (TypeOf(tensor) == DT_STRING) return ToObjectArray(tensor);
  auto kept = std::make_unique<Buffer>(tensor.GetData());
  uint8_t* data = kept->data();
  nb::capsule owner(kept.get(), [](void* buffer) noexcept {
    delete static_cast<Buffer*>(buffer);
  });
  static_cast<void>(kept.release());
  const std::vector<int64_t>& dims = DimsOf(tensor);
  const nb::object array_class = ArrayClassFor(TypeOf(tensor));
  nb::object array = nb::steal(PyArray_NewFromDescr(
      reinterpret_cast<PyTypeObject*>(array_class.ptr()),
      NewDescr(TypeOf(tensor)), static_cast<int>(dims.size()), dims.data(),
      nullptr, data, data ? NPY_ARRAY_CARRAY : 0, nullptr));
  if (!array.is_valid() ||
      PyArray_SetBaseObject(AsArray(array), owner.release().ptr()) != 0) {
    Raise(TakePythonError());
  }
  return array;
}

}  // namespace

void ImportNumpy() {
  if (_import_array() < 0) throw nb::python_error();
}

absl::StatusOr<GeTensor> ReadArray(nb::handle object, DataType hint,
                                   uintptr_t stream) {
  if (PyArray_Check(object.ptr())) {
    if (HoldsText(AsArray(object), hint)) return CopyText(object);
    if (PyArray_ISCARRAY_RO(AsArray(object)))
      return ShareArray(nb::borrow(object));
  } else if (nb::hasattr(object, "__dlpack__") &&
             !PyArray_IsScalar(object.ptr(), Generic)) {
    return ReadDlpack(object, stream);
  }
  if (hint == DT_STRING && !PyArray_Check(object.ptr()))
    return CopyText(object);
  GE_ASSIGN_OR_RETURN(nb::object array, ToPlainArray(object, nullptr));
  if (HoldsText(AsArray(array), hint)) return CopyText(array);
  if (HasNoType(object.ptr()) && CanTakeType(AsArray(array), hint)) {
    GE_ASSIGN_OR_RETURN(array, ToPlainArray(object, NewDescr(hint)));
  }
  return ShareArray(std::move(array));
}

absl::StatusOr<GeTensor> ReadWritable(nb::handle object, uintptr_t stream) {
  if (!PyArray_Check(object.ptr()) && nb::hasattr(object, "__dlpack__")) {
    return ReadDlpack(object, stream);
  }
  if (!PyArray_Check(object.ptr()) || !PyArray_ISCARRAY(AsArray(object))) {
    return InvalidArgument(
        "expected a writable, C-contiguous NumPy array in the machine's byte "
        "order, or a DLPack tensor");
  }
  return ShareArray(nb::borrow(object));
}

void SetCapsuleType(nb::handle capsule, nb::handle dtype) {
  const DataType type = Unwrap(ParseDataType(ReadString(dtype)));
  const bool is_versioned =
      PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0;
  void* managed = PyCapsule_GetPointer(
      capsule.ptr(), is_versioned ? "dltensor_versioned" : "dltensor");
  if (managed == nullptr) throw nb::python_error();
  const absl::Status status =
      is_versioned
          ? SetDlpackType(static_cast<DLManagedTensorVersioned*>(managed), type)
          : SetDlpackType(static_cast<DLManagedTensor*>(managed), type);
  if (!status.ok()) throw nb::buffer_error(StrCat(status.message()).c_str());
}

absl::StatusOr<ir::Datum> ReadDatum(nb::handle object,
                                    const ir::ValueType& declared,
                                    uintptr_t stream) {
  if (object.is_none()) return ir::Datum();
  if (!declared.is_sequence) return ReadArray(object, declared.dtype, stream);
  if (!PyList_Check(object.ptr()) && !PyTuple_Check(object.ptr())) {
    return InvalidArgument("expected a list of arrays, got ",
                           nb::inst_name(object).c_str());
  }
  ir::Sequence sequence = {.dtype = declared.dtype};
  for (const nb::handle item : object) {
    GE_ASSIGN_OR_RETURN(const GeTensor tensor, ReadArray(item, declared.dtype));
    sequence.tensors.push_back(tensor);
  }
  return ir::Datum(std::move(sequence));
}

nb::object ToPython(const ir::Datum& datum) {
  if (!datum.has_value()) return nb::none();
  if (datum.is_tensor()) return ToArray(datum.tensor());
  nb::list arrays;
  for (const GeTensor& tensor : datum.sequence().tensors) {
    arrays.append(ToArray(tensor));
  }
  return arrays;
}

nb::object MapsToPython(const GeTensor& keys, const GeTensor& values) {
  const nb::object names = ToArray(keys).attr("tolist")();
  const auto to_dict = [&](nb::handle row) {
    nb::dict map;
    for (size_t i = 0; i < nb::len(names); ++i) {
      map[nb::handle(PyList_GetItem(names.ptr(), i))] =
          nb::handle(PyList_GetItem(row.ptr(), i));
    }
    return map;
  };
  const std::vector<int64_t>& dims = DimsOf(values);
  if (DimsOf(keys).size() != 1 || dims.empty() || dims.size() > 2 ||
      dims.back() != DimsOf(keys)[0]) {
    Raise(InvalidArgument("keys of shape ", FormatList(DimsOf(keys)),
                          " do not fit values of shape ", FormatList(dims)));
  }
  const nb::object rows = ToArray(values).attr("tolist")();
  if (dims.size() == 1) return to_dict(rows);
  nb::list maps;
  for (const nb::handle row : rows) maps.append(to_dict(row));
  return maps;
}

}  // namespace ge::python
