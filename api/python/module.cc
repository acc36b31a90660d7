#include "api/python/arrays.h"
#include "api/python/border.h"
#include "api/python/device_tensors.h"
#include "base/processor.h"

namespace ge::python {

// gearshift/_native.pyi declares what is defined here.
NB_MODULE(_native, module) {
  // Objects that a daemon thread holds at exit are no leak of ours.
  nb::set_leak_warnings(false);
  ImportNumpy();
  DefineError(module);
  DefineGraph(module);
  DefineModel(module);
  DefineSession(module);
  DefineGenerator(module);
  DefineDeviceTensor(module);
  DefineBuilder(module);
  DefineViews(module);
  DefineEditor(module);
  DefineReports(module);
  DefineExtensions(module);
  DefineLayouts(module);
  DefineLogging(module);
  module.attr("VERSION") = GEARSHIFT_VERSION;
  module.def("instruction_set",
             [] { return ToPython(ToString(DefaultIsa())); });
}

}  // namespace ge::python
