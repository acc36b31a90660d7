#include "api/python/run_watch.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace ge::python {
namespace {

// A busy Python thread may keep the GIL for 5 ms each time that we ask.
constexpr auto kInterval = std::chrono::milliseconds(50);

}  // namespace

RunWatch::RunWatch(nb::handle cancelled) : cancelled_(cancelled) {
  if (cancelled.is_none()) {
    next_ask_ = Clock::now() + kInterval;
  } else if (PyCallable_Check(cancelled.ptr()) == 0) {
    Raise(
        InvalidArgument("expected a function for cancelled, such as the is_set "
                        "of an Event, got ",
                        nb::inst_name(cancelled).c_str()));
  }
}

bool RunWatch::ShouldStop() {
  if (Clock::now() < next_ask_) return false;
  bool stop = false;
  // Only the main thread handles signals.
  // The wheels are for a glibc that has no gettid().
  if (!cancelled_.is_none() || syscall(SYS_gettid) == getpid()) {
    RetakeGil(thread_);
    stop = AskPython();
    PyEval_SaveThread();
  }
  next_ask_ = Clock::now() + kInterval;
  return stop;
}

bool RunWatch::AskPython() const {
  if (PyErr_CheckSignals() != 0) return true;
  if (cancelled_.is_none()) return false;
  return ParkAtExit([&] {
    PyObject* const answer = PyObject_CallNoArgs(cancelled_.ptr());
    const bool stop = answer == nullptr || PyObject_IsTrue(answer) != 0;
    Py_XDECREF(answer);
    return stop;
  });
}

}  // namespace ge::python
