#ifndef GEARSHIFT_ENGINE_PARALLEL_MODEL_H_
#define GEARSHIFT_ENGINE_PARALLEL_MODEL_H_

#include <memory>
#include <vector>

#include "engine/compile/model.h"
#include "engine/compile/session.h"
#include "engine/kernel/options.h"
#include "engine/parallel/group.h"
#include "ir/sharding/plan.h"

namespace ge::parallel {

// What sharding starts from: `graph` with its composite ops recognised, and
// with no layouts or groups.
absl::StatusOr<ir::Graph> Simplified(const ir::Graph& graph, ir::Policy policy,
                                     const engine::CompileOptions& options);

// One rank's part of a model that a group runs together. Every rank calls
// Compile() and Run() in the same order, and gets the same answer or the same
// error. Immutable; the runs of several threads take turns.
class Model {
 public:
  // `group` must outlive the model. With `options.threads` 0, ranks divide the
  // cores that they share.
  static absl::StatusOr<std::shared_ptr<const Model>> Compile(
      const ir::Graph& graph, ir::Policy policy,
      const engine::CompileOptions& options, Group& group);

  ir::Rank rank() const { return group_.rank(); }

  // The inputs and outputs that callers see.
  const ir::Graph& signature() const { return signature_; }

  // The rank's graph, compiled.
  const std::shared_ptr<const engine::Model>& part() const { return part_; }

  // `session` is one of part(). Only rank 0's `inputs` count. Every rank gets
  // the whole outputs, or the failure of any rank.
  absl::StatusOr<ir::Data> Run(engine::Session& session, ir::Arguments inputs,
                               const engine::RunOptions& options = {}) const;

 private:
  explicit Model(Group& group) : group_(group) {}

  absl::Status CompilePart(const ir::Graph& graph, ir::Policy policy,
                           engine::CompileOptions options);

  Group& group_;
  ir::Graph signature_;
  std::shared_ptr<const engine::Model> part_;
  uint64_t fingerprint_ = 0;
  std::vector<bool> split_inputs_;
  bool symbolic_batch_ = false;
};

}  // namespace ge::parallel

#endif  // GEARSHIFT_ENGINE_PARALLEL_MODEL_H_
