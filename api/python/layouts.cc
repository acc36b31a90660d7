#include <utility>

#include "api/core/tensors.h"
#include "api/python/arrays.h"
#include "api/python/border.h"
#include "graph/format_names.h"

namespace ge::python {
namespace {

ConversionRequest ReadRequest(nb::handle from, nb::handle to, nb::handle shape,
                              nb::handle groups, nb::handle c0,
                              nb::handle dtype) {
  ConversionRequest request = {.from = Unwrap(ParseFormat(ReadString(from))),
                               .to = Unwrap(ParseFormat(ReadString(to))),
                               .groups = ReadInteger(groups)};
  if (!shape.is_none()) request.shape = ReadIntegers(shape);
  if (!c0.is_none()) request.c0 = ReadInteger(c0);
  if (!dtype.is_none()) request.type = Unwrap(ParseDataType(ReadString(dtype)));
  return request;
}

nb::object ConvertLayout(nb::handle array, const ConversionRequest& request,
                         nb::handle out, nb::handle threads) {
  const int64_t thread_count = ReadInteger(threads);
  const GeTensor source = Unwrap(ReadArray(array));
  const TensorConversion plan =
      Unwrap(TensorConversion::Plan(source.GetTensorDesc(), request));
  if (out.is_none()) {
    return ToPython(Unwrap(
        WithoutGil([&] { return api::Convert(plan, source, thread_count); })));
  }
  absl::StatusOr<GeTensor> target = ReadWritable(out);
  Unwrap(WithContext(target.status(), "out"));
  Unwrap(WithoutGil(
      [&] { return api::ConvertInto(plan, source, *target, thread_count); }));
  return nb::borrow(out);
}

nb::tuple ConvertedShape(nb::handle shape, const ConversionRequest& request) {
  const GeTensorDesc source(GeShape(ReadIntegers(shape)), FORMAT_ND,
                            request.type.value_or(DT_FLOAT));
  const TensorConversion plan = Unwrap(TensorConversion::Plan(source, request));
  nb::list dims;
  for (const int64_t dim : plan.target_desc().dims()) dims.append(dim);
  return nb::tuple(dims);
}

}  // namespace

void DefineLayouts(nb::module_& module) {
  const auto optional = nb::arg().none();
  const nb::class_<ConversionRequest> request(module, "ConversionRequest");
  module.def("conversion_request", ReadRequest, nb::arg(), nb::arg(), optional,
             nb::arg(), optional, optional);
  module.def("convert_layout", ConvertLayout, optional, nb::arg(), optional,
             nb::arg());
  module.def("converted_shape", ConvertedShape);
  module.def("set_capsule_type", SetCapsuleType);
}

}  // namespace ge::python
