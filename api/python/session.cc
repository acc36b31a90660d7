#include <algorithm>
#include <utility>
#include <vector>

#include "api/core/session_state.h"
#include "api/python/arrays.h"
#include "api/python/border.h"
#include "api/python/model.h"
#include "api/python/run_watch.h"

namespace ge::python {
namespace {

// The native half of gearshift.Session.
class SessionHandle {
 public:
  SessionHandle(NamedModel model, api::SessionState state)
      : model_(std::move(model)), state_(std::move(state)) {
    for (const ir::Output& output : model_.graph().outputs()) {
      is_state_.push_back(std::ranges::count(state_.pairs(), output.name,
                                             &engine::StatePair::output) > 0);
    }
  }

  nb::dict Run(nb::handle feeds, nb::handle out, nb::handle timeout,
               nb::handle cancelled, nb::handle memory_limit) {
    const Exclusive lock = Lock();
    const Targets targets = model_.ReadTargets(out);
    RunWatch watch(cancelled);
    const engine::RunOptions options = {
        .timeout_seconds = ReadTimeout(timeout),
        .cancelled = [&watch] { return watch.ShouldStop(); },
        .memory_limit = ReadMemoryLimit(memory_limit),
        .targets = targets.tensors};
    const ir::Data inputs = model_.ReadInputs(feeds);
    const ir::Data outputs =
        UnwrapWatched(WithoutGil([&] { return state_.Run(inputs, options); }));
    nb::dict named;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (const nb::handle array = targets.ArrayFor(i)) {
        named[model_.output_name(i)] = array;
      } else if (!is_state_[i]) {
        named[model_.output_name(i)] = ToPython(outputs[i]);
      }
    }
    return named;
  }

  void Reset() {
    const Exclusive lock = Lock();
    state_.Reset();
  }

  void Rewind(nb::handle length) {
    const Exclusive lock = Lock();
    Unwrap(state_.Rewind(ReadInteger(length)));
  }

  SessionHandle* Copy() {
    const Exclusive lock = Lock();
    return new SessionHandle(model_,
                             Unwrap(WithoutGil([&] { return state_.Copy(); })));
  }

  int64_t Length() {
    const Exclusive lock = Lock();
    return state_.length();
  }

  int64_t capacity() const { return state_.capacity(); }

  nb::dict Read() {
    const Exclusive lock = Lock();
    const ir::Data state = Unwrap(WithoutGil([&] { return state_.Read(); }));
    nb::dict named;
    for (size_t i = 0; i < state.size(); ++i) {
      named[ToPython(state_.pairs()[i].input)] = ToPython(state[i]);
    }
    return named;
  }

  void Write(nb::handle state) {
    const Exclusive lock = Lock();
    const ir::Data inputs = model_.ReadInputs(state);
    Unwrap(WithoutGil([&] { return state_.Write(inputs); }));
  }

 private:
  Exclusive Lock() { return {busy_, "session"}; }

  NamedModel model_;
  api::SessionState state_;
  std::vector<bool> is_state_;  // By output.
  bool busy_ = false;
};

void CreateSession(SessionHandle* self, nb::handle given, const nb::dict& pairs,
                   nb::handle capacity, nb::handle cache_dtype) {
  const NamedModel& model = ReadModel(given);
  engine::StateOptions options = ReadCacheOptions(capacity, cache_dtype);
  for (const auto [input, output] : pairs) {
    options.pairs.push_back({ReadString(input), ReadString(output)});
  }
  api::SessionState opened =
      Unwrap(WithoutGil([&]() -> absl::StatusOr<api::SessionState> {
        GE_ASSIGN_OR_RETURN(
            api::SessionState state,
            api::SessionState::Create(model.compiled(), options));
        GE_RETURN_IF_ERROR(state.Open());
        return state;
      }));
  new (self) SessionHandle(model, std::move(opened));
}

}  // namespace

void DefineSession(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<SessionHandle>(module, "Session")
      .def("__init__", CreateSession, any, nb::arg(), any, any)
      .def("run", &SessionHandle::Run, any, any, any, any, any)
      .def("reset", &SessionHandle::Reset)
      .def("rewind", &SessionHandle::Rewind, any)
      .def("copy", &SessionHandle::Copy)
      .def("length", &SessionHandle::Length)
      .def("capacity", &SessionHandle::capacity)
      .def("read", &SessionHandle::Read)
      .def("write", &SessionHandle::Write, any);
}

}  // namespace ge::python
