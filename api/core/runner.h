#ifndef GEARSHIFT_API_CORE_RUNNER_H_
#define GEARSHIFT_API_CORE_RUNNER_H_

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "api/core/compiled.h"
#include "api/core/feeds.h"
#include "api/core/labels.h"
#include "api/core/session_state.h"
#include "base/status.h"
#include "engine/compile/session.h"
#include "graph/datum.h"

namespace ge::api {

// A session of the C and C++ APIs. It runs a model with or without its state,
// and keeps every list that a run needs, so that runs into the caller's memory
// allocate nothing. The model and the formats must outlive it.
class Runner {
 public:
  class Call;

  Runner(const Compiled& model, std::span<const InputFormat> formats,
         SessionState state)
      : model_(model),
        stateless_(model.model()),
        state_(std::move(state)),
        feeds_(model.graph(), formats) {}

  engine::Session& stateless() { return stateless_; }
  SessionState& state() { return state_; }

  // Gives back the working memory. The state stays.
  void Trim();

 private:
  const Compiled& model_;
  engine::Session stateless_;
  SessionState state_;
  Feeds feeds_;
  // These two are indexed by output, and are empty between calls.
  ir::Data targets_;
  ir::Data taken_;
  // What the last stateless run gave and nobody took, to be written over.
  ir::Data outputs_;
};

// One run: add its inputs and targets, run it, and take the outputs. When it is
// destroyed, the runner holds nothing of the caller's.
class Runner::Call {
 public:
  explicit Call(Runner& runner) : runner_(runner) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  const ir::Graph& graph() const { return runner_.model_.graph(); }

  // `name` must outlive the call.
  void AddInput(std::string_view name, const GeTensor& tensor) {
    runner_.feeds_.Add(name, tensor);
  }
  absl::Status AddTarget(size_t output, const GeTensor& tensor);
  absl::Status Run(engine::RunOptions options);

  bool HasTarget(size_t output) const;
  // The output's target, or else a tensor of the caller's own with its size
  // set. It has no value if the output is state or an empty optional.
  absl::StatusOr<ir::Datum> Take(size_t output);

 private:
  Runner& runner_;
  ir::Arguments lent_;  // The outputs of a run that used the state.
};

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_RUNNER_H_
