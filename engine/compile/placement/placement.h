#ifndef GEARSHIFT_ENGINE_COMPILE_PLACEMENT_PLACEMENT_H_
#define GEARSHIFT_ENGINE_COMPILE_PLACEMENT_PLACEMENT_H_

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/kernel/executor.h"
#include "engine/kernel/options.h"

namespace ge::engine {

struct CompiledPartition;
struct DeviceName;

// A device other than the CPU.
struct Accelerator {
  std::string name;  // "cuda:1"
  std::shared_ptr<Executor> executor;
  size_t position = 0;  // In Placement::accelerators().
  // Empty if the device is present. Otherwise it says why the device could not
  // be opened, and the model is only a plan.
  std::string absence;
};

// Where one node of the simplified graph runs, and why.
struct Decision {
  std::string node;
  std::string op;
  std::vector<std::string> sources;  // As in ir::Node.
  std::string device;
  std::string reason;
};

// The devices of one model, what the user pinned to them, and what the placer
// decided. It changes only while the model compiles.
class Placement {
 public:
  struct ResolvedPin {
    Pin pin;
    const Accelerator* accelerator;  // Null for the CPU.
    bool is_implied = false;         // No user has asked for it.
  };

  // Opens the devices that `options` names, and checks its pins against
  // `graph`.
  static absl::StatusOr<std::unique_ptr<Placement>> Open(
      const ir::Graph& graph, const CompileOptions& options);

  // A new placement on the same open devices, with the same pins. Whatever
  // those leave open is pinned to the first accelerator.
  std::unique_ptr<Placement> AllOnFirstAccelerator() const;

  bool uses_accelerators() const { return !accelerators_.empty(); }
  bool has_partitions() const { return !owners_.empty(); }
  // The accelerator that CompileOptions::device names comes first.
  const std::deque<Accelerator>& accelerators() const { return accelerators_; }
  // The accelerator that unpinned nodes may use, or null if they stay on the
  // CPU.
  const Accelerator* preferred() const { return preferred_; }
  // The strongest pin that applies, or null.
  const ResolvedPin* PinOf(const ir::Node& node) const;

  void AddNote(std::string note);
  void AddDecision(Decision decision);
  void AddPartition(const std::shared_ptr<const CompiledPartition>& partition);

  const std::vector<std::string>& notes() const { return notes_; }
  // The decisions for the main graph come first, then those for its subgraphs.
  // A model without accelerators has none.
  const std::vector<Decision>& decisions() const { return decisions_; }
  // Returns null if no decision matches. An empty `op` matches every op.
  const Decision* FindDecision(std::string_view device, const std::string& node,
                               std::string_view op = "") const;
  // The partition whose body or steps hold `node`, or null.
  const CompiledPartition* PartitionOf(const ir::Node& node) const;

 private:
  // Null for the CPU.
  absl::StatusOr<const Accelerator*> OpenDevice(std::string_view spelled,
                                                const CompileOptions& options);
  absl::StatusOr<const Accelerator*> OpenAccelerator(const DeviceName& name,
                                                     ExecutorOptions options);
  void OpenAutomatically(const CompileOptions& options);

  // A deque, so that pointers stay valid.
  std::deque<Accelerator> accelerators_;
  const Accelerator* preferred_ = nullptr;
  std::vector<ResolvedPin> pins_;
  std::vector<std::string> notes_;
  std::vector<Decision> decisions_;
  std::multimap<std::string, size_t> decisions_by_node_;
  std::map<const ir::Node*, std::shared_ptr<const CompiledPartition>> owners_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_PLACEMENT_PLACEMENT_H_
