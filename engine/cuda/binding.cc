#include "engine/cuda/binding.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <iterator>
#include <set>
#include <utility>
#include <vector>

#include "base/logging.h"
#include "engine/runtime/lru_cache.h"

namespace ge::cuda {
namespace {

// How many sets of addresses keep their CUDA graph. It is an estimate, meant
// for a caller who cycles through a few buffers. Others only lose the replay.
constexpr size_t kMaxRecordings = 8;
// Another thread can ruin a capture, so one that failed is tried again. The
// runs in between double, up to this many, in case it can never succeed.
constexpr int64_t kMaxRunsBetweenCaptures = 1024;

bool IsMisaligned(const uint8_t* address) {
  return std::bit_cast<uintptr_t>(address) % kOperandAlignment != 0;
}

// Runs one plan.
class Runner {
 public:
  Runner(Plan plan, Queue& queue) : plan_(std::move(plan)), queue_(queue) {}

  absl::Status Run(std::span<const uint8_t* const> inputs,
                   std::span<uint8_t* const> outputs) {
    GE_RETURN_IF_ERROR(TakeAddresses(inputs, outputs));
    if (plan_.may_fault) queue_.ExpectFaults();
    const Recording* const recording = FindRecording();
    refused_ = nullptr;
    return recording ? queue_.runtime().Replay(queue_.stream(), *recording)
                     : EnqueueAll(queue_.stream());
  }

  // The node whose library call has declined to run, if that ended Run().
  const ir::Node* refused() const { return refused_; }

 private:
  // An input whose address is misaligned is copied to the end of the arena.
  absl::Status TakeAddresses(std::span<const uint8_t* const> inputs,
                             std::span<uint8_t* const> outputs) {
    const auto copy_bytes = [&](size_t i) {
      return IsMisaligned(inputs[i])
                 ? RoundUp(plan_.inputs[i].bytes, kBlockAlignment)
                 : 0;
    };
    int64_t end = RoundUp(plan_.buffers.arena_bytes, kBlockAlignment);
    for (size_t i = 0; i < inputs.size(); ++i) end += copy_bytes(i);
    GE_ASSIGN_OR_RETURN(arena_, queue_.Arena(end));
    addresses_.assign(1, arena_);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto [slot, bytes] = plan_.inputs[i];
      if (slot == engine::kNoSlot) continue;
      auto* address = const_cast<uint8_t*>(inputs[i]);
      if (copy_bytes(i) > 0) {
        end -= copy_bytes(i);
        address = arena_ + end;
        GE_RETURN_IF_ERROR(queue_.CopyWithin(inputs[i], address, bytes));
      }
      addresses_.push_back(plan_.bases[slot] = address);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      addresses_.push_back(plan_.bases[plan_.outputs[i]] = outputs[i]);
    }
    return absl::OkStatus();
  }

  uint8_t* Resolve(const Place& place, const Plan::Task& task) const {
    uint8_t* base = place.address;
    if (place.in_scratch) base = arena_ + plan_.buffers.scratch[task.step];
    if (place.slot != engine::kNoSlot) {
      base = plan_.buffers.AddressOf(place.slot, arena_, plan_.bases);
    }
    return base + place.offset;
  }

  absl::Status Enqueue(const Plan::Task& task, Stream stream) {
    const Command& command = task.command;
    if (command.call) {
      const auto at = [&](size_t i) {
        return Resolve(command.places[i], task);
      };
      absl::Status status = command.call->Run(
          stream, {{at(0), at(1), at(2), at(3)}, at(4), at(5)});
      if (IsRefusal(status)) refused_ = task.node;
      return status;
    }
    arguments_.clear();
    for (const Place& place : command.places) {
      arguments_.push_back(std::bit_cast<int64_t>(Resolve(place, task)));
    }
    std::ranges::copy(command.numbers, std::back_inserter(arguments_));
    return queue_.runtime().Launch(stream, task.function, command.blocks,
                                   command.threads, arguments_);
  }

