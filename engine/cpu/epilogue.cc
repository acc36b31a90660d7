#include "engine/cpu/epilogue.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "engine/cpu/sweep.h"
#include "ir/ops/activations.h"
#include "ir/ops/contractions.h"

namespace ge::cpu {
namespace {

using ir::Node;
using ir::Value;

// Walks the nodes after the anchor for as long as each is all that reads the
// one before.
class Chain {
 public:
  explicit Chain(const Node& step) : members_(MembersOf(step)) {}

  const Node* next() const {
    const bool follows = taken_ < members_.size() &&
                         current().sole_consumer() == members_[taken_];
    return follows ? members_[taken_] : nullptr;
  }
  // What next() adds to the current value, if that is what it does.
  const Value* addend() const {
    if (next() == nullptr || !next()->Is<ir::Add>()) return nullptr;
    const Value* other =
        next()->operand(next()->operand(0) == &current() ? 1 : 0);
    return other->producer() == nullptr ? other : nullptr;
  }
  const Value& current() const { return *members_[taken_ - 1]->result(); }
  void Take() { ++taken_; }
  std::span<const Node* const> rest() const {
    return std::span(members_).subspan(taken_);
  }

 private:
  std::vector<const Node*> members_;
  size_t taken_ = 1;
};

// Whether `value` is a constant with an element for each column of `product`.
bool IsColumnBias(const Value* value, const Node& product) {
  if (value == nullptr || !value->constant() || !product.Is<ir::MatMul>() ||
      product.operand(1)->type.rank() < 2) {
    return false;
  }
  const ir::Dim columns = product.result()->type.dim(-1);
  return value->type.dim(-1) == columns &&
         value->type.ElementCount() == columns;
}

bool IsResidual(const Value* value, const Value& sum) {
  return value != nullptr && value->type.shape == sum.type.shape &&
         value->type.storage.has_value() == sum.type.storage.has_value();
}

}  // namespace

absl::StatusOr<Epilogue> Epilogue::Create(const Node& step,
                                          const KernelContext& context) {
  Epilogue epilogue;
  epilogue.threads_ = context.pool.threads();
  const Node& anchor = AnchorOf(step);
  Chain chain(step);

  if (const Value* bias = anchor.operand(2)) {
    GE_RETURN_IF_ERROR(epilogue.SetBias(*bias, context));
  } else if (IsColumnBias(chain.addend(), anchor)) {
    GE_RETURN_IF_ERROR(epilogue.SetBias(*chain.addend(), context));
    chain.Take();
  }
  if (const Value* residual = chain.addend();
      IsResidual(residual, chain.current())) {
    GE_ASSIGN_OR_RETURN(epilogue.residual_, Source::Of(*residual, step));
    epilogue.overwrites_residual_ =
        residual->is_input() && residual->uses().size() == 1;
    chain.Take();
  }
  if (chain.next() && epilogue.TakeClamp(*chain.next())) chain.Take();
  if (chain.next() && chain.next()->operands().size() == 1) {
    epilogue.activation_ = ToVectorOp(*chain.next(), context.isa);
    if (epilogue.activation_) chain.Take();
  }
  if (!chain.rest().empty()) {
    GE_ASSIGN_OR_RETURN(epilogue.rest_,
                        SweepProgram::Compile(step, chain.rest(), context.isa));
  }
  return epilogue;
}

absl::Status Epilogue::SetBias(const Value& bias,
                               const KernelContext& context) {
  GE_ASSIGN_OR_RETURN(const GeTensor plain, engine::ReadWeight(bias));
  const int64_t lanes = LanesOf(context.isa);
  GE_ASSIGN_OR_RETURN(
      bias_, Pack(plain, {Product(DimsOf(plain))},
                  {BlocksOf(0, lanes), WithinBlock(0, lanes)}, context));
  return absl::OkStatus();
}

bool Epilogue::TakeClamp(const Node& node) {
  if (node.Is<ir::Relu>()) {
    bounds_.min = 0;
    return true;
  }
  const auto* clip = node.As<ir::Clip>();
  if (clip == nullptr || std::isunordered(clip->min, clip->max)) return false;
  bounds_.min = static_cast<float>(clip->min);
  bounds_.max = static_cast<float>(clip->max);
  return true;
}

Finish Epilogue::FinishAt(const Frame& frame, int64_t column,
                          int64_t offset) const {
  Finish finish = bounds_;
  if (bias_) finish.bias = Floats(*bias_) + column;
  if (residual_) finish.addend = residual_->floats(frame) + offset;
  return finish;
}

void Epilogue::Activate(float* results, int64_t length, int64_t runs,
                        int64_t stride) const {
  if (!activation_) return;
  for (int64_t run = 0; run < runs; ++run, results += stride) {
    activation_->function({results}, activation_->parameters, length, results);
  }
}

absl::StatusOr<Launch> Epilogue::Complete(Launch launch,
                                          const ir::Operands& operands,
                                          const ir::Types& results) const {
  if (overwrites_residual_) {
    launch.aliases.push_back(
        {.kind = Alias::Kind::kOverwrite, .operand = *residual_->operand()});
  }
  if (!rest_) return launch;
  GE_ASSIGN_OR_RETURN(Launch sweep,
                      BindSweep(*rest_, threads_, operands, results));
  launch.scratch_bytes = std::max(launch.scratch_bytes, sweep.scratch_bytes);
  launch.run = [first = std::move(launch.run),
                second = std::move(sweep.run)](const Frame& frame) {
    GE_RETURN_IF_ERROR(first(frame));
    return second(frame);
  };
  return launch;
}

}  // namespace ge::cpu
