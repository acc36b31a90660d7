#include "api/core/runner.h"

#include <utility>

#include "api/core/tensors.h"

namespace ge::api {

void Runner::Trim() {
  outputs_.clear();
  state_.Trim();
  stateless_.Trim();
}

Runner::Call::~Call() {
  // Only a caller who gives targets has asked for runs that do not allocate.
  if (runner_.targets_.empty()) runner_.outputs_.clear();
  runner_.feeds_.Clear();
  runner_.targets_.clear();
  runner_.taken_.clear();
}

absl::Status Runner::Call::AddTarget(size_t output, const GeTensor& tensor) {
  if (HasTarget(output)) {
    return InvalidArgument("output ", Quoted(graph().outputs()[output].name),
                           " is given twice");
  }
  runner_.targets_.resize(graph().outputs().size());
  runner_.targets_[output] = tensor;
  return absl::OkStatus();
}

absl::Status Runner::Call::Run(engine::RunOptions options) {
  GE_ASSIGN_OR_RETURN(const ir::Arguments inputs, runner_.feeds_.Order());
  GE_ASSIGN_OR_RETURN(const bool uses_state, runner_.state_.IsNeededBy(inputs));
  options.targets = runner_.targets_;
  runner_.taken_.resize(graph().outputs().size());
  if (!uses_state) {
    return runner_.model_.RunInto(runner_.stateless_, inputs, options,
                                  runner_.outputs_);
  }
  GE_ASSIGN_OR_RETURN(lent_, runner_.state_.RunAndLend(inputs, options));
  return absl::OkStatus();
}

bool Runner::Call::HasTarget(size_t output) const {
  return !runner_.targets_.empty() && runner_.targets_[output].has_value();
}

absl::StatusOr<ir::Datum> Runner::Call::Take(size_t output) {
  if (HasTarget(output)) return runner_.targets_[output];
  ir::Datum& taken = runner_.taken_[output];
  if (!taken.has_value()) {
    taken = lent_.empty() ? std::exchange(runner_.outputs_[output], {})
                          : OwnCopyOf(lent_[output]);
  }
  if (taken.is_sequence()) {
    return Unimplemented("output ", Quoted(graph().outputs()[output].name),
                         " is a sequence; C and C++ take only tensors");
  }
  if (taken.is_tensor()) SetSizeFromData(taken.tensor());
  return taken;
}

}  // namespace ge::api
