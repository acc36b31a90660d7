#ifndef GEARSHIFT_API_CLI_COMPILE_FLAGS_H_
#define GEARSHIFT_API_CLI_COMPILE_FLAGS_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "api/cli/command.h"
#include "base/status.h"
#include "engine/kernel/options.h"

namespace ge::engine {
struct OptionRow;
}

namespace ge::cli {

// The flags of the rows in engine/kernel/option_table.h.
class CompileFlags {
 public:
  // What a command does with the model decides which flags it has.
  enum class Use {
    kRun,      // It has them all.
    kInspect,  // It lacks those that are for `run` only.
    kSave,     // It also lacks those that rule out a compiled file.
  };

  // The flags write to this object when they are parsed.
  void Declare(Options& flags, Use use = Use::kInspect);
  // A number out of range or a malformed pin is a usage error.
  absl::StatusOr<engine::CompileOptions> ToOptions() const;

 private:
  using Row = engine::OptionRow;

  // Each adds the flag for one type of field.
  void Add(const Row& row, bool& field, Options& flags);
  void Add(const Row& row, int& field, Options& flags);
  void Add(const Row& row, std::string& field, Options& flags);
  void Add(const Row& row, std::vector<std::string>& field, Options& flags);
  void Add(const Row& row, std::vector<engine::Pin>& field, Options& flags);

  // Each completes a field that the parser could not write directly.
  absl::Status Finish(const Row& row, bool& field) const;
  absl::Status Finish(const Row& row, int& field) const;
  absl::Status Finish(const Row& row, std::vector<engine::Pin>& field) const;

  // Strings and lists are parsed straight into this.
  engine::CompileOptions options_;
  // Other values wait here, under the name of their option.
  std::map<std::string_view, bool> switches_;
  std::map<std::string_view, int64_t> integers_;
  std::vector<std::string> node_pins_;
  std::vector<std::string> op_pins_;
};

}  // namespace ge::cli

#endif  // GEARSHIFT_API_CLI_COMPILE_FLAGS_H_
