#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "api/python/arrays.h"
#include "api/python/border.h"
#include "api/python/device_tensors.h"
#include "base/isa.h"
#include "base/logging.h"

namespace ge::python {
namespace {

void SetLogLevelByName(nb::handle level) {
  constexpr std::array<std::string_view, 5> kNames = {
      "debug", "info", "warning", "error", "off"};
  const std::string name = ReadString(level);
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    Raise(InvalidArgument("expected one of the log levels ",
                          StrJoin(kNames, ", "), ", got ", Quoted(name)));
  }
  SetLogLevel(static_cast<LogLevel>(found - kNames.begin()));
}

}  // namespace

// gearshift/_native.pyi declares what is defined here.
NB_MODULE(_native, module) {
  // Objects that a daemon thread holds at exit are no leak of ours.
  nb::set_leak_warnings(false);
  ImportNumpy();
  DefineError(module);
  DefineGraph(module);
  DefineModel(module);
  DefineDeviceTensor(module);
  DefineBuilder(module);
  DefineLayouts(module);
  module.attr("VERSION") = GEARSHIFT_VERSION;
  module.def("instruction_set",
             [] { return ToPython(ToString(DefaultIsa())); });
  module.def("set_log_level", SetLogLevelByName);
}

}  // namespace ge::python
