#include "engine/cpu/gemm/epilogue.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/memory.h"
#include "engine/cpu/gemm/byte_grid.h"
#include "engine/cpu/gemm/byte_table.h"
#include "engine/cpu/sweep/sweep.h"
#include "engine/kernel/epilogue.h"
#include "ir/ops/block_quantized.h"
#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/quantization.h"

namespace ge::cpu {
namespace {

using ir::Node;
using ir::Value;

// The axis of the anchor's result, from the end, that holds its columns or
// channels. A product with a vector has none.
std::optional<int64_t> ColumnAxisOfSums(const Node& anchor) {
  if (anchor.operand(1)->type.rank() < 2) return std::nullopt;
  return anchor.result()->type.storage ? -3 : -1;
}

// Whether arithmetic in registers costs less than looking `node` up.
bool IsCheaperThanTable(const Node* node) {
  return node->Is<ir::Quantize>() || node->Is<ir::Dequantize>() ||
         engine::AsClamp(node->op());
}

}  // namespace

// Walks the nodes after the anchor for as long as each is all that reads the
// one before.
class Epilogue::Chain {
 public:
  Chain(const Node& step, const Node& anchor)
      : step_(step), anchor_(anchor), current_(anchor.result()) {
    const std::vector<const Node*> members = MembersOf(step);
    const auto first = std::ranges::find(members, &anchor) + 1;
    rest_.assign(first,
                 std::find_if(first, members.end(), [](const Node* node) {
                   return node->Is<ir::Conv>();
                 }));
  }

  const Node& step() const { return step_; }
  const Node& anchor() const { return anchor_; }
  const Value& current() const { return *current_; }
  const Node* next() const {
    const Node* reader = current_->sole_consumer();
    return std::ranges::count(rest_, reader) > 0 ? reader : nullptr;
  }
  const std::vector<const Node*>& rest() const { return rest_; }

  void Take(const Node* node) {
    current_ = node->result();
    std::erase(rest_, node);
  }
  void Take() { Take(next()); }

