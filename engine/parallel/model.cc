#include "engine/parallel/model.h"

#include <xxhash.h>

#include <algorithm>
#include <new>
#include <set>

#include "base/fork.h"
#include "base/memory.h"
#include "base/processor.h"
#include "base/strings.h"
#include "engine/compile/devices.h"
#include "engine/compile/passes.h"
#include "engine/cpu/passes/passes.h"
#include "engine/kernel/option_table.h"
#include "engine/parallel/collective_kernels.h"
#include "engine/parallel/gpus.h"
#include "engine/parallel/inputs.h"
#include "graph/stored_constant.h"
#include "ir/emit.h"
#include "ir/ops/reductions.h"
#include "ir/passes/rewriter.h"
#include "ir/passes/shape_utils.h"
#include "ir/sharding/collectives.h"
#include "ir/sharding/shard.h"
#include "ir/text.h"
#include "ir/unsupported.h"
#include "ir/verifier.h"

namespace ge::parallel {
namespace {

// A rank that runs out of memory must still come to the next meeting.
template <typename Body>
auto CatchingNoMemory(const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return ResourceExhausted("out of memory");
  }
}

// ReduceMax(x, axes=[0,1]) => ReduceMax(ReduceMax(x, axes=[1]), axes=[0])
//
// Ranks then gather a number for each row, not the rows. Dynamic quantisation
// has two of these before every product.
void ReduceWithinRowsFirst(ir::Node& root, ir::Rewriter& rewriter) {
  if (!root.Is<ir::ReduceMax>() && !root.Is<ir::ReduceMin>()) return;
  const auto axes = ir::passes::ReducedAxes(root);
  if (!axes || axes->size() < 2 || axes->front() != 0) return;
  const ir::Reduction whole = *AsReduction(root.op());
  ir::Builder& b = rewriter.builder();
  const auto reduce = [&](ir::Value* x, std::vector<int64_t> along) {
    const ir::Reduction step = {whole.how, std::move(along),
                                /*keep_dims=*/true};
    return b.EmitAll(MakeOp(step), {x})[0];
  };
  ir::Value* rows = reduce(root.operand(0), {axes->begin() + 1, axes->end()});
  ir::Value* all = reduce(rows, {0});
  rewriter.Replace(whole.keep_dims ? all : ir::emit::Squeeze(b, all, *axes));
}

// Of every weight that has data. None of them stays in memory for this.
absl::StatusOr<uint64_t> HashWeights(const ir::Graph& graph) {
  uint64_t hash = 0;
  absl::Status status;
  const auto add = [&](const ir::ConstantPtr& weight, std::string_view name) {
    if (weight == nullptr || !weight->has_data()) return;
    const absl::StatusOr<Buffer> data = PeekAt(weight);
    if (!data.ok()) {
      return status.Update(
          WithContext(data.status(), StrCat("weight ", Quoted(name))));
    }
    hash = XXH3_64bits_withSeed(data->data(), data->size(), hash);
  };
  ForEachGraph(graph, [&](const ir::Graph& each) {
    for (const auto& [value, default_value] : each.inputs()) {
      add(default_value, value->name);
    }
    for (const ir::Value* value : each.constants()) {
      add(value->constant(), value->name);
    }
  });
  GE_RETURN_IF_ERROR(status);
  return hash;
}

// Ranks must agree on where each collective runs, whatever it costs each.
void PinCollectives(const ir::Graph& graph, engine::CompileOptions& options) {
  std::set<std::string> ops;
  for (const ir::Node& node : graph.nodes()) {
    if (IsCollective(node.op())) ops.emplace(node.op().name());
  }
  for (const std::string& op : ops) {
    options.pins.push_back({.op = op, .device = options.device});
  }
  options.internal.fall_back = false;
}

// The inputs and outputs of `graph`, without its nodes or weights.
ir::Graph SignatureOf(const ir::Graph& graph) {
  ir::Graph signature;
  signature.metadata = graph.metadata;
  for (const auto& [value, default_value] : graph.inputs()) {
    signature.AddInput(value->name, value->type, default_value);
  }
  for (const auto& [name, value] : graph.outputs()) {
    ir::Value* outline = signature.AddConstant(
        std::make_shared<const ir::Constant>(GeTensorDesc(), nullptr), name);
    outline->type = value->type;
    signature.AddOutput(name, outline);
  }
  return signature;
}

// The ranks belong to the process that first compiled for them.
absl::Status CheckNotForked() {
  static const int kOwner = ForkGeneration();
  if (ForkGeneration() == kOwner) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "a parallel model cannot be used in a forked child of its rank");
}

absl::Status CheckThread(Group& group) {
  const char* refusal = group.transport().ThreadRefusal();
  return refusal ? absl::FailedPreconditionError(refusal) : absl::OkStatus();
}

}  // namespace

