#ifndef GEARSHIFT_API_PYTHON_RUN_WATCH_H_
#define GEARSHIFT_API_PYTHON_RUN_WATCH_H_

#include <chrono>

#include "api/python/border.h"

namespace ge::python {

// Lets Python stop a run that has let go of the GIL: by a signal handler that
// raises, as that of Ctrl-C does, or by the caller's function.
class RunWatch {
 public:
  // `cancelled` is a callable or None, and must outlive this.
  explicit RunWatch(nb::handle cancelled);

  // Without the GIL, which it takes now and then. It leaves what Python raises
  // pending, and is then true.
  bool ShouldStop();

 private:
  using Clock = std::chrono::steady_clock;

  bool AskPython() const;

  nb::handle cancelled_;
  PyThreadState* thread_ = PyThreadState_Get();
  Clock::time_point next_ask_;
};

}  // namespace ge::python

#endif  // GEARSHIFT_API_PYTHON_RUN_WATCH_H_
