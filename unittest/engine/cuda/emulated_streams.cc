#include "unittest/engine/cuda/emulated_streams.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/status.h"

namespace ge::cuda {

EmulatedStreams::EmulatedStreams() { streams_[DefaultStream()] = {}; }

Stream EmulatedStreams::Create(bool blocking) {
  auto* const stream = reinterpret_cast<Stream>(0x1000 + streams_.size());
  streams_[stream].is_blocking = blocking;
  return stream;
}

void EmulatedStreams::Destroy(Stream stream) {
  if (const auto state = Find(stream); state.ok())
    (*state)->is_destroyed = true;
}

absl::StatusOr<uint64_t> EmulatedStreams::Id(Stream stream) {
  GE_ASSIGN_OR_RETURN(const State* state, Find(stream));
  if (state->capture)
    return BreakCaptures("a capturing stream was asked its id");
  return reinterpret_cast<uint64_t>(stream);
}

absl::Status EmulatedStreams::Break(std::string rule) {
  return Internal(broken_rules.emplace_back(std::move(rule)));
}

void EmulatedStreams::RuinCaptures() {
  for (auto& [stream, state] : streams_)
    state.is_ruined = state.capture.has_value();
}

absl::Status EmulatedStreams::BreakCaptures(std::string rule) {
  RuinCaptures();
  return Break(std::move(rule));
}

absl::StatusOr<EmulatedStreams::State*> EmulatedStreams::Find(Stream stream) {
  const auto found = streams_.find(stream);
  if (found == streams_.end() || found->second.is_destroyed) {
    return Break("a stream was used that does not exist, or no longer");
  }
  const auto blocks_default = [](const auto& entry) {
    return entry.second.capture && entry.second.is_blocking;
  };
  if (stream == DefaultStream() &&
      std::ranges::any_of(streams_, blocks_default)) {
    return BreakCaptures(
        "the default stream was used while a blocking one captures");
  }
  return &found->second;
}

bool EmulatedStreams::is_any_capturing() const {
  return std::ranges::any_of(streams_, [](const auto& entry) {
    return entry.second.capture.has_value();
  });
}

void EmulatedStreams::Append(State& stream, Work work,
                             std::shared_ptr<Task> after) {
  auto task = std::make_shared<Task>(
      Task{std::move(work), {stream.last, std::move(after)}});
  State& legacy = streams_[DefaultStream()];
  if (stream.is_blocking) task->after.push_back(legacy.last);
  for (const auto& [handle, other] : streams_) {
    if (&stream == &legacy && other.is_blocking)
      task->after.push_back(other.last);
  }
  stream.last = std::move(task);
}

absl::Status EmulatedStreams::Finish(const std::shared_ptr<Task>& task) {
  absl::Status status;
  for (std::vector stack = {task}; !stack.empty();) {
    const std::shared_ptr<Task> top = stack.back();
    if (top && !top->after.empty()) {
      stack.push_back(std::move(top->after.back()));
      top->after.pop_back();
      continue;
    }
    stack.pop_back();
    if (!top || std::exchange(top->is_done, true) || !top->work) continue;
    status.Update(std::exchange(top->work, nullptr)());
  }
  return status;
}

absl::Status EmulatedStreams::Queue(Stream stream, Work work) {
  GE_ASSIGN_OR_RETURN(State* const state, Find(stream));
  if (state->is_ruined) return Internal("the capture has been invalidated");
  if (state->capture) {
    state->capture->push_back(std::move(work));
  } else {
    Append(*state, std::move(work));
  }
  return absl::OkStatus();
}

Event EmulatedStreams::NewEvent() { return std::make_shared<EventState>(); }

absl::Status EmulatedStreams::Record(Stream stream, const Event& event) {
  GE_ASSIGN_OR_RETURN(State* const state, Find(stream));
  if (!state->capture) Append(*state, nullptr);
  StateOf(event) = {state->last, state->capture.has_value()};
  return absl::OkStatus();
}

absl::Status EmulatedStreams::Wait(Stream stream, const Event& event) {
  GE_ASSIGN_OR_RETURN(State* const state, Find(stream));
  const auto& [task, is_captured] = StateOf(event);
  if (task && is_captured != state->capture.has_value()) {
    return BreakCaptures("a wait crossed the border of a capture");
  }
  if (!state->capture) Append(*state, nullptr, task);
  return absl::OkStatus();
}

bool EmulatedStreams::IsDone(const Event& event) {
  const std::shared_ptr<Task>& task = StateOf(event).task;
  return !task || task->is_done;
}

absl::Status EmulatedStreams::CheckUnsafeCall(const char* call) {
  if (is_relaxed || !is_any_capturing()) return absl::OkStatus();
  return BreakCaptures(StrCat(call, " was called during a capture"));
}

absl::Status EmulatedStreams::SynchronizeEvent(const Event& event) {
  GE_RETURN_IF_ERROR(CheckUnsafeCall("cudaEventSynchronize"));
  if (StateOf(event).is_captured)
    return BreakCaptures("the host waited for a captured event");
  return Finish(StateOf(event).task);
}

absl::Status EmulatedStreams::SynchronizeStream(Stream stream) {
  GE_RETURN_IF_ERROR(CheckUnsafeCall("cudaStreamSynchronize"));
  GE_ASSIGN_OR_RETURN(const State* state, Find(stream));
  if (state->capture)
    return BreakCaptures("the host waited for a capturing stream");
  return Finish(state->last);
}

absl::Status EmulatedStreams::SynchronizeDevice() {
  if (is_any_capturing())
    return BreakCaptures("the device was synchronised during a capture");
  return Drain();
}

absl::Status EmulatedStreams::Drain() {
  absl::Status status;
  for (const auto& [stream, state] : std::views::reverse(streams_)) {
    status.Update(Finish(state.last));
  }
  return status;
}

bool EmulatedStreams::is_idle() const {
  return std::ranges::all_of(streams_, [](const auto& entry) {
    return !entry.second.last || entry.second.last->is_done;
  });
}

absl::Status EmulatedStreams::BeginCapture(Stream stream) {
  GE_ASSIGN_OR_RETURN(State* const state, Find(stream));
  if (state->capture || stream == DefaultStream()) {
    return Break("a stream was captured that cannot be");
  }
  state->capture.emplace();
  return absl::OkStatus();
}

absl::StatusOr<Recording> EmulatedStreams::EndCapture(Stream stream) {
  GE_ASSIGN_OR_RETURN(State* const state, Find(stream));
  std::optional<std::vector<Work>> captured =
      std::exchange(state->capture, std::nullopt);
  if (!captured) return Break("a capture was ended that had not begun");
  if (std::exchange(state->is_ruined, false)) {
    return Internal("the capture has been invalidated");
  }
  return std::make_shared<std::vector<Work>>(*std::move(captured));
}

absl::StatusOr<bool> EmulatedStreams::IsCapturing(Stream stream) {
  GE_ASSIGN_OR_RETURN(const State* state, Find(stream));
  return state->capture.has_value();
}

absl::Status EmulatedStreams::Replay(Stream stream,
                                     const Recording& recording) {
  GE_ASSIGN_OR_RETURN(State* const state, Find(stream));
  if (state->capture)
    return BreakCaptures("a graph was launched during a capture");
  for (const Work& work : *static_cast<std::vector<Work>*>(recording.get())) {
    Append(*state, work);
  }
  return absl::OkStatus();
}

}  // namespace ge::cuda
