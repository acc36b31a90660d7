#ifndef GEARSHIFT_API_CORE_SESSION_STATE_H_
#define GEARSHIFT_API_CORE_SESSION_STATE_H_

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "api/core/compiled.h"
#include "base/status.h"
#include "engine/state/stateful_session.h"

namespace ge::api {

// Refuses a parallel model, and a capacity or cache type that cannot be.
absl::Status CheckStateOptions(const Compiled& model,
                               const engine::StateOptions& options);

// A copy of what a session has lent.
ir::Datum OwnCopyOf(const ir::Datum& lent);

// The state of a session, as the fronts hold it. It takes no memory until it is
// used, so a program that feeds the state itself pays nothing for it.
class SessionState {
 public:
  // With any option set, it is opened at once.
  static absl::StatusOr<SessionState> Create(Compiled model,
                                             engine::StateOptions options);
  absl::StatusOr<SessionState> Copy() const;
  // Gives back the working memory. The state stays.
  void Trim();

  // Prepares the state, if that is still to do. Fails if the model has none.
  absl::Status Open();

  const std::vector<engine::StatePair>& pairs() const { return pairs_; }
  // Both are 0 until the state is opened.
  int64_t length() const { return session_ ? session_->length() : 0; }
  int64_t capacity() const { return session_ ? session_->capacity() : 0; }

  // Whether a run on `inputs` leaves the state's inputs to the session. Fails
  // if it feeds only some.
  absl::StatusOr<bool> IsNeededBy(ir::Arguments inputs) const;
  // Advances the state. The outputs are the caller's own, and those that are
  // state have no value.
  absl::StatusOr<ir::Data> Run(ir::Arguments inputs,
                               const engine::RunOptions& options);
  // The same with outputs that are valid only until the next call.
  absl::StatusOr<ir::Arguments> RunAndLend(ir::Arguments inputs,
                                           const engine::RunOptions& options);

  void Reset();
  absl::Status Rewind(int64_t length);
  // Copies, in the order of pairs().
  absl::StatusOr<ir::Data> Read();
  // `inputs` are in the model's order. All of the state's, and no others, must
  // have a value.
  absl::Status Write(ir::Arguments inputs);

 private:
  SessionState(Compiled model, engine::StateOptions options)
      : model_(std::move(model)), options_(std::move(options)) {}

  absl::Status SetPairs(std::vector<engine::StatePair> pairs);
  absl::Status RefuseTargetsForState(ir::Arguments targets) const;

  Compiled model_;
  engine::StateOptions options_;
  std::vector<engine::StatePair> pairs_;
  std::vector<size_t> positions_;  // Of each pair's input.
  std::unique_ptr<engine::StatefulSession> session_;
  ir::Data lent_;
};

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_SESSION_STATE_H_
