#ifndef GEARSHIFT_API_CORE_COMPILED_H_
#define GEARSHIFT_API_CORE_COMPILED_H_

#include <map>
#include <memory>
#include <string>

#include "engine/compile/model.h"
#include "engine/compile/session.h"
#include "engine/parallel/model.h"

namespace ge::api {

// A model as the fronts hold it: whole, or one rank's part of a parallel one.
class Compiled {
 public:
  // With `options.parallel`, every rank must call this.
  static absl::StatusOr<Compiled> Create(const ir::Graph& graph,
                                         const engine::CompileOptions& options);

  // Has the inputs and outputs that callers see.
  const ir::Graph& graph() const {
    return parallel_ ? parallel_->signature() : model_->signature();
  }
  const std::map<std::string, std::string>& metadata() const {
    return *metadata_;
  }
  // What sessions are made of.
  const std::shared_ptr<const engine::Model>& model() const { return model_; }
  ir::Rank rank() const { return parallel_ ? parallel_->rank() : ir::Rank(); }

  // As engine::Session's.
  absl::StatusOr<ir::Data> Run(engine::Session& session, ir::Arguments inputs,
                               const engine::RunOptions& options = {}) const;
  absl::Status RunInto(engine::Session& session, ir::Arguments inputs,
                       const engine::RunOptions& options,
                       ir::Data& outputs) const;

  // Refuses `what`, which takes the caller's inputs for the session's own, for
  // a parallel model.
  absl::Status RequireWhole(std::string_view what) const;

 private:
  std::shared_ptr<const engine::Model> model_;
  std::shared_ptr<const parallel::Model> parallel_;
  std::shared_ptr<const std::map<std::string, std::string>> metadata_;
};

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_COMPILED_H_
