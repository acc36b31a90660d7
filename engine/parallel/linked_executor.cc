#include "engine/parallel/linked_executor.h"

#include <algorithm>
#include <map>

#include "engine/kernel/weight_cache.h"
#include "engine/parallel/collective_kernels.h"
#include "ir/evaluate.h"
#include "ir/sharding/collectives.h"

namespace ge::parallel {
namespace {

using engine::Binding;
using engine::Executable;
using engine::Executor;
using engine::Partition;
using engine::Queue;
using engine::StoredBytes;
using ir::Node;
using ir::Value;
using ValueList = std::vector<const Value*>;

// A collective, or else a run of other nodes as the executor compiled it.
struct Piece {
  const Node* collective = nullptr;
  std::unique_ptr<const Executable> executable;
  ValueList inputs;
  ValueList outputs;
};

class LinkedQueue final : public Queue {
 public:
  LinkedQueue(std::shared_ptr<void> own_stream, std::unique_ptr<Queue> inner)
      : own_stream_(std::move(own_stream)), inner_(std::move(inner)) {}

  Queue& inner() { return *inner_; }
  void* stream() const { return stream_; }

  absl::Status Begin(void* stream) override {
    stream_ = stream != nullptr ? stream : own_stream_.get();
    return inner_->Begin(stream_);
  }
  absl::Status End() override { return inner_->End(); }
  absl::StatusOr<Buffer> Allocate(int64_t bytes) override {
    return inner_->Allocate(bytes);
  }
  absl::Status CopyIn(const uint8_t* host, uint8_t* device,
                      int64_t bytes) override {
    return inner_->CopyIn(host, device, bytes);
  }
  absl::Status CopyOut(const uint8_t* device, uint8_t* host,
                       int64_t bytes) override {
    return inner_->CopyOut(device, host, bytes);
  }
  absl::Status Synchronize() override { return inner_->Synchronize(); }

 private:
  std::shared_ptr<void> own_stream_;
  std::unique_ptr<Queue> inner_;
  void* stream_ = nullptr;
};

// Runs a partition's pieces in order, with the values between them in blocks of
// its own. The stream's order makes it safe to use a block again.
class LinkedBinding final : public Binding {
 public:
  LinkedBinding(const ir::Graph& graph, LinkedQueue& queue, DeviceLink& link,
                Group& group)
      : graph_(graph),
        queue_(queue),
        link_(link),
        group_(group),
        types_(graph.id_limit()),
        addresses_(graph.id_limit()) {}

  absl::Status Bind(const std::vector<Piece>& pieces, const ir::Types& inputs) {
    GE_RETURN_IF_ERROR(InferTypes(inputs));
    std::map<const Value*, const Piece*> last_use;
    for (const Piece& piece : pieces) {
      for (const Value* value : piece.inputs) last_use[value] = &piece;
      for (const Value* value : piece.outputs) last_use[value] = &piece;
    }
    for (const Piece& piece : pieces) {
      for (const Value* value : piece.outputs) {
        if (value->is_output()) continue;
        GE_ASSIGN_OR_RETURN(addresses_[value->id()], Take(BytesOf(*value)));
      }
      GE_RETURN_IF_ERROR(piece.collective ? BindCollective(*piece.collective)
                                          : BindExecutable(piece));
      for (const auto& [value, user] : last_use) {
        if (user == &piece) GiveBack(addresses_[value->id()]);
      }
    }
    return absl::OkStatus();
  }

  absl::Status Run(std::span<const uint8_t* const> inputs,
                   std::span<uint8_t* const> outputs) override {
    for (size_t i = 0; i < inputs.size(); ++i) {
      addresses_[graph_.inputs()[i].value->id()] =
          const_cast<uint8_t*>(inputs[i]);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      addresses_[graph_.outputs()[i].value->id()] = outputs[i];
    }
    for (const auto& step : steps_) GE_RETURN_IF_ERROR(step());
    return absl::OkStatus();
  }

 private:
  struct Block {
    Buffer memory;
    bool taken = true;
  };

  absl::Status InferTypes(const ir::Types& inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      types_[graph_.inputs()[i].value->id()] = inputs[i];
    }
    for (const Value* value : graph_.constants()) {
      types_[value->id()] = value->type;
    }
    for (const Node& node : graph_.nodes()) {
      std::vector<const ir::ValueType*> operands;
      for (const Value* operand : node.operands()) {
        operands.push_back(operand ? &types_[operand->id()] : nullptr);
      }
      GE_ASSIGN_OR_RETURN(const ir::Types results,
                          InferOp(node.op(), ir::Operands(operands)));
      for (size_t i = 0; i < results.size(); ++i) {
        types_[node.result(i)->id()] = results[i];
      }
    }
    return absl::OkStatus();
  }

  int64_t BytesOf(const Value& value) const {
    return StoredBytes(types_[value.id()]);
  }

