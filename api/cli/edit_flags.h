#ifndef GEARSHIFT_API_CLI_EDIT_FLAGS_H_
#define GEARSHIFT_API_CLI_EDIT_FLAGS_H_

#include <string>
#include <vector>

#include "api/cli/command.h"
#include "graph/graph.h"

namespace ge::cli {

// The flags that change a graph before it is saved.
class EditFlags {
 public:
  void Declare(Options& options);
  // Applies them in the order of the help. A malformed one is a usage error.
  absl::StatusOr<ir::Graph> Apply(ir::Graph graph) const;

 private:
  absl::StatusOr<ir::Graph> Join(ir::Graph graph) const;

  std::vector<std::string> shapes_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  std::string prepend_;
  std::string append_;
  std::vector<std::string> links_;
  std::vector<std::string> renames_;
  std::vector<std::string> passes_;
};

}  // namespace ge::cli

#endif  // GEARSHIFT_API_CLI_EDIT_FLAGS_H_