absl::StatusOr<ir::Graph> Simplified(const ir::Graph& graph, ir::Policy policy,
                                     const engine::CompileOptions& options) {
  ir::Passes passes = ir::SimplificationPasses();
  // Folding would turn quantised weights into floats, which only accelerators
  // want.
  if (options.device == "cpu" && options.pins.empty()) {
    passes.insert(passes.begin(), cpu::RecognizeQuantizedPass());
  }
  passes.insert(passes.begin(), engine::ForgetChoicesPass());
  if (policy == ir::Policy::kData) {
    passes.push_back({"ReduceWithinRowsFirst", [](ir::Rewriter& rewriter) {
                        return rewriter.Apply({ReduceWithinRowsFirst});
                      }});
  }
  ir::Graph simple = graph.Clone();
  GE_RETURN_IF_ERROR(
      RunPasses(simple, passes, {.disabled = options.disabled_passes}));
  return simple;
}

absl::StatusOr<std::shared_ptr<const Model>> Model::Compile(
    const ir::Graph& graph, ir::Policy policy,
    const engine::CompileOptions& options, Group& group) {
  GE_RETURN_IF_ERROR(CheckNotForked());
  GE_RETURN_IF_ERROR(CheckThread(group));
  std::shared_ptr<Model> model(new Model(group));
  GE_ASSIGN_OR_RETURN(const engine::CompileOptions own,
                      WithDeviceOfRank(options, group));
  const absl::Status status =
      CatchingNoMemory([&] { return model->CompilePart(graph, policy, own); });
  const std::scoped_lock lock(group.mutex());
  GE_RETURN_IF_ERROR(
      group.Meet(Group::Step::kCompile, model->fingerprint_, status));
  ReturnFreedMemory();  // The plain copies of the weights that were packed.
  return model;
}

absl::Status Model::CompilePart(const ir::Graph& graph, ir::Policy policy,
                                engine::CompileOptions options) {
  GE_RETURN_IF_ERROR(CheckSupported(graph));
  GE_RETURN_IF_ERROR(Verify(graph));
  GE_ASSIGN_OR_RETURN(const uint64_t weights, HashWeights(graph));
  GE_ASSIGN_OR_RETURN(ir::Graph simple, Simplified(graph, policy, options));
  const std::string description =
      StrCat(GEARSHIFT_VERSION, policy, engine::OptionsKey(options),
             PrintText(simple, {.elide_weights = true, .canonical = true}));
  fingerprint_ =
      XXH3_64bits_withSeed(description.data(), description.size(), weights);

  const ir::ShardingPlan plan = PlanSharding(simple, policy, rank().count);
  signature_ = SignatureOf(simple);
  symbolic_batch_ = plan.batch.symbol().has_value();
  for (const ir::Input& input : simple.inputs()) {
    split_inputs_.push_back(
        plan.holdings[input.value->id()].sharding.is_split());
  }
  GE_ASSIGN_OR_RETURN(const ir::Graph own, Shard(simple, plan, rank()));
  simple = {};

  engine::KernelRegistry kernels = options.internal.kernels
                                       ? *options.internal.kernels
                                       : engine::BuiltinKernels();
  AddCollectiveKernels(kernels, group_);
  options.internal.kernels = &kernels;
  options.internal.kernels_stay = false;
  if (options.device.starts_with(StrCat(kNcclExecutor, ":"))) {
    PinCollectives(own, options);
  }
  if (options.threads == 0 && !options.pool) {
    options.threads =
        std::max(1, AvailableCores() / group_.ranks_on_same_cores());
  }
  GE_ASSIGN_OR_RETURN(part_, engine::Model::Compile(own, options));
  return absl::OkStatus();
}

absl::StatusOr<ir::Data> Model::Run(engine::Session& session,
                                    ir::Arguments inputs,
                                    const engine::RunOptions& options) const {
  GE_RETURN_IF_ERROR(CheckNotForked());
  GE_RETURN_IF_ERROR(CheckThread(group_));
  const std::scoped_lock lock(group_.mutex());
  const InputDealer dealer = {group_, signature_, split_inputs_};
  absl::StatusOr<ir::Data> given = ir::Data();
  if (rank().index == 0) {
    given = CatchingNoMemory([&] { return dealer.Check(inputs); });
  }
  GE_RETURN_IF_ERROR(
      group_.Meet(Group::Step::kRun, fingerprint_, given.status()));

  absl::StatusOr<ir::Data> outputs =
      CatchingNoMemory([&]() -> absl::StatusOr<ir::Data> {
        GE_ASSIGN_OR_RETURN(Hand hand, dealer.Deal(*given));
        if (symbolic_batch_) {
          std::ranges::copy(ir::BatchShareInputs(hand.batch, rank()),
                            std::back_inserter(hand.inputs));
        }
        return session.Run(hand.inputs, options);
      });
  // A meeting within the run may already have told every rank of a failure.
  GE_RETURN_IF_ERROR(group_.verdict());
  GE_RETURN_IF_ERROR(group_.Meet(Group::Step::kEndRun, 0, outputs.status()));
  outputs->pop_back();  // The token.
  return outputs;
}

}  // namespace ge::parallel