  absl::StatusOr<uint8_t*> Take(int64_t bytes) {
    if (bytes == 0) return nullptr;
    for (Block& block : blocks_) {
      if (block.taken || std::cmp_less(block.memory.size(), bytes)) continue;
      block.taken = true;
      return block.memory.data();
    }
    GE_ASSIGN_OR_RETURN(Buffer memory, queue_.Allocate(bytes));
    return blocks_.emplace_back(Block{std::move(memory)}).memory.data();
  }

  void GiveBack(const uint8_t* address) {
    for (Block& block : blocks_) block.taken &= block.memory.data() != address;
  }

  absl::Status BindExecutable(const Piece& piece) {
    const auto is_empty = [&](const Value* v) { return BytesOf(*v) == 0; };
    if (std::ranges::all_of(piece.outputs, is_empty)) return absl::OkStatus();
    const auto types_of = [&](const ValueList& values) {
      ir::Types types;
      for (const Value* value : values) types.push_back(types_[value->id()]);
      return types;
    };
    GE_ASSIGN_OR_RETURN(
        const std::shared_ptr<Binding> binding,
        piece.executable->Bind(types_of(piece.inputs), types_of(piece.outputs),
                               queue_.inner()));
    steps_.emplace_back([this, &piece, binding] {
      const auto locate = [&](const ValueList& values, auto& found) {
        found.clear();
        for (const Value* v : values) found.push_back(addresses_[v->id()]);
      };
      locate(piece.inputs, sources_);
      locate(piece.outputs, targets_);
      return binding->Run(sources_, targets_);
    });
    return absl::OkStatus();
  }

  // A share that passes have folded to a constant stays in a block for good.
  absl::Status Upload(const Value& constant) {
    const int64_t bytes = BytesOf(constant);
    if (bytes == 0) return absl::OkStatus();
    GE_ASSIGN_OR_RETURN(const GeTensor data, engine::ReadWeight(constant));
    GE_ASSIGN_OR_RETURN(Buffer memory, queue_.Allocate(bytes));
    addresses_[constant.id()] = memory.data();
    blocks_.push_back({memory});
    return queue_.CopyIn(data.GetData().data(), memory.data(), bytes);
  }

  // Tokens only order the steps, so nothing is written to them.
  absl::Status BindCollective(const Node& node) {
    if (node.operand(0)->constant())
      GE_RETURN_IF_ERROR(Upload(*node.operand(0)));
    const ir::ValueType& type = types_[node.result()->id()];
    uint8_t* const& from = addresses_[node.operand(0)->id()];
    uint8_t* const& to = addresses_[node.result()->id()];
    const auto* gather = node.As<ir::AllGather>();
    if (gather == nullptr) {
      steps_.emplace_back([&, count = type.ElementCount().value()] {
        GE_RETURN_IF_ERROR(group_.Meet(Group::Step::kDeviceAllReduce, count));
        link_.AllReduce(from, to, count, SummandOf(type.dtype),
                        queue_.stream());
        return absl::OkStatus();
      });
      return absl::OkStatus();
    }
    const GatherLayout layout(gather->axis, types_[node.operand(1)->id()], type,
                              group_.rank().count);
    GE_ASSIGN_OR_RETURN(uint8_t* const scratch, Take(layout.scratch_bytes()));
    GiveBack(scratch);
    steps_.emplace_back([this, &from, &to, layout, scratch] {
      return Gather(from, to, layout, scratch);
    });
    return absl::OkStatus();
  }

  absl::Status Gather(const uint8_t* share, uint8_t* whole,
                      const GatherLayout& layout, uint8_t* scratch) {
    GE_RETURN_IF_ERROR(
        group_.Meet(Group::Step::kDeviceAllGather, layout.offsets.back()));
    link_.AllGather(share, scratch ? scratch : whole, layout.offsets,
                    queue_.stream());
    for (int64_t r = 0; scratch != nullptr && r < group_.rank().count; ++r) {
      if (layout.share_bytes(r) == 0) continue;
      link_.SpreadRows(scratch + layout.offsets[r], layout.rows,
                       layout.share_bytes(r), whole + layout.starts[r],
                       layout.starts.back(), queue_.stream());
    }
    return absl::OkStatus();
  }

  const ir::Graph& graph_;
  LinkedQueue& queue_;
  DeviceLink& link_;
  Group& group_;
  ir::Types types_;                  // By value id.
  std::vector<uint8_t*> addresses_;  // By value id.
  std::vector<Block> blocks_;
  std::vector<std::function<absl::Status()>> steps_;
  std::vector<const uint8_t*> sources_;
  std::vector<uint8_t*> targets_;
};

class LinkedExecutable final : public Executable {
 public:
  LinkedExecutable(Partition partition, DeviceLink& link, Group& group)
      : whole_(std::move(partition)), link_(link), group_(group) {}

