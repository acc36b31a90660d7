#ifndef GEARSHIFT_UNITTEST_ENGINE_CUDA_EMULATED_STREAMS_H_
#define GEARSHIFT_UNITTEST_ENGINE_CUDA_EMULATED_STREAMS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/cuda/runtime.h"

namespace ge::cuda {

// CUDA's streams, events and capture, with their rules. Work runs only once the
// host waits for it or for something that follows it. So a missing wait, by the
// host or between streams, gives a wrong result every time.
class EmulatedStreams {
 public:
  using Work = std::function<absl::Status()>;

  EmulatedStreams();

  Stream Create(bool blocking);
  // What is queued on it still runs.
  void Destroy(Stream stream);
  absl::StatusOr<uint64_t> Id(Stream stream);

  absl::Status Queue(Stream stream, Work work);

  static Event NewEvent();
  absl::Status Record(Stream stream, const Event& event);
  absl::Status Wait(Stream stream, const Event& event);
  static bool IsDone(const Event& event);

  absl::Status SynchronizeEvent(const Event& event);
  absl::Status SynchronizeStream(Stream stream);
  absl::Status SynchronizeDevice();
  // Runs all that is queued, the newest stream's first, as freeing memory does.
  absl::Status Drain();
  bool is_idle() const;

  absl::Status BeginCapture(Stream stream);
  absl::StatusOr<Recording> EndCapture(Stream stream);
  absl::StatusOr<bool> IsCapturing(Stream stream);
  absl::Status Replay(Stream stream, const Recording& recording);
  // Stands for a call that CUDA forbids during any capture, unless the calling
  // thread is in the relaxed mode.
  absl::Status CheckUnsafeCall(const char* call);
  // As another thread's forbidden call does.
  void RuinCaptures();

  // Notes a broken rule, and gives the error for it.
  absl::Status Break(std::string rule);

  bool is_relaxed = true;
  std::vector<std::string> broken_rules;

 private:
  struct Task {
    Work work;
    std::vector<std::shared_ptr<Task>> after;
    bool is_done = false;
  };
  struct State {
    bool is_blocking = false;
    bool is_destroyed = false;
    std::shared_ptr<Task> last;
    std::optional<std::vector<Work>> capture;
    bool is_ruined = false;
  };
  struct EventState {
    std::shared_ptr<Task> task;
    bool is_captured = false;
  };

  static EventState& StateOf(const Event& event) {
    return *static_cast<EventState*>(event.get());
  }
  absl::StatusOr<State*> Find(Stream stream);
  bool is_any_capturing() const;
  absl::Status BreakCaptures(std::string rule);
  void Append(State& stream, Work work, std::shared_ptr<Task> after = nullptr);
  static absl::Status Finish(const std::shared_ptr<Task>& task);

  std::map<Stream, State> streams_;
};

}  // namespace ge::cuda

#endif  // GEARSHIFT_UNITTEST_ENGINE_CUDA_EMULATED_STREAMS_H_
