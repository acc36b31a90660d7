#ifndef GEARSHIFT_API_CLI_FLAGS_H_
#define GEARSHIFT_API_CLI_FLAGS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/cli/command.h"
#include "api/core/inputs.h"
#include "base/status.h"
#include "graph/graph.h"
#include "ir/sharding/plan.h"

// Groups of options that several commands share.
namespace ge::cli {

// "1x128", "1,128" or "[1,128]"; "" and "[]" are a scalar's. Anything else is a
// usage error.
absl::StatusOr<std::vector<int64_t>> ParseShape(std::string_view text);

// The value of --parallel. Anything but "data" or "model" is a usage error.
absl::StatusOr<ir::Policy> ParseParallel(std::string_view text);

// -i NAME=FILE and --shape NAME=1x128. Inputs come in the order of the graph's.
class InputFlags {
 public:
  // -i alone, for Read().
  void DeclareFiles(Options& options);
  // --shape alone, for Shapes().
  void DeclareShapes(Options& options);
  // Both, for ReadOrGenerate().
  void Declare(Options& options);

  absl::StatusOr<api::InputShapes> Shapes(const ir::Graph& graph) const;

  // What was not given has no value.
  absl::StatusOr<ir::Data> Read(const ir::Graph& graph) const;
  // Makes up the required inputs that were not given, and notes on stderr which
  // dimensions it had to choose.
  absl::StatusOr<ir::Data> ReadOrGenerate(const ir::Graph& graph) const;

 private:
  std::vector<std::string> files_;
  std::vector<std::string> shapes_;
};

}  // namespace ge::cli

#endif  // GEARSHIFT_API_CLI_FLAGS_H_