  absl::Status Compile(const Executor& executor) {
    std::vector<const Node*> run;
    for (const Node& node : whole_.graph.nodes()) {
      if (!IsCollective(node.op())) {
        run.push_back(&node);
        continue;
      }
      GE_RETURN_IF_ERROR(AddPiece(std::exchange(run, {}), executor));
      Piece piece = {.collective = &node, .outputs = {node.result()}};
      if (!node.operand(0)->constant()) piece.inputs = {node.operand(0)};
      pieces_.push_back(std::move(piece));
    }
    GE_RETURN_IF_ERROR(AddPiece(run, executor));
    ForgetWeights();
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Binding>> Bind(const ir::Types& inputs,
                                                const ir::Types& /*outputs*/,
                                                Queue& queue) const override {
    auto binding = std::make_unique<LinkedBinding>(
        whole_.graph, static_cast<LinkedQueue&>(queue), link_, group_);
    GE_RETURN_IF_ERROR(binding->Bind(pieces_, inputs));
    return binding;
  }

 private:
  bool IsOnHost(const Value* value) const {
    const std::vector<ir::Input>& inputs = whole_.graph.inputs();
    const auto found = std::ranges::find(inputs, value, &ir::Input::value);
    return found != inputs.end() && whole_.on_host[found - inputs.begin()];
  }

  absl::Status AddPiece(const std::vector<const Node*>& nodes,
                        const Executor& executor) {
    Piece piece;
    Partition part;
    std::map<const Value*, Value*> twins = {{nullptr, nullptr}};
    const auto twin_of = [&](const Value* value) {
      if (twins.contains(value)) return twins[value];
      if (value->constant()) {
        return twins[value] =
                   part.graph.AddConstant(value->constant(), value->name);
      }
      piece.inputs.push_back(value);
      part.on_host.push_back(IsOnHost(value));
      return twins[value] = part.graph.AddInput(value->name, value->type);
    };
    for (const Node* node : nodes) {
      ir::Values operands;
      for (const Value* v : node->operands()) operands.push_back(twin_of(v));
      ir::Types types;
      for (const Value* result : node->results()) types.push_back(result->type);
      Node* copy = part.graph.AddNode(node->shared_op(), operands, types);
      copy->name = node->name;
      for (const Value* result : node->results()) {
        twins[result] = copy->result(result->result_index());
      }
    }
    for (const Node* node : nodes) {
      for (const Value* result : node->results()) {
        const bool leaves =
            result->is_output() ||
            result->uses().size() > twins[result]->uses().size();
        if (!leaves) continue;
        part.graph.AddOutput(result->name, twins[result]);
        piece.outputs.push_back(result);
      }
    }
    if (piece.outputs.empty()) return absl::OkStatus();
    part.forms.resize(part.graph.id_limit());
    GE_ASSIGN_OR_RETURN(piece.executable, executor.Compile(std::move(part)));
    pieces_.push_back(std::move(piece));
    return absl::OkStatus();
  }

  // The pieces have them on the device now; shape rules need only their types.
  void ForgetWeights() {
    const auto is_sent = [](const ir::Use& use) {
      return IsCollective(use.node->op());
    };
    for (Value* weight : whole_.graph.constants()) {
      if (std::ranges::any_of(weight->uses(), is_sent)) continue;
      Value* outline =
          whole_.graph.AddConstant(std::make_shared<const ir::Constant>(
              weight->constant()->desc(), nullptr));
      outline->type = weight->type;
      whole_.graph.ReplaceUses(*weight, *outline);
    }
    whole_.graph.RemoveUnusedConstants();
  }

  Partition whole_;
  DeviceLink& link_;
  Group& group_;
  std::vector<Piece> pieces_;
};

class LinkedExecutor final : public Executor {
 public:
  LinkedExecutor(std::shared_ptr<Executor> inner, DeviceLink& link,
                 Group& group)
      : inner_(std::move(inner)), link_(link), group_(group) {}

  Device device() const override { return inner_->device(); }
  engine::Speed speed() const override { return inner_->speed(); }
  ir::Passes Preparation() const override { return inner_->Preparation(); }
  ir::Passes Refinement() const override { return inner_->Refinement(); }

  absl::Status CheckSupported(const Node& node) const override {
    return IsCollective(node.op()) ? absl::OkStatus()
                                   : inner_->CheckSupported(node);
  }

  absl::StatusOr<std::unique_ptr<const Executable>> Compile(
      Partition partition) const override {
    auto executable =
        std::make_unique<LinkedExecutable>(std::move(partition), link_, group_);
    GE_RETURN_IF_ERROR(executable->Compile(*inner_));
    return executable;
  }

  absl::StatusOr<std::unique_ptr<Queue>> CreateQueue() const override {
    std::shared_ptr<void> stream = link_.CreateStream();
    if (stream == nullptr) return ResourceExhausted("cannot create a stream");
    GE_ASSIGN_OR_RETURN(std::unique_ptr<Queue> inner, inner_->CreateQueue());
    return std::make_unique<LinkedQueue>(std::move(stream), std::move(inner));
  }

 private:
  std::shared_ptr<Executor> inner_;
  DeviceLink& link_;
  Group& group_;
};

}  // namespace

std::shared_ptr<Executor> WithCollectives(std::shared_ptr<Executor> executor,
                                          DeviceLink& link, Group& group) {
  return std::make_shared<LinkedExecutor>(std::move(executor), link, group);
}

}  // namespace ge::parallel