 private:
  const Node& step_;
  const Node& anchor_;
  const Value* current_;
  std::vector<const Node*> rest_;
};

absl::StatusOr<Epilogue> Epilogue::Create(const Node& step, const Node& anchor,
                                          const KernelContext& context) {
  Epilogue epilogue;
  epilogue.threads_ = context.pool.threads();
  Chain chain(step, anchor);
  epilogue.of_bytes_ = chain.current().type.dtype == DT_INT32;
  if (epilogue.of_bytes_) GE_RETURN_IF_ERROR(epilogue.TakeScales(chain));
  if (chain.current().type.dtype == DT_FLOAT) {
    GE_RETURN_IF_ERROR(epilogue.TakeBias(chain, context));
    epilogue.TakeFakeQuantize(chain);
    GE_RETURN_IF_ERROR(epilogue.TakeResidual(chain));
    epilogue.TakeClamp(chain);
    GE_RETURN_IF_ERROR(epilogue.TakeQuantize(chain));
    epilogue.TakeActivation(chain, context.isa());
  }
  epilogue.stored_type_ = chain.current().type.dtype;
  if (!chain.rest().empty()) {
    GE_ASSIGN_OR_RETURN(epilogue.rest_,
                        SweepCode::Compile(step, chain.rest(), context.isa()));
  }
  return epilogue;
}

absl::Status Epilogue::TakeScales(Chain& chain) {
  const Node* cast = chain.next();
  if (cast == nullptr || !cast->Is<ir::Cast>() ||
      cast->result()->type.dtype != DT_FLOAT) {
    return absl::OkStatus();
  }
  chain.Take();
  requantization_.type = Requantization::Type::kFloat32;
  const Node* product = chain.next();
  if (product == nullptr || !product->Is<ir::Mul>()) return absl::OkStatus();
  const Value* scales =
      product->operand(product->operand(0) == &chain.current() ? 1 : 0);
  const bool vary = scales->type.ElementCount() != 1;
  const std::optional<int64_t> axis = ColumnAxisOfSums(chain.anchor());
  if (scales->producer() != nullptr ||
      (vary &&
       !(axis && engine::IsPerColumn(*scales, chain.current().type, *axis)))) {
    return absl::OkStatus();
  }
  requantization_.scales_vary = vary;
  GE_ASSIGN_OR_RETURN(scales_, Source::Of(*scales, chain.step()));
  chain.Take();
  return absl::OkStatus();
}

absl::Status Epilogue::TakeBias(Chain& chain, const KernelContext& context) {
  const Value* bias = of_bytes_ || chain.anchor().Is<ir::BlockQuantizedMatMul>()
                          ? nullptr
                          : chain.anchor().operand(2);
  if (bias == nullptr) {
    const std::optional<int64_t> axis = ColumnAxisOfSums(chain.anchor());
    if (!axis || chain.next() == nullptr) return absl::OkStatus();
    bias = engine::BiasAddedBy(*chain.next(), chain.current(), *axis);
    if (bias == nullptr || !bias->constant()) return absl::OkStatus();
    chain.Take();
  }
  GE_ASSIGN_OR_RETURN(const GeTensor plain, engine::ReadWeight(*bias));
  const int64_t lanes = LanesOf(context.isa());
  GE_ASSIGN_OR_RETURN(
      bias_, Pack(plain, {Product(DimsOf(plain))},
                  {BlocksOf(0, lanes), WithinBlock(0, lanes)}, context));
  return absl::OkStatus();
}

void Epilogue::TakeFakeQuantize(Chain& chain) {
  const std::optional<ByteGrid> there = GridOfQuantize(chain.next());
  if (!of_bytes_ || !there) return;
  const Value& byte = *chain.next()->result();
  const std::optional<ByteGrid> back = GridOfDequantize(byte.sole_consumer());
  if (!back || back->zero != there->zero ||
      !std::ranges::all_of(FunctionOfByte(byte, chain.rest()),
                           IsCheaperThanTable)) {
    return;
  }
  requantization_.unit = there->scale;
  requantization_.rounding = {-there->zero, 255 - there->zero, back->scale};
  chain.Take();
  chain.Take();
}

absl::Status Epilogue::TakeResidual(Chain& chain) {
  const Node* sum = chain.next();
  const Value* residual =
      sum ? engine::ResidualAddedBy(*sum, chain.current()) : nullptr;
  if (residual == nullptr) return absl::OkStatus();
  if (const Node* producer = residual->producer()) {
    const std::optional<ByteGrid> grid = GridOfDequantize(producer);
    if (!of_bytes_ || !grid || grid->is_signed || !residual->sole_consumer() ||
        producer->operand(0)->producer() != nullptr) {
      return absl::OkStatus();
    }
    residual_is_bytes_ = true;
    requantization_.addend_scale = grid->scale;
    requantization_.addend_zero = grid->zero;
    residual = producer->operand(0);
    chain.Take(producer);
  }
  GE_ASSIGN_OR_RETURN(residual_, Source::Of(*residual, chain.step()));
  overwrites_residual_ = residual->is_input() && residual->uses().size() == 1;
  chain.Take(sum);
  return absl::OkStatus();
}

void Epilogue::TakeClamp(Chain& chain) {
  if (chain.next() == nullptr) return;
  const auto clamp = engine::AsClamp(chain.next()->op());
  if (!clamp) return;
  requantization_.finish.min = static_cast<float>(clamp->min);
  requantization_.finish.max = static_cast<float>(clamp->max);
  chain.Take();
}

absl::Status Epilogue::TakeQuantize(Chain& chain) {
  const std::optional<ByteGrid> grid = GridOfQuantize(chain.next());
  if (!of_bytes_ || !grid) return absl::OkStatus();
  chain.Take();
  EndInBytes(*grid, requantization_);

  const Value& byte = chain.current();
  const std::vector<const Node*> function = FunctionOfByte(byte, chain.rest());
  if (function.empty()) return absl::OkStatus();
  GE_ASSIGN_OR_RETURN(table_, Tabulate(byte, function));
  for (const Node* node : function) chain.Take(node);
  return absl::OkStatus();
}

void Epilogue::TakeActivation(Chain& chain, Isa isa) {
  const Node* next = chain.next();
  if (next == nullptr || chain.current().type.dtype != DT_FLOAT ||
      !engine::IsActivation(*next, chain.current())) {
    return;
  }
  activation_ = ToVectorOp(*next, isa);
  if (activation_) chain.Take();
}

Finish Epilogue::FinishAt(const Frame& frame, int64_t column,
                          int64_t offset) const {
  Finish finish = requantization_.finish;
  if (bias_) finish.bias = Floats(*bias_) + column;
  if (residual_ && !residual_is_bytes_) {
    finish.addend = residual_->floats(frame) + offset;
  }
  return finish;
}

Requantization Epilogue::RequantizationAt(const Frame& frame, int64_t column,
                                          int64_t offset) const {
  static constexpr float kOne = 1;
  Requantization how = requantization_;
  how.scales =
      scales_ ? scales_->floats(frame) + (how.scales_vary ? column : 0) : &kOne;
  how.finish = FinishAt(frame, column, offset);
  if (residual_is_bytes_) how.byte_addend = residual_->bytes(frame) + offset;
  if (table_) how.table = &*table_;
  how.result = frame.results[0] + offset * how.element_size();
  return how;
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
  // What the result has no room for waits in scratch memory.
  const int64_t size = ElementSize(stored_type_);
  const int64_t sums_bytes =
      results[0].dtype == DT_FLOAT && size == kFloatBytes
          ? 0
          : RoundUp(Product(StoredDims(results[0])) * size, kAlignment);
  launch.scratch_bytes =
      sums_bytes + std::max(launch.scratch_bytes, sweep.scratch_bytes);
  launch.run = [first = std::move(launch.run), second = std::move(sweep.run),
                sums_bytes](const Frame& frame) {
    const std::array results = {
        frame.results[0], sums_bytes > 0 ? frame.scratch : frame.results[0]};
    Frame part = frame;
    part.scratch += sums_bytes;
    part.results = std::span(results).last(1);
    GE_RETURN_IF_ERROR(first(part));
    part.results = results;
    return second(part);
  };
  return launch;
}

}  // namespace ge::cpu
