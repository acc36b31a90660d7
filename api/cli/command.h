#ifndef GEARSHIFT_API_CLI_COMMAND_H_
#define GEARSHIFT_API_CLI_COMMAND_H_

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/status.h"

// Commands declare their arguments as data, so that only main.cc has to compile
// the parser.
namespace ge::cli {

struct Option {
  // "-o,--output", or "MODEL" for a positional argument.
  std::string names;
  // A bool is a flag; a vector collects a repeated option. What is not given
  // keeps its value.
  std::variant<bool*, int64_t*, double*, std::string*,
               std::vector<std::string>*>
      target;
  std::string value_name;  // For the help: "FILE".
  std::string help;
  bool required = false;
  // "A,B" gives a vector two entries.
  bool comma_separated = false;
};
using Options = std::vector<Option>;

class Command {
 public:
  virtual ~Command() = default;
  // Adds options whose targets are members of the command.
  virtual void Declare(Options& options) = 0;
  // An error is printed, and ends the program with status 1.
  virtual absl::Status Run() = 0;
};

struct CommandEntry {
  // "info", or "tensor show" for one in a group.
  std::string name;
  std::string summary;
  // Null for a group, which is listed before its commands.
  std::unique_ptr<Command> command;
};

// In the order of the help.
std::vector<CommandEntry> AllCommands();

// An error that ends the program with status 2. Adding context undoes that.
absl::Status UsageError(const std::string& message);
bool IsUsageError(const absl::Status& status);

// The options that most commands have.
Option ModelArgument(std::string& path);
Option MmapFlag(bool& mmap);
Option JsonFlag(bool& json);

}  // namespace ge::cli

#endif  // GEARSHIFT_API_CLI_COMMAND_H_