  absl::Status EnqueueAll(Stream stream) {
    for (const Plan::Task& task : plan_.tasks) {
      const absl::Status status = Enqueue(task, stream);
      if (!status.ok()) return WithContext(status, Describe(*task.node));
    }
    return absl::OkStatus();
  }

  // A recording holds fixed addresses, so each set of addresses gets its own.
  // The first run on a set is not recorded, because the libraries may do lazy
  // set-up then. Neither is a run that the caller captures.
  const Recording* FindRecording() {
    if (plan_.tasks.size() < 2 || queue_.is_captured()) return nullptr;
    Recording* const kept = recordings_.Find(addresses_);
    if (kept == nullptr) {
      recordings_.Insert(addresses_, nullptr);
      return nullptr;
    }
    if (*kept == nullptr && --runs_until_capture_ < 0) *kept = Record();
    return *kept ? kept : nullptr;
  }

  Recording Record() {
    const absl::StatusOr<Recording> recording =
        queue_.Record([&](Stream stream) { return EnqueueAll(stream); });
    if (recording.ok()) {
      Log(Severity::kInfo,
          StrCat("recorded a CUDA graph of ", plan_.tasks.size(), " launches"));
      runs_until_capture_ = pause_ = 0;
      return *recording;
    }
    if (pause_ == 0) {
      Log(Severity::kWarning, StrCat("running without a CUDA graph for now: ",
                                     recording.status().message()));
    }
    runs_until_capture_ = pause_;
    pause_ = std::clamp<int64_t>(2 * pause_, 1, kMaxRunsBetweenCaptures);
    return nullptr;
  }

  Plan plan_;
  Queue& queue_;
  uint8_t* arena_ = nullptr;
  // The addresses of the arena, the inputs and the outputs in this run.
  std::vector<uint8_t*> addresses_;
  std::vector<int64_t> arguments_;  // A member so that a run need not allocate.
  // The CUDA graph for each set of addresses. It is null until those addresses
  // are seen a second time.
  engine::LruCache<std::vector<uint8_t*>, Recording, kMaxRecordings>
      recordings_;
  int64_t runs_until_capture_ = 0;
  int64_t pause_ = 0;  // After the next failure.
  const ir::Node* refused_ = nullptr;
};

// A library may accept a problem and then decline to run it. The partition is
// then planned again without that call, and starts over.
class Binding final : public engine::Binding {
 public:
  Binding(const LoweredPartition& lowered, ir::Types inputs, Queue& queue)
      : lowered_(lowered), inputs_(std::move(inputs)), queue_(queue) {}

  absl::Status AddPlan() {
    GE_ASSIGN_OR_RETURN(Plan plan,
                        Plan::Make(lowered_, inputs_, refused_, queue_));
    runners_.emplace_back(std::move(plan), queue_);
    return absl::OkStatus();
  }

  absl::Status Run(std::span<const uint8_t* const> inputs,
                   std::span<uint8_t* const> outputs) override {
    absl::Status status = runners_.back().Run(inputs, outputs);
    if (status.ok() || runners_.back().refused() == nullptr) return status;
    Log(Severity::kInfo, StrCat(status.message()));
    refused_.insert(runners_.back().refused());
    GE_RETURN_IF_ERROR(AddPlan());
    return Run(inputs, outputs);
  }

 private:
  const LoweredPartition& lowered_;
  const ir::Types inputs_;
  Queue& queue_;
  std::set<const ir::Node*> refused_;
  // The last one runs. Queued work may still use the tables of the others.
  std::deque<Runner> runners_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<engine::Binding>> Bind(
    const LoweredPartition& lowered, const ir::Types& inputs, Queue& queue) {
  auto binding = std::make_unique<Binding>(lowered, inputs, queue);
  GE_RETURN_IF_ERROR(binding->AddPlan());
  return binding;
}

}  // namespace ge::cuda
